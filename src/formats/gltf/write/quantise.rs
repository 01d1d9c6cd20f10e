//! Rounds vertices to a precision that compresses well. This is the only loss in a compressed GLB.
//!
//! Positions and UVs stay floats, on a grid whose step is a power of two. Integers would need a scale on each node and
//! each map, which a game's shaders and scripts would then see.

use lodscope_asset::{Array, Asset, AssetBuilder, Component, Encoding, Primitive, Semantic, Stream};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

use super::packed::{DIRECTION, octahedral};

/// Grid steps along an asset's longest side, and across a mesh's UVs: the usual 14 and 12 bits.
const POSITION_STEPS: f64 = 16_384.0;
const UV_STEPS: f64 = 4096.0;
/// An assumed lightmap size, since no material gives one.
const LIKELY_LIGHTMAP_PX: f64 = 4096.0;
const UNIT_BYTE: Encoding = Encoding { component: Component::U8, normalized: true };

/// `longest_side` is that of the chain's source, so that all its levels share a grid. With None, positions stay exact.
pub fn quantised(asset: &Asset, longest_side: Option<f64>) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    let meshes = builder.meshes.iter_mut().zip(largest_scales(asset));
    // Collision shapes and their like are not drawn, and stay as they are.
    for (mesh, scale) in meshes.filter(|(_, scale)| *scale > 0.0) {
        let position_step = longest_side.map(|side| power_of_two_near(side / scale / POSITION_STEPS));
        for primitive in mesh.primitives.iter_mut().filter(|primitive| !primitive.indices().is_empty()) {
            let round =
                |stream: &Stream| Stream { array: rounded(stream, primitive, asset, position_step), ..stream.clone() };
            let streams = primitive.streams().iter().map(round).collect();
            *primitive = ordered_for_compression(&primitive.with_geometry(primitive.indices().to_vec(), streams)?)?;
        }
    }
    let mut streams = builder.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(Primitive::streams);
    if streams.any(|stream| stream.array.encoding == DIRECTION) {
        builder.scene.require_extension("KHR_mesh_quantization");
    }
    builder.finish()
}

/// For each mesh, the largest scale that its nodes or its skin give it. Zero if it is not drawn.
fn largest_scales(asset: &Asset) -> Vec<f64> {
    let mut scales = vec![0f64; asset.meshes().len()];
    for posed in asset.posed(asset.largest_pose()) {
        let stored = Aabb::around(posed.primitive.positions().iter().map(|point| point.as_dvec3()));
        let scale = Aabb::around(posed.positions()).diagonal() / stored.diagonal();
        let known = &mut scales[posed.placement.mesh];
        *known = known.max(if scale.is_finite() { scale } else { 0.0 });
    }
    scales
}

fn power_of_two_near(value: f64) -> f64 {
    2f64.powi(value.log2().round().clamp(-100.0, 100.0) as i32)
}

fn rounded(stream: &Stream, primitive: &Primitive, asset: &Asset, position_step: Option<f64>) -> Array {
    let array = &stream.array;
    let on_grid = |step: f64, encoding: Encoding| {
        // Adding zero turns -0 into 0.
        let values = array.values.iter().map(|&value| ((f64::from(value) / step).round() * step) as f32 + 0.0);
        Array { values: values.collect(), width: array.width, encoding }
    };
    let is_morph = stream.morph_target.is_some();
    let is_unit_range = || array.values.iter().all(|value| (0.0..=1.0).contains(value));
    match stream.semantic {
        Semantic::Normal | Semantic::Tangent if !is_morph => directions(array),
        Semantic::Color(0) if !is_morph && is_unit_range() => on_grid(1.0 / 255.0, UNIT_BYTE),
        Semantic::Weights(_) if primitive.influences().len() == 1 => weights(array),
        Semantic::Joints(_) if array.values.iter().all(|&joint| joint < 256.0) => {
            Array { encoding: Encoding { component: Component::U8, normalized: false }, ..array.clone() }
        }
        _ if array.encoding != Encoding::FLOAT => array.clone(),
        Semantic::Normal | Semantic::Tangent => on_grid(1.0 / 128.0, Encoding::FLOAT),
        Semantic::Position if let Some(step) = position_step => on_grid(step, Encoding::FLOAT),
        Semantic::Uv(set) if !is_morph => on_grid(uv_step(array, set, primitive, asset), Encoding::FLOAT),
        _ => array.clone(),
    }
}

/// Rounds directions to what a reader gets back from the octahedral filter.
fn directions(array: &Array) -> Array {
    let mut rows = octahedral(array);
    meshopt::decode_filter_oct(&mut rows);
    let values = rows.iter().flat_map(|row| &row[..array.width]).map(|&byte| f32::from(byte) / 127.0);
    Array { values: values.collect(), width: array.width, encoding: DIRECTION }
}

/// Rounds weights to bytes. The largest of each four takes up the rounding, so that they still sum to one.
fn weights(array: &Array) -> Array {
    let row = |weights: &[f32; 4]| {
        let mut steps = weights.map(|weight| (weight * 255.0).round());
        let largest = (0..4).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
        steps[largest] += 255.0 - steps.iter().sum::<f32>();
        steps.map(|step| step / 255.0)
    };
    Array { encoding: UNIT_BYTE, ..Array::from_rows(array.values.as_chunks().0.iter().map(row)) }
}

/// A UV grid step that moves no UV by more than a quarter of a texel, however often the maps repeat.
fn uv_step(uvs: &Array, set: u32, primitive: &Primitive, asset: &Asset) -> f64 {
    let materials = primitive.all_materials().filter_map(|material| asset.resolved_materials().get(material));
    let maps = materials.flat_map(|material| material.maps().chain(&material.occlusion_map));
    let texels_per_unit = maps.filter(|map| map.uv_set == set).filter_map(|map| {
        let size_px = lodscope_asset::images::size_px(asset.scene().images[map.sampled.image].bytes()?)?;
        let scale = map.transform.matrix2.x_axis.length().max(map.transform.matrix2.y_axis.length());
        Some(f64::from(scale) * f64::from(size_px[0].max(size_px[1])))
    });
    let unknown_px = if set == 0 { UV_STEPS / 2.0 } else { LIKELY_LIGHTMAP_PX };
    let texel = texels_per_unit.reduce(f64::max).unwrap_or(unknown_px).recip();
    let span = Aabb::around((0..uvs.rows()).map(|row| uvs.vec2(row).as_dvec2().extend(0.0))).size().max_element();
    power_of_two_near((span.max(1.0) / UV_STEPS).min(texel / 2.0))
}

/// Orders triangles as the index codec packs them best, and zeroes each joint whose weight was rounded to zero.
fn ordered_for_compression(primitive: &Primitive) -> Result<Primitive, Invalid> {
    let mut streams = primitive.streams().to_vec();
    if let [(_, weights)] = primitive.influences()[..] {
        let joints = streams.iter_mut().filter(|stream| stream.semantic == Semantic::Joints(0));
        for (joint, _) in
            joints.flat_map(|joints| joints.array.values.iter_mut().zip(&weights.values)).filter(|pair| *pair.1 == 0.0)
        {
            *joint = 0.0;
        }
    }
    let merged = primitive.with_geometry(primitive.indices().to_vec(), streams)?.compacted();
    if merged.faces().is_empty() {
        return Ok(merged);
    }
    let indices = meshopt::optimize_vertex_cache_strip(merged.indices(), merged.vertex_count());
    Ok(merged.with_geometry(indices, merged.streams().to_vec())?.compacted())
}
