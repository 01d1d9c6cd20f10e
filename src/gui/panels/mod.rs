//! The side panel: the asset and the main sliders, with the rest on tabs below them.

mod bones;
mod budget;
mod chain_ratio;
mod level_editor;
mod level_list;
mod limits;
mod materials;
mod options;
mod origins;
mod outliner;
mod protect;
mod sliders;
mod static_switch;
mod technique;
mod usage_columns;

use chain_ratio::ChainRatio;
use eframe::egui::{Align, FocusDirection, Label, Layout, RichText, ScrollArea, Ui};
use level_list::LevelList;
use lodscope_bake::settings::{BakeSettings, Tuning, Units, UpAxis};
use lodscope_base::human;
use lodscope_base::jobs::Derived;
use lodscope_document::Document;
use lodscope_reduce::health::HealthKind;
use lodscope_store as store;
use lodscope_store::manifest::Preset;
use origins::Origins;
use outliner::Outliner;
pub(crate) use sliders::{FADE, HYSTERESIS, PIXEL_ERROR};
use sliders::{FEATURE_ANGLE, HEIGHT, SEAM_PENALTY};

use crate::canvas::wake;
use crate::command::{Command, Request};
use crate::theme::colors;
use crate::views::Brush;
use crate::widgets::{Setting, cell, dot, heading};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum SettingsTab {
    #[default]
    Levels,
    Parts,
    Protect,
    Options,
    Health,
}

#[derive(Default)]
pub(crate) struct SettingsPanel {
    tab: SettingsTab,
    ratio: ChainRatio,
    levels: LevelList,
    outliner: Outliner,
    wants_focus: bool,
    /// It takes a pass over the mesh to find them.
    warnings: Derived<BakeSettings, Vec<String>>,
}

impl SettingsPanel {
    /// The node to pick out in the views.
    pub(crate) fn selected_node(&self) -> Option<usize> {
        self.outliner.selected().filter(|_| self.tab == SettingsTab::Parts)
    }

    pub(crate) fn shows_protection(&self) -> bool {
        self.tab == SettingsTab::Protect
    }

    pub(crate) fn show_protection(&mut self) {
        self.tab = SettingsTab::Protect;
    }

    pub(crate) fn focus_sliders(&mut self) {
        self.wants_focus = true;
    }

    pub(crate) fn forget_mesh(&mut self) {
        self.outliner = Default::default();
        self.warnings = Default::default();
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, brush: &mut Brush, requests: &mut Vec<Request>) {
        let mut tuning = document.tuning().clone();
        let (defaults, origins) = (&document.project.tuning, Origins::of(document));
        summary(ui, document, (&origins, &mut tuning), requests);
        origins.marked(ui, "bake.static", |ui, note| static_switch::show(ui, document, &mut tuning.bake, note));
        ui.separator();
        if std::mem::take(&mut self.wants_focus) {
            // With nothing in focus, the next widget takes it.
            ui.memory_mut(|memory| {
                memory.stop_text_input();
                memory.move_focus(FocusDirection::Next);
            });
        }
        origins.marked(ui, "bake.planned_ratio", |ui, _| self.ratio.show(ui, document, &mut tuning));
        let Tuning { bake, selection, .. } = &mut tuning;
        let fixed_error_px = document.platform().and_then(|platform| platform.pixel_error);
        for (setting, key, value, default) in [
            (FEATURE_ANGLE, "bake.feature_angle_deg", &mut bake.feature_angle_deg, defaults.bake.feature_angle_deg),
            (SEAM_PENALTY, "bake.seam_penalty", &mut bake.seam_penalty, defaults.bake.seam_penalty),
            (HYSTERESIS, "selection.hysteresis", &mut selection.hysteresis, defaults.selection.hysteresis),
            (PIXEL_ERROR, "selection.pixel_error", &mut selection.pixel_error, defaults.selection.pixel_error),
        ] {
            match fixed_error_px.filter(|_| key == "selection.pixel_error") {
                Some(error_px) => {
                    let row = ui.add_enabled_ui(false, |ui| setting.row(ui, &mut { error_px }, error_px));
                    row.response.on_disabled_hover_text("The platform sets it.");
                }
                None => origins.marked(ui, key, |ui, note| {
                    Setting { help: &format!("{}{note}", setting.help), ..setting }.row(ui, value, default);
                }),
            }
        }
        ui.separator();
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let findings = document.source.findings.len();
            let health = if findings > 0 { format!("Health ({findings})") } else { "Health".to_owned() };
            for (tab, title) in [
                (SettingsTab::Levels, "Levels"),
                (SettingsTab::Parts, "Parts"),
                (SettingsTab::Protect, "Protect"),
                (SettingsTab::Options, "Options"),
                (SettingsTab::Health, &health),
            ] {
                ui.selectable_value(&mut self.tab, tab, title);
            }
        });
        // Paint that cannot be seen is never laid.
        brush.is_on &= self.tab == SettingsTab::Protect;
        ui.add_space(2.0);
        if self.tab == SettingsTab::Parts {
            self.outliner.show(ui, document, &mut tuning.bake, requests);
        } else {
            ScrollArea::vertical().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| {
                unit_hint(ui, document, &mut tuning.units);
                let start = || {
                    let bake = tuning.bake.clone();
                    let source = document.source.clone();
                    move |_: &_| lodscope_bake::settings::warnings(&bake, &source.import)
                };
                for warning in self
                    .warnings
                    .get(tuning.bake.clone(), &wake(ui.ctx()), start)
                    .into_iter()
                    .flat_map(|ready| &ready.1)
                {
                    ui.label(RichText::new(warning).small().color(colors(ui).warning));
                    if warning == lodscope_asset::level_file::SUGGESTION {
                        Command::OpenAsScene.plain_button(ui, requests);
                    }
                }
                match self.tab {
                    SettingsTab::Levels => self.levels.show(ui, document, &mut tuning, requests),
                    SettingsTab::Protect => protect::show(ui, document, &mut tuning.bake.protect, brush, requests),
                    SettingsTab::Options => {
                        technique::chain_row(ui, &mut tuning.bake);
                        technique::map_rows(ui, &mut tuning.bake);
                        FADE.row(ui, &mut tuning.selection.fade_s, defaults.selection.fade_s);
                        options::for_chain(ui, &document.source, &mut tuning.bake);
                        options::show(ui, &mut tuning.bake, &defaults.bake);
                        units(ui, document, &mut tuning);
                        limits::show(ui, document, &mut tuning);
                    }
                    _ => health(ui, document, &mut tuning.bake),
                }
            });
        }
        self.levels.editor(ui, document, &mut tuning.bake);
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
    }
}

fn presets(ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
    for preset in Preset::built_in() {
        let is_in_use =
            preset.applied_to(document.tuning(), document.source.bounds.radius).as_ref() == Ok(document.tuning());
        if ui.selectable_label(is_in_use, &preset.name).on_hover_text(&preset.about).clicked() {
            requests.push(Request::ApplyPreset(preset));
        }
    }
    ui.separator();
    for path in &document.presets {
        if ui.button(store::preset_name(path)).on_hover_text(path.display().to_string()).clicked() {
            requests.push(Request::LoadPreset(path.clone()));
        }
    }
    for command in [Command::LoadPreset, Command::SavePreset] {
        command.menu_item(ui, true, requests);
    }
}

/// Offers the unit and the up axis that the file more likely has.
fn unit_hint(ui: &mut Ui, document: &Document, units: &mut Units) {
    let aabb = document.source.aabb;
    let mut likely = units.clone();
    if units.is_likely_z_up(aabb) {
        likely.up = UpAxis::Z;
    }
    let unit = likely.likely_unit(aabb);
    likely.metres_per_unit = unit.map_or(units.metres_per_unit, |unit| unit.1);
    let label = match (unit, likely.up != units.up) {
        (None, false) => return,
        (None, true) => "Z is up".to_owned(),
        (Some((unit, _)), false) => format!("It is in {unit}"),
        (Some((unit, _)), true) => format!("It is in {unit}, and Z is up"),
    };
    let sides = |units: &Units| units.size(aabb).to_array().map(|side| units.length(side)).join(" × ");
    let text = format!("It is read as {}. It is more likely {}.", sides(units), sides(&likely));
    ui.label(RichText::new(text).small().color(colors(ui).warning));
    if ui.button(label).on_hover_text("Options has the real height and the up axis, for any other case").clicked() {
        *units = likely;
    }
}

fn units(ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
    heading(ui, "Units");
    ui.horizontal(|ui| {
        cell(ui, |ui| ui.label("Up axis"));
        for (axis, name) in [(UpAxis::Y, "Y"), (UpAxis::Z, "Z")] {
            ui.selectable_value(&mut tuning.units.up, axis, name)
                .on_hover_text("Which of the source's axes is up. It changes no level file");
        }
    });
    height(ui, document, tuning);
}

fn summary(ui: &mut Ui, document: &Document, (origins, tuning): (&Origins, &mut Tuning), requests: &mut Vec<Request>) {
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.menu_button("Presets", |ui| presets(ui, document, requests));
            origins.menu(ui, tuning);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(Label::new(RichText::new(document.name()).heading().strong()).truncate())
            });
        })
    });
    let triangles = human::counted(document.source.counts.triangles, "triangle", "triangles");
    ui.weak(format!("{triangles} · {}", document.size().to_array().map(|side| document.length(side)).join(" × ")));
}

fn height(ui: &mut Ui, document: &Document, Tuning { units, .. }: &mut Tuning) {
    let aabb = document.source.aabb;
    let as_read = units.height(document.source.aabb);
    let mut metres = as_read * units.metres_per_unit;
    HEIGHT.row(ui, &mut metres, as_read);
    if metres != as_read * units.metres_per_unit {
        units.set_height(aabb, metres);
    }
}

fn health(ui: &mut Ui, document: &Document, bake: &mut BakeSettings) {
    let colors = colors(ui);
    if document.source.findings.is_empty() {
        ui.weak("Closed and manifold, with nothing to repair.");
    }
    for finding in &document.source.findings {
        ui.horizontal_top(|ui| {
            dot(ui, if finding.repaired == finding.count { colors.good } else { colors.warning });
            ui.add(Label::new(&finding.message).wrap())
                .on_hover_text("Repairs are made in the levels only. The source is never changed.");
        });
        if finding.kind == HealthKind::LooksLikeTile
            && bake.lock_border == Some(false)
            && ui.button("Lock the border").clicked()
        {
            bake.lock_border = None;
        }
    }
}
