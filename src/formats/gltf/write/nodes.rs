//! Scenes, nodes, skins and cameras.

use glam::{DMat4, DVec3};
use lodscope_asset::{Array, Camera, Instances, Joint, Node, Projection, RootSet, Skin, Transform};
use serde_json::Map;

use super::buffer::{BufferWriter, Usage};
use crate::gltf::schema;
use crate::gltf::schema::{INSTANCING, LOD, VISIBILITY};

pub(crate) fn scene(root_set: &RootSet) -> schema::Scene {
    let RootSet { name, nodes, passthrough } = root_set.clone();
    schema::Scene { name, nodes, passthrough }
}

pub(crate) fn node(node: &Node, buffer: &mut BufferWriter) -> schema::Node {
    let mut passthrough = node.passthrough.clone();
    // The instancing and LOD extensions are invalid without their typed parts.
    if node.instances.is_empty() {
        passthrough.take_extension(INSTANCING);
        passthrough.take_extension(Instances::FEATURES);
    } else {
        let mut attributes = Map::new();
        for (name, array) in node.instances.attributes() {
            attributes.insert(name.clone(), buffer.add_shared(array, Usage::Instances).into());
        }
        passthrough.add_extension(INSTANCING).insert("attributes".to_owned(), attributes.into());
    }
    if node.coarser_levels.is_empty() {
        passthrough.take_extension(LOD);
    } else {
        passthrough.add_extension(LOD).insert("ids".to_owned(), node.coarser_levels.clone().into());
    }
    if let Some(visible) = node.visible {
        passthrough.add_extension(VISIBILITY).insert("visible".to_owned(), visible.into());
    }
    let unplaced = schema::Node {
        name: node.name.clone(),
        children: node.children.clone(),
        mesh: node.mesh,
        skin: node.skin,
        camera: node.camera,
        weights: Some(node.morph_weights.clone()).filter(|weights| !weights.is_empty()),
        passthrough,
        ..schema::Node::default()
    };
    match node.rest {
        Transform::Matrix(matrix) => schema::Node { matrix: Some(matrix.into()), ..unplaced },
        Transform::Parts { translation, rotation, scale } => {
            schema::Node { translation, rotation, scale: (scale != DVec3::ONE).then_some(scale), ..unplaced }
        }
    }
}

pub(crate) fn skin(skin: &Skin, buffer: &mut BufferWriter) -> schema::Skin {
    let columns = |joint: &Joint| DMat4::from(joint.joint_from_mesh).as_mat4().to_cols_array();
    let matrices = Array::from_rows(skin.joints.iter().map(columns));
    schema::Skin {
        name: skin.name.clone(),
        joints: skin.joints.iter().map(|joint| joint.node).collect(),
        inverse_bind_matrices: (!skin.joints.is_empty()).then(|| buffer.add_shared(&matrices, Usage::BindMatrices)),
        skeleton: skin.skeleton,
        passthrough: skin.passthrough.clone(),
    }
}

pub(crate) fn camera(camera: &Camera) -> schema::Camera {
    let passthrough = camera.projection_passthrough.clone();
    let mut entry =
        schema::Camera { name: camera.name.clone(), passthrough: camera.passthrough.clone(), ..Default::default() };
    match camera.projection {
        Projection::Perspective { fov_y_rad, aspect_ratio, near, far } => {
            entry.r#type = "perspective".to_owned();
            entry.perspective = Some(schema::Perspective {
                aspect_ratio,
                yfov: Some(fov_y_rad),
                znear: Some(near),
                zfar: far,
                passthrough,
            });
        }
        Projection::Orthographic { half_width, half_height, near, far } => {
            let [xmag, ymag, znear, zfar] = [half_width, half_height, near, far].map(Some);
            entry.r#type = "orthographic".to_owned();
            entry.orthographic = Some(schema::Orthographic { xmag, ymag, znear, zfar, passthrough });
        }
    }
    entry
}
