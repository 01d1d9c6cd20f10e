//! All that one level depends on.

use lodscope_reduce::simplify::SimplifyOptions;

use super::level::Goal;
use crate::settings::{Cuts, Technique};

/// One entry of `bake.levels`, once it has been decided how it is made.
#[derive(Clone, PartialEq)]
pub(crate) struct Step {
    /// Never `auto`.
    pub technique: Technique,
    pub goal: Goal,
    pub options: SimplifyOptions,
    /// Its own, those of the finer levels, and those that `auto` has chosen.
    pub cuts: Cuts,
    pub texture_px: Option<u32>,
    /// Cards that `auto` has chosen may not have more draw calls than a reduced level would.
    pub has_one_draw: bool,
    /// It goes on from the reduced level before it.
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
            texture_px: None,
            has_one_draw: false,
            is_chained: false,
        }
    }
}
