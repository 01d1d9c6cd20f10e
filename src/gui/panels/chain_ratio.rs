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
const ERROR_RATIO: Setting = Setting {
    help: "About the triangles that each level keeps, as a share of those at the errors that you have set. Each error is \
           divided by it. Lower saves more, and moves every switch farther away.",
    ..PLAN_RATIO
};
const RESET_RATIO: f64 = 0.5;

#[derive(Default)]
pub(super) struct ChainRatio {
    /// The targets when the slider was taken hold of. Scaling from these, rounding never builds up.
    before_drag: Option<Vec<Target>>,
    /// For a chain by errors: those as they were last set by other means, and the place of the slider.
    of_errors: Option<(Vec<Target>, f64)>,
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

/// The targets for about so many times the triangles. On a smooth surface the error is inverse to the count.
fn scaled(targets: &[Target], by: f64) -> Vec<Target> {
    let scaled = |target: &Target| match *target {
        _ if by == 1.0 => *target,
        Target::Ratio(own) => Target::Ratio(rounded(own * by).max(*RATIO.start())),
        Target::Triangles(own) => Target::Triangles(((own as f64 * by).round() as usize).max(1)),
        Target::Error(own) => Target::Error(rounded(own / by)),
        other => other,
    };
    targets.iter().map(scaled).collect()
}

fn set_targets(tuning: &mut Tuning, targets: Vec<Target>) {
    for (level, target) in tuning.bake.levels.iter_mut().filter(|level| level.target().is_some()).zip(targets) {
        level.set_target(target);
    }
}

impl ChainRatio {
    /// It shows only what has been set, and never what a bake came to, so it does not move by itself.
    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
        let targets = tuning.bake.targets();
        let all = document.source.counts.triangles;
        if tuning.bake.levels.iter().any(|level| level.is_planned()) {
            PLAN_RATIO.row(ui, &mut tuning.bake.planned_ratio, 1.0);
        } else if !targets.is_empty() && finest_share(&targets, all).is_none() {
            self.show_for_errors(ui, targets, tuning);
        } else {
            self.show_for_counts(ui, targets, all, tuning);
        }
    }

    fn show_for_errors(&mut self, ui: &mut Ui, targets: Vec<Target>, tuning: &mut Tuning) {
        self.of_errors.take_if(|(typed, ratio)| scaled(typed, *ratio) != targets);
        let (typed, ratio) = self.of_errors.get_or_insert((targets, 1.0));
        ERROR_RATIO.row(ui, ratio, 1.0);
        set_targets(tuning, scaled(typed, *ratio));
    }

    fn show_for_counts(&mut self, ui: &mut Ui, targets: Vec<Target>, all: usize, tuning: &mut Tuning) {
        let now = finest_share(&targets, all);
        let mut ratio = now.unwrap_or(RESET_RATIO);
        ui.add_enabled_ui(now.is_some(), |ui| CHAIN_RATIO.row(ui, &mut ratio, RESET_RATIO))
            .response
            .on_disabled_hover_text("No level is baked to a target");
        if now.is_some_and(|now| now != ratio) {
            let before = self.before_drag.get_or_insert(targets);
            let finest = finest_share(before, all).unwrap_or(ratio);
            // The first level gets the very value that was typed.
            let exact = |(after, &own)| if own == Target::Ratio(finest) { Target::Ratio(ratio) } else { after };
            set_targets(tuning, scaled(before, ratio / finest).into_iter().zip(&*before).map(exact).collect());
        }
        if ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused() {
            self.before_drag = None;
        }
    }
}
