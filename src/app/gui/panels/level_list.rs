//! The levels that are asked for, each with its target.

use eframe::egui::{Button, Checkbox, Label, RichText, Ui};
use foldhash::HashSet;

use crate::app::document::Document;
use crate::app::gui::command::Request;
use crate::app::gui::theme::colors;
use crate::app::gui::widgets::{Icon, Setting, Tool, cell, icon_button, level_chip, slot, tool_window};
use crate::asset::MAX_LEVELS;
use crate::bake::settings;
use crate::bake::settings::{
    BakeSettings, Cuts, LevelRequest, Rebuild, Target, Technique, Tuning, suggests_auto_chain,
};
use crate::base::human::rounded;
use crate::base::quantity::Unit;

const CHAIN_RATIO: Setting = Setting {
    name: "Ratio",
    help: "The share of the triangles that the first level keeps. The other levels that are set by ratio follow, \
           so 50%, 25% becomes 30%, 9%. Lower saves more, and moves every switch farther away.",
    span: 0.05..=0.9,
    limits: 0.001..=0.99,
    logarithmic: false,
    unit: Unit::Percent,
};

/// A way of saying what a level is to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetKind {
    Ratio,
    Triangles,
    Error,
    /// An error, shown as the share of the screen at which it reaches the tolerance.
    Screen,
}

impl TargetKind {
    const ALL: [Self; 4] = [Self::Ratio, Self::Triangles, Self::Error, Self::Screen];

    /// Its short name, its name in the menu, and what it trades.
    fn text(self) -> [&'static str; 3] {
        match self {
            Self::Ratio => [
                "Ratio",
                "A share of the triangles",
                "The share of the source's triangles that this level keeps. Lower saves more, and takes over farther away.",
            ],
            Self::Triangles => [
                "Count",
                "A number of triangles",
                "The most triangles that this level has. Fewer take over farther away.",
            ],
            Self::Error => [
                "Error",
                "A largest error",
                "This level has as few triangles as stay within this error. Larger saves more, and takes over farther away.",
            ],
            Self::Screen => [
                "Screen",
                "Good below a share of the screen",
                "This level is good when the asset spans less of the screen's height than this. It is saved as an error, so the FOV never needs a new bake.",
            ],
        }
    }
}

#[derive(Default)]
pub(crate) struct LevelList {
    /// The targets when the chain's slider was taken hold of. Scaling from these, rounding never builds up.
    before_drag: Option<Vec<Target>>,
    /// The entries whose error is shown as a length, and not as a share of the screen.
    shown_as_length: HashSet<usize>,
    /// The entry whose overrides and cuts are open.
    edited: Option<usize>,
    /// While a chain is being planned for it.
    budget: Option<usize>,
}

fn finest_ratio(targets: &[Target]) -> Option<f64> {
    targets
        .iter()
        .filter_map(|target| if let Target::Ratio(ratio) = target { Some(*ratio) } else { None })
        .reduce(f64::max)
}

impl LevelList {
    pub(crate) fn chain_ratio(&mut self, ui: &mut Ui, bake: &mut BakeSettings) {
        let targets = bake.targets();
        let default = finest_ratio(&BakeSettings::default().targets()).unwrap_or_default();
        let now = finest_ratio(&targets);
        let mut ratio = now.unwrap_or(default);
        ui.add_enabled_ui(now.is_some(), |ui| CHAIN_RATIO.row(ui, &mut ratio, default))
            .response
            .on_disabled_hover_text("No level is set by ratio");
        if now.is_some_and(|now| now != ratio) {
            let before = self.before_drag.get_or_insert(targets);
            let finest = finest_ratio(before).unwrap_or(ratio);
            let scaled = |target: &Target| match *target {
                Target::Ratio(own) if own == finest => Target::Ratio(ratio),
                // A power keeps the chain's shape: one that halves at each level comes to quarter at each.
                Target::Ratio(own) => Target::Ratio(
                    rounded(if finest < 1.0 { own.powf(ratio.ln() / finest.ln()) } else { own * ratio })
                        .max(*settings::RATIO.start()),
                ),
                other => other,
            };
            for (level, target) in
                bake.levels.iter_mut().filter(|level| level.target().is_some()).zip(before.iter().map(scaled))
            {
                level.set_target(target);
            }
        }
        if ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused() {
            self.before_drag = None;
        }
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        let mut removed = None;
        for (request, level) in tuning.bake.levels.iter_mut().enumerate() {
            ui.horizontal(|ui| {
                cell(ui, |ui| self.name_and_menu(ui, document, request, level, requests));
                self.value(ui, document, request, level);

                if icon_button(
                    ui,
                    Icon::More(*level != level.plain()),
                    &format!("Overrides and cuts of level {}", request + 1),
                    true,
                )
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
            tuning.remove_level(request);
            self.edited = None;
            self.shown_as_length.clear();
        }
        ui.horizontal(|ui| {
            let add = ui.add_enabled(tuning.bake.levels.len() < MAX_LEVELS, Button::new("Add level"));
            if add.on_hover_text("Add a level with half the triangles of the coarsest").clicked() {
                let place = tuning.bake.levels.len() - usize::from(tuning.bake.has_ending());
                tuning.bake.levels.insert(place, next_target(document).into());
                self.edited = None;
            }
            if ui
                .button("Auto chain")
                .on_hover_text(
                    "Levels that are good below 50, 25, 12 and 5% of the screen, with as few triangles as that allows",
                )
                .clicked()
            {
                tuning.bake.set_targets(tuning.selection.auto_targets(document.source.bounds.radius));
                self.shown_as_length.clear();
            }
            if ui
                .selectable_label(self.budget.is_some(), "From a budget…")
                .on_hover_text("Propose a chain for a number of triangles")
                .clicked()
            {
                self.budget = self.budget.xor(Some((document.source.counts.triangles / 4).max(4)));
                self.edited = None;
            }
        });
        let mut has_billboard = tuning.bake.has_ending();
        let tick = Checkbox::new(&mut has_billboard, "End with billboards");
        let tick = ui.add_enabled(tuning.bake.has_ending() || tuning.bake.levels.len() < MAX_LEVELS, tick);
        if tick
            .on_hover_text("A last level of pictures on crossed planes. It takes over where it looks like the source")
            .changed()
        {
            tuning.bake.set_ending(Rebuild::Billboard(Default::default()), has_billboard);
        }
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

    /// The window with one level's overrides and cuts, while it is open.
    pub(crate) fn editor(&mut self, ui: &Ui, document: &Document, bake: &mut BakeSettings) {
        let Some(request) = self.edited.take().filter(|&request| request < bake.levels.len()) else { return };
        let entries = &document.baking.latest().chain.entries;
        let place = entries.iter().position(|entry| entry.request == request);
        let finer = place
            .and_then(|place| entries[..place].last())
            .map_or_else(Cuts::default, |entry| entry.level.cuts.clone());
        let title = place.map_or("A skipped level".to_owned(), |place| format!("LOD {}", place + 1))
            + &format!(", {}", bake.levels[request]);
        let contents = |ui: &mut Ui| match bake.levels[request].technique() {
            Technique::File(_) | Technique::InSource(_) => {
                let mut own = bake.of_level(request);
                ui.weak("An artist's level is used as it was made.");
                super::options::metric(ui, &mut own.error_metric);
                bake.set_level(request, &own);
            }
            Technique::Rebuild(mut rebuild) => {
                super::level_editor::rebuild_options(ui, &mut rebuild);
                bake.levels[request].set_technique(Technique::Rebuild(rebuild));
            }
            Technique::Reduce => super::level_editor::show(ui, document.source.asset(), bake, request, &finer),
        };
        self.edited = tool_window(ui, Tool::Level, &title, contents).then_some(request);
    }

    fn measure(&self, request: usize, target: Target) -> TargetKind {
        match target {
            Target::Ratio(_) => TargetKind::Ratio,
            Target::Triangles(_) => TargetKind::Triangles,
            Target::Error(_) if self.shown_as_length.contains(&request) => TargetKind::Error,
            Target::Error(_) => TargetKind::Screen,
        }
    }

    fn name_and_menu(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        request: usize,
        entry: &mut LevelRequest,
        requests: &mut Vec<Request>,
    ) {
        let chain = &document.baking.latest().chain;
        let source = &document.source;
        let place = chain.entries.iter().position(|entry| entry.request == request);
        ui.spacing_mut().item_spacing.x = 3.0;
        ui.spacing_mut().button_padding.x = 4.0;
        match (place, chain.skipped.iter().find(|skipped| skipped.request == request)) {
            (Some(place), _) => level_chip(ui, place + 1),
            (None, Some(skipped)) => ui
                .label(RichText::new("Skipped").small().color(colors(ui).warning))
                .on_hover_text(format!("Skipped: {}.", skipped.reason)),
            (None, None) => ui.add_sized([42.0, 16.0], Label::new(RichText::new("New").small().weak())),
        };
        if entry.technique().ends_chain() {
            return;
        }
        let now = entry.target().map(|target| self.measure(request, target));
        let menu = ui.menu_button(RichText::new(now.map_or("Artist", |measure| measure.text()[0])).small(), |ui| {
            // Another measure starts from what the level is now.
            let level = place.map(|place| &chain.entries[place].level);
            let triangles = level.map_or(source.counts.triangles / 2, |level| level.counts.triangles).max(1);
            let error = place
                .and_then(|place| chain.entries[place].error())
                .map_or(source.bounds.radius / 100.0, |error| error * 1.01)
                .max(source.bounds.radius * 1e-6);
            for measure in TargetKind::ALL {
                if ui.selectable_label(now == Some(measure), measure.text()[1]).clicked() && now != Some(measure) {
                    let target = match (measure, entry.target()) {
                        (TargetKind::Ratio, _) => {
                            Target::Ratio(rounded(triangles as f64 / source.counts.triangles as f64).min(1.0))
                        }
                        (TargetKind::Triangles, _) => Target::Triangles(triangles),
                        (_, Some(Target::Error(own))) => Target::Error(own),
                        _ => Target::Error(rounded(error)),
                    };
                    entry.set_target(target);
                    if measure == TargetKind::Error {
                        self.shown_as_length.insert(request);
                    } else {
                        self.shown_as_length.remove(&request);
                    }
                }
            }
            ui.separator();
            for own in (1..=source.import.artist_levels.len()).map(Technique::InSource) {
                if ui.selectable_label(entry.technique() == own, format!("Use {own}")).clicked() {
                    entry.set_technique(own);
                }
            }
            if ui.button("A hand-made file…").clicked() {
                requests.push(Request::ChooseLevelFile(request));
            }
        });
        ui.ctx().accesskit_node_builder(menu.response.id, |node| {
            node.set_label(format!("Target of level {}", request + 1))
        });
        menu.response.on_hover_text("Choose what sets this level");
    }

    fn value(&self, ui: &mut Ui, document: &Document, request: usize, entry: &mut LevelRequest) {
        let Some(target) = entry.target() else {
            let width = ui.available_width() - 48.0;
            let text = match entry.technique() {
                Technique::Rebuild(rebuild) => rebuild.describe(),
                other => other.to_string(),
            };
            slot(ui, width, |ui| ui.add(Label::new(text).truncate()));
            return;
        };
        let Tuning { selection, units, .. } = document.tuning();
        let source = &document.source;
        let radius = source.bounds.radius;
        let all = source.counts.triangles.max(20) as f64;
        let mm = units.metres_per_unit * 1000.0;
        let measure = self.measure(request, target);
        let (shown, span, limits, unit) = match (measure, target) {
            (TargetKind::Screen, Target::Error(error)) => {
                (selection.coverage_at(error, radius), 0.01..=1.0, 0.001..=1.0, Unit::Percent)
            }
            (_, Target::Error(error)) => (
                error * mm,
                radius * mm / 5000.0..=radius * mm / 5.0,
                radius * mm * 1e-6..=radius * mm * 2.0,
                Unit::Millimetres,
            ),
            (_, Target::Triangles(count)) => (count as f64, 10.0..=all, 1.0..=all, Unit::Count("")),
            (_, Target::Ratio(ratio)) => (ratio, 0.001..=1.0, settings::RATIO, Unit::Percent),
        };
        let [short, _, help] = measure.text();
        let mut value = shown;
        Setting {
            name: &format!("Level {} {}", request + 1, short.to_lowercase()),
            help,
            span,
            limits,
            logarithmic: true,
            unit,
        }
        .controls_before(ui, &mut value, 2);
        if value != shown {
            entry.set_target(match measure {
                TargetKind::Ratio => Target::Ratio(value),
                TargetKind::Triangles => Target::Triangles(value.round() as usize),
                TargetKind::Error => Target::Error(value / mm),
                TargetKind::Screen => Target::Error(selection.error_at(value, radius)),
            });
        }
    }
}

/// In the same measure as the last level, and about half as fine.
fn next_target(document: &Document) -> Target {
    let bake = &document.tuning().bake;
    let targets = bake.targets();
    let all = document.source.counts.triangles;
    let before_ending = &bake.levels[..bake.levels.len() - usize::from(bake.has_ending())];
    let last = document.baking.latest().chain.entries.iter().rfind(|entry| entry.request < before_ending.len());
    let coarsest = last.map_or(all, |entry| entry.level.counts.triangles);
    let ratios =
        targets.iter().filter_map(|target| if let Target::Ratio(ratio) = target { Some(*ratio) } else { None });
    match before_ending.last().and_then(LevelRequest::target) {
        Some(Target::Error(error)) => Target::Error(error * 2.0),
        Some(Target::Triangles(count)) => Target::Triangles((count / 2).max(1)),
        Some(Target::Ratio(_)) => {
            Target::Ratio(rounded(ratios.fold(1.0, f64::min) / 2.0).max(*settings::RATIO.start()))
        }
        _ => Target::Ratio(rounded(coarsest as f64 / all.max(1) as f64 / 2.0).clamp(*settings::RATIO.start(), 0.5)),
    }
}
