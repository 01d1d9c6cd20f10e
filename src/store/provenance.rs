//! What an output was made from, whether it is stale, and whether its input has gone.
//!
//! A chain keeps these facts in its manifest. Every other output keeps them in a record, or inside itself if it is one
//! file.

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
/// The `extras` key under which a standalone file keeps its provenance.
pub(crate) const KEY: &str = "lodscope_provenance";

/// The inputs and files of one output. Paths are relative to the record's folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// The asset or scene that the output was made from, and that owns it.
    #[serde(rename = "manifest")]
    pub subject: String,
    /// The inputs, with the hashes that they had. None in a record from an earlier version.
    pub inputs: Option<Vec<WrittenFile>>,
    /// The files that lodscope wrote.
    pub files: Vec<WrittenFile>,
}

pub(crate) fn is_record(path: &Path) -> bool {
    files::name(path).ends_with(RECORD_SUFFIX)
}

pub fn records_below(folder: &Path) -> Vec<PathBuf> {
    walk(folder, usize::MAX).into_iter().flatten().filter(|path| is_record(path)).collect()
}

/// Whether a file that lay below `root` has been deleted. An unmounted folder looks empty or is a broken link, so a
/// file does not count as deleted from an empty, broken or unreadable folder.
pub fn is_deleted(path: &Path, root: &Path) -> bool {
    let [path, root] = [path, root].map(files::absolute);
    let is_absent =
        |ancestor: &&Path| ancestor.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let is_shown = |entry: &PathBuf| !files::name(entry).starts_with('.');
    let nearest = path.ancestors().find(|ancestor| !is_absent(ancestor));
    nearest.is_some_and(|ancestor| {
        ancestor != path && ancestor.starts_with(&root) && files::entries(ancestor).iter().any(is_shown)
    })
}

/// The message for an output that is kept because its missing input may only be unreachable.
pub(crate) fn unreachable(path: &Path) -> String {
    format!("{} is missing, and its folder is empty or cannot be read: mount that, or delete it", path.display())
}

impl Provenance {
    /// The provenance of an output whose record goes to `path`. Hashes the inputs as they are now.
    pub(crate) fn new(path: &Path, subject: &Path, inputs: &[PathBuf], files: Vec<WrittenFile>) -> Self {
        let folder = files::folder_of(path);
        let named: indexmap::IndexMap<_, _> =
            inputs.iter().map(|input| (files::relative(folder, input), input)).collect();
        let hashed =
            |(file, input): (String, &PathBuf)| WrittenFile { file, hash: hash_on_disk(input).unwrap_or_default() };
        Self { subject: files::relative(folder, subject), inputs: Some(named.into_iter().map(hashed).collect()), files }
    }

    /// Reads the provenance from a record, or from a standalone file.
    pub fn read(path: &Path) -> Option<Self> {
        if is_record(path) {
            return json::parse(&files::text_of(path)).and_then(json::read).ok();
        }
        json::read(formats::signature(path)?.extras.get(KEY)?).ok()
    }

    /// The subject's path. In this and the following methods, `path` is where the provenance was read from.
    pub fn subject_path(&self, path: &Path) -> PathBuf {
        files::named(&files::resolve(files::folder_of(path), &self.subject))
    }

    pub fn input_paths(&self, path: &Path) -> Vec<PathBuf> {
        self.inputs.iter().flatten().map(|input| files::resolve(files::folder_of(path), &input.file)).collect()
    }

    /// Whether the record is `subject`'s. If the recorded subject no longer exists, it has most likely been moved
    /// there.
    pub fn belongs_to(&self, path: &Path, subject: &Path) -> bool {
        let recorded = self.subject_path(path);
        recorded == files::named(subject) || !recorded.exists()
    }

    /// Every reason why the output differs from what would be written now. Empty if it is up to date.
    pub fn faults(&self, path: &Path) -> Vec<Fault> {
        let found = |entry: &WrittenFile| hash_on_disk(&files::resolve(files::folder_of(path), &entry.file));
        let of_input = |input: &WrittenFile| match (found(input), files::name(input.file.as_ref())) {
            (None, name) => Some(Fault::new(FaultKind::SourceMissing, format!("its input {name} is missing"))),
            (Some(hash), name) => {
                (hash != input.hash).then(|| Fault::new(FaultKind::SourceChanged, format!("{name} has changed")))
            }
        };
        let of_file = |output: &WrittenFile| Fault::of_file(&output.file, &output.hash, found(output));
        let mut faults = Vec::from_iter(is_interrupted(path).then(Fault::interrupted));
        faults.extend(
            self.inputs.is_none().then(|| Fault::new(FaultKind::OtherVersion, "another version of lodscope wrote it")),
        );
        faults.extend(self.inputs.iter().flatten().filter_map(of_input).chain(self.files.iter().filter_map(of_file)));
        faults
    }
}

/// The faults of a record, or of a standalone file.
pub fn check(path: &Path) -> Result<Vec<Fault>, FileError> {
    let record =
        Provenance::read(path).ok_or_else(|| FileError::new(path, "it is not a record that lodscope wrote"))?;
    Ok(record.faults(path))
}
