//! The scene file, `*.scene.json`.

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};
use lodscope_bake::settings;
use lodscope_bake::settings::Profile;
use lodscope_base::error::{Invalid, ensure, require_range};
use lodscope_base::json::UnknownKeys;
use lodscope_base::random::random;
use lodscope_base::{files, json};
use lodscope_store::manifest::{schema_of, spelling};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::grouping::Grouping;
use super::path::FARTHEST;
use super::{CameraPath, FindingKind};

pub const SUFFIX: &str = ".scene.json";
const VERSION: u64 = 1;
pub const MAX_OBJECTS: usize = 1_000_000;
const MAX_PATHS: usize = 256;
const SCALE: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

pub fn is_scene(path: &Path) -> bool {
    files::name(path).to_lowercase().ends_with(SUFFIX)
}

/// A lodscope scene. Paths are relative to this file. Lengths are in metres, with Y up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scene {
    pub version: u64,
    pub objects: Objects,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scatters: Vec<Scatter>,
    /// glTF or CSV files with more objects. They are read each time, so a new export counts at once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub layouts: Vec<String>,
    pub paths: Vec<CameraPath>,
    pub selection: Overrides,
    /// Extra screens. Each path is replayed on the main screen and on each of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<Profile>,
    #[serde(skip_serializing_if = "Grouping::is_default")]
    pub hlod: Grouping,
    pub passes: Passes,
    pub budget: Budget,
    pub limits: Limits,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waiver>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            version: VERSION,
            objects: Default::default(),
            scatters: Default::default(),
            layouts: Default::default(),
            paths: Default::default(),
            selection: Default::default(),
            profiles: Default::default(),
            hlod: Default::default(),
            passes: Default::default(),
            budget: Default::default(),
            limits: Default::default(),
            waivers: Default::default(),
            unknown: Default::default(),
        }
    }
}

/// The scene's objects. The list is shared, so that a large scene is quick to copy and to compare.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Objects(pub Arc<Vec<Object>>);

impl PartialEq for Objects {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Object {
    /// A manifest, or the mesh beside one.
    pub asset: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<[f64; 4]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[f64; 3]>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Object {
    pub fn new(asset: String, position: DVec3, rotation: DQuat, scale: DVec3) -> Self {
        Self {
            asset,
            name: None,
            position: position.into(),
            rotation: Some(rotation.into()),
            scale: Some(scale.into()),
            unknown: UnknownKeys::new(),
        }
    }

    pub(crate) fn world_from_object(&self) -> DAffine3 {
        let rotation = self.rotation.map_or(DQuat::IDENTITY, |quaternion| DQuat::from_array(quaternion).normalize());
        DAffine3::from_scale_rotation_translation(
            self.scale.map_or(DVec3::ONE, DVec3::from),
            rotation,
            self.position.into(),
        )
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        ensure!(!self.asset.trim().is_empty(), "its asset is empty");
        for &at in self.position.iter() {
            require_range("a coordinate of its position", at, -FARTHEST..=FARTHEST)?;
        }
        ensure!(
            self.rotation.is_none_or(|quaternion| DQuat::from_array(quaternion).length_squared().is_normal()),
            "its rotation is no quaternion: none is [0, 0, 0, 1]"
        );
        self.scale
            .iter()
            .try_for_each(|&scale| require_range("its largest scale", DVec3::from(scale).abs().max_element(), SCALE))
    }
}

/// Copies of an asset, scattered over a horizontal rectangle. The same seed gives the same places.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scatter {
    pub asset: String,
    pub count: usize,
    pub seed: u32,
    pub center: [f64; 3],
    /// The rectangle's size along X and Z.
    pub size: [f64; 2],
    /// The smallest and the largest scale of a copy.
    pub scale: [f64; 2],
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Scatter {
    fn default() -> Self {
        Self {
            asset: String::new(),
            count: 200,
            seed: 1,
            center: [0.0; 3],
            size: [100.0; 2],
            scale: [1.0; 2],
            unknown: UnknownKeys::new(),
        }
    }
}

impl Scatter {
    pub(crate) fn transforms(&self) -> impl Iterator<Item = DAffine3> {
        (0..self.count as u64).map(|index| {
            let [x, z, turn, size] = [0, 1, 2, 3].map(|draw| random(u64::from(self.seed) << 32 | index << 2 | draw));
            let position =
                DVec3::from(self.center) + DVec3::new((x - 0.5) * self.size[0], 0.0, (z - 0.5) * self.size[1]);
            let scale = DVec3::splat(self.scale[0] + (self.scale[1] - self.scale[0]) * size);
            DAffine3::from_scale_rotation_translation(
                scale,
                DQuat::from_rotation_y(turn * std::f64::consts::TAU),
                position,
            )
        })
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_range("its count", self.count, 0..=MAX_OBJECTS)?;
        for &side in self.size.iter() {
            require_range("a side of its size", side, 0.0..=FARTHEST)?;
        }
        for &scale in self.scale.iter() {
            require_range("its scale", scale, SCALE)?;
        }
        Object::new(self.asset.clone(), self.center.into(), DQuat::IDENTITY, DVec3::ONE).validate()
    }
}

/// Overrides of the assets' selection settings. An omitted screen setting is the first asset's, and any other omitted
/// setting is each asset's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Overrides {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fov_y_deg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixel_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hysteresis: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fade_s: Option<f64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// The passes whose triangles are counted beside the main view's. Each selects by error, with no hysteresis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Passes {
    pub shadow_pixel_error: f64,
    /// Objects within this distance of the eye cast a shadow, in view or not.
    pub shadow_distance: f64,
    pub reflection_pixel_error: f64,
    /// The height of a horizontal mirror, such as water.
    pub reflection_height: f64,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Passes {
    fn default() -> Self {
        Self {
            shadow_pixel_error: lodscope_store::export::SHADOW_PIXEL_ERROR,
            shadow_distance: 50.0,
            reflection_pixel_error: 8.0,
            reflection_height: 0.0,
            unknown: UnknownKeys::new(),
        }
    }
}

/// The budget for the main view of any one frame, after frustum culling.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triangles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw_calls: Option<u64>,
    /// The texture memory of the whole scene: every level and every group, uncompressed and with mipmaps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texture_bytes: Option<u64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// The largest error allowed in view, as a multiple of its tolerance.
    pub error_factor: f64,
    /// The most switch reversals allowed in view, for one asset in one run.
    pub reversals: u64,
    /// The most switches in view in one frame. More are allowed while they are under a tenth of the objects in view.
    pub pops_per_frame: u32,
    /// The share of a run's switches that one band of distances may hold.
    pub bunched_share: f64,
    /// The fraction by which a figure may exceed the baseline's.
    pub regression: f64,
    /// The kinds of finding that fail. The others are warnings. A stale bake always fails.
    pub failing: Vec<FindingKind>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for Limits {
    fn default() -> Self {
        let failing = vec![
            FindingKind::ErrorOverTolerance,
            FindingKind::Flicker,
            FindingKind::OverBudget,
            FindingKind::Regression,
            FindingKind::VisiblePop,
        ];
        Self {
            error_factor: 1.0,
            reversals: 0,
            pops_per_frame: 20,
            bunched_share: 0.5,
            regression: 0.05,
            failing,
            unknown: UnknownKeys::new(),
        }
    }
}

/// Excuses the findings of one kind. Each of `asset`, `path` and `profile` that is given narrows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    pub kind: FindingKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asset: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(default)]
    pub reason: String,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Scene {
    /// The scene, and a warning for each key that looks like a misspelling.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Vec<String>), Invalid> {
        let text = files::text(bytes);
        let raw = json::versioned(&text, VERSION, "a scene is a JSON object, with \"objects\" and \"paths\"")?;
        let warnings = spelling::likely_misspellings(&raw, &Self::schema());
        let checked = |scene: Self| scene.validate().map(|()| scene);
        let scene = json::read(&raw).and_then(checked).map_err(|cause| json::with_line(&text, cause));
        Ok((scene.map_err(|cause| cause.with_hints(&warnings))?, warnings))
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    pub fn schema() -> Value {
        schema_of::<Self>()
    }

    /// A copy for saving in another folder, with its relative paths adjusted.
    pub fn moved(&self, from: &Path, to: &Path) -> Self {
        let mut moved = self.clone();
        let objects = Arc::make_mut(&mut moved.objects.0).iter_mut().map(|object| &mut object.asset);
        let others = moved
            .scatters
            .iter_mut()
            .map(|scatter| &mut scatter.asset)
            .chain(moved.waivers.iter_mut().flat_map(|waiver| &mut waiver.asset));
        let mut known = foldhash::HashMap::default();
        for reference in objects.chain(others).chain(&mut moved.layouts) {
            reference.clone_from(
                known.entry(reference.clone()).or_insert_with(|| files::relative(to, &files::resolve(from, reference))),
            );
        }
        moved
    }

    /// Fails for a misspelt or misplaced key of a budget, a limit or a waiver, which would otherwise be silently
    /// ignored.
    pub fn require_known_gates(&self) -> Result<(), Invalid> {
        const BUDGET: [&str; 3] = ["triangles", "draw_calls", "texture_bytes"];
        const LIMITS: [&str; 6] =
            ["error_factor", "reversals", "pops_per_frame", "bunched_share", "regression", "failing"];
        let misplaced = [&["budget", "limits"][..], &BUDGET, &LIMITS].concat();
        let paths = self.paths.iter().enumerate().map(|(index, path)| (format!("paths[{index}]."), &path.unknown));
        let profiles =
            self.profiles.iter().enumerate().map(|(index, profile)| (format!("profiles[{index}]."), &profile.unknown));
        let sections =
            [("", &self.unknown), ("selection.", &self.selection.unknown), ("passes.", &self.passes.unknown)];
        for (place, unknown) in
            sections.map(|(place, keys)| (place.to_owned(), keys)).into_iter().chain(paths).chain(profiles)
        {
            spelling::refuse_lookalikes(&place, unknown, &misplaced)?;
        }
        spelling::refuse_in_gate("budget.", &self.budget.unknown, &BUDGET)?;
        spelling::refuse_in_gate("limits.", &self.limits.unknown, &LIMITS)?;
        for (index, waiver) in self.waivers.iter().enumerate() {
            let place = format!("waivers[{index}].");
            spelling::refuse_lookalikes(&place, &waiver.unknown, &["asset", "path", "profile"])?;
            // A waiver whose narrowing key is ignored would excuse every finding of its kind.
            const NARROWING: [&str; 9] =
                ["object", "mesh", "manifest", "prop", "camera", "run", "screen", "device", "level"];
            if let Some(key) =
                waiver.unknown.keys().find(|key| NARROWING.iter().any(|word| key.to_lowercase().starts_with(word)))
            {
                return Err(lodscope_base::error::invalid!(
                    "\"{place}{key}\" is not a setting, so the waiver would excuse more. Use asset, path or profile."
                ));
            }
        }
        Ok(())
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        fn each<T>(key: &str, items: &[T], validate: impl Fn(&T) -> Result<(), Invalid>) -> Result<(), Invalid> {
            items.iter().enumerate().try_for_each(|(index, item)| {
                validate(item).map_err(|cause| cause.within(format_args!("{key}[{index}]")))
            })
        }
        let Self { objects, scatters, paths, selection, passes, limits, .. } = self;
        each("objects", &objects.0, Object::validate)?;
        each("scatters", scatters, Scatter::validate)?;
        require_range(
            "the number of objects",
            objects.0.len() + scatters.iter().map(|scatter| scatter.count).sum::<usize>(),
            0..=MAX_OBJECTS,
        )?;
        require_range("the number of paths", paths.len(), 0..=MAX_PATHS)?;
        self.hlod.validate()?;
        each("paths", paths, CameraPath::validate)?;
        let Profile { pixel_error, fov_y_deg, resolution, .. } = Profile::default();
        Profile::validate_screen(
            "selection",
            selection.pixel_error.unwrap_or(pixel_error),
            selection.fov_y_deg.unwrap_or(fov_y_deg),
            selection.resolution.unwrap_or(resolution),
        )?;
        require_range("selection.hysteresis", selection.hysteresis.unwrap_or(0.0), settings::HYSTERESIS)?;
        require_range("selection.fade_s", selection.fade_s.unwrap_or(0.0), settings::FADE_S)?;
        Profile::validate_all("profiles", &self.profiles)?;
        require_range("passes.shadow_pixel_error", passes.shadow_pixel_error, settings::PIXEL_ERROR)?;
        require_range("passes.reflection_pixel_error", passes.reflection_pixel_error, settings::PIXEL_ERROR)?;
        require_range("passes.shadow_distance", passes.shadow_distance, 0.0..=FARTHEST)?;
        require_range("limits.error_factor", limits.error_factor, 0.01..=1000.0)?;
        require_range("limits.bunched_share", limits.bunched_share, 0.0..=1.0)?;
        require_range("limits.regression", limits.regression, 0.0..=1000.0)
    }
}
