//! How much each face of the welded mesh is seen, wherever its part is placed.

use foldhash::HashMap;
use glam::Vec2;
use lodscope_measure::{Exposure, Movable, Visibility};

use super::PreparedMesh;

/// In a shape for baking, a face counts as unseen if less than this share of its rays escape. What shows only through a
/// crack need not stay near its source.
const LEAST_EXPOSURE_FOR_BAKING: f32 = 0.1;

/// For each of the welded mesh's faces, the most that any of its copies is exposed.
pub(super) fn exposures(prepared: &PreparedMesh, visibility: Option<&Visibility>, movable: &Movable) -> Vec<Exposure> {
    let PreparedMesh { source, mesh, .. } = prepared;
    let Some(visibility) = visibility else { return vec![Exposure::Seen(1.0); mesh.faces.len()] };
    let mut most = HashMap::<_, Vec<Exposure>>::default();
    let mut rest = visibility.faces();
    for placement in source.placements() {
        for (index, primitive) in source.meshes()[placement.mesh].primitives.iter().enumerate() {
            let (of_copy, others) = rest.split_at(primitive.faces().len());
            rest = others;
            for (known, &exposure) in
                most.entry((placement.mesh, index)).or_insert_with(|| of_copy.to_vec()).iter_mut().zip(of_copy)
            {
                *known = if exposure > *known { exposure } else { *known };
            }
        }
    }
    let of_parts: Vec<_> = mesh.parts.iter().map(|part| &most[&(part.placement.mesh, part.primitive)]).collect();
    // A face that was wound wrongly cast its rays from the wrong side, so count it as fully seen.
    let faces = mesh.faces.iter().map(|face| {
        if face.is_flipped { Exposure::Seen(1.0) } else { of_parts[face.part as usize][face.index as usize] }
    });
    let mut exposures = smoothed(prepared, faces.collect());
    // What one part covers of another is barely seen at rest, and plain to see once the game has moved either.
    let groups = source.placements().iter().map(|placement| movable.group_of(placement.node));
    if !prepared.is_for_baking || groups.clone().min() != groups.max() {
        return exposures;
    }
    for exposure in &mut exposures {
        if matches!(*exposure, Exposure::Seen(share) if share < LEAST_EXPOSURE_FOR_BAKING) {
            *exposure = Exposure::Fringe;
        }
    }
    exposures
}

/// Averages each face's exposure with its neighbours', by area, since a small face has only a few rays.
fn smoothed(PreparedMesh { mesh, .. }: &PreparedMesh, mut exposures: Vec<Exposure>) -> Vec<Exposure> {
    let mut sums = vec![Vec2::ZERO; mesh.points.len()];
    for (face, exposure) in mesh.faces.iter().zip(&exposures) {
        let share = if let Exposure::Seen(share) = exposure { *share } else { 0.0 };
        let weighted = Vec2::new(share, 1.0) * (mesh.triangle(face).area() as f32).max(1e-20);
        for point in mesh.corners(face) {
            sums[point as usize] += weighted;
        }
    }
    for (face, exposure) in mesh.faces.iter().zip(&mut exposures) {
        if let Exposure::Seen(share) = exposure {
            let around = mesh.corners(face).map(|point| sums[point as usize].x / sums[point as usize].y);
            *share = (*share + around.iter().sum::<f32>()) / 4.0;
        }
    }
    exposures
}
