//! Reading files, and the portable relative paths that manifests and assets hold.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::error::{FileError, InFile};

pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// Refuses what is not a plain file, since a device or a pipe might never end.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(FileError::new(path, "there is no such file")),
        Ok(found) if found.is_dir() => Err(FileError::new(path, "this is a folder, not a file")),
        Ok(found) if !found.is_file() => Err(FileError::new(path, "this is not a plain file")),
        Ok(found) if found.len() > MAX_FILE_BYTES => Err(FileError::new(path, "the file is over the limit of 4 GiB")),
        _ => std::fs::read(path).in_file(path),
    }
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

pub fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

/// In lower case, without its dot.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Follows a path that a file holds, whichever way its slashes lean.
pub fn resolve(folder: &Path, reference: &str) -> PathBuf {
    folder.join(reference.replace('\\', "/"))
}

/// One spelling for each place, even if the end of the path does not exist yet.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    if let Ok(found) = dunce::canonicalize(&path) {
        return found;
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => real(parent).join(name),
        (Some(parent), Some(Component::ParentDir)) => folder_of(&real(parent)).to_owned(),
        _ => path,
    }
}

/// The way from `folder` to `file`, with forward slashes. A file that is a link is named, not followed.
pub fn relative(folder: &Path, file: &Path) -> String {
    let file = real(folder_of(file)).join(file.file_name().unwrap_or_default());
    pathdiff::diff_paths(&file, real(folder)).unwrap_or(file).to_string_lossy().replace('\\', "/")
}

/// Whether a relative path stays inside the folder that it starts from.
pub fn stays_inside(reference: &str) -> bool {
    let path = resolve(Path::new(""), reference);
    !reference.is_empty() && path.components().all(|step| matches!(step, Component::Normal(_)))
}

/// When a file was written, and its length. None if it is not there.
pub type Stamp = Option<(std::time::SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|found| Some((found.modified().ok()?, found.len())))
}
