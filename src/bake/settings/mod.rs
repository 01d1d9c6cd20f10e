//! What the artist chooses, with its defaults and limits. The window, the command line and the manifest share them.

mod bake;
mod profile;
mod request;
mod sample;
mod selection;
mod technique;
mod units;
mod weights;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use bake::{BakeSettings, ErrorMetric};
pub use profile::Profile;
pub use request::{Cuts, LevelRequest};
use schemars::JsonSchema;
pub use selection::{SelectionMode, SelectionSettings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use technique::{Origin, Rebuild, Target, Technique};
pub use units::{Units, UpAxis};
pub use weights::{AttributeWeights, PartSettings, Protection};

use crate::asset::MAX_LEVELS;
pub use crate::base::error::require_range as check;
use crate::base::error::{Invalid, ensure};

pub const RATIO: RangeInclusive<f64> = 0.000_01..=1.0;
pub const ERROR: RangeInclusive<f64> = 1e-12..=1e12;
pub const PART_WEIGHT: RangeInclusive<f64> = 0.1..=10.0;
pub const FEATURE_ANGLE_DEG: RangeInclusive<f64> = 0.0..=180.0;
pub const SEAM_PENALTY: RangeInclusive<f64> = 0.0..=1_000_000.0;
pub const PIXEL_ERROR: RangeInclusive<f64> = 0.01..=1000.0;
pub const HYSTERESIS: RangeInclusive<f64> = 0.0..=1.0;
pub const FOV_Y_DEG: RangeInclusive<f64> = 0.1..=179.0;
pub const RESOLUTION_PX: RangeInclusive<u32> = 1..=65_536;
pub const ATTRIBUTE_WEIGHT: RangeInclusive<f64> = 0.0..=100.0;
pub const PROTECT_WEIGHT: RangeInclusive<f64> = 1.0..=30.0;
pub const INFLUENCES: RangeInclusive<usize> = 1..=16;
pub const LOD_BIAS: RangeInclusive<f64> = 0.01..=100.0;
pub const SCREEN_COVERAGE: RangeInclusive<f64> = 0.000_01..=100.0;
pub const DISTANCE: RangeInclusive<f64> = 1e-12..=1e24;
pub const MAX_DABS: usize = 20_000;
pub const MAX_PROFILES: usize = 32;

const METRES_PER_UNIT: RangeInclusive<f64> = 1e-12..=1e12;

/// Keys that this version does not know. They survive a save.
pub type Unknown = Map<String, Value>;

/// Everything that the artist chooses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    pub bake: BakeSettings,
    pub selection: SelectionSettings,
    pub units: Units,
}

/// Whether fixed targets have given a first level that only appears when the asset is small.
pub fn suggests_auto_chain(bake: &BakeSettings, first_coverage: f64) -> bool {
    first_coverage < 0.1
        && matches!(bake.levels.first().and_then(LevelRequest::target), Some(Target::Ratio(_) | Target::Triangles(_)))
}

impl Tuning {
    /// Rewrites the path of every hand-made level. They are absolute in memory, and relative in a manifest.
    pub fn with_files(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        for level in &mut self.bake.levels {
            if let Technique::File(path) = level.technique() {
                level.set_technique(Technique::File(rewrite(&path)));
            }
        }
        self
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let Self { bake, selection, units } = self;
        check("the number of bake.levels", bake.levels.len(), 0..=MAX_LEVELS)?;
        bake.validate("bake")?;
        for (index, level) in bake.levels.iter().enumerate() {
            let key = format!("bake.levels[{index}]");
            level.validate(&key)?;
            ensure!(
                !level.technique().ends_chain() || index + 1 == bake.levels.len(),
                "{key} is {level}, which must be the last level"
            );
            bake.of_level(index).validate(&key)?;
        }
        check("units.metres_per_unit", units.metres_per_unit, METRES_PER_UNIT)?;
        selection.validate()
    }

    /// Its thresholds go with it.
    pub fn remove_level(&mut self, request: usize) {
        self.bake.levels.remove(request);
        for list in [&mut self.selection.screen_coverages, &mut self.selection.distances] {
            list.drain(request.min(list.len())..(request + 1).min(list.len()));
        }
    }
}
