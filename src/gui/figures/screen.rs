//! The screen that errors are judged on.

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{Button, PopupCloseBehavior, Ui};
use lodscope_bake::settings;
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::widgets::{Setting, count_box};

const RESOLUTIONS: [(&str, [u32; 2]); 7] = [
    ("720p", [1280, 720]),
    ("1080p", [1920, 1080]),
    ("1440p", [2560, 1440]),
    ("4K", [3840, 2160]),
    ("Handheld", [1280, 800]),
    ("Phone", [2532, 1170]),
    ("VR, one eye", [2064, 2208]),
];
const LENSES: [(&str, f64); 5] = [("Scope", 10.0), ("Narrow", 40.0), ("Normal", 60.0), ("Wide", 75.0), ("VR", 100.0)];
pub(crate) const FOV: Setting = Setting {
    name: "Field of view",
    help: "The vertical field of view. Narrower magnifies errors, so every switch moves farther away.",
    span: 5.0..=120.0,
    limits: settings::FOV_Y_DEG,
    logarithmic: false,
    unit: Unit::Degrees,
};

/// The controls for the screen, above a plot.
pub(crate) fn bar(ui: &mut Ui, document: &Document, selection: &mut SelectionSettings) {
    if let Some(platform) = document.platform() {
        let SelectionSettings { resolution: [width, height], fov_y_deg, .. } = document.selection();
        ui.weak(format!("{width} × {height}, {fov_y_deg}°")).on_hover_text(format!("The screen of {}", platform.name));
        return;
    }
    ui.weak("FOV");
    FOV.value_box(ui, &mut selection.fov_y_deg);
    let [width, height] = selection.resolution;
    let known = RESOLUTIONS.iter().find(|known| known.1 == selection.resolution);
    let title = known.map_or(format!("{width} × {height}"), |known| known.0.to_owned());
    let config = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
    let (button, _) =
        MenuButton::new(title).config(config).ui(ui, |ui| menu(ui, selection, &document.project.tuning.selection));
    ui.ctx().accesskit_node_builder(button.id, |node| node.set_label("Screen"));
    button.on_hover_text("The screen that errors are judged on");
}

fn menu(ui: &mut Ui, selection: &mut SelectionSettings, defaults: &SelectionSettings) {
    for (name, [width, height]) in RESOLUTIONS {
        ui.selectable_value(&mut selection.resolution, [width, height], format!("{name}, {width} × {height}"));
    }
    ui.horizontal(|ui| sides(ui, &mut selection.resolution, ["Width", "Height"]));
    ui.separator();
    for (name, degrees) in LENSES {
        ui.selectable_value(&mut selection.fov_y_deg, degrees, format!("{name}, {degrees}°"));
    }
    ui.separator();
    let default = (defaults.fov_y_deg, defaults.resolution);
    if ui.add_enabled((selection.fov_y_deg, selection.resolution) != default, Button::new("Reset the screen")).clicked()
    {
        (selection.fov_y_deg, selection.resolution) = default;
    }
}

pub(crate) fn sides(ui: &mut Ui, resolution: &mut [u32; 2], names: [&str; 2]) {
    let help = [
        "Width in pixels. It sets the shape of the screen, and moves no switch.",
        "Height in pixels. More lines move every switch farther away.",
    ];
    for ((side, name), help) in resolution.iter_mut().zip(names).zip(help) {
        count_box(ui, name, "px", side, settings::RESOLUTION_PX).on_hover_text(help);
    }
}
