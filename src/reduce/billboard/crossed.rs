//! Crossed billboards: pictures on a few planes through an asset. They need no shader.

use std::f64::consts::PI;

use glam::{DQuat, DVec3, DVec4, Mat3, Vec2, Vec3, Vec4};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Array, Asset, AssetBuilder, Material, Primitive, Semantic, Stream, Topology};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::Sphere;
use lodscope_measure::raster::directions;
use lodscope_measure::{Renderable, Thumbnails};
use rayon::prelude::*;

use super::atlas::{Atlas, Kind, Side};

/// The alpha cutoffs to try. Crossed planes cover more than any one of them, and a higher cutoff corrects that in a
/// crown.
const CUTOFFS: [f32; 3] = [0.4, 0.65, 0.9];
/// The weight of the coverage error (the logarithm of its ratio to the source's), relative to a FLIP score.
const COVERAGE_COST: f64 = 0.25;
/// Each plane adds overdraw, so it must lower the score by this share to be kept.
const PLANE_COST: f64 = 0.03;
/// The sines of the elevations that the planes are judged from. Distant objects are mostly seen from near the horizon.
const ELEVATIONS: [f64; 12] = [-0.15, 0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.35, 0.45, 0.55, 0.7, 0.85];
/// A picture is this many times as wide as the bounding sphere, so that neighbouring pictures do not bleed into it.
const FRAME_MARGIN: f64 = 1.06;
/// The second vertex colours, such as wind weights, are averaged over this share of the height, up and down.
const BAND: f32 = 0.03;

/// Z is taken as up, in place of Y, only if it scores under this share of Y's score.
const CLEARLY_BETTER: f64 = 0.85;

/// Pictures of the source on crossed upright planes, and on a horizontal one if that helps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BillboardOptions {
    /// The number of upright planes. If absent, the number that looks best is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planes: Option<usize>,
    /// The width and height of each picture.
    pub size_px: u32,
}

impl Default for BillboardOptions {
    fn default() -> Self {
        Self { planes: None, size_px: 128 }
    }
}

impl std::fmt::Display for BillboardOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let planes = self.planes.map(|planes| format!("{planes} planes, ")).unwrap_or_default();
        write!(f, "Billboards: {planes}{} px", self.size_px)
    }
}

impl BillboardOptions {
    /// The most pictures along either side of the billboard's textures.
    pub const ACROSS: u32 = 4;

    pub const PLANES: std::ops::RangeInclusive<usize> = 2..=4;

    /// `key` is the path of these options in the manifest, for error messages.
    pub fn validate(self, key: &str) -> Result<(), Invalid> {
        if let Some(planes) = self.planes {
            lodscope_base::error::require_range(&format!("{key}.planes"), planes, Self::PLANES)?;
        }
        lodscope_base::error::require_range(&format!("{key}.size_px"), self.size_px, 16..=512)
    }
}

/// Bakes crossed billboards of `source`, which is drawn about the centre of `bounds`. The up axis is found by trial,
/// since a bake does not depend on the units settings.
pub fn crossed(source: Renderable, bounds: Sphere, options: BillboardOptions, task: &Task) -> Result<Asset, Invalid> {
    let score = |asset: &Asset, views: &[DVec3], reference: &Thumbnails| {
        let level = Renderable {
            draw_mesh: &DrawMesh::new(asset, asset.rest_pose(), bounds.center),
            materials: &MaterialSet::new(asset),
        };
        let [flip, coverage] = reference.flip_and_coverage(&Thumbnails::new(level, views, bounds.radius));
        flip + COVERAGE_COST * coverage.max(0.01).ln().abs()
    };
    let all_round: Vec<_> = directions(ELEVATIONS.len()).collect();
    let reference = Thumbnails::new(source, &all_round, bounds.radius);
    let along = |up| Ok::<_, Invalid>(score(&billboards(source, bounds, up, 3, 32)?, &all_round, &reference));
    let up = if along(DVec3::Z)? < along(DVec3::Y)? * CLEARLY_BETTER { DVec3::Z } else { DVec3::Y };

    let view = |(step, &sine): (usize, &f64)| {
        DQuat::from_axis_angle(up, 0.3 + step as f64 * 2.4) * DVec3::X * (1.0 - sine * sine).sqrt() + up * sine
    };
    let views: Vec<_> = ELEVATIONS.iter().enumerate().map(view).collect();
    let reference = Thumbnails::new(source, &views, bounds.radius);
    let mut scored = Vec::new();
    for planes in options.planes.map_or(BillboardOptions::PLANES, |planes| planes..=planes) {
        task.check().map_err(|cause| invalid!("{cause}"))?;
        let whole = billboards(source, bounds, up, planes, options.size_px)?;
        for (has_level_plane, cutoff) in [false, true].into_iter().flat_map(|has| CUTOFFS.map(|cutoff| (has, cutoff))) {
            let mut builder = AssetBuilder::from(&whole);
            builder.scene.materials[0].alpha = Alpha::Mask { cutoff };
            let quads = &mut builder.meshes[0].primitives[0];
            let normals = quads.stream(&Semantic::Normal).expect("they have been given normals");
            let is_kept =
                |face: &&[u32; 3]| has_level_plane || normals.vec3(face[0] as usize).dot(up.as_vec3()).abs() < 0.5;
            let indices: Vec<_> = quads.faces().iter().filter(is_kept).flatten().copied().collect();
            if !indices.is_empty() {
                *quads = quads.with_geometry(indices, quads.streams().to_vec())?.compacted();
                let asset = builder.finish()?;
                let overdraw = 1.0 + PLANE_COST * (planes + usize::from(has_level_plane)) as f64;
                scored.push((score(&asset, &views, &reference) * overdraw, asset));
            }
        }
    }
    scored
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|best| best.1)
        .ok_or_else(|| invalid!("nothing of the source shows in its pictures"))
}

/// Builds `planes` upright planes along the axis `up`, and one horizontal plane.
fn billboards(source: Renderable, bounds: Sphere, up: DVec3, planes: usize, size_px: u32) -> Result<Asset, Invalid> {
    let through = crossing(source.draw_mesh, up);
    let ahead = DVec3::new(up.z, up.x, up.y);
    let upright = (0..planes).map(|plane| (DQuat::from_axis_angle(up, PI * plane as f64 / planes as f64) * ahead, up));
    let both = |(out, up): (DVec3, DVec3)| [out, -out].map(|out| Side { out, up, through: out * out.dot(through) });
    let sides: Vec<_> = upright.chain([(up, ahead)]).flat_map(both).collect();
    let radius = bounds.radius * FRAME_MARGIN;
    let frame = |side: &Side| Mat3::from_cols(side.right().as_vec3(), side.up.as_vec3(), side.out.as_vec3());
    let atlas = Atlas::new(source, &sides, radius, [BillboardOptions::ACROSS as usize, size_px as usize], frame);

    let mut corners = Vec::new();
    let mut indices = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        let Some([low, high]) = atlas.extent(index) else { continue };
        indices.extend([0, 1, 2, 0, 2, 3].map(|corner| corners.len() as u32 + corner));
        for on in [low.with_y(high.y), high, high.with_y(low.y), low] {
            let offset = (on * 2.0 - 1.0).as_dvec2() * radius;
            let cell = Vec2::new(
                (index % BillboardOptions::ACROSS as usize) as f32,
                (index / BillboardOptions::ACROSS as usize) as f32,
            );
            let uv = (cell + on) / Vec2::new(BillboardOptions::ACROSS as f32, atlas.rows() as f32);
            corners.push((side, (side.through + side.right() * offset.x - side.up * offset.y).as_vec3(), uv));
        }
    }
    ensure!(!corners.is_empty(), "nothing of the source shows in its pictures");
    let mut streams = vec![
        Stream::new(Semantic::Position, Array::from_rows(corners.iter().map(|corner| corner.1.to_array()))),
        Stream::new(Semantic::Normal, Array::from_rows(corners.iter().map(|corner| corner.0.out.as_vec3().to_array()))),
        Stream::new(
            Semantic::Tangent,
            Array::from_rows(corners.iter().map(|corner| corner.0.right().as_vec3().extend(1.0).to_array())),
        ),
        Stream::new(Semantic::Uv(0), Array::from_rows(corners.iter().map(|corner| corner.2.to_array()))),
    ];
    if let Some(at_height) = second_colors(source.draw_mesh, up.as_vec3()) {
        // The first colour set is baked into the texture, but a second set needs a first, so add a white one.
        streams.push(Stream::new(Semantic::Color(0), Array::from_rows(vec![[1.0; 3]; corners.len()])));
        let rows = corners.iter().map(|corner| at_height(corner.1.dot(up.as_vec3())).to_array());
        streams.push(Stream::new(Semantic::Color(1), Array::from_rows(rows)));
    }
    let mut builder = AssetBuilder::default();
    let material = atlas.material(&mut builder, Kind::Billboard)?;
    let material = builder.add_material(Material { alpha: Alpha::Mask { cutoff: CUTOFFS[0] }, ..material });
    builder.add_object(
        "Billboard",
        bounds.center,
        vec![Primitive::new(Topology::Triangles, indices, streams, Some(material))?],
    );
    builder.finish()
}

/// The point where the planes meet. Upright planes cross at the centroid of the surface, which for a tree is on its
/// trunk. The horizontal plane lies where the asset is widest, or it would stick out.
fn crossing(draw_mesh: &DrawMesh, up: DVec3) -> DVec3 {
    let surface = draw_mesh.surface();
    let mean = |weight: &dyn Fn(DVec3) -> f64| {
        let sum: DVec4 =
            surface.triangles().map(|face| face.centroid().extend(1.0) * face.area() * weight(face.centroid())).sum();
        sum.truncate() / sum.w
    };
    let middle = mean(&|_| 1.0);
    let size = surface.aabb().diagonal();
    let widest = mean(&|point| ((point - middle).reject_from(up).length() / size).powi(12));
    middle + Some((widest - middle).project_onto(up)).filter(|rise| rise.is_finite()).unwrap_or_default()
}

/// A function from a height to the mean of the second vertex colours near it. None if the mesh has no second colours.
fn second_colors(draw_mesh: &DrawMesh, up: Vec3) -> Option<impl Fn(f32) -> Vec4 + use<>> {
    let of_batches = draw_mesh.batches.iter().flat_map(|batch| batch.positions.iter().zip(&batch.second_colors));
    let mut samples: Vec<_> = of_batches.map(|(point, &color)| (point.dot(up), color)).collect();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let reach = (samples.last()?.0 - samples.first()?.0) * BAND;
    Some(move |height: f32| {
        let above = samples.partition_point(|sample| sample.0 < height).min(samples.len() - 1);
        let near: Vec<_> = samples.iter().filter(|sample| (sample.0 - samples[above].0).abs() <= reach).collect();
        near.iter().map(|sample| sample.1).sum::<Vec4>() / near.len() as f32
    })
}
