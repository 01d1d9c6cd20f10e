//! The one place that knows where objects refer to each other by index, in typed fields and in extensions.
//!
//! Each function passes one object's references through a [`NewIndex`]. A reference that gets None is removed. To
//! follow the indices of another extension, add it to the table for the object that carries it.

use serde_json::{Map, Value};

use super::interactivity::{self, INTERACTIVITY};
use super::primitive::VARIANTS;
use super::{
    Animation, ChannelTarget, Material, Mesh, Node, ObjectKind as Kind, Passthrough, Primitive, Scene, Skin, Texture,
};

pub const MESH_FEATURES: &str = "EXT_mesh_features";
pub const STRUCTURAL_METADATA: &str = "EXT_structural_metadata";

/// An index in an extension, as (entry path, index path, kind). The entry path leads from `extensions` to the entry
/// that is removed with its object, and the index path from that entry to the index. `*` is every member of a list or
/// an object.
type Reference = (&'static str, &'static str, Kind);

/// The entries that apply to what a node or a mesh draws, and mean nothing without it.
const DRAWING_BINDINGS: [Reference; 4] = [
    ("VRM/blendShapeMaster/blendShapeGroups/*/binds/*", "mesh", Kind::Mesh),
    ("VRM/firstPerson/meshAnnotations/*", "mesh", Kind::Mesh),
    ("VRMC_vrm/expressions/*/*/morphTargetBinds/*", "node", Kind::Node),
    ("VRMC_vrm/firstPerson/meshAnnotations/*", "node", Kind::Node),
];
const IN_DOCUMENT: [Reference; 14] = [
    ("VRM/meta/texture", "", Kind::Texture),
    ("VRM/humanoid/humanBones/*", "node", Kind::Node),
    ("VRM/firstPerson/firstPersonBone", "", Kind::Node),
    ("VRM/secondaryAnimation/boneGroups/*/center", "", Kind::Node),
    ("VRM/secondaryAnimation/boneGroups/*/bones/*", "", Kind::Node),
    ("VRM/materialProperties/*/textureProperties/*", "", Kind::Texture),
    ("VRMC_vrm/meta/thumbnailImage", "", Kind::Image),
    ("VRMC_vrm/humanoid/humanBones/*", "node", Kind::Node),
    ("VRMC_vrm/expressions/*/*/materialColorBinds/*", "material", Kind::Material),
    ("VRMC_vrm/expressions/*/*/textureTransformBinds/*", "material", Kind::Material),
    ("VRMC_springBone/springs/*/center", "", Kind::Node),
    ("VRMC_springBone/springs/*/joints/*", "node", Kind::Node),
    ("EXT_structural_metadata/propertyTextures/*/properties/*", "index", Kind::Texture),
    ("EXT_lights_image_based/lights/*/specularImages/*/*", "", Kind::Image),
];
/// Lists whose entries each name a node, and the references to those entries by their position.
const COLLIDER_LISTS: [(&str, &str); 2] = [
    ("VRM/secondaryAnimation/colliderGroups/*", "VRM/secondaryAnimation/boneGroups/*/colliderGroups/*"),
    ("VRMC_springBone/colliders/*", "VRMC_springBone/colliderGroups/*/colliders/*"),
];
const IN_NODE: [Reference; 5] = [
    ("VRMC_node_constraint", "constraint/*/source", Kind::Node),
    ("KHR_physics_rigid_bodies/joint", "connectedNode", Kind::Node),
    ("OMI_physics_joint", "connectedNode", Kind::Node),
    ("OMI_physics_joint", "nodeA", Kind::Node),
    ("OMI_physics_joint", "nodeB", Kind::Node),
];
const IN_PRIMITIVE: [Reference; 2] = [
    ("KHR_materials_variants/mappings/*", "material", Kind::Material),
    ("EXT_mesh_features/featureIds/*", "texture/index", Kind::Texture),
];
/// The keys that are taken for references in an extension that no table lists. They are core glTF's.
const CORE_KEYS: [(&str, Kind); 6] = [
    ("node", Kind::Node),
    ("nodes", Kind::Node),
    ("mesh", Kind::Mesh),
    ("meshes", Kind::Mesh),
    ("skin", Kind::Skin),
    ("camera", Kind::Camera),
];

/// Gives an object's new index from its old one, or None if the object is gone.
pub(crate) type NewIndex<'a> = dyn FnMut(Kind, usize) -> Option<usize> + 'a;

/// Remaps every reference in an asset.
pub(crate) fn all(scene: &mut Scene, meshes: &mut [Mesh], new_index: &mut NewIndex) {
    document(&mut scene.passthrough, new_index);
    for root_set in &mut scene.root_sets {
        by_core_keys(&mut root_set.passthrough, new_index);
        list(&mut root_set.nodes, Kind::Node, new_index);
    }
    for node in &mut scene.nodes {
        self::node(node, new_index);
    }
    for skin in &mut scene.skins {
        self::skin(skin, new_index);
    }
    for animation in &mut scene.animations {
        self::animation(animation, new_index);
    }
    for material in &mut scene.materials {
        self::material(material, new_index);
    }
    for texture in &mut scene.textures {
        self::texture(texture, new_index);
    }
    for mesh in meshes {
        by_core_keys(&mut mesh.passthrough, new_index);
        for primitive in &mut mesh.primitives {
            self::primitive(primitive, new_index);
        }
    }
}

fn document(passthrough: &mut Passthrough, new_index: &mut NewIndex) {
    by_table(passthrough, &DRAWING_BINDINGS, new_index);
    by_table(passthrough, &IN_DOCUMENT, new_index);
    by_core_keys(passthrough, new_index);
    if let Some(graphs) = passthrough.extension_mut(INTERACTIVITY) {
        interactivity::remap(graphs, &mut |list, index| {
            Kind::of_list(list).map_or(Some(index), |kind| new_index(kind, index))
        });
    }
    for (colliders, users) in COLLIDER_LISTS {
        let mut next = 0_usize..;
        let mut new_positions = Vec::new();
        retain_in(passthrough, colliders, &mut |collider| {
            let stays = in_json(collider, "node", Kind::Node, new_index);
            new_positions.push(if stays { next.next() } else { None });
            stays
        });
        retain_in(passthrough, users, &mut |user| {
            in_json(user, "", Kind::Node, &mut |_, old| *new_positions.get(old)?)
        });
    }
    // VRM's `materialProperties` is parallel to the document's materials.
    let mut positions = 0..;
    retain_in(passthrough, "VRM/materialProperties/*", &mut |_| {
        positions.next().and_then(|position| new_index(Kind::Material, position)).is_some()
    });
}

/// The objects of one kind that the extensions of the document and its nodes refer to, other than by drawing bindings.
pub(crate) fn used_by_extensions(scene: &Scene, kind: Kind) -> Vec<usize> {
    let mut used = Vec::new();
    let mut record = |target_kind, index| {
        if target_kind == kind {
            used.push(index);
        }
        Some(index)
    };
    let mut top = scene.passthrough.clone();
    by_table(&mut top, &DRAWING_BINDINGS, &mut |_, _| None);
    document(&mut top, &mut record);
    for node in scene.nodes.iter().filter(|node| node.passthrough.extensions().is_some()) {
        node_extensions(&mut node.passthrough.clone(), &mut record);
    }
    used
}

/// Copies the expressions and annotations of one node or mesh to another.
pub(crate) fn copy_drawing_bindings(scene: &mut Scene, kind: Kind, from: usize, to: usize) {
    for (entries, key, _) in DRAWING_BINDINGS.into_iter().filter(|binding| binding.2 == kind) {
        retain_in(&mut scene.passthrough, entries.trim_end_matches("/*"), &mut |list| {
            if let Value::Array(list) = list {
                let copies: Vec<_> = list.iter().filter(|entry| entry[key] == from).cloned().collect();
                for mut copy in copies {
                    copy[key] = to.into();
                    if !list.contains(&copy) {
                        list.push(copy);
                    }
                }
            }
            true
        });
    }
}

/// Removes the clips that have no channel left.
pub(crate) fn remove_empty_animations(scene: &mut Scene) {
    let mut next = 0..;
    let new_indices: Vec<_> =
        scene.animations.iter().map(|clip| if clip.channels.is_empty() { None } else { next.next() }).collect();
    if let Some(graphs) = scene.passthrough.extension_mut(INTERACTIVITY) {
        interactivity::remap(graphs, &mut |list, index| {
            if list == "animations" { *new_indices.get(index)? } else { Some(index) }
        });
    }
    scene.animations.retain(|animation| !animation.channels.is_empty());
}

/// Removes the morph channels and the bindings of nodes that have no mesh.
pub(crate) fn remove_undrawn_bindings(scene: &mut Scene) {
    let has_mesh = |node: usize| scene.nodes.get(node).is_some_and(|node| node.mesh.is_some());
    for animation in &mut scene.animations {
        animation.channels.retain(|channel| channel.target.morphed_node().is_none_or(has_mesh));
    }
    let mut if_drawn = |kind, index| (kind != Kind::Node || has_mesh(index)).then_some(index);
    by_table(&mut scene.passthrough, &DRAWING_BINDINGS, &mut if_drawn);
}

fn node_extensions(passthrough: &mut Passthrough, new_index: &mut NewIndex) {
    by_table(passthrough, &IN_NODE, new_index);
    by_core_keys(passthrough, new_index);
}

pub(crate) fn node(node: &mut Node, new_index: &mut NewIndex) {
    node_extensions(&mut node.passthrough, new_index);
    list(&mut node.children, Kind::Node, new_index);
    list(&mut node.coarser_levels, Kind::Node, new_index);
    optional(&mut node.skin, Kind::Skin, new_index);
    optional(&mut node.camera, Kind::Camera, new_index);
    if node.mesh.as_mut().is_some_and(|mesh| !required(mesh, Kind::Mesh, new_index)) {
        node.take_drawing();
    }
}

/// Vertices name joints by their position in the skin, so a caller must keep the joints of any skin that is drawn.
pub(crate) fn skin(skin: &mut Skin, new_index: &mut NewIndex) {
    skin.joints.retain_mut(|joint| required(&mut joint.node, Kind::Node, new_index));
    optional(&mut skin.skeleton, Kind::Node, new_index);
}

fn animation(animation: &mut Animation, new_index: &mut NewIndex) {
    animation.channels.retain_mut(|channel| match &mut channel.target {
        ChannelTarget::Node { node, .. } | ChannelTarget::Unknown { node: Some(node), .. } => {
            required(node, Kind::Node, new_index)
        }
        ChannelTarget::Pointer { object: Some((kind, index)), .. } => required(index, *kind, new_index),
        ChannelTarget::Pointer { object: None, .. } | ChannelTarget::Unknown { node: None, .. } => true,
    });
}

pub(crate) fn primitive(primitive: &mut Primitive, new_index: &mut NewIndex) {
    primitive.set_material(primitive.material().and_then(|material| new_index(Kind::Material, material)));
    let passthrough = primitive.passthrough_mut();
    by_table(passthrough, &IN_PRIMITIVE, new_index);
    // Neither extension is valid with an empty list.
    for (name, list) in [(VARIANTS, "mappings"), (MESH_FEATURES, "featureIds")] {
        if passthrough.extension(name).is_some_and(|body| body[list].as_array().is_some_and(Vec::is_empty)) {
            passthrough.take_extension(name);
        }
    }
}

pub(crate) fn material(material: &mut Material, new_index: &mut NewIndex) {
    for slot in material.map_slots() {
        slot.take_if(|reference| !required(&mut reference.texture, Kind::Texture, new_index));
    }
    if let Some(statements) = &mut material.mtl {
        statements.retain_mut(|statement| {
            statement.image.as_mut().is_none_or(|image| required(image, Kind::Image, new_index))
        });
    }
    textures_in_json(&mut material.passthrough.0, new_index);
    textures_in_json(&mut material.pbr_passthrough.0, new_index);
}

/// Material extensions refer to textures as the core does: by an `index` under a key that ends in `Texture`.
fn textures_in_json(object: &mut Map<String, Value>, new_index: &mut NewIndex) {
    object.retain(|key, value| !key.ends_with("Texture") || in_json(value, "index", Kind::Texture, new_index));
    for (key, value) in object {
        if let Some(inner) = value.as_object_mut().filter(|_| key != "extras") {
            textures_in_json(inner, new_index);
        }
    }
}

/// The extensions for WebP, AVIF, KTX2 and DDS each name an image as their `source`.
pub(crate) fn texture(texture: &mut Texture, new_index: &mut NewIndex) {
    optional(&mut texture.image, Kind::Image, new_index);
    optional(&mut texture.sampler, Kind::Sampler, new_index);
    if let Some(extensions) = texture.passthrough.extensions_mut() {
        extensions.retain(|_, body| in_json(body, "source", Kind::Image, new_index));
    }
}

/// Remaps one index. Returns false if its object is gone.
fn required(index: &mut usize, kind: Kind, new_index: &mut NewIndex) -> bool {
    let Some(new) = new_index(kind, *index) else { return false };
    *index = new;
    true
}

fn optional(index: &mut Option<usize>, kind: Kind, new_index: &mut NewIndex) {
    *index = index.and_then(|index| new_index(kind, index));
}

fn list(indices: &mut Vec<usize>, kind: Kind, new_index: &mut NewIndex) {
    indices.retain_mut(|index| required(index, kind, new_index));
}

/// Remaps the index at a path, if there is one. Returns false if its object is gone.
fn in_json(entry: &mut Value, path: &str, kind: Kind, new_index: &mut NewIndex) -> bool {
    let mut renumber = |index: &mut Value| {
        // VRM writes -1 for none.
        let Some(old) = index.as_u64() else { return true };
        let Some(new) = old.try_into().ok().and_then(|old| new_index(kind, old)) else { return false };
        *index = new.into();
        true
    };
    if path.is_empty() {
        return renumber(entry);
    }
    let mut stays = true;
    retain_at(entry, path, &mut |index| {
        stays &= renumber(index);
        true
    });
    stays
}

fn by_table(passthrough: &mut Passthrough, table: &[Reference], new_index: &mut NewIndex) {
    for &(entries, path, kind) in table {
        retain_in(passthrough, entries, &mut |entry| in_json(entry, path, kind, new_index));
    }
}

fn by_core_keys(passthrough: &mut Passthrough, new_index: &mut NewIndex) {
    // Remove only the key, not the entry that holds it: other indices may depend on that entry's position.
    fn walk(value: &mut Value, new_index: &mut NewIndex) {
        retain_at(value, "*", &mut |member| {
            walk(member, new_index);
            true
        });
        for (key, kind) in CORE_KEYS {
            retain_at(value, key, &mut |found| {
                if let Value::Array(indices) = found {
                    indices.retain_mut(|index| in_json(index, "", kind, new_index));
                }
                in_json(found, "", kind, new_index)
            });
        }
    }
    // Skip the extensions that are remapped elsewhere. A metadata schema's keys are also its author's words, not
    // references.
    let is_listed = |name: &str| name.starts_with("VRM") || [STRUCTURAL_METADATA, INTERACTIVITY].contains(&name);
    for (_, body) in passthrough.extensions_mut().into_iter().flatten().filter(|(name, _)| !is_listed(name)) {
        walk(body, new_index);
    }
}

/// Like [`retain_at`], with a path that starts at an object's `extensions`.
fn retain_in(passthrough: &mut Passthrough, path: &str, stays: &mut dyn FnMut(&mut Value) -> bool) {
    let (name, rest) = path.split_once('/').unwrap_or((path, ""));
    let Some(body) = passthrough.extension_mut(name) else { return };
    if !rest.is_empty() {
        retain_at(body, rest, stays);
    } else if !stays(body) {
        passthrough.take_extension(name);
    }
}

/// Visits the values at the end of a path, and removes those for which `stays` is false.
fn retain_at(value: &mut Value, path: &str, stays: &mut dyn FnMut(&mut Value) -> bool) {
    let (step, rest) = path.split_once('/').unwrap_or((path, ""));
    let mut visit = |member: &mut Value| {
        if rest.is_empty() {
            return stays(member);
        }
        retain_at(member, rest, stays);
        true
    };
    match value {
        Value::Array(items) if step == "*" => items.retain_mut(visit),
        Value::Object(fields) if step == "*" => fields.retain(|key, field| key == "extras" || visit(field)),
        Value::Object(fields) => {
            let is_gone = fields.get_mut(step).is_some_and(|field| !visit(field));
            if is_gone {
                fields.shift_remove(step);
            }
        }
        _ => {}
    }
}
