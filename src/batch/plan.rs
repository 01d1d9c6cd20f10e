//! What an input is to be baked with, and whether it already has been.

use std::path::PathBuf;

use super::Batch;
use crate::bake::Source;
use crate::error::{FileError, InFile};
use crate::formats::{self, Import};
use crate::settings::Tuning;
use crate::store::{self, Destination, Input, Stored};

#[derive(Debug, Clone)]
pub struct Plan {
    pub input: Input,
    pub tuning: Tuning,
    /// A line for each setting that differs from the saved one.
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
    /// Every file that its bake reads, but for the manifest that it writes.
    pub reads: Vec<PathBuf>,
    /// Its manifest, if that is up to date.
    pub fresh: Option<Stored>,
    pub(super) triangles: usize,
}

impl Batch<'_> {
    pub(super) fn destination<'a>(&self, Input { located, destination }: &'a Input) -> Destination<'a> {
        Destination {
            manifest_path: destination,
            basis: located.stored.as_ref(),
            guard_settings: self.out.is_none(),
            overwrite: self.overwrite,
        }
    }

    pub(super) fn plans(&self, input: Input) -> Result<Vec<Result<Plan, FileError>>, FileError> {
        let import = formats::read(&input.located.mesh)?;
        let inputs = if self.split && input.located.node.is_none() {
            input.props(&import.props(), self.out)
        } else {
            vec![Ok(input)]
        };
        let plan = |input: Input| match &input.located.node {
            Some(node) => self.plan(&import.only(Some(node))?, input),
            None => self.plan(&import, input),
        };
        Ok(inputs.into_iter().map(|input| input.and_then(plan)).collect())
    }

    fn plan(&self, import: &Import, input: Input) -> Result<Plan, FileError> {
        // It cannot be up to date, so it can be refused before its vertices are walked.
        if !input.destination.exists() {
            Source::require_memory(import)?;
        }
        let (located, (aabb, bounds)) = (&input.located, Source::extent(import)?);
        let (mut tuning, mut changes, mut warnings) = (located.tuning(import), Vec::new(), located.warnings.clone());
        let mut reads = import.files();
        if let Some(wanted) = self.preset {
            let (preset, about) = store::find_preset(wanted, &located.mesh)?;
            let changed = preset.applied_to(&tuning, bounds.radius).in_file(wanted.as_ref())?;
            (changes, tuning) = (differences(&tuning, &changed), changed);
            warnings.extend(about);
            reads.extend(store::preset_file(wanted, &located.mesh));
        }
        changes.extend((self.retune)(&mut tuning, aabb, bounds.radius));
        tuning.validate().in_file(&located.mesh)?;
        warnings.extend(import.warnings.iter().cloned().chain(tuning.bake.warnings(import)));
        warnings.extend(tuning.units.size_warning(aabb).map(|warning| warning + " with --height."));
        reads.extend(tuning.bake.hand_made_files());

        reads.extend(located.stored.iter().map(|stored| stored.path.clone()).filter(|path| *path != input.destination));
        let fresh = store::up_to_date(import, &tuning, self.quality, &self.destination(&input));
        Ok(Plan { input, tuning, changes, warnings, reads, fresh, triangles: import.asset.counts().triangles })
    }
}

/// A line for each setting that differs, by its key in the manifest.
fn differences(before: &Tuning, after: &Tuning) -> Vec<String> {
    let [before, after] = [before, after].map(|tuning| serde_json::json!(tuning));
    let keys = ["bake", "selection"]
        .into_iter()
        .flat_map(|section| after[section].as_object().into_iter().flatten().map(move |entry| (section, entry)));
    keys.filter(|(section, (key, value))| before[section][key] != **value)
        .map(|(section, (key, value))| format!("{key}: {} -> {value}", before[section][key]))
        .collect()
}
