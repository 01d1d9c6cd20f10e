//! The one definition of "up to date": what is on disk is what a bake would write now. Files are hashed, never parsed.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use lodscope_bake::settings::Tuning;
use lodscope_base::error::FileError;
use lodscope_base::{files, human};
use lodscope_formats::{Fingerprint, Lookup};
use lodscope_reduce::simplify;
use lodscope_reduce::simplify::Quality;

use super::destination::Destination;
use super::fault::{Fault, FaultKind};
use super::input::origin_of;
use super::project::{PROJECT_FILE, Project};
use super::stored::Stored;
use super::transaction::{hash_on_disk, is_interrupted};
use crate::manifest::{BuiltFrom, TOOL, choices};

/// A cache that computes each value once, on whichever thread asks for it first.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

/// A cache of file hashes, since the props of a file share their source, and chains share textures.
#[derive(Default)]
pub struct Hashes {
    meshes: Memo<(PathBuf, Vec<Lookup>), Result<Fingerprint, FileError>>,
    files: Memo<PathBuf, Option<String>>,
}

impl Hashes {
    fn of_mesh(&self, mesh: &Path, lookups: &[Lookup]) -> Result<Fingerprint, FileError> {
        self.meshes.get((files::named(mesh), lookups.to_vec()), || Fingerprint::take(mesh, lookups))
    }

    /// Forgets the hashes of output files, which a save may have changed.
    pub(crate) fn forget_outputs(&self) {
        self.files.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    fn of_file(&self, path: PathBuf) -> Option<String> {
        self.files.get(path.clone(), || hash_on_disk(&path))
    }
}

/// Every reason why a chain's files do not match its inputs and its own settings. Empty if the chain is up to date.
/// `least_quality` is the lowest bake quality that passes.
pub fn staleness(stored: &Stored, least_quality: Quality, hashes: &Hashes) -> Vec<Fault> {
    let mut faults = Vec::new();
    if is_interrupted(&stored.path) {
        faults.push(Fault::interrupted());
    }
    let Some(built) = &stored.manifest.built_from else {
        faults.push(Fault::never_baked());
        return faults;
    };
    if built.tool != TOOL || built.simplifier != simplify::VERSION {
        // Another version's hashes may mean something else, so check no further.
        faults.push(Fault::new(FaultKind::OtherVersion, "it was baked by another version of lodscope"));
        return faults;
    }
    faults.extend(input_faults(stored, built, hashes));
    faults.extend(manifest_faults(stored, built));
    faults.extend(
        project_fault(stored).unwrap_or_else(|error| Some(Fault::new(FaultKind::Unreadable, error.to_string()))),
    );
    if built.quality == Quality::Preview && least_quality == Quality::Final {
        faults.push(Fault::new(FaultKind::OtherQuality, "it was baked at Preview quality"));
    }
    let manifest = &stored.manifest;
    let levels = manifest.levels.iter().filter_map(|level| Some((&level.file, level.hash.as_ref()?)));
    let side_files = manifest
        .side_files
        .iter()
        .chain(&manifest.borrowed_files)
        .chain(&manifest.unclaimed_files)
        .map(|side| (&side.file, &side.hash));
    for (file, known) in levels.chain(side_files) {
        faults.extend(Fault::of_file(file, known, hashes.of_file(stored.resolve(file))));
    }
    faults
}

fn input_faults(stored: &Stored, built: &BuiltFrom, hashes: &Hashes) -> Vec<Fault> {
    let mut faults = Vec::new();
    match hashes.of_mesh(&stored.source_path(), &built.side_files) {
        Ok(now) if now.hash != built.source_hash => {
            faults.push(Fault::new(FaultKind::SourceChanged, "the source has changed"));
        }
        Ok(now) => faults.extend(moved(&built.side_files, &now.side_files)),
        Err(error) => {
            let message = format!("its source {} cannot be read: {}", files::name(&error.path), error.cause);
            faults.push(Fault::new(FaultKind::SourceMissing, message));
        }
    }
    for level in &built.hand_made {
        let is_a_level_file = stored.manifest.levels.iter().any(|record| record.file == level.file);
        match hashes.of_mesh(&stored.resolve(&level.file), &level.fingerprint.side_files) {
            Ok(now) if now.hash == level.fingerprint.hash => {
                faults.extend(moved(&level.fingerprint.side_files, &now.side_files))
            }
            Ok(_) => {
                let message = format!("{} or one of its side files has changed", level.file);
                faults.push(Fault::new(FaultKind::SourceChanged, message));
            }
            // `staleness` reports this file with the other missing level files.
            Err(_) if is_a_level_file => {}
            Err(error) => faults
                .push(Fault::new(FaultKind::SourceMissing, format!("{} cannot be read: {}", level.file, error.cause))),
        }
    }
    faults
}

/// Levels refer to a side file by where it was found, so the same contents in another place need a bake too.
fn moved(before: &[Lookup], now: &[Lookup]) -> Option<Fault> {
    let (before, _) = before.iter().zip(now).find(|(before, now)| before.found != now.found)?;
    let name = before.found.as_ref().unwrap_or(&before.reference);
    Some(Fault::new(FaultKind::SideFileMoved, format!("the side file {name} has moved")))
}

fn manifest_faults(stored: &Stored, built: &BuiltFrom) -> Vec<Fault> {
    let manifest = &stored.manifest;
    let mut faults = Vec::new();
    if built.settings_hash != manifest.bake.hash() || built.selection_hash != manifest.selection_hash() {
        faults.push(Fault::new(FaultKind::SettingsChanged, "the settings were edited without a bake"));
    }
    if built.results_hash != manifest.results_hash() || built.files_hash != manifest.files_hash() {
        faults.push(Fault::new(FaultKind::ManifestEdited, "its recorded figures or files were edited without a bake"));
    }
    if stored.is_renamed() {
        faults.push(Fault::new(FaultKind::ManifestEdited, "it was copied or renamed, and lists another name's levels"));
    }
    match origin_of(stored) {
        Ok(Some(origin)) if origin.has_changed => {
            let message = format!("its settings have changed in {}", origin.output_of.manifest);
            faults.push(Fault::new(FaultKind::SettingsChanged, message));
        }
        Ok(_) => {}
        Err(error) => faults.push(Fault::new(FaultKind::Unreadable, error.to_string())),
    }
    faults
}

/// A fault if the project files have changed a setting that the chain inherits, or its platform.
fn project_fault(stored: &Stored) -> Result<Option<Fault>, FileError> {
    let manifest = &stored.manifest;
    let (project, baked_with) = (Project::of_mesh(&stored.source_path())?, manifest.tuning());
    let mut changed =
        Vec::from_iter(choices::differing(&baked_with, &project.tuning).difference(&manifest.own_keys()).cloned());
    if let Some(record) = &manifest.platform {
        let name = &record.platform.name;
        let now = project.platform(name, &baked_with.selection.profiles);
        let source_triangles = manifest.levels.first().map_or(0, |source| source.triangles);
        changed.extend(
            (!now.is_ok_and(|now| record.serves(&now, source_triangles))).then(|| format!("the platform {name}")),
        );
    }
    let message = || format!("{} changed in {PROJECT_FILE}", human::listed(&changed));
    Ok((!changed.is_empty()).then(|| Fault::new(FaultKind::SettingsChanged, message())))
}

/// How `found`, an up-to-date chain at the destination, differs from the chain that is asked for.
pub(crate) fn differences(found: &Stored, tuning: &Tuning, quality: Quality, destination: &Destination) -> Vec<Fault> {
    let manifest = &found.manifest;
    let mut faults = Vec::new();
    let by_name = |tuning: Tuning| tuning.values().with_files(files::named);
    if by_name(found.tuning()) != by_name(tuning.clone()) {
        faults.push(Fault::new(FaultKind::SettingsChanged, "it was baked with other settings"));
    }
    let mut carried = manifest.clone();
    destination.carry_over(Some(manifest), &mut carried);
    carried.limits = tuning.edited_limits.clone().unwrap_or(carried.limits);
    if carried != *manifest {
        faults.push(Fault::new(FaultKind::SettingsChanged, "it was baked from another manifest or folder"));
    }
    if manifest.built_from.as_ref().is_some_and(|built| built.quality != quality) {
        faults.push(Fault::new(FaultKind::OtherQuality, "it was baked at Final quality, and Preview is asked for"));
    }
    faults
}
