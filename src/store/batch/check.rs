//! Whether chains are up to date and within their limits. Nothing is written.

use std::path::PathBuf;

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_formats as formats;
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use super::plan::{Assessment, Batch};
use crate::manifest::Manifest;
use crate::{Fault, FaultKind, Hashes, Input, Retired, Split, Stored, Work};

#[derive(Debug, Clone)]
pub struct CheckResult {
    /// The chain's manifest, or the mesh if there is no manifest.
    pub path: PathBuf,
    /// The file to open in order to tune the chain. It differs from `path` for a chain in an output folder.
    pub origin: PathBuf,
    pub manifest: Option<Manifest>,
    /// Empty if the chain passes.
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
}

impl CheckResult {
    /// A result for something that has no manifest.
    pub fn of(path: PathBuf, faults: Vec<Fault>, warnings: Vec<String>) -> Self {
        Self { origin: path.clone(), path, manifest: None, faults, warnings }
    }
}

fn broken_limits(stored: &Stored) -> impl Iterator<Item = Fault> {
    stored.broken_limits().into_iter().map(|message| Fault::new(FaultKind::OverLimit, message))
}

/// The limits that a chain breaks, plus a fault if a limit's key is misspelt.
pub fn limit_faults(stored: &Stored) -> Vec<Fault> {
    let misspelt = crate::manifest::require_known_limits(&stored.manifest).err();
    broken_limits(stored).chain(misspelt.map(|cause| Fault::new(FaultKind::OverLimit, cause.0))).collect()
}

/// Why one saved chain fails by its own settings. `least_quality` is the lowest bake quality that passes.
pub fn check_saved(stored: &Stored, least_quality: Quality) -> Vec<Fault> {
    [crate::staleness(stored, least_quality, &Hashes::default()), limit_faults(stored)].concat()
}

/// Checks each chain, in order. An entry is an error if its chain could not be checked at all.
pub fn check(batch: &Batch, work: &[Result<Work, FileError>], task: &Task) -> Vec<Result<CheckResult, FileError>> {
    let hashes = Hashes::default();
    let of_work = |work: &Result<Work, FileError>| {
        let work = match work {
            Ok(work) => work,
            Err(error) => return vec![Err(error.clone())],
        };
        match (batch.assess_all(work, &hashes), work) {
            (None, Work::Split(split)) => check_props(batch, split, &hashes),
            (_, Work::Gone(_, retired)) => vec![Ok(of_retired(Retired::clone(retired)))],
            (all, _) => all.into_iter().flatten().map(|(input, assessment)| result(input, assessment?)).collect(),
        }
    };
    work.par_iter().filter(|_| task.check().is_ok()).flat_map_iter(of_work).collect()
}

fn of_retired(retired: Retired) -> CheckResult {
    let (faults, stored) = (vec![retired.fault()], retired.stored);
    CheckResult { manifest: Some(stored.manifest), ..CheckResult::of(stored.path, faults, stored.warnings) }
}

fn check_props(batch: &Batch, split: &Split, hashes: &Hashes) -> Vec<Result<CheckResult, FileError>> {
    let of_input = |input: &Input| result(input, batch.assess(input, hashes)?);
    let props = match formats::read(&split.mesh) {
        Ok(import) => split.props(&import),
        Err(error) if split.known.is_empty() => return vec![Err(error)],
        // The mesh cannot be read, so each known prop reports that its source has changed or is missing.
        Err(_) => return split.known.iter().map(of_input).collect(),
    };
    let gone = props.gone.into_iter().map(of_retired).map(Ok);
    let present: Vec<_> = props.present.into_par_iter().map(|input| of_input(&input?)).collect();
    present.into_iter().chain(gone).collect()
}

fn result(input: &Input, assessment: Assessment) -> Result<CheckResult, FileError> {
    let (saved, mut faults, warnings) = match assessment {
        Assessment::UpToDate(stored, plan) => (Some(stored), Vec::new(), plan.warnings),
        Assessment::Stale(stored, faults) => (stored, faults, input.located.warnings.clone()),
    };
    let located = &input.located;
    for stored in located.stored.iter().chain(saved.as_deref()) {
        crate::manifest::require_known_limits(&stored.manifest).in_file(&stored.path)?;
    }
    let origin =
        if located.node.is_none() && !located.manifest_path.exists() { &located.mesh } else { &located.manifest_path };
    let origin = origin.clone();
    let Some(saved) = saved else {
        let is_plain_mesh = located.node.is_none() && located.stored.is_none();
        let path = if is_plain_mesh { &located.mesh } else { &input.manifest_path };
        return Ok(CheckResult { path: path.clone(), origin, manifest: None, faults, warnings });
    };
    faults.extend(broken_limits(&saved));
    Ok(CheckResult { path: saved.path, origin, manifest: Some(saved.manifest), faults, warnings })
}
