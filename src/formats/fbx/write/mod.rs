//! All of a chain's levels in one binary FBX. Each level is one mesh, and they share one skeleton.

mod animation;
mod materials;
mod mesh;
mod rig;
mod tree;

use glam::DVec3;
use indexmap::IndexSet;
use materials::Slots;
use mesh::Joined;
use rig::Rig;
use serde_json::json;
use tree::{Datum, Document, Id, Node, leaf, list, properties, property, vector};

use crate::asset::{Asset, Topology};
use crate::error::{Invalid, invalid};
use crate::formats::dress;

const CM_PER_M: f64 = 100.0;

/// How the file says which mesh is which level.
#[derive(Clone, Copy)]
pub enum Grouping<'a> {
    /// By `_LOD0`, `_LOD1` and so on.
    Names,
    /// By an LOD group too, with the distance in metres at which each level after the first takes over.
    Group(&'a [f64]),
}

/// A node with a translation, Euler angles in degrees and a scale.
fn add_model(document: &mut Document, kind: &'static str, name: &str, place: [DVec3; 3], parent: Id) -> Id {
    let own = animation::PROPERTIES.into_iter().zip(place).map(|(name, value)| vector(name, name, value));
    let inherits = property("InheritType", ["enum", "", ""], [1.into()]);
    let attribute = property("DefaultAttributeIndex", ["int", "Integer", ""], [0.into()]);
    let contents = [
        leaf("Version", 232),
        properties(own.chain([inherits, attribute])),
        leaf("Shading", true),
        leaf("Culling", "CullingOff"),
    ];
    let id = document.add(["Model", "Model", kind], name, contents);
    document.connect(id, parent, None);
    id
}

fn add_attribute(document: &mut Document, kind: &'static str, model: Id, contents: Node) {
    let id = document.add(["NodeAttribute", "NodeAttribute", kind], "", [contents]);
    document.connect(id, model, None);
}

/// The file, and what it leaves out. The levels are in metres.
pub fn write(name: &str, levels: &[Asset], grouping: Grouping) -> Result<(Vec<u8>, Vec<&'static str>), Invalid> {
    const AT_ORIGIN: [DVec3; 3] = [DVec3::ZERO, DVec3::ZERO, DVec3::ONE];
    // Engines want one root bone.
    let rooted = |level: &Asset| {
        if levels[0].scene().roots.len() > 1 {
            dress::under(level, json!({ "name": "Root" }))
        } else {
            Ok(level.clone())
        }
    };
    let levels = levels.iter().map(rooted).collect::<Result<Vec<_>, _>>()?;
    let (source, mut document, mut lost) = (&levels[0], Document::default(), IndexSet::new());
    let rig = Rig::new(&mut document, &levels);
    let mut slots = Slots::new(&mut document, source, &mut lost);
    let parent = match grouping {
        Grouping::Names => 0,
        Grouping::Group(distances) => {
            let group = add_model(&mut document, "LodGroup", name, AT_ORIGIN, 0);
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
    let (mut shapes, mut meshes) = (Vec::new(), Vec::new());
    for (index, level) in levels.iter().enumerate() {
        let joined =
            Joined::level(level, source, &rig, |material| slots.slot(&mut document, level, material, &mut lost));
        let name = format!("{name}_LOD{index}");
        let model = add_model(&mut document, "Mesh", &name, AT_ORIGIN, parent);
        slots.ids().for_each(|material| document.connect(material, model, None));
        shapes.extend(joined.add(&mut document, &name, model, &rig));
        meshes.push(model);
    }
    // Unreal finds collision shapes by their names.
    for placement in source.helper_placements() {
        let name = &source.scene().nodes[placement.node].name;
        let model = add_model(&mut document, "Mesh", name, AT_ORIGIN, 0);
        Joined::helper(source, placement).add(&mut document, name, model, &rig);
    }
    rig.add_bind_pose(&mut document, &meshes);
    animation::add(&mut document, source, &rig, &shapes)?;

    let gltf = &source.scene().carried.gltf;
    let others = [
        (
            "points and lines",
            source.placed_primitives().any(|(_, primitive)| primitive.topology() != Topology::Triangles),
        ),
        (
            "cameras and lights",
            gltf.get("cameras").is_some() || gltf["extensions"].get("KHR_lights_punctual").is_some(),
        ),
    ];
    lost.extend(others.into_iter().filter(|other| other.1).map(|other| other.0));
    Ok((document.finish().map_err(|error| invalid!("the FBX cannot be written: {error}"))?, lost.into_iter().collect()))
}
