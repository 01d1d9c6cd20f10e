//! Flies a camera round exports in Bevy, and prints the triangles that Bevy holds to be visible at each stop.
//! Argument: a file of flights, as `tests/lodscope/engines.rs` writes it.

#[path = "../../../../engines/bevy/lodscope.rs"]
mod lodscope;

use std::path::PathBuf;

use bevy::prelude::*;
use lodscope::{Export, Lodscope, LodscopePlugin};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Flight {
    record: String,
    scale: f32,
    eyes: Vec<[f32; 3]>,
}

fn settle(app: &mut App, is_done: impl Fn(&App) -> bool) {
    let start = std::time::Instant::now();
    while !is_done(app) {
        assert!(start.elapsed().as_secs() < 300, "it does not load");
        app.update();
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    (0..6).for_each(|_| app.update());
}

fn main() {
    let path = PathBuf::from(std::env::args().nth(1).unwrap()).canonicalize().unwrap();
    let flights: Vec<Flight> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let assets = AssetPlugin { file_path: path.parent().unwrap().display().to_string(), ..default() };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(assets), LodscopePlugin));
    app.finish();
    app.cleanup();
    let camera = app.world_mut().spawn(Camera3d::default()).id();
    let mut fly = |flight: &Flight| {
        let handle: Handle<Export> = app.world().resource::<AssetServer>().load(flight.record.clone());
        let object = app.world_mut().spawn(Lodscope(handle.clone())).id();
        settle(&mut app, |app| {
            let server = app.world().resource::<AssetServer>();
            assert!(!server.recursive_dependency_load_state(&handle).is_failed(), "{} fails", flight.record);
            server.is_loaded_with_dependencies(&handle)
        });
        let world = app.world_mut();
        world.entity_mut(object).insert(Transform::from_scale(Vec3::splat(flight.scale)));
        let rigs = world.query::<&AnimationPlayer>().iter(world).count();
        let stop = |eye: &[f32; 3]| {
            app.world_mut().entity_mut(camera).insert(Transform::from_translation((*eye).into()));
            app.update();
            let world = app.world_mut();
            let mut drawn = world.query::<(&Mesh3d, &InheritedVisibility)>();
            let triangles = |mesh: &Mesh3d| {
                let mesh = world.resource::<Assets<Mesh>>().get(mesh).unwrap();
                // Bevy takes a mesh apart to give it flat normals.
                mesh.indices().map_or(mesh.count_vertices(), |indices| indices.len()) / 3
            };
            drawn.iter(world).filter(|own| own.1.get()).map(|own| triangles(own.0)).sum::<usize>()
        };
        let triangles: Vec<_> = flight.eyes.iter().map(stop).collect();
        app.world_mut().despawn(object);
        json!({ "triangles": triangles, "rigs": rigs })
    };
    println!("{}", json!(flights.iter().map(&mut fly).collect::<Vec<_>>()));
}
