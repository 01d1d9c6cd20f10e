//! A folder's assets, with what `lodscope check` says of each.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::batch::{Batch, Standing, check};
use crate::cancel::{Progress, Task};
use crate::error::FileError;
use crate::jobs::{self, Job, Wake};
use crate::manifest::Preset;

use crate::store::{self, Shard};

#[derive(Default)]
pub struct Listing {
    pub assets: Vec<Standing>,
    /// Each one's name, and what `bake --preset` would call it.
    pub presets: Vec<(String, String)>,
    /// What went wrong in the last bake, or in reading the folder.
    pub errors: Vec<String>,
}

pub struct Library {
    pub folder: PathBuf,
    pub listing: Listing,
    work: Option<Job<Listing>>,
    wake: Wake,
}

fn list(folder: &Path, mut errors: Vec<String>, task: &Task) -> Listing {
    task.report(0.0, "Checking");
    let paths = store::chains_in(folder, None).map_err(|error| errors.push(error.to_string())).unwrap_or_default();
    let unreadable = |path: &PathBuf, error: FileError| Standing {
        path: path.clone(),
        manifest: None,
        faults: vec![error.cause],
        warnings: Vec::new(),
    };
    let assets = paths
        .par_iter()
        .filter(|_| task.check().is_ok())
        .map(|path| check(path).unwrap_or_else(|error| unreadable(path, error)))
        .collect();
    let own = store::presets_near(&folder.join("asset"))
        .into_iter()
        .map(|path| (store::preset_name(&path), path.to_string_lossy().into_owned()));
    let presets = Preset::built_in().into_iter().map(|preset| (preset.name.clone(), preset.name)).chain(own).collect();
    Listing { assets, presets, errors }
}

impl Library {
    pub(super) fn open(folder: PathBuf, wake: Wake) -> Self {
        let mut library = Self { folder: crate::files::real(&folder), listing: Listing::default(), work: None, wake };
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
        let folder = self.folder.clone();
        let work = move |task: &Task| {
            let batch = Batch { preset: preset.as_deref(), ..Batch::default() };

            let (mut errors, mut done) = (Vec::new(), 0);
            task.report(0.0, "Baking");
            let ran = batch.run(store::gather(&paths, None, Shard::WHOLE), task, |outcome, all| {
                errors.extend(outcome.saved.err().map(|error| error.to_string()));
                done += 1;
                task.report(done as f32 / all as f32, format!("Baked {done} of {all}"));
            });
            errors.extend(ran.err().map(|error| error.to_string()));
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
