//! Changes several files so that a save that is cut short can be finished by the next run.
//!
//! Every new file is first staged in a hidden folder beside the manifest. A journal of the moves and their hashes is
//! written last. With no journal nothing has been touched, and with one everything needed is there.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::output::OutputFile;
use crate::error::{FileError, InFile};
use crate::files;
use crate::manifest::WrittenFile;

const JOURNAL: &str = "journal.json";

#[derive(Serialize, Deserialize)]
struct Step {
    /// Relative to the manifest.
    file: String,
    /// The hash of what is there now, if anything is.
    before: Option<String>,
    /// The hash of the staged file, which is named after the step's place in the journal. None for a removal.
    after: Option<String>,
}

pub struct Transaction<'a> {
    manifest_path: &'a Path,
    steps: Vec<(Step, &'a [u8])>,
}

/// None if nothing is there. What cannot be read gets a hash that nothing matches.
pub fn hash_on_disk(path: &Path) -> Option<String> {
    path.symlink_metadata()
        .is_ok()
        .then(|| files::read(path).map_or_else(|error| error.cause, |bytes| files::hash(&bytes)))
}

fn staging_folder(manifest_path: &Path) -> PathBuf {
    manifest_path.with_file_name(format!(".{}.saving", files::name(manifest_path)))
}

pub fn is_interrupted(manifest_path: &Path) -> bool {
    staging_folder(manifest_path).is_dir()
}

impl<'a> Transaction<'a> {
    pub fn new(manifest_path: &'a Path) -> Self {
        Self { manifest_path, steps: Vec::new() }
    }

    fn path(&self, file: &str) -> PathBuf {
        files::folder_of(self.manifest_path).join(file)
    }

    /// Steps are taken in order, so the manifest must come last.
    pub fn write(&mut self, OutputFile { written, bytes }: &'a OutputFile) {
        let (before, after) = (hash_on_disk(&self.path(&written.file)), Some(written.hash.clone()));
        if before != after {
            self.steps.push((Step { file: written.file.clone(), before, after }, bytes));
        }
    }

    /// Only if the file still has that hash.
    pub fn remove(&mut self, old: &WrittenFile) {
        let before = hash_on_disk(&self.path(&old.file));
        if before.as_ref() == Some(&old.hash) {
            self.steps.push((Step { file: old.file.clone(), before, after: None }, &[]));
        }
    }

    /// The files written, and those removed.
    pub fn commit(self) -> Result<(Vec<String>, Vec<String>), FileError> {
        if !self.steps.is_empty() {
            if let Err(error) = self.stage() {
                // The error that is returned is the one that matters, and the next save clears the folder too.
                let _ = fs::remove_dir_all(staging_folder(self.manifest_path));
                return Err(error);
            }
            finish_interrupted(self.manifest_path)?;
        }
        let (written, removed): (Vec<_>, Vec<_>) =
            self.steps.into_iter().map(|(step, _)| step).partition(|step| step.after.is_some());
        let names = |steps: Vec<Step>| steps.into_iter().map(|step| step.file).collect();
        Ok((names(written), names(removed)))
    }

    fn stage(&self) -> Result<(), FileError> {
        let staging = staging_folder(self.manifest_path);
        for (step, _) in &self.steps {
            let path = self.path(&step.file);
            match fs::metadata(&path) {
                Ok(found) if found.is_dir() => {
                    return Err(FileError::new(&path, "this is a folder, where a file must go"));
                }
                Ok(found) if found.permissions().readonly() => {
                    return Err(FileError::new(&path, "the file is read-only: check it out, or make it writable"));
                }
                _ => {}
            }
        }
        let cannot_write = |path: &Path, error| FileError::new(path, format!("it cannot be written: {error}"));
        fs::create_dir_all(&staging).map_err(|error| cannot_write(self.manifest_path, error))?;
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
        written.map_err(|error| cannot_write(self.manifest_path, error))
    }
}

fn write_through(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Takes the steps of a staged save that have not been taken yet, or clears away one that was never fully staged.
pub fn finish_interrupted(manifest_path: &Path) -> Result<(), FileError> {
    let staging = staging_folder(manifest_path);
    if !staging.is_dir() {
        return Ok(());
    }
    let journal = staging.join(JOURNAL);
    let steps: Vec<Step> =
        if journal.exists() { serde_json::from_slice(&files::read(&journal)?).in_file(&journal)? } else { Vec::new() };
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| files::stays_inside(&step.file)) {
        let path = files::folder_of(manifest_path).join(&step.file);
        // Anything else has either been done, or been changed by someone since. Theirs stays, and the manifest's
        // hash then shows that lodscope did not write it.
        if hash_on_disk(&path) == step.before {
            let staged = staging.join(index.to_string());
            match step.after {
                // Another run that saved here at the same time may have staged something else.
                Some(_) if hash_on_disk(&staged) == step.after => fs::rename(staged, &path).in_file(&path)?,
                Some(_) => {}
                None => fs::remove_file(&path).in_file(&path)?,
            }
        }
    }
    fs::remove_dir_all(&staging).in_file(&staging)
}

/// Replaces one file, so that it is never seen half written.
pub fn write_whole(path: &Path, bytes: Vec<u8>) -> Result<(), FileError> {
    finish_interrupted(path)?;
    let (file, mut transaction) = (OutputFile::new(files::name(path).into_owned(), bytes), Transaction::new(path));
    transaction.write(&file);
    transaction.commit().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_cut_short_at_any_step_is_finished_by_the_next_run() {
        for steps_taken in 0..=2 {
            let folder = tempfile::tempdir().unwrap();
            let at = |name: &str| folder.path().join(name);
            let new = ["a_LOD1.glb", "a_LOD2.glb", "a.lod.json"]
                .map(|name| OutputFile::new(name.into(), format!("new {name}").into_bytes()));
            new.iter().for_each(|file| fs::write(at(&file.written.file), "old").unwrap());

            let manifest = at("a.lod.json");
            let mut transaction = Transaction::new(&manifest);
            new.iter().for_each(|file| transaction.write(file));
            transaction.stage().unwrap();
            for (index, file) in new.iter().enumerate().take(steps_taken) {
                fs::rename(staging_folder(&manifest).join(index.to_string()), at(&file.written.file)).unwrap();
            }
            assert_eq!(fs::read(&manifest).unwrap(), b"old");

            finish_interrupted(&manifest).unwrap();
            assert!(new.iter().all(|file| fs::read(at(&file.written.file)).unwrap() == *file.bytes));
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
        }
    }

    #[test]
    fn a_save_cut_short_while_staging_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = folder.path().join("a.lod.json");
        fs::create_dir(staging_folder(&manifest)).unwrap();
        fs::write(staging_folder(&manifest).join("0"), "half a fi").unwrap();
        finish_interrupted(&manifest).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
