//! The slider that scales the whole chain.

use eframe::egui::Ui;
use lodscope_bake::Level;
use lodscope_bake::settings::{RATIO, Target, Technique, Tuning};
use lodscope_base::human::rounded;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::widgets::Setting;

const CHAIN_RATIO: Setting = Setting {
    name: "Ratio",
    help: "The share of the triangles that the first level keeps. The other levels follow in proportion, and a planned \
           chain becomes one of ratios. Lower saves more, and moves every switch farther away.",
    span: 0.05..=0.9,
    limits: 0.001..=0.99,
    logarithmic: false,
    unit: Unit::Percent,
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
        Target::Error(_) | Target::Screen(_) => None,
    }
}

fn finest_share(targets: &[Target], all: usize) -> Option<f64> {
    targets.iter().filter_map(|&target| share(target, all)).reduce(f64::max)
}

/// With each level that is planned or set by error set to the ratio and the technique that it has come out with, and the unused ones removed.
fn as_baked(tuning: &Tuning, document: &Document) -> Tuning {
    let entries = &document.baking.latest().chain.entries;
    let mut fixed = tuning.clone();
    let has_no_count =
        |request: &usize| tuning.bake.levels[*request].target().is_some_and(|own| share(own, 1).is_none());
    for request in (0..tuning.bake.levels.len()).rev().filter(has_no_count) {
        let Some(entry) = entries.iter().find(|entry| entry.request == request) else {
            fixed.remove_level(request);
            continue;
        };
        let Level { counts, cuts, .. } = &*entry.level;
        let own = &mut fixed.bake.levels[request];
        own.set_target(Target::Ratio(
            rounded(counts.triangles as f64 / document.source.counts.triangles as f64).min(1.0),
        ));
        if !tuning.bake.levels[request].is_planned() {
            continue;
        }
        own.merge_parts = cuts.merge_parts;
        own.technique =
            entry.level.origin().technique().filter(|&own| {
                own != Technique::Reduce || tuning.bake.technique.is_some() || tuning.bake.merge_skinned
            });
        if !document.source.rig.bones.is_empty() || document.source.asset().morph_target_count() > 0 {
            fixed.bake.reduce_rig.get_or_insert(true);
        }
    }
    fixed
}

impl ChainRatio {
    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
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
