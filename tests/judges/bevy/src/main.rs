//! Runs the plug-in that lodscope exports in Bevy itself.
//! Arguments: `flights` and a file of flights, or `fade`, a file of qualities and the picture to write, or `picture`, a
//! record, a level and the picture.

mod fade;
mod flights;
#[path = "../../../../engines/bevy/lodscope.rs"]
mod lodscope;
mod picture;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::{TextureFormat, TextureUsages};
use bevy::render::settings::WgpuSettings;
use bevy::window::ExitCondition;
use lodscope::{Export, Lodscope, LodscopePlugin};

/// An app whose asset folder is the one that `beside` is in.
fn app(beside: &Path, gpu: WgpuSettings) -> App {
    let assets = AssetPlugin { file_path: beside.parent().unwrap().display().to_string(), ..default() };
    let windows = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let has_gpu = gpu.backends.is_some();
    let render = RenderPlugin { render_creation: gpu.into(), synchronous_pipeline_compilation: true, ..default() };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(assets).set(windows).set(render), LodscopePlugin));
    if !has_gpu {
        // Despawning needs this plug-in.
        app.add_plugins(bevy::render::sync_world::SyncWorldPlugin);
    }
    while app.plugins_state() == bevy::app::PluginsState::Adding {
        std::thread::sleep(Duration::from_millis(10));
    }
    app.finish();
    app.cleanup();
    app
}

/// Spawns an export, and returns once it has loaded.
fn spawn(app: &mut App, record: &str) -> Entity {
    let handle: Handle<Export> = app.world().resource::<AssetServer>().load(record.to_owned());
    let object = app.world_mut().spawn(Lodscope(handle.clone())).id();
    let start = Instant::now();
    while !app.world().resource::<AssetServer>().is_loaded_with_dependencies(&handle) {
        let state = app.world().resource::<AssetServer>().recursive_dependency_load_state(&handle);
        assert!(start.elapsed().as_secs() < 300 && !state.is_failed(), "{record} does not load: {state:?}");
        app.update();
        std::thread::sleep(Duration::from_millis(10));
    }
    (0..6).for_each(|_| app.update());
    object
}

fn canvas(app: &mut App, side_px: u32) -> Handle<Image> {
    let mut image = Image::new_target_texture(side_px, side_px, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    app.world_mut().resource_mut::<Assets<Image>>().add(image)
}

fn orthographic(viewport_height: f32) -> Projection {
    let scaling_mode = bevy::camera::ScalingMode::FixedVertical { viewport_height };
    OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() }.into()
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    let path = PathBuf::from(&arguments[2]).canonicalize().unwrap();
    let text = std::fs::read(&path).unwrap();
    match arguments[1].as_str() {
        "fade" => fade::draw(app(&path, default()), serde_json::from_slice(&text).unwrap(), &arguments[3]),
        "picture" => picture::draw(app(&path, default()), &path, arguments[3].parse().unwrap(), &arguments[4]),
        _ => flights::fly(
            app(&path, WgpuSettings { backends: None, ..default() }),
            serde_json::from_slice(&text).unwrap(),
        ),
    }
}
