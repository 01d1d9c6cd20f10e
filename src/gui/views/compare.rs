//! Levels side by side, under one orbit camera.

use std::sync::Arc;

use eframe::egui::{Align, Color32, Frame, Rect, RichText, Sense, Stroke, Ui, UiBuilder, Vec2, vec2};
use lodscope_bake::Source;
use lodscope_base::human::number;
use lodscope_base::jobs::Derived;
use lodscope_base::palette;
use lodscope_document::{Document, DrawableLevel, LayerRequest, Layers, Pinned, PoseChoice};

use super::brush::Brush;
use super::display::{Display, LevelLayers, ViewMode, feature_items, key_row};
use super::navigator::{Navigator, ViewRect, ground, outline};
use super::playback::Playback;
use crate::canvas::{Canvas, overlay, wake};
use crate::command::{Command, Request};
use crate::figures::{Figures, caption, figures, pinned_figures};
use crate::panels::HeldFeatures;
use crate::render::{Backdrop, DrawItem, View, Wind};
use crate::theme::{colors, level_color, marks, to_vec3};
use crate::widgets::{choice, color_scale};

const CAPTION_HEIGHT: f32 = 42.0;
/// Captions are cut short in a narrower view.
const CAPTION_WIDTH: f32 = 205.0;
const GAP: f32 = 2.0;
const PINNED: &str = "Pinned";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Arrangement {
    All,
    Two,
    /// One level of the pinned bake, beside the same level of the present one.
    Pinned,
}

/// What the rest of the workspace wants to see.
#[derive(Clone, Copy)]
pub(crate) struct ViewOptions<'a> {
    pub wireframe: bool,
    pub selected_node: Option<usize>,
    pub shows_protection: bool,
    pub pinned: Option<&'a Pinned>,
    /// The creases or seams that replace the view mode while their slider is held.
    pub features: Option<HeldFeatures<'a>>,
    /// Whether captions show switch distances. False while a table on screen has them.
    pub shows_distances: bool,
}

/// One of the levels on screen.
struct Cell<'a> {
    level: usize,
    source: &'a Arc<Source>,
    drawn: &'a DrawableLevel,
    figures: Figures,
    feature_angle_deg: f64,
    /// A label for a level that is pinned or out of date.
    badge: Option<&'static str>,
}

/// The requested layers and their levels, each with whether it had been measured.
type LayersKey = (LayerRequest, Vec<(DrawableLevel, bool)>);

pub(crate) struct Compare {
    arrangement: Arrangement,
    pair: [usize; 2],
    display: Display,
    playback: Playback,
    layers: Derived<LayersKey, Vec<Layers>>,
    /// The level under the pointer.
    hovered: Option<usize>,
    /// The level whose worst spot is ringed.
    spotted: Option<usize>,
}

impl Compare {
    pub(crate) fn new(display: Display) -> Self {
        Self {
            arrangement: Arrangement::All,
            pair: [0, usize::MAX],
            display,
            playback: Playback::default(),
            layers: Derived::default(),
            hovered: None,
            spotted: None,
        }
    }

    pub(crate) fn into_display(self) -> Display {
        self.display
    }

    pub(crate) fn forget_mesh(&mut self) {
        self.playback = Default::default();
        self.spotted = Default::default();
    }

    pub(crate) fn run(&mut self, command: Command, document: &Document, navigator: &mut Navigator) {
        match command {
            Command::NextViewMode => self.display.next_mode(),
            Command::Play => self.playback.toggle(document.source.asset()),
            Command::WorstSpot => {
                let entries = &document.baking.latest().chain.entries;
                let shown: Vec<_> = self.levels(entries.len()).into_iter().filter(|&level| level > 0).collect();
                let next =
                    shown.iter().rfind(|&&level| self.spotted.is_none_or(|spotted| level < spotted)).or(shown.last());
                self.spotted = self.hovered.filter(|level| shown.contains(level)).or(next.copied());
                if let Some(measured) = self.spotted.and_then(|level| entries[level - 1].level.measured()) {
                    self.playback = Playback::default();
                    navigator.fly_to(document, measured.worst_at, measured.visible_error);
                }
            }
            _ => {}
        }
    }

    /// The levels of the present bake that are shown.
    fn levels(&self, last: usize) -> Vec<usize> {
        match self.arrangement {
            Arrangement::All => (0..=last).collect(),
            Arrangement::Two => self.pair.map(|level| level.min(last)).into(),
            Arrangement::Pinned => vec![self.pair[1].min(last)],
        }
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document, has_pin: bool, requests: &mut Vec<Request>) {
        ui.selectable_value(&mut self.arrangement, Arrangement::All, "All levels");
        ui.selectable_value(&mut self.arrangement, Arrangement::Two, "Two levels");
        if has_pin {
            ui.selectable_value(&mut self.arrangement, Arrangement::Pinned, "Beside the pin")
                .on_hover_text("One level of the pinned bake, beside the same level now");
        } else if self.arrangement == Arrangement::Pinned {
            self.arrangement = Arrangement::All;
        }
        let last = document.baking.latest().chain.entries.len();
        let menus = [0, 2, 1][self.arrangement as usize];
        for (chosen, name) in self.pair.iter_mut().zip(["Left level", "Right level"]).skip(2 - menus) {
            let mut level = last.min(*chosen);
            choice(ui, name, name, &mut level, (0..=last).map(|level| (level, format!("LOD {level}"))));
            *chosen = if level == last.min(*chosen) { *chosen } else { level };
        }
        ui.separator();
        self.display.toolbar(ui);
        let poses = ui.add_enabled_ui(self.display.mode != ViewMode::Heat, |ui| {
            self.playback.toolbar(ui, document.source.asset(), requests)
        });
        poses.response.on_disabled_hover_text("The heat map is of the rest pose");
    }

    fn cells<'a>(&self, document: &'a Document, pinned: Option<&'a Pinned>) -> Vec<Cell<'a>> {
        let baked = document.baking.latest();
        let all = figures(document);
        let bake = &document.tuning().bake;
        let angle_override =
            |level: usize| bake.levels.get(baked.chain.entries.get(level.checked_sub(1)?)?.request?)?.feature_angle_deg;
        let now = |level: usize| Cell {
            level,
            source: &document.source,
            drawn: &baked.drawn[level],
            figures: all[level].clone(),
            feature_angle_deg: angle_override(level).unwrap_or(bake.feature_angle_deg),
            badge: (level > baked.early && document.is_out_of_date(baked)).then_some("Out of date"),
        };
        let then = pinned.filter(|_| self.arrangement == Arrangement::Pinned).map(|pinned| {
            let level = self.pair[1].min(baked.chain.entries.len()).min(pinned.baked.chain.entries.len());
            let drawn = &pinned.baked.drawn[level];
            let figures = pinned_figures(document, pinned).swap_remove(level);
            Cell {
                level,
                source: &pinned.source,
                drawn,
                figures,
                feature_angle_deg: pinned.tuning.bake.feature_angle_deg,
                badge: Some(PINNED),
            }
        });
        then.into_iter().chain(self.levels(baked.chain.entries.len()).into_iter().map(now)).collect()
    }

    fn wind(&self, document: &Document, brush: &Brush) -> Option<Wind> {
        self.playback
            .wind(document.source.bounds.radius)
            .filter(|_| self.display.mode != ViewMode::Heat && !brush.is_on)
    }

    fn wanted(&self, document: &Document, showing: ViewOptions, brush: &Brush) -> LayerRequest {
        let heat = self.display.mode == ViewMode::Heat;
        let occluders = || document.tuning().bake.options(document.source.asset(), &Default::default()).occluders;
        let hidden = (self.display.mode == ViewMode::Hidden).then(occluders);
        let occluder = (self.display.mode == ViewMode::Occluder).then(|| {
            (
                document.tuning().units.upright().inverse() * glam::DVec3::Y,
                document.tuning().bake.movable(document.source.asset()),
            )
        });
        let pose_choice = if heat || hidden.is_some() || occluder.is_some() || brush.is_on {
            PoseChoice::Rest
        } else {
            self.playback.pose_choice()
        };
        // Overlays have no wind weights, and would not move with the mesh.
        let is_calm = self.wind(document, brush).is_none();
        LayerRequest {
            pose_choice,
            heat,
            hidden,
            occluder,
            held: self.display.shows_held && pose_choice == PoseChoice::Rest && is_calm,
            edges: if is_calm { self.display.edges.clone() } else { Vec::new() },
            picked: showing.selected_node.map(|node| document.source.asset().label(node).to_owned()),
            mask: (showing.shows_protection && is_calm).then(|| document.tuning().bake.protect.mask()),
        }
    }

    /// Returns the edit that the brush has made, if any.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        canvas: &Canvas,
        document: &Document,
        showing: ViewOptions,
        navigator: &mut Navigator,
        brush: &mut Brush,
    ) -> Option<Request> {
        let cells = self.cells(document, showing.pinned);
        let wanted =
            if showing.features.is_some() { LayerRequest::default() } else { self.wanted(document, showing, brush) };
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Level views"));
        let split = |cell: Rect| cell.split_top_bottom_at_y((cell.bottom() - CAPTION_HEIGHT).max(cell.top()));
        let rects: Vec<_> = grid(area, cells.len(), outline(document)).into_iter().map(split).collect();
        navigator.fit_to(rects[0].0.size());
        let is_moving = navigator.navigate(ui, &response, document, brush.is_painting()) || self.playback.is_playing();
        let hovered = rects.iter().position(|rect| ui.rect_contains_pointer(rect.0));
        self.hovered = hovered.map(|slot| cells[slot].level);

        let aim = response.interact_pointer_pos().filter(|_| response.double_clicked() && !brush.is_on);
        if let Some(point) = hovered.zip(aim).and_then(|(slot, aim)| navigator.port(document, rects[slot].0).hit(aim)) {
            navigator.close_in(document, point);
            ui.ctx().request_repaint();
        }

        let finest = &document.baking.latest().drawn[0];
        let subjects: Vec<_> = [(&document.source, finest)]
            .into_iter()
            .chain(cells.iter().map(|cell| (cell.source, cell.drawn)).filter(|subject| subject.1 != finest))
            .map(|(source, drawn)| (source.clone(), drawn.clone()))
            .collect();
        let key = (
            wanted.clone(),
            subjects.iter().map(|(_, drawn)| (drawn.clone(), drawn.visible_error().is_some())).collect(),
        );
        let start = || {
            let wanted = wanted.clone();
            move |task: &_| subjects.iter().map(|(source, drawn)| drawn.layers(source, &wanted, task)).collect()
        };
        let wind = self.wind(document, brush).filter(|_| showing.features.is_none());
        let ready = self.layers.get(key, &wake(ui.ctx()), start);
        let parts = |drawn, feature_angle_deg| {
            let layers =
                ready.and_then(|((_, of), layers)| layers.get(of.iter().position(|(known, _)| known == drawn)?));
            LevelLayers { drawn, layers, feature_angle_deg }
        };

        let spotted = self.spotted.and_then(|level| document.baking.latest().chain.entries.get(level - 1));
        for (slot, (cell, &(picture, below))) in cells.iter().zip(&rects).enumerate() {
            let port = navigator.port(document, picture);
            // Paint would hide its effect on the levels, so only the first view shows it.
            let wanted = LayerRequest { mask: wanted.mask.clone().filter(|_| slot == 0), ..wanted.clone() };
            let features = showing.features.filter(|_| cell.badge != Some(PINNED));
            let (items, key) = match features {
                Some(features) => feature_items(document, cell.drawn, cell.level, features),
                None => {
                    let level = parts(cell.drawn, cell.feature_angle_deg);
                    let key = if slot == 0 { self.display.key(finest) } else { Vec::new() };
                    (self.display.items(ui, document, &wanted, level, parts(finest, 0.0)), key)
                }
            };
            let view = view(ui, port, navigator.orbit().distance(), items, self.display.mode);
            canvas.paint(
                ui,
                ui.scope_id().with(slot),
                picture,
                View { wireframe: showing.wireframe, antialias: canvas.antialias(ui, is_moving), wind, ..view },
            );
            let ringed = if wanted.heat {
                cell.drawn.level.as_ref()
            } else {
                spotted.map(|entry| &entry.level).filter(|_| wanted.pose_choice == PoseChoice::Rest)
            };
            if let Some(at) = ringed.and_then(|level| port.position(level.measured()?.worst_at)) {
                for (width, color) in [(3.5, Color32::BLACK), (1.5, Color32::WHITE)] {
                    ui.painter().with_clip_rect(picture).circle_stroke(at, 13.0, Stroke::new(width, color));
                }
            }
            let is_spotted = !wanted.heat && ringed.is_some() && self.spotted == Some(cell.level);
            notes(ui, port, cell, &wanted, key, is_spotted);

            ui.painter().rect_filled(below, 0, colors(ui).panel);
            ui.painter().rect_filled(below.with_max_y(below.top() + 2.0), 0, level_color(cell.level));
            let mut below_ui = ui.new_child(UiBuilder::new().id_salt(slot).max_rect(below));
            below_ui.shrink_clip_rect(below);
            Frame::new()
                .inner_margin(vec2(8.0, 6.0))
                .show(&mut below_ui, |ui| caption(ui, document, cell.level, &cell.figures, showing.shows_distances));
        }
        // The ring goes when the whole asset is framed again.
        if !is_moving && navigator.orbit().target().length() < document.source.bounds.radius * 1e-9 {
            self.spotted = None;
        }

        let protect = brush.paint(ui, &response, hovered.map(|slot| navigator.port(document, rects[slot].0)))?;
        let mut tuning = document.tuning().clone();
        tuning.bake.protect = protect;
        Some(Request::Edit(tuning.into()))
    }
}

/// The card over a view, with its badge, heat scale and colour key, if it has any.
fn notes(
    ui: &mut Ui,
    ViewRect { rect, document, .. }: ViewRect,
    cell: &Cell,
    wanted: &LayerRequest,
    key: Vec<(Color32, String)>,
    is_spotted: bool,
) {
    let held = cell
        .figures
        .missed
        .as_ref()
        .filter(|_| wanted.held)
        .map(|missed| format!("Held by {}", missed.held_by.cause()));
    let worst = cell.drawn.visible_error().map(|error| {
        let on_screen = cell.figures.px_per_unit.map(|px| format!(" · {}\u{a0}px", number(error * px)));
        document.length(error) + &on_screen.unwrap_or_default()
    });
    let spot = worst.as_ref().filter(|_| is_spotted).map(|worst| format!("Worst spot: {worst}"));
    let key: Vec<_> = key
        .into_iter()
        .chain(held.map(|held| (marks::HELD, held)))
        .chain(spot.map(|spot| (Color32::WHITE, spot)))
        .collect();
    let scale = worst.filter(|_| wanted.heat);
    if key.is_empty() && scale.is_none() && cell.badge.is_none() {
        return;
    }
    overlay(ui, rect, Align::Min, |ui| {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing = vec2(4.0, 1.0);
            ui.spacing_mut().interact_size.y = 14.0;
            if let Some(badge) = cell.badge {
                ui.label(RichText::new(badge).small().color(colors(ui).warning));
            }
            if let Some(worst) = &scale {
                let is_narrow = rect.width() < 200.0;
                let row =
                    ui.horizontal(|ui| color_scale(ui, palette::heat, ["0", if is_narrow { "worst" } else { worst }]));
                if is_narrow {
                    ui.label(RichText::new(worst).small());
                }
                row.response.on_hover_text("The distance from the source, and in pixels where this level takes over");
            }
            for (color, text) in key {
                key_row(ui, color, &text);
            }
        });
    });
}

fn view(
    ui: &Ui,
    ViewRect { camera, document, .. }: ViewRect,
    orbit_distance: f64,
    items: Vec<DrawItem>,
    mode: ViewMode,
) -> View {
    let radius = document.source.bounds.radius;
    let ground = ground(document);
    let distance = camera.eye.length();
    let night = to_vec3(marks::NIGHT);
    let backdrop = if mode == ViewMode::Silhouette {
        Backdrop { top: night, bottom: night, grid: night, ground }
    } else {
        colors(ui).backdrop(ground)
    };
    let near = (distance - 2.0 * radius).max(orbit_distance.min(radius) * 0.02);
    let far = distance + 4.0 * radius;
    View {
        camera,
        near,
        far,
        backdrop,
        items,
        wireframe: false,
        antialias: true,
        wind: None,
        exposure: document.source.materials.exposure(),
    }
}

/// The grid of `count` views that shows an outline largest.
fn grid(area: Rect, count: usize, outline: Vec2) -> Vec<Rect> {
    let size = |columns: usize| (area.size() + Vec2::splat(GAP)) / vec2(columns as f32, count.div_ceil(columns) as f32);
    let score = |&columns: &usize| {
        let size = size(columns);
        ((size - vec2(0.0, CAPTION_HEIGHT)) / outline).min_elem() * (size.x / CAPTION_WIDTH).min(1.0).powi(8)
    };
    let columns = (1..=count).max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(1);
    let rows = count.div_ceil(columns);
    // Each row is filled, and the later ones have fewer views if need be.
    let row = |row: usize| {
        let cells = (count + rows - 1 - row) / rows;
        let size = (area.size() + Vec2::splat(GAP)) / vec2(cells as f32, rows as f32);
        (0..cells).map(move |column| {
            let corner = area.min + size * vec2(column as f32, row as f32);
            Rect::from_min_max(corner.round(), (corner + size - Vec2::splat(GAP)).round())
        })
    };
    (0..rows).flat_map(row).collect()
}
