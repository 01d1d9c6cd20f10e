//! The slider that scales the whole chain.

use std::sync::{Arc, Weak};

use eframe::egui::Ui;
use lodscope_bake::Source;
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
    /// The targets at the start of the drag. Scaling from these keeps rounding errors from building up.
    before_drag: Option<Vec<Target>>,
    /// A share of the triangles times its error, which is about the same for all levels of a smooth surface. It is
    /// read once for a source, so that the slider does not move each time that a bake ends.
    share_times_error: Option<(Weak<Source>, f64)>,
}

/// The target that gives about `by` times the triangles.
fn scaled(target: Target, by: f64) -> Target {
    match target {
        Target::Ratio(ratio) => Target::Ratio(rounded(ratio * by).max(*RATIO.start())),
        Target::Triangles(triangles) => Target::Triangles(((triangles as f64 * by).round() as usize).max(1)),
        Target::Error(error) => Target::Error(rounded(error / by)),
        other => other,
    }
}

impl ChainRatio {
    fn read_share_times_error(&mut self, document: &Document, targets: &[Target]) {
        let source = Arc::downgrade(&document.source);
        let has_error = targets.iter().any(|target| matches!(target, Target::Error(_)));
        self.share_times_error.take_if(|known| !has_error || !known.0.ptr_eq(&source));
        if has_error
            && self.share_times_error.is_none()
            && let Some(first) = document.baking.measured().chain.entries.first()
            && let Some(error) = first.error()
        {
            let share = first.level.counts.triangles as f64 / document.source.counts.triangles as f64;
            self.share_times_error = Some((source, share * error));
        }
    }

    /// The largest share of `all` triangles that any target asks for.
    fn finest_share(&self, targets: &[Target], all: usize) -> Option<f64> {
        let share = |target: &Target| match *target {
            Target::Ratio(ratio) => Some(ratio),
            Target::Triangles(count) => Some(count as f64 / all.max(1) as f64),
            Target::Error(error) => {
                let limits = CHAIN_RATIO.limits;
                Some(rounded(self.share_times_error.as_ref()?.1 / error).clamp(*limits.start(), *limits.end()))
            }
            Target::Screen(_) | Target::Planned(_) => None,
        };
        targets.iter().filter_map(share).reduce(f64::max)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
        if tuning.bake.levels.iter().any(|level| level.is_planned()) {
            PLAN_RATIO.row(ui, &mut tuning.bake.planned_ratio, 1.0);
            return;
        }
        let targets = tuning.bake.targets();
        self.read_share_times_error(document, &targets);
        let all = document.source.counts.triangles;
        let now = self.finest_share(&targets, all);
        let mut ratio = now.unwrap_or(RESET_RATIO);
        let default = if self.share_times_error.is_some() { ratio } else { RESET_RATIO };
        ui.add_enabled_ui(now.is_some(), |ui| CHAIN_RATIO.row(ui, &mut ratio, default))
            .response
            .on_disabled_hover_text("No level is baked to a target");
        if now.is_some_and(|now| now != ratio) {
            let before = self.before_drag.get_or_insert(targets).clone();
            let finest = self.finest_share(&before, all).unwrap_or(ratio);
            for (level, target) in tuning.bake.levels.iter_mut().filter(|level| level.target().is_some()).zip(before) {
                let is_finest = target == Target::Ratio(finest);
                level.set_target(if is_finest { Target::Ratio(ratio) } else { scaled(target, ratio / finest) });
            }
        }
        if ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused() {
            self.before_drag = None;
        }
    }
}
