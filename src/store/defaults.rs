//! The chain that a mesh has before anybody has tuned it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::asset::{MAX_LEVELS, split_lod_suffix};
use crate::files;
use crate::formats::{self, Import};
use crate::settings::{Target, Tuning};

/// The artist's own levels if there are any, in the file or beside it. Otherwise the default ratios.
pub fn default_tuning(import: &Import) -> Tuning {
    let mut targets: Vec<_> = (1..=import.artist_levels.len()).map(Target::InSource).collect();
    if targets.is_empty() && import.node.is_none() {
        targets.extend(siblings(&import.path).into_iter().map(|path| Target::File(files::real(&path))));
    }
    let mut tuning = Tuning::default();
    if !targets.is_empty() {
        tuning.bake.levels = targets.into_iter().take(MAX_LEVELS).map(Into::into).collect();
    }
    tuning
}

/// What a chain's levels are named after: `hero` for `hero.obj`, `hero_LOD0.fbx` and their manifests.
pub fn family(path: &Path) -> String {
    let stem = super::stem(path);
    match split_lod_suffix(&stem) {
        (base, Some(0)) => base.to_owned(),
        _ => stem,
    }
}

/// The family and the number of a file that is named as a level after the first.
pub fn as_level(path: &Path) -> Option<(String, usize)> {
    let stem = super::stem(path);
    let (base, number) = split_lod_suffix(&stem);
    Some((base.to_owned(), number.filter(|&number| number > 0 && formats::is_mesh(path))?))
}

/// For each number, the file in the mesh's own format if there is a choice. lodscope's own output does not count.
fn siblings(mesh: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(".").join(files::folder_of(mesh))).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by_key(|path| (files::extension(path) == files::extension(mesh), path.clone()));
    let family = family(mesh);
    let numbered = |path: PathBuf| {
        as_level(&path).filter(|level| level.0 == family && !formats::is_own_output(&path)).map(|level| (level.1, path))
    };
    paths.into_iter().filter_map(numbered).collect::<BTreeMap<_, _>>().into_values().collect()
}
