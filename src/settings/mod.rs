//! What the artist chooses, with its defaults and limits. The window, the command line and the manifest share them.

mod request;
mod units;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use request::{LevelRequest, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use units::{Units, UpAxis};

use crate::asset::{Asset, MAX_LEVELS};
use crate::error::{Invalid, ensure};
use crate::formats::{Import, LevelFormat};
use crate::select::{Lens, Selector, Tolerance};
use crate::simplify::{NodeRule, Rules};

pub const RATIO: RangeInclusive<f64> = 0.000_01..=1.0;
pub const ERROR: RangeInclusive<f64> = 1e-12..=1e12;
pub const PART_WEIGHT: RangeInclusive<f64> = 0.1..=10.0;
pub const FEATURE_ANGLE_DEG: RangeInclusive<f64> = 0.0..=180.0;
pub const SEAM_PENALTY: RangeInclusive<f64> = 0.0..=1_000_000.0;
pub const PIXEL_ERROR: RangeInclusive<f64> = 0.01..=1000.0;
pub const HYSTERESIS: RangeInclusive<f64> = 0.0..=1.0;
pub const FOV_Y_DEG: RangeInclusive<f64> = 0.1..=179.0;
pub const RESOLUTION_PX: RangeInclusive<u32> = 1..=65_536;

const METRES_PER_UNIT: RangeInclusive<f64> = 1e-12..=1e12;
/// The shares of the screen's height below which the levels of an Auto chain are good.
const AUTO_SHARES: [f64; 4] = [0.5, 0.25, 0.12, 0.05];

/// Keys that this version does not know. They survive a save.
pub type Unknown = Map<String, Value>;

/// Everything that the artist chooses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    pub bake: BakeSettings,
    pub selection: SelectionSettings,
    pub units: Units,
}

/// How the levels are made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BakeSettings {
    /// The levels after the source. Neighbours whose targets are of one kind are baked from fine to coarse.
    pub levels: Vec<LevelRequest>,
    /// The angle between faces above which an edge is a crease, and is dear to remove.
    pub feature_angle_deg: f64,
    /// How much more it costs to move a UV seam or a material border than open surface. Up to 1, no more.
    pub seam_penalty: f64,
    /// No level has fewer triangles.
    pub min_triangles: usize,
    /// Makes each level from the one before, not from the source.
    pub chained: bool,
    /// Keeps every vertex on an open edge, so that tiles stay sealed to their neighbours.
    pub lock_border: bool,
    pub format: LevelFormat,
    /// By node name. Each entry holds for the nodes below it too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, PartSettings>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PartSettings {
    /// How many times over its errors count when triangles are shared out.
    pub weight: f64,
    /// Excludes it from simplifying: it keeps all its triangles.
    pub exclude: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Default for PartSettings {
    fn default() -> Self {
        Self { weight: 1.0, exclude: false, unknown: Unknown::new() }
    }
}

impl Default for BakeSettings {
    fn default() -> Self {
        Self {
            levels: [0.5, 0.25, 0.1, 0.03].map(|ratio| Target::Ratio(ratio).into()).into(),
            feature_angle_deg: 40.0,
            seam_penalty: 100.0,
            min_triangles: 64,
            chained: true,
            lock_border: false,
            format: LevelFormat::Glb,
            parts: BTreeMap::new(),
            unknown: Unknown::new(),
        }
    }
}

impl BakeSettings {
    pub fn targets(&self) -> Vec<Target> {
        self.levels.iter().map(LevelRequest::target).collect()
    }

    /// Keeps whatever else the entries hold.
    pub fn set_targets(&mut self, targets: Vec<Target>) {
        self.levels.resize(targets.len(), LevelRequest::default());
        self.levels.iter_mut().zip(targets).for_each(|(level, target)| level.set_target(target));
    }

    pub fn rules(&self, asset: &Asset) -> Rules {
        let mut nodes = vec![NodeRule::default(); if self.parts.is_empty() { 0 } else { asset.hierarchy().len() }];
        for &(node, parent) in asset.hierarchy().iter().take(nodes.len()) {
            let above = parent.map_or_else(NodeRule::default, |parent| nodes[parent]);
            let own = self.parts.get(asset.label(node));
            nodes[node] = own.map_or(above, |own| NodeRule {
                weight: own.weight as f32,
                is_excluded: own.exclude || above.is_excluded,
            });
        }
        let Self { feature_angle_deg, seam_penalty, lock_border, min_triangles, .. } = *self;
        Rules { feature_angle_deg, seam_penalty: seam_penalty.max(1.0), lock_border, min_triangles, nodes }
    }

    /// What these settings would lose of a mesh, or name in it in vain.
    pub fn warnings(&self, import: &Import) -> Vec<String> {
        let is_a_node =
            |name: &&String| (0..import.asset.hierarchy().len()).any(|node| import.asset.label(node) == *name);
        let unknown = self
            .parts
            .keys()
            .filter(|name| !is_a_node(name) && import.node.is_none())
            .map(|name| format!("There is no node \"{name}\", so its settings have no effect."));
        let unused = (1..=import.artist_levels.len()).map(Target::InSource).filter(|own| !self.targets().contains(own));
        self.format
            .losses(&import.asset)
            .into_iter()
            .chain(unknown)
            .chain(unused.map(|own| format!("The chain does not use {own}.")))
            .collect()
    }

    /// Of the settings that have an effect.
    pub fn hash(&self) -> String {
        let mut known = Self { unknown: Unknown::new(), ..self.clone() };
        known.levels.iter_mut().for_each(|level| level.unknown.clear());
        known.parts.values_mut().for_each(|part| part.unknown.clear());
        crate::files::hash(serde_json::json!(known).to_string().as_bytes())
    }
}

/// When levels are switched. Changing these never needs a new bake.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SelectionSettings {
    /// The largest error that may be seen, in pixels.
    pub pixel_error: f64,
    /// How much farther than needed a level takes over, as a fraction, so that it does not flicker back.
    pub hysteresis: f64,
    pub fov_y_deg: f64,
    /// Width and height, in pixels.
    pub resolution: [u32; 2],
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Default for SelectionSettings {
    fn default() -> Self {
        Self { pixel_error: 2.0, hysteresis: 0.15, fov_y_deg: 60.0, resolution: [1920, 1080], unknown: Unknown::new() }
    }
}

impl SelectionSettings {
    fn lens(&self) -> Lens {
        Lens { fov_y_rad: self.fov_y_deg.to_radians(), height_px: self.resolution[1].into() }
    }

    /// The share of the screen's height below which an error is within the tolerance.
    pub fn coverage_at(&self, error: f64, radius: f64) -> f64 {
        self.selector([error], radius).switches()[1].screen_coverage
    }

    /// The error that reaches the tolerance where the asset spans this share of the screen's height.
    pub fn error_at(&self, coverage: f64, radius: f64) -> f64 {
        let lens = self.lens();
        // Through a very wide lens, even a camera that touches the asset may see it smaller than that.
        let gap = (lens.coverage(radius, 1.0) / coverage - radius).max(radius * coverage.recip() / 50.0);
        format!("{:.4e}", gap * self.pixel_error / lens.px_per_unit()).parse().unwrap_or_default()
    }

    pub fn auto_targets(&self, radius: f64) -> Vec<Target> {
        AUTO_SHARES.map(|share| Target::Error(self.error_at(share, radius))).into()
    }

    /// `errors` has one entry for each level after the source.
    pub fn selector(&self, errors: impl IntoIterator<Item = f64>, radius: f64) -> Selector {
        Selector::new(
            errors,
            radius,
            self.lens(),
            Tolerance { error_px: self.pixel_error, hysteresis: self.hysteresis },
        )
    }
}

fn check<T: PartialOrd + std::fmt::Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Invalid> {
    ensure!(range.contains(&value), "{key} is {value}, and must be from {} to {}", range.start(), range.end());
    Ok(())
}

/// Whether fixed targets have given a first level that only appears when the asset is small.
pub fn suggests_auto_chain(bake: &BakeSettings, first_coverage: f64) -> bool {
    first_coverage < 0.1 && matches!(bake.targets().first(), Some(Target::Ratio(_) | Target::Triangles(_)))
}

impl Tuning {
    /// Rewrites the path of every hand-made level. They are absolute in memory, and relative in a manifest.
    pub fn with_files(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        for level in &mut self.bake.levels {
            if let Target::File(path) = level.target() {
                level.set_target(Target::File(rewrite(&path)));
            }
        }
        self
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let Self { bake, selection, units } = self;
        check("the number of bake.levels", bake.levels.len(), 0..=MAX_LEVELS)?;
        for (index, level) in bake.levels.iter().enumerate() {
            level.validate(&format!("bake.levels[{index}]"))?;
        }
        for (name, part) in &bake.parts {
            check(&format!("bake.parts.{name}.weight"), part.weight, PART_WEIGHT)?;
        }
        check("units.metres_per_unit", units.metres_per_unit, METRES_PER_UNIT)?;
        check("bake.feature_angle_deg", bake.feature_angle_deg, FEATURE_ANGLE_DEG)?;
        check("bake.seam_penalty", bake.seam_penalty, SEAM_PENALTY)?;
        check("bake.min_triangles", bake.min_triangles, 0..=crate::asset::MAX_TRIANGLES)?;
        check("selection.pixel_error", selection.pixel_error, PIXEL_ERROR)?;
        check("selection.hysteresis", selection.hysteresis, HYSTERESIS)?;
        check("selection.fov_y_deg", selection.fov_y_deg, FOV_Y_DEG)?;
        selection.resolution.iter().try_for_each(|&side| check("a side of selection.resolution", side, RESOLUTION_PX))
    }
}
