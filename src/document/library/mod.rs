//! A folder's assets with their audit, and the work that is done on many of them at once.

mod baking;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use baking::LibraryBake;
use baking::Replaced;
use lodscope_base::cancel::{Progress, Task};
use lodscope_base::error::{FileError, InFile};
use lodscope_base::jobs::{Job, Wake};
use lodscope_base::{files, human, jobs};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::audit::{Audit, AuditBaseline, AuditReport, AuditRequest, AuditRow, Comparison, USUAL_TOLERANCE};
use lodscope_scene::report::Report;
use lodscope_store as store;
use lodscope_store::export::{self, BatchPlace, Options};
use lodscope_store::manifest::Preset;
use lodscope_store::{Project, SaveError, texture_pool};

#[derive(Default)]
pub struct Listing {
    pub audit: Audit,
    pub comparison: Option<Comparison>,
    /// The names of the project's platforms.
    pub platforms: Vec<String>,
    /// Each preset's name, and its argument for `bake --preset`.
    pub presets: Vec<(String, String)>,
    /// The folder has no project file, so a new one would replace nothing.
    pub can_add_platforms: bool,
    /// What went wrong in the last bake, or in reading the folder.
    pub errors: Vec<String>,
}

/// The choices that a listing depends on.
#[derive(Clone, Default, PartialEq)]
struct Subject {
    platform: Option<String>,
    shows_all_platforms: bool,
    baseline: Option<PathBuf>,
}

impl Subject {
    /// The platforms to list, where None is the tuned chain. `known` are the project's platforms.
    fn platforms(&self, known: &[String]) -> Vec<Option<String>> {
        match self.shows_all_platforms {
            true => [None].into_iter().chain(known.iter().cloned().map(Some)).collect(),
            false => vec![self.platform.clone().filter(|name| known.contains(name))],
        }
    }
}

pub struct Library {
    pub folder: PathBuf,
    pub listing: Arc<Listing>,
    /// Whether each asset has a row for every platform.
    pub shows_all_platforms: bool,
    /// An earlier audit's JSON, to compare with.
    pub baseline: Option<PathBuf>,
    /// The subject of the listing, or of the work that is making one. None if a new listing is due.
    subject: Option<Subject>,
    work: Option<Job<Listing>>,
    replaced: Arc<Replaced>,
    wake: Wake,
}

fn list(folder: &Path, subject: &Subject, errors: Vec<String>, task: &Task) -> Listing {
    task.report(0.0, "Checking");
    let files = store::presets_near(&folder.join("asset")).into_iter();
    let files = files.map(|path| (store::preset_name(&path), path.to_string_lossy().into_owned()));
    let presets =
        Preset::built_in().into_iter().map(|preset| (preset.name.clone(), preset.name)).chain(files).collect();
    let can_add_platforms = !folder.join(store::PROJECT_FILE).exists();
    let mut listing = Listing { presets, errors, can_add_platforms, ..Listing::default() };
    let mut fill = || {
        listing.platforms = Project::of_folder(folder)?.platforms().map(|platform| platform.name.clone()).collect();
        let platforms = &subject.platforms(&listing.platforms);
        listing.audit = Audit::new(&AuditRequest { folder, platforms, out: None, quality: Quality::Final }, task)?;
        if let Some(path) = &subject.baseline {
            listing.comparison =
                Some(AuditBaseline::read(path)?.compare(&listing.audit, USUAL_TOLERANCE).in_file(path)?);
        }
        Ok::<_, FileError>(())
    };
    let fault = fill().err();
    listing.errors.extend(fault.map(|fault| fault.to_string()));
    listing
}

impl Library {
    pub(super) fn open(folder: PathBuf, wake: Wake) -> Self {
        Self {
            folder: files::real(&folder),
            listing: Arc::default(),
            shows_all_platforms: false,
            baseline: None,
            subject: None,
            work: None,
            replaced: Arc::default(),
            wake,
        }
    }

    /// Asks for a new listing, and stops any bake. The assets that it has saved stay saved.
    pub fn refresh(&mut self) {
        (self.subject, self.work) = (None, None);
        (self.wake)();
    }

    /// Runs `work` in the background, and then makes a new listing. `work` returns its error messages.
    fn start(&mut self, work: impl FnOnce(&Path, &Task) -> Vec<String> + Send + 'static) {
        let (folder, subject) = (self.folder.clone(), self.subject.clone().unwrap_or_default());
        self.work = Some(Job::spawn(&self.wake, move |task| list(&folder, &subject, work(&folder, task), task)));
    }

    fn rows_of<'a>(&'a self, origins: &'a BTreeSet<PathBuf>) -> impl Iterator<Item = &'a AuditRow> {
        self.listing.audit.rows.iter().filter(|row| origins.contains(&row.origin))
    }

    /// Bakes the assets whose rows have these `origins`, for each platform that is listed.
    pub fn bake(&mut self, origins: &BTreeSet<PathBuf>, change: LibraryBake) {
        let paths = Vec::from_iter(self.rows_of(origins).flat_map(|row| [row.origin.clone(), row.path.clone()]));
        let platforms = self.subject.clone().unwrap_or_default().platforms(&self.listing.platforms);
        let replaced = self.replaced.clone();
        self.start(move |folder, task| baking::bake((folder, &paths), &platforms, &change, &replaced, task));
    }

    /// Starts a project in the folder with two usual platforms, and lists every asset on both.
    pub fn add_platforms(&mut self) {
        self.shows_all_platforms = true;
        self.start(|folder, task| {
            Vec::from_iter(store::start_project(folder, task).err().map(|error| error.to_string()))
        });
    }

    /// How many assets the last change of settings affected. Zero if there is nothing to undo.
    pub fn undoable(&self) -> usize {
        self.replaced.list().len()
    }

    /// Undoes the last change of settings, except for the asset that is `tuned`.
    pub fn undo_change(&mut self, tuned: Option<PathBuf>) {
        let replaced = self.replaced.clone();
        self.start(move |folder, task| baking::undo(folder, &replaced, tuned.as_deref(), task));
    }

    /// A job that exports some assets as they are listed. If all platforms are shown, each gets a subfolder.
    pub(super) fn export(
        &self,
        origins: &BTreeSet<PathBuf>,
        out: PathBuf,
        options: Options,
    ) -> impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<> {
        let rows = Vec::from_iter(self.rows_of(origins).cloned());
        let (folder, out, has_subfolders) = (self.folder.clone(), self.folder.join(out), self.shows_all_platforms);
        move |task| {
            let mut warnings = 0;
            for rows in rows.chunk_by(|a, b| a.platform == b.platform) {
                let name = rows[0].platform.as_deref().unwrap_or("tuned");
                let top = if has_subfolders { out.join(name) } else { out.clone() };
                for (done, row) in rows.iter().enumerate() {
                    task.report(done as f32 / rows.len() as f32, format!("Exporting {}", row.label()));
                    task.check().in_file(&row.path)?;
                    let below = files::folder_of(row.name.as_ref());
                    let place = BatchPlace { depth: below.components().count(), selection: None };
                    warnings += export::export_in_batch(&row.path, &top.join(below), options, Some(place), task)?
                        .warnings
                        .len();
                }
                if rows.iter().any(|row| row.name.contains('/')) {
                    export::export_scripts(&folder, &top, options, task)?;
                }
                texture_pool::sweep(&top, task)?;
            }
            let (chains, warnings) =
                (human::counted(rows.len(), "chain", "chains"), human::counted(warnings, "warning", "warnings"));
            Ok(format!("Exported {chains} to {}. Their records list {warnings}.", out.display()))
        }
    }

    /// A job that writes the audit's report.
    pub(super) fn save_report(&self, to: PathBuf) -> impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<> {
        let (listing, baseline) = (self.listing.clone(), self.baseline.clone());
        move |task| {
            let report = AuditReport { audit: &listing.audit, comparison: listing.comparison.as_ref() };
            report.write(&AuditReport::file(&to, false)?, baseline.as_slice(), task)?;
            Ok(format!("Saved the report as {}.", to.display()))
        }
    }

    /// The progress of the background work. None while nothing runs.
    pub fn progress(&self) -> Option<Progress> {
        self.work.as_ref().map(Job::progress)
    }

    /// Call once a frame. A bake goes on when the platform changes, and the listing follows it.
    pub(super) fn update(&mut self, platform: Option<&str>) {
        if let Some(outcome) = self.work.as_ref().and_then(Job::poll) {
            self.work = None;
            let listing = jobs::or_message(outcome.map(Ok::<_, String>));
            self.listing = listing.unwrap_or_else(|fault| Listing { errors: vec![fault], ..Listing::default() }).into();
        }
        let (shows_all_platforms, baseline) = (self.shows_all_platforms, self.baseline.clone());
        let wanted = Some(Subject { platform: platform.map(str::to_owned), shows_all_platforms, baseline });
        if self.work.is_none() && self.subject != wanted {
            self.subject = wanted;
            self.start(|_, _| Vec::new());
        }
    }
}
