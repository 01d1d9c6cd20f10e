//! Final quality: one descent from the source to the last level, under one objective.
//!
//! Points sampled on the source belong to the level's nearest face, and the level's own faces are probed against the
//! source. Every step is scored on the few faces that it touches before it is taken. The descent stops at a count or at
//! a tolerance, is refined there, and can go on from that state to the next level.
//!
//! After Hoppe, "Progressive meshes" (1996), with the quadrics of Garland and Heckbert (1997) for a first guess.

mod collapse;
mod components;
pub mod error;
mod mesh;
mod objective;
pub mod quadric;
pub mod queue;
mod refine;
mod rounds;
mod thinning;
mod trial;

use lodscope_base::cancel::{Cancelled, Task};
pub(super) use mesh::EditMesh;
use objective::Objective;
use refine::{refine, rescore};
use rounds::{Rounds, Stop};

use super::samples::Samples;
use super::{PreparedMesh, ReduceRequest};

/// A level is also fitted on the way, at this many times its count. The last and costliest collapses are then judged on
/// a mesh that is already well placed.
const FIRST_FIT: f32 = 1.3;
/// How many points each pass of a fit works on. The first passes do the most good.
const POINTS_BY_PASS: [usize; 5] = [2000, 670, 220, 125, 125];
/// A fit makes collapses cheaper, so the descent goes on from a lower tolerance than it had reached.
const TOLERANCE_AFTER_FIT: f32 = 0.75;

/// The compacted mesh, and whether it got to where it was asked to.
pub(super) fn descend(
    prepared: &PreparedMesh,
    samples: &Samples,
    start: Option<&EditMesh>,
    request: &ReduceRequest,
    task: &Task,
) -> Result<(EditMesh, bool), Cancelled> {
    let ReduceRequest { wanted, floor, tolerance, .. } = *request;
    let floor = floor.max(wanted * 19 / 20).min(wanted.saturating_sub(2).max(floor));
    let mut objective = Objective::new(prepared, samples, request);
    let mut mesh = start.cloned().unwrap_or_else(|| objective.whole_mesh(request.is_dropped));
    mesh.tolerance *= TOLERANCE_AFTER_FIT;
    let first = Stop { triangles: (wanted as f32 * FIRST_FIT) as usize, floor, tolerance: tolerance / FIRST_FIT };
    // By stages, between which the samples are thinned.
    for stage in 0.. {
        thinning::thin(&mut mesh, samples);
        objective.attach(&mut mesh);
        if stage > 0 || start.is_some() {
            rescore(&objective, &mut mesh);
        }
        let mut rounds = Rounds::new(&objective, mesh);
        let stage_end = if rounds.drawn > 3 * first.triangles { rounds.drawn * 2 / 5 } else { 0 };
        let is_reached = rounds.run(Stop { triangles: first.triangles.max(stage_end), ..first }, task)?;
        let is_done = !is_reached || rounds.drawn > stage_end || rounds.drawn <= first.triangles;
        mesh = rounds.mesh.compacted();
        if is_done {
            break;
        }
    }
    refine(&objective, &mut mesh, &POINTS_BY_PASS[..1], task)?;

    mesh.tolerance *= TOLERANCE_AFTER_FIT;
    let mut rounds = Rounds::new(&objective, mesh);
    let is_reached = rounds.run(Stop { triangles: wanted, floor, tolerance }, task)?;
    let mut mesh = rounds.mesh.compacted();
    refine(&objective, &mut mesh, &POINTS_BY_PASS, task)?;
    Ok((mesh, is_reached))
}
