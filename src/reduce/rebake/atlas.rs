//! Cuts surfaces into charts and packs those on one page, with fewer texels for the ones that are seldom seen.

use glam::{DVec2, UVec2, Vec2, Vec3};
use lodscope_base::cancel::Task;
use lodscope_base::error::invalid;
use lodscope_base::geometry::Triangle;
use uvunwrap::{Density, MeshInput, Options, Packing};

use super::options::RebakeError;
use crate::swatches;

/// For each tier: the least mean exposure of its charts, and their texel density as a share of the highest.
const TIERS: [(f32, f32); 3] = [(0.3, 1.0), (0.1, 0.6), (0.0, 0.25)];
/// The largest angle between a chart's faces and its mean normal. A rounder chart is stretched, and is slower to
/// flatten.
const MOST_CHART_ANGLE_DEG: f32 = 50.0;
/// The most charts that are packed by shape, which takes time quadratic in their number.
const MOST_TIGHTLY_PACKED: usize = 1200;
/// About the share of a page that charts fill, with their gutters.
const FILL: f64 = 0.8;
/// The search for the density that fills a page steps by this factor, and then tries once between the last two steps.
const DENSITY_STEP: f64 = 1.12;
/// The search gives up at this share of the expected density. By then the gutters are what does not fit.
const LEAST_DENSITY_SHARE: f64 = 0.25;

/// A surface to unwrap. All patches are in one space, whose unit is the bounding diameter.
pub(super) struct Patch<'a> {
    pub points: Vec<[f32; 3]>,
    pub indices: &'a [u32],
    /// `groups` and `exposures` have one entry for each face. No chart spans two groups.
    pub groups: Vec<u32>,
    pub exposures: &'a [f32],
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct AtlasCorner {
    pub uv: Vec2,
    /// None if the corner's face gets a swatch.
    pub chart: Option<u32>,
}

pub(super) struct Atlas {
    pub size_px: UVec2,
    pub chart_count: usize,
    /// For each patch, one corner for each of its indices.
    pub corners: Vec<Vec<AtlasCorner>>,
    /// Texels per bounding diameter, in the most exposed tier.
    pub density: f64,
    pub swatches: swatches::Block,
}

#[derive(Clone)]
struct Chart {
    /// For each face: its patch, its index in the patch, and its corners among the patch's flattened vertices.
    faces: Vec<(usize, usize, [u32; 3])>,
    /// An index into [`TIERS`]. `area` and `length` are scaled by the tier's density.
    tier: usize,
    area: f64,
    /// The diagonal of the chart's bounding box.
    length: f64,
}

/// The flattened charts of one tier, from all patches.
#[derive(Default)]
struct Tier {
    points: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    indices: Vec<u32>,
    /// For each face, `faces` has its patch and its index in the patch, and `charts` has its chart.
    faces: Vec<(usize, usize)>,
    charts: Vec<u32>,
}

pub(super) struct Charts<'a> {
    patches: &'a [Patch<'a>],
    flat: uvunwrap::Atlas,
    list: Vec<Chart>,
    /// How many faces are in no chart.
    swatch_faces: usize,
}

/// Runs the unwrapper. None if a chart is too large for a page.
fn generate(inputs: &[MeshInput], options: &Options, task: &Task) -> Result<Option<uvunwrap::Atlas>, RebakeError> {
    let atlas = uvunwrap::generate_with_progress(inputs, options, |_| task.check().is_ok());
    task.check()?;
    match atlas {
        Err(uvunwrap::Error::ChartTooLarge { .. }) => Ok(None),
        Err(error) => Err(invalid!("it cannot be unwrapped: {error}").into()),
        Ok(atlas) => Ok(Some(atlas)),
    }
}

impl<'a> Charts<'a> {
    pub(super) fn new(patches: &'a [Patch], task: &Task) -> Result<Self, RebakeError> {
        let inputs: Vec<_> = patches
            .iter()
            .map(|patch| MeshInput {
                face_materials: Some(&patch.groups),
                ..MeshInput::new(&patch.points, patch.indices)
            })
            .collect();
        // This call is only for the charts, so it uses the fastest packing.
        let density = Density::Fixed { texels_per_unit: 64.0, page_size: None };
        let options = Options {
            density,
            padding: 0,
            packing: Packing::Fast,
            max_chart_angle: MOST_CHART_ANGLE_DEG,
            ..Options::default()
        };
        let flat = generate(&inputs, &options, task)?.filter(|flat| flat.chart_count > 0);
        let flat = flat.ok_or_else(|| invalid!("it has no surface to bake onto"))?;
        let mut faces_of = vec![Vec::new(); flat.chart_count as usize];
        for (patch, mesh) in flat.meshes.iter().enumerate() {
            for (face, &corners) in mesh.indices.as_chunks::<3>().0.iter().enumerate() {
                faces_of[mesh.vertices[corners[0] as usize].chart.unwrap_or(0) as usize].push((patch, face, corners));
            }
        }
        let unit = Vec2::new(flat.width as f32, flat.height as f32) / flat.texels_per_unit;
        let chart = |faces: Vec<(usize, usize, [u32; 3])>| {
            let (mut seen, mut low, mut high) = (DVec2::ZERO, Vec2::MAX, Vec2::MIN);
            for &(patch, face, corners) in &faces {
                let vertices = corners.map(|corner| flat.meshes[patch].vertices[corner as usize]);
                let points = vertices.map(|vertex| Vec3::from(patches[patch].points[vertex.xref as usize]).as_dvec3());
                seen += DVec2::new(patches[patch].exposures[face].into(), 1.0) * Triangle(points).area();
                for place in vertices.map(|vertex| Vec2::from(vertex.uv) * unit) {
                    (low, high) = (low.min(place), high.max(place));
                }
            }
            let tier = TIERS.iter().position(|tier| (seen.x / seen.y) as f32 >= tier.0).unwrap_or(TIERS.len() - 1);
            let scale = f64::from(TIERS[tier].1);
            Chart { faces, tier, area: seen.y * scale * scale, length: f64::from(low.distance(high)) * scale }
        };
        let list = faces_of.into_iter().filter(|faces| !faces.is_empty()).map(chart).collect();
        Ok(Self { patches, flat, list, swatch_faces: 0 })
    }

    /// The charts' total area, in which seldom-seen charts count for less.
    pub(super) fn area(&self) -> f64 {
        self.list.iter().map(|chart| chart.area).sum()
    }

    /// Removes the charts that are narrower than `width`. Their faces get swatches.
    pub(super) fn drop_narrower_than(&mut self, width: f64) {
        let dropped = self.list.extract_if(.., |chart| chart.area < width * chart.length);
        self.swatch_faces += dropped.map(|chart| chart.faces.len()).sum::<usize>();
    }

    /// Roughly how many texels a page needs at `density` texels per bounding diameter.
    pub(super) fn texels_at(&self, density: f64, gutter_px: u32) -> f64 {
        let gutter_px = f64::from(gutter_px) + 0.5;
        // A chart's outline is about three times as long as its diagonal.
        let of_chart = |chart: &Chart| {
            chart.area * density * density + 3.0 * chart.length * density * gutter_px + 4.0 * gutter_px * gutter_px
        };
        let swatches_px = f64::from(swatches::Block::side_px_for(self.swatch_faces));
        (self.list.iter().map(of_chart).sum::<f64>() + swatches_px * swatches_px) / FILL
    }

    /// The gutter width. Gutters take at most about a quarter of a page, unless they are at the minimum of 2 px. Charts
    /// lie two gutters apart, which keeps them separate in the mipmaps that a level is shown with.
    pub(super) fn gutter_px(&self, width_px: u32) -> u32 {
        (width_px / 256).min(width_px / 8 / self.list.len().isqrt().max(1) as u32).max(2)
    }

    fn tiers(&self) -> Vec<(Tier, f32)> {
        let mut tiers = Vec::from(TIERS.map(|(_, scale)| (Tier::default(), scale)));
        let page = Vec2::new(self.flat.width as f32, self.flat.height as f32);
        for (chart, number) in self.list.iter().zip(0..) {
            let tier = &mut tiers[chart.tier].0;
            let mut numbers = foldhash::HashMap::default();
            for &(patch, face, corners) in &chart.faces {
                for corner in corners {
                    tier.indices.push(*numbers.entry((patch, corner)).or_insert_with(|| {
                        let vertex = self.flat.meshes[patch].vertices[corner as usize];
                        tier.points.push(self.patches[patch].points[vertex.xref as usize]);
                        tier.uvs.push((Vec2::from(vertex.uv) * page).to_array());
                        tier.points.len() as u32 - 1
                    }));
                }
                tier.faces.push((patch, face));
                tier.charts.push(number);
            }
        }
        tiers.retain(|(tier, _)| !tier.indices.is_empty());
        tiers
    }

    /// Packs the charts at the highest density that fits a page. None if no useful density fits.
    pub(super) fn packed(&self, size_px: UVec2, is_tight: bool, task: &Task) -> Result<Option<Atlas>, RebakeError> {
        let gutter_px = self.gutter_px(size_px.x);
        let swatches_px = swatches::Block::side_px_for(self.swatch_faces);
        let mut atlas = Atlas {
            size_px,
            chart_count: 0,
            corners: self.patches.iter().map(|patch| vec![AtlasCorner::default(); patch.indices.len()]).collect(),
            density: f64::INFINITY,
            swatches: swatches::Block { corner_px: UVec2::ZERO, side_px: swatches_px },
        };
        if self.list.is_empty() {
            return Ok(Some(atlas).filter(|_| swatches_px <= size_px.y));
        }
        let tiers = self.tiers();
        // A page that is twice as wide as high is packed as two square pages.
        let packed_at = |density: f64| {
            // The swatches get a square of their own, with room to start on an even texel.
            let side = (f64::from(swatches_px + 2) / density) as f32;
            let square = [[0.0, 0.0, 0.0], [side, 0.0, 0.0], [side, side, 0.0], [0.0, side, 0.0]];
            let square_uvs = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
            let of_swatches =
                MeshInput { existing_uvs: Some(&square_uvs), ..MeshInput::new(&square, &[0, 1, 2, 0, 2, 3]) };
            let of_tiers = tiers.iter().map(|(tier, scale)| MeshInput {
                face_materials: Some(&tier.charts),
                existing_uvs: Some(&tier.uvs),
                scale: *scale,
                ..MeshInput::new(&tier.points, &tier.indices)
            });
            let options = Options {
                density: Density::Fixed { texels_per_unit: density as f32, page_size: Some(size_px.y) },
                padding: gutter_px,
                packing: if is_tight && self.list.len() <= MOST_TIGHTLY_PACKED {
                    Packing::Shape
                } else {
                    Packing::Fast
                },
                ..Options::default()
            };
            let inputs = Vec::from_iter(of_tiers.chain((swatches_px > 0).then_some(of_swatches)));
            let packed = generate(&inputs, &options, task)?;
            Ok(packed.filter(|packed| packed.page_count <= size_px.x / size_px.y))
        };
        let is_within = |density: &f64| self.texels_at(*density, gutter_px) <= f64::from(size_px.element_product());
        let most = (f64::from(size_px.element_product()) / self.area()).sqrt();
        let densities = std::iter::successors(Some(most), |density| Some(density / 1.03)).take(100);
        let Some(expected) = densities.into_iter().find(is_within) else { return Ok(None) };
        let Some(packed) = densest(expected, packed_at)? else { return Ok(None) };

        // V runs down an image, so flip it to keep the charts from being mirrored.
        let uv = |vertex: uvunwrap::OutputVertex| {
            let [u, v] = vertex.uv;
            Vec2::new((u + vertex.page.unwrap_or(0) as f32) * size_px.y as f32 / size_px.x as f32, 1.0 - v)
        };
        for ((tier, _), mesh) in tiers.iter().zip(&packed.meshes) {
            for (at, &index) in mesh.indices.iter().enumerate() {
                let (vertex, (patch, face)) = (mesh.vertices[index as usize], tier.faces[at / 3]);
                atlas.corners[patch][face * 3 + at % 3] =
                    AtlasCorner { uv: uv(vertex), chart: vertex.chart.or(Some(0)) };
            }
        }
        if let Some(square) = packed.meshes.get(tiers.len()) {
            let corner = square.vertices.iter().map(|&vertex| uv(vertex)).fold(Vec2::ONE, Vec2::min);
            atlas.swatches.corner_px = (corner * size_px.as_vec2() / 2.0).ceil().as_uvec2() * 2;
        }
        Ok(Some(Atlas { chart_count: packed.chart_count as usize, density: packed.texels_per_unit.into(), ..atlas }))
    }
}

/// The result of `packed_at` for about the highest density that fits. `packed_at` returns None for one that does not.
fn densest<T>(
    expected: f64,
    packed_at: impl Fn(f64) -> Result<Option<T>, RebakeError>,
) -> Result<Option<T>, RebakeError> {
    let mut density = expected;
    let mut best = packed_at(density)?;
    while best.is_none() {
        density /= DENSITY_STEP;
        if density < expected * LEAST_DENSITY_SHARE {
            return Ok(None);
        }
        best = packed_at(density)?;
    }
    while density >= expected
        && let Some(denser) = packed_at(density * DENSITY_STEP)?
    {
        (best, density) = (Some(denser), density * DENSITY_STEP);
    }
    Ok(packed_at(density * DENSITY_STEP.sqrt())?.or(best))
}
