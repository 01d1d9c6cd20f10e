//! Works out the settings that an input is to be baked with, and whether its saved chain already matches them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use lodscope_bake::settings::{Platform, Tuning};
use lodscope_base::error::{FileError, InFile};
use lodscope_base::geometry::Aabb;
use lodscope_base::{files, human};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;
use serde_json::json;

use crate::manifest::{SourceFacts, choices};
use crate::{Fault, FaultKind, Hashes, Input, Located, Project, Stored, Work};

/// Changes an asset's saved settings, given a box of its size and its radius. Returns a line for each change.
pub(crate) type Retune<'a> = &'a (dyn Fn(&mut Tuning, Aabb, f64) -> Vec<String> + Sync);

/// What a run asks of every chain.
pub struct Batch<'a> {
    pub quality: Quality,
    pub overwrite: bool,
    /// The number of worker threads, or 0 for one per core.
    pub threads: usize,
    /// A preset's name or path, as [`crate::find_preset`] takes it. The preset is applied before `retune`.
    pub preset: Option<&'a str>,
    pub retune: Retune<'a>,
    /// The keys that `retune` sets. They are recorded as chosen for the asset, even if their values do not change.
    pub retuned_keys: &'a [&'a str],
    /// Resets each asset to the project's value for every setting that the project sets.
    pub inherits: bool,
    /// The name of the platform to bake for. With None, an output keeps the platform that it was last baked for.
    pub platform: Option<&'a str>,
}

/// Final quality, with each asset's own settings.
impl Default for Batch<'_> {
    fn default() -> Self {
        Self {
            quality: Quality::Final,
            overwrite: false,
            threads: 0,
            preset: None,
            retune: &|_, _, _| Vec::new(),
            retuned_keys: &[],
            inherits: false,
            platform: None,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub mesh: PathBuf,
    pub tuning: Tuning,
    /// A line for each setting that differs from the saved one.
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// The project files, preset and manifest that the settings are read from. Excludes the manifest that is written.
    pub settings_files: Vec<PathBuf>,
}

impl Plan {
    /// Whether `stored` lists the same settings as chosen for the asset. The values are compared elsewhere.
    pub(super) fn is_recorded_in(&self, stored: &Stored) -> bool {
        self.tuning.own_keys.as_ref() == Some(&stored.manifest.own_keys())
    }
}

/// The state of the chain at an input's destination.
pub(crate) enum Assessment {
    UpToDate(Box<Stored>, Box<Plan>),
    /// Holds the saved manifest, if there is one, and the reasons why a bake is needed.
    Stale(Option<Box<Stored>>, Vec<Fault>),
}

impl Assessment {
    /// What the manifest records of the source. None if the source may have changed since.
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
        let project = Project::of_mesh(&located.mesh)?;
        let mut plan = Plan {
            mesh: located.mesh.clone(),
            tuning: located.tuning(&project, source.levels)?,
            changes: Vec::new(),
            warnings: located.warnings.clone(),
            settings_files: Vec::from_iter(
                input.settings_file().map(PathBuf::from).into_iter().chain(project.files.clone()),
            ),
        };
        let mut own_keys = self.own_keys(located, &project, &mut plan)?;
        if let Some(wanted) = self.preset {
            let (preset, warnings) = crate::find_preset(wanted, &located.mesh)?;
            let changed = preset.applied_to(&plan.tuning, radius).in_file(wanted.as_ref())?;
            own_keys.extend(preset.own_keys());
            plan.changes.extend(changed_keys(&plan.tuning, &changed));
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
        // A `retune` that restores earlier settings also restores the list of those chosen for the asset.
        let mut own_keys = plan.tuning.own_keys.take().unwrap_or(own_keys);
        own_keys.extend(self.retuned_keys.iter().map(|&key| key.to_owned()));
        own_keys.extend(choices::differing(&plan.tuning, &project.tuning));
        plan.tuning.own_keys = Some(own_keys);
        plan.warnings.extend(plan.tuning.units.size_warning(source.aabb()).map(|warning| warning + " with --height."));
        // For a chain in an output folder, the last bake is recorded in that folder's manifest.
        let saved = input.saved().ok().flatten();
        plan.tuning.platform = self.platform_of(input, saved.as_ref(), &project, &plan.tuning)?;
        let last_baked = saved.or_else(|| located.stored.clone());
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

    /// The keys of the settings that stay the asset's own. With `inherits`, resets the others in `plan` to the
    /// project's.
    fn own_keys(&self, located: &Located, project: &Project, plan: &mut Plan) -> Result<BTreeSet<String>, FileError> {
        let keeps_all = located.stored.as_ref().is_some_and(|stored| stored.manifest.chosen.is_none());
        let mut own_keys = located.own_keys();
        let differing = choices::differing(&plan.tuning, &project.tuning);
        let overridden = Vec::from_iter(differing.iter().filter(|key| project.origins.contains_key(*key)).cloned());
        if self.inherits {
            own_keys = if keeps_all { differing } else { &own_keys | &differing };
            // Hand-made levels are the artist's work, so `bake.levels` is never reset while it lists any.
            let has_artists_levels = plan.tuning.bake.levels.iter().any(|level| level.kind().is_artists());
            own_keys.retain(|key| !project.origins.contains_key(key) || (has_artists_levels && key == "bake.levels"));
            let changed = project.under(&plan.tuning, &own_keys).in_file(&located.mesh)?;
            plan.changes = changed_keys(&plan.tuning, &changed);
            plan.tuning = changed;
        } else if keeps_all && !overridden.is_empty() {
            plan.warnings.push(format!(
                "It was saved before there were project files, and keeps its own {}. `bake --inherit` gives it the project's.",
                human::listed(&overridden)
            ));
        }
        Ok(own_keys)
    }

    /// The platform to bake for: the one asked for, or else the one in `saved`, the manifest at the destination.
    fn platform_of(
        &self,
        input: &Input,
        saved: Option<&Stored>,
        project: &Project,
        tuning: &Tuning,
    ) -> Result<Option<Platform>, FileError> {
        let mesh = &input.located.mesh;
        let manifest = saved.map(|saved| &saved.manifest).filter(|_| input.is_output());
        let record = manifest.and_then(|manifest| manifest.platform.as_ref());
        let Some(name) = self.platform.or(record.map(|record| record.platform.name.as_str())) else { return Ok(None) };
        let platform = project.platform(name, &tuning.selection.profiles).in_file(mesh)?;
        if !input.is_output() {
            return Err(FileError::new(
                mesh,
                "a platform's chain would replace the tuned one here: give --out another folder",
            ));
        }
        Ok(Some(platform.for_baking()))
    }

    /// Whether an input's chain is up to date. This alone decides if `bake` skips the chain and `check` passes it.
    pub(super) fn assess(&self, input: &Input, hashes: &Hashes) -> Result<Assessment, FileError> {
        let project = Project::of_mesh(&input.located.mesh)?;
        let Some(saved) = input.saved()? else {
            let profiles = input.located.stored.as_ref().map_or(&[][..], |stored| &stored.manifest.selection.profiles);
            self.platform.map(|name| project.platform(name, profiles)).transpose().in_file(&input.located.mesh)?;
            return Ok(Assessment::Stale(None, vec![Fault::never_baked()]));
        };
        let mut faults = crate::staleness(&saved, self.quality, hashes);
        if faults.is_empty()
            && let Some((built, bounds)) = saved.manifest.built_from.as_ref().zip(saved.manifest.bounds.as_ref())
        {
            let mut plan = self.plan(input, built.source, bounds.radius)?;
            // The chain is not stale, so compare with its recorded platform: a cap that it never reaches may have
            // changed.
            if let Some((asked, baked_for)) = plan.tuning.platform.as_mut().zip(saved.manifest.platform())
                && asked.name == baked_for.name
            {
                asked.clone_from(baked_for);
            }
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
            let is_complete =
                all.iter().enumerate().all(|(index, (_, assessment))| place(assessment) == Some([index, count]));
            all.retain(|(input, _)| split.includes(&input.manifest_path));
            return (count > 0 && is_complete).then_some(all);
        }
        Some(all)
    }
}

/// A line for each setting that differs, by its key in the manifest.
fn changed_keys(before: &Tuning, after: &Tuning) -> Vec<String> {
    let [old, new] = [before, after].map(choices::values);
    let line = |key: &String| {
        let [from, to] = [&old, &new].map(|values| values.get(key).map_or("default".to_owned(), ToString::to_string));
        format!("{}: {from} -> {to}", key.split_once('.').map_or(key.as_str(), |(_, name)| name))
    };
    choices::differing(before, after).iter().map(line).collect()
}
