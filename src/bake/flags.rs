//! Levels that are valid, but that an artist would want to look at again.

use std::sync::Arc;

use lodscope_measure::select::Selector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::saves_enough;
use super::{Chain, Level, Source};
use crate::settings::Cuts;

/// A level is flagged as shrinking if its silhouette area is under this share of the source's.
const SHRUNK_COVERAGE: f64 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    SavesLittle,
    NeverSelected,
    Shrinks,
}

impl Flag {
    /// Completes a sentence that begins with the level's name.
    pub fn text(self) -> &'static str {
        match self {
            Self::SavesLittle => "saves under a quarter on the level before it: lower its target, or remove it",
            Self::NeverSelected => "is never selected, since the next level or the cull starts as near: remove it",
            Self::Shrinks => "visibly shrinks, to under 90% of the source's silhouette: give it more triangles",
        }
    }
}

/// The flags of each level after the source. `selector` must be the chain's.
pub fn flags(chain: &Chain, source: &Source, selector: &Selector) -> Vec<Vec<Flag>> {
    let mut before = source.counts;
    let mut cuts = Cuts::default();
    let of_level = |(level, index): (&Arc<Level>, usize)| {
        let saves_little =
            !saves_enough(level.counts, before) && level.cuts == cuts && !(index == 1 && chain.ships_without_source);
        before = level.counts;
        cuts = level.cuts.clone();
        let flags = [
            (Flag::SavesLittle, saves_little),
            (Flag::NeverSelected, !selector.is_ever_selected(index)),
            (Flag::Shrinks, level.measured().is_some_and(|measured| measured.coverage < SHRUNK_COVERAGE)),
        ];
        flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).collect()
    };
    chain.levels().zip(1..).map(of_level).collect()
}
