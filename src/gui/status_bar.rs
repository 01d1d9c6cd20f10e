//! What is running, whether the levels on screen are current, and whether they are saved.

use eframe::egui::{Align, Label, Layout, Ui};
use lodscope_base::cancel::Progress;
use lodscope_base::files;
use lodscope_document::{BakeState, Document, SaveState, SceneDocument, Session};
use lodscope_reduce::simplify::Quality;
use lodscope_store::{Fault, FaultKind};

use super::command::{Request, Workspace};
use super::theme::colors;
use super::widgets::{dot, progress_bar};

pub(crate) fn show(ui: &mut Ui, session: &Session, workspace: Workspace, requests: &mut Vec<Request>) {
    let document = session.document.as_ref().filter(|_| workspace == Workspace::Tune);
    let scene = session.scene.as_ref().filter(|_| workspace == Workspace::Review);
    let library = session.library.as_ref().filter(|_| workspace == Workspace::Library);
    ui.horizontal(|ui| {
        if let Some(progress) = session.saving() {
            working(ui, "Saving", &progress);
        } else if let Some((what, progress)) =
            session.opening().map(|it| ("Opening", it)).or(session.background_task().map(|it| ("Working", it)))
        {
            if ui.small_button("Cancel").clicked() {
                requests.push(Request::Cancel);
            }
            working(ui, what, &progress);
        } else if let Some(document) = document {
            bake_state(ui, document, requests);
        } else if let Some(scene) = scene {
            verdict(ui, scene);
        } else if let Some(library) = library {
            match library.progress() {
                Some(progress) => {
                    if ui.small_button("Stop").clicked() {
                        requests.push(Request::StopLibrary);
                    }
                    working(ui, "Working", &progress);
                }
                None => _ = ui.weak(library.folder.display().to_string()),
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if let Some(document) = document {
                save_state(ui, document);
            }
            if let Some(scene) = scene {
                let (color, text) = if scene.is_edited() {
                    (colors(ui).warning, "Unsaved changes".to_owned())
                } else {
                    (colors(ui).good, format!("Saved as {}", scene.name()))
                };
                ui.label(text).on_hover_text(scene.path.display().to_string());
                dot(ui, color);
            }
        });
    });
}

fn verdict(ui: &mut Ui, scene: &SceneDocument) {
    let (color, text) = match scene.review() {
        _ if !scene.is_current() => (colors(ui).weak, "Replaying…"),
        Some(review) if scene.fault().is_none() && !review.passed() => (colors(ui).error, "The review fails"),
        Some(review) if scene.fault().is_none() && !review.runs.is_empty() && !review.setup.instances.is_empty() => {
            (colors(ui).good, "The review passes")
        }
        _ => (colors(ui).warning, "There is nothing to replay"),
    };
    dot(ui, color);
    ui.label(text);
}

fn working(ui: &mut Ui, what: &str, progress: &Progress) {
    progress_bar(ui, progress.fraction, 120.0);
    ui.label(what);
    ui.weak(&progress.stage);
}

fn bake_state(ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
    let baked = document.baking.latest();
    let colors = colors(ui);
    let (color, on_screen) = match baked.chain.quality {
        _ if baked.settings.is_none() => (colors.weak, "No levels yet"),
        _ if document.is_out_of_date(baked) => (colors.warning, "Out of date"),
        Quality::Preview => (colors.warning, "Preview quality"),
        Quality::Final => (colors.good, "Final quality"),
    };
    dot(ui, color);
    // A fixed width keeps the next button still under the pointer.
    super::widgets::cell(ui, |ui| ui.label(on_screen))
        .on_hover_text("Preview answers while a slider moves, and its distances are rough. Final follows when it rests, looks better, and is what is saved.");
    match document.baking.state() {
        BakeState::Idle => {}
        BakeState::Working(progress) => {
            if ui.small_button("Cancel").clicked() {
                requests.push(Request::StopBake);
            }
            working(ui, "Baking", &progress);
        }
        BakeState::Waiting => {
            if ui.small_button("Bake Final").clicked() {
                requests.push(Request::ResumeBake);
            }
            ui.weak("It takes minutes on a mesh this large. Saving does it too");
        }
        BakeState::Stopped => {
            if ui.small_button("Bake").clicked() {
                requests.push(Request::ResumeBake);
            }
            ui.weak("The bake was stopped");
        }
    }
}

fn save_state(ui: &mut Ui, document: &Document) {
    let colors = colors(ui);
    let name = document.manifest_path().map(files::name);
    let faults = Fault::joined(document.faults());
    let (color, text) = match (document.save_state(), name) {
        (SaveState::Untouched, None) if document.is_of_group => (colors.weak, "A group of the scene".to_owned()),
        (SaveState::Untouched, None) => (colors.weak, "Built-in sample".to_owned()),
        (SaveState::Untouched, Some(name)) => (colors.weak, format!("Default chain. Save writes {name}")),
        (SaveState::Edited, _) => (colors.warning, "Unsaved changes".to_owned()),
        (SaveState::Stale, _) if document.faults().iter().any(|fault| fault.kind == FaultKind::SourceMissing) => {
            (colors.error, format!("The chain on disk is broken: {faults}"))
        }
        (SaveState::Stale, _) if document.faults() == [Fault::never_baked()] => {
            (colors.warning, "No level files yet. Save writes them".to_owned())
        }
        (SaveState::Stale, _) => (colors.warning, format!("The level files on disk are out of date: {faults}")),
        (SaveState::Saved, _) if !faults.is_empty() => (colors.error, format!("Saved, but {faults}")),

        (SaveState::Saved, name) => (colors.good, format!("Saved as {}", name.unwrap_or_default())),
    };
    let label = ui.add(Label::new(text).truncate());
    if let Some(path) = document.manifest_path() {
        label.on_hover_text(path.display().to_string());
    }
    dot(ui, color);
}
