//! The one place that knows where objects refer to each other by index, in typed fields and in extensions.
//!
//! Each function passes one object's references through a [`NewIndex`]. A reference that gets None is removed. To
//! follow the indices of another extension, add it to the function for the object that carries it.

use serde_json::{Map, Value};

use super::{Animation, ChannelTarget, Material, Mesh, Node, ObjectKind as Kind, Primitive, Scene, Skin, Texture};

pub(crate) const VARIANTS: &str = "KHR_materials_variants";

/// Gives an object's new index from its old one, or None if the object is gone.
pub(crate) type NewIndex<'a> = dyn FnMut(Kind, usize) -> Option<usize> + 'a;

/// Every reference in an asset.
pub(crate) fn all(scene: &mut Scene, meshes: &mut [Mesh], new_index: &mut NewIndex) {
    for root_set in &mut scene.root_sets {
        list(&mut root_set.nodes, Kind::Node, new_index);
    }
    for own in &mut scene.nodes {
        node(own, new_index);
    }
    for own in &mut scene.skins {
        skin(own, new_index);
    }
    for own in &mut scene.animations {
        animation(own, new_index);
    }
    for own in &mut scene.materials {
        material(own, new_index);
    }
    for own in &mut scene.textures {
        texture(own, new_index);
    }
    for own in meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        primitive(own, new_index);
    }
}

fn node(node: &mut Node, new_index: &mut NewIndex) {
    list(&mut node.children, Kind::Node, new_index);
    list(&mut node.coarser_levels, Kind::Node, new_index);
    optional(&mut node.skin, Kind::Skin, new_index);
    optional(&mut node.camera, Kind::Camera, new_index);
    if node.mesh.as_mut().is_some_and(|mesh| !required(mesh, Kind::Mesh, new_index)) {
        node.take_drawing();
    }
}

/// Vertices name joints by their position in the skin, so a caller must keep the joints of any skin that is drawn.
fn skin(skin: &mut Skin, new_index: &mut NewIndex) {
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
    if let Some(Value::Array(mappings)) = passthrough.extension_mut(VARIANTS).and_then(|body| body.get_mut("mappings"))
    {
        mappings.retain_mut(|mapping| in_json(mapping, "material", Kind::Material, new_index));
        if mappings.is_empty() {
            passthrough.take_extension(VARIANTS);
        }
    }
}

pub(crate) fn material(material: &mut Material, new_index: &mut NewIndex) {
    for slot in material.map_slots() {
        slot.take_if(|reference| !required(&mut reference.texture, Kind::Texture, new_index));
    }
    if let Some(statements) = &mut material.mtl {
        statements.retain_mut(|own| own.image.as_mut().is_none_or(|image| required(image, Kind::Image, new_index)));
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

/// Returns false if the object is gone.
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

/// Returns false if `object[key]` is an index and its object is gone.
fn in_json(object: &mut Value, key: &str, kind: Kind, new_index: &mut NewIndex) -> bool {
    let Some(old) = object[key].as_u64() else { return true };
    let Some(new) = old.try_into().ok().and_then(|old| new_index(kind, old)) else { return false };
    object[key] = new.into();
    true
}
