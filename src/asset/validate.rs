//! What a scene must satisfy before it becomes an asset.

use lodscope_base::error::{Invalid, ensure, invalid};

use super::{Alpha, Material, Mesh, Primitive, Scene, Transform};

fn in_range(kind: &str, indices: impl IntoIterator<Item = usize>, count: usize) -> Result<(), Invalid> {
    match indices.into_iter().find(|&index| index >= count) {
        Some(index) => Err(invalid!("{kind} {index} is out of range: there are {count}")),
        None => Ok(()),
    }
}

/// Checks the references that drawing needs.
pub(crate) fn references(scene: &Scene, meshes: &[Mesh]) -> Result<(), Invalid> {
    ensure!(scene.shown() < scene.root_sets.len(), "scene {} does not exist", scene.shown());
    let nodes = &scene.nodes;
    let children = nodes.iter().flat_map(|node| &node.children);
    let joints = scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node);
    let animated = scene.animations.iter().flat_map(|animation| animation.motions()).map(|(node, ..)| node);
    in_range("node", children.chain(scene.roots()).copied().chain(joints).chain(animated), nodes.len())?;
    in_range("mesh", nodes.iter().filter_map(|node| node.mesh), meshes.len())?;
    in_range("skin", nodes.iter().filter_map(|node| node.skin), scene.skins.len())?;
    let primitives = meshes.iter().flat_map(|mesh| &mesh.primitives);
    in_range("material", primitives.filter_map(Primitive::material), scene.materials.len())?;
    let maps = scene.materials.iter().flat_map(Material::maps);
    in_range("image", maps.filter_map(|map| scene.textures.get(map.texture)?.image), scene.images.len())?;
    for (mesh, skin) in nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        for (joints, weights) in meshes[mesh].primitives.iter().flat_map(Primitive::influences) {
            let used = joints.values.iter().zip(&weights.values).filter(|(_, weight)| **weight != 0.0);
            in_range("joint", used.map(|(&joint, _)| joint as usize), scene.skins[skin].joints.len())?;
        }
    }
    Ok(())
}

/// Checks that numbers are finite, since no output format can hold NaN or infinity.
pub(crate) fn numbers(scene: &Scene, meshes: &[Mesh]) -> Result<(), Invalid> {
    let not_finite = |kind: &str, index| Err(invalid!("{kind} {index} holds NaN or infinity"));
    let are_finite = |values: &[f32]| values.iter().all(|value| value.is_finite());
    for (index, node) in scene.nodes.iter().enumerate() {
        let is_placed = match node.rest {
            Transform::Matrix(matrix) => matrix.is_finite(),
            Transform::Parts { translation, rotation, scale } => {
                translation.is_finite() && rotation.is_finite() && scale.is_finite()
            }
        };
        if !is_placed || !are_finite(&node.morph_weights) {
            return not_finite("node", index);
        }
    }
    if let Some(index) = meshes.iter().position(|mesh| !are_finite(&mesh.morph_weights)) {
        return not_finite("mesh", index);
    }
    for (index, material) in scene.materials.iter().enumerate() {
        let cutoff = if let Alpha::Mask { cutoff } = material.alpha { cutoff } else { 0.0 };
        let is_finite = material.base_color.is_finite()
            && material.emissive.is_finite()
            && material.maps().filter_map(|map| map.transform).all(|transform| transform.affine().is_finite())
            && are_finite(&[material.metallic, material.roughness, cutoff])
            && are_finite(&[material.normal_scale, material.occlusion_strength]);
        if !is_finite {
            return not_finite("material", index);
        }
    }
    Ok(())
}
