//! Moves points and flips edges where that lowers the objective, the worst places first.

use glam::{Mat3, Vec3};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::closest_weights;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::error::{Energy, FaceError, Probes};
use super::mesh::{Change, EditMesh, FaceTopology, Move};
use super::objective::Objective;
use super::queue::Claims;
use super::trial::{Trial, area_normal, at};
use crate::simplify::contrast::noticed_per_squared;

/// Keeps a point from running off along the surface, where moving changes next to nothing.
const DAMPING: f32 = 0.003;
/// An error that grows with a distance, and not with its square, is infinitely stiff at zero. So a distance is taken to
/// be at least this share of the tolerance.
const SOFTENING: f32 = 0.1;

/// Runs one pass for each entry of `passes`, on that many of the points whose faces have the most error.
pub(super) fn refine(
    objective: &Objective,
    mesh: &mut EditMesh,
    passes: &[usize],
    task: &Task,
) -> Result<(), Cancelled> {
    let mut claims = Claims::new(mesh.faces.len());
    for &most_points in passes {
        // Any remaining error is rounding.
        if mesh.tolerance < 1e-5 {
            break;
        }
        task.check()?;
        find_worst_points(objective, mesh, most_points * 3 / 2);
        let errors: Vec<_> = mesh
            .faces
            .par_iter()
            .map(|face| if face.topology.is_alive { objective.error_of(mesh, face) } else { FaceError::default() })
            .collect();
        let point_errors = mesh
            .points
            .iter()
            .filter(|point| !point.faces.is_empty())
            .map(|point| point.distance * objective.weight(point));
        let worst =
            point_errors.fold(errors.iter().map(|error| error.worst_squared).fold(0.0, f32::max).sqrt(), f32::max);
        let worst = worst.max(mesh.tolerance * 0.3);
        let energy = Energy::new(mesh.tolerance, worst);
        let energy_of = |point: u32| {
            let vertex = mesh.point(point);
            let mut error: FaceError = vertex.faces.iter().map(|&face| errors[face as usize]).sum();
            error.add_distance((vertex.distance * objective.weight(vertex)).powi(2));
            (!vertex.is_hub() && !vertex.faces.is_empty() && vertex.is_seen).then(|| (-energy.of(&error), point))
        };
        let mut ranked: Vec<_> = (0..mesh.points.len() as u32).into_par_iter().filter_map(energy_of).collect();
        if ranked.len() > most_points {
            ranked.select_nth_unstable_by(most_points, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            ranked.truncate(most_points);
        }
        let mut points: Vec<_> = ranked.into_iter().map(|entry| entry.1).collect();
        points.sort_unstable();
        let baseline = Baseline { energy, worst };
        for_each_point(objective, mesh, &mut claims, &points, task, |trial, point| try_move(trial, point, baseline))?;
        for_each_point(objective, mesh, &mut claims, &points, task, |trial, point| {
            try_flips(trial, point, &points, baseline)
        })?;
    }
    Ok(())
}

/// The largest distance may lie between a face's probes. On the `most` worst faces, searches for it and moves the last
/// probe there.
fn find_worst_points(objective: &Objective, mesh: &mut EditMesh, most: usize) {
    const STEPS: usize = 5;
    let errors: Vec<_> =
        mesh.faces.par_iter().map(|face| objective.error_of(mesh, face).worst_squared.sqrt()).collect();
    let mut suspects: Vec<_> = (0..errors.len()).collect();
    if suspects.len() > most {
        suspects.select_nth_unstable_by(most, |&a, &b| errors[b].total_cmp(&errors[a]).then(a.cmp(&b)));
        suspects.truncate(most);
        suspects.sort_unstable();
    }
    suspects.retain(|&index| !mesh.faces[index].topology.is_searched);
    let search = |&index: &usize| {
        let face = &mesh.faces[index];
        let positions = mesh.positions(&face.topology);
        let mut probes = face.probes;
        let mut hint = probes.hints[0];
        let mut enough =
            (errors[index] / objective.face_weight(mesh, &face.topology)).max(mesh.tolerance * Probes::NEAR);
        for (v, w) in (0..STEPS).flat_map(|v| (0..STEPS.min(STEPS + 1 - v)).map(move |w| (v, w))).skip(1) {
            let weights = Vec3::new((STEPS - v - w) as f32, v as f32, w as f32) / STEPS as f32;
            let found = objective.wedge_mesh.bvh().near_enough(at(positions, weights).as_dvec3(), hint, enough.into());
            hint = found.face;
            if found.distance as f32 > enough {
                enough = found.distance as f32;
                probes.distances[3] = enough;
                probes.hints[3] = hint;
                probes.movable_weights = weights;
            }
        }
        probes
    };
    let found: Vec<_> = suspects.par_iter().map(search).collect();
    for (index, probes) in suspects.into_iter().zip(found) {
        mesh.faces[index].probes = probes;
        mesh.faces[index].topology.is_searched = true;
    }
}

/// Scores every face again, after its samples or their weights have changed.
pub(super) fn rescore(objective: &Objective, mesh: &mut EditMesh, task: &Task) -> Result<(), Cancelled> {
    let score = |trial: &mut Trial, face: u32| {
        trial.clear();
        trial.edit.changed.push((face, mesh.face(face).topology));
        task.check().ok().and_then(|()| trial.score(f32::INFINITY)).unwrap_or_default()
    };
    let errors: Vec<_> =
        (0..mesh.faces.len() as u32).into_par_iter().map_init(|| Trial::new(objective, mesh), score).collect();
    for (face, error) in mesh.faces.iter_mut().zip(errors) {
        face.error = error;
    }
    task.check()
}

/// Runs `improve` on `points`, in parallel rounds of points that share no face. It may change only the faces round its
/// point.
fn for_each_point(
    objective: &Objective,
    mesh: &mut EditMesh,
    claims: &mut Claims,
    points: &[u32],
    task: &Task,
    improve: impl Fn(&mut Trial, u32) -> SmallVec<[Change; 1]> + Sync,
) -> Result<(), Cancelled> {
    let mut waiting = points.to_vec();
    while !waiting.is_empty() {
        task.check()?;
        claims.next_round();
        let chosen: Vec<_>;
        (chosen, waiting) = waiting.iter().partition(|&&point| claims.claim(mesh.point(point).faces.iter().copied()));
        let chunk = |points: &[u32]| {
            let mut trial = Trial::new(objective, mesh);
            points
                .iter()
                .filter(|&&point| !mesh.point(point).is_hub())
                .flat_map(|&point| improve(&mut trial, point))
                .collect::<Vec<_>>()
        };
        let changes: Vec<_> = chosen.par_chunks(16).map(chunk).collect();
        for change in changes.into_iter().flatten() {
            // Two flips of one round can make the same edge. A flip's new edge is from its second corner to its third.
            let [_, from, to] = change.changed[0].1.topology.points;
            if change.moved.is_some() || mesh.faces_between(from, to).is_empty() {
                mesh.commit(change);
            }
        }
    }
    Ok(())
}

/// The standard that an edit is judged by.
#[derive(Clone, Copy)]
struct Baseline {
    energy: Energy,
    /// The level's largest distance, which no edit may exceed.
    worst: f32,
}

/// The trial's edit, if it lowers the energy by more than 1%.
fn if_better(trial: &mut Trial, Baseline { energy, worst }: Baseline) -> Option<Change> {
    let is_better =
        |error: FaceError, before: f64| error.worst_squared <= worst * worst && energy.of(&error) < before * 0.99;
    let sampled = trial.score(worst)?;
    let before = energy.of(&trial.error_before());
    (is_better(sampled, before) && is_better(sampled + trial.probe(), before)).then(|| trial.change())
}

/// The directions in which a point may move, as matrix columns. On a border they lead towards its neighbours on the
/// border, which keeps a straight border straight and a flat one flat.
fn freedom(objective: &Objective, mesh: &EditMesh, point: u32) -> Option<Mat3> {
    let vertex = mesh.point(point);
    let lines = mesh.lines(point);
    let home = objective.home(vertex);
    match lines[..] {
        _ if objective.is_fixed(vertex) => None,
        _ if !(home.on_fold || home.on_border && lines.iter().any(|line| line.is_open)) => Some(Mat3::IDENTITY),
        [first, second] => {
            let [u, v] = [first, second].map(|line| (mesh.position(line.to) - vertex.position).normalize_or_zero());
            // The bend is magnified, but not so much that the rounding in a straight line becomes a direction.
            Some(Mat3::from_cols((u - v).normalize_or_zero(), (u + v) / (u + v).length().max(0.05), Vec3::ZERO))
        }
        _ => None,
    }
}

/// Newton's step for one point, assuming that each distance changes only along its own direction. Also returns the
/// share of the stiffness that comes from the worst distances.
fn newton_step(
    objective: &Objective,
    mesh: &EditMesh,
    point: u32,
    Baseline { energy, worst }: Baseline,
) -> Option<(Vec3, f32)> {
    let freedom = freedom(objective, mesh, point)?;
    let mut hessian = Mat3::ZERO;
    let mut gradient = Vec3::ZERO;
    let mut stiffnesses = [0.0; 2];
    // Scale the weights so that the worst distance is the unit of length.
    let unit = f64::from(worst).powi(2);
    let [color, surface] = [energy.color, energy.surface].map(|weight| (weight * unit) as f32);
    let peak = (energy.peak * unit.powi(4)) as f32;
    // `offset` leads from the level to the source, and `share` is how much of the point's move reaches there.
    let mut pull = |offset: Vec3, normal: Vec3, share: f32, weight: f32, mean: f32| {
        let distance = offset.length();
        let along = if distance > 1e-8 { offset / distance * share } else { normal * share };
        let steep = peak * (distance * weight / worst).powi(6) * weight * weight;
        hessian += Mat3::from_cols(along * along.x, along * along.y, along * along.z) * (56.0 * steep + 2.0 * mean);
        gradient += along * distance * (8.0 * steep + 2.0 * mean);
        stiffnesses[0] += 56.0 * steep * share * share;
        stiffnesses[1] += 2.0 * mean * share * share;
    };
    let to_source = |from: Vec3, hint: u32| {
        let face = objective.wedge_mesh.bvh().triangle(hint);
        face.at(face.closest_weights(from.as_dvec3())).as_vec3() - from
    };
    let vertex = mesh.point(point);
    let least_squared = (mesh.tolerance * SOFTENING).powi(2);
    for face in vertex.faces.iter().map(|&face| mesh.face(face)) {
        let positions = mesh.positions(&face.topology);
        let corner = face.topology.turned(point)[0];
        let normal = area_normal(positions).normalize_or_zero();
        for sample in face.samples.iter().map(|&id| &objective.active[id as usize]) {
            let weights = closest_weights(positions, sample.position);
            let (offset, share) = (sample.position - at(positions, weights), weights.to_array()[corner]);
            let squared = offset.length_squared() + least_squared;
            let parallax =
                0.5 * sample.contrast.per_uv * objective.charts.list[sample.chart as usize].uv_per_length.powi(2);
            let of_texture = sample.area * parallax * noticed_per_squared(parallax * squared);
            let of_lines = (sample.outline + sample.seam) / squared.sqrt();
            pull(offset, normal, share, sample.weight, sample.area * surface + color * 0.5 * (of_texture + of_lines));
            let rise = -offset.dot(sample.facing);
            let of_crossing = if sample.layer.harm > 0.0 { sample.layer.error(rise) } else { 0.0 };
            if of_crossing > 0.0 {
                let excess = sample.layer.excess(rise);
                let stiffness = color * 0.5 * of_crossing / (excess * excess).max(least_squared);
                pull(sample.facing * -excess, normal, share, 0.0, stiffness);
            }
        }
        let weight = objective.face_weight(mesh, &face.topology);
        for (probe, weights) in face.probes.weights().into_iter().enumerate() {
            if weights[corner] > 0.0 && face.probes.distances[probe] * weight > 0.4 * worst {
                pull(to_source(at(positions, weights), face.probes.hints[probe]), normal, weights[corner], weight, 0.0);
            }
        }
    }
    if vertex.distance * objective.weight(vertex) > 0.4 * worst {
        let hint = mesh.face(vertex.faces[0]).probes.hints[3];
        let nearest = objective.wedge_mesh.bvh().near_enough(vertex.position.as_dvec3(), hint, 0.0).face;
        pull(to_source(vertex.position, nearest), Vec3::ZERO, 1.0, objective.weight(vertex), 0.0);
    }
    let scale = (hessian.x_axis.x + hessian.y_axis.y + hessian.z_axis.z).recip();
    let damped = freedom.transpose() * hessian * scale * freedom + Mat3::IDENTITY * DAMPING;
    let step = freedom * (damped.inverse() * (freedom.transpose() * gradient * scale));
    step.is_finite().then_some((step, stiffnesses[0] / (stiffnesses[0] + stiffnesses[1])))
}

fn try_move(trial: &mut Trial, point: u32, baseline: Baseline) -> SmallVec<[Change; 1]> {
    let Trial { objective, mesh, .. } = *trial;
    let Some((step, peak_share)) = newton_step(objective, mesh, point, baseline) else { return SmallVec::new() };
    let mut moved = Move { point, to: Vec3::ZERO, absorbed: None, anchors: SmallVec::new() };
    trial.clear();
    for &face in &mesh.point(point).faces {
        let topology = mesh.face(face).topology;
        let corner = topology.corners[topology.turned(point)[0]];
        trial.edit.changed.push((face, topology));
        if moved.anchors.iter().all(|known| known.0 != corner) {
            moved.anchors.push((corner, mesh.anchors[corner as usize]));
        }
    }
    // Newton's step falls well short on the eighth-power term, so the first try is longer.
    let strides = [1.0 + peak_share, 0.4].into_iter().filter(|stride| step.length() * stride > baseline.worst * 0.01);
    let mut attempt = |stride: f32| {
        trial.edit.moved = Some(Move { to: mesh.position(point) + step * stride, ..moved.clone() });
        if_better(trial, baseline)
    };
    strides.into_iter().find_map(&mut attempt).into_iter().collect()
}

/// Tries flipping each edge at `point`. An edge between two `listed` points is left to the lower one.
fn try_flips(trial: &mut Trial, point: u32, listed: &[u32], baseline: Baseline) -> SmallVec<[Change; 1]> {
    let mut changes = SmallVec::<[Change; 1]>::new();
    for other in trial.mesh.neighbours(point) {
        let is_free = |face: u32| changes.iter().all(|change| change.changed.iter().all(|changed| changed.0 != face));
        if (other > point || listed.binary_search(&other).is_err())
            && lay_out_flip(trial, [point, other]).is_some()
            && trial.edit.old_faces().all(is_free)
        {
            changes.extend(if_better(trial, baseline));
        }
    }
    changes
}

/// Sets the trial's edit to an edge flip. None for an edge that is a seam, a border or hard.
fn lay_out_flip(trial: &mut Trial, [a, b]: [u32; 2]) -> Option<()> {
    let mesh = trial.mesh;
    let [first, second] = mesh.faces_between(a, b)[..] else { return None };
    let corners = |face: u32, start: u32| {
        let topology = &mesh.face(face).topology;
        topology.turned(start).map(|at| (topology.points[at], topology.corners[at], topology.normals[at]))
    };
    let (left, right) = if corners(first, a)[1].0 == b { (first, second) } else { (second, first) };
    let [from, to, c] = corners(left, a);
    let [back_from, back_to, d] = corners(right, b);
    let are_facets = [left, right].map(|face| mesh.face(face).topology.is_facet);
    let is_smooth = (from, to) == (back_to, back_from);
    let is_between_facets = are_facets == [true; 2] && (from.1, to.1) == (back_to.1, back_from.1);
    let is_possible = (is_smooth || is_between_facets)
        && c.0 != d.0
        && ![a, b].iter().all(|&end| mesh.point(end).is_locked)
        && [b, c.0, d.0].iter().all(|&point| !mesh.point(point).is_hub())
        && mesh.faces_between(c.0, d.0).is_empty();
    let topology = |face: u32, corners: [(u32, u32, Vec3); 3]| FaceTopology {
        points: corners.map(|corner| corner.0),
        corners: corners.map(|corner| corner.1),
        normals: corners.map(|corner| corner.2),
        edge_costs: [0.0; 3],
        ..mesh.face(face).topology
    };
    trial.clear();
    is_possible.then(|| {
        trial.edit.changed.extend([(left, topology(left, [from, d, c])), (right, topology(right, [d, to, c]))])
    })
}
