//! The Tune workspace: the 3D views, with the settings beside them and the figures and the plot below.

use eframe::egui::{CentralPanel, Frame, Panel, Ui, vec2};
use lodscope_base::geometry::camera::Orbit;
use lodscope_document::{Document, Pinned};
use lodscope_reduce::hierarchy::{DEFAULT_TILE_TRIANGLES, HierarchyKind};
use lodscope_store::export::EngineRule;

use super::canvas::Canvas;
use super::command::{Command, Request};
use super::export::Exporter;
use super::figures::{PlotInputs, PlotPanel, TablePanel, Verdicts, headline};
use super::panels::SettingsPanel;
use super::theme::colors;
use super::views::{AtlasView, Brush, Compare, FieldView, Navigator, PiecesView, PopView, TrueSizeView, ViewOptions};
use super::widgets::within_room;

/// Terrain is lower than this share of its width. Chosen by eye.
const FLAT_SHARE: f64 = 0.5;
/// A smaller mesh switches whole at little cost. Chosen by eye.
const MIN_CLUSTERED_TRIANGLES: usize = 200_000;
const TABLE_WIDTH: f32 = 512.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum TuneTab {
    #[default]
    Levels,
    TrueSize,
    Field,
    Pop,
    Tiles,
    Clusters,
    Atlas,
}

impl TuneTab {
    /// Whether the asset has a use for the view. The View menu has them all.
    fn suits(self, document: &Document) -> bool {
        let (triangles, size) = (document.source.counts.triangles, document.size());
        let is_rigid = || !document.source.asset().can_move();
        match self {
            // A quadtree needs a root and four children to be of use.
            Self::Tiles => {
                triangles > 4 * DEFAULT_TILE_TRIANGLES && size.y < FLAT_SHARE * size.x.min(size.z) && is_rigid()
            }
            Self::Clusters => triangles >= MIN_CLUSTERED_TRIANGLES && is_rigid(),
            Self::Atlas => document.baking.measured().footprints.iter().any(|level| level.texture_bytes > 0),
            Self::Levels | Self::TrueSize | Self::Field | Self::Pop => true,
        }
    }
}

pub(crate) struct Tune {
    tab: TuneTab,
    wireframe: bool,
    navigator: Navigator,
    brush: Brush,
    pinned: Option<Pinned>,
    compare: Compare,
    true_size: TrueSizeView,
    verdicts: Verdicts,
    field: FieldView,
    pop: PopView,
    tiles: PiecesView,
    clusters: PiecesView,
    atlas: AtlasView,
    tables: TablePanel,
    plot: PlotPanel,
    settings: SettingsPanel,
    exporter: Exporter,
}

impl Tune {
    /// The tab and display options carry over from the previous document. Cameras do not.
    pub(crate) fn new(document: &Document, before: Option<Self>) -> Self {
        let (tab, wireframe, mut plot, display): (_, _, PlotPanel, _) = before
            .map(|before| (before.tab, before.wireframe, before.plot, before.compare.into_display()))
            .unwrap_or_default();
        plot.forget_mesh();
        Self {
            tab,
            wireframe,
            plot,
            navigator: Navigator::new(document),
            brush: Brush::default(),
            pinned: None,
            compare: Compare::new(display),
            true_size: TrueSizeView::default(),
            verdicts: Verdicts::default(),
            field: FieldView::default(),
            pop: PopView::default(),
            tiles: PiecesView::new(HierarchyKind::Tiles(DEFAULT_TILE_TRIANGLES)),
            clusters: PiecesView::new(HierarchyKind::Clusters),
            atlas: AtlasView::default(),
            tables: TablePanel::default(),
            settings: SettingsPanel::default(),
            exporter: Exporter::default(),
        }
    }

    /// Call when the mesh has been reloaded, since its nodes and animations may have changed.
    pub(crate) fn forget_mesh(&mut self) {
        self.settings.forget_mesh();
        self.compare.forget_mesh();
        self.plot.forget_mesh();
    }

    /// Whether the view on screen waits for tiles or clusters.
    pub(crate) fn is_busy(&self) -> bool {
        (self.tab == TuneTab::Tiles && self.tiles.is_busy())
            || (self.tab == TuneTab::Clusters && self.clusters.is_busy())
    }

    pub(crate) fn orbit(&self) -> Orbit {
        self.navigator.orbit()
    }

    pub(crate) fn pop_frame(&self) -> Option<&lodscope_measure::pop::Frame> {
        self.pop.frame()
    }

    pub(crate) fn show_levels(&mut self) {
        self.tab = TuneTab::Levels;
    }

    /// Shows the switch to `level` in the pop view.
    pub(crate) fn show_switch(&mut self, level: usize) {
        self.tab = TuneTab::Pop;
        self.pop.go_to(level);
    }

    pub(crate) fn run(&mut self, command: Command, document: &Document) {
        if matches!(command, Command::ShowLevels | Command::WorstSpot | Command::NextViewMode | Command::Brush) {
            self.show_levels();
        }
        match (command, self.tab) {
            (Command::ShowTrueSize, _) => self.tab = TuneTab::TrueSize,
            (Command::ShowField, _) => self.tab = TuneTab::Field,
            (Command::Export, _) => self.exporter.is_open = true,
            (Command::FocusSliders, _) => self.settings.focus_sliders(),
            (Command::ShowPop, _) => {
                self.tab = TuneTab::Pop;
                self.pop.reopen();
            }
            (Command::ShowTiles, _) => self.tab = TuneTab::Tiles,
            (Command::ShowClusters, _) => self.tab = TuneTab::Clusters,
            (Command::ShowAtlas, _) => self.tab = TuneTab::Atlas,
            (Command::ToggleWireframe, _) => self.wireframe = !self.wireframe,
            (Command::Frame, TuneTab::Levels | TuneTab::TrueSize) => self.navigator.frame(document),
            (Command::Frame, TuneTab::Field) => self.field.frame(),
            (Command::Play, TuneTab::Field) => self.field.toggle_flight(),
            (Command::Pin, _) => {
                if let Some(pinned) = document.pin() {
                    self.pinned = Some(pinned);
                    self.tables.show_pinned();
                }
            }
            (Command::Brush, _) => {
                self.brush.is_on = !self.brush.is_on;
                self.settings.show_protection();
            }
            (_, TuneTab::Levels) => self.compare.run(command, document, &mut self.navigator),
            (_, TuneTab::Pop) => self.pop.run(command),
            (_, TuneTab::Tiles) => self.tiles.run(command, document),
            (_, TuneTab::Clusters) => self.clusters.run(command, document),
            _ => {}
        }
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        for (tab, command) in [
            (TuneTab::Levels, Command::ShowLevels),
            (TuneTab::TrueSize, Command::ShowTrueSize),
            (TuneTab::Field, Command::ShowField),
            (TuneTab::Pop, Command::ShowPop),
            (TuneTab::Tiles, Command::ShowTiles),
            (TuneTab::Clusters, Command::ShowClusters),
            (TuneTab::Atlas, Command::ShowAtlas),
        ] {
            if tab == self.tab || tab.suits(document) {
                command.toggle(ui, tab == self.tab, requests);
            }
        }
        ui.separator();
        ui.add_enabled_ui(!matches!(self.tab, TuneTab::TrueSize | TuneTab::Pop | TuneTab::Atlas), |ui| {
            Command::ToggleWireframe.toggle(ui, self.wireframe, requests)
        });
        Command::Frame.toggle(ui, false, requests);
        Command::WorstSpot.toggle(ui, false, requests);
        ui.add_enabled_ui(!document.is_out_of_date(document.baking.measured()), |ui| {
            Command::Pin.toggle(ui, false, requests)
        });
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, canvas: &Canvas, document: &Document, requests: &mut Vec<Request>) {
        let colors = colors(ui);
        let padded = Frame::new().fill(colors.panel).inner_margin(vec2(10.0, 6.0));
        let rule = self.exporter.previewed_rule(ui, document);
        self.exporter.show(ui, document, requests);
        self.verdicts.update(ui, document, self.pop.level(document).filter(|_| self.tab == TuneTab::Pop));
        let offers_fix = !self.tables.shows_switches() && !matches!(self.tab, TuneTab::TrueSize | TuneTab::Pop);
        Panel::top("headline")
            .frame(padded.inner_margin(vec2(10.0, 4.0)))
            .show(ui, |ui| headline(ui, document, &self.verdicts, offers_fix, requests));
        Panel::right("settings")
            .frame(padded)
            .default_size(330.0)
            .size_range(330.0..=520.0)
            .show(ui, |ui| within_room(ui, |ui| self.settings.show(ui, document, &mut self.brush, requests)));
        // The levels are on screen while a slider shows its creases or seams on them.
        let tab = if self.settings.effect.held_features(document).is_some() { TuneTab::Levels } else { self.tab };
        let lowest = TablePanel::height(document).min(ui.available_height() * 0.5);
        Panel::bottom("figures")
            .frame(Frame::new())
            .resizable(true)
            .default_size(lowest)
            .size_range(lowest..=lowest.max(ui.available_height() * 0.6))
            .show(ui, |ui| {
                let has_captions = tab == TuneTab::Levels;
                let width = TABLE_WIDTH.min(ui.available_width() * 0.55);
                Panel::left("table").frame(padded).resizable(false).exact_size(width).show(ui, |ui| {
                    within_room(ui, |ui| {
                        self.tables.show(ui, document, &self.verdicts, has_captions, &mut self.pinned, requests)
                    })
                });
                CentralPanel::default().frame(padded).show(ui, |ui| self.plot(ui, document, rule.as_ref(), requests));
            });
        Panel::top("tools")
            .frame(padded.inner_margin(vec2(8.0, 3.0)))
            .show(ui, |ui| ui.horizontal_wrapped(|ui| self.view_tools(ui, tab, document, requests)));
        CentralPanel::default().frame(Frame::new().fill(colors.well)).show(ui, |ui| match tab {
            TuneTab::Levels => {
                let showing = ViewOptions {
                    wireframe: self.wireframe,
                    selected_node: self.settings.selected_node(),
                    shows_protection: self.settings.shows_protection(),
                    pinned: self.pinned.as_ref(),
                    features: self.settings.effect.held_features(document),
                    shows_distances: !self.tables.shows_switches(),
                };
                requests.extend(self.compare.show(ui, canvas, document, showing, &mut self.navigator, &mut self.brush));
            }
            TuneTab::TrueSize => self.true_size.show(ui, document, &self.verdicts, &mut self.navigator, requests),
            TuneTab::Field => self.field.show(ui, canvas, document, rule.as_ref(), self.wireframe),
            TuneTab::Pop => self.pop.show(
                ui,
                document,
                (&self.verdicts, !self.tables.shows_switches()),
                &mut self.navigator,
                requests,
            ),
            TuneTab::Tiles => self.tiles.show(ui, canvas, document, self.wireframe),
            TuneTab::Clusters => self.clusters.show(ui, canvas, document, self.wireframe),
            TuneTab::Atlas => self.atlas.show(ui, document),
        });
    }

    fn plot(&mut self, ui: &mut Ui, document: &Document, rule: Option<&EngineRule>, requests: &mut Vec<Request>) {
        match self.tab {
            TuneTab::Tiles => self.tiles.plot(ui, document, requests),
            TuneTab::Clusters => self.clusters.plot(ui, document, requests),
            _ => {
                let cursor = self.pop.distance(document).filter(|_| self.tab == TuneTab::Pop);
                let inputs =
                    PlotInputs { pinned: self.pinned.as_ref(), engine: &mut self.exporter.previewed, rule, cursor };
                if let Some(scrub) = self.plot.show(ui, document, inputs, requests) {
                    self.pop.scrub(document, scrub.distance, scrub.has_begun);
                    self.tab = TuneTab::Pop;
                }
            }
        }
    }

    fn view_tools(&mut self, ui: &mut Ui, tab: TuneTab, document: &Document, requests: &mut Vec<Request>) {
        match tab {
            TuneTab::Levels => self.compare.toolbar(ui, document, self.pinned.is_some(), requests),
            TuneTab::TrueSize => _ = ui.weak("The source on the left, and the level on the right. Drag to turn them."),
            TuneTab::Field => self.field.toolbar(ui, document),
            TuneTab::Pop => self.pop.toolbar(ui, document, requests),
            TuneTab::Tiles => self.tiles.toolbar(ui, document, requests),
            TuneTab::Clusters => self.clusters.toolbar(ui, document, requests),
            TuneTab::Atlas => self.atlas.toolbar(ui, document),
        }
    }
}
