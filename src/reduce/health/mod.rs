//! Finds what is wrong with a mesh, and repairs the working copy where that is safe. The source is never changed.

mod faces;
mod tally;
mod winding;

use serde::Serialize;
use tally::RepairCount;

use crate::asset::Asset;
use crate::base::geometry::{Aabb, Edges};
use crate::base::human::{count, counted};
use crate::formats::Repairs;
use crate::reduce::welded::WeldedMesh;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HealthKind {
    DegenerateFaces,
    DuplicateFaces,
    UnusedVertices,
    InvalidNormals,
    InvalidTangents,
    InvalidAttributes,
    InconsistentWinding,
    NonManifoldEdges,
    OpenEdges,
    /// Counts the open edges that lie on the sides of the bounding box.
    LooksLikeTile,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct HealthFinding {
    pub kind: HealthKind,
    pub count: usize,
    /// How many of them the levels are free of.
    pub repaired: usize,
    pub message: String,
}

/// `on_reading` has what the file's reader has already put right.
pub(crate) fn check_and_repair(asset: &Asset, on_reading: Repairs, mesh: &mut WeldedMesh) -> Vec<HealthFinding> {
    let degenerate = faces::remove_degenerate(mesh);
    let duplicate = faces::remove_duplicates(mesh);
    let edges = mesh.edges();
    let tallies = [
        (HealthKind::DegenerateFaces, degenerate),
        (HealthKind::DuplicateFaces, duplicate),
        (HealthKind::UnusedVertices, RepairCount::repaired(on_reading.stray_vertices + unused_vertices(asset))),
        (HealthKind::InvalidNormals, RepairCount::repaired(on_reading.normals)),
        (HealthKind::InvalidTangents, RepairCount::repaired(on_reading.tangents)),
        (HealthKind::InvalidAttributes, RepairCount::repaired(on_reading.other_values)),
        (HealthKind::InconsistentWinding, winding::make_consistent(asset, mesh, &edges)),
        (HealthKind::NonManifoldEdges, RepairCount::left(edges.iter().filter(|sides| sides.len() > 2).count())),
        (HealthKind::OpenEdges, RepairCount::left(edges.open().count())),
        (HealthKind::LooksLikeTile, RepairCount::left(tile_edges(mesh, &edges))),
    ];
    let finding = |(kind, tally): (HealthKind, RepairCount)| HealthFinding {
        kind,
        count: tally.found,
        repaired: tally.repaired,
        message: message(kind, tally),
    };
    tallies.into_iter().filter(|(_, tally)| tally.found > 0).map(finding).collect()
}

fn message(kind: HealthKind, RepairCount { found, repaired }: RepairCount) -> String {
    let (one, many, repair) = match kind {
        HealthKind::DegenerateFaces => ("face with no area", "faces with no area", "removed"),
        HealthKind::DuplicateFaces => ("duplicate face", "duplicate faces", "removed"),
        HealthKind::UnusedVertices => ("unused vertex", "unused vertices", "removed"),
        HealthKind::InvalidNormals => ("invalid normal", "invalid normals", "rebuilt"),
        HealthKind::InvalidTangents => ("invalid tangent", "invalid tangents", "rebuilt"),
        HealthKind::InvalidAttributes => ("invalid attribute value", "invalid attribute values", "replaced"),
        HealthKind::InconsistentWinding => {
            ("face wound against its neighbours", "faces wound against their neighbours", "turned")
        }
        HealthKind::NonManifoldEdges => return counted(found, "non-manifold edge", "non-manifold edges"),
        HealthKind::OpenEdges => return counted(found, "open edge", "open edges"),
        HealthKind::LooksLikeTile => {
            return "Looks like a tile: lock the border to keep it sealed to its neighbours".to_owned();
        }
    };
    let what = counted(found, one, many);
    match repaired {
        0 => format!("{what}, left as found"),
        _ if repaired == found => format!("{what}, {repair}"),
        _ => format!("{what}, {} of them {repair}", count(repaired)),
    }
}

fn unused_vertices(asset: &Asset) -> usize {
    let mut unused = 0;
    for mesh in asset.meshes() {
        // A mesh's primitives often index one shared list of vertices.
        for sharing in mesh.primitives.chunk_by(|a, b| a.positions() == b.positions()) {
            let mut used = vec![false; sharing[0].vertex_count()];
            for &vertex in sharing.iter().flat_map(|primitive| primitive.indices()) {
                used[vertex as usize] = true;
            }
            unused += used.iter().filter(|&&used| !used).count();
        }
    }
    unused
}

/// A tile's border runs along all four sides of its box.
fn tile_edges(mesh: &WeldedMesh, edges: &Edges) -> usize {
    let bounds = Aabb::around(edges.open().flat_map(|edge| edge.ends()).map(|point| mesh.points[point as usize]));
    let height_axis = bounds.size().min_position();
    let axes = (0..3).filter(|&axis| axis != height_axis);
    let sides: Vec<_> = axes.flat_map(|axis| [(axis, bounds.min[axis]), (axis, bounds.max[axis])]).collect();
    let mut on_side = [0; 4];
    let mut open = 0;
    for edge in edges.open() {
        let ends = edge.ends().map(|point| mesh.points[point as usize]);
        let lies_on = |&(axis, at): &(usize, f64)| ends.iter().all(|end| (end[axis] - at).abs() < 1e-4);
        if let Some(side) = sides.iter().position(lies_on) {
            on_side[side] += 1;
        }
        open += 1;
    }
    let total: usize = on_side.iter().sum();
    let spans_the_mesh = bounds.diagonal() > 0.5;
    if spans_the_mesh && on_side.iter().all(|&edges| edges > 1) && total * 10 >= open * 8 { total } else { 0 }
}
