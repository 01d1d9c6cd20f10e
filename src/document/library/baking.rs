//! Bakes some of a library's assets, as `lodscope bake` does.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_store as store;
use lodscope_store::batch::Batch;
use lodscope_store::{Input, Project, Shard, Stored, Work, batch};

use crate::inheritance::defaults_under;

/// What a bake from the library does to the assets' settings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum LibraryBake {
    #[default]
    AsTheyAre,
    Static,
    /// Applies a preset, named as for `bake --preset`.
    Preset(String),
}

/// The undo record of the last change of settings: each manifest, with its previous settings if it existed.
#[derive(Default)]
pub(super) struct Replaced(Mutex<Vec<(PathBuf, Option<Tuning>)>>);

impl Replaced {
    pub(super) fn list(&self) -> MutexGuard<'_, Vec<(PathBuf, Option<Tuning>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The batch work for `paths`, which come from the library's rows.
fn work_for(folder: &Path, platform: Option<&str>, paths: &[PathBuf]) -> Vec<Result<Work, FileError>> {
    let wanted: foldhash::HashSet<_> = paths.iter().collect();
    let is_chosen = |input: &Input| {
        let located = &input.located;
        wanted.contains(&located.manifest_path) || !located.manifest_path.exists() && wanted.contains(&located.mesh)
    };
    let mut chosen = Vec::new();
    for work in store::gather_for(platform, &[folder.to_owned()], None, false, Shard::WHOLE) {
        match work {
            Ok(Work::Chain(input)) if is_chosen(&input) => chosen.push(Ok(Work::Chain(input))),
            Ok(Work::Split(split)) => chosen.extend(split.narrowed(paths).map(|split| Ok(Work::Split(split)))),
            Err(error) if wanted.contains(&error.path) => chosen.push(Err(error)),
            _ => {}
        }
    }
    chosen
}

/// Runs a batch with progress reports. Returns its error messages.
fn run(batch: &Batch, work: Vec<Result<Work, FileError>>, task: &Task) -> Vec<String> {
    let (mut errors, mut done, all) = (Vec::new(), 0, work.len());
    let place = batch.platform.map(|name| format!(" for {name}")).unwrap_or_default();
    task.report(0.0, format!("Baking{place}"));
    let ran = batch::run(batch, work, task, |outcome| {
        errors.extend(outcome.err().map(|error| error.to_string()));
        done += 1;
        task.report(done as f32 / all.max(done) as f32, format!("Baked {done} of {}{place}", all.max(done)));
    });
    errors.extend(ran.err().map(|error| error.to_string()));
    errors
}

/// Bakes some assets for each of `platforms`. Settings belong to the tuned chains, so a `change` bakes those first.
/// Returns the error messages.
pub(super) fn bake(
    (folder, paths): (&Path, &[PathBuf]),
    platforms: &[Option<String>],
    change: &LibraryBake,
    replaced: &Replaced,
    task: &Task,
) -> Vec<String> {
    let mut errors = Vec::new();
    if *change != LibraryBake::AsTheyAre {
        let work = work_for(folder, None, paths);
        let settings =
            |input: &Input| (input.manifest_path.clone(), input.located.stored.as_ref().and_then(saved_tuning));
        *replaced.list() = work.iter().flatten().flat_map(Work::known).map(settings).collect();
        let make_static = |tuning: &mut Tuning, _, _| {
            tuning.bake.is_static = true;
            Vec::new()
        };
        let batch = match change {
            LibraryBake::Preset(wanted) => Batch { preset: Some(wanted), ..Batch::default() },
            _ => Batch { retune: &make_static, ..Batch::default() },
        };
        errors = run(&batch, work, task);
    }
    for platform in platforms.iter().map(Option::as_deref) {
        // A row that named a mesh may have a manifest by now, so look for both.
        let paths = Vec::from_iter(paths.iter().flat_map(|path| [path.clone(), store::manifest_of(path)]));
        errors.extend(run(&Batch { platform, ..Batch::default() }, work_for(folder, platform, &paths), task));
    }
    errors
}

fn saved_tuning(stored: &Stored) -> Option<Tuning> {
    let own_keys = stored.manifest.own_keys();
    let tuning = Project::of_mesh(&stored.source_path()).ok()?.under(&stored.tuning(), &own_keys).ok()?;
    Some(Tuning { own_keys: Some(own_keys), ..tuning })
}

/// The default settings of the mesh that a manifest is for.
fn default_tuning(manifest: &Path) -> Result<Tuning, FileError> {
    let stored = Stored::read(manifest)?;
    let source_levels = stored.manifest.built_from.as_ref().map_or(0, |built| built.source.levels);
    let defaults = store::default_tuning(&stored.source_path(), stored.manifest.node.is_some(), source_levels)?;
    let tuning = defaults_under(&Project::of_mesh(&stored.source_path())?, &defaults);
    Ok(Tuning { own_keys: Some(Default::default()), ..tuning })
}

/// Bakes each changed asset again with its previous settings, except the one that is `tuned`. Returns the error
/// messages.
pub(super) fn undo(folder: &Path, replaced: &Replaced, tuned: Option<&Path>, task: &Task) -> Vec<String> {
    let all = Vec::from_iter(replaced.list().iter().filter(|(path, _)| Some(path.as_path()) != tuned).cloned());
    let mut errors = Vec::new();
    for (done, (path, before)) in all.iter().enumerate() {
        task.report(done as f32 / all.len() as f32, format!("Baked {done} of {}", all.len()));
        match before.clone().map_or_else(|| default_tuning(path), Ok) {
            Ok(before) => {
                let retune = |tuning: &mut Tuning, _, _| {
                    tuning.clone_from(&before);
                    Vec::new()
                };
                let work = work_for(folder, None, std::slice::from_ref(path));
                errors.extend(run(&Batch { retune: &retune, ..Batch::default() }, work, &task.quiet()));
            }
            Err(error) => errors.push(error.to_string()),
        }
        // Keep the entry if the work was cancelled, so that it can still be undone.
        replaced.list().retain(|(other, _)| other != path || task.check().is_err());
    }
    errors
}
