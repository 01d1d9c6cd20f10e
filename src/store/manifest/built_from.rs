//! What a bake records of its inputs, so that a later run can tell by hashing alone whether anything has changed.

use glam::DVec3;
use lodscope_base::geometry::Aabb;
use lodscope_base::json::UnknownKeys;
use lodscope_formats::{Fingerprint, Import, Lookup};
use lodscope_reduce::simplify::Quality;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BuiltFrom {
    /// The BLAKE3 hash of the source and its side files.
    pub source_hash: String,
    /// The BLAKE3 hash of `bake`.
    pub settings_hash: String,
    /// The BLAKE3 hash of `selection` and `units`.
    pub selection_hash: String,
    /// The BLAKE3 hash of the figures and distances that the bake recorded.
    pub results_hash: String,
    /// The BLAKE3 hash of the lists of files that the bake recorded.
    pub files_hash: String,
    pub quality: Quality,
    pub tool: String,
    pub simplifier: String,
    pub source: SourceFacts,
    /// The buffers, material libraries and textures that the source names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub side_files: Vec<Lookup>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hand_made: Vec<HandMade>,
    /// The bake's warnings. A run that skips the chain repeats them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// The facts about the source that defaults and flags depend on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SourceFacts {
    /// The size of the source's bounding box.
    pub size: [f64; 3],
    /// The number of coarser levels that the artist put in the file.
    pub levels: usize,
    /// For a top-level prop: its place among the file's props from 0, and their number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prop: Option<[usize; 2]>,
    /// Whether the source has a skin or an animation clip.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub can_move: bool,
}

impl SourceFacts {
    pub(crate) fn of(import: &Import, aabb: Aabb) -> Self {
        Self {
            size: aabb.size().into(),
            levels: import.artist_levels.len(),
            prop: import.prop_place,
            can_move: import.asset.can_move(),
        }
    }

    /// A box of the source's size, at the origin.
    pub fn aabb(&self) -> Aabb {
        Aabb::around([DVec3::ZERO, self.size.into()])
    }
}

/// A hand-made level, with its side files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandMade {
    pub file: String,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
}

/// Where a chain in an output folder came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutputOf {
    /// The manifest that has the chain's settings, or that would have them once the asset is tuned.
    pub manifest: String,
    /// The BLAKE3 hash of the settings in `manifest`. Absent if there were none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings_hash: Option<String>,
    /// Whether the limits came from `manifest`. If not, they are the output's own, and are kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub took_limits: bool,
    /// Set if a whole folder was baked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<Mirror>,
}

/// An output folder has a chain for each source in the folder that was baked, in the same subfolders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mirror {
    /// The folder that was baked.
    pub folder: String,
    /// How many subfolders down from the output folder the manifest lies.
    pub depth: usize,
}
