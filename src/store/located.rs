//! Finds the settings for a mesh.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lodscope_bake::settings::Tuning;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;

use super::defaults::default_tuning;
use super::names;
use super::project::Project;
use super::stored::Stored;
use crate::manifest::choices;

/// A mesh, with the manifest that has its settings if there is one.
#[derive(Debug, Clone)]
pub struct Located {
    pub mesh: PathBuf,
    /// The prop's name, if the chain is for one prop of the mesh.
    pub node: Option<String>,
    /// The manifest with the settings. It may be another than the one at `manifest_path`.
    pub stored: Option<Stored>,
    /// The default destination of a save.
    pub manifest_path: PathBuf,
    pub warnings: Vec<String>,
}

impl Located {
    /// `path` is a manifest, or a mesh that may have one beside it. The mesh need not exist.
    pub fn find(path: &Path) -> Result<Self, FileError> {
        let path = &files::as_on_disk(path);
        if names::is_manifest(path) {
            let stored = Stored::read(path)?;
            return Ok(Self::with_manifest(&stored.source_path(), stored));
        }
        let manifest_path = names::manifest_of(path);
        let beside = if formats::is_mesh(path) { Stored::read_if_present(&manifest_path)? } else { None };
        match beside {
            Some(stored) if stored.is_for(path) => Ok(Self::with_manifest(path, stored)),
            None if formats::is_mesh(path) => Self::at(path, None, &manifest_path),
            other => Ok(Self::without_settings(path, None, &manifest_path, other.as_ref())),
        }
    }

    /// The chain whose manifest belongs at `manifest_path`. If there is none, the settings come from its retired
    /// manifest, or else, for a prop, from the whole mesh's.
    pub(crate) fn at(mesh: &Path, node: Option<&str>, manifest_path: &Path) -> Result<Self, FileError> {
        let fits = |stored: &Stored, node: Option<&str>| stored.is_for(mesh) && stored.manifest.node.as_deref() == node;
        let other = match Stored::read_if_present(manifest_path)? {
            Some(stored) if fits(&stored, node) => return Ok(Self::with_manifest(mesh, stored)),
            other => other,
        };
        let mut located = Self::without_settings(mesh, node, manifest_path, other.as_ref());
        let whole = node.and_then(|prop| names::whole_manifest(manifest_path, prop)).map(|path| (path, None));
        for (path, node) in [(names::retired(manifest_path), node)].into_iter().chain(whole) {
            if let Some(lender) = Stored::read_if_present(&path)?.filter(|stored| fits(stored, node)) {
                located.warnings.clone_from(&lender.warnings);
                located.stored = Some(lender);
                break;
            }
        }
        Ok(located)
    }

    /// `other` is another chain's manifest that occupies `manifest_path`, which earns a warning.
    fn without_settings(mesh: &Path, node: Option<&str>, manifest_path: &Path, other: Option<&Stored>) -> Self {
        let warning = other.map(|other| {
            let [manifest, mesh] = [manifest_path, mesh].map(files::name);
            format!("{manifest} belongs to {}, so its settings are not used for {mesh}.", other.manifest.source)
        });
        Self {
            mesh: mesh.to_owned(),
            node: node.map(str::to_owned),
            stored: None,
            manifest_path: manifest_path.to_owned(),
            warnings: Vec::from_iter(warning),
        }
    }

    /// A mesh with the settings of any manifest. Another mesh's manifest only lends its settings, and is not saved
    /// over.
    pub fn with_manifest(mesh: &Path, stored: Stored) -> Self {
        let is_own = stored.is_for(mesh) || !stored.source_path().exists();
        let manifest_path = if is_own { stored.path.clone() } else { names::manifest_of(mesh) };
        let node = stored.manifest.node.clone().filter(|_| is_own);
        Self { mesh: mesh.to_owned(), node, manifest_path, warnings: stored.warnings.clone(), stored: Some(stored) }
    }

    /// One of the mesh's props.
    pub fn prop(&self, name: &str) -> Result<Self, FileError> {
        Self::at(&self.mesh, Some(name), &names::prop_manifest(&self.manifest_path, name))
    }

    /// Fails, naming the manifest, if the mesh that it names is not there.
    pub fn require_mesh(&self) -> Result<&Path, FileError> {
        match self.stored.as_ref().filter(|stored| stored.source_path() == self.mesh && !self.mesh.is_file()) {
            Some(Stored { path, manifest, .. }) => {
                Err(FileError::new(path, format!("its source \"{}\" is missing", manifest.source)))
            }
            None => Ok(&self.mesh),
        }
    }

    /// The asset's settings, layered over its project's. `source_levels` counts the artist's levels inside the mesh
    /// file.
    pub fn tuning(&self, project: &Project, source_levels: usize) -> Result<Tuning, FileError> {
        let mut tuning = self.stored.as_ref().map_or_else(Tuning::default, Stored::tuning);
        let mut own_keys = self.own_keys();
        // An unbaked manifest with the default levels gets the artist's levels, as a mesh with no manifest does.
        let is_unbaked = self.stored.as_ref().is_none_or(|stored| stored.manifest.built_from.is_none());
        if is_unbaked && tuning.bake.levels == Tuning::default().bake.levels {
            let artists = default_tuning(&self.mesh, self.node.is_some(), source_levels)?;
            own_keys.extend(choices::differing(&artists, &Tuning::default()));
            tuning.bake.levels = artists.bake.levels;
        }
        project.under(&tuning, &own_keys).in_file(&self.mesh)
    }

    /// The keys of the settings that were chosen for the asset, and not inherited.
    pub fn own_keys(&self) -> BTreeSet<String> {
        self.stored.as_ref().map(|stored| stored.manifest.own_keys()).unwrap_or_default()
    }
}
