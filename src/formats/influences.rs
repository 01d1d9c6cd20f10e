//! Skin weights as vertex streams.

use lodscope_asset::{Array, Component, Encoding, Semantic, Stream};

/// `vertices` has each vertex's joints and weights, the strongest first and summing to one. `max_influences` is the
/// longest list.
pub(crate) fn influence_streams(vertices: &[Vec<(usize, f64)>], max_influences: usize) -> Vec<Stream> {
    let set = |set: usize| {
        let slots =
            move |weights: &Vec<_>| [0, 1, 2, 3].map(|slot| weights.get(set * 4 + slot).copied().unwrap_or((0, 0.0)));
        let rows = || vertices.iter().map(slots);
        let joints = Array::from_rows(rows().map(|row| row.map(|(joint, _)| joint as f32)));
        let joints = Array { encoding: Encoding { component: Component::U16, normalized: false }, ..joints };
        let weights = Array::from_rows(rows().map(|row| row.map(|(_, weight)| weight as f32)));
        [Stream::new(Semantic::Joints(set as u32), joints), Stream::new(Semantic::Weights(set as u32), weights)]
    };
    (0..max_influences.div_ceil(4).max(1)).flat_map(set).collect()
}
