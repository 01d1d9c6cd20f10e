//! Moves custom shader data, such as wind weights, into channels that FBX importers keep.
//!
//! Unity and Unreal read the first set of vertex colours and eight sets of UVs, and no other attribute.

use lodscope_base::error::Invalid;

use super::transforms::map_primitives;
use super::{Array, Asset, Primitive, Semantic, Stream, srgb_from_linear};

pub const MOST_UV_SETS: u32 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The alpha of the first colour set.
    Alpha,
    /// `count` UV sets starting at `first`, with two numbers in each.
    UvSets {
        first: u32,
        count: u32,
    },
    Nowhere,
}

/// Where each attribute goes, in every level of one chain.
pub struct DataPlaces(pub Vec<(Semantic, Place)>);

impl DataPlaces {
    pub fn new(levels: &[Asset]) -> Self {
        let streams = || {
            let primitives = levels.iter().flat_map(|level| level.placed_primitives().map(|(_, primitive)| primitive));
            primitives.flat_map(Primitive::streams).filter(|stream| stream.morph_target.is_none())
        };
        let rows = |semantic: &Semantic| {
            let arrays: Vec<_> =
                streams().filter(|stream| stream.semantic == *semantic).map(|stream| &stream.array).collect();
            arrays.into_iter().flat_map(|array| array.values.chunks(array.width))
        };
        let is_opaque = |row: &[f32]| row.get(3).is_none_or(|&alpha| alpha == 1.0);
        let mut is_alpha_free = rows(&Semantic::Color(0)).all(is_opaque);
        let uv_sets =
            streams().filter_map(|stream| if let Semantic::Uv(set) = stream.semantic { Some(set + 1) } else { None });
        let mut first = uv_sets.max().unwrap_or(1);
        let mut places = Vec::<(Semantic, Place)>::new();
        for Stream { semantic, array, .. } in streams().filter(|stream| stream.is_shader_data()) {
            if places.iter().any(|known| known.0 == *semantic) {
                continue;
            }
            let is_color = matches!(semantic, Semantic::Color(_));
            let is_one_weight = |row: &[f32]| match *row {
                [weight] => (0.0..=1.0).contains(&weight),
                [red, green, blue, ..] if is_color => is_opaque(row) && green == blue && (green == red || green == 0.0),
                _ => false,
            };
            let count = array.width.div_ceil(2) as u32;
            let place = if is_alpha_free && rows(semantic).all(is_one_weight) {
                is_alpha_free = false;
                Place::Alpha
            } else if first + count <= MOST_UV_SETS {
                first += count;
                Place::UvSets { first: first - count, count }
            } else {
                Place::Nowhere
            };
            places.push((semantic.clone(), place));
        }
        Self(places)
    }

    /// Moves a level's shader data to its places. `v_runs_up` is whether the engine's shaders see a V that runs up the
    /// image.
    pub fn apply(&self, level: &Asset, v_runs_up: bool) -> Result<Asset, Invalid> {
        let moved = |primitive: &Primitive| {
            let mut streams: Vec<_> =
                primitive.streams().iter().filter(|stream| !stream.is_shader_data()).cloned().collect();
            let vertices = || 0..primitive.vertex_count();
            for (semantic, place) in &self.0 {
                let data = primitive.stream(semantic);
                let value =
                    |vertex: usize, at: usize| data.and_then(|array| array.row(vertex).get(at).copied()).unwrap_or(0.0);
                match *place {
                    Place::Alpha => {
                        let colors = primitive.stream(&Semantic::Color(0));
                        let color = |vertex| colors.map_or(glam::Vec3::ONE, |array| array.vec3(vertex));
                        let rows = vertices().map(|vertex| color(vertex).extend(value(vertex, 0)).to_array());
                        streams.retain(|stream| stream.semantic != Semantic::Color(0));
                        streams.push(Stream::new(Semantic::Color(0), Array::from_rows(rows)));
                    }
                    Place::UvSets { first, count } => streams.extend((0..count).map(|set| {
                        let row = |vertex| {
                            let [u, v] = [0, 1].map(|at| value(vertex, 2 * set as usize + at));
                            [u, if v_runs_up { 1.0 - v } else { v }]
                        };
                        Stream::new(Semantic::Uv(first + set), Array::from_rows(vertices().map(row)))
                    })),
                    Place::Nowhere => {}
                }
            }
            primitive.with_geometry(primitive.indices().to_vec(), streams)
        };
        Ok(if self.0.is_empty() { level.clone() } else { level.with_meshes(map_primitives(level, moved)?) })
    }
}

/// Encodes the first colour set as sRGB, which restores the values that an FBX source had.
pub fn with_colors_encoded(level: &Asset) -> Result<Asset, Invalid> {
    let encoded = |stream: &Stream| match stream.semantic {
        Semantic::Color(0) if stream.morph_target.is_none() => {
            let colors = (0..stream.array.rows()).map(|row| stream.array.vec4(row));
            let rows = colors.map(|color| color.truncate().map(srgb_from_linear).extend(color.w).to_array());
            Stream::new(Semantic::Color(0), Array::from_rows(rows))
        }
        _ => stream.clone(),
    };
    let map = |primitive: &Primitive| {
        primitive.with_geometry(primitive.indices().to_vec(), primitive.streams().iter().map(encoded).collect())
    };
    Ok(level.with_meshes(map_primitives(level, map)?))
}
