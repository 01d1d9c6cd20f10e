//! The folder of textures that all the exports below one folder share.
//!
//! A texture is named by the hash of its contents. So the name proves that lodscope wrote it and that nobody has
//! changed it, and two exports never want different contents under one name.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;

use super::destination::Conflict;
use super::lock::Lock;
use super::names::{TEXTURE_POOL, has_manifest_suffix};
use super::provenance::{Provenance, is_record};
use super::stored::Stored;
use super::transaction::{OutputFile, Transaction, hash_on_disk};
use super::walk::walk;
use crate::manifest::WrittenFile;

const HASH_DIGITS: usize = 16;
/// Godot keeps a texture's import settings in a file with this extension, and rewrites that file itself.
const SETTINGS_EXTENSION: &str = "import";

pub struct PooledTexture {
    pub file: OutputFile,
    /// The initial import settings for Godot. They are written only if the texture has none yet.
    pub import_settings: Option<&'static str>,
}

pub(crate) fn texture_name(hash: &str, extension: &str) -> String {
    format!("{}.{extension}", &hash[..HASH_DIGITS])
}

/// Holds the pool's lock, so that a texture is not swept away before the record that names it is written.
pub(crate) struct Pool {
    folder: PathBuf,
    _lock: Lock,
}

impl Pool {
    pub(crate) fn open(folder: PathBuf, task: &Task) -> Result<Self, FileError> {
        Ok(Self { _lock: Lock::chain(&folder, task)?, folder })
    }

    pub(crate) fn conflicts(&self, textures: &[PooledTexture]) -> Vec<Conflict> {
        let conflict = |PooledTexture { file, .. }: &PooledTexture| {
            let path = self.folder.join(&*files::name(file.written.file.as_ref()));
            let reason = "it has been changed since lodscope wrote it".to_owned();
            hash_on_disk(&path).is_some_and(|hash| hash != file.written.hash).then_some(Conflict { path, reason })
        };
        textures.iter().filter_map(conflict).collect()
    }

    fn transaction(&self, task: &Task) -> Result<Transaction, FileError> {
        Transaction::open(&self.folder.join("textures"), task)
    }

    /// Adds textures to the pool. Returns the new ones, by their paths in the export's record.
    pub(crate) fn add(&self, textures: &[PooledTexture], task: &Task) -> Result<Vec<String>, FileError> {
        let mut transaction = self.transaction(task)?;
        let name = |texture: &PooledTexture| files::name(texture.file.written.file.as_ref()).into_owned();
        for texture in textures {
            let settings_file = format!("{}.{SETTINGS_EXTENSION}", name(texture));
            // Write the settings first, or an open editor would import the texture without them.
            if let Some(settings) = texture.import_settings.filter(|_| !self.folder.join(&settings_file).exists()) {
                transaction.write(&OutputFile::new(settings_file, settings.as_bytes()));
            }
            let written = WrittenFile { file: name(texture), hash: texture.file.written.hash.clone() };
            transaction.write(&OutputFile { written, bytes: texture.file.bytes.clone() });
        }
        let written = transaction.commit()?.written;
        Ok(textures
            .iter()
            .filter(|texture| written.contains(&name(texture)))
            .map(|texture| texture.file.written.file.clone())
            .collect())
    }
}

/// Removes the textures in a folder's pool that no export or chain below the folder uses. Removes nothing if a folder
/// or a record cannot be read.
pub fn sweep(top: &Path, task: &Task) -> Result<(), FileError> {
    if !top.join(TEXTURE_POOL).is_dir() {
        return Ok(());
    }
    let pool = Pool::open(top.join(TEXTURE_POOL), task)?;
    let mut transaction = pool.transaction(task)?;
    let mut used = foldhash::HashSet::default();
    for path in walk(&Path::new(".").join(top), usize::MAX) {
        let Ok(path) = path else { return Ok(()) };
        if is_record(&path) {
            let Some(record) = Provenance::read(&path) else { return Ok(()) };
            used.extend(record.files.iter().map(|entry| files::name(entry.file.as_ref()).into_owned()));
        } else if has_manifest_suffix(&path) {
            let Ok(stored) = Stored::read(&path) else { return Ok(()) };
            used.extend(stored.input_files().iter().map(|input| files::name(input).into_owned()));
        }
    }
    let unused = files::entries(&pool.folder).into_iter().filter(|path| !used.contains(&*files::name(path)));
    for path in unused {
        let file = files::name(&path).into_owned();
        let is_own = |hash: &String| {
            path.is_file() && hash.get(..HASH_DIGITS) == path.file_stem().and_then(|stem| stem.to_str())
        };
        if let Some(hash) = hash_on_disk(&path).filter(is_own) {
            let settings = path.with_added_extension(SETTINGS_EXTENSION);
            if settings.is_file() {
                std::fs::remove_file(&settings).in_file(&settings)?;
            }
            transaction.remove(&WrittenFile { file, hash });
        }
    }
    transaction.commit()?;
    // Removes the pool's folder only if it is now empty.
    _ = std::fs::remove_dir(&pool.folder);
    Ok(())
}
