//! The Library workspace: a folder's audit as a table, with totals above and actions on the chosen assets below.

mod order;
mod table;
mod thumbnails;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use eframe::egui::{Align, Button, CentralPanel, Frame, Label, Layout, Panel, RichText, Ui, vec2};
use lodscope_base::files;
use lodscope_base::human::{count, counted};
use lodscope_document::{Library, LibraryBake};
use lodscope_store::PROJECT_FILE;
use table::Table;

use super::command::{Command, Request};
use super::export::ExportForm;
use super::theme::colors;
use super::widgets::toggle;

const ERRORS_SHOWN: usize = 4;

#[derive(Default)]
pub(crate) struct LibraryWorkspace {
    table: Table,
    /// How many rows passed the filters in the last frame.
    listed: usize,
    /// A change of settings that waits for the user's confirmation.
    asked: Option<LibraryBake>,
    export_form: ExportForm,
    pub is_exporting: bool,
}

impl LibraryWorkspace {
    pub(crate) fn is_busy(&self) -> bool {
        self.table.thumbnails.is_busy()
    }

    /// The chosen assets, by the `origin` of their rows.
    pub(crate) fn chosen(&self) -> &BTreeSet<PathBuf> {
        &self.table.chosen
    }

    /// `tuned` is the manifest of the asset that is open in Tune.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        library: &mut Library,
        tuned: Option<&Path>,
        requests: &mut Vec<Request>,
    ) {
        let colors = colors(ui);
        let padded = Frame::new().fill(colors.panel).inner_margin(vec2(10.0, 6.0));
        self.is_exporting = self.is_exporting && self.export_form.library_window(ui, self.table.chosen.len(), requests);
        Panel::top("library totals").frame(padded).show(ui, |ui| totals(ui, library, requests));
        Panel::bottom("library actions").frame(padded).show(ui, |ui| {
            for error in library.listing.errors.iter().take(ERRORS_SHOWN) {
                ui.label(RichText::new(error).color(colors.error));
            }
            let is_idle = library.progress().is_none();
            ui.add_enabled_ui(is_idle, |ui| ui.horizontal(|ui| self.actions(ui, library, tuned, requests)));
        });
        let table = CentralPanel::default().frame(padded.fill(colors.bar));
        let listed = table.show(ui, |ui| self.table.show(ui, &library.listing, requests)).inner;
        if std::mem::replace(&mut self.listed, listed) != listed {
            ui.ctx().request_repaint();
        }
    }

    fn actions(&mut self, ui: &mut Ui, library: &mut Library, tuned: Option<&Path>, requests: &mut Vec<Request>) {
        let chosen = &self.table.chosen;
        self.asked.take_if(|_| chosen.is_empty());
        if let Some(change) = self.asked.clone() {
            // Skip the asset that is open in Tune, whose settings would be replaced with no undo.
            let is_free = |origin: &&PathBuf| Some(lodscope_store::manifest_of(origin).as_path()) != tuned;
            let free = BTreeSet::from_iter(chosen.iter().filter(is_free).cloned());
            let assets = counted(free.len(), "asset", "assets");
            let effect = match change {
                LibraryBake::Static => {
                    format!("Far levels of {assets} will be merged and baked, out of game code's reach.")
                }
                _ => format!("This replaces the saved settings of {assets}."),
            };
            let left = if free.len() < chosen.len() { " The one that is open in Tune is left alone." } else { "" };
            let is_agreed = ui.add_enabled(!free.is_empty(), Button::new("Apply and bake")).clicked();
            if ui.button("Keep their settings").clicked() || is_agreed {
                self.asked = None;
            }
            ui.label(format!("{effect}{left} It can be undone while the library is open."));
            if is_agreed {
                library.bake(&free, change);
            }
            return;
        }
        let rows = &library.listing.audit.rows;
        let label = if chosen.is_empty() {
            "Bake all".to_owned()
        } else {
            format!("Bake {}", counted(chosen.len(), "asset", "assets"))
        };
        let help = "Those that are out of date, with their saved settings, on the platforms that are listed";
        if ui.add_enabled(!rows.is_empty(), Button::new(label)).on_hover_text(help).clicked() {
            let all = || rows.iter().map(|row| row.origin.clone()).collect();
            library.bake(&if chosen.is_empty() { all() } else { chosen.clone() }, LibraryBake::AsTheyAre);
        }
        ui.add_enabled_ui(!chosen.is_empty(), |ui| {
            if ui
                .button("Make static")
                .on_hover_text("For assets whose parts the game never moves, hides or recolours")
                .clicked()
            {
                self.asked = Some(LibraryBake::Static);
            }
            ui.menu_button("Apply a preset", |ui| {
                for (name, wanted) in &library.listing.presets {
                    if ui.button(name).clicked() {
                        self.asked = Some(LibraryBake::Preset(wanted.clone()));
                    }
                }
            });
            Command::Export.plain_button(ui, requests);
        });
        let help = format!("Bake {} with the settings from before", counted(library.undoable(), "asset", "assets"));
        if library.undoable() > 0 && ui.button("Undo the change").on_hover_text(help).clicked() {
            library.undo_change(tuned.map(Path::to_owned));
        }
        let all = library.listing.audit.rows.len();
        if self.listed < all {
            ui.weak(format!("The filters leave {} of {} rows", count(self.listed), count(all)));
        }
    }
}

fn totals(ui: &mut Ui, library: &mut Library, requests: &mut Vec<Request>) {
    let (colors, listing) = (colors(ui), library.listing.clone());
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            Command::SaveReport.plain_button(ui, requests);
            if library.baseline.is_none() {
                Command::CompareAudit.plain_button(ui, requests);
            } else if ui.button("Stop comparing").clicked() {
                library.baseline = None;
            }
            if ui.add_enabled(library.progress().is_none(), Button::new("Check again")).clicked() {
                library.refresh();
            }
            if !listing.platforms.is_empty() {
                toggle(ui, &mut library.shows_all_platforms, "All platforms", "A row for each asset on each platform");
            } else if listing.can_add_platforms {
                let help = format!(
                    "Write a {PROJECT_FILE} in this folder, with a PC and a phone. Edit it there for your own devices"
                );
                let button = ui.add_enabled(library.progress().is_none(), Button::new("Add PC and phone platforms"));
                if button.on_hover_text(help).clicked() {
                    library.add_platforms();
                }
            }
            let name = Label::new(RichText::new(files::name(&library.folder)).heading().strong()).truncate();
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(name));
        })
    });
    for totals in &listing.audit.totals {
        ui.horizontal(|ui| {
            if !listing.platforms.is_empty() {
                ui.strong(totals.platform.as_deref().unwrap_or("As tuned"));
            }
            ui.label(totals.states());
            for (size, is_over) in totals.sizes() {
                ui.weak("·");
                ui.label(if is_over {
                    RichText::new(size + ", over the budget").color(colors.error)
                } else {
                    size.into()
                });
            }
        });
    }
    if let Some(comparison) = &listing.comparison {
        let color = if comparison.worse.is_empty() { colors.good } else { colors.error };
        let sentence = ui.label(RichText::new(comparison.sentence()).color(color));
        if !comparison.removed.is_empty() {
            sentence
                .on_hover_text(format!("Gone: {}", comparison.removed[..comparison.removed.len().min(30)].join(", ")));
        }
    }
}
