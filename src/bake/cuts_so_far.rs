//! The cuts of a chain, which add up from level to level.

use lodscope_base::error::Invalid;
use lodscope_reduce::simplify::SimplifyOptions;

use super::rig::RigBudget;
use super::source::Source;
use crate::settings::{BakeSettings, Cuts};

#[derive(Clone)]
pub(super) struct CutsSoFar {
    pub cuts: Cuts,
    rig_budget: RigBudget,
}

impl CutsSoFar {
    pub(super) fn new(source: &Source, settings: &BakeSettings) -> Self {
        let merge_skinned = settings.merge_skinned && !source.rig.bones.is_empty();
        Self { cuts: Cuts { merge_skinned, ..Cuts::default() }, rig_budget: RigBudget::default() }
    }

    /// Adds the cuts of an entry of `settings.levels`, and returns the entry's simplifier options.
    pub(super) fn add(&mut self, source: &Source, settings: &BakeSettings, request: usize) -> SimplifyOptions {
        self.cuts.add(&settings.levels[request]);
        let options = settings.of_level(request).options(source.asset(), &self.cuts.drop_parts);
        if self.cuts.merge_parts || self.cuts.merge_skinned {
            self.cuts.kept_apart = options.kept_apart();
        }
        options
    }

    /// Adds the bones and morph targets that an entry drops. `error` estimates the error that its level will have.
    pub(super) fn add_rig(
        &mut self,
        source: &Source,
        (settings, request): (&BakeSettings, usize),
        error: impl FnOnce() -> f64,
    ) -> Result<(), Invalid> {
        if !source.has_poses() {
            return Ok(());
        }
        let level_settings = settings.of_level(request);
        self.rig_budget.add(&settings.levels[request], &level_settings, error);
        source.cut_rig(&self.rig_budget, &level_settings, &mut self.cuts)
    }
}
