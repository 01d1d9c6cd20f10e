//! A device that the chain is also judged on.

use lodscope_base::error::{Invalid, require_range};
use lodscope_base::json::UnknownKeys;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FOV_Y_DEG, LOD_BIAS, MAX_PROFILES, PIXEL_ERROR, RESOLUTION_PX};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    /// Width and height, in pixels.
    pub resolution: [u32; 2],
    pub fov_y_deg: f64,
    /// Selects levels by the height that the view spans, and not by distance.
    pub orthographic: bool,
    /// The largest error that may be seen, in pixels.
    pub pixel_error: f64,
    /// Multiplies every switch distance. Over 1 keeps detail longer.
    pub lod_bias: f64,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "Custom".to_owned(),
            resolution: [1920, 1080],
            fov_y_deg: 60.0,
            orthographic: false,
            pixel_error: 2.0,
            lod_bias: 1.0,
            unknown: UnknownKeys::new(),
        }
    }
}

impl Profile {
    /// Checks a screen's ranges. `key` is the screen's path in its file, for messages.
    pub fn validate_screen(key: &str, pixel_error: f64, fov_y_deg: f64, resolution: [u32; 2]) -> Result<(), Invalid> {
        require_range(&format!("{key}.pixel_error"), pixel_error, PIXEL_ERROR)?;
        require_range(&format!("{key}.fov_y_deg"), fov_y_deg, FOV_Y_DEG)?;
        resolution
            .iter()
            .try_for_each(|&side| require_range(&format!("a side of {key}.resolution"), side, RESOLUTION_PX))
    }

    pub fn validate_all(key: &str, profiles: &[Self]) -> Result<(), Invalid> {
        require_range(&format!("the number of {key}"), profiles.len(), 0..=MAX_PROFILES)?;
        profiles.iter().enumerate().try_for_each(|(index, profile)| {
            Self::validate_screen(
                &format!("{key}[{index}]"),
                profile.pixel_error,
                profile.fov_y_deg,
                profile.resolution,
            )?;
            require_range(&format!("{key}[{index}].lod_bias"), profile.lod_bias, LOD_BIAS)
        })
    }

    pub fn built_in() -> [Self; 5] {
        let named = |name: &str| Self { name: name.to_owned(), ..Self::default() };
        [
            // A phone's pixels are small, and its triangles costly.
            Self { resolution: [2532, 1170], pixel_error: 4.0, ..named("Phone") },
            named("1080p"),
            Self { resolution: [3840, 2160], ..named("4K") },
            Self { fov_y_deg: 10.0, ..named("Scoped view") },
            Self { orthographic: true, ..named("Orthographic") },
        ]
    }
}
