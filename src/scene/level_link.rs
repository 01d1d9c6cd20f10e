//! Links a layout that `lodscope scene` wrote to the level file that it came from, to tell whether it is stale.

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
    /// The folder that `lodscope scene` wrote the scene to.
    pub out: PathBuf,
    /// The level, and its side files.
    pub inputs: Vec<PathBuf>,
    /// The file of the level's lights, empty nodes and collision shapes, if it has any.
    pub nodes: Option<PathBuf>,
    /// Why the props and the layout are stale.
    pub faults: Vec<Fault>,
}

/// The units in a level's manifest, or the defaults if it has none.
pub(super) fn units_of(level: &Located) -> Units {
    level.stored.as_ref().map(|stored| stored.manifest.units.clone()).unwrap_or_default()
}

impl LevelLink {
    /// None for a layout that `lodscope scene` did not write.
    pub(super) fn of_layout(layout: &Path) -> Option<Self> {
        let path = layout.with_file_name(RECORD);
        let provenance = Provenance::read(&path).filter(|_| files::name(layout) == LAYOUT)?;
        let level = provenance.subject_path(&path);
        // An altered file is no fault, since a prop may be touched up by hand.
        let mut faults =
            Vec::from_iter(provenance.faults(&path).into_iter().filter(|fault| fault.kind != FaultKind::FileAltered));
        let units = json::parse(&files::text_of(&path)).and_then(|record| json::read::<Units>(&record["units"])).ok();
        if faults.is_empty() && units != Located::find(&level).ok().map(|found| units_of(&found)) {
            faults.push(Fault::new(FaultKind::SettingsChanged, "its units have changed"));
        }
        let nodes = provenance.files.iter().any(|entry| entry.file == NODES).then(|| layout.with_file_name(NODES));
        let out = files::folder_of(files::folder_of(layout)).to_owned();
        Some(Self { level, out, inputs: provenance.input_paths(&path), nodes, faults })
    }

    /// Why the layout is stale, as a clause. None if it is up to date.
    pub fn staleness(&self) -> Option<String> {
        let name = files::name(&self.level);
        (!self.faults.is_empty()).then(|| format!("{name} needs `lodscope scene`: {}", Fault::joined(&self.faults)))
    }
}
