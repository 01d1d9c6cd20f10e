//! Scores a chain's switches, and moves the planned ones that may be seen.

use std::convert::Infallible;
use std::sync::{Arc, Weak};

use glam::DQuat;
use lodscope_measure::Renderable;
use lodscope_measure::pop::{PopCamera, SwitchScore, switch_flip};
use lodscope_measure::select::Selector;
use rayon::prelude::*;

use super::chain::{Chain, ChainEntry, LEAST_ERROR_STEP};
use super::level::Level;
use super::plan::SMALLEST_PX;
use super::settings::SelectionSettings;
use super::source::Source;

/// A switch is moved out in steps of a quarter of an octave.
pub(super) const DISTANCE_STEP: f64 = 1.189;
/// A larger switch is not checked, to save time. A shift of half a pixel scores low there, and levels are held to that.
const MOST_CHECKED_PX: f64 = 128.0;

/// What a switch's score depends on.
#[derive(Clone)]
pub(super) struct SwitchKey {
    /// The finer level and the coarser. None is the source.
    levels: [Option<Weak<Level>>; 2],
    cameras: [PopCamera; 3],
}

impl PartialEq for SwitchKey {
    fn eq(&self, other: &Self) -> bool {
        let addresses = |key: &Self| key.levels.each_ref().map(|level| level.as_ref().map(Weak::as_ptr));
        addresses(self) == addresses(other) && self.cameras == other.cameras
    }
}

impl Chain {
    /// The FLIP score of each level's switch, as Tune and Review show it. None for a level that stands in for the
    /// source.
    pub fn switch_flips(&self, source: &Source, selector: &Selector, asset_from_world: DQuat) -> Vec<Option<f64>> {
        let flip = |level: usize| {
            let has_switch = selector.switches()[level].refine_distance > 0.0;
            has_switch.then(|| self.switch_score(source, selector, level, asset_from_world).flip)
        };
        (1..=self.entries.len()).into_par_iter().map(flip).collect()
    }

    /// The score of the switch to one level.
    pub(super) fn switch_score(
        &self,
        source: &Source,
        selector: &Selector,
        level: usize,
        asset_from_world: DQuat,
    ) -> SwitchScore {
        let levels = [level - 1, level].map(|level| level.checked_sub(1).map(|place| &self.entries[place].level));
        let cameras = PopCamera::around_switch(selector, level, asset_from_world);
        let score = || {
            let pair = levels.map(|level| match level {
                Some(made) => (made.draw_mesh(source.bounds.center), &*made.materials),
                None => (source.draw_mesh.clone(), &*source.materials),
            });
            let renderables = pair.each_ref().map(|(draw_mesh, materials)| Renderable { draw_mesh, materials });
            Ok::<_, Infallible>(switch_flip(renderables, &cameras))
        };
        let key = SwitchKey { levels: levels.map(|level| level.map(Arc::downgrade)), cameras };
        let Ok(flip) = source.switch_flips.get_or_make(&key, score);
        SwitchScore { flip: *flip, error_px: selector.cost_px(level) }
    }

    /// Moves out each planned switch that may be seen on the default screen, in a measured and pruned chain. Two levels
    /// that each look like the source can still differ from each other by more.
    pub(super) fn hide_switches(&mut self, source: &Source) {
        let errors: Vec<_> =
            (0..self.entries.len()).into_par_iter().map(|place| self.error_that_hides_switch(source, place)).collect();
        for (entry, error) in self.entries.iter_mut().zip(errors) {
            if let Some(error) = error {
                entry.least_error = error;
                entry.reason += " It takes over farther away, where its switch is hardly seen.";
            }
        }
    }

    /// The least error that puts an entry's switch where it is hardly seen. None if it is there already, if the entry
    /// is not planned, or if it would have to move past the sizes that the entry is for.
    fn error_that_hides_switch(&self, source: &Source, place: usize) -> Option<f64> {
        let may_be_seen = |error: f64| {
            let mut moved = self.clone();
            moved.entries[place].least_error = error;
            let selector = moved.selector_for(source, &SelectionSettings::default());
            moved.switch_score(source, &selector, place + 1, DQuat::IDENTITY).may_be_seen()
        };
        let entry = &self.entries[place];
        let least = SelectionSettings::error_at_size(MOST_CHECKED_PX, source.bounds.radius);
        let error = entry.error().filter(|&error| entry.is_planned && error > least && may_be_seen(error))?;
        // The level before it has to last until then, and baked textures are right only down to some size.
        let least_px = self.entries[..place].last().map_or(0.0, |finer| finer.level.least_px()).max(SMALLEST_PX);
        let of_next = self.entries.get(place + 1).and_then(ChainEntry::error).unwrap_or(f64::INFINITY);
        let most = SelectionSettings::error_at_size(least_px, source.bounds.radius).min(of_next / LEAST_ERROR_STEP);
        let farther = std::iter::successors(Some(error), |error| Some(error * DISTANCE_STEP)).skip(1);
        farther.take_while(|&error| error <= most).find(|&error| !may_be_seen(error))
    }
}
