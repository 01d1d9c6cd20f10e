//! Gives vertices other joints. Where the rest pose is not the pose that they were bound in, they keep its shape.

use glam::{DAffine3, DVec3};
use lodscope_asset::{Array, Asset, Component, Encoding, Joint, Primitive, Semantic, Stream, blend};
use lodscope_base::error::Invalid;
use smallvec::SmallVec;

/// One vertex's joints, each with its weight.
pub(super) type Influences = SmallVec<[(usize, f32); 4]>;

/// For each vertex, with joints by their place in the skin. A vertex with no weight goes with the first.
pub(super) fn influences(primitive: &Primitive) -> Vec<Influences> {
    let sets = primitive.influences();
    let of_vertex = |vertex: usize| {
        let pairs = sets.iter().flat_map(|(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
        let own: Influences =
            pairs.filter(|pair| *pair.1 > 0.0).map(|(&joint, &weight)| (joint as usize, weight)).collect();
        if own.is_empty() { [(0, 1.0)].into_iter().collect() } else { own }
    };
    (0..primitive.vertex_count()).map(of_vertex).collect()
}

/// For each joint, from the mesh's space to the asset's.
pub(super) fn rest_palette(asset: &Asset, joints: &[Joint]) -> Vec<DAffine3> {
    joints.iter().map(|joint| asset.rest_pose().asset_from_node(joint.node) * joint.joint_from_mesh).collect()
}

/// Each joint once and the strongest first, with weights in whole `steps` that sum to 1.
fn tidied(influences: &Influences, steps: f32) -> Influences {
    let mut tidy = Influences::new();
    for &(joint, weight) in influences {
        match tidy.iter_mut().find(|known| known.0 == joint) {
            Some(known) => known.1 += weight,
            None => tidy.push((joint, weight)),
        }
    }
    tidy.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f32 = tidy.iter().map(|own| own.1).sum();
    let rounded = |weight: f32| (weight / total * steps).round();
    let excess = tidy.iter().map(|own| rounded(own.1)).sum::<f32>() - steps;
    for (rank, own) in tidy.iter_mut().enumerate() {
        own.1 = (rounded(own.1) - if rank == 0 { excess } else { 0.0 }) / steps;
    }
    tidy.retain(|own| own.1 > 0.0);
    tidy
}

/// What one of a primitive's joints becomes.
#[derive(Clone, Copy)]
pub(super) struct Successor {
    /// In the new skin.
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

/// There is a successor for each joint of its old skin, or one if it had none.
pub(super) fn rebound(primitive: &Primitive, successors: &[Successor]) -> Result<Primitive, Invalid> {
    let successor = |joint: usize| successors[joint.min(successors.len() - 1)];
    let old = influences(primitive);
    let encoding = primitive.stream(&Semantic::Weights(0)).map_or(Encoding::FLOAT, |weights| weights.encoding);
    // Floats are put on a grid too, which makes their sum exact.
    let steps = if encoding.normalized { encoding.unit() as f32 } else { 65_536.0 };
    let renamed =
        |own: &Influences| tidied(&own.iter().map(|&(joint, weight)| (successor(joint).slot, weight)).collect(), steps);
    let influences: Vec<_> = old.iter().map(renamed).collect();
    // A blend of the joints' own transforms would keep every vertex in place, but it can be too flat to invert.
    let blended = |own: &Influences| blend(own.iter().map(|&(joint, weight)| (successor(joint).new_from_old, weight)));
    let moves: Vec<_> = old.iter().map(|own| blended(own).unwrap_or_default()).collect();
    let is_in_place = |(own, point): (&DAffine3, &glam::Vec3)| {
        own.matrix3.abs_diff_eq(glam::DMat3::IDENTITY, 1e-5)
            && own.translation.length() <= 1e-5 * f64::from(point.length())
    };
    let stays = moves.iter().zip(primitive.positions()).all(is_in_place);

    let others =
        primitive.streams().iter().filter(|own| !matches!(own.semantic, Semantic::Joints(_) | Semantic::Weights(_)));
    let mut streams: Vec<_> =
        others.map(|own| if stays { own.clone() } else { moved(primitive, own, &moves) }).collect();
    let component = if successors.iter().all(|own| own.slot < 256) { Component::U8 } else { Component::U16 };
    for set in 0..influences.iter().map(SmallVec::len).max().unwrap_or(1).div_ceil(4) {
        let rows = |value: fn(&(usize, f32)) -> f32| {
            Array::from_rows(
                influences.iter().map(|own| [0, 1, 2, 3].map(|slot| own.get(set * 4 + slot).map_or(0.0, value))),
            )
        };
        let joints = Array { encoding: Encoding { component, normalized: false }, ..rows(|own| own.0 as f32) };
        streams.push(Stream::new(Semantic::Joints(set as u32), joints));
        streams.push(Stream::new(Semantic::Weights(set as u32), Array { encoding, ..rows(|own| own.1) }));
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
    for (vertex, own) in moves.iter().enumerate() {
        let value = stream.array.vec3(vertex).as_dvec3();
        // A morph of a direction is scaled as the direction is, to bring that back to unit length.
        let direction = |matrix: glam::DMat3| matrix * value / (matrix * base.vec3(vertex).as_dvec3()).length();
        let new = match stream.semantic {
            Semantic::Position if stream.morph_target.is_none() => own.transform_point3(value),
            Semantic::Position => own.transform_vector3(value),
            Semantic::Normal => direction(own.matrix3.inverse().transpose()),
            _ => direction(own.matrix3),
        };
        let row = array.row_mut(vertex);
        Some(new).filter(|new: &DVec3| new.as_vec3().is_finite()).unwrap_or(value).as_vec3().write_to_slice(row);
        if let Some(side) = row.get_mut(3) {
            *side *= own.matrix3.determinant().signum() as f32;
        }
    }
    Stream { array, ..stream.clone() }
}
