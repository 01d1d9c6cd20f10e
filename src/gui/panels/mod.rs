//! The side panel: the asset and the main sliders, with the rest on tabs below them.

mod bones;
mod budget;
mod chain_ratio;
mod hints;
mod level_editor;
mod level_list;
mod level_row;
mod limits;
mod materials;
mod options;
mod origins;
mod outliner;
mod protect;
mod slider_effect;
mod sliders;
mod static_switch;
mod technique;
mod usage_columns;

use chain_ratio::ChainRatio;
use eframe::egui::{Align, FocusDirection, Label, Layout, RichText, ScrollArea, Ui};
use hints::Hints;
use level_list::LevelList;
use lodscope_bake::settings::{BakeSettings, Tuning, UpAxis};
use lodscope_document::Document;
use lodscope_reduce::health::HealthKind;
use lodscope_store as store;
use lodscope_store::manifest::Preset;
use origins::Origins;
use outliner::Outliner;
pub(crate) use slider_effect::HeldFeatures;
use slider_effect::{Slider, SliderEffect};
pub(crate) use sliders::{FADE, HYSTERESIS, PIXEL_ERROR};
use sliders::{FEATURE_ANGLE, HEIGHT, SEAM_PENALTY};

use crate::command::{Command, Request};
use crate::theme::colors;
use crate::views::Brush;
use crate::widgets::{Grip, Setting, cell, dot, heading};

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
    hints: Hints,
    pub effect: SliderEffect,
}

impl SettingsPanel {
    /// The node to highlight in the views.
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
        self.hints = Default::default();
        self.effect = Default::default();
    }

    fn sliders(&mut self, ui: &mut Ui, document: &Document, origins: &Origins, tuning: &mut Tuning) {
        ui.spacing_mut().item_spacing.y = 2.0;
        if std::mem::take(&mut self.wants_focus) {
            // With nothing in focus, the next widget takes it.
            ui.memory_mut(|memory| {
                memory.stop_text_input();
                memory.move_focus(FocusDirection::Next);
            });
        }
        origins.marked(ui, "bake.planned_ratio", |ui, _| self.ratio.show(ui, document, tuning));
        let row = |ui: &mut Ui, setting: Setting, key: &str, value: &mut f64, default: f64| {
            let mut grip = Grip::Free;
            origins.marked(ui, key, |ui, note| {
                grip = Setting { help: &format!("{}{note}", setting.help), ..setting }.row(ui, value, default);
            });
            grip
        };
        let (Tuning { bake, selection, .. }, defaults) = (tuning, &document.project.tuning);
        let grips = [
            (
                Slider::FeatureAngle,
                row(
                    ui,
                    FEATURE_ANGLE,
                    "bake.feature_angle_deg",
                    &mut bake.feature_angle_deg,
                    defaults.bake.feature_angle_deg,
                ),
            ),
            (
                Slider::SeamPenalty,
                row(ui, SEAM_PENALTY, "bake.seam_penalty", &mut bake.seam_penalty, defaults.bake.seam_penalty),
            ),
            (
                Slider::Hysteresis,
                row(ui, HYSTERESIS, "selection.hysteresis", &mut selection.hysteresis, defaults.selection.hysteresis),
            ),
        ];
        match document.platform().and_then(|platform| platform.pixel_error) {
            Some(error_px) => {
                let fixed = ui.add_enabled_ui(false, |ui| PIXEL_ERROR.row(ui, &mut { error_px }, error_px));
                fixed.response.on_disabled_hover_text("The platform sets it.");
            }
            None => {
                _ = row(
                    ui,
                    PIXEL_ERROR,
                    "selection.pixel_error",
                    &mut selection.pixel_error,
                    defaults.selection.pixel_error,
                )
            }
        }
        self.effect.show(ui, document, grips);
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, brush: &mut Brush, requests: &mut Vec<Request>) {
        let mut tuning = document.tuning().clone();
        let (defaults, origins) = (&document.project.tuning, Origins::of(document));
        summary(ui, document, (&origins, &mut tuning), requests);
        origins.marked(ui, "bake.static", |ui, note| static_switch::show(ui, document, &mut tuning.bake, note));
        ui.separator();
        ui.scope(|ui| self.sliders(ui, document, &origins, &mut tuning));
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
        // The brush is on only while its paint is visible.
        brush.is_on &= self.tab == SettingsTab::Protect;
        ui.add_space(2.0);
        if self.tab == SettingsTab::Parts {
            self.outliner.show(ui, document, &mut tuning.bake, requests);
        } else {
            ScrollArea::vertical().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| {
                if self.tab == SettingsTab::Levels {
                    self.hints.show(ui, document, &mut tuning, requests);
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
        self.levels.editor(ui, document, &mut tuning);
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
    ui.weak(document.size().to_array().map(|side| document.length(side)).join(" × "));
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
