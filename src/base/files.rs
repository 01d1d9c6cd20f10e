//! Reading files, and the portable relative paths that manifests and assets hold.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::error::{Cause, FileError, InFile};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 30;

/// Reads a whole file. Refuses anything but a plain file, since a device or a pipe might never end.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(FileError::new(path, Cause::NotFound)),
        Ok(found) if found.is_dir() => Err(FileError::new(path, "this is a folder, not a file")),
        Ok(found) if !found.is_file() => Err(FileError::new(path, "this is not a plain file")),
        Ok(found) if found.len() > MAX_FILE_BYTES => Err(FileError::new(path, "the file is over the limit of 4 GiB")),
        _ => std::fs::read(path).in_file(path),
    }
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A file's text. Empty if it cannot be read.
pub fn text_of(path: &Path) -> String {
    text(&read(path).unwrap_or_default()).into_owned()
}

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

pub fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

/// A path's extension, in lower case and without the dot.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Whether a path is a network path such as `//host/share`, for which Windows connects to the host even to look it up.
pub fn is_remote(reference: &str) -> bool {
    matches!(reference.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..])
}

/// Resolves a path that a file holds, with either kind of slash. A network path is turned into a local one.
pub fn resolve(folder: &Path, reference: &str) -> PathBuf {
    let reference = reference.replace('\\', "/");
    if is_remote(&reference) {
        return folder.join(format!("/{}", reference.trim_start_matches(['/', '?'])));
    }
    folder.join(reference)
}

/// A folder's entries, sorted. Empty if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}

/// The canonical path, with every link followed. The end of the path need not exist yet.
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

/// Like [`real`], but a file that is itself a link keeps its own name and folder, which say what it is.
pub fn named(path: &Path) -> PathBuf {
    match as_on_disk(path).file_name() {
        Some(name) => real(folder_of(path)).join(name),
        None => real(path),
    }
}

/// The absolute path with no `.` or `..`. Links are not followed unless a `..` needs it.
pub fn absolute(path: &Path) -> PathBuf {
    let whole = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
    let mut plain = PathBuf::new();
    for step in whole.components() {
        if step != Component::ParentDir {
            plain.push(step);
            continue;
        }
        if plain.is_symlink() {
            plain = real(&plain);
        }
        plain.pop();
    }
    plain
}

/// The path with its file name in the case that it has on disk. Windows and macOS find a file in any case, but Linux
/// does not.
pub fn as_on_disk(path: &Path) -> PathBuf {
    let found = real(path);
    let is_respelt = name(&found) != name(path) && name(&found).to_lowercase() == name(path).to_lowercase();
    match found.file_name().filter(|_| is_respelt && !path.is_symlink()) {
        Some(spelt) => path.with_file_name(spelt),
        None => path.to_owned(),
    }
}

/// Whether two paths relative to `folder` are one file, as those that differ only in case are on some disks.
pub fn is_same(folder: &Path, one: &str, other: &str) -> bool {
    let folded = |reference| str::chars(reference).flat_map(char::to_lowercase);
    one == other || (folded(one).eq(folded(other)) && real(&folder.join(one)) == real(&folder.join(other)))
}

/// The relative path from `folder` to `file` with the fewest `..` steps, with forward slashes. Links keep their names.
pub fn relative(folder: &Path, file: &Path) -> String {
    let target = named(file);
    let as_given = absolute(&as_on_disk(file));
    let real_folder = real(folder);
    let candidates = [(&as_given, &absolute(folder)), (&as_given, &real_folder), (&target, &real_folder)];
    let shortest = candidates
        .into_iter()
        .filter_map(|(to, from)| pathdiff::diff_paths(to, from))
        .filter(|route| named(&real_folder.join(route)) == target)
        .min_by_key(|route| route.components().filter(|step| *step == Component::ParentDir).count());
    let route = shortest.unwrap_or(target).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if route.is_empty() { ".".to_owned() } else { route }
}

/// Whether a relative path stays inside the folder that it starts from.
pub fn stays_inside(reference: &str) -> bool {
    let path = resolve(Path::new(""), reference);
    // On Windows a colon names a drive, or a stream of another file.
    let names_a_stream = cfg!(windows) && reference.contains(':');
    !reference.is_empty() && !names_a_stream && path.components().all(|step| matches!(step, Component::Normal(_)))
}

/// Removes `folder` and then its parents while they are empty, up to but not including `top`.
pub fn remove_empty_folders(folder: &Path, top: &Path) {
    let top = absolute(top);
    let below_top = |ancestor: &&Path| *ancestor != top && ancestor.starts_with(&top);
    _ = absolute(folder).ancestors().take_while(below_top).try_for_each(std::fs::remove_dir);
}

/// A file's modification time and length. None if it does not exist.
pub type Stamp = Option<(std::time::SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|found| Some((found.modified().ok()?, found.len())))
}

pub type Stamps = BTreeMap<PathBuf, Stamp>;
