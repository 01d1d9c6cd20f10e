//! How the levels are drawn: the view mode, and what is laid over it.

use std::sync::Arc;

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{Color32, PopupCloseBehavior, RichText, Ui};
use glam::DAffine3;

use crate::app::document::{Document, Drawn, Layers, Wanted};
use crate::app::gui::theme::{colors, marks, to_vec3};
use crate::app::gui::widgets::{choice, dot};
use crate::app::overlay::EdgeKind;
use crate::app::render::{Instance, Item, Look, Shared};
use crate::asset::flat::Flat;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Textured,
    Clay,
    Heat,
    Normals,
    Checker,
    VertexColors,
    BackFaces,
    Silhouette,
}

const MODES: [(Mode, &str); 8] = [
    (Mode::Textured, "Textured"),
    (Mode::Clay, "Clay"),
    (Mode::Heat, "Error heat map"),
    (Mode::Normals, "Normals"),
    (Mode::Checker, "UV checker"),
    (Mode::VertexColors, "Vertex colours"),
    (Mode::BackFaces, "Back faces"),
    (Mode::Silhouette, "Silhouette overlay"),
];

/// Its name, its colour and what it shows.
fn about(kind: EdgeKind) -> (&'static str, Color32, &'static str) {
    match kind {
        EdgeKind::Crease => ("Creases", marks::CREASE, "Edges that are sharper than the feature angle"),
        EdgeKind::Seam => ("Seams", marks::SEAM, "Where UVs, colours or materials change"),
        EdgeKind::Border => ("Borders", marks::BORDER, "Open edges"),
        EdgeKind::Fault => {
            ("Health findings", marks::FAULT, "Faces that are removed or turned, and non-manifold edges")
        }
    }
}

pub struct Display {
    pub mode: Mode,
    pub edges: Vec<EdgeKind>,
    /// What keeps a level above its target.
    pub shows_held: bool,
}

impl Default for Display {
    fn default() -> Self {
        Self { mode: Mode::default(), edges: Vec::new(), shows_held: true }
    }
}

/// One level, with all that can be drawn of it so far.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub drawn: &'a Drawn,
    pub layers: Option<&'a Layers>,
    pub feature_angle_deg: f64,
}

impl Parts<'_> {
    fn posed(&self) -> &Arc<Flat> {
        self.layers.map_or(&self.drawn.flat, |layers| &layers.posed)
    }
}

impl Display {
    pub fn next_mode(&mut self) {
        self.mode = MODES[(self.mode as usize + 1) % MODES.len()].0;
    }

    pub fn toolbar(&mut self, ui: &mut Ui) {
        choice(
            ui,
            "View mode",
            "How the levels are drawn (V)",
            &mut self.mode,
            MODES.map(|(mode, name)| (mode, name.to_owned())),
        );
        let title =
            if self.edges.is_empty() { "Overlays".to_owned() } else { format!("Overlays ({})", self.edges.len()) };
        MenuButton::new(title).config(MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside)).ui(
            ui,
            |ui| {
                let row = |ui: &mut Ui, is_on: &mut bool, (name, color, help): (&str, Color32, &str)| {
                    ui.horizontal(|ui| (dot(ui, color), ui.checkbox(is_on, name).on_hover_text(help)));
                };
                let is_kept = |kind: &EdgeKind| {
                    let mut is_on = self.edges.contains(kind);
                    row(ui, &mut is_on, about(*kind));
                    is_on
                };
                self.edges = EdgeKind::ALL.into_iter().filter(is_kept).collect();
                row(
                    ui,
                    &mut self.shows_held,
                    ("Missed targets", marks::HELD, "The vertices that keep a level above its target"),
                );
            },
        );
    }

    /// What the colours mean, where that is not plain. `source` is level 0.
    pub fn key(&self, source: &Flat) -> Vec<(Color32, &'static str)> {
        let lacks = |has: fn(&crate::asset::flat::Batch) -> bool| !source.batches.iter().any(has);
        let own: &[_] = match self.mode {
            Mode::BackFaces => &[(marks::BACK_FACE, "Back faces")],
            Mode::Silhouette => &[(marks::SOURCE_ONLY, "Lost"), (marks::LEVEL_ONLY, "Gained")],
            Mode::Checker if lacks(|batch| !batch.uvs[0].is_empty()) => &[(marks::CLAY, "It has no UVs")],
            Mode::VertexColors if lacks(|batch| !batch.colors.is_empty()) => {
                &[(marks::CLAY, "It has no vertex colours")]
            }
            _ => &[],
        };
        own.iter().copied().chain(self.edges.iter().map(|&kind| (about(kind).1, about(kind).0))).collect()
    }

    /// `wanted` says which layers are to show, since those that are there may be of an earlier frame.
    pub fn items(&self, ui: &Ui, document: &Document, wanted: &Wanted, level: Parts, source: Parts) -> Vec<Item> {
        let world_from_mesh = DAffine3::from_quat(document.tuning().units.upright());
        let item_of = |parts: Parts, flat: &Arc<Flat>, look, color| Item {
            flat: Shared(flat.clone()),
            finishes: Shared(parts.drawn.finishes.clone()),
            look,
            instances: vec![Instance { world_from_mesh, color: to_vec3(color) }],
        };
        let (item, posed) = (|flat: &Arc<Flat>, look, color| item_of(level, flat, look, color), level.posed());
        let plain = |look| vec![item(posed, look, marks::CLAY)];
        let mut items = match (self.mode, level.layers.and_then(|layers| layers.heat.as_ref())) {
            (Mode::Textured, _) => plain(Look::Shaded),
            (Mode::Heat, Some(heat)) => [vec![item(heat, Look::Heat, marks::CLAY)], plain(Look::Wires)].concat(),
            (Mode::Clay | Mode::Heat, _) => plain(Look::Tinted),
            (Mode::Normals, _) => plain(Look::Normals),
            (Mode::Checker, _) => plain(Look::Checker),
            (Mode::VertexColors, _) => plain(Look::VertexColors),
            (Mode::BackFaces, _) => vec![item(posed, Look::BackFaces, marks::BACK_FACE)],
            (Mode::Silhouette, _) => {
                let lost = item_of(source, source.posed(), Look::Silhouette, marks::SOURCE_ONLY);
                [vec![lost, item(posed, Look::Silhouette, marks::LEVEL_ONLY)], plain(Look::Wires)].concat()
            }
        };
        let Some(layers) = level.layers else { return items };
        let others = [
            (layers.picked.as_ref().filter(|_| wanted.picked.is_some()), Look::Tinted, colors(ui).highlight),
            (layers.protected.as_ref().filter(|_| wanted.mask.is_some()), Look::Paint, marks::PROTECTED),
            (layers.held.as_ref().filter(|_| wanted.held), Look::Marks(-1.0), marks::HELD),
        ];
        items.extend(others.into_iter().filter_map(|(flat, look, color)| Some(item(flat?, look, color))));
        for (kind, lines) in layers.edges.iter().filter(|(kind, _)| wanted.edges.contains(kind)) {
            let least = if *kind == EdgeKind::Crease { level.feature_angle_deg as f32 } else { -1.0 };
            items.push(item(lines, Look::Marks(least), about(*kind).1));
        }
        items
    }
}

pub fn key_row(ui: &mut Ui, color: Color32, text: &str) {
    ui.horizontal(|ui| (dot(ui, color), ui.add(eframe::egui::Label::new(RichText::new(text).small()).wrap())));
}
