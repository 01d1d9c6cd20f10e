//! The one path from a source and its settings to a measured chain.

use std::time::{Duration, Instant};

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_reduce::simplify::Quality;

use super::chain::Chain;
use super::decide::{BakedRange, Decisions, decide};
use super::error::BakeError;
use super::finish::{Finisher, Pass};
use super::fit::fitted;
use super::series::{LevelOutcome, series};
use super::source::Source;
use super::survey::Surveyor;
use super::switches::hide_switches;
use crate::settings::BakeSettings;

/// Makes the levels that `settings` ask for, and measures each against the source.
pub fn bake(source: &Source, settings: &BakeSettings, quality: Quality, task: &Task) -> Result<Chain, BakeError> {
    settings.validate_chain()?;
    let pass = if quality == Quality::Final { Pass::Final } else { Pass::Preview };
    let chain = levels(source.in_build(settings.caps.compress), settings, pass, task, &mut drop)?;
    Ok(measure(source, chain, task)?)
}

/// Makes unmeasured levels to show while a slider moves and while [`measure`] runs. They have Preview quality, or
/// better if the cache has it. `so_far` gets the chain each time that it grows.
pub fn preview(
    source: &Source,
    settings: &BakeSettings,
    task: &Task,
    mut so_far: impl FnMut(Chain),
) -> Result<Chain, BakeError> {
    // Until a platform's first level is in place, the others would be shown under the wrong numbers.
    let mut so_far = |chain| {
        if settings.caps.is_empty() {
            so_far(chain)
        }
    };
    levels(source.in_build(settings.caps.compress), settings, Pass::Draft, task, &mut so_far)
}

fn levels(
    source: &Source,
    settings: &BakeSettings,
    pass: Pass,
    task: &Task,
    so_far: &mut dyn FnMut(Chain),
) -> Result<Chain, BakeError> {
    let started = Instant::now();
    task.report(0.0, "Planning");
    let mut planning = Duration::ZERO;
    let mut made = |baked_range: BakedRange| {
        let before = Instant::now();
        let Decisions { list, passed_over } = decide(Surveyor { source, pass, task }, settings, baked_range)?;
        planning += before.elapsed();
        let chain = |outcomes: &[LevelOutcome]| Chain::of(outcomes.to_vec(), source, settings, pass.quality());
        let mut chain =
            chain(&series(Finisher { source, pass, task }, settings, &list, |outcomes| so_far(chain(outcomes)))?);
        chain.passed_over.splice(..0, passed_over);
        Ok::<_, BakeError>(chain)
    };
    let mut chain = made(BakedRange::AsProbed)?;
    // If the probe was too optimistic, baked levels are dropped and a finer level is drawn in their place. A plan that
    // bakes only for tiny sizes may then be cheaper.
    if pass == Pass::Final && chain.loses_baked_levels(source) {
        let mut reduced = made(BakedRange::TinyOnly)?;
        if reduced.mean_cost(source) < chain.mean_cost(source) {
            reduced.passed_over.push("Baked levels were made, and did not look right at all their sizes.".to_owned());
            chain = reduced;
        }
    }
    if !settings.caps.is_empty() {
        let bake_alone = |settings: &BakeSettings| levels(source, settings, pass, task, &mut drop);
        chain = fitted(Finisher { source, pass, task }, settings, chain, &bake_alone)?;
    }
    chain.times = Some([source.preparing, planning, started.elapsed() - planning]);
    Ok(chain)
}

/// Measures a chain's levels, removes the planned ones that turn out not to be needed, and hides the others' switches.
pub fn measure(source: &Source, chain: Chain, task: &Task) -> Result<Chain, Cancelled> {
    let source = source.in_build(chain.is_compressed);
    for (step, level) in chain.levels().enumerate().filter(|(_, level)| level.measured().is_none()) {
        task.report(0.5 + 0.5 * step as f32 / chain.entries.len() as f32, format!("Measuring level {}", step + 1));
        source.measure(level, task)?;
    }
    // A sketch's errors are too rough to say which levels Final will keep.
    if chain.levels().any(|level| level.made.is_sketch) {
        return Ok(chain);
    }
    let mut chain = chain.pruned(source);
    if chain.quality == Quality::Final {
        hide_switches(&mut chain, source);
    }
    Ok(chain)
}
