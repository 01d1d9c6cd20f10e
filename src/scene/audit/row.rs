//! One asset on one platform, from its manifest alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lodscope_base::files;
use lodscope_measure::pop::{SwitchScore, verdict_on_switches};
use lodscope_store as store;
use lodscope_store::batch::CheckResult;
use lodscope_store::manifest::Manifest;
use lodscope_store::{Fault, FaultKind, Stored};
use serde::{Deserialize, Serialize};

use super::figures::Figures;

/// The state of an asset's chain. The variants are ordered from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Unreadable,
    OverLimit,
    Stale,
    NeverBaked,
    UpToDate,
}

impl State {
    pub fn text(self) -> &'static str {
        match self {
            Self::Unreadable => "Unreadable",
            Self::OverLimit => "Over a limit",
            Self::Stale => "Stale",
            Self::NeverBaked => "Never baked",
            Self::UpToDate => "Up to date",
        }
    }

    fn of(faults: &[Fault]) -> Self {
        let of_fault = |fault: &Fault| match fault.kind {
            FaultKind::Unreadable | FaultKind::SourceMissing => Self::Unreadable,
            FaultKind::OverLimit => Self::OverLimit,
            FaultKind::NeverBaked => Self::NeverBaked,
            _ => Self::Stale,
        };
        faults.iter().map(of_fault).min().unwrap_or(Self::UpToDate)
    }
}

#[derive(Debug, Clone)]
pub struct AuditRow {
    /// The asset's path from the audited folder, without an extension.
    pub name: String,
    /// None for the chain as it is tuned.
    pub platform: Option<String>,
    /// `path` and `origin` are those of the [`CheckResult`].
    pub path: PathBuf,
    pub origin: PathBuf,
    pub state: State,
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
    pub is_static: bool,
    /// None until the asset has been baked.
    pub figures: Option<Figures>,
    /// The worst switch: the level that it leads to, and its score.
    pub worst_switch: Option<(usize, SwitchScore)>,
    /// A cache key for the asset's pictures, which changes whenever its levels do.
    pub picture_key: String,
    pub(super) sizes: AssetSizes,
}

/// The memory and files that a build needs for one asset. Several assets may share a texture or a file.
#[derive(Debug, Clone, Default)]
pub(super) struct AssetSizes {
    pub unshared_bytes: usize,
    pub textures: BTreeMap<String, usize>,
    pub files: Vec<(PathBuf, u64)>,
}

impl AssetSizes {
    fn of(stored: &Stored) -> Self {
        let manifest = &stored.manifest;
        let shipped = &manifest.levels[manifest.first_shipped()..];
        // A manifest of an earlier version lists no textures, and has only each level's sum.
        let has_list = !manifest.texture_memory.is_empty();
        let unshared = shipped.iter().map(|level| if has_list { level.bytes } else { level.memory_bytes() });
        let paths = BTreeSet::from_iter(stored.shipped_files().iter().map(|path| files::absolute(path)));
        let sized = |path: PathBuf| Some((path.clone(), path.metadata().ok()?.len()));
        Self {
            unshared_bytes: unshared.fold(0, usize::saturating_add),
            textures: manifest.texture_memory.clone(),
            files: paths.into_iter().filter_map(sized).collect(),
        }
    }

    /// The total bytes in memory and on disk of several assets, with what they share counted once.
    pub(super) fn sum<'a>(all: impl Iterator<Item = &'a Self>) -> [u64; 2] {
        let (mut textures, mut paths) = (foldhash::HashSet::default(), foldhash::HashSet::default());
        let [mut memory, mut disk] = [0u64; 2];
        for sizes in all {
            let new = sizes.textures.iter().filter(|(hash, _)| textures.insert(*hash)).map(|(_, &bytes)| bytes);
            memory = new.chain([sizes.unshared_bytes]).map(|bytes| bytes as u64).fold(memory, u64::saturating_add);
            disk += sizes.files.iter().filter(|(path, _)| paths.insert(path)).map(|(_, bytes)| bytes).sum::<u64>();
        }
        [memory, disk]
    }
}

impl AuditRow {
    /// `platform` is the one that the audit asked for.
    pub(super) fn new(result: CheckResult, folder: &Path, platform: Option<&str>) -> Self {
        let CheckResult { path, origin, manifest, faults, warnings } = result;
        let below = [&origin, &path].into_iter().find_map(|path| files::folder_of(path).strip_prefix(folder).ok());
        let name = below.unwrap_or(Path::new("")).join(store::stem(&path));
        let baked_for = manifest.as_ref().and_then(Manifest::platform).map(|platform| platform.name.as_str());
        let mut row = Self {
            name: name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            platform: platform.or(baked_for).map(str::to_owned),
            state: State::of(&faults),
            path,
            origin,
            faults,
            warnings,
            is_static: false,
            figures: None,
            worst_switch: None,
            picture_key: String::new(),
            sizes: AssetSizes::default(),
        };
        if let Some(manifest) = manifest {
            row.add_bake(&Stored { path: row.path.clone(), manifest, warnings: Vec::new() });
        }
        row
    }

    fn add_bake(&mut self, stored: &Stored) {
        let manifest = &stored.manifest;
        self.is_static = manifest.bake.is_static;
        let Some((selector, built)) = manifest.selector().zip(manifest.built_from.as_ref()) else { return };
        self.picture_key = format!("{}{}", built.source_hash, built.results_hash);
        self.worst_switch = manifest.switch_scores().max_by(|a, b| a.1.flip.total_cmp(&b.1.flip));
        self.sizes = AssetSizes::of(stored);
        let [memory_bytes, disk_bytes] = AssetSizes::sum([&self.sizes].into_iter());
        let levels = &manifest.levels;
        self.figures = Some([
            self.worst_switch.map_or(0.0, |(_, score)| score.flip),
            levels[manifest.first_shipped()].triangles as f64,
            selector.mean_cost(|level| levels[level].triangles as f64),
            selector.mean_cost(|level| levels[level].draw_calls as f64),
            manifest.added_bytes() as f64,
            memory_bytes as f64,
            disk_bytes as f64,
        ]);

        let size = manifest.units.size_warning(built.source.aabb());
        let size = size.filter(|size| self.warnings.iter().all(|known| !known.starts_with(size)));
        self.warnings.splice(..0, size.map(|size| size + "."));
        if manifest.switch_scores().any(|(_, score)| score.may_be_seen()) {
            self.warnings.push(verdict_on_switches(manifest.switch_scores()));
        }
        for (number, level) in levels.iter().enumerate() {
            self.warnings.extend(level.missed.iter().map(|missed| format!("LOD {number} is {}.", missed.reason)));
            self.warnings.extend(level.flags.iter().map(|flag| format!("LOD {number} {}.", flag.text())));
        }
        self.warnings.extend(built.warnings.iter().cloned());
    }

    /// The asset's name, with its platform if it has one.
    pub fn label(&self) -> String {
        self.platform.as_ref().map_or_else(|| self.name.clone(), |platform| format!("{} on {platform}", self.name))
    }
}
