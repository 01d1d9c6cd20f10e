//! Makes the levels that have been decided on, each by itself unless it is chained to the one before.

use std::sync::Arc;

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_reduce::rebake::RebakeError;
use lodscope_reduce::simplify::{Quality, SimplifyOptions};
use rayon::prelude::*;

use super::cache::LevelKey;
use super::cuts::cut;
use super::level::{Goal, Level, MissedTarget};
use super::rebaker::Rebaker;
use super::reducer::{Reducer, Start};
use super::source::Source;
use super::step::Step;
use crate::settings::Technique;

const MOST_DESCENDED_IN_PREVIEW: usize = 250_000;

/// What a bake is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    /// For the window, while a slider moves. Like Preview, but it uses any better level in the cache, and so is never
    /// saved.
    Draft,
    Preview,
    Final,
}

impl Pass {
    /// Whether this is a Preview or Draft of a mesh too large to wait for Final's edge-collapse descent.
    pub(super) fn is_rough_for(self, source: &Source) -> bool {
        self != Self::Final && source.counts.triangles > MOST_DESCENDED_IN_PREVIEW
    }

    pub(super) fn quality(self) -> Quality {
        if self == Self::Final { Quality::Final } else { Quality::Preview }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Finisher<'a> {
    pub source: &'a Source,
    pub pass: Pass,
    pub task: &'a Task,
}

/// A level with its cuts applied.
pub(super) struct Finished {
    pub level: Arc<Level>,
    pub missed: Option<MissedTarget>,
    pub uncut_draw_calls: usize,
}

/// The last reduced level that saved enough, and the steps that led to it.
#[derive(Default)]
pub(super) struct Lineage {
    base: Option<Arc<Level>>,
    steps: Vec<(Goal, SimplifyOptions)>,
}

impl Finisher<'_> {
    fn reducer<'b>(&'b self, options: &'b SimplifyOptions, start: Start<'b>) -> Reducer<'b> {
        Reducer { source: self.source, options, start, quality: self.pass.quality(), task: self.task }
    }

    /// Whether each level continues from the one before, chained or not. That halves the time of a Preview.
    pub(super) fn chains_all_levels(&self) -> bool {
        self.pass == Pass::Draft || self.pass.is_rough_for(self.source)
    }

    /// Where each step's reduction starts. Steps with the same options share one descent.
    pub(super) fn starts(&self, steps: &[&Step]) -> Result<Vec<Start<'static>>, Cancelled> {
        let mut starts = vec![None; steps.len()];
        let is_due = |step: &Step| {
            self.pass == Pass::Final
                && step.technique == Technique::Reduce
                && self.source.cache.get(&LevelKey::alone(Quality::Final, step)).is_none()
        };
        for index in 0..steps.len() {
            let options = &steps[index].options;
            let shares_descent =
                |&other: &usize| starts[other].is_none() && steps[other].options == *options && is_due(steps[other]);
            let sharing = Vec::from_iter((index..steps.len()).filter(shares_descent));
            let goals = Vec::from_iter(sharing.iter().map(|&other| steps[other].goal));
            for (other, start) in sharing.into_iter().zip(self.reducer(options, Start::Source).starts(&goals)?) {
                starts[other] = Some(start);
            }
        }
        Ok(starts.into_iter().map(|start| start.unwrap_or(Start::Unknown)).collect())
    }

    pub(super) fn alone(&self, step: &Step) -> Result<Arc<Level>, RebakeError> {
        Ok(self.level(step, Start::Unknown, None)?.level)
    }

    /// Makes a step's level and applies its cuts. Pass a `lineage` if the levels are made in order and may be chained.
    pub(super) fn level(
        &self,
        step: &Step,
        start: Start,
        lineage: Option<&mut Lineage>,
    ) -> Result<Finished, RebakeError> {
        let Self { source, pass, task } = *self;
        let level = match step.technique {
            Technique::Reduce => self.reduced(step, start, lineage)?,
            _ => {
                let rebaker = |quality| Rebaker { source, step, quality, task };
                let known = (pass == Pass::Draft).then(|| rebaker(Quality::Final).known()).flatten();
                known.map_or_else(|| rebaker(pass.quality()).level(), Ok)?
            }
        };
        let (missed, uncut_draw_calls) = (level.missed(), level.counts.draw_calls);
        let level = cut(source, level, &step.cuts)?;
        Ok(Finished { level, missed, uncut_draw_calls })
    }

    /// A reduced level that takes next to no work, if there is one: Final's own for a draft, or one from a ladder.
    fn at_hand(&self, step: &Step) -> Result<Option<Arc<Level>>, Cancelled> {
        let is_draft = self.pass == Pass::Draft;
        match self.source.cache.get(&LevelKey::alone(Quality::Final, step)).filter(|_| is_draft && !step.is_chained) {
            Some(known) => Ok(Some(known)),
            None => self.reducer(&step.options, Start::Source).unfinished(step.goal, is_draft),
        }
    }

    /// Gets a draft's levels that are at hand ready to draw. They depend on no other, so all are made at once.
    pub(super) fn draft_ahead(&self, steps: &[&Step]) -> Result<(), Cancelled> {
        let is_due = |step: &&&Step| self.pass == Pass::Draft && step.technique == Technique::Reduce;
        steps.par_iter().with_max_len(1).filter(is_due).try_for_each(|step| {
            // A cut that fails is reported when the level's turn comes.
            if let Some(Ok(level)) = self.at_hand(step)?.map(|level| cut(self.source, level, &step.cuts)) {
                level.draw_mesh(self.source.bounds.center);
            }
            Ok(())
        })
    }

    fn reduced(&self, step: &Step, start: Start, lineage: Option<&mut Lineage>) -> Result<Arc<Level>, Cancelled> {
        let Self { source, pass, .. } = *self;
        let Step { goal, options, .. } = step;
        if let Some(level) = self.at_hand(step)? {
            return Ok(level);
        }
        let Some(lineage) = lineage else {
            let make = || self.reducer(options, start).level(*goal).map(Level::without_rung);
            return source.cache.get_or_make(LevelKey::alone(pass.quality(), step), make);
        };
        let goes_on = (step.is_chained || self.chains_all_levels())
            && lineage.steps.iter().all(|step| options.can_go_on_from(&step.1));
        let base = lineage.base.clone().filter(|_| goes_on);
        let steps = [if goes_on { lineage.steps.as_slice() } else { &[] }, &[(*goal, options.clone())]].concat();
        let reducer = self.reducer(options, base.as_deref().map_or(start, Start::Level));
        let level =
            source.cache.get_or_make(LevelKey::Chained(pass.quality(), steps.clone()), || reducer.level(*goal))?;
        if level.is_worthwhile(lineage.base.as_ref().map_or(source.counts, |base| base.counts)).is_ok() {
            *lineage = Lineage { base: Some(level.clone()), steps };
        }
        Ok(level)
    }
}
