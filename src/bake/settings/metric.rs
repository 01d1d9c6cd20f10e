//! Which error a level is selected by.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which error a level is selected by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ErrorMetric {
    /// The largest of the level's visible, posed and appearance errors
    #[default]
    Worst,
    /// The level's appearance error alone, for leaf cards, where surface distance says little
    Appearance,
}
