//! The slider that scales the whole chain.

use eframe::egui::Ui;
use lodscope_bake::settings::{PLANNED_RATIO, RATIO, Target, Tuning};
use lodscope_base::human::rounded;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::widgets::Setting;

const CHAIN_RATIO: Setting = Setting {
    name: "Ratio",
    help: "The share of the triangles that the first level keeps. The other levels follow in proportion. Lower saves \
           more, and moves every switch farther away.",
    span: 0.05..=0.9,
    limits: 0.001..=0.99,
    logarithmic: false,
    unit: Unit::Percent,
};
const PLAN_RATIO: Setting = Setting {
    help: "The triangles that each level keeps, as a share of those that the plan gives it. Lower saves more, and moves \
           every switch farther away.",
    span: PLANNED_RATIO,
    limits: PLANNED_RATIO,
    logarithmic: true,
    ..CHAIN_RATIO
};
const RESET_RATIO: f64 = 0.5;

#[derive(Default)]
pub(super) struct ChainRatio {
    /// The targets when the slider was taken hold of. Scaling from these, rounding never builds up.
    before_drag: Option<Vec<Target>>,
}

/// The share of `all` triangles that a target asks for.
fn share(target: Target, all: usize) -> Option<f64> {
    match target {
        Target::Ratio(ratio) => Some(ratio),
        Target::Triangles(count) => Some(count as f64 / all.max(1) as f64),
        Target::Error(_) | Target::Screen(_) | Target::Planned(_) => None,
    }
}

fn finest_share(targets: &[Target], all: usize) -> Option<f64> {
    targets.iter().filter_map(|&target| share(target, all)).reduce(f64::max)
}

/// With each level that is set by error set to the ratio that it has come out with, and the skipped ones removed.
fn as_baked(tuning: &Tuning, document: &Document) -> Tuning {
    let entries = &document.baking.latest().chain.entries;
    let mut fixed = tuning.clone();
    let is_by_error = |request: &usize| matches!(tuning.bake.levels[*request].target(), Some(Target::Error(_)));
    for request in (0..tuning.bake.levels.len()).rev().filter(is_by_error) {
        match entries.iter().find(|entry| entry.request == request) {
            Some(entry) => {
                let share = entry.level.counts.triangles as f64 / document.source.counts.triangles as f64;
                fixed.bake.levels[request].set_target(Target::Ratio(rounded(share).min(1.0)));
            }
            None => fixed.remove_level(request),
        }
    }
    fixed
}

impl ChainRatio {
    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
        if tuning.bake.levels.iter().any(|level| level.is_planned()) {
            PLAN_RATIO.row(ui, &mut tuning.bake.planned_ratio, 1.0);
            return;
        }
        let mut fixed = as_baked(tuning, document);
        let targets = fixed.bake.targets();
        let all = document.source.counts.triangles;
        let now = finest_share(&targets, all);
        let mut ratio = now.unwrap_or(RESET_RATIO);
        let default = if finest_share(&tuning.bake.targets(), all).is_some() { RESET_RATIO } else { ratio };
        ui.add_enabled_ui(now.is_some(), |ui| CHAIN_RATIO.row(ui, &mut ratio, default))
            .response
            .on_disabled_hover_text("No level is baked to a target");
        if now.is_some_and(|now| now != ratio) {
            let before = self.before_drag.get_or_insert(targets);
            let finest = finest_share(before, all).unwrap_or(ratio);
            let scaled = |target: &Target| match *target {
                Target::Ratio(own) if own == finest => Target::Ratio(ratio),
                Target::Ratio(own) => Target::Ratio(rounded(own * ratio / finest).max(*RATIO.start())),
                Target::Triangles(own) => Target::Triangles(((own as f64 * ratio / finest).round() as usize).max(1)),
                other => other,
            };
            for (level, target) in
                fixed.bake.levels.iter_mut().filter(|level| level.target().is_some()).zip(before.iter().map(scaled))
            {
                level.set_target(target);
            }
            *tuning = fixed;
        }
        if ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused() {
            self.before_drag = None;
        }
    }
}
