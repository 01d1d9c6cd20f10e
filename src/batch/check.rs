//! Whether a saved chain is fresh, whole and within its limits. Nothing is written.

use std::path::{Path, PathBuf};

use crate::error::FileError;
use crate::formats;
use crate::manifest::Manifest;
use crate::store::{self, Stored};

#[derive(Debug, Clone)]
pub struct Standing {
    /// A manifest, or a mesh.
    pub path: PathBuf,
    /// None for a mesh that has none.
    pub manifest: Option<Manifest>,
    /// None if it passes.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

/// `path` is a manifest or a mesh. Fails where there is nothing to judge.
pub fn check(path: &Path) -> Result<Standing, FileError> {
    let stored = match store::is_manifest(path) {
        true => Some(Stored::read(path)?),
        false if !path.is_file() || !formats::is_mesh(path) => {
            return Err(FileError::new(path, "there is no such mesh, manifest or folder"));
        }
        false => Stored::read_if_present(&store::manifest_of(path))?.filter(|stored| stored.is_for(path)),
    };
    let Some(stored) = stored else {
        return Ok(Standing {
            path: path.to_owned(),
            manifest: None,
            faults: vec![store::NEVER_BAKED.to_owned()],
            warnings: Vec::new(),
        });
    };
    let (mut faults, _) = stored.staleness_on_disk();

    faults.extend(stored.manifest.broken_limits());
    Ok(Standing { path: stored.path, manifest: Some(stored.manifest), faults, warnings: stored.warnings })
}
