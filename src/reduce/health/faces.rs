//! Removes degenerate and duplicate faces.

use lodscope_base::repeats::first_with_key;
use rayon::prelude::*;

use super::RepairCount;
use crate::welded::{Face, WeldedMesh};

/// A face whose height over its longest side is less than this is a line, to within the rounding of its corners.
const SLIVER_HEIGHT: f64 = 1e-8;

/// Removes faces with no area. A face that only opens up in motion stays: points that move differently are never
/// welded, so its three points are distinct.
pub(crate) fn remove_degenerate(mesh: &mut WeldedMesh) -> RepairCount {
    let is_collapsed = |[a, b, c]: [u32; 3]| a == b || b == c || c == a;
    let before = mesh.faces.len();
    let mut faces = std::mem::take(&mut mesh.faces);
    faces.retain(|face| !is_collapsed(mesh.corners(face)));
    mesh.faces = faces;
    let collapsed = before - mesh.faces.len();

    let is_sliver = |face: &Face| {
        let triangle = mesh.triangle(face);
        let [a, b, c] = triangle.0;
        triangle.area_normal().length() <= SLIVER_HEIGHT * a.distance(b).max(b.distance(c)).max(c.distance(a))
    };
    let slivers = mesh.faces.par_iter().filter(|face| is_sliver(face)).count();
    if slivers > 0 {
        // A sliver between two neighbours stitches a T-junction, and would leave a crack to open at the next collapse.
        let edges = mesh.edges();
        let stitches = |[a, b, c]: [u32; 3]| {
            [(a, b), (b, c), (c, a)].iter().filter(|(from, to)| edges.between(*from, *to).len() == 2).count() >= 2
        };
        let is_needed =
            |face: &Face| !is_sliver(face) || mesh.parts[face.part as usize].deforms || stitches(mesh.corners(face));
        mesh.faces = mesh.faces.iter().filter(|face| is_needed(face)).copied().collect();
    }
    RepairCount { found: collapsed + slivers, repaired: before - mesh.faces.len() }
}

/// Removes faces that repeat another's vertices, equal in every stream, with the same winding. Back-to-back faces stay.
pub(crate) fn remove_duplicates(mesh: &mut WeldedMesh) -> RepairCount {
    let before = mesh.faces.len();
    let key = |face: usize| {
        let [a, b, c] = mesh.faces[face].vertices;
        [a, b, c].min([b, c, a]).min([c, a, b])
    };
    let mut firsts = first_with_key(before, key).into_iter().zip(0..);
    mesh.faces.retain(|_| firsts.next().is_some_and(|(first, face)| first == face));
    RepairCount::repaired(before - mesh.faces.len())
}
