//! Finds the sources and manifests below a folder, and leaves out lodscope's own outputs.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_formats as formats;
use rayon::prelude::*;

use super::exports::holds_clusters;
use super::names;
use super::names::{as_level, family, has_manifest_suffix};
use super::provenance::{Provenance, is_record};
use super::stored::Stored;
use super::walk::{manifests_below, walk};

/// The chains in an output folder, by the manifest that each was baked from, as [`files::named`] gives it.
pub fn outputs_in(out: &Path) -> Result<HashMap<PathBuf, PathBuf>, FileError> {
    if !out.is_dir() {
        return Err(FileError::new(out, "there is no such folder"));
    }
    let mut outputs: HashMap<PathBuf, PathBuf> = HashMap::default();
    let mut paths = manifests_below(out, usize::MAX);
    // Shallowest first, so that the folder's own chains win over those of nested output folders.
    paths.sort_by_key(|path| path.components().count());
    for stored in paths.iter().filter_map(|path| Stored::read(path).ok()) {
        let Some(output_of) = stored.output_of() else { continue };
        let first = outputs.entry(files::named(&stored.resolve(&output_of.manifest))).or_insert(stored.path.clone());
        if *first != stored.path && first.components().count() == stored.path.components().count() {
            let [one, other] = [first, &stored.path].map(|path| path.display().to_string());
            return Err(FileError::new(out, format!("{one} and {other} are bakes of one asset: name one's folder")));
        }
    }
    Ok(outputs)
}

/// The folder that a chain was baked into by `--out`. None if it was baked in place.
pub(crate) fn output_root(stored: &Stored) -> Option<PathBuf> {
    let depth = stored.output_of()?.mirror.as_ref().map_or(0, |mirror| mirror.depth);
    files::absolute(stored.folder()).ancestors().nth(depth).map(Path::to_owned)
}

/// Whether lodscope wrote a mesh as a level or an export. The signature alone is not enough: samples have it too.
pub(crate) fn is_own_output(mesh: &Path) -> bool {
    formats::signature(mesh)
        .is_some_and(|signature| signature.is_export || holds_clusters(&signature.extras) || as_level(mesh).is_some())
}

/// One chain that a scan found.
pub(crate) enum ScanEntry {
    Manifest(Box<Stored>),
    /// A mesh that has no manifest in the folder.
    Mesh(PathBuf),
}

pub fn holds_sources(folder: &Path) -> bool {
    !scan(folder, None).is_empty()
}

/// The manifests that a scan of `folder` finds, including those that cannot be read.
pub fn chains_in(folder: &Path) -> Vec<PathBuf> {
    let manifest = |entry: Result<ScanEntry, FileError>| match entry {
        Ok(ScanEntry::Manifest(stored)) => Some(stored.path),
        Ok(ScanEntry::Mesh(_)) => None,
        Err(error) => has_manifest_suffix(&error.path).then_some(error.path),
    };
    scan(folder, None).into_iter().filter_map(manifest).collect()
}

/// Finds the chains below `folder`. `out` is the output folder of this run.
pub(crate) fn scan(folder: &Path, out: Option<&Path>) -> Vec<Result<ScanEntry, FileError>> {
    let walked = walk(folder, usize::MAX);
    let paths = || walked.iter().flatten();
    let sources: HashSet<_> = walked
        .par_iter()
        .flatten()
        .filter(|path| formats::is_mesh(path) && !is_own_output(path))
        .collect::<Vec<_>>()
        .into_iter()
        .collect();
    let root = files::absolute(folder);
    let own_out = out.map(files::real).filter(|out| *out != files::real(folder));
    let is_another_runs = |stored: &Stored| {
        let is_in_subfolder = output_root(stored).is_some_and(|output| output != root && output.starts_with(&root));
        // Whatever it records, a chain in this run's own output folder is an output, unless its source is beside it.
        let is_in_own_out = own_out
            .as_ref()
            .is_some_and(|out| files::real(stored.folder()).starts_with(out) && !stored.is_beside_source());
        // Skip nested output folders, unless the folder holds nothing else and is only being checked or baked in place.
        is_in_own_out || is_in_subfolder && (out.is_some() || !sources.is_empty())
    };
    let read = |path: &Result<PathBuf, FileError>| match path {
        Ok(path) if has_manifest_suffix(path) => match Stored::read(path) {
            Ok(stored) if is_another_runs(&stored) => None,
            read => Some(read.map(|stored| ScanEntry::Manifest(stored.into()))),
        },
        Ok(path) => sources.contains(path).then(|| Ok(ScanEntry::Mesh(path.clone()))),
        Err(error) => Some(Err(error.clone())),
    };
    let mut entries: Vec<_> = walked.par_iter().filter_map(read).collect();

    let mut claimed = HashSet::default();
    for path in paths().filter(|path| is_record(path)) {
        let exported = Provenance::read(path).into_iter().flat_map(|record| record.files);
        claimed.extend(exported.map(|entry| files::named(&files::resolve(files::folder_of(path), &entry.file))));
    }
    // A USD layer that another file refers to is a part of that file, and not a source.
    let layers =
        sources.par_iter().flat_map_iter(|source| formats::layers_named_by(source)).map(|layer| files::named(&layer));
    claimed.extend(layers.collect::<Vec<_>>());
    let mut unreadable = HashSet::default();
    let mut families = HashSet::default();
    for entry in &entries {
        match entry {
            Ok(ScanEntry::Manifest(stored)) => {
                let levels = stored.written_files().into_iter().map(|entry| stored.resolve(&entry.file));
                let chain_files = levels.chain(stored.tuning().bake.hand_made_files()).chain([stored.source_path()]);
                claimed.extend(chain_files.map(|path| files::named(&path)));
                families.insert(stored.path.with_file_name(family(&stored.path)));
            }
            Ok(ScanEntry::Mesh(path)) => {
                families.insert(path.with_file_name(family(path)));
            }
            Err(error) => {
                unreadable.insert(error.path.clone());
                families.insert(error.path.with_file_name(family(&error.path)));
            }
        }
    }
    let is_claimed = |mesh: &Path| {
        claimed.contains(&files::named(mesh))
            || as_level(mesh).is_some_and(|(family, _)| families.contains(&mesh.with_file_name(family)))
            || unreadable.contains(&names::manifest_of(mesh))
    };
    entries.retain(|entry| !matches!(entry, Ok(ScanEntry::Mesh(mesh)) if is_claimed(mesh)));
    entries
}
