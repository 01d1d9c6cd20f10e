//! The levels of one quality, each made by its technique. A reduced one goes on from the source or from the one before.

use std::path::Path;
use std::sync::Arc;

use super::cache::LevelKey;
use super::cuts;
use super::level::{Goal, Level, Provenance};
use super::rebuild::rebuild;
use super::reducer::Reducer;
use super::source::Source;
use crate::asset::draw_mesh::MaterialSet;
use crate::bake::settings::{BakeSettings, Cuts, Rebuild, Target, Technique};
use crate::base::cancel::{Cancelled, Task};
use crate::base::error::{FileError, Invalid};
use crate::base::files;
use crate::formats;
use crate::formats::Fingerprint;
use crate::measure::Occluders;
use crate::reduce::simplify::{Quality, SimplifyOptions};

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
    let mut cuts = Cuts::default();
    for (step, request) in in_order(source, settings).into_iter().enumerate() {
        cuts.add(&settings.levels[request]);
        let own = settings.of_level(request);
        let options = own.options(source.asset(), &cuts.drop_parts);
        let occluders = options.occluders.clone();
        let (share, doing) = if quality == Quality::Final { (1.0, "Fitting") } else { (0.5, "Simplifying") };
        task.report(share * step as f32 / settings.levels.len() as f32, format!("{doing} level {}", step + 1));
        let level = match (source.simplifier.as_ref(), settings.levels[request].technique()) {
            (None, _) => Err("the mesh has no surface to simplify".to_owned()),
            (_, Technique::File(path)) => Ok(hand_made(source, &path, occluders)?),
            (_, Technique::InSource(number)) => in_source(source, number, occluders),
            (_, Technique::Rebuild(technique)) => {
                let level = rebuilt(source, technique, &cuts, occluders, task);
                task.check()?;
                level.map_err(|cause| cause.0)
            }
            (Some(simplifier), Technique::Reduce) => {
                let goal = goal(source, settings, request).unwrap_or(Goal::Triangles(source.counts.triangles));
                let goes_on = own.chained && steps.iter().all(|step| options.can_go_on_from(&step.1));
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

fn rebuilt(
    source: &Source,
    technique: Rebuild,
    cuts: &Cuts,
    occluders: Occluders,
    task: &Task,
) -> Result<Arc<Level>, Invalid> {
    let dropped = Cuts { drop_parts: cuts.drop_parts.clone(), ..Cuts::default() };
    source.cache.get_or_make(LevelKey::Rebuilt(technique, dropped.drop_parts.clone(), occluders.clone()), || {
        let asset = rebuild(technique, source, &cuts::apply(&dropped, source.asset())?, task)?;
        let materials = Arc::new(MaterialSet::new(&asset));
        Ok(Level::new(asset, materials, Provenance::Rebuilt, occluders))
    })
}

fn in_source(source: &Source, number: usize, occluders: Occluders) -> Result<Arc<Level>, String> {
    let asset = number.checked_sub(1).and_then(|index| source.import.artist_levels.get(index));
    let asset = asset.ok_or_else(|| format!("the source has no level {number} of its own"))?;
    let make = || Ok(Level::new(asset.clone(), source.materials.clone(), Provenance::InSource, occluders.clone()));
    source.cache.get_or_make(LevelKey::InSource(number, occluders.clone()), make)
}

fn hand_made(source: &Source, path: &Path, occluders: Occluders) -> Result<Arc<Level>, FileError> {
    // Hashing tells whether the file and its side files are those of a level in the cache.
    if let Some(lookups) = source.cache.lookups_of(path)
        && let Some(level) =
            source.cache.get(&LevelKey::File(path.to_owned(), Fingerprint::take(path, &lookups)?, occluders.clone()))
    {
        return Ok(level);
    }
    let bytes = files::read(path)?;
    let import = formats::read_bytes(path, &bytes)?;
    import.require_surface()?;
    source.cache.get_or_make(LevelKey::File(path.to_owned(), import.fingerprint.clone(), occluders.clone()), || {
        let materials = Arc::new(MaterialSet::new(&import.asset));
        let warnings = [import.warnings, materials.decode_all()].concat();
        let hash = files::hash(&bytes);
        let made = Provenance::File { path: path.to_owned(), hash, fingerprint: import.fingerprint, warnings };
        Ok(Level::new(import.asset, materials, made, occluders))
    })
}
