//! Points on the source, which a level is scored against and fitted to.
//!
//! Points inside faces stand for an area, and carry the shading and the mapping. Points at vertices and on edges hold
//! the shape at its extremes, and stand for a length of outline or of seam.

use glam::{Vec3, Vec4};
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_base::geometry::{HalfEdge, Triangle};
use lodscope_measure::{Exposure, even_weights};
use rayon::prelude::*;

use super::charts::Charts;
use super::constraint::VertexConstraint;
use super::contrast::{Contrast, Materials, noticed_in_a_patch};
use super::layers::{Layer, beneath};
use super::wedge_mesh::{Position, SurfacePoint};
use super::{PreparedMesh, SimplifyOptions};

/// Each face has one sample. More are shared out by visible area: `BY_AREA_PER_FACE` for each face, up to
/// `MOST_BY_AREA`.
const BY_AREA_PER_FACE: usize = 2;
const MOST_BY_AREA: usize = 30_000;
const MOST_ON_AN_EDGE: usize = 16;
/// The least squared contrast assumed across a seam, and between two materials. An engine may give either side another
/// texture, and materials can differ in more than colour.
const LEAST_SEAM_CONTRAST: f32 = 0.01;
const LEAST_MATERIAL_CONTRAST: f32 = 0.04;
/// The difference in colour that is assumed across an outline. A shape with no material has `BARE_OUTLINE` of that: its
/// look is unknown, so it is judged more by its worst distance.
const OUTLINE_CONTRAST: f32 = 0.7;
const BARE_OUTLINE: f32 = 0.05;
/// Most edges of a shape are on an outline against the shape itself, which its baked textures then draw.
const OUTLINE_SHARE_FOR_BAKING: f32 = 0.3;
/// A seam that moves takes its texture along, so only this share of its contrast counts.
const SEAM_SHARE: f32 = 0.4;
/// A crease's weight at an angle of about 45° or more. It is mild, since it raises the worst error elsewhere by as much.
const MILDEST_CREASE: f32 = 1.05;
/// A crease with more weight than that also counts as a line, with this contrast for each unit of the rest.
const CREASE_CONTRAST: f32 = 0.5;
/// If two layers have a lower squared contrast than this, it does not matter which is in front.
const LEAST_LAYER_CONTRAST: f32 = 0.02;
const MOST_LAYER_PAIRS: usize = 100_000;
/// The multiplier on an unseen face's distance, in the worst-distance term.
const UNSEEN_WEIGHT: f32 = 0.2;
/// An unseen face counts as this share of its area, so that it keeps its rough shape.
const UNSEEN_SHARE: f32 = 0.002;

#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub position: Vec3,
    /// The multiplier on the sample's distance, in the worst-distance term.
    pub weight: f32,
    /// The geometric normal of the sample's face.
    pub facing: Vec3,
    /// The area that the sample stands for, scaled by its exposure and its weight.
    pub area: f32,
    /// The shading normal. Zero where the source has no normals.
    pub normal: Vec3,
    /// The length of outline that the sample stands for, scaled like `area`, times the contrast across it. An edge
    /// counts by the share of views in which it is on the silhouette.
    pub outline: f32,
    /// The length of seam that the sample stands for, times the contrast across the seam.
    pub seam: f32,
    pub contrast: Contrast,
    pub layer: Layer,
    pub chart: u32,
    pub source_face: u32,
}

impl Sample {
    /// A sample at a point of the source, with no area or length yet.
    fn at(at: SurfacePoint, face: &Triangle, facing: Vec3, charts: &Charts) -> Self {
        Self {
            position: face.at(at.weights.as_dvec3()).as_vec3(),
            weight: 1.0,
            facing,
            area: 0.0,
            normal: Vec3::ZERO,
            outline: 0.0,
            seam: 0.0,
            contrast: Contrast::default(),
            layer: Layer::default(),
            chart: charts.of_face[at.face as usize],
            source_face: at.face,
        }
    }
}

fn count_by_area(faces: usize) -> f32 {
    (BY_AREA_PER_FACE * faces + 1000).min(MOST_BY_AREA) as f32
}

/// Points over a face, each with its share of `area`: one, and another for each `cell_area`.
fn spread(face: u32, area: f32, cell_area: f32) -> impl Iterator<Item = (SurfacePoint, f32)> {
    let count = 1 + (area / cell_area).round() as usize;
    (0..count).map(move |index| {
        // Pull the point slightly towards the centroid, so that it is nearer to its face than to any other.
        let weights = even_weights(face as usize + index).as_vec3().lerp(Vec3::splat(1.0 / 3.0), 0.05);
        (SurfacePoint { face, weights }, area / count as f32)
    })
}

/// Two samples, one just beneath the other.
#[derive(Debug, Clone, Copy)]
pub(super) struct LayerPair {
    pub outer: Sample,
    pub inner: Sample,
}

/// The source's samples. Which ones there are, and their order, depend on the exposures alone.
#[derive(Default)]
pub(super) struct Samples {
    pub list: Vec<Sample>,
    pub layers: Vec<LayerPair>,
    /// `exposures`, `colors` and `facings` have one entry for each face of the source.
    pub exposures: Vec<Exposure>,
    pub colors: Vec<Vec4>,
    pub facings: Vec<Vec3>,
    /// The faces of leaf cards that have no triangle to spare, in order, each with its exposure. They are most of a dense
    /// crown, so the descent leaves them out: they have no samples, and count as hidden in `exposures`.
    pub whole_cards: Vec<(u32, Exposure)>,
}

struct Sampler<'a> {
    prepared: &'a PreparedMesh,
    charts: &'a Charts,
    options: &'a SimplifyOptions,
    constraints: &'a [VertexConstraint],
    exposures: &'a [Exposure],
    colors: &'a [Vec4],
    facings: Vec<Vec3>,
    /// The visible area per sample.
    cell_area: f32,
}

impl Samples {
    pub(super) fn new(
        prepared: &PreparedMesh,
        textures: &MaterialSet,
        options: &SimplifyOptions,
        constraints: &[VertexConstraint],
        mut exposures: Vec<Exposure>,
    ) -> Self {
        let wedge_mesh = &prepared.wedge_mesh;
        let count = wedge_mesh.faces.len();
        let materials = Materials::new(prepared, textures);
        let middle = |face: u32| SurfacePoint { face, weights: Vec3::splat(1.0 / 3.0) };
        let colors: Vec<_> = (0..count as u32).into_par_iter().map(|face| materials.color(middle(face))).collect();
        let areas = wedge_mesh.faces.iter().map(|&face| wedge_mesh.triangle(face).area());
        let seen_area: f64 =
            areas.zip(&exposures).map(|(area, &exposure)| area * f64::from(seen_share(exposure))).sum();
        let is_on_whole_card = |&face: &u32| {
            prepared.cards.is_whole(wedge_mesh.position_of(wedge_mesh.faces[face as usize][0]).component, false)
        };
        let hide = |face: u32| (face, std::mem::replace(&mut exposures[face as usize], Exposure::Hidden));
        let whole_cards = Vec::from_iter((0..count as u32).filter(is_on_whole_card).map(hide));
        let sampler = Sampler {
            prepared,
            charts: prepared.charts(),
            options,
            constraints,
            exposures: &exposures,
            colors: &colors,
            facings: wedge_mesh.faces.par_iter().map(|&face| wedge_mesh.triangle(face).normal().as_vec3()).collect(),
            cell_area: (seen_area as f32 / count_by_area(count)).max(1e-20),
        };
        let kept = (0..count as u32).into_par_iter().filter(|&face| exposures[face as usize] != Exposure::Hidden);
        let ((mut list, layers), on_lines) = rayon::join(
            || sampler.with_layers(kept.flat_map_iter(|face| sampler.inside(face, &materials)).collect()),
            || sampler.on_lines(),
        );
        list.extend(on_lines);
        // Sort so that the samples of a face lie together in memory.
        list.par_sort_by_cached_key(|sample| wedge_mesh.bvh().place_of(sample.source_face));
        let facings = sampler.facings;
        Self { list, layers, exposures, colors, facings, whole_cards }
    }

    /// Only samples inside faces, weighted by area alone, with the other fields empty. That is enough to fit attributes
    /// to.
    pub(super) fn even(prepared: &PreparedMesh) -> Self {
        let PreparedMesh { mesh, wedge_mesh, shading, .. } = prepared;
        let cell_area = prepared.area as f32 / count_by_area(wedge_mesh.faces.len());
        let charts = prepared.charts();
        let inside = |face: u32| {
            let triangle = wedge_mesh.triangle(wedge_mesh.faces[face as usize]);
            spread(face, triangle.area() as f32, cell_area).map(move |(at, area)| Sample {
                area,
                normal: shading.normal_at(mesh, at),
                ..Sample::at(at, &triangle, triangle.normal().as_vec3(), charts)
            })
        };
        let list = (0..wedge_mesh.faces.len() as u32).into_par_iter().flat_map_iter(inside).collect();
        Self { list, ..Self::default() }
    }

    /// A face's exposure, if it is one of [`Self::whole_cards`].
    pub(super) fn whole_card(&self, face: u32) -> Option<Exposure> {
        let place = self.whole_cards.binary_search_by_key(&face, |card| card.0).ok()?;
        Some(self.whole_cards[place].1)
    }

    /// The squared difference in look between two faces of the source, if one is drawn in place of the other.
    pub(super) fn contrast_between(&self, prepared: &PreparedMesh, faces: [u32; 2]) -> f32 {
        contrast_between(prepared, &self.colors, faces)
    }
}

fn contrast_between(PreparedMesh { mesh, source, .. }: &PreparedMesh, colors: &[Vec4], faces: [u32; 2]) -> f32 {
    let [a, b] = faces.map(|face| face as usize);
    let part = mesh.faces[a].part;
    let is_known = part == mesh.faces[b].part && mesh.parts[part as usize].primitive_of(source).material().is_some();
    let least = if is_known { LEAST_SEAM_CONTRAST } else { LEAST_MATERIAL_CONTRAST };
    colors[a].distance_squared(colors[b]) / 3.0 + least
}

pub(super) fn seen_share(exposure: Exposure) -> f32 {
    match exposure {
        Exposure::Seen(share) => share.max(0.01),
        _ => UNSEEN_SHARE,
    }
}

/// The multiplier on errors at a point or along an edge, if all its `ends` are on a crease.
fn crease_weight<'a>(options: &SimplifyOptions, mut ends: impl Iterator<Item = &'a Position>) -> f32 {
    let angle_deg = options.feature_angle_deg;
    let is_sharp = ends.all(|end| f64::from(end.sharpness_rad) > angle_deg.to_radians());
    if is_sharp { (47.0 / angle_deg as f32).powf(0.8).clamp(MILDEST_CREASE, 3.0) } else { 1.0 }
}

/// The multiplier on errors at a point or along an edge, if all its `ends` are on a crease or on a seam.
pub(super) fn feature_weight<'a>(
    options: &SimplifyOptions,
    mut ends: impl Iterator<Item = &'a Position> + Clone,
) -> f32 {
    let at_crease = crease_weight(options, ends.clone());
    // Up to the default penalty, a seam counts only by its length.
    let at_seam = if ends.all(Position::on_seam) { (options.seam_penalty as f32 / 100.0).sqrt().min(8.0) } else { 1.0 };
    at_crease.max(at_seam)
}

impl Sampler<'_> {
    /// A sample at a point of the source, with its constraint's weight and no area or length yet.
    fn at(&self, at: SurfacePoint) -> Sample {
        let wedge_mesh = &self.prepared.wedge_mesh;
        let wedges = wedge_mesh.faces[at.face as usize];
        let corners = wedges.iter().zip(at.weights.to_array()).filter(|corner| corner.1 > 0.0);
        let weights =
            corners.map(|(&wedge, _)| self.constraints[wedge_mesh.wedges[wedge as usize].position_id as usize].weight);
        let sample = Sample::at(at, &wedge_mesh.triangle(wedges), self.facings[at.face as usize], self.charts);
        Sample { weight: weights.fold(f32::MAX, f32::min), ..sample }
    }

    /// Scales a sample's area and lengths by its weight, and then lowers its weight if it is unseen.
    fn weighed(&self, sample: Sample) -> Sample {
        let squared = sample.weight * sample.weight;
        let is_seen = self.exposures[sample.source_face as usize].is_seen();
        Sample {
            weight: sample.weight * if is_seen { 1.0 } else { UNSEEN_WEIGHT },
            area: sample.area * squared,
            outline: sample.outline * squared,
            seam: sample.seam * squared,
            ..sample
        }
    }

    fn inside(&self, face: u32, materials: &Materials) -> impl Iterator<Item = Sample> {
        let PreparedMesh { mesh, wedge_mesh, shading, .. } = self.prepared;
        let area = wedge_mesh.triangle(wedge_mesh.faces[face as usize]).area() as f32;
        let area = area * seen_share(self.exposures[face as usize]);
        // In a bare mesh, a small face needs no inner samples: its vertices describe its shape.
        let skipped = usize::from(self.prepared.is_bare() && area < self.cell_area * 2.0) * 3;
        spread(face, area, self.cell_area).skip(skipped).map(move |(at, area)| {
            self.weighed(Sample {
                area,
                normal: shading.normal_at(mesh, at),
                contrast: materials.contrast(at, self.charts.at(face).uv_per_length),
                ..self.at(at)
            })
        })
    }

    /// For one side of an edge, the shares of its length that are outline and seam.
    fn line_shares(&self, side: &HalfEdge, sides: &[HalfEdge]) -> [f32; 2] {
        let wedge_mesh = &self.prepared.wedge_mesh;
        let seen = seen_share(self.exposures[side.face as usize]);
        let part = &wedge_mesh.parts[wedge_mesh.part_of(wedge_mesh.faces[side.face as usize])];
        let has_material = part.primitive_of(&self.prepared.source).material().is_some();
        let share = if self.prepared.is_for_baking { OUTLINE_SHARE_FOR_BAKING } else { 1.0 };
        let contrast = OUTLINE_CONTRAST * share * if has_material { 1.0 } else { BARE_OUTLINE };
        let Some(other) = sides.iter().find(|other| other.face != side.face) else {
            return [0.5 * seen * contrast, 0.0];
        };
        let [facing, other_facing] = [side, other].map(|side| self.facings[side.face as usize]);
        let [from, to] = [side.from, side.to].map(|end| wedge_mesh.positions[end as usize].position);
        // A fold, whose faces lie back to back, counts as convex, since it is always on the silhouette.
        let is_convex = facing.cross(other_facing).dot(to - from) >= -1e-3 * from.distance(to);
        let outline = if is_convex { facing.distance(other_facing) / 4.0 } else { 0.0 };
        let penalty = self.options.seam_gain().powi(2);
        let seam = if wedge_mesh.is_chart_border(sides) {
            penalty * SEAM_SHARE * contrast_between(self.prepared, self.colors, [side.face, other.face]).sqrt()
        } else {
            0.0
        };
        let ends = side.ends().map(|end| &wedge_mesh.positions[end as usize]);
        let crease = CREASE_CONTRAST * (crease_weight(self.options, ends.into_iter()) - MILDEST_CREASE).max(0.0);
        [(outline * contrast + crease) * seen, seam * seen]
    }

    /// The line samples: one at each wedge, and more along long edges that are bent, seams or borders.
    fn on_lines(&self) -> Vec<Sample> {
        let wedge_mesh = &self.prepared.wedge_mesh;
        let spacing = 2.0 * self.cell_area.sqrt();
        let mut at_wedges: Vec<Option<Sample>> = vec![None; wedge_mesh.wedges.len()];
        let mut on_edges = Vec::new();
        for sides in wedge_mesh.edges().iter() {
            let is_chart_border = wedge_mesh.is_chart_border(sides);
            let kept = sides.iter().filter(|side| self.exposures[side.face as usize] != Exposure::Hidden);
            for (index, side) in kept.enumerate() {
                let [from, to] = [side.from, side.to].map(|end| wedge_mesh.positions[end as usize].position);
                let [facing, other] = [side, &sides[sides.len() - 1]].map(|side| self.facings[side.face as usize]);
                let is_bent = facing.dot(other).min(facing.dot(self.facings[sides[0].face as usize])) < 0.98;
                let has_samples = is_chart_border || (is_bent && index == 0);
                let count = if has_samples { ((from.distance(to) / spacing) as usize).min(MOST_ON_AN_EDGE) } else { 0 };
                let [outline, seam] =
                    self.line_shares(side, sides).map(|share| share * from.distance(to) / (count + 1) as f32);
                let sample = |along: f32, ends: &[u32]| {
                    let [start, end] = [0, 1].map(|step| Vec3::AXES[(usize::from(side.corner) + step) % 3]);
                    let sample = self.at(SurfacePoint { face: side.face, weights: start.lerp(end, along) });
                    let ends = ends.iter().map(|&end| &wedge_mesh.positions[end as usize]);
                    Sample { weight: sample.weight * feature_weight(self.options, ends), ..sample }
                };
                for step in 1..=count {
                    on_edges.push(Sample { outline, seam, ..sample(step as f32 / (count + 1) as f32, &side.ends()) });
                }
                for ((wedge, along), end) in
                    wedge_mesh.wedges_on(side).into_iter().zip([0.0, 1.0]).zip([side.from, side.to])
                {
                    let known = at_wedges[wedge as usize].get_or_insert_with(|| sample(along, &[end]));
                    // A wedge counts as seen if any of its faces is.
                    if !self.exposures[known.source_face as usize].is_seen() {
                        *known = Sample { outline: known.outline, seam: known.seam, ..sample(along, &[end]) };
                    }
                    known.outline += outline / 2.0;
                    known.seam += seam / 2.0;
                }
            }
        }
        at_wedges.into_iter().flatten().chain(on_edges).map(|sample| self.weighed(sample)).collect()
    }

    /// Marks the samples that lie over another layer, and adds one on that layer for each.
    fn with_layers(&self, mut inside: Vec<Sample>) -> (Vec<Sample>, Vec<LayerPair>) {
        // Limit the pairs, so that they fit in memory even if all of a large mesh is layered.
        let stride = inside.len().div_ceil(MOST_LAYER_PAIRS).max(1);
        let inner = |outer: &mut Sample| {
            if !self.exposures[outer.source_face as usize].is_seen() || outer.facing == Vec3::ZERO {
                return None;
            }
            let at = beneath(self.prepared, self.exposures, outer.source_face, [outer.position, outer.facing])?;
            let contrast = contrast_between(self.prepared, self.colors, [outer.source_face, at.face]);
            let inner = (contrast >= LEAST_LAYER_CONTRAST).then(|| self.weighed(self.at(at)))?;
            let harm = outer.area * stride as f32 * noticed_in_a_patch(contrast);
            let down = -outer.facing * outer.position.distance(inner.position).max(f32::EPSILON);
            outer.layer = Layer::new(harm, outer.facing, down);
            Some(LayerPair { outer: *outer, inner: Sample { layer: Layer::new(harm, inner.facing, -down), ..inner } })
        };
        let outers = inside.par_iter_mut().step_by(stride).filter(|_| !self.prepared.is_bare());
        let pairs: Vec<_> = outers.filter_map(inner).collect();
        inside.extend(pairs.iter().map(|pair| pair.inner));
        (inside, pairs)
    }
}
