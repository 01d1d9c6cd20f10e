//! What the artist chooses, with its defaults and limits. The window, the command line and the manifest share them.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Invalid, ensure};
use crate::formats::LevelFormat;
use crate::select::{Lens, Selector, Tolerance};
use crate::simplify::Rules;

pub const MAX_LEVELS: usize = 12;
pub const RATIO: RangeInclusive<f64> = 0.000_01..=1.0;
pub const FEATURE_ANGLE_DEG: RangeInclusive<f64> = 0.0..=180.0;
pub const SEAM_PENALTY: RangeInclusive<f64> = 0.0..=1_000_000.0;
pub const PIXEL_ERROR: RangeInclusive<f64> = 0.01..=1000.0;
pub const HYSTERESIS: RangeInclusive<f64> = 0.0..=1.0;
pub const FOV_Y_DEG: RangeInclusive<f64> = 0.1..=179.0;
pub const RESOLUTION_PX: RangeInclusive<u32> = 1..=65_536;

/// Keys that this version does not know. They survive a save.
pub type Unknown = Map<String, Value>;

/// Everything that the artist chooses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    pub bake: BakeSettings,
    pub selection: SelectionSettings,
}

/// How the levels are made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BakeSettings {
    /// The levels after the source. They are baked from the finest to the coarsest, whatever their order here.
    pub levels: Vec<LevelRequest>,
    /// The angle between faces above which an edge is a crease, and is dear to remove.
    pub feature_angle_deg: f64,
    /// How much more it costs to move a UV seam or a material border than open surface. Up to 1, no more.
    pub seam_penalty: f64,
    /// No level has fewer triangles.
    pub min_triangles: usize,
    /// Makes each level from the one before, not from the source.
    pub chained: bool,
    /// Keeps every vertex on an open edge, so that tiles stay sealed to their neighbours.
    pub lock_border: bool,
    pub format: LevelFormat,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LevelRequest {
    /// The share of the source's triangles to keep.
    pub ratio: f64,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl LevelRequest {
    pub fn ratio(ratio: f64) -> Self {
        Self { ratio, unknown: Unknown::new() }
    }
}

impl Default for BakeSettings {
    fn default() -> Self {
        Self {
            levels: [0.5, 0.25, 0.1, 0.03].map(LevelRequest::ratio).into(),
            feature_angle_deg: 40.0,
            seam_penalty: 100.0,
            min_triangles: 64,
            chained: true,
            lock_border: false,
            format: LevelFormat::Glb,
            unknown: Unknown::new(),
        }
    }
}

impl BakeSettings {
    pub fn rules(&self) -> Rules {
        let Self { feature_angle_deg, seam_penalty, lock_border, min_triangles, .. } = *self;
        Rules { feature_angle_deg, seam_penalty: seam_penalty.max(1.0), lock_border, min_triangles }
    }

    /// Of the settings that have an effect.
    pub fn hash(&self) -> String {
        let mut known = Self { unknown: Unknown::new(), ..self.clone() };
        known.levels.iter_mut().for_each(|level| level.unknown.clear());
        crate::files::hash(serde_json::json!(known).to_string().as_bytes())
    }
}

/// When levels are switched. Changing these never needs a new bake.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SelectionSettings {
    /// The largest error that may be seen, in pixels.
    pub pixel_error: f64,
    /// How much farther than needed a level takes over, as a fraction, so that it does not flicker back.
    pub hysteresis: f64,
    pub fov_y_deg: f64,
    /// Width and height, in pixels.
    pub resolution: [u32; 2],
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Default for SelectionSettings {
    fn default() -> Self {
        Self { pixel_error: 2.0, hysteresis: 0.15, fov_y_deg: 60.0, resolution: [1920, 1080], unknown: Unknown::new() }
    }
}

impl SelectionSettings {
    /// `errors` has one entry for each level after the source.
    pub fn selector(&self, errors: impl IntoIterator<Item = f64>, radius: f64) -> Selector {
        let lens = Lens { fov_y_rad: self.fov_y_deg.to_radians(), height_px: self.resolution[1].into() };
        Selector::new(errors, radius, lens, Tolerance { error_px: self.pixel_error, hysteresis: self.hysteresis })
    }
}

fn check<T: PartialOrd + std::fmt::Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Invalid> {
    ensure!(range.contains(&value), "{key} is {value}, and must be from {} to {}", range.start(), range.end());
    Ok(())
}

impl Tuning {
    pub fn validate(&self) -> Result<(), Invalid> {
        let Self { bake, selection } = self;
        check("the number of bake.levels", bake.levels.len(), 0..=MAX_LEVELS)?;
        for (index, level) in bake.levels.iter().enumerate() {
            check(&format!("bake.levels[{index}].ratio"), level.ratio, RATIO)?;
        }
        check("bake.feature_angle_deg", bake.feature_angle_deg, FEATURE_ANGLE_DEG)?;
        check("bake.seam_penalty", bake.seam_penalty, SEAM_PENALTY)?;
        check("bake.min_triangles", bake.min_triangles, 0..=crate::asset::MAX_TRIANGLES)?;
        check("selection.pixel_error", selection.pixel_error, PIXEL_ERROR)?;
        check("selection.hysteresis", selection.hysteresis, HYSTERESIS)?;
        check("selection.fov_y_deg", selection.fov_y_deg, FOV_Y_DEG)?;
        selection.resolution.iter().try_for_each(|&side| check("a side of selection.resolution", side, RESOLUTION_PX))
    }
}
