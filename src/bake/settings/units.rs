//! How large the asset really is, and which way is up. Level files stay in the source's own units and axes.

use glam::{DAffine3, DQuat, DVec3};
use lodscope_base::geometry::Aabb;
use lodscope_base::human;
use lodscope_base::json::UnknownKeys;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Plausible sizes, from a coin to a large building. A file outside this range is more likely to be in other units.
const LIKELY_SIZE_M: std::ops::RangeInclusive<f64> = 0.005..=150.0;
/// A town or a landscape: its height is under the first figure times its width, and it may be up to the second figure
/// wide, in metres.
const SPREAD_OUT: (f64, f64) = (0.2, 50_000.0);
const USUAL_SIZE_M: f64 = 2.0;
const OTHER_UNITS: [(&str, f64); 4] =
    [("centimetres", 0.01), ("millimetres", 0.001), ("hundreds of metres", 100.0), ("kilometres", 1000.0)];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum UpAxis {
    #[default]
    Y,
    Z,
}

/// The source's unit scale and up axis. They change labels and views, and never a level file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Units {
    pub metres_per_unit: f64,
    pub up: UpAxis,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Units {
    fn default() -> Self {
        Self { metres_per_unit: 1.0, up: UpAxis::Y, unknown: UnknownKeys::new() }
    }
}

impl From<UpAxis> for lodscope_reduce::billboard::Hemisphere {
    fn from(up: UpAxis) -> Self {
        match up {
            UpAxis::Y => Self::Y,
            UpAxis::Z => Self::Z,
        }
    }
}

impl Units {
    /// Stands the asset up in a world where Y is up.
    pub fn upright(&self) -> DQuat {
        DQuat::from_rotation_x(if self.up == UpAxis::Z { -std::f64::consts::FRAC_PI_2 } else { 0.0 })
    }

    /// The transform that scales the asset to metres and stands it upright.
    pub fn world_from_asset(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(DVec3::splat(self.metres_per_unit), self.upright(), DVec3::ZERO)
    }

    /// Width, height and depth, in the asset's units.
    pub fn size(&self, aabb: Aabb) -> DVec3 {
        let size = aabb.size();
        if self.up == UpAxis::Z { DVec3::new(size.x, size.z, size.y) } else { size }
    }

    /// The asset's height, in its own units. For a flat asset, the longest side.
    pub fn height(&self, aabb: Aabb) -> f64 {
        let size = self.size(aabb);
        if size.y > size.max_element() * 1e-6 { size.y } else { size.max_element().max(1e-12) }
    }

    pub fn set_height(&mut self, aabb: Aabb, metres: f64) {
        self.metres_per_unit = metres / self.height(aabb);
    }

    /// A length in the asset's units, as people write it.
    pub fn length(&self, units: f64) -> String {
        human::length(units * self.metres_per_unit)
    }

    /// The unit that the file is more likely in, as its name and its length in metres. None if the size is plausible,
    /// or the scale has been set.
    pub fn likely_unit(&self, aabb: Aabb) -> Option<(&'static str, f64)> {
        let size = self.size(aabb);
        let longest = size.max_element();
        let is_land = size.y < SPREAD_OUT.0 * size.x.min(size.z) && (1.0..SPREAD_OUT.1).contains(&longest);
        let oddness = |unit: &(&str, f64)| (longest * unit.1 / USUAL_SIZE_M).ln().abs();
        let is_unlikely = self.metres_per_unit == 1.0 && longest > 0.0 && !is_land && !LIKELY_SIZE_M.contains(&longest);
        OTHER_UNITS.into_iter().min_by(|a, b| oddness(a).total_cmp(&oddness(b))).filter(|_| is_unlikely)
    }

    /// Whether the asset seems to rest on the plane Z = 0, and would stand on end and half under the ground with Y up.
    pub fn is_likely_z_up(&self, aabb: Aabb) -> bool {
        let size = aabb.size();
        let rests_on_z = aabb.min.z.abs() < 0.05 * size.z;
        let is_sunk = aabb.min.y < -0.15 * size.y;
        let is_on_end = size.y > 1.5 * size.z && size.x > size.z;
        self.up == UpAxis::Y && is_sunk && is_on_end && (rests_on_z || self.likely_unit(aabb).is_some())
    }

    pub fn size_warning(&self, aabb: Aabb) -> Option<String> {
        let ((unit, metres), height) = (self.likely_unit(aabb)?, self.height(aabb));
        let [units, as_read, likely] = [human::number(height), self.length(height), human::length(height * metres)];
        Some(format!(
            "It is {units} units tall, which is read as {as_read}. In {unit} it would be {likely}. If so, set its real height"
        ))
    }
}
