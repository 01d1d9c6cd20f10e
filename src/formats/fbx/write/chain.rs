//! The top level of the file: a mesh for each part of each level, and the rig, materials and animations that they
//! share.

use glam::{DAffine3, DVec3};
use indexmap::{IndexMap, IndexSet};
use lodscope_asset::transforms::under_root;
use lodscope_asset::twins::holders;
use lodscope_asset::{
    Asset, Node, Placement, Topology, Transform, is_collision_of, is_socket, unreal_collision_prefix, without_level,
};
use lodscope_base::error::{Invalid, invalid};

use super::animation;
use super::materials::{FbxSlot, ImageFiles, Slots};
use super::mesh::{JoinedMesh, Part, shared_shape_names};
use super::model::{CM_PER_M, LocalTransform, add_attribute, add_model, local_transform};
use super::rig::Rig;
use super::tree::{Datum, FbxDocument, Id, leaf, properties, property};

const AT_ORIGIN: LocalTransform = [DVec3::ZERO, DVec3::ZERO, DVec3::ONE];

/// How the file says which mesh is which level.
#[derive(Clone, Copy)]
pub enum Grouping<'a> {
    /// By the suffixes `_LOD0`, `_LOD1` and so on, for Unity. A rigid part is a child of its source node.
    Names,
    /// By an LOD group as well, for Unreal, with the distance in metres at which each level after the first starts. A
    /// rigid part that moves is skinned to its source node.
    Group(&'a [f64]),
}

pub struct FbxChain {
    pub bytes: Vec<u8>,
    pub slots: Vec<FbxSlot>,
    /// The names of the meshes that are not to be drawn.
    pub helpers: Vec<String>,
    /// The asset's features that the FBX leaves out.
    pub lost: Vec<&'static str>,
}

/// The placements of each node that has faces.
fn parts(level: &Asset) -> IndexMap<usize, Vec<&Placement>> {
    let mut parts = IndexMap::<_, Vec<_>>::new();
    for placement in level.placements() {
        if level.meshes()[placement.mesh].primitives.iter().any(|primitive| !primitive.faces().is_empty()) {
            parts.entry(placement.node).or_default().push(placement);
        }
    }
    parts
}

fn add_group(document: &mut FbxDocument, name: &str, distances: &[f64]) -> Id {
    let group = add_model(document, "LodGroup", name, AT_ORIGIN, 0, true);
    let threshold = |(level, metres): (usize, &f64)| {
        property(
            &format!("Thresholds|Level{level}"),
            ["Distance", "", ""],
            [Datum::from(metres * CM_PER_M), "cm".into()],
        )
    };
    add_attribute(document, "LodGroup", group, properties(distances.iter().enumerate().map(threshold)));
    group
}

/// The levels are in metres. `image_files` writes an image beside the file, and returns the path to it.
pub fn write(name: &str, levels: &[Asset], grouping: Grouping, image_files: ImageFiles) -> Result<FbxChain, Invalid> {
    // Engines want one root bone, and a proxy needs a parent node that does not move.
    let root = Node::named("Root");
    let needs_root = |source: &Asset| {
        let is_moved =
            |node| source.scene().animations.iter().flat_map(|clip| clip.motions()).any(|motion| motion.0 == node);
        !matches!(source.scene().roots(), &[only] if !is_moved(only) || source.scene().nodes[only].mesh.is_none())
    };
    let rooted =
        |level: &Asset| if needs_root(&levels[0]) { under_root(level, root.clone()) } else { Ok(level.clone()) };
    let levels = levels.iter().map(rooted).collect::<Result<Vec<_>, _>>()?;
    let source = &levels[0];
    let mut document = FbxDocument::default();
    let group =
        if let Grouping::Group(distances) = grouping { Some(add_group(&mut document, name, distances)) } else { None };
    let rig = Rig::new(&mut document, &levels, group.is_some());
    let mut slots = Slots::new(&mut document, source, image_files);
    // Unreal makes one mesh of a level, and tells its blend shapes apart by name.
    let shared_shapes = if group.is_some() { shared_shape_names(source) } else { Default::default() };
    let is_whole = levels.iter().all(|level| parts(level).len() == 1);
    let mut shapes = Vec::new();
    let mut skinned = Vec::new();
    let mut finest_names = Vec::new();
    for (index, level) in levels.iter().enumerate() {
        let holders = holders(level, source);
        let mut level_model = group;
        if let Some(group) = group.filter(|_| !is_whole) {
            let model = add_model(&mut document, "Null", &format!("{name}_LOD{index}"), AT_ORIGIN, group, true);
            add_attribute(&mut document, "Null", model, leaf("TypeFlags", "Null"));
            level_model = Some(model);
        }
        for (node, placements) in parts(level) {
            let holder = holders[node];
            let is_skinned = level.scene().nodes[node].skin.is_some() || rig.skins_rigid_parts;
            let (parent, local, asset_from_model) = match level_model {
                _ if is_skinned => (level_model.unwrap_or(0), AT_ORIGIN, DAffine3::IDENTITY),
                None => (rig.models[holder].unwrap_or(0), AT_ORIGIN, rig.asset_from_bound[holder]),
                Some(parent) => {
                    let placed = source.rest_pose().asset_from_node(holder);
                    if !placed.inverse().is_finite() {
                        continue;
                    }
                    // An FBX node cannot shear, so any shear is baked into the vertices.
                    let (scale, rotation, translation) = placed.to_scale_rotation_translation();
                    let pivot = Transform::from_parts(translation, rotation, scale);
                    (parent, local_transform(pivot, DVec3::ZERO), pivot.affine())
                }
            };
            let part = Part { level, source, holders: &holders, placements: &placements, asset_from_model, is_skinned };
            let joined = JoinedMesh::part(&part, &rig, &shared_shapes, |material| {
                slots.slot(&mut document, level, index, material)
            });
            let part_name = if is_whole { name.to_owned() } else { without_level(level.label(node)) };
            // In Unreal a level's node and its meshes share one namespace, so their names must differ.
            let part_name =
                if !is_whole && group.is_some() && part_name == name { format!("{part_name}_Mesh") } else { part_name };
            let mesh_name = format!("{part_name}_LOD{index}");
            let model = add_model(&mut document, "Mesh", &mesh_name, local, parent, true);
            for material in slots.ids() {
                document.connect(material, model, None);
            }
            shapes.extend(joined.add(&mut document, &mesh_name, model, &rig, is_skinned && skinned.is_empty()));
            skinned.extend(is_skinned.then_some(model));
            finest_names.extend((index == 0).then(|| (without_level(level.node_name(node)), mesh_name)));
        }
    }
    let mut helpers = Vec::new();
    let mut has_lost_helpers = false;
    for (index, placement) in source.helper_placements().iter().enumerate() {
        let helper_name = source.node_name(placement.node);
        let is_visible = source.scene().nodes[placement.node].visible != Some(false);
        // Unreal gives a collision shape to the mesh that it is named after, and the meshes have new names.
        let owner = finest_names.iter().find(|part| is_collision_of(helper_name, &part.0)).or(finest_names.first());
        let prefix = unreal_collision_prefix(helper_name)
            .or(helper_name.to_lowercase().contains("convcolonly").then_some("UCX_"));
        let name = match (group, prefix, owner) {
            (None, ..) => without_level(helper_name),
            (_, Some(prefix), Some(owner)) => format!("{prefix}{}_{:02}", owner.1, index + 1),
            // Leave other helpers out. Unreal would import each as an asset, or wrap a concave shape in a hull that
            // blocks its doorways.
            _ => {
                has_lost_helpers |= !is_socket(helper_name);
                continue;
            }
        };
        let model = add_model(&mut document, "Mesh", &name, AT_ORIGIN, 0, is_visible);
        JoinedMesh::helper(source, placement).add(&mut document, &name, model, &rig, false);
        helpers.push(name);
    }
    rig.add_bind_pose(&mut document, &skinned);
    animation::add(&mut document, source, &rig, &shapes)?;
    let (slots, mut lost) = slots.finish();
    lost.extend(left_out(source));
    lost.extend(has_lost_helpers.then_some("helper meshes other than convex collision shapes"));
    let bytes = document.finish().map_err(|error| invalid!("the FBX cannot be written: {error}"))?;
    Ok(FbxChain { bytes, slots, helpers, lost: lost.into_iter().collect() })
}

fn left_out(source: &Asset) -> IndexSet<&'static str> {
    let scene = source.scene();
    let primitives = || source.placed_primitives().map(|(_, primitive)| primitive);
    let has = |extension| scene.passthrough.extension(extension).is_some();
    let mut channels = scene.animations.iter().flat_map(|animation| &animation.channels);
    let all = [
        ("points and lines", primitives().any(|primitive| primitive.topology() != Topology::Triangles)),
        ("cameras and lights", !scene.cameras.is_empty() || has("KHR_lights_punctual")),
        ("material variants", has("KHR_materials_variants")),
        ("animations of materials, lights and visibility", channels.any(|channel| channel.target.motion().is_none())),
        ("further scenes", scene.root_sets.len() > 1),
        ("custom properties", scene.nodes.iter().any(|node| node.passthrough.has_extras())),
        ("avatar data", has("VRM") || has("VRMC_vrm")),
    ];
    all.into_iter().filter(|(_, has)| *has).map(|(name, _)| name).collect()
}
