//! Where a chain is saved to, and what can stop that.

use std::fmt;
use std::path::{Path, PathBuf};

use lodscope_base::error::FileError;
use lodscope_base::jobs::Panicked;

use super::ownership::Neighbours;
use super::stored::Stored;
use crate::manifest::{Manifest, OutputOf};

pub struct Destination<'a> {
    pub manifest_path: &'a Path,
    /// The manifest that the settings came from. Its limits and unknown keys are copied to the new manifest.
    pub basis: Option<&'a Stored>,
    /// Treat settings at the destination that differ from `basis` as somebody's work, and so as a conflict.
    pub guard_settings: bool,
    /// The user has agreed to replace the files in the way.
    pub overwrite: bool,
    /// Set if the chain is saved to an output folder, away from the manifest that has its settings.
    pub output_of: Option<&'a OutputOf>,
    /// The cache of nearby manifests and export records, shared by the saves of a batch.
    pub neighbours: Option<&'a Neighbours>,
}

impl<'a> Destination<'a> {
    /// A destination with no basis. An existing manifest with other settings is a conflict.
    pub fn at(manifest_path: &'a Path) -> Self {
        Self::new(manifest_path, None)
    }

    /// A destination for a single chain, which overwrites nothing and guards the settings on disk.
    pub fn new(manifest_path: &'a Path, basis: Option<&'a Stored>) -> Self {
        Self { manifest_path, basis, guard_settings: true, overwrite: false, output_of: None, neighbours: None }
    }

    /// Adds what a bake does not make: the limits, the unknown keys, and where the chain came from.
    pub(super) fn carry_over(&self, previous: Option<&Manifest>, to: &mut Manifest) {
        let basis = self.basis.map(|basis| &basis.manifest);
        // The later manifest wins. Saving in place, the one on disk may be newer than the basis; in an output folder it
        // is only an older copy.
        let is_in_place = self.basis.is_some_and(|basis| basis.is_at(self.manifest_path));
        for earlier in if is_in_place { [basis, previous] } else { [previous, basis] }.into_iter().flatten() {
            to.limits.clone_from(&earlier.limits);
            keep_unknown_keys(earlier, to);
        }
        let has_own_limits = |previous: &&Manifest| previous.output_of.as_ref().is_some_and(|known| !known.took_limits);
        if let Some(previous) = previous.filter(has_own_limits).filter(|_| to.limits.is_empty()) {
            to.limits.clone_from(&previous.limits);
        }
        to.output_of = self.output_of.cloned();
    }
}

/// Copies the keys that lodscope does not know. Those inside `bake` and `selection` are copied with the settings
/// instead.
fn keep_unknown_keys(from: &Manifest, to: &mut Manifest) {
    to.unknown.extend(from.unknown.clone());
    if let Some((from, to)) = from.built_from.as_ref().zip(to.built_from.as_mut()) {
        to.unknown.extend(from.unknown.clone());
    }
    if let Some((from, to)) = from.bounds.as_ref().zip(to.bounds.as_mut()) {
        to.unknown.extend(from.unknown.clone());
    }
    for (from, to) in from.levels.iter().zip(&mut to.levels) {
        to.unknown.extend(from.unknown.clone());
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub path: PathBuf,
    pub reason: String,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is in the way: {}", self.path.display(), self.reason)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// Files that may not be replaced. Nothing was written.
    #[error("{}", .0.iter().map(Conflict::to_string).collect::<Vec<_>>().join("\n"))]
    InTheWay(Vec<Conflict>),
    #[error(transparent)]
    File(#[from] FileError),
    /// A bug in lodscope caused a panic while it worked on `path`.
    #[error("{}: {cause}", path.display())]
    Internal { path: PathBuf, cause: Panicked },
}

impl SaveError {
    pub(crate) fn in_the_way(path: &Path, reason: &str) -> Self {
        Self::InTheWay(vec![Conflict { path: path.to_owned(), reason: reason.to_owned() }])
    }
}
