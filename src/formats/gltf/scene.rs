//! The nodes, skins and animations that a glTF document describes.

use glam::{DAffine3, DMat4, DQuat, DVec3, Mat4};
use serde::Deserialize;
use serde_json::Value;

use super::{INSTANCING, as_index, materials};
use crate::asset::{Animation, Array, Carried, Channel, Image, Joint, Node, Property, Scene, Skin, Transform, limits};
use crate::error::{Invalid, ensure, invalid};
use crate::json;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    scene: Option<usize>,
    scenes: Vec<SceneEntry>,
    nodes: Vec<NodeEntry>,
    meshes: Vec<MeshEntry>,
    skins: Vec<SkinEntry>,
    animations: Vec<AnimationEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SceneEntry {
    nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MeshEntry {
    name: Option<String>,
    weights: Vec<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeEntry {
    name: Option<String>,
    children: Vec<usize>,
    matrix: Option<DMat4>,
    translation: DVec3,
    rotation: DQuat,
    scale: Option<DVec3>,
    mesh: Option<usize>,
    skin: Option<usize>,
    weights: Option<Vec<f32>>,
    extensions: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SkinEntry {
    joints: Vec<usize>,
    inverse_bind_matrices: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AnimationEntry {
    name: Option<String>,
    channels: Vec<ChannelEntry>,
    samplers: Vec<SamplerEntry>,
}

#[derive(Deserialize)]
struct ChannelEntry {
    sampler: usize,
    target: Target,
}

#[derive(Deserialize)]
struct Target {
    node: Option<usize>,
    path: String,
    #[serde(default)]
    extensions: Value,
}

#[derive(Deserialize)]
struct SamplerEntry {
    input: usize,
    output: usize,
    #[serde(default)]
    interpolation: String,
}

pub fn scene(carried: Carried, images: Vec<Image>) -> Result<Scene, Invalid> {
    let document: Document = json::read(&carried.gltf)?;
    let arrays = &carried.arrays;
    // Any number of nodes or channels may name one array, and each gets a copy.
    let size = |index: usize| arrays.get(index).map_or(0, |array| array.values.len());
    let instances = |node: &NodeEntry| instance_counts(&node.extensions, arrays).max().unwrap_or(0);
    limits::within(document.nodes.iter().map(instances).sum(), "instances", limits::MAX_INSTANCES)?;
    let samplers = document
        .animations
        .iter()
        .flat_map(|own| own.channels.iter().filter_map(|channel| own.samplers.get(channel.sampler)));
    limits::within(
        samplers.map(|own| size(own.input) + size(own.output)).sum(),
        "numbers in its keys",
        limits::MAX_KEY_NUMBERS,
    )?;
    let nodes = each("node", &document.nodes, |index, entry| node(index, entry, &document.meshes, arrays))?;
    let skins = each("skin", &document.skins, |_, entry| skin(entry, arrays))?;
    let animations = each("animation", &document.animations, |index, entry| animation(index, entry, arrays))?;
    let shown = document.scene.unwrap_or(0);
    let roots = match document.scenes.get(shown) {
        Some(scene) => scene.nodes.clone(),
        // With no scene to choose among them, every node counts.
        None if document.scenes.is_empty() => {
            let children: foldhash::HashSet<_> = nodes.iter().flat_map(|node| &node.children).collect();
            (0..nodes.len()).filter(|node| !children.contains(node)).collect()
        }
        None => return Err(invalid!("scene {shown} does not exist")),
    };
    Ok(Scene { nodes, roots, skins, animations, materials: materials::read(&carried.gltf)?, images, carried })
}

fn each<E, T>(kind: &str, entries: &[E], read: impl Fn(usize, &E) -> Result<T, Invalid>) -> Result<Vec<T>, Invalid> {
    let read = |(index, entry)| read(index, entry).map_err(|cause: Invalid| cause.within(format!("{kind} {index}")));
    entries.iter().enumerate().map(read).collect()
}

fn array(arrays: &[Array], index: usize, width: usize) -> Result<&Array, Invalid> {
    arrays
        .get(index)
        .filter(|array| array.width == width)
        .ok_or_else(|| invalid!("it needs data with {width} components"))
}

/// Files round their quaternions, and one that is not of unit length would scale as well as turn.
fn unit(rotation: DQuat) -> DQuat {
    if rotation.length_squared().is_normal() { rotation.normalize() } else { DQuat::IDENTITY }
}

fn node(index: usize, entry: &NodeEntry, meshes: &[MeshEntry], arrays: &[Array]) -> Result<Node, Invalid> {
    let mesh = entry.mesh.and_then(|mesh| meshes.get(mesh));
    let name = entry.name.clone().or_else(|| mesh?.name.clone()).unwrap_or_else(|| format!("node {index}"));
    let (translation, rotation, scale) = (entry.translation, unit(entry.rotation), entry.scale.unwrap_or(DVec3::ONE));
    Ok(Node {
        name,
        children: entry.children.clone(),
        rest: match entry.matrix {
            Some(matrix) => Transform::Matrix(DAffine3::from_mat4(matrix)),
            None => Transform::Parts { translation, rotation, scale },
        },
        mesh: entry.mesh,
        skin: entry.skin,
        morph_weights: entry.weights.clone().or_else(|| Some(mesh?.weights.clone())).unwrap_or_default(),
        instances: instances(&entry.extensions, arrays)?,
    })
}

fn instance_counts(extensions: &Value, arrays: &[Array]) -> impl Iterator<Item = usize> {
    let all = extensions[INSTANCING]["attributes"].as_object().into_iter().flat_map(|attributes| attributes.values());
    all.filter_map(|index| arrays.get(as_index(index)?)).map(Array::rows)
}

fn instances(extensions: &Value, arrays: &[Array]) -> Result<Vec<DAffine3>, Invalid> {
    let (attributes, counts) =
        (&extensions[INSTANCING]["attributes"], Vec::from_iter(instance_counts(extensions, arrays)));
    ensure!(counts.windows(2).all(|pair| pair[0] == pair[1]), "its instance attributes differ in length");
    let attribute = |name, width| as_index(&attributes[name]).map(|index| array(arrays, index, width)).transpose();
    let (translations, rotations, scales) =
        (attribute("TRANSLATION", 3)?, attribute("ROTATION", 4)?, attribute("SCALE", 3)?);
    let instance = |row| {
        DAffine3::from_scale_rotation_translation(
            scales.map_or(DVec3::ONE, |array| array.vec3(row).as_dvec3()),
            rotations.map_or(DQuat::IDENTITY, |array| unit(DQuat::from_vec4(array.vec4(row).as_dvec4()))),
            translations.map_or(DVec3::ZERO, |array| array.vec3(row).as_dvec3()),
        )
    };
    Ok((0..counts.first().copied().unwrap_or(0)).map(instance).collect())
}

fn skin(entry: &SkinEntry, arrays: &[Array]) -> Result<Skin, Invalid> {
    let matrices = entry.inverse_bind_matrices.map(|index| array(arrays, index, 16)).transpose()?;
    ensure!(matrices.is_none_or(|array| array.rows() >= entry.joints.len()), "it has fewer bind matrices than joints");
    let joint = |(row, &node)| {
        let matrix = matrices.map_or(Mat4::IDENTITY, |array| Mat4::from_cols_slice(array.row(row)));
        Joint { node, joint_from_mesh: DAffine3::from_mat4(matrix.as_dmat4()) }
    };
    Ok(Skin { joints: entry.joints.iter().enumerate().map(joint).collect() })
}

/// The node and the property, if the target is one that moves geometry.
fn moved_by(target: &Target) -> Option<(usize, Property)> {
    let (node, path) = match target.extensions["KHR_animation_pointer"]["pointer"].as_str() {
        Some(pointer) => {
            let (node, path) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
            (node.parse().ok()?, path)
        }
        None => (target.node?, target.path.as_str()),
    };
    let property = match path {
        "translation" => Property::Translation,
        "rotation" => Property::Rotation,
        "scale" => Property::Scale,
        "weights" => Property::MorphWeights,
        _ => return None,
    };
    Some((node, property))
}

fn animation(index: usize, entry: &AnimationEntry, arrays: &[Array]) -> Result<Animation, Invalid> {
    let mut channels = Vec::new();
    for channel in &entry.channels {
        let Some((node, property)) = moved_by(&channel.target) else { continue };
        let sampler = entry.samplers.get(channel.sampler).ok_or_else(|| invalid!("a sampler does not exist"))?;
        let times_s = array(arrays, sampler.input, 1)?.values.clone();
        let stored_width = match property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::MorphWeights => 1,
        };
        let output = array(arrays, sampler.output, stored_width)?;
        // A spline's key is an incoming tangent, the value and an outgoing tangent.
        let rows_per_key = if sampler.interpolation == "CUBICSPLINE" { 3 } else { 1 };
        let rows = times_s.len() * rows_per_key;
        let width = output.values.len().checked_div(rows).unwrap_or(0);
        let fits = width > 0 && width * rows == output.values.len();
        ensure!(
            fits && (width == stored_width || property == Property::MorphWeights),
            "its keys and values differ in number"
        );
        let values =
            output.values.chunks(width).skip(rows_per_key / 2).step_by(rows_per_key).flatten().copied().collect();
        let values = Array { values, width, encoding: output.encoding };
        channels.push(Channel { node, property, times_s, values, stepped: sampler.interpolation == "STEP" });
    }
    Ok(Animation { name: entry.name.clone().unwrap_or_else(|| format!("animation {index}")), channels })
}
