//! Reading files, and the portable relative paths that manifests and assets hold.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::error::{Cause, FileError, InFile};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 30;

/// Refuses what is not a plain file, since a device or a pipe might never end.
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

/// Empty for a file that cannot be read.
pub fn text_of(path: &Path) -> String {
    text(&read(path).unwrap_or_default()).into_owned()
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

/// What a folder holds, in order. Empty if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}

/// One spelling for each place, with every link followed, even if the end of the path does not exist yet.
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

/// One spelling for each file. A file that is a link keeps its own name and folder, which say what it is.
pub fn named(path: &Path) -> PathBuf {
    match as_on_disk(path).file_name() {
        Some(name) => real(folder_of(path)).join(name),
        None => real(path),
    }
}

/// With no `.` or `..`, and with links left as they are named wherever that means the same.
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

/// The way from `folder` to `file` with the fewest steps up, with forward slashes. Links keep their names.
pub fn relative(folder: &Path, file: &Path) -> String {
    let target = named(file);
    let as_given = absolute(&as_on_disk(file));
    let real_folder = real(folder);
    let ways = [(&as_given, &absolute(folder)), (&as_given, &real_folder), (&target, &real_folder)];
    let shortest = ways
        .into_iter()
        .filter_map(|(to, from)| pathdiff::diff_paths(to, from))
        .filter(|way| named(&real_folder.join(way)) == target)
        .min_by_key(|way| way.components().filter(|step| *step == Component::ParentDir).count());
    let way = shortest.unwrap_or(target).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if way.is_empty() { ".".to_owned() } else { way }
}

/// Whether a relative path stays inside the folder that it starts from.
pub fn stays_inside(reference: &str) -> bool {
    let path = resolve(Path::new(""), reference);
    // On Windows a colon names a drive, or a stream of another file.
    let names_a_stream = cfg!(windows) && reference.contains(':');
    !reference.is_empty() && !names_a_stream && path.components().all(|step| matches!(step, Component::Normal(_)))
}

/// From `folder` up to, but not including, `top`.
pub fn remove_empty_folders(folder: &Path, top: &Path) {
    let top = absolute(top);
    let below_top = |own: &&Path| *own != top && own.starts_with(&top);
    _ = absolute(folder).ancestors().take_while(below_top).try_for_each(std::fs::remove_dir);
}

/// When a file was written, and its length. None if it is not there.
pub type Stamp = Option<(std::time::SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|found| Some((found.modified().ok()?, found.len())))
}

pub type Stamps = BTreeMap<PathBuf, Stamp>;
