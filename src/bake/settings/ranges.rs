//! The values that each setting may have.

use std::ops::RangeInclusive;

pub const RATIO: RangeInclusive<f64> = 0.000_01..=1.0;

pub(crate) const ERROR: RangeInclusive<f64> = 1e-12..=1e12;

pub const PART_WEIGHT: RangeInclusive<f64> = 0.1..=10.0;

pub const FEATURE_ANGLE_DEG: RangeInclusive<f64> = 0.0..=180.0;

pub const SEAM_PENALTY: RangeInclusive<f64> = 0.0..=1_000_000.0;

pub const PIXEL_ERROR: RangeInclusive<f64> = 0.01..=1000.0;

pub const HYSTERESIS: RangeInclusive<f64> = 0.0..=1.0;

pub const FADE_S: RangeInclusive<f64> = 0.0..=2.0;

pub const FOV_Y_DEG: RangeInclusive<f64> = 0.1..=179.0;

pub const RESOLUTION_PX: RangeInclusive<u32> = 1..=65_536;

pub const ATTRIBUTE_WEIGHT: RangeInclusive<f64> = 0.0..=100.0;

pub const PROTECT_WEIGHT: RangeInclusive<f64> = 1.0..=30.0;

pub const INFLUENCES: RangeInclusive<usize> = 1..=16;

pub const BONES: RangeInclusive<usize> = 1..=65_536;

pub const LOD_BIAS: RangeInclusive<f64> = 0.01..=100.0;

pub const SCREEN_COVERAGE: RangeInclusive<f64> = 0.000_01..=100.0;

pub const DISTANCE: RangeInclusive<f64> = 1e-12..=1e24;

pub const MAX_DABS: usize = 20_000;

pub const MAX_PROFILES: usize = 32;

pub(super) const METRES_PER_UNIT: RangeInclusive<f64> = 1e-12..=1e12;

pub const SCREEN_PX: RangeInclusive<u32> = 4..=1600;

/// Powers of two only.
pub const TEXTURE_PX: RangeInclusive<u32> = 32..=4096;
/// The most planned levels. With the source, that is as many levels as Unity and Unreal take.
pub const MOST_PLANNED: usize = 7;
pub const PLANNED_RATIO: RangeInclusive<f64> = 0.1..=2.0;
