//! Keeps a chain in step with its settings, in the background: Preview's shapes, then their errors, then Final.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::Drawn;
use crate::bake::settings::BakeSettings;
use crate::bake::{BakeError, Chain, Level, Source};
use crate::base::cancel::Progress;
use crate::base::jobs;
use crate::base::jobs::{Job, Wake};
use crate::reduce::simplify::Quality;

/// A larger mesh gets Final only when that is asked for, since it takes minutes and twice Preview's memory.
const MOST_FINALIZED_UNASKED: usize = 2_000_000;

/// A chain that is ready to draw.
#[derive(Clone)]
pub struct Baked {
    /// None before the first bake, when there is only the source.
    pub settings: Option<BakeSettings>,
    pub chain: Chain,
    /// One for each level, the source first.
    pub drawn: Vec<Drawn>,
    /// How many of the first levels are from a newer bake, which is still at work on the rest.
    pub early: usize,
}

impl Baked {
    pub fn source_only(source: &Source) -> Self {
        Self { settings: None, chain: Chain::empty(), drawn: vec![Drawn::source(source)], early: 0 }
    }

    /// A level that has not changed keeps its flat form, and so its place on the GPU.
    fn followed_by(&self, source: &Source, settings: BakeSettings, chain: Chain) -> Self {
        let draw = |level: &Arc<Level>| match self.chain.levels().position(|old| Arc::ptr_eq(old, level)) {
            Some(index) => self.drawn[index + 1].clone(),
            None => Drawn::level(source, level),
        };
        let drawn = [self.drawn[0].clone()].into_iter().chain(chain.levels().map(draw)).collect();
        Self { settings: Some(settings), chain, drawn, early: 0 }
    }

    /// With the first levels of a newer bake in the places of its own.
    fn begun_with(&self, newer: &Self) -> Self {
        let (early, mut mixed) = (newer.chain.links.len(), self.clone());
        mixed.chain.links.splice(..early.min(self.chain.links.len()), newer.chain.links.iter().cloned());
        mixed.drawn.splice(..newer.drawn.len().min(self.drawn.len()), newer.drawn.iter().cloned());
        Self { early, ..mixed }
    }

    /// What is still to be done for these settings.
    fn next_stage(&self, wanted: &BakeSettings) -> Option<Stage> {
        match self.chain.quality {
            _ if self.settings.as_ref() != Some(wanted) => Some(Stage::Simplify),
            _ if !self.chain.is_measured() => Some(Stage::Measure),
            Quality::Preview => Some(Stage::Finalize),
            Quality::Final => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Simplify,
    Measure,
    Finalize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum BakeState {
    /// Nothing runs. Final may be waiting for a slider to rest.
    Idle,
    Working(Progress),
    /// By the user or by a fault. It starts again at the next change.
    Stopped,
    /// Final is all that is left, and the mesh is too large to start that unasked.
    Waiting,
}

/// What else is going on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    None,
    Dragging,
    /// The save makes Final itself, and leaves its levels in the cache.
    Saving,
}

pub struct Baking {
    /// The newest levels, which may not have been measured yet.
    latest: Baked,
    /// The newest levels that have been.
    measured: Baked,
    running: Option<Running>,
    stopped_at: Option<BakeSettings>,
    is_waiting: bool,
    /// For the present settings.
    is_final_asked_for: bool,
}

struct Running {
    settings: BakeSettings,
    stage: Stage,
    job: Job<Result<Baked, BakeError>>,
    /// The levels that it has so far.
    beginnings: Receiver<Baked>,
    mixed: Option<Baked>,
}

impl Baking {
    pub fn new(source_only: Baked) -> Self {
        Self {
            latest: source_only.clone(),
            measured: source_only,
            running: None,
            stopped_at: None,
            is_waiting: false,
            is_final_asked_for: false,
        }
    }

    /// What to show.
    pub fn latest(&self) -> &Baked {
        self.running.as_ref().and_then(|running| running.mixed.as_ref()).unwrap_or(&self.latest)
    }

    pub fn measured(&self) -> &Baked {
        &self.measured
    }

    pub fn state(&self) -> BakeState {
        match (&self.running, &self.stopped_at) {
            (Some(running), _) => BakeState::Working(running.job.progress()),
            (None, Some(_)) => BakeState::Stopped,
            (None, None) if self.is_waiting => BakeState::Waiting,
            (None, None) => BakeState::Idle,
        }
    }

    pub fn stop(&mut self, wanted: &BakeSettings) {
        self.running = None;
        self.stopped_at = Some(wanted.clone());
    }

    pub fn resume(&mut self) {
        (self.stopped_at, self.is_final_asked_for) = (None, true);
    }

    /// Takes in what has been finished, and starts what is due. An error is a message for the user.
    pub fn update(
        &mut self,
        source: &Arc<Source>,
        wanted: &BakeSettings,
        activity: Activity,
        wake: &Wake,
    ) -> Result<(), String> {
        if let Some(outcome) = self.running.as_ref().and_then(|running| running.job.poll()) {
            self.running = None;
            let outcome = jobs::or_message(outcome);
            self.latest = outcome.inspect_err(|_| self.stop(wanted))?;
        }
        if let Some(running) = &mut self.running
            && let Some(beginning) = running.beginnings.try_iter().last()
        {
            running.mixed = Some(self.latest.begun_with(&beginning));
        }
        if self.latest.chain.is_measured() {
            self.measured.clone_from(&self.latest);
        }
        self.stopped_at.take_if(|stopped| stopped != wanted);
        self.running.take_if(|running| match (running.stage, activity) {
            // If every move of a slider cancelled this, nothing would be seen until it came to rest.
            (Stage::Simplify, Activity::Dragging) => false,
            (Stage::Finalize, Activity::Saving) => true,
            _ => running.settings != *wanted,
        });

        let next = self.latest.next_stage(wanted);
        self.is_final_asked_for =
            activity == Activity::Saving || (self.is_final_asked_for && next != Some(Stage::Simplify));
        self.is_waiting = next == Some(Stage::Finalize)
            && source.counts.triangles > MOST_FINALIZED_UNASKED
            && !self.is_final_asked_for;
        let is_due = |stage: &Stage| {
            self.running.is_none()
                && !self.is_waiting
                && self.stopped_at.is_none()
                && (*stage != Stage::Finalize || activity == Activity::None)
        };
        let Some(stage) = next.filter(is_due) else { return Ok(()) };
        let (source, settings, latest) = (source.clone(), wanted.clone(), self.latest.clone());
        let ((sender, beginnings), wake_early) = (channel(), wake.clone());
        let job = Job::spawn(wake, move |task| {
            let mut known = latest.clone();
            let show_early = |chain| {
                let beginning = known.followed_by(&source, settings.clone(), chain);
                known = latest.begun_with(&beginning);
                sender.send(beginning).inspect(|()| wake_early()).ok();
            };
            let chain = match stage {
                Stage::Simplify => crate::bake::preview(&source, &settings, task, show_early)?,
                Stage::Measure => crate::bake::measure(&source, &latest.chain, task).map(|()| latest.chain.clone())?,
                Stage::Finalize => crate::bake::bake(&source, &settings, Quality::Final, task)?,
            };
            Ok(known.followed_by(&source, settings, chain))
        });
        self.running = Some(Running { settings: wanted.clone(), stage, job, beginnings, mixed: None });
        Ok(())
    }
}
