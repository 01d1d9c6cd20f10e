//! The Tune workspace: the 3D views, with the settings beside them and the table and the plot below.

use eframe::egui::{CentralPanel, Frame, Panel, Ui, vec2};

use super::canvas::Canvas;
use super::command::{Command, Request};
use super::compare::Compare;
use super::field_view::FieldView;
use super::level_table;
use super::plot::ErrorPlot;
use super::settings_panel::SettingsPanel;
use super::theme::colors;
use crate::document::Document;
use crate::geometry::camera::Orbit;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Tab {
    #[default]
    Levels,
    Field,
}

pub struct Tune {
    tab: Tab,
    wireframe: bool,
    compare: Compare,
    field: FieldView,
    plot: ErrorPlot,
    settings: SettingsPanel,
}

impl Tune {
    /// The way of looking carries over from the document before. Cameras do not.
    pub fn new(document: &Document, before: Option<Self>) -> Self {
        let (tab, wireframe, plot) =
            before.map(|before| (before.tab, before.wireframe, before.plot)).unwrap_or_default();
        Self {
            tab,
            wireframe,
            plot,
            compare: Compare::new(document),
            field: FieldView::default(),
            settings: SettingsPanel::default(),
        }
    }

    pub fn orbit(&self) -> Orbit {
        self.compare.orbit()
    }

    pub fn run(&mut self, command: Command, document: &Document) {
        match (command, self.tab) {
            (Command::ShowLevels, _) => self.tab = Tab::Levels,
            (Command::ShowField, _) => self.tab = Tab::Field,
            (Command::ToggleWireframe, _) => self.wireframe = !self.wireframe,
            (Command::Frame, Tab::Levels) => self.compare.frame(document),
            (Command::Frame, Tab::Field) => self.field.frame(),
            _ => {}
        }
    }

    pub fn toolbar(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        Command::ShowLevels.toggle(ui, self.tab == Tab::Levels, requests);
        Command::ShowField.toggle(ui, self.tab == Tab::Field, requests);
        ui.separator();
        Command::ToggleWireframe.toggle(ui, self.wireframe, requests);
        Command::Frame.toggle(ui, false, requests);
        ui.separator();
        match self.tab {
            Tab::Levels => self.compare.toolbar(ui, document),
            Tab::Field => self.field.toolbar(ui, document),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, canvas: &Canvas, document: &Document, requests: &mut Vec<Request>) {
        let (colors, figures) = (colors(ui), level_table::figures(document));
        let padded = Frame::new().fill(colors.panel).inner_margin(vec2(10.0, 6.0));
        let tallest = ui.available_height() * 0.6;
        Panel::bottom("figures")
            .frame(Frame::new())
            .resizable(true)
            .default_size(196.0)
            .size_range(130.0..=tallest.max(130.0))
            .show(ui, |ui| {
                Panel::left("table")
                    .frame(padded)
                    .resizable(false)
                    .exact_size(566.0)
                    .show(ui, |ui| level_table::show(ui, document, &figures));
                CentralPanel::default().frame(padded).show(ui, |ui| self.plot.show(ui, document, requests));
            });
        Panel::right("settings")
            .frame(padded)
            .default_size(330.0)
            .size_range(300.0..=520.0)
            .show(ui, |ui| self.settings.show(ui, document, requests));
        CentralPanel::default().frame(Frame::new().fill(colors.well)).show(ui, |ui| match self.tab {
            Tab::Levels => {
                self.compare.show(ui, canvas, document, &figures, self.wireframe, self.settings.selected_node())
            }
            Tab::Field => self.field.show(ui, canvas, document, self.wireframe),
        });
    }
}
