//! Levels side by side, under one orbit camera.

use std::sync::Arc;

use eframe::egui::{Align, ComboBox, Frame, PointerButton, Rect, Response, RichText, Sense, Ui, UiBuilder, Vec2, vec2};
use glam::{DAffine3, DVec3};

use super::canvas::{Canvas, overlay, to_dvec2, wake};
use super::level_table::{Figures, caption};
use super::theme::{colors, level_color, to_vec3};
use crate::asset::{Asset, split_lod_suffix};
use crate::document::Document;
use crate::flat::Flat;
use crate::geometry::Sphere;
use crate::geometry::camera::Orbit;
use crate::jobs::Derived;
use crate::render::{Ground, Instance, Item, Look, Shared, View};

const CAPTION_HEIGHT: f32 = 74.0;
/// Captions are cut short in a narrower view.
const CAPTION_WIDTH: f32 = 170.0;
const GAP: f32 = 2.0;
const TURN_RAD_PER_POINT: f64 = 0.008;

/// A node, and the levels that it is picked out of.
type Picked = (usize, Vec<Shared<Flat>>);

pub struct Compare {
    /// In a space with the asset's centre at its origin.
    orbit: Orbit,
    shows_all: bool,
    pair: [usize; 2],
    /// The selected node in each level.
    picked: Derived<Picked, Vec<Arc<Flat>>>,
}

fn subject(document: &Document) -> Sphere {
    Sphere { center: DVec3::ZERO, radius: document.source.bounds.radius }
}

/// The asset's width and height from any side and a little above, as shares of its bounding diameter.
fn outline(document: &Document) -> Vec2 {
    let size = document.size() / (2.0 * document.source.bounds.radius);
    let width = size.x.hypot(size.z);
    vec2(width as f32, (size.y + 0.4 * width) as f32).clamp(Vec2::splat(0.3), Vec2::splat(1.0)) * 1.06
}

/// The orbit fits the bounding sphere to the view's height. This widens or narrows its lens to fit the asset itself.
fn lens_scale(document: &Document, aspect: f32) -> f32 {
    let outline = outline(document);
    outline.y.max(outline.x / aspect.max(0.05))
}

impl Compare {
    pub fn new(document: &Document) -> Self {
        Self {
            orbit: Orbit::new(subject(document)),
            shows_all: true,
            pair: [0, usize::MAX],
            picked: Derived::default(),
        }
    }

    pub fn orbit(&self) -> Orbit {
        self.orbit
    }

    pub fn frame(&mut self, document: &Document) {
        self.orbit.frame(subject(document));
    }

    pub fn toolbar(&mut self, ui: &mut Ui, document: &Document) {
        ui.selectable_value(&mut self.shows_all, true, "All levels");
        ui.selectable_value(&mut self.shows_all, false, "Two levels");
        if !self.shows_all {
            let last = document.baking.latest().chain.links.len();
            for (chosen, name) in self.pair.iter_mut().zip(["Left level", "Right level"]) {
                let menu = ComboBox::from_id_salt(name)
                    .width(66.0)
                    .selected_text(format!("LOD {}", last.min(*chosen)))
                    .show_ui(ui, |ui| {
                        for level in 0..=last {
                            if ui.selectable_label(last.min(*chosen) == level, format!("LOD {level}")).clicked() {
                                *chosen = level;
                            }
                        }
                    });
                ui.ctx().accesskit_node_builder(menu.response.id, |node| node.set_label(name));
            }
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        canvas: &Canvas,
        document: &Document,
        figures: &[Figures],
        wireframe: bool,
        selected: Option<usize>,
    ) {
        let picked = selected.map(|node| self.picked(ui, document, node)).unwrap_or_default();
        let levels: Vec<_> = if self.shows_all {
            (0..figures.len()).collect()
        } else {
            self.pair.map(|level| level.min(figures.len() - 1)).into()
        };
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::drag());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Level views"));
        let cells = cells(area, levels.len(), outline(document));
        let is_moving = self.navigate(ui, &response, cells[0].size() - vec2(0.0, CAPTION_HEIGHT), document);
        for (slot, (level, cell)) in levels.into_iter().zip(cells).enumerate() {
            let (picture, below) = cell.split_top_bottom_at_y((cell.bottom() - CAPTION_HEIGHT).max(cell.top()));
            let view = View {
                wireframe,
                antialias: canvas.antialias(ui, is_moving),
                ..self.view(ui, document, level, picked.get(level), picture.aspect_ratio())
            };
            canvas.paint(ui, ui.scope_id().with(slot), picture, view);
            if level > document.baking.latest().early && document.is_out_of_date(document.baking.latest()) {
                overlay(ui, picture, Align::Min, |ui| {
                    _ = ui.label(RichText::new("Out of date").small().color(colors(ui).warning))
                });
            }
            ui.painter().rect_filled(below, 0, colors(ui).panel);
            ui.painter().rect_filled(below.with_max_y(below.top() + 2.0), 0, level_color(level));
            let mut below_ui = ui.new_child(UiBuilder::new().id_salt(slot).max_rect(below));
            below_ui.shrink_clip_rect(below);
            Frame::new()
                .inner_margin(vec2(8.0, 7.0))
                .show(&mut below_ui, |ui| caption(ui, document, level, &figures[level]));
        }
    }

    fn picked(&mut self, ui: &Ui, document: &Document, node: usize) -> Vec<Arc<Flat>> {
        let (source, baked) = (&document.source, document.baking.latest());
        let key = (node, baked.drawn.iter().map(|drawn| Shared(drawn.flat.clone())).collect());
        let start = || {
            let assets: Vec<_> =
                [source.asset()].into_iter().chain(baked.chain.levels().map(|level| &level.asset)).cloned().collect();
            let (name, origin) = (split_lod_suffix(source.asset().label(node)).0.to_owned(), source.bounds.center);
            // By name, since an artist's level has nodes of its own.
            let flat = move |asset: &Asset| {
                let tops: Vec<_> = (0..asset.hierarchy().len())
                    .filter(|&node| split_lod_suffix(asset.label(node)).0 == name)
                    .collect();
                let below = asset.below(&tops);
                Arc::new(Flat::of_nodes(asset, asset.rest_pose(), origin, |node| below[node]))
            };
            move |_: &_| assets.iter().map(flat).collect()
        };
        self.picked
            .get(Clone::clone(&key), &wake(ui.ctx()), start)
            .filter(|ready| ready.0 == key)
            .map(|ready| ready.1.clone())
            .unwrap_or_default()
    }

    /// Returns whether the camera is on the move.
    fn navigate(&mut self, ui: &Ui, response: &Response, view_size: Vec2, document: &Document) -> bool {
        let (drag, modifiers) = (to_dvec2(response.drag_delta()), ui.input(|input| input.modifiers));
        let mut zoom = 1.0;
        if response.dragged_by(PointerButton::Secondary) && modifiers.alt {
            zoom = ((drag.x + drag.y) * 0.005).exp();
        } else if response.dragged_by(PointerButton::Primary) && !modifiers.shift {
            self.orbit.turn(drag * TURN_RAD_PER_POINT);
        } else if response.dragged() {
            self.orbit
                .pan(drag * f64::from(lens_scale(document, view_size.x / view_size.y.max(1.0)) / view_size.y.max(1.0)));
        }
        if response.contains_pointer() {
            zoom *= ui.input(|input| f64::from((input.smooth_scroll_delta.y * 0.003).exp() * input.zoom_delta()));
        }
        if zoom != 1.0 {
            let radius = document.source.bounds.radius;
            self.orbit.set_distance((self.orbit.distance() / zoom).clamp(radius * 0.01, radius * 1000.0));
            // One more frame, to draw the view smooth again once the wheel has stopped.
            ui.ctx().request_repaint();
        }
        zoom != 1.0
    }

    fn view(&self, ui: &Ui, document: &Document, level: usize, picked: Option<&Arc<Flat>>, aspect: f32) -> View {
        let (source, mut camera) = (&document.source, self.orbit.camera());
        camera.fov_y_rad = 2.0 * ((camera.fov_y_rad / 2.0).tan() * f64::from(lens_scale(document, aspect))).atan();
        let (radius, size, distance) = (source.bounds.radius, document.size(), camera.eye.length());
        let ground = Ground {
            center: DVec3::NEG_Y * size.y / 2.0,
            step: 10f64.powf((radius / 1.5).log10().floor()),
            reach: radius * 3.5,
            shadow_radius: size.x.max(size.z) * 0.8,
        };
        let drawn = &document.baking.latest().drawn[level];
        let instances = vec![Instance {
            world_from_mesh: DAffine3::from_quat(document.tuning().units.upright()),
            color: to_vec3(colors(ui).highlight),
        }];
        let item = |flat: &Arc<Flat>, look| Item {
            flat: Shared(flat.clone()),
            finishes: Shared(drawn.finishes.clone()),
            look,
            instances: instances.clone(),
        };
        let items =
            [item(&drawn.flat, Look::Shaded)].into_iter().chain(picked.map(|flat| item(flat, Look::Tinted))).collect();
        let (near, far) =
            ((distance - 2.0 * radius).max(self.orbit.distance().min(radius) * 0.02), distance + 4.0 * radius);
        View { camera, near, far, backdrop: colors(ui).backdrop(ground), items, wireframe: false, antialias: true }
    }
}

/// The grid of `count` views that shows an outline largest.
fn cells(area: Rect, count: usize, outline: Vec2) -> Vec<Rect> {
    let size = |columns: usize| (area.size() + Vec2::splat(GAP)) / vec2(columns as f32, count.div_ceil(columns) as f32);
    let merit = |&columns: &usize| {
        let size = size(columns);
        ((size - vec2(0.0, CAPTION_HEIGHT)) / outline).min_elem() * (size.x / CAPTION_WIDTH).min(1.0)
    };
    let columns = (1..=count).max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(1);
    let corner = |index: usize| area.min + size(columns) * vec2((index % columns) as f32, (index / columns) as f32);
    let cell =
        |index| Rect::from_min_max(corner(index).round(), (corner(index) + size(columns) - Vec2::splat(GAP)).round());
    (0..count).map(cell).collect()
}
