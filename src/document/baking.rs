//! Keeps a chain in step with its settings, in the background: Preview's shapes, then their errors, then Final.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use lodscope_bake::settings::BakeSettings;
use lodscope_bake::{BakeError, Chain, ChainEntry, Level, Source, StaticSaving};
use lodscope_base::cancel::Progress;
use lodscope_base::jobs;
use lodscope_base::jobs::{Job, Wake};
use lodscope_reduce::simplify::Quality;

use super::DrawableLevel;
use super::idle_work::IdleWork;

/// A mesh with more triangles gets a Final bake only on request: it takes minutes and twice Preview's memory.
const MAX_AUTO_FINAL_TRIANGLES: usize = 2_000_000;
/// During a drag, an outdated bake that has given its first levels is cancelled after this long. Its last levels may
/// have textures to bake.
const MAX_DRAG_WAIT: Duration = Duration::from_millis(400);

/// A chain that is ready to draw.
#[derive(Clone)]
pub struct DrawableChain {
    /// The settings that made the chain. None before the first bake, and after a bake that was cut short.
    pub settings: Option<BakeSettings>,
    pub chain: Chain,
    /// One for each level, the source first.
    pub drawn: Vec<DrawableLevel>,
    /// How many of the first levels are from a newer bake, which is still at work on the rest.
    pub early: usize,
    /// One for each level after the source. Empty until all are measured.
    pub footprints: Vec<Footprint>,
    /// What marking the asset as static would save. None until the levels are measured, or if it would save nothing.
    pub static_saving: Option<StaticSaving>,
}

/// A level's texture memory and its size on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// The GPU memory of the textures that the level adds.
    pub texture_bytes: usize,
    /// The size of the level's file and of the textures that it adds.
    pub file_bytes: usize,
}

impl Footprint {
    fn of(
        (entry, drawn): (&ChainEntry, &DrawableLevel),
        source: &Source,
        settings: &BakeSettings,
        texture_bytes: usize,
    ) -> Self {
        let level = &entry.level;
        let own_images =
            level.asset.images_not_in(Some(source.asset())).filter(|_| texture_bytes > 0).map(|bytes| bytes.len());
        let file_bytes =
            drawn.file_bytes(settings.format(entry.request), settings.caps.compress) + own_images.sum::<usize>();
        Self { texture_bytes, file_bytes }
    }
}

impl DrawableChain {
    pub fn source_only(source: &Source) -> Self {
        Self {
            settings: None,
            chain: Chain::empty(),
            drawn: vec![DrawableLevel::source(source)],
            early: 0,
            footprints: Vec::new(),
            static_saving: None,
        }
    }

    /// Makes `chain` drawable. An unchanged level keeps its draw mesh, so it is not uploaded to the GPU again.
    pub fn followed_by(&self, source: &Source, settings: BakeSettings, chain: Chain) -> Self {
        let draw = |level: &Arc<Level>| match self.chain.levels().position(|old| Arc::ptr_eq(old, level)) {
            Some(index) => self.drawn[index + 1].clone(),
            None => DrawableLevel::level(source, level),
        };
        let drawn = Vec::from_iter([self.drawn[0].clone()].into_iter().chain(chain.levels().map(draw)));
        let measured =
            chain.entries.iter().zip(&drawn[1..]).zip(chain.texture_bytes(source)).filter(|_| chain.is_measured());
        let footprints =
            measured.map(|(level, texture_bytes)| Footprint::of(level, source, &settings, texture_bytes)).collect();
        // Keep the previous saving until the new levels are measured, so that it does not blink while a slider moves.
        let static_saving =
            if chain.is_measured() { chain.static_saving(source, &settings) } else { self.static_saving };
        Self { settings: Some(settings), chain, drawn, early: 0, footprints, static_saving }
    }

    /// This chain, with its first levels replaced by those that a newer bake has finished.
    fn with_first_levels_of(&self, newer: &Self) -> Self {
        let early = newer.chain.entries.len();
        let mut mixed = self.clone();
        mixed.chain.entries.splice(..early.min(self.chain.entries.len()), newer.chain.entries.iter().cloned());
        mixed.drawn.splice(..newer.drawn.len().min(self.drawn.len()), newer.drawn.iter().cloned());
        Self { early, footprints: Vec::new(), ..mixed }
    }

    /// What is still to be done for these settings.
    fn next_stage(&self, wanted: &BakeSettings) -> Option<BakeStage> {
        match self.chain.quality {
            _ if self.settings.as_ref() != Some(wanted) => Some(BakeStage::Simplify),
            // Finishing a level of the recorded descent takes no longer than measuring it unfinished would.
            _ if self.chain.levels().any(|level| level.measured().is_none() && !level.is_unfinished()) => {
                Some(BakeStage::Measure)
            }
            Quality::Preview => Some(BakeStage::Finalize),
            Quality::Final => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BakeStage {
    Simplify,
    Measure,
    Finalize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum BakeState {
    Idle,
    Working(Progress),
    /// Stopped by the user or by an error. Baking starts again at the next change of the settings.
    Stopped,
    /// Only the Final bake is left, and the mesh is too large to start it automatically.
    Waiting,
}

/// What the user is doing, which decides whether a running bake is cancelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    None,
    Dragging,
    /// A save runs the Final bake itself, and leaves its levels in the cache.
    Saving,
}

pub struct Baking {
    /// The newest levels, which may not have been measured yet.
    latest: DrawableChain,
    /// The newest measured levels.
    measured: DrawableChain,
    running: Option<RunningBake>,
    stopped_at: Option<BakeSettings>,
    is_waiting: bool,
    /// Whether Final was requested for the present settings.
    is_final_asked_for: bool,
    idle_work: Option<IdleWork>,
}

struct RunningBake {
    settings: BakeSettings,
    stage: BakeStage,
    job: Job<Result<DrawableChain, BakeError>>,
    /// The levels that the bake has finished so far.
    partial_chains: Receiver<DrawableChain>,
    mixed: Option<DrawableChain>,
    started: Instant,
}

impl Baking {
    pub fn new(source_only: DrawableChain) -> Self {
        Self {
            latest: source_only.clone(),
            measured: source_only,
            running: None,
            stopped_at: None,
            is_waiting: false,
            is_final_asked_for: false,
            idle_work: None,
        }
    }

    /// The newest levels, including those that a running bake has finished.
    pub fn latest(&self) -> &DrawableChain {
        self.running.as_ref().and_then(|running| running.mixed.as_ref()).unwrap_or(&self.latest)
    }

    pub fn measured(&self) -> &DrawableChain {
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

    /// Whether the levels for the next drag are still being made. Nobody waits for those.
    pub fn is_working_ahead(&self) -> bool {
        self.idle_work.as_ref().is_some_and(IdleWork::is_running)
    }

    pub fn stop(&mut self, wanted: &BakeSettings) {
        self.running = None;
        self.stopped_at = Some(wanted.clone());
    }

    pub fn resume(&mut self) {
        self.stopped_at = None;
        self.is_final_asked_for = true;
    }

    /// Collects finished work, and starts the next stage. An error is a message for the user.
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
            && let Some(partial) = running.partial_chains.try_iter().last()
        {
            running.mixed = Some(self.latest.with_first_levels_of(&partial));
        }
        if self.latest.chain.is_measured() {
            self.measured.clone_from(&self.latest);
        }
        self.stopped_at.take_if(|stopped| stopped != wanted);
        let cancelled = self.running.take_if(|running| match (running.stage, activity) {
            // If every move of a slider cancelled the bake, nothing would be seen until the slider came to rest.
            (BakeStage::Simplify, Activity::Dragging) => {
                running.settings != *wanted && running.mixed.is_some() && running.started.elapsed() > MAX_DRAG_WAIT
            }
            (BakeStage::Finalize, Activity::Saving) => true,
            _ => running.settings != *wanted,
        });
        if let Some(mixed) = cancelled.and_then(|running| running.mixed).filter(|_| activity == Activity::Dragging) {
            self.latest = DrawableChain { settings: None, ..mixed };
        }

        let next = self.latest.next_stage(wanted);
        self.is_final_asked_for =
            activity == Activity::Saving || (self.is_final_asked_for && next != Some(BakeStage::Simplify));
        self.is_waiting = next == Some(BakeStage::Finalize)
            && source.counts.triangles > MAX_AUTO_FINAL_TRIANGLES
            && !self.is_final_asked_for;
        let is_idle = next.is_none() && activity == Activity::None;
        self.idle_work.take_if(|work| work.settings != *wanted || (work.is_running() && !is_idle));
        if is_idle {
            let work = self.idle_work.get_or_insert_with(|| IdleWork::start(source, wanted, wake));
            work.update().map_err(|fault| fault.to_string())?;
        }
        let is_due = |stage: &BakeStage| {
            self.running.is_none()
                && !self.is_waiting
                && self.stopped_at.is_none()
                && (*stage != BakeStage::Finalize || activity != Activity::Saving)
        };
        let Some(stage) = next.filter(is_due) else { return Ok(()) };
        let source = source.clone();
        let settings = wanted.clone();
        let latest = self.latest.clone();
        let (sender, partial_chains) = channel();
        let wake_early = wake.clone();
        let job = Job::spawn(wake, move |task| {
            let mut known = latest.clone();
            let show_early = |chain| {
                let partial = known.followed_by(&source, settings.clone(), chain);
                known = latest.with_first_levels_of(&partial);
                if sender.send(partial).is_ok() {
                    wake_early();
                }
            };
            let chain = match stage {
                BakeStage::Simplify => lodscope_bake::preview(&source, &settings, task, show_early)?,
                BakeStage::Measure => lodscope_bake::measure(&source, latest.chain.clone(), task)?,
                BakeStage::Finalize => {
                    let chain = lodscope_bake::bake(&source, &settings, Quality::Final, task)?;
                    lodscope_bake::prepare_for_drags(&source, &settings, task)?;
                    chain
                }
            };
            Ok(known.followed_by(&source, settings, chain))
        });
        self.running = Some(RunningBake {
            settings: wanted.clone(),
            stage,
            job,
            partial_chains,
            mixed: None,
            started: Instant::now(),
        });
        Ok(())
    }
}
