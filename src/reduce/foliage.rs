//! Tells plants and openwork from solid objects by their geometry and renders, without using names or presets.

use foldhash::HashMap;
use glam::{DMat3, DVec3, IVec3};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, ResolvedMaterial};
use lodscope_base::geometry::{Aabb, DisjointSets, Triangle, principal_axis};
use lodscope_measure::raster::{RasterCamera, directions};
use rayon::prelude::*;

const VIEWS: usize = 6;
const VIEW_PX: usize = 128;
/// A step in depth of more than this many pixels is a gap, not a slope.
const GAP_PX: f64 = 3.0;
/// An asset is solid unless at least this share of its pixels lie beside a gap.
const LEAST_POROSITY: f64 = 0.3;
/// Leaves make up at least `LEAST_LEAF_SHARE` of a plant's area, and no single leaf has over `LARGEST_LEAF_SHARE`.
const LEAST_LEAF_SHARE: f64 = 0.5;
const LARGEST_LEAF_SHARE: f64 = 0.1;
/// A piece is a sheet if the mean squared cosine between its normals and their principal axis reaches this. A tube has
/// 0.5.
const LEAST_FLATNESS: f64 = 0.6;
/// Leaves face at least this many directions. Planks, panes and shingles are small sheets too, but face only a few.
const FEWEST_FACINGS: f64 = 12.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Structure {
    Solid,
    /// Mostly gaps, as a truss, a fence or rigging is.
    Openwork,
    Foliage,
}

impl Structure {
    /// `draw_mesh` lies within `radius` of its origin.
    pub fn of(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Self {
        if porosity(draw_mesh, materials, radius) < LEAST_POROSITY {
            return Self::Solid;
        }
        let area = draw_mesh.surface().area();
        let mut sheets = Sheets::default();
        for batch in &draw_mesh.batches {
            if is_cut_out(materials.material(batch.material)) {
                triangles(batch).for_each(|face| sheets.add(face.normal(), face.area()));
                continue;
            }
            for piece in Pieces::new(batch).list.iter().filter(|piece| piece.area <= LARGEST_LEAF_SHARE * area) {
                let facing = principal_axis(piece.normals);
                if facing.dot(piece.normals * facing) >= LEAST_FLATNESS * piece.area {
                    sheets.add(facing, piece.area);
                }
            }
        }
        if sheets.area() >= LEAST_LEAF_SHARE * area && sheets.are_leaves() { Self::Foliage } else { Self::Openwork }
    }
}

/// The total area of small sheets, binned by the direction that they face.
#[derive(Default)]
pub(crate) struct Sheets(indexmap::IndexMap<IVec3, f64>);

impl Sheets {
    pub(crate) fn add(&mut self, facing: DVec3, area: f64) {
        let upward = facing * facing.dot(DVec3::new(0.3, 1.0, 0.2)).signum();
        *self.0.entry((upward * 5.0).round().as_ivec3()).or_default() += area;
    }

    pub(crate) fn area(&self) -> f64 {
        self.0.values().sum()
    }

    pub(crate) fn are_leaves(&self) -> bool {
        self.area().powi(2) / self.0.values().map(|area| area * area).sum::<f64>() >= FEWEST_FACINGS
    }
}

fn triangles(batch: &DrawBatch) -> impl Iterator<Item = Triangle> {
    batch.faces().iter().map(|face| Triangle(face.map(|vertex| batch.positions[vertex as usize].as_dvec3())))
}

/// Whether a material's texture can cut holes in it.
pub(super) fn is_cut_out(material: &ResolvedMaterial) -> bool {
    material.alpha != Alpha::Opaque && material.base_color_map.is_some()
}

fn porosity(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> f64 {
    let gap = (GAP_PX * 2.0 * radius / VIEW_PX as f64) as f32;
    let view = |direction| {
        let seen = RasterCamera::new(direction, radius, VIEW_PX).nearest(draw_mesh, materials);
        let depth = |at: usize| Some(seen.get(at)?.as_ref()?.1.depth);
        let is_at_gap = |at: usize, center_depth: f32| {
            let across = |step: usize| Some(depth(at + step)? + depth(at.checked_sub(step)?)? - 2.0 * center_depth);
            [1, VIEW_PX].into_iter().any(|step| across(step).is_none_or(|bend| bend.abs() > gap))
        };
        let covered = (0..seen.len()).filter_map(|at| Some(is_at_gap(at, depth(at)?)));
        covered.fold([0, 0], |[gaps, all], is_at_gap| [gaps + usize::from(is_at_gap), all + 1])
    };
    let [gaps, all] = directions(VIEWS).map(view).reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    gaps as f64 / all.max(1) as f64
}

/// A connected component.
pub(super) struct Piece {
    pub area: f64,
    pub aabb: Aabb,
    /// The area-weighted sum of the outer product of each face's normal with itself.
    normals: DMat3,
}

pub(super) struct Pieces {
    pub list: Vec<Piece>,
    pub of_face: Vec<u32>,
}

impl Pieces {
    pub(super) fn new(batch: &DrawBatch) -> Self {
        let mut sets = DisjointSets::new(batch.positions.len());
        let mut firsts = HashMap::default();
        for (position, vertex) in batch.positions.iter().zip(0..) {
            sets.join(vertex, *firsts.entry((position + 0.0).to_array().map(f32::to_bits)).or_insert(vertex));
        }
        for &[a, b, c] in batch.faces() {
            sets.join(a, b);
            sets.join(a, c);
        }
        let mut numbers = HashMap::default();
        let mut pieces = Self { list: Vec::new(), of_face: Vec::new() };
        for (face, triangle) in batch.faces().iter().zip(triangles(batch)) {
            let number = *numbers.entry(sets.find(face[0])).or_insert_with(|| {
                pieces.list.push(Piece { area: 0.0, aabb: Aabb::around(triangle.0), normals: DMat3::ZERO });
                pieces.list.len() as u32 - 1
            });
            let piece = &mut pieces.list[number as usize];
            piece.area += triangle.area();
            piece.aabb = piece.aabb.union(Aabb::around(triangle.0));
            piece.normals += lodscope_base::geometry::outer(triangle.normal()) * triangle.area();
            pieces.of_face.push(number);
        }
        pieces
    }
}
