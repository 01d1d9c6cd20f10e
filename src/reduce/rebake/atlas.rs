//! Cuts surfaces into charts and packs those on one page, with fewer texels for the ones that are seldom seen.

use glam::{UVec2, Vec2, Vec3};
use lodscope_base::cancel::Task;
use lodscope_base::error::invalid;
use lodscope_base::geometry::Triangle;
use uvunwrap::{Density, MeshInput, Options, Packing};

use super::options::RebakeError;

/// The least mean exposure of a chart for each tier, and the length of its texels' side as a share of the most.
const TIERS: [(f32, f32); 3] = [(0.3, 1.0), (0.1, 0.6), (0.0, 0.25)];
/// Fitting charts into each other takes a time that grows with the square of their number.
const MOST_TIGHTLY_PACKED: u32 = 1200;
const WIDEST_PX: u32 = 4096;

/// A surface to be unwrapped. All are in one space.
pub(super) struct Patch<'a> {
    pub points: Vec<[f32; 3]>,
    pub indices: &'a [u32],
    /// These two are for each face. No chart spans two groups.
    pub groups: Vec<u32>,
    pub exposures: &'a [f32],
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct AtlasCorner {
    pub uv: Vec2,
    pub chart: u32,
}

pub(super) struct Atlas {
    pub size_px: [u32; 2],
    pub chart_count: usize,
    /// For each index of each patch.
    pub corners: Vec<Vec<AtlasCorner>>,
}

impl Atlas {
    pub(super) fn filled_texels(&self) -> f64 {
        let faces = self.corners.iter().flat_map(|corners| corners.as_chunks::<3>().0);
        let share: f64 = faces.map(|[a, b, c]| f64::from((b.uv - a.uv).perp_dot(c.uv - a.uv).abs()) / 2.0).sum();
        share * f64::from(self.size_px[0] * self.size_px[1])
    }
}

/// The flattened charts of one tier, from all patches.
#[derive(Default)]
struct Tier {
    points: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    indices: Vec<u32>,
    /// For each face: its patch, its place there, and its chart.
    faces: Vec<(usize, usize)>,
    charts: Vec<u32>,
    area: f64,
}

pub(super) struct Charts {
    tiers: [Tier; TIERS.len()],
    /// For each patch.
    index_counts: Vec<usize>,
    count: u32,
}

fn generate(inputs: &[MeshInput], options: &Options, task: &Task) -> Result<uvunwrap::Atlas, RebakeError> {
    let atlas = uvunwrap::generate_with_progress(inputs, options, |_| task.check().is_ok());
    task.check()?;
    let atlas = atlas.map_err(|error| invalid!("it cannot be unwrapped: {error}"))?;
    if atlas.chart_count == 0 { Err(invalid!("it has no surface to bake onto").into()) } else { Ok(atlas) }
}

impl Charts {
    pub(super) fn new(patches: &[Patch], task: &Task) -> Result<Self, RebakeError> {
        let inputs: Vec<_> = patches
            .iter()
            .map(|own| MeshInput { face_materials: Some(&own.groups), ..MeshInput::new(&own.points, own.indices) })
            .collect();
        // Only the charts are wanted of this, so they are packed in the quickest way.
        let density = Density::Fixed { texels_per_unit: 64.0, page_size: None };
        let options =
            Options { density, padding: 0, packing: Packing::Fast, max_chart_angle: 70.0, ..Options::default() };
        let flat = generate(&inputs, &options, task)?;
        let faces = || {
            patches.iter().zip(&flat.meshes).enumerate().flat_map(|(slot, (patch, mesh))| {
                mesh.indices.as_chunks::<3>().0.iter().enumerate().map(move |(face, &corners)| {
                    let vertices = corners.map(|corner| mesh.vertices[corner as usize]);
                    let area =
                        Triangle(vertices.map(|vertex| Vec3::from(patch.points[vertex.xref as usize]).as_dvec3()))
                            .area();
                    (slot, face, corners, vertices[0].chart.unwrap_or(0), area)
                })
            })
        };
        let mut seen = vec![glam::DVec2::ZERO; flat.chart_count as usize];
        for (slot, face, _, chart, area) in faces() {
            seen[chart as usize] += glam::dvec2(patches[slot].exposures[face].into(), 1.0) * area;
        }
        let mut tiers = <[Tier; TIERS.len()]>::default();
        let mut numbers: Vec<_> =
            flat.meshes.iter().map(|mesh| vec![[None; TIERS.len()]; mesh.vertices.len()]).collect();
        let page = Vec2::new(flat.width as f32, flat.height as f32);
        for (slot, face, corners, chart, area) in faces() {
            let exposure = (seen[chart as usize].x / seen[chart as usize].y) as f32;
            let rank = TIERS.iter().position(|tier| exposure >= tier.0).unwrap_or(TIERS.len() - 1);
            let tier = &mut tiers[rank];
            for corner in corners {
                let number = *numbers[slot][corner as usize][rank].get_or_insert_with(|| {
                    let vertex = flat.meshes[slot].vertices[corner as usize];
                    tier.points.push(patches[slot].points[vertex.xref as usize]);
                    tier.uvs.push((Vec2::from(vertex.uv) * page).to_array());
                    tier.points.len() as u32 - 1
                });
                tier.indices.push(number);
            }
            tier.faces.push((slot, face));
            tier.charts.push(chart);
            tier.area += area;
        }
        Ok(Self {
            tiers,
            count: flat.chart_count,
            index_counts: patches.iter().map(|patch| patch.indices.len()).collect(),
        })
    }

    /// With what is seldom seen counted for less.
    pub(super) fn area(&self) -> f64 {
        self.tiers.iter().zip(TIERS).map(|(tier, (_, scale))| tier.area * f64::from(scale * scale)).sum()
    }

    /// The page is wider than asked only if the charts and their gutters would not fit.
    pub(super) fn packed(&self, mut page_px: u32, is_tight: bool, task: &Task) -> Result<Atlas, RebakeError> {
        let used = || self.tiers.iter().zip(TIERS).filter(|(tier, _)| !tier.indices.is_empty());
        let inputs: Vec<_> = used()
            .map(|(tier, (_, scale))| MeshInput {
                face_materials: Some(&tier.charts),
                existing_uvs: Some(&tier.uvs),
                scale,
                ..MeshInput::new(&tier.points, &tier.indices)
            })
            .collect();
        // Gutters take no more than about a quarter of the page, unless they are at their narrowest.
        let roomy_padding = page_px / 8 / (self.count as f64).sqrt().max(1.0) as u32;
        let packed = loop {
            let options = Options {
                density: Density::Auto { page_size: page_px },
                // Charts lie twice this apart, which keeps them apart in the mipmaps that the level is shown with.
                padding: (page_px / 256).min(roomy_padding).max(2),
                packing: if is_tight && self.count <= MOST_TIGHTLY_PACKED { Packing::Shape } else { Packing::Fast },
                ..Options::default()
            };
            match generate(&inputs, &options, task)? {
                packed if packed.page_count == 1 => break packed,
                _ if page_px >= WIDEST_PX => return Err(invalid!("it has too many pieces for one texture").into()),
                _ => page_px *= 2,
            }
        };
        let size_px = [packed.width, packed.height].map(u32::next_power_of_two);
        let scale = Vec2::new(packed.width as f32, packed.height as f32) / UVec2::from(size_px).as_vec2();
        let mut corners: Vec<_> = self.index_counts.iter().map(|&count| vec![AtlasCorner::default(); count]).collect();
        for ((tier, _), mesh) in used().zip(&packed.meshes) {
            for (at, &index) in mesh.indices.iter().enumerate() {
                let vertex = mesh.vertices[index as usize];
                let uv = Vec2::from(vertex.uv) * scale;
                let (patch, face) = tier.faces[at / 3];
                // V runs down an image, and a chart is not to be mirrored in it.
                corners[patch][face * 3 + at % 3] =
                    AtlasCorner { uv: uv.with_y(1.0 - uv.y), chart: vertex.chart.unwrap_or(0) };
            }
        }
        Ok(Atlas { size_px, chart_count: packed.chart_count as usize, corners })
    }
}
