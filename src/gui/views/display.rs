//! How the levels are drawn: the view mode, and what is laid over it.

use std::sync::Arc;

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{Color32, PopupCloseBehavior, RichText, Ui};
use glam::DAffine3;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::human::{counted, percent, whole_percent};
use lodscope_document::overlay::EdgeKind;
use lodscope_document::{Document, DrawableLevel, LayerRequest, Layers};
use lodscope_reduce::occluder::Occluder;

use crate::panels::HeldFeatures;
use crate::render::{DrawInstance, DrawItem, DrawStyle, Shared};
use crate::theme::{colors, marks, to_vec3};
use crate::widgets::{choice, dot};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ViewMode {
    #[default]
    Textured,
    Clay,
    Heat,
    Normals,
    Checker,
    VertexColors,
    BackFaces,
    Silhouette,
    Hidden,
    Occluder,
}

const MODES: [(ViewMode, &str); 10] = [
    (ViewMode::Textured, "Textured"),
    (ViewMode::Clay, "Clay"),
    (ViewMode::Heat, "Error heat map"),
    (ViewMode::Normals, "Normals"),
    (ViewMode::Checker, "UV checker"),
    (ViewMode::VertexColors, "Vertex colours"),
    (ViewMode::BackFaces, "Back faces"),
    (ViewMode::Silhouette, "Silhouette overlay"),
    (ViewMode::Hidden, "Hidden faces"),
    (ViewMode::Occluder, "Occluder"),
];

/// The name, colour and tooltip of a kind of edge.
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

pub(crate) struct Display {
    pub mode: ViewMode,
    pub edges: Vec<EdgeKind>,
    /// Whether to mark the vertices that keep a level above its target.
    pub shows_held: bool,
}

impl Default for Display {
    fn default() -> Self {
        Self { mode: ViewMode::default(), edges: Vec::new(), shows_held: true }
    }
}

/// One level, with all that can be drawn of it so far.
#[derive(Clone, Copy)]
pub(crate) struct LevelLayers<'a> {
    pub drawn: &'a DrawableLevel,
    pub layers: Option<&'a Layers>,
    pub feature_angle_deg: f64,
}

impl LevelLayers<'_> {
    fn posed(&self) -> &Arc<DrawMesh> {
        self.layers.map_or(&self.drawn.draw_mesh, |layers| &layers.posed)
    }
}

impl Display {
    pub(crate) fn next_mode(&mut self) {
        self.mode = MODES[(self.mode as usize + 1) % MODES.len()].0;
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui) {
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
    pub(crate) fn key(&self, source: &DrawableLevel) -> Vec<(Color32, String)> {
        let lacks = |has: fn(&lodscope_asset::draw_mesh::DrawBatch) -> bool| !source.draw_mesh.batches.iter().any(has);
        let of_mode: &[_] = match self.mode {
            ViewMode::BackFaces => &[(marks::BACK_FACE, "Back faces")],
            ViewMode::Silhouette => &[(marks::SOURCE_ONLY, "Lost"), (marks::LEVEL_ONLY, "Gained")],
            ViewMode::Hidden => &[(marks::HIDDEN, "Hidden, and removed"), (marks::COARSE, "Hidden, and kept coarse")],
            ViewMode::Checker if lacks(|batch| !batch.uvs[0].is_empty()) => &[(marks::CLAY, "It has no UVs")],
            ViewMode::VertexColors if lacks(|batch| !batch.colors.is_empty()) => {
                &[(marks::CLAY, "It has no vertex colours")]
            }
            _ => &[],
        };
        let fixed = of_mode.iter().copied().chain(self.edges.iter().map(|&kind| (about(kind).1, about(kind).0)));
        let occluder =
            source.known_occluder().filter(|_| self.mode == ViewMode::Occluder).map(|occluder| match &*occluder {
                Ok((_, Occluder { triangles, coverage })) => (
                    marks::HIDDEN,
                    format!(
                        "The occluder's {} cover {} of the silhouette",
                        counted(triangles.len(), "triangle", "triangles"),
                        percent(*coverage)
                    ),
                ),
                Err(reason) => (marks::CLAY, format!("It has no occluder: {reason}")),
            });
        fixed.map(|(color, text)| (color, text.to_owned())).chain(occluder).collect()
    }

    /// `wanted` says which layers to show, since the available layers may be from an earlier request.
    pub(crate) fn items(
        &self,
        ui: &Ui,
        document: &Document,
        wanted: &LayerRequest,
        level: LevelLayers,
        source: LevelLayers,
    ) -> Vec<DrawItem> {
        let item_of = |parts: LevelLayers, draw_mesh: &Arc<DrawMesh>, style, color| {
            upright_item(document, parts.drawn, draw_mesh, style, color)
        };
        let item = |draw_mesh: &Arc<DrawMesh>, style, color| item_of(level, draw_mesh, style, color);
        let posed = level.posed();
        let plain = |style| vec![item(posed, style, marks::CLAY)];
        let mut items = match (self.mode, level.layers.and_then(|layers| layers.heat.as_ref())) {
            (ViewMode::Textured, _) => plain(DrawStyle::Shaded),
            (ViewMode::Heat, Some(heat)) => {
                [vec![item(heat, DrawStyle::Heat, marks::CLAY)], plain(DrawStyle::Wires)].concat()
            }
            (ViewMode::Hidden, _) if let Some(hidden) = level.layers.and_then(|layers| layers.hidden.as_ref()) => vec![
                item(&hidden.removed, DrawStyle::Tinted, marks::HIDDEN),
                item(&hidden.coarse, DrawStyle::Tinted, marks::COARSE),
                item(&hidden.seen, DrawStyle::Paint, marks::CLAY),
            ],
            (ViewMode::Occluder, _)
                if let Some(Ok((faces, _))) = source.layers.and_then(|layers| layers.occluder.as_deref()) =>
            {
                let ghost = level.layers.and_then(|layers| layers.ghost.as_ref());
                [item(faces, DrawStyle::Tinted, marks::HIDDEN)]
                    .into_iter()
                    .chain(ghost.map(|ghost| item(ghost, DrawStyle::Paint, marks::CLAY)))
                    .collect()
            }
            (ViewMode::Clay | ViewMode::Heat | ViewMode::Hidden | ViewMode::Occluder, _) => plain(DrawStyle::Tinted),
            (ViewMode::Normals, _) => plain(DrawStyle::Normals),
            (ViewMode::Checker, _) => plain(DrawStyle::Checker),
            (ViewMode::VertexColors, _) => plain(DrawStyle::VertexColors),
            (ViewMode::BackFaces, _) => vec![item(posed, DrawStyle::BackFaces, marks::BACK_FACE)],
            (ViewMode::Silhouette, _) => {
                let lost = item_of(source, source.posed(), DrawStyle::Silhouette, marks::SOURCE_ONLY);
                [vec![lost, item(posed, DrawStyle::Silhouette, marks::LEVEL_ONLY)], plain(DrawStyle::Wires)].concat()
            }
        };
        let Some(layers) = level.layers else { return items };
        let others = [
            (layers.picked.as_ref().filter(|_| wanted.picked.is_some()), DrawStyle::Tinted, colors(ui).highlight),
            (layers.protected.as_ref().filter(|_| wanted.mask.is_some()), DrawStyle::Paint, marks::PROTECTED),
            (layers.held.as_ref().filter(|_| wanted.held), DrawStyle::Marks(-1.0), marks::HELD),
        ];
        items.extend(others.into_iter().filter_map(|(draw_mesh, style, color)| Some(item(draw_mesh?, style, color))));
        for (kind, lines) in layers.edges.iter().filter(|(kind, _)| wanted.edges.contains(kind)) {
            let least = if *kind == EdgeKind::Crease { level.feature_angle_deg as f32 } else { -1.0 };
            items.push(item(lines, DrawStyle::Marks(least), about(*kind).1));
        }
        items
    }
}

/// One mesh of a level or of its overlays, stood upright at the origin.
fn upright_item(
    document: &Document,
    drawn: &DrawableLevel,
    draw_mesh: &Arc<DrawMesh>,
    style: DrawStyle,
    color: Color32,
) -> DrawItem {
    let world_from_mesh = DAffine3::from_quat(document.tuning().units.upright());
    DrawItem {
        draw_mesh: Shared(draw_mesh.clone()),
        materials: Shared(drawn.materials.clone()),
        style,
        instances: vec![DrawInstance { world_from_mesh, color: to_vec3(color) }],
    }
}

/// A level in clay with the source's creases or seams on it, and the key to their colours.
pub(crate) fn feature_items(
    document: &Document,
    drawn: &DrawableLevel,
    level: usize,
    HeldFeatures { feature, found }: HeldFeatures,
) -> (Vec<DrawItem>, Vec<(Color32, String)>) {
    let item = |draw_mesh: &Arc<DrawMesh>, style, color| upright_item(document, drawn, draw_mesh, style, color);
    let mut items = vec![item(&drawn.draw_mesh, DrawStyle::Tinted, marks::DARK_CLAY)];
    let (name, color, _) = about(feature.kind());
    let key = match found.and_then(|found| found.levels.get(level)) {
        None => None,
        Some(None) => Some((marks::DARK_CLAY, "Not affected".to_owned())),
        Some(Some(lines)) => {
            items.push(item(&lines.kept, DrawStyle::Marks(-1.0), color));
            items.push(item(&lines.lost, DrawStyle::Marks(-1.0), marks::LOST));
            let lost = format!("{} lost", whole_percent(1.0 - lines.kept_share));
            Some(if level == 0 { (color, name.to_owned()) } else { (marks::LOST, lost) })
        }
    };
    (items, key.into_iter().collect())
}

pub(crate) fn key_row(ui: &mut Ui, color: Color32, text: &str) {
    ui.horizontal(|ui| (dot(ui, color), ui.add(eframe::egui::Label::new(RichText::new(text).small()).wrap())));
}
