//! The Review workspace: a scene's replay, with its map and its charts below, and its findings beside it.

mod chart;
mod findings;
mod groups;
mod map;
mod planner;
mod scene_panel;
mod timeline;
mod viewport;

use std::sync::Arc;

use chart::Charts;
use eframe::egui::{Align, CentralPanel, Frame, Label, Layout, Panel, Rect, RichText, ScrollArea, Ui, vec2};
use lodscope_base::human::counted;
use lodscope_document::SceneDocument;
use lodscope_scene::{Moment, Review, Scene};
use planner::Planner;
use timeline::Timeline;
use viewport::{FrameRequest, ObjectColoring, Viewport};

use super::canvas::Canvas;
use super::command::{Command, Request};
use super::export::ExportForm;
use super::theme::colors;
use super::widgets::{choice, within_room};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum ReviewTab {
    #[default]
    Findings,
    Object,
    Groups,
    Contents,
    Rules,
    Budget,
}

#[derive(Default)]
pub(crate) struct ReviewWorkspace {
    tab: ReviewTab,
    timeline: Timeline,
    coloring: ObjectColoring,
    screen: usize,
    /// The screen that is shown beside `screen` in a split view.
    second_screen: Option<usize>,
    /// The selected object's index among the world's objects.
    selected: Option<usize>,
    viewports: [Viewport; 2],
    charts: Charts,
    planner: Planner,
    /// The name typed for a hand-made group.
    group_name: String,
    export_form: ExportForm,
    is_exporting: bool,
}

impl ReviewWorkspace {
    pub(crate) fn is_busy(&self) -> bool {
        self.viewports.iter().any(Viewport::is_busy) || (self.tab == ReviewTab::Budget && self.planner.is_busy())
    }

    pub(crate) fn run(&mut self, command: Command) {
        match command {
            Command::Export => self.is_exporting = true,
            Command::Play => self.timeline.toggle(),
            Command::NextViewMode => {
                self.coloring = ObjectColoring::ALL[(self.coloring as usize + 1) % ObjectColoring::ALL.len()].0
            }
            _ => {}
        }
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &SceneDocument) {
        let Some(review) = document.review() else { return };
        choice(
            ui,
            "Colouring",
            "What the objects' colours show (V)",
            &mut self.coloring,
            ObjectColoring::ALL.map(|(coloring, name)| (coloring, name.to_owned())),
        );
        let screens = || review.setup.screens.iter().map(|screen| screen.profile.name.clone()).enumerate();
        if review.setup.screens.len() > 1 {
            choice(ui, "Screen", "The device whose view, charts and budget are shown", &mut self.screen, screens());
            let beside = screens()
                .filter(|screen| screen.0 != self.screen)
                .map(|(index, name)| (Some(index), format!("Beside {name}")));
            choice(
                ui,
                "Split screen",
                "A second device, with its own levels",
                &mut self.second_screen,
                [(None, "One view".to_owned())].into_iter().chain(beside),
            );
        }
    }

    fn jump(&mut self, review: &Review, run: usize, at: Moment) {
        let path;
        (path, self.screen) = review.course(run);
        self.selected = Some(at.object);
        self.timeline.go_to(path, at.frame);
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, canvas: &Canvas, document: &SceneDocument, requests: &mut Vec<Request>) {
        let colors = colors(ui);
        self.is_exporting = self.is_exporting && self.export_form.scene_window(ui, requests);
        let review = document.review();
        let mut scene = document.scene().clone();
        let padded = Frame::new().fill(colors.panel).inner_margin(vec2(10.0, 6.0));
        if let Some(review) = review {
            let screens = review.setup.screens.len();
            (self.screen, self.second_screen) = (
                self.screen.min(screens - 1),
                self.second_screen.filter(|&screen| screen < screens && screen != self.screen),
            );
            self.selected.take_if(|object| *object >= review.setup.world.objects.len());
            self.timeline.settle(review, document.is_current());
        }
        Panel::right("review side")
            .frame(padded)
            .default_size(400.0)
            .size_range(400.0..=560.0)
            .show(ui, |ui| within_room(ui, |ui| self.side(ui, document, &mut scene, requests)));
        let Some(review) = review else {
            CentralPanel::default().show(ui, |ui| {
                ui.centered_and_justified(|ui| {
                    ui.weak(if document.is_current() { "" } else { "Reading the scene's assets…" })
                })
            });
            return requests.extend((scene != *document.scene()).then(|| Request::EditScene(scene.into())));
        };
        let run = self.timeline.path(review).map(|path| review.run_of(path, self.screen));
        Panel::bottom("review figures")
            .frame(Frame::new())
            .resizable(true)
            .default_size(210.0)
            .size_range(150.0..=(ui.available_height() * 0.6).max(150.0))
            .show(ui, |ui| {
                Panel::left("map")
                    .frame(Frame::new().fill(colors.well))
                    .resizable(false)
                    .exact_size(ui.available_height().min(ui.available_width() * 0.3))
                    .show(ui, |ui| {
                        let picked = self.viewports[0]
                            .prepared()
                            .and_then(|prepared| map::show(ui, prepared, self.timeline.path(review), self.selected));
                        self.pick(picked);
                    });
                CentralPanel::default().frame(padded).show(ui, |ui| {
                    if let Some((frame, path)) =
                        self.charts.show(ui, review, run, self.timeline.frame()).zip(self.timeline.path(review))
                    {
                        self.timeline.go_to(path, frame);
                    }
                });
            });
        Panel::bottom("timeline")
            .frame(padded.inner_margin(vec2(8.0, 4.0)))
            .show(ui, |ui| self.timeline.show(ui, review, self.screen, self.selected, &mut scene, requests));
        CentralPanel::default().frame(Frame::new().fill(colors.well)).show(ui, |ui| self.views(ui, canvas, review));
        if scene != *document.scene() {
            requests.push(Request::EditScene(scene.into()));
        }
    }

    fn pick(&mut self, object: Option<usize>) {
        if object.is_some() {
            self.selected = object;
            self.tab = ReviewTab::Object;
        }
    }

    fn views(&mut self, ui: &mut Ui, canvas: &Canvas, review: &Arc<Review>) {
        let (area, response) = ui.allocate_exact_size(ui.available_size(), eframe::egui::Sense::click_and_drag());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Scene view"));
        let is_moving = self.timeline.steer(ui, &response, review, self.screen);
        let (left, right) = area.split_left_right_at_fraction(0.5);
        let shown: Vec<(usize, Rect)> = match self.second_screen {
            Some(second) => {
                vec![(self.screen, left.with_max_x(left.right() - 1.0)), (second, right.with_min_x(right.left() + 1.0))]
            }
            None => {
                self.viewports[1] = Viewport::default();
                vec![(self.screen, area)]
            }
        };
        for (slot, (screen, rect)) in shown.into_iter().enumerate() {
            let request = FrameRequest {
                review: lodscope_base::jobs::Shared(review.clone()),
                screen,
                eye: self.timeline.eye(review, screen),
                coloring: self.coloring,
            };
            let click = response.interact_pointer_pos().filter(|&at| response.clicked() && rect.contains(at));
            let picked = self.viewports[slot]
                .show(ui, canvas, (slot, rect), request, self.selected, is_moving)
                .and_then(|port| port.object_at(click?));
            self.pick(picked);
        }
    }

    fn side(&mut self, ui: &mut Ui, document: &SceneDocument, scene: &mut Scene, requests: &mut Vec<Request>) {
        let review = document.review();
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.add_enabled_ui(review.is_some(), |ui| Command::SaveReport.plain_button(ui, requests));
                let name = Label::new(RichText::new(document.name()).heading().strong()).truncate();
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(name));
            })
        });
        let world = review.map(|review| &review.setup.world);
        if let Some(world) = world {
            let objects = counted(world.object_count(), "object", "objects");
            ui.horizontal(|ui| {
                ui.weak(format!("{objects} of {}", counted(world.asset_count(), "asset", "assets")));
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    Command::BakeGroups.plain_button(ui, requests)
                });
            });
        }
        if let Some(fault) = document.fault() {
            ui.label(RichText::new(fault).color(colors(ui).error));
        }
        let is_stale = world.is_none_or(|world| world.props.iter().any(|prop| !prop.faults.is_empty()));
        if document.platform().is_some() && document.is_current() && is_stale {
            Command::BakeScene.plain_button(ui, requests);
        }
        for warning in world.iter().flat_map(|world| &world.warnings) {
            ui.label(RichText::new(warning).small().color(colors(ui).warning));
        }
        ui.separator();
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let findings = format!("Findings ({})", review.map_or(0, |review| review.findings.len()));
            for (tab, title) in [
                (ReviewTab::Findings, findings.as_str()),
                (ReviewTab::Object, "Object"),
                (ReviewTab::Groups, "Groups"),
                (ReviewTab::Contents, "Contents"),
                (ReviewTab::Rules, "Rules"),
                (ReviewTab::Budget, "Budget"),
            ] {
                ui.selectable_value(&mut self.tab, tab, title);
            }
        });
        ui.add_space(2.0);
        ScrollArea::vertical().id_salt(self.tab as u8).auto_shrink(false).show(ui, |ui| match (self.tab, review) {
            (ReviewTab::Findings, Some(review)) => {
                if let Some((run, at)) = findings::list(ui, document, review, scene, requests) {
                    self.jump(review, run, at);
                }
            }
            (ReviewTab::Object, Some(review)) => {
                findings::object(ui, document, self.viewports[0].prepared().zip(self.selected), requests);
                if let Some(object) = self.selected.filter(|&object| object < review.setup.world.object_count()) {
                    groups::membership(ui, &review.setup.world.label(object), &mut self.group_name, &mut scene.hlod);
                }
            }
            (ReviewTab::Groups, Some(review)) => {
                let run = self.timeline.path(review).map(|path| review.run_of(path, self.screen));
                self.selected = groups::list(ui, review, run, &mut scene.hlod, requests).or(self.selected);
            }
            (ReviewTab::Budget, Some(review)) => {
                let run = self.timeline.path(review).map(|path| review.run_of(path, self.screen));
                if let Some((at, run)) = self.planner.show(ui, review, run, scene).zip(run) {
                    self.jump(review, run, at);
                }
            }
            (ReviewTab::Rules, _) => scene_panel::rules(ui, review.map(|review| &*review.setup), scene),
            // The contents also show when there is no review, so that whatever is at fault can be removed.
            _ => scene_panel::contents(ui, document, scene, requests),
        });
    }
}
