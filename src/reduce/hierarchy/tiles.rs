//! A quadtree of tiles. A tile keeps every vertex that it shares with another, so it meets a neighbour of any depth.

use foldhash::HashMap;
use glam::DVec3;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::Aabb;
use meshopt::{SimplifyOptions as MeshoptFlags, SimplifyVertex};
use rayon::prelude::*;

use super::PieceGraph;
use super::merged::{MergedMesh, VertexAttributes};
use crate::simplify::vertex_data;

/// The deepest split. Only a heap of faces in one spot reaches it.
const MAX_DEPTH: usize = 16;

/// For each position that a tile shares with other tiles, how many of the source's face corners there belong to it.
type SharedBorder = HashMap<u32, u32>;

struct Tile {
    faces: Vec<[u32; 3]>,
    shared_border: SharedBorder,
    children: Vec<Tile>,
}

struct Splitter<'a> {
    merged: &'a MergedMesh,
    /// The two axes along which the mesh is longest, so that any axis may be up.
    axes: [usize; 2],
    leaf_triangles: usize,
    /// For each position, how many of the source's face corners are there.
    corners_at: Vec<u32>,
    task: &'a Task,
}

/// Builds the quadtree. The root is the last piece.
pub(crate) fn build(merged: &MergedMesh, leaf_triangles: usize, task: &Task) -> Result<PieceGraph, Cancelled> {
    let corners = merged.faces.as_flattened();
    let mut corners_at = vec![0; merged.place_of.len()];
    for &vertex in corners.iter() {
        corners_at[merged.place_of[vertex as usize] as usize] += 1;
    }
    let up = Aabb::around(corners.iter().map(|&vertex| merged.point(vertex))).size().min_position();
    let splitter = Splitter { merged, axes: [(up + 1) % 3, (up + 2) % 3], leaf_triangles, corners_at, task };
    let mut graph = PieceGraph::default();
    add(merged, splitter.tile(merged.faces.clone(), 0)?, 0, &mut graph);
    Ok(graph)
}

fn add(merged: &MergedMesh, tile: Tile, depth: usize, graph: &mut PieceGraph) -> usize {
    let members: Vec<_> = tile.children.into_iter().map(|child| add(merged, child, depth + 1, graph)).collect();
    let made_from = (!members.is_empty()).then(|| graph.add_group(members));
    graph.add_piece(merged, &tile.faces, made_from, depth)
}

impl Splitter<'_> {
    fn tile(&self, faces: Vec<[u32; 3]>, depth: usize) -> Result<Tile, Cancelled> {
        self.task.check()?;
        let quarters =
            if faces.len() > self.leaf_triangles && depth < MAX_DEPTH { self.quarters(faces) } else { vec![faces] };
        if let [faces] = &quarters[..] {
            let (vertices, indices) = renumbered(faces);
            let shared_border = self
                .shared_border(faces.as_flattened().iter().map(|&vertex| (self.merged.place_of[vertex as usize], 1)));
            return Ok(Tile { faces: in_order(&vertices, &indices), shared_border, children: Vec::new() });
        }
        let children: Vec<_> =
            quarters.into_par_iter().map(|faces| self.tile(faces, depth + 1)).collect::<Result<_, _>>()?;
        let shared_border = self.shared_border(
            children.iter().flat_map(|child| &child.shared_border).map(|(&place, &corners)| (place, corners)),
        );
        let joined: Vec<_> = children.iter().flat_map(|child| &child.faces).copied().collect();
        // Each locked border vertex needs about one extra face.
        let target = (joined.len() / 4 + shared_border.len()).min(joined.len() / 2).max(2);
        Ok(Tile { faces: self.simplified(joined, &shared_border, target), shared_border, children })
    }

    fn shared_border(&self, corners: impl Iterator<Item = (u32, u32)>) -> SharedBorder {
        let mut counts = SharedBorder::default();
        for (place, count) in corners {
            *counts.entry(place).or_default() += count;
        }
        counts.into_iter().filter(|&(place, count)| count < self.corners_at[place as usize]).collect()
    }

    /// Splits `faces` into quadrants by their centroids, and drops the empty ones. No face is cut.
    fn quarters(&self, faces: Vec<[u32; 3]>) -> Vec<Vec<[u32; 3]>> {
        let middle = |face: &[u32; 3]| face.iter().map(|&vertex| self.merged.point(vertex)).sum::<DVec3>();
        let center = Aabb::around(faces.iter().map(middle)).center();
        let mut quarters = vec![Vec::new(); 4];
        for face in faces {
            let [across, along] = self.axes.map(|axis| usize::from(middle(&face)[axis] > center[axis]));
            quarters[across + 2 * along].push(face);
        }
        quarters.retain(|faces| !faces.is_empty());
        quarters
    }

    fn simplified(&self, faces: Vec<[u32; 3]>, shared_border: &SharedBorder, target: usize) -> Vec<[u32; 3]> {
        let merged = self.merged;
        let (vertices, indices) = renumbered(&faces);
        let used_vertices = || vertices.iter().map(|&vertex| vertex as usize);
        let (positions, attributes): (Vec<_>, Vec<_>) =
            used_vertices().map(|vertex| (merged.positions[vertex], merged.attributes[vertex])).unzip();
        let flags = |vertex: usize| {
            if shared_border.contains_key(&merged.place_of[vertex]) {
                SimplifyVertex::Lock
            } else {
                merged.flags[vertex]
            }
        };
        let kept = meshopt::simplify_with_attributes_and_locks(
            &indices,
            &vertex_data(&positions),
            bytemuck::cast_slice(&attributes),
            merged.weights,
            size_of::<VertexAttributes>(),
            &Vec::from_iter(used_vertices().map(flags)),
            target * 3,
            f32::MAX,
            MeshoptFlags::Permissive | MeshoptFlags::PreserveFolds,
            None,
        );
        if kept.is_empty() { faces } else { in_order(&vertices, &kept) }
    }
}

/// The vertices that `faces` use, and the faces as indices into that list.
fn renumbered(faces: &[[u32; 3]]) -> (Vec<u32>, Vec<u32>) {
    let mut vertices = indexmap::IndexSet::<_, foldhash::fast::RandomState>::default();
    let indices = faces.as_flattened().iter().map(|&vertex| vertices.insert_full(vertex).0 as u32).collect();
    (vertices.into_iter().collect(), indices)
}

/// Undoes [`renumbered`], and puts neighbouring faces together, which speeds up both the GPU and the measure.
fn in_order(vertices: &[u32], indices: &[u32]) -> Vec<[u32; 3]> {
    let ordered = meshopt::optimize_vertex_cache(indices, vertices.len());
    ordered.as_chunks().0.iter().map(|face| face.map(|place| vertices[place as usize])).collect()
}
