//! Leaves each face only as many samples as it needs, so that a coarse level is as quick to make as it is small.

use glam::Vec3;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::closest_weights;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::mesh::{EditFace, EditMesh, SampleRef};
use super::objective::Objective;
use super::trial::at;
use crate::simplify::samples::Sample;

/// A face keeps this many samples for its area, and about as many for its lines, its layers and its extremes.
const PICKS: usize = 4;

/// Thins each face's samples and renumbers them. The kept samples take on the weight of the dropped ones.
pub(super) fn thin(objective: &Objective, mesh: &mut EditMesh, task: &Task) -> Result<(), Cancelled> {
    let of_face = |face| if task.check().is_ok() { thinned(objective, mesh, face) } else { SmallVec::new() };
    let kept: Vec<_> = mesh.faces.par_iter().with_min_len(256).map(of_face).collect();
    task.check()?;
    let mut all = Vec::new();
    for (face, kept) in mesh.faces.iter_mut().zip(kept) {
        face.samples = (all.len() as u32..).take(kept.len()).collect();
        all.extend(kept);
    }
    mesh.samples = all.into();
    Ok(())
}

fn thinned(objective: &Objective, mesh: &EditMesh, face: &EditFace) -> SmallVec<[SampleRef; 4]> {
    let refs = face.samples.iter().map(|&id| mesh.samples[id as usize]);
    if face.samples.len() <= 2 * PICKS + 2 {
        return refs.collect();
    }
    let all: Vec<Sample> = refs.clone().map(|sample| sample.resolve(objective.samples)).collect();
    let mut gains = vec![None::<[f32; 3]>; all.len()];
    // Systematic sampling: each pick stands for an equal share of the total.
    let weights: [fn(&Sample) -> f32; 3] =
        [|sample| sample.area, |sample| sample.outline + sample.seam, |sample| sample.layer.harm];
    for (kind, (weight_of, picks)) in weights.into_iter().zip([PICKS, PICKS - 1, PICKS - 1]).enumerate() {
        let share = all.iter().map(weight_of).sum::<f32>() / picks as f32;
        let mut sum = 0.5;
        for (gain, weight) in gains.iter_mut().zip(all.iter().map(weight_of)).filter(|entry| entry.1 > 0.0) {
            sum += weight / share;
            let picked = sum as u32 as f32;
            sum -= picked;
            if picked > 0.0 {
                gain.get_or_insert_default()[kind] = picked * share / weight;
            }
        }
    }
    // Also keep the sample that is farthest in its worst pose, and the one nearest to each corner. Without them a
    // spike could go unnoticed.
    let positions = mesh.positions(&face.topology);
    let corners = face.topology.corners.map(|corner| &mesh.features[corner as usize * objective.width()..]);
    let extremes = |sample: &Sample| {
        let weights = closest_weights(positions, sample.position);
        let nearness = Vec3::from(positions.map(|corner| -corner.distance_squared(sample.position)));
        let widening = objective.widening_on((sample.source_face, sample.position), corners, weights);
        (nearness.extend((at(positions, weights).distance(sample.position) + widening) * sample.weight), weights)
    };
    let extremes: Vec<_> = all.iter().map(extremes).collect();
    for kind in 0..4 {
        let best = (0..all.len()).max_by(|&a, &b| extremes[a].0[kind].total_cmp(&extremes[b].0[kind]));
        if let Some(best) = best.filter(|&best| kind == 3 || extremes[best].1[kind] > 0.8) {
            gains[best].get_or_insert_default();
        }
    }
    let scaled = |(sample, gains): (SampleRef, Option<[f32; 3]>)| {
        gains.map(|[area, line, layer]| SampleRef {
            id: sample.id,
            area_gain: sample.area_gain * area,
            line_gain: sample.line_gain * line,
            layer_gain: sample.layer_gain * layer,
        })
    };
    refs.zip(gains).filter_map(scaled).collect()
}
