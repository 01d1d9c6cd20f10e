//! Crossed billboards: pictures of an asset on a few planes through it, for when it is only some pixels across.
//!
//! The pictures hold its materials and normals, and not its light, so the billboards are lit as the asset was.

mod atlas;

use std::f64::consts::PI;

use atlas::{Atlas, COLUMNS, Side, Texel};
use glam::{DQuat, DVec3, DVec4, Vec2, Vec3, Vec4};
use image::{DynamicImage, ImageFormat};

use crate::asset::draw_mesh::DrawMesh;
use crate::asset::{Alpha, Array, Asset, AssetBuilder, Image, Material, Primitive, Semantic, Stream, Topology, images};
use crate::base::error::{Invalid, ensure, invalid};
use crate::base::geometry::Sphere;
use crate::measure::Renderable;

/// Under a half, since a texture's smaller copies thin its alpha out.
const ALPHA_CUTOFF: f32 = 0.4;
/// A picture is this much wider than the bounding sphere, which keeps its neighbours from bleeding into it.
const FRAME: f64 = 1.06;
/// Second vertex colours, such as a weight in the wind, are averaged over this share of the height each way.
const BAND: f32 = 0.03;

/// The planes stand along Z, and not along Y, only if that leaves at most this share of the error.
const CLEARLY_BETTER: f64 = 0.85;

/// Pictures of the source, on upright planes that cross and one that lies level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BillboardOptions {
    /// The upright ones.
    pub planes: usize,
    /// The width and height of each picture.
    pub size_px: u32,
}

impl Default for BillboardOptions {
    fn default() -> Self {
        Self { planes: 3, size_px: 128 }
    }
}

impl std::fmt::Display for BillboardOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Billboards: {} planes, {} px", self.planes, self.size_px)
    }
}

impl BillboardOptions {
    pub(crate) const PLANES: std::ops::RangeInclusive<usize> = 2..=4;

    /// `key` is their place in the manifest.
    pub(crate) fn validate(self, key: &str) -> Result<(), Invalid> {
        crate::base::error::require_range(&format!("{key}.planes"), self.planes, Self::PLANES)?;
        crate::base::error::require_range(&format!("{key}.size_px"), self.size_px, 16..=512)
    }
}

/// `source` is drawn about the centre of `bounds`. Which way is up is measured, since the units are no part of a bake.
pub(crate) fn build(
    source: Renderable,
    bounds: Sphere,
    BillboardOptions { planes, size_px }: BillboardOptions,
    appearance_error: impl Fn(&Asset) -> Result<f64, Invalid>,
) -> Result<Asset, Invalid> {
    let along_y = billboards(source, bounds, DVec3::Y, planes, size_px)?;
    let along_z = billboards(source, bounds, DVec3::Z, planes, size_px)?;
    let is_z_better = appearance_error(&along_z)? < appearance_error(&along_y)? * CLEARLY_BETTER;
    Ok(if is_z_better { along_z } else { along_y })
}

/// `planes` stand along the axis `up`, and one more lies across it.
fn billboards(source: Renderable, bounds: Sphere, up: DVec3, planes: usize, size_px: u32) -> Result<Asset, Invalid> {
    let through = crossing(source.draw_mesh, up);
    let ahead = DVec3::new(up.z, up.x, up.y);
    let upright = (0..planes).map(|plane| (DQuat::from_axis_angle(up, PI * plane as f64 / planes as f64) * ahead, up));
    let both = |(out, up): (DVec3, DVec3)| [out, -out].map(|out| Side { out, up, through: out * out.dot(through) });
    let sides: Vec<_> = upright.chain([(up, ahead)]).flat_map(both).collect();
    let radius = bounds.radius * FRAME;
    let atlas = Atlas::new(source, &sides, radius, size_px as usize);

    let mut corners = Vec::new();
    let mut indices = Vec::new();
    for (index, side) in sides.iter().enumerate() {
        let Some([low, high]) = atlas.extent(index) else { continue };
        indices.extend([0, 1, 2, 0, 2, 3].map(|corner| corners.len() as u32 + corner));
        for on in [low.with_y(high.y), high, high.with_y(low.y), low] {
            let offset = (on * 2.0 - 1.0).as_dvec2() * radius;
            let cell = Vec2::new((index % COLUMNS) as f32, (index / COLUMNS) as f32);
            let uv = (cell + on) / Vec2::new(COLUMNS as f32, atlas.rows() as f32);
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
        // The first set is in the texture already, but a second needs a first.
        streams.push(Stream::new(Semantic::Color(0), Array::from_rows(vec![[1.0; 3]; corners.len()])));
        let rows = corners.iter().map(|corner| at_height(corner.1.dot(up.as_vec3())).to_array());
        streams.push(Stream::new(Semantic::Color(1), Array::from_rows(rows)));
    }
    let mut builder = AssetBuilder::default();
    let material = add_material(&mut builder, &atlas)?;
    builder.add_object(
        "Billboard",
        bounds.center,
        vec![Primitive::new(Topology::Triangles, indices, streams, Some(material))?],
    );
    builder.finish()
}

/// The upright planes cross where most of the surface is, which for a tree is on its trunk. The level one lies where
/// the asset is widest, or it would stick out.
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

fn add_material(builder: &mut AssetBuilder, atlas: &Atlas) -> Result<usize, Invalid> {
    let mut texture = |name: &str, value: fn(&Texel) -> Vec3| {
        let image = DynamicImage::from(atlas.image(value));
        let image = if name == "color" { image } else { image.into_rgb8().into() };
        let bytes = images::encode(&image, ImageFormat::Png).map_err(|error| invalid!("{error}"))?;
        Ok::<_, Invalid>(builder.add_texture(Image::embedded(&format!("billboard_{name}"), bytes), None))
    };
    let mut material = Material {
        base_color_map: Some(texture("color", Texel::color)?),
        metallic_roughness_map: Some(texture("surface", Texel::surface)?),
        normal_map: Some(texture("normal", Texel::normal)?),
        alpha: Alpha::Mask { cutoff: ALPHA_CUTOFF },
        ..Material::named("Billboard")
    };
    if atlas.is_emissive() {
        material.emissive_map = Some(texture("emissive", Texel::emissive)?);
        material.emissive = Vec3::ONE;
    }
    Ok(builder.add_material(material))
}

/// The mean of the second vertex colours about any height. None if there are none.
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
