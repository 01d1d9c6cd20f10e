//! Presets as files, which a team keeps beside its assets or in any folder above them.

use std::path::{Path, PathBuf};

use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;

use super::names;
use crate::manifest::{PRESET_SUFFIX, Preset};

pub fn is_preset(path: &Path) -> bool {
    files::name(path).to_lowercase().ends_with(PRESET_SUFFIX)
}

/// `crates` for `crates.preset.json`.
pub fn preset_name(path: &Path) -> String {
    let name = files::name(path);
    if is_preset(path) { name[..name.len() - PRESET_SUFFIX.len()].to_owned() } else { names::stem(path) }
}

/// Reads a preset, with its warnings.
pub fn read_preset(path: &Path) -> Result<(Preset, Vec<String>), FileError> {
    let (preset, warnings) = Preset::parse(&preset_name(path), &files::read(path)?).in_file(path)?;
    Ok((preset, warnings.iter().map(|warning| format!("{}: {warning}", files::name(path))).collect()))
}

/// The preset files in and above a mesh's folder, nearest first.
pub fn presets_near(mesh: &Path) -> Vec<PathBuf> {
    files::named(mesh).ancestors().skip(1).flat_map(files::entries).filter(|path| is_preset(path)).collect()
}

fn normalised_name(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '_'], "-")
}

/// The file that a path or a name stands for. None for a built-in name.
pub(crate) fn preset_file(wanted: &str, mesh: &Path) -> Option<PathBuf> {
    if names::is_manifest(wanted.as_ref()) {
        Some(wanted.into())
    } else {
        presets_near(mesh).into_iter().find(|path| normalised_name(&preset_name(path)) == normalised_name(wanted))
    }
}

/// Finds a preset by its path, by the name of a file in or above the mesh's folder, or by a built-in name or its first
/// word.
pub(crate) fn find_preset(wanted: &str, mesh: &Path) -> Result<(Preset, Vec<String>), FileError> {
    if let Some(path) = preset_file(wanted, mesh) {
        return read_preset(&path);
    }

    let is_meant =
        |preset: &Preset| (normalised_name(&preset.name) + "-").starts_with(&(normalised_name(wanted) + "-"));
    Preset::built_in().into_iter().find(is_meant).map(|preset| (preset, Vec::new())).ok_or_else(|| {
        let near = presets_near(mesh);
        let names =
            Preset::built_in().into_iter().map(|preset| preset.name).chain(near.iter().map(|path| preset_name(path)));
        let names: Vec<_> = names.map(|name| normalised_name(&name)).collect();
        FileError::new(
            mesh,
            format!("there is no preset \"{wanted}\": give a .json file, or one of {}", names.join(", ")),
        )
    })
}
