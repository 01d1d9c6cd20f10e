//! The levels of one quality, each made as its kind is.

use std::path::Path;
use std::sync::Arc;

use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_formats::Fingerprint;
use lodscope_measure::Occluders;
use lodscope_reduce::rebake::RebakeError;
use lodscope_reduce::simplify::Quality;

use super::cache::LevelKey;
use super::cuts;
use super::level::{Goal, Level, MissedTarget, Provenance};
use super::obstacle::Obstacle;
use super::planner::{Planner, Step};
use super::rebuild::rebuild;
use super::rig::RigBudget;
use super::source::Source;
use crate::settings::{BakeSettings, Cuts, LevelKind, Rebuild, SelectionSettings, Target, Technique};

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
    pub fn in_file(self, path: &std::path::Path) -> FileError {
        match self {
            Self::File(error) => error,
            Self::Settings(cause) => FileError::new(path, cause),
            Self::Cancelled(cause) => FileError::new(path, cause),
        }
    }
}

/// An entry of `bake.levels`, with its level or the reason why it has none.
#[derive(Clone)]
pub(crate) struct LevelOutcome {
    pub request: usize,
    /// With its cuts, those of the finer levels, and those that `auto` has chosen.
    pub level: Result<Arc<Level>, String>,
    pub missed: Option<MissedTarget>,
    /// `auto` has merged its parts or baked its materials.
    pub is_fused_by_auto: bool,
    /// What stands against baking its materials, where they could otherwise have been.
    pub obstacle: Option<Obstacle>,
}

fn goal(source: &Source, settings: &BakeSettings, request: usize) -> Option<Goal> {
    Some(match settings.levels[request].target()? {
        Target::Ratio(ratio) => Goal::Triangles((ratio * source.counts.triangles as f64).round() as usize),
        Target::Triangles(count) => Goal::Triangles(count),
        Target::Error(error) => Goal::Error(error, settings.metric(request)),
        Target::Screen(size_px) => Goal::Screen(
            SelectionSettings::error_at_size(size_px.into(), source.bounds.radius),
            source.metric(settings, request),
        ),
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
            Some(Goal::Error(error, _) | Goal::Screen(error, _)) => error,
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
    let mut planner = source.simplifier.as_ref().map(|simplifier| Planner::new(source, simplifier, quality, task));
    let mut before = source.counts;
    let mut cuts = Cuts { merge_skinned: settings.merge_skinned && !source.rig.bones.is_empty(), ..Cuts::default() };
    let mut rig_budget = RigBudget::default();
    let mut has_merged = false;
    for (step, request) in in_order(source, settings).into_iter().enumerate() {
        cuts.add(&settings.levels[request]);
        let own = settings.of_level(request);
        let options = own.options(source.asset(), &cuts.drop_parts);
        let occluders = options.occluders.clone();
        if cuts.merge_parts || cuts.merge_skinned {
            cuts.kept_apart = options.kept_apart();
        }
        if source.has_poses()
            && let Some(goal) = goal(source, settings, request)
        {
            rig_budget.add(&settings.levels[request], &own, || match goal {
                Goal::Triangles(count) => source.error_for(count),
                Goal::Error(error, _) | Goal::Screen(error, _) => error,
            });
            source.cut_rig(&rig_budget, &own, &mut cuts)?;
        }
        let (share, doing) = if quality == Quality::Final { (1.0, "Baking") } else { (0.5, "Simplifying") };
        task.report(share * step as f32 / settings.levels.len() as f32, format!("{doing} level {}", step + 1));
        let technique = settings.technique(request);
        let is_free = technique == Technique::Auto && settings.lets_auto_bake();
        let obstacle = (is_free || technique.always_bakes_materials())
            .then(|| Obstacle::find(source, settings, request))
            .flatten();
        let level = match (&mut planner, settings.levels[request].kind()) {
            (None, _) => Err("the mesh has no surface to simplify".to_owned()),
            (_, LevelKind::File(path)) => Ok(hand_made(source, &path, occluders)?),
            (_, LevelKind::InSource(number)) => in_source(source, number, occluders),
            (_, LevelKind::Rebuild(technique)) => {
                let level = rebuilt(source, technique, &cuts, occluders, task);
                task.check()?;
                level.map_err(|cause| cause.0)
            }
            (Some(planner), LevelKind::Baked) => {
                let goal = goal(source, settings, request).unwrap_or(Goal::Triangles(source.counts.triangles));
                let is_free = is_free && !own.keep_hidden;
                let step = Step {
                    settings: &own,
                    options: &options,
                    cuts: &cuts,
                    goal,
                    may_merge: is_free && source.may_merge_nodes(),
                    may_rebake: is_free && obstacle.is_none(),
                    before,
                };
                match planner.level(&step) {
                    Ok((level, merges)) => {
                        has_merged |= merges;
                        Ok(level)
                    }
                    Err(RebakeError::Failed(cause)) => Err(cause.0),
                    Err(RebakeError::Cancelled(cause)) => return Err(cause.into()),
                }
            }
        };
        let is_merged_by_auto = has_merged && !cuts.merge_parts;
        let cuts = if has_merged { cuts.merged(&options) } else { cuts.clone() };
        let missed = level.as_ref().ok().and_then(|level| level.missed());
        let uncut_draws = level.as_ref().map_or(0, |level| level.counts.draw_calls);
        let level = level.and_then(|level| cuts::cut(source, level, &cuts));
        let is_fused_by_auto = level.as_ref().is_ok_and(|level| {
            (is_free && level.is_rebaked()) || (is_merged_by_auto && level.counts.draw_calls < uncut_draws)
        });
        if let Some(level) = level.as_ref().ok().filter(|level| level.counts.triangles < before.triangles) {
            before = level.counts;
        }
        outcomes.push(LevelOutcome { request, level, missed, is_fused_by_auto, obstacle });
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
        Ok(Level::new(asset, materials, Provenance::Rebuilt(technique.traits().origin), occluders))
    })
}

pub(super) fn in_source(source: &Source, number: usize, occluders: Occluders) -> Result<Arc<Level>, String> {
    let asset = number.checked_sub(1).and_then(|index| source.import.artist_levels.get(index));
    let asset = asset.ok_or_else(|| format!("the source has no level {number} of its own"))?;
    let make = || Ok(Level::new(asset.clone(), source.materials.clone(), Provenance::InSource, occluders.clone()));
    source.cache.get_or_make(LevelKey::InSource(number, occluders.clone()), make)
}

pub(super) fn hand_made(source: &Source, path: &Path, occluders: Occluders) -> Result<Arc<Level>, FileError> {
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
