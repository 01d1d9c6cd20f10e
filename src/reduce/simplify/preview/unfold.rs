//! Flips edges to flatten slivers that stand on edge.
//!
//! meshopt limits how far one collapse may turn a face, but several in a row can tip it over. Such a face adds almost
//! no distance error, and shades as a black streak.

use foldhash::HashSet;
use lodscope_base::geometry::Edges;
use rayon::prelude::*;

use super::indexed_lod::IndexedLod;
use crate::simplify::constraint::VertexConstraint;
use crate::simplify::wedge_mesh::WedgeMesh;

/// The cosine of 70°. A face is standing if its normal is farther than that from the source's at all its corners.
const STANDING: f64 = 0.34;
const MAX_SWEEPS: usize = 4;

/// Flips the longest edge of each standing face, if the edge is not a seam and both new faces lie flatter.
pub(crate) fn unfold(wedge_mesh: &WedgeMesh, constraints: &[VertexConstraint], mesh: &mut IndexedLod) {
    for _ in 0..MAX_SWEEPS {
        if !sweep(wedge_mesh, constraints, mesh) {
            break;
        }
    }
}

fn sweep(wedge_mesh: &WedgeMesh, constraints: &[VertexConstraint], mesh: &mut IndexedLod) -> bool {
    let facing = |mesh: &IndexedLod, face: [u32; 3]| {
        let normal = mesh.triangle(wedge_mesh, face).normal();
        if mesh.position_of(wedge_mesh, face[0]).is_overhang(|| mesh.triangle(wedge_mesh, face)) {
            return -1.0;
        }
        face.map(|wedge| mesh.position_of(wedge_mesh, wedge).normal.as_dvec3().dot(normal))
            .into_iter()
            .fold(-1.0, f64::max)
    };
    // At a sharp point the source has no one direction to compare with.
    let is_smooth = |face: [u32; 3]| face.iter().any(|&wedge| mesh.position_of(wedge_mesh, wedge).sharpness_rad < 1.0);
    let standing: Vec<_> = (0..mesh.faces.len())
        .into_par_iter()
        .filter(|&index| facing(mesh, mesh.faces[index]) < STANDING && is_smooth(mesh.faces[index]))
        .collect();
    if standing.is_empty() {
        return false;
    }
    let mut is_near = vec![false; wedge_mesh.positions.len()];
    for position_id in standing.iter().flat_map(|&index| mesh.position_ids(mesh.faces[index])) {
        is_near[position_id as usize] = true;
    }
    let near: Vec<_> = (0..mesh.faces.len())
        .into_par_iter()
        .filter(|&index| mesh.position_ids(mesh.faces[index]).iter().any(|&position_id| is_near[position_id as usize]))
        .collect();
    let edges = Edges::new(near.iter().map(|&index| mesh.position_ids(mesh.faces[index])));
    let mut touched = HashSet::default();
    for index in standing {
        let face = mesh.faces[index];
        let corners = mesh.triangle(wedge_mesh, mesh.faces[index]).0;
        let length = |corner: &usize| corners[*corner].distance_squared(corners[(corner + 1) % 3]);
        let longest = (0..3).max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0);
        let [a, b, c] = [0, 1, 2].map(|turn| face[(longest + turn) % 3]);
        let position_id = |wedge: u32| mesh.position_id_of[wedge as usize];
        let [first, second] = edges.between(position_id(a), position_id(b)) else { continue };
        let twin = if near[first.face as usize] == index { second } else { first };
        let [from, to, d] =
            [0, 1, 2].map(|turn| mesh.faces[near[twin.face as usize]][(usize::from(twin.corner) + turn) % 3]);
        let flipped = [[a, d, c], [d, b, c]];
        let positions = [a, b, c, d].map(position_id);
        let is_free = (from, to) == (b, a)
            && positions[2] != positions[3]
            && edges.between(positions[2], positions[3]).is_empty();
        let lies_better = flipped.iter().all(|&new| facing(mesh, new) > facing(mesh, face).max(0.0) + 0.05);
        if is_free
            && lies_better
            && positions[..2].iter().any(|&position_id| {
                constraints[position_id as usize].lock != Some(crate::simplify::StopReason::ExcludedParts)
            })
            && !positions.iter().any(|position_id| touched.contains(position_id))
        {
            touched.extend(positions);
            [mesh.faces[index], mesh.faces[near[twin.face as usize]]] = flipped;
        }
    }
    !touched.is_empty()
}
