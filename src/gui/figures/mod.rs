//! The figures of the levels: as captions, as tables on tabs, and as the plot.

mod advice;
mod axes;
mod caption;
mod cost_plot;
mod curve_plot;
mod distance_plot;
mod fixes;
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
use eframe::egui::{Button, RichText, ScrollArea, Ui};
pub(crate) use fixes::Wording;
pub(crate) use headline::headline;
pub(crate) use level_figures::{Figures, figures, pinned_figures};
use lodscope_document::{Document, Pinned};
pub(crate) use platforms::editor as profile_editor;
pub(crate) use plot::{PlotInputs, PlotPanel};
pub(crate) use screen::{FOV, sides};
pub(crate) use verdicts::{VERDICT_HELP, Verdicts, switch_camera, verdict};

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

    /// Whether the tab on screen has the switch distances, and the verdicts with their fixes.
    pub(crate) fn shows_switches(&self) -> bool {
        self.tab == TableTab::Switches
    }

    /// The height at which no row is cut off. It is the same for up to seven levels, so that the views hold still.
    pub(crate) fn height(document: &Document) -> f32 {
        const AROUND_ROWS: f32 = 64.0;
        AROUND_ROWS + level_table::ROW_PITCH * document.baking.latest().drawn.len().max(8) as f32
    }

    /// `has_captions` says that the levels have captions on screen, whose figures the tables leave out.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        verdicts: &Verdicts,
        has_captions: bool,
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
                ui.selectable_value(&mut self.tab, TableTab::Pinned, "Pinned")
                    .on_hover_text("This bake against the pinned one");
            }
        });
        if let Some(pin) = pinned.as_ref().filter(|_| self.tab == TableTab::Pinned) {
            let restore = Button::new("Go back to its settings");
            let row = ui.horizontal(|ui| {
                (ui.add_enabled(pin.tuning != tuning, restore).clicked(), ui.button("Unpin").clicked())
            });
            match row.inner {
                (true, _) => tuning = pin.tuning.clone(),
                (_, true) => (*pinned, self.tab) = (None, TableTab::Costs),
                _ => {}
            }
        }
        ScrollArea::both().min_scrolled_height(0.0).id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| {
            match (self.tab, &*pinned) {
                (TableTab::Errors, _) => level_table::errors(ui, document, &figures),
                (TableTab::Switches, _) => switches::show(ui, document, verdicts, &mut tuning),
                (TableTab::Platforms, _) => self.platforms.show(ui, document, &mut tuning.selection),
                (TableTab::Advice, _) => advice::show(ui, advice, &mut tuning),
                (TableTab::Pinned, Some(pin)) => {
                    level_table::changes(ui, document, &pinned_figures(document, pin), &figures);
                }
                _ => level_table::costs(ui, document, &figures, has_captions),
            }
        });
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
    }
}
