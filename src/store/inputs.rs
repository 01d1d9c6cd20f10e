//! Turns the meshes, manifests and folders that a build names into chains, each with the place that it is saved to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::defaults::{as_level, family};
use super::transaction::is_interrupted;
use super::{Located, Stored, finish_interrupted, manifest_in, manifest_of};
use crate::error::{FileError, InFile};
use crate::manifest::SUFFIX;

use crate::{files, formats};

#[derive(Debug, Clone)]
pub struct Input {
    pub located: Located,
    pub destination: PathBuf,
}

impl Input {
    /// With a save that was cut short finished. Only for a shard's own: another's may be saving just now.
    fn recovered(self) -> Result<Self, FileError> {
        if !is_interrupted(&self.destination) {
            return Ok(self);
        }
        finish_interrupted(&self.destination)?;
        let Self { located, destination } = self;
        let named = located.stored.map_or(located.mesh, |stored| stored.path);
        input(&named, Some(files::folder_of(&destination))).map(|found| Self { destination, ..found })
    }
    /// An input for each of the named props of this one's mesh.
    pub fn props(&self, names: &[String], out: Option<&Path>) -> Vec<Result<Self, FileError>> {
        let prop = |name: &String| {
            let located = self.located.prop(name)?;
            let destination = if out.is_some() {
                manifest_in(files::folder_of(&self.destination), &located.manifest_path)
            } else {
                located.manifest_path.clone()
            };
            Ok(Self { located, destination })
        };
        names.iter().map(prop).collect()
    }
}

/// One of several machines that share a build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

/// A manifest or a mesh itself, or those below a folder that each stand for a chain.
pub fn chains_in(path: &Path, out: Option<&Path>) -> Result<Vec<PathBuf>, FileError> {
    match if path.is_dir() { folder_contents(path, out)? } else { vec![path.to_owned()] } {
        found if found.is_empty() => Err(FileError::new(path, "the folder holds no mesh and no manifest")),
        found => Ok(found),
    }
}

/// One entry for each of a shard's chains, in order, so that one bad asset does not hide the rest.
pub fn gather(paths: &[PathBuf], out: Option<&Path>, shard: Shard) -> Vec<Result<Input, FileError>> {
    let mut inputs = Vec::new();
    for path in paths {
        let found = |file: &PathBuf| {
            let below = files::folder_of(file).strip_prefix(path).unwrap_or(Path::new(""));
            input(file, out.map(|out| out.join(below)).as_deref())
        };
        inputs.extend(
            chains_in(path, out).map_or_else(|error| vec![Err(error)], |files| files.par_iter().map(found).collect()),
        );
    }
    let mut inputs = refuse_collisions(inputs);
    // Dealt out by mesh, since that list is the same before and after any shard has written its manifests.
    let mesh = |input: &Result<Input, FileError>| {
        files::real(input.as_ref().map_or_else(|error| &error.path, |input| &input.located.mesh))
    };
    let meshes = Vec::from_iter(BTreeSet::from_iter(inputs.iter().map(mesh)));
    inputs.retain(|input| meshes.binary_search(&mesh(input)).is_ok_and(|rank| rank % shard.count == shard.index));
    inputs.into_iter().map(|input| input.and_then(Input::recovered)).collect()
}

fn input(path: &Path, out: Option<&Path>) -> Result<Input, FileError> {
    let path = &files::as_on_disk(path);
    let destination = out.map_or_else(|| manifest_of(path), |out| manifest_in(out, path));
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
    let mut spoken_for: HashSet<_> =
        found.iter().flat_map(|path| super::exports::files_of(path)).map(|path| files::real(&path)).collect();
    found.retain(|path| !path.is_dir() && (is_manifest(path) || formats::is_mesh(path)));

    // One that cannot be read is reported in its turn.
    for stored in found.iter().filter(|path| is_manifest(path)).filter_map(|path| Stored::read(path).ok()) {
        let levels =
            stored.manifest.levels.iter().map(|level| files::resolve(files::folder_of(&stored.path), &level.file));
        let hand_made = stored.tuning().bake.hand_made_files();

        spoken_for.extend(levels.chain(hand_made).chain([stored.source_path()]).map(|path| files::real(&path)));
    }
    let families: HashSet<_> = found.iter().map(|path| path.with_file_name(family(path))).collect();
    let is_level =
        |path: &Path| as_level(path).is_some_and(|(family, _)| families.contains(&path.with_file_name(family)));
    let is_spoken_for = |path: &Path| {
        spoken_for.contains(&files::real(path))
            || is_level(path)
            || super::exports::is_alone(path)
            || (manifest_of(path).exists() && Stored::read(&manifest_of(path)).is_err())
    };
    found.retain(|path| is_manifest(path) || !is_spoken_for(path));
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
