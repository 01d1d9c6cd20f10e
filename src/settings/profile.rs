//! A device that the chain is also judged on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Unknown;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    /// Width and height, in pixels.
    pub resolution: [u32; 2],
    pub fov_y_deg: f64,
    /// Levels then go by the height that the view spans, and not by distance.
    pub orthographic: bool,
    /// The largest error that may be seen, in pixels.
    pub pixel_error: f64,
    /// Multiplies every switch distance. Over 1 keeps detail longer.
    pub lod_bias: f64,
    #[serde(flatten)]
    pub unknown: Unknown,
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
            unknown: Unknown::new(),
        }
    }
}

impl Profile {
    pub fn built_in() -> [Self; 5] {
        let named = |name: &str| Self { name: name.to_owned(), ..Self::default() };
        [
            // Its pixels are small, and its triangles dear.
            Self { resolution: [2532, 1170], pixel_error: 4.0, ..named("Phone") },
            named("1080p"),
            Self { resolution: [3840, 2160], ..named("4K") },
            Self { fov_y_deg: 10.0, ..named("Scoped view") },
            Self { orthographic: true, ..named("Orthographic") },
        ]
    }
}
