//! Sketches a level while Feature angle or Seam penalty is being dragged.
//!
//! A whole descent is too slow for that. So only the last collapses of a recorded one are made again, since they decide
//! most of what is seen. They go by their recorded costs, scaled for the new settings. Only the larger faces keep their
//! samples: there a collapse that keeps the shape can still smear the shading or the texture over many pixels.

use foldhash::HashSet;
use lodscope_base::cancel::{Cancelled, Task};

use super::mesh::{EditFace, EditMesh, EditPoint};
use super::objective::Objective;
use super::rounds::Rounds;
use super::trial::area_normal;
use crate::simplify::samples::{Samples, feature_weight};
use crate::simplify::{PreparedMesh, ReduceRequest, SimplifyOptions};

/// Reduces `start` to the request's count. `end` is where the descent with the options `recorded` had about that count.
pub(crate) fn steer(
    prepared: &PreparedMesh,
    (samples, recorded): (&Samples, &SimplifyOptions),
    [start, end]: [&EditMesh; 2],
    request: &ReduceRequest,
    task: &Task,
) -> Result<EditMesh, Cancelled> {
    let mut objective = Objective::new(prepared, samples, request);
    objective.is_sketch = true;
    let component = |point: &EditPoint| objective.home(point).component;
    let components = HashSet::from_iter(end.points.iter().map(component));
    let stays = |face: &&EditFace| components.contains(&component(start.point(face.topology.points[0])));
    let area = |face: &EditFace| area_normal(start.positions(&face.topology)).length();
    let mean_area = start.faces.iter().map(area).sum::<f32>() / start.faces.len() as f32;
    let mut kept = Vec::new();
    let sketched = |face: &EditFace| {
        let (samples, error) =
            if area(face) > mean_area { (&face.samples[..], face.error) } else { Default::default() };
        let ids = (kept.len() as u32..).take(samples.len()).collect();
        kept.extend(samples.iter().map(|&id| start.samples[id as usize]));
        EditFace { samples: ids, error, ..*face }
    };
    let mut mesh = start.with_faces(start.faces.iter().filter(stays).map(sketched).collect());
    mesh.samples = kept.into();
    objective.attach(&mut mesh);

    let gain = |point: &EditPoint| {
        let home = objective.home(point);
        let weight = |options: &SimplifyOptions| {
            feature_weight(options, [home].into_iter())
                * if home.on_seam() { options.seam_gain().min(1.0) } else { 1.0 }
        };
        weight(request.options) / weight(recorded)
    };
    let gains = Vec::from_iter(mesh.points.iter().map(gain));
    for (point, gain) in mesh.points.iter_mut().zip(&gains) {
        point.weight *= gain;
    }
    for topology in mesh.faces.iter_mut().map(|face| &mut face.topology) {
        let [a, b, c] = topology.points.map(|point| gains[point as usize]);
        for (cost, gain) in topology.edge_costs.iter_mut().zip([a.min(b), b.min(c), c.min(a)]) {
            *cost *= gain;
        }
    }
    let mut rounds = Rounds::new(&objective, mesh, request.floor, end.tolerance);
    rounds.run(request.budget, task)?;
    Ok(rounds.into_mesh())
}
