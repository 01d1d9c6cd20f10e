//! The levels that are asked for, each with its target.

use eframe::egui::{Button, Checkbox, Label, RichText, Ui};
use foldhash::HashSet;
use lodscope_asset::MAX_LEVELS;
use lodscope_bake::settings;
use lodscope_bake::settings::{
    BakeSettings, Cuts, LevelKind, LevelRequest, Rebuild, SelectionSettings, Target, Technique, Tuning,
    suggests_auto_chain,
};
use lodscope_base::human::rounded;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Icon, Setting, Tool, cell, icon_button, level_chip, slot, tool_window};

/// A game mesh is first made with a quarter of the triangles, up to this many.
const GAME_MESH_TRIANGLES: usize = 10_000;

/// A way of saying what a level is to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetKind {
    /// It is not on offer: Auto chain gives it.
    Plan,
    Size,
    Ratio,
    Triangles,
    Error,
    /// An error, shown as the share of the screen at which it reaches the tolerance.
    Screen,
}

impl TargetKind {
    const ALL: [Self; 5] = [Self::Size, Self::Ratio, Self::Triangles, Self::Error, Self::Screen];

    /// Its short name, its name in the menu, and what it trades.
    fn text(self) -> [&'static str; 3] {
        match self {
            Self::Plan => ["Plan", "The plan", "This level is where the plan for the asset has put it."],
            Self::Size => [
                "Size",
                "A size on screen",
                "This level is as cheap as looks right with the asset about this many pixels across. It is unused if it would save too little.",
            ],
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
    /// The entries whose error is shown as a length, and not as a share of the screen.
    shown_as_length: HashSet<usize>,
    /// The entry whose overrides and cuts are open.
    edited: Option<usize>,
    /// While a chain is being planned for it.
    budget: Option<usize>,
}

impl LevelList {
    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        self.ends(ui, document, tuning);
        let mut removed = None;
        let chain = &document.baking.latest().chain;
        for request in 0..tuning.bake.levels.len() {
            let level = &mut tuning.bake.levels[request];
            let is_listed = chain
                .entries
                .iter()
                .filter_map(|own| own.request)
                .chain(chain.skipped.iter().map(|own| own.request))
                .any(|own| own == request);
            // The plan has no such level, and the artist has set nothing for it.
            if !is_listed && matches!(level.target(), Some(Target::Planned(_))) && *level == level.plain() {
                continue;
            }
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
            super::technique::level_line(ui, document, &mut tuning.bake, request);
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
                    "Put the levels where they lower the mean cost most, each made in the way that costs least",
                )
                .clicked()
            {
                tuning.set_targets(BakeSettings::default().targets());
                tuning.bake.unfix_planned_levels();
                tuning.bake.planned_ratio = 1.0;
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

    /// The choices of a first and a last level.
    fn ends(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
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
        ui.add_space(2.0);
    }

    /// The window with one level's overrides and cuts, while it is open.
    pub(crate) fn editor(&mut self, ui: &Ui, document: &Document, bake: &mut BakeSettings) {
        let Some(request) = self.edited.take().filter(|&request| request < bake.levels.len()) else { return };
        let entries = &document.baking.latest().chain.entries;
        let place = entries.iter().position(|entry| entry.request == Some(request));
        let finer = place
            .and_then(|place| entries[..place].last())
            .map_or_else(Cuts::default, |entry| entry.level.cuts.clone());
        let title = place.map_or("A skipped level".to_owned(), |place| format!("LOD {}", place + 1))
            + &format!(", {}", bake.levels[request]);
        let contents = |ui: &mut Ui| match bake.levels[request].kind() {
            LevelKind::File(_) | LevelKind::InSource(_) => {
                let mut own = bake.of_level(request);
                ui.weak("An artist's level is used as it was made.");
                super::options::metric(ui, &mut own.error_metric);
                bake.set_level(request, &own);
            }
            LevelKind::Rebuild(mut rebuild) => {
                super::level_editor::rebuild_options(ui, document.tuning().units.up, &mut rebuild);
                bake.levels[request].set_kind(LevelKind::Rebuild(rebuild));
            }
            LevelKind::Baked => super::level_editor::show(ui, document, bake, request, &finer),
        };
        self.edited = tool_window(ui, Tool::Level, &title, contents).then_some(request);
    }

    fn measure(&self, request: usize, target: Target) -> TargetKind {
        match target {
            Target::Planned(_) => TargetKind::Plan,
            Target::Screen(_) => TargetKind::Size,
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
        let place = chain.entries.iter().position(|entry| entry.request == Some(request));
        ui.spacing_mut().item_spacing.x = 3.0;
        ui.spacing_mut().button_padding.x = 4.0;
        match (place, chain.skipped.iter().find(|skipped| skipped.request == request)) {
            (Some(place), _) => match chain.entries[place].reason.as_str() {
                "" => level_chip(ui, place + 1),
                reason => level_chip(ui, place + 1).on_hover_text(reason),
            },
            (None, Some(skipped)) => ui
                .label(RichText::new("Skipped").small().color(colors(ui).warning))
                .on_hover_text(format!("Skipped: {}.", skipped.reason)),
            (None, None) if entry.is_planned() && !document.is_out_of_date(document.baking.latest()) => ui
                .add_sized([42.0, 16.0], Label::new(RichText::new("Unused").small().weak()))
                .on_hover_text("A level at this size would save too little, or would hardly be shown."),
            (None, None) => ui.add_sized([42.0, 16.0], Label::new(RichText::new("New").small().weak())),
        };
        if entry.kind().ends_chain() {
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
                        (TargetKind::Size, _) => size_at(error, document),
                        (_, Some(Target::Error(own))) => Target::Error(own),
                        _ => Target::Error(rounded(error)),
                    };
                    // The default technique goes by the kind of target, and the level is to stay what it is.
                    if level.is_some_and(|level| level.is_rebaked()) && document.tuning().bake.technique.is_none() {
                        entry.technique.get_or_insert(Technique::Auto);
                    }
                    entry.set_target(target);
                    if measure == TargetKind::Error {
                        self.shown_as_length.insert(request);
                    } else {
                        self.shown_as_length.remove(&request);
                    }
                }
            }
            ui.separator();
            for own in (1..=source.import.artist_levels.len()).map(LevelKind::InSource) {
                if ui.selectable_label(entry.kind() == own, format!("Use {own}")).clicked() {
                    entry.set_kind(own);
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
            let text = match entry.kind() {
                LevelKind::Rebuild(rebuild) => rebuild.describe(),
                other => other.to_string(),
            };
            slot(ui, width, |ui| ui.add(Label::new(text).truncate()));
            return;
        };
        if matches!(target, Target::Planned(_)) {
            return pin_button(ui, document, request, entry);
        }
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
            (_, Target::Screen(size_px)) => {
                let limits = f64::from(*settings::SCREEN_PX.start())..=f64::from(*settings::SCREEN_PX.end());
                (size_px.into(), 8.0..=*limits.end(), limits, Unit::Pixels)
            }
            (_, Target::Planned(_)) => return,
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
                TargetKind::Plan | TargetKind::Size => Target::Screen(value.round() as u32),
                TargetKind::Ratio => Target::Ratio(value),
                TargetKind::Triangles => Target::Triangles(value.round() as usize),
                TargetKind::Error => Target::Error(value / mm),
                TargetKind::Screen => Target::Error(selection.error_at(value, radius)),
            });
        }
    }
}

fn size_at(error: f64, document: &Document) -> Target {
    let size_px = SelectionSettings::size_at_error(error, document.source.bounds.radius) as u32;
    Target::Screen(size_px.clamp(*settings::SCREEN_PX.start(), *settings::SCREEN_PX.end()))
}

/// A planned level has no slider, which would move by itself with the plan. This gives it one, where it stands now.
fn pin_button(ui: &mut Ui, document: &Document, request: usize, entry: &mut LevelRequest) {
    let level = document.baking.latest().chain.entries.iter().find(|own| own.request == Some(request));
    let size_px = level.and_then(|own| own.planned_px);
    let width = ui.available_width() - 48.0;
    let button =
        slot(ui, width, |ui| ui.add_enabled(size_px.is_some(), Button::new(RichText::new("Set its size").small())));
    ui.ctx().accesskit_node_builder(button.id, |node| node.set_label(format!("Set the size of level {}", request + 1)));
    if let Some(size_px) = size_px.filter(|_| button.clicked()) {
        entry.set_target(size_at(SelectionSettings::error_at_size(size_px, document.source.bounds.radius), document));
    }
    button.on_hover_text("Take this level out of the plan, and move it with a slider. The others stay as they are");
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

/// In the same measure as the last level, and about half as fine.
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
        Some(Target::Screen(size_px)) => Target::Screen((size_px / 2).max(*settings::SCREEN_PX.start())),
        Some(Target::Planned(_)) if let Some(size_px) = last.and_then(|entry| entry.planned_px) => {
            size_at(SelectionSettings::error_at_size(size_px / 2.0, document.source.bounds.radius), document)
        }
        Some(Target::Error(error)) => Target::Error(error * 2.0),
        Some(Target::Triangles(count)) => Target::Triangles((count / 2).max(1)),
        Some(Target::Ratio(_)) => {
            Target::Ratio(rounded(ratios.fold(1.0, f64::min) / 2.0).max(*settings::RATIO.start()))
        }
        _ => Target::Ratio(rounded(coarsest as f64 / all.max(1) as f64 / 2.0).clamp(*settings::RATIO.start(), 0.5)),
    }
}
