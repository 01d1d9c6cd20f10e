//! What each manifest was made from, in the syntax that Make and Ninja share.

use std::path::{Path, PathBuf};

use crate::error::FileError;
use crate::{files, formats, store};

/// A slip of the hand must not put the rules in the place of a user's file.
pub fn check_name(path: &Path) -> Result<(), FileError> {
    let is_known = ["d", "dep", "deps", "depfile", "mk"].contains(&files::extension(path).as_str());
    match formats::is_mesh(path) || store::is_manifest(path) || (path.exists() && !is_known) {
        true => Err(FileError::new(path, "a depfile would replace this file: give it a name that ends in .d")),
        false => Ok(()),
    }
}

fn escaped(path: &Path) -> Result<String, FileError> {
    let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if name.contains(char::is_control) {
        return Err(FileError::new(path, "a depfile cannot hold a name with a control character"));
    }
    Ok(name.trim_start_matches("./").replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#"))
}

/// `rules` has each manifest, with the files that it was made from.
pub fn write(path: &Path, rules: &[(PathBuf, Vec<PathBuf>)]) -> Result<(), FileError> {
    let (mut text, mut all) = (String::new(), indexmap::IndexSet::new());
    for (manifest, reads) in rules {
        let reads = reads.iter().map(|read| escaped(read)).collect::<Result<Vec<_>, _>>()?;
        text += &format!("{}: {}\n", escaped(manifest)?, reads.join(" "));
        all.extend(reads);
    }
    // With an empty rule for each, Make bakes again when one has gone, where it would otherwise stop.
    all.iter().for_each(|read| text += &format!("{read}:\n"));
    store::write_whole(path, text.into())
}
