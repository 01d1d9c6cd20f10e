//! The exports of a scene's assets. Several scenes may share them, and none takes another's.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, json};
use lodscope_store::export::{self, Among, Exported, Options};
use lodscope_store::provenance::Provenance;
use lodscope_store::{SaveError, exports};
use serde_json::{Value, json};

use crate::Setup;

/// Each asset's record as a scene's record names it, with the hash of the selection that it was exported with.
pub(super) fn listed_by(record: &Path) -> Vec<(String, Value)> {
    let record = json::parse(&files::text_of(record)).unwrap_or_default();
    let entry = |own: &Value| Some((own["record"].as_str()?.to_owned(), own["selection_hash"].clone()));
    record["assets"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(entry)
        .filter(|own| files::stays_inside(&own.0))
        .collect()
}

/// What the other scenes in the folder of a scene's record list.
fn listed_by_others(record: &Path) -> Vec<(String, Value)> {
    let is_other =
        |path: &PathBuf| files::name(path).ends_with(exports::SUFFIX) && path.file_name() != record.file_name();
    files::entries(files::folder_of(record)).into_iter().filter(is_other).flat_map(|path| listed_by(&path)).collect()
}

/// The same for two assets whose files could have one name.
fn family(manifest: &Path) -> String {
    let stem = lodscope_store::export_stem(manifest).to_lowercase();
    lodscope_asset::split_lod_suffix(stem.trim_end_matches("_occluder").trim_end_matches("_shadow")).0.to_owned()
}

/// Exports each to `assets/`, or to the first of `assets2/` and so on where its names are free. Returns their entries
/// for the scene's record, which `done` is to name.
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
            // Another scene's export of it is shared only if it switches alike.
            let suits_others = others.get(&record).is_none_or(|theirs| *theirs == selection_hash);
            suits_others && Provenance::read(&path).is_none_or(|own| own.belongs_to(&path, manifest))
        };
        let folders = ["assets".to_owned()].into_iter().chain((2..).map(|copy| format!("assets{copy}")));
        let folder =
            folders.filter(is_free).find(|folder| taken.insert((folder.clone(), family(manifest)))).unwrap_or_default();
        let among = Among { depth: 1, selection: Some(&selection) };
        let own = export::export_among(manifest, &out.join(&folder), options, Some(among), task)?;
        done.written.extend(own.written.iter().map(|file| format!("{folder}/{file}")));
        done.warnings.extend(own.warnings.iter().map(|warning| format!("{}: {warning}", prop.name())));
        let file = json::parse(&files::text_of(&own.record)).in_file(&own.record)?["file"]
            .as_str()
            .map(|file| format!("{folder}/{file}"));
        entries.push(json!({ "record": format!("{folder}/{name}"), "file": file, "selection_hash": selection_hash }));
    }
    Ok(entries)
}

/// Removes those of `earlier` that neither the scene's record nor another beside it lists any more.
pub(super) fn remove_unused(earlier: &[(String, Value)], record: &Path, task: &Task) -> Result<(), FileError> {
    let out = files::folder_of(record);
    let used: foldhash::HashSet<_> =
        listed_by(record).into_iter().chain(listed_by_others(record)).map(|own| own.0).collect();
    for path in earlier.iter().filter(|own| !used.contains(&own.0)).map(|own| out.join(&own.0)) {
        exports::remove(&path, task)?;
        files::remove_empty_folders(files::folder_of(&path), out);
    }
    Ok(())
}
