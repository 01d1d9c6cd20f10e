//! What counts for more when triangles are shared out: parts, attributes and painted places.

use lodscope_base::error::{Invalid, require_range};
use lodscope_base::json::UnknownKeys;
use lodscope_reduce::simplify::{ColorChannel, Dab, Mask};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DISTANCE, MAX_DABS};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PartSettings {
    /// Multiplies the part's errors when triangles are shared out. Higher keeps more of its detail.
    pub weight: f64,
    /// Excludes the part from simplification, so that it keeps all its triangles.
    pub exclude: bool,
    /// The game may remove the part, so faces behind it do not count as hidden.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub removable: bool,
    /// The part is never merged with others, so the game can swap it or move it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub apart: bool,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for PartSettings {
    fn default() -> Self {
        Self { weight: 1.0, exclude: false, removable: false, apart: false, unknown: UnknownKeys::new() }
    }
}

/// The weight of each attribute's error, relative to the shape's. Zero ignores the attribute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AttributeWeights {
    pub normal: f64,
    pub uv: f64,
    pub color: f64,
    /// The weight of errors in skins and morph targets.
    pub motion: f64,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for AttributeWeights {
    fn default() -> Self {
        Self::all(1.0)
    }
}

impl AttributeWeights {
    pub(crate) fn all(weight: f64) -> Self {
        Self { normal: weight, uv: weight, color: weight, motion: weight, unknown: UnknownKeys::new() }
    }

    pub fn by_key(&self) -> [(&'static str, f64); 4] {
        [("normal", self.normal), ("uv", self.uv), ("color", self.color), ("motion", self.motion)]
    }
}

/// Places that keep more of their detail.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Protection {
    /// Multiplies errors in the protected places.
    pub weight: f64,
    /// The channel of the vertex colours that is the mask, from 0 for none to 1 for full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vertex_color: Option<ColorChannel>,
    /// The set of vertex colours that holds the `vertex_color` channel.
    pub color_set: u32,
    /// Brush dabs, which are painted over the mask in order.
    pub dabs: Vec<Dab>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Protection {
    fn default() -> Self {
        Self { weight: 5.0, vertex_color: None, color_set: 0, dabs: Vec::new(), unknown: UnknownKeys::new() }
    }
}

impl Protection {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn mask(&self) -> Mask {
        Mask { dabs: self.dabs.clone(), channel: self.vertex_color.map(|channel| (channel, self.color_set)) }
    }

    /// Adds a dab, and keeps the list short: a dab that barely differs from the last is skipped, and dabs that it
    /// covers are removed.
    pub fn paint(&mut self, dab: Dab) {
        // Round to a thousandth of the brush radius, so that the manifest holds short numbers.
        let decimals = (3.0 - dab.radius.log10().floor()).clamp(0.0, 17.0) as usize;
        let round = |value: f64| format!("{value:.decimals$}").parse().unwrap_or(value);
        let dab = Dab { at: dab.at.map(round), radius: round(dab.radius), ..dab };
        let gap = |other: &Dab| glam::DVec3::from(dab.at).distance(other.at.into());
        let is_repeat =
            self.dabs.last().is_some_and(|last| last.erase == dab.erase && gap(last) + dab.radius < last.radius * 1.3);
        if is_repeat {
            return;
        }
        self.dabs.retain(|other| gap(other) + other.radius > dab.radius);
        let erases_something = self.vertex_color.is_some()
            || self.dabs.iter().any(|other| !other.erase && gap(other) < dab.radius + other.radius);
        if self.dabs.len() < MAX_DABS && (!dab.erase || erases_something) {
            self.dabs.push(dab);
        }
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        require_range("the number of bake.protect.dabs", self.dabs.len(), 0..=MAX_DABS)?;
        self.dabs.iter().try_for_each(|dab| require_range("a radius in bake.protect.dabs", dab.radius, DISTANCE))
    }
}
