//! The export window, and the choice of the engine whose selection rule the plot and the field preview.

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::{Id, TextEdit, Ui};
use lodscope_bake::Source;
use lodscope_bake::settings::Units;
use lodscope_base::jobs::{Derived, Shared};
use lodscope_document::{Document, SaveState};
use lodscope_scene::export::SceneTarget;
use lodscope_store::export::{Engine, EngineRule, Extent, Options, RuleInputs};

use super::canvas::wake;
use super::command::Request;
use super::widgets::{Setting, Tool, cell, tool_window};

const LOD_BIAS: Setting = Setting {
    name: "LOD bias",
    help: "That of the Unity project's quality settings. A higher one leaves less room for near switches.",
    span: 0.25..=4.0,
    limits: lodscope_store::export::LOD_BIAS,
    logarithmic: true,
    unit: lodscope_base::quantity::Unit::Factor,
};

#[derive(Default)]
pub(crate) struct Exporter {
    pub is_open: bool,
    /// The engine whose rule is previewed. None for the tuned rule.
    pub previewed: Option<Engine>,
    form: ExportForm,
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
        let levels = document.baking.measured().chain.levels().map(|level| level.counts.triangles);
        let triangles = [document.source.counts.triangles].into_iter().chain(levels).collect();
        let (can_move, lod_bias) = (document.source.asset().can_move(), self.form.options.lod_bias);
        Some(EngineRule::new(engine, &tuned, RuleInputs { extent, triangles, can_move, lod_bias }))
    }

    pub(crate) fn previewed_rule(&mut self, ui: &Ui, document: &Document) -> Option<EngineRule> {
        self.rule(ui, document, self.previewed?)
    }

    pub(crate) fn show(&mut self, ui: &Ui, document: &Document, requests: &mut Vec<Request>) {
        self.is_open =
            self.is_open && tool_window(ui, Tool::Export, "Export", |ui| self.contents(ui, document, requests));
    }

    fn contents(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        self.form.show(ui, false);
        let options = self.form.options;
        let is_saved = document.save_state() == SaveState::Saved;
        if ui.button(if is_saved { "Export the chain" } else { "Save and export" }).clicked() {
            requests.push(Request::Export(self.form.take_folder(), options));
        }
        // These lines differ by engine, so they come last, where they move no button.
        for line in self.rule(ui, document, options.engine).iter().flat_map(|rule| &rule.departures) {
            ui.weak(line);
        }
        if let Some(platform) = document.platform() {
            ui.weak(format!("It is exported as it is on {}.", platform.name));
        }
    }
}

/// The options that every export window asks for.
#[derive(Default)]
pub(crate) struct ExportForm {
    options: Options,
    is_tiles: bool,
    folder: String,
}

impl ExportForm {
    fn target(&self) -> SceneTarget {
        if self.is_tiles { SceneTarget::Tiles } else { SceneTarget::Engine(self.options.engine) }
    }

    fn usual_folder(&self) -> String {
        format!("export/{}", self.target().key())
    }

    /// The folder to export to. This also clears `overwrite`, which holds for one export only.
    fn take_folder(&mut self) -> PathBuf {
        self.options.overwrite = false;
        Some(self.folder.trim().trim_matches('"').to_owned())
            .filter(|typed| !typed.is_empty())
            .unwrap_or_else(|| self.usual_folder())
            .into()
    }

    fn show(&mut self, ui: &mut Ui, is_for_scene: bool) {
        ui.horizontal_wrapped(|ui| {
            let engines = Engine::ALL.map(|engine| (SceneTarget::Engine(engine), engine.name()));
            let targets =
                Vec::from_iter(engines.into_iter().chain(is_for_scene.then_some((SceneTarget::Tiles, "3D Tiles"))));
            // The last target is persisted with the window's state, so it holds across assets, workspaces and runs.
            let id = Id::unique("export target");
            let last = ui.data_mut(|data| data.get_persisted::<String>(id));
            let is_last = |target: &SceneTarget| last.as_deref() == Some(target.key());
            let mut target = targets.iter().map(|&(target, _)| target).find(is_last).unwrap_or(self.target());
            for (choice, name) in targets {
                if ui.selectable_value(&mut target, choice, name).clicked() {
                    ui.data_mut(|data| data.insert_persisted(id, choice.key().to_owned()));
                }
            }
            self.is_tiles = target == SceneTarget::Tiles;
            if let SceneTarget::Engine(engine) = target {
                self.options.engine = engine;
            }
        });
        let usual = self.usual_folder();
        ui.horizontal(|ui| {
            cell(ui, |ui| ui.label("Folder"));
            ui.add(TextEdit::singleline(&mut self.folder).hint_text(usual))
                .on_hover_text("A whole path, or one from the folder of what is exported");
        });
        if self.target() == SceneTarget::Engine(Engine::Unity) {
            ui.horizontal(|ui| {
                cell(ui, |ui| ui.label(LOD_BIAS.name));
                LOD_BIAS.value_box(ui, &mut self.options.lod_bias);
            });
        }
        let Options { shadow_meshes, occluder, level_colors, overwrite, .. } = &mut self.options;
        if !self.is_tiles {
            ui.checkbox(shadow_meshes, "Shadow meshes")
                .on_hover_text("Also write a coarser mesh for each level, to cast its shadow");
            ui.checkbox(occluder, "Occluder")
                .on_hover_text("Also write a few triangles that lie inside it, for occlusion culling");
            ui.checkbox(level_colors, "Level colours")
                .on_hover_text("Write each level's colour to its vertices, to see the switches in the engine");
        }
        ui.checkbox(overwrite, "Replace files in the way").on_hover_text("Even those that this export did not write");
    }

    /// The export window for the library, where `assets` are selected. Returns whether it stays open.
    pub(crate) fn library_window(&mut self, ui: &Ui, assets: usize, requests: &mut Vec<Request>) -> bool {
        let before = requests.len();
        let is_open = tool_window(ui, Tool::Export, "Export", |ui| {
            self.show(ui, false);
            let label = format!("Export {}", lodscope_base::human::counted(assets, "asset", "assets"));
            if ui.add_enabled(assets > 0, eframe::egui::Button::new(label)).clicked() {
                let options = self.options;
                requests.push(Request::ExportLibrary(self.take_folder(), options));
            }
        });
        // Close the window once the export starts, since it would hide the table.
        is_open && requests.len() == before
    }

    /// The export window for a scene. Returns whether it stays open.
    pub(crate) fn scene_window(&mut self, ui: &Ui, requests: &mut Vec<Request>) -> bool {
        tool_window(ui, Tool::Export, "Export", |ui| {
            self.show(ui, true);
            if ui.button("Export the scene").clicked() {
                let options = self.options;
                requests.push(Request::ExportScene(self.take_folder(), self.target(), options));
            }
        })
    }
}
