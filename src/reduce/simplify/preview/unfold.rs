//! Lays down slivers that stand on edge.
//!
//! meshopt limits how far one collapse may turn a face, but several in a row can tip it over. Such a face costs next
//! to no distance, and shades as a black streak.

use foldhash::HashSet;

use super::coarse::IndexedLod;
use crate::base::geometry::Edges;
use crate::reduce::simplify::guard::VertexConstraint;
use crate::reduce::simplify::marks::WedgeMesh;

/// The cosine of 70°. A face that is farther than that from the source's surface at all its corners is standing.
const STANDING: f64 = 0.34;
const MAX_SWEEPS: usize = 4;

/// Flips the longest edge of each standing face, where that is no seam and leaves both faces lying better.
pub fn unfold(marks: &WedgeMesh, guards: &[VertexConstraint], mesh: &mut IndexedLod) {
    let _ = (0..MAX_SWEEPS).all(|_| sweep(marks, guards, mesh));
}

fn sweep(marks: &WedgeMesh, guards: &[VertexConstraint], mesh: &mut IndexedLod) -> bool {
    let facing = |mesh: &IndexedLod, face: [u32; 3]| {
        let normal = mesh.triangle(marks, face).normal();
        face.map(|wedge| mesh.site(marks, wedge).normal.as_dvec3().dot(normal)).into_iter().fold(-1.0, f64::max)
    };
    // At a sharp point the source has no one direction to compare with.
    let is_smooth = |face: [u32; 3]| face.iter().any(|&wedge| mesh.site(marks, wedge).sharpness_rad < 1.0);
    let standing: Vec<_> = (0..mesh.faces.len())
        .filter(|&index| facing(mesh, mesh.faces[index]) < STANDING && is_smooth(mesh.faces[index]))
        .collect();
    if standing.is_empty() {
        return false;
    }
    let mut is_near = vec![false; marks.sites.len()];
    standing.iter().flat_map(|&index| mesh.site_ids(mesh.faces[index])).for_each(|site| is_near[site as usize] = true);
    let near: Vec<_> = (0..mesh.faces.len())
        .filter(|&index| mesh.site_ids(mesh.faces[index]).iter().any(|&site| is_near[site as usize]))
        .collect();
    let edges = Edges::new(near.iter().map(|&index| mesh.site_ids(mesh.faces[index])));
    let mut touched = HashSet::default();
    for index in standing {
        let (face, corners) = (mesh.faces[index], mesh.triangle(marks, mesh.faces[index]).0);
        let length = |corner: &usize| corners[*corner].distance_squared(corners[(corner + 1) % 3]);
        let longest = (0..3).max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0);
        let [a, b, c] = [0, 1, 2].map(|turn| face[(longest + turn) % 3]);
        let site = |wedge: u32| mesh.site_of[wedge as usize];
        let [first, second] = edges.between(site(a), site(b)) else { continue };
        let twin = if near[first.face as usize] == index { second } else { first };
        let [from, to, d] =
            [0, 1, 2].map(|turn| mesh.faces[near[twin.face as usize]][(usize::from(twin.corner) + turn) % 3]);
        let (flipped, sites) = ([[a, d, c], [d, b, c]], [a, b, c, d].map(site));
        let is_free = (from, to) == (b, a) && sites[2] != sites[3] && edges.between(sites[2], sites[3]).is_empty();
        let lies_better = flipped.iter().all(|&new| facing(mesh, new) > facing(mesh, face).max(0.0) + 0.05);
        if is_free
            && lies_better
            && sites[..2]
                .iter()
                .any(|&site| guards[site as usize].lock != Some(crate::reduce::simplify::StopReason::ExcludedParts))
            && !sites.iter().any(|site| touched.contains(site))
        {
            touched.extend(sites);
            [mesh.faces[index], mesh.faces[near[twin.face as usize]]] = flipped;
        }
    }
    !touched.is_empty()
}
