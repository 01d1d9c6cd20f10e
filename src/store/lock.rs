//! Keeps runs out of each other's way, with the system's file locks.
//!
//! A chain is locked from reading its settings until it is saved. A folder is locked only while files are replaced in
//! it, since its chains may share textures. A run that holds a folder's lock never waits for another lock.

use std::fs;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use lodscope_base::cancel::Task;
use lodscope_base::error::{Cause, FileError, InFile};
use lodscope_base::files;
use same_file::Handle;

/// A lock is polled, since a blocking wait could not be cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Opening can fail while the previous holder removes the file or its folder.
const OPEN_ATTEMPTS: usize = 3;

/// A file lock, held until it is dropped or its process ends.
pub struct Lock {
    path: PathBuf,
    /// The folders created to hold the lock file, deepest first. They are removed again if nothing was saved in them.
    new_folders: Vec<PathBuf>,
    _file: File,
}

fn chain_lock_path(manifest: &Path) -> PathBuf {
    super::names::hidden_beside(manifest, ".lock")
}

impl Lock {
    pub fn chain(manifest: &Path, task: &Task) -> Result<Self, FileError> {
        Self::acquire(chain_lock_path(manifest), manifest, task)
    }

    /// Locks the folder that `file` is to be saved in.
    pub(super) fn folder_of(file: &Path, task: &Task) -> Result<Self, FileError> {
        Self::acquire(file.with_file_name(".lodscope.lock"), file, task)
    }

    /// Whether a chain's lock file exists: a run is at work on the chain, or was killed while it was.
    pub fn is_chain_taken(manifest: &Path) -> bool {
        chain_lock_path(manifest).exists()
    }

    /// Returns once no run is at work on a chain. Writes nothing.
    pub fn wait_for_chain(manifest: &Path, task: &Task) -> Result<(), FileError> {
        match File::open(chain_lock_path(manifest)) {
            Ok(file) => wait(|| file.try_lock_shared(), manifest, task).map(drop),
            Err(_) => Ok(()),
        }
    }

    /// `subject` is the file that messages name.
    fn acquire(path: PathBuf, subject: &Path, task: &Task) -> Result<Self, FileError> {
        let folder = Path::new(".").join(files::folder_of(&path));
        let new_folders = folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        let open = || {
            fs::create_dir_all(&folder)?;
            File::options().read(true).write(true).create(true).truncate(false).open(&path)
        };
        loop {
            let file = (1..OPEN_ATTEMPTS)
                .fold(open(), |opened, _| opened.or_else(|_| open()))
                .map_err(|error| FileError::new(subject, Cause::cannot_be("written", error)))?;
            let is_locked = wait(|| file.try_lock(), subject, task)?;
            // A holder removes the file on release, and a lock on a removed file excludes nobody, so retry in that
            // case.
            let held = || file.try_clone().and_then(Handle::from_file).in_file(&path);
            if !is_locked || Handle::from_path(&path).ok() == Some(held()?) {
                return Ok(Self { path, new_folders, _file: file });
            }
        }
    }
}

/// Polls until `try_lock` succeeds. Returns false on a file system that has no locks.
fn wait(try_lock: impl Fn() -> Result<(), TryLockError>, subject: &Path, task: &Task) -> Result<bool, FileError> {
    let mut has_announced = false;
    loop {
        match try_lock() {
            Ok(()) => return Ok(true),
            // Network shares report a lack of locks with many error codes. A save there still stops if its files change
            // under it.
            Err(TryLockError::Error(_)) => return Ok(false),
            Err(TryLockError::WouldBlock) => {}
        }
        if !has_announced {
            task.announce(format!("{}: waiting for another run of lodscope to finish", subject.display()));
            has_announced = true;
        }
        task.check().in_file(subject)?;
        std::thread::sleep(POLL_INTERVAL);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A failure is harmless: a leftover file locks nothing, and the next run removes it.
        _ = fs::remove_file(&self.path);
        for folder in &self.new_folders {
            _ = fs::remove_dir(folder);
        }
    }
}
