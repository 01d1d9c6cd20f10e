//! The kinds of finding, which a scene can name in its limits and waivers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    StaleBake,
    ErrorOverTolerance,
    Flicker,
    OverBudget,
    MassPop,
    BunchedSwitches,
    UnusedLevel,
    /// A figure is worse than the baseline's.
    Regression,
    VisiblePop,
}

impl FindingKind {
    pub const ALL: [Self; 9] = [
        Self::StaleBake,
        Self::ErrorOverTolerance,
        Self::Flicker,
        Self::OverBudget,
        Self::MassPop,
        Self::BunchedSwitches,
        Self::UnusedLevel,
        Self::Regression,
        Self::VisiblePop,
    ];

    pub fn title(self) -> &'static str {
        [
            "Stale or missing bake",
            "Error over tolerance",
            "Flicker",
            "Over budget",
            "Many pops at once",
            "Bunched switches",
            "Level never used",
            "Worse than the baseline",
            "Visible pop",
        ][self as usize]
    }
}
