//! Clusters, by meshopt's `clod_build`.
//!
//! That leaves behind a group which it cannot simplify, and from the next level on no longer locks the border that its
//! neighbours share with it, so they would tear away. Here its result is taken only up to the first level with such a
//! group. It then starts again on all that is left, which also gives the stuck clusters other company.

use foldhash::HashMap;
use lodscope_base::cancel::{Cancelled, Task};
use meshopt::{ClodMesh, clod_build, clod_default_config};
use smallvec::SmallVec;

use super::PieceGraph;
use super::merged::{MergedMesh, VertexAttributes};
use crate::simplify::vertex_data;

/// Another round is not worth its time once one has left more than this share of the triangles.
const STALLED_SHARE: f64 = 0.95;

/// Faces, with the group that they were made from.
type Cluster = (Option<usize>, Vec<[u32; 3]>);

/// A group as meshopt gives it. Its clusters name groups of the same call.
struct MeshoptGroup {
    level: i32,
    is_stuck: bool,
    clusters: Vec<Cluster>,
}

pub(crate) fn build(merged: &MergedMesh, task: &Task) -> Result<PieceGraph, Cancelled> {
    let mut parts = PieceGraph::default();
    let mut open = vec![(None, merged.faces.clone())];
    let triangles = |clusters: &[Cluster]| clusters.iter().map(|cluster| cluster.1.len()).sum::<usize>() as f64;
    loop {
        task.check()?;
        let before = triangles(&open);
        open = round(merged, &open, &mut parts);
        if triangles(&open) > before * STALLED_SHARE {
            for cluster in open.iter() {
                _ = add(merged, cluster, &mut parts);
            }
            return Ok(parts);
        }
    }
}

fn add(merged: &MergedMesh, (made_from, faces): &Cluster, parts: &mut PieceGraph) -> usize {
    let finer = made_from.iter().flat_map(|&group| &parts.groups[group].members);
    let depth = finer.map(|&member| parts.pieces[member].depth + 1).max().unwrap_or(0);
    parts.add_piece(merged, faces, *made_from, depth)
}

/// Adds the groups that are sound, and returns the clusters that are in none.
fn round(merged: &MergedMesh, open: &[Cluster], parts: &mut PieceGraph) -> Vec<Cluster> {
    let found = call_meshopt(merged, &Vec::from_iter(open.iter().flat_map(|cluster| cluster.1.iter().copied())));
    let last_sound = found.iter().find(|group| group.is_stuck).map_or(i32::MAX - 1, |group| group.level);
    let mut origins = Origins::new(open);
    let mut group_of = Vec::new();
    let mut left = Vec::new();
    for MeshoptGroup { level, is_stuck, clusters } in
        found.into_iter().take_while(|group| group.level <= last_sound + 1)
    {
        let named = |(made_from, faces): Cluster| match made_from {
            Some(found) => vec![(group_of[found], faces)],
            None => origins.split(faces),
        };
        let clusters: Vec<_> = clusters.into_iter().flat_map(named).collect();
        group_of.push(if is_stuck || level > last_sound {
            left.extend(clusters);
            None
        } else {
            let members = clusters.iter().map(|cluster| add(merged, cluster, parts)).collect();
            Some(parts.add_group(members))
        });
    }
    left
}

fn call_meshopt(merged: &MergedMesh, faces: &[[u32; 3]]) -> Vec<MeshoptGroup> {
    let mut config = clod_default_config(CLUSTER_TRIANGLES);
    // The sloppy simplifier keeps a border's vertices, but not its edges.
    config.simplify_fallback_sloppy = false;
    let vertices = vertex_data(&merged.positions);
    let mesh = ClodMesh {
        vertex_attributes: bytemuck::cast_slice(&merged.traits),
        vertex_attributes_stride: size_of::<VertexAttributes>(),
        attribute_weights: merged.weights,
        vertex_lock: Some(&merged.flags),
        ..ClodMesh::new(faces.as_flattened(), &vertices)
    };
    let mut found = Vec::new();
    clod_build(config, &mesh, |group, clusters| {
        let clusters = clusters.iter().map(|own| (own.refined.try_into().ok(), own.indices.as_chunks().0.to_vec()));
        found.push(MeshoptGroup {
            level: group.depth,
            is_stuck: group.simplified.error == f32::MAX,
            clusters: clusters.collect(),
        });
        found.len() as i32 - 1
    });
    found
}

/// The group that each face was made from, which meshopt forgets when it starts again.
struct Origins(HashMap<[u32; 3], SmallVec<[usize; 1]>>);

impl Origins {
    /// meshopt may start a face at another corner.
    fn key([a, b, c]: [u32; 3]) -> [u32; 3] {
        [a, b, c].min([b, c, a]).min([c, a, b])
    }

    fn new(clusters: &[Cluster]) -> Self {
        let mut origins = Self(HashMap::default());
        for (group, faces) in clusters.iter().filter_map(|(group, faces)| Some(((*group)?, faces))) {
            for &face in faces.iter() {
                origins.0.entry(Self::key(face)).or_default().push(group);
            }
        }
        origins
    }

    /// Into clusters that each have one origin.
    fn split(&mut self, faces: Vec<[u32; 3]>) -> Vec<Cluster> {
        if self.0.is_empty() {
            return vec![(None, faces)];
        }
        let mut clusters = indexmap::IndexMap::<_, Vec<_>>::new();
        for face in faces {
            clusters.entry(self.0.get_mut(&Self::key(face)).and_then(SmallVec::pop)).or_default().push(face);
        }
        clusters.into_iter().collect()
    }
}

pub const CLUSTER_TRIANGLES: usize = 128;
