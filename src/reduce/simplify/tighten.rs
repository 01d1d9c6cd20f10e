//! Brings a level within a distance of its source, where a few places are just over it.
//!
//! The descent goes by samples, and the farthest points lie between them. To make the whole level again, finer, would
//! take as long as the first time, and cost triangles everywhere.

use glam::{DVec3, Vec3};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Surface};
use lodscope_measure::{Exposure, Gauge, good_enough};
use rayon::prelude::*;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::simplified_mesh::SimplifiedMesh;

const PASSES: usize = 20;
/// The share of the distance that a [`Gauge`] is sure to pass.
const WELL_WITHIN: f64 = 0.97;
/// A point is pulled this share of the distance further than it must be, so that its neighbours end up within it too.
/// The overshoot shrinks with each pass, for points that are pulled both ways.
const OVERSHOOT: f64 = 0.1;
/// The longest move, in multiples of the distance. A level that needs more has too few faces, and is made again.
const LONGEST_MOVE: f32 = 2.0;

/// Where a face of one surface lies on the other.
#[derive(Clone, Copy)]
struct Gap {
    face: u32,
    other_face: u32,
    /// The face's farthest point and the nearest point to that on the other surface, if they are too far apart.
    ends: Option<[DVec3; 2]>,
}

/// Measures again the gaps for which `is_stale` holds.
fn update(gaps: &mut [Gap], [from, to]: [&Bvh; 2], limit: f64, is_stale: impl Fn(&Gap) -> bool + Sync) {
    gaps.par_chunks_mut(512).for_each(|gaps| {
        let mut gauge = Gauge::new(to);
        for gap in gaps.iter_mut().filter(|gap| is_stale(gap)) {
            gap.ends = gauge.farthest_over(from.triangle(gap.face), limit);
            gap.other_face = gauge.last_face();
        }
    });
}

/// Moves the level's points until it is within `most_distance` of the source. `exposures` has one entry for each source
/// face. Unseen faces are not pulled in.
pub(super) fn tighten(
    prepared: &PreparedMesh,
    (exposures, constraints): (&[Exposure], &[VertexConstraint]),
    most_distance: f32,
    mesh: &mut SimplifiedMesh,
    task: &Task,
) -> Result<(), Cancelled> {
    let limit = f64::from(most_distance);
    // A distance that is too small to measure would take very long to check.
    if mesh.faces.is_empty() || limit < good_enough(0.0, 1.0) {
        return Ok(());
    }
    let source = prepared.wedge_mesh.bvh();
    // Each of these two is mostly single-threaded, so run them side by side.
    let (mut level, _) = rayon::join(|| Bvh::new(mesh.surface()), || source.neighbours());
    let corners = |face: u32| mesh.faces[face as usize].map(|corner| mesh.corners[corner as usize]);
    let points_of = |face: u32| corners(face).map(|corner| corner.point as usize);
    let gaps = |bvh: &Bvh, counts: &dyn Fn(u32) -> bool| -> Vec<_> {
        let faces = bvh.faces_by_place().iter().copied().filter(|&face| counts(face));
        faces.map(|face| Gap { face, other_face: 0, ends: None }).collect()
    };
    let may_show =
        |face: u32| corners(face).iter().any(|corner| exposures[corner.source_point.face as usize] >= Exposure::Fringe);
    let mut of_source = gaps(source, &|face| exposures[face as usize].is_seen());
    let mut of_level = gaps(&level, &may_show);
    let mut positions: Vec<_> = mesh.points.iter().map(|point| point.position).collect();
    // The points of the faces that the last pass changed.
    let mut are_changed = vec![true; positions.len()];
    for pass in 0..PASSES {
        task.check()?;
        let is_changed = |face: u32| points_of(face).iter().any(|&point| are_changed[point]);
        rayon::join(
            || update(&mut of_source, [source, &level], limit, |gap| gap.ends.is_some() || is_changed(gap.other_face)),
            || update(&mut of_level, [&level, source], limit, |gap| is_changed(gap.face)),
        );
        let from_source =
            of_source.iter().filter_map(|gap| gap.ends.map(|[farthest, other]| (gap.other_face, other, farthest)));
        let from_level =
            of_level.iter().filter_map(|gap| gap.ends.map(|[farthest, other]| (gap.face, farthest, other)));
        let before = positions.clone();
        let reach = (limit * (WELL_WITHIN - OVERSHOOT / (1 + pass) as f64)) as f32;
        for (face, on_level, on_source) in from_source.chain(from_level) {
            let points = points_of(face);
            let weights = level.triangle(face).closest_weights(on_level).as_vec3();
            let now: Vec3 = (0..3).map(|corner| positions[points[corner]] * weights[corner]).sum();
            let offset = on_source.as_vec3() - now;
            let excess = offset - offset.clamp_length_max(reach);
            let freedoms = points.map(|point| f32::from(may_move(prepared, constraints, &mesh.points[point])));
            let shares = weights * Vec3::from(freedoms);
            for (point, share) in points.into_iter().zip((shares / shares.dot(weights).max(0.2)).to_array()) {
                let start = mesh.points[point].position;
                if share > 0.0 {
                    let moved = positions[point] + excess * share - start;
                    positions[point] = start + moved.clamp_length_max(LONGEST_MOVE * most_distance);
                }
            }
        }
        if positions == before {
            break;
        }
        are_changed.fill(false);
        for points in (0..mesh.faces.len() as u32).map(points_of) {
            if points.iter().any(|&point| positions[point] != before[point]) {
                points.into_iter().for_each(|point| are_changed[point] = true);
            }
        }
        let points = positions.iter().map(|position| position.as_dvec3()).collect();
        level = level.reposed(Surface { points, faces: level.surface().faces.clone() });
    }
    for (point, position) in mesh.points.iter_mut().zip(positions) {
        point.position = position;
    }
    Ok(())
}
