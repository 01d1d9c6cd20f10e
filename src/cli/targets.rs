//! What `bake` and `check` share: which chains are meant, and what they are to be baked with.

use std::path::PathBuf;

use lodscope_bake::settings::Tuning;
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::geometry::Aabb;
use lodscope_reduce::simplify::Quality;
use lodscope_scene as scene;
use lodscope_store as store;
use lodscope_store::batch::{Batch, CheckResult};
use lodscope_store::{Shard, Work};

use super::changes::SettingFlags;

#[derive(clap::Args)]
pub(crate) struct Targets {
    /// Meshes, manifests or folders. A mesh starts from the settings in the manifest beside it
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder that the chains are baked to, with nothing beside the input
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// For this run only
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
        .and_then(|(own, count)| Some((own.trim().parse::<usize>().ok()?, count.trim().parse().ok()?)));
    let parts = parts.filter(|(own, count)| (1..=*count).contains(own));
    parts.map(|(own, count)| Shard { index: own - 1, count }).ok_or("expected K/N with K from 1 to N, such as 2/8")
}

impl Targets {
    /// A bad flag is one error, before any work, and not one for each asset.
    pub(crate) fn gather(&self, takes_scenes: bool) -> Result<Vec<Result<Work, FileError>>, Invalid> {
        let mut trial = Tuning::default();
        self.changes.apply(&mut trial, Aabb::around([glam::DVec3::ZERO, glam::DVec3::ONE]), 1.0);
        trial.validate()?;
        let inputs: Vec<_> =
            self.inputs.iter().filter(|input| !(takes_scenes && scene::is_scene(input))).cloned().collect();
        Ok(store::gather(&inputs, self.out.as_deref(), self.split, self.shard.unwrap_or(Shard::WHOLE)))
    }

    /// The scenes that are named, and those below the folders that have groups. They all fall to the first shard.
    pub(crate) fn check_scenes(&self) -> Vec<Result<CheckResult, FileError>> {
        let found = |input: &PathBuf| match input.is_dir() {
            true => scene::hlod::grouped_scenes_below(input, self.out.as_deref()),
            false => Vec::from_iter(scene::is_scene(input).then(|| input.clone())),
        };
        let scenes = self.inputs.iter().flat_map(found).filter(|_| self.shard.is_none_or(|shard| shard.index == 0));
        scenes.map(|path| scene::hlod::check(&path, &scene::Chains::new(self.out.as_deref(), self.quality)?)).collect()
    }

    pub(crate) fn with_batch<T>(&self, work: impl FnOnce(Batch) -> T) -> T {
        work(Batch {
            quality: self.quality,
            preset: self.preset.as_deref(),
            retune: &|tuning, aabb, radius| self.changes.apply(tuning, aabb, radius),
            ..Batch::default()
        })
    }
}

/// The files that the work is known to read or to keep its settings in.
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
