//! Clusters, by meshopt's `clod_build`.
//!
//! `clod_build` leaves behind any group that it cannot simplify, and from the next level on no longer locks that
//! group's border, so its neighbours would tear away. Its result is therefore used only up to the first level with a
//! stuck group. It then runs again on all that is left, which also puts the stuck clusters into new groups.

use foldhash::HashMap;
use lodscope_base::cancel::{Cancelled, Task};
use meshopt::{ClodMesh, clod_build, clod_default_config};
use smallvec::SmallVec;

use super::PieceGraph;
use super::merged::{MergedMesh, VertexAttributes};
use crate::simplify::vertex_data;

/// Stop once a round leaves more than this share of the triangles.
const STALLED_SHARE: f64 = 0.95;

/// The group that a cluster was made from, and the cluster's faces.
type Cluster = (Option<usize>, Vec<[u32; 3]>);

/// A group as meshopt returns it. Its clusters refer to groups of the same `clod_build` call.
struct MeshoptGroup {
    level: i32,
    is_stuck: bool,
    clusters: Vec<Cluster>,
}

pub(crate) fn build(merged: &MergedMesh, task: &Task) -> Result<PieceGraph, Cancelled> {
    let mut graph = PieceGraph::default();
    let mut open = vec![(None, merged.faces.clone())];
    let triangles = |clusters: &[Cluster]| clusters.iter().map(|cluster| cluster.1.len()).sum::<usize>() as f64;
    loop {
        task.check()?;
        let before = triangles(&open);
        open = round(merged, &open, &mut graph);
        if triangles(&open) > before * STALLED_SHARE {
            for cluster in open.iter() {
                _ = add(merged, cluster, &mut graph);
            }
            return Ok(graph);
        }
    }
}

fn add(merged: &MergedMesh, (made_from, faces): &Cluster, graph: &mut PieceGraph) -> usize {
    let finer = made_from.iter().flat_map(|&group| &graph.groups[group].members);
    let depth = finer.map(|&member| graph.pieces[member].depth + 1).max().unwrap_or(0);
    graph.add_piece(merged, faces, *made_from, depth)
}

/// Runs `clod_build` once, adds the groups that are safe to use, and returns the clusters that are in none of them.
fn round(merged: &MergedMesh, open: &[Cluster], graph: &mut PieceGraph) -> Vec<Cluster> {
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
            let members = clusters.iter().map(|cluster| add(merged, cluster, graph)).collect();
            Some(graph.add_group(members))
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
        vertex_attributes: bytemuck::cast_slice(&merged.attributes),
        vertex_attributes_stride: size_of::<VertexAttributes>(),
        attribute_weights: merged.weights,
        vertex_lock: Some(&merged.flags),
        ..ClodMesh::new(faces.as_flattened(), &vertices)
    };
    let mut found = Vec::new();
    clod_build(config, &mesh, |group, clusters| {
        let clusters =
            clusters.iter().map(|cluster| (cluster.refined.try_into().ok(), cluster.indices.as_chunks().0.to_vec()));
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
    /// A face's key for any rotation of its corners, since meshopt may start a face at another corner.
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

    /// Splits `faces` into clusters that each come from one group.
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
