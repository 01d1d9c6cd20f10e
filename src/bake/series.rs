//! Makes a chain's levels at one quality, each in the way that its kind needs.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_formats::Fingerprint;
use lodscope_measure::Occluders;
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::rebake::RebakeError;
use rayon::prelude::*;

use super::cache::LevelKey;
use super::cuts;
use super::decide::Decision;
use super::error::BakeError;
use super::finish::{Finished, Finisher, Lineage, Pass};
use super::level::{Goal, HandMadeFile, Level, MOST_FUSED_PX, Making, MissedTarget};
use super::obstacle::Obstacle;
use super::plan::SIZE_STEP;
use super::rebuild::rebuild;
use super::reducer::Start;
use super::source::Source;
use super::step::Step;
use crate::settings::{BakeSettings, Cuts, LevelKind, Origin, Rebuild, Technique};

/// For a source with more triangles, levels are made one at a time to save memory.
const MOST_AT_ONCE: usize = 600_000;

/// An entry of `bake.levels`, with its level or the reason why it has none.
#[derive(Clone)]
pub(crate) struct LevelOutcome {
    pub request: usize,
    /// The level with its own cuts, those of the finer levels, and those that `auto` chose.
    pub level: Result<Arc<Level>, String>,
    pub reason: String,
    pub planned_px: Option<f64>,
    pub missed: Option<MissedTarget>,
    /// `auto` has merged the level's parts or baked its materials.
    pub is_fused_by_auto: bool,
    /// The largest size on screen that the level is shown at, however well it measures.
    pub most_px: f64,
    /// What speaks against baking the level's materials. None if baking was never an option.
    pub obstacle: Option<Obstacle>,
    /// The time to make the level and, at Final quality, the time to measure it.
    pub times: [Duration; 2],
}

/// Makes a level for each decision. Final also measures them, except those that save next to nothing. When levels are
/// made in order, as in a draft, `so_far` gets the outcomes after each one.
pub(crate) fn series(
    finisher: Finisher,
    settings: &BakeSettings,
    decisions: &[Decision],
    mut so_far: impl FnMut(&[LevelOutcome]),
) -> Result<Vec<LevelOutcome>, BakeError> {
    let Finisher { source, pass, task } = finisher;
    let is_reduced = |decision: &&Decision| {
        decision.reason.is_ok()
            && settings.levels[decision.request].kind() == LevelKind::Baked
            && source.simplifier.is_some()
    };
    let is_in_order =
        finisher.chains_all_levels() || decisions.iter().filter(is_reduced).any(|decision| decision.step.is_chained);
    let is_alone = |decision: &&Decision| is_reduced(decision) && !(is_in_order && decision.step.is_chained);
    let alone = Vec::from_iter(decisions.iter().filter(is_alone).map(|decision| &decision.step));
    finisher.draft_ahead(&alone)?;
    let mut starts = finisher.starts(&alone)?.into_iter();
    let start = |decision| (decision, is_alone(&decision).then(|| starts.next()).flatten().unwrap_or(Start::Unknown));
    let work = Vec::from_iter(decisions.iter().map(start));

    let done = std::sync::atomic::AtomicUsize::new(0);
    let (share, doing) = if pass == Pass::Final { (1.0, "Baking") } else { (0.5, "Simplifying") };
    let make = |(decision, start), lineage: Option<&mut Lineage>| {
        let step = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        task.report(share * step as f32 / decisions.len() as f32, format!("{doing} level {}", step + 1));
        outcome(finisher, settings, decision, start, lineage)
    };
    let measure = |mut outcome: LevelOutcome| {
        let started = Instant::now();
        let is_due = |level: &&Arc<Level>| pass == Pass::Final && level.is_worthwhile(source.counts).is_ok();
        if let Some(level) = outcome.level.as_ref().ok().filter(is_due) {
            source.measure(level, task)?;
        }
        outcome.times[1] = started.elapsed();
        Ok::<_, BakeError>(outcome)
    };
    let is_large = source.counts.triangles > MOST_AT_ONCE;
    if !is_in_order {
        let each = |job| measure(make(job, None)?);
        return if is_large {
            work.into_iter().map(each).collect()
        } else {
            work.into_par_iter().with_max_len(1).map(each).collect()
        };
    }
    let mut lineage = Lineage::default();
    let mut outcomes = Vec::new();
    for job in work {
        outcomes.push(make(job, Some(&mut lineage))?);
        so_far(&outcomes);
    }
    if is_large { outcomes.into_iter().map(measure).collect() } else { outcomes.into_par_iter().map(measure).collect() }
}

fn outcome(
    finisher: Finisher,
    settings: &BakeSettings,
    decision: &Decision,
    start: Start,
    mut lineage: Option<&mut Lineage>,
) -> Result<LevelOutcome, BakeError> {
    let Finisher { source, task, .. } = finisher;
    let &Decision { request, ref step, is_auto_allowed, is_merged_by_auto, obstacle, planned_px, .. } = decision;
    let started = Instant::now();
    let occluders = step.options.occluders.clone();
    let whole = |level: Arc<Level>| Finished { missed: None, uncut_draw_calls: level.counts.draw_calls, level };
    let mut reason = decision.reason.clone().unwrap_or_default();
    let finished = match (settings.levels[request].kind(), &decision.reason) {
        _ if source.simplifier.is_none() => Err("the mesh has no surface to simplify".to_owned()),
        (_, Err(cause)) => Err(cause.clone()),
        (LevelKind::File(path), _) => Ok(whole(hand_made(source, &path, occluders)?)),
        (LevelKind::InSource(number), _) => in_source(source, number, occluders).map(whole),
        (LevelKind::Rebuild(technique), _) => {
            let technique = step.maps.most_px.map_or(technique, |most_px| technique.within(most_px));
            let level = rebuilt(source, technique, &step.cuts, occluders, task);
            task.check()?;
            level.map(whole).map_err(|cause| cause.0)
        }
        (LevelKind::Baked, _) => {
            let mut finished = finisher.level(step, start, lineage.as_deref_mut());
            if let Err(RebakeError::Failed(cause)) = &finished
                && is_auto_allowed
                && step.technique != Technique::Reduce
                && !settings.levels[request].is_planned()
            {
                reason += &format!(" It is reduced all the same, since {cause}.");
                finished =
                    finisher.level(&Step { technique: Technique::Reduce, ..step.clone() }, Start::Unknown, lineage);
            }
            match finished {
                Ok(finished) => Ok(finished),
                Err(RebakeError::Failed(cause)) => Err(cause.0),
                Err(RebakeError::Cancelled(cause)) => return Err(cause.into()),
            }
        }
    };
    let is_fused_by_auto = finished.as_ref().is_ok_and(|Finished { level, uncut_draw_calls, .. }| {
        (is_auto_allowed && level.is_rebaked()) || (is_merged_by_auto && level.counts.draw_calls < *uncut_draw_calls)
    });
    let most_px = match step.goal {
        _ if !is_fused_by_auto => f64::INFINITY,
        // A plant's cloud is judged leniently, which is no reason to show it far above the size that it is made for.
        Goal::Planned { aimed_px, .. }
            if step.technique == Technique::Cards && source.structure() == Structure::Foliage =>
        {
            MOST_FUSED_PX.min(aimed_px * SIZE_STEP.sqrt())
        }
        _ => MOST_FUSED_PX,
    };
    let missed = finished.as_ref().ok().and_then(|finished| finished.missed.clone());
    let (level, times) = (finished.map(|finished| finished.level), [started.elapsed(), Duration::ZERO]);
    Ok(LevelOutcome { request, level, reason, planned_px, missed, is_fused_by_auto, most_px, obstacle, times })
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
        Ok(Level::new(asset, materials, technique.origin().into(), occluders))
    })
}

pub(super) fn in_source(source: &Source, number: usize, occluders: Occluders) -> Result<Arc<Level>, String> {
    let asset = number.checked_sub(1).and_then(|index| source.import.artist_levels.get(index));
    let asset = asset.ok_or_else(|| format!("the source has no level {number} of its own"))?;
    let make = || Ok(Level::new(asset.clone(), source.materials.clone(), Origin::Extracted.into(), occluders.clone()));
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
        let file = HandMadeFile { path: path.to_owned(), hash, fingerprint: import.fingerprint, warnings };
        let made = Making { file: Some(file), ..Origin::HandMade.into() };
        Ok(Level::new(import.asset, materials, made, occluders))
    })
}
