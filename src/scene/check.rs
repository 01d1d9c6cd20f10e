//! Whether a scene's level files, assets and groups are all up to date.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile, invalid};
use lodscope_base::{files, human};
use lodscope_reduce::simplify::Quality;
use lodscope_store::batch::{CheckResult, limit_faults};
use lodscope_store::provenance::Provenance;
use lodscope_store::{Fault, FaultKind};

use super::group_record::{OWNER, folder_of_groups, has_groups};
use super::level_link::LevelLink;
use super::{Chains, Scene, World};

fn stale(world: &World) -> Vec<Fault> {
    let levels =
        world.levels.iter().filter_map(LevelLink::staleness).map(|message| Fault::new(FaultKind::StaleLevel, message));
    let props = world.props.iter().filter(|prop| !prop.faults.is_empty()).map(|prop| {
        let (kind, what) = if prop.is_group {
            (FaultKind::StaleGroup, "needs `lodscope hlod`")
        } else {
            (FaultKind::StaleAsset, "needs a bake")
        };
        Fault::new(kind, format!("{} {what}: {}", prop.reference, prop.faults.join("; ")))
    });
    levels.chain(props).collect()
}

fn over_limits(world: &World) -> Vec<Fault> {
    let of_prop = |prop: &std::sync::Arc<super::Prop>| {
        let faults = prop.chain.iter().flat_map(|chain| &chain.stored).flat_map(limit_faults);
        Vec::from_iter(faults.map(|fault| Fault::new(fault.kind, format!("{}: {fault}", prop.reference))))
    };
    world.props.iter().flat_map(of_prop).collect()
}

fn refuse(faults: &[Fault], verb: [&str; 2], scene_path: &Path) -> Result<(), FileError> {
    if faults.is_empty() {
        return Ok(());
    }
    let (count, first) = (human::counted(faults.len(), verb[0], verb[1]), &faults[..faults.len().min(5)]);
    Err(invalid!("{count}: {}", Fault::joined(first))).in_file(scene_path)
}

pub(super) fn require_fresh(world: &World, scene_path: &Path) -> Result<(), FileError> {
    refuse(&stale(world), ["part of it needs a bake first", "parts of it need a bake first"], scene_path)
}

pub(super) fn require_within_limits(world: &World, scene_path: &Path) -> Result<(), FileError> {
    refuse(&over_limits(world), ["limit is broken", "limits are broken"], scene_path)
}

/// The scenes below a folder that have groups or level props built for them, there or in `out`. Each comes with the
/// output folder that has its chains, if any.
pub fn scenes_below(folder: &Path, out: Option<&Path>) -> Vec<(PathBuf, Option<PathBuf>)> {
    let is_built = |path: &Path| {
        let scene = files::read(path)
            .ok()
            .and_then(|bytes| Scene::parse(&bytes).ok())
            .map(|parsed| parsed.0)
            .unwrap_or_default();
        let is_a_levels =
            |layout: &String| LevelLink::of_layout(&files::resolve(files::folder_of(path), layout)).is_some();
        has_groups(&scene, &folder_of_groups(path, out)) || scene.layouts.iter().any(is_a_levels)
    };
    // As with chains, skip a nested output folder whose sources are in `folder` too.
    let stands_for = |output: &Path| {
        output == folder
            || lodscope_store::outputs_in(output)
                .is_ok_and(|outputs| outputs.keys().all(|origin| !origin.starts_with(files::real(folder))))
    };
    let found = |path: PathBuf| {
        if super::is_scene(&path) {
            return is_built(&path).then(|| (path, out.map(Path::to_owned)));
        }
        let scene =
            Provenance::read(&path).filter(|_| files::name(&path) == OWNER && out.is_none())?.subject_path(&path);
        let output = files::folder_of(files::folder_of(&path));
        (files::real(output) != files::folder_of(&scene) && stands_for(output))
            .then(|| (scene, Some(output.to_owned())))
    };
    let is_candidate = |path: &PathBuf| super::is_scene(path) || files::name(path) == OWNER;
    lodscope_store::walk(folder, usize::MAX).into_iter().flatten().filter(is_candidate).filter_map(found).collect()
}

/// Checks a scene. `platform`, `out` and `quality` are as [`Chains::on_platform`] takes them.
pub fn check(
    path: &Path,
    platform: Option<&str>,
    out: Option<&Path>,
    quality: Quality,
) -> Result<CheckResult, FileError> {
    let (scene, mut warnings) = Scene::parse(&files::read(path)?).in_file(path)?;
    let chains = &Chains::on_platform(platform, (&scene, path), out, quality)?;
    let world = World::read(&scene, path, chains, &[], &Task::default())?;
    let faults = [stale(&world), over_limits(&world)].concat();
    warnings.extend(world.warnings);
    Ok(CheckResult::of(path.to_owned(), faults, warnings))
}
