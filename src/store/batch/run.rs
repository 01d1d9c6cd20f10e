//! Bakes a batch. One thread locks and reads the stale chains in order, lanes (small thread pools) bake them, and the
//! calling thread saves them in order.
//!
//! The fixed order makes the output identical on any number of threads, since the first chain to ask for a texture's
//! name gets it. It also prevents deadlock between runs: a run never waits for a lock while it holds a later one.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;

use lodscope_bake::{Chain, Source};
use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_base::lanes::{Lanes, pool};
use lodscope_formats as formats;
use lodscope_formats::Import;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError};

use super::plan::{Assessment, Batch, Plan};
use crate::manifest::SourceFacts;
use crate::{Destination, Hashes, Input, Lock, Neighbours, Retired, SaveError, Saved, Stored, Work};

/// An asset with more triangles than this is baked alone, since a bake takes about a kilobyte per triangle.
const MAX_CONCURRENT_TRIANGLES: usize = 150_000;
const MAX_CONCURRENT_CHAINS: usize = 16;

pub enum Done {
    /// A chain that was saved or skipped. `times` has the bake's timings, as lines of text.
    Chain { saved: Box<Saved>, plan: Box<Plan>, times: Vec<String> },
    /// A chain that was removed because its source is gone.
    Retired { retired: Box<Retired>, removed: Vec<String> },
}

/// What became of one chain.
pub type BatchOutcome = Result<Done, SaveError>;

fn skipped(stored: Stored, plan: Box<Plan>) -> BatchOutcome {
    let saved = Saved { stored, written: Vec::new(), removed: Vec::new(), was_baked: false }.into();
    Ok(Done::Chain { saved, plan, times: Vec::new() })
}

/// Turns a panic in `work` into an error for the asset at `path`, so that the other assets carry on.
fn isolated<T>(path: &Path, work: impl FnOnce() -> Result<T, SaveError>) -> Result<T, SaveError> {
    lodscope_base::jobs::caught(work).unwrap_or_else(|cause| Err(SaveError::Internal { path: path.to_owned(), cause }))
}

/// Bakes and saves the stale chains. `report` gets each outcome in the order of `work`.
pub fn run(
    batch: &Batch,
    work: Vec<Result<Work, FileError>>,
    task: &Task,
    mut report: impl FnMut(BatchOutcome),
) -> Result<(), ThreadPoolBuildError> {
    let all_threads = pool(batch.threads)?;
    let threads = all_threads.current_num_threads();
    let hashes = Hashes::default();
    let settle = |work: &Result<Work, FileError>| match work {
        Ok(work) if task.check().is_ok() => {
            isolated(work.mesh(), || Ok(skip_all(batch, work, &hashes))).unwrap_or_else(|error| Some(vec![Err(error)]))
        }
        Ok(_) => Some(Vec::new()),
        Err(error) => Some(vec![Err(error.clone().into())]),
    };
    let settled: Vec<_> = pool(threads.min(MAX_CONCURRENT_CHAINS))?.install(|| work.par_iter().map(settle).collect());

    let stale = work.iter().zip(&settled).filter(|(_, settled)| settled.is_none());
    let most_chains =
        |work: &Result<Work, FileError>| if let Ok(Work::Split(_)) = work { MAX_CONCURRENT_CHAINS } else { 1 };
    let lanes =
        Lanes::new(threads, stale.map(|(work, _)| most_chains(work)).sum::<usize>().min(MAX_CONCURRENT_CHAINS))?;
    let manifests = work.iter().flatten().flat_map(Work::known).map(|input| input.manifest_path.as_path());
    let neighbours = Neighbours::of_run(manifests);
    let is_single_chain = matches!(work[..], [Ok(Work::Chain(_))]);
    let context =
        Context { is_single_chain, batch, task, hashes: &hashes, neighbours: &neighbours, all_threads: &all_threads };

    std::thread::scope(|scope| {
        let (turns, in_order) = channel();
        let mut dispatcher = Dispatcher { context, scope, lanes, turns, last_read: None };
        let work = &work;
        scope.spawn(move || {
            for (work, settled) in work.iter().zip(settled).take_while(|_| task.check().is_ok()) {
                for outcome in settled.unwrap_or_else(|| work.iter().flat_map(|work| dispatcher.start(work)).collect())
                {
                    dispatcher.queue(|| outcome);
                }
            }
        });
        for turn in in_order {
            if task.check().is_ok() {
                report(turn());
            }
        }
    });
    Ok(())
}

/// The outcomes, if every chain of `work` is up to date. Takes no lock, so it works in a read-only folder.
fn skip_all(batch: &Batch, work: &Work, hashes: &Hashes) -> Option<Vec<BatchOutcome>> {
    if work.known().iter().any(|input| Lock::is_chain_taken(&input.manifest_path)) {
        return None;
    }
    let skip = |(_, assessment)| match assessment {
        Ok(Assessment::UpToDate(stored, plan)) if plan.is_recorded_in(&stored) => Some(skipped(*stored, plan)),
        _ => None,
    };
    batch.assess_all(work, hashes)?.into_iter().map(skip).collect()
}

#[derive(Clone, Copy)]
struct Context<'a> {
    batch: &'a Batch<'a>,
    task: &'a Task,
    hashes: &'a Hashes,
    neighbours: &'a Neighbours,
    all_threads: &'a ThreadPool,
    /// The run has only one chain, so that chain's progress is reported as the run's.
    is_single_chain: bool,
}

impl Context<'_> {
    fn bake(self, input: &Input, import: Import) -> Result<(Source, Plan, Chain), SaveError> {
        let path = &input.manifest_path;
        let source = Source::new(import)?;
        let plan = self.batch.plan(input, SourceFacts::of(&source.import, source.aabb), source.bounds.radius)?;
        crate::require_storable(path, source.import.files().into_iter().chain(plan.tuning.bake.hand_made_files()))?;
        let settings = plan.tuning.bake_settings(source.bounds.radius);
        let task = if self.is_single_chain { self.task.clone() } else { self.task.quiet() };
        let chain = lodscope_bake::bake(&source, &settings, self.batch.quality, &task);
        let chain = chain.map_err(|error| error.in_file(path))?;
        Ok((source, plan, chain))
    }

    fn save(self, input: &Input, (source, plan, chain): (Source, Plan, Chain)) -> BatchOutcome {
        let destination =
            Destination { overwrite: self.batch.overwrite, neighbours: Some(self.neighbours), ..input.destination() };
        let saved = self.all_threads.install(|| crate::save(&source, &plan.tuning, &chain, &destination, self.task))?;
        Ok(Done::Chain { saved: saved.into(), plan: plan.into(), times: chain.time_lines() })
    }
}

/// The last step of one chain, such as its save. The calling thread runs these in order.
type Turn<'scope> = Box<dyn FnOnce() -> BatchOutcome + Send + 'scope>;

struct Dispatcher<'scope, 'env> {
    context: Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    lanes: Lanes,
    turns: Sender<Turn<'scope>>,
    /// The last file of several props that was read, cached so that it is read once for all its props.
    last_read: Option<Import>,
}

impl<'scope> Dispatcher<'scope, '_> {
    fn queue(&self, turn: impl FnOnce() -> BatchOutcome + Send + 'scope) {
        // Sending fails only if the receiving thread has panicked.
        _ = self.turns.send(Box::new(turn));
    }

    /// Queues a turn for each of the work's chains. Returns an error that stops all of them, if there is one.
    fn start(&mut self, work: &Work) -> Option<BatchOutcome> {
        let started = isolated(work.mesh(), || match work {
            Work::Chain(input) => self.start_chain(input),
            Work::Gone(_, retired) => self.retire(Retired::clone(retired)),
            Work::Split(split) => {
                // Wait for a free lane before reading, since the mesh takes memory too.
                drop(self.lanes.take());
                let props = split.props(self.read_props(&split.mesh)?);
                for input in
                    props.present.into_iter().take_while(|_| self.context.task.check().is_ok()).collect::<Vec<_>>()
                {
                    if let Err(error) = isolated(&split.mesh, || self.start_chain(&input?)) {
                        self.queue(|| Err(error));
                    }
                }
                props.gone.into_iter().try_for_each(|retired| self.retire(retired))
            }
        });
        started.err().map(Err)
    }

    fn read_props(&mut self, mesh: &Path) -> Result<&Import, FileError> {
        let known = self.last_read.take().filter(|last| last.path == mesh);
        Ok(self.last_read.insert(known.map_or_else(|| formats::read(mesh), Ok)?))
    }

    fn retire(&self, retired: Retired) -> Result<(), SaveError> {
        let Context { task, neighbours, .. } = self.context;
        let lock = Lock::chain(&retired.stored.path, task)?;
        self.queue(move || {
            let removed = isolated(&retired.stored.path, || Ok(retired.remove(neighbours, task)?));
            drop(lock);
            retired.remove_empty_folders();
            Ok(Done::Retired { removed: removed?, retired: retired.into() })
        });
        Ok(())
    }

    fn start_chain(&mut self, input: &Input) -> Result<(), SaveError> {
        let context @ Context { batch, task, hashes, .. } = self.context;
        task.check().map_err(|cause| FileError::new(&input.manifest_path, cause))?;
        crate::require_storable(&input.manifest_path, [input.located.require_mesh()?])?;
        let mut lanes = vec![self.lanes.take()];
        let lock = Lock::chain(&input.manifest_path, task)?;
        crate::finish_interrupted(&input.manifest_path, task)?;
        // Another run may have saved the chain while this one waited for the lock.
        let input = input.refreshed()?;
        hashes.forget_outputs();
        if let Ok(Assessment::UpToDate(stored, plan)) = batch.assess(&input, hashes)
            && plan.is_recorded_in(&stored)
        {
            self.queue(|| skipped(*stored, plan));
            return Ok(());
        }
        let mesh: PathBuf = input.located.mesh.clone();
        let import = match &input.located.node {
            Some(node) => self.read_props(&mesh)?.only(Some(node))?,
            None => {
                self.last_read = None;
                lanes[0].pool().install(|| formats::read(&mesh))?
            }
        };
        let is_large = import.asset.counts().triangles > MAX_CONCURRENT_TRIANGLES;
        if is_large {
            lanes.extend(self.lanes.take_the_rest());
        }
        // The chain holds its lanes until it is saved, so that baked chains do not pile up in memory.
        let baking = self.scope.spawn({
            let input = input.clone();
            move || {
                let pool = if is_large { context.all_threads } else { lanes[0].pool() };
                (isolated(&input.located.mesh, || pool.install(|| context.bake(&input, import))), lanes)
            }
        });
        self.queue(move || {
            let (baked, lanes) = baking.join().expect("its panics are caught");
            let outcome = isolated(&mesh, || context.save(&input, baked?));
            drop((lock, lanes));
            outcome
        });
        Ok(())
    }
}
