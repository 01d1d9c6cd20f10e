//! Which faces go on cards at a size on screen, and which stay a mesh.

use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::geometry::{Bvh, Ray};
use lodscope_measure::raster::{RasterCamera, directions};
use rayon::prelude::*;

use crate::foliage::{Pieces, is_cut_out};

/// Parts that are thinner than this on screen break up when drawn as a mesh.
const THINNEST_MESH_PX: f64 = 1.5;
/// A plant's wood stays a mesh at any size if it has the first share of the trunk's thickness. If that leaves too much
/// mesh, the second is used.
const TRUNK_THICKNESS_SHARES: [f64; 2] = [0.4, 0.8];
/// A piece is a leaf, a fruit or a bolt if it spans under this share of the bounding diameter.
const LARGEST_SMALL_PIECE: f64 = 0.08;

/// The end caps of a rod measure as thick as the rod is long. They have under this share of its area, which is ignored.
const END_SHARE: f64 = 0.05;

const VIEWS: usize = 24;
const VIEW_PX: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CloudSubject {
    Plant,
    Openwork,
    /// Many far plants, whose trunks go on cards too.
    Grove {
        crown_radius: f64,
    },
}

pub(super) struct Sorting {
    /// For each face of each batch: the distance through the solid behind it. It is zero for what goes on cards at any
    /// size, and infinite for what never does.
    pub thicknesses: Vec<Vec<f32>>,
    /// The median thickness, weighted by volume.
    pub trunk_thickness: f64,
    /// For each face of each batch: about the area of it that can be seen from outside.
    pub seen_areas: Vec<Vec<f32>>,
    is_foliage: bool,
}

impl Sorting {
    pub(super) fn new(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64, subject: CloudSubject) -> Self {
        let is_foliage = subject != CloudSubject::Openwork;
        let seen_areas = seen_areas(draw_mesh, materials, radius);
        if let CloudSubject::Grove { .. } = subject {
            let thicknesses = draw_mesh.batches.iter().map(|batch| vec![0.0; batch.faces().len()]).collect();
            return Self { thicknesses, trunk_thickness: 0.0, seen_areas, is_foliage };
        }
        let bvh = Bvh::new(draw_mesh.surface());
        let mut first = 0;
        let mut thicknesses = Vec::new();
        for batch in &draw_mesh.batches {
            let material = materials.material(batch.material);
            let pieces = Pieces::new(batch);
            let thickness = |(face, &piece): (usize, &u32)| {
                if material.is_blended() && !is_cut_out(material) {
                    return f32::INFINITY;
                }
                if is_cut_out(material)
                    || pieces.list[piece as usize].aabb.diagonal() < LARGEST_SMALL_PIECE * 2.0 * radius
                {
                    return 0.0;
                }
                let bvh_face = first + face as u32;
                let triangle = bvh.triangle(bvh_face);
                let ray = Ray { origin: triangle.centroid(), direction: -triangle.normal().as_vec3() };
                let is_in_piece = |face: u32| pieces.of_face.get(face.wrapping_sub(first) as usize) == Some(&piece);
                let far_side = (triangle.area() > 0.0).then(|| {
                    bvh.first_hit(ray, bvh_face, f64::INFINITY, |hit| hit.facing > 0.0 && is_in_piece(hit.face))
                });
                // A face with no far side is a sheet: a frond in a plant, and elsewhere a sail or a wall.
                far_side.flatten().map_or(if is_foliage { 0.0 } else { f32::INFINITY }, |hit| hit.distance as f32)
            };
            let mut of_batch: Vec<_> = pieces.of_face.par_iter().enumerate().map(thickness).collect();
            let mut by_piece = vec![Vec::new(); pieces.list.len()];
            for ((&piece, &thickness), face) in pieces.of_face.iter().zip(&of_batch).zip(first..) {
                by_piece[piece as usize].push((thickness, bvh.triangle(face).area()));
            }
            let most: Vec<_> = by_piece.into_iter().map(|faces| quantile(faces, 1.0 - END_SHARE)).collect();
            for (thickness, &piece) in of_batch.iter_mut().zip(&pieces.of_face) {
                *thickness = thickness.min(most[piece as usize]);
            }
            thicknesses.push(of_batch);
            first += batch.faces().len() as u32;
        }
        let areas = (0..first).map(|face| bvh.triangle(face).area());
        let solid = thicknesses.iter().flatten().zip(areas).filter(|entry| entry.0.is_finite());
        let volumes = solid.map(|(&thickness, area)| (thickness, area * f64::from(thickness)));
        let trunk_thickness = quantile(volumes.collect(), 0.5).into();
        Self { thicknesses, trunk_thickness, seen_areas, is_foliage }
    }

    /// The share of what is seen from outside that stays a mesh, if faces up to `thickest` go on cards.
    pub(super) fn seen_share_thicker_than(&self, thickest: f64) -> f64 {
        let faces = || self.seen_areas.iter().flatten().zip(self.thicknesses.iter().flatten());
        let area = |least: f64| -> f64 {
            faces().filter(|face| f64::from(*face.1) > least).map(|face| f64::from(*face.0)).sum()
        };
        area(thickest) / area(-1.0).max(f64::MIN_POSITIVE)
    }

    /// Candidates for the greatest thickness that goes on cards when a pixel is `pixel` wide, from the best to the one
    /// that leaves least mesh.
    pub(super) fn thresholds(&self, pixel: f64) -> Vec<f64> {
        let thinnest_mesh = THINNEST_MESH_PX * pixel;
        let mut all = Vec::from(TRUNK_THICKNESS_SHARES.map(|share| share * self.trunk_thickness));
        if self.is_foliage && all[0] < thinnest_mesh {
            return all;
        }
        all.retain(|&threshold| threshold > thinnest_mesh && self.is_foliage);
        [thinnest_mesh].into_iter().chain(all).collect()
    }
}

fn seen_areas(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Vec<Vec<f32>> {
    let view = |direction| {
        let seen = RasterCamera::new(direction, radius, VIEW_PX).nearest(draw_mesh, materials).into_iter().flatten();
        seen.filter_map(|(batch, fragment)| Some((draw_mesh.batches.element_offset(batch)?, fragment.index)))
            .collect::<Vec<_>>()
    };
    // A sheet shows half its area, as a mean over all directions.
    let area_of_pixel = (2.0 * radius / VIEW_PX as f64).powi(2) as f32 * 2.0 / VIEWS as f32;
    let mut areas: Vec<_> = draw_mesh.batches.iter().map(|batch| vec![0.0; batch.faces().len()]).collect();
    for (batch, face) in directions(VIEWS).flat_map_iter(view).collect::<Vec<_>>() {
        areas[batch][face as usize] += area_of_pixel;
    }
    areas
}

/// The weighted quantile of (value, weight) pairs: the value that `share` of the weight lies at or under.
fn quantile(mut weighted: Vec<(f32, f64)>, share: f64) -> f32 {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = weighted.iter().map(|entry| entry.1).sum::<f64>() * share;
    let found = weighted.iter().find(|entry| {
        left -= entry.1;
        left <= 0.0
    });
    found.map_or(0.0, |entry| entry.0)
}
