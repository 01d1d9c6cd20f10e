//! Whether each switch will be seen, by the FLIP score between its two levels where it happens.

use eframe::egui::{RichText, Ui};
use glam::DVec3;
use lodscope_base::cancel::Task;
use lodscope_base::jobs::Derived;
use lodscope_document::{BakeState, Document, DrawableLevel};
pub(crate) use lodscope_measure::pop::SwitchScore;
use lodscope_measure::pop::{self, PopCamera};
use lodscope_measure::select::Selector;

use crate::canvas::wake;
use crate::theme::colors;

pub(crate) const VERDICT_HELP: &str = "How visible the change is, by its FLIP score from 0 to 1. The words are a rule of thumb: \
                                       under 0.07 it is not seen, under 0.14 hardly, and under 0.2 only if it is looked for. \
                                       An error of over 8 px always counts as seen.";

pub(crate) fn verdict(ui: &Ui, score: SwitchScore) -> RichText {
    let color = if score.may_be_seen() { colors(ui).warning } else { colors(ui).good };
    RichText::new(format!("{} · FLIP {:.3}", score.verdict(), score.flip)).color(color)
}

/// Where a player stands when a level takes over. `toward_viewer` is in the asset's space.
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
pub(crate) struct Verdicts(Derived<Subject, Vec<f64>>);

impl Verdicts {
    /// One for each switch. Empty until they are known of the levels that the settings give.
    pub(crate) fn scores(&mut self, ui: &Ui, document: &Document) -> Vec<SwitchScore> {
        let baked = document.baking.latest();
        let is_at_rest = !matches!(document.baking.state(), BakeState::Working(_)) && ui.ctx().dragged_id().is_none();
        let Some(selector) = document.selector(baked).filter(|_| is_at_rest && !document.is_out_of_date(baked)) else {
            return Vec::new();
        };
        let asset_from_world = document.tuning().units.upright().inverse();
        let cameras =
            (1..baked.drawn.len()).map(|level| PopCamera::round_switch(&selector, level, asset_from_world)).collect();
        let subject: Subject = (baked.drawn.clone(), cameras);
        let (levels, cameras) = subject.clone();
        let work = move |task: &Task| {
            let score = |(pair, cameras): (&[DrawableLevel], &[PopCamera; 3])| {
                pop::switch_flip([pair[0].subject(), pair[1].subject()], cameras)
            };
            levels.windows(2).zip(&cameras).take_while(|_| task.check().is_ok()).map(score).collect()
        };
        let ready = self.0.get(subject.clone(), &wake(ui.ctx()), || work);
        let score = |(&flip, level): (&f64, usize)| match selector.switches()[level].refine_distance {
            // It stands in for the source, and nothing switches to it.
            0.0 => SwitchScore { flip: 0.0, error_px: 0.0 },
            _ => SwitchScore { flip, error_px: selector.cost_px(level) },
        };
        ready.filter(|ready| ready.0 == subject).iter().flat_map(|ready| ready.1.iter().zip(1..)).map(score).collect()
    }
}
