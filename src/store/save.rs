//! Saves a chain, unless that would harm a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lodscope_bake::settings::Tuning;
use lodscope_bake::{Chain, Source};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, json};
use lodscope_reduce::simplify::{self, Quality};

use super::destination::{Conflict, Destination, SaveError};
use super::freshness::{Hashes, staleness};
use super::input::origin_of;
use super::lock::Lock;
use super::names;
use super::output::{Output, output, redescribed};
use super::ownership::{Neighbours, Ownership};
use super::project::Project;
use super::records::saved_chain;
use super::stored::Stored;
use super::textures::PlacedFile;
use super::transaction::{ChangedFiles, OutputFile, Transaction, hash_on_disk};
use crate::manifest::{WrittenFile, choices};

#[derive(Debug, Clone)]
pub struct Saved {
    pub stored: Stored,
    /// The files that changed, relative to the manifest.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// False if the levels were up to date, and were left as they are.
    pub was_baked: bool,
}

/// Bakes a chain, unless its saved levels are up to date, and writes its levels and its manifest. Waits for any other
/// run that is at work on the chain.
pub fn bake_and_save(
    source: &Source,
    tuning: &Tuning,
    quality: Quality,
    destination: &Destination,
    task: &Task,
) -> Result<Saved, SaveError> {
    let path = destination.manifest_path;
    names::require_storable(path, source.import.files().into_iter().chain(tuning.bake.hand_made_files()))?;
    let _lock = Lock::chain(path, task)?;
    let settings = tuning.bake_settings(source.bounds.radius);
    let is_current = |stored: &Stored| {
        stored.is_for(&source.import.path)
            && !stored.is_renamed()
            && stored.manifest.node == source.import.node
            && stored.tuning().bake_settings(source.bounds.radius) == settings
            && stored.manifest.built_from.as_ref().is_some_and(|built| {
                built.simplifier == simplify::VERSION && built.side_files == source.import.fingerprint.side_files
            })
            && staleness(stored, quality, &Hashes::default()).is_empty()
    };
    if let Some(stored) = Stored::read(path).ok().filter(is_current)
        && let Some(chain) = saved_chain(&stored, source)
    {
        return write(source, tuning, (&chain, Some(&stored)), destination, task);
    }
    let chain = lodscope_bake::bake(source, &settings, quality, task).map_err(|error| error.in_file(path))?;
    task.report(1.0, format!("Writing {}", files::name(path)));
    save(source, tuning, &chain, destination, task)
}

/// Writes a chain that was baked from `source` with `tuning`. A save that changes nothing touches nothing.
pub fn save(
    source: &Source,
    tuning: &Tuning,
    chain: &Chain,
    destination: &Destination,
    task: &Task,
) -> Result<Saved, SaveError> {
    write(source, tuning, (chain, None), destination, task)
}

/// `kept` is the manifest that the chain was read from, if its files are to stay as they are.
fn write(
    source: &Source,
    tuning: &Tuning,
    (chain, kept): (&Chain, Option<&Stored>),
    destination: &Destination,
    task: &Task,
) -> Result<Saved, SaveError> {
    let path = &files::as_on_disk(destination.manifest_path);
    names::require_storable(path, source.import.files().into_iter().chain(tuning.bake.hand_made_files()))?;
    tuning.validate().in_file(path)?;
    let mut transaction = Transaction::open(path, task)?;
    let (previous, obstacle) = match Stored::read_if_present(path) {
        Ok(found) => {
            let obstacle = found.as_ref().and_then(|found| manifest_obstacle(found, source, tuning, destination));
            (found, obstacle)
        }
        Err(error) => (None, Some(error.cause.to_string())),
    };
    let mut conflicts = Vec::from_iter(obstacle.map(|reason| Conflict { path: path.to_owned(), reason }));

    let alone = Neighbours::default();
    let written = previous.as_ref().map(Stored::written_files).unwrap_or_default();
    let ownership = Ownership::new(path, written, destination.neighbours.unwrap_or(&alone));
    let previous_manifest = previous.as_ref().map(|previous| &previous.manifest);
    let Output { mut manifest, files } = match kept {
        Some(kept) => redescribed(source, tuning, chain, kept),
        None => output(source, tuning, chain, path, &ownership, previous_manifest),
    }
    .in_file(path)?;
    destination.carry_over(previous_manifest, &mut manifest);
    if let Some(limits) = &tuning.edited_limits {
        manifest.limits.clone_from(limits);
    }
    manifest.chosen = chosen(source, tuning, destination.basis)?;
    manifest.inherited = choices::inherited(tuning, &manifest.own_keys());
    // An output that is tuned where it lies stays an output.
    if let Some(previous) = previous.as_ref().filter(|previous| previous.is_for(&source.import.path))
        && manifest.output_of.is_none()
        && destination.basis.is_some_and(|basis| basis.is_at(path))
    {
        manifest.output_of = origin_of(previous)?.map(|origin| origin.output_of);
    }
    let stored = Stored { path: path.to_owned(), manifest, warnings: Vec::new() };

    let inputs = stored.input_files();
    let real_inputs: Vec<_> = inputs.iter().map(|input| files::real(input)).collect();
    for PlacedFile { file, occupant } in &files {
        let path = stored.resolve(&file.written.file);
        if real_inputs.contains(&files::real(&path)) {
            let cause = "the source uses this file, so lodscope never writes to it: save under another name";
            return Err(FileError::new(&path, cause).into());
        }
        conflicts.extend(occupant.obstacle().map(|reason| Conflict { path, reason }));
    }
    if !conflicts.is_empty() && !destination.overwrite {
        return Err(SaveError::InTheWay(conflicts));
    }

    for placed in &files {
        transaction.write(&placed.file);
    }
    let outputs: Vec<PathBuf> = files.iter().map(|placed| stored.resolve(&placed.file.written.file)).collect();
    for old in ownership.left_over(outputs.into_iter().chain(inputs)).into_iter().filter(|_| kept.is_none()) {
        transaction.remove(old);
    }
    // Leave a manifest with the same contents untouched, so that the user's formatting survives.
    if previous.as_ref().is_none_or(|previous| previous.manifest != stored.manifest) {
        let commented = retired_basis(path, destination.basis).map_or(path, |retired| &retired.path);
        let text = json::with_comments_of(&files::text_of(commented), stored.manifest.to_json());
        transaction.write(&OutputFile::new(files::name(path).into_owned(), text.into_bytes()));
    }
    if let Some(Stored { path, .. }) = retired_basis(path, destination.basis) {
        transaction.remove(&WrittenFile {
            file: files::name(path).into_owned(),
            hash: hash_on_disk(path).unwrap_or_default(),
        });
    }
    let ChangedFiles { written, removed } = transaction.commit()?;
    Ok(Saved { stored, written, removed, was_baked: kept.is_none() })
}

/// The keys of the settings chosen for the asset. None if all are, as in a manifest from before there were project
/// files.
fn chosen(source: &Source, tuning: &Tuning, basis: Option<&Stored>) -> Result<Option<BTreeSet<String>>, FileError> {
    let own_keys = match &tuning.own_keys {
        Some(own_keys) => own_keys.clone(),
        None => {
            let differing = choices::differing(tuning, &Project::of_mesh(&source.import.path)?.tuning);
            &differing | &basis.map(|basis| basis.manifest.own_keys()).unwrap_or_default()
        }
    };
    Ok(Some(own_keys).filter(|own_keys| own_keys.len() < choices::keys().len()))
}

/// The settings that were kept while a source was gone, if they are the basis of this save.
fn retired_basis<'a>(manifest_path: &Path, basis: Option<&'a Stored>) -> Option<&'a Stored> {
    basis.filter(|basis| basis.is_at(&names::retired(manifest_path)))
}

/// Why the manifest that was found at the destination may not be replaced. None if it may.
fn manifest_obstacle(found: &Stored, source: &Source, tuning: &Tuning, destination: &Destination) -> Option<String> {
    let basis = destination.basis.filter(|basis| basis.is_at(&found.path));
    if !found.is_for(&source.import.path) && basis.is_none_or(|basis| basis.manifest.source != found.manifest.source) {
        return Some(format!("it belongs to another source, {}", found.manifest.source));
    }
    if found.manifest.node != source.import.node {
        return Some("it is for another part of the source".to_owned());
    }
    let is_known = found.tuning() == tuning.values()
        || basis.is_some_and(|basis| basis.manifest.tuning() == found.manifest.tuning());
    if !is_known && destination.guard_settings {
        let reason = if basis.is_some() { "its settings have been changed on disk" } else { "it holds other settings" };
        return Some(reason.to_owned());
    }
    None
}
