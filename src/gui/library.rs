//! The library: a folder's assets in a table, to be opened, baked or given a preset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use eframe::egui;
use eframe::egui::{Button, Checkbox, Label, RichText, ScrollArea, Ui};
use lodscope_base::files;
use lodscope_base::human::{count, counted, length, shortened};
use lodscope_document::Library;
use lodscope_store::batch::CheckResult;

use super::command::Request;
use super::theme::colors;
use super::widgets::{choice, dot, figure, progress_bar, slot};

/// Each one's title and width. The name and the state come first.
const COLUMNS: [(&str, f32); 6] = [
    ("Asset", 220.0),
    ("State", 200.0),
    ("Levels", 62.0),
    ("Triangles", 80.0),
    ("Coarsest", 76.0),
    ("Last error", 84.0),
];
const ROW_HEIGHT: f32 = 20.0;

#[derive(Default)]
pub(crate) struct LibraryWindow {
    sorted_by: usize,
    is_descending: bool,
    chosen: BTreeSet<PathBuf>,
    preset: Option<String>,
    is_confirming: bool,
}

/// Those of the last four columns, with the error in metres. None if it has not been baked.
fn figures(asset: &CheckResult) -> Option<[f64; 4]> {
    let manifest = asset.manifest.as_ref()?;
    let first = manifest.levels.first()?;
    let last = manifest.levels.last()?;
    Some([
        (manifest.levels.len() - 1) as f64,
        first.triangles as f64,
        last.triangles as f64,
        last.error * manifest.units.metres_per_unit,
    ])
}

impl LibraryWindow {
    /// `tuned` is the manifest of the asset that is open. Returns whether the window stays open.
    pub(crate) fn show(
        &mut self,
        ctx: &egui::Context,
        library: &mut Library,
        tuned: Option<&Path>,
        requests: &mut Vec<Request>,
    ) -> bool {
        let mut is_open = true;
        let title =
            RichText::new(format!("Library: {}", shortened(&files::name(&library.folder), 40))).size(14.0).strong();
        let window = egui::Window::new(title)
            .id(egui::Id::unique("library"))
            .open(&mut is_open)
            .collapsible(false)
            .resizable(false)
            .default_pos([40.0, 70.0]);
        window.show(ctx, |ui| {
            ui.set_width(800.0);
            // A bake from here would replace the settings under the open asset, with no undo.
            let is_free = |asset: &&CheckResult| Some(lodscope_store::manifest_of(&asset.path).as_path()) != tuned;
            let free: BTreeSet<_> =
                library.listing.assets.iter().filter(is_free).map(|asset| asset.path.clone()).collect();
            self.chosen.retain(|path| free.contains(path));
            self.table(ui, library, &free, requests);
            ui.separator();
            for error in library.listing.errors.iter().take(5) {
                ui.label(RichText::new(error).color(colors(ui).error));
            }
            ui.horizontal(|ui| self.actions(ui, library, tuned));
        });
        is_open
    }

    fn table(&mut self, ui: &mut Ui, library: &Library, free: &BTreeSet<PathBuf>, requests: &mut Vec<Request>) {
        ui.horizontal(|ui| {
            let mut are_all = !free.is_empty() && self.chosen == *free;
            if tick(ui, "Choose all", &mut are_all, true) {
                self.chosen = if are_all { free.clone() } else { BTreeSet::new() };
            }
            for (column, (title, width)) in COLUMNS.into_iter().enumerate() {
                let heading = |ui: &mut Ui| {
                    ui.selectable_label(self.sorted_by == column, title)
                        .on_hover_text("Sort by this. Again for the other way")
                        .clicked()
                };
                let side = if column < 2 { egui::Layout::left_to_right } else { egui::Layout::right_to_left }(
                    egui::Align::Center,
                );
                if slot(ui, width, |ui| ui.with_layout(side, heading).inner) {
                    self.is_descending = self.sorted_by == column && !self.is_descending;
                    self.sorted_by = column;
                }
            }
        });
        let mut rows = Vec::from_iter(&library.listing.assets);
        match self.sorted_by {
            0 => {}
            1 => rows.sort_by_key(|asset| (asset.faults.is_empty(), &asset.faults)),
            column => rows.sort_by(|a, b| {
                let [a, b] = [a, b].map(|asset| figures(asset).map_or(-1.0, |own| own[column - 2]));
                a.total_cmp(&b)
            }),
        }
        if self.is_descending {
            rows.reverse();
        }
        let height = (ui.ctx().content_rect().height() - 320.0).max(100.0);
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show_rows(
            ui,
            ROW_HEIGHT,
            rows.len(),
            |ui, shown| {
                for asset in &rows[shown] {
                    ui.horizontal(|ui| self.row(ui, asset, &library.folder, free.contains(&asset.path), requests));
                }
            },
        );
    }

    fn row(&mut self, ui: &mut Ui, asset: &CheckResult, folder: &Path, is_free: bool, requests: &mut Vec<Request>) {
        let name = asset
            .path
            .strip_prefix(folder)
            .unwrap_or(&asset.path)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        let mut is_chosen = self.chosen.contains(&asset.path);
        if tick(ui, &format!("Choose {name}"), &mut is_chosen, is_free) {
            _ = if is_chosen { self.chosen.insert(asset.path.clone()) } else { self.chosen.remove(&asset.path) };
        }
        let open = |ui: &mut Ui| {
            ui.add(Button::new(shortened(&name, 32)).frame(false).truncate())
                .on_hover_text(format!("Open {name} in Tune"))
                .clicked()
        };
        if slot(ui, COLUMNS[0].1, open) {
            requests.push(Request::Tune(asset.path.clone()));
        }
        slot(ui, COLUMNS[1].1, |ui| {
            dot(ui, if asset.faults.is_empty() { colors(ui).good } else { colors(ui).warning });
            ui.add(
                Label::new(if asset.faults.is_empty() {
                    "Up to date".to_owned()
                } else {
                    lodscope_store::Fault::joined(&asset.faults)
                })
                .truncate(),
            );
        });
        let cells = figures(asset).map(|[levels, first, last, error_m]| {
            [count(levels as usize), count(first as usize), count(last as usize), length(error_m)]
        });
        for (text, column) in cells.into_iter().flatten().zip(&COLUMNS[2..]) {
            _ = figure(ui, column.1, text);
        }
    }

    fn actions(&mut self, ui: &mut Ui, library: &mut Library, tuned: Option<&Path>) {
        let chosen = counted(self.chosen.len(), "asset", "assets");
        self.is_confirming &= !self.chosen.is_empty();
        let mut is_baked = false;
        if let Some(progress) = library.progress() {
            progress_bar(ui, progress.fraction, 200.0);
            ui.label(progress.stage);
            if ui.button("Stop").clicked() {
                library.refresh();
            }
        } else if self.is_confirming {
            ui.label(format!(
                "This replaces the saved settings of {chosen}. It can be undone while the library is open."
            ));
            is_baked = ui.button("Apply and bake").clicked();
            self.is_confirming = !ui.button("Keep their settings").clicked() && !is_baked;
        } else {
            let presets = library.listing.presets.iter().map(|(name, wanted)| (Some(wanted.clone()), name.clone()));
            choice(
                ui,
                "Preset to apply",
                "What the chosen assets are baked with",
                &mut self.preset,
                [(None, "Their own settings".to_owned())].into_iter().chain(presets),
            );
            if ui
                .add_enabled(!self.chosen.is_empty(), Button::new(format!("Bake {chosen}")))
                .on_hover_text("Writes their manifests and level files")
                .clicked()
            {
                self.is_confirming = self.preset.is_some();
                is_baked = self.preset.is_none();
            }
            let help = format!("Bake {} with the settings from before", counted(library.undoable(), "asset", "assets"));
            if library.undoable() > 0 && ui.button("Undo the preset").on_hover_text(help).clicked() {
                library.undo_preset(tuned.map(Path::to_owned));
            }
            if ui.button("Check again").clicked() {
                library.refresh();
            }
            let assets = &library.listing.assets;
            ui.weak(format!(
                "{} of {} up to date",
                count(assets.iter().filter(|asset| asset.faults.is_empty()).count()),
                count(assets.len())
            ));
        }
        if is_baked {
            library.bake(self.chosen.iter().cloned().collect(), self.preset.clone());
        }
    }
}

/// A check box with a name for screen readers alone. Returns whether it has changed.
fn tick(ui: &mut Ui, name: &str, is_ticked: &mut bool, is_enabled: bool) -> bool {
    let response = ui
        .add_enabled(is_enabled, Checkbox::without_text(is_ticked))
        .on_disabled_hover_text("It is open in Tune, which saves it");
    ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(name));
    response.changed()
}
