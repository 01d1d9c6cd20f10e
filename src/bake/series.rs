//! The levels of one quality, each made by its technique. A reduced one goes on from the source or from the one before.

use std::path::Path;
use std::sync::Arc;

use super::cache::LevelKey;
use super::cuts;
use super::level::{Goal, Level, Provenance};
use super::rebuild::rebuild;
use super::source::Source;
use crate::asset::draw_mesh::MaterialSet;
use crate::bake::settings::{BakeSettings, Cuts, ErrorMetric, Rebuild, Target, Technique};
use crate::base::cancel::{Cancelled, Task};
use crate::base::error::{FileError, Invalid};
use crate::base::files;
use crate::formats;
use crate::formats::Fingerprint;
use crate::reduce::simplify::{Method, Quality, Simplifier, SimplifyOptions};

/// A level this close to its error target is as good as can be told.
const CLOSE_TO_TARGET: f64 = 0.93;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BakeError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A setting is out of range.
    #[error(transparent)]
    Settings(#[from] Invalid),
    /// A hand-made level cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}

impl BakeError {
    /// `path` is named if the error names no file of its own.
    pub(crate) fn in_file(self, path: &std::path::Path) -> FileError {
        match self {
            Self::File(error) => error,
            Self::Settings(cause) => FileError::new(path, cause),
            Self::Cancelled(cause) => FileError::new(path, cause),
        }
    }
}

/// An entry of `bake.levels`, with its level or the reason why it has none.
pub(crate) type LevelOutcome = (usize, Result<Arc<Level>, String>);

fn goal(source: &Source, settings: &BakeSettings, request: usize) -> Option<Goal> {
    Some(match settings.levels[request].target()? {
        Target::Ratio(ratio) => Goal::Triangles((ratio * source.counts.triangles as f64).round() as usize),
        Target::Triangles(count) => Goal::Triangles(count),
        Target::Error(error) => Goal::Error(error, settings.metric(request)),
    })
}

/// The entries of `bake.levels`, from fine to coarse where their targets are of one kind and so can be compared.
fn in_order(source: &Source, settings: &BakeSettings) -> Vec<usize> {
    let goals: Vec<_> = (0..settings.levels.len()).map(|request| goal(source, settings, request)).collect();
    let mut order: Vec<_> = (0..goals.len()).collect();
    for run in order.chunk_by_mut(|&a, &b| {
        goals[a].zip(goals[b]).is_some_and(|(a, b)| std::mem::discriminant(&a) == std::mem::discriminant(&b))
    }) {
        let coarseness = |&request: &usize| match goals[request] {
            Some(Goal::Triangles(count)) => -(count as f64),
            Some(Goal::Error(error, _)) => error,
            None => 0.0,
        };
        run.sort_by(|a, b| coarseness(a).total_cmp(&coarseness(b)));
    }
    order
}

/// `so_far` gets the outcomes each time that there is one more.
pub(crate) fn series(
    source: &Source,
    settings: &BakeSettings,
    quality: Quality,
    task: &Task,
    mut so_far: impl FnMut(&[LevelOutcome]),
) -> Result<Vec<LevelOutcome>, BakeError> {
    let mut outcomes = Vec::new();
    // The last reduced level that was worth having, and the steps that led to it.
    let mut base = None::<Arc<Level>>;
    let mut steps = Vec::<(Goal, SimplifyOptions)>::new();
    for (step, request) in in_order(source, settings).into_iter().enumerate() {
        let (share, doing) = if quality == Quality::Final { (1.0, "Fitting") } else { (0.5, "Simplifying") };
        task.report(share * step as f32 / settings.levels.len() as f32, format!("{doing} level {}", step + 1));
        let level = match (source.simplifier.as_ref(), settings.levels[request].technique()) {
            (None, _) => Err("the mesh has no surface to simplify".to_owned()),
            (_, Technique::File(path)) => Ok(hand_made(source, &path)?),
            (_, Technique::InSource(number)) => in_source(source, number),
            (_, Technique::Rebuild(technique)) => {
                let level = rebuilt(source, technique, &settings.levels[..=request], task);
                task.check()?;
                level.map_err(|cause| cause.0)
            }
            (Some(simplifier), Technique::Reduce) => {
                let goal = goal(source, settings, request).unwrap_or(Goal::Triangles(source.counts.triangles));
                let own = settings.of_level(request);
                let options = own.options(source.asset());
                let goes_on = own.chained && steps.iter().all(|step| !options.lock_more_than(&step.1));
                let own_steps = [if goes_on { steps.as_slice() } else { &[] }, &[(goal, options.clone())]].concat();
                let from = base.as_deref().filter(|_| goes_on);
                let reducer = Reducer { source, simplifier, base: from, options: &options, quality, task };
                let level =
                    source.cache.get_or_make(LevelKey::Reduced(quality, own_steps.clone()), || reducer.level(goal))?;
                if level.is_worthwhile(base.as_ref().map_or(source.counts, |base| base.counts)).is_ok() {
                    steps = own_steps;
                    base = Some(level.clone());
                }
                Ok(level)
            }
        };
        outcomes.push((request, level));
        so_far(&outcomes);
    }
    Ok(outcomes)
}

/// `so_far` are the entries of `bake.levels` up to its own.
fn rebuilt(
    source: &Source,
    technique: Rebuild,
    so_far: &[crate::bake::settings::LevelRequest],
    task: &Task,
) -> Result<Arc<Level>, Invalid> {
    let drop_parts = so_far.iter().flat_map(|level| level.drop_parts.iter().cloned()).collect();
    let dropped = Cuts { drop_parts, ..Cuts::default() };
    source.cache.get_or_make(LevelKey::Rebuilt(technique, dropped.drop_parts.clone()), || {
        let asset = rebuild(technique, source, &cuts::apply(&dropped, source.asset())?, task)?;
        let materials = Arc::new(MaterialSet::new(&asset));
        Ok(Level::new(asset, materials, Provenance::Rebuilt))
    })
}

fn in_source(source: &Source, number: usize) -> Result<Arc<Level>, String> {
    let asset = number.checked_sub(1).and_then(|index| source.import.artist_levels.get(index));
    let asset = asset.ok_or_else(|| format!("the source has no level {number} of its own"))?;
    let make = || Ok(Level::new(asset.clone(), source.materials.clone(), Provenance::InSource));
    source.cache.get_or_make(LevelKey::InSource(number), make)
}

fn hand_made(source: &Source, path: &Path) -> Result<Arc<Level>, FileError> {
    // Hashing tells whether the file and its side files are those of a level in the cache.
    if let Some(lookups) = source.cache.lookups_of(path)
        && let Some(level) = source.cache.get(&LevelKey::File(path.to_owned(), Fingerprint::take(path, &lookups)?))
    {
        return Ok(level);
    }
    let bytes = files::read(path)?;
    let import = formats::read_bytes(path, &bytes)?;
    import.require_surface()?;
    source.cache.get_or_make(LevelKey::File(path.to_owned(), import.fingerprint.clone()), || {
        let materials = Arc::new(MaterialSet::new(&import.asset));
        let warnings = [import.warnings, materials.decode_all()].concat();
        let hash = files::hash(&bytes);
        let made = Provenance::File { path: path.to_owned(), hash, fingerprint: import.fingerprint, warnings };
        Ok(Level::new(import.asset, materials, made))
    })
}

/// Reduces the source, or an earlier level, to one goal.
struct Reducer<'a> {
    source: &'a Source,
    simplifier: &'a Simplifier,
    base: Option<&'a Level>,
    options: &'a SimplifyOptions,
    quality: Quality,
    task: &'a Task,
}

impl Reducer<'_> {
    fn level(&self, goal: Goal) -> Result<Level, Cancelled> {
        match goal {
            Goal::Triangles(count) => self.with_triangles(count, goal),
            Goal::Error(error, metric) => self.within(error, metric),
        }
    }

    fn with_triangles(&self, count: usize, goal: Goal) -> Result<Level, Cancelled> {
        let Self { source, quality, .. } = *self;
        let reduce = |method: Method| self.simplifier.reduce(method, count, self.options, &source.materials, self.task);
        let mut reduction = reduce(Method::Collapse(quality, self.base.and_then(Level::reduction)))?;
        if quality == Quality::Final && matches!(goal, Goal::Error(..)) {
            reduction = reduce(Method::Refine(&reduction))?;
        }
        Ok(Level::new(
            reduction.asset.clone(),
            source.materials.clone(),
            Provenance::Reduced { goal, options: self.options.clone(), quality, reduction: reduction.into() },
        ))
    }

    /// Searches for the count, measuring each try. If none is within the error, gives the finest that it tried.
    fn within(&self, wanted: f64, metric: ErrorMetric) -> Result<Level, Cancelled> {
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
        let mut tries_left = if self.quality == Quality::Final { 5 } else { 8 };
        loop {
            count = count.clamp(too_few + 1.0, enough.max(too_few + 1.0));
            let level = self.with_triangles(count as usize, Goal::Error(wanted, metric))?;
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
