//! Lays the panels out, and carries out what they ask for.

use std::path::PathBuf;
use std::time::Duration;

use eframe::egui;
use eframe::egui::{Align, CentralPanel, Frame, Layout, MenuBar, Panel, Ui, ViewportCommand, vec2};
use lodscope_bake::settings::Tuning;
use lodscope_base::files;
use lodscope_base::geometry::camera::Orbit;
use lodscope_document::{Event, Library, OpenRequest, SaveState, SceneRequest, Session, Severity};
use lodscope_scene::samples::Sample;
use lodscope_store as store;

use super::canvas::{Canvas, wake};
use super::command::{Command, Request, Workspace};
use super::file_flow::{FileFlow, Leave};
use super::library::LibraryWorkspace;
use super::picker::Purpose;
use super::review::ReviewWorkspace;
use super::theme::colors;
use super::tune::Tune;
use super::{dialogs, menu, notices, status_bar, theme, welcome};

const RECENT_KEY: &str = "recent";
/// Progress is polled, and only while something runs: an idle window draws no frames.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(120);

pub struct App {
    session: Session,
    canvas: Canvas,
    files: FileFlow,
    /// Present while a document is open.
    tune: Option<Tune>,
    /// Present while a scene is open.
    review: Option<ReviewWorkspace>,
    library: LibraryWorkspace,
    workspace: Workspace,
    /// The manifest of an asset that is being opened, and the level whose switch is then to be shown.
    wanted_switch: Option<(PathBuf, usize)>,
    shows_shortcuts: bool,
    /// Commands whose keys were pressed inside a text box. They wait a frame, in which the box hands over its text.
    after_typing: Vec<Command>,
    title: String,
    state_folder: PathBuf,
}

impl App {
    /// `state_folder` holds unsaved changes and the sample scenes.
    pub fn new(
        creation: &eframe::CreationContext,
        files: Vec<PathBuf>,
        state_folder: PathBuf,
    ) -> Result<Self, three_d::CoreError> {
        theme::install(&creation.egui_ctx);
        let mut session = Session::new(wake(&creation.egui_ctx));
        session.keep_unsaved_in(state_folder.join("unsaved"));
        let is_reviewing = matches!(&files[..], [path] if lodscope_scene::is_scene(path));
        match &files[..] {
            [] if session.reopen_lost() => {}
            [] => session.open(OpenRequest::Sample(Sample::Hydrant)),
            [path] if path.is_dir() => session.open_library(path.clone()),
            [path] if is_reviewing => session.open_scene(SceneRequest::File(path.clone())),
            _ => session.open(OpenRequest::Files(files)),
        }
        let recent = creation.storage.and_then(|storage| eframe::get_value(storage, RECENT_KEY)).unwrap_or_default();
        let canvas = Canvas::new(creation.gl.as_ref())?;
        Ok(Self {
            session,
            canvas,
            files: FileFlow::new(recent, creation.gl.is_some()),
            tune: None,
            review: None,
            library: LibraryWorkspace::default(),
            workspace: if is_reviewing { Workspace::Review } else { Workspace::Tune },
            wanted_switch: None,
            shows_shortcuts: false,
            after_typing: Vec::new(),
            title: String::new(),
            state_folder,
        })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Whether anything on screen is still waiting for work in the background.
    pub fn is_busy(&self) -> bool {
        let is_replaying = self
            .session
            .scene
            .as_ref()
            .zip(self.review.as_ref())
            .is_some_and(|(scene, review)| !scene.is_current() || review.is_busy());
        self.session.is_busy()
            || match self.workspace {
                Workspace::Tune => self.tune.as_ref().is_some_and(Tune::is_busy),
                Workspace::Library => self.library.is_busy(),
                Workspace::Review => is_replaying,
            }
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn orbit(&self) -> Option<Orbit> {
        self.tune.as_ref().map(Tune::orbit)
    }

    /// The 3D views of the last frame.
    pub fn views(&self) -> Vec<crate::render::View> {
        self.canvas.painted()
    }

    /// The picture in the pop view. None until it shows the present settings.
    pub fn pop_frame(&self) -> Option<&lodscope_measure::pop::Frame> {
        self.tune.as_ref()?.pop_frame()
    }

    fn panels(&mut self, ui: &mut Ui, requests: &mut Vec<Request>) {
        self.canvas.begin_frame();
        let colors = colors(ui);
        let document = self.session.document.as_ref();
        let bar = Frame::new().fill(colors.bar).inner_margin(vec2(8.0, 4.0));
        Panel::top("menu").frame(bar).show(ui, |ui| {
            MenuBar::new().ui(ui, |ui| {
                menu::show(ui, &self.session, self.workspace, &self.files.recent, requests);
                ui.reset_style();
                ui.separator();
                match (self.review.as_mut().zip(self.session.scene.as_ref()), self.tune.as_mut().zip(document)) {
                    (Some((review, scene)), _) if self.workspace == Workspace::Review => review.toolbar(ui, scene),
                    (_, Some((tune, document))) if self.workspace == Workspace::Tune => {
                        tune.toolbar(ui, document, requests)
                    }
                    _ => {}
                }
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    Command::ShowReview.toggle(ui, self.workspace == Workspace::Review, requests);
                    Command::ShowLibrary.toggle(ui, self.workspace == Workspace::Library, requests);
                    Command::ShowTune.toggle(ui, self.workspace == Workspace::Tune, requests);
                    menu::platforms(ui, &self.session, self.workspace, requests);
                });
            });
        });
        Panel::bottom("status").frame(bar).show(ui, |ui| status_bar::show(ui, &self.session, self.workspace, requests));
        if !self.session.notices.is_empty() {
            Panel::top("notices")
                .frame(Frame::new().fill(colors.bar))
                .show(ui, |ui| notices::show(ui, &self.session.notices, requests));
        }
        if let Some(library) = self.session.library.as_mut().filter(|_| self.workspace == Workspace::Library) {
            let tuned = document.and_then(|document| document.manifest_path().map(files::named));
            return self.library.show(ui, library, tuned.as_deref(), requests);
        }
        match (self.review.as_mut().zip(self.session.scene.as_ref()), self.tune.as_mut().zip(document)) {
            (Some((review, scene)), _) if self.workspace == Workspace::Review => {
                review.show(ui, &self.canvas, scene, requests)
            }
            (_, Some((tune, document))) if self.workspace == Workspace::Tune => {
                tune.show(ui, &self.canvas, document, requests)
            }
            _ => {
                _ = CentralPanel::default()
                    .show(ui, |ui| welcome::show(ui, &self.session, self.workspace, &self.files.recent, requests))
            }
        }
    }

    fn carry_out(&mut self, ctx: &egui::Context, request: Request) {
        if let (Request::Tune(_), Some(tune)) = (&request, &mut self.tune) {
            tune.show_levels();
        }
        if let Request::ShowSwitch(path, level) = &request {
            self.wanted_switch = Some((store::manifest_of(path), *level));
        }
        match (request, &mut self.session.document) {
            (Request::Command(command), _) => self.run(ctx, command),
            (Request::Open(request), _) => self.files.leave(ctx, &mut self.session, Leave::Open(request)),
            (Request::ChooseLevelFile(request), _) => self.files.browse(&self.session, Purpose::Level(request)),
            (Request::EditScene(edited), _) => {
                if let Some(scene) = &mut self.session.scene {
                    scene.history.edit((*edited).clone());
                }
            }
            (Request::Tune(path) | Request::ShowSwitch(path, _), Some(open))
                if open.manifest_path().map(files::named) == Some(store::manifest_of(&path)) =>
            {
                self.workspace = Workspace::Tune;
                self.show_wanted_switch();
            }
            (Request::Tune(path) | Request::ShowSwitch(path, _), _) => {
                self.files.leave(ctx, &mut self.session, Leave::Open(OpenRequest::Files(vec![path])))
            }
            (Request::Export(folder, options), _) => self.files.export(&mut self.session, folder, options),
            (Request::ExportScene(folder, target, options), _) => self.session.export_scene(folder, target, options),
            (Request::ExportLibrary(folder, options), _) => {
                self.session.export_library(self.library.chosen(), folder, options)
            }
            (Request::ShowPlatform(platform), _) => self.session.platform = platform,
            (Request::StopLibrary, _) => self.session.library.iter_mut().for_each(Library::refresh),
            (Request::WritePieces(hierarchy), _) => self.session.write_pieces(hierarchy.0),
            (Request::ApplyPreset(preset), _) => self.session.apply_preset(&preset),
            (Request::LoadPreset(path), _) => self.session.load_preset(path),
            (Request::Cancel, _) => self.session.cancel(),
            (Request::Dismiss(index), _) => _ = self.session.notices.remove(index),
            (Request::Edit(tuning), Some(document)) => document.edit(*tuning),
            (Request::StopBake, Some(document)) => document.baking.stop(&document.bake_settings()),
            (Request::ResumeBake, Some(document)) => document.baking.resume(),
            (_, None) => {}
        }
    }

    fn show_wanted_switch(&mut self) {
        let open = self.session.document.as_ref().and_then(|document| document.manifest_path().map(files::named));
        if let Some(((path, level), tune)) = self.wanted_switch.take().zip(self.tune.as_mut())
            && Some(path) == open
        {
            tune.show_switch(level);
        }
    }

    fn run(&mut self, ctx: &egui::Context, command: Command) {
        self.session.notices.retain(|notice| notice.severity != Severity::Done);
        match (command, &mut self.session.document) {
            (Command::Open, _) => self.files.browse(&self.session, Purpose::Open),
            (Command::OpenPath, _) => self.files.type_path(&self.session, Purpose::Open),
            (Command::OpenSample(sample), _) => {
                self.files.leave(ctx, &mut self.session, Leave::Open(OpenRequest::Sample(sample)))
            }
            (Command::OpenLibrary, _) => self.files.browse(&self.session, Purpose::Library),
            (Command::Quit, _) => self.files.leave(ctx, &mut self.session, Leave::Quit),
            (Command::ShowShortcuts, _) => self.shows_shortcuts = true,
            (Command::NewScene, _) => self.files.type_path(&self.session, Purpose::NewScene),
            (Command::OpenSampleScene(scene), _) => {
                let folder = self.state_folder.join("sample");
                self.files.leave(ctx, &mut self.session, Leave::OpenScene(SceneRequest::Sample(scene, folder)));
            }
            (Command::ShowTune, _) => self.workspace = Workspace::Tune,
            (Command::ShowLibrary, _) => self.workspace = Workspace::Library,
            (Command::ShowReview, _) => {
                self.workspace = Workspace::Review;
                self.session.look_at_scene_files();
            }
            _ if self.workspace == Workspace::Review => self.run_in_review(command),
            _ if self.workspace == Workspace::Library => self.run_in_library(command),
            (_, None) => {}
            (Command::OpenAsScene, Some(document)) => {
                let request = SceneRequest::Level(document.source.import.path.clone());
                document.baking.stop(&document.bake_settings());
                self.files.leave(ctx, &mut self.session, Leave::OpenScene(request));
            }
            (Command::SaveProps, _) => self.session.save_props(),
            (Command::Save, _) => self.files.save(&mut self.session),
            (Command::SaveAs, _) => self.files.browse(&self.session, Purpose::Save),
            (Command::SaveToPath, _) => self.files.type_path(&self.session, Purpose::Save),
            (Command::LoadPreset, _) => self.files.browse(&self.session, Purpose::LoadPreset),
            (Command::SavePreset, _) => self.files.type_path(&self.session, Purpose::SavePreset),
            (Command::Undo, Some(document)) => document.history.undo(),
            (Command::Redo, Some(document)) => document.history.redo(),
            (Command::ResetSettings, Some(document)) => {
                let Tuning { edited_limits, platform, .. } = document.tuning().clone();
                document.edit(Tuning {
                    edited_limits,
                    platform,
                    own_keys: Some(Default::default()),
                    ..document.defaults.clone()
                })
            }
            (_, Some(document)) => {
                if let Some(tune) = &mut self.tune {
                    tune.run(command, document);
                }
            }
        }
    }

    fn run_in_review(&mut self, command: Command) {
        let Some((review, scene)) = self.review.as_mut().zip(self.session.scene.as_mut()) else { return };
        match command {
            Command::Save => self.session.save_scene(None, false),
            Command::SaveAs | Command::SaveToPath => self.files.type_path(&self.session, Purpose::SaveScene),
            Command::ImportLayout => self.files.browse(&self.session, Purpose::Layout),
            Command::ScatterAsset => self.files.browse(&self.session, Purpose::Scatter),
            Command::BakeGroups | Command::BakeScene => self.session.bake_scene(command == Command::BakeScene),
            Command::SaveReport => self.files.type_path(&self.session, Purpose::ReviewReport),
            Command::Undo => scene.history.undo(),
            Command::Redo => scene.history.redo(),
            _ => review.run(command),
        }
    }

    fn run_in_library(&mut self, command: Command) {
        match command {
            Command::Export => self.library.is_exporting = true,
            Command::SaveReport => self.files.type_path(&self.session, Purpose::AuditReport),
            Command::CompareAudit => self.files.browse(&self.session, Purpose::Baseline),
            _ => {}
        }
    }

    fn update_session(&mut self, ctx: &egui::Context) {
        let is_dragging = ctx.input(|input| input.pointer.any_down() || input.pointer.any_released());
        if ctx.input(|input| input.pointer.any_released()) {
            // A slider still moves in the frame that lets go of it, so its undo step ends in the next.
            ctx.request_repaint();
        }
        if let Some(refusal) = super::refusal::take_refusal(ctx) {
            self.session.notify(lodscope_document::Severity::Warning, refusal);
        }
        if let Some(event) = self.session.update(is_dragging, ctx.text_edit_focused()) {
            if let (Event::Opened(_), Some(document)) = (&event, &self.session.document) {
                let earlier = self.tune.take();
                let tune = self.tune.insert(Tune::new(document, earlier));
                if document.is_of_group {
                    tune.run(Command::ShowPop, document);
                }
            }
            if matches!(event, Event::Opened(_) | Event::OpenedScene(_)) {
                self.canvas.forget_pictures();
            }
            match event {
                Event::Opened(_) => {
                    self.workspace = Workspace::Tune;
                    self.show_wanted_switch();
                }
                Event::OpenedLibrary => {
                    (self.library, self.workspace) = (LibraryWorkspace::default(), Workspace::Library)
                }
                Event::OpenedScene(_) => {
                    self.review = Some(ReviewWorkspace::default());
                    self.workspace = Workspace::Review;
                }
                _ => {}
            }
            self.session.look_at_scene_files();
            if let (Event::Saved(_), Some(library)) =
                (&event, self.session.library.as_mut().filter(|library| library.progress().is_none()))
            {
                library.refresh();
            }
            if let (Event::Reloaded, Some(tune)) = (&event, &mut self.tune) {
                tune.forget_mesh();
            }
            self.files.handle(ctx, &mut self.session, event);
            ctx.request_repaint();
        }
        // A bake may have been run from a terminal meanwhile.
        if ctx.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) {
            self.session.look_at_scene_files();
        }
        if self.workspace == Workspace::Review {
            self.session.update_review();
        }
        if let Some(failure) = self.canvas.take_failure() {
            self.session.notify(
                Severity::Error,
                format!("The 3D views have stopped, but tuning and saving still work: {failure}"),
            );
        }
    }

    fn update_title(&mut self, ctx: &egui::Context) {
        let Session { document, library, scene, .. } = &self.session;
        let open = match self.workspace {
            Workspace::Tune => {
                document.as_ref().map(|document| (document.name(), document.save_state() == SaveState::Edited))
            }
            Workspace::Library => library.as_ref().map(|library| (files::name(&library.folder).into_owned(), false)),
            Workspace::Review => scene.as_ref().map(|scene| (scene.name(), scene.is_edited())),
        };
        let title = open.map_or("lodscope".to_owned(), |(name, is_edited)| {
            format!("{name}{} - lodscope", if is_edited { "*" } else { "" })
        });
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        let ctx = ui.ctx().clone();
        self.update_session(&ctx);
        let is_modal = self.files.is_asking() || self.shows_shortcuts;
        let mut pressed = if is_modal { Vec::new() } else { Command::pressed(&ctx) };
        let waiting = std::mem::take(&mut self.after_typing);
        if !waiting.is_empty() {
            ctx.memory_mut(|memory| memory.stop_text_input());
        } else if ctx.text_edit_focused() && !pressed.is_empty() {
            self.after_typing = std::mem::take(&mut pressed);
            ctx.request_repaint();
        }
        pressed.extend(waiting);

        let mut requests = Vec::new();
        self.panels(ui, &mut requests);
        // Commands run after the panels' edits, so that a value typed in the same frame as Ctrl+S is saved.
        requests.extend(pressed.into_iter().map(Request::Command).chain(welcome::drop_target(ui)));
        if self.shows_shortcuts {
            self.shows_shortcuts = dialogs::shortcuts(&ctx).is_none();
        }
        self.files.show(&ctx, &mut self.session);
        if !requests.is_empty() {
            for request in requests {
                self.carry_out(&ctx, request);
            }
            ctx.request_repaint();
        }
        self.update_title(&ctx);
        if self.session.is_busy() {
            ctx.request_repaint_after(PROGRESS_INTERVAL);
        }
    }

    fn save(&mut self, storage: &mut dyn eframe::Storage) {
        eframe::set_value(storage, RECENT_KEY, &self.files.recent);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.canvas.release();
        if self.files.is_settled() {
            self.session.close();
        }
    }
}
