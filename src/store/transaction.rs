//! Changes several files so that a save that is cut short can be finished by the next run.
//!
//! Every new file is first staged in a hidden folder beside the manifest. A journal of the moves and their hashes is
//! written last. So with no journal nothing has been touched, and with one everything needed to finish is staged.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lodscope_base::cancel::Task;
use lodscope_base::error::{Cause, FileError, InFile};
use lodscope_base::{files, json};
use serde::{Deserialize, Serialize};

use super::lock::Lock;
use crate::manifest::WrittenFile;

const JOURNAL: &str = "journal.json";
const STAGING_ENDING: &str = ".saving";

pub struct OutputFile {
    pub written: WrittenFile,
    pub bytes: Arc<[u8]>,
}

impl OutputFile {
    pub fn new(file: String, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { written: WrittenFile { file, hash: files::hash(&bytes) }, bytes }
    }
}

#[derive(Serialize, Deserialize)]
struct Step {
    /// The file's path, relative to the manifest.
    file: String,
    /// The hash of the existing file, if there is one.
    before: Option<String>,
    /// The hash of the staged file, which is named after the step's index in the journal. None for a removal.
    after: Option<String>,
}

/// The files that a save changed, relative to its manifest.
#[derive(Debug, Clone, Default)]
pub struct ChangedFiles {
    pub written: Vec<String>,
    pub removed: Vec<String>,
}

/// A set of writes and removals. It holds the folder's lock, so no other run changes the folder before the commit.
pub struct Transaction {
    manifest_path: PathBuf,
    steps: Vec<(Step, Arc<[u8]>)>,
    _lock: Lock,
}

/// A file's hash, or None if there is no file. An unreadable file gets a value that matches no hash.
pub(crate) fn hash_on_disk(path: &Path) -> Option<String> {
    path.symlink_metadata()
        .is_ok()
        .then(|| files::read(path).map_or_else(|error| error.cause.to_string(), |bytes| files::hash(&bytes)))
}

pub fn staging_folder(manifest_path: &Path) -> PathBuf {
    super::names::hidden_beside(manifest_path, STAGING_ENDING)
}

pub(crate) fn is_interrupted(manifest_path: &Path) -> bool {
    staging_folder(manifest_path).is_dir()
}

/// Finishes a save that was cut short, if there is one.
pub fn finish_interrupted(manifest_path: &Path, task: &Task) -> Result<(), FileError> {
    if is_interrupted(manifest_path) {
        Transaction::open(manifest_path, task)?;
    }
    Ok(())
}

/// Finishes every interrupted save below a folder, since no later save may come to finish it.
pub fn finish_interrupted_below(folder: &Path, max_depth: usize, task: &Task) -> Result<(), FileError> {
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
    let is_staging =
        |entry: &walkdir::DirEntry| is_hidden(entry) && entry.file_name().to_string_lossy().ends_with(STAGING_ENDING);
    let tree = walkdir::WalkDir::new(Path::new(".").join(folder)).max_depth(max_depth).into_iter();
    let folders = tree.filter_entry(|entry| entry.file_type().is_dir() && (!is_hidden(entry) || is_staging(entry)));
    for staging in Vec::from_iter(folders.flatten().filter(is_staging)) {
        // Skip a folder that holds anything but numbered files and a journal, since it is not lodscope's.
        let is_staged =
            |path: &PathBuf| files::name(path).starts_with("journal.") || files::name(path).parse::<usize>().is_ok();
        if files::entries(staging.path()).iter().all(is_staged) {
            let _lock = Lock::folder_of(staging.path(), task)?;
            finish(staging.path(), task)?;
        }
    }
    Ok(())
}

/// Finishes the save staged in a folder. The caller must hold the folder's lock.
fn finish(staging: &Path, task: &Task) -> Result<(), FileError> {
    if staging.is_dir() {
        for path in take_steps(staging)? {
            task.announce(format!("{}: it has changed since a save was cut short, and is kept", path.display()));
        }
    }
    Ok(())
}

impl Transaction {
    /// Locks the manifest's folder, and finishes any interrupted save of the manifest.
    pub fn open(manifest_path: &Path, task: &Task) -> Result<Self, FileError> {
        let lock = Lock::folder_of(manifest_path, task)?;
        finish(&staging_folder(manifest_path), task)?;
        Ok(Self { manifest_path: manifest_path.to_owned(), steps: Vec::new(), _lock: lock })
    }

    fn path(&self, file: &str) -> PathBuf {
        files::folder_of(&self.manifest_path).join(file)
    }

    /// Queues a write, unless the file has these contents already. Steps run in order, so write the manifest last.
    pub fn write(&mut self, OutputFile { written, bytes }: &OutputFile) {
        let before = hash_on_disk(&self.path(&written.file));
        let after = Some(written.hash.clone());
        if before != after {
            self.steps.push((Step { file: written.file.clone(), before, after }, bytes.clone()));
        }
    }

    /// Queues a removal, unless the file's hash has changed.
    pub(crate) fn remove(&mut self, old: &WrittenFile) {
        let before = hash_on_disk(&self.path(&old.file));
        if before.as_ref() == Some(&old.hash) {
            self.steps.push((Step { file: old.file.clone(), before, after: None }, Arc::default()));
        }
    }

    /// Stages and applies the queued steps. Succeeds only if every step was applied.
    pub fn commit(self) -> Result<ChangedFiles, FileError> {
        let mut changes = ChangedFiles::default();
        if self.steps.is_empty() {
            return Ok(changes);
        }
        if let Err(error) = self.stage() {
            // Ignore a failed clean-up: `error` matters more, and the next save clears the folder too.
            _ = fs::remove_dir_all(staging_folder(&self.manifest_path));
            return Err(error);
        }
        if let Some(path) = take_steps(&staging_folder(&self.manifest_path))?.first() {
            return Err(FileError::new(path, "another program changed it during the save, so the save is not whole"));
        }
        for (Step { file, after, .. }, _) in self.steps {
            match after {
                Some(_) => changes.written.push(file),
                None => changes.removed.push(file),
            }
        }
        Ok(changes)
    }

    pub fn stage(&self) -> Result<(), FileError> {
        let staging = staging_folder(&self.manifest_path);
        let mut seen = foldhash::HashSet::default();
        for (step, _) in &self.steps {
            let path = self.path(&step.file);
            let cause = match fs::metadata(&path) {
                _ if !files::stays_inside(&step.file) => "this name leads out of the folder that is being saved to",
                _ if !seen.insert(&step.file) => "two files of this save would have this name: rename the texture",
                Ok(found) if found.is_dir() => "this is a folder, where a file must go",
                Ok(found) if found.permissions().readonly() => {
                    "the file is read-only: check it out, or make it writable"
                }
                _ => continue,
            };
            return Err(FileError::new(&path, cause));
        }
        let cannot_write = |path: &Path, error| FileError::new(path, Cause::cannot_be("written", error));
        fs::create_dir_all(&staging).map_err(|error| cannot_write(&self.manifest_path, error))?;
        for (index, (step, bytes)) in self.steps.iter().enumerate().filter(|(_, (step, _))| step.after.is_some()) {
            let path = self.path(&step.file);
            let staged = fs::create_dir_all(Path::new(".").join(files::folder_of(&path)))
                .and_then(|()| write_through(&staging.join(index.to_string()), bytes));
            staged.map_err(|error| cannot_write(&path, error))?;
        }
        let journal = serde_json::json!(self.steps.iter().map(|(step, _)| step).collect::<Vec<_>>()).to_string();
        let unfinished = staging.join("journal.part");
        let written =
            write_through(&unfinished, journal.as_bytes()).and_then(|()| fs::rename(unfinished, staging.join(JOURNAL)));
        written.map_err(|error| cannot_write(&self.manifest_path, error))
    }
}

fn write_through(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Applies the remaining steps of a staged save, or discards one that was never fully staged. Returns the files that
/// somebody has changed since the staging, which are left as they are.
fn take_steps(staging: &Path) -> Result<Vec<PathBuf>, FileError> {
    let journal = staging.join(JOURNAL);
    let steps: Vec<Step> = if journal.exists() {
        json::read(&mut serde_json::Deserializer::from_slice(&files::read(&journal)?)).in_file(&journal)?
    } else {
        Vec::new()
    };
    if let Some(Step { file, .. }) = steps.iter().find(|step| !files::stays_inside(&step.file)) {
        let cause = format!("it would change \"{file}\", which is outside its folder: delete {}", staging.display());
        return Err(FileError::new(&journal, cause));
    }
    let mut changed = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let path = files::folder_of(staging).join(&step.file);
        let staged = staging.join(index.to_string());
        let found = hash_on_disk(&path);
        if found == step.after {
            continue;
        }
        if found != step.before || hash_on_disk(&staged) != step.after {
            changed.push(path);
        } else if step.after.is_some() {
            // An earlier step may have emptied and removed the file's folder.
            fs::create_dir_all(Path::new(".").join(files::folder_of(&path)))
                .and_then(|()| fs::rename(staged, &path))
                .in_file(&path)?;
        } else {
            fs::remove_file(&path).in_file(&path)?;
            files::remove_empty_folders(files::folder_of(&path), files::folder_of(staging));
        }
    }
    fs::remove_dir_all(staging).in_file(staging)?;
    Ok(changed)
}
