//! The plot's panel: the choice of a plot, the screen that errors are judged on, and the edits that a plot makes.

use eframe::egui::{Align, Label, Layout, Popup, RichText, Ui};
use lodscope_bake::settings::Tuning;
use lodscope_base::human::shortened;
use lodscope_document::{Document, Pinned};
use lodscope_store::export::{Engine, EngineRule};

use super::axes::Scale;
use super::curve_plot::CurvePlot;
use super::distance_plot::{DistancePlot, Gesture, Subject};
use super::platforms::other_screens;
use super::screen;
use crate::command::Request;
use crate::widgets::{Icon, heading, icon_button};

#[derive(Default)]
pub(crate) struct PlotPanel {
    shows_curve: bool,
    is_linear: bool,
    distances: DistancePlot,
    curve: CurvePlot,
}

/// What the rest of the workspace adds to the plot.
pub(crate) struct PlotInputs<'a> {
    pub pinned: Option<&'a Pinned>,
    /// The engine whose rule is shown in place of the tuned one, and that rule.
    pub engine: &'a mut Option<Engine>,
    pub rule: Option<&'a EngineRule>,
    /// A distance to mark.
    pub cursor: Option<f64>,
}

/// A press or a drag on the plot, away from any switch.
pub(crate) struct Scrub {
    pub distance: f64,
    pub has_begun: bool,
}

impl PlotPanel {
    pub(crate) fn forget_mesh(&mut self) {
        self.curve = CurvePlot::default();
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        inputs: PlotInputs,
        requests: &mut Vec<Request>,
    ) -> Option<Scrub> {
        let mut tuning = document.tuning().clone();
        ui.horizontal(|ui| {
            ui.selectable_value(&mut self.shows_curve, false, "Distance")
                .on_hover_text("Each level's error on screen, by distance. Drag a dot to move its switch");
            ui.selectable_value(&mut self.shows_curve, true, "Triangles")
                .on_hover_text("The asset's error for any number of triangles. Drag, add or remove levels there");
            ui.separator();
            screen::bar(ui, document, &mut tuning.selection);
            if !self.shows_curve {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.options(ui, inputs.engine));
            }
        });
        if document.is_out_of_date(document.baking.measured()) && ui.ctx().dragged_id().is_none() {
            ui.multiply_opacity(0.55);
        }
        let scrub = match self.shows_curve {
            true => self.curve.show(ui, document, &mut tuning).and(None),
            false => self.by_distance(ui, document, &inputs, &mut tuning),
        };
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
        scrub
    }

    fn options(&mut self, ui: &mut Ui, engine: &mut Option<Engine>) {
        let button = icon_button(ui, Icon::More(engine.is_some()), "Plot options", true);
        Popup::menu(&button).show(|ui| {
            ui.checkbox(&mut self.is_linear, "Linear axes")
                .on_hover_text("Logarithmic axes give near and far switches equal room");
            heading(ui, "The plot and the debug field select by");
            ui.radio_value(engine, None, "lodscope's rule");
            for other in Engine::ALL.into_iter().filter(|other| !matches!(other, Engine::Table | Engine::Usd)) {
                ui.radio_value(engine, Some(other), format!("{}'s rule", other.name()));
            }
        });
    }

    fn by_distance(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        inputs: &PlotInputs,
        tuning: &mut Tuning,
    ) -> Option<Scrub> {
        if let Some((engine, rule)) = inputs.engine.zip(inputs.rule) {
            let text =
                if rule.departures.is_empty() { "It switches as tuned.".to_owned() } else { rule.departures.join(" ") };
            ui.add(Label::new(RichText::new(format!("{}: {text}", engine.name())).small().weak()).truncate());
        }
        let baked = document.baking.measured();
        let Some(selector) = document.selector(baked).filter(|_| !baked.chain.entries.is_empty()) else {
            let text = match baked.settings {
                Some(_) => "There is no level to switch to.",
                None => "The plot appears once the levels are measured.",
            };
            ui.centered_and_justified(|ui| ui.weak(text));
            return None;
        };
        // The plot is in metres, so that its marks fall on round lengths.
        let metres = tuning.units.metres_per_unit;
        let screens = other_screens(document).into_iter().filter(|screen| !screen.orthographic);
        let comparisons = screens
            .map(|screen| {
                (shortened(&screen.name, 20), baked.chain.selector(&tuning.selection, Some(&screen), selector.radius()))
            })
            .chain(inputs.pinned.map(|pinned| ("Pinned".to_owned(), pinned.selector(document))))
            .chain(inputs.rule.map(|_| ("lodscope".to_owned(), Some(selector.clone()))));
        let subject = Subject {
            selector: &inputs.rule.map_or_else(|| selector.scaled(metres), EngineRule::selector),
            comparisons: &Vec::from_iter(
                comparisons.filter_map(|(name, comparison)| Some((name, comparison?.scaled(metres)))),
            ),
            cursor: inputs.cursor.map(|distance| distance * metres),
            can_move: inputs.rule.is_none() && !document.is_of_group,
        };
        let shown = document.shown(baked, &selector);
        match self.distances.show(ui, &subject, Scale { logarithmic: !self.is_linear })? {
            Gesture::Scrub { distance, has_begun } => return Some(Scrub { distance: distance / metres, has_begun }),
            Gesture::MoveSwitch { level, distance } => {
                shown.move_switch(tuning, shown.request(level)?, distance / metres)
            }
            Gesture::ResetSwitch(level) => tuning.selection.set_moved_switch(shown.request(level)?, None),
        }
        None
    }
}
