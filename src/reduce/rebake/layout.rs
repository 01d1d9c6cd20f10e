//! Gives a reduced shape its UV atlas, and the normals and tangents that its normal map is baked against.

use foldhash::HashMap;
use glam::{Mat3, Vec2, Vec3};
use lodscope_asset::join::concatenated;
use lodscope_asset::{Array, Asset, Placement, Posed, Primitive, Semantic, Stream};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Sphere};
use lodscope_measure::{Exposure, Visibility};

use super::atlas::{Atlas, AtlasCorner, Charts, Patch};
use super::class::Class;
use super::options::{BakerOptions, RebakeError, page_px, too_many_pieces};
use super::shape::Shape;
use crate::simplify::Quality;
use crate::swatches;
use crate::welded::largest_placements;

/// The base 2 logarithms of a page's texel count when no size is set: the least, the most, and the most in Preview.
const PAGE_POWERS: [u32; 3] = [8, 22, 16];
/// About the share of a page that charts fill.
const FILL: f64 = 0.5;
/// An engine reads the mipmap whose texels are a pixel wide, so finer texels would never be seen.
const TEXELS_PER_PX: f64 = 1.0;
/// A chart that is narrower than this many texels would be mostly gutter, and shows its neighbours' colours from afar.
const NARROWEST_CHART_PX: f64 = 1.5;

/// The width that an atlas needs, before rounding. `area` is in squares of the bounding diameter.
pub fn texture_px_for(area: f64, size_px: f64) -> f64 {
    (area / FILL).sqrt() * size_px * TEXELS_PER_PX
}

/// One mesh after unwrapping, with a separate vertex for each face corner.
pub(super) struct UnwrappedMesh {
    /// The mesh's largest placement.
    pub placement: Placement,
    pub primitive: Primitive,
    /// `classes` and `charts` have one entry for each face.
    pub classes: Vec<Class>,
    /// None for a face that has a swatch.
    pub charts: Vec<Option<u32>>,
}

pub(super) struct Layout {
    pub meshes: Vec<UnwrappedMesh>,
    pub size_px: [u32; 2],
    pub chart_count: usize,
    /// The size on screen at which a texel is a pixel: the bounding diameter in texels.
    pub sharp_px: f64,
    pub swatches: swatches::Block,
}

/// The faces of one mesh as one primitive, with each face's class and exposure.
struct Joined {
    placement: Placement,
    primitive: Primitive,
    classes: Vec<Class>,
    exposures: Vec<f32>,
}

/// The face exposures of each placed primitive, keyed by mesh and slot. A face gets its highest exposure in any
/// instance.
fn exposures(
    level: &Asset,
    bvh: &Bvh,
    shape: &Shape,
    task: &Task,
) -> Result<HashMap<(usize, usize), Vec<f32>>, Cancelled> {
    let poses = shape.local_poses.iter().map(|local_pose| local_pose.pose(level, level));
    let visibility = Visibility::new(level, bvh, poses, &shape.key.occluders, task)?;
    // If anything can move, a face that shows only in a pose, or after game code moves a node, may end up in plain
    // sight.
    let can_move = level.can_move()
        || level
            .placed_primitives()
            .any(|placed| placed.0.node != level.placements()[0].node && !shape.is_merged.contains(&true));
    let share = |exposure: &Exposure| match *exposure {
        Exposure::Seen(share) => share.max(if can_move { 0.3 } else { 0.0 }),
        _ => 0.0,
    };
    let mut shares = visibility.faces().iter().map(share);
    let mut most = HashMap::<_, Vec<f32>>::default();
    for placement in level.placements() {
        for (slot, primitive) in level.meshes()[placement.mesh].primitives.iter().enumerate() {
            let known = most.entry((placement.mesh, slot)).or_insert_with(|| vec![0.0; primitive.faces().len()]);
            for (known, share) in known.iter_mut().zip(&mut shares) {
                *known = known.max(share);
            }
        }
    }
    Ok(most)
}

/// The largest placement of each mesh that has faces to bake onto.
pub(super) fn baked_placements(level: &Asset) -> impl Iterator<Item = Placement> {
    let is_baked = |primitive: &Primitive| !primitive.faces().is_empty() && Class::in_shape(level, primitive).is_some();
    largest_placements(level)
        .map(|largest| largest.0)
        .filter(move |placement| level.meshes()[placement.mesh].primitives.iter().any(is_baked))
}

impl UnwrappedMesh {
    /// Sets a face's UVs to its swatch, and its normals to `baked_normal`, which is in tangent space.
    pub(super) fn paint(&mut self, face: usize, uv: Vec2, baked_normal: Vec3) {
        let slot = |semantic: Semantic| {
            let is_it = |stream: &Stream| stream.semantic == semantic && stream.morph_target.is_none();
            self.primitive.streams().iter().position(is_it).expect("a laid mesh has it")
        };
        let [uvs, normals, tangents] = [Semantic::Uv(0), Semantic::Normal, Semantic::Tangent].map(slot);
        let [normal, tangent] = [normals, tangents].map(|slot| self.primitive.streams()[slot].array.vec4(3 * face));
        let (normal, side, tangent) = (normal.truncate(), tangent.w, tangent.truncate());
        let turned =
            (Mat3::from_cols(tangent, normal.cross(tangent) * side, normal) * baked_normal).normalize_or(normal);
        let across = tangent.reject_from_normalized(turned).normalize_or(turned.any_orthonormal_vector());
        for vertex in 3 * face..3 * face + 3 {
            self.primitive.set(uvs, vertex, uv.as_ref());
            self.primitive.set(normals, vertex, turned.as_ref());
            self.primitive.set(tangents, vertex, across.extend(side).as_ref());
        }
    }
}

impl Joined {
    fn new(
        level: &Asset,
        placement: Placement,
        exposures: &HashMap<(usize, usize), Vec<f32>>,
    ) -> Result<Self, Invalid> {
        let mut primitives = Vec::new();
        let mut classes = Vec::new();
        let mut face_exposures = Vec::new();
        for (slot, primitive) in level.meshes()[placement.mesh].primitives.iter().enumerate() {
            if let Some(class) = Class::in_shape(level, primitive) {
                primitives.push(primitive.clone());
                classes.extend(std::iter::repeat_n(class, primitive.faces().len()));
                face_exposures.extend(&exposures[&(placement.mesh, slot)]);
            }
        }
        Ok(Self {
            placement,
            primitive: concatenated(&primitives, None)?.compacted(),
            classes,
            exposures: face_exposures,
        })
    }

    fn patch(&self, level: &Asset, bounds: Sphere) -> Patch<'_> {
        let positions = Posed::new(level.scene(), &self.placement, &self.primitive, level.largest_pose()).positions();
        let scaled = |point: glam::DVec3| ((point - bounds.center) / (2.0 * bounds.radius)).as_vec3().to_array();
        Patch {
            points: positions.into_iter().map(scaled).collect(),
            indices: self.primitive.indices(),
            groups: self.classes.iter().map(|class| class.is_refractive().into()).collect(),
            exposures: &self.exposures,
        }
    }
}

impl Layout {
    /// Unwraps `level`. `bvh` is built over `level`.
    pub(super) fn new(
        bounds: Sphere,
        shape: &Shape,
        level: &Asset,
        bvh: &Bvh,
        options: BakerOptions,
        may_have_swatches: bool,
        task: &Task,
    ) -> Result<Self, RebakeError> {
        let exposures = exposures(level, bvh, shape, task)?;
        let placements = baked_placements(level);
        let joined: Vec<_> =
            placements.map(|placement| Joined::new(level, placement, &exposures)).collect::<Result<_, _>>()?;
        let patches: Vec<_> = joined.iter().map(|mesh| mesh.patch(level, bounds)).collect();
        let atlas = packed(Charts::new(&patches, task)?, options, may_have_swatches, task)?;
        let lay = |(mesh, corners): (Joined, &Vec<AtlasCorner>)| {
            let primitive = shaded(&mesh.primitive, corners, options.feature_angle_deg)?;
            let charts = corners.iter().step_by(3).map(|corner| corner.chart).collect();
            Ok::<_, Invalid>(UnwrappedMesh { placement: mesh.placement, primitive, classes: mesh.classes, charts })
        };
        let meshes = joined.into_iter().zip(&atlas.corners).map(lay).collect::<Result<_, _>>()?;
        let Atlas { size_px, chart_count, density, swatches, .. } = atlas;
        Ok(Self { meshes, size_px: size_px.into(), chart_count, sharp_px: density, swatches })
    }
}

/// Packs the charts on a page of the set size, or else of the size nearest to what the level needs on screen. A larger
/// page is used only if the charts and their gutters do not fit.
fn packed(
    mut charts: Charts,
    options: BakerOptions,
    may_have_swatches: bool,
    task: &Task,
) -> Result<Atlas, RebakeError> {
    let is_final = options.quality == Quality::Final;
    let most = PAGE_POWERS[if is_final { 1 } else { 2 }].min(options.largest_power());
    let density = (options.size_px * TEXELS_PER_PX).min((f64::from(1u32 << most) * FILL / charts.area()).sqrt());
    if may_have_swatches {
        charts.drop_narrower_than(NARROWEST_CHART_PX / density);
    }
    let by_size = (charts.texels_at(density, charts.gutter_px(0)).log2().round() as u32).clamp(PAGE_POWERS[0], most);
    for power in options.page_powers(by_size) {
        if let Some(atlas) = charts.packed(page_px(power), is_final, task)? {
            return Ok(atlas);
        }
    }
    Err(too_many_pieces(options.largest_power()).into())
}

/// The unwrapped faces, with UVs, normals, normal morphs and MikkTSpace tangents.
fn shaded(welded: &Primitive, corners: &[AtlasCorner], feature_angle_deg: f64) -> Result<Primitive, Invalid> {
    // A welded vertex is split for each chart that it is in, and for each of its faces that has a swatch.
    let mut vertices = indexmap::IndexSet::new();
    let number = |(at, (&source, corner)): (usize, (&u32, &AtlasCorner))| {
        vertices.insert_full((source, corner.uv.to_array().map(f32::to_bits), corner.chart.ok_or(at / 3))).0 as u32
    };
    let indices: Vec<_> = welded.indices().iter().zip(corners).enumerate().map(number).collect();
    let has_swatch: Vec<_> = vertices.iter().map(|vertex| vertex.2.is_err()).collect();
    let sources: Vec<_> = vertices.into_iter().map(|vertex| vertex.0).collect();
    let sums = |position: &dyn Fn(usize) -> Vec3, group: &dyn Fn(u32) -> usize| {
        let mut sums = vec![Vec3::ZERO; sources.len()];
        for face in indices.as_chunks::<3>().0 {
            let [a, b, c] = face.map(|vertex| position(sources[vertex as usize] as usize).as_dvec3());
            let normal = (b - a).cross(c - a);
            // Weight by the square root of the area, so that a wall outweighs its bevel, and no size overflows.
            let weighted = (normal / normal.length().sqrt().max(1e-150)).as_vec3();
            for &vertex in face {
                sums[group(vertex)] += weighted;
            }
        }
        sums
    };
    let at_rest = |vertex: usize| welded.positions()[vertex];
    // An edge is hard only between charts. Within one, a texel would lie across it and be wrong on both sides.
    let in_chart = sums(&at_rest, &|vertex| vertex as usize);
    let least_cosine = feature_angle_deg.to_radians().cos() as f32;
    let mut leaders = vec![Vec::<usize>::new(); welded.vertex_count()];
    let group = |(vertex, &source): (usize, &u32)| {
        if has_swatch[vertex] {
            return vertex;
        }
        let known = &mut leaders[source as usize];
        let is_soft = |&other: &usize| {
            in_chart[other].normalize_or_zero().dot(in_chart[vertex].normalize_or_zero()) > least_cosine
        };
        known.iter().copied().find(is_soft).unwrap_or_else(|| {
            known.push(vertex);
            vertex
        })
    };
    let groups: Vec<_> = sources.iter().enumerate().map(group).collect();
    let normals_at = |position: &dyn Fn(usize) -> Vec3| -> Vec<Vec3> {
        let sums = sums(position, &|vertex| groups[vertex as usize]);
        indices.iter().map(|&vertex| sums[groups[vertex as usize]].normalize_or(Vec3::Y)).collect()
    };
    let normals = normals_at(&at_rest);
    let soup = welded.gather(welded.indices(), (0..corners.len() as u32).collect());

    // A face with a swatch still needs a tangent frame for its normal to be baked in.
    let upright_uv = |(at, corner): (usize, &AtlasCorner)| match corner.chart {
        Some(_) => [corner.uv.x, 1.0 - corner.uv.y],
        None => [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]][at % 3],
    };
    let upright_uvs: Vec<_> = corners.iter().enumerate().map(upright_uv).collect();
    let [position_rows, normal_rows] = [soup.positions(), &normals].map(bytemuck::cast_slice);
    let tangents =
        meshopt::generate_tangents(None, position_rows, normal_rows, &upright_uvs, meshopt::TangentOptions::Compatible);
    // The tangent of a face with no area in the atlas is arbitrary, so make every tangent perpendicular to its normal.
    let across = |([x, y, z, side], normal): ([f32; 4], &Vec3)| {
        let tangent = Vec3::new(x, y, z).reject_from_normalized(*normal);
        tangent.normalize_or(normal.any_orthonormal_vector()).extend(side.signum()).to_array()
    };
    let mut streams = soup.streams().to_vec();
    streams.push(Stream::new(Semantic::Normal, Array::from_rows(normals.iter().map(Vec3::to_array))));
    streams.push(Stream::new(Semantic::Tangent, Array::from_rows(tangents.into_iter().zip(&normals).map(across))));
    streams.push(Stream::new(Semantic::Uv(0), Array::from_rows(corners.iter().map(|corner| corner.uv.to_array()))));
    for (target, deltas) in welded.morphs(Semantic::Position) {
        let morphed = normals_at(&|vertex| at_rest(vertex) + deltas.vec3(vertex));
        let array =
            Array::from_rows(morphed.iter().zip(&normals).map(|(morphed, normal)| (morphed - normal).to_array()));
        streams.push(Stream { semantic: Semantic::Normal, morph_target: Some(target), array });
    }
    soup.with_geometry(soup.indices().to_vec(), streams)
}
