//! Carries what only a game's own shader reads, such as weights in the wind, over to a rebaked level.

use lodscope_asset::{Array, Asset, AssetBuilder, Posed, Semantic, Stream};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Bvh;

use crate::welded::largest_placements;

/// Gives each vertex the shader data of the nearest point of the source. `bvh` is built over the source's rest pose.
/// Labels are left out, since a new face would span several.
pub fn with_shader_data(level: &Asset, source: &Asset, bvh: &Bvh) -> Result<Asset, Invalid> {
    let mut kinds = Vec::<(&Semantic, usize)>::new();
    let mut primitives = Vec::new();
    let mut faces = 0;
    for posed in source.posed(source.rest_pose()) {
        let is_carried =
            |stream: &&Stream| stream.is_shader_data() && stream.morph_target.is_none() && !stream.is_label();
        for stream in posed.primitive.streams().iter().filter(is_carried) {
            if kinds.iter().all(|kind| *kind.0 != stream.semantic) {
                kinds.push((&stream.semantic, stream.array.width));
            }
        }
        primitives.push((faces, posed.primitive, posed.is_mirrored()));
        faces += posed.primitive.faces().len();
    }
    if kinds.is_empty() {
        return Ok(level.clone());
    }
    let mut builder = AssetBuilder::from(level);
    for (placement, _) in largest_placements(level) {
        for primitive in
            builder.meshes[placement.mesh].primitives.iter_mut().filter(|primitive| !primitive.faces().is_empty())
        {
            let points = Posed::new(level.scene(), &placement, primitive, level.rest_pose()).positions();
            let nearest = |&point| {
                let face = bvh.nearest(point, 0).face;
                let (first, source_primitive, is_mirrored) =
                    primitives[primitives.partition_point(|entry| entry.0 <= face as usize) - 1];
                let [a, b, c] = source_primitive.faces()[face as usize - first];
                (
                    source_primitive,
                    if is_mirrored { [a, c, b] } else { [a, b, c] },
                    bvh.triangle(face).closest_weights(point).as_vec3(),
                )
            };
            let nearest: Vec<_> = points.iter().map(nearest).collect();
            let mut streams = primitive.streams().to_vec();
            // Colour sets are numbered with no gap, and the first is in the texture already.
            let is_lacking = |semantic: &Semantic| primitive.stream(semantic).is_none();
            if kinds.iter().any(|kind| matches!(kind.0, Semantic::Color(_))) && is_lacking(&Semantic::Color(0)) {
                streams.push(Stream::new(Semantic::Color(0), Array::from_rows(vec![[1.0; 3]; points.len()])));
            }
            // Primitives with a kept material already have these streams.
            for &(semantic, width) in kinds.iter().filter(|kind| is_lacking(kind.0)) {
                let values = nearest.iter().flat_map(|(source_primitive, face, weights)| {
                    let array = source_primitive.stream(semantic);
                    let value = move |vertex: u32, at: usize| {
                        array.and_then(|array| array.row(vertex as usize).get(at).copied()).unwrap_or(0.0)
                    };
                    (0..width).map(move |at| weights.dot(face.map(|vertex| value(vertex, at)).into()))
                });
                let is_color = matches!(semantic, Semantic::Color(_));
                let values = values.map(|value| if is_color { value.clamp(0.0, 1.0) } else { value }).collect();
                streams.push(Stream::new(
                    semantic.clone(),
                    Array { values, width, encoding: lodscope_asset::Encoding::FLOAT },
                ));
            }
            *primitive = primitive.with_geometry(primitive.indices().to_vec(), streams)?;
        }
    }
    builder.finish()
}
