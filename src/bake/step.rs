//! All that one level depends on.

use lodscope_reduce::simplify::SimplifyOptions;

use super::level::Goal;
use crate::settings::{Cuts, Technique};

/// The settings for a level's new textures.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct MapSettings {
    pub width_px: Option<u32>,
    pub most_px: Option<u32>,
    pub adds_occlusion: bool,
}

/// One entry of `bake.levels`, once it has been decided how it is made.
#[derive(Clone, PartialEq)]
pub(crate) struct Step {
    /// Never `auto`.
    pub technique: Technique,
    pub goal: Goal,
    pub options: SimplifyOptions,
    /// The level's own cuts, those of the finer levels, and those that `auto` chose.
    pub cuts: Cuts,
    pub maps: MapSettings,
    /// Limits cards to one draw call, since cards that `auto` chose may not have more than a reduced level would.
    pub has_one_draw: bool,
    /// The level continues from the reduced level before it.
    pub is_chained: bool,
}

impl Step {
    /// A reduction with nothing decided but its options.
    pub(super) fn of_options(options: SimplifyOptions) -> Self {
        Self {
            technique: Technique::Reduce,
            goal: Goal::Triangles(0),
            options,
            cuts: Cuts::default(),
            maps: MapSettings::default(),
            has_one_draw: false,
            is_chained: false,
        }
    }
}
