//! The menus.

use std::path::PathBuf;

use eframe::egui::{ThemePreference, Ui};
use lodscope_base::files;
use lodscope_document::{Document, OpenRequest, SceneDocument, Session};
use lodscope_scene::SampleScene;
use lodscope_scene::samples::Sample;

use super::command::{Command, Request, Workspace};
use super::widgets::choice;

pub(crate) fn show(
    ui: &mut Ui,
    session: &Session,
    workspace: Workspace,
    recent: &[PathBuf],
    requests: &mut Vec<Request>,
) {
    let document = session.document.as_ref().filter(|_| workspace == Workspace::Tune);
    let scene = session.scene.as_ref().filter(|_| workspace == Workspace::Review);
    let is_open = document.is_some();
    ui.menu_button("File", |ui| {
        for command in [Command::Open, Command::OpenPath, Command::OpenLibrary] {
            command.menu_item(ui, true, requests);
        }
        ui.menu_button("Open sample", |ui| {
            for sample in Sample::ALL {
                Command::OpenSample(sample).menu_item(ui, true, requests);
            }
            ui.separator();
            for scene in SampleScene::ALL {
                Command::OpenSampleScene(scene).menu_item(ui, true, requests);
            }
        });
        ui.add_enabled_ui(!recent.is_empty(), |ui| {
            ui.menu_button("Open recent", |ui| recent_files(ui, recent, requests))
        });
        ui.separator();
        Command::NewScene.menu_item(ui, true, requests);
        Command::OpenAsScene.menu_item(
            ui,
            document.is_some_and(|document| document.manifest_path().is_some()),
            requests,
        );
        for command in [Command::ImportLayout, Command::ScatterAsset, Command::BakeGroups] {
            command.menu_item(ui, scene.is_some(), requests);
        }
        ui.separator();
        for command in [Command::Save, Command::SaveAs, Command::SaveToPath] {
            command.menu_item(ui, is_open || scene.is_some(), requests);
        }
        // Props that are piled on one spot look like one object, so the side panel does not offer this for them.
        let has_props = |document: &Document| {
            let import = &document.source.import;
            document.manifest_path().is_some() && import.asset.bones().is_empty() && import.props().len() > 1
        };
        Command::SaveProps.menu_item(ui, document.is_some_and(has_props), requests);
        let has_library = workspace == Workspace::Library && session.library.is_some();
        Command::Export.menu_item(ui, is_open || has_library || scene.is_some(), requests);
        Command::SaveReport.menu_item(ui, has_library || scene.is_some(), requests);
        ui.separator();
        Command::Quit.menu_item(ui, true, requests);
    });
    ui.menu_button("Edit", |ui| {
        Command::Undo.menu_item(
            ui,
            document.is_some_and(|document| document.history.can_undo())
                || scene.is_some_and(|scene| scene.history.can_undo()),
            requests,
        );
        Command::Redo.menu_item(
            ui,
            document.is_some_and(|document| document.history.can_redo())
                || scene.is_some_and(|scene| scene.history.can_redo()),
            requests,
        );
        ui.separator();
        for command in [Command::Pin, Command::Brush, Command::LoadPreset, Command::SavePreset, Command::ResetSettings]
        {
            command.menu_item(ui, is_open, requests);
        }
    });
    ui.menu_button("View", |ui| {
        for command in [
            Command::ShowLevels,
            Command::ShowTrueSize,
            Command::ShowField,
            Command::ShowPop,
            Command::ShowTiles,
            Command::ShowClusters,
            Command::ShowAtlas,
            Command::Frame,
            Command::WorstSpot,
            Command::NextViewMode,
            Command::ToggleWireframe,
        ] {
            command.menu_item(ui, is_open || (command == Command::NextViewMode && scene.is_some()), requests);
        }
        ui.separator();
        let mut theme = ui.ctx().options(|options| options.theme_preference);
        for (choice, name) in [
            (ThemePreference::Dark, "Dark theme"),
            (ThemePreference::Light, "Light theme"),
            (ThemePreference::System, "System theme"),
        ] {
            if ui.radio_value(&mut theme, choice, name).clicked() {
                ui.ctx().set_theme(theme);
            }
        }
    });
    ui.menu_button("Help", |ui| Command::ShowShortcuts.menu_item(ui, true, requests));
}

pub(crate) fn recent_files(ui: &mut Ui, recent: &[PathBuf], requests: &mut Vec<Request>) {
    for path in recent {
        if ui.button(files::name(path)).on_hover_text(path.display().to_string()).clicked() {
            requests.push(Request::Open(OpenRequest::Files(vec![path.clone()])));
        }
    }
}

/// The platform drop-down, if the open asset, scene or library has any platforms.
pub(crate) fn platforms(ui: &mut Ui, session: &Session, workspace: Workspace, requests: &mut Vec<Request>) {
    let names: Vec<_> = match workspace {
        Workspace::Tune => {
            session.document.iter().flat_map(Document::platforms).map(|platform| platform.name).collect()
        }
        Workspace::Review => {
            session.scene.iter().flat_map(SceneDocument::platforms).map(|platform| platform.name.clone()).collect()
        }
        Workspace::Library => {
            let library = session.library.iter().filter(|library| !library.shows_all_platforms);
            library.flat_map(|library| library.listing.platforms.clone()).collect()
        }
    };
    if names.is_empty() {
        return;
    }
    let shown = session.platform.clone().filter(|name| names.contains(name));
    let mut chosen = shown.clone();
    let choices =
        [(None, "As tuned".to_owned())].into_iter().chain(names.into_iter().map(|name| (Some(name.clone()), name)));
    ui.separator();
    choice(ui, "Platform", "Show the levels that a platform's build has, on its screen", &mut chosen, choices);
    requests.extend((chosen != shown).then_some(Request::ShowPlatform(chosen)));
}
