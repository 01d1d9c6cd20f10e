//! The screen that errors are judged on.

use eframe::egui::{Align, ComboBox, Layout, Ui};
use lodscope_bake::settings;
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::human::shortened;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::widgets::{Icon, Setting, count_box, icon_button};

const ONE_ROW_WIDTH: f32 = 680.0;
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

fn presets<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    choices: &[(&str, T)],
    describe: impl Fn(T) -> String,
) {
    let chosen = choices.iter().find(|choice| choice.1 == *value).map_or("Custom", |choice| choice.0);
    let label = ui.weak(name);
    let menu = ComboBox::from_id_salt(name).width(70.0).selected_text(chosen).show_ui(ui, |ui| {
        for &(name, choice) in choices {
            ui.selectable_value(value, choice, format!("{name}, {}", describe(choice)));
        }
    });
    menu.response.labelled_by(label.id);
}

/// The controls above a plot, with the plot's `own` from right to left. They take two rows in a narrow window.
pub(crate) fn bar(ui: &mut Ui, document: &Document, selection: &mut SelectionSettings, own: impl FnOnce(&mut Ui)) {
    if let Some(platform) = document.platform() {
        let SelectionSettings { resolution: [width, height], fov_y_deg, .. } = document.selection();
        ui.horizontal(|ui| {
            ui.weak(format!("{}: {width} × {height}, {fov_y_deg}°", shortened(&platform.name, 20)));
            ui.with_layout(Layout::right_to_left(Align::Center), own);
        });
        return;
    }
    let is_wide = ui.available_width() >= ONE_ROW_WIDTH;
    if !is_wide {
        ui.horizontal(|ui| menus(ui, selection));
    }
    ui.horizontal(|ui| {
        if is_wide {
            menus(ui, selection);
        }
        sides(ui, &mut selection.resolution, ["Width", "Height"]);
        reset(ui, selection, &document.project.tuning.selection);
        ui.with_layout(Layout::right_to_left(Align::Center), own);
    });
}

fn menus(ui: &mut Ui, selection: &mut SelectionSettings) {
    presets(ui, "FOV", &mut selection.fov_y_deg, &LENSES, |degrees| format!("{degrees}°"));
    FOV.value_box(ui, &mut selection.fov_y_deg);
    ui.add_space(8.0);
    presets(ui, "Resolution", &mut selection.resolution, &RESOLUTIONS, |[width, height]| format!("{width} × {height}"));
}

fn reset(ui: &mut Ui, selection: &mut SelectionSettings, defaults: &SelectionSettings) {
    let SelectionSettings { fov_y_deg, resolution, .. } = *defaults;
    if icon_button(
        ui,
        Icon::Reset,
        "Reset the screen",
        (selection.fov_y_deg, selection.resolution) != (fov_y_deg, resolution),
    )
    .clicked()
    {
        selection.fov_y_deg = fov_y_deg;
        selection.resolution = resolution;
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
