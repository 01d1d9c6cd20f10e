//! What a chain's files are called.

use std::path::{Path, PathBuf};

use lodscope_asset::split_lod_suffix;
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_formats as formats;

use crate::manifest::SUFFIX;

/// File systems allow names of 255 bytes, and lodscope adds at most 17 to a stem.
const MAX_STEM_BYTES: usize = 238;
/// An export's record adds up to 26 bytes to a stem, and engines add more.
const MAX_EXPORT_STEM_BYTES: usize = 220;
const MAX_NAME_BYTES: usize = 255;
/// Marks a baked level whose usual name is taken by a hand-made one.
pub(crate) const BAKED_MARK: &str = "_baked";

pub fn is_manifest(path: &Path) -> bool {
    files::extension(path) == "json"
}

/// Stricter than [`is_manifest`], for files that a scan finds and the user did not name.
pub(crate) fn has_manifest_suffix(path: &Path) -> bool {
    files::name(path).to_lowercase().ends_with(SUFFIX)
}

/// `hero` for both `hero.obj` and `hero.lod.json`.
pub fn stem(path: &Path) -> String {
    let name = files::name(path);
    let suffix_start = name
        .len()
        .checked_sub(SUFFIX.len())
        .filter(|&at| name.get(at..).is_some_and(|end| end.eq_ignore_ascii_case(SUFFIX)));
    name[..suffix_start.or(name.rfind('.')).unwrap_or(name.len())].to_owned()
}

/// Where the manifest for a mesh, or a copy of a manifest, goes in a folder.
pub fn manifest_in(folder: &Path, mesh_or_manifest: &Path) -> PathBuf {
    folder.join(stem(mesh_or_manifest) + SUFFIX)
}

/// The manifest itself, or the one beside a mesh.
pub fn manifest_of(path: &Path) -> PathBuf {
    if is_manifest(path) { path.to_owned() } else { manifest_in(files::folder_of(path), path) }
}

/// What a chain's levels are named after: `hero` for `hero.obj`, `hero_LOD0.fbx` and their manifests.
pub(crate) fn family(path: &Path) -> String {
    let stem = stem(path);
    match split_lod_suffix(&stem) {
        (base, Some(0)) => base.to_owned(),
        _ => stem,
    }
}

/// The family and the number of a file that is named as a level after the first.
pub(crate) fn as_level(path: &Path) -> Option<(String, usize)> {
    let stem = stem(path);
    let (base, number) = split_lod_suffix(stem.strip_suffix(BAKED_MARK).unwrap_or(&stem));
    Some((base.to_owned(), number.filter(|&number| number > 0 && formats::is_mesh(path))?))
}

pub(crate) fn level_file(family: &str, number: usize, mark: &str, extension: &str) -> String {
    format!("{family}_LOD{number}{mark}.{extension}")
}

/// The prefix of a chain's MTL files. It has no spaces, since an OBJ separates its libraries' names with spaces.
pub(crate) fn library_prefix(family: &str) -> String {
    format!("{}_LOD", family.replace(char::is_whitespace, "_"))
}

/// The folder for the textures that were embedded in the source, and those that a bake made.
pub(crate) fn texture_folder(family: &str) -> String {
    // An MTL has no way to write a line break in a name.
    format!("{}_textures/", family.replace(char::is_control, "_"))
}

/// The name of the folder of textures that a tree of exports shares.
pub(crate) const TEXTURE_POOL: &str = "lodscope_textures";

/// Whether a file that a record lists is in a pool, and so is not that record's to remove.
pub(crate) fn is_pooled(file: &str) -> bool {
    file.rsplit('/').nth(1) == Some(TEXTURE_POOL)
}

/// Shortens a name to at most `most_bytes`. A hash keeps different names apart.
fn shortened(name: &str, most_bytes: usize) -> String {
    if name.len() <= most_bytes {
        return name.to_owned();
    }
    format!("{}-{}", &name[..name.floor_char_boundary(most_bytes / 2)], &files::hash(name.as_bytes())[..8])
}

/// Shortens a stem to leave room for the suffixes of an export's files.
pub fn short_stem(stem: &str) -> String {
    shortened(stem, MAX_EXPORT_STEM_BYTES)
}

/// What the files of a chain's export are named after.
pub fn export_stem(manifest: &Path) -> String {
    // A source that is `hero_LOD0` must not give `hero_LOD0_LOD1`.
    short_stem(split_lod_suffix(&stem(manifest)).0)
}

/// `.hero.lod.json.lock` for `hero.lod.json` and `.lock`.
pub(crate) fn hidden_beside(path: &Path, ending: &str) -> PathBuf {
    path.with_file_name(format!(".{}{ending}", shortened(&files::name(path), MAX_NAME_BYTES - 1 - ending.len())))
}

fn prop_ending(prop: &str) -> String {
    let plain: String =
        prop.chars().take(80).map(|c| if c.is_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' }).collect();
    // Names that differ only in what a file name cannot hold must not share a file.
    let mark = if plain == prop { String::new() } else { format!("-{}", &files::hash(prop.as_bytes())[..4]) };
    format!("_{plain}{mark}{SUFFIX}")
}

/// `set_Rock.lod.json` for `set.lod.json` and `Rock`.
pub(crate) fn prop_manifest(whole_manifest: &Path, prop: &str) -> PathBuf {
    whole_manifest.with_file_name(stem(whole_manifest) + &prop_ending(prop))
}

/// The reverse of [`prop_manifest`]. None if the manifest is not named after the prop.
pub(crate) fn whole_manifest(prop_manifest: &Path, prop: &str) -> Option<PathBuf> {
    let name = files::name(prop_manifest);
    Some(prop_manifest.with_file_name(name.strip_suffix(&prop_ending(prop))?.to_owned() + SUFFIX))
}

/// The file that keeps the settings of a chain whose source is gone.
pub(crate) fn retired(manifest: &Path) -> PathBuf {
    manifest.with_added_extension("retired")
}

/// Fails unless a manifest can be saved under this name, and can name each of its inputs so that it is found again.
pub fn require_storable(manifest: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), FileError> {
    const UNSTORABLE: &str =
        "its path has a backslash or bytes that are not UTF-8, which a manifest cannot store: rename it";
    let folder = files::folder_of(manifest);
    let can_name =
        |path: &Path| files::named(&files::resolve(folder, &files::relative(folder, path))) == files::named(path);
    if let Some(input) = inputs.into_iter().find(|input| !can_name(input.as_ref())) {
        return Err(FileError::new(input.as_ref(), UNSTORABLE));
    }
    if !can_name(manifest) {
        return Err(FileError::new(manifest, UNSTORABLE));
    }
    if stem(manifest).len() > MAX_STEM_BYTES {
        let cause =
            format!("its name is over {MAX_STEM_BYTES} bytes, which leaves no room for the levels': shorten it");
        return Err(FileError::new(manifest, cause));
    }
    Ok(())
}
