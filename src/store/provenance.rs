//! What an output was made from, whether it is stale, and whether its input has gone.
//!
//! A chain says these in its manifest. Every other output says them in a record, or inside itself if it is one file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use lodscope_base::error::FileError;
use lodscope_base::{files, json};
use lodscope_formats as formats;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, FaultKind};
use super::transaction::{hash_on_disk, is_interrupted};
use super::walk::walk;
use crate::manifest::WrittenFile;

pub const RECORD_SUFFIX: &str = ".export.json";
/// The key in the `extras` of a file that stands alone.
pub(crate) const KEY: &str = "lodscope_provenance";

/// Paths are from the folder of its record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// What it is of. That owns it.
    #[serde(rename = "manifest")]
    pub subject: String,
    /// With the hashes that they had. None in a record of an earlier version.
    pub inputs: Option<Vec<WrittenFile>>,
    /// What lodscope wrote for it.
    pub files: Vec<WrittenFile>,
}

pub(crate) fn is_record(path: &Path) -> bool {
    files::name(path).ends_with(RECORD_SUFFIX)
}

pub fn records_below(folder: &Path) -> Vec<PathBuf> {
    walk(folder, usize::MAX).into_iter().flatten().filter(|path| is_record(path)).collect()
}

/// Whether a file that lay below `root` has been deleted. A folder that is not mounted is empty, or is a link that
/// leads nowhere, so nothing counts as deleted from such a one, or from one that cannot be read.
pub fn is_deleted(path: &Path, root: &Path) -> bool {
    let [path, root] = [path, root].map(files::absolute);
    let is_absent = |own: &&Path| own.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let is_shown = |entry: &PathBuf| !files::name(entry).starts_with('.');
    let nearest = path.ancestors().find(|own| !is_absent(own));
    nearest.is_some_and(|own| own != path && own.starts_with(&root) && files::entries(own).iter().any(is_shown))
}

/// Why the output of a file that is missing, and does not count as deleted, stays.
pub(crate) fn unreachable(path: &Path) -> String {
    format!("{} is missing, and its folder is empty or cannot be read: mount that, or delete it", path.display())
}

impl Provenance {
    /// Of an output that is to be recorded at `path`, from its inputs as they are now.
    pub(crate) fn new(path: &Path, subject: &Path, inputs: &[PathBuf], files: Vec<WrittenFile>) -> Self {
        let folder = files::folder_of(path);
        let named: indexmap::IndexMap<_, _> =
            inputs.iter().map(|input| (files::relative(folder, input), input)).collect();
        let hashed =
            |(file, input): (String, &PathBuf)| WrittenFile { file, hash: hash_on_disk(input).unwrap_or_default() };
        Self { subject: files::relative(folder, subject), inputs: Some(named.into_iter().map(hashed).collect()), files }
    }

    /// From a record, or from a file that stands alone.
    pub fn read(path: &Path) -> Option<Self> {
        if is_record(path) {
            return json::parse(&files::text_of(path)).and_then(json::read).ok();
        }
        json::read(formats::signature(path)?.extras.get(KEY)?).ok()
    }

    /// `path` is where it was read from, as in the next three.
    pub fn subject_path(&self, path: &Path) -> PathBuf {
        files::named(&files::resolve(files::folder_of(path), &self.subject))
    }

    pub fn input_paths(&self, path: &Path) -> Vec<PathBuf> {
        self.inputs.iter().flatten().map(|own| files::resolve(files::folder_of(path), &own.file)).collect()
    }

    /// One whose subject is no more was most likely this one's, before that was moved.
    pub fn belongs_to(&self, path: &Path, subject: &Path) -> bool {
        let own = self.subject_path(path);
        own == files::named(subject) || !own.exists()
    }

    /// Every reason why it is not what would be written now. None if it is up to date.
    pub fn faults(&self, path: &Path) -> Vec<Fault> {
        let found = |own: &WrittenFile| hash_on_disk(&files::resolve(files::folder_of(path), &own.file));
        let of_input = |own: &WrittenFile| match (found(own), files::name(own.file.as_ref())) {
            (None, name) => Some(Fault::new(FaultKind::SourceMissing, format!("its input {name} is missing"))),
            (Some(hash), name) => {
                (hash != own.hash).then(|| Fault::new(FaultKind::SourceChanged, format!("{name} has changed")))
            }
        };
        let of_file = |own: &WrittenFile| Fault::of_file(&own.file, &own.hash, found(own));
        let mut faults = Vec::from_iter(is_interrupted(path).then(Fault::interrupted));
        faults.extend(
            self.inputs.is_none().then(|| Fault::new(FaultKind::OtherVersion, "another version of lodscope wrote it")),
        );
        faults.extend(self.inputs.iter().flatten().filter_map(of_input).chain(self.files.iter().filter_map(of_file)));
        faults
    }
}

/// The faults of a record, or of a file that stands alone.
pub fn check(path: &Path) -> Result<Vec<Fault>, FileError> {
    let own = Provenance::read(path).ok_or_else(|| FileError::new(path, "it is not a record that lodscope wrote"))?;
    Ok(own.faults(path))
}
