//! Levels that are valid, but that an artist would want to look at again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Chain, Source};
use crate::select::Selector;

/// A level that keeps more than this of the triangles, draw calls and bytes of the one before it saves little.
const LITTLE_SAVED: f64 = 0.75;
/// Of the source's silhouettes.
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

impl Chain {
    /// For each level after the source. `selector` is this chain's.
    pub fn flags(&self, source: &Source, selector: &Selector) -> Vec<Vec<Flag>> {
        let mut before = [source.counts.triangles, source.counts.draw_calls, source.bytes];
        let of_level = |(level, index): (&std::sync::Arc<super::Level>, usize)| {
            let costs = [level.counts.triangles, level.counts.draw_calls, level.bytes];
            let saves_little = costs
                .iter()
                .zip(std::mem::replace(&mut before, costs))
                .all(|(&own, before)| own as f64 > before as f64 * LITTLE_SAVED);
            let flags = [
                (Flag::SavesLittle, saves_little),
                (Flag::NeverSelected, !selector.is_ever_selected(index)),
                (Flag::Shrinks, level.measured().is_some_and(|measured| measured.coverage < SHRUNK_COVERAGE)),
            ];
            flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).collect()
        };
        self.levels().zip(1..).map(of_level).collect()
    }
}
