//! The platforms that the chain is also judged on, each with its switch distances.

use eframe::egui::{Grid, Label, RichText, TextEdit, Ui, vec2};
use lodscope_bake::settings;
use lodscope_bake::settings::{Profile, SelectionSettings};
use lodscope_base::human::number;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_store::PROJECT_FILE;

use super::screen;
use crate::panels::PIXEL_ERROR;
use crate::theme::colors;
use crate::widgets::{Icon, Setting, Tool, cell, figure, icon_button, level_chip, slot, tool_window};

const LOD_BIAS: Setting = Setting {
    name: "LOD bias",
    help: "Multiplies every switch distance on this device. Over 1 keeps detail longer, and under 1 draws less and pops more.",
    span: 0.25..=4.0,
    limits: settings::LOD_BIAS,
    logarithmic: true,
    unit: Unit::Factor,
};
const DISTANCE_WIDTH: f32 = 54.0;

#[derive(Default)]
pub(crate) struct Platforms {
    edited: Option<usize>,
}

/// The screens of all its platforms, while it is shown as it is tuned.
pub(super) fn other_screens(document: &Document) -> Vec<Profile> {
    let tuned = document.tuning().selection.screen();
    let platforms = document.platforms().into_iter().filter(|_| document.platform().is_none());
    platforms.map(|platform| platform.screen(&tuned)).collect()
}

impl Platforms {
    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, selection: &mut SelectionSettings) {
        let chain = &document.baking.measured().chain;
        let mut removed = None;
        Grid::new("profiles").striped(true).min_col_width(0.0).spacing(vec2(5.0, 2.0)).show(ui, |ui| {
            ui.add_enabled_ui(selection.profiles.len() < settings::MAX_PROFILES, |ui| {
                ui.menu_button("Add platform", |ui| self.add_menu(ui, selection))
            });
            if document.platforms().is_empty() {
                ui.weak(format!(
                    "See where these levels switch on other devices. A {PROJECT_FILE} gives every asset them."
                ));
                return;
            }
            for title in ["Tolerance", "Bias"] {
                _ = figure(ui, 62.0, RichText::new(title).small().weak());
            }
            for level in 1..=chain.entries.len() {
                ui.horizontal(|ui| (ui.add_space(DISTANCE_WIDTH - 42.0), level_chip(ui, level)));
            }
            if selection.cull_coverage.is_some() {
                _ = figure(ui, DISTANCE_WIDTH, RichText::new("Culled").small().weak());
            }
            ui.end_row();
            for platform in document.project.platforms() {
                let screen = platform.screen(&selection.screen());
                slot(ui, 96.0, |ui| ui.add(Label::new(&screen.name).truncate())).on_hover_text("From the project file");
                figure(ui, 62.0, format!("{} px", number(screen.pixel_error)));
                figure(ui, 62.0, format!("{}×", number(screen.lod_bias)));
                distances(ui, document, &screen);
                ui.end_row();
            }
            for (index, profile) in selection.profiles.iter_mut().enumerate() {
                slot(ui, 96.0, |ui| ui.add(Label::new(&profile.name).truncate()));
                Setting { name: &format!("{} tolerance", profile.name), ..PIXEL_ERROR }
                    .value_box(ui, &mut profile.pixel_error);
                Setting { name: &format!("{} bias", profile.name), ..LOD_BIAS }.value_box(ui, &mut profile.lod_bias);
                distances(ui, document, profile);
                if icon_button(ui, Icon::More(false), &format!("Edit {}", profile.name), true).clicked() {
                    self.edited = Some(index);
                }
                removed = removed.or(icon_button(ui, Icon::Close, &format!("Remove {}", profile.name), true)
                    .clicked()
                    .then_some(index));
                ui.end_row();
            }
        });
        if let Some(index) = removed {
            selection.profiles.remove(index);
            self.edited = None;
        }
        let edited = self.edited.and_then(|index| selection.profiles.get_mut(index));
        if !edited.is_some_and(|profile| tool_window(ui, Tool::Profile, "Platform", |ui| editor(ui, profile))) {
            self.edited = None;
        }
    }

    fn add_menu(&mut self, ui: &mut Ui, selection: &mut SelectionSettings) {
        let missing: Vec<_> = Profile::built_in()
            .into_iter()
            .filter(|profile| selection.profiles.iter().all(|own| own.name != profile.name))
            .collect();
        for profile in &missing {
            if ui.button(&profile.name).clicked() {
                selection.profiles.push(profile.clone());
            }
        }
        let has_room = selection.profiles.len() + missing.len() <= settings::MAX_PROFILES;
        if missing.len() > 1 && has_room && ui.button("All of these").clicked() {
            selection.profiles.extend(missing);
        }
        ui.separator();
        if ui.button("Your own…").clicked() {
            let SelectionSettings { resolution, fov_y_deg, pixel_error, .. } = *selection;
            self.edited = Some(selection.profiles.len());
            selection.profiles.push(Profile { resolution, fov_y_deg, pixel_error, ..Profile::default() });
        }
    }
}

fn distances(ui: &mut Ui, document: &Document, profile: &Profile) {
    let chain = &document.baking.measured().chain;
    let Some(selector) = chain.selector(&document.tuning().selection, Some(profile), document.source.bounds.radius)
    else {
        return;
    };
    for (level, switch) in selector.switches().iter().copied().chain(selector.cull()).enumerate().skip(1) {
        let text = RichText::new(document.length(if profile.orthographic {
            switch.view_height
        } else {
            switch.refine_distance
        }));
        let cost_px = (level <= chain.entries.len() && !profile.orthographic).then(|| selector.cost_px(level));
        let is_over = cost_px.is_some_and(|cost| cost > profile.pixel_error * 1.01);
        let shown = figure(
            ui,
            DISTANCE_WIDTH,
            if is_over {
                text.color(colors(ui).warning)
            } else if profile.orthographic {
                text.italics()
            } else {
                text
            },
        );
        if profile.orthographic {
            shown.on_hover_text("The height that the view spans. Distance has no effect on an orthographic camera");
        } else if let Some(cost) = cost_px.filter(|cost| cost.is_finite()) {
            shown.on_hover_text(format!("It takes over with an error of {} px", number(cost)));
        }
    }
}

pub(crate) fn editor(ui: &mut Ui, profile: &mut Profile) {
    ui.horizontal(|ui| {
        let label = cell(ui, |ui| ui.label("Name"));
        ui.add(TextEdit::singleline(&mut profile.name).char_limit(60)).labelled_by(label.id);
    });
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Resolution"));
        screen::sides(ui, &mut profile.resolution, ["Platform width", "Platform height"]);
    });
    ui.checkbox(&mut profile.orthographic, "Orthographic camera");
    ui.add_enabled_ui(!profile.orthographic, |ui| {
        Setting { name: "Vertical FOV", ..screen::FOV }.row(ui, &mut profile.fov_y_deg, 60.0)
    });
    Setting { name: "Tolerance", ..PIXEL_ERROR }.row(ui, &mut profile.pixel_error, 2.0);
    LOD_BIAS.row(ui, &mut profile.lod_bias, 1.0);
}
