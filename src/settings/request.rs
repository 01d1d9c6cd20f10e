//! One entry of `bake.levels`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AttributeWeights, BILLBOARD_PLANES, BILLBOARD_PX, ERROR, ErrorMetric, INFLUENCES, PartSettings, RATIO, Unknown,
    check,
};
use crate::asset::{MAX_LEVELS, MAX_TRIANGLES};
use crate::error::{Invalid, ensure};
use crate::formats::LevelFormat;
use crate::{files, human};

/// What a level is to be.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Ratio(f64),
    Triangles(usize),
    Error(f64),
    File(PathBuf),
    InSource(usize),
    Billboard(Billboard),
}

/// Pictures of the source, on upright planes that cross and one that lies level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Billboard {
    /// The upright ones.
    pub planes: usize,
    /// The width and height of each picture.
    pub size_px: u32,
}

impl Default for Billboard {
    fn default() -> Self {
        Self { planes: 3, size_px: 128 }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ratio(ratio) => f.write_str(&human::percent(*ratio)),
            Self::Triangles(count) => f.write_str(&human::counted(*count, "triangle", "triangles")),
            Self::Error(error) => write!(f, "error {}", human::number(*error)),
            Self::File(path) => f.write_str(&files::name(path)),
            Self::InSource(number) => write!(f, "the source's LOD {number}"),
            Self::Billboard(_) => f.write_str("billboards"),
        }
    }
}

/// What a level goes without, besides triangles.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cuts {
    pub drop_parts: BTreeSet<String>,
    pub merge_parts: bool,
    pub drop_normal_maps: bool,
    pub max_influences: Option<usize>,
}

impl Cuts {
    /// A cut holds for every coarser level too: what came back farther away would pop twice.
    pub fn add(&mut self, level: &LevelRequest) {
        self.drop_parts.extend(level.drop_parts.iter().cloned());
        self.merge_parts |= level.merge_parts;
        self.drop_normal_maps |= level.drop_normal_maps;
        self.max_influences = self.max_influences.into_iter().chain(level.max_influences).min();
    }
}

/// It has exactly one of `ratio`, `triangles`, `error`, `file`, `source_level` and `billboard`. A key that `bake` has too overrides that for this level.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LevelRequest {
    /// The share of the source's triangles to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    ratio: Option<f64>,
    /// The most triangles to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    triangles: Option<usize>,
    /// The largest error, in the source's units. The level has as few triangles as that allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<f64>,
    /// A hand-made mesh. It is measured, and never written to.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<PathBuf>,
    /// One of the levels that the source file itself holds, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    source_level: Option<usize>,
    /// Crossed billboards, for the last level only. They are always selected by their appearance error.
    #[serde(skip_serializing_if = "Option::is_none")]
    billboard: Option<Billboard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature_angle_deg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seam_penalty: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_triangles: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chained: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock_border: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<LevelFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_metric: Option<ErrorMetric>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute_weights: Option<AttributeWeights>,
    /// Overrides `protect.weight`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protect_weight: Option<f64>,
    /// Each entry overrides the one of its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, PartSettings>,
    /// Nodes that draw nothing from this level on, nor do those below them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub drop_parts: BTreeSet<String>,
    /// From this level on, parts that never move share one draw call for each material.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merge_parts: bool,
    /// From this level on, there are no normal maps and no tangents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_normal_maps: bool,
    /// From this level on, no vertex follows more joints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_influences: Option<usize>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl From<Target> for LevelRequest {
    fn from(target: Target) -> Self {
        let mut request = Self::default();
        request.set_target(target);
        request
    }
}

impl LevelRequest {
    fn targets(&self) -> impl Iterator<Item = Target> {
        let Self { ratio, triangles, error, source_level, .. } = *self;
        let all = [
            ratio.map(Target::Ratio),
            triangles.map(Target::Triangles),
            error.map(Target::Error),
            self.file.clone().map(Target::File),
            source_level.map(Target::InSource),
            self.billboard.map(Target::Billboard),
        ];
        all.into_iter().flatten()
    }

    pub fn target(&self) -> Target {
        self.targets().next().unwrap_or(Target::Ratio(1.0))
    }

    pub fn is_billboard(&self) -> bool {
        self.billboard.is_some()
    }

    /// Its own, without those of finer levels.
    pub fn cuts(&self) -> Cuts {
        let mut cuts = Cuts::default();
        cuts.add(self);
        cuts
    }

    /// With no override and no cut.
    pub fn plain(&self) -> Self {
        Self { unknown: self.unknown.clone(), ..self.target().into() }
    }

    pub fn set_target(&mut self, target: Target) {
        (self.ratio, self.triangles, self.error, self.file, self.source_level, self.billboard) = Default::default();
        match target {
            Target::Ratio(ratio) => self.ratio = Some(ratio),
            Target::Triangles(count) => self.triangles = Some(count),
            Target::Error(error) => self.error = Some(error),
            Target::File(path) => self.file = Some(path),
            Target::InSource(number) => self.source_level = Some(number),
            Target::Billboard(billboard) => self.billboard = Some(billboard),
        }
    }

    /// `key` is its place in the manifest.
    pub(super) fn validate(&self, key: &str) -> Result<(), Invalid> {
        ensure!(
            self.targets().count() == 1,
            "{key} needs exactly one of ratio, triangles, error, file, source_level and billboard"
        );
        self.max_influences.iter().try_for_each(|&most| check(&format!("{key}.max_influences"), most, INFLUENCES))?;
        match self.target() {
            Target::Ratio(ratio) => check(&format!("{key}.ratio"), ratio, RATIO),
            Target::Triangles(count) => check(&format!("{key}.triangles"), count, 1..=MAX_TRIANGLES),
            Target::Error(error) => check(&format!("{key}.error"), error, ERROR),
            Target::InSource(number) => check(&format!("{key}.source_level"), number, 1..=MAX_LEVELS),
            Target::Billboard(Billboard { planes, size_px }) => {
                check(&format!("{key}.billboard.planes"), planes, BILLBOARD_PLANES)?;
                check(&format!("{key}.billboard.size_px"), size_px, BILLBOARD_PX)
            }
            Target::File(_) => Ok(()),
        }
    }
}
