//! The page that shows while nothing is open, and the target for dropped files.

use std::path::PathBuf;

use eframe::egui;
use eframe::egui::{Align, Align2, FontId, Layout, RichText, Ui};
use lodscope_document::{OpenRequest, Session};
use lodscope_scene::SampleScene;
use lodscope_scene::samples::Sample;

use super::command::{Command, Request, Workspace};
use super::menu;
use super::theme::colors;

pub(crate) fn show(
    ui: &mut Ui,
    session: &Session,
    workspace: Workspace,
    recent: &[PathBuf],
    requests: &mut Vec<Request>,
) {
    ui.with_layout(Layout::top_down(Align::Center), |ui| {
        ui.add_space(ui.available_height() * 0.3);
        if session.opening().is_some() {
            ui.label(RichText::new("Opening…").heading().weak());
            return;
        }
        let (invitation, commands) = match workspace {
            Workspace::Tune => (
                "Drop a mesh or a manifest here",
                [Sample::Hydrant, Sample::Pine, Sample::Terrain].map(Command::OpenSample).into(),
            ),
            Workspace::Library => ("Drop a folder of assets here", vec![Command::OpenLibrary]),
            Workspace::Review => (
                "Drop a scene here",
                [&[Command::NewScene][..], &SampleScene::ALL.map(Command::OpenSampleScene)].concat(),
            ),
        };
        ui.heading(invitation);
        ui.add_space(8.0);
        ui.set_max_width(220.0);
        for command in [Command::Open, Command::OpenPath].iter().chain(&commands) {
            command.menu_item(ui, true, requests);
        }
        ui.add_space(8.0);
        menu::recent_files(ui, recent, requests);
    });
}

/// Shows that a file can be dropped, and returns the request when one is.
pub(crate) fn drop_target(ui: &Ui) -> Option<Request> {
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        let painter = ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Foreground, ui.scope_id()));
        let colors = colors(ui);
        let window = ui.ctx().content_rect();
        painter.rect_filled(window, 0, colors.bar.gamma_multiply(0.8));
        painter.text(window.center(), Align2::CENTER_CENTER, "Drop to open", FontId::proportional(24.0), colors.strong);
    }
    let paths: Vec<_> = ui.input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect());
    (!paths.is_empty()).then_some(Request::Open(OpenRequest::Files(paths)))
}
