//! What is saved of each group. Each has its own record, so that an interrupted run, or one shard, leaves complete
//! groups.

use std::path::{Path, PathBuf};

use lodscope_base::{files, json};
use lodscope_store::exports;
use lodscope_store::manifest::WrittenFile;
use serde::{Deserialize, Serialize};

use super::file::Scene;
use super::plan::Group;

const SUFFIX: &str = ".group";
/// The record in a folder of groups that names their scene.
pub(super) const OWNER: &str = "groups.export.json";
pub(super) const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GroupRecord {
    pub version: u64,
    pub name: String,
    /// See [`Group::key`].
    pub key: String,
    pub objects: usize,
    /// How many of the objects the proxy leaves out as too small to see.
    pub left_out: usize,
    pub center: [f64; 3],
    pub radius: f64,
    /// The proxy's file. None if there is no proxy, and then `skipped` says why.
    pub file: Option<String>,
    pub skipped: Option<String>,
    pub occluder: Option<String>,
    pub error: f64,
    pub triangles: usize,
    pub draw_calls: usize,
    pub texture_bytes: usize,
    #[serde(skip_serializing)]
    pub files: Vec<WrittenFile>,
}

/// Where a scene's groups are: beside it, or in an output folder.
pub(crate) fn folder_of_groups(scene_path: &Path, out: Option<&Path>) -> PathBuf {
    out.unwrap_or(files::folder_of(scene_path)).join(format!("{}_hlod", scene_stem(scene_path)))
}

pub(crate) fn scene_stem(scene_path: &Path) -> String {
    let name = files::name(scene_path);
    if super::file::is_scene(scene_path) {
        name[..name.len() - super::file::SUFFIX.len()].to_owned()
    } else {
        lodscope_store::stem(scene_path)
    }
}

/// A scene has groups once it has `hlod` settings, or once a bake has created the folder of groups.
pub(super) fn has_groups(scene: &Scene, folder: &Path) -> bool {
    !scene.hlod.is_default() || folder.is_dir()
}

/// The group records in a folder of groups.
pub(super) fn records_in(folder: &Path) -> Vec<PathBuf> {
    let ending = format!("{SUFFIX}{}", exports::SUFFIX);
    files::entries(folder).into_iter().filter(|path| files::name(path).ends_with(&ending)).collect()
}

/// The stem of a group's files. A hand-made group's name could be anything, so its hash is used.
pub(super) fn group_stem(group: &Group) -> String {
    if group.is_hand_made { format!("group_{}", &files::hash(group.name.as_bytes())[..8]) } else { group.name.clone() }
}

pub(super) fn record_path(group: &Group, folder: &Path) -> PathBuf {
    folder.join(format!("{}{SUFFIX}{}", group_stem(group), exports::SUFFIX))
}

/// A group's record, or the reason why it is not up to date.
pub(super) fn fresh_record(group: &Group, folder: &Path) -> Result<GroupRecord, String> {
    let bytes = files::read(&record_path(group, folder)).map_err(|_| "it has not been baked".to_owned())?;
    let record: GroupRecord = json::parse(&files::text(&bytes))
        .and_then(json::read)
        .map_err(|cause| format!("its record cannot be read: {cause}"))?;
    if record.version != VERSION || record.key != group.key {
        return Err("its objects or their chains have changed".to_owned());
    }
    let is_listed = |file: &String| record.files.iter().any(|entry| entry.file == *file);
    let is_sound = record.error.is_finite()
        && record.error >= 0.0
        && record.triangles.max(record.draw_calls) <= lodscope_asset::MAX_TRIANGLES;
    if !is_sound || !record.file.iter().chain(&record.occluder).all(is_listed) {
        return Err("its record has been changed".to_owned());
    }
    let is_intact = |entry: &&WrittenFile| {
        files::stays_inside(&entry.file)
            && files::read(&folder.join(&entry.file)).is_ok_and(|bytes| files::hash(&bytes) == entry.hash)
    };
    match record.files.iter().find(|entry| !is_intact(entry)) {
        Some(entry) => Err(format!("{} is missing or has been changed", entry.file)),
        None => Ok(record),
    }
}
