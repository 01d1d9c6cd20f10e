//! Drives the window through its accessibility tree, with no display and no GL.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui;
use eframe::egui::{Key, Modifiers, Pos2, Role, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use lodscope_document::{Document, History};
use lodscope_gui::App;
use lodscope_test_support::*;

/// A window under test, and its state folder.
pub(crate) struct Window(pub Harness<'static, App>, Arc<Folder>);

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

impl Window {
    pub(crate) fn open(files: &[PathBuf]) -> Self {
        Self::open_with(files, Folder::new().into())
    }

    /// A mesh with no manifest, as if its default chain were [`four_ratios`].
    pub(crate) fn by_ratio(mesh: PathBuf) -> Self {
        let mut window = Self::start(&[mesh], Folder::new().into());
        window.wait_for(|window| window.0.state().session().document.as_ref().map(drop));
        let document = window.0.state_mut().session_mut().document.as_mut().unwrap();
        document.defaults.bake = four_ratios();
        document.history = History::new(document.defaults.clone());
        window.settle();
        window
    }

    /// Restarts as after a crash: the window gets no chance to close.
    pub(crate) fn restart(self, files: &[PathBuf]) -> Self {
        let state_folder = self.1.clone();
        drop(self);
        // The thread that writes the recovery notes releases its lock once it has written them all.
        let locks = || state_folder.contents("unsaved").into_keys().filter(|name| name.ends_with(".lock"));
        std::thread::sleep(std::time::Duration::from_millis(300));
        for name in locks() {
            std::fs::File::open(state_folder.at("unsaved").join(name)).unwrap().lock().unwrap();
        }
        Self::open_with(files, state_folder)
    }

    pub(crate) fn another(&self, files: &[PathBuf]) -> Self {
        Self::open_with(files, self.1.clone())
    }

    fn start(files: &[PathBuf], state_folder: Arc<Folder>) -> Self {
        let files = files.to_vec();
        let folder = state_folder.at("");
        let harness = Harness::builder().with_size(vec2(1280.0, 1000.0));
        Self(harness.build_eframe(|creation| App::new(creation, files, folder).unwrap()), state_folder)
    }

    fn open_with(files: &[PathBuf], state_folder: Arc<Folder>) -> Self {
        let mut window = Self::start(files, state_folder);
        window.settle();
        window
    }

    /// Runs frames until no background work is left.
    pub(crate) fn settle(&mut self) {
        self.0.run_steps(3);
        while self.0.state().is_busy() {
            std::thread::sleep(std::time::Duration::from_millis(5));
            self.0.run_steps(2);
        }
        self.0.run_steps(3);
        if self.0.state().is_busy() {
            self.settle();
        }
    }

    pub(crate) fn document(&self) -> &Document {
        self.0.state().session().document.as_ref().unwrap()
    }

    /// The levels on screen, as they would be saved.
    pub(crate) fn levels(&self) -> Vec<Vec<u8>> {
        self.document().baking.latest().chain.levels().map(|level| glb(&level.asset)).collect()
    }

    #[track_caller]
    pub(crate) fn click(&mut self, label: &str) {
        self.0.get_all_by_label_contains(label).next_back().unwrap().click();
        self.settle();
    }

    pub(crate) fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub(crate) fn drag(&mut self, from: Pos2, to: Pos2) {
        self.0.hover_at(from);
        self.0.drag_at(from);
        for step in 0..=4 {
            self.0.hover_at(from.lerp(to, step as f32 / 4.0));
            self.0.step();
        }
        self.0.drop_at(to);
        self.settle();
    }

    /// Drags a slider from its middle to a share of its length.
    pub(crate) fn slide(&mut self, name: &str, to: f32) {
        let rail = self.0.get_by_role_and_label(Role::Slider, name).rect();
        self.drag(rail.center(), rail.lerp_inside([to, 0.5]));
    }

    pub(crate) fn start_typing(&mut self, name: &str, text: &str) {
        self.0.get_all_by_role_and_label(Role::SpinButton, name).next_back().unwrap().scroll_to_me();
        self.0.run_steps(4);
        self.0.get_all_by_role_and_label(Role::SpinButton, name).next_back().unwrap().click();
        self.0.run_steps(2);
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.0.event(egui::Event::Text(text.to_owned()));
    }

    pub(crate) fn type_value(&mut self, name: &str, text: &str) {
        self.start_typing(name, text);
        self.press(Modifiers::NONE, Key::Enter);
    }

    pub(crate) fn enter(&mut self, text: &str) {
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.0.event(egui::Event::Text(text.to_owned()));
        self.press(Modifiers::NONE, Key::Enter);
    }

    pub(crate) fn drop_files(&mut self, files: &[PathBuf]) {
        self.0.input_mut().dropped_files.extend(files.iter().map(|path| Arc::new(Dropped(path.clone())) as _));
        self.settle();
    }

    /// Runs frames until `found` returns a value.
    #[track_caller]
    pub(crate) fn wait_for<T>(&mut self, found: impl Fn(&Self) -> Option<T>) -> T {
        for _ in 0..6000 {
            self.0.step();
            if let Some(found) = found(self) {
                return found;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        panic!("it never came");
    }

    /// Clicks the button, check box or menu entry with exactly this label.
    #[track_caller]
    pub(crate) fn push(&mut self, label: &str) {
        self.0.get_all_by_label(label).next_back().unwrap().click();
        self.settle();
    }

    #[track_caller]
    pub(crate) fn choose(&mut self, list: &str, entry: &str) {
        self.push(list);
        self.push(entry);
    }

    #[track_caller]
    pub(crate) fn sees(&mut self, text: &str) {
        self.wait_for(|window| window.shows(text).then_some(()));
    }

    pub(crate) fn shows(&self, text: &str) -> bool {
        self.0.query_all_by_label_contains(text).next().is_some()
    }
}

pub(crate) fn hero() -> (Folder, Window) {
    let folder = Folder::with_hero();
    let window = Window::by_ratio(folder.at("hero.obj"));
    (folder, window)
}
