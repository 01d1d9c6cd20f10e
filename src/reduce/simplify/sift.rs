//! Rids a very dense source of the vertices that make no difference, before a ladder's descent begins.
//!
//! The descent would take the same collapses first, in several times the time and the memory. So meshopt takes them,
//! away from seams and borders. Its estimate is no bound, so the result is checked against the source's samples.

use lodscope_base::cancel::{Cancelled, Task};
use meshopt::SimplifyVertex;
use rayon::prelude::*;

use super::preview::{IndexedLod, simplify_in_quarters};
use super::projection::Projection;
use super::samples::{Sample, Samples};
use super::{PreparedMesh, ReduceRequest, SimplifyOptions};

/// A source with more faces is sifted.
const MOST_FACES_UNSIFTED: usize = 250_000;
/// Sifting leaves at least this many faces, which the descent is quick on.
const FEWEST_FACES: usize = 50_000;
/// meshopt stops at this share of the error allowed, since its worst true error is several times its estimate.
const ESTIMATE_PER_ERROR: f32 = 0.2;
/// Multipliers on Preview's weights for normals, UVs, colours and motion. They make each count about as much as it does
/// in the descent on a busy material.
const EMPHASIS: [f32; 4] = [6.0, 30.0, 1.0, 1.0];
/// Each try after the first keeps the places where the one before strayed.
const TRIES: usize = 3;
/// How far from a sample its face is looked for, as a share of the diagonal.
const REACH: f32 = 0.01;

pub(super) struct Sifted {
    pub lod: IndexedLod,
    /// For each sample, the face that it lies on.
    pub owners: Vec<Option<u32>>,
}

/// Leaves no sample farther off than `most_error`, which is a share of the diagonal. None if the source is not dense
/// enough for that to pay, or if it did not succeed.
pub(super) fn sift(
    prepared: &PreparedMesh,
    samples: &Samples,
    request: &ReduceRequest,
    most_error: f32,
    task: &Task,
) -> Result<Option<Sifted>, Cancelled> {
    let wedge_mesh = &prepared.wedge_mesh;
    let ReduceRequest { floor, constraints, options, .. } = *request;
    if wedge_mesh.faces.len() <= MOST_FACES_UNSIFTED {
        return Ok(None);
    }
    let is_held = |id: usize| {
        let position = &wedge_mesh.positions[id];
        position.on_seam() || position.on_border || constraints[id].lock.is_some() || constraints[id].weight > 1.0
    };
    let lock = |is_locked| if is_locked { SimplifyVertex::Lock } else { SimplifyVertex::None };
    let mut flags = Vec::from_iter(wedge_mesh.wedges.iter().map(|wedge| lock(is_held(wedge.position_id as usize))));
    let is_kept = |face: u32| request.descends_from(wedge_mesh, samples, face);
    let mut whole = IndexedLod::whole(wedge_mesh);
    whole.faces.clear();
    for (&wedges, face) in wedge_mesh.faces.iter().zip(0..) {
        if is_kept(face) {
            whole.faces.push(wedges);
        } else {
            wedges.into_iter().for_each(|wedge| flags[wedge as usize] = SimplifyVertex::Lock);
        }
    }
    let attribute_weights = std::array::from_fn(|kind| options.attribute_weights[kind] * EMPHASIS[kind]);
    let options = SimplifyOptions { attribute_weights, ..options.clone() };
    for _ in 0..TRIES {
        task.check()?;
        let limit = most_error * ESTIMATE_PER_ERROR;
        let faces = simplify_in_quarters(prepared, &options, &whole, &flags, floor.max(FEWEST_FACES), limit);
        let lod = IndexedLod { faces, position_id_of: whole.position_id_of.clone() };
        task.check()?;
        // A face with no area has no side for its samples to be on.
        let counts = |sample: &Sample| is_kept(sample.source_face) && sample.facing != glam::Vec3::ZERO;
        let owners = Projection::new(prepared, &lod.reduced(wedge_mesh), REACH)
            .owners(&samples.list, |sample| Some(sample).filter(|sample| counts(sample)));
        let is_off_source = |&face: &[u32; 3]| {
            let (middle, near) = (wedge_mesh.triangle(face).centroid(), wedge_mesh.source_point(face[0]).face);
            wedge_mesh.bvh().near_enough(middle, near, most_error.into()).distance > most_error.into()
        };
        let are_off_source: Vec<_> = lod.faces.par_iter().map(is_off_source).collect();
        let has_strayed = |(sample, owner): &(&Sample, &Option<u32>)| {
            let is_far = |face: u32| {
                let squared =
                    wedge_mesh.triangle(lod.faces[face as usize]).distance_squared(sample.position.as_dvec3());
                are_off_source[face as usize] || squared > f64::from(most_error).powi(2)
            };
            counts(sample) && owner.is_none_or(is_far)
        };
        let strays: Vec<_> =
            samples.list.par_iter().zip(&owners).filter(has_strayed).map(|stray| stray.0.source_face).collect();
        if strays.is_empty() {
            return Ok(Some(Sifted { lod, owners }));
        }
        for wedge in strays.into_iter().flat_map(|face| wedge_mesh.faces[face as usize]) {
            flags[wedge as usize] = SimplifyVertex::Lock;
        }
    }
    Ok(None)
}
