//! FBX, binary and text, through ufbx. It is converted to metres with Y up, and described as glTF.

mod animation;
mod materials;
mod meshes;
pub mod write;

use foldhash::HashMap;
use glam::{DVec3, dvec3};
use serde_json::{Map, Value, json};

use super::{Draft, SideFiles, gltf};
use crate::error::{Invalid, invalid};

const MEMORY_LIMIT_BYTES: usize = 8 << 30;

fn vector(value: ufbx::Vec3) -> DVec3 {
    dvec3(value.x, value.y, value.z)
}

fn load(bytes: &[u8]) -> Result<ufbx::SceneRoot, Invalid> {
    // Compressed arrays aside, nothing honest needs a thousand times its own size.
    let memory = || ufbx::AllocatorOpts {
        memory_limit: (bytes.len() * 1000 + (64 << 20)).min(MEMORY_LIMIT_BYTES),
        ..Default::default()
    };
    let options = ufbx::LoadOpts {
        file_format: ufbx::FileFormat::Fbx,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        space_conversion: ufbx::SpaceConversion::ModifyGeometry,
        // glTF has neither geometric transforms nor a choice of how scale is inherited.
        geometry_transform_handling: ufbx::GeometryTransformHandling::ModifyGeometry,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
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

pub fn read(bytes: &[u8], side: &mut SideFiles) -> Result<Draft, Invalid> {
    let scene = load(bytes)?;
    let mut draft = Draft::default();
    let places = add_nodes(&scene, &mut draft);
    materials::add(&scene, &mut draft, side);

    let mut known = HashMap::default();
    for (node, mesh, place) in
        scene.nodes.iter().filter_map(|node| Some((node, node.mesh.as_ref()?, places[node.element.typed_id as usize]?)))
    {
        let skin = meshes::Skinning::new(mesh, place, &places);
        // In FBX it is the node that chooses the materials, and in glTF the mesh.
        let materials: Vec<_> = node.materials.iter().map(|material| material.element.typed_id as usize).collect();
        let key = (mesh.element.typed_id, materials.clone());
        let index = match known.get(&key) {
            Some(&index) => index,
            None => meshes::add(mesh, &node.element.name, &materials, skin.as_ref(), &mut draft)?,
        };
        known.insert(key, index);
        if let Some(index) = index {
            draft.carried.gltf["nodes"][place]["mesh"] = index.into();
            if let Some(skin) = skin {
                draft.carried.gltf["nodes"][place]["skin"] = skin.add(&mut draft).into();
            }
        }
    }
    animation::add(&scene, &places, &mut draft)?;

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
        side.warn(format!("Levels leave out its {}. Every node is kept.", crate::human::listed(&lost)));
    }
    Ok(draft)
}

/// The glTF node for each of ufbx's, which lists parents first.
fn add_nodes(scene: &ufbx::Scene, draft: &mut Draft) -> Vec<Option<usize>> {
    let mut places = vec![None; scene.nodes.len()];
    // The file's unnamed root is left out, unless it is needed: glTF wants a skin's joints under one.
    for node in scene.nodes.iter().filter(|node| !node.is_root || !scene.skin_deformers.is_empty()) {
        let ufbx::Transform { translation, rotation, scale } = node.local_transform;
        let name = if node.is_root { "Root" } else { &node.element.name };
        let rotation = [rotation.x, rotation.y, rotation.z, rotation.w];
        let mut entry =
            json!({ "name": name, "translation": vector(translation), "rotation": rotation, "scale": vector(scale) });
        let extras = user_properties(&node.element);
        if !extras.is_empty() {
            entry["extras"] = extras.into();
        }
        let place = |node: &ufbx::Node| places[node.element.typed_id as usize];
        let parent = node.parent.as_deref();
        let finest = parent
            .filter(|parent| parent.attrib_type == ufbx::ElementType::LodGroup)
            .and_then(|group| place(&group.children[0]));
        places[node.element.typed_id as usize] = Some(match finest {
            Some(finest) => {
                let coarser = draft.add("nodes", entry);
                gltf::push(&mut draft.carried.gltf["nodes"][finest]["extensions"]["MSFT_lod"]["ids"], coarser.into());
                coarser
            }
            None => draft.add_node(parent.and_then(place), entry),
        });
    }
    places
}

/// The artist's own attributes, which become glTF's `extras`.
fn user_properties(element: &ufbx::Element) -> Map<String, Value> {
    use ufbx::PropType;
    let value = |property: &ufbx::Prop| match (property.type_, property.value_vec4) {
        (PropType::Boolean, _) => json!(property.value_int != 0),
        (PropType::Integer, _) => json!(property.value_int),
        (PropType::Number | PropType::Distance, value) => json!(value.x),
        (PropType::Vector | PropType::Color, value) => json!([value.x, value.y, value.z]),
        _ => json!(&*property.value_str),
    };
    let own = element.props.props.iter().filter(|property| property.flags.has_any(ufbx::PropFlags::USER_DEFINED));
    own.map(|property| (property.name.to_string(), value(property))).collect()
}
