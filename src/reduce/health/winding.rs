//! Faces that are wound against the surface around them.

use lodscope_asset::Asset;
use lodscope_base::geometry::{DisjointSets, Edges};

use super::RepairCount;
use crate::welded::WeldedMesh;

/// A connected patch of faces with consistent winding.
#[derive(Clone, Default)]
struct Patch {
    faces: usize,
    area: f64,
    /// Positive where the vertex normals point the way the faces do, and zero where there are none.
    agreement: f64,
    has_free_edge: bool,
    /// The neighbouring patches that are wound the other way, once for each shared edge.
    against: Vec<u32>,
}

/// In each connected surface, flips the patches that are wound against the larger part of it.
pub(crate) fn make_consistent(asset: &Asset, mesh: &mut WeldedMesh, edges: &Edges) -> RepairCount {
    let mut sets = DisjointSets::new(mesh.faces.len());
    let mut conflicts = Vec::new();
    for sides in edges.iter() {
        match sides {
            [a, b] if a.from == b.to => sets.join(a.face, b.face),
            [a, b] => conflicts.push([a.face, b.face]),
            _ => {}
        }
    }
    if conflicts.is_empty() {
        return RepairCount::default();
    }

    let patch_of = sets.into_labels();
    let mut patches = vec![Patch::default(); patch_of.len()];
    let normals = mesh.normals(asset);
    for (face, &patch) in mesh.faces.iter().zip(&patch_of) {
        let patch = &mut patches[patch as usize];
        let triangle = mesh.triangle(face);
        patch.faces += 1;
        patch.area += triangle.area();
        patch.agreement +=
            face.vertices.iter().map(|&v| normals[v as usize].as_dvec3().dot(triangle.area_normal())).sum::<f64>();
    }
    for side in edges.iter().filter(|sides| sides.len() != 2).flatten() {
        patches[patch_of[side.face as usize] as usize].has_free_edge = true;
    }
    for [a, b] in conflicts.iter().map(|faces| faces.map(|face| patch_of[face as usize])) {
        patches[a as usize].against.push(b);
        patches[b as usize].against.push(a);
    }

    let mut tally = RepairCount::default();
    let mut turn = vec![false; patches.len()];
    let mut side_of = vec![None; patches.len()];
    for start in 0..patches.len() {
        if side_of[start].is_some() || patches[start].against.is_empty() {
            continue;
        }
        let (sides, is_orientable) = two_sides(start, &patches, &mut side_of);
        // A face that its own normals contradict is the wrong one, however large.
        let weight = |side: &[usize]| {
            side.iter().map(|&patch| patches[patch].area * patches[patch].agreement.signum()).sum::<f64>()
        };
        let wrong = &sides[usize::from(weight(&sides[1]) <= weight(&sides[0]))];
        if wrong.is_empty() {
            // A Möbius strip: no face is to blame more than another, so count those along the twist.
            tally.found += patches[start].against.len() / 2;
        }
        for &index in wrong {
            let patch = &patches[index];
            // An open sheet that agrees with its own normals may be intended, such as a wall that is seen from one side
            // only.
            turn[index] = is_orientable && (patch.agreement <= 0.0 || !patch.has_free_edge);
            tally.found += patch.faces;
            tally.repaired += if turn[index] { patch.faces } else { 0 };
        }
    }
    for (face, _) in mesh.faces.iter_mut().zip(&patch_of).filter(|(_, patch)| turn[**patch as usize]) {
        face.vertices.swap(1, 2);
        face.is_flipped = true;
    }
    tally
}

/// Sorts the patches connected to `start` by which way they face, and tells whether that can be done without conflict.
fn two_sides(start: usize, patches: &[Patch], side_of: &mut [Option<usize>]) -> ([Vec<usize>; 2], bool) {
    let mut sides = [Vec::new(), Vec::new()];
    let mut is_orientable = true;
    let mut stack = vec![(start, 0)];
    while let Some((patch, side)) = stack.pop() {
        match side_of[patch] {
            Some(known) => is_orientable &= known == side,
            None => {
                side_of[patch] = Some(side);
                sides[side].push(patch);
                stack.extend(patches[patch].against.iter().map(|&other| (other as usize, 1 - side)));
            }
        }
    }
    (sides, is_orientable)
}
