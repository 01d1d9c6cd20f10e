//! Finds what is wrong with a mesh, and repairs the welded mesh where that is safe. The source is never changed.

mod faces;
mod tally;
mod tile;
mod winding;

use lodscope_asset::Asset;
use lodscope_base::human::{count, counted};
use lodscope_formats::Repairs;
use serde::Serialize;
use tally::RepairCount;

use crate::welded::WeldedMesh;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HealthKind {
    DegenerateFaces,
    DuplicateFaces,
    UnusedVertices,
    InvalidNormals,
    InvalidTangents,
    InvalidAttributes,
    InvalidSkinWeights,
    InvalidBindMatrices,
    InvalidKeys,
    InconsistentWinding,
    NonManifoldEdges,
    OpenEdges,
    /// Counts the edges of the tile's border.
    LooksLikeTile,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct HealthFinding {
    pub kind: HealthKind,
    pub count: usize,
    /// How many of the faults were repaired, and so are absent from the levels.
    pub repaired: usize,
    pub message: String,
}

/// Repairs `mesh` and lists the faults found. `on_reading` counts what the file's reader has already repaired.
pub fn check_and_repair(asset: &Asset, on_reading: Repairs, mesh: &mut WeldedMesh) -> Vec<HealthFinding> {
    let degenerate = faces::remove_degenerate(mesh);
    let duplicate = faces::remove_duplicates(mesh);
    mesh.join_borders(asset);
    let edges = mesh.edges();
    let tile_border = tile::tile_border(mesh, &edges);
    mesh.tile_border = tile_border.iter().flat_map(|edge| edge.ends()).collect();
    let tallies = [
        (HealthKind::DegenerateFaces, degenerate),
        (HealthKind::DuplicateFaces, duplicate),
        (HealthKind::UnusedVertices, RepairCount::repaired(on_reading.stray_vertices + unused_vertices(asset))),
        (HealthKind::InvalidNormals, RepairCount::repaired(on_reading.normals)),
        (HealthKind::InvalidTangents, RepairCount::repaired(on_reading.tangents)),
        (HealthKind::InvalidAttributes, RepairCount::repaired(on_reading.other_values)),
        (HealthKind::InvalidSkinWeights, RepairCount::repaired(on_reading.skin_weights)),
        (HealthKind::InvalidBindMatrices, RepairCount::repaired(on_reading.bind_matrices)),
        (HealthKind::InvalidKeys, RepairCount::repaired(on_reading.keys)),
        (HealthKind::InconsistentWinding, winding::make_consistent(asset, mesh, &edges)),
        (HealthKind::NonManifoldEdges, RepairCount::left(edges.iter().filter(|sides| sides.len() > 2).count())),
        (HealthKind::OpenEdges, RepairCount::left(edges.open().count())),
        (HealthKind::LooksLikeTile, RepairCount::left(tile_border.len())),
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
        HealthKind::InvalidSkinWeights => {
            ("vertex with invalid skin weights", "vertices with invalid skin weights", "weighted anew")
        }
        HealthKind::InvalidBindMatrices => ("invalid bind matrix", "invalid bind matrices", "rebuilt"),
        HealthKind::InvalidKeys => ("invalid animation key", "invalid animation keys", "removed"),
        HealthKind::InconsistentWinding => {
            ("face wound against its neighbours", "faces wound against their neighbours", "turned")
        }
        HealthKind::NonManifoldEdges => return counted(found, "non-manifold edge", "non-manifold edges"),
        HealthKind::OpenEdges => return counted(found, "open edge", "open edges"),
        HealthKind::LooksLikeTile => {
            return "Looks like a tile or a modular piece, so its border is locked by default".to_owned();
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

pub fn is_tile(asset: &Asset) -> bool {
    let findings = check_and_repair(asset, Default::default(), &mut WeldedMesh::new(asset));
    findings.iter().any(|finding| finding.kind == HealthKind::LooksLikeTile)
}
