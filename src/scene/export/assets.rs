//! Exports a scene's assets. Several scenes may share an asset's export, and none overwrites another's.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, json};
use lodscope_store::export::{self, BatchPlace, Exported, Options};
use lodscope_store::provenance::Provenance;
use lodscope_store::{SaveError, exports};
use serde_json::{Value, json};

use crate::Setup;

/// The asset records that a scene's record lists, each with the hash of the selection that it was exported with.
pub(super) fn listed_by(record: &Path) -> Vec<(String, Value)> {
    let record = json::parse(&files::text_of(record)).unwrap_or_default();
    let entry = |asset: &Value| Some((asset["record"].as_str()?.to_owned(), asset["selection_hash"].clone()));
    record["assets"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(entry)
        .filter(|entry| files::stays_inside(&entry.0))
        .collect()
}

/// The asset records that the other scenes' records in the same folder list.
fn listed_by_others(record: &Path) -> Vec<(String, Value)> {
    let is_other =
        |path: &PathBuf| files::name(path).ends_with(exports::SUFFIX) && path.file_name() != record.file_name();
    files::entries(files::folder_of(record)).into_iter().filter(is_other).flat_map(|path| listed_by(&path)).collect()
}

/// A key that is equal for two assets whose exported files could have the same name.
fn family(manifest: &Path) -> String {
    let stem = lodscope_store::export_stem(manifest).to_lowercase();
    lodscope_asset::split_lod_suffix(stem.trim_end_matches("_occluder").trim_end_matches("_shadow")).0.to_owned()
}

/// Exports each asset to `assets/`, or to the first of `assets2/` and so on where its names are free. Returns the
/// assets' entries for the scene's record, whose path is `done.record`.
pub(super) fn export_all(
    setup: &Setup,
    options: Options,
    done: &mut Exported,
    task: &Task,
) -> Result<Vec<Value>, SaveError> {
    let out = files::folder_of(&done.record).to_owned();
    let others: foldhash::HashMap<_, _> = listed_by_others(&done.record).into_iter().collect();
    let mut taken = foldhash::HashSet::default();
    let mut entries = Vec::new();
    for (index, prop) in setup.props[..setup.world.asset_count()].iter().enumerate() {
        let (manifest, selection) = (&prop.manifest_path, setup.selection(index));
        let selection_hash = json!(files::hash(json!(selection).to_string().as_bytes()));
        let name = files::name(&export::record_path(manifest, &out, options.engine)).into_owned();
        let is_free = |folder: &String| {
            let (record, path) = (format!("{folder}/{name}"), out.join(folder).join(&name));
            // Share another scene's export of the asset only if it has the same selection settings.
            let suits_others = others.get(&record).is_none_or(|theirs| *theirs == selection_hash);
            suits_others && Provenance::read(&path).is_none_or(|found| found.belongs_to(&path, manifest))
        };
        let folders = ["assets".to_owned()].into_iter().chain((2..).map(|copy| format!("assets{copy}")));
        let folder =
            folders.filter(is_free).find(|folder| taken.insert((folder.clone(), family(manifest)))).unwrap_or_default();
        let place = BatchPlace { depth: 1, selection: Some(&selection) };
        let exported = export::export_in_batch(manifest, &out.join(&folder), options, Some(place), task)?;
        done.written.extend(exported.written.iter().map(|file| format!("{folder}/{file}")));
        done.warnings.extend(exported.warnings.iter().map(|warning| format!("{}: {warning}", prop.name())));
        let file = json::parse(&files::text_of(&exported.record)).in_file(&exported.record)?["file"]
            .as_str()
            .map(|file| format!("{folder}/{file}"));
        entries.push(json!({ "record": format!("{folder}/{name}"), "file": file, "selection_hash": selection_hash }));
    }
    Ok(entries)
}

/// Removes the asset exports in `earlier` that no scene's record in the folder lists any more.
pub(super) fn remove_unused(earlier: &[(String, Value)], record: &Path, task: &Task) -> Result<(), FileError> {
    let out = files::folder_of(record);
    let used: foldhash::HashSet<_> =
        listed_by(record).into_iter().chain(listed_by_others(record)).map(|entry| entry.0).collect();
    for path in earlier.iter().filter(|entry| !used.contains(&entry.0)).map(|entry| out.join(&entry.0)) {
        exports::remove(&path, task)?;
        files::remove_empty_folders(files::folder_of(&path), out);
    }
    Ok(())
}
