//! An export's files, with a record of them, so that a later export replaces only what lodscope wrote.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_formats as formats;
use serde_json::{Value, json};

use super::destination::{Conflict, SaveError};
use super::names::require_storable;
use super::ownership::{Neighbours, Ownership, Record};
pub use super::provenance::RECORD_SUFFIX as SUFFIX;
use super::provenance::{Provenance, is_deleted, records_below, unreachable};
use super::texture_pool::{Pool, PooledTexture};
use super::transaction::{OutputFile, Transaction};

/// The `extras` keys that identify a standalone file of clusters, which has no record beside it.
pub(crate) const CLUSTERS_KEY: &str = "lodscope_clusters";
pub(crate) const CUT_KEY: &str = "lodscope_cut";

/// What is written for one asset.
#[derive(Default)]
pub struct Export {
    /// The record, still without its list of files.
    pub record: Value,
    pub files: Vec<(String, Vec<u8>)>,
    /// The names of the `files` that are the same for every asset.
    pub scripts: Vec<&'static str>,
    /// The textures that go to the shared pool. All of them go to the same one.
    pub pooled: Vec<PooledTexture>,
    /// The record has its own key for staleness, which changes less often than the inputs, so their hashes are omitted.
    pub is_keyed: bool,
}

/// Fails if `path` exists and is not the export record of `subject`.
pub fn require_own(path: &Path, subject: &Path) -> Result<(), SaveError> {
    let reason = match Provenance::read(path) {
        _ if !path.exists() => return Ok(()),
        Some(found) if found.belongs_to(path, subject) => return Ok(()),
        Some(found) => format!("it is not the record of this asset's export, but of {}", found.subject),
        None => "it is not the record of this asset's export".to_owned(),
    };
    Err(SaveError::in_the_way(path, &reason))
}

/// Writes an export with its record at `path`, and returns the files that changed. `inputs` are never written to, and
/// the first of them is the export's subject.
pub fn write(
    path: &Path,
    Export { mut record, files, scripts, pooled, is_keyed }: Export,
    inputs: &[PathBuf],
    overwrite: bool,
    task: &Task,
) -> Result<Vec<String>, SaveError> {
    let folder = files::folder_of(path);
    require_storable(path, &inputs[..1])?;
    let subject = files::named(&inputs[0]);
    let outputs: Vec<_> = files.into_iter().map(|(file, bytes)| OutputFile::new(file, bytes)).collect();
    let written =
        outputs.iter().chain(pooled.iter().map(|texture| &texture.file)).map(|file| file.written.clone()).collect();
    let provenance = json!(Provenance::new(path, &inputs[0], if is_keyed { &[] } else { inputs }, written));
    provenance.as_object().into_iter().flatten().for_each(|(key, value)| record[key] = value.clone());

    let pool_folder =
        pooled.first().map(|texture| files::absolute(files::folder_of(&folder.join(&texture.file.written.file))));
    let pool = pool_folder.map(|folder| Pool::open(folder, task)).transpose()?;

    let mut transaction = Transaction::open(path, task)?;
    let earlier = Provenance::read(path).filter(|record| record.belongs_to(path, &subject)).map(|record| record.files);
    let earlier = earlier.unwrap_or_default();
    let mut conflicts = pool.as_ref().map(|pool| pool.conflicts(&pooled)).unwrap_or_default();
    if let Err(SaveError::InTheWay(others)) = require_own(path, &subject) {
        conflicts.extend(others);
    }
    let neighbours = Neighbours::default();
    let ownership = Ownership::new(path, earlier.clone(), &neighbours);
    let real_inputs: Vec<_> = inputs.iter().map(|input| files::real(input)).collect();
    for OutputFile { written, .. } in &outputs {
        let path = folder.join(&written.file);
        if real_inputs.contains(&files::real(&path)) {
            return Err(is_an_input(&path));
        }
        let place = files::named(&path);
        // Two engines' exports of one asset may share a file. Replace it if the other export is stale too.
        let will_follow = |other: &Record| {
            let is_shared =
                earlier.iter().any(|old| old.file == written.file && Some(&old.hash) == other.wrote(&place));
            is_shared && other.subject == subject && read_if_current(&other.path).is_none()
        };
        let is_script = scripts.contains(&written.file.as_str());
        let occupant = ownership.occupant(written, |other| is_script || other.only_reads(&place) || will_follow(other));
        conflicts.extend(occupant.obstacle().map(|reason| Conflict { path, reason }));
    }
    if !conflicts.is_empty() && !overwrite {
        return Err(SaveError::InTheWay(conflicts));
    }

    let added = pool.as_ref().map(|pool| pool.add(&pooled, task)).transpose()?.unwrap_or_default();
    let still_used = outputs.iter().map(|file| folder.join(&file.written.file)).chain(inputs.iter().cloned());
    for old in ownership.left_over(still_used) {
        transaction.remove(old);
    }
    for file in &outputs {
        transaction.write(file);
    }
    transaction.write(&OutputFile::new(files::name(path).into_owned(), format!("{record:#}\n").into_bytes()));
    Ok([added, transaction.commit()?.written].concat())
}

/// Reads a record. None unless its export is up to date.
pub(crate) fn read_if_current(path: &Path) -> Option<Value> {
    Provenance::read(path).filter(|record| record.faults(path).is_empty())?;
    lodscope_base::json::parse(&files::text_of(path)).ok()
}

/// Removes the exports in `out` of the assets that have been deleted from `folder`, whose subfolders `out` mirrors.
/// Only records whose names have `ending` count. Returns each removed record, or an error for an export that stays
/// because its asset may only be unreachable.
pub fn remove_deleted(folder: &Path, out: &Path, ending: &str, task: &Task) -> Vec<Result<PathBuf, FileError>> {
    let remove_one = |path: PathBuf| {
        let subject = Provenance::read(&path)?.subject;
        let subject = files::absolute(&files::resolve(files::folder_of(&path), &subject));
        let below = files::folder_of(&subject).strip_prefix(files::absolute(folder)).ok()?;
        if subject.exists() || files::absolute(&out.join(below)) != files::absolute(files::folder_of(&path)) {
            return None;
        }
        if !is_deleted(&subject, folder) {
            return Some(Err(FileError::new(&path, unreachable(&subject))));
        }
        let removed = remove(&path, task);
        files::remove_empty_folders(files::folder_of(&path), out);
        Some(removed.map(|_| path))
    };
    records_below(out).into_iter().filter(|path| files::name(path).ends_with(ending)).filter_map(remove_one).collect()
}

/// Removes a record, and those of its files that are unaltered and that nothing else uses.
pub fn remove(path: &Path, task: &Task) -> Result<Vec<String>, FileError> {
    let mut transaction = Transaction::open(path, task)?;
    let Some(record) = Provenance::read(path) else { return Ok(Vec::new()) };
    let neighbours = Neighbours::default();
    for old in Ownership::new(path, record.files, &neighbours).left_over([]) {
        transaction.remove(old);
    }
    transaction.remove(&OutputFile::new(files::name(path).into_owned(), files::read(path)?).written);
    Ok(transaction.commit()?.removed)
}

fn is_an_input(path: &Path) -> SaveError {
    FileError::new(path, "the asset uses this file, so lodscope never exports to it: choose another place").into()
}

/// Whether a GLB's `extras` say that it holds clusters, or a cut of them.
pub(super) fn holds_clusters(extras: &Value) -> bool {
    [CLUSTERS_KEY, CUT_KEY].iter().any(|key| !extras[key].is_null())
}

/// Writes a standalone file of clusters. Without `overwrite`, it replaces only such a file made from the same input.
pub(crate) fn write_alone(
    path: &Path,
    bytes: Vec<u8>,
    inputs: &[PathBuf],
    overwrite: bool,
    task: &Task,
) -> Result<(), SaveError> {
    if inputs.iter().any(|input| files::real(input) == files::real(path)) {
        return Err(is_an_input(path));
    }
    if path.exists() && !overwrite {
        if !formats::signature(path).is_some_and(|signature| holds_clusters(&signature.extras)) {
            return Err(SaveError::in_the_way(path, "it is not a file of clusters that lodscope wrote"));
        }
        if let Some(other) = Provenance::read(path).filter(|found| !found.belongs_to(path, &inputs[0])) {
            return Err(SaveError::in_the_way(path, &format!("it was made from {}", other.subject)));
        }
    }
    Ok(super::whole_files::write_atomically(path, bytes, task)?)
}
