//! Reduces the source to a count or to an error, from a point of a recorded descent or from an earlier level.

use std::sync::Arc;

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_reduce::simplify::{
    Budget, Ladder, LadderSpan, Look, Quality, Reduction, Rung, Simplifier, SimplifyOptions,
};
use rayon::prelude::*;

use super::cache::LevelKey;
use super::level::{Goal, Level, Making, MissedTarget};
use super::plan::LARGEST_PX;
use super::source::Source;
use crate::settings::{BakeSettings, ErrorMetric, Origin, SCREEN_PX, SelectionSettings};

/// A search by count ends once the error is between this share of the target and the target.
const CLOSE_TO_TARGET: f64 = 0.93;
/// A descent is aimed at this share of its error target.
const AIM: f64 = 0.85;
/// The certified bound is up to 2% over the true distance.
const MOST_DISTANCE: f64 = 0.975;
/// With the farthest points pulled in, a level's distance is assumed to be at most this many tolerances, so a larger
/// one in the previous level is no reason to stop sooner.
const PULLED_IN_ERROR: f64 = 0.94;
/// A level's typical measured error, in tolerances.
pub(super) const ERROR_PER_TOLERANCE: f64 = 1.15;
/// A level with an error target is accepted if its error is within these shares of the target. It gets `MOST_TRIES`
/// tries.
const WITHIN_TARGET: std::ops::RangeInclusive<f64> = 0.68..=1.0;
const MOST_TRIES: usize = 5;
/// The tries for an error target may start from rungs as fine as this share of the target.
const FINEST_START: f64 = 0.125;

/// The planning ladder starts at the largest size that a level can be set to. The Ratio slider needs those rungs too.
fn planned_span(source: &Source) -> LadderSpan {
    let tolerance = |size_px| SelectionSettings::error_at_size(size_px, source.bounds.radius) / ERROR_PER_TOLERANCE;
    LadderSpan::new(tolerance(f64::from(*SCREEN_PX.end())), tolerance(LARGEST_PX))
}

pub(super) fn planning_ladder(
    source: &Source,
    options: &SimplifyOptions,
    task: &Task,
) -> Result<Arc<Ladder>, Cancelled> {
    Reducer { source, options, start: Start::Source, quality: Quality::Final, task }.ladder(planned_span(source))
}

/// Gets every rung of the latest planning ladder ready to draw, so that a drag of Ratio or of a level's size finds its
/// levels in the cache.
pub fn prepare_for_drags(source: &Source, settings: &BakeSettings, task: &Task) -> Result<(), Cancelled> {
    let source = source.in_build(settings.caps.compress);
    let Some(ladder) = source.ladders.latest(|known| known.1 == planned_span(source)) else { return Ok(()) };
    let reducer = Reducer { source, options: &ladder.options, start: Start::Source, quality: Quality::Preview, task };
    ladder.rungs.par_iter().with_max_len(1).try_for_each(|rung| {
        task.check()?;
        let goal = Goal::Planned { triangles: Some(rung.triangles), aimed_px: 0.0, metric: ErrorMetric::Worst };
        reducer.unfinished(goal, false)?.inspect(|level| _ = level.draw_mesh(source.bounds.center));
        Ok(())
    })
}

#[derive(Clone)]
pub(super) enum Start<'a> {
    /// The start has not been looked up yet.
    Unknown,
    Source,
    Rung(Rung),
    /// A whole ladder, for a search whose tries start at different rungs.
    Ladder(Arc<Ladder>),
    Level(&'a Level),
}

pub(super) struct Reducer<'a> {
    pub source: &'a Source,
    pub options: &'a SimplifyOptions,
    pub start: Start<'a>,
    pub quality: Quality,
    pub task: &'a Task,
}

impl<'a> Reducer<'a> {
    fn simplifier(&self) -> &'a Simplifier {
        self.source.simplifier.as_ref().expect("a mesh with no surface gets no steps")
    }

    fn base(&self) -> Option<&'a Level> {
        if let Start::Level(base) = self.start { Some(base) } else { None }
    }

    fn with_look<T>(&self, work: impl FnOnce(Look) -> Result<T, Cancelled>) -> Result<T, Cancelled> {
        let Self { source, options, quality, task, .. } = *self;
        let visibility =
            || rayon::join(|| source.visibility(&options.occluders, task), || source.materials.decode_all()).0;
        let visibility = (quality == Quality::Final).then(visibility).transpose()?;
        work(Look { materials: &source.materials, visibility: visibility.as_deref() })
    }

    /// Runs `work`, and meanwhile prepares what measuring a level needs of the source.
    fn beside_measuring<T: Send>(
        &self,
        work: impl FnOnce(Look) -> Result<T, Cancelled> + Send,
    ) -> Result<T, Cancelled> {
        self.with_look(|look| {
            let (done, prepared) = rayon::join(|| work(look), || self.source.prepare_measuring(self.task));
            prepared.and(done)
        })
    }

    fn ladder(&self, span: LadderSpan) -> Result<Arc<Ladder>, Cancelled> {
        let Self { source, options, task, .. } = *self;
        let record = || self.beside_measuring(|look| self.simplifier().ladder(span, options, look, task));
        source.ladders.get_or_make(&(self.options.clone(), span), record)
    }

    /// Where Final's reduction starts for each goal. A goal's start does not depend on the other goals.
    pub(super) fn starts(&self, goals: &[Goal]) -> Result<Vec<Start<'static>>, Cancelled> {
        let has_leaf_cards = self.source.has_leaf_cards();
        let count = |goal: &Goal| match *goal {
            Goal::Triangles(count) => Some(count),
            Goal::Planned { triangles, .. } => triangles.filter(|_| has_leaf_cards),
            Goal::Error(..) => None,
        };
        let counts = Vec::from_iter(goals.iter().filter_map(count));
        let starts = |look: Look| self.simplifier().starts(&counts, self.options, look, self.task);
        // Ordering a crown's cards leaves threads idle.
        let record = || if has_leaf_cards { self.beside_measuring(starts) } else { self.with_look(starts) };
        let mut rungs = (!counts.is_empty()).then(record).transpose()?.into_iter().flatten();
        let errors = goals.iter().filter_map(|goal| if let Goal::Error(error, _) = goal { Some(*error) } else { None });
        let finest = errors.fold(f64::INFINITY, f64::min) * FINEST_START;
        let start = |goal: &Goal| {
            Ok(match *goal {
                _ if count(goal).is_some() => rungs.next().map_or(Start::Source, Start::Rung),
                _ if has_leaf_cards => Start::Source,
                Goal::Planned { triangles, .. } => {
                    let ladder = self.ladder(planned_span(self.source))?;
                    let rung = ladder.rungs.iter().rfind(|rung| Some(rung.triangles) >= triangles);
                    Start::Rung(rung.unwrap_or(&ladder.rungs[0]).clone())
                }
                _ => Start::Ladder(self.ladder(LadderSpan::in_strict_order(finest))?),
            })
        };
        goals.iter().map(start).collect()
    }

    /// For Preview: a planned level as its rung has it, if the planning ladder has been recorded. With `may_steer`, the
    /// ladder of another feature angle or seam penalty will do.
    pub(super) fn unfinished(&self, goal: Goal, may_steer: bool) -> Result<Option<Arc<Level>>, Cancelled> {
        let Self { source, options, task, .. } = *self;
        let (Goal::Planned { triangles: Some(triangles), .. }, Quality::Preview) = (goal, self.quality) else {
            return Ok(None);
        };
        let span = planned_span(source);
        if let Some(ladder) = source.ladders.latest(|known| known.0 == *options && known.1 == span)
            && let Some(rung) = ladder.rungs.iter().find(|rung| rung.triangles == triangles)
        {
            let make = || Ok(self.level_of(self.simplifier().unfinished(rung).expect("a ladder is Final's"), goal));
            return source.cache.get_or_make(LevelKey::Unfinished(triangles, options.clone()), make).map(Some);
        }
        let like = source.ladders.latest(|known| known.0.differs_only_in_features(options) && known.1 == span);
        let Some(ladder) = like.filter(|ladder| may_steer && ladder.can_steer_to(triangles)) else {
            return Ok(None);
        };
        let make = || {
            let mut level = self.level_of(self.simplifier().steered(&ladder, triangles, options, task)?, goal);
            level.made.is_sketch = true;
            Ok(level)
        };
        source.cache.get_or_make(LevelKey::Steered(triangles, options.clone()), make).map(Some)
    }

    pub(super) fn level(mut self, goal: Goal) -> Result<Level, Cancelled> {
        if matches!(self.start, Start::Unknown) && self.quality == Quality::Final {
            self.start = self.starts(&[goal])?.swap_remove(0);
        }
        let count = match goal {
            Goal::Triangles(count) => count,
            Goal::Planned { triangles, .. } => triangles.unwrap_or_default(),
            Goal::Error(error, metric) if self.quality == Quality::Preview || self.source.has_leaf_cards() => {
                return self.search_counts(goal, error, metric);
            }
            Goal::Error(error, metric) => return self.descend_to(goal, error, metric),
        };
        // A planned level is selected by its largest distance, so the few far points that the descent missed are pulled
        // in.
        let is_pulled_in = matches!(goal, Goal::Planned { .. }) && !self.source.has_leaf_cards();
        // Move the rung out, so that a large mesh is not copied.
        let (most_distance, from) = match std::mem::replace(&mut self.start, Start::Source) {
            Start::Rung(rung) => (if is_pulled_in { rung.tolerance } else { f64::INFINITY }, Some(rung)),
            Start::Level(base) => (f64::INFINITY, rung_of(base)),
            _ => (f64::INFINITY, None),
        };
        self.reduce(from, Budget { most_distance, ..Budget::by_count(count) }, goal)
    }

    fn reduce(&self, from: Option<Rung>, budget: Budget, goal: Goal) -> Result<Level, Cancelled> {
        let Self { options, quality, task, .. } = *self;
        let reduction = self.with_look(|look| self.simplifier().reduce(quality, from, budget, options, look, task))?;
        Ok(self.level_of(reduction, goal))
    }

    fn level_of(&self, reduction: Reduction, goal: Goal) -> Level {
        let asset = reduction.asset.clone();
        let missed = match goal {
            Goal::Triangles(target) => MissedTarget::new(asset.counts().triangles, target, reduction.held_by),
            _ => None,
        };
        let reduced = Some((goal, reduction.into()));
        let made = Making { quality: Some(self.quality), missed, reduced, ..Origin::Reduced.into() };
        Level::new(asset, self.source.materials.clone(), made, self.options.occluders.clone())
    }

    /// A level's measured error, and the tolerance that it was made at.
    fn error_and_tolerance(&self, level: &Level, metric: ErrorMetric) -> Result<(f64, f64), Cancelled> {
        let tolerance = level.reduction().and_then(|reduction| reduction.tolerance).unwrap_or_default();
        Ok((self.source.measure(level, self.task)?.error(metric), tolerance))
    }

    /// The next level's likely error, in tolerances.
    fn error_per_tolerance(&self, metric: ErrorMetric, is_pulled_in: bool) -> Result<f64, Cancelled> {
        let Some(base) = self.base() else {
            let is_at_rest = is_pulled_in && !self.source.asset().can_move();
            return Ok(if is_at_rest { PULLED_IN_ERROR } else { ERROR_PER_TOLERANCE });
        };
        let (error, tolerance) = self.error_and_tolerance(base, metric)?;
        let measured = self.source.measure(base, self.task)?;
        let is_at_rest = is_pulled_in && error <= measured.visible_error * 1.05;
        let once_pulled_in = error.min(tolerance * PULLED_IN_ERROR).max(measured.appearance_error);
        Ok(if is_at_rest { once_pulled_in } else { error } / tolerance)
    }

    /// Reduces to an error target. An asset's errors keep about one ratio to the descent's tolerance, so the previous
    /// level predicts where to stop, and each miss corrects the ratio. If no try is within the target, returns the
    /// finest.
    fn descend_to(&self, goal: Goal, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
        // Pulling in far points lowers a distance, but not an appearance error.
        let is_pulled_in = metric == ErrorMetric::Worst;
        let most_distance = if is_pulled_in { wanted * MOST_DISTANCE } else { f64::INFINITY };
        let (mut error, mut tolerance) = (self.error_per_tolerance(metric, is_pulled_in)?, 1.0);
        let mut best = None::<Level>;
        let mut too_high = f64::INFINITY;
        let mut low_enough = 0.0;
        for tries_left in (0..MOST_TRIES).rev() {
            let mut aimed = wanted * AIM * (tolerance / error).clamp(0.02, 8.0);
            if aimed >= too_high * 0.95 || aimed <= low_enough {
                aimed = if too_high.is_finite() {
                    low_enough.max(too_high / 2.0).midpoint(too_high)
                } else {
                    low_enough * 1.2
                };
            }
            let budget = Budget { triangles: 0, tolerance: aimed, most_distance };
            let from = match (best.as_ref().or(self.base()), &self.start) {
                (Some(level), _) => rung_of(level),
                (None, Start::Ladder(ladder)) => ladder.start_for(budget, wanted * FINEST_START).cloned(),
                _ => None,
            };
            let level = self.reduce(from, budget, goal)?;
            (error, tolerance) = self.error_and_tolerance(&level, metric)?;
            let is_held = level.reduction().is_some_and(|reduction| reduction.held_by.is_some());
            let saves_little =
                level.counts.triangles * 10 >= self.base().map_or(self.source.counts, |base| base.counts).triangles * 9;
            if error > wanted * WITHIN_TARGET.end() {
                too_high = aimed.min(tolerance);
                if best.is_none() && (tries_left == 0 || saves_little) {
                    return Ok(level);
                }
            } else if error >= wanted * WITHIN_TARGET.start() || is_held {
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

    /// Searches for the triangle count that meets an error target, measuring each try. If none meets it, returns the
    /// finest.
    fn search_counts(&self, goal: Goal, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
        let start = self.base().map_or(self.source.counts, |base| base.counts).triangles as f64;
        let base_error = self
            .base()
            .map(|base| self.source.measure(base, self.task))
            .transpose()?
            .map(|measured| measured.error(metric));
        // On a smooth surface the error is about inverse to the count.
        let mut count = base_error.map_or(start * 0.2, |error| start * error / wanted);
        let mut too_few = (self.options.min_triangles.max(4) as f64 - 1.0).min(start * 0.5);
        let mut enough = start * 0.9;
        let mut best = None;
        let mut tries_left = if self.quality == Quality::Final { MOST_TRIES } else { 8 };
        loop {
            count = count.clamp(too_few + 1.0, enough.max(too_few + 1.0));
            let level = self.reduce(self.base().and_then(rung_of), Budget::by_count(count as usize), goal)?;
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

fn rung_of(level: &Level) -> Option<Rung> {
    level.reduction()?.rung.clone()
}
