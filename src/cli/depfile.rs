//! The files that each manifest was made from, in the syntax that Make and Ninja share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_store as store;

/// A manifest, and the files that it was made from.
pub(crate) type MakeRule = (PathBuf, Vec<PathBuf>);

/// Refuses a mesh's or a manifest's name for a depfile, since a later run would take it for an input.
pub(crate) fn require_name(path: &Path) -> Result<(), FileError> {
    if formats::is_mesh(path) || store::is_manifest(path) {
        Err(FileError::new(path, "a depfile cannot have this name: give it one that ends in .d"))
    } else {
        Ok(())
    }
}

/// Whether Make would match another file with this path, since it reads brackets as a wildcard.
fn is_pattern(path: &Path) -> bool {
    let name = files::name(path);
    let Some(((start, _), (_, end))) = name.split_once('[').zip(name.rsplit_once(']')) else { return false };
    let fits = |other: &str| other.len() < name.len() && other.starts_with(start) && other.ends_with(end);
    files::entries(files::folder_of(path)).iter().any(|other| fits(&files::name(other)))
}

fn escaped(path: &Path, is_target: bool) -> Result<String, FileError> {
    let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if name.contains(char::is_control) {
        return Err(FileError::new(path, "a depfile cannot hold a name with a control character"));
    }
    // These characters are syntax to Make or to Ninja, and no escape works in both.
    let is_syntax = |letter: &char| {
        ";|=*?<>^`\\".contains(*letter) || (*letter == '%' && is_target) || (*letter == '[' && is_pattern(path))
    };
    let at_an_end =
        name.chars().next().filter(|first| *first == '~').or(name.chars().last().filter(|last| ")&".contains(*last)));
    if let Some(mark) = name.chars().find(is_syntax).or(at_an_end) {
        return Err(FileError::new(
            path,
            format!("Make or Ninja would take its \"{mark}\" for syntax in a depfile: rename it"),
        ));
    }
    let name = name.trim_start_matches("./").replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    // On Windows a colon follows a drive's letter, which both tools accept unescaped.
    Ok(if cfg!(windows) { name } else { name.replace(':', "\\:") })
}

pub(crate) fn text(rules: &[MakeRule]) -> Result<String, FileError> {
    let mut text = String::new();
    let mut all = IndexSet::new();
    for (manifest, reads) in rules {
        let reads = reads.iter().map(|read| escaped(read, false)).collect::<Result<IndexSet<_>, _>>()?;
        text +=
            &format!("{}: {}\n", escaped(manifest, true)?, Vec::from_iter(reads.iter().map(String::as_str)).join(" "));
        all.extend(reads);
    }
    // An empty rule for each input makes Make bake again when one is gone, where it would otherwise stop.
    for read in all {
        text += &format!("{read}:\n");
    }
    Ok(text)
}

/// Whether lodscope wrote a depfile: it has only rules for manifests, and an empty rule for each of their inputs. Ninja
/// allows no comment that could serve as a signature.
pub(crate) fn is_own(text: &str) -> bool {
    let text = text.replace("\\ ", "\0");
    let mut named = BTreeSet::new();
    let mut empty_rules = BTreeSet::new();
    for line in text.lines() {
        match (line.split_once(": "), line.strip_suffix(':')) {
            (Some((target, reads)), _)
                if store::is_manifest(target.as_ref()) || target.ends_with(store::exports::SUFFIX) =>
            {
                named.extend(reads.split(' '))
            }
            (None, Some(target)) => _ = empty_rules.insert(target),
            _ => return false,
        }
    }
    named == empty_rules
}
