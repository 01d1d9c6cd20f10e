//! The levels that are asked for, each with its target.

use eframe::egui::{Button, Checkbox, Label, RichText, Ui};
use lodscope_asset::MAX_LEVELS;
use lodscope_bake::settings;
use lodscope_bake::settings::{
    BakeSettings, Cuts, LevelKind, LevelRequest, Rebuild, Target, Tuning, suggests_auto_chain,
};
use lodscope_base::human::rounded;
use lodscope_document::Document;

use super::level_row::LevelRow;
use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Icon, Tool, icon_button, latch, tool_window};

/// A game mesh is first made with a quarter of the triangles, up to this many.
const GAME_MESH_TRIANGLES: usize = 10_000;

#[derive(Default)]
pub(crate) struct LevelList {
    /// The entry whose overrides and cuts are open.
    edited: Option<usize>,
    /// The triangles that a chain is being proposed for, while that window is open.
    budget: Option<usize>,
}

impl LevelList {
    fn rows(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        let measured = document.baking.measured();
        let Some(selector) = document.selector(measured) else { return };
        let mut removed = None;
        ui.spacing_mut().item_spacing.y = 2.0;
        for request in 0..tuning.bake.levels.len() {
            let row = LevelRow { document, shown: document.shown(measured, &selector), request };
            if !row.is_listed(tuning) {
                continue;
            }
            ui.horizontal(|ui| {
                row.show(ui, tuning, requests);
                let entry = &tuning.bake.levels[request];
                let more = Icon::More(*entry != entry.plain());
                if icon_button(ui, more, &format!("Technique, overrides and cuts of level {}", request + 1), true)
                    .clicked()
                {
                    self.edited = Some(request).filter(|_| self.edited != Some(request));
                }
                if icon_button(ui, Icon::Close, &format!("Remove level {}", request + 1), true).clicked() {
                    removed = Some(request);
                }
            });
        }
        if let Some(request) = removed {
            document.shown(measured, &selector).remove_level(tuning, request);
            self.edited = None;
        }
    }

    fn buttons(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
        let add = ui.add_enabled(tuning.bake.levels.len() < MAX_LEVELS, Button::new("Add level"));
        if add.on_hover_text("Add a level with half the triangles of the coarsest").clicked() {
            require_levels(document, tuning);
            tuning.add_level(usize::MAX, next_target(document));
            self.edited = None;
        }
        let help = "Put the levels where they lower the mean cost most, each made in the way that costs least";
        if ui.button("Auto chain").on_hover_text(help).clicked() {
            tuning.set_targets(BakeSettings::default().targets());
            tuning.bake.unfix_planned_levels();
            tuning.bake.planned_ratio = 1.0;
            tuning.selection.moved_switches.clear();
        }
        let propose = ui.add(latch(self.budget.is_some(), "From a budget…"));
        if propose.on_hover_text("Propose a chain for a number of triangles").clicked() {
            self.budget = self.budget.xor(Some((document.source.counts.triangles / 4).max(4)));
            self.edited = None;
        }
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        ui.scope(|ui| self.rows(ui, document, tuning, requests));
        ui.horizontal(|ui| self.buttons(ui, document, tuning));
        ui.scope(|ui| self.ends(ui, document, tuning));
        if let Some(reason) = document.baking.latest().chain.kept_materials.clone() {
            ui.label(RichText::new(reason).small().weak());
        }
        reasons(ui, document);
        if let Some(budget) = &mut self.budget {
            let mut is_applied = false;
            let is_open = tool_window(ui, Tool::Budget, "A chain from a budget", |ui| {
                is_applied = super::budget::show(ui, document, budget, tuning)
            });
            if is_applied || !is_open {
                self.budget = None;
            }
        }
        let first_share = document
            .selector(document.baking.measured())
            .and_then(|selector| Some(selector.switches().get(1)?.screen_coverage));
        if first_share.is_some_and(|share| suggests_auto_chain(&tuning.bake, share)) {
            let hint = "LOD 1 only starts below 10% of the screen. Auto chain chooses levels by their size on screen.";
            ui.label(RichText::new(hint).small().color(colors(ui).warning));
        }
    }

    /// The check boxes for a game mesh as the first level, and billboards or an impostor as the last.
    fn ends(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (name, help, ending) in [
            (
                "End with billboards",
                "A last level of pictures on crossed planes, which needs no shader. It takes over where it looks like the source",
                Rebuild::Billboard(Default::default()),
            ),
            (
                "End with an impostor",
                "A last level of two triangles, with views from all round. It needs the shader that comes with the exports for Godot, three.js and Unity",
                Rebuild::Impostor(Default::default()),
            ),
        ] {
            let mut is_wanted = tuning.bake.ending() == Some(ending.origin());
            let can_add = tuning.bake.has_ending() || tuning.bake.levels.len() < MAX_LEVELS;
            if ui.add_enabled(can_add, Checkbox::new(&mut is_wanted, name)).on_hover_text(help).changed() {
                if tuning.bake.has_ending() {
                    tuning.remove_level(tuning.bake.levels.len() - 1);
                }
                tuning.bake.set_ending(ending, is_wanted);
            }
        }
        let mut has_game_mesh = tuning.selection.replace_source;
        let can_add = has_game_mesh || tuning.bake.levels.len() < MAX_LEVELS;
        let tick = ui.add_enabled(can_add, Checkbox::new(&mut has_game_mesh, "Start with a game mesh"));
        if tick
            .on_hover_text(
                "For a scan: a first level with UVs and baked maps, which is shown and exported in place of the source",
            )
            .changed()
        {
            match has_game_mesh {
                true => tuning.make_game_mesh((document.source.counts.triangles / 4).clamp(4, GAME_MESH_TRIANGLES)),
                false if tuning.bake.levels.is_empty() => tuning.selection.replace_source = false,
                false => tuning.remove_level(0),
            }
            self.edited = None;
        }
    }

    /// The window with one level's overrides and cuts, while it is open.
    pub(crate) fn editor(&mut self, ui: &Ui, document: &Document, tuning: &mut Tuning) {
        let bake = &mut tuning.bake;
        let Some(request) = self.edited.take().filter(|&request| request < bake.levels.len()) else { return };
        let entries = &document.baking.latest().chain.entries;
        let place = entries.iter().position(|entry| entry.request == Some(request));
        let finer = place
            .and_then(|place| entries[..place].last())
            .map_or_else(Cuts::default, |entry| entry.level.cuts.clone());
        let title = place.map_or("A skipped level".to_owned(), |place| format!("LOD {}", place + 1))
            + &format!(", {}", bake.levels[request]);
        let before = bake.levels[request].clone();
        let contents = |ui: &mut Ui| match bake.levels[request].kind() {
            LevelKind::File(_) | LevelKind::InSource(_) => {
                let mut level_settings = bake.of_level(request);
                ui.weak("An artist's level is used as it was made.");
                super::options::metric(ui, &mut level_settings.error_metric);
                bake.set_level(request, &level_settings);
            }
            LevelKind::Rebuild(mut rebuild) => {
                super::level_editor::rebuild_options(ui, document.tuning().units.up, &mut rebuild);
                bake.levels[request].set_kind(LevelKind::Rebuild(rebuild));
            }
            LevelKind::Baked => super::level_editor::show(ui, document, bake, request, &finer),
        };
        self.edited = tool_window(ui, Tool::Level, &title, contents).then_some(request);
        if bake.levels[request] != before {
            require_levels(document, tuning);
        }
    }
}

/// Keeps the levels that are shown, so that the plan drops none of them after an edit.
fn require_levels(document: &Document, tuning: &mut Tuning) {
    let measured = document.baking.measured();
    if let Some(selector) = document.selector(measured) {
        document.shown(measured, &selector).require_levels(tuning);
    }
}

/// What `bake --explain` prints.
fn reasons(ui: &mut Ui, document: &Document) {
    let lines = document.baking.latest().chain.explanation();
    if !lines.is_empty() {
        ui.collapsing("Why these levels", |ui| {
            lines.into_iter().for_each(|line| _ = ui.add(Label::new(RichText::new(line).small()).wrap()))
        });
    }
}

/// The target for a new level: of the same kind as the last level's, and about half as fine.
fn next_target(document: &Document) -> Target {
    let bake = &document.tuning().bake;
    let targets = bake.targets();
    let all = document.source.counts.triangles;
    let before_ending = &bake.levels[..bake.levels.len() - usize::from(bake.has_ending())];
    let last = document.baking.latest().chain.entries.iter().rfind(|entry| entry.request < Some(before_ending.len()));
    let coarsest = last.map_or(all, |entry| entry.level.counts.triangles);
    let ratios =
        targets.iter().filter_map(|target| if let Target::Ratio(ratio) = target { Some(*ratio) } else { None });
    match before_ending.last().and_then(LevelRequest::target) {
        // Use a count, since the plan may drop a level that is set by screen size.
        Some(Target::Screen(_) | Target::Planned(_)) => Target::Triangles((coarsest / 2).max(1)),
        Some(Target::Error(error)) => Target::Error(error * 2.0),
        Some(Target::Triangles(count)) => Target::Triangles((count / 2).max(1)),
        Some(Target::Ratio(_)) => {
            Target::Ratio(rounded(ratios.fold(1.0, f64::min) / 2.0).max(*settings::RATIO.start()))
        }
        _ => Target::Ratio(rounded(coarsest as f64 / all.max(1) as f64 / 2.0).clamp(*settings::RATIO.start(), 0.5)),
    }
}
