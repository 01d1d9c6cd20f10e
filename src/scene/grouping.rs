//! What a scene says of how its objects are grouped.

use std::collections::{BTreeMap, BTreeSet};

use lodscope_base::error::{Invalid, ensure, require_range};
use lodscope_base::json::UnknownKeys;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const CELL_SIZE: std::ops::RangeInclusive<f64> = 0.01..=1e6;

/// How objects are grouped for proxies. An object is named by its name, or as `rock #7` if it has none. An asset's name
/// stands for all its objects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grouping {
    /// The side length of the smallest cells. If absent, it is chosen so that a cell holds about a hundred objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell_size: Option<f64>,
    /// Objects that are in no group.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub apart: BTreeSet<String>,
    /// Groups that are made by hand, each with its objects.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, BTreeSet<String>>,
    /// Cells that are split in four, by the names of their groups.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub split: BTreeSet<String>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Grouping {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        self.cell_size.map_or(Ok(()), |size| require_range("hlod.cell_size", size, CELL_SIZE))?;
        ensure!(self.groups.keys().all(|name| !name.trim().is_empty()), "a group of hlod.groups has no name");
        Ok(())
    }
}
