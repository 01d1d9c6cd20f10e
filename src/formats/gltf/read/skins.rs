//! Skins, and the repair of unusable weights and bind matrices.

use std::collections::VecDeque;

use glam::{DAffine3, Mat4};
use lodscope_asset::{AssetBuilder, Joint, Primitive, Semantic, Skin};
use lodscope_base::error::Invalid;

use super::arrays::SharedArrays;
use crate::gltf::schema;
use crate::repair::Repairs;

/// A bind matrix that the file lacks is NaN until [`mend`] replaces it.
pub(crate) fn skin(entry: schema::Skin, arrays: &mut SharedArrays) -> Result<Skin, Invalid> {
    let matrices = entry.inverse_bind_matrices.map(|accessor| arrays.get(accessor)).transpose()?;
    let joint = |(row, node)| {
        let matrix = match matrices.as_deref() {
            None => Mat4::IDENTITY,
            Some(array) if array.width == 16 && row < array.rows() => Mat4::from_cols_slice(array.row(row)),
            Some(_) => Mat4::NAN,
        };
        Joint { node, joint_from_mesh: DAffine3::from_mat4(matrix.as_dmat4()) }
    };
    let joints = entry.joints.into_iter().enumerate().map(joint).collect();
    Ok(Skin { name: entry.name, joints, skeleton: entry.skeleton, passthrough: entry.passthrough })
}

pub(crate) fn mend(mut builder: AssetBuilder, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let mut joint_counts = vec![usize::MAX; builder.meshes.len()];
    for node in &mut builder.scene.nodes {
        let Some(skin) = node.skin.and_then(|skin| builder.scene.skins.get(skin)) else { continue };
        if skin.joints.is_empty() {
            node.skin = None;
        } else if let Some(count) = node.mesh.and_then(|mesh| joint_counts.get_mut(mesh)) {
            *count = skin.joints.len().min(*count);
        }
    }
    for (mesh, joint_count) in builder.meshes.iter_mut().zip(joint_counts) {
        for primitive in &mut mesh.primitives {
            repairs.skin_weights += mend_weights(primitive, joint_count);
        }
    }
    mend_bind_matrices(builder, repairs)
}

/// Gives each joint with an unusable bind matrix one that, at rest, puts the mesh where a valid joint does.
fn mend_bind_matrices(mut builder: AssetBuilder, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let is_lost = |joint: &Joint| !joint.joint_from_mesh.is_finite();
    let skins = &mut builder.scene.skins;
    if !skins.iter().flat_map(|skin| &skin.joints).any(is_lost) {
        return Ok(builder);
    }
    let as_read = skins.clone();
    for joint in skins.iter_mut().flat_map(|skin| &mut skin.joints).filter(|joint| is_lost(joint)) {
        joint.joint_from_mesh = DAffine3::IDENTITY;
    }
    // The rest pose needs a validated hierarchy.
    let asset = builder.clone().finish()?;
    let asset_from_joint = |joint: &Joint| asset.rest_pose().asset_from_node(joint.node);
    for (skin, as_read) in builder.scene.skins.iter_mut().zip(as_read) {
        let valid = as_read.joints.iter().find(|joint| !is_lost(joint));
        let asset_from_mesh = valid.map_or(DAffine3::IDENTITY, |joint| asset_from_joint(joint) * joint.joint_from_mesh);
        for (joint, _) in skin.joints.iter_mut().zip(&as_read.joints).filter(|(_, as_read)| is_lost(as_read)) {
            let matrix = asset_from_joint(joint).inverse() * asset_from_mesh;
            joint.joint_from_mesh = if matrix.is_finite() { matrix } else { DAffine3::IDENTITY };
            repairs.bind_matrices += 1;
        }
    }
    Ok(builder)
}

/// Repairs each vertex that has no weight, a negative weight, or weight on a joint that does not exist. It takes the
/// weights of the nearest valid vertex along the surface, or else follows the first joint. Returns the number of
/// positions repaired.
fn mend_weights(primitive: &mut Primitive, joint_count: usize) -> usize {
    let influences = primitive.influences();
    let is_valid = |vertex: usize| {
        let pairs = influences.iter().flat_map(|(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
        let mut used = pairs.filter(|pair| *pair.1 != 0.0).peekable();
        used.peek().is_some() && used.all(|(&joint, &weight)| weight > 0.0 && (joint as usize) < joint_count)
    };
    let are_valid: Vec<_> =
        (0..primitive.vertex_count()).map(|vertex| influences.is_empty() || is_valid(vertex)).collect();
    if !are_valid.contains(&false) {
        return 0;
    }
    let (places, donors) = donors(primitive, &are_valid);
    let invalid_vertices = || (0..are_valid.len()).filter(|&vertex| !are_valid[vertex]);
    for index in 0..primitive.streams().len() {
        let stream = &primitive.streams()[index];
        let on_first_joint = match stream.semantic {
            Semantic::Weights(0) => [1.0, 0.0, 0.0, 0.0],
            Semantic::Joints(_) | Semantic::Weights(_) => [0.0; 4],
            _ => continue,
        };
        let as_read = stream.array.clone();
        for vertex in invalid_vertices() {
            primitive.set(index, vertex, donors[places[vertex]].map_or(&on_first_joint, |donor| as_read.row(donor)));
        }
    }
    invalid_vertices().map(|vertex| places[vertex]).collect::<foldhash::HashSet<_>>().len()
}

/// Returns, for each vertex, the first vertex at its position, and for each of those the valid vertex that is the
/// fewest edges away. Both sides of a seam then get the same donor, and stay together.
fn donors(primitive: &Primitive, are_valid: &[bool]) -> (Vec<usize>, Vec<Option<usize>>) {
    let mut firsts = foldhash::HashMap::default();
    let place = |(vertex, position): (usize, &glam::Vec3)| {
        *firsts.entry((*position + 0.0).to_array().map(f32::to_bits)).or_insert(vertex)
    };
    let places: Vec<_> = primitive.positions().iter().enumerate().map(place).collect();
    let mut donors = vec![None; places.len()];
    for vertex in (0..places.len()).filter(|&vertex| are_valid[vertex]) {
        donors[places[vertex]] = Some(vertex);
    }
    let mut invalid_neighbours = vec![Vec::new(); places.len()];
    for face in primitive.faces().iter().map(|face| face.map(|vertex| places[vertex as usize])) {
        for place in face {
            invalid_neighbours[place].extend(face.into_iter().filter(|&other| donors[other].is_none()));
        }
    }
    let mut front: VecDeque<_> = (0..places.len()).filter(|&place| donors[place].is_some()).collect();
    while let Some(place) = front.pop_front() {
        for &other in &invalid_neighbours[place] {
            if donors[other].is_none() {
                donors[other] = donors[place];
                front.push_back(other);
            }
        }
    }
    (places, donors)
}
