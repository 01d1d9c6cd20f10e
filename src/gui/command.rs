//! Everything that a menu, a button or a key can ask for.

use eframe::egui;
use eframe::egui::{Button, Key, KeyboardShortcut, Modifiers, Response, Ui};
use lodscope_bake::settings::Tuning;
use lodscope_document::OpenRequest;
use lodscope_scene::samples::Sample;
use lodscope_scene::{SampleScene, Scene};
use lodscope_store::manifest::Preset;

use super::widgets::latch;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Command {
    Open,
    OpenPath,
    OpenSample(Sample),
    OpenLibrary,
    Save,
    SaveAs,
    SaveToPath,
    Export,
    Quit,
    Undo,
    Redo,
    ResetSettings,
    NewScene,
    OpenAsScene,
    SaveProps,
    BakeGroups,
    OpenSampleScene(SampleScene),
    ImportLayout,
    ScatterAsset,
    BakeScene,
    SaveReport,
    CompareAudit,
    ShowTune,
    ShowLibrary,
    ShowReview,
    ShowLevels,
    ShowTrueSize,
    ShowField,
    ShowPop,
    ShowTiles,
    ShowClusters,
    ShowAtlas,
    Freeze,
    WorstSpot,
    NextViewMode,
    Play,
    OtherLevel,
    Pin,
    Brush,
    LoadPreset,
    SavePreset,
    Frame,
    ToggleWireframe,
    FocusSliders,
    ShowShortcuts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workspace {
    Tune,
    Library,
    Review,
}

/// What panels send.
#[derive(Debug, Clone)]
pub(crate) enum Request {
    Command(Command),
    Edit(Box<Tuning>),
    EditScene(Box<Scene>),
    /// Opens an asset in the Tune workspace.
    Tune(std::path::PathBuf),
    /// Opens an asset in the pop view, at the switch to a level.
    ShowSwitch(std::path::PathBuf, usize),
    ShowPlatform(Option<String>),
    Open(OpenRequest),
    /// Asks for a hand-made file for this entry of `bake.levels`.
    ChooseLevelFile(usize),
    /// Exports the open chain to a folder.
    Export(std::path::PathBuf, lodscope_store::export::Options),
    ExportScene(std::path::PathBuf, lodscope_scene::export::SceneTarget, lodscope_store::export::Options),
    /// Exports the assets that are selected in the library.
    ExportLibrary(std::path::PathBuf, lodscope_store::export::Options),
    WritePieces(lodscope_base::jobs::Shared<lodscope_reduce::hierarchy::Hierarchy>),
    ApplyPreset(Preset),
    LoadPreset(std::path::PathBuf),
    /// Cancels a running open, or else the background task.
    Cancel,
    StopBake,
    StopLibrary,
    ResumeBake,
    Dismiss(usize),
}

impl Command {
    /// The commands that have keys, in the order of the shortcut list.
    pub(crate) const WITH_SHORTCUTS: [Self; 28] = [
        Self::Open,
        Self::OpenPath,
        Self::Save,
        Self::SaveAs,
        Self::Undo,
        Self::Redo,
        Self::ShowTune,
        Self::ShowReview,
        Self::ShowLibrary,
        Self::ShowLevels,
        Self::ShowTrueSize,
        Self::ShowField,
        Self::ShowPop,
        Self::ShowTiles,
        Self::ShowClusters,
        Self::ShowAtlas,
        Self::Freeze,
        Self::WorstSpot,
        Self::NextViewMode,
        Self::Play,
        Self::OtherLevel,
        Self::Pin,
        Self::Brush,
        Self::Frame,
        Self::ToggleWireframe,
        Self::FocusSliders,
        Self::ShowShortcuts,
        Self::Quit,
    ];

    /// The label and the tooltip.
    pub(crate) fn text(self) -> (&'static str, &'static str) {
        match self {
            Self::Open => ("Open…", "Open a mesh, a manifest, one of each, or a scene"),
            Self::OpenPath => ("Open path…", "Type or paste the path of a mesh or a manifest"),
            Self::OpenLibrary => {
                ("Open library…", "Rank a folder's assets by look and cost, and bake or export many at once")
            }
            Self::ShowLibrary => ("Library", "Rank a folder's assets by look and cost"),
            Self::BakeScene => {
                ("Bake its assets", "Bake those that need it on this platform, and the scene's groups if it has any")
            }
            Self::SaveReport => {
                ("Save report…", "Write what is shown as a page with pictures, or as CSV, JUnit XML or JSON")
            }
            Self::CompareAudit => ("Compare…", "Show each figure beside that of an earlier report, saved as JSON"),
            Self::OpenSample(Sample::Hydrant) => ("Sample hydrant", "A textured prop, with seams and hard edges"),
            Self::OpenSample(Sample::Pine) => {
                ("Sample pine", "A tree of needle cards, with weights for the wind, a card cloud and an impostor")
            }
            Self::OpenSample(Sample::Terrain) => ("Sample terrain", "A large surface, for tiles and clusters"),
            Self::OpenSample(Sample::Boulder) => ("Sample boulder", "A rough stone, with vertex colours"),
            Self::OpenSample(Sample::Tile) => ("Sample tile", "A square of ground, for the border lock"),
            Self::OpenSample(Sample::House) => {
                ("Sample house", "A building of five materials, for proxies and occluders")
            }
            Self::OpenSampleScene(SampleScene::Town) => {
                ("Sample town", "Review a town, and bake its groups. Its assets are baked the first time")
            }
            Self::OpenAsScene => {
                ("Open as a scene", "Give each distinct mesh of this level a chain, and review them in their places")
            }
            Self::SaveProps => (
                "Save a chain for each prop",
                "Each top-level object gets its own bounds and manifest. One that has a manifest keeps its settings, and the others take these",
            ),
            Self::BakeGroups => (
                "Bake groups",
                "Bake the assets that need it, and one proxy for each group of objects that stand still",
            ),
            Self::Save => ("Save", "Write the manifest and its level files, or in Review the scene"),
            Self::SaveAs => ("Save as…", "Write the manifest and its level files under another name"),
            Self::SaveToPath => ("Save to path…", "Type or paste where the manifest is to go"),
            Self::Export => ("Export…", "Write the chain, or in Review the scene, for an engine"),
            Self::Quit => ("Quit", "Close lodscope"),
            Self::Undo => ("Undo", "Take back the last change of a setting"),
            Self::Redo => ("Redo", "Make the change that was undone again"),
            Self::ResetSettings => ("Reset all settings", "Go back to the default chain. This can be undone"),
            Self::NewScene => ("New scene…", "Start a scene, with copies of the asset that is open"),
            Self::OpenSampleScene(SampleScene::Park) => {
                ("Sample park", "Review a park of hydrants and boulders. It is baked the first time")
            }
            Self::OpenSampleScene(SampleScene::Forest) => {
                ("Sample forest", "Review a forest of 50,000 pines. It is baked the first time")
            }
            Self::ImportLayout => {
                ("Import layout…", "Add the objects of a level, from a glTF file or a CSV of placements")
            }
            Self::ScatterAsset => ("Scatter asset…", "Add copies of an asset at random places"),
            Self::ShowTune => ("Tune", "Tune one asset's levels"),
            Self::ShowReview => ("Review", "Replay a scene, and see where and how often its objects switch"),
            Self::ShowLevels => ("Side by side", "Compare the levels under one camera"),
            Self::ShowTrueSize => {
                ("True size", "See each level beside the source, as large as it is on screen where it takes over")
            }
            Self::ShowField => ("Debug field", "Fly through a field of instances, coloured by level"),
            Self::ShowPop => ("Pop", "See a switch as a player will, at its true distance and pixel size"),
            Self::ShowTiles => ("Tiles", "Fly over the mesh as a quadtree of tiles, for terrain"),
            Self::ShowClusters => {
                ("Clusters", "Fly round the mesh as a hierarchy of clusters, for one that is too large to switch whole")
            }
            Self::ShowAtlas => ("Atlas", "See the maps that were baked for a level, and its charts"),
            Self::Freeze => ("Freeze", "Keep the tiles or clusters that are drawn now, and fly round them"),
            Self::WorstSpot => {
                ("Worst spot", "Fly to the largest error of the level under the pointer, or of each level in turn")
            }
            Self::NextViewMode => {
                ("Next view mode", "Step through textured, clay, heat map and the other ways to draw the levels")
            }
            Self::Play => ("Play", "Play or pause"),
            Self::OtherLevel => ("Other level", "Show the other of the two levels in the pop view"),
            Self::Pin => ("Pin", "Keep this bake, to compare later ones with"),
            Self::Brush => (
                "Protect brush",
                "Paint where detail is to be kept. Ctrl erases, and a drag that starts beside the mesh orbits",
            ),
            Self::LoadPreset => ("Load preset…", "Take the settings of a preset file, or of another asset's manifest"),
            Self::SavePreset => (
                "Save as preset…",
                "Write these settings to a file, which is on offer for every asset in or below its folder",
            ),
            Self::Frame => ("Frame", "Bring the asset, or the whole field, back into view"),
            Self::ToggleWireframe => ("Wireframe", "Draw the edges of the triangles"),
            Self::FocusSliders => ("Go to the sliders", "Then Tab steps through them, and the arrow keys move one"),
            Self::ShowShortcuts => ("Shortcuts", "List the keys and mouse controls"),
        }
    }

    pub(crate) fn shortcuts(self) -> Vec<KeyboardShortcut> {
        let none = Modifiers::NONE;
        let ctrl = Modifiers::COMMAND;
        let ctrl_shift = Modifiers::COMMAND | Modifiers::SHIFT;
        let keys: &[_] = match self {
            Self::Open => &[(ctrl, Key::O)],
            Self::OpenPath => &[(ctrl, Key::L)],
            Self::Save => &[(ctrl, Key::S)],
            Self::SaveAs => &[(ctrl_shift, Key::S)],
            Self::Quit => &[(ctrl, Key::Q)],
            Self::Undo => &[(ctrl, Key::Z)],
            Self::Redo => &[(ctrl_shift, Key::Z), (ctrl, Key::Y)],
            Self::ShowTune => &[(ctrl, Key::Num1)],
            Self::ShowReview => &[(ctrl, Key::Num2)],
            Self::ShowLibrary => &[(ctrl, Key::Num3)],
            Self::ShowLevels => &[(none, Key::Num1)],
            Self::ShowTrueSize => &[(none, Key::T)],
            Self::ShowField => &[(none, Key::Num2)],
            Self::ShowPop => &[(none, Key::Num3)],
            Self::ShowTiles => &[(none, Key::Num4)],
            Self::ShowClusters => &[(none, Key::Num5)],
            Self::ShowAtlas => &[(none, Key::Num6)],
            Self::Freeze => &[(none, Key::C)],
            Self::WorstSpot => &[(none, Key::G)],
            Self::NextViewMode => &[(none, Key::V)],
            Self::Play => &[(none, Key::Space)],
            Self::OtherLevel => &[(none, Key::X)],
            Self::Pin => &[(none, Key::P)],
            Self::Brush => &[(none, Key::B)],
            Self::Frame => &[(none, Key::F)],
            Self::ToggleWireframe => &[(none, Key::Z)],
            Self::FocusSliders => &[(none, Key::F6)],
            Self::ShowShortcuts => &[(none, Key::F1)],
            Self::OpenSample(_)
            | Self::SaveToPath
            | Self::ResetSettings
            | Self::LoadPreset
            | Self::SavePreset
            | Self::OpenLibrary
            | Self::Export
            | Self::NewScene
            | Self::OpenAsScene
            | Self::SaveProps
            | Self::BakeGroups
            | Self::BakeScene
            | Self::SaveReport
            | Self::CompareAudit
            | Self::OpenSampleScene(_)
            | Self::ImportLayout
            | Self::ScatterAsset => &[],
        };
        keys.iter().map(|&(modifiers, key)| KeyboardShortcut::new(modifiers, key)).collect()
    }

    /// The commands whose keys were pressed in this frame. A text box keeps plain keys and undo for itself.
    pub(crate) fn pressed(ctx: &egui::Context) -> Vec<Self> {
        let is_typing = ctx.text_edit_focused();
        // Space presses the button that has the focus.
        let has_focus = ctx.memory(|memory| memory.focused().is_some());
        let is_pressed = |command: &Self| {
            let is_free = |keys: &KeyboardShortcut| {
                let is_taken = if *command == Self::Play { has_focus } else { is_typing };
                !is_taken || (keys.modifiers.command && !matches!(command, Self::Undo | Self::Redo))
            };
            command
                .shortcuts()
                .into_iter()
                .filter(is_free)
                .any(|keys| ctx.input_mut(|input| input.consume_shortcut(&keys)))
        };
        // Shortcuts with Shift are matched first, since egui lets Ctrl+S match with Shift held too.
        let mut commands = Self::WITH_SHORTCUTS;
        commands.sort_by_key(|command| !command.shortcuts()[0].modifiers.shift);
        commands.into_iter().filter(is_pressed).collect()
    }

    fn shortcut_text(self, ui: &Ui) -> String {
        self.shortcuts().first().map(|keys| ui.ctx().format_shortcut(keys)).unwrap_or_default()
    }

    pub(crate) fn menu_item(self, ui: &mut Ui, enabled: bool, requests: &mut Vec<Request>) {
        let (label, tooltip) = self.text();
        if ui
            .add_enabled(enabled, Button::new(label).shortcut_text(self.shortcut_text(ui)))
            .on_hover_text(tooltip)
            .clicked()
        {
            requests.push(Request::Command(self));
        }
    }

    pub(crate) fn plain_button(self, ui: &mut Ui, requests: &mut Vec<Request>) {
        if ui.button(self.text().0).on_hover_text(self.text().1).clicked() {
            requests.push(Request::Command(self));
        }
    }

    /// A frameless button for the top bar, which is lit while `is_on`.
    pub(crate) fn toggle(self, ui: &mut Ui, is_on: bool, requests: &mut Vec<Request>) {
        self.send_on_click(&ui.selectable_label(is_on, self.text().0), ui, requests);
    }

    /// A framed button for a view's toolbar, which is lit while `is_on`.
    pub(crate) fn button(self, ui: &mut Ui, is_on: bool, requests: &mut Vec<Request>) {
        let label = if self == Self::Play && is_on { "Pause" } else { self.text().0 };
        // A minimum width keeps the next widgets still when the label changes.
        self.send_on_click(&ui.add(latch(is_on, label).min_size(egui::vec2(50.0, 0.0))), ui, requests);
    }

    fn send_on_click(self, response: &Response, ui: &Ui, requests: &mut Vec<Request>) {
        let tooltip = format!("{} ({})", self.text().1, self.shortcut_text(ui));
        if response.clone().on_hover_text(tooltip).clicked() {
            requests.push(Request::Command(self));
        }
    }
}
