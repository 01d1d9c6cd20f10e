//! Exports one saved chain, unless its export is up to date.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{Cause, FileError, InFile};
use lodscope_base::{files, json};
use serde_json::json;

use super::bundle::ExportFiles;
use super::options::{BatchPlace, Options};
use super::pack::Packer;
use super::rule::Engine;
use super::scripts::scripts;
use crate::{Fault, Located, Lock, SaveError, Stored, batch, exports, texture_pool};

/// The exporter's version. Change it whenever the same chain would export differently.
const METHOD: &str = concat!("export 5 of ", env!("CARGO_PKG_VERSION"));

pub struct Exported {
    pub record: PathBuf,
    /// The files that changed, relative to the record.
    pub written: Vec<String>,
    pub warnings: Vec<String>,
}

/// The suffix of the name of an engine's export record.
pub fn record_ending(engine: Engine) -> String {
    format!(".{}{}", engine.key(), exports::SUFFIX)
}

pub fn record_path(manifest: &Path, out: &Path, engine: Engine) -> PathBuf {
    out.join(crate::export_stem(manifest) + &record_ending(engine))
}

/// `path` is a manifest, or the mesh beside one. A chain that fails `lodscope check` is refused.
pub fn export(path: &Path, out: &Path, options: Options, task: &Task) -> Result<Exported, SaveError> {
    let exported = export_in_batch(path, out, options, None, task)?;
    texture_pool::sweep(out, task)?;
    Ok(exported)
}

/// Like [`export`], for one chain of several. The caller sweeps the texture pool after the last.
pub fn export_in_batch(
    path: &Path,
    out: &Path,
    options: Options,
    place: Option<BatchPlace>,
    task: &Task,
) -> Result<Exported, SaveError> {
    Lock::wait_for_chain(&crate::manifest_of(path), task)?;
    let refusal = |path: &Path, faults: &[Fault]| {
        FileError::new(path, format!("it cannot be exported: {}", Fault::joined(faults)))
    };
    if !path.is_file() {
        return Err(FileError::new(path, Cause::NotFound).into());
    }
    let stored = Located::find(path)?.stored.ok_or_else(|| refusal(path, &[Fault::never_baked()]))?;
    let Stored { path, manifest, .. } = &stored;
    let faults = batch::check_saved(&stored, options.least_quality);
    if !faults.is_empty() {
        return Err(refusal(path, &faults).into());
    }
    let (stem, at) = (crate::export_stem(path), record_path(path, out, options.engine));
    let asked = Options { overwrite: false, least_quality: Default::default(), ..options };
    let made_from =
        json!([METHOD, format!("{asked:?} {place:?}"), scripts(options.engine), manifest, files::relative(out, path)]);
    let made_from = files::hash(made_from.to_string().as_bytes());
    if let Some(record) = exports::read_if_current(&at).filter(|record| record["made_from"] == made_from) {
        let warnings = json::read(&record["warnings"]).unwrap_or_default();
        return Ok(Exported { record: at, written: Vec::new(), warnings });
    }
    let mut inputs = vec![path.clone()];
    let mut levels = Vec::new();
    for level in &manifest.levels {
        let import = stored.read_level(level)?;
        inputs.extend(import.files());
        levels.push(import.asset);
    }
    // A save replaces the manifest last, so testing for the journal first and the manifest second catches any save.
    if crate::is_interrupted(path) || Stored::read(path)?.manifest != *manifest {
        return Err(FileError::new(path, "it was baked again while it was read: export it again").into());
    }
    let mut warnings = stored.warnings.clone();
    warnings.extend(manifest.built_from.iter().flat_map(|built| built.warnings.clone()));
    let depth = place.map_or(0, |place| place.depth);
    // Godot takes import settings only for a texture that is a separate file.
    let is_pooled = place.is_some() || options.engine == Engine::Godot;
    let mut bundle = if is_pooled { ExportFiles::pooled(stem, depth) } else { ExportFiles::new(stem) };
    let selection = place.and_then(|place| place.selection).unwrap_or(&manifest.selection);
    let packer = Packer { bundle: &mut bundle, manifest, selection, options, warnings: &mut warnings, task };
    let mut record = packer.pack(&levels).in_file(path)?;
    // A Godot scene refers to its script by a relative path, so every folder needs a copy.
    if depth == 0 || options.engine == Engine::Godot {
        bundle.add_scripts(scripts(options.engine));
    }
    (record["warnings"], record["made_from"]) = (json!(warnings), made_from.into());
    let written = exports::write(&at, bundle.with_record(record), &inputs, options.overwrite, task)?;
    Ok(Exported { record: at, written, warnings })
}

/// Writes an engine's scripts once, at the top of a tree of exports. `subject` is the folder or file being exported.
pub fn export_scripts(subject: &Path, out: &Path, options: Options, task: &Task) -> Result<(), SaveError> {
    let mut bundle = ExportFiles::new(String::new());
    bundle.add_scripts(scripts(options.engine));
    if !bundle.files.is_empty() && options.engine != Engine::Godot {
        let name = crate::short_stem(&files::name(&files::absolute(subject)));
        let at = out.join(format!("{name}_{}_scripts{}", options.engine.key(), exports::SUFFIX));
        exports::write(
            &at,
            exports::Export { is_keyed: true, ..bundle.with_record(json!({})) },
            &[subject.to_owned()],
            options.overwrite,
            task,
        )?;
    }
    Ok(())
}
