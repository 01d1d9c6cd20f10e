//! The window that exports the saved chain for an engine, and the engine whose rule the plot and the field go by.

use std::sync::Arc;

use eframe::egui::{Button, TextEdit, Ui};

use super::canvas::wake;
use super::command::Request;
use super::widgets::{Tool, cell, choice, tool_window};
use crate::app::document::{Document, SaveState};
use crate::bake::Source;
use crate::bake::settings::Units;
use crate::base::jobs::{Derived, Shared};
use crate::store::export::{Engine, EngineRule, Extent, Options};

#[derive(Default)]
pub(crate) struct Exporter {
    pub is_open: bool,
    /// None for the rule as it is tuned.
    pub previewed: Option<Engine>,
    options: Options,
    folder: String,
    extent: Derived<(Shared<Source>, Units), Extent>,
}

impl Exporter {
    fn rule(&mut self, ui: &Ui, document: &Document, engine: Engine) -> Option<EngineRule> {
        let source: Arc<_> = document.source.clone();
        let units = document.tuning().units.clone();
        let tuned = document.selector(document.baking.measured())?.scaled(units.metres_per_unit);
        let key = (Shared(source.clone()), units.clone());
        let measure = move |_: &_| Extent::of(&source.asset().rest_surface().points, source.bounds.center, &units);
        let extent = self.extent.get(key.clone(), &wake(ui.ctx()), || measure).filter(|ready| ready.0 == key)?.1;
        Some(EngineRule::new(engine, &tuned, extent))
    }

    pub(crate) fn previewed_rule(&mut self, ui: &Ui, document: &Document) -> Option<EngineRule> {
        self.rule(ui, document, self.previewed?)
    }

    pub(crate) fn show(&mut self, ui: &Ui, document: &Document, requests: &mut Vec<Request>) {
        self.is_open =
            self.is_open && tool_window(ui, Tool::Export, "Export", |ui| self.contents(ui, document, requests));
    }

    fn contents(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        let Options { engine, shadow_meshes, level_colors, overwrite, .. } = &mut self.options;
        ui.horizontal(|ui| {
            cell(ui, |ui| ui.label("For"));
            choice(
                ui,
                "Engine",
                "What the files and the thresholds are for",
                engine,
                Engine::ALL.map(|own| (own, own.name().to_owned())),
            );
        });
        let usual = format!("export/{}", engine.key());
        ui.horizontal(|ui| {
            cell(ui, |ui| ui.label("Folder"));
            ui.add(TextEdit::singleline(&mut self.folder).hint_text(&usual))
                .on_hover_text("A whole path, or one from the manifest's folder");
        });
        ui.checkbox(shadow_meshes, "Shadow meshes").on_hover_text("Also write each level welded, with positions only");
        ui.checkbox(level_colors, "Level colours")
            .on_hover_text("Write each level's colour to its vertices, to see the switches in the engine");
        ui.checkbox(overwrite, "Replace files in the way").on_hover_text("Even those that this export did not write");
        for line in self.rule(ui, document, self.options.engine).iter().flat_map(|rule| &rule.departures) {
            ui.weak(line);
        }
        ui.horizontal(|ui| {
            let is_saved = document.save_state() == SaveState::Saved;
            if ui.add_enabled(is_saved, Button::new("Export the chain")).clicked() {
                let folder =
                    Some(self.folder.trim().trim_matches('"')).filter(|typed| !typed.is_empty()).unwrap_or(&usual);
                requests.push(Request::Export(folder.into(), self.options));
                self.options.overwrite = false;
            }
            ui.weak(if is_saved { "" } else { "Save it first" });
        });
    }
}
