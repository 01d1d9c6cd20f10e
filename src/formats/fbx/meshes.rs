//! FBX geometry, skins and blend shapes.

use glam::{DAffine3, DMat4, DVec3, DVec4};
use lodscope_asset::{Array, Joint, Mesh, Semantic, Skin, Stream, Topology, linear_from_srgb, origin_for};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

use super::values::{self, vector};
use crate::influences::influence_streams;
use crate::repair::Repairs;

/// Artists place pivots with care, so geometry keeps its pivot unless that is this many diagonals away. A bolt on a
/// large model is far from its pivot by design, so the limit for one mesh is higher than that for the whole file.
const FAR_SIZES_FOR_FILE: f64 = 64.0;
const FAR_SIZES_FOR_MESH: f64 = 1024.0;

/// For each of ufbx's meshes, the origin to store it relative to. If the whole file lies far out, its meshes share one
/// origin, so that they are rounded alike where they touch.
pub(crate) fn origins(scene: &ufbx::Scene) -> Vec<DVec3> {
    fn points(mesh: &ufbx::Mesh) -> impl Iterator<Item = DVec3> {
        mesh.vertices.iter().map(|&point| vector(point))
    }
    let if_far =
        |bounds: Aabb, sizes: f64| (bounds.center().length() > sizes * bounds.diagonal()).then(|| origin_for(bounds));
    let shared = if_far(Aabb::around(scene.meshes.iter().flat_map(|mesh| points(mesh))), FAR_SIZES_FOR_FILE);
    let origin_of = |mesh: &ufbx::Mesh| shared.or_else(|| if_far(Aabb::around(points(mesh)), FAR_SIZES_FOR_MESH));
    scene.meshes.iter().map(|mesh| origin_of(mesh).unwrap_or_default()).collect()
}

pub(crate) struct Skinning<'a> {
    deformer: &'a ufbx::SkinDeformer,
    /// Nodes, with their inverse bind matrices.
    joints: Vec<(usize, DMat4)>,
    joint_of_cluster: Vec<Option<usize>>,
}

impl<'a> Skinning<'a> {
    /// `mesh_node` is the node that has the mesh.
    pub(crate) fn new(mesh: &'a ufbx::Mesh, mesh_node: usize, node_indices: &[Option<usize>]) -> Option<Self> {
        let deformer: &ufbx::SkinDeformer = mesh.skin_deformers.first().filter(|skin| !skin.clusters.is_empty())?;
        let mut joints: Vec<(usize, DMat4)> = Vec::new();
        let joint = |cluster: &ufbx::Ref<ufbx::SkinCluster>| {
            let node = node_indices[cluster.bone_node.as_ref()?.element.typed_id as usize]?;
            let m = cluster.geometry_to_bone;
            let columns = [
                m.m00, m.m10, m.m20, 0.0, m.m01, m.m11, m.m21, 0.0, m.m02, m.m12, m.m22, 0.0, m.m03, m.m13, m.m23, 1.0,
            ];
            joints.iter().position(|joint| joint.0 == node).or_else(|| {
                joints.push((node, DMat4::from_cols_array(&columns)));
                Some(joints.len() - 1)
            })
        };
        let joint_of_cluster = deformer.clusters.iter().map(joint).collect();
        let mut skinning = Self { deformer, joints, joint_of_cluster };
        // In FBX a vertex with no weights follows the mesh's node, so add that node as the last joint.
        let has_loose_vertex = (0..mesh.num_vertices).any(|vertex| skinning.weights(vertex).is_empty());
        if has_loose_vertex && skinning.joints.iter().all(|joint| joint.0 != mesh_node) {
            skinning.joints.push((mesh_node, DMat4::IDENTITY));
        }
        Some(skinning)
    }

    /// A vertex's joints and weights, the strongest first, with each joint once.
    fn weights(&self, vertex: usize) -> Vec<(usize, f64)> {
        let Some(range) = self.deformer.vertices.get(vertex) else { return Vec::new() };
        let mut weights: Vec<(usize, f64)> = Vec::new();
        for entry in self.deformer.weights.iter().skip(range.weight_begin as usize).take(range.num_weights as usize) {
            let joint = self.joint_of_cluster[entry.cluster_index as usize];
            let Some(joint) = joint.filter(|_| entry.weight > 1e-6) else { continue };
            match weights.iter_mut().find(|(known, _)| *known == joint) {
                Some((_, weight)) => *weight += entry.weight,
                None => weights.push((joint, entry.weight)),
            }
        }
        weights
    }

    fn streams(&self, vertices: &[usize]) -> Vec<Stream> {
        let normalised = |&vertex: &usize| {
            let weights = self.weights(vertex);
            let total: f64 = weights.iter().map(|weight| weight.1).sum();
            if weights.is_empty() {
                vec![(self.joints.len() - 1, 1.0)]
            } else {
                weights.iter().map(|&(joint, weight)| (joint, weight / total)).collect()
            }
        };
        let all: Vec<_> = vertices.iter().map(normalised).collect();
        influence_streams(&all, self.deformer.max_weights_per_vertex)
    }

    /// The skin, for positions that are relative to `origin`.
    pub(crate) fn skin(&self, origin: DVec3) -> Skin {
        let joint = |&(node, matrix): &(usize, DMat4)| {
            // Rounded as a level stores it, so that what is measured is what is written.
            let stored = (matrix * DMat4::from_translation(origin)).as_mat4();
            Joint { node, joint_from_mesh: DAffine3::from_mat4(stored.as_dmat4()) }
        };
        Skin { joints: self.joints.iter().map(joint).collect(), ..Skin::default() }
    }
}

/// A mesh's morph targets, in order.
pub(crate) fn blend_channels(mesh: &ufbx::Mesh) -> Vec<(&ufbx::BlendChannel, &ufbx::BlendShape)> {
    let channels = mesh.blend_deformers.iter().flat_map(|deformer| deformer.channels.iter());
    channels.filter_map(|channel| Some((&**channel, channel.target_shape.as_deref()?))).collect()
}

/// None for a mesh with nothing in it.
pub(crate) fn convert(
    mesh: &ufbx::Mesh,
    name: &str,
    origin: DVec3,
    materials: &[usize],
    skin: Option<&Skinning>,
    repairs: &mut Repairs,
) -> Result<Option<Mesh>, Invalid> {
    let mut primitives = Vec::new();
    let mut triangles = vec![0; mesh.max_face_triangles * 3];
    for part in mesh.material_parts.iter() {
        let mut lists = [Topology::Points, Topology::Lines, Topology::Triangles].map(|topology| (topology, Vec::new()));
        for face in part.face_indices.iter().map(|&face| mesh.faces[face as usize]).filter(|face| face.num_indices > 0)
        {
            if face.num_indices < 3 {
                lists[face.num_indices as usize - 1]
                    .1
                    .extend((0..face.num_indices).map(|corner| (face.index_begin + corner) as usize));
            } else {
                let count = ufbx::triangulate_face(&mut triangles, mesh, face) as usize;
                lists[2].1.extend(triangles[..count * 3].iter().map(|&corner| corner as usize));
            }
        }
        for (topology, corners) in lists.into_iter().filter(|(_, corners)| !corners.is_empty()) {
            let indices = (0..corners.len() as u32).collect();
            let material = materials.get(part.index as usize).copied();
            let primitive = repairs.primitive(topology, indices, streams(mesh, &corners, origin, skin), material);
            primitives.push(primitive.map_err(|cause| cause.within(format!("mesh \"{name}\"")))?.compacted());
        }
    }
    if primitives.is_empty() {
        return Ok(None);
    }
    let channels = blend_channels(mesh);
    Ok(Some(Mesh {
        morph_weights: channels.iter().map(|(channel, _)| channel.weight as f32).collect(),
        morph_target_names: channels.iter().map(|(channel, _)| values::name(&channel.element)).collect(),
        ..Mesh::new(name, primitives)
    }))
}

/// An attribute's value at a corner. None if the file's index is out of range.
fn at_corner<T: Copy>(values: &[T], indices: &[u32], corner: usize) -> Option<T> {
    values.get(*indices.get(corner)? as usize).copied()
}

fn streams(mesh: &ufbx::Mesh, corners: &[usize], origin: DVec3, skin: Option<&Skinning>) -> Vec<Stream> {
    fn stream<const N: usize>(semantic: Semantic, rows: &[usize], value: impl Fn(usize) -> [f64; N]) -> Stream {
        Stream::new(semantic, Array::from_rows(rows.iter().map(|&row| value(row).map(|value| value as f32))))
    }
    let vector_at = |attribute: &ufbx::VertexVec3, corner| {
        at_corner(&attribute.values, &attribute.indices, corner).map_or(DVec3::NAN, vector)
    };
    let normal = |corner| vector_at(&mesh.vertex_normal, corner).normalize_or(DVec3::NAN);
    let mut streams =
        vec![stream(Semantic::Position, corners, |corner| (vector_at(&mesh.vertex_position, corner) - origin).into())];
    if mesh.vertex_normal.exists {
        streams.push(stream(Semantic::Normal, corners, |corner| normal(corner).into()));
        if mesh.vertex_tangent.exists && mesh.vertex_bitangent.exists {
            streams.push(stream(Semantic::Tangent, corners, |corner| {
                let tangent = vector_at(&mesh.vertex_tangent, corner).normalize_or(DVec3::NAN);
                let bitangent = vector_at(&mesh.vertex_bitangent, corner);
                DVec4::from((tangent, normal(corner).cross(tangent).dot(bitangent).signum())).into()
            }));
        }
    }
    for (uvs, set) in mesh.uv_sets.iter().map(|set| &set.vertex_uv).filter(|uvs| uvs.exists).zip(0..) {
        streams.push(stream(Semantic::Uv(set), corners, |corner| {
            at_corner(&uvs.values, &uvs.indices, corner).map_or([f64::NAN; 2], |uv| [uv.x, 1.0 - uv.y])
        }));
    }
    for (colors, set) in mesh.color_sets.iter().map(|set| &set.vertex_color).filter(|colors| colors.exists).zip(0..) {
        streams.push(stream(Semantic::Color(set), corners, |corner| {
            let Some(ufbx::Vec4 { x, y, z, w }) = at_corner(&colors.values, &colors.indices, corner) else {
                return [f64::NAN; 4];
            };
            // Only the first set is a colour. The others are a shader's data.
            let decoded = |channel: f64| if set == 0 { linear_from_srgb(channel as f32).into() } else { channel };
            let [red, green, blue] = [x, y, z].map(|channel| decoded(channel.clamp(0.0, 1.0)));
            [red, green, blue, w.clamp(0.0, 1.0)]
        }));
    }

    let vertices: Vec<_> = corners.iter().map(|&corner| mesh.vertex_indices[corner] as usize).collect();
    streams.extend(skin.iter().flat_map(|skin| skin.streams(&vertices)));
    let channels = blend_channels(mesh);
    // glTF wants every target to have the same attributes.
    let has_normals =
        channels.iter().any(|(_, shape)| shape.normal_offsets.iter().any(|&offset| vector(offset) != DVec3::ZERO));
    for (target, (_, shape)) in channels.into_iter().enumerate() {
        let kinds = [(Semantic::Position, &shape.position_offsets), (Semantic::Normal, &shape.normal_offsets)];
        for (semantic, offsets) in kinds.into_iter().take(1 + usize::from(has_normals && mesh.vertex_normal.exists)) {
            let by_vertex: foldhash::HashMap<_, _> = shape
                .offset_vertices
                .iter()
                .zip(offsets.iter())
                .map(|(&vertex, &offset)| (vertex as usize, vector(offset)))
                .collect();
            let deltas =
                stream(semantic, &vertices, |vertex| by_vertex.get(&vertex).copied().unwrap_or_default().into());
            streams.push(Stream { morph_target: Some(target), ..deltas });
        }
    }
    streams
}
