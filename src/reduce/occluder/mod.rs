//! Occluders: a few triangles that hide nothing which the asset does not, from anywhere that a player can be.
//!
//! The candidates are the asset's largest flat faces and, if those cover too little, slices through its solid parts.
//! They are chosen greedily, by how much of the silhouette each adds.

mod solid;

use std::collections::BinaryHeap;

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Array, Asset, AssetBuilder, Material, Primitive, Semantic, Stream, Topology, cuts};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Ray, Sphere, Triangle};
use lodscope_measure::raster::{RasterCamera, Silhouette, directions};
use lodscope_measure::{Gauge, Movable};
use rayon::prelude::*;

use super::foliage::Structure;

pub const MOST_TRIANGLES: usize = 200;
const VIEWS: usize = 24;
const VIEW_PX: usize = 112;
const FLAT_CANDIDATES: usize = 1500;
/// Faces are joined if that moves them by under this share of the diagonal.
const FLATNESS: f32 = 2e-5;
/// Solid parts are not sliced if flat faces cover this share of the silhouettes, since a closed shell may still be a
/// room.
const ENOUGH_COVERAGE: f64 = 0.7;
/// A triangle is not worth having unless it adds this share of the silhouettes.
const LEAST_GAIN: f64 = 2e-4;
/// An occluder that covers less would cost an engine more than it saves.
const LEAST_COVERAGE: f64 = 0.15;

#[derive(Debug, Clone)]
pub struct Occluder {
    /// In asset space. Each triangle occludes from both sides.
    pub triangles: Vec<Triangle>,
    /// The share of the asset's silhouettes that the occluder covers, over views from all round.
    pub coverage: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoOccluder {
    #[error("it is foliage, which hides nothing for certain")]
    Foliage,
    #[error("all of it is glass or cut out, or moves")]
    NothingSolid,
    #[error("too little of it is solid and stands still")]
    TooLittle,
    #[error("only its largest part counts, since the game may move the others: bake it with --static if it does not")]
    NotStatic,
}

impl Occluder {
    /// `up` points away from the ground, so that a building needs no floor to count as closed.
    pub fn new(
        asset: &Asset,
        movable: &Movable,
        up: DVec3,
        task: &Task,
    ) -> Result<Result<Self, NoOccluder>, Cancelled> {
        let Sphere { center, radius } = asset.bounds().1;
        let materials = MaterialSet::new(asset);
        let is_still = cuts::static_nodes(asset);
        let is_static = fixed_nodes(asset, &is_still, movable);
        let mut solid = DrawMesh::of_nodes(asset, asset.rest_pose(), center, |node| is_static[node]);
        solid.batches.retain(|batch| materials.material(batch.material).is_opaque());
        let surface = solid.surface();
        let whole = DrawMesh::new(asset, asset.rest_pose(), center);
        if radius > 0.0 && Structure::of(&whole, &materials, radius) == Structure::Foliage {
            return Ok(Err(NoOccluder::Foliage));
        }
        if surface.area() == 0.0 {
            return Ok(Err(NoOccluder::NothingSolid));
        }
        let bvh = Bvh::new(surface);
        let mut candidates =
            Vec::from_iter(flat_faces(&solid, &materials, &bvh, up).into_iter().map(|face| vec![face]));
        task.check()?;
        let views = Views::new(&bvh, radius);
        let (mut triangles, mut covered_px) = views.choose(&candidates);
        if (covered_px as f64) < ENOUGH_COVERAGE * views.covered_px() as f64 {
            candidates.extend(solid::slices([&solid, &whole], &materials, up, task)?);
            (triangles, covered_px) = views.choose(&candidates);
        }
        let opaque_share = Silhouette::new(&solid, &materials, radius).covered_px as f64
            / Silhouette::new(&whole, &materials, radius).covered_px.max(1) as f64;
        let coverage = covered_px as f64 / views.covered_px().max(1) as f64 * opaque_share.min(1.0);
        let triangles =
            triangles.into_iter().map(|triangle| Triangle(triangle.0.map(|corner| corner + center))).collect();
        let reason = if *movable == Movable::All && is_static != is_still {
            NoOccluder::NotStatic
        } else {
            NoOccluder::TooLittle
        };
        Ok(if coverage < LEAST_COVERAGE { Err(reason) } else { Ok(Self { triangles, coverage }) })
    }
}

/// Which nodes neither a clip nor game code moves. If game code may move any node, as it may a door, the one with the
/// most surface is taken as the fixed body.
fn fixed_nodes(asset: &Asset, is_still: &[bool], movable: &Movable) -> Vec<bool> {
    let mut areas = vec![0.0; is_still.len()];
    for posed in asset.posed(asset.rest_pose()).filter(|posed| is_still[posed.placement.node]) {
        let points = posed.positions();
        areas[posed.placement.node] +=
            posed.faces().map(|face| Triangle(face.map(|vertex| points[vertex as usize])).area()).sum::<f64>();
    }
    let largest = (0..areas.len()).max_by(|&a, &b| areas[a].total_cmp(&areas[b])).filter(|_| *movable == Movable::All);
    (0..areas.len()).map(|node| is_still[node] && (movable.group_of(node).is_none() || Some(node) == largest)).collect()
}

/// An occluder's triangles as one double-sided mesh.
pub fn as_asset(triangles: &[Triangle]) -> Result<Asset, Invalid> {
    let corners = || triangles.iter().flat_map(|triangle| triangle.0);
    let origin = lodscope_asset::origin_for(lodscope_base::geometry::Aabb::around(corners()));
    let positions = Stream::new(
        Semantic::Position,
        Array::from_rows(corners().map(|corner| (corner - origin).as_vec3().to_array())),
    );
    let mut builder = AssetBuilder::default();
    let material = builder.add_material(Material { double_sided: true, metallic: 0.0, ..Material::named("Occluder") });
    let primitive = Primitive::new(
        Topology::Triangles,
        (0..triangles.len() as u32 * 3).collect(),
        vec![positions],
        Some(material),
    )?;
    builder.add_object("Occluder", origin, vec![primitive.compacted()]);
    builder.finish()
}

/// The largest faces, after coplanar ones are joined. A single-sided face counts only if it faces up or other geometry
/// blocks its back.
fn flat_faces(solid: &DrawMesh, materials: &MaterialSet, bvh: &Bvh, up: DVec3) -> Vec<Triangle> {
    let mut faces = Vec::new();
    for batch in solid.batches.iter().filter(|batch| !batch.faces().is_empty()) {
        let points: &[[f32; 3]] = bytemuck::cast_slice(&batch.positions);
        let (count, remap) = meshopt::generate_vertex_remap(points, Some(&batch.indices));
        let indices = meshopt::remap_index_buffer(Some(&batch.indices), count, &remap);
        let points = meshopt::remap_vertex_buffer(points, count, &remap);
        let error = FLATNESS * bvh.diagonal() as f32;
        let joined =
            meshopt::simplify_decoder(&indices, &points, 0, error, meshopt::SimplifyOptions::ErrorAbsolute, None);
        let is_double_sided = materials.material(batch.material).double_sided;
        let face = |face: &[u32; 3]| {
            (Triangle(face.map(|vertex| glam::Vec3::from(points[vertex as usize]).as_dvec3())), is_double_sided)
        };
        faces.extend(joined.as_chunks().0.iter().map(face));
    }
    faces.sort_by(|a, b| b.0.area().total_cmp(&a.0.area()));
    faces.truncate(FLAT_CANDIDATES);
    // meshopt's error is no bound, and a joined face may span a gap.
    let mut gauge = Gauge::new(bvh);
    faces.retain(|face| gauge.is_within(face.0, f64::from(2.0 * FLATNESS) * bvh.diagonal()));
    let is_backed = |face: &Triangle| {
        let origin = face.centroid() - face.normal() * f64::from(2.0 * FLATNESS) * bvh.diagonal();
        face.normal().dot(up) > 0.3 || bvh.is_blocked(Ray { origin, direction: -face.normal().as_vec3() }, 0, |_| true)
    };
    faces
        .into_iter()
        .filter(|(face, is_double_sided)| face.area() > 0.0 && (*is_double_sided || is_backed(face)))
        .map(|entry| entry.0)
        .collect()
}

/// The solid parts' silhouettes from all round, one after another.
struct Views {
    cameras: Vec<RasterCamera>,
    is_covered: Vec<bool>,
}

impl Views {
    fn new(bvh: &Bvh, radius: f64) -> Self {
        let cameras =
            directions(2 * VIEWS).take(VIEWS).map(|direction| RasterCamera::new(direction, radius, VIEW_PX)).collect();
        let mut views = Self { cameras, is_covered: Vec::new() };
        let mut is_covered = vec![false; VIEWS * VIEW_PX * VIEW_PX];
        for triangle in bvh.surface().triangles() {
            views.pixels(&triangle, |pixel| is_covered[pixel] = true);
        }
        views.is_covered = is_covered;
        views
    }

    fn covered_px(&self) -> usize {
        self.is_covered.iter().filter(|&&is_covered| is_covered).count()
    }

    fn pixels(&self, triangle: &Triangle, mut emit: impl FnMut(usize)) {
        for (view, camera) in self.cameras.iter().enumerate() {
            let corners = triangle.0.map(|corner| camera.place(corner.as_vec3()));
            camera.scan_face(0, [0; 3], corners, true, |fragment| emit(view * VIEW_PX * VIEW_PX + fragment.pixel));
        }
    }

    /// The best triangles, and how many pixels they cover. A candidate that shows outside a silhouette is never taken.
    fn choose(&self, candidates: &[Vec<Triangle>]) -> (Vec<Triangle>, usize) {
        let pixels_of = |candidate: &Vec<Triangle>| {
            let mut pixels = Vec::new();
            candidate.iter().for_each(|triangle| self.pixels(triangle, |pixel| pixels.push(pixel as u32)));
            let outside = pixels.iter().filter(|&&pixel| !self.is_covered[pixel as usize]).count();
            // Allow for the few pixels that rounding puts outside.
            if outside * 5000 > pixels.len() { Vec::new() } else { pixels }
        };
        let pixels: Vec<_> = candidates.par_iter().map(pixels_of).collect();
        let mut is_taken = vec![false; self.is_covered.len()];
        let gain = |at: usize, is_taken: &[bool]| {
            pixels[at].iter().filter(|&&pixel| !is_taken[pixel as usize]).count() / candidates[at].len()
        };
        let mut queue: BinaryHeap<_> = (0..candidates.len()).map(|at| (gain(at, &is_taken), at)).collect();
        let least_gain = (LEAST_GAIN * self.covered_px() as f64) as usize;
        let mut chosen = Vec::new();
        while let Some((known, at)) = queue.pop().filter(|entry| entry.0 > least_gain) {
            // Gains only fall, so a candidate whose queued gain is still right is the best.
            match gain(at, &is_taken) {
                now if now < known => queue.push((now, at)),
                _ if chosen.len() + candidates[at].len() > MOST_TRIANGLES => {}
                _ => {
                    chosen.extend(&candidates[at]);
                    pixels[at].iter().for_each(|&pixel| is_taken[pixel as usize] = true);
                }
            }
        }
        (chosen, is_taken.into_iter().filter(|&is_set| is_set).count())
    }
}
