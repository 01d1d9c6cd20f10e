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

/// Whether Windows would connect to a host merely to look for it, as for `//host/share`.
pub fn is_remote(reference: &str) -> bool {
    matches!(reference.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..])
}

/// Follows a path that a file holds, whichever way its slashes lean. One to another host stays on this one.
pub fn resolve(folder: &Path, reference: &str) -> PathBuf {
    let reference = reference.replace('\\', "/");
    if is_remote(&reference) {
        return folder.join(format!("/{}", reference.trim_start_matches(['/', '?'])));
    }
    folder.join(reference)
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

/// With its name in the case that it has on disk. Windows and macOS find it in any case, but a Linux build would not.
pub fn as_on_disk(path: &Path) -> PathBuf {
    let found = real(path);
    let is_respelt = name(&found) != name(path) && name(&found).to_lowercase() == name(path).to_lowercase();
    match found.file_name().filter(|_| is_respelt && !path.is_symlink()) {
        Some(spelt) => path.with_file_name(spelt),
        None => path.to_owned(),
    }
}

/// Whether two references from a folder are one file, as those that differ in case are on some disks.
pub fn is_same(folder: &Path, one: &str, other: &str) -> bool {
    let folded = |reference| str::chars(reference).flat_map(char::to_lowercase);
    one == other || (folded(one).eq(folded(other)) && real(&folder.join(one)) == real(&folder.join(other)))
}

/// The way from `folder` to `file`, with forward slashes. A file that is a link is named, not followed.
pub fn relative(folder: &Path, file: &Path) -> String {
    let file = real(folder_of(file)).join(as_on_disk(file).file_name().unwrap_or_default());
    pathdiff::diff_paths(&file, real(folder)).unwrap_or(file).to_string_lossy().replace('\\', "/")
}

/// Whether a relative path stays inside the folder that it starts from.
pub fn stays_inside(reference: &str) -> bool {
    let path = resolve(Path::new(""), reference);
    // On Windows a colon names a drive, or a stream of another file.
    !reference.is_empty()
        && !reference.contains(':')
        && path.components().all(|step| matches!(step, Component::Normal(_)))
}

/// When a file was written, and its length. None if it is not there.
pub type Stamp = Option<(std::time::SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|found| Some((found.modified().ok()?, found.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_in_a_file_never_names_another_host() {
        for reference in [r"\\host\share\a.png", "//host/share/a.png", r"/\host/share/a.png", r"\??\host\share\a.png"] {
            assert_eq!(resolve(Path::new(""), reference), Path::new("/host/share/a.png"));
        }
    }

    #[test]
    fn only_plain_steps_stay_inside() {
        assert!(stays_inside(r"maps\a.png"));
        assert!(
            !["", "../a", r"a\..\..\b", "/a", r"C:\a", "C:a", "a.obj:b", r"\\host\a"].into_iter().any(stays_inside)
        );
    }
}
