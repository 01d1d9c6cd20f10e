//! Saving a document. The levels come from the same bake as those on screen, and as the command line's.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Document;
use crate::bake::Source;
use crate::cancel::Task;
use crate::error::{FileError, InFile};
use crate::store::{self, Destination, SaveError, Saved};
use crate::{files, formats, samples};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SaveRequest {
    pub manifest_path: PathBuf,
    /// The user has agreed to replace the files in the way.
    pub overwrite: bool,
}

/// What was saved, and the source that it names.
pub type SaveOutcome = Result<(Saved, Arc<Source>), SaveError>;

/// The work of saving the document as it is now, for a worker to do.
pub fn save(document: &Document, request: SaveRequest) -> impl FnOnce(&Task) -> SaveOutcome + Send + use<> {
    let (source, tuning, home) = (document.source.clone(), document.tuning().clone(), document.home.clone());
    move |task| {
        let manifest_path = &request.manifest_path;
        let source = if home.is_some() { source } else { Arc::new(write_sample(manifest_path)?) };
        let chain = source.bake(&tuning.bake, task).in_file(manifest_path)?;
        task.report(1.0, format!("Writing {}", files::name(manifest_path)));
        let basis = home.as_ref().and_then(|home| home.stored.as_ref());
        let destination = Destination { manifest_path, basis, guard_settings: true, overwrite: request.overwrite };
        Ok((store::save(&source, &tuning, &chain, &destination)?, source))
    }
}

/// The built-in sample has no file for a manifest to name, so it gets one beside the manifest.
fn write_sample(manifest_path: &Path) -> Result<Source, FileError> {
    let path = manifest_path.with_file_name(store::stem(manifest_path) + ".glb");
    if !path.exists() {
        let created = std::fs::create_dir_all(files::real(files::folder_of(&path)))
            .and_then(|()| std::fs::File::create_new(&path));
        created.and_then(|mut file| file.write_all(samples::BUILT_IN)).in_file(&path)?;
    } else if files::read(&path)? != samples::BUILT_IN {
        return Err(FileError::new(&path, "the sample would be saved here, but another file is: choose another name"));
    }
    Source::new(formats::read(&path)?)
}
