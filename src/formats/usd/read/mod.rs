//! Opens a stage, with its references, payloads and variants composed.

mod materials;
mod meshes;
mod motion;
mod prims;
mod primvars;
mod skeletons;
mod surface;
mod values;
mod variants;

use std::collections::BTreeSet;
use std::path::Path;

use lodscope_asset::limits::within;
use lodscope_asset::{Asset, MAX_LEVELS, split};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::human::listed;
use openusd::pcp::Error;
use openusd::usd::Stage;
use prims::StageReader;
use values::malformed;
use variants::LodSet;

use super::damage::unless_damaged;
use super::layers::{Layers, is_layer};
use crate::repair::Repairs;
use crate::side_files::SideFiles;

const MAX_FAULTS_NAMED: usize = 8;

/// Reads a stage's levels, the finest first.
pub(crate) fn read(
    path: &Path,
    bytes: &[u8],
    side: &mut SideFiles,
    repairs: &mut Repairs,
) -> Result<Vec<Asset>, Invalid> {
    // openusd must own its resolver, so the side files are moved in and swapped back afterwards.
    let layers = Layers::new(path, bytes, std::mem::replace(side, SideFiles::new(path, &[])));
    let levels = unless_damaged(|| levels(&layers, repairs));
    std::mem::swap(side, &mut layers.side.borrow_mut());
    levels.unwrap_or_else(|| Err(malformed("a layer is damaged")))
}

fn levels(layers: &Layers, repairs: &mut Repairs) -> Result<Vec<Asset>, Invalid> {
    let without_folder = |cause: Invalid| Invalid(without_folder(&cause.0, layers));
    let stage = Stage::builder()
        .resolver(layers.clone())
        .open(&layers.root.to_string_lossy())
        .map_err(malformed)
        .map_err(without_folder)?;
    let sets = LodSet::all_in(&stage)?;
    let count = sets.iter().map(|set| set.variants.len()).max().unwrap_or(1);
    within(count - 1, "levels after the first", MAX_LEVELS)?;
    let (mut levels, mut lost, mut faults) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for level in 0..count {
        sets.iter().try_for_each(|set| set.select(level))?;
        let repairs = if level == 0 { &mut *repairs } else { &mut Repairs::default() };
        let mut read = StageReader::read(&stage, layers, repairs, false)?;
        if read.0.meshes.is_empty() {
            read = StageReader::read(&stage, layers, repairs, true)?;
        }
        lost.extend(read.1);
        levels.push(read.0.finish()?);
        for error in stage.composition_errors() {
            faults.insert(fault(&error, layers).map_err(without_folder)?);
        }
    }
    let (faults, lost) = (Vec::from_iter(faults.into_iter().take(MAX_FAULTS_NAMED)), Vec::from_iter(lost));
    let has_meshes = levels.iter().any(|level| !level.meshes().is_empty());
    ensure!(has_meshes || faults.is_empty(), "it has no mesh. {}", faults.join(" "));
    ensure!(has_meshes || lost.is_empty(), "it has no mesh, only {}", listed(&lost));
    let mut side = layers.side.borrow_mut();
    faults.into_iter().for_each(|fault| side.warn(fault));
    if !lost.is_empty() {
        side.warn(format!("Levels leave out its {}.", listed(&lost)));
    }
    levels.sort_by_key(|level| std::cmp::Reverse(level.counts().triangles));
    if count == 1 { split::levels(levels.remove(0)) } else { Ok(levels) }
}

/// Removes the root layer's folders from a message. Warnings are saved with the chain, and must be the same on every
/// machine.
fn without_folder(text: &str, layers: &Layers) -> String {
    let folders = layers.root.ancestors().skip(1).filter(|folder| folder.parent().is_some());
    folders.fold(text.to_owned(), |text, folder| {
        text.replace(&format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR), "")
    })
}

/// A composition error as a warning. A layer that exists but cannot be read is an error, since half an asset would pass
/// for the whole.
fn fault(error: &Error, layers: &Layers) -> Result<String, Invalid> {
    match error {
        Error::MalformedLayer { asset_path, reason, .. } | Error::MalformedSublayer { asset_path, reason, .. } => {
            match is_layer(asset_path) {
                true => Err(invalid!("its layer \"{asset_path}\" is truncated or is not valid USD: {reason}")),
                false => {
                    Ok(format!("Its layer \"{}\" is not USD, and is left out.", without_folder(asset_path, layers)))
                }
            }
        }
        Error::UnresolvedLayer { asset_path, .. } | Error::UnresolvedSublayer { asset_path, .. } => {
            Ok(format!("Its layer \"{}\" is missing, or is not read.", without_folder(asset_path, layers)))
        }
        other => Ok(format!("Part of it does not compose: {}.", without_folder(&other.to_string(), layers))),
    }
}
