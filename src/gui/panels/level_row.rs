//! One entry of `bake.levels` in the side panel: what sets its level, and the slider for that.

use eframe::egui::{Button, Id, Label, RichText, Ui};
use lodscope_bake::settings::{self, LevelKind, SelectionSettings, Target, Tuning};
use lodscope_bake::{ChainEntry, ShownChain};
use lodscope_base::human::rounded;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{Setting, cell, level_chip, slot};

/// The width of the icons after the slider.
const ICONS_WIDTH: f32 = 48.0;

/// The kind of a level's target.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetKind {
    /// Set by Auto chain, and not offered in the menu.
    Plan,
    Size,
    Ratio,
    Triangles,
    Error,
}

impl TargetKind {
    const IN_MENU: [Self; 4] = [Self::Size, Self::Ratio, Self::Triangles, Self::Error];

    /// The short name, the name in the menu, and the tooltip.
    fn text(self) -> [&'static str; 3] {
        match self {
            Self::Plan => ["Plan", "The plan", "This level is where the plan for the asset has put it."],
            Self::Size => [
                "Size",
                "A size on screen",
                "This level takes over where the asset is this many pixels across, and its triangles follow.",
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
        }
    }
}

pub(super) struct LevelRow<'a> {
    pub document: &'a Document,
    /// The newest chain that has been measured.
    pub shown: ShownChain<'a>,
    pub request: usize,
}

impl LevelRow<'_> {
    /// The entry's level among those on screen, with its number.
    fn level(&self) -> Option<(&ChainEntry, usize)> {
        let entries = &self.document.baking.latest().chain.entries;
        entries.iter().zip(1..).find(|(entry, _)| entry.request == Some(self.request))
    }

    /// A target is shown as a size only if its switch is fixed there. Otherwise the measured error places the switch.
    fn kind(&self, tuning: &Tuning) -> Option<TargetKind> {
        Some(match tuning.bake.levels[self.request].target()? {
            Target::Screen(_) if tuning.selection.threshold(self.request).is_some() => TargetKind::Size,
            Target::Planned(_) | Target::Screen(_) => TargetKind::Plan,
            Target::Ratio(_) => TargetKind::Ratio,
            Target::Triangles(_) => TargetKind::Triangles,
            Target::Error(_) => TargetKind::Error,
        })
    }

    /// Whether the entry has a row. A planned entry with no level and no overrides has none.
    pub(super) fn is_listed(&self, tuning: &Tuning) -> bool {
        let entry = &tuning.bake.levels[self.request];
        self.level().is_some() || self.kind(tuning) != Some(TargetKind::Plan) || *entry != entry.plain()
    }

    pub(super) fn show(&self, ui: &mut Ui, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        cell(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            ui.spacing_mut().button_padding.x = 4.0;
            self.name(ui);
            if !tuning.bake.levels[self.request].kind().ends_chain() {
                self.menu(ui, tuning, requests);
            }
        });
        self.value(ui, tuning);
    }

    fn name(&self, ui: &mut Ui) {
        let baked = self.document.baking.latest();
        let skipped = baked.chain.skipped.iter().find(|skipped| skipped.request == self.request);
        let word = |ui: &mut Ui, text: RichText| ui.add_sized([42.0, 16.0], Label::new(text.small()));
        match self.level() {
            Some((entry, level)) if entry.reason.is_empty() => level_chip(ui, level),
            Some((entry, level)) => level_chip(ui, level).on_hover_text(&entry.reason),
            None if self.document.is_out_of_date(baked) => word(ui, RichText::new("…").weak()),
            None => {
                let reason = skipped.map_or("it would save too little, or hardly be shown", |skipped| &skipped.reason);
                word(ui, RichText::new("Skipped").color(colors(ui).warning))
                    .on_hover_text(format!("Skipped: {reason}."))
            }
        };
    }

    fn menu(&self, ui: &mut Ui, tuning: &mut Tuning, requests: &mut Vec<Request>) {
        let (request, now) = (self.request, self.kind(tuning));
        let menu = ui.menu_button(RichText::new(now.map_or("Artist", |kind| kind.text()[0])).small(), |ui| {
            for kind in TargetKind::IN_MENU {
                if ui.selectable_label(now == Some(kind), kind.text()[1]).clicked() && now != Some(kind) {
                    self.change_kind(tuning, kind);
                }
            }
            ui.separator();
            let entry = &mut tuning.bake.levels[request];
            for in_source in (1..=self.document.source.import.artist_levels.len()).map(LevelKind::InSource) {
                if ui.selectable_label(entry.kind() == in_source, format!("Use {in_source}")).clicked() {
                    entry.set_kind(in_source);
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

    /// Changes the kind of target, starting from the level's present value.
    fn change_kind(&self, tuning: &mut Tuning, kind: TargetKind) {
        let source = &self.document.source;
        let level = self.level().map(|(entry, _)| entry);
        let triangles = level.map_or(source.counts.triangles / 2, |entry| entry.level.counts.triangles).max(1);
        let radius = source.bounds.radius;
        let error = level.and_then(ChainEntry::error).map_or(radius / 100.0, |error| error * 1.01).max(radius * 1e-6);
        let target = match kind {
            TargetKind::Plan | TargetKind::Size => return self.hold_size(tuning, error),
            TargetKind::Ratio => Target::Ratio(rounded(triangles as f64 / source.counts.triangles as f64).min(1.0)),
            TargetKind::Triangles => Target::Triangles(triangles),
            TargetKind::Error => Target::Error(rounded(error)),
        };
        tuning.retarget(self.request, target);
    }

    /// Sets the level's screen size to the one at which it takes over now, or else to the one for `error`.
    fn hold_size(&self, tuning: &mut Tuning, error: f64) {
        let selector = self.shown.selector;
        let place = self.shown.chain.entries.iter().position(|entry| entry.request == Some(self.request));
        let distance = place
            .map(|place| selector.switches()[place + 1].refine_distance)
            .filter(|&distance| distance > 0.0)
            .unwrap_or_else(|| selector.radius() + self.document.selection().projection().clearance(error));
        // Aim at the planned size, so that the level is unchanged until its slider moves.
        let planned_px = self.level().and_then(|(entry, _)| entry.planned_px).map(f64::floor);
        let aimed_px = planned_px.unwrap_or_else(|| SelectionSettings::size_at_error(error, selector.radius()));
        self.shown.set_size(tuning, self.request, self.shown.distance_at_size(distance).round().max(1.0), aimed_px);
    }

    /// Scales the size that the level is baked for along with its switch size. The proportion is remembered, since the
    /// baked size is a whole number and would not follow a slow drag.
    fn resize(&self, ui: &Ui, tuning: &mut Tuning, aimed_px: u32, [from_px, to_px]: [f64; 2]) {
        let id = Id::unique(("aim per size", self.request));
        let known = ui.data(|data| data.get_temp::<f64>(id));
        let still_holds = |aim_per_size: &f64| Target::screen(from_px * aim_per_size) == Target::Screen(aimed_px);
        let aim_per_size = known.filter(still_holds).unwrap_or(f64::from(aimed_px) / from_px);
        ui.data_mut(|data| data.insert_temp(id, aim_per_size));
        self.shown.set_size(tuning, self.request, to_px, to_px * aim_per_size);
    }

    fn value(&self, ui: &mut Ui, tuning: &mut Tuning) {
        let entry = &tuning.bake.levels[self.request];
        let Some((kind, target)) = self.kind(tuning).zip(entry.target()) else {
            let text = match entry.kind() {
                LevelKind::Rebuild(rebuild) => rebuild.describe(),
                other => other.to_string(),
            };
            slot(ui, ui.available_width() - ICONS_WIDTH, |ui| ui.add(Label::new(text).truncate()));
            return;
        };
        let source = &self.document.source;
        let all = source.counts.triangles.max(20) as f64;
        let mm_per_unit = tuning.units.metres_per_unit * 1000.0;
        let radius_mm = source.bounds.radius * mm_per_unit;
        let (shown, span, limits, unit) = match (target, self.shown.size_set_px(tuning, self.request)) {
            (Target::Screen(_), Some(size_px)) => {
                let [least, most] = [settings::SCREEN_PX.start(), settings::SCREEN_PX.end()].map(|&px| f64::from(px));
                (size_px.round().max(1.0), 2.0 * least..=most, least..=most, Unit::Pixels)
            }
            (Target::Screen(_) | Target::Planned(_), _) => return self.size_button(ui, tuning),
            (Target::Error(error), _) => (
                error * mm_per_unit,
                radius_mm / 5000.0..=radius_mm / 5.0,
                radius_mm * 1e-6..=radius_mm * 2.0,
                Unit::Millimetres,
            ),
            (Target::Triangles(count), _) => (count as f64, 10.0..=all, 1.0..=all, Unit::Count("")),
            (Target::Ratio(ratio), _) => (ratio, 0.001..=1.0, settings::RATIO, Unit::Percent),
        };
        let [short, _, help] = kind.text();
        let name = &format!("Level {} {}", self.request + 1, short.to_lowercase());
        let mut value = shown;
        Setting { name, help, span, limits, logarithmic: true, unit }.controls_before(ui, &mut value, 2);
        let entry = &mut tuning.bake.levels[self.request];
        match target {
            _ if value == shown => {}
            Target::Screen(aimed_px) => self.resize(ui, tuning, aimed_px, [shown, value.round()]),
            Target::Ratio(_) => entry.set_target(Target::Ratio(value)),
            Target::Triangles(_) | Target::Planned(_) => entry.set_target(Target::Triangles(value.round() as usize)),
            Target::Error(_) => entry.set_target(Target::Error(value / mm_per_unit)),
        }
    }

    /// A planned level has no slider, since the plan would move it. This button sets a size, which gives it one.
    fn size_button(&self, ui: &mut Ui, tuning: &mut Tuning) {
        let button = Button::new(RichText::new("Set its size").small());
        let button = slot(ui, ui.available_width() - ICONS_WIDTH, |ui| ui.add_enabled(self.level().is_some(), button));
        let label = format!("Set the size of level {}", self.request + 1);
        ui.ctx().accesskit_node_builder(button.id, |node| node.set_label(label));
        if button.on_hover_text("Take this level out of the plan, and move it with a slider. The others stay").clicked()
        {
            self.change_kind(tuning, TargetKind::Size);
        }
    }
}
