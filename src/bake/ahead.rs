//! Makes the levels that a drag of Ratio or of a level's size can ask for, before it does.

use lodscope_base::cancel::Task;
use lodscope_reduce::rebake::RebakeError;

use super::decide::{BakedRange, decide};
use super::error::BakeError;
use super::finish::{Finisher, Pass};
use super::level::Goal;
use super::plan::Point;
use super::reducer::prepare_for_drags;
use super::source::Source;
use super::step::Step;
use super::survey::Surveyor;
use crate::settings::{BakeSettings, Technique};

/// Puts each point of a planned chain's curve of reduced levels in the cache, finished and measured. Those nearest to
/// the chain's own levels come first. For a chain that was read from files, this also records its descent.
///
/// It does nothing for a mesh that is too large for Preview to use the descent, whose levels would not fit the cache.
pub fn work_ahead(source: &Source, settings: &BakeSettings, task: &Task) -> Result<(), BakeError> {
    let source = source.in_build(settings.caps.compress);
    if Pass::Draft.is_rough_for(source) {
        return Ok(());
    }
    let surveyor = Surveyor { source, pass: Pass::Final, task };
    let decisions = decide(surveyor, settings, BakedRange::AsProbed)?.list;
    prepare_for_drags(source, settings, task)?;
    // Each level of a crown has a descent of its own, so all of them would keep a core busy for minutes.
    if source.has_leaf_cards() {
        return Ok(());
    }
    let steps = decisions.iter().filter(|decision| decision.reason.is_ok()).map(|decision| &decision.step);
    let planned = Vec::from_iter(steps.filter_map(|step| match step.goal {
        Goal::Planned { triangles: Some(triangles), .. } if step.technique == Technique::Reduce && !step.is_chained => {
            Some((triangles, step))
        }
        _ => None,
    }));
    // Only one descent is worked on, since few are cached.
    let Some(&(_, first)) = planned.first() else { return Ok(()) };
    let of_point = |point: &Point| {
        let ratio = |triangles: usize| triangles.max(point.triangles) as f64 / triangles.min(point.triangles) as f64;
        let alike = planned.iter().filter(|(_, step)| step.options == first.options);
        // The nearest level is the likeliest to be dragged here, so the point gets that level's cuts.
        let &(triangles, step) = alike.min_by(|a, b| ratio(a.0).total_cmp(&ratio(b.0)))?;
        let goal = Goal::Planned { triangles: Some(point.triangles), aimed_px: 0.0, metric: step.goal.metric() };
        (point.triangles < source.counts.triangles).then(|| (ratio(triangles), Step { goal, ..step.clone() }))
    };
    let mut due = Vec::from_iter(surveyor.reduced(first)?.iter().filter_map(of_point));
    due.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, step) in due {
        task.check()?;
        match (Finisher { source, pass: Pass::Final, task }).alone(&step) {
            Ok(level) => _ = source.measure(&level, task)?,
            // The bake that asks for this level reports why it cannot be made.
            Err(RebakeError::Failed(_)) => {}
            Err(RebakeError::Cancelled(cause)) => return Err(cause.into()),
        }
    }
    Ok(())
}
