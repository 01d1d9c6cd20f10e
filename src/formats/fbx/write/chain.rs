//! The top level of the file: one mesh for each level, and the rig, materials and animations that they share.

use glam::DVec3;
use indexmap::IndexSet;

use super::animation;
use super::materials::Slots;
use super::mesh::Joined;
use super::model::{CM_PER_M, LocalTransform, add_attribute, add_model};
use super::rig::Rig;
use super::tree::{Datum, FbxDocument, properties, property};
use crate::asset::transforms::under_root;
use crate::asset::{Asset, Node, Topology, unreal_collision_prefix};
use crate::base::error::{Invalid, invalid};

/// How the file says which mesh is which level.
#[derive(Clone, Copy)]
pub(crate) enum Grouping<'a> {
    /// By `_LOD0`, `_LOD1` and so on.
    Names,
    /// By an LOD group too, with the distance in metres at which each level after the first takes over.
    Group(&'a [f64]),
}

/// The file, and what it leaves out. The levels are in metres.
pub(crate) fn write(name: &str, levels: &[Asset], grouping: Grouping) -> Result<(Vec<u8>, Vec<&'static str>), Invalid> {
    const AT_ORIGIN: LocalTransform = [DVec3::ZERO, DVec3::ZERO, DVec3::ONE];
    // Engines want one root bone.
    let rooted = |level: &Asset| {
        if levels[0].scene().roots().len() > 1 { under_root(level, Node::named("Root")) } else { Ok(level.clone()) }
    };
    let levels = levels.iter().map(rooted).collect::<Result<Vec<_>, _>>()?;
    let source = &levels[0];
    let mut document = FbxDocument::default();
    let mut lost = IndexSet::new();
    let rig = Rig::new(&mut document, &levels);
    let mut slots = Slots::new(&mut document, source, &mut lost);
    let parent = match grouping {
        Grouping::Names => 0,
        Grouping::Group(distances) => {
            let group = add_model(&mut document, "LodGroup", name, AT_ORIGIN, 0, true);
            let threshold = |(level, metres): (usize, &f64)| {
                property(
                    &format!("Thresholds|Level{level}"),
                    ["Distance", "", ""],
                    [Datum::from(metres * CM_PER_M), "cm".into()],
                )
            };
            add_attribute(&mut document, "LodGroup", group, properties(distances.iter().enumerate().map(threshold)));
            group
        }
    };
    let mut shapes = Vec::new();
    let mut meshes = Vec::new();
    for (index, level) in levels.iter().enumerate() {
        let joined =
            Joined::level(level, source, &rig, |material| slots.slot(&mut document, level, material, &mut lost));
        let name = format!("{name}_LOD{index}");
        let model = add_model(&mut document, "Mesh", &name, AT_ORIGIN, parent, true);
        for material in slots.ids() {
            document.connect(material, model, None);
        }
        shapes.extend(joined.add(&mut document, &name, model, &rig));
        meshes.push(model);
    }
    for (index, placement) in source.helper_placements().iter().enumerate() {
        let own = source.node_name(placement.node);
        let is_visible = source.scene().nodes[placement.node].visible != Some(false);
        // Unreal gives a collision shape to the mesh that it is named after, and the meshes have new names.
        let name = match (grouping, unreal_collision_prefix(own)) {
            (Grouping::Group(_), Some(prefix)) => format!("{prefix}{name}_LOD0_{:02}", index + 1),
            _ => own.to_owned(),
        };
        let model = add_model(&mut document, "Mesh", &name, AT_ORIGIN, 0, is_visible);
        Joined::helper(source, placement).add(&mut document, &name, model, &rig);
    }
    rig.add_bind_pose(&mut document, &meshes);
    animation::add(&mut document, source, &rig, &shapes)?;

    let scene = source.scene();
    let others = [
        (
            "points and lines",
            source.placed_primitives().any(|(_, primitive)| primitive.topology() != Topology::Triangles),
        ),
        (
            "cameras and lights",
            !scene.cameras.is_empty() || scene.passthrough.extension("KHR_lights_punctual").is_some(),
        ),
    ];
    lost.extend(others.into_iter().filter(|other| other.1).map(|other| other.0));
    Ok((document.finish().map_err(|error| invalid!("the FBX cannot be written: {error}"))?, lost.into_iter().collect()))
}
