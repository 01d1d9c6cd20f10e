//! Tells plants and openwork from solid things, by their geometry and their pictures. No name or preset is asked.

use foldhash::HashMap;
use glam::{DMat3, DVec3, IVec3};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, ResolvedMaterial};
use lodscope_base::geometry::{Aabb, DisjointSets, Triangle, principal_axis};
use lodscope_measure::raster::{RasterCamera, directions};
use rayon::prelude::*;

const VIEWS: usize = 6;
const VIEW_PX: usize = 128;
/// A step in depth of so many pixels is a gap, and no slope.
const GAP_PX: f64 = 3.0;
/// The share of an open asset's pixels that lie beside a gap.
const LEAST_POROSITY: f64 = 0.3;
/// Of a plant's area, leaves have at least the first share, and none of them has over the second.
const LEAST_LEAF_SHARE: f64 = 0.5;
const LARGEST_LEAF_SHARE: f64 = 0.1;
/// The mean squared cosine between a piece's faces and their main direction. A tube has a half.
const LEAST_FLATNESS: f64 = 0.6;
/// Planks, panes and shingles are small sheets too, but they face only a few ways.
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

/// The area of some small sheets, by the way that they face.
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
        self.area().powi(2) / self.0.values().map(|own| own * own).sum::<f64>() >= FEWEST_FACINGS
    }
}

fn triangles(batch: &DrawBatch) -> impl Iterator<Item = Triangle> {
    batch.faces().iter().map(|face| Triangle(face.map(|vertex| batch.positions[vertex as usize].as_dvec3())))
}

/// Its texture has holes.
pub(super) fn is_cut_out(material: &ResolvedMaterial) -> bool {
    material.alpha != Alpha::Opaque && material.base_color_map.is_some()
}

fn porosity(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> f64 {
    let gap = (GAP_PX * 2.0 * radius / VIEW_PX as f64) as f32;
    let view = |direction| {
        let seen = RasterCamera::new(direction, radius, VIEW_PX).nearest(draw_mesh, materials);
        let depth = |at: usize| Some(seen.get(at)?.as_ref()?.1.depth);
        let is_at_gap = |at: usize, own: f32| {
            let across = |step: usize| Some(depth(at + step)? + depth(at.checked_sub(step)?)? - 2.0 * own);
            [1, VIEW_PX].into_iter().any(|step| across(step).is_none_or(|bend| bend.abs() > gap))
        };
        let covered = (0..seen.len()).filter_map(|at| Some(is_at_gap(at, depth(at)?)));
        covered.fold([0, 0], |[gaps, all], is_at_gap| [gaps + usize::from(is_at_gap), all + 1])
    };
    let [gaps, all] = directions(VIEWS).map(view).reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    gaps as f64 / all.max(1) as f64
}

/// Faces that hang together.
pub(super) struct Piece {
    pub area: f64,
    pub aabb: Aabb,
    /// The sum of each face's normal times itself, by area.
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
