//! Keeps a chain in step with its settings, in the background.

use std::sync::Arc;

use crate::bake::{Chain, Level, Source};
use crate::cancel::{Cancelled, Progress, Task};
use crate::flat::Flat;
use crate::jobs::{Job, Panicked, Wake};
use crate::settings::BakeSettings;

/// A chain that is ready to draw.
#[derive(Clone)]
pub struct Baked {
    /// None before the first bake, when there is only the source.
    pub settings: Option<BakeSettings>,
    pub chain: Chain,
    /// One for each level, the source first.
    pub flats: Vec<Arc<Flat>>,
}

impl Baked {
    pub fn source_only(source: &Source) -> Self {
        let flat = Flat::new(source.asset(), source.asset().rest_pose(), source.bounds.center);
        Self { settings: None, chain: Chain::default(), flats: vec![Arc::new(flat)] }
    }

    /// A level that has not changed keeps its flat form, and so its place on the GPU.
    fn followed_by(&self, source: &Source, settings: BakeSettings, task: &Task) -> Result<Self, Cancelled> {
        let chain = source.simplify(&settings, task)?;
        let flat = |level: &Arc<Level>| match self.chain.levels().position(|old| Arc::ptr_eq(old, level)) {
            Some(index) => self.flats[index + 1].clone(),
            None => Arc::new(Flat::new(&level.asset, level.asset.rest_pose(), source.bounds.center)),
        };
        let flats = [self.flats[0].clone()].into_iter().chain(chain.levels().map(flat)).collect();
        Ok(Self { settings: Some(settings), chain, flats })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum BakeState {
    UpToDate,
    Working(Progress),
    /// By the user or by a fault. It starts again at the next change.
    Stopped,
}

pub struct Baking {
    /// The newest levels, which may not have been measured yet.
    latest: Baked,
    /// The newest levels that have been.
    measured: Baked,
    running: Option<Running>,
    stopped_at: Option<BakeSettings>,
}

struct Running {
    settings: BakeSettings,
    job: Job<Result<Baked, Cancelled>>,
}

impl Baking {
    pub fn new(source_only: Baked) -> Self {
        Self { latest: source_only.clone(), measured: source_only, running: None, stopped_at: None }
    }

    pub fn latest(&self) -> &Baked {
        &self.latest
    }

    pub fn measured(&self) -> &Baked {
        &self.measured
    }

    pub fn state(&self) -> BakeState {
        match (&self.running, &self.stopped_at) {
            (Some(running), _) => BakeState::Working(running.job.progress()),
            (None, Some(_)) => BakeState::Stopped,
            (None, None) => BakeState::UpToDate,
        }
    }

    pub fn stop(&mut self, wanted: &BakeSettings) {
        self.running = None;
        self.stopped_at = Some(wanted.clone());
    }

    pub fn resume(&mut self) {
        self.stopped_at = None;
    }

    /// Takes in what has been finished, and starts what is due.
    pub fn update(
        &mut self,
        source: &Arc<Source>,
        wanted: &BakeSettings,
        is_dragging: bool,
        wake: &Wake,
    ) -> Result<(), Panicked> {
        if let Some(outcome) = self.running.as_ref().and_then(|running| running.job.poll()) {
            self.running = None;
            if let Ok(baked) = outcome.inspect_err(|_| self.stop(wanted))? {
                self.latest = baked;
            }
        }
        if self.latest.chain.errors().is_some() {
            self.measured.clone_from(&self.latest);
        }
        self.stopped_at.take_if(|stopped| stopped != wanted);
        // During a drag a bake may finish simplifying. If every move cancelled it, nothing would ever be seen.
        let latest = self.latest.settings.as_ref();
        self.running
            .take_if(|running| running.settings != *wanted && (!is_dragging || latest == Some(&running.settings)));

        let is_simplified = latest == Some(wanted);
        if self.running.is_some()
            || self.stopped_at.is_some()
            || (is_simplified && self.latest.chain.errors().is_some())
        {
            return Ok(());
        }
        let (source, settings, latest) = (source.clone(), wanted.clone(), self.latest.clone());
        let job = Job::spawn(wake, move |task| match is_simplified {
            true => source.measure(&latest.chain, task).map(|()| latest),
            false => latest.followed_by(&source, settings, task),
        });
        self.running = Some(Running { settings: wanted.clone(), job });
        Ok(())
    }
}
