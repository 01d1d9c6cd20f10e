//! Clusters as one GLB: the whole hierarchy, or one cut.

use std::path::Path;

use glam::DVec3;
use lodscope_asset::{Asset, transforms};
use lodscope_base::cancel::Task;
use lodscope_base::error::{InFile, Invalid};
use lodscope_formats::{Import, LevelFormat, Links};
use lodscope_reduce::hierarchy::{Group, Hierarchy, Piece, TriangleRange};
use serde_json::{Value, json};

use crate::provenance::{self, Provenance};
use crate::{SaveError, exports};

pub const CLUSTERS_SUFFIX: &str = ".clusters.glb";
const VERSION: u64 = 1;

/// Writes the whole hierarchy. The file displays the coarsest cut, and holds every cluster in a second mesh.
pub fn write_clusters(
    (clusters, import): (&Hierarchy, &Import),
    path: &Path,
    overwrite: bool,
    task: &Task,
) -> Result<(), SaveError> {
    let (mesh, runs) = clusters.all();
    let cluster = |(piece, runs): (&Piece, Vec<TriangleRange>)| {
        let runs: Vec<_> = runs.iter().map(|run| [run.primitive, run.triangles.start, run.triangles.len()]).collect();
        json!({ "depth": piece.depth, "made_from": piece.made_from, "group": piece.group, "runs": runs })
    };
    let group = |group: &Group| json!({ "min": group.bounds.min, "max": group.bounds.max, "error": group.error, "surface_error": group.surface_error });
    let table = json!({
        "version": VERSION,
        "mesh": 1,
        "groups": Value::from_iter(clusters.groups().iter().map(group)),
        "clusters": Value::from_iter(clusters.pieces().iter().zip(runs).map(cluster)),
    });
    let asset = transforms::annotated(&clusters.asset(&clusters.coarsest()), exports::CLUSTERS_KEY, table, Some(mesh));
    write(asset, import, path, overwrite, task)
}

/// Writes one cut, and records `eye`, the viewpoint that it was made for.
pub fn write_cut(
    (clusters, import): (&Hierarchy, &Import),
    cut: &[usize],
    eye: DVec3,
    path: &Path,
    overwrite: bool,
    task: &Task,
) -> Result<(), SaveError> {
    write(
        transforms::annotated(&clusters.asset(cut), exports::CUT_KEY, json!({ "eye": eye }), None),
        import,
        path,
        overwrite,
        task,
    )
}

fn write(
    asset: Result<Asset, Invalid>,
    import: &Import,
    path: &Path,
    overwrite: bool,
    task: &Task,
) -> Result<(), SaveError> {
    let provenance = json!(Provenance::new(path, &import.path, &import.files(), Vec::new()));
    let asset = asset.and_then(|asset| transforms::annotated(&asset, provenance::KEY, provenance, None));
    let bytes = asset.and_then(|asset| LevelFormat::Glb.write(&asset, &Links::default())).in_file(path)?;
    exports::write_alone(path, bytes, &import.files(), overwrite, task)
}
