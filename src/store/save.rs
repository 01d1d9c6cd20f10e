//! Decides what a save may replace and delete.

use std::fmt;
use std::path::{Path, PathBuf};

use super::output::{Output, OutputFile, hand_made, output};
use super::transaction::{Transaction, hash_on_disk};
use super::{Stored, finish_interrupted};
use crate::bake::{BakeError, Chain, Source};
use crate::cancel::Task;
use crate::error::{FileError, InFile};
use crate::files;
use crate::manifest::{Manifest, WrittenFile};
use crate::settings::Tuning;
use crate::simplify::Quality;

pub struct Destination<'a> {
    pub manifest_path: &'a Path,
    /// The manifest that the settings came from. Its unknown keys are carried over.
    pub basis: Option<&'a Stored>,
    /// Settings at the destination that differ from the basis are somebody's work, and not an old output.
    pub guard_settings: bool,
    /// The user has agreed to replace the files in the way.
    pub overwrite: bool,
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
    /// Nothing was written.
    #[error("{}", .0.iter().map(Conflict::to_string).collect::<Vec<_>>().join("\n"))]
    InTheWay(Vec<Conflict>),
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Debug, Clone)]
pub struct Saved {
    pub stored: Stored,
    /// The files that changed, relative to the manifest.
    pub written: Vec<String>,
    pub removed: Vec<String>,
}

/// Bakes a chain, and writes its levels and its manifest. A save that changes nothing touches nothing.
pub fn bake_and_save(
    source: &Source,
    tuning: &Tuning,
    quality: Quality,
    destination: &Destination,
    task: &Task,
) -> Result<Saved, SaveError> {
    let chain = source.bake(&tuning.bake, quality, task).map_err(|error| match error {
        BakeError::File(error) => error,
        BakeError::Cancelled(cause) => FileError::new(destination.manifest_path, cause),
    })?;
    task.report(1.0, format!("Writing {}", files::name(destination.manifest_path)));
    save(source, tuning, &chain, destination)
}

fn save(source: &Source, tuning: &Tuning, chain: &Chain, destination: &Destination) -> Result<Saved, SaveError> {
    let path = &files::as_on_disk(destination.manifest_path);
    let folder = files::folder_of(path);
    finish_interrupted(path)?;
    let mut conflicts = Vec::new();
    let previous = previous_manifest(source, tuning, destination).unwrap_or_else(|(reason, previous)| {
        conflicts.push(Conflict { path: path.to_owned(), reason });
        previous.map(|previous| *previous)
    });
    let owned: Vec<_> = previous.iter().flat_map(Manifest::written_files).collect();
    let is_same = |one: &WrittenFile, other: &WrittenFile| files::is_same(folder, &one.file, &other.file);
    let obstacle = |file: &WrittenFile| match hash_on_disk(&folder.join(&file.file)) {
        None => None,
        Some(hash) if hash == file.hash || owned.iter().any(|known| is_same(known, file) && known.hash == hash) => None,
        Some(_) if owned.iter().any(|known| is_same(known, file)) => {
            Some("it has been changed since lodscope wrote it")
        }
        Some(_) => Some("lodscope did not write it"),
    };

    let Output { mut manifest, files } =
        output(source, tuning, chain, path, |file| obstacle(file).is_none()).in_file(path)?;
    carry_over(destination, previous.as_ref(), &mut manifest);

    let inputs: Vec<_> =
        source.import.files().iter().map(PathBuf::as_path).chain(hand_made(chain)).map(files::real).collect();
    let is_input = |file: &str| inputs.contains(&files::real(&folder.join(file)));
    for OutputFile { written, .. } in &files {
        let path = folder.join(&written.file);
        if is_input(&written.file) {
            return Err(FileError::new(
                &path,
                "the source uses this file, so lodscope never writes to it: save under another name",
            )
            .into());
        }
        conflicts.extend(obstacle(written).map(|reason| Conflict { path, reason: reason.to_owned() }));
    }
    if !conflicts.is_empty() && !destination.overwrite {
        return Err(SaveError::InTheWay(conflicts));
    }

    let mut transaction = Transaction::new(path);
    files.iter().for_each(|file| transaction.write(file));
    let own_prefix = super::defaults::family(path).replace(char::is_whitespace, "_") + "_";
    for old in owned.iter().filter(|old| files.iter().all(|file| !is_same(&file.written, old)) && !is_input(&old.file))
    {
        // A copied texture that is not named after this chain may be serving another in the same folder.
        if files::stays_inside(&old.file) && old.file.replace(char::is_whitespace, "_").starts_with(&own_prefix) {
            transaction.remove(old);
        }
    }
    // A manifest that says the same in another layout, as typed or as reformatted, is left as it is.
    let manifest_file = OutputFile::new(files::name(path).into_owned(), manifest.to_json().into_bytes());
    if previous.as_ref() != Some(&manifest) {
        transaction.write(&manifest_file);
    }
    let (written, removed) = transaction.commit()?;
    Ok(Saved { stored: Stored { path: path.to_owned(), manifest, warnings: Vec::new() }, written, removed })
}

/// The manifest at the destination. If it is in the way: why, and the manifest if it still vouches for its files.
fn previous_manifest(
    source: &Source,
    tuning: &Tuning,
    destination: &Destination,
) -> Result<Option<Manifest>, (String, Option<Box<Manifest>>)> {
    let found = Stored::read_if_present(destination.manifest_path).map_err(|error| (error.cause, None))?;
    let Some(found) = found else { return Ok(None) };
    let basis = destination.basis.filter(|basis| files::real(&basis.path) == files::real(&found.path));
    if !found.is_for(&source.import.path) && basis.is_none_or(|basis| basis.manifest.source != found.manifest.source) {
        return Err((format!("it belongs to another source, {}", found.manifest.source), Some(found.manifest.into())));
    }
    if found.manifest.node != source.import.node {
        return Err(("it is for another part of the source".to_owned(), Some(found.manifest.into())));
    }
    let is_known =
        found.tuning() == *tuning || basis.is_some_and(|basis| basis.manifest.tuning() == found.manifest.tuning());
    if destination.guard_settings && !is_known {
        let reason = if basis.is_some() { "its settings have been changed on disk" } else { "it holds other settings" };
        return Err((reason.to_owned(), Some(found.manifest.into())));
    }
    Ok(Some(found.manifest))
}

/// What a bake does not make: the limits, and the keys that lodscope does not know.
pub(super) fn carry_over(destination: &Destination, previous: Option<&Manifest>, to: &mut Manifest) {
    let basis = destination.basis.map(|basis| &basis.manifest);
    // In place, the file on disk may be newer than the basis. Elsewhere it is only an older copy of it.
    let is_in_place =
        destination.basis.is_some_and(|basis| files::real(&basis.path) == files::real(destination.manifest_path));
    for earlier in if is_in_place { [basis, previous] } else { [previous, basis] }.into_iter().flatten() {
        to.limits.clone_from(&earlier.limits);
        keep_unknown_keys(earlier, to);
    }
}

/// Those within `bake` and `selection` travel with the settings.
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
