//! Many chains at once: baking those that need it, and checking them.

mod check;
mod plan;

use std::path::Path;
use std::sync::mpsc::sync_channel;

pub use check::{Standing, check};
pub use plan::Plan;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::bake::Source;
use crate::cancel::Task;
use crate::error::FileError;
use crate::formats::{self, Import};
use crate::geometry::Aabb;
use crate::settings::Tuning;
use crate::simplify::Quality;
use crate::store::{self, Input, SaveError, Saved};

/// A bake takes about a kilobyte for each triangle. An asset with more has the machine to itself.
const MOST_TRIANGLES_IN_COMPANY: usize = 150_000;
const MOST_AT_ONCE: usize = 16;

/// Changes an asset's saved settings, given its box and its radius. Returns a line for each change.
pub type Retune<'a> = &'a (dyn Fn(&mut Tuning, Aabb, f64) -> Vec<String> + Sync);

pub struct Batch<'a> {
    pub out: Option<&'a Path>,
    pub quality: Quality,
    /// Give each top-level node a chain of its own.
    pub split: bool,
    pub overwrite: bool,
    /// 0 for one on each core.
    pub threads: usize,
    /// As [`store::find_preset`] takes it. It comes before `retune`.
    pub preset: Option<&'a str>,
    pub retune: Retune<'a>,
}

/// In place, at Final quality, with each asset's own settings.
impl Default for Batch<'_> {
    fn default() -> Self {
        Self {
            out: None,
            quality: Quality::Final,
            split: false,
            overwrite: false,
            threads: 0,
            preset: None,
            retune: &|_, _, _| Vec::new(),
        }
    }
}

/// What became of one chain. There is no plan for one that could not be read.
pub struct Outcome {
    pub plan: Option<Plan>,
    pub saved: Result<Saved, SaveError>,
}

fn pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(threads).build()
}

impl Batch<'_> {
    /// `report` gets each outcome in the order of `inputs`, with how many there are in all.
    ///
    /// Saves are made in that order too, since the first asset in a folder to ask for a texture's name gets it.
    pub fn run(
        &self,
        inputs: Vec<Result<Input, FileError>>,
        task: &Task,
        mut report: impl FnMut(Outcome, usize),
    ) -> Result<(), ThreadPoolBuildError> {
        let all = pool(self.threads)?;
        let plan = |input: Result<Input, FileError>| {
            input.and_then(|input| self.plans(input)).unwrap_or_else(|error| vec![Err(error)])
        };
        let plans: Vec<_> = pool(all.current_num_threads().min(MOST_AT_ONCE))?
            .install(|| inputs.into_par_iter().take_any_while(|_| task.check().is_ok()).flat_map_iter(plan).collect());
        let is_large = |plan: &Result<Plan, FileError>| {
            plan.as_ref().is_ok_and(|plan| plan.fresh.is_none() && plan.triangles > MOST_TRIANGLES_IN_COMPANY)
        };
        for group in plans.chunk_by(|a, b| !is_large(a) && !is_large(b)) {
            let stale: Vec<_> = group.iter().flatten().filter(|plan| plan.fresh.is_none()).collect();
            let lanes = stale.len().min(all.current_num_threads()).min(MOST_AT_ONCE);
            // A pool each, or a thread that waits within one bake would start on another, and memory would have no bound.
            let pools = (0..lanes)
                .map(|lane| pool((all.current_num_threads() + lane) / lanes))
                .collect::<Result<Vec<_>, _>>()?;
            std::thread::scope(|scope| {
                let start = |(lane, pool): (usize, ThreadPool)| {
                    let ((sender, baked), own) = (sync_channel(0), stale.iter().skip(lane).step_by(lanes));
                    scope.spawn(move || {
                        let mut last = None;
                        own.map(|plan| pool.install(|| self.bake(plan, &mut last, task)))
                            .try_for_each(|source| sender.send(source).ok())
                    });
                    baked
                };
                let lanes: Vec<_> = pools.into_iter().enumerate().map(start).collect();
                let mut turns = lanes.iter().cycle().map_while(|lane| lane.recv().ok());
                for plan in group.iter().take_while(|_| task.check().is_ok()) {
                    let saved = match plan {
                        Err(error) => Err(error.clone().into()),
                        Ok(Plan { fresh: Some(stored), .. }) => {
                            Ok(Saved { stored: stored.clone(), written: Vec::new(), removed: Vec::new() })
                        }
                        Ok(plan) => {
                            // A lane ends early only by a panic, which the scope passes on.
                            let Some(source) = turns.next() else { return };
                            let save = |source| {
                                all.install(|| {
                                    store::bake_and_save(
                                        &source,
                                        &plan.tuning,
                                        self.quality,
                                        &self.destination(&plan.input),
                                        &task.quiet(),
                                    )
                                })
                            };
                            source.map_err(SaveError::from).and_then(save)
                        }
                    };
                    report(Outcome { plan: plan.as_ref().ok().cloned(), saved }, plans.len());
                }
            });
        }
        Ok(())
    }

    /// The source, with the plan's levels in its cache. `last` spares the props of one file from each reading it.
    fn bake(
        &self,
        Plan { input, tuning, .. }: &Plan,
        last: &mut Option<Import>,
        task: &Task,
    ) -> Result<Source, FileError> {
        let located = &input.located;
        let import =
            last.take().filter(|last| last.path == located.mesh).map_or_else(|| formats::read(&located.mesh), Ok)?;
        let source = match &located.node {
            Some(node) => Source::new(last.insert(import).only(Some(node))?)?,
            None => Source::new(import)?,
        };
        // The save meets any fault of the bake again, and names it.
        _ = source.bake(&tuning.bake, self.quality, &task.quiet());
        Ok(source)
    }
}
