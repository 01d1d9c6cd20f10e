//! Removes a chain whose source is gone.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_base::{files, json};

use super::fault::{Fault, FaultKind};
use super::names;
use super::ownership::{Neighbours, Ownership};
use super::provenance::{is_deleted, unreachable};
use super::scan::output_root;
use super::stored::Stored;
use super::transaction::{OutputFile, Transaction, hash_on_disk};
use super::walk::manifests_below;
use crate::manifest::{Manifest, WrittenFile};

/// Where the settings of a mesh or a manifest are kept while the source is gone.
pub fn retired_path(path: &Path) -> PathBuf {
    names::retired(&names::manifest_of(path))
}

/// The chain of a source that has been deleted, or of a prop that has left its source.
#[derive(Debug, Clone)]
pub struct Retired {
    pub stored: Stored,
    /// The settings exist nowhere else, so they are kept in case the source comes back.
    pub keeps_settings: bool,
}

/// The chains in `out` that were baked from `folder` and whose inputs are gone, each with its source's path. A chain
/// whose input may only be unreachable is an error. `is_wanted` says whether a source is still an input.
pub(crate) fn orphans(
    folder: &Path,
    out: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, Result<Retired, FileError>)> {
    let all = Vec::from_iter(manifests_below(out, usize::MAX).iter().filter_map(|path| Stored::read(path).ok()));
    let root = files::absolute(folder);
    let orphan = |stored: &Stored| {
        let origin = files::absolute(&stored.resolve(&stored.output_of()?.manifest));
        let below = files::folder_of(&origin).strip_prefix(&root).ok()?;
        let source = files::absolute(&stored.source_path());
        let is_inside = source.starts_with(&root);
        let is_input = origin.exists() || if is_inside { source.exists() } else { is_wanted(&source) };
        if is_input || files::absolute(&out.join(below)) != files::absolute(stored.folder()) {
            return None;
        }
        if let Some(missing) =
            [&origin].into_iter().chain(is_inside.then_some(&source)).rfind(|path| !is_deleted(path, folder))
        {
            return Some((source.clone(), Err(FileError::new(&stored.path, unreachable(missing)))));
        }
        // Settings that came from the source's manifest, or that other chains here share, need not be kept.
        let hash = stored.settings_hash();
        let is_like_it = |other: &Stored| other.path != stored.path && other.settings_hash() == hash;
        let was_given = stored.output_of()?.settings_hash == hash || all.iter().any(is_like_it);
        Some((
            source,
            Ok(Retired { stored: stored.clone(), keeps_settings: !was_given && stored.manifest.has_settings() }),
        ))
    };
    all.iter().filter_map(orphan).collect()
}

impl Retired {
    /// A retired chain that keeps its settings, if somebody chose any.
    pub fn new(stored: Stored) -> Self {
        Self { keeps_settings: stored.manifest.has_settings(), stored }
    }

    /// Removes the files that lodscope wrote for the chain, and returns their names.
    pub fn remove(&self, neighbours: &Neighbours, task: &Task) -> Result<Vec<String>, FileError> {
        let path = &self.stored.path;
        let mut transaction = Transaction::open(path, task)?;
        let Some(found) = Stored::read_if_present(path)? else { return Ok(Vec::new()) };
        let plain = Manifest::settings_only(&found.manifest).to_json();
        let kept = json::with_comments_of(&files::text_of(path), plain.clone());
        if self.keeps_settings || found.manifest != self.stored.manifest || kept != plain {
            transaction.write(&OutputFile::new(files::name(&names::retired(path)).into_owned(), kept.into_bytes()));
        }
        for old in Ownership::new(path, found.written_files(), neighbours).left_over(found.input_files()) {
            transaction.remove(old);
        }
        transaction.remove(&WrittenFile {
            file: files::name(path).into_owned(),
            hash: hash_on_disk(path).unwrap_or_default(),
        });
        Ok(transaction.commit()?.removed)
    }

    /// Removes the output folders left empty. Call it after `remove`, once the chain's lock is released.
    pub(crate) fn remove_empty_folders(&self) {
        if let Some(root) = output_root(&self.stored) {
            files::remove_empty_folders(self.stored.folder(), &root);
        }
    }

    pub(crate) fn fault(&self) -> Fault {
        match &self.stored.manifest.node {
            Some(node) if self.stored.source_path().exists() => {
                Fault::new(FaultKind::PropRemoved, format!("the source no longer has the prop \"{node}\""))
            }
            _ => Fault::new(FaultKind::SourceMissing, format!("its source {} has gone", self.stored.manifest.source)),
        }
    }

    /// A sentence that reports the removal.
    pub fn describe(&self) -> String {
        let Manifest { source, node, .. } = &self.stored.manifest;
        let said = match node {
            Some(node) => format!("The prop \"{node}\" has left {source}, so its chain is removed."),
            None => format!("{source} has gone, so its chain is removed."),
        };
        let kept = names::retired(&self.stored.path);
        if kept.exists() { format!("{said} Its settings are kept in {}.", files::name(&kept)) } else { said }
    }
}
