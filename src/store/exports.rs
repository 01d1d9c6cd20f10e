//! An export's files, with a record of them, so that a later export replaces only what lodscope wrote.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_formats as formats;
use serde_json::{Value, json};

use super::destination::{Conflict, SaveError};
use super::names::require_storable;
pub use super::ownership::EXPORT_SUFFIX as SUFFIX;
use super::ownership::{ExportRecord, Neighbours, Ownership};
use super::texture_pool::{Pool, PooledTexture};
use super::transaction::{OutputFile, Transaction};

/// A file that stands alone has no record, and is known by one of these keys of its `extras`.
pub(crate) const CLUSTERS_KEY: &str = "lodscope_clusters";
pub(crate) const CUT_KEY: &str = "lodscope_cut";

/// What is written for one asset.
#[derive(Default)]
pub struct Export {
    /// Without the list of files.
    pub record: Value,
    pub files: Vec<(String, Vec<u8>)>,
    /// Those of them that are the same for every asset.
    pub scripts: Vec<&'static str>,
    /// They are all in one pool.
    pub pooled: Vec<PooledTexture>,
}

/// `inputs` are never written to, and the first of them is what is exported. Returns the files that changed.
pub fn write(
    path: &Path,
    Export { mut record, files, scripts, pooled }: Export,
    inputs: &[PathBuf],
    overwrite: bool,
    task: &Task,
) -> Result<Vec<String>, SaveError> {
    let folder = files::folder_of(path);
    require_storable(path, &inputs[..1])?;
    let subject = files::named(&inputs[0]);
    let outputs: Vec<_> = files.into_iter().map(|(file, bytes)| OutputFile::new(file, bytes)).collect();
    record["manifest"] = files::relative(folder, &inputs[0]).into();
    record["files"] =
        outputs.iter().chain(pooled.iter().map(|own| &own.file)).map(|file| json!(file.written)).collect();

    let pool_folder = pooled.first().map(|own| files::absolute(files::folder_of(&folder.join(&own.file.written.file))));
    let pool = pool_folder.map(|folder| Pool::open(folder, task)).transpose()?;

    let mut transaction = Transaction::open(path, task)?;
    // One whose manifest has gone was most likely this one, before it was moved.
    let earlier = ExportRecord::read(path).filter(|earlier| {
        let exported = files::resolve(folder, &earlier.manifest);
        files::named(&exported) == subject || !exported.exists()
    });
    let mut conflicts = pool.as_ref().map(|pool| pool.conflicts(&pooled)).unwrap_or_default();
    if path.exists() && earlier.is_none() {
        let reason = "it is not the record of this asset's export".to_owned();
        conflicts.push(Conflict { path: path.to_owned(), reason });
    }
    let neighbours = Neighbours::default();
    let ownership = Ownership::new(path, earlier.map(|earlier| earlier.files).unwrap_or_default(), &neighbours);
    let real_inputs: Vec<_> = inputs.iter().map(|input| files::real(input)).collect();
    for OutputFile { written, .. } in &outputs {
        let path = folder.join(&written.file);
        if real_inputs.contains(&files::real(&path)) {
            return Err(is_an_input(&path));
        }
        // Exports of one chain for several engines may share a folder, and so their levels.
        let is_script = scripts.contains(&written.file.as_str());
        let occupant =
            ownership.occupant(written, |other| is_script || other.subject == subject && other.path != subject);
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

/// A record, if each of its files is still as it was written.
pub(crate) fn whole(path: &Path) -> Option<Value> {
    let is_intact = |written: &super::manifest::WrittenFile| {
        let bytes = files::read(&files::resolve(files::folder_of(path), &written.file));
        bytes.is_ok_and(|bytes| files::hash(&bytes) == written.hash)
    };
    let is_whole = !super::transaction::is_interrupted(path) && ExportRecord::read(path)?.files.iter().all(is_intact);
    lodscope_base::json::parse(&files::text(&files::read(path).ok().filter(|_| is_whole)?)).ok()
}

/// Removes a record, and those of its files that are as it wrote them and that nothing else uses.
pub fn remove(path: &Path, task: &Task) -> Result<Vec<String>, FileError> {
    let mut transaction = Transaction::open(path, task)?;
    let Some(record) = ExportRecord::read(path) else { return Ok(Vec::new()) };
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

/// Writes a file that stands alone, in place of an earlier one at the most.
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
    let is_earlier_one = || formats::signature(path).is_some_and(|signature| holds_clusters(&signature.extras));
    if path.exists() && !overwrite && !is_earlier_one() {
        return Err(SaveError::in_the_way(path, "it is not a file of clusters that lodscope wrote"));
    }
    Ok(super::whole_files::write_whole(path, bytes, task)?)
}
