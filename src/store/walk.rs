//! Lists what is below a folder.

use std::path::{Path, PathBuf};

use lodscope_base::error::FileError;
use lodscope_base::files;

use super::names::has_manifest_suffix;

/// The files below a folder, sorted by name. Follows links, and skips hidden files and folders.
pub fn walk(folder: &Path, max_depth: usize) -> Vec<Result<PathBuf, FileError>> {
    let root = files::real(folder);
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        // A link to an ancestor would bring in all of the folder's siblings.
        let leads_up = || entry.file_type().is_dir() && root.starts_with(files::real(entry.path()));
        entry.depth() == 0 || !(is_hidden || leads_up())
    };
    let tree = walkdir::WalkDir::new(folder).follow_links(true).max_depth(max_depth).sort_by_file_name();
    let mut found = Vec::new();
    for entry in tree.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => found.push(Ok(entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                if files::name(&path).starts_with('.') && error.depth() > 0 {
                    continue;
                }
                // List a broken link like any other file. It is reported later if it is used as an input.
                let cause = error.io_error().filter(|_| path.exists() || !path.is_symlink());
                found.push(cause.map_or(Ok(path.clone()), |cause| {
                    Err(FileError::new(&path, std::io::Error::new(cause.kind(), cause.to_string())))
                }));
            }
        }
    }
    found
}

pub fn manifests_below(folder: &Path, max_depth: usize) -> Vec<PathBuf> {
    walk(folder, max_depth).into_iter().flatten().filter(|path| has_manifest_suffix(path)).collect()
}
