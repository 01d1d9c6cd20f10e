//! Draws the frames that `tests/lodscope/fades.rs` describes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::light::NotShadowReceiver;
use bevy::prelude::*;
use bevy::render::gpu_readback::{Readback, ReadbackComplete};
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy::time::TimeUpdateStrategy;

use crate::lodscope::LodQuality;

const FRAMES: usize = 26;

pub fn draw(mut app: App, qualities: [f32; 2], picture: &str) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(25)));
    let canvas = crate::canvas(&mut app, 128);
    let objects = [0; 2].map(|_| crate::spawn(&mut app, "rock.bevy.export.json"));
    let world = app.world_mut();
    for (object, x) in objects.into_iter().zip([-2.0, 2.0]) {
        world.entity_mut(object).insert(Transform::from_xyz(x, 2.0, 0.0));
    }
    let material = world.resource_mut::<Assets<StandardMaterial>>().add(Color::srgb(0.0, 1.0, 1.0));
    for mesh in Vec::from_iter(world.query_filtered::<Entity, With<Mesh3d>>().iter(world)) {
        world.entity_mut(mesh).insert((MeshMaterial3d(material.clone()), NotShadowReceiver));
    }
    let wall = world.resource_mut::<Assets<Mesh>>().add(Rectangle::from_length(9.0));
    let white = world.resource_mut::<Assets<StandardMaterial>>().add(Color::WHITE);
    world.spawn((Mesh3d(wall), MeshMaterial3d(white), Transform::from_xyz(0.0, 0.0, -4.0)));
    let sun = DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() };
    world.spawn((sun, Transform::from_xyz(0.0, 1.0, 1.0).looking_at(Vec3::ZERO, Vec3::Y)));
    world.insert_resource(bevy::light::DirectionalLightShadowMap { size: 512 });
    let plain = (Msaa::Off, Tonemapping::None, DebandDither::Disabled);
    let camera = (Camera3d::default(), crate::orthographic(8.0), Transform::from_xyz(0.0, 0.0, 10.0));
    world.spawn((camera, plain, RenderTarget::from(canvas.clone())));

    // The first round compiles the shaders.
    let frames = Arc::new(Mutex::new(vec![Vec::new(); FRAMES]));
    for (step, frame) in (0..3 * FRAMES).map(|step| (step, step % FRAMES)) {
        app.insert_resource(LodQuality(qualities[usize::from((1..14).contains(&frame))]));
        let reader = app.world_mut().spawn_empty().id();
        if step / FRAMES == 1 {
            let frames = frames.clone();
            let keep = move |done: On<ReadbackComplete>| frames.lock().unwrap()[frame] = done.data.clone();
            app.world_mut().entity_mut(reader).insert(Readback::texture(canvas.clone())).observe(keep);
        }
        app.update();
        app.world_mut().entity_mut(reader).remove::<Readback>();
    }
    let size = Extent3d { width: 128, height: 128 * FRAMES as u32, depth_or_array_layers: 1 };
    let bytes = frames.lock().unwrap().concat();
    let strip = Image::new(size, TextureDimension::D2, bytes, TextureFormat::Rgba8UnormSrgb, default());
    strip.try_into_dynamic().unwrap().save(picture).unwrap();
}
