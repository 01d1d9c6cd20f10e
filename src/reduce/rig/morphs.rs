//! Morph targets that are too small to see.

use std::collections::BTreeSet;

use lodscope_asset::{Asset, Mesh, Placement, Posed, Primitive, Property, Semantic, Stream};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

/// The index of a mesh, and the index of one of its morph targets.
pub type MorphTarget = (usize, usize);

/// The largest weight that any clip gives each of a node's targets, or 1 if that is more.
fn strongest_weights(asset: &Asset, node: usize, targets: usize) -> Vec<f32> {
    let mut strongest = vec![1f32; targets];
    let motions = asset.scene().animations.iter().flat_map(|animation| animation.motions());
    for (.., keys) in motions.filter(|motion| motion.0 == node && motion.1 == Property::MorphWeights) {
        for key in 0..keys.values.rows() {
            for (strongest, weight) in strongest.iter_mut().zip(keys.values.row(key)) {
                *strongest = strongest.max(weight.abs());
            }
        }
    }
    strongest
}

/// The farthest that a target moves any vertex. A target that changes only shading is as large as the region that it
/// changes.
fn size(asset: &Asset, placement: &Placement, target: usize) -> f64 {
    let mut farthest = 0f64;
    let mut shaded = Vec::new();
    for primitive in &asset.meshes()[placement.mesh].primitives {
        let posed = Posed::new(asset.scene(), placement, primitive, asset.largest_pose());
        let target_streams = || primitive.streams().iter().filter(|stream| stream.morph_target == Some(target));
        let moves = target_streams().any(|stream| stream.semantic == Semantic::Position && !stream.array.is_zero());
        for Stream { semantic, array, .. } in target_streams() {
            for vertex in (0..array.rows()).filter(|&vertex| array.row(vertex).iter().any(|&value| value != 0.0)) {
                let asset_from_mesh = posed.transform(vertex);
                match semantic {
                    Semantic::Position => {
                        farthest =
                            farthest.max(asset_from_mesh.transform_vector3(array.vec3(vertex).as_dvec3()).length())
                    }
                    Semantic::Normal | Semantic::Tangent if moves => {}
                    _ => shaded.push(asset_from_mesh.transform_point3(primitive.positions()[vertex].as_dvec3())),
                }
            }
        }
    }
    if shaded.is_empty() { farthest } else { farthest.max(Aabb::around(shaded).diagonal()) }
}

/// The most that each target can change the picture, as a length. It is infinite for a target that has weight at rest.
pub fn morph_sizes(asset: &Asset) -> Vec<(MorphTarget, f64)> {
    let mut sizes = std::collections::BTreeMap::new();
    for placement in asset.placements() {
        let targets = asset.meshes()[placement.mesh].morph_target_count();
        let at_rest = asset.scene().nodes[placement.node].rest_morph_weights(asset.meshes());
        let weights = if targets > 0 { strongest_weights(asset, placement.node, targets) } else { Vec::new() };
        for (target, weight) in weights.into_iter().enumerate() {
            let is_in_use = at_rest.get(target).is_some_and(|&weight| weight != 0.0);
            let target_size =
                if is_in_use { f64::INFINITY } else { size(asset, placement, target) * f64::from(weight) };
            let known = sizes.entry((placement.mesh, target)).or_insert(target_size);
            *known = target_size.max(*known);
        }
    }
    sizes.into_iter().collect()
}

/// Replaces each `dropped` target with one that moves nothing, which a file stores in a few bytes.
pub fn drop_morphs(asset: &Asset, dropped: &BTreeSet<MorphTarget>) -> Result<Asset, Invalid> {
    let of_mesh = |(index, mesh): (usize, &Mesh)| {
        let is_dropped = |target: &usize| dropped.contains(&(index, *target));
        let emptied = |primitive: &Primitive| {
            let kept =
                primitive.streams().iter().filter(|stream| !stream.morph_target.as_ref().is_some_and(is_dropped));
            primitive
                .with_geometry(primitive.indices().to_vec(), kept.cloned().collect())?
                .with_morph_targets(primitive.morph_target_count())
        };
        Ok(mesh.with_primitives(mesh.primitives.iter().map(emptied).collect::<Result<_, Invalid>>()?))
    };
    Ok(asset.with_meshes(asset.meshes().iter().enumerate().map(of_mesh).collect::<Result<_, Invalid>>()?))
}
