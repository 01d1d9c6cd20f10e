//! Opens a document or a scene. This is slow, so do it on a worker thread.

use std::path::{Path, PathBuf};

use lodscope_bake::Source;
use lodscope_bake::settings::{ErrorMetric, LevelKind, SelectionMode, Tuning};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_base::jobs::Shared;
use lodscope_formats as formats;
use lodscope_formats::{Import, LevelFormat, Links};
use lodscope_scene::samples::Sample;
use lodscope_scene::{SampleScene, Setup, hlod, level_file};
use lodscope_store as store;
use lodscope_store::{Located, SaveError, Stored};

use super::inheritance::defaults_under;
use super::{Baking, Document, SavedState, SceneDocument};

#[derive(Debug, Clone, PartialEq)]
pub enum OpenRequest {
    Sample(Sample),
    /// A mesh, a manifest, or one of each.
    Files(Vec<PathBuf>),
    /// One prop of a mesh, or all of it.
    Node(PathBuf, Option<String>),
    /// One of a scene's groups, to look at its switch.
    Group(Shared<Setup>, usize),
}

/// A scene is opened beside the asset that is being tuned, and not in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SceneRequest {
    File(PathBuf),
    /// A sample scene in this folder. Its files are written there if they are missing.
    Sample(SampleScene, PathBuf),
    New(PathBuf),
    /// A mesh that holds a whole level.
    Level(PathBuf),
}

pub(crate) type SceneOutcome = Result<(SceneDocument, Vec<String>), SaveError>;

/// A job that opens a scene. A new scene starts with copies of the `tuned` asset.
pub(crate) fn open_scene(
    request: SceneRequest,
    tuned: Option<&Document>,
) -> impl FnOnce(&Task) -> SceneOutcome + Send + use<> {
    let new = if let SceneRequest::New(path) = &request { Some(SceneDocument::begin(path, tuned)) } else { None };
    move |task| match (request, new) {
        (SceneRequest::New(path), Some(new)) if !path.exists() => Ok((new, Vec::new())),
        (SceneRequest::Sample(sample, folder), _) => Ok(SceneDocument::read(&sample.prepare(&folder, task)?)?),
        (SceneRequest::Level(mesh), _) => {
            let mut unpacked = level_file::unpack(&mesh, None, false, task)?;
            let (mut document, warnings) = SceneDocument::read(&unpacked.scene_path)?;
            let warnings = [std::mem::take(&mut unpacked.warnings), warnings].concat();
            document.unbaked = Some(unpacked);
            Ok((document, warnings))
        }
        (SceneRequest::File(path) | SceneRequest::New(path), _) => Ok(SceneDocument::read(&path)?),
    }
}

fn locate(paths: &[PathBuf], task: &Task) -> Result<Located, FileError> {
    let (manifests, meshes): (Vec<_>, Vec<_>) = paths.iter().partition(|path| store::is_manifest(path));
    // Users often drop all of an asset's files, so ignore its textures and material libraries.
    let readable: Vec<_> = meshes.iter().copied().filter(|path| formats::is_mesh(path)).collect();
    let meshes = if readable.is_empty() && manifests.is_empty() { &meshes[..meshes.len().min(1)] } else { &readable };
    match (meshes, manifests.as_slice()) {
        ([path], []) | ([], [path]) => {
            store::finish_interrupted(&store::manifest_of(path), task)?;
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
pub(crate) struct Loaded {
    pub source: Source,
    pub defaults: Tuning,
    pub warnings: Vec<String>,
}

pub(crate) fn load(import: Import) -> Result<Loaded, FileError> {
    let source = Source::new(import)?;
    let import = &source.import;
    let name = files::name(&import.path);
    let warnings = source.warnings().iter().map(|warning| format!("{name}: {warning}")).collect();
    // With too many hand-made levels beside it, the mesh opens only by a manifest that chooses among them.
    let defaults =
        store::default_tuning(&import.path, import.node.is_some(), import.artist_levels.len()).unwrap_or_default();
    Ok(Loaded { defaults, warnings, source })
}

/// The document, and what the user should know about it.
pub(crate) fn open(request: &OpenRequest, task: &Task) -> Result<(Document, Vec<String>), FileError> {
    let located = match request {
        OpenRequest::Sample(sample) => return open_sample(*sample, task),
        OpenRequest::Group(setup, group) => return open_group(&setup.0, *group, task),
        OpenRequest::Files(paths) => locate(paths, task)?,
        OpenRequest::Node(mesh, None) => Located::find(mesh)?,
        OpenRequest::Node(mesh, Some(node)) => Located::find(mesh)?.prop(node)?,
    };
    let name = files::name(&located.mesh);
    task.report(0.1, format!("Reading {name}"));
    let stamps = [(located.mesh.clone(), files::stamp(&located.mesh))].into_iter().collect();
    let import = formats::read(located.require_mesh()?)?.only(located.node.as_deref())?;
    task.report(0.5, format!("Checking {name}"));
    let Loaded { source, defaults, warnings: about_mesh } = load(import)?;
    let presets = store::presets_near(&located.mesh);
    let project = store::Project::of_mesh(&located.mesh)?;
    let defaults = defaults_under(&project, &defaults);
    let tuning = located.tuning(&project, source.import.artist_levels.len())?;

    let Located { manifest_path, stored, mut warnings, .. } = located;
    warnings.extend(stored.as_ref().and_then(|stored| stored.manifest.static_notice(&tuning.bake)));
    let saved_state = SavedState::new(manifest_path, stored, &project);
    task.report(0.8, "Reading the saved levels");
    let saved_chain = saved_state.fresh().and_then(|stored| store::saved_chain(stored, &source));
    let mut document = Document {
        presets,
        project,
        saved_state: Some(saved_state),
        stamps,
        ..Document::new(source, defaults, tuning)
    };
    if let Some(chain) = saved_chain {
        document.source.silhouette();
        let drawable = document.baking.latest().followed_by(&document.source, document.bake_settings(), chain);
        document.baking = Baking::new(drawable);
    }
    Ok((document, [warnings, about_mesh].concat()))
}

fn open_sample(sample: Sample, task: &Task) -> Result<(Document, Vec<String>), FileError> {
    let name = Path::new(sample.file_name());
    let tuning = lodscope_scene::samples::sample_tuning(sample);
    task.report(0.1, format!("Making {}", name.display()));
    let Loaded { source, warnings, .. } = load(formats::read_bytes(name, &sample.bytes().in_file(name)?)?)?;
    Ok((Document { sample: Some(sample), ..Document::new(source, tuning.clone(), tuning) }, warnings))
}

fn open_group(setup: &Setup, group: usize, task: &Task) -> Result<(Document, Vec<String>), FileError> {
    let prop = setup.world.asset_count() + group;
    let record = &setup.props[prop].manifest_path;
    let file = setup.props[prop].chain.as_ref().and_then(|chain| chain.proxy_file.clone());
    let file = file.ok_or_else(|| FileError::new(record, "this group has no proxy"))?;
    task.report(0.1, "Putting the group's objects together");
    let bytes = LevelFormat::Glb
        .write(&hlod::reference(&setup.world, group, record, task)?, &Links::default())
        .in_file(record)?;
    let Loaded { source, .. } = load(formats::read_bytes(files::name(&file).as_ref().as_ref(), &bytes)?)?;
    let screen = &setup.screens[0];
    let mut tuning = Tuning::default();
    tuning.bake.levels = vec![LevelKind::File(file).into()];
    tuning.bake.error_metric = ErrorMetric::Appearance;
    tuning.selection.mode = SelectionMode::Distance;
    tuning.selection.distances =
        vec![setup.selector(prop, screen, screen.profile.fov_y_deg).switches()[1].refine_distance];
    (tuning.selection.fov_y_deg, tuning.selection.resolution) = (screen.profile.fov_y_deg, screen.profile.resolution);
    Ok((Document { is_of_group: true, ..Document::new(source, tuning.clone(), tuning) }, Vec::new()))
}
