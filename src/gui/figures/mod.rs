//! The figures of the levels: as captions, as tables on tabs, and as the plot.

mod advice;
mod axes;
mod caption;
mod cost_plot;
mod headline;
mod level_figures;
mod level_table;
mod platforms;
mod plot;
mod screen;
mod switches;
mod verdicts;

pub(crate) use caption::caption;
pub(crate) use cost_plot::cost_plot;
use eframe::egui::{RichText, ScrollArea, Ui};
pub(crate) use headline::headline;
pub(crate) use level_figures::{Figures, figures, pinned_figures};
use lodscope_document::{Document, Pinned};
pub(crate) use platforms::editor as profile_editor;
pub(crate) use plot::ErrorPlot;
pub(crate) use screen::{FOV, sides};
pub(crate) use verdicts::{SwitchScore, VERDICT_HELP, Verdicts, switch_camera, verdict};

use super::command::Request;
use super::theme::colors;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum TableTab {
    #[default]
    Costs,
    Errors,
    Switches,
    Platforms,
    Advice,
    Pinned,
}

#[derive(Default)]
pub(crate) struct TablePanel {
    tab: TableTab,
    platforms: platforms::Platforms,
}

impl TablePanel {
    pub(crate) fn show_pinned(&mut self) {
        self.tab = TableTab::Pinned;
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        scores: &[SwitchScore],
        pinned: &mut Option<Pinned>,
        requests: &mut Vec<Request>,
    ) {
        let figures = figures(document);
        let mut tuning = document.tuning().clone();
        let advice = advice::gather(document, &figures);
        ui.horizontal(|ui| {
            for (tab, title) in [
                (TableTab::Costs, "Costs"),
                (TableTab::Errors, "Errors"),
                (TableTab::Switches, "Switches"),
                (TableTab::Platforms, "Platforms"),
            ] {
                ui.selectable_value(&mut self.tab, tab, title);
            }
            let title = match advice.len() {
                0 => RichText::new("Advice"),
                count => RichText::new(format!("Advice ({count})")).color(if self.tab == TableTab::Advice {
                    colors(ui).strong
                } else {
                    colors(ui).warning
                }),
            };
            ui.selectable_value(&mut self.tab, TableTab::Advice, title);
            if pinned.is_some() {
                ui.selectable_value(&mut self.tab, TableTab::Pinned, "Against the pin");
            }
        });
        ScrollArea::both().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| match (self.tab, &*pinned) {
            (TableTab::Errors, _) => level_table::errors(ui, document, &figures),
            (TableTab::Switches, _) => switches::show(ui, document, scores, &mut tuning.selection),
            (TableTab::Platforms, _) => self.platforms.show(ui, document, &mut tuning.selection),
            (TableTab::Advice, _) => advice::show(ui, advice, &mut tuning),
            (TableTab::Pinned, Some(pin)) => {
                level_table::changes(ui, document, &pinned_figures(document, pin), &figures);
                let restore = eframe::egui::Button::new("Go back to its settings");
                let (goes_back, unpins) = ui
                    .horizontal(|ui| {
                        (ui.add_enabled(pin.tuning != tuning, restore).clicked(), ui.button("Unpin").clicked())
                    })
                    .inner;
                if goes_back {
                    tuning = pin.tuning.clone();
                } else if unpins {
                    *pinned = None;
                    self.tab = TableTab::Costs;
                }
            }
            _ => level_table::costs(ui, document, &figures),
        });
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
    }
}
