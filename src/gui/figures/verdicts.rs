//! Whether each switch will be seen, by the FLIP score between its two levels where it happens.

use eframe::egui::{RichText, Ui};
use glam::DVec3;
use lodscope_base::cancel::Task;
use lodscope_base::jobs::Derived;
use lodscope_document::{BakeState, Document, DrawableLevel};
use lodscope_measure::pop::{self, PopCamera, SwitchScore};
use lodscope_measure::select::Selector;

use super::fixes::Fixes;
use crate::canvas::wake;
use crate::theme::colors;

pub(crate) const VERDICT_HELP: &str = "How visible the change is, by its FLIP score from 0 to 1. The words are a rule of thumb: \
                                       under 0.07 it is not seen, under 0.14 hardly, and under 0.2 only if it is looked for. \
                                       An error of over 8 px always counts as seen.";

pub(crate) fn verdict(ui: &Ui, score: SwitchScore) -> RichText {
    let color = if score.may_be_seen() { colors(ui).warning } else { colors(ui).good };
    RichText::new(format!("{} · FLIP {:.3}", score.verdict(), score.flip)).color(color)
}

/// The camera at the distance where a level takes over. `toward_viewer` is in the asset's space.
pub(crate) fn switch_camera(
    document: &Document,
    (selector, level): (&Selector, usize),
    toward_viewer: DVec3,
    room_px: [usize; 2],
) -> PopCamera {
    PopCamera::at_switch(
        selector,
        level,
        [toward_viewer, document.tuning().units.upright().inverse() * DVec3::Y],
        room_px,
    )
}

/// The levels, and the cameras of each switch.
type Subject = (Vec<DrawableLevel>, Vec<[PopCamera; 3]>);

#[derive(Default)]
pub(crate) struct Verdicts {
    flips: Derived<Subject, Vec<f64>>,
    /// One for each switch. Empty until they are computed for the present settings.
    scores: Vec<SwitchScore>,
    /// The levels that are ever switched to, the most visible switch first.
    worst_first: Vec<usize>,
    fixes: Fixes,
}

impl Verdicts {
    /// Call once a frame. `examined` is a switch that is to have a fix even if it is hardly seen.
    pub(crate) fn update(&mut self, ui: &Ui, document: &Document, examined: Option<usize>) {
        self.scores = self.find_scores(ui, document);
        let selector = document.selector(document.baking.latest());
        let is_used = |&level: &usize| {
            selector.as_ref().is_some_and(|selector| {
                selector.is_ever_selected(level) && selector.switches()[level].refine_distance > 0.0
            })
        };
        self.worst_first = (1..=self.scores.len()).filter(is_used).collect();
        self.worst_first.sort_by(|&a, &b| self.scores[b - 1].total_cmp(self.scores[a - 1]));
        let examined = examined.filter(|&level| self.score(level).is_some_and(|score| !score.is_unseen()));
        let wanted = Vec::from_iter(examined.into_iter().chain(self.seen()));
        let optional = examined.filter(|&level| !self.scores[level - 1].may_be_seen());
        self.fixes.update(ui, document, &wanted, optional);
    }

    /// The score of the switch to a level.
    pub(crate) fn score(&self, level: usize) -> Option<SwitchScore> {
        self.scores.get(level.checked_sub(1)?).copied()
    }

    pub(crate) fn worst(&self) -> Option<usize> {
        self.worst_first.first().copied()
    }

    /// The levels whose switches may be seen, the worst first.
    pub(crate) fn seen(&self) -> impl Iterator<Item = usize> {
        self.worst_first.iter().copied().filter(|&level| self.scores[level - 1].may_be_seen())
    }

    /// One sentence for the chain, once the scores are known.
    pub(crate) fn sentence(&self) -> Option<String> {
        let used = (1..).zip(self.scores.iter().copied()).filter(|(level, _)| self.worst_first.contains(level));
        (!self.scores.is_empty()).then(|| pop::verdict_on_switches(used))
    }

    pub(crate) fn fixes(&self) -> &Fixes {
        &self.fixes
    }

    fn find_scores(&mut self, ui: &Ui, document: &Document) -> Vec<SwitchScore> {
        let baked = document.baking.latest();
        let is_at_rest = !matches!(document.baking.state(), BakeState::Working(_)) && ui.ctx().dragged_id().is_none();
        let Some(selector) = document.selector(baked).filter(|_| is_at_rest && !document.is_out_of_date(baked)) else {
            return Vec::new();
        };
        let asset_from_world = document.tuning().units.upright().inverse();
        let cameras =
            (1..baked.drawn.len()).map(|level| PopCamera::around_switch(&selector, level, asset_from_world)).collect();
        let subject: Subject = (baked.drawn.clone(), cameras);
        let (levels, cameras) = subject.clone();
        let work = move |task: &Task| {
            let score = |(pair, cameras): (&[DrawableLevel], &[PopCamera; 3])| {
                pop::switch_flip([pair[0].subject(), pair[1].subject()], cameras)
            };
            levels.windows(2).zip(&cameras).take_while(|_| task.check().is_ok()).map(score).collect()
        };
        let ready = self.flips.get(subject.clone(), &wake(ui.ctx()), || work);
        let score = |(&flip, level): (&f64, usize)| match selector.switches()[level].refine_distance {
            // This level replaces the source, so nothing switches to it.
            0.0 => SwitchScore { flip: 0.0, error_px: 0.0 },
            _ => SwitchScore { flip, error_px: selector.cost_px(level) },
        };
        ready.filter(|ready| ready.0 == subject).iter().flat_map(|ready| ready.1.iter().zip(1..)).map(score).collect()
    }
}
