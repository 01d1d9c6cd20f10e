//! The maps that were baked for a level, with its faces drawn over them.

use eframe::egui::{Color32, ColorImage, Context, Image, Rect, Sense, TextureHandle, TextureOptions, Ui, pos2, vec2};
use glam::Vec2;
use lodscope_asset::{Alpha, ResolvedMaterial, TextureMap};
use lodscope_bake::settings::Origin;
use lodscope_base::geometry::Edges;
use lodscope_base::jobs::Derived;
use lodscope_document::{Document, DrawableLevel};

use crate::canvas::wake;
use crate::theme::marks;
use crate::widgets::{choice, toggle};

/// Past this many edges, only the borders of the charts are drawn.
const MOST_EDGES: usize = 12_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum MapKind {
    #[default]
    Color,
    Alpha,
    Normal,
    Height,
    Occlusion,
    Roughness,
    Metalness,
    Emission,
}

impl MapKind {
    const ALL: [(Self, &str); 8] = [
        (Self::Color, "Colour"),
        (Self::Alpha, "Alpha"),
        (Self::Normal, "Normal"),
        (Self::Height, "Height"),
        (Self::Occlusion, "Occlusion"),
        (Self::Roughness, "Roughness"),
        (Self::Metalness, "Metalness"),
        (Self::Emission, "Emission"),
    ];

    /// The material's map of this kind, and its channel if it uses only one.
    fn of(self, material: &ResolvedMaterial) -> Option<(TextureMap, Option<usize>)> {
        let (map, channel) = match self {
            Self::Normal if material.impostor.is_some() => (material.occlusion_map, None),
            Self::Occlusion if material.impostor.is_some() => (material.metallic_roughness_map, Some(0)),
            Self::Height => (material.impostor.and(material.occlusion_map), Some(3)),
            Self::Color => (material.base_color_map, None),
            Self::Alpha => (material.base_color_map.filter(|_| material.alpha != Alpha::Opaque), Some(3)),
            Self::Normal => (material.normal_map, None),
            Self::Occlusion => (material.occlusion_map, Some(0)),
            Self::Roughness => (material.metallic_roughness_map, Some(1)),
            Self::Metalness => (material.metallic_roughness_map, Some(2)),
            Self::Emission => (material.emissive_map, None),
        };
        Some((map?, channel))
    }

    fn in_level(self, level: &DrawableLevel) -> Option<(TextureMap, Option<usize>)> {
        // Use the largest batch, so that a card cloud shows the cards' atlas and not the trunk's small one.
        let surfaces = level.draw_mesh.batches.iter().filter(|batch| !batch.faces().is_empty());
        self.of(level.materials.material(surfaces.max_by_key(|batch| batch.indices.len())?.material))
    }
}

struct Picture {
    /// None if the level needs no map at all.
    texture: Option<TextureHandle>,
    /// The edges in UV space, each with whether it is on the border of a chart.
    edges: Vec<([Vec2; 2], bool)>,
}

impl Picture {
    fn new(context: &Context, level: &DrawableLevel, kind: MapKind) -> Self {
        let texture = kind.in_level(level).and_then(|(map, channel)| {
            let image = level.materials.image(map.sampled.image)?;
            let shown = |texel: &image::Rgba<u8>| match channel {
                Some(channel) => Color32::from_gray(texel[channel]),
                None => Color32::from_rgb(texel[0], texel[1], texel[2]),
            };
            let image =
                ColorImage::new([image.width() as usize, image.height() as usize], image.pixels().map(shown).collect());
            let options =
                TextureOptions { magnification: eframe::egui::TextureFilter::Nearest, ..TextureOptions::LINEAR };
            Some(context.load_texture("atlas", image, options))
        });
        let mut edges = Vec::new();
        for batch in level.draw_mesh.batches.iter().filter(|batch| {
            !batch.uvs[0].is_empty() && kind.of(level.materials.material(batch.material)) == kind.in_level(level)
        }) {
            let batch_edges = Edges::new(batch.faces().iter().copied());
            edges.extend(
                batch_edges
                    .iter()
                    .map(|sides| (sides[0].ends().map(|end| batch.uvs[0][end as usize]), sides.len() == 1)),
            );
        }
        if edges.len() > MOST_EDGES {
            edges.retain(|edge| edge.1);
        }
        Self { texture, edges }
    }
}

pub(crate) struct AtlasView {
    /// The chosen level. If it has no atlas, the nearest level that has one is shown.
    level: usize,
    kind: MapKind,
    shows_charts: bool,
    picture: Derived<(DrawableLevel, MapKind), Picture>,
}

impl Default for AtlasView {
    fn default() -> Self {
        Self { level: 0, kind: MapKind::default(), shows_charts: true, picture: Derived::default() }
    }
}

/// The levels that have an atlas, with their numbers and what they are.
fn levels(document: &Document) -> impl Iterator<Item = (usize, &DrawableLevel, Origin)> {
    let all = document.baking.latest().drawn.iter().enumerate();
    let all = all.filter_map(|(number, drawn)| Some((number, drawn, drawn.level.as_ref()?.origin())));
    all.filter(|level| level.2.is_rebaked() || level.2.is_picture())
}

impl AtlasView {
    /// The level to show, with the chosen map, or else the first map that the level has.
    fn shown<'a>(&self, document: &'a Document) -> Option<(usize, &'a DrawableLevel, MapKind)> {
        let (number, level, _) = levels(document).min_by_key(|level| level.0.abs_diff(self.level))?;
        let kind = [self.kind]
            .into_iter()
            .chain(MapKind::ALL.map(|named| named.0))
            .find(|kind| kind.in_level(level).is_some());
        Some((number, level, kind.unwrap_or_default()))
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document) {
        let Some((number, level, shown)) = self.shown(document) else {
            ui.weak("No atlas");
            return;
        };
        let mut chosen = number;
        let choices = levels(document).map(|(number, _, origin)| (number, format!("LOD {number}, {}", origin.name())));
        choice(ui, "Level", "The levels that have textures of their own", &mut chosen, choices);
        self.level = if chosen == number { self.level } else { chosen };
        ui.separator();
        for (kind, name) in
            MapKind::ALL.into_iter().filter(|named| named.0 != MapKind::Height || named.0.in_level(level).is_some())
        {
            let has_map = kind.in_level(level).is_some();
            let button = ui.add_enabled(has_map, eframe::egui::Button::selectable(has_map && kind == shown, name));
            if button.on_disabled_hover_text("It is the same all over this level, and needs no map").clicked() {
                self.kind = kind;
            }
        }
        ui.separator();
        toggle(ui, &mut self.shows_charts, "Charts", "Draw the faces over the map");
        if let Some(texture) = self.picture.peek().and_then(|ready| ready.1.texture.as_ref()) {
            ui.weak(format!("{} × {}", texture.resolution()[0], texture.resolution()[1]));
        }
    }

    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document) {
        let Some((_, level, kind)) = self.shown(document) else {
            ui.centered_and_justified(|ui| {
                ui.weak("No level has an atlas of its own. Set a level's technique to Rebake or Proxy.")
            });
            return;
        };
        let start = || {
            let (context, level) = (ui.ctx().clone(), level.clone());
            move |_: &_| Picture::new(&context, &level, kind)
        };
        let Some((_, Picture { texture, edges })) = self.picture.get((level.clone(), kind), &wake(ui.ctx()), start)
        else {
            return;
        };
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Atlas view"));
        let shape = texture.as_ref().map_or(vec2(1.0, 1.0), TextureHandle::resolution_vec2);
        let page = Rect::from_center_size(area.center(), shape * (area.shrink(8.0).size() / shape).min_elem().max(0.0));
        match texture {
            Some(texture) => Image::new(texture).paint_at(ui, page),
            None => _ = ui.painter().rect_filled(page, 0, marks::CLAY),
        }
        for (ends, is_border) in edges.iter().filter(|_| self.shows_charts) {
            let color = if *is_border { marks::SEAM } else { Color32::from_black_alpha(70) };
            let ends = ends.map(|uv| pos2(page.left() + uv.x * page.width(), page.top() + uv.y * page.height()));
            ui.painter().line_segment(ends, (1.0, color));
        }
    }
}
