//! Opening, saving and quitting, with the questions that must be settled on the way.

use std::path::{Path, PathBuf};

use eframe::egui;
use eframe::egui::ViewportCommand;
use lodscope_bake::settings::LevelKind;
use lodscope_base::files;
use lodscope_base::jobs::Job;
use lodscope_document::{Document, Event, OpenRequest, SaveRequest, SaveState, SceneRequest, Session};
use lodscope_formats as formats;
use lodscope_scene as scene;
use lodscope_store as store;
use lodscope_store::Conflict;
use lodscope_store::export::Options;
use lodscope_store::manifest::{PRESET_SUFFIX, SUFFIX};

use super::dialogs::Answer;
use super::picker::Purpose;
use super::{dialogs, picker};

const MAX_RECENT: usize = 10;

/// An action that closes the open document, the open scene or both.
#[derive(Debug, Clone)]
pub(crate) enum Leave {
    Open(OpenRequest),
    OpenScene(SceneRequest),
    Quit,
}

enum Question {
    Unsaved(Leave),
    Overwrite(SaveRequest, Vec<Conflict>),
    UnsavedScene(Leave),
    ReplaceScene(Conflict),
    ReplacePreset(Conflict),
    TypedPath(Purpose, String),
    /// The native file dialog. The job gives None if the system has none.
    SystemDialog(Purpose, Job<Option<Vec<PathBuf>>>),
}

#[derive(Default)]
pub(crate) struct FileFlow {
    pub recent: Vec<PathBuf>,
    /// A window that is on no screen never opens the system's file dialog, and asks for a typed path instead.
    is_on_screen: bool,
    question: Option<Question>,
    after_save: Option<Leave>,
    export_after_save: Option<(PathBuf, Options)>,
    may_close: bool,
}

impl FileFlow {
    pub(crate) fn new(recent: Vec<PathBuf>, is_on_screen: bool) -> Self {
        Self { recent, is_on_screen, ..Self::default() }
    }

    /// Whether the user closed the window, rather than an error or a log-out.
    pub(crate) fn is_settled(&self) -> bool {
        self.may_close
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.question.as_ref().is_some_and(|question| !matches!(question, Question::SystemDialog(..)))
    }

    pub(crate) fn leave(&mut self, ctx: &egui::Context, session: &mut Session, leave: Leave) {
        let single_path = if let Leave::Open(OpenRequest::Files(paths)) = &leave
            && let [path] = &paths[..]
        {
            Some(path.clone())
        } else {
            None
        };
        match (single_path, &leave) {
            (Some(path), _) if store::is_preset(&path) && session.document.is_some() => session.load_preset(path),
            (Some(path), _) if path.is_dir() => session.open_library(path),
            (Some(path), _) if scene::is_scene(&path) => {
                self.leave(ctx, session, Leave::OpenScene(SceneRequest::File(path)))
            }
            (Some(path), _) if files::extension(&path) == "csv" && session.scene.is_some() => {
                self.use_paths(ctx, session, Purpose::Layout, vec![path])
            }
            (_, Leave::OpenScene(_) | Leave::Quit) if has_edited_scene(session) => {
                self.question = Some(Question::UnsavedScene(leave))
            }
            _ => self.leave_document(ctx, session, leave),
        }
    }

    fn leave_document(&mut self, ctx: &egui::Context, session: &mut Session, leave: Leave) {
        if let Leave::OpenScene(_) = leave {
            self.go(ctx, session, leave);
        } else if session.saving().is_some() {
            self.after_save = Some(leave);
        } else if is_edited(session) {
            self.question = Some(Question::Unsaved(leave));
        } else {
            self.go(ctx, session, leave);
        }
    }

    fn go(&mut self, ctx: &egui::Context, session: &mut Session, leave: Leave) {
        match leave {
            Leave::Open(request) => session.open(request),
            Leave::OpenScene(request) => session.open_scene(request),
            Leave::Quit => {
                self.may_close = true;
                ctx.send_viewport_cmd(ViewportCommand::Close);
            }
        }
    }

    pub(crate) fn save(&mut self, session: &mut Session) {
        match session.document.as_ref().map(|document| document.manifest_path()) {
            Some(Some(path)) => session.save(SaveRequest { manifest_path: path.to_owned(), overwrite: false }),
            Some(None) => self.browse(session, Purpose::Save),
            None => {}
        }
    }

    /// Exports read the files on disk, so this saves first if need be.
    pub(crate) fn export(&mut self, session: &mut Session, folder: PathBuf, options: Options) {
        if session.document.as_ref().is_some_and(|document| document.save_state() == SaveState::Saved) {
            return session.export(folder, options);
        }
        self.export_after_save = Some((folder, options));
        self.save(session);
    }

    pub(crate) fn type_path(&mut self, session: &Session, purpose: Purpose) {
        let text = match purpose {
            Purpose::Save => suggested_manifest(session).display().to_string(),
            Purpose::SavePreset => beside_manifest(session, PRESET_SUFFIX).display().to_string(),
            Purpose::NewScene => beside_manifest(session, scene::SUFFIX).display().to_string(),
            Purpose::SaveScene => {
                session.scene.as_ref().map(|scene| scene.path.display().to_string()).unwrap_or_default()
            }
            Purpose::ReviewReport => session
                .scene
                .as_ref()
                .map(|scene| scene.path.with_extension("html").display().to_string())
                .unwrap_or_default(),
            Purpose::AuditReport => session
                .library
                .as_ref()
                .map(|library| library.folder.join("audit.html").display().to_string())
                .unwrap_or_default(),
            _ => String::new(),
        };
        self.question = Some(Question::TypedPath(purpose, text));
    }

    pub(crate) fn browse(&mut self, session: &Session, purpose: Purpose) {
        if self.question.is_some() {
            return;
        }
        match self.is_on_screen.then(|| picker::browse(purpose, &suggested_manifest(session), session.wake())).flatten()
        {
            Some(job) => self.question = Some(Question::SystemDialog(purpose, job)),
            None => self.type_path(session, purpose),
        }
    }

    pub(crate) fn handle(&mut self, ctx: &egui::Context, session: &mut Session, event: Event) {
        match event {
            Event::Opened(path) => {
                if let Some(path) = &path {
                    self.remember(path);
                }
            }
            Event::Saved(path) => {
                self.remember(&path);
                if let Some((folder, options)) = self.export_after_save.take_if(|_| !scene::is_scene(&path)) {
                    session.export(folder, options);
                }
                if let Some(leave) = self.after_save.take() {
                    self.leave(ctx, session, leave);
                }
            }
            Event::SaveBlocked(request, conflicts) => self.question = Some(Question::Overwrite(request, conflicts)),
            Event::SaveFailed => (self.after_save, self.export_after_save) = (None, None),
            Event::OpenedScene(path) => self.remember(&path),
            Event::SceneBlocked(conflict) => self.question = Some(Question::ReplaceScene(conflict)),
            Event::Reloaded | Event::OpenedLibrary => {}
        }
    }

    /// Adds a recent file. A manifest replaces the entry of the mesh that it was saved beside.
    fn remember(&mut self, path: &Path) {
        let path = files::named(path);
        self.recent.retain(|known| *known != path && store::manifest_of(known) != path);
        self.recent.insert(0, path);
        self.recent.truncate(MAX_RECENT);
    }

    /// Call once a frame.
    pub(crate) fn show(&mut self, ctx: &egui::Context, session: &mut Session) {
        let would_lose_work = is_edited(session) || has_edited_scene(session) || session.saving().is_some();
        if ctx.input(|input| input.viewport().close_requested()) && !self.may_close {
            self.may_close = !would_lose_work;
            if would_lose_work {
                ctx.send_viewport_cmd(ViewportCommand::CancelClose);
                self.leave(ctx, session, Leave::Quit);
            }
        }
        let Some(question) = &mut self.question else { return };
        let mut paths = None;
        let name = session.document.as_ref().map(|document| document.name()).unwrap_or_default();
        let answer = match question {
            Question::Unsaved(_) => dialogs::unsaved(ctx, &name),
            Question::Overwrite(_, conflicts) => dialogs::overwrite(ctx, conflicts),
            Question::UnsavedScene(_) => {
                dialogs::unsaved(ctx, &session.scene.as_ref().map(|scene| scene.name()).unwrap_or_default())
            }
            Question::ReplacePreset(conflict) | Question::ReplaceScene(conflict) => {
                dialogs::overwrite(ctx, std::slice::from_ref(conflict))
            }
            Question::TypedPath(purpose, text) => {
                let [title, verb, hint] = purpose.words();
                dialogs::typed_path(ctx, title, verb, hint, text)
            }
            Question::SystemDialog(_, job) => job.poll().map(|outcome| {
                paths = outcome.ok().flatten();
                paths.as_ref().map_or(Answer::No, |paths| if paths.is_empty() { Answer::Cancel } else { Answer::Yes })
            }),
        };
        let Some((answer, question)) = answer.and_then(|answer| Some((answer, self.question.take()?))) else { return };
        match (question, answer) {
            (_, Answer::Cancel) => (self.after_save, self.export_after_save) = (None, None),
            (Question::Unsaved(leave), Answer::Yes) => {
                self.after_save = Some(leave);
                self.save(session);
            }
            (Question::Unsaved(leave), Answer::No) => self.go(ctx, session, leave),
            (Question::Overwrite(request, _), Answer::Yes) => session.save(SaveRequest { overwrite: true, ..request }),
            (Question::Overwrite(..), Answer::No) => self.browse(session, Purpose::Save),
            (Question::UnsavedScene(leave), Answer::Yes) => {
                self.after_save = Some(leave);
                session.save_scene(None, false);
            }
            (Question::UnsavedScene(leave), Answer::No) => {
                if matches!(leave, Leave::Quit) {
                    session.scene = None;
                }
                self.leave_document(ctx, session, leave);
            }
            (Question::ReplaceScene(conflict), Answer::Yes) => session.save_scene(Some(conflict.path), true),
            (Question::ReplaceScene(_), Answer::No) => self.type_path(session, Purpose::SaveScene),
            (Question::ReplacePreset(conflict), Answer::Yes) => session.save_preset(conflict.path),
            (Question::ReplacePreset(_), Answer::No) => self.browse(session, Purpose::SavePreset),
            (Question::TypedPath(purpose, text), _) => {
                self.use_paths(ctx, session, purpose, vec![dialogs::pasted_path(&text)])
            }
            (Question::SystemDialog(purpose, _), Answer::Yes) => {
                self.use_paths(ctx, session, purpose, paths.unwrap_or_default())
            }
            (Question::SystemDialog(purpose, _), Answer::No) => self.type_path(session, purpose),
        }
        ctx.request_repaint();
    }

    fn use_paths(&mut self, ctx: &egui::Context, session: &mut Session, purpose: Purpose, paths: Vec<PathBuf>) {
        match (purpose, paths.first()) {
            (Purpose::Save, Some(path)) => {
                let manifest_path = match path {
                    _ if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => {
                        store::manifest_in(path, &suggested_manifest(session))
                    }
                    _ if store::is_manifest(path) || formats::is_mesh(path) => {
                        store::manifest_in(files::folder_of(path), path)
                    }
                    _ => path.with_file_name(files::name(path).trim_end_matches(".lod").to_owned() + SUFFIX),
                };
                session.save(SaveRequest { manifest_path, overwrite: false });
            }
            (Purpose::NewScene | Purpose::SaveScene, Some(path)) => {
                let path = if scene::is_scene(path) {
                    path.clone()
                } else {
                    path.with_file_name(store::stem(path) + scene::SUFFIX)
                };
                match purpose {
                    Purpose::NewScene => self.leave(ctx, session, Leave::OpenScene(SceneRequest::New(path))),
                    _ => session.save_scene(Some(path), false),
                }
            }
            (Purpose::Layout | Purpose::Scatter, Some(path)) => {
                let Some(open) = &mut session.scene else { return };
                let mut edited = open.scene().clone();
                let asset = open.reference_to(path);
                match purpose {
                    Purpose::Layout => edited.layouts.extend((!edited.layouts.contains(&asset)).then_some(asset)),
                    _ => {
                        let like = edited.scatters.last().cloned().unwrap_or_default();
                        edited.scatters.push(scene::Scatter {
                            asset,
                            seed: like.seed.wrapping_add(1),
                            center: like.center,
                            size: like.size,
                            ..Default::default()
                        });
                    }
                }
                open.history.edit(edited);
            }
            (Purpose::ReviewReport, Some(path)) => session.save_review_report(path.clone()),
            (Purpose::AuditReport, Some(path)) => session.save_audit_report(path.clone()),
            (Purpose::Baseline, Some(path)) => {
                session.library.iter_mut().for_each(|library| library.baseline = Some(path.clone()))
            }
            (Purpose::LoadPreset, Some(path)) => session.load_preset(path.clone()),
            (Purpose::SavePreset, Some(path)) => {
                let path = path.with_file_name(store::preset_name(path) + PRESET_SUFFIX);
                if path.exists() {
                    self.question = Some(Question::ReplacePreset(Conflict {
                        path,
                        reason: "there is a preset of this name".to_owned(),
                    }));
                } else {
                    session.save_preset(path);
                }
            }
            (Purpose::Level(request), Some(path)) => {
                let Some(history) = session.document.as_mut().map(|document| &mut document.history) else { return };
                let mut tuning = history.present().clone();
                for level in tuning.bake.levels.iter_mut().skip(request).take(1) {
                    level.set_kind(LevelKind::File(files::named(path)));
                }
                history.edit(tuning);
            }
            _ => self.leave(ctx, session, Leave::Open(OpenRequest::Files(paths))),
        }
    }
}

fn is_edited(session: &Session) -> bool {
    session.document.as_ref().is_some_and(|document| document.save_state() == SaveState::Edited)
}

fn suggested_manifest(session: &Session) -> PathBuf {
    let of = |document: &Document| {
        document.manifest_path().map_or_else(|| store::manifest_of(&document.source.import.path), Path::to_owned)
    };
    files::named(&session.document.as_ref().map_or_else(|| format!("untitled{SUFFIX}").into(), of))
}

fn has_edited_scene(session: &Session) -> bool {
    session.scene.as_ref().is_some_and(|scene| scene.is_edited())
}

fn beside_manifest(session: &Session, suffix: &str) -> PathBuf {
    let manifest = suggested_manifest(session);
    manifest.with_file_name(store::stem(&manifest) + suffix)
}
