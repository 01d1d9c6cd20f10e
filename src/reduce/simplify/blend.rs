//! Interpolates vertex values between the source's vertices.

use glam::Vec3;
use lodscope_asset::{Primitive, Semantic, Stream};
use smallvec::SmallVec;

/// Three vertices of a primitive, and how much of each to take.
#[derive(Clone, Copy)]
pub(crate) struct Mix {
    pub rows: [usize; 3],
    pub weights: Vec3,
}

impl Mix {
    pub(crate) fn strongest(&self) -> usize {
        self.rows[self.weights.max_position()]
    }

    pub(crate) fn is_one_vertex(&self) -> bool {
        self.weights.max_element() >= 1.0
    }

    /// The interpolated value of a stream. Not for joints, weights or labels.
    pub(crate) fn of(&self, stream: &Stream) -> SmallVec<[f32; 4]> {
        let array = &stream.array;
        let mut value = SmallVec::from_slice(array.row(self.strongest()));
        if self.is_one_vertex() {
            return value;
        }
        let is_direction =
            matches!(stream.semantic, Semantic::Normal | Semantic::Tangent) && stream.morph_target.is_none();
        let [a, b, c] = self.rows.map(|row| array.row(row));
        // A tangent's fourth component is a sign, and is not interpolated.
        for i in 0..if is_direction { 3 } else { array.width } {
            let mixed = a[i] + (b[i] - a[i]) * self.weights.y + (c[i] - a[i]) * self.weights.z;
            value[i] = mixed.max(a[i].min(b[i]).min(c[i])).min(a[i].max(b[i]).max(c[i]));
        }
        if is_direction {
            Vec3::from_slice(&value).normalize_or(array.vec3(self.strongest())).write_to_slice(&mut value);
        }
        value
    }

    /// Up to `most` of the strongest joints, padded to four for each set, with weights that still sum to 1 when stored.
    pub(crate) fn influences(&self, primitive: &Primitive, most: usize) -> Vec<(f32, f32)> {
        let sets = primitive.influences();
        let mut all: Vec<(f32, f32)> = Vec::new();
        for (row, share) in self.rows.into_iter().zip(self.weights.to_array()) {
            for (&joint, weight) in
                sets.iter().flat_map(|(joints, weights)| joints.row(row).iter().zip(weights.row(row)))
            {
                match all.iter_mut().find(|known| known.0 == joint) {
                    Some(known) => known.1 += weight * share,
                    None => all.push((joint, weight * share)),
                }
            }
        }
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(most);
        all.resize(sets.len() * 4, (0.0, 0.0));
        let total = all.iter().map(|influence| influence.1).sum::<f32>().max(f32::MIN_POSITIVE);
        // Float weights are rounded to a grid too, which makes their sum exact.
        let steps = sets.first().map(|set| set.1.encoding.unit() as f32).filter(|&unit| unit > 1.0).unwrap_or(65_536.0);
        for influence in all.iter_mut() {
            influence.1 = (influence.1 / total * steps).round();
        }
        let excess = all.iter().map(|influence| influence.1).sum::<f32>() - steps;
        for strongest in all.iter_mut().take(1) {
            strongest.1 -= excess;
        }
        all.into_iter().map(|(joint, weight)| if weight > 0.0 { (joint, weight / steps) } else { (0.0, 0.0) }).collect()
    }

    /// Writes [`Self::influences`] to a vertex of `to`, which has the same streams as `from`.
    pub(crate) fn set_influences(&self, from: &Primitive, most: usize, to: &mut Primitive, vertex: usize) {
        let influences = self.influences(from, most);
        for (slot, stream) in from.streams().iter().enumerate() {
            if let Semantic::Joints(set) | Semantic::Weights(set) = stream.semantic
                && let Some(four) = influences.as_chunks::<4>().0.get(set as usize)
            {
                let is_joints = stream.semantic == Semantic::Joints(set);
                to.set(slot, vertex, &four.map(|(joint, weight)| if is_joints { joint } else { weight }));
            }
        }
    }
}

/// Limits each vertex to `most` joints, and drops the sets of four that this empties.
pub fn limit_influences(primitive: &Primitive, most: usize) -> Primitive {
    let mut limited = primitive.clone();
    for vertex in 0..primitive.vertex_count() {
        Mix { rows: [vertex; 3], weights: Vec3::X }.set_influences(primitive, most, &mut limited, vertex);
    }
    limited.without(
        |semantic| matches!(*semantic, Semantic::Joints(set) | Semantic::Weights(set) if set as usize * 4 >= most),
    )
}
