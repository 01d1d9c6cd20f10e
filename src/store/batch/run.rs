//! Bakes a batch. One thread locks and reads the stale chains in order, lanes bake them, and the caller saves them in
//! order.
//!
//! The order makes the bytes the same on any number of threads, since the first chain to ask for a texture's name gets
//! it. It also keeps two runs from waiting for each other: a run never waits for a lock while it holds a later one.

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

/// A bake takes about a kilobyte for each triangle. An asset with more has the machine to itself.
const MOST_TRIANGLES_IN_COMPANY: usize = 150_000;
const MOST_AT_ONCE: usize = 16;

pub enum Done {
    /// `times` say where the time of its bake went.
    Chain { saved: Box<Saved>, plan: Box<Plan>, times: Vec<String> },
    /// Its source has gone.
    Retired { retired: Box<Retired>, removed: Vec<String> },
}

/// What became of one chain.
pub type BatchOutcome = Result<Done, SaveError>;

fn skipped(stored: Stored, plan: Box<Plan>) -> BatchOutcome {
    let saved = Saved { stored, written: Vec::new(), removed: Vec::new(), was_baked: false }.into();
    Ok(Done::Chain { saved, plan, times: Vec::new() })
}

/// A panic fails only the asset at `path`.
fn isolated<T>(path: &Path, work: impl FnOnce() -> Result<T, SaveError>) -> Result<T, SaveError> {
    lodscope_base::jobs::caught(work).unwrap_or_else(|cause| Err(SaveError::Internal { path: path.to_owned(), cause }))
}

/// `report` gets each outcome in the order of `work`.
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
    let settled: Vec<_> = pool(threads.min(MOST_AT_ONCE))?.install(|| work.par_iter().map(settle).collect());

    let stale = work.iter().zip(&settled).filter(|(_, settled)| settled.is_none());
    let most_chains = |work: &Result<Work, FileError>| if let Ok(Work::Split(_)) = work { MOST_AT_ONCE } else { 1 };
    let lanes = Lanes::new(threads, stale.map(|(work, _)| most_chains(work)).sum::<usize>().min(MOST_AT_ONCE))?;
    let manifests = work.iter().flatten().flat_map(Work::known).map(|input| input.manifest_path.as_path());
    let neighbours = Neighbours::of_run(manifests);
    let is_lone = matches!(work[..], [Ok(Work::Chain(_))]);
    let context = Context { is_lone, batch, task, hashes: &hashes, neighbours: &neighbours, all_threads: &all_threads };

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

/// None unless every chain of the work is up to date. That needs no lock, and so no leave to write.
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
    /// The run has one chain, whose progress is then the run's.
    is_lone: bool,
}

impl Context<'_> {
    fn bake(self, input: &Input, import: Import) -> Result<(Source, Plan, Chain), SaveError> {
        let path = &input.manifest_path;
        let source = Source::new(import)?;
        let plan = self.batch.plan(input, SourceFacts::of(&source.import, source.aabb), source.bounds.radius)?;
        crate::require_storable(path, source.import.files().into_iter().chain(plan.tuning.bake.hand_made_files()))?;
        let settings = plan.tuning.bake_settings(source.bounds.radius);
        let task = if self.is_lone { self.task.clone() } else { self.task.quiet() };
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

/// The last step of one chain, which the caller takes when its turn has come.
type Turn<'scope> = Box<dyn FnOnce() -> BatchOutcome + Send + 'scope>;

struct Dispatcher<'scope, 'env> {
    context: Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    lanes: Lanes,
    turns: Sender<Turn<'scope>>,
    /// A file of several props, which is read once for all of them.
    last_read: Option<Import>,
}

impl<'scope> Dispatcher<'scope, '_> {
    fn queue(&self, turn: impl FnOnce() -> BatchOutcome + Send + 'scope) {
        // The caller has gone only if it has panicked.
        _ = self.turns.send(Box::new(turn));
    }

    /// Queues a turn for each of the work's chains. Returns an error that stops all of them, if there is one.
    fn start(&mut self, work: &Work) -> Option<BatchOutcome> {
        let started = isolated(work.mesh(), || match work {
            Work::Chain(input) => self.start_chain(input),
            Work::Gone(_, retired) => self.retire(Retired::clone(retired)),
            Work::Split(split) => {
                // Reading waits for a lane, as it takes memory too.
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
        // Another run may have saved it meanwhile.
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
        let is_large = import.asset.counts().triangles > MOST_TRIANGLES_IN_COMPANY;
        if is_large {
            lanes.extend(self.lanes.take_the_rest());
        }
        // Its lanes stay taken until it is saved, so that finished chains do not pile up.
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
