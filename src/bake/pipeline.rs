//! The one path from a source and its settings to a measured chain.

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_reduce::simplify::Quality;

use super::chain::Chain;
use super::series::{BakeError, LevelOutcome, series};
use super::source::Source;
use crate::settings::BakeSettings;

/// Above this many triangles, making one level and measuring another take turns, to save memory.
const MOST_AT_ONCE: usize = 600_000;

/// Makes the levels that `settings` ask for, and measures each against the source.
pub fn bake(source: &Source, settings: &BakeSettings, quality: Quality, task: &Task) -> Result<Chain, BakeError> {
    settings.validate_chain()?;
    let chain = match quality {
        Quality::Preview => preview(source, settings, task, drop)?,
        Quality::Final => finalize(source, settings, task)?,
    };
    Ok(measure(source, chain, task)?)
}

/// The first half of a Preview bake, whose levels can be looked at while [`measure`] runs.
/// `so_far` gets the chain each time that it has grown.
pub fn preview(
    source: &Source,
    settings: &BakeSettings,
    task: &Task,
    mut so_far: impl FnMut(Chain),
) -> Result<Chain, BakeError> {
    let chain = |outcomes: &[LevelOutcome]| Chain::of(outcomes.to_vec(), source, settings, Quality::Preview);
    Ok(chain(&series(source, settings, Quality::Preview, task, |outcomes| so_far(chain(outcomes)))?))
}

/// The second half, which may find that a planned level is not needed.
pub fn measure(source: &Source, chain: Chain, task: &Task) -> Result<Chain, Cancelled> {
    for (step, level) in chain.levels().enumerate().filter(|(_, level)| level.measured().is_none()) {
        task.report(0.5 + 0.5 * step as f32 / chain.entries.len() as f32, format!("Measuring level {}", step + 1));
        source.measure(level, task)?;
    }
    Ok(chain.pruned(source))
}

fn finalize(source: &Source, settings: &BakeSettings, task: &Task) -> Result<Chain, BakeError> {
    let chain = |outcomes: &[LevelOutcome]| Chain::of(outcomes.to_vec(), source, settings, Quality::Final);
    let quiet = &task.quiet();
    // Parts of each job run on one thread, so a level is measured while the next is made. It remembers the result.
    let outcomes = rayon::scope(|scope| {
        series(source, settings, Quality::Final, task, |outcomes| {
            let latest = chain(outcomes)
                .entries
                .pop()
                .filter(|entry| Some(entry.request) == outcomes.last().map(|own| own.request));
            if let Some(entry) = latest.filter(|_| source.counts.triangles <= MOST_AT_ONCE) {
                scope.spawn(move |_| _ = source.measure(&entry.level, quiet));
            }
        })
    })?;
    Ok(chain(&outcomes))
}
