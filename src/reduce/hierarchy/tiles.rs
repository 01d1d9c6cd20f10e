//! A quadtree of tiles. A tile keeps every vertex that it shares with another, so it meets a neighbour of any depth.

use foldhash::HashMap;
use glam::DVec3;
use meshopt::{SimplifyOptions as MeshoptFlags, SimplifyVertex};
use rayon::prelude::*;

use super::PieceGraph;
use super::solid::{MergedMesh, VertexAttributes};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::Aabb;
use crate::reduce::simplify::vertex_data;

/// Only a heap of faces in one spot is split this often.
const MAX_DEPTH: usize = 16;

/// For each place that other tiles have faces at too, how many of the source's corners there are this tile's.
type SharedBorder = HashMap<u32, u32>;

struct Tile {
    faces: Vec<[u32; 3]>,
    rim: SharedBorder,
    children: Vec<Tile>,
}

struct Splitter<'a> {
    solid: &'a MergedMesh,
    /// The two along which the mesh is longest, so that it may lie any way up.
    axes: [usize; 2],
    leaf_triangles: usize,
    /// For each place.
    corners_at: Vec<u32>,
    task: &'a Task,
}

/// The root is the last piece.
pub fn build(solid: &MergedMesh, leaf_triangles: usize, task: &Task) -> Result<PieceGraph, Cancelled> {
    let (corners, mut corners_at) = (solid.faces.as_flattened(), vec![0; solid.place_of.len()]);
    corners.iter().for_each(|&vertex| corners_at[solid.place_of[vertex as usize] as usize] += 1);
    let up = Aabb::around(corners.iter().map(|&vertex| solid.point(vertex))).size().min_position();
    let splitter = Splitter { solid, axes: [(up + 1) % 3, (up + 2) % 3], leaf_triangles, corners_at, task };
    let mut parts = PieceGraph::default();
    add(solid, splitter.tile(solid.faces.clone(), 0)?, 0, &mut parts);
    Ok(parts)
}

fn add(solid: &MergedMesh, tile: Tile, depth: usize, parts: &mut PieceGraph) -> usize {
    let members: Vec<_> = tile.children.into_iter().map(|child| add(solid, child, depth + 1, parts)).collect();
    let made_from = (!members.is_empty()).then(|| parts.add_group(members));
    parts.add_piece(solid, &tile.faces, made_from, depth)
}

impl Splitter<'_> {
    fn tile(&self, faces: Vec<[u32; 3]>, depth: usize) -> Result<Tile, Cancelled> {
        self.task.check()?;
        let quarters =
            if faces.len() > self.leaf_triangles && depth < MAX_DEPTH { self.quarters(faces) } else { vec![faces] };
        if let [faces] = &quarters[..] {
            let (vertices, indices) = renumbered(faces);
            let rim = self.rim(faces.as_flattened().iter().map(|&vertex| (self.solid.place_of[vertex as usize], 1)));
            return Ok(Tile { faces: in_order(&vertices, &indices), rim, children: Vec::new() });
        }
        let children: Vec<_> =
            quarters.into_par_iter().map(|faces| self.tile(faces, depth + 1)).collect::<Result<_, _>>()?;
        let rim = self.rim(children.iter().flat_map(|child| &child.rim).map(|(&place, &corners)| (place, corners)));
        let joined: Vec<_> = children.iter().flat_map(|child| &child.faces).copied().collect();
        // A vertex of the rim takes a face of its own.
        let target = (joined.len() / 4 + rim.len()).min(joined.len() / 2).max(2);
        Ok(Tile { faces: self.simplified(joined, &rim, target), rim, children })
    }

    fn rim(&self, corners: impl Iterator<Item = (u32, u32)>) -> SharedBorder {
        let mut counts = SharedBorder::default();
        corners.for_each(|(place, count)| *counts.entry(place).or_default() += count);
        counts.into_iter().filter(|&(place, count)| count < self.corners_at[place as usize]).collect()
    }

    /// Those that are not empty. A face goes where its middle is, and is never cut.
    fn quarters(&self, faces: Vec<[u32; 3]>) -> Vec<Vec<[u32; 3]>> {
        let middle = |face: &[u32; 3]| face.iter().map(|&vertex| self.solid.point(vertex)).sum::<DVec3>();
        let (center, mut quarters) = (Aabb::around(faces.iter().map(middle)).center(), vec![Vec::new(); 4]);
        for face in faces {
            let [across, along] = self.axes.map(|axis| usize::from(middle(&face)[axis] > center[axis]));
            quarters[across + 2 * along].push(face);
        }
        quarters.retain(|faces| !faces.is_empty());
        quarters
    }

    fn simplified(&self, faces: Vec<[u32; 3]>, rim: &SharedBorder, target: usize) -> Vec<[u32; 3]> {
        let (solid, (vertices, indices)) = (self.solid, renumbered(&faces));
        let own = || vertices.iter().map(|&vertex| vertex as usize);
        let (positions, traits): (Vec<_>, Vec<_>) =
            own().map(|vertex| (solid.positions[vertex], solid.traits[vertex])).unzip();
        let flags = |vertex: usize| {
            if rim.contains_key(&solid.place_of[vertex]) { SimplifyVertex::Lock } else { solid.flags[vertex] }
        };
        let kept = meshopt::simplify_with_attributes_and_locks(
            &indices,
            &vertex_data(&positions),
            bytemuck::cast_slice(&traits),
            solid.weights,
            size_of::<VertexAttributes>(),
            &Vec::from_iter(own().map(flags)),
            target * 3,
            f32::MAX,
            MeshoptFlags::Permissive | MeshoptFlags::PreserveFolds,
            None,
        );
        if kept.is_empty() { faces } else { in_order(&vertices, &kept) }
    }
}

/// The vertices that some faces use, and the faces by their places in that list.
fn renumbered(faces: &[[u32; 3]]) -> (Vec<u32>, Vec<u32>) {
    let mut vertices = indexmap::IndexSet::<_, foldhash::fast::RandomState>::default();
    let indices = faces.as_flattened().iter().map(|&vertex| vertices.insert_full(vertex).0 as u32).collect();
    (vertices.into_iter().collect(), indices)
}

/// The reverse, with faces that are near each other together, which the GPU and the measure both want.
fn in_order(vertices: &[u32], indices: &[u32]) -> Vec<[u32; 3]> {
    let ordered = meshopt::optimize_vertex_cache(indices, vertices.len());
    ordered.as_chunks().0.iter().map(|face| face.map(|place| vertices[place as usize])).collect()
}
