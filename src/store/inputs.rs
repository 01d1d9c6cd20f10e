//! Turns the meshes, manifests and folders that a build names into chains, each with the place that it is saved to.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::{Located, Stored, finish_interrupted, manifest_in, manifest_of};
use crate::error::{FileError, InFile};
use crate::manifest::{Origin, SUFFIX};
use crate::{files, formats};

#[derive(Debug, Clone)]
pub struct Input {
    pub located: Located,
    pub destination: PathBuf,
}

/// One entry for each chain, in order, so that one bad asset does not hide the rest.
pub fn gather(paths: &[PathBuf], out: Option<&Path>) -> Vec<Result<Input, FileError>> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(input(path, out));
            continue;
        }
        match folder_contents(path, out) {
            Ok(found) if found.is_empty() => {
                inputs.push(Err(FileError::new(path, "the folder holds no mesh and no manifest")))
            }
            Ok(found) => inputs.extend(found.iter().map(|file| {
                let below = files::folder_of(file).strip_prefix(path).unwrap_or(Path::new(""));
                input(file, out.map(|out| out.join(below)).as_deref())
            })),
            Err(error) => inputs.push(Err(error)),
        }
    }
    refuse_collisions(inputs)
}

fn input(path: &Path, out: Option<&Path>) -> Result<Input, FileError> {
    let destination = out.map_or_else(|| manifest_of(path), |out| manifest_in(out, path));
    finish_interrupted(&destination)?;
    let mut located = Located::find(path)?;
    // Settings that were tuned in the output folder are the only ones there are, and are not reset either.
    if located.stored.is_none()
        && let Ok(Some(stored)) = Stored::read_if_present(&destination)
        && stored.is_for(path)
    {
        located = Located::with_manifest(path, stored);
    }
    Ok(Input { located, destination })
}

/// The manifests below a folder, and the meshes that are neither the source nor a level of one of them.
fn folder_contents(folder: &Path, out: Option<&Path>) -> Result<Vec<PathBuf>, FileError> {
    let out = out.map(files::real);
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        entry.depth() == 0 || !(is_hidden || entry.file_type().is_dir() && Some(files::real(entry.path())) == out)
    };
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let mut found =
        walk.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect::<Result<Vec<_>, _>>().in_file(folder)?;
    let is_manifest = |path: &Path| files::name(path).to_lowercase().ends_with(SUFFIX);
    found.retain(|path| !path.is_dir() && (is_manifest(path) || formats::is_mesh(path)));

    let mut spoken_for = HashSet::default();
    let mut unreadable = Vec::new();
    for path in found.iter().filter(|path| is_manifest(path)) {
        match Stored::read(path) {
            Ok(stored) => {
                let levels = stored.manifest.levels.iter().filter(|level| level.origin == Some(Origin::Baked));
                let levels = levels.map(|level| files::resolve(files::folder_of(path), &level.file));
                spoken_for.extend(levels.chain([stored.source_path()]).map(|path| files::real(&path)));
            }
            // Its error is reported in its turn. Until it is mended, what is named after it is left alone.
            Err(_) => unreadable.push(path.with_file_name(super::stem(path))),
        }
    }
    let is_in_doubt = |path: &Path| {
        let stem = super::stem(path);
        unreadable.contains(&path.with_file_name(stem.rsplit_once("_LOD").map_or(stem.as_str(), |(base, _)| base)))
    };
    found.retain(|path| is_manifest(path) || !(spoken_for.contains(&files::real(path)) || is_in_doubt(path)));
    Ok(found)
}

/// Drops an input that is named twice, and refuses different ones that would write the same files.
fn refuse_collisions(mut inputs: Vec<Result<Input, FileError>>) -> Vec<Result<Input, FileError>> {
    // Letter case does not tell files apart on Windows or macOS.
    let key = |input: &Input| files::real(&input.destination).to_string_lossy().to_lowercase();
    let mut writers: HashMap<String, Vec<PathBuf>> = HashMap::default();
    inputs.retain(|input| {
        let Ok(input) = input else { return true };
        let meshes = writers.entry(key(input)).or_default();
        let is_new = meshes.iter().all(|mesh| files::real(mesh) != files::real(&input.located.mesh));
        meshes.extend(is_new.then(|| input.located.mesh.clone()));
        is_new
    });
    let check = |input: Input| match writers[&key(&input)].iter().find(|mesh| **mesh != input.located.mesh) {
        Some(other) => Err(FileError::new(
            &input.located.mesh,
            format!("{} would also write {}: rename one of them", other.display(), input.destination.display()),
        )),
        None => Ok(input),
    };
    inputs.into_iter().map(|input| input.and_then(check)).collect()
}
