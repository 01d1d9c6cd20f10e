//! Whether each switch will be seen, by the FLIP score between its two levels where it happens.

use eframe::egui::{RichText, Ui};
use glam::{DQuat, DVec3, Vec2};
use lodscope_base::cancel::Task;
use lodscope_base::jobs::Derived;
use lodscope_document::{BakeState, Document, DrawableLevel};
use lodscope_measure::pop::{self, PopCamera};
use lodscope_measure::select::Selector;

use crate::canvas::wake;
use crate::theme::colors;

pub(crate) const VERDICT_HELP: &str = "How visible the change is, by its FLIP score from 0 to 1. The words are a rule of thumb: \
                                       under 0.07 it is not seen, under 0.14 hardly, and under 0.2 only if it is looked for. \
                                       An error of over 8 px always counts as seen.";
/// The score at which each verdict ends.
const VERDICTS: [(f64, &str); 4] =
    [(0.07, "Not seen"), (0.14, "Hardly seen"), (0.2, "Seen if looked for"), (f64::INFINITY, "Will be seen")];
const FIRST_SEEN: usize = 2;
/// A mean over a large picture hides one part of it that jumps by more than this.
const MOST_UNSEEN_PX: f64 = 8.0;
/// The turns about the up axis that a switch is judged from, in radians.
const TURNS_RAD: [f64; 3] = [0.6, 2.7, 4.8];
/// A larger asset is judged by its middle.
const ROOM_PX: usize = 384;

#[derive(Clone, Copy)]
pub(crate) struct SwitchScore {
    pub flip: f64,
    pub error_px: f64,
}

impl SwitchScore {
    /// Its place in [`VERDICTS`].
    fn rank(self) -> usize {
        let by_flip = VERDICTS.iter().position(|own| self.flip < own.0).unwrap_or(VERDICTS.len() - 1);
        by_flip.max(if self.error_px > MOST_UNSEEN_PX { FIRST_SEEN } else { 0 })
    }

    pub(super) fn may_be_seen(self) -> bool {
        self.rank() >= FIRST_SEEN
    }
}

pub(crate) fn verdict(ui: &Ui, score: SwitchScore) -> RichText {
    let color = if score.may_be_seen() { colors(ui).warning } else { colors(ui).good };
    RichText::new(format!("{} · FLIP {:.3}", VERDICTS[score.rank()].1, score.flip)).color(color)
}

/// Where a player stands when a level takes over. `toward_viewer` is in the asset's space.
pub(crate) fn switch_camera(
    document: &Document,
    (selector, level): (&Selector, usize),
    toward_viewer: DVec3,
    room_px: [usize; 2],
) -> PopCamera {
    PopCamera {
        toward_viewer,
        up: document.tuning().units.upright().inverse() * DVec3::Y,
        distance: selector.switches()[level].refine_distance.max(selector.radius() * 1.05),
        radius: selector.radius(),
        px_per_unit: selector.lens().px_per_unit(),
        room_px,
        shift_px: Vec2::ZERO,
        ground: None,
    }
}

/// The levels, and the cameras of each switch.
type Subject = (Vec<DrawableLevel>, Vec<[PopCamera; TURNS_RAD.len()]>);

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
        let camera = |level: usize, turn: f64| {
            let direction = asset_from_world * DQuat::from_rotation_y(turn) * DVec3::new(0.0, 0.3, 1.0).normalize();
            switch_camera(document, (&selector, level), direction, [ROOM_PX; 2])
        };
        let cameras = (1..baked.drawn.len()).map(|level| TURNS_RAD.map(|turn| camera(level, turn))).collect();
        let subject: Subject = (baked.drawn.clone(), cameras);
        let (levels, cameras) = subject.clone();
        let work = move |task: &Task| {
            let score = |(pair, cameras): (&[DrawableLevel], &[PopCamera; TURNS_RAD.len()])| {
                let of_view = |camera: &PopCamera| {
                    pop::difference(&camera.draw(pair[0].subject()), &camera.draw(pair[1].subject()))
                };
                cameras.iter().filter_map(of_view).map(|own| own.score).sum::<f64>() / cameras.len() as f64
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
