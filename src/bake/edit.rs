//! Changes of the settings that move one switch or one level of a chain, and leave the rest as they are.

use lodscope_asset::Counts;
use lodscope_base::human::finely_rounded;
use lodscope_measure::select::Selector;

use super::chain::Chain;
use super::source::Source;
use crate::settings::{DISTANCE, SCREEN_COVERAGE, SelectionMode, Target, Tuning};

/// A chain as it is shown. Its levels are counted from 1, since level 0 is the source.
#[derive(Clone, Copy)]
pub struct ShownChain<'a> {
    pub chain: &'a Chain,
    /// The chain's rule on the screen that it is shown on.
    pub selector: &'a Selector,
    /// What that screen multiplies every switch distance by.
    pub lod_bias: f64,
}

impl ShownChain<'_> {
    /// A level's entry of `bake.levels`. None for a platform's first level, which has none.
    pub fn request(&self, level: usize) -> Option<usize> {
        self.chain.entries.get(level.checked_sub(1)?)?.request
    }

    /// False for a level that stands in for the source, since nothing switches to it.
    pub fn has_switch(&self, level: usize) -> bool {
        self.request(level).is_some() && self.selector.switches()[level].refine_distance > 0.0
    }

    /// The source's first.
    pub fn counts(&self, source: &Source) -> Vec<Counts> {
        [source.counts].into_iter().chain(self.chain.levels().map(|level| level.counts)).collect()
    }

    /// The mean triangles and draw calls, over the distances at which an asset is usually seen.
    pub fn mean_counts(&self, source: &Source) -> [f64; 2] {
        let counts = self.counts(source);
        [
            self.selector.mean_cost(|level| counts[level].triangles as f64),
            self.selector.mean_cost(|level| counts[level].draw_calls as f64),
        ]
    }

    /// Sets every threshold of the present mode that has not been set, to where its switch is now.
    pub fn hold_switches(&self, tuning: &mut Tuning) {
        let last = self.chain.entries.iter().filter_map(|entry| entry.request).max();
        if let Some(last) = last.filter(|_| tuning.selection.mode != SelectionMode::Error) {
            self.set_threshold(tuning, last, None);
        }
    }

    fn set_threshold(&self, tuning: &mut Tuning, request: usize, value: Option<f64>) {
        let entries = &self.chain.entries;
        // An entry that gave no level has no switch, and takes the next level's.
        let place = |request| entries.iter().position(|entry| entry.request >= Some(request));
        let switch_of = |request| self.selector.switches()[place(request).map_or(entries.len(), |place| place + 1)];
        tuning.selection.set_threshold(request, value, switch_of);
    }

    /// Makes the level of an entry of `bake.levels` take over at a distance to the asset's centre.
    pub fn move_switch(&self, tuning: &mut Tuning, request: usize, distance: f64) {
        let unbiased = distance / self.lod_bias;
        let (lens, radius) = (self.selector.lens(), self.selector.radius());
        let (value, limits) = match tuning.selection.mode {
            SelectionMode::Error => ((unbiased - radius) / lens.px_per_unit(), DISTANCE),
            SelectionMode::Coverage => (lens.coverage(radius, 1.0) / unbiased, SCREEN_COVERAGE),
            SelectionMode::Distance => (unbiased, DISTANCE),
        };
        self.set_threshold(tuning, request, Some(finely_rounded(value).clamp(*limits.start(), *limits.end())));
    }

    /// The distance at which the asset is so many pixels across, or the reverse.
    pub fn distance_at_size(&self, size_px: f64) -> f64 {
        let lens = self.selector.lens();
        lens.coverage(self.selector.radius(), 1.0) * lens.height_px / size_px
    }

    /// The size at which an entry was set to take over, in pixels across.
    pub fn size_set_px(&self, tuning: &Tuning, request: usize) -> Option<f64> {
        Some(self.distance_at_size(self.selector.distance_at(tuning.selection.threshold(request)?) * self.lod_bias))
    }

    /// Makes an entry take over at a size on screen, with a level that is made for `aimed_px`. The two differ by as
    /// much as the asset's curve is off.
    pub fn set_size(&self, tuning: &mut Tuning, request: usize, size_px: f64, aimed_px: f64) {
        self.require_levels(tuning);
        tuning.retarget(request, Target::screen(aimed_px));
        tuning.bake.levels[request].required = true;
        self.move_switch(tuning, request, self.distance_at_size(size_px));
    }

    /// Keeps every planned level in the chain, so that an edit of one level takes no neighbour away.
    pub fn require_levels(&self, tuning: &mut Tuning) {
        for request in self.chain.entries.iter().filter_map(|entry| entry.request) {
            if let Some(entry) = tuning.bake.levels.get_mut(request) {
                entry.required = entry.is_planned();
            }
        }
    }

    /// Removes one entry of `bake.levels`, and leaves the other levels as they are.
    pub fn remove_level(&self, tuning: &mut Tuning, request: usize) {
        self.require_levels(tuning);
        // A planned level that was left out for a neighbour's sake would come back once that is gone.
        let last = self.chain.entries.iter().filter_map(|entry| entry.request).max().unwrap_or(0);
        for other in (0..tuning.bake.levels.len()).rev() {
            let entry = &tuning.bake.levels[other];
            if other == request || (other < last && entry.is_planned() && !entry.required) {
                tuning.remove_level(other);
            }
        }
    }

    /// Adds a level of a number of triangles, in its place among the others.
    pub fn add_level(&self, tuning: &mut Tuning, triangles: usize) {
        let entries = &self.chain.entries;
        let finer = entries.iter().rfind(|entry| entry.level.counts.triangles > triangles);
        let place = finer.and_then(|entry| entry.request).map_or(0, |request| request + 1);
        self.require_levels(tuning);
        tuning.add_level(place, Target::Triangles(triangles.max(1)));
    }
}
