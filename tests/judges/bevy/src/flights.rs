//! Flies the cameras of `tests/lodscope/flights.rs`, and prints the triangles that Bevy holds to be visible at each
//! stop.

use bevy::gltf::GltfExtras;
use std::collections::BTreeSet;

use bevy::camera::{RenderTarget, Viewport};
use bevy::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::lodscope::{ForcedLevel, LodQuality};

#[derive(Deserialize)]
pub struct Flight {
    record: String,
    scale: f32,
    stops: Vec<Stop>,
}

#[derive(Deserialize)]
struct Stop {
    cameras: Vec<Lens>,
    quality: f32,
    forced_level: Option<usize>,
}

#[derive(Deserialize)]
struct Lens {
    eye: [f32; 3],
    fov_deg: f32,
    view_height: Option<f32>,
    side_px: u32,
}

fn triangles_at(app: &mut App, object: Entity, cameras: [Entity; 2], stop: &Stop) -> usize {
    let world = app.world_mut();
    if world.resource::<LodQuality>().0 != stop.quality {
        world.insert_resource(LodQuality(stop.quality));
    }
    match stop.forced_level {
        Some(level) => world.entity_mut(object).insert(ForcedLevel(level)),
        None => world.entity_mut(object).remove::<ForcedLevel>(),
    };
    for (index, camera) in cameras.into_iter().enumerate() {
        let lens = stop.cameras.get(index).unwrap_or(&stop.cameras[0]);
        let perspective = PerspectiveProjection { fov: lens.fov_deg.to_radians(), ..default() };
        let projection = lens.view_height.map_or(perspective.into(), crate::orthographic);
        let mut camera = world.entity_mut(camera);
        camera.insert((Transform::from_translation(lens.eye.into()), projection));
        let mut camera = camera.get_mut::<Camera>().unwrap();
        camera.viewport = Some(Viewport { physical_size: UVec2::splat(lens.side_px), ..default() });
        (camera.is_active, camera.order) = (index < stop.cameras.len(), index as isize);
    }
    app.update();
    let world = app.world_mut();
    let mut drawn = world.query::<(&Mesh3d, &InheritedVisibility)>();
    let triangles = |mesh: &Mesh3d| {
        let mesh = world.resource::<Assets<Mesh>>().get(mesh).unwrap();
        // Bevy drops a mesh's indices when it gives it flat normals.
        mesh.indices().map_or(mesh.count_vertices(), |indices| indices.len()) / 3
    };
    drawn.iter(world).filter(|row| row.1.get()).map(|row| triangles(row.0)).sum()
}

pub fn fly(mut app: App, flights: Vec<Flight>) {
    let canvas = crate::canvas(&mut app, 1024);
    let cameras = [0; 2].map(|_| app.world_mut().spawn((Camera3d::default(), RenderTarget::from(canvas.clone()))).id());
    let mut fly = |flight: &Flight| {
        let object = crate::spawn(&mut app, &flight.record);
        let world = app.world_mut();
        world.entity_mut(object).insert(Transform::from_scale(Vec3::splat(flight.scale)));
        let rigs = world.query::<&AnimationPlayer>().iter(world).count();
        let lights = world.query::<&PointLight>().iter(world).count();
        let loot_of =
            |extras: &GltfExtras| serde_json::from_str::<serde_json::Value>(&extras.value).ok()?.get("loot").cloned();
        let loot = Vec::from_iter(world.query::<&GltfExtras>().iter(world).filter_map(loot_of));
        let maps =
            world.resource::<Assets<StandardMaterial>>().iter().flat_map(|(_, material)| &material.base_color_texture);
        let images = maps.filter_map(|map| world.resource::<Assets<Image>>().get(map));
        let mipmaps = BTreeSet::from_iter(images.map(|image| image.texture_descriptor.mip_level_count));
        let triangles = Vec::from_iter(flight.stops.iter().map(|stop| triangles_at(&mut app, object, cameras, stop)));
        app.world_mut().despawn(object);
        json!({ "triangles": triangles, "rigs": rigs, "lights": lights, "loot": loot, "mipmaps": mipmaps })
    };
    println!("{}", json!(flights.iter().map(&mut fly).collect::<Vec<_>>()));
}
