//! A folder's assets, with what `lodscope check` says of each.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::{Progress, Task};
use lodscope_base::error::FileError;
use lodscope_base::jobs;
use lodscope_base::jobs::{Job, Wake};
use lodscope_store as store;
use lodscope_store::batch::{Batch, CheckResult};
use lodscope_store::manifest::Preset;
use lodscope_store::{Fault, FaultKind, Input, Shard, Stored, Work, batch};

#[derive(Default)]
pub struct Listing {
    pub assets: Vec<CheckResult>,
    /// Each one's name, and what `bake --preset` would call it.
    pub presets: Vec<(String, String)>,
    /// What went wrong in the last bake, or in reading the folder.
    pub errors: Vec<String>,
}

/// A manifest and the settings that it had, if it was there.
type Replaced = (PathBuf, Option<Tuning>);

pub struct Library {
    pub folder: PathBuf,
    pub listing: Listing,
    work: Option<Job<Listing>>,
    /// By the last preset.
    replaced: Arc<Mutex<Vec<Replaced>>>,
    wake: Wake,
}

fn all_work(folder: &Path) -> Vec<Result<Work, FileError>> {
    store::gather(&[folder.to_owned()], None, false, Shard::WHOLE)
}

/// The work for some of the paths that the listing has.
fn work_for(folder: &Path, paths: &[PathBuf]) -> Vec<Result<Work, FileError>> {
    let is_chosen = |input: &Input| {
        paths.contains(&input.manifest_path) || input.located.stored.is_none() && paths.contains(&input.located.mesh)
    };
    let mut chosen = Vec::new();
    for work in all_work(folder) {
        match work {
            Ok(Work::Chain(input)) if is_chosen(&input) => chosen.push(Ok(Work::Chain(input))),
            Ok(Work::Split(split)) => chosen.extend(split.narrowed(paths).map(|split| Ok(Work::Split(split)))),
            Err(error) if paths.contains(&error.path) => chosen.push(Err(error)),
            _ => {}
        }
    }
    chosen
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Of the mesh that a manifest is for.
fn default_tuning(manifest: &Path) -> Result<Tuning, FileError> {
    let stored = Stored::read(manifest)?;
    let source_levels = stored.manifest.built_from.as_ref().map_or(0, |built| built.source.levels);
    store::default_tuning(&stored.source_path(), stored.manifest.node.is_some(), source_levels)
}

/// Returns what went wrong. So many of so many assets are done before it starts.
fn run(batch: &Batch, work: Vec<Result<Work, FileError>>, (mut done, all): (usize, usize), task: &Task) -> Vec<String> {
    let mut errors = Vec::new();
    let ran = batch::run(batch, work, task, |outcome| {
        errors.extend(outcome.err().map(|error| error.to_string()));
        done += 1;
        task.report(done as f32 / all as f32, format!("Baked {done} of {all}"));
    });
    errors.extend(ran.err().map(|error| error.to_string()));
    errors
}

fn list(folder: &Path, mut errors: Vec<String>, task: &Task) -> Listing {
    task.report(0.0, "Checking");
    let unreadable = |error: FileError| CheckResult {
        path: error.path,
        manifest: None,
        faults: vec![Fault::new(FaultKind::Unreadable, error.cause.to_string())],
        warnings: Vec::new(),
    };
    let mut assets = Vec::new();
    for result in batch::check(&Batch::default(), &all_work(folder), task) {
        match result {
            Err(error) if error.path.is_dir() => errors.push(error.to_string()),
            result => assets.push(result.unwrap_or_else(unreadable)),
        }
    }
    let own = store::presets_near(&folder.join("asset"))
        .into_iter()
        .map(|path| (store::preset_name(&path), path.to_string_lossy().into_owned()));
    let presets = Preset::built_in().into_iter().map(|preset| (preset.name.clone(), preset.name)).chain(own).collect();
    Listing { assets, presets, errors }
}

impl Library {
    pub(super) fn open(folder: PathBuf, wake: Wake) -> Self {
        let mut library = Self {
            folder: lodscope_base::files::real(&folder),
            listing: Listing::default(),
            work: None,
            replaced: Arc::default(),
            wake,
        };
        library.refresh();
        library
    }

    /// Stops any bake. The assets that it has saved stay saved.
    pub fn refresh(&mut self) {
        let folder = self.folder.clone();
        self.work = Some(Job::spawn(&self.wake, move |task| list(&folder, Vec::new(), task)));
    }

    /// As `lodscope bake` does, in place.
    pub fn bake(&mut self, paths: Vec<PathBuf>, preset: Option<String>) {
        let (folder, replaced) = (self.folder.clone(), self.replaced.clone());
        let work = move |task: &Task| {
            task.report(0.0, "Baking");
            let work = work_for(&folder, &paths);
            if preset.is_some() {
                let settings =
                    |input: &Input| (input.manifest_path.clone(), input.located.stored.as_ref().map(Stored::tuning));
                *lock(&replaced) = work.iter().flatten().flat_map(Work::known).map(settings).collect();
            }
            let batch = Batch { preset: preset.as_deref(), ..Batch::default() };
            list(&folder, run(&batch, work, (0, paths.len()), task), task)
        };
        self.work = Some(Job::spawn(&self.wake, work));
    }

    /// How many assets the last preset was given to, while that can be undone.
    pub fn undoable(&self) -> usize {
        lock(&self.replaced).len()
    }

    /// Bakes each of those with the settings that it had, but for the one that is `tuned`.
    pub fn undo_preset(&mut self, tuned: Option<PathBuf>) {
        let (folder, replaced) = (self.folder.clone(), self.replaced.clone());
        let work = move |task: &Task| {
            let all: Vec<_> =
                lock(&replaced).iter().filter(|own| Some(store::manifest_of(&own.0)) != tuned).cloned().collect();
            let mut errors = Vec::new();
            for (done, (path, before)) in all.iter().enumerate() {
                match before.clone().map_or_else(|| default_tuning(path), Ok) {
                    Ok(before) => {
                        let retune = |tuning: &mut Tuning, _, _| {
                            tuning.clone_from(&before);
                            Vec::new()
                        };
                        let work = work_for(&folder, std::slice::from_ref(path));
                        errors.extend(run(
                            &Batch { retune: &retune, ..Batch::default() },
                            work,
                            (done, all.len()),
                            task,
                        ));
                    }
                    Err(error) => errors.push(error.to_string()),
                }
                // What a stop leaves can still be undone.
                lock(&replaced).retain(|own| own.0 != *path || task.check().is_err());
            }
            list(&folder, errors, task)
        };
        self.work = Some(Job::spawn(&self.wake, work));
    }

    /// None while nothing runs.
    pub fn progress(&self) -> Option<Progress> {
        self.work.as_ref().map(Job::progress)
    }

    /// Call once a frame.
    pub fn update(&mut self) {
        let Some(outcome) = self.work.as_ref().and_then(Job::poll) else { return };
        self.work = None;
        match jobs::or_message(outcome.map(Ok::<_, String>)) {
            Ok(listing) => self.listing = listing,
            Err(fault) => self.listing.errors = vec![fault],
        }
    }
}
