//! What an input is to be baked with, and whether it already has been.

use std::path::PathBuf;

use lodscope_bake::settings::Tuning;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_base::geometry::Aabb;
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;
use serde_json::json;

use crate::manifest::SourceFacts;
use crate::{Fault, FaultKind, Hashes, Input, Stored, Work};

/// Changes an asset's saved settings, given a box of its size and its radius. Returns a line for each change.
pub(crate) type Retune<'a> = &'a (dyn Fn(&mut Tuning, Aabb, f64) -> Vec<String> + Sync);

/// What a run asks of every chain.
pub struct Batch<'a> {
    pub quality: Quality,
    pub overwrite: bool,
    /// 0 for one on each core.
    pub threads: usize,
    /// As [`crate::find_preset`] takes it. It comes before `retune`.
    pub preset: Option<&'a str>,
    pub retune: Retune<'a>,
}

/// At Final quality, with each asset's own settings.
impl Default for Batch<'_> {
    fn default() -> Self {
        Self { quality: Quality::Final, overwrite: false, threads: 0, preset: None, retune: &|_, _, _| Vec::new() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub mesh: PathBuf,
    pub tuning: Tuning,
    /// A line for each setting that differs from the saved one.
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// The preset and the manifest that its settings are read from, but not the manifest that it writes.
    pub settings_files: Vec<PathBuf>,
}

/// What is at an input's destination.
pub(crate) enum Assessment {
    UpToDate(Box<Stored>, Box<Plan>),
    /// With its manifest, if it has one.
    Stale(Option<Box<Stored>>, Vec<Fault>),
}

impl Assessment {
    /// What its manifest records of the source, unless the source may have changed since.
    fn source_facts(&self) -> Option<SourceFacts> {
        use FaultKind::{ManifestEdited, OtherVersion, SourceChanged, SourceMissing};
        let casts_doubt =
            |fault: &Fault| [SourceChanged, SourceMissing, OtherVersion, ManifestEdited].contains(&fault.kind);
        let stored = match self {
            Self::UpToDate(stored, _) => stored,
            Self::Stale(stored, faults) => stored.as_ref().filter(|_| !faults.iter().any(casts_doubt))?,
        };
        Some(stored.manifest.built_from.as_ref()?.source)
    }
}

impl Batch<'_> {
    pub(super) fn plan(&self, input: &Input, source: SourceFacts, radius: f64) -> Result<Plan, FileError> {
        let located = &input.located;
        let mut plan = Plan {
            mesh: located.mesh.clone(),
            tuning: located.tuning(source.levels)?,
            changes: Vec::new(),
            warnings: located.warnings.clone(),
            settings_files: Vec::from_iter(input.settings_file().map(PathBuf::from)),
        };
        if let Some(wanted) = self.preset {
            let (preset, warnings) = crate::find_preset(wanted, &located.mesh)?;
            let changed = preset.applied_to(&plan.tuning, radius).in_file(wanted.as_ref())?;
            plan.changes = changed_keys(&plan.tuning, &changed);
            let own_limits = located.stored.as_ref().map_or(&[][..], |stored| &stored.manifest.limits);
            let edited_limits = preset.limits_with(own_limits, radius);
            let new_limits = edited_limits.as_ref().filter(|limits| *limits != own_limits);
            plan.changes.extend(new_limits.map(|limits| format!("limits: {} -> {}", json!(own_limits), json!(limits))));
            plan.tuning = Tuning { edited_limits, ..changed };
            plan.warnings.extend(warnings);
            plan.settings_files.extend(crate::preset_file(wanted, &located.mesh));
        }
        plan.changes.extend((self.retune)(&mut plan.tuning, source.aabb(), radius));
        plan.tuning.validate().in_file(&located.mesh)?;
        plan.warnings.extend(plan.tuning.units.size_warning(source.aabb()).map(|warning| warning + " with --height."));
        // An output folder's own manifest tells what was last baked there.
        let last_baked = input.saved().ok().flatten().or_else(|| located.stored.clone());
        plan.warnings.extend(last_baked.and_then(|stored| stored.manifest.static_notice(&plan.tuning.bake)));
        let used: Vec<_> = plan.tuning.bake.hand_made_files().map(|path| files::named(&path)).collect();
        for unused in input.level_files.iter().filter(|path| !used.contains(path)) {
            let name = files::name(unused);
            plan.warnings.push(format!(
                "The chain does not use {name}. To use it, add {{ \"file\": \"{name}\" }} to its levels."
            ));
        }
        Ok(plan)
    }

    /// `bake` skips a chain, and `check` passes it, exactly when this finds it up to date.
    pub(super) fn assess(&self, input: &Input, hashes: &Hashes) -> Result<Assessment, FileError> {
        let Some(saved) = input.saved()? else { return Ok(Assessment::Stale(None, vec![Fault::never_baked()])) };
        let mut faults = crate::staleness(&saved, self.quality, hashes);
        if faults.is_empty()
            && let Some((built, bounds)) = saved.manifest.built_from.as_ref().zip(saved.manifest.bounds.as_ref())
        {
            let plan = self.plan(input, built.source, bounds.radius)?;
            faults = crate::differences(&saved, &plan.tuning, self.quality, &input.destination());
            if faults.is_empty() {
                return Ok(Assessment::UpToDate(saved.into(), plan.into()));
            }
        }
        Ok(Assessment::Stale(Some(saved.into()), faults))
    }

    /// Every chain of the work, with its assessment. None if the mesh must be read to tell which chains it has.
    pub(super) fn assess_all<'w>(
        &self,
        work: &'w Work,
        hashes: &Hashes,
    ) -> Option<Vec<(&'w Input, Result<Assessment, FileError>)>> {
        if let Work::Gone(..) = work {
            return None;
        }
        let mut all: Vec<_> = work.known().par_iter().map(|input| (input, self.assess(input, hashes))).collect();
        if let Work::Split(split) = work {
            let place = |assessment: &Result<Assessment, FileError>| assessment.as_ref().ok()?.source_facts()?.prop;
            all.sort_by_key(|(_, assessment)| place(assessment));
            let count = all.len();
            let is_complete = all.iter().enumerate().all(|(index, (_, own))| place(own) == Some([index, count]));
            all.retain(|(input, _)| split.includes(&input.manifest_path));
            return (count > 0 && is_complete).then_some(all);
        }
        Some(all)
    }
}

/// A line for each setting that differs, by its key in the manifest.
fn changed_keys(before: &Tuning, after: &Tuning) -> Vec<String> {
    let [before, after] = [before, after].map(|tuning| json!(tuning));
    let keys = ["bake", "selection"]
        .into_iter()
        .flat_map(|section| after[section].as_object().into_iter().flatten().map(move |entry| (section, entry)));
    keys.filter(|(section, (key, value))| before[section][key] != **value)
        .map(|(section, (key, value))| format!("{key}: {} -> {value}", before[section][key]))
        .collect()
}
