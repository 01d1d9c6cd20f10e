//! Preview quality: meshopt, steered by passes. It only removes vertices, and answers while a slider moves.

mod costs;
mod indexed_lod;
mod junctions;
mod overhangs;
mod pass;
mod rounds;
mod thin_parts;
mod unfold;

pub(crate) use costs::ErrorEstimates;
pub(crate) use indexed_lod::IndexedLod;
use lodscope_base::cancel::{Cancelled, Task};
pub(crate) use pass::simplify_in_quarters;
pub use pass::vertex_data;
use rounds::Rounds;

use super::{PreparedMesh, ReduceRequest, StopReason};

/// The most attempts at a count. Instances or the triangle floor can make the first one miss.
const MAX_TRIES: usize = 10;

/// Reduces `start` to the request's count of drawn triangles.
pub(crate) fn reduce(
    prepared: &PreparedMesh,
    start: &IndexedLod,
    request: &ReduceRequest,
    task: &Task,
) -> Result<(IndexedLod, Option<StopReason>), Cancelled> {
    let wanted = request.budget.triangles;
    let faces = (start.faces.len() as f64 * wanted as f64 / start.drawn(&prepared.wedge_mesh) as f64) as usize;
    let holds = thin_parts::holds(prepared, request.costs.curvatures(prepared), faces);
    let first = search(prepared, start, request, (faces, &holds), task)?;
    let of_lost = thin_parts::holds_of_lost_pieces(prepared, [start, &first.0], faces);
    if of_lost.is_empty() {
        return Ok(first);
    }
    let second = search(prepared, start, request, (faces, &[holds, of_lost].concat()), task)?;
    Ok(if second.1.is_none() { second } else { first })
}

/// meshopt counts a mesh once however often it is drawn, and a collapse can take more faces than were asked for, so
/// this searches for the right target, starting from `faces`. The positions `holds` are locked.
fn search(
    prepared: &PreparedMesh,
    start: &IndexedLod,
    request: &ReduceRequest,
    (faces, holds): (usize, &[u32]),
    task: &Task,
) -> Result<(IndexedLod, Option<StopReason>), Cancelled> {
    let wedge_mesh = &prepared.wedge_mesh;
    let (wanted, floor) = (request.budget.triangles, request.floor);
    let count = |mesh: &IndexedLod| mesh.drawn(wedge_mesh);
    let mut constraints = request.constraints.to_vec();
    for &position_id in holds {
        constraints[position_id as usize].lock.get_or_insert(StopReason::Topology);
    }
    let request = &ReduceRequest { constraints: &constraints, ..*request };
    let rounds = Rounds::new(prepared, request);
    let mut too_few = 0;
    let mut too_many = start.faces.len();
    let mut target = faces;
    let mut best = start.clone();
    let miss = |drawn: usize| (drawn > wanted || drawn * 10 < wanted * 7, drawn.abs_diff(wanted));
    for _ in 0..MAX_TRIES {
        if too_few + 1 >= too_many {
            break;
        }
        target = target.clamp(too_few + 1, too_many - 1);
        let (mut mesh, held_by) = rounds.run(start, target, task)?;
        unfold::unfold(wedge_mesh, request.constraints, &mut mesh);
        overhangs::remove_overhangs(wedge_mesh, request.constraints, &mut mesh);
        let drawn = count(&mesh);
        if held_by.is_some() && drawn > wanted {
            return Ok((mesh, held_by));
        }
        if drawn >= floor && miss(drawn) < miss(count(&best)) {
            best = mesh;
        }
        if drawn > wanted {
            too_many = target;
        } else if drawn < floor || (drawn + 2) * 20 < wanted * 19 {
            too_few = target;
        } else {
            break;
        }
        // Each face is drawn at least once, so this step is always long enough.
        let stepped = (target + wanted).saturating_sub(drawn);
        target = if too_few < stepped && stepped < too_many { stepped } else { too_few.midpoint(too_many) };
    }
    Ok((best, None))
}
