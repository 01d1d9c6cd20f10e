//! A chain on disk: finding it, and saving it without ever harming a file that lodscope did not write.

mod defaults;
pub mod exports;
mod freshness;
mod inputs;
mod output;
mod presets;
mod records;
mod save;
mod transaction;

use std::path::{Path, PathBuf};

pub use defaults::default_tuning;
pub use freshness::{NEVER_BAKED, up_to_date};
pub use inputs::{Input, Shard, chains_in, gather};
pub use presets::{find_preset, is_preset, preset_file, preset_name, presets_near, read_preset};
pub use save::{Conflict, Destination, SaveError, Saved, bake_and_save};
pub use transaction::{finish_interrupted, write_whole};

use crate::error::{FileError, InFile};
use crate::formats::Import;
use crate::manifest::{LevelRecord, Manifest, SUFFIX};
use crate::settings::Tuning;
use crate::{files, formats};

pub fn is_manifest(path: &Path) -> bool {
    files::extension(path) == "json"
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

/// One level of the manifest at `path`. Of a source with several props, only the chain's own.
pub fn read_level(path: &Path, manifest: &Manifest, level: &LevelRecord) -> Result<Import, FileError> {
    let import = formats::read(&files::resolve(files::folder_of(path), &level.file))?;
    import.only(manifest.node.as_deref().filter(|_| level.origin.is_none()))
}

/// A manifest and the place that it was read from.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub path: PathBuf,
    pub manifest: Manifest,
    pub warnings: Vec<String>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let (manifest, warnings) = Manifest::parse(&files::read(path)?).in_file(path)?;
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", files::name(path))).collect();
        Ok(Self { path: path.to_owned(), manifest, warnings })
    }

    /// None if there is no such file.
    pub fn read_if_present(path: &Path) -> Result<Option<Self>, FileError> {
        path.exists().then(|| Self::read(path)).transpose()
    }

    pub fn source_path(&self) -> PathBuf {
        files::resolve(files::folder_of(&self.path), &self.manifest.source)
    }

    /// With the paths of hand-made levels made absolute.
    pub fn tuning(&self) -> Tuning {
        self.manifest
            .tuning()
            .with_files(|file| files::real(&files::resolve(files::folder_of(&self.path), &file.to_string_lossy())))
    }

    pub fn is_for(&self, mesh: &Path) -> bool {
        files::real(&self.source_path()) == files::real(mesh)
    }
}

/// A mesh, with the manifest that has its settings if there is one.
#[derive(Debug, Clone)]
pub struct Located {
    pub mesh: PathBuf,
    /// Set for one prop of the mesh.
    pub node: Option<String>,
    pub stored: Option<Stored>,
    /// Where a save goes, unless it is told otherwise.
    pub manifest_path: PathBuf,
    pub warnings: Vec<String>,
}

impl Located {
    /// `path` is a manifest, or a mesh that may have one beside it.
    pub fn find(path: &Path) -> Result<Self, FileError> {
        let path = &files::as_on_disk(path);
        if is_manifest(path) {
            let stored = Stored::read(path)?;
            let mesh = stored.source_path();
            if !mesh.is_file() {
                return Err(FileError::new(path, format!("its source \"{}\" is missing", stored.manifest.source)));
            }
            return Ok(Self::with_manifest(&mesh, stored));
        }
        let manifest_path = manifest_of(path);
        let mut warnings = Vec::new();
        match Stored::read_if_present(&manifest_path)?.filter(|_| formats::is_mesh(path)) {
            Some(stored) if stored.is_for(path) => return Ok(Self::with_manifest(path, stored)),
            Some(other) => warnings.push(format!(
                "{} belongs to {}, so its settings are not used for {}.",
                files::name(&manifest_path),
                other.manifest.source,
                files::name(path)
            )),
            None => {}
        }
        Ok(Self { mesh: path.to_owned(), node: None, stored: None, manifest_path, warnings })
    }

    /// A mesh under the settings of any manifest. If that is another mesh's, it lends its settings and is left alone.
    pub fn with_manifest(mesh: &Path, stored: Stored) -> Self {
        let is_own = stored.is_for(mesh) || !stored.source_path().exists();
        let manifest_path = if is_own { stored.path.clone() } else { manifest_of(mesh) };
        let node = stored.manifest.node.clone().filter(|_| is_own);
        Self { mesh: mesh.to_owned(), node, manifest_path, warnings: stored.warnings.clone(), stored: Some(stored) }
    }

    /// One of the mesh's props, under its own manifest if it has one, and otherwise with the whole mesh's settings.
    pub fn prop(&self, name: &str) -> Result<Self, FileError> {
        let plain: String = name
            .chars()
            .take(80)
            .map(|c| if c.is_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' })
            .collect();
        // Names that differ only in what a file name cannot hold must not share a file.
        let mark = if plain == name { String::new() } else { format!("-{}", &files::hash(name.as_bytes())[..4]) };
        let manifest_path =
            self.manifest_path.with_file_name(format!("{}_{plain}{mark}{SUFFIX}", stem(&self.manifest_path)));
        let is_own = |stored: &Stored| stored.is_for(&self.mesh) && stored.manifest.node.as_deref() == Some(name);
        Ok(match Stored::read_if_present(&manifest_path)?.filter(is_own) {
            Some(stored) => Self::with_manifest(&self.mesh, stored),
            None => Self { node: Some(name.to_owned()), manifest_path, ..self.clone() },
        })
    }

    pub fn tuning(&self, import: &Import) -> Tuning {
        let Some(stored) = &self.stored else { return default_tuning(import) };
        let mut tuning = stored.tuning();
        // A manifest that names only its source means what no manifest does.
        if stored.manifest.built_from.is_none() && tuning.bake.levels == Tuning::default().bake.levels {
            tuning.bake.levels = default_tuning(import).bake.levels;
        }
        tuning
    }
}
