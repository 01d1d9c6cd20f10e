//! An export's files, with a record of them, so that a later export replaces only what lodscope wrote.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::output::OutputFile;
use super::transaction::{Transaction, hash_on_disk};
use super::{Conflict, SaveError, finish_interrupted};
use crate::error::FileError;
use crate::files;
use crate::manifest::WrittenFile;

pub const SUFFIX: &str = ".export.json";

/// A file that stands alone has no record, and is known by one of these keys of its `extras`.
pub const CLUSTERS_KEY: &str = "lodscope_clusters";
pub const CUT_KEY: &str = "lodscope_cut";

#[derive(Deserialize)]
struct Record {
    manifest: String,
    files: Vec<WrittenFile>,
}

fn read(path: &Path) -> Option<Record> {
    serde_json::from_str(&files::text(&files::read(path).ok()?)).ok()
}

/// The files of the export that `path` is the record of, if it is one.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let record = files::name(path).ends_with(SUFFIX).then(|| read(path)).flatten();
    record
        .iter()
        .flat_map(|record| &record.files)
        .map(|written| files::resolve(files::folder_of(path), &written.file))
        .collect()
}

/// `inputs` are never written to, and the first of them is what is exported. Returns the files that changed.
pub fn write(
    path: &Path,
    mut record: Value,
    contents: Vec<(String, Vec<u8>)>,
    inputs: &[PathBuf],
    overwrite: bool,
) -> Result<Vec<String>, SaveError> {
    finish_interrupted(path)?;
    let (folder, inputs) = (files::folder_of(path), Vec::from_iter(inputs.iter().map(|input| files::real(input))));
    let mut all: Vec<_> = contents.into_iter().map(|(file, bytes)| OutputFile::new(file, bytes)).collect();
    record["manifest"] = files::relative(folder, &inputs[0]).into();
    record["files"] = all.iter().map(|file| json!(file.written)).collect();
    // One whose manifest has gone was most likely this one, before it was moved.
    let is_own = |earlier: &Record| {
        Some(files::real(&files::resolve(folder, &earlier.manifest)))
            .is_none_or(|own| own == inputs[0] || !own.exists())
    };
    let (earlier, mut conflicts) = (read(path).filter(is_own).map(|earlier| earlier.files), Vec::new());
    if path.exists() && earlier.is_none() {
        conflicts
            .push(Conflict { path: path.to_owned(), reason: "it is not the record of this asset's export".to_owned() });
    }
    let earlier = earlier.unwrap_or_default();
    for OutputFile { written, .. } in &all {
        let path = folder.join(&written.file);
        if inputs.contains(&files::real(&path)) {
            return Err(is_an_input(&path));
        }
        let is_known = |hash: &String| {
            *hash == written.hash
                || earlier.iter().any(|known| known.hash == *hash && files::is_same(folder, &known.file, &written.file))
        };
        if hash_on_disk(&path).is_some_and(|hash| !is_known(&hash)) {
            conflicts.push(Conflict {
                path,
                reason: "this export did not write it, or it has been changed since".to_owned(),
            });
        }
    }
    if !conflicts.is_empty() && !overwrite {
        return Err(SaveError::InTheWay(conflicts));
    }
    all.push(OutputFile::new(files::name(path).into_owned(), format!("{record:#}\n").into_bytes()));
    let mut transaction = Transaction::new(path);
    let is_left_over = |old: &&WrittenFile| {
        files::stays_inside(&old.file)
            && !inputs.contains(&files::real(&folder.join(&old.file)))
            && all.iter().all(|new| !files::is_same(folder, &new.written.file, &old.file))
    };
    earlier.iter().filter(is_left_over).for_each(|old| transaction.remove(old));
    all.iter().for_each(|file| transaction.write(file));
    Ok(transaction.commit()?.0)
}

fn is_an_input(path: &Path) -> SaveError {
    FileError::new(path, "the asset uses this file, so lodscope never exports to it: choose another place").into()
}

/// Whether a file holds clusters or a cut of them, and so is a result and no source.
pub fn is_alone(path: &Path) -> bool {
    let extras = || crate::formats::own_extras(&files::read(path).ok()?);
    files::extension(path) == "glb"
        && extras().is_some_and(|extras| [CLUSTERS_KEY, CUT_KEY].iter().any(|key| !extras[key].is_null()))
}

/// Writes a file that stands alone, in place of an earlier one at the most.
pub fn write_alone(path: &Path, bytes: Vec<u8>, inputs: &[PathBuf], overwrite: bool) -> Result<(), SaveError> {
    if inputs.iter().any(|input| files::real(input) == files::real(path)) {
        return Err(is_an_input(path));
    }
    if path.exists() && !overwrite && !is_alone(path) {
        let reason = "it is not a file of clusters that lodscope wrote".to_owned();
        return Err(SaveError::InTheWay(vec![Conflict { path: path.to_owned(), reason }]));
    }
    Ok(super::write_whole(path, bytes)?)
}
