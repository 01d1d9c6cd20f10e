//! Cuts each plane to a rectangle round its leaves, packs the rectangles on one page, and draws the leaves there.

use std::f32::consts::FRAC_PI_2;

use glam::{Mat3, UVec2, Vec2, Vec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Array, Primitive, Semantic, Stream, Topology};
use lodscope_base::cancel::Task;
use lodscope_base::error::Invalid;
use lodscope_base::random::random;
use lodscope_measure::raster::{Footprint, Fragment, Opacity, RasterCamera, Shader, cut_px_per_unit};
use rayon::prelude::*;

use super::fit::{LeafTriangle, Plane};
use crate::rebake::options::{BakerOptions, RebakeError, page_px, too_many_pieces};
use crate::rebake::original::Composite;
use crate::rebake::texels::{Texels, encoded};
use crate::simplify::Quality;

/// The base 2 logarithms of a page's texel count when no size is set: the least, the most, and the most in Preview.
const PAGE_POWERS: [u32; 3] = [10, 20, 16];
/// About the share of a page that rectangles fill.
const FILL: f32 = 0.85;
/// The border round each card, which repeats its edge.
const GUTTER_PX: u32 = 1;
const TEXELS_PER_PX: f64 = 1.2;
const ANGLES: usize = 12;

pub(super) struct Card {
    plane: Plane,
    leaves: Vec<u32>,
    right: Vec3,
    /// `middle` and `size` are the card's centre, and its width and height, in bounding radii.
    middle: Vec3,
    size: Vec2,
    /// `corner_px` and `size_px` are the card's cell in the page, including the gutter.
    corner_px: UVec2,
    size_px: UVec2,
    /// The first and the last texel of the rectangle that the card is trimmed to. None if nothing shows on it.
    shown_px: Option<[UVec2; 2]>,
}

impl Card {
    /// The smallest rectangle round a plane's leaves, with its longer side horizontal.
    fn new((plane, members): (Plane, Vec<u32>), leaves: &[LeafTriangle]) -> Self {
        let (first, second) = plane.facing.any_orthonormal_pair();
        let around = |step: usize| {
            let turn = Vec2::from_angle(FRAC_PI_2 * step as f32 / ANGLES as f32);
            let right = first * turn.x + second * turn.y;
            let up = plane.facing.cross(right);
            let corners = members.iter().flat_map(|&leaf| leaves[leaf as usize].corners);
            let places =
                corners.map(|corner| Vec2::new((corner - plane.center).dot(right), (corner - plane.center).dot(up)));
            let (low, high) =
                places.fold((Vec2::MAX, Vec2::MIN), |(low, high), place| (low.min(place), high.max(place)));
            let middle = plane.center + right * low.x.midpoint(high.x) + up * low.y.midpoint(high.y);
            let size = high - low;
            if size.x >= size.y { (right, middle, size) } else { (up, middle, Vec2::new(size.y, size.x)) }
        };
        let smallest = (0..ANGLES).map(around).min_by(|a, b| a.2.element_product().total_cmp(&b.2.element_product()));
        let (right, middle, size) = smallest.expect("there is an angle");
        Self {
            plane,
            leaves: members,
            right,
            middle,
            size,
            corner_px: UVec2::ZERO,
            size_px: UVec2::ZERO,
            shown_px: None,
        }
    }

    fn up(&self) -> Vec3 {
        self.plane.facing.cross(self.right)
    }

    /// The card's tangent, bitangent and normal. The normal is its leaves' mean, so the crown keeps its lighting
    /// without a normal map.
    fn frame(&self) -> Mat3 {
        let normal = self.plane.shading.normalize_or(self.plane.facing);
        let tangent = self.right.reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
        Mat3::from_cols(tangent, normal.cross(tangent), normal)
    }

    /// Draws the card's leaves, and returns the texels of its cell row by row.
    fn drawn(
        &self,
        (draw_mesh, materials): (&DrawMesh, &MaterialSet),
        leaves: &[LeafTriangle],
        px_per_radius: f32,
        samples: u32,
        cut_px_per_radius: f64,
        source_px_per_radius: f64,
    ) -> Vec<Composite> {
        let fine_px = (self.size_px * samples).to_array().map(|side| side as usize);
        let camera = RasterCamera::from_afar(
            self.plane.facing.as_dvec3(),
            self.up().as_dvec3(),
            f64::from(px_per_radius) * f64::from(samples),
            fine_px,
        )
        .with_cut_outs_at(cut_px_per_radius);
        let mut seen: Vec<Option<(Fragment, &LeafTriangle, f32)>> = vec![None; fine_px[0] * fine_px[1]];
        for leaf in self.leaves.iter().map(|&leaf| &leaves[leaf as usize]) {
            let batch = &draw_mesh.batches[leaf.batch];
            let [a, b, c] = leaf.corners.map(|corner| camera.place(corner - self.middle));
            let area_px = (b - a).truncate().perp_dot((c - a).truncate());
            let opacity = Opacity::new(batch, materials);
            camera.scan_face(leaf.face, batch.faces()[leaf.face as usize], [a, b, c], true, |fragment| {
                let is_nearer = seen[fragment.pixel].is_none_or(|known| fragment.depth < known.0.depth);
                // A blended surface takes a random share of the samples, equal to its opacity.
                let chance = || random(u64::from(leaf.face) << 32 | fragment.pixel as u64) as f32;
                if is_nearer && opacity.at(&fragment) > chance() {
                    seen[fragment.pixel] = Some((fragment, leaf, area_px));
                }
            });
        }
        let mut texels = vec![Composite::default(); self.size_px.element_product() as usize];
        let blur = (source_px_per_radius as f32 / (px_per_radius * samples as f32)).min(1.0).powi(2);
        let samples = samples as usize;
        let shaders = Vec::from_iter(draw_mesh.batches.iter().map(|batch| Shader::new(batch, materials)));
        for (fragment, leaf, area_px) in seen.into_iter().flatten() {
            let at =
                fragment.pixel / fine_px[0] / samples * self.size_px.x as usize + fragment.pixel % fine_px[0] / samples;
            let sample = shaders[leaf.batch].sample(&fragment, Footprint::of_area(area_px * blur));
            texels[at].add(&Composite::opaque(sample), ((samples * samples) as f32).recip());
        }
        texels
    }

    /// The places of the texels of the card's cell, row by row.
    fn places(&self) -> impl Iterator<Item = UVec2> + use<> {
        let Self { corner_px, size_px, .. } = *self;
        (0..size_px.y).flat_map(move |y| (0..size_px.x).map(move |x| corner_px + UVec2::new(x, y)))
    }

    /// The indices of the card's texels in a page that is `width_px` wide.
    pub(super) fn cell(&self, width_px: u32) -> impl Iterator<Item = usize> + use<> {
        self.places().map(move |place| index_of(place, width_px))
    }

    /// For each texel of [`Self::cell`], the index of the nearest one that is on the trimmed card.
    pub(super) fn nearest_shown(&self, width_px: u32) -> impl Iterator<Item = usize> + use<> {
        let [first, last] = self.shown_px.unwrap_or([self.corner_px; 2]);
        self.places().map(move |place| index_of(place.clamp(first, last), width_px))
    }
}

fn index_of(place: UVec2, width_px: u32) -> usize {
    (place.y * width_px + place.x) as usize
}

/// Lays the cards on shelves, the tallest first. False if they do not fit.
fn shelve(cards: &mut [Card], page_px: UVec2, px_per_radius: f32) -> bool {
    let mut corner = UVec2::ZERO;
    let mut shelf_px = 0;
    for card in cards {
        card.size_px = (card.size * px_per_radius).ceil().as_uvec2().max(UVec2::ONE) + 2 * GUTTER_PX;
        if corner.x + card.size_px.x > page_px.x {
            corner = UVec2::new(0, corner.y + std::mem::take(&mut shelf_px));
        }
        if (corner + card.size_px).cmpgt(page_px).any() {
            return false;
        }
        card.corner_px = corner;
        corner.x += card.size_px.x;
        shelf_px = shelf_px.max(card.size_px.y);
    }
    true
}

pub(super) struct Page {
    pub cards: Vec<Card>,
    pub size_px: [u32; 2],
    pub texels: Texels,
    /// The size on screen at which a texel is a pixel: the bounding diameter in texels.
    pub sharp_px: f64,
    radius: f32,
}

impl Page {
    pub(super) fn new(
        source: (&DrawMesh, &MaterialSet),
        leaves: &[LeafTriangle],
        planes: Vec<(Plane, Vec<u32>)>,
        radius: f64,
        brightest: f32,
        options: BakerOptions,
        task: &Task,
    ) -> Result<Self, RebakeError> {
        let mut cards: Vec<_> = planes.into_par_iter().map(|plane| Card::new(plane, leaves)).collect();
        cards.sort_by(|a, b| b.size.y.total_cmp(&a.size.y));
        let is_final = options.quality == Quality::Final;
        let wanted_px_per_radius = (TEXELS_PER_PX * options.size_px / 2.0) as f32;
        let wanted: f32 = cards
            .iter()
            .map(|card| (card.size * wanted_px_per_radius + 2.5 * GUTTER_PX as f32).element_product())
            .sum();
        let by_size =
            ((wanted / FILL).log2().round() as u32).clamp(PAGE_POWERS[0], PAGE_POWERS[if is_final { 1 } else { 2 }]);
        let powers = options.page_powers(by_size);
        // The page is larger than requested only if the gutters alone would not fit.
        let power = powers.clone().find(|&power| shelve(&mut cards, page_px(power), 4.0));
        let power = power.ok_or_else(|| too_many_pieces(*powers.end()))?;
        let page_px = page_px(power);
        let [mut px_per_radius, mut too_many] = [4.0, 16.0 * page_px.x as f32];
        for _ in 0..12 {
            let middle = (px_per_radius * too_many).sqrt();
            *(if shelve(&mut cards, page_px, middle) { &mut px_per_radius } else { &mut too_many }) = middle;
        }
        shelve(&mut cards, page_px, px_per_radius);

        let samples = if !is_final || power > 18 { 2 } else { 4 };
        let cell = |card: &Card| {
            let texel = |sum: Composite| encoded(&sum, sum.opacity, card.frame(), brightest);
            task.check().map(|()| {
                card.drawn(
                    source,
                    leaves,
                    px_per_radius,
                    samples,
                    cut_px_per_unit(options.size_px, 1.0),
                    options.source_px() / 2.0,
                )
                .into_iter()
                .map(texel)
                .collect::<Vec<_>>()
            })
        };
        let cells: Vec<_> = cards.par_iter().map(cell).collect::<Result<_, _>>()?;
        let mut list = vec![None; page_px.element_product() as usize];
        for ((card, cell), number) in cards.iter_mut().zip(cells).zip(0..) {
            let shown = card.places().zip(&cell).filter(|(_, texel)| texel.opacities[0] > 0);
            card.shown_px = shown.map(|(place, _)| [place; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            for (at, texel) in card.cell(page_px.x).zip(cell) {
                list[at] = Some((number, texel));
            }
        }
        let sharp_px = 2.0 * f64::from(px_per_radius);
        Ok(Self {
            cards,
            size_px: page_px.into(),
            texels: Texels { list, of_swatch_faces: Vec::new(), brightest },
            sharp_px,
            radius: radius as f32,
        })
    }

    /// A quad for each card, trimmed to what shows on it, with the centre of the bounds at `center`.
    pub(super) fn primitive(&self, center: Vec3, has_tangents: bool) -> Result<Primitive, Invalid> {
        let mut corners = Vec::new();
        for card in &self.cards {
            let Some([first, last]) = card.shown_px else { continue };
            let (low, high) = (first.as_vec2(), (last + 1).as_vec2());
            for place in [low.with_y(high.y), high, high.with_y(low.y), low] {
                let offset =
                    (place - card.corner_px.as_vec2() - card.size_px.as_vec2() / 2.0) * (2.0 / self.sharp_px as f32);
                let position = center + (card.middle + card.right * offset.x - card.up() * offset.y) * self.radius;
                corners.push((position, card.frame(), place / UVec2::from(self.size_px).as_vec2()));
            }
        }
        lodscope_base::error::ensure!(!corners.is_empty(), "nothing of the source shows on its cards");
        let indices =
            (0..corners.len() as u32).step_by(4).flat_map(|first| [0, 1, 2, 0, 2, 3].map(|offset| first + offset));
        let mut streams = vec![
            Stream::new(Semantic::Position, Array::from_rows(corners.iter().map(|corner| corner.0.to_array()))),
            Stream::new(Semantic::Normal, Array::from_rows(corners.iter().map(|corner| corner.1.z_axis.to_array()))),
            Stream::new(Semantic::Uv(0), Array::from_rows(corners.iter().map(|corner| corner.2.to_array()))),
        ];
        let tangents = corners.iter().map(|corner| corner.1.x_axis.extend(1.0).to_array());
        streams.extend(has_tangents.then(|| Stream::new(Semantic::Tangent, Array::from_rows(tangents))));
        Primitive::new(Topology::Triangles, indices.collect(), streams, None)
    }
}
