//! How far a level's UVs have slid over the surface, in the sets that no picture shows.
//!
//! A lightmap is baked in the engine, long after the levels. All that can be judged here is where it would land.

use std::ops::RangeInclusive;

use glam::{DMat2, DVec3, dvec3};
use lodscope_asset::draw_mesh::UV_SETS;
use lodscope_asset::{Alpha, Asset, Primitive, Semantic};
use lodscope_base::geometry::{Bvh, Surface, Triangle};
use rayon::prelude::*;

/// The most faces of a level that are sampled.
const MAX_FACES: usize = 5000;
/// The middle of a face, and a point near the middle of each edge.
const SAMPLES: [DVec3; 4] =
    [DVec3::splat(1.0 / 3.0), dvec3(0.45, 0.45, 0.1), dvec3(0.1, 0.45, 0.45), dvec3(0.45, 0.1, 0.45)];
/// The share of the surface that may slide farther than the reported figure, since a sample beside a seam can be
/// matched wrongly.
const OUTLIERS: f64 = 0.005;

/// The faces that one UV set maps, in asset space and, in the same order, in that set.
fn mapped_faces(asset: &Asset, set: u32) -> [Surface; 2] {
    let [mut in_space, mut in_uv] = <[Surface; 2]>::default();
    for posed in asset.posed(asset.rest_pose()).filter(|posed| is_unseen(asset, posed.primitive, set)) {
        let Some(uvs) = posed.primitive.stream(&Semantic::Uv(set)) else { continue };
        let first = in_space.points.len() as u32;
        in_space.faces.extend(posed.faces().map(|face| face.map(|vertex| first + vertex)));
        in_space.points.extend(posed.positions());
        in_uv.points.extend((0..uvs.rows()).map(|row| uvs.vec2(row).as_dvec2().extend(0.0)));
    }
    in_uv.faces.clone_from(&in_space.faces);
    [in_space, in_uv]
}

/// Whether a primitive's UV set matters but shows in no rendered image. A first set that no material uses is ignored,
/// as most untextured meshes have one. So are leaf cards, which are thinned and enlarged on purpose.
fn is_unseen(asset: &Asset, primitive: &Primitive, set: u32) -> bool {
    let material = primitive.material().map(|index| &asset.resolved_materials()[index]);
    let is_drawn =
        (set as usize) < UV_SETS && material.is_some_and(|material| material.maps().any(|map| map.uv_set == set));
    let counts = if set == 0 {
        material.and_then(|material| material.occlusion_map).is_some_and(|map| map.uv_set == 0)
    } else {
        primitive.stream(&Semantic::Uv(set)) != primitive.stream(&Semantic::Uv(0))
    };
    counts && !is_drawn && material.is_none_or(|material| material.alpha == Alpha::Opaque)
}

/// One UV set of a source.
struct Mapping {
    set: u32,
    in_space: Bvh,
    in_uv: Bvh,
}

impl Mapping {
    /// The distance from `point` to where the source has `uv`. None where the source's UVs map no area, as in a set
    /// that holds data.
    fn slide(&self, point: DVec3, uv: DVec3) -> Option<f64> {
        // First estimate: extend the mapping of the nearest face. This is wrong across a seam.
        let below = self.in_space.nearest(point, 0).face;
        let face = self.in_space.triangle(below);
        let chart = self.in_uv.triangle(below);
        let [a, b, c] = chart.0.map(DVec3::truncate);
        let steps = DMat2::from_cols(b - a, c - a);
        if steps.determinant().abs() <= 1e-6 * a.distance_squared(b).max(a.distance_squared(c)) {
            return None;
        }
        let shift = steps.inverse() * (uv - chart.at(face.closest_weights(point))).truncate();
        let from_below = ((face.0[1] - face.0[0]) * shift.x + (face.0[2] - face.0[0]) * shift.y).length();
        // Second estimate: find a face that has this UV. This is wrong where charts overlap.
        let owner = self.in_uv.nearest(uv, below).face;
        let from_owner = self.in_space.triangle(owner).at(self.in_uv.triangle(owner).closest_weights(uv));
        Some(from_below.min(from_owner.distance(point)))
    }

    fn slide_of(&self, level: &Asset) -> f64 {
        let [in_space, in_uv] = mapped_faces(level, self.set);
        let samples = |face: usize| {
            let [face, chart]: [Triangle; 2] = [&in_space, &in_uv].map(|surface| surface.triangle(face));
            SAMPLES.map(|weights| (self.slide(face.at(weights), chart.at(weights)).unwrap_or(0.0), face.area()))
        };
        let faces = (0..in_space.faces.len()).into_par_iter().step_by(in_space.faces.len().div_ceil(MAX_FACES).max(1));
        let mut slides: Vec<_> = faces.flat_map_iter(samples).collect();
        slides.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut spare_area = slides.iter().map(|sample| sample.1).sum::<f64>() * OUTLIERS;
        for (slide, area) in slides {
            spare_area -= area;
            if spare_area < 0.0 {
                return slide;
            }
        }
        0.0
    }
}

/// A source's UV sets that the appearance error's pictures do not show.
pub struct UnseenUvSets(Vec<Mapping>);

impl UnseenUvSets {
    pub fn new(source: &Asset) -> Self {
        let sets: std::collections::BTreeSet<_> =
            source.placed_primitives().flat_map(|(_, primitive)| primitive.uv_sets()).collect();
        let mapping = |set: u32| {
            let [in_space, in_uv] = mapped_faces(source, set);
            (!in_space.faces.is_empty()).then(|| Mapping { set, in_space: Bvh::new(in_space), in_uv: Bvh::new(in_uv) })
        };
        Self(sets.into_iter().filter_map(mapping).collect())
    }

    /// The largest slide in any of `sets`, as a length. `level` must have kept those UV sets from the source.
    pub fn slide(&self, level: &Asset, sets: RangeInclusive<u32>) -> f64 {
        self.0
            .iter()
            .filter(|mapping| sets.contains(&mapping.set))
            .map(|mapping| mapping.slide_of(level))
            .fold(0.0, f64::max)
    }
}
