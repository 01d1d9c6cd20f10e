//! What a manifest records of the levels and their files.

use lodscope_bake::settings::{ErrorMetric, Origin, Platform, SelectionSettings};
use lodscope_bake::{Flag, MissedTarget};
use lodscope_base::json::UnknownKeys;
use lodscope_reduce::simplify::Quality;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The source's bounding sphere, which every level shares. Distances are to its centre.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Bounds {
    pub center: [f64; 3],
    pub radius: f64,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LevelRecord {
    pub file: String,
    /// How the level was made. Absent for the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// For a hand-made level that lodscope has written to an output folder: the artist's own file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<String>,
    /// The quality at which the level was baked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Quality>,
    /// The entry of `bake.levels` that asked for the level. Absent for the source, and for a platform's first level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<usize>,
    /// The BLAKE3 hash of the level's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    pub triangles: usize,
    pub vertices: usize,
    pub draw_calls: usize,
    /// The memory of the level's vertices and indices.
    pub bytes: usize,
    /// The GPU memory of the level's own textures, with mipmaps. A shared texture counts for the first level that has
    /// it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texture_bytes: Option<usize>,
    /// The number of joints that have weight. Absent if the source has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bones: Option<usize>,
    /// An upper bound on the two-way Hausdorff distance to the source.
    pub surface_error: f64,
    /// An upper bound on the distance to the source, from the faces that can be seen from outside. Absent for the
    /// source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visible_error: Option<f64>,
    /// The point at which `visible_error` is largest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_at: Option<[f64; 3]>,
    /// The visible error over the sampled animation poses and each morph target, for a source that has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub posed_error: Option<f64>,
    /// The bounding diameter, divided by the largest size in pixels at which the level looks like the source.
    pub appearance_error: f64,
    /// How `error` is found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_metric: Option<ErrorMetric>,
    /// The error that the level is selected by. It is never less than the previous level's.
    pub error: f64,
    /// Nearer than this, the level gives way to the one before it.
    pub refine_distance: f64,
    /// Beyond this, the level replaces the one before it.
    pub coarsen_distance: f64,
    /// The bounding diameter over the screen's height, at `refine_distance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screen_coverage: Option<f64>,
    /// The FLIP score of the switch from the level before it, at `refine_distance`: from 0 for no change to 1. Absent if
    /// nothing switches to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flip: Option<f64>,
    /// The area of the level's silhouettes, as a share of the source's.
    pub coverage: f64,
    /// The mean number of the level's faces on each pixel that it covers.
    pub overdraw: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<MissedTarget>,
    /// Why the level was made this way, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The level's error on screen at `refine_distance`, where that was set by hand and lies outside the bounding
    /// sphere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_px: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl LevelRecord {
    /// The memory of the level's mesh, and of the textures that it is the first to use.
    pub fn memory_bytes(&self) -> usize {
        self.bytes + self.texture_bytes.unwrap_or(0)
    }
}

/// The two distances of a switch. For an orthographic profile, both are heights that the view spans.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct SwitchRecord {
    pub refine_distance: f64,
    pub coarsen_distance: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ProfileSwitches {
    pub name: String,
    /// One switch for each of the manifest's `levels`.
    pub levels: Vec<SwitchRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cull: Option<SwitchRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WrittenFile {
    pub file: String,
    pub hash: String,
}

/// The platform that a chain was baked for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct PlatformRecord {
    #[serde(flatten)]
    pub platform: Platform,
    /// The longest side of any texture of the source or of a level. A cap above that has no effect.
    largest_texture_px: u32,
    /// What the platform has replaced in `selection`.
    tuned: TunedScreen,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct TunedScreen {
    resolution: [u32; 2],
    fov_y_deg: f64,
    pixel_error: f64,
    lod_bias: f64,
    replace_source: bool,
}

impl PlatformRecord {
    pub(crate) fn new(platform: &Platform, tuned: &SelectionSettings, largest_texture_px: u32) -> Self {
        let SelectionSettings { resolution, fov_y_deg, pixel_error, lod_bias, replace_source, .. } = *tuned;
        let tuned = TunedScreen { resolution, fov_y_deg, pixel_error, lod_bias, replace_source };
        Self { platform: platform.for_baking(), largest_texture_px, tuned }
    }

    pub(super) fn restore(&self, selection: &mut SelectionSettings) {
        let TunedScreen { resolution, fov_y_deg, pixel_error, lod_bias, replace_source } = self.tuned;
        *selection =
            SelectionSettings { resolution, fov_y_deg, pixel_error, lod_bias, replace_source, ..selection.clone() };
    }

    /// Whether a bake for `other` would give the same levels and switches. A cap that is not reached makes no
    /// difference.
    pub(crate) fn serves(&self, other: &Platform, source_triangles: usize) -> bool {
        let effect = |platform: &Platform| Platform {
            max_triangles: platform.max_triangles.filter(|&most| most < source_triangles),
            max_texture_px: platform.max_texture_px.filter(|&most| most / 2 < self.largest_texture_px),
            ..platform.for_baking()
        };
        effect(&self.platform) == effect(other)
    }
}
