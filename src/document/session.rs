//! Opening and saving in the background, and the messages that come of it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lodscope_base::cancel::{Progress, Task};
use lodscope_base::error::FileError;
use lodscope_base::jobs::{Job, Wake};
use lodscope_base::{files, jobs};
use lodscope_reduce::hierarchy::Hierarchy;
use lodscope_store as store;
use lodscope_store::manifest::Preset;
use lodscope_store::{Conflict, SaveError, export};

use super::opening::{SceneOutcome, open, open_scene};
use super::recovery::{Recoverable, Recovery};
use super::saving::{SaveOutcome, save, save_props};
use super::scene::SavedScene;
use super::watch::Watch;
use super::{
    Activity, BakeState, Document, Notice, OpenRequest, SaveRequest, SceneDocument, SceneRequest, Severity, exporting,
};

/// Something that has finished, and that the interface may want to act on.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Holds the path to add to the recent files.
    Opened(Option<PathBuf>),
    /// The document has a new source, and keeps its settings.
    Reloaded,
    Saved(PathBuf),
    /// Nothing was written. The request can be made again with `overwrite`.
    SaveBlocked(SaveRequest, Vec<Conflict>),
    SaveFailed,
    OpenedScene(PathBuf),
    OpenedLibrary,
    /// Nothing was written. The scene can be saved again with `overwrite`.
    SceneBlocked(Conflict),
}

type OpenOutcome = Result<(Document, Vec<String>), FileError>;

/// The result of a background task other than opening or saving the document.
enum BackgroundResult {
    Message(String),
    /// A preset and its warnings.
    ReadPreset(Preset, Vec<String>),
    WrotePreset(PathBuf),
    WroteScene(Box<SavedScene>),
    SceneBlocked(Conflict),
}

pub struct Session {
    pub document: Option<Document>,
    pub scene: Option<SceneDocument>,
    pub library: Option<super::Library>,
    /// The name of the platform that every workspace previews, if known there. None shows the chains as tuned.
    pub platform: Option<String>,
    pub notices: Vec<Notice>,
    has_new_library: bool,
    opening_scene: Option<Job<SceneOutcome>>,
    opening: Option<Job<OpenOutcome>>,
    saving: Option<(SaveRequest, Job<SaveOutcome>)>,
    /// A save that was requested while another was running.
    next_save: Option<SaveRequest>,

    background_task: Option<Job<Result<BackgroundResult, SaveError>>>,
    /// Set by the background task each time it saves one of the scene's chains.
    has_new_chains: Arc<AtomicBool>,
    watch: Option<Watch>,
    recovery: Option<Recovery>,
    wake: Wake,
}

impl Session {
    pub fn new(wake: Wake) -> Self {
        Self {
            document: None,
            scene: None,
            library: None,
            platform: None,
            has_new_library: false,
            opening_scene: None,
            notices: Vec::new(),
            opening: None,
            saving: None,
            next_save: None,
            background_task: None,
            has_new_chains: Arc::default(),
            watch: None,
            recovery: None,
            wake,
        }
    }

    /// From now on, unsaved changes are kept in a folder, and those that an earlier run left there are restored.
    pub fn keep_unsaved_in(&mut self, folder: PathBuf) {
        self.recovery = Some(Recovery::new(folder));
    }

    /// Opens what an earlier run left unsaved. Returns whether there is any.
    pub fn reopen_lost(&mut self) -> bool {
        let (asset, scene) =
            self.recovery.as_ref().map(|recovery| recovery.recovery_folder.newest()).unwrap_or_default();
        [scene.map(|request| self.open_scene(request)), asset.map(|request| self.open(request))] != [None; 2]
    }

    /// Call once the user has saved or discarded all changes.
    pub fn close(&mut self) {
        if let Some(recovery) = self.recovery.take() {
            recovery.close();
        }
    }

    /// A function that restores the lost edits of a newly opened document, and adds to its warnings.
    fn restorer<D: Recoverable>(&self) -> impl FnOnce((D, Vec<String>)) -> (D, Vec<String>) + Send + use<D> {
        let recovery_folder = self.recovery.as_ref().map(|recovery| recovery.recovery_folder.clone());
        move |(mut document, mut warnings)| {
            warnings.extend(recovery_folder.and_then(|recovery_folder| recovery_folder.restore(&mut document)));
            (document, warnings)
        }
    }

    pub fn wake(&self) -> &Wake {
        &self.wake
    }

    /// The open document stays until the new one is ready. It is kept if opening fails.
    pub fn open(&mut self, request: OpenRequest) {
        let restore = self.restorer();
        self.opening = Some(Job::spawn(&self.wake, move |task| open(&request, task).map(restore)));
    }

    pub fn open_library(&mut self, folder: PathBuf) {
        self.library = Some(super::Library::open(folder, self.wake.clone()));
        self.has_new_library = true;
        (self.wake)();
    }

    pub fn open_scene(&mut self, request: SceneRequest) {
        let open = open_scene(request, self.document.as_ref());
        let restore = self.restorer();
        self.opening_scene = Some(Job::spawn(&self.wake, |task| open(task).map(restore)));
    }

    /// Saves the scene to `to`, or else to its present path.
    pub fn save_scene(&mut self, to: Option<PathBuf>, overwrite: bool) {
        if let Some(work) =
            self.scene.as_ref().map(|scene| scene.save(to.unwrap_or_else(|| scene.path.clone()), overwrite))
        {
            self.start_background_task(|task| match work(task) {
                Err(SaveError::InTheWay(mut conflicts)) => Ok(BackgroundResult::SceneBlocked(conflicts.remove(0))),
                written => written.map(|written| BackgroundResult::WroteScene(written.into())),
            });
        }
    }

    /// The review's next update reads whatever has changed on disk.
    pub fn look_at_scene_files(&mut self) {
        if let Some(scene) = &mut self.scene {
            scene.rescan();
        }
    }

    /// Call once a frame while the review is on screen.
    pub fn update_review(&mut self) {
        if let Some(scene) = &mut self.scene {
            scene.viewed_platform.clone_from(&self.platform);
            scene.update(self.document.as_ref(), &self.wake);
        }
    }

    pub fn save(&mut self, request: SaveRequest) {
        match (&self.document, &self.saving) {
            (Some(document), None) => {
                self.saving = Some((request.clone(), Job::spawn(&self.wake, save(document, request))))
            }
            (Some(_), Some(_)) => self.next_save = Some(request),
            (None, _) => {}
        }
    }

    fn start_background_task(
        &mut self,
        work: impl FnOnce(&Task) -> Result<BackgroundResult, SaveError> + Send + 'static,
    ) {
        match self.background_task {
            Some(_) => {
                self.notify(Severity::Warning, "Other files are still being written. Try again when that is done.")
            }
            None => self.background_task = Some(Job::spawn(&self.wake, work)),
        }
    }

    /// Exports the saved chain. `out` is relative to the manifest's folder.
    pub fn export(&mut self, out: PathBuf, options: export::Options) {
        self.run_and_notify(self.document.as_ref().and_then(|document| exporting::chain(document, out, options)));
    }

    pub fn export_scene(
        &mut self,
        out: PathBuf,
        target: lodscope_scene::export::SceneTarget,
        options: export::Options,
    ) {
        self.run_and_notify(self.scene.as_ref().map(|scene| scene.export(out, target, options)));
    }

    /// Bakes the scene's stale assets and its groups. With `only_known_groups`, a scene that has no groups gets none.
    pub fn bake_scene(&mut self, only_known_groups: bool) {
        self.run_and_notify(self.scene.as_ref().map(|scene| scene.bake(only_known_groups)));
    }

    /// The file's extension selects the format, as in [`Self::save_audit_report`].
    pub fn save_review_report(&mut self, to: PathBuf) {
        match self.scene.as_ref().and_then(|scene| scene.save_report(to)) {
            None => self.notify(Severity::Warning, "There is no review to save yet."),
            work => self.run_and_notify(work),
        }
    }

    pub fn save_audit_report(&mut self, to: PathBuf) {
        self.run_and_notify(self.library.as_ref().map(|library| library.save_report(to)));
    }

    /// Exports the library's assets that have these origins. `out` is relative to the library's folder.
    pub fn export_library(&mut self, origins: &BTreeSet<PathBuf>, out: PathBuf, options: export::Options) {
        self.run_and_notify(self.library.as_ref().map(|library| library.export(origins, out, options)));
    }

    pub fn write_pieces(&mut self, hierarchy: Arc<Hierarchy>) {
        self.run_and_notify(self.document.as_ref().and_then(|document| exporting::pieces(document, hierarchy)));
    }

    fn run_and_notify(&mut self, work: Option<impl FnOnce(&Task) -> Result<String, SaveError> + Send + 'static>) {
        if let Some(work) = work {
            self.start_background_task(|task| work(task).map(BackgroundResult::Message));
        }
    }

    pub fn save_props(&mut self) {
        self.run_and_notify(self.document.as_ref().map(save_props));
    }

    /// Applies a preset as one undo step.
    pub fn apply_preset(&mut self, preset: &Preset) {
        let Some(document) = &mut self.document else { return };
        match preset.applied_to(document.tuning(), document.source.bounds.radius) {
            Ok(mut tuning) => {
                let limits = preset.limits_with(document.limits(), document.source.bounds.radius);
                tuning.edited_limits = limits.or(tuning.edited_limits);
                document.edit(tuning)
            }
            Err(cause) => {
                self.notify(Severity::Error, format!("The preset \"{}\" cannot be used: {cause}", preset.name))
            }
        }
    }

    pub fn load_preset(&mut self, path: PathBuf) {
        self.start_background_task(move |_| {
            Ok(store::read_preset(&path).map(|(preset, warnings)| BackgroundResult::ReadPreset(preset, warnings))?)
        });
    }

    /// Overwrites any file at `path`.
    pub fn save_preset(&mut self, path: PathBuf) {
        let Some(document) = &self.document else { return };
        let preset = Preset::of(&store::preset_name(&path), document.tuning(), document.source.bounds.radius);
        self.start_background_task(move |task| {
            Ok(store::write_atomically(&path, preset.to_json().into(), task)
                .map(|()| BackgroundResult::WrotePreset(files::real(&path)))?)
        });
    }

    pub fn background_task(&self) -> Option<Progress> {
        self.background_task.as_ref().map(Job::progress)
    }

    /// Cancels a running open, or else the background task.
    pub fn cancel(&mut self) {
        if self.opening.take().is_none() && self.opening_scene.take().is_none() {
            self.background_task = None;
            self.look_at_scene_files();
        }
    }

    pub fn opening(&self) -> Option<Progress> {
        self.opening.as_ref().map(Job::progress).or(self.opening_scene.as_ref().map(Job::progress))
    }

    pub fn saving(&self) -> Option<Progress> {
        self.saving.as_ref().map(|(_, job)| job.progress())
    }

    pub fn is_busy(&self) -> bool {
        let is_baking =
            self.document.as_ref().is_some_and(|document| matches!(document.baking.state(), BakeState::Working(_)));
        is_baking
            || self.opening().is_some()
            || self.saving.is_some()
            || self.background_task.is_some()
            || self.scene.as_ref().is_some_and(|scene| scene.unbaked.is_some())
            || self.library.as_ref().is_some_and(|library| library.progress().is_some())
    }

    pub fn notify(&mut self, severity: Severity, text: impl ToString) {
        let notice = Notice { severity, text: text.to_string() };
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// Call once a frame. While dragging or typing, changes gather into one undo step.
    pub fn update(&mut self, is_dragging: bool, is_typing: bool) -> Option<Event> {
        // A save belongs to the document that it was started for, so it must finish before that document is replaced.
        let event = if self.saving.is_some() {
            self.finish_saving()
        } else {
            self.finish_opening().or_else(|| self.follow_files())
        };
        if let Some(library) = &mut self.library {
            library.update(self.platform.as_deref());
        }
        if let Some(document) = &mut self.document {
            document.viewed_platform.clone_from(&self.platform);
            if !is_dragging && !is_typing {
                document.history.commit();
            }
            let wanted = &document.bake_settings();
            let activity = match (&self.saving, is_dragging) {
                (Some(_), _) => Activity::Saving,
                (None, true) => Activity::Dragging,
                (None, false) => Activity::None,
            };
            if let Err(fault) = document.baking.update(&document.source, wanted, activity, &self.wake) {
                self.notify(Severity::Error, fault);
            }
        }
        if let Some(scene) = self.scene.as_mut().filter(|_| !is_dragging && !is_typing) {
            scene.history.commit();
        }
        if let Some(recovery) = self.recovery.as_mut().filter(|_| !is_dragging)
            && let Some(fault) = recovery.follow(self.document.as_ref(), self.scene.as_ref())
        {
            self.notify(Severity::Warning, format!("Unsaved changes would not outlive a crash. {fault}"));
        }
        self.bake_unpacked_props();
        for fault in jobs::take_faults() {
            self.notify(Severity::Error, fault);
        }
        event
            .or_else(|| self.finish_background_task())
            .or_else(|| self.finish_opening_scene())
            .or_else(|| std::mem::take(&mut self.has_new_library).then_some(Event::OpenedLibrary))
    }

    /// A game level is shown at once with its source meshes. Each chain replaces its mesh as soon as it is baked.
    fn bake_unpacked_props(&mut self) {
        if self.has_new_chains.swap(false, Ordering::Relaxed) {
            self.look_at_scene_files();
        }
        let scene = self.scene.as_mut().filter(|_| self.background_task.is_none());
        let Some(unpacked) = scene.and_then(|scene| scene.unbaked.take()) else { return };
        let (has_new_chains, wake) = (self.has_new_chains.clone(), self.wake.clone());
        self.start_background_task(move |task| {
            unpacked.bake(None, task, || {
                has_new_chains.store(true, Ordering::Relaxed);
                wake();
            })?;
            let props = lodscope_base::human::counted(unpacked.props.len(), "prop", "props");
            Ok(BackgroundResult::Message(format!("Baked the chains of {props}.")))
        });
    }

    fn finish_opening_scene(&mut self) -> Option<Event> {
        // Opening an asset clears the notices, so let it finish first.
        let outcome = self.opening_scene.as_ref().filter(|_| self.opening.is_none())?.poll()?;
        self.opening_scene = None;
        let (scene, warnings) = jobs::or_message(outcome).map_err(|error| self.notify(Severity::Error, error)).ok()?;
        for warning in warnings {
            self.notify(Severity::Warning, warning);
        }
        Some(Event::OpenedScene(self.scene.insert(scene).path.clone()))
    }

    fn finish_background_task(&mut self) -> Option<Event> {
        let outcome = self.background_task.as_ref()?.poll()?;
        self.background_task = None;
        self.look_at_scene_files();
        match jobs::or_message(outcome) {
            Ok(BackgroundResult::WroteScene(written)) => {
                let scene = self.scene.as_mut()?;
                scene.was_saved(*written);
                return Some(Event::Saved(scene.path.clone()));
            }
            Ok(BackgroundResult::SceneBlocked(conflict)) => return Some(Event::SceneBlocked(conflict)),
            Ok(BackgroundResult::Message(done)) => self.notify(Severity::Done, done),
            Ok(BackgroundResult::ReadPreset(preset, warnings)) => {
                for warning in warnings {
                    self.notify(Severity::Warning, warning);
                }
                self.apply_preset(&preset);
                (self.wake)();
            }
            Ok(BackgroundResult::WrotePreset(path)) => {
                self.notify(Severity::Done, format!("Saved the preset as {}.", path.display()));
                let lists = self.document.iter_mut().map(|document| &mut document.presets);
                for known in lists.filter(|known| !known.contains(&path)) {
                    known.insert(0, path.clone());
                }
            }
            Err(error) => {
                self.notify(Severity::Error, error);
                return Some(Event::SaveFailed);
            }
        }
        None
    }

    fn finish_opening(&mut self) -> Option<Event> {
        let outcome = self.opening.as_ref()?.poll()?;
        self.opening = None;
        let outcome = outcome.map_err(|fault| self.notify(Severity::Error, fault)).ok()?;
        let (document, warnings) = outcome.map_err(|error| self.notify(Severity::Error, error)).ok()?;
        self.notices = Notice::warnings(warnings);
        let recent = document.saved_state.as_ref().map(|saved_state| match &saved_state.stored {
            Some(stored) if stored.is_for(&document.source.import.path) => stored.path.clone(),
            _ => document.source.import.path.clone(),
        });
        self.document = Some(document);
        self.watch = None;
        Some(Event::Opened(recent))
    }

    /// Applies changes on disk. The open mesh stays if its new file cannot be read.
    fn follow_files(&mut self) -> Option<Event> {
        let document = self.document.as_mut().filter(|document| document.saved_state.is_some())?;
        self.watch.take_if(|watch| !watch.is_for(document));
        // After an error the watch is kept but idle, so that the same error is not reported again and again.
        let change = self.watch.get_or_insert_with(|| Watch::new(document, &self.wake)).poll()?;
        let change = change.map_err(|fault| self.notify(Severity::Error, fault)).ok()?;
        let document = self.document.as_mut()?;
        let loaded = change.apply(document);
        let name = document.name();
        self.watch = Some(Watch::new(document, &self.wake));
        let warnings =
            loaded.map_err(|error| self.notify(Severity::Error, format!("Not reloaded. {error}"))).ok()??;
        self.notices = Notice::warnings(warnings);
        self.notify(Severity::Done, format!("Reloaded {name}, which changed on disk. Its settings are kept."));
        Some(Event::Reloaded)
    }

    fn finish_saving(&mut self) -> Option<Event> {
        let outcome = self.saving.as_ref()?.1.poll()?;
        let (request, _) = self.saving.take()?;
        let next = self.next_save.take();
        let error = match outcome {
            Ok(Ok((saved_state, source))) => {
                let document = self.document.as_mut()?;
                document.source = source;
                document.saved_state = Some(saved_state);
                self.watch = None;
                if let Some(next) = next {
                    self.save(next);
                }
                return Some(Event::Saved(request.manifest_path));
            }
            Ok(Err(SaveError::InTheWay(conflicts))) => return Some(Event::SaveBlocked(request, conflicts)),
            Ok(Err(error)) => error.to_string(),
            Err(fault) => fault.to_string(),
        };
        self.notify(Severity::Error, format!("Not saved. {error}"));
        Some(Event::SaveFailed)
    }
}
