//! Brings a level within a distance of its source, where a few places are just over it.
//!
//! The descent goes by samples, and the farthest points lie between them. To make the whole level again, finer, would
//! take as long as the first time, and cost triangles everywhere.
//!
//! Finding the far places is slow, and pulling on them is quick. So each search adds to one list of places, and many
//! pulls on the whole list follow it. A place that is pulled both ways then settles without another search.

use glam::{DVec3, Vec3};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Surface, closest_weights};
use lodscope_measure::{Exposure, Gauge, good_enough};
use rayon::prelude::*;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::simplified_mesh::SimplifiedMesh;

const SEARCHES: usize = 8;
const PULLS_PER_SEARCH: usize = 8;
/// The share of the distance that a [`Gauge`] is sure to pass.
const WELL_WITHIN: f32 = 0.97;
/// A point is pulled this share of the distance further than it must be, so that its neighbours end up within it too.
/// The overshoot shrinks with each pull, for points that are pulled both ways.
const OVERSHOOT: f32 = 0.1;
/// The longest move, in multiples of the distance. A level that needs more has too few faces, and is made again.
const LONGEST_MOVE: f32 = 2.0;
/// A level is selected by its largest distance. Where that stays over the goal, only places that are at least this
/// share as far off are looked for.
const NEAR_THE_LARGEST: f32 = 0.9;
/// A face of the level is searched only if the descent found it this share of the distance off, or once it has moved.
const SUSPECT: f32 = 0.55;
/// A face's farthest point is found only to within this share of its distance. The next search finds any that is left.
const ROUGHNESS: f64 = 0.1;

/// Where a face of one surface lies on the other.
struct Gap {
    face: u32,
    other_face: u32,
    /// The face's farthest point and the nearest point to that on the other surface, if they are too far apart.
    ends: Option<Box<[DVec3; 2]>>,
}

/// Measures again the gaps for which `is_stale` holds.
fn update(gaps: &mut [Gap], [from, to]: [&Bvh; 2], limit: f64, is_stale: impl Fn(&Gap) -> bool + Sync) {
    gaps.par_chunks_mut(128).for_each(|gaps| {
        let mut gauge = Gauge::new(to);
        for gap in gaps.iter_mut().filter(|gap| is_stale(gap)) {
            gap.ends = gauge.farthest_over(from.triangle(gap.face), limit, ROUGHNESS).map(Box::new);
            gap.other_face = gauge.last_face();
        }
    });
}

/// A point of one surface that was found too far from the other.
#[derive(Clone, Copy)]
enum FarPoint {
    OfSource(Vec3),
    /// Its weights on the level's face, and a face of the source near it.
    OfLevel(Vec3, u32),
}

impl FarPoint {
    /// The weights of the gap's end on a level's face, and the way from there to its end on the source.
    fn gap(self, corners @ [a, b, c]: [Vec3; 3], source: &Bvh) -> (Vec3, Vec3) {
        let at = |weights: Vec3| a * weights.x + b * weights.y + c * weights.z;
        let (weights, on_source) = match self {
            Self::OfSource(point) => (closest_weights(corners, point), point),
            Self::OfLevel(weights, hint) => {
                let point = at(weights).as_dvec3();
                let nearest = source.triangle(source.near_enough(point, hint, 0.0).face);
                (weights, nearest.at(nearest.closest_weights(point)).as_vec3())
            }
        };
        (weights, on_source - at(weights))
    }
}

/// Moves a level's points towards the source.
struct Puller<'a> {
    prepared: &'a PreparedMesh,
    constraints: &'a [VertexConstraint],
    /// The level before any pull.
    mesh: &'a SimplifiedMesh,
    longest_move: f32,
}

impl Puller<'_> {
    /// Pulls each far point in turn to within `reach`, by the corners of its face. Returns the widest gap that it met.
    fn pull(&self, far_points: &[(u32, FarPoint)], reach: f32, positions: &mut [Vec3]) -> f32 {
        let Self { prepared, constraints, mesh, longest_move } = *self;
        let mut widest = 0f32;
        for &(face, far_point) in far_points {
            let points = points_of(mesh, face);
            let (weights, offset) = far_point.gap(points.map(|point| positions[point]), prepared.wedge_mesh.bvh());
            widest = widest.max(offset.length());
            let excess = offset - offset.clamp_length_max(reach);
            let freedoms = points.map(|point| f32::from(may_move(prepared, constraints, &mesh.points[point])));
            let shares = weights * Vec3::from(freedoms);
            for (point, share) in points.into_iter().zip((shares / shares.dot(weights).max(0.2)).to_array()) {
                let start = mesh.points[point].position;
                if share > 0.0 && excess != Vec3::ZERO {
                    let moved = positions[point] + excess * share - start;
                    positions[point] = start + moved.clamp_length_max(longest_move);
                }
            }
        }
        widest
    }
}

fn points_of(mesh: &SimplifiedMesh, face: u32) -> [usize; 3] {
    mesh.faces[face as usize].map(|corner| mesh.corners[corner as usize].point as usize)
}

/// Moves the level's points until it is within `most_distance` of the source, or as near to that as they can get.
/// `exposures` has one entry for each source face, and unseen faces are not pulled in. `probed` has the largest known
/// distance of each face of the level.
pub(super) fn tighten(
    prepared: &PreparedMesh,
    (exposures, constraints): (&[Exposure], &[VertexConstraint]),
    (most_distance, probed): (f32, &[f32]),
    mesh: &mut SimplifiedMesh,
    task: &Task,
) -> Result<(), Cancelled> {
    let mut limit = f64::from(most_distance);
    // A distance that is too small to measure would take very long to check.
    if mesh.faces.is_empty() || limit < good_enough(0.0, 1.0) {
        return Ok(());
    }
    let source = prepared.wedge_mesh.bvh();
    // Each of these two is mostly single-threaded, so run them side by side.
    let (mut level, _) = rayon::join(|| Bvh::new(mesh.surface()), || source.neighbours());
    let corners = |face: u32| mesh.faces[face as usize].map(|corner| mesh.corners[corner as usize]);
    let points_of = |face: u32| points_of(mesh, face);
    let puller = Puller { prepared, constraints, mesh, longest_move: LONGEST_MOVE * most_distance };
    let gaps = |bvh: &Bvh, counts: &dyn Fn(u32) -> bool| -> Vec<_> {
        let faces = bvh.faces_by_place().iter().copied().filter(|&face| counts(face));
        faces.map(|face| Gap { face, other_face: 0, ends: None }).collect()
    };
    let may_show =
        |face: u32| corners(face).iter().any(|corner| exposures[corner.source_point.face as usize] >= Exposure::Fringe);
    let mut of_source = gaps(source, &|face| exposures[face as usize].is_seen());
    let mut of_level = gaps(&level, &may_show);
    let mut positions: Vec<_> = mesh.points.iter().map(|point| point.position).collect();
    // The points of the faces that the last pulls changed.
    let mut are_changed = vec![true; positions.len()];
    let mut far_points = Vec::new();
    let is_suspect = |face: u32| probed[face as usize] >= most_distance * SUSPECT;
    let mut best = (f64::INFINITY, Vec::new());
    for search in 0..SEARCHES {
        task.check()?;
        let is_changed = |face: u32| points_of(face).iter().any(|&point| are_changed[point]);
        rayon::join(
            || update(&mut of_source, [source, &level], limit, |gap| is_changed(gap.other_face)),
            || {
                update(&mut of_level, [&level, source], limit, |gap| {
                    is_changed(gap.face) && (search > 0 || is_suspect(gap.face))
                })
            },
        );
        let ends = || of_source.iter().chain(&of_level).filter_map(|gap| gap.ends.as_deref().copied());
        let distance = ends().map(|[farthest, nearest]| farthest.distance(nearest)).fold(limit, f64::max);
        if distance <= best.0 {
            best = (distance, positions.clone());
        }
        if ends().next().is_none() || search + 1 == SEARCHES {
            break;
        }
        far_points.extend(
            of_source
                .iter()
                .filter_map(|gap| Some((gap.other_face, FarPoint::OfSource(gap.ends.as_ref()?[0].as_vec3())))),
        );
        far_points.extend(of_level.iter().filter_map(|gap| {
            let weights = level.triangle(gap.face).closest_weights(gap.ends.as_ref()?[0]).as_vec3();
            Some((gap.face, FarPoint::OfLevel(weights, gap.other_face)))
        }));
        let before = positions.clone();
        let mut left = 0.0;
        for pull in 0..PULLS_PER_SEARCH {
            // The limit has risen if the goal cannot be met. Pulling for the goal would drag points to and fro.
            let reach = limit as f32 * (WELL_WITHIN - OVERSHOOT / (1 + search + pull) as f32);
            left = puller.pull(&far_points, reach, &mut positions);
        }
        if positions == before {
            break;
        }
        limit = limit.max(f64::from(left * NEAR_THE_LARGEST));
        are_changed.fill(false);
        for points in (0..mesh.faces.len() as u32).map(points_of) {
            if points.iter().any(|&point| positions[point] != before[point]) {
                points.into_iter().for_each(|point| are_changed[point] = true);
            }
        }
        let points = positions.iter().map(|position| position.as_dvec3()).collect();
        level = level.reposed(Surface { points, faces: level.surface().faces.clone() });
    }
    for (point, position) in mesh.points.iter_mut().zip(best.1) {
        point.position = position;
    }
    Ok(())
}
