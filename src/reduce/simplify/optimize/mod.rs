//! Final quality. Quadrics minimise a mean, but switch distances hang on the maximum, so here every collapse is
//! measured before it is made, and the result is then fitted to the source.
//!
//! Points sampled on the source belong to the level's nearest face, and the level's own faces are probed against the
//! source. Every change is tried on the few faces that it touches, scored on those, and kept or undone. The changes are
//! made on one thread, with work capped by count, so the result is the same anywhere.

mod collapse;
mod edit;
mod fit;
mod mesh;
mod quadric;
mod samples;
mod score;
mod source_charts;

use collapse::Collapser;
use mesh::EditMesh;
pub(crate) use source_charts::SourceCharts;

use super::constraint::likeliest_stop_reason;
use super::simplified_mesh::SimplifiedMesh;
use super::{PreparedMesh, Quality, ReduceRequest, StopReason};
use crate::base::cancel::{Cancelled, Task};

/// Searching the whole source for missed errors is what takes the time. This many faces are searched for each level.
const SEARCHED_FACES: usize = 100_000;
const MAX_SEARCHES: usize = 4;
/// Below this many faces, a fit on the way down takes no time that anybody would notice.
const FEW_FACES: usize = 4000;

/// Collapses `start` to the wanted count, with a light fit. [`refine`] finishes it, while the next level goes on.
pub(crate) fn collapse(
    prepared: &PreparedMesh,
    start: &SimplifiedMesh,
    request: &ReduceRequest,
    task: &Task,
) -> Result<(SimplifiedMesh, Option<StopReason>), Cancelled> {
    if start.drawn(&prepared.wedge_mesh) <= request.wanted {
        return Ok((start.clone(), None));
    }
    let mut mesh = EditMesh::new(prepared, start, Quality::Final, request);
    let mut collapser = Collapser::new(&mut mesh, request);
    // Fitting on the way lets the last and costliest collapses be judged on a mesh that is already well placed.
    for share in [1.3, 1.0].into_iter().skip(usize::from(request.wanted >= FEW_FACES)) {
        collapser.collapse_to(&mut mesh, (request.wanted as f32 * share) as usize, task)?;
        mesh.probe_all();
        mesh.fit(2, 0.6, task)?;
        collapser.relax();
    }
    let reduced = mesh.reduced();
    let held_by = (mesh.drawn > request.wanted).then(|| {
        likeliest_stop_reason(&prepared.wedge_mesh, request.constraints, reduced.points.iter().map(|point| point.home))
    });
    Ok((reduced, held_by))
}

/// Fits the worst places of a level, and moves triangles there from where they are least needed.
pub(crate) fn refine(
    prepared: &PreparedMesh,
    start: &SimplifiedMesh,
    made_at: Quality,
    request: &ReduceRequest,
    task: &Task,
) -> Result<SimplifiedMesh, Cancelled> {
    let mut mesh = EditMesh::new(prepared, start, made_at, request);
    let mut collapser = Collapser::new(&mut mesh, request);
    mesh.probe_all();
    collapser.relax();
    let wanted = mesh.drawn.max(request.wanted);
    let mut best = (f32::INFINITY, start.clone());
    let mut remember = |mesh: &EditMesh, doubt: f32| {
        if mesh.drawn <= wanted && mesh.worst() * doubt < best.0 {
            best = (mesh.worst() * doubt, mesh.reduced());
        }
    };
    for searches_left in (0..(SEARCHED_FACES / prepared.wedge_mesh.faces.len()).clamp(1, MAX_SEARCHES)).rev() {
        mesh.sample_where_far(task)?;
        mesh.fit(3, 0.7, task)?;
        remember(&mesh, 1.0);
        // Preview's error is in a few places that are far worse than the rest, so there is more to move.
        for _ in 0..if made_at == Quality::Final { 3 } else { 8 } {
            let before = mesh.worst();
            let added = mesh.split_worst();
            collapser.add_points(&mesh, &added);
            collapser.collapse_to(&mut mesh, wanted, task)?;
            mesh.fit(3, 0.7, task)?;
            if searches_left == 0 {
                // No search will check this figure, which may be too low by a little.
                remember(&mesh, 1.03);
            }
            if mesh.worst() > before * 0.99 {
                break;
            }
        }
    }
    Ok(best.1)
}
