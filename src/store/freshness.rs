//! Whether what is on disk is what a bake would write now.

use std::path::PathBuf;

use super::save::carry_over;
use super::transaction::hash_on_disk;
use super::{Destination, Stored};
use crate::files;
use crate::formats::{self, Import};
use crate::manifest::TOOL;
use crate::settings::{Target, Tuning};
use crate::simplify::{self, Quality};

pub const NEVER_BAKED: &str = "it has never been baked";

impl Stored {
    /// [`Self::staleness`] against its source as that is now, and the side files that were read for it.
    pub fn staleness_on_disk(&self) -> (Vec<String>, Vec<PathBuf>) {
        match formats::read(&self.source_path()) {
            Ok(import) => (self.staleness(&import.hash), import.side_files),
            Err(error) => {
                (vec![format!("its source {} cannot be read: {}", files::name(&error.path), error.cause)], Vec::new())
            }
        }
    }

    /// Every reason why its files do not match its source and its settings. None if they do.
    pub fn staleness(&self, source_hash: &str) -> Vec<String> {
        let manifest = &self.manifest;
        let Some(built) = &manifest.built_from else { return vec![NEVER_BAKED.to_owned()] };
        let is_retuned =
            built.settings_hash != manifest.bake.hash() || built.selection_hash != manifest.selection_hash();
        let inputs = [
            (built.source_hash != source_hash, "the source has changed"),
            (is_retuned, "the settings were edited without a bake"),
            (built.results_hash != manifest.results_hash(), "its recorded figures were edited without a bake"),
            (built.simplifier != simplify::VERSION, "it was baked by another version of the simplifier"),
        ];
        let levels = manifest.levels.iter().filter_map(|level| Some((&level.file, level.hash.as_ref()?)));
        let outputs = levels.chain(manifest.side_files.iter().map(|side| (&side.file, &side.hash))).filter_map(
            |(file, known)| match hash_on_disk(&files::resolve(files::folder_of(&self.path), file)) {
                None => Some(format!("{file} is missing")),
                Some(hash) => (hash != *known).then(|| format!("{file} has been altered")),
            },
        );
        inputs.into_iter().filter(|(applies, _)| *applies).map(|(_, reason)| reason.to_owned()).chain(outputs).collect()
    }
}

/// The manifest at the destination, if baking and saving would change nothing there.
pub fn up_to_date(import: &Import, tuning: &Tuning, quality: Quality, destination: &Destination) -> Option<Stored> {
    let (path, basis) = (destination.manifest_path, destination.basis);
    let found = basis.filter(|basis| basis.path == path).cloned().or_else(|| Stored::read(path).ok())?;
    let (manifest, built) = (&found.manifest, found.manifest.built_from.as_ref()?);
    let mut carried = manifest.clone();
    carry_over(destination, Some(manifest), &mut carried);
    // An artist's file that gave no level has no hash on record, so a change to it would go unseen.
    let is_recorded = |(request, target): (usize, &Target)| {
        !matches!(target, Target::File(_)) || manifest.levels.iter().any(|level| level.request == Some(request))
    };
    let holds = (built.quality, built.tool.as_str(), &manifest.node) == (quality, TOOL, &import.node)
        && manifest.source == files::relative(files::folder_of(path), &import.path)
        && manifest.tuning() == tuning.clone().with_files(|file| files::relative(files::folder_of(path), file).into())
        && carried == *manifest
        && tuning.bake.targets().iter().enumerate().all(is_recorded)
        && found.staleness(&import.hash).is_empty();
    holds.then_some(found)
}
