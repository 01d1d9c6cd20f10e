//! The one path from a source and its settings to a measured chain.

use std::sync::{Arc, OnceLock};

use super::chain::Chain;
use super::level::Level;
use super::series::{BakeError, LevelOutcome, series};
use super::source::Source;
use super::tournament::Tournament;
use crate::bake::settings::BakeSettings;
use crate::base::cancel::{Cancelled, Task, once};
use crate::reduce::simplify::Quality;

/// Each level in the making holds samples of the whole source. Above this many triangles they take turns, to save memory.
const MOST_AT_ONCE: usize = 600_000;

/// Makes the levels that `settings` ask for, and measures each against the source.
pub fn bake(source: &Source, settings: &BakeSettings, quality: Quality, task: &Task) -> Result<Chain, BakeError> {
    settings.validate_chain()?;
    let chain = match quality {
        Quality::Preview => preview(source, settings, task, drop)?,
        Quality::Final => finalize(source, settings, task)?,
    };
    measure(source, &chain, task)?;
    Ok(chain)
}

/// The first half of a Preview bake, whose levels can be looked at while [`measure`] runs.
/// `so_far` gets the chain each time that it has grown.
pub(crate) fn preview(
    source: &Source,
    settings: &BakeSettings,
    task: &Task,
    mut so_far: impl FnMut(Chain),
) -> Result<Chain, BakeError> {
    let chain = |outcomes: &[LevelOutcome]| Chain::of(outcomes.to_vec(), source, settings, Quality::Preview);
    Ok(chain(&series(source, settings, Quality::Preview, task, |outcomes| so_far(chain(outcomes)))?))
}

pub(crate) fn measure(source: &Source, chain: &Chain, task: &Task) -> Result<(), Cancelled> {
    for (step, level) in chain.levels().enumerate().filter(|(_, level)| level.measured().is_none()) {
        task.report(0.5 + 0.5 * step as f32 / chain.entries.len() as f32, format!("Measuring level {}", step + 1));
        source.measure(level, task)?;
    }
    Ok(())
}

fn finalize(source: &Source, settings: &BakeSettings, task: &Task) -> Result<Chain, BakeError> {
    let made = OnceLock::new();
    let quiet = task.quiet();
    let tournament = Tournament { source, task: &quiet };
    let previews =
        || once(&made, || series(source, settings, Quality::Preview, &quiet, |_| ())).as_ref().map_err(Clone::clone);
    let choose = |request: usize, fitted: &Arc<Level>| -> Result<_, BakeError> {
        Ok(match previews()?.iter().find(|preview| preview.0 == request) {
            Some((_, Ok(preview))) => tournament.choose(fitted, preview, settings.metric(request))?,
            _ => tournament.refined(fitted)?.clone(),
        })
    };
    // Collapsing keeps one thread busy, so the others make and measure Preview's levels, and then refine and measure
    // Final's as they come. Each level remembers what was found.
    let mut outcomes = rayon::scope(|scope| {
        scope.spawn(|_| {
            for preview in previews().into_iter().flatten().flat_map(|outcome| &outcome.1) {
                // Held, so that a large level's is not built for each of the two.
                let _bvh = preview.bvh();
                if source.least_error(preview, &quiet).is_ok() {
                    source.fidelity(preview);
                }
            }
        });
        series(source, settings, Quality::Final, task, |outcomes| {
            if let Some((request, Ok(fitted))) = outcomes.last().cloned()
                && source.counts.triangles <= MOST_AT_ONCE
            {
                let choose = &choose;
                scope.spawn(move |_| _ = choose(request, &fitted));
            }
        })
    })?;
    for (request, level) in &mut outcomes {
        if let Ok(level) = level {
            *level = choose(*request, level)?;
        }
    }
    Ok(Chain::of(outcomes, source, settings, Quality::Final))
}
