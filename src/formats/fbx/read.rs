//! Turns ufbx's scene into the typed one, in metres with Y up.

use foldhash::HashMap;
use glam::{DQuat, DVec3};
use lodscope_asset::{AssetBuilder, Node, Transform};
use lodscope_base::error::{Invalid, invalid};

use super::values::{has_garbled_name, name, user_properties, vector};
use super::visibility::{self, Visibility};
use super::{animation, materials, meshes};
use crate::names;
use crate::repair::Repairs;
use crate::side_files::SideFiles;

const BINARY_SIGNATURE: &[u8] = b"Kaydara FBX Binary";
const MEMORY_LIMIT_BYTES: usize = 8 << 30;

/// `retain_dom` keeps the file's raw tree, which doubles the memory.
fn load(bytes: &[u8], retain_dom: bool) -> Result<ufbx::SceneRoot, Invalid> {
    // Compressed arrays aside, no real file needs a thousand times its own size.
    let memory = || ufbx::AllocatorOpts {
        memory_limit: (bytes.len() * 1000 + (64 << 20)).min(MEMORY_LIMIT_BYTES),
        ..Default::default()
    };
    let options = ufbx::LoadOpts {
        file_format: ufbx::FileFormat::Fbx,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        // The typed scene has neither geometric transforms nor a choice of how scale is inherited.
        geometry_transform_handling: ufbx::GeometryTransformHandling::ModifyGeometry,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        // Tolerate bad indices of normals, UVs and colours, which are repaired. ufbx always refuses a bad position
        // index.
        index_error_handling: ufbx::IndexErrorHandling::NoIndex,
        retain_dom,
        generate_missing_normals: true,
        clean_skin_weights: true,
        use_blender_pbr_material: true,
        temp_allocator: memory(),
        result_allocator: memory(),
        ..Default::default()
    };
    ufbx::load_memory(bytes, options)
        .map_err(|error| invalid!("it is truncated or is not valid FBX: {} {}", error.description, error.info()))
}

/// A text FBX as ufbx wants it: UTF-8 with no byte order mark, and no lone CR as a line end. None for a binary file.
fn as_text(bytes: &[u8]) -> Option<String> {
    (!bytes.starts_with(BINARY_SIGNATURE)).then(|| names::text(bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) fn read(bytes: &[u8], side: &mut SideFiles, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let text = as_text(bytes);
    let bytes = text.as_ref().map_or(bytes, String::as_bytes);
    let mut scene = load(bytes, false)?;
    if scene.elements.iter().any(|element| has_garbled_name(element)) {
        scene = load(bytes, true)?;
    }
    let mut builder = AssetBuilder::default();
    let visibilities = visibility::of_nodes(&scene);
    let node_indices = add_nodes(&scene, &visibilities, &mut builder);

    let mesh_nodes = add_meshes(&scene, &node_indices, &visibilities, &mut builder, repairs)?;
    materials::add(&scene, &mut builder, side);
    animation::add(&scene, &node_indices, &mesh_nodes, &mut builder)?;
    warn_of_losses(&scene, side);
    Ok(builder)
}

/// Returns, for each of ufbx's nodes, the node here that draws its mesh.
fn add_meshes(
    scene: &ufbx::Scene,
    node_indices: &[Option<usize>],
    visibilities: &[Visibility],
    builder: &mut AssetBuilder,
    repairs: &mut Repairs,
) -> Result<Vec<Option<usize>>, Invalid> {
    let origins = meshes::origins(scene);
    let mut mesh_nodes = vec![None; scene.nodes.len()];
    let mut known = HashMap::default();
    for (id, node) in scene.nodes.iter().enumerate() {
        let Some((mesh, index)) = node.mesh.as_ref().zip(node_indices[id]) else { continue };
        let origin = origins[mesh.element.typed_id as usize];
        let skinning = meshes::Skinning::new(mesh, index, node_indices);
        // FBX assigns materials by node and we do by mesh, so a mesh is converted once for each list of materials.
        let materials: Vec<_> = node.materials.iter().map(|material| material.element.typed_id as usize).collect();
        let key = (mesh.element.typed_id, materials.clone());
        let name = name(&node.element);
        let added = match known.get(&key) {
            Some(&added) => added,
            None => meshes::convert(mesh, &name, origin, &materials, skinning.as_ref(), repairs)?
                .map(|converted| builder.add_mesh(converted)),
        };
        known.insert(key, added);
        if added.is_none() {
            continue;
        }
        // A skinned mesh's origin is already in its bind matrices.
        let offset = if skinning.is_some() { DVec3::ZERO } else { origin };
        let is_hidden_alone = visibilities[id] == Visibility::HiddenAlone;
        let is_free = node.children.is_empty() && scene.anim_curves.is_empty() && scene.skin_deformers.is_empty();
        let mut holder = index;
        if is_hidden_alone || (offset != DVec3::ZERO && !is_free) {
            let child = Node { visible: is_hidden_alone.then_some(false), ..Node::at(&format!("{name} mesh"), offset) };
            holder = builder.add_node(Some(index), child);
        } else if let Transform::Parts { translation, rotation, scale } = &mut builder.scene.nodes[index].rest {
            *translation += *rotation * (*scale * offset);
        }
        builder.scene.nodes[holder].mesh = added;
        builder.scene.nodes[holder].skin = skinning.map(|skinning| builder.add_skin(skinning.skin(origin)));
        mesh_nodes[id] = Some(holder);
    }
    Ok(mesh_nodes)
}

fn warn_of_losses(scene: &ufbx::Scene, side: &mut SideFiles) {
    let lost = [
        ("cameras", !scene.cameras.is_empty()),
        ("lights", !scene.lights.is_empty()),
        ("curves and NURBS", scene.line_curves.len() + scene.nurbs_curves.len() + scene.nurbs_surfaces.len() > 0),
        ("constraints", !scene.constraints.is_empty()),
        ("geometry caches", !scene.cache_deformers.is_empty()),
        ("in-between blend shapes", scene.blend_channels.iter().any(|channel| channel.keyframes.len() > 1)),
        (
            "dual quaternion skinning",
            scene.skin_deformers.iter().any(|skin| skin.skinning_method == ufbx::SkinningMethod::DualQuaternion),
        ),
    ];
    let lost: Vec<_> = lost.into_iter().filter(|(_, has)| *has).map(|(name, _)| name).collect();
    if !lost.is_empty() {
        side.warn(format!("Levels leave out its {}. Every node is kept.", lodscope_base::human::listed(&lost)));
    }
}

/// Adds ufbx's nodes, which it lists parents first. Returns each one's index in the builder.
fn add_nodes(scene: &ufbx::Scene, visibilities: &[Visibility], builder: &mut AssetBuilder) -> Vec<Option<usize>> {
    let mut indices: Vec<Option<usize>> = vec![None; scene.nodes.len()];
    // The file's unnamed root is left out unless there are skins, since glTF wants a skin's joints under one root.
    for node in scene.nodes.iter().filter(|node| !node.is_root || !scene.skin_deformers.is_empty()) {
        let ufbx::Transform { translation, rotation, scale } = node.local_transform;
        let rotation = DQuat::from_xyzw(rotation.x, rotation.y, rotation.z, rotation.w);
        let converted = Node {
            rest: Transform::from_parts(vector(translation), rotation, vector(scale)),
            passthrough: user_properties(&node.element),
            visible: (visibilities[node.element.typed_id as usize] == Visibility::Hidden).then_some(false),
            ..Node::named(&if node.is_root { "Root".to_owned() } else { name(&node.element) })
        };
        let index_of = |node: &ufbx::Node| indices[node.element.typed_id as usize];
        let parent = node.parent.as_deref();
        let lod_group = parent.filter(|parent| parent.attrib_type == ufbx::ElementType::LodGroup);
        let index = match lod_group.and_then(|group| index_of(&group.children[0])) {
            Some(finest) => {
                let coarser = builder.add_detached_node(converted);
                builder.scene.nodes[finest].coarser_levels.push(coarser);
                coarser
            }
            None => builder.add_node(parent.and_then(index_of), converted),
        };
        indices[node.element.typed_id as usize] = Some(index);
    }
    indices
}
