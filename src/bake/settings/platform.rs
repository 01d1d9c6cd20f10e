//! A device that a game ships on: its screen, and what its build may hold.

use lodscope_asset::MAX_TRIANGLES;
use lodscope_base::error::{Invalid, ensure, require_range};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LOD_BIAS, Limit, Profile, SelectionSettings};

const MAX_TEXTURE_PX: std::ops::RangeInclusive<u32> = 16..=16_384;

/// A platform that assets ship on. Screen settings that it omits are taken from each asset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Platform {
    pub name: String,
    /// Width and height, in pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fov_y_deg: Option<f64>,
    /// The largest error that may be seen, in pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixel_error: Option<f64>,
    /// Multiplies every switch distance. Over 1 keeps detail longer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lod_bias: Option<f64>,
    /// Makes a review select levels by the height that the view spans, and not by distance.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub orthographic: bool,
    /// The most triangles of an asset's first level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_triangles: Option<usize>,
    /// The largest width or height of any texture, including the source's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_texture_px: Option<u32>,
    /// Geometry is quantised and compressed with meshopt, and textures are KTX2.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compress: bool,
    /// The limits that `check` applies to each of the platform's chains.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    #[serde(skip_serializing_if = "LibraryBudget::is_empty")]
    pub budget: LibraryBudget,
    /// The folder for the platform's chains without `--out`, relative to the project file. By default `.lodscope/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out: Option<String>,
}

/// The budget that `audit` applies to all the assets together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LibraryBudget {
    /// The most GPU memory for the meshes and textures of all levels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// The largest total size of the assets' files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<u64>,
}

impl LibraryBudget {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The part of a platform that changes levels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Caps {
    pub max_triangles: Option<usize>,
    pub max_texture_px: Option<u32>,
    pub compress: bool,
}

impl Caps {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub(crate) fn allows(self, triangles: usize) -> bool {
        self.max_triangles.is_none_or(|most| triangles <= most)
    }
}

/// A profile in a manifest or a scene is a platform with only a screen.
impl From<&Profile> for Platform {
    fn from(profile: &Profile) -> Self {
        Self {
            name: profile.name.clone(),
            resolution: Some(profile.resolution),
            fov_y_deg: Some(profile.fov_y_deg),
            pixel_error: Some(profile.pixel_error),
            lod_bias: Some(profile.lod_bias),
            orthographic: profile.orthographic,
            ..Self::default()
        }
    }
}

impl Platform {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.trim().to_lowercase()
    }

    pub fn caps(&self) -> Caps {
        Caps { max_triangles: self.max_triangles, max_texture_px: self.max_texture_px, compress: self.compress }
    }

    /// Overrides an asset's screen settings with those that the platform sets.
    pub fn apply_to(&self, selection: &mut SelectionSettings) {
        selection.resolution = self.resolution.unwrap_or(selection.resolution);
        selection.fov_y_deg = self.fov_y_deg.unwrap_or(selection.fov_y_deg);
        selection.pixel_error = self.pixel_error.unwrap_or(selection.pixel_error);
        selection.lod_bias = self.lod_bias.unwrap_or(selection.lod_bias);
    }

    /// The platform's screen, with the values of `base` for those that it does not set.
    pub fn screen(&self, base: &Profile) -> Profile {
        Profile {
            name: self.name.clone(),
            resolution: self.resolution.unwrap_or(base.resolution),
            fov_y_deg: self.fov_y_deg.unwrap_or(base.fov_y_deg),
            pixel_error: self.pixel_error.unwrap_or(base.pixel_error),
            lod_bias: self.lod_bias.unwrap_or(base.lod_bias),
            orthographic: self.orthographic,
            ..Profile::default()
        }
    }

    /// The platform without the fields that do not affect a bake.
    pub fn for_baking(&self) -> Self {
        Self { orthographic: false, limits: Vec::new(), budget: LibraryBudget::default(), out: None, ..self.clone() }
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let key = format!("platforms.{}", self.name);
        let is_plain = |letter: char| letter.is_alphanumeric() || " _-+".contains(letter);
        ensure!(
            (1..=60).contains(&self.name.trim().len()) && self.name.chars().all(is_plain),
            "the platform \"{}\" needs a name of up to 60 letters, digits, spaces, \"-\", \"+\" and \"_\"",
            self.name
        );
        let screen = self.screen(&Profile::default());
        Profile::validate_screen(&key, screen.pixel_error, screen.fov_y_deg, screen.resolution)?;
        require_range(&format!("{key}.lod_bias"), screen.lod_bias, LOD_BIAS)?;
        if let Some(most) = self.max_triangles {
            require_range(&format!("{key}.max_triangles"), most, 1..=MAX_TRIANGLES)?;
        }
        self.max_texture_px.map_or(Ok(()), |most| require_range(&format!("{key}.max_texture_px"), most, MAX_TEXTURE_PX))
    }
}
