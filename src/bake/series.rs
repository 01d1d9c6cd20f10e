//! The levels of one quality, each made from the source or from the one before.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::chain::is_worthwhile;
use super::{BakeError, Goal, Level, Made, Source};
use crate::cancel::{Cancelled, Task, try_once};
use crate::error::FileError;
use crate::flat::Finishes;
use crate::formats::Fingerprint;
use crate::settings::{BakeSettings, Billboard, Cuts, ErrorMetric, Target};
use crate::simplify::{Method, Quality, Rules, Simplifier};
use crate::{files, formats};

/// Recent levels are kept up to this many times the source's triangles, so undo and small edits are instant.
const CACHED_SOURCES: usize = 5;
/// A level this close to its error target is as good as can be told.
const CLOSE_TO_TARGET: f64 = 0.93;

/// Everything that a level depends on, so that a cached one is the very one that would be made.
#[derive(Clone, PartialEq)]
enum Recipe {
    /// The levels that it was made through come first, and its own goal last.
    Baked(Quality, Vec<(Goal, Rules)>),
    InSource(usize),
    /// With the parts that are dropped by then.
    Billboard(Billboard, Cuts),
    File(std::path::PathBuf, Fingerprint),
}

#[derive(Default)]
pub struct Cache(Mutex<VecDeque<(Recipe, Arc<Level>)>>);

/// An entry of `bake.levels`, with its level or the reason why it has none.
pub type Outcome = (usize, Result<Arc<Level>, String>);

impl Source {
    fn cached<E>(&self, recipe: Recipe, make: impl FnOnce() -> Result<Level, E>) -> Result<Arc<Level>, E> {
        let cache = || self.cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = cache().iter().find(|(known, _)| *known == recipe).map(|(_, level)| level.clone());
        let level = known.map_or_else(|| make().map(Arc::new), Ok)?;
        let mut cache = cache();
        cache.retain(|(known, _)| *known != recipe);
        cache.push_back((recipe, level.clone()));
        while cache.iter().map(|(_, level)| level.counts.triangles + 100).sum::<usize>()
            > CACHED_SOURCES * self.counts.triangles + 100_000
        {
            cache.pop_front();
        }
        Ok(level)
    }

    fn goal(&self, settings: &BakeSettings, request: usize) -> Option<Goal> {
        match settings.levels[request].target() {
            Target::Ratio(ratio) => Some(Goal::Triangles((ratio * self.counts.triangles as f64).round() as usize)),
            Target::Triangles(count) => Some(Goal::Triangles(count)),
            Target::Error(error) => Some(Goal::Error(error, settings.metric(request))),
            Target::File(_) | Target::InSource(_) | Target::Billboard(_) => None,
        }
    }

    /// The entries of `bake.levels`, from fine to coarse where their targets are of one kind and so can be compared.
    fn in_order(&self, settings: &BakeSettings) -> Vec<usize> {
        let goals: Vec<_> = (0..settings.levels.len()).map(|request| self.goal(settings, request)).collect();
        let mut order: Vec<_> = (0..goals.len()).collect();
        order
            .chunk_by_mut(|&a, &b| {
                goals[a].zip(goals[b]).is_some_and(|(a, b)| std::mem::discriminant(&a) == std::mem::discriminant(&b))
            })
            .for_each(|run| {
                let coarseness = |&request: &usize| match goals[request] {
                    Some(Goal::Triangles(count)) => -(count as f64),
                    Some(Goal::Error(error, _)) => error,
                    None => 0.0,
                };
                run.sort_by(|a, b| coarseness(a).total_cmp(&coarseness(b)));
            });
        order
    }

    /// `so_far` gets the outcomes each time that there is one more.
    pub(super) fn series(
        &self,
        settings: &BakeSettings,
        quality: Quality,
        task: &Task,
        mut so_far: impl FnMut(&[Outcome]),
    ) -> Result<Vec<Outcome>, BakeError> {
        let (mut outcomes, mut steps, mut base) = (Vec::new(), Vec::<(Goal, Rules)>::new(), None::<Arc<Level>>);
        for (step, request) in self.in_order(settings).into_iter().enumerate() {
            let (share, doing) = if quality == Quality::Final { (1.0, "Fitting") } else { (0.5, "Simplifying") };
            task.report(share * step as f32 / settings.levels.len() as f32, format!("{doing} level {}", step + 1));
            let target = settings.levels[request].target();
            let level = match (self.simplifier.as_ref(), self.goal(settings, request), target) {
                (None, ..) => Err("the mesh has no surface to simplify".to_owned()),
                (_, _, Target::File(path)) => Ok(self.hand_made(&path)?),
                (_, _, Target::InSource(number)) => self.in_source(number),
                (_, _, Target::Billboard(billboard)) => {
                    let drop_parts =
                        settings.levels.iter().flat_map(|level| level.drop_parts.iter().cloned()).collect();
                    let cuts = Cuts { drop_parts, ..Cuts::default() };
                    let level = self
                        .cached(Recipe::Billboard(billboard, cuts.clone()), || self.billboards(billboard, &cuts, task));
                    task.check().map(|()| level.map_err(|cause| cause.0))?
                }
                (Some(simplifier), goal, _) => {
                    let goal = goal.unwrap_or(Goal::Triangles(0));
                    let own = settings.of_level(request);
                    let rules = own.rules(self.asset());
                    let goes_on = own.chained && steps.iter().all(|step| !rules.lock_more_than(&step.1));
                    let own_steps = [if goes_on { steps.as_slice() } else { &[] }, &[(goal, rules.clone())]].concat();
                    let job = Job {
                        source: self,
                        simplifier,
                        base: base.as_deref().filter(|_| goes_on),
                        rules: &rules,
                        quality,
                        task,
                    };
                    let level = self.cached(Recipe::Baked(quality, own_steps.clone()), || job.level(goal))?;
                    if is_worthwhile(&level, base.as_ref().map_or(self.counts, |base| base.counts)).is_ok() {
                        (steps, base) = (own_steps, Some(level.clone()));
                    }
                    Ok(level)
                }
            };
            outcomes.push((request, level));
            so_far(&outcomes);
        }
        Ok(outcomes)
    }

    /// A level with its worst places mended, which is a candidate of Final quality. One that was made for an error is
    /// as good as it needs to be.
    pub(super) fn mended<'a>(&self, level: &'a Arc<Level>, task: &Task) -> Result<&'a Arc<Level>, Cancelled> {
        let Some(reduction) = level.reduction() else { return Ok(level) };
        self.remade(level, &level.mended, Method::Mend(reduction), task)
    }

    /// A Final level made again from the source, with more care for its shading and mapping. `degree` is 0 or 1.
    pub(super) fn careful<'a>(
        &self,
        level: &'a Arc<Level>,
        degree: usize,
        task: &Task,
    ) -> Result<&'a Arc<Level>, Cancelled> {
        let method = Method::CollapseCarefully { care: [1.0, 3.0][degree] };
        self.mended(self.remade(level, &level.careful[degree], method, task)?, task)
    }

    /// A level that was made for a count, made again by another method and kept in `cell`. Any other stays as it is.
    fn remade<'a>(
        &self,
        level: &'a Arc<Level>,
        cell: &'a OnceLock<Arc<Level>>,
        method: Method,
        task: &Task,
    ) -> Result<&'a Arc<Level>, Cancelled> {
        let (Some(simplifier), &Made::Baked { goal: goal @ Goal::Triangles(count), ref rules, .. }) =
            (&self.simplifier, &level.made)
        else {
            return Ok(level);
        };
        try_once(cell, || {
            let reduction = Arc::new(simplifier.reduce(method, count, rules, &self.finishes, task)?);
            let (asset, made) = (
                reduction.asset.clone(),
                Made::Baked { goal, rules: rules.clone(), quality: Quality::Final, reduction },
            );
            Ok(Arc::new(Level::new(asset, self.finishes.clone(), made)))
        })
    }

    fn in_source(&self, number: usize) -> Result<Arc<Level>, String> {
        let asset = number.checked_sub(1).and_then(|index| self.import.artist_levels.get(index));
        let asset = asset.ok_or_else(|| format!("the source has no level {number} of its own"))?;
        self.cached(Recipe::InSource(number), || Ok(Level::new(asset.clone(), self.finishes.clone(), Made::InSource)))
    }

    fn hand_made(&self, path: &Path) -> Result<Arc<Level>, FileError> {
        let lookups = |(recipe, _): &(Recipe, Arc<Level>)| match recipe {
            Recipe::File(known, fingerprint) if known == path => Some(fingerprint.side_files.clone()),
            _ => None,
        };
        let read = || {
            let bytes = files::read(path)?;
            let import = formats::read_bytes(path, &bytes)?;
            import.require_surface()?;
            let finishes = Arc::new(Finishes::new(&import.asset));
            let warnings = [import.warnings, finishes.decode_all()].concat();
            let made = Made::File {
                path: path.to_owned(),
                hash: files::hash(&bytes),
                fingerprint: import.fingerprint.clone(),
                warnings,
            };
            Ok::<_, FileError>((import.fingerprint, Level::new(import.asset, finishes, made)))
        };
        // Hashing tells whether the file and its side files are those of a level in the cache.
        let known = self.cache.0.lock().unwrap_or_else(PoisonError::into_inner).iter().rev().find_map(lookups);
        if let Some(now) = known.map(|lookups| Fingerprint::take(path, &lookups)).transpose()?
            && let Ok(level) = self.cached(Recipe::File(path.to_owned(), now), || Err(()))
        {
            return Ok(level);
        }
        let (fingerprint, level) = read()?;
        self.cached(Recipe::File(path.to_owned(), fingerprint), || Ok(level))
    }
}

/// The making of one level.
struct Job<'a> {
    source: &'a Source,
    simplifier: &'a Simplifier,
    base: Option<&'a Level>,
    rules: &'a Rules,
    quality: Quality,
    task: &'a Task,
}

impl Job<'_> {
    fn level(&self, goal: Goal) -> Result<Level, Cancelled> {
        match goal {
            Goal::Triangles(count) => self.with_triangles(count, goal),
            Goal::Error(error, metric) => self.within(error, metric),
        }
    }

    fn with_triangles(&self, count: usize, goal: Goal) -> Result<Level, Cancelled> {
        let Self { source, quality, .. } = *self;
        let reduce = |method: Method| self.simplifier.reduce(method, count, self.rules, &source.finishes, self.task);
        let mut reduction = reduce(Method::Collapse(quality, self.base.and_then(Level::reduction)))?;
        if quality == Quality::Final && matches!(goal, Goal::Error(..)) {
            reduction = reduce(Method::Mend(&reduction))?;
        }
        Ok(Level::new(
            reduction.asset.clone(),
            source.finishes.clone(),
            Made::Baked { goal, rules: self.rules.clone(), quality, reduction: reduction.into() },
        ))
    }

    /// Searches for the count, measuring each try. If none is within the error, gives the finest that it tried.
    fn within(&self, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
        let start = self.base.map_or(self.source.counts, |base| base.counts).triangles as f64;
        let base_error = self
            .base
            .map(|base| self.source.measure_level(base, self.task))
            .transpose()?
            .map(|measured| measured.error(metric));
        // On a smooth surface the error is about inverse to the count.
        let mut count = base_error.map_or(start * 0.2, |error| start * error / wanted);
        let (mut too_few, mut enough) = ((self.rules.min_triangles.max(4) as f64 - 1.0).min(start * 0.5), start * 0.9);
        let (mut best, mut tries_left) = (None, if self.quality == Quality::Final { 5 } else { 8 });
        loop {
            count = count.clamp(too_few + 1.0, enough.max(too_few + 1.0));
            let level = self.with_triangles(count as usize, Goal::Error(wanted, metric))?;
            let share = self.source.measure_level(&level, self.task)?.error(metric) / wanted;
            let is_held = level.reduction().is_some_and(|reduction| reduction.held_by.is_some());
            *if share <= 1.0 { &mut enough } else { &mut too_few } = count;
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
