//! Final quality: one descent from the source to the last level, under one objective.
//!
//! Points sampled on the source belong to the level's nearest face, and the level's faces are probed against the
//! source. Every step is scored on the few faces that it touches before it is taken. A descent can be recorded as
//! snapshots. A level then starts from a snapshot, goes on to its count or tolerance, and is refined there.
//!
//! After Hoppe, "Progressive meshes" (1996), with the quadrics of Garland and Heckbert (1997) for a first guess.

mod collapse;
mod components;
pub mod error;
pub mod landing;
mod mesh;
mod objective;
pub mod quadric;
pub mod queue;
mod recorder;
mod refine;
mod rounds;
mod start;
mod steering;
mod thinning;
mod trial;

use lodscope_base::cancel::{Cancelled, Task};
pub(super) use mesh::EditMesh;
use objective::Objective;
pub(super) use recorder::Recorder;
use refine::{refine, rescore};
use rounds::Rounds;
pub(super) use steering::steer;

use super::samples::Samples;
use super::sift::sift;
use super::{Budget, PreparedMesh, ReduceRequest};

/// A level is also fitted on the way, at this many times its count. The last and costliest collapses are then judged on
/// a mesh that is already well placed.
pub(super) const FIRST_FIT: f32 = 1.3;
/// How many points each pass of a fit works on. The first passes do the most good.
const POINTS_BY_PASS: [usize; 5] = [2000, 670, 220, 125, 125];
/// A fit makes collapses cheaper, so the descent goes on from a lower tolerance than it had reached.
const TOLERANCE_AFTER_FIT: f32 = 0.75;

/// On the way to a tolerance, the order of the steps under this share of it hardly matters, since all are taken.
const FREE_SHARE: f32 = 0.25;

/// A descent runs in stages, with the samples thinned between them. Each stage keeps this share of the triangles.
const STAGE_SHARE: f32 = 0.4;

/// The count at which a level of `triangles` is first fitted. The faces that leaf cards keep are no part of the way.
pub(super) fn first_fit_triangles(prepared: &PreparedMesh, triangles: usize) -> usize {
    let of_cards = prepared.cards.fewest_triangles().min(triangles);
    of_cards + ((triangles - of_cards) as f32 * FIRST_FIT) as usize
}

/// Descends from the source until the recorder has all its snapshots, or nothing more can be removed.
pub(super) fn record(
    prepared: &PreparedMesh,
    samples: &Samples,
    request: &ReduceRequest,
    recorder: &mut Recorder,
    task: &Task,
) -> Result<(), Cancelled> {
    let floor = request.floor;
    // A ladder in strict order serves levels of any fineness, so it must start from the whole source.
    let knee = recorder.at_tolerance.filter(|_| recorder.free > 0.0);
    let sifted = knee.map(|knee| sift(prepared, samples, request, knee, task)).transpose()?.flatten();
    let is_sifted = sifted.is_some();
    if is_sifted {
        recorder.skip_to_half_the_knee();
    }
    let mut objective = Objective::new(prepared, samples, request);
    let mut mesh = start::start(&objective, sifted);
    for stage in 0.. {
        thinning::thin(&objective, &mut mesh, task)?;
        attach(&mut objective, &mut mesh, stage > 0 || is_sifted, task)?;
        let mut rounds = Rounds::new(&objective, mesh, floor, recorder.free);
        rounds.recorder = Some(&mut *recorder);
        let triangles = ((rounds.drawn as f32 * STAGE_SHARE) as usize).max(floor + 1);
        let is_reached = rounds.run(Budget::by_count(triangles), task)?;
        let drawn = rounds.drawn;
        mesh = rounds.into_mesh();
        if recorder.is_done() {
            break;
        }
        if !is_reached || drawn <= floor + 1 {
            recorder.copy(&mesh, drawn);
            break;
        }
    }
    Ok(())
}

fn attach(objective: &mut Objective, mesh: &mut EditMesh, has_errors: bool, task: &Task) -> Result<(), Cancelled> {
    objective.attach(mesh);
    if has_errors { rescore(objective, mesh, task) } else { task.check() }
}

/// Reduces to the request's budget and refines. Returns the compacted mesh, and whether it reached the budget.
pub(super) fn descend(
    prepared: &PreparedMesh,
    samples: &Samples,
    start: Option<EditMesh>,
    request: &ReduceRequest,
    task: &Task,
) -> Result<(EditMesh, bool), Cancelled> {
    let ReduceRequest { budget, floor, .. } = *request;
    let wanted = budget.triangles;
    let floor = floor.max(wanted * 19 / 20).min(wanted.saturating_sub(2).max(floor));
    let mut objective = Objective::new(prepared, samples, request);
    let has_start = start.is_some();
    let mut mesh = start.unwrap_or_else(|| start::start(&objective, None));
    let first = Budget {
        triangles: first_fit_triangles(prepared, wanted),
        tolerance: budget.tolerance / f64::from(FIRST_FIT),
        ..budget
    };
    let free_cost = if budget.tolerance.is_finite() && wanted <= request.floor {
        budget.tolerance as f32 * FREE_SHARE
    } else {
        0.0
    };
    for stage in 0.. {
        let drawn = objective.drawn(&mesh);
        // A snapshot lies up to one step above the count that it was taken for.
        let is_near = drawn <= first.triangles + first.triangles / 64;
        // Do not thin before the last steps, so that they are judged on all their stage's samples.
        if !is_near || drawn <= wanted {
            thinning::thin(&objective, &mut mesh, task)?;
        }
        attach(&mut objective, &mut mesh, stage > 0 || has_start, task)?;
        if is_near {
            break;
        }
        mesh.tolerance *= if stage == 0 { TOLERANCE_AFTER_FIT } else { 1.0 };
        let mut rounds = Rounds::new(&objective, mesh, floor, free_cost);
        let is_far = rounds.drawn > 3 * first.triangles;
        let stage_end = if is_far { (rounds.drawn as f32 * STAGE_SHARE) as usize } else { 0 };
        let is_reached = rounds.run(Budget { triangles: first.triangles.max(stage_end), ..first }, task)?;
        let is_done = !is_reached || rounds.drawn > stage_end || rounds.drawn <= first.triangles;
        mesh = rounds.into_mesh();
        if is_done {
            break;
        }
    }
    let mut is_reached = true;
    if objective.drawn(&mesh) > wanted {
        refine(&objective, &mut mesh, &POINTS_BY_PASS[..1], task)?;
        mesh.tolerance *= TOLERANCE_AFTER_FIT;
        let mut rounds = Rounds::new(&objective, mesh, floor, 0.0);
        is_reached = rounds.run(budget, task)?;
        mesh = rounds.into_mesh();
    }
    refine(&objective, &mut mesh, &POINTS_BY_PASS, task)?;
    Ok((mesh, is_reached))
}
