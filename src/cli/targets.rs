//! What `bake` and `check` share: which chains are meant, and what they are to be baked with.

use std::path::{Path, PathBuf};

use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::geometry::Aabb;
use lodscope_reduce::simplify::Quality;
use lodscope_scene as scene;
use lodscope_store as store;
use lodscope_store::batch::{Batch, CheckResult};
use lodscope_store::{Shard, Work, provenance};

use super::changes::SettingFlags;

#[derive(clap::Args)]
pub(crate) struct Targets {
    /// Meshes, manifests or folders. A mesh starts from the settings in the manifest beside it
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder that the chains are baked to, with nothing beside the input
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Fit the chains to a platform of the project file. Without --out they go to that platform's own folder
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Discard each asset's overrides of the settings that its project file sets
    #[arg(long)]
    inherit: bool,
    /// The quality of the levels, for this run only
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    /// Give each top-level node a chain of its own
    #[arg(long)]
    split: bool,
    /// Only the Kth of N shares of the inputs, with K from 1 to N
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Start from a preset: prop, hard-surface, dense-texture, character, crowd, foliage, modular-piece, terrain-tile, a .json file, or the name of a *.preset.json in or above the mesh's folder
    #[arg(long, value_name = "NAME|FILE")]
    preset: Option<String>,
    #[command(flatten)]
    changes: SettingFlags,
}

pub(super) fn shard(text: &str) -> Result<Shard, &'static str> {
    let parts = text
        .split_once('/')
        .and_then(|(number, count)| Some((number.trim().parse::<usize>().ok()?, count.trim().parse().ok()?)));
    let parts = parts.filter(|(number, count)| (1..=*count).contains(number));
    parts
        .map(|(number, count)| Shard { index: number - 1, count })
        .ok_or("expected K/N with K from 1 to N, such as 2/8")
}

/// The export records that an input names, if it is a record, a file of clusters, or a folder of nothing but exports.
fn records_of(input: &Path) -> Vec<PathBuf> {
    if input.is_dir() {
        return Some(provenance::records_below(input))
            .filter(|all| !all.is_empty() && !store::holds_sources(input))
            .unwrap_or_default();
    }
    Vec::from_iter(provenance::Provenance::read(input).map(|_| input.to_owned()))
}

impl Targets {
    /// Gathers the work. The flags are validated first, so that a bad one gives one error and not one for each asset.
    pub(crate) fn gather(&self, is_check: bool) -> Result<Vec<Result<Work, FileError>>, Invalid> {
        let mut trial = Tuning::default();
        self.changes.apply(&mut trial, Aabb::around([glam::DVec3::ZERO, glam::DVec3::ONE]), 1.0);
        trial.validate()?;
        let inputs: Vec<_> = self
            .inputs
            .iter()
            .filter(|input| !(is_check && (scene::is_scene(input) || !records_of(input).is_empty())))
            .cloned()
            .collect();
        Ok(store::gather_for(
            self.platform.as_deref(),
            &inputs,
            self.out.as_deref(),
            self.split,
            self.shard.unwrap_or(Shard::WHOLE),
        ))
    }

    /// Checks everything but the chains: the named scenes and exports, and the scenes built below the named folders.
    /// Only the first shard does this.
    pub(crate) fn check_others(&self) -> Vec<Result<CheckResult, FileError>> {
        let mut results = Vec::new();
        for input in self.inputs.iter().filter(|_| self.shard.is_none_or(|shard| shard.index == 0)) {
            let scenes = match input.is_dir() {
                true => scene::check::scenes_below(input, self.out.as_deref()),
                false => Vec::from_iter(scene::is_scene(input).then(|| (input.clone(), self.out.clone()))),
            };
            let of_scene = |(path, out): (PathBuf, Option<PathBuf>)| {
                scene::check::check(&path, self.platform.as_deref(), out.as_deref(), self.quality)
            };
            let of_record =
                |path: PathBuf| provenance::check(&path).map(|faults| CheckResult::of(path, faults, Vec::new()));
            results.extend(scenes.into_iter().map(of_scene).chain(records_of(input).into_iter().map(of_record)));
        }
        results
    }

    /// Finishes the saves that a killed run left in the folders that this run writes to.
    pub(crate) fn finish_interrupted(&self, task: &Task) -> Result<(), FileError> {
        let usual = |input: &PathBuf| {
            self.platform.as_ref().and_then(|name| store::platform_folder(input, name).ok()).unwrap_or(input.clone())
        };
        let folders = self.out.clone().map_or_else(|| Vec::from_iter(self.inputs.iter().map(usual)), |out| vec![out]);
        let mut folders = folders.iter().filter(|folder| folder.is_dir());
        folders.try_for_each(|folder| store::finish_interrupted_below(folder, usize::MAX, task))
    }

    pub(crate) fn with_batch<T>(&self, work: impl FnOnce(Batch) -> T) -> T {
        work(Batch {
            quality: self.quality,
            preset: self.preset.as_deref(),
            retune: &|tuning, aabb, radius| self.changes.apply(tuning, aabb, radius),
            retuned_keys: &self.changes.keys(),
            inherits: self.inherit,
            platform: self.platform.as_deref(),
            ..Batch::default()
        })
    }
}

/// The meshes, manifests and other inputs that the work is known to use.
pub(crate) fn known_files(work: &[Result<Work, FileError>]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for work in work.iter().flatten() {
        files.push(work.mesh().to_owned());
        for input in work.known() {
            files.extend([input.manifest_path.clone(), input.located.manifest_path.clone()]);
            files.extend(input.located.stored.iter().flat_map(|stored| stored.input_files()));
        }
    }
    files
}
