//! From what the user asked to open to a document. Slow: for a worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Baked, Baking, Document, History, Home};
use crate::bake::Source;
use crate::cancel::Task;
use crate::error::FileError;
use crate::formats::Import;
use crate::settings::Tuning;
use crate::store::{self, Located, Stored};
use crate::{files, formats, samples};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OpenRequest {
    Sample,
    /// A mesh, a manifest, or one of each.
    Files(Vec<PathBuf>),
    /// One prop of a mesh, or all of it.
    Node(PathBuf, Option<String>),
}

/// A scene is opened beside the asset that is being tuned, and not in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SceneRequest {
    File(PathBuf),
    /// In this folder, to which it is written if need be.
    Sample(PathBuf),
    New(PathBuf),
}

fn locate(paths: &[PathBuf]) -> Result<Located, FileError> {
    let (manifests, meshes): (Vec<_>, Vec<_>) = paths.iter().partition(|path| store::is_manifest(path));
    // Dropping all of an asset's files is a natural thing to do, so its textures and libraries are passed over.
    let readable: Vec<_> = meshes.iter().copied().filter(|path| formats::is_mesh(path)).collect();
    let meshes = if readable.is_empty() && manifests.is_empty() { &meshes[..meshes.len().min(1)] } else { &readable };
    match (meshes, manifests.as_slice()) {
        ([path], []) | ([], [path]) => {
            store::finish_interrupted(&store::manifest_of(path))?;
            Located::find(path)
        }
        ([mesh], [manifest]) => Ok(Located::with_manifest(mesh, Stored::read(manifest)?)),
        _ => {
            let last = paths.last().map_or(Path::new(""), PathBuf::as_path);
            Err(FileError::new(last, "lodscope opens one asset at a time: give one mesh, one manifest, or one of each"))
        }
    }
}

/// A mesh that is ready to show.
pub struct Loaded {
    pub source: Source,
    pub defaults: Tuning,
    pub warnings: Vec<String>,
}

pub fn load(import: Import) -> Result<Loaded, FileError> {
    let source = Source::new(import)?;
    let (name, undecodable) = (files::name(&source.import.path), source.finishes.decode_all());
    let warnings =
        source.import.warnings.iter().chain(&undecodable).map(|warning| format!("{name}: {warning}")).collect();
    Ok(Loaded { defaults: store::default_tuning(&source.import), warnings, source })
}

/// The document, and what the user should know about it.
pub fn open(request: &OpenRequest, task: &Task) -> Result<(Document, Vec<String>), FileError> {
    let located = match request {
        OpenRequest::Sample => None,
        OpenRequest::Files(paths) => Some(locate(paths)?),
        OpenRequest::Node(mesh, None) => Some(Located::find(mesh)?),
        OpenRequest::Node(mesh, Some(node)) => Some(Located::find(mesh)?.prop(node)?),
    };
    let name = located.as_ref().map_or(samples::BUILT_IN_NAME.into(), |located| files::name(&located.mesh));
    task.report(0.1, format!("Reading {name}"));
    let stamps = located.iter().map(|located| (located.mesh.clone(), files::stamp(&located.mesh))).collect();
    let import = match &located {
        Some(located) => formats::read(&located.mesh)?.only(located.node.as_deref())?,
        None => formats::read_bytes(samples::BUILT_IN_NAME.as_ref(), samples::BUILT_IN)?,
    };
    task.report(0.5, format!("Checking {name}"));
    let Loaded { source, defaults, warnings: about_mesh } = load(import)?;
    let defaults = if located.is_some() { defaults } else { Tuning::default() };
    let presets = located.iter().flat_map(|located| store::presets_near(&located.mesh)).collect();
    let tuning = located.as_ref().map(|located| located.tuning(&source.import)).unwrap_or_default();

    let warnings = located.iter().flat_map(|located| located.warnings.clone()).chain(about_mesh).collect();
    let home = located.map(|Located { manifest_path, stored, .. }| {
        let staleness = match stored.as_ref().filter(|stored| stored.path == manifest_path) {
            Some(own) => own.staleness(&source.import.hash),
            None => vec!["it has never been baked".to_owned()],
        };
        Home { staleness, manifest_path, stored }
    });
    let baking = Baking::new(Baked::source_only(&source));
    Ok((
        Document { source: Arc::new(source), defaults, history: History::new(tuning), baking, presets, home, stamps },
        warnings,
    ))
}
