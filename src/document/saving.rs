//! Saving a document. The levels come from the same bake as those on screen, and as the command line's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lodscope_bake::Source;
use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_reduce::simplify::Quality;
use lodscope_scene::samples::Sample;
use lodscope_store as store;
use lodscope_store::{Destination, Located, SaveError, Saved};

use super::Document;
use super::saved_state::SavedState;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SaveRequest {
    pub manifest_path: PathBuf,
    /// The user has agreed to replace the files in the way.
    pub overwrite: bool,
}

/// The new state on disk, and the source that the manifest names.
pub(crate) type SaveOutcome = Result<(SavedState, Arc<Source>), SaveError>;

/// A job that saves the document as it is now.
pub(crate) fn save(document: &Document, request: SaveRequest) -> impl FnOnce(&Task) -> SaveOutcome + Send + use<> {
    let source = document.source.clone();
    let (tuning, project) = (document.tuning_to_save(), document.project.clone());
    let saved_state = document.saved_state.clone();
    let unwritten = document.sample.filter(|_| saved_state.is_none());
    move |task| {
        let manifest_path = &request.manifest_path;
        let source = unwritten.map_or(Ok(source), |sample| write_sample(sample, manifest_path, task).map(Arc::new))?;
        // A sample has no project yet and may be saved into one, so do not fix its list of own keys.
        let tuning = Tuning { own_keys: tuning.own_keys.clone().filter(|_| unwritten.is_none()), ..tuning };
        let basis = saved_state.as_ref().and_then(|saved_state| saved_state.stored.as_ref());
        let destination = Destination { overwrite: request.overwrite, ..Destination::new(manifest_path, basis) };
        let Saved { stored, .. } = store::bake_and_save(&source, &tuning, Quality::Final, &destination, task)?;
        // The source may have changed or gone since it was read.
        Ok((SavedState::new(stored.path.clone(), Some(stored), &project), source))
    }
}

/// A job that saves a chain for each prop of the document's mesh, and returns a message for the user.
pub(crate) fn save_props(document: &Document) -> impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<> {
    let import = document.source.import.clone();
    let (tuning, project) = (document.tuning_to_save(), document.project.clone());
    move |task| {
        let whole = Located::find(&import.path)?;
        let names = import.props();
        for (index, name) in names.iter().enumerate() {
            task.report(index as f32 / names.len() as f32, name);
            let located = whole.prop(name)?;
            let source = Source::new(import.only(Some(name))?)?;
            // A prop that has a manifest keeps its settings, even if its chain was retired.
            let basis = located.stored.as_ref().filter(|stored| stored.manifest.node.is_some());
            let destination = Destination::new(&located.manifest_path, basis);
            store::bake_and_save(
                &source,
                &basis.map_or_else(
                    || Ok(tuning.clone()),
                    |_| located.tuning(&project, source.import.artist_levels.len()),
                )?,
                Quality::Final,
                &destination,
                &task.quiet(),
            )?;
        }
        Ok(format!("Saved a chain for each of {} props, beside {}.", names.len(), files::name(&import.path)))
    }
}

/// A sample has no file for a manifest to name, so it gets one beside the manifest.
fn write_sample(sample: Sample, manifest_path: &Path, task: &Task) -> Result<Source, FileError> {
    let extension = files::extension(sample.file_name().as_ref());
    let path = manifest_path.with_file_name(format!("{}.{extension}", store::stem(manifest_path)));
    store::require_storable(manifest_path, [&path])?;
    let bytes = sample.bytes().in_file(&path)?;
    if !path.exists() {
        store::write_atomically(&path, bytes.into(), task)?;
    } else if files::read(&path)? != *bytes {
        return Err(FileError::new(&path, "the sample would be saved here, but another file is: choose another name"));
    }
    Source::new(formats::read(&path)?)
}
