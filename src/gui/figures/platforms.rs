//! The platforms that the chain is also judged on, each with its switch distances.

use eframe::egui::{Button, Label, RichText, TextEdit, Ui, vec2};
use lodscope_bake::settings;
use lodscope_bake::settings::{Profile, SelectionSettings};
use lodscope_base::human::number;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;
use lodscope_measure::select::Selector;
use lodscope_store::PROJECT_FILE;

use super::level_table::grid;
use super::screen;
use crate::panels::PIXEL_ERROR;
use crate::theme::colors;
use crate::widgets::{Setting, Tool, cell, figure, level_chip, tool_window};

const LOD_BIAS: Setting = Setting {
    name: "LOD bias",
    help: "Multiplies every switch distance on this device. Over 1 keeps detail longer, and under 1 draws less and pops more.",
    span: 0.25..=4.0,
    limits: settings::LOD_BIAS,
    logarithmic: true,
    unit: Unit::Factor,
};
const DISTANCE_WIDTH: f32 = 62.0;

#[derive(Default)]
pub(crate) struct Platforms {
    edited: Option<usize>,
}

/// The screens of all the asset's platforms. Empty while one platform is previewed.
pub(super) fn other_screens(document: &Document) -> Vec<Profile> {
    let tuned = document.tuning().selection.screen();
    let platforms = document.platforms().into_iter().filter(|_| document.platform().is_none());
    platforms.map(|platform| platform.screen(&tuned)).collect()
}

impl Platforms {
    /// A column for each platform, and a row for each level.
    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, selection: &mut SelectionSettings) {
        let chain = &document.baking.measured().chain;
        let of_project = document.project.platforms().map(|platform| platform.screen(&selection.screen()));
        let of_project: Vec<_> = of_project.collect();
        ui.horizontal(|ui| {
            ui.add_enabled_ui(selection.profiles.len() < settings::MAX_PROFILES, |ui| {
                ui.menu_button("Add platform", |ui| self.add_menu(ui, selection))
            });
            let hint = match document.platforms().is_empty() {
                true => format!("See these levels on other screens. A {PROJECT_FILE} has them for all assets."),
                false => "Where each level takes over. Click a name to change that screen.".to_owned(),
            };
            ui.add(Label::new(RichText::new(hint).small().weak()).wrap());
        });
        let screens = Vec::from_iter(of_project.iter().chain(&selection.profiles));
        let rule = |screen: &&Profile| {
            chain.selector(&document.tuning().selection, Some(screen), document.source.bounds.radius)
        };
        let selectors = Vec::from_iter(screens.iter().filter_map(rule));
        let rows =
            if screens.is_empty() { 0 } else { chain.entries.len() + usize::from(selection.cull_coverage.is_some()) };
        grid(ui, "platforms", |ui| {
            ui.label("");
            for (index, screen) in screens.iter().enumerate() {
                let profile = index.checked_sub(of_project.len());
                if heading_button(ui, screen, profile.is_some()) {
                    self.edited = profile;
                }
            }
            ui.end_row();
            for level in 1..=rows {
                _ = if level > chain.entries.len() { ui.small("Culled") } else { level_chip(ui, level) };
                screens
                    .iter()
                    .zip(&selectors)
                    .for_each(|(screen, selector)| distance(ui, document, screen, selector, level));
                ui.end_row();
            }
        });
        self.window(ui, selection);
    }

    fn window(&mut self, ui: &Ui, selection: &mut SelectionSettings) {
        let Some(index) = self.edited.take().filter(|&index| index < selection.profiles.len()) else { return };
        let mut is_removed = false;
        let is_open = tool_window(ui, Tool::Profile, "Platform", |ui| {
            editor(ui, &mut selection.profiles[index]);
            is_removed = ui.button("Remove this platform").clicked();
        });
        if is_removed {
            selection.profiles.remove(index);
        }
        self.edited = (is_open && !is_removed).then_some(index);
    }

    fn add_menu(&mut self, ui: &mut Ui, selection: &mut SelectionSettings) {
        let missing: Vec<_> = Profile::built_in()
            .into_iter()
            .filter(|profile| selection.profiles.iter().all(|listed| listed.name != profile.name))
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

/// Returns whether it was clicked. A project's platform is changed in its file.
fn heading_button(ui: &mut Ui, screen: &Profile, is_editable: bool) -> bool {
    let name = RichText::new(&screen.name).small();
    let button = ui.add_enabled(is_editable, Button::new(name).truncate().min_size(vec2(DISTANCE_WIDTH, 0.0)));
    ui.ctx().accesskit_node_builder(button.id, |node| node.set_label(format!("Edit {}", screen.name)));
    let about = format!(
        "{}: pixel error {} px, LOD bias {}×",
        screen.name,
        number(screen.pixel_error),
        number(screen.lod_bias)
    );
    button.on_hover_text(&about).on_disabled_hover_text(format!("{about}. It is set in {PROJECT_FILE}")).clicked()
}

/// The cell with a level's switch distance on one screen. The level after the last stands for the cull.
fn distance(ui: &mut Ui, document: &Document, screen: &Profile, selector: &Selector, level: usize) {
    let Some(switch) = selector.switches().get(level).copied().or(selector.cull()) else { return };
    if screen.orthographic {
        figure(ui, DISTANCE_WIDTH, RichText::new(document.length(switch.view_height)).italics())
            .on_hover_text("The height that the view spans. Distance has no effect on an orthographic camera");
        return;
    }
    let error_px = (level < selector.switches().len()).then(|| selector.cost_px(level));
    let is_over = error_px.is_some_and(|error_px| error_px > screen.pixel_error * 1.01);
    let text = RichText::new(document.length(switch.refine_distance));
    let cell = figure(ui, DISTANCE_WIDTH, if is_over { text.color(colors(ui).warning) } else { text });
    if let Some(error_px) = error_px.filter(|error_px| error_px.is_finite()) {
        cell.on_hover_text(format!("It takes over with an error of {} px", number(error_px)));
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
    Setting { name: "Its pixel error", ..PIXEL_ERROR }.row(ui, &mut profile.pixel_error, 2.0);
    LOD_BIAS.row(ui, &mut profile.lod_bias, 1.0);
}
