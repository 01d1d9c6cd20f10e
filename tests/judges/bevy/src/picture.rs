//! Draws one level of an export.

use std::path::Path;
use std::sync::{Arc, Mutex};

use bevy::camera::RenderTarget;
use bevy::prelude::*;
use bevy::render::gpu_readback::{Readback, ReadbackComplete};
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};

use crate::lodscope::ForcedLevel;

const SIDE_PX: u32 = 128;

pub fn draw(mut app: App, record: &Path, level: usize, picture: &str) {
    let facts: serde_json::Value = serde_json::from_slice(&std::fs::read(record).unwrap()).unwrap();
    let center = Vec3::from_array(serde_json::from_value(facts["center"].clone()).unwrap());
    let radius = facts["radius"].as_f64().unwrap() as f32;
    let canvas = crate::canvas(&mut app, SIDE_PX);
    let object = crate::spawn(&mut app, record.file_name().unwrap().to_str().unwrap());
    let world = app.world_mut();
    world.entity_mut(object).insert((ForcedLevel(level), Transform::from_translation(-center)));
    let sun = DirectionalLight { illuminance: 3000.0, ..default() };
    world.spawn((sun, Transform::from_xyz(-5.0, 6.0, 7.0).looking_at(Vec3::ZERO, Vec3::Y)));
    let place = Transform::from_xyz(0.0, 0.0, 3.0 * radius);
    let look = (crate::orthographic(2.0 * radius), bevy::core_pipeline::tonemapping::Tonemapping::None);
    world.spawn((Camera3d::default(), look, place, RenderTarget::from(canvas.clone())));

    let latest = Arc::new(Mutex::new(Vec::new()));
    let kept = latest.clone();
    world.spawn(Readback::texture(canvas)).observe(move |done: On<ReadbackComplete>| {
        kept.lock().unwrap().clone_from(&done.data);
    });
    (0..20).for_each(|_| app.update());
    let size = Extent3d { width: SIDE_PX, height: SIDE_PX, depth_or_array_layers: 1 };
    let bytes = latest.lock().unwrap().clone();
    let image = Image::new(size, TextureDimension::D2, bytes, TextureFormat::Rgba8UnormSrgb, default());
    image.try_into_dynamic().unwrap().save(picture).unwrap();
}
