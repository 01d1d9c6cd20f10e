//! Converts an asset for an engine that reads little more than core glTF.

use foldhash::HashMap;
use glam::Vec3;
use lodscope_base::error::{Invalid, invalid};

use super::builder::intern;
use super::merge::{HELPER, ROLE_MARK};
use super::names::{is_collider, is_godot_helper};
use super::transforms::map_primitives;
use super::{
    Array, Asset, AssetBuilder, ChannelTarget, Encoding, Image, Node, ObjectKind, Primitive, Semantic, Stream, Texture,
    Transform, remap,
};

const REPLACED_EXTENSIONS: [&str; 3] = ["KHR_mesh_quantization", "EXT_mesh_gpu_instancing", "EXT_instance_features"];

/// Makes an asset need no extension: vertices become floats, instances become nodes, and images go through `convert`.
pub fn core_only(asset: &Asset, convert: fn(&Image) -> Option<Image>) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for primitive in builder.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        let float = |stream: &Stream| {
            let mut converted = stream.clone();
            if matches!(converted.semantic, Semantic::Position | Semantic::Normal | Semantic::Tangent | Semantic::Uv(_))
            {
                converted.array.encoding = Encoding::FLOAT;
            }
            converted
        };
        *primitive =
            primitive.with_geometry(primitive.indices().to_vec(), primitive.streams().iter().map(float).collect())?;
    }
    let mut tinted_meshes = HashMap::default();
    for holder in 0..builder.scene.nodes.len() {
        if builder.scene.nodes[holder].instances.is_empty() {
            continue;
        }
        let Node { instances, mesh, morph_weights, .. } = builder.scene.nodes[holder].take_drawing();
        let passthrough = builder.scene.nodes[holder].passthrough.only_extras();
        for instance in 0..instances.len() {
            let (scale, rotation, translation) = instances.node_from_instance(instance).to_scale_rotation_translation();
            let (morph_weights, passthrough) = (morph_weights.clone(), passthrough.clone());
            let rest = Transform::from_parts(translation, rotation, scale);
            let tinted = mesh.zip(instances.color(instance)).map(|(mesh, color)| {
                let key = (mesh, color.to_array().map(f32::to_bits));
                *tinted_meshes.entry(key).or_insert_with(|| add_tinted_mesh(&mut builder, mesh, color))
            });
            builder.add_node(
                Some(holder),
                Node { mesh: tinted.or(mesh), rest, morph_weights, passthrough, ..Node::default() },
            );
        }
        builder.scene.nodes[holder].passthrough.take_extra(super::merge::LEVEL_MARK);
    }
    let scene = &mut builder.scene;
    scene.textures.iter_mut().for_each(Texture::drop_image_extensions);
    scene.remove_extensions(|name| REPLACED_EXTENSIONS.contains(&name));
    scene.extensions_required.clear();
    remap::remove_undrawn_bindings(scene);
    builder.declare_material_extensions();
    builder.remove_unused_materials();
    for image in builder.scene.images.iter_mut().filter(|image| image.bytes().is_some()) {
        *image = convert(image).ok_or_else(|| invalid!("its image {} cannot be converted", image.name()))?;
    }
    builder.finish()
}

/// Adds a copy of a mesh whose materials are multiplied by an instance's colour.
fn add_tinted_mesh(builder: &mut AssetBuilder, mesh: usize, color: Vec3) -> usize {
    let mut copy = builder.meshes[mesh].clone();
    for primitive in &mut copy.primitives {
        let mut material = primitive.material().map(|index| builder.scene.materials[index].clone()).unwrap_or_default();
        material.base_color *= color.saturate().extend(1.0);
        primitive.set_material(Some(intern(&mut builder.scene.materials, material)));
    }
    builder.add_mesh(copy)
}

/// Adds flat normals where there are none. glTF specifies flat shading then, but Godot shades such a mesh as if it all
/// faced one way.
pub fn with_normals(asset: &Asset) -> Result<Asset, Invalid> {
    let faceted = |primitive: &Primitive| {
        if primitive.faces().is_empty() || primitive.stream(&Semantic::Normal).is_some() {
            return Ok(primitive.clone());
        }
        let corners = primitive.gather(primitive.indices(), (0..primitive.indices().len() as u32).collect());
        let normal = |[a, b, c]: &[Vec3; 3]| [(b - a).cross(c - a).normalize_or(Vec3::Y).to_array(); 3];
        let normals = Array::from_rows(corners.positions().as_chunks().0.iter().flat_map(normal));
        let streams = corners.streams().iter().cloned().chain([Stream::new(Semantic::Normal, normals)]);
        Ok(corners.with_geometry(corners.indices().to_vec(), streams.collect())?.compacted())
    };
    Ok(asset.with_meshes(map_primitives(asset, faceted)?))
}

/// Keeps only the channels that drive nodes' transforms and morph weights, without `KHR_animation_pointer`.
pub fn without_pointers(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for animation in &mut builder.scene.animations {
        animation.channels.retain_mut(|channel| {
            let motion = channel.target.motion();
            motion.map(|(node, property)| channel.target = ChannelTarget::Node { node, property }).is_some()
        });
    }
    remap::remove_empty_animations(&mut builder.scene);
    builder.scene.remove_extensions(|name| name == "KHR_animation_pointer");
    builder.finish()
}

/// Renames other engines' colliders as Godot expects, and removes the meshes of their other helpers.
pub fn with_godot_helpers(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    let is_marked = |node: &Node| node.passthrough.extra(ROLE_MARK).is_some_and(|role| role == HELPER);
    for (index, node) in builder.scene.nodes.iter_mut().enumerate().filter(|(_, node)| is_marked(node)) {
        let name = asset.node_name(index);
        node.passthrough.take_extra(ROLE_MARK);
        match super::unreal_collision_prefix(name) {
            _ if is_godot_helper(name) => {}
            Some(_) => node.name = Some(format!("{name}-convcolonly")),
            None if is_collider(name) => node.name = Some(format!("{name}-colonly")),
            None => drop(node.take_drawing()),
        }
    }
    let used: foldhash::HashSet<_> = builder.scene.nodes.iter().filter_map(|node| node.mesh).collect();
    builder.retain(ObjectKind::Mesh, &Vec::from_iter((0..builder.meshes.len()).map(|mesh| used.contains(&mesh))));
    builder.finish()
}
