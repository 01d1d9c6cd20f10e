//! Rebinds vertices to other joints. The rest pose keeps its shape, even where it differs from the bind pose.

use glam::{DAffine3, DVec3};
use lodscope_asset::{Array, Asset, Component, Encoding, Joint, Primitive, Semantic, Stream, blend};
use lodscope_base::error::Invalid;
use smallvec::SmallVec;

/// One vertex's joints, each with its weight.
pub(super) type Influences = SmallVec<[(usize, f32); 4]>;

/// Each vertex's influences, with joints by their index in the skin. A vertex with no weight follows the first joint.
pub(super) fn influences(primitive: &Primitive) -> Vec<Influences> {
    let sets = primitive.influences();
    let of_vertex = |vertex: usize| {
        let pairs = sets.iter().flat_map(|(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
        let weighted: Influences =
            pairs.filter(|pair| *pair.1 > 0.0).map(|(&joint, &weight)| (joint as usize, weight)).collect();
        if weighted.is_empty() { [(0, 1.0)].into_iter().collect() } else { weighted }
    };
    (0..primitive.vertex_count()).map(of_vertex).collect()
}

/// For each joint, its skinning transform in the rest pose: from the mesh's space to the asset's.
pub(super) fn rest_palette(asset: &Asset, joints: &[Joint]) -> Vec<DAffine3> {
    joints.iter().map(|joint| asset.rest_pose().asset_from_node(joint.node) * joint.joint_from_mesh).collect()
}

/// Merges repeated joints, sorts the strongest first, and rounds the weights to multiples of 1 / `steps` that sum to 1.
fn normalized(influences: &Influences, steps: f32) -> Influences {
    let mut merged = Influences::new();
    for &(joint, weight) in influences {
        match merged.iter_mut().find(|known| known.0 == joint) {
            Some(known) => known.1 += weight,
            None => merged.push((joint, weight)),
        }
    }
    merged.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f32 = merged.iter().map(|influence| influence.1).sum();
    let rounded = |weight: f32| (weight / total * steps).round();
    let excess = merged.iter().map(|influence| rounded(influence.1)).sum::<f32>() - steps;
    for (rank, influence) in merged.iter_mut().enumerate() {
        influence.1 = (rounded(influence.1) - if rank == 0 { excess } else { 0.0 }) / steps;
    }
    merged.retain(|influence| influence.1 > 0.0);
    merged
}

/// What one of a primitive's joints becomes.
#[derive(Clone, Copy)]
pub(super) struct Successor {
    /// The joint's index in the new skin.
    pub slot: usize,
    /// Moves a vertex so that the new joint takes it to where the old one did, in the rest pose.
    pub new_from_old: DAffine3,
}

impl Successor {
    /// `old` is the old joint's entry of a [`rest_palette`], and `palette` is the new skin's.
    pub(super) fn new(old: DAffine3, palette: &[DAffine3], slot: usize) -> Self {
        Self { slot, new_from_old: Some(palette[slot].inverse() * old).filter(DAffine3::is_finite).unwrap_or_default() }
    }
}

/// Rebinds a primitive. `successors` has one entry for each joint of its old skin, or just one if it had no skin.
pub(super) fn rebound(primitive: &Primitive, successors: &[Successor]) -> Result<Primitive, Invalid> {
    let successor = |joint: usize| successors[joint.min(successors.len() - 1)];
    let old = influences(primitive);
    let encoding = primitive.stream(&Semantic::Weights(0)).map_or(Encoding::FLOAT, |weights| weights.encoding);
    // Float weights are rounded to a grid too, which makes their sum exact.
    let steps = if encoding.normalized { encoding.unit() as f32 } else { 65_536.0 };
    let renamed = |of_vertex: &Influences| {
        normalized(&of_vertex.iter().map(|&(joint, weight)| (successor(joint).slot, weight)).collect(), steps)
    };
    let influences: Vec<_> = old.iter().map(renamed).collect();
    // Inverting the blend of the new joints' transforms would keep every vertex in place, but that blend can be
    // singular.
    let blended = |of_vertex: &Influences| {
        blend(of_vertex.iter().map(|&(joint, weight)| (successor(joint).new_from_old, weight)))
    };
    let moves: Vec<_> = old.iter().map(|of_vertex| blended(of_vertex).unwrap_or_default()).collect();
    let is_in_place = |(transform, point): (&DAffine3, &glam::Vec3)| {
        transform.matrix3.abs_diff_eq(glam::DMat3::IDENTITY, 1e-5)
            && transform.translation.length() <= 1e-5 * f64::from(point.length())
    };
    let stays = moves.iter().zip(primitive.positions()).all(is_in_place);

    let others = primitive
        .streams()
        .iter()
        .filter(|stream| !matches!(stream.semantic, Semantic::Joints(_) | Semantic::Weights(_)));
    let mut streams: Vec<_> =
        others.map(|stream| if stays { stream.clone() } else { moved(primitive, stream, &moves) }).collect();
    let component = if successors.iter().all(|next| next.slot < 256) { Component::U8 } else { Component::U16 };
    for set in 0..influences.iter().map(SmallVec::len).max().unwrap_or(1).div_ceil(4) {
        let rows = |value: fn(&(usize, f32)) -> f32| {
            Array::from_rows(
                influences
                    .iter()
                    .map(|of_vertex| [0, 1, 2, 3].map(|slot| of_vertex.get(set * 4 + slot).map_or(0.0, value))),
            )
        };
        let joints =
            Array { encoding: Encoding { component, normalized: false }, ..rows(|influence| influence.0 as f32) };
        streams.push(Stream::new(Semantic::Joints(set as u32), joints));
        streams.push(Stream::new(Semantic::Weights(set as u32), Array { encoding, ..rows(|influence| influence.1) }));
    }
    let indices = match primitive.faces() {
        faces @ [_, ..] if successors[0].new_from_old.matrix3.determinant() < 0.0 => {
            faces.iter().flat_map(|&[a, b, c]| [a, c, b]).collect()
        }
        _ => primitive.indices().to_vec(),
    };
    primitive.with_geometry(indices, streams)
}

/// One of a primitive's streams, with each vertex moved by a transform of its own.
fn moved(primitive: &Primitive, stream: &Stream, moves: &[DAffine3]) -> Stream {
    let is_spatial = matches!(stream.semantic, Semantic::Position | Semantic::Normal | Semantic::Tangent);
    let Some(base) = primitive.stream(&stream.semantic).filter(|_| is_spatial) else { return stream.clone() };
    let mut array = Array { encoding: Encoding::FLOAT, ..stream.array.clone() };
    for (vertex, transform) in moves.iter().enumerate() {
        let value = stream.array.vec3(vertex).as_dvec3();
        // A direction's morph delta is scaled by the same factor that normalises the direction.
        let direction = |matrix: glam::DMat3| matrix * value / (matrix * base.vec3(vertex).as_dvec3()).length();
        let new = match stream.semantic {
            Semantic::Position if stream.morph_target.is_none() => transform.transform_point3(value),
            Semantic::Position => transform.transform_vector3(value),
            Semantic::Normal => direction(transform.matrix3.inverse().transpose()),
            _ => direction(transform.matrix3),
        };
        let row = array.row_mut(vertex);
        Some(new).filter(|new: &DVec3| new.as_vec3().is_finite()).unwrap_or(value).as_vec3().write_to_slice(row);
        if let Some(side) = row.get_mut(3) {
            *side *= transform.matrix3.determinant().signum() as f32;
        }
    }
    Stream { array, ..stream.clone() }
}
