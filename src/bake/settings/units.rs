//! How large the asset really is, and which way is up. Level files stay in the source's own units and axes.

use glam::{DAffine3, DQuat, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::geometry::Aabb;
use crate::base::human;
use crate::base::json::UnknownKeys;

/// From a coin to a large ship. Outside that, a file is more often in other units than really that size.
const LIKELY_SIZE_M: std::ops::RangeInclusive<f64> = 0.005..=500.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum UpAxis {
    #[default]
    Y,
    Z,
}

/// What the source's numbers mean. It changes labels and views, and never a level file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Units {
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

impl From<UpAxis> for crate::reduce::billboard::Hemisphere {
    fn from(up: UpAxis) -> Self {
        match up {
            UpAxis::Y => Self::Y,
            UpAxis::Z => Self::Z,
        }
    }
}

impl Units {
    /// Stands the asset up in a world where Y is up.
    pub(crate) fn upright(&self) -> DQuat {
        DQuat::from_rotation_x(if self.up == UpAxis::Z { -std::f64::consts::FRAC_PI_2 } else { 0.0 })
    }

    /// To metres, upright.
    pub(crate) fn world_from_asset(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(DVec3::splat(self.metres_per_unit), self.upright(), DVec3::ZERO)
    }

    /// Width, height and depth, in the asset's units.
    pub(crate) fn size(&self, aabb: Aabb) -> DVec3 {
        let size = aabb.size();
        if self.up == UpAxis::Z { DVec3::new(size.x, size.z, size.y) } else { size }
    }

    /// A flat thing has no height, so its longest side stands in.
    pub(crate) fn height(&self, aabb: Aabb) -> f64 {
        let size = self.size(aabb);
        if size.y > size.max_element() * 1e-6 { size.y } else { size.max_element().max(1e-12) }
    }

    pub(crate) fn set_height(&mut self, aabb: Aabb, metres: f64) {
        self.metres_per_unit = metres / self.height(aabb);
    }

    /// A length in the asset's units, as people write it.
    pub(crate) fn length(&self, units: f64) -> String {
        human::length(units * self.metres_per_unit)
    }

    /// Only until somebody has said how large it is.
    pub(crate) fn size_warning(&self, aabb: Aabb) -> Option<String> {
        let is_unlikely =
            self.metres_per_unit == 1.0 && aabb.diagonal() > 0.0 && !LIKELY_SIZE_M.contains(&aabb.size().max_element());
        let height = self.height(aabb);
        is_unlikely.then(|| {
            format!(
                "It is {} units tall, which is read as {}. If that is wrong, set its real height",
                human::number(height),
                self.length(height)
            )
        })
    }
}
