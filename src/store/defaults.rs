//! The chain that a mesh has before anybody has tuned it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lodscope_asset::{MAX_LEVELS, limits};
use lodscope_bake::settings::{LevelKind, Tuning};
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;

use super::names::{as_level, family};

/// The default settings: the artist's levels if the mesh has any, in the file or beside it, and else the default
/// ratios.
pub fn default_tuning(mesh: &Path, is_prop: bool, source_levels: usize) -> Result<Tuning, FileError> {
    let mut techniques: Vec<_> = (1..=source_levels).map(LevelKind::InSource).collect();
    if techniques.is_empty() && !is_prop {
        techniques.extend(siblings(mesh).into_iter().map(LevelKind::File));
    }
    limits::within(techniques.len(), "hand-made levels", MAX_LEVELS).in_file(mesh)?;
    let mut tuning = Tuning::default();
    if !techniques.is_empty() {
        tuning.bake.levels = techniques.into_iter().map(Into::into).collect();
    }
    Ok(tuning)
}

/// The meshes in a folder that are named as levels, by their family. lodscope's own output does not count.
pub(crate) fn level_files_in(folder: &Path) -> foldhash::HashMap<String, Vec<PathBuf>> {
    let mut by_family = foldhash::HashMap::<_, Vec<_>>::default();
    for path in files::entries(&files::real(folder)) {
        if let Some((family, _)) = as_level(&path).filter(|_| formats::signature(&path).is_none()) {
            by_family.entry(family).or_default().push(path);
        }
    }
    by_family
}

/// The hand-made level files beside a mesh, by level number. Of two with one number, the mesh's own format wins.
fn siblings(mesh: &Path) -> Vec<PathBuf> {
    let family = family(mesh);
    let numbered = |path: PathBuf| {
        let (_, number) = as_level(&path).filter(|level| level.0 == family && formats::signature(&path).is_none())?;
        Some((number, path))
    };
    let folder = files::real(files::folder_of(mesh));
    let mut levels: Vec<_> = files::entries(&folder).into_iter().filter_map(numbered).collect();
    levels.sort_by_key(|(_, path)| files::extension(path) == files::extension(mesh));
    BTreeMap::from_iter(levels).into_values().collect()
}
