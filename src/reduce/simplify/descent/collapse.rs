//! What it costs to collapse one edge, and where its point then goes.

use glam::Vec3;
use smallvec::SmallVec;

use super::mesh::{Change, EditMesh, Line, Move};
use super::objective::{NO_ERROR, Objective};
use super::trial::{Trial, area_normal};
use crate::simplify::constraint::ERROR_PER_PINNED_LENGTH;

/// A collapse's worst distance is seldom under this many times its quadric's RMS distance.
const WORST_PER_RMS: f32 = 2.0;
/// Points with more faces than this shade badly, and make every trial near them slow.
const MAX_VALENCE: usize = 18;
/// A border that bends by less is straight, to within rounding.
const STRAIGHT_RAD: f32 = 2e-4;
/// Another placement is tried only if the last one cost at most this many times the tolerance.
const NEAR_MISS: f32 = 1.2;
/// What it costs to pinch a tube shut, as a share of its length there.
const PINCH_COST: f32 = 0.15;
/// The cosine of 25°. A face that is turned less than that from a tube's cross-section is not part of its wall.
const ACROSS_TUBE: f32 = 0.9;
/// A step that is forbidden now may be allowed once its neighbours change, so it is retried at this many times the
/// tolerance.
pub(super) const RETRY: f32 = 1.5;

/// Where the quadric would put a point that is free to go anywhere.
fn optimum(mesh: &EditMesh, [a, b]: [u32; 2]) -> Vec3 {
    let quadric = mesh.quadrics[a as usize].plus(&mesh.quadrics[b as usize]);
    let [from, to] = [mesh.position(a), mesh.position(b)];
    let middle = from.midpoint(to);
    middle + (quadric.minimum(middle.as_dvec3()).as_vec3() - middle).clamp_length_max(from.distance(to))
}

/// An estimate of a collapse's cost from the quadrics alone, which is seldom too high. None if both ends are locked.
pub(super) fn guess(objective: &Objective, mesh: &EditMesh, ends @ [a, b]: [u32; 2], growth: f32) -> Option<f32> {
    let points = [mesh.point(a), mesh.point(b)];
    if points.iter().all(|point| point.is_locked) {
        return None;
    }
    // On a flat area, where every collapse is free, short edges go first. Otherwise one point would swallow all the
    // others.
    let tie_breaker = points[0].position.distance(points[1].position) * 1e-4;
    let rms = mesh.quadrics[a as usize].plus(&mesh.quadrics[b as usize]).rms(optimum(mesh, ends).as_dvec3()) as f32;
    let weight = objective.weight(points[0]).min(objective.weight(points[1]));
    Some((rms * WORST_PER_RMS * weight + tie_breaker).max(mesh.edge_cost(ends) * growth))
}

/// The collapse and its cost if that is within the mesh's tolerance, or else the tolerance at which to try again.
pub(super) fn try_collapse(trial: &mut Trial, ends @ [a, b]: [u32; 2]) -> Result<(f32, Change), f32> {
    let Trial { objective, mesh, .. } = *trial;
    let shared = mesh.faces_between(a, b);
    let penalty = penalty(mesh, ends, &shared) * objective.weight(mesh.point(a)).max(objective.weight(mesh.point(b)));
    if penalty > mesh.tolerance {
        return Err(penalty.min(mesh.tolerance * 2.0));
    }
    let saved = shared.len();
    let mut least = f32::INFINITY;
    for (gone, kept, position) in placements(objective, mesh, ends) {
        if lay_out(trial, [gone, kept], position, &shared).is_none() {
            continue;
        }
        let Some(sampled) = trial.score(least.min(mesh.tolerance * 4.0)) else { continue };
        let before = trial.error_before();
        let mut cost = sampled.cost(&before, saved);
        if cost <= mesh.tolerance {
            cost = (sampled + trial.probe()).cost(&before, saved);
        }
        if cost <= mesh.tolerance {
            return Ok((cost, trial.change()));
        }
        least = least.min(cost);
        if cost > mesh.tolerance * NEAR_MISS {
            return Err(least);
        }
    }
    Err(if least.is_finite() { least } else { mesh.tolerance * RETRY })
}

/// The ways to collapse an edge, as (removed end, kept end, new position), the likeliest first. A border point stays on
/// its border.
fn placements(objective: &Objective, mesh: &EditMesh, ends @ [a, b]: [u32; 2]) -> SmallVec<[(u32, u32, Vec3); 3]> {
    let lines = [mesh.lines(a), mesh.lines(b)];
    let points = [mesh.point(a), mesh.point(b)];
    let homes = points.map(|point| objective.home(point));
    // An open edge that was left by removing hidden faces is not a border, and may move freely.
    let is_on_border = |end: usize| homes[end].on_border && lines[end].iter().any(|line| line.is_open);
    let may_go = |end: usize| {
        let is_along = |is_open: bool| lines[end].contains(&Line { to: ends[1 - end], is_open });
        // A seam point may collapse onto another seam, since a thin UV island can only go by zipping its two sides
        // together.
        let may_leave = lines[end].is_empty() || !lines[1 - end].is_empty();
        // A pinned border may lose a point where it is straight, or where the crack would be too small to see.
        let leaves_no_crack = || {
            let spans: SmallVec<[_; 4]> =
                lines[end].iter().map(|line| mesh.position(line.to) - points[end].position).collect();
            let is_straight = matches!(spans[..], [u, v] if (u.normalize() + v.normalize()).length() < STRAIGHT_RAD);
            (is_straight && !objective.has_motion())
                || spans.iter().all(|span| span.length() * ERROR_PER_PINNED_LENGTH <= mesh.tolerance)
        };
        !points[end].is_locked
            && (!points[end].is_pinned || leaves_no_crack())
            && if is_on_border(end) { is_along(true) } else { may_leave }
            && (!homes[end].on_fold || is_along(false))
    };
    let quadric = mesh.quadrics[a as usize].plus(&mesh.quadrics[b as usize]);
    let is_a_better = quadric.rms(points[0].position.as_dvec3()) < quadric.rms(points[1].position.as_dvec3());
    let removable_ends = if is_a_better { [1, 0] } else { [0, 1] }.into_iter().filter(|&end| may_go(end));
    let mut options: SmallVec<_> =
        removable_ends.map(|end| (ends[end], ends[1 - end], points[1 - end].position)).collect();
    let Some(&(gone, kept, _)) = options.first() else { return options };
    // Hidden geometry keeps its original vertices, so that it cannot poke out through what hides it.
    if points.iter().any(|point| objective.is_fixed(point)) || points.iter().all(|point| !point.is_seen) {
        return options;
    }
    if !(0..2).any(|end| is_on_border(end) || homes[end].on_fold) {
        let is_free = lines.iter().all(SmallVec::is_empty);
        let best = optimum(mesh, ends);
        // If the optimum is no better, the kept point stays exactly where it is.
        let is_better =
            quadric.rms(best.as_dvec3()) + f64::from(NO_ERROR) < quadric.rms(mesh.position(kept).as_dvec3());
        options.insert(usize::from(!(is_free && is_better)), (gone, kept, best));
    } else if options.len() == 2 {
        options.insert(1, (gone, kept, points[0].position.midpoint(points[1].position)));
    }
    options
}

/// The cost of a collapse's change to the topology or the valence, which distance does not show.
fn penalty(mesh: &EditMesh, [a, b]: [u32; 2], shared: &[u32]) -> f32 {
    let around_a = mesh.neighbours(a);
    let around_b = mesh.neighbours(b);
    let common = around_a.iter().filter(|point| around_b.contains(point)).count();
    let [faces_a, faces_b] = [a, b].map(|end| mesh.point(end).faces.len());
    let reach = || {
        let distances = around_a.iter().chain(&around_b).map(|&point| mesh.position(point).distance(mesh.position(a)));
        distances.fold(0.0, f32::max)
    };
    let is_tetrahedron = faces_a == 3 && faces_b == 3 && around_a.len() == 3 && around_b.len() == 3;
    if is_tetrahedron {
        reach() * PINCH_COST
    } else if common > shared.len() {
        // The collapse pinches a tube shut. By distance alone, a whole rope would go for the cost of its radius.
        let is_on_tube = |point: &&u32| {
            around_b.contains(point) && !shared.iter().any(|&face| mesh.face(face).topology.points.contains(point))
        };
        let lengths = around_a.iter().filter(is_on_tube).map(|&third| tube_length(mesh, [a, b, third]));
        lengths.fold(0.0, f32::max) * PINCH_COST
    } else if faces_a + faces_b - 2 * shared.len() > MAX_VALENCE.max(faces_a).max(faces_b) {
        reach() * 0.01
    } else {
        0.0
    }
}

/// How far a tube's wall reaches from the first of three points that go round it. A hole through a plate is a tube
/// too, and is short however large the plate's faces are.
fn tube_length(mesh: &EditMesh, ring @ [a, b, _]: [u32; 3]) -> f32 {
    let ring = ring.map(|point| mesh.position(point));
    let axis = area_normal(ring).normalize_or_zero();
    let faces = mesh.point(a).faces.iter().chain(&mesh.point(b).faces);
    let faces = faces.map(|&face| mesh.positions(&mesh.face(face).topology));
    let wall = faces.filter(|&face| area_normal(face).normalize_or_zero().dot(axis).abs() < ACROSS_TUBE);
    wall.flatten().chain(ring).map(|point| point.distance(ring[0])).fold(0.0, f32::max)
}

/// Sets the trial's edit to a collapse. None if a corner would move to a place where its part's deformation is unknown.
fn lay_out(trial: &mut Trial, [gone, kept]: [u32; 2], to: Vec3, shared: &[u32]) -> Option<()> {
    let Trial { objective, mesh, .. } = *trial;
    // The removed faces tell which corners and normals of the two ends merge.
    let merge = |&face: &u32| {
        let topology = &mesh.face(face).topology;
        [gone, kept].map(|end| topology.turned(end)[0]).map(|at| (topology.corners[at], topology.normals[at]))
    };
    let merges: SmallVec<[_; 2]> = shared.iter().map(merge).collect();
    let mut moved = Move { point: kept, to, absorbed: Some(gone), anchors: SmallVec::new() };
    trial.clear();
    trial.edit.removed.extend_from_slice(shared);
    for end in [gone, kept] {
        for &face in mesh.point(end).faces.iter().filter(|face| !shared.contains(face)) {
            let mut topology = mesh.face(face).topology;
            let at = topology.turned(end)[0];
            let mut needs_anchor = to != mesh.position(kept);
            if end == gone {
                topology.points[at] = kept;
                if let Some([_, other]) = merges.iter().find(|[at_gone, _]| at_gone.1 == topology.normals[at]) {
                    topology.normals[at] = other.1;
                }
                if let Some([_, other]) = merges.iter().find(|[at_gone, _]| at_gone.0 == topology.corners[at]) {
                    topology.corners[at] = other.0;
                } else {
                    let part = objective.wedge_mesh.part_at(mesh.anchors[topology.corners[at] as usize]);
                    needs_anchor = objective.wedge_mesh.may_carry(part, mesh.point(kept).home).then_some(true)?;
                }
            }
            let corner = topology.corners[at];
            if needs_anchor && moved.anchors.iter().all(|known| known.0 != corner) {
                moved.anchors.push((corner, mesh.anchors[corner as usize]));
            }
            trial.edit.changed.push((face, topology));
        }
    }
    trial.edit.moved = Some(moved);
    Some(())
}
