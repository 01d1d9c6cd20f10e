//! Where each setting's value comes from, for an asset that has a project file.

use std::path::Path;

use eframe::egui::{Grid, Label, RichText, Ui};
use lodscope_bake::settings::Tuning;
use lodscope_base::{files, human};
use lodscope_document::{Document, ValueOrigin};
use lodscope_store::manifest::choices;

use crate::theme::colors;

pub(super) struct Origins<'a> {
    document: &'a Document,
    /// Empty with no project file.
    all: Vec<(&'static str, ValueOrigin<'a>)>,
}

impl<'a> Origins<'a> {
    pub(super) fn of(document: &'a Document) -> Self {
        Self {
            document,
            all: if document.project.files.is_empty() {
                Vec::new()
            } else {
                document.inheritance().origins(document.tuning())
            },
        }
    }

    /// A project file's path, from the parent of the outermost project's folder, so that two files can be told apart.
    fn name_of(&self, file: &Path) -> String {
        let top = self.document.project.files.first().and_then(|farthest| farthest.ancestors().nth(2));
        top.and_then(|top| file.strip_prefix(top).ok())
            .map_or_else(|| files::name(file).into_owned(), |relative| relative.display().to_string())
    }

    /// A row of controls, with a bar in its margin if a project file sets it. `row` gets a sentence for its tooltip.
    pub(super) fn marked(&self, ui: &mut Ui, key: &str, row: impl FnOnce(&mut Ui, &str)) {
        let (color, note) = match self.all.iter().find(|(known, _)| *known == key).map(|(_, origin)| *origin) {
            Some(ValueOrigin::Project(file)) => (colors(ui).accent, format!("\n\nFrom {}.", self.name_of(file))),
            Some(ValueOrigin::Own(Some(file))) => {
                (colors(ui).highlight, format!("\n\nThis asset's own, in place of that of {}.", self.name_of(file)))
            }
            _ => return row(ui, ""),
        };
        let top = ui.cursor().left_top();
        row(ui, &note);
        let bottom = ui.cursor().top() - ui.spacing().item_spacing.y;
        let margin = ui.painter().with_clip_rect(ui.clip_rect().expand(8.0));
        margin.vline(top.x - 5.0, top.y..=bottom, (2.0, color));
    }

    /// The menu that lists every setting that a project file sets.
    pub(super) fn menu(&self, ui: &mut Ui, tuning: &mut Tuning) {
        if self.all.is_empty() {
            return;
        }
        let values = choices::values(tuning);
        ui.menu_button("Project", |ui| {
            Grid::new("origins").striped(true).show(ui, |ui| {
                for &(key, origin) in &self.all {
                    let (ValueOrigin::Project(file) | ValueOrigin::Own(Some(file))) = origin else { continue };
                    let value = values.get(key).map_or("off".to_owned(), ToString::to_string);
                    ui.label(key);
                    ui.add(Label::new(human::shortened(&value, 24)).extend());
                    if origin == ValueOrigin::Project(file) {
                        ui.add(Label::new(RichText::new(format!("From {}", self.name_of(file))).weak()).extend());
                    } else {
                        ui.add(Label::new(RichText::new("This asset's own").color(colors(ui).highlight)).extend());
                        if ui.button("Follow the project").on_hover_text(self.name_of(file)).clicked() {
                            *tuning = self.document.inheritance().following_project(tuning, key);
                        }
                    }
                    ui.end_row();
                }
            });
            if self.document.project.origins.is_empty() {
                ui.weak("The project file sets no setting.");
            }
        })
        .response
        .on_hover_text("The settings that its project files give it. A blue bar marks them, and an orange one those that it overrides");
    }
}
