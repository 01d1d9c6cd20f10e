//! The values that each setting may have.

use std::ops::RangeInclusive;

pub(crate) const RATIO: RangeInclusive<f64> = 0.000_01..=1.0;

pub(crate) const ERROR: RangeInclusive<f64> = 1e-12..=1e12;

pub(crate) const PART_WEIGHT: RangeInclusive<f64> = 0.1..=10.0;

pub(crate) const FEATURE_ANGLE_DEG: RangeInclusive<f64> = 0.0..=180.0;

pub(crate) const SEAM_PENALTY: RangeInclusive<f64> = 0.0..=1_000_000.0;

pub(crate) const PIXEL_ERROR: RangeInclusive<f64> = 0.01..=1000.0;

pub(crate) const HYSTERESIS: RangeInclusive<f64> = 0.0..=1.0;

pub(crate) const FOV_Y_DEG: RangeInclusive<f64> = 0.1..=179.0;

pub(crate) const RESOLUTION_PX: RangeInclusive<u32> = 1..=65_536;

pub(crate) const ATTRIBUTE_WEIGHT: RangeInclusive<f64> = 0.0..=100.0;

pub(crate) const PROTECT_WEIGHT: RangeInclusive<f64> = 1.0..=30.0;

pub(crate) const INFLUENCES: RangeInclusive<usize> = 1..=16;

pub(crate) const BONES: RangeInclusive<usize> = 1..=65_536;

pub(crate) const LOD_BIAS: RangeInclusive<f64> = 0.01..=100.0;

pub(crate) const SCREEN_COVERAGE: RangeInclusive<f64> = 0.000_01..=100.0;

pub(crate) const DISTANCE: RangeInclusive<f64> = 1e-12..=1e24;

pub(crate) const MAX_DABS: usize = 20_000;

pub(crate) const MAX_PROFILES: usize = 32;

pub(super) const METRES_PER_UNIT: RangeInclusive<f64> = 1e-12..=1e12;

pub(crate) const SCREEN_PX: RangeInclusive<u32> = 4..=1600;

/// Powers of two only.
pub(crate) const TEXTURE_PX: RangeInclusive<u32> = 32..=4096;
