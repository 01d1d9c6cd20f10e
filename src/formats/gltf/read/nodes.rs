//! Scenes, nodes and cameras.

use glam::{DAffine3, DVec3};
use lodscope_asset::{Camera, Instances, Node, Passthrough, Projection, RootSet, Transform};
use lodscope_base::error::{Invalid, ensure, invalid};
use serde_json::Value;

use super::arrays::SharedArrays;
use crate::gltf::schema;
use crate::gltf::schema::{INSTANCING, LOD, VISIBILITY, as_index};
use crate::side_files::SideFiles;

/// A file with no scene gets one that holds every node with no parent.
pub(crate) fn root_sets(scenes: Vec<schema::Scene>, nodes: &[Node]) -> Vec<RootSet> {
    if scenes.is_empty() {
        let children: foldhash::HashSet<_> = nodes.iter().flat_map(|node| &node.children).collect();
        let nodes = (0..nodes.len()).filter(|node| !children.contains(node)).collect();
        return vec![RootSet { nodes, ..RootSet::default() }];
    }
    let root_set = |schema::Scene { name, nodes, passthrough }| RootSet { name, nodes, passthrough };
    scenes.into_iter().map(root_set).collect()
}

pub(crate) fn node(entry: schema::Node, arrays: &mut SharedArrays, side: &mut SideFiles) -> Result<Node, Invalid> {
    let mut passthrough = entry.passthrough;
    let visible = passthrough.extension(VISIBILITY).map(|body| body["visible"] != false);
    passthrough.take_from_extension(VISIBILITY, "visible");
    let coarser_levels = passthrough.take_from_extension(LOD, "ids").unwrap_or_default();
    Ok(Node {
        name: entry.name,
        children: entry.children,
        rest: match entry.matrix {
            Some(matrix) => Transform::Matrix(DAffine3::from_mat4(matrix)),
            None => Transform::from_parts(entry.translation, entry.rotation, entry.scale.unwrap_or(DVec3::ONE)),
        },
        mesh: entry.mesh,
        skin: entry.skin,
        camera: entry.camera,
        morph_weights: entry.weights.unwrap_or_default(),
        instances: instances(&mut passthrough, arrays, side)?,
        visible,
        coarser_levels: coarser_levels.as_array().into_iter().flatten().filter_map(as_index).collect(),
        passthrough,
    })
}

fn instances(
    passthrough: &mut Passthrough,
    arrays: &mut SharedArrays,
    side: &mut SideFiles,
) -> Result<Instances, Invalid> {
    let mut attributes = Vec::new();
    if let Some(Value::Object(entries)) = passthrough.take_from_extension(INSTANCING, "attributes") {
        for (name, accessor) in entries {
            let accessor = as_index(&accessor).ok_or_else(|| invalid!("{accessor} is not the index of an accessor"))?;
            attributes.push((name, arrays.get(accessor)?));
        }
    }
    let instances = Instances::new(attributes)?;
    let attributes = instances.attributes();
    let count = attributes.first().map_or(0, |(_, array)| array.rows());
    let is_valid = |&row: &u32| attributes.iter().all(|(_, array)| array.is_finite_at(row as usize));
    let valid: Vec<_> = (0..count as u32).filter(is_valid).collect();
    if valid.len() == count {
        return Ok(instances);
    }
    ensure!(!valid.is_empty(), "all its instances hold NaN or infinity");
    side.warn("Levels leave out the instances that hold NaN or infinity.".to_owned());
    Instances::new(attributes.iter().map(|(name, array)| (name.clone(), array.gather(&valid).into())).collect())
}

/// A missing required number is read as 0.
pub(crate) fn camera(entry: schema::Camera) -> Camera {
    let (projection, projection_passthrough) = if entry.r#type == "orthographic" {
        let schema::Orthographic { xmag, ymag, znear, zfar, passthrough } = entry.orthographic.unwrap_or_default();
        let [half_width, half_height, near, far] = [xmag, ymag, znear, zfar].map(Option::unwrap_or_default);
        (Projection::Orthographic { half_width, half_height, near, far }, passthrough)
    } else {
        let schema::Perspective { aspect_ratio, yfov, znear, zfar, passthrough } =
            entry.perspective.unwrap_or_default();
        let [fov_y_rad, near] = [yfov, znear].map(Option::unwrap_or_default);
        (Projection::Perspective { fov_y_rad, aspect_ratio, near, far: zfar }, passthrough)
    };
    Camera { name: entry.name, projection, passthrough: entry.passthrough, projection_passthrough }
}
