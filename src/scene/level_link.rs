//! A layout that `lodscope scene` wrote is as fresh as the level's file that it was made from.

use std::path::{Path, PathBuf};

use lodscope_bake::settings::Units;
use lodscope_base::{files, json};
use lodscope_store::provenance::Provenance;
use lodscope_store::{Fault, FaultKind, Located};

pub(super) const RECORD: &str = "props.export.json";
pub(super) const LAYOUT: &str = "layout.glb";
pub(super) const NODES: &str = "nodes.glb";

pub struct LevelLink {
    pub level: PathBuf,
    /// The folder of its scene, when that was made.
    pub out: PathBuf,
    /// The level, and its side files.
    pub inputs: Vec<PathBuf>,
    /// The file of its lights, empty nodes and collision shapes, if it has any.
    pub nodes: Option<PathBuf>,
    /// Why its props and its layout are stale.
    pub faults: Vec<Fault>,
}

/// Those of a level's own manifest, if it has one.
pub(super) fn units_of(level: &Located) -> Units {
    level.stored.as_ref().map(|stored| stored.manifest.units.clone()).unwrap_or_default()
}

impl LevelLink {
    /// None for a layout of the user's own.
    pub(super) fn of_layout(layout: &Path) -> Option<Self> {
        let path = layout.with_file_name(RECORD);
        let own = Provenance::read(&path).filter(|_| files::name(layout) == LAYOUT)?;
        let level = own.subject_path(&path);
        // A prop may be touched up by hand.
        let mut faults = Vec::from_iter(own.faults(&path).into_iter().filter(|own| own.kind != FaultKind::FileAltered));
        let units = json::parse(&files::text_of(&path)).and_then(|record| json::read::<Units>(&record["units"])).ok();
        if faults.is_empty() && units != Located::find(&level).ok().map(|found| units_of(&found)) {
            faults.push(Fault::new(FaultKind::SettingsChanged, "its units have changed"));
        }
        let nodes = own.files.iter().any(|own| own.file == NODES).then(|| layout.with_file_name(NODES));
        let out = files::folder_of(files::folder_of(layout)).to_owned();
        Some(Self { level, out, inputs: own.input_paths(&path), nodes, faults })
    }

    /// As a clause. None if it is fresh.
    pub fn staleness(&self) -> Option<String> {
        let name = files::name(&self.level);
        (!self.faults.is_empty()).then(|| format!("{name} needs `lodscope scene`: {}", Fault::joined(&self.faults)))
    }
}
