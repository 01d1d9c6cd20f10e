//! A folder's assets, with what `lodscope check` says of each.

use std::path::{Path, PathBuf};

use crate::base::cancel::{Progress, Task};
use crate::base::error::FileError;
use crate::base::jobs;
use crate::base::jobs::{Job, Wake};
use crate::store;
use crate::store::batch::{Batch, CheckResult};
use crate::store::manifest::Preset;
use crate::store::{Fault, FaultKind, Input, Shard, Work, batch};

#[derive(Default)]
pub(crate) struct Listing {
    pub assets: Vec<CheckResult>,
    /// Each one's name, and what `bake --preset` would call it.
    pub presets: Vec<(String, String)>,
    /// What went wrong in the last bake, or in reading the folder.
    pub errors: Vec<String>,
}

pub(crate) struct Library {
    pub folder: PathBuf,
    pub listing: Listing,
    work: Option<Job<Listing>>,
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
        let mut library =
            Self { folder: crate::base::files::real(&folder), listing: Listing::default(), work: None, wake };
        library.refresh();
        library
    }

    /// Stops any bake. The assets that it has saved stay saved.
    pub(crate) fn refresh(&mut self) {
        let folder = self.folder.clone();
        self.work = Some(Job::spawn(&self.wake, move |task| list(&folder, Vec::new(), task)));
    }

    /// As `lodscope bake` does, in place.
    pub(crate) fn bake(&mut self, paths: Vec<PathBuf>, preset: Option<String>) {
        let folder = self.folder.clone();
        let work = move |task: &Task| {
            let batch = Batch { preset: preset.as_deref(), ..Batch::default() };

            let mut errors = Vec::new();
            let mut done = 0;
            task.report(0.0, "Baking");
            let ran = batch::run(&batch, work_for(&folder, &paths), task, |outcome| {
                errors.extend(outcome.err().map(|error| error.to_string()));
                done += 1;
                task.report(done as f32 / paths.len() as f32, format!("Baked {done} of {}", paths.len()));
            });
            errors.extend(ran.err().map(|error| error.to_string()));
            list(&folder, errors, task)
        };
        self.work = Some(Job::spawn(&self.wake, work));
    }

    /// None while nothing runs.
    pub(crate) fn progress(&self) -> Option<Progress> {
        self.work.as_ref().map(Job::progress)
    }

    /// Call once a frame.
    pub(crate) fn update(&mut self) {
        let Some(outcome) = self.work.as_ref().and_then(Job::poll) else { return };
        self.work = None;
        match jobs::or_message(outcome.map(Ok::<_, String>)) {
            Ok(listing) => self.listing = listing,
            Err(fault) => self.listing.errors = vec![fault],
        }
    }
}
