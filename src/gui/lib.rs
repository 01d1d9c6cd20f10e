//! The window. Panels read the document and send commands, and do no geometry. Only `render` knows GL.

mod app;
mod canvas;
mod command;
mod dialogs;
mod export;
mod figures;
mod file_flow;
mod icon;
mod library;
mod menu;
mod notices;
mod number_box;
mod panels;
mod picker;
mod refusal;
pub mod render;
mod review;
mod status_bar;
mod theme;
mod tune;
mod views;
mod welcome;
mod widgets;

use std::path::PathBuf;

pub use app::App;
use eframe::egui::ViewportBuilder;

/// Opens the window on a mesh, a manifest, one of each or a scene, or on the built-in sample.
pub fn run(files: Vec<PathBuf>) -> eframe::Result {
    let viewport = ViewportBuilder::default()
        .with_title("lodscope")
        .with_app_id("lodscope")
        .with_icon(icon::icon())
        .with_inner_size([1280.0, 720.0])
        .with_min_inner_size([1000.0, 600.0])
        .with_drag_and_drop(true);
    let state_folder = eframe::storage_dir("lodscope").unwrap_or_else(|| std::env::temp_dir().join("lodscope"));
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    eframe::run_native("lodscope", options, Box::new(|creation| Ok(Box::new(App::new(creation, files, state_folder)?))))
}
