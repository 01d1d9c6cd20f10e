//! Reduces the source, or an earlier level, to a count or to an error.

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_reduce::simplify::{Budget, Look, Quality, Simplifier, SimplifyOptions};

use super::level::{Goal, Level, Provenance};
use super::source::Source;
use crate::settings::ErrorMetric;

/// A search by count ends this close to its error target.
const CLOSE_TO_TARGET: f64 = 0.93;
/// A descent is aimed at this share of its error target.
const AIM: f64 = 0.85;
/// The certified bound is up to 2% over the true distance.
const MOST_DISTANCE: f64 = 0.975;
/// Where the farthest places are pulled in, a distance of more tolerances than this is no reason to stop sooner.
const PULLED_IN_ERROR: f64 = 0.94;
/// What the first level's error is guessed to be, in tolerances. A later one has the level before it to go by.
const FIRST_ERROR: f64 = 1.15;
const FIRST_POSED_ERROR: f64 = 2.0;

/// Seams and shading make a level's error about this many times that of its bare shape.
const ERROR_PER_BARE_ERROR: f64 = 1.6;

pub(super) struct Reducer<'a> {
    pub source: &'a Source,
    pub simplifier: &'a Simplifier,
    pub base: Option<&'a Level>,
    pub options: &'a SimplifyOptions,
    pub quality: Quality,
    pub task: &'a Task,
}

/// The shares of its error within which a level is taken, and the most tries. A size on screen need not be met, since
/// the level is selected by the error that it has.
fn terms(goal: Goal) -> (std::ops::RangeInclusive<f64>, usize) {
    if matches!(goal, Goal::Screen(..)) { (0.55..=1.3, 2) } else { (0.68..=1.0, 5) }
}

impl Reducer<'_> {
    pub(super) fn level(&self, goal: Goal) -> Result<Level, Cancelled> {
        match goal {
            Goal::Triangles(count) => self.reduce(self.base, Budget::by_count(count), goal),
            Goal::Screen(error, _) if self.quality == Quality::Preview => self.reduce(
                self.base,
                Budget::by_count(self.simplifier.triangles_for(error / ERROR_PER_BARE_ERROR)),
                goal,
            ),
            Goal::Error(error, metric) | Goal::Screen(error, metric) => {
                let is_by_count = self.quality == Quality::Preview || self.simplifier.has_leaf_cards();
                if is_by_count { self.search_counts(goal, error, metric) } else { self.descend_to(goal, error, metric) }
            }
        }
    }

    fn reduce(&self, from: Option<&Level>, budget: Budget, goal: Goal) -> Result<Level, Cancelled> {
        let Self { source, options, quality, task, .. } = *self;
        let visibility =
            (quality == Quality::Final).then(|| source.visibility(&options.occluders, task)).transpose()?;
        let look = Look { materials: &source.materials, visibility: visibility.as_deref() };
        let reduction =
            self.simplifier.reduce(quality, from.and_then(Level::reduction), budget, options, look, task)?;
        let asset = reduction.asset.clone();
        let made = Provenance::Reduced { goal, quality, reduction: reduction.into() };
        Ok(Level::new(asset, source.materials.clone(), made, options.occluders.clone()))
    }

    /// A level's measured error, and the tolerance that it was made at.
    fn error_and_tolerance(&self, level: &Level, metric: ErrorMetric) -> Result<(f64, f64), Cancelled> {
        let tolerance = level.reduction().and_then(|reduction| reduction.tolerance).unwrap_or_default();
        Ok((self.source.measure(level, self.task)?.error(metric), tolerance))
    }

    /// What the error of the next level is likely to be, in tolerances.
    fn error_per_tolerance(&self, metric: ErrorMetric, is_pulled_in: bool) -> Result<f64, Cancelled> {
        let Some(base) = self.base else {
            let at_rest = if is_pulled_in { PULLED_IN_ERROR } else { FIRST_ERROR };
            return Ok(if self.source.asset().can_move() { FIRST_POSED_ERROR } else { at_rest });
        };
        let (error, tolerance) = self.error_and_tolerance(base, metric)?;
        let measured = self.source.measure(base, self.task)?;
        let is_at_rest = is_pulled_in && error <= measured.visible_error * 1.05;
        let once_pulled_in = error.min(tolerance * PULLED_IN_ERROR).max(measured.appearance_error);
        Ok(if is_at_rest { once_pulled_in } else { error } / tolerance)
    }

    /// An asset's errors keep about one ratio to the descent's tolerance, so the level before says where to stop. A miss
    /// corrects the ratio. If no level is within the error, gives the finest that was tried.
    fn descend_to(&self, goal: Goal, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
        // A size on screen need not be met, and a look is not a distance.
        let is_pulled_in = matches!(goal, Goal::Error(_, ErrorMetric::Worst));
        let most_distance = if is_pulled_in { wanted * MOST_DISTANCE } else { f64::INFINITY };
        let (mut error, mut tolerance) = (self.error_per_tolerance(metric, is_pulled_in)?, 1.0);
        let mut best = None::<Level>;
        let mut too_high = f64::INFINITY;
        let mut low_enough = 0.0;
        let (shares, most_tries) = terms(goal);
        for tries_left in (0..most_tries).rev() {
            let mut aimed = wanted * AIM * (tolerance / error).clamp(0.02, 8.0);
            if aimed >= too_high * 0.95 || aimed <= low_enough {
                aimed = if too_high.is_finite() {
                    low_enough.max(too_high / 2.0).midpoint(too_high)
                } else {
                    low_enough * 1.2
                };
            }
            let budget = Budget { triangles: 0, tolerance: aimed, most_distance };
            let level = self.reduce(best.as_ref().or(self.base), budget, goal)?;
            (error, tolerance) = self.error_and_tolerance(&level, metric)?;
            let is_held = level.reduction().is_some_and(|reduction| reduction.held_by.is_some());
            let saves_little =
                level.counts.triangles * 10 >= self.base.map_or(self.source.counts, |own| own.counts).triangles * 9;
            if error > wanted * shares.end() {
                too_high = aimed.min(tolerance);
                if best.is_none() && (tries_left == 0 || saves_little) {
                    return Ok(level);
                }
            } else if error >= wanted * shares.start() || is_held {
                return Ok(level);
            } else {
                low_enough = aimed;
                best = Some(level);
            }
            if low_enough > too_high * 0.85 {
                break;
            }
        }
        Ok(best.expect("the last try returns unless there is a best"))
    }

    /// Searches for the count, measuring each try. If none is within the error, gives the finest that it tried.
    fn search_counts(&self, goal: Goal, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
        let start = self.base.map_or(self.source.counts, |base| base.counts).triangles as f64;
        let base_error = self
            .base
            .map(|base| self.source.measure(base, self.task))
            .transpose()?
            .map(|measured| measured.error(metric));
        // On a smooth surface the error is about inverse to the count.
        let mut count = base_error.map_or(start * 0.2, |error| start * error / wanted);
        let mut too_few = (self.options.min_triangles.max(4) as f64 - 1.0).min(start * 0.5);
        let mut enough = start * 0.9;
        let mut best = None;
        let mut tries_left = if self.quality == Quality::Final { terms(goal).1.max(3) } else { 8 };
        loop {
            count = count.clamp(too_few + 1.0, enough.max(too_few + 1.0));
            let level = self.reduce(self.base, Budget::by_count(count as usize), goal)?;
            let share = self.source.measure(&level, self.task)?.error(metric) / wanted;
            let is_held = level.reduction().is_some_and(|reduction| reduction.held_by.is_some());
            if share <= 1.0 {
                enough = count;
            } else {
                too_few = count;
            }
            tries_left -= 1;
            let is_over = tries_left == 0
                || enough < too_few * 1.04 + 2.0
                || (share <= 1.0 && (is_held || share > CLOSE_TO_TARGET));
            best = if share <= 1.0 || best.is_none() && is_over { Some(level) } else { best };
            if is_over && let Some(best) = best {
                return Ok(best);
            }
            let aimed = count * share.clamp(0.05, 20.0) * 1.03;
            count = match (tries_left, &best) {
                (1, None) => enough.min(aimed * 1.5),
                _ if aimed > too_few * 1.02 && aimed < enough / 1.02 => aimed,
                _ => (too_few * enough).sqrt(),
            };
        }
    }
}
