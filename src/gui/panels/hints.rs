//! Hints for kinds of asset that need other settings, each with a button that applies them.

use eframe::egui::{RichText, ScrollArea, Ui};
use lodscope_asset::arrangement::{Alternatives, Vehicle};
use lodscope_bake::settings::{self, BakeSettings, Hint, Tuning, Units, UpAxis};
use lodscope_base::human::{counted, listed, shortened};
use lodscope_base::jobs::Derived;
use lodscope_document::{Document, OpenRequest};

use crate::canvas::wake;
use crate::command::{Command, Request};
use crate::theme::colors;

/// Hints and warnings each take a pass over the mesh, so they are found in the background.
#[derive(Default)]
pub(super) struct Hints {
    of_asset: Derived<(), Vec<Hint>>,
    warnings: Derived<BakeSettings, Vec<String>>,
}

fn show_hint(ui: &mut Ui, text: impl Into<String>) {
    ui.label(RichText::new(text).small().color(colors(ui).warning));
}

impl Hints {
    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        let source = document.source.clone();
        let Some((_, hints)) = self.of_asset.get((), &wake(ui.ctx()), || move |_: &_| Hint::find(&source.import))
        else {
            return;
        };
        if !hints.contains(&Hint::Level) {
            unit_hint(ui, document, &mut tuning.units);
        }
        // A sample or a group has no file to split into props.
        let has_file = document.manifest_path().is_some();
        for hint in Vec::from_iter(hints.iter().filter(|hint| hint.is_due(&tuning.bake))) {
            match hint {
                Hint::Level if has_file => {
                    show_hint(ui, "This is a whole game level, which one chain serves badly.");
                    Command::OpenAsScene.plain_button(ui, requests);
                }
                Hint::PropSet(props) if has_file => {
                    show_hint(ui, format!("These are {props} separate props, which one chain would switch together."));
                    ui.horizontal(|ui| {
                        Command::SaveProps.plain_button(ui, requests);
                        ui.menu_button("Tune one", |ui| {
                            ScrollArea::vertical().show(ui, |ui| prop_menu(ui, document, requests))
                        });
                    });
                }
                Hint::Level | Hint::PropSet(_) => {}
                Hint::Alternatives(alternatives) => choose_one(ui, alternatives, &mut tuning.bake),
                Hint::Vehicle(vehicle) => keep_moving(ui, vehicle, &mut tuning.bake),
            }
        }
        let start = || {
            let (bake, source) = (tuning.bake.clone(), document.source.clone());
            move |_: &_| settings::warnings(&bake, &source.import)
        };
        let warnings = self.warnings.get(tuning.bake.clone(), &wake(ui.ctx()), start);
        warnings.into_iter().flat_map(|ready| &ready.1).for_each(|warning| show_hint(ui, warning));
    }
}

fn prop_menu(ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
    let import = &document.source.import;
    for prop in import.props() {
        if ui.button(&prop).clicked() {
            requests.push(Request::Open(OpenRequest::Node(import.path.clone(), Some(prop))));
        }
    }
}

fn choose_one(ui: &mut Ui, Alternatives { joint, parts }: &Alternatives, bake: &mut BakeSettings) {
    ui.horizontal(|ui| {
        let menu = ui.menu_button("Choose one", |ui| {
            ui.set_max_width(220.0);
            ui.small("That one is merged. The others stay in every level as nodes of their own, and cost no draw call once the game hides them.");
            let named = parts.iter().filter(|part| ui.button(*part).clicked()).last();
            ui.separator();
            let none = ui.button("The game chooses").clicked();
            (named.is_some() || none).then_some(named)
        });
        let label = format!("Choose what {joint} holds");
        ui.ctx().accesskit_node_builder(menu.response.id, |node| node.set_label(label));
        let text = format!("{} holds {} things, all merged.", shortened(joint, 14), parts.len());
        show_hint(ui, text);
        let Some(chosen) = menu.inner.flatten() else { return };
        for part in parts.iter().filter(|&part| Some(part) != chosen) {
            bake.parts.entry(part.clone()).or_default().removable = true;
        }
    });
}

fn keep_moving(ui: &mut Ui, Vehicle { turning_parts, paint }: &Vehicle, bake: &mut BakeSettings) {
    let parts = counted(turning_parts.len(), "turning part", "turning parts");
    let label = format!("Keep {parts}{}", if paint.is_some() { " and the paint" } else { "" });
    let paint_help = paint.as_ref().map(|paint| format!(" No level bakes the material {paint}.")).unwrap_or_default();
    let help = format!("No level merges {}.{paint_help} Parts has the full lists.", listed(turning_parts));
    show_hint(ui, "Far levels are one rigid piece. Each part or material that is kept costs draw calls.");
    if ui.button(label).on_hover_text(help).clicked() {
        turning_parts.iter().for_each(|part| bake.parts.entry(part.clone()).or_default().apart = true);
        bake.keep_materials.extend(paint.clone());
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
    let sides = likely.size(aabb).to_array().map(|side| likely.length(side)).join(" × ");
    show_hint(ui, format!("Its size is more likely {sides}."));
    if ui.button(label).on_hover_text("Options has the real height and the up axis, for any other case").clicked() {
        *units = likely;
    }
}
