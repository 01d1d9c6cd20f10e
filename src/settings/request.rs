//! One entry of `bake.levels`.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ERROR, RATIO, Unknown, check};
use crate::asset::{MAX_LEVELS, MAX_TRIANGLES};
use crate::error::{Invalid, ensure};
use crate::{files, human};

/// What a level is to be.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Ratio(f64),
    Triangles(usize),
    Error(f64),
    File(PathBuf),
    InSource(usize),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ratio(ratio) => f.write_str(&human::percent(*ratio)),
            Self::Triangles(count) => f.write_str(&human::counted(*count, "triangle", "triangles")),
            Self::Error(error) => write!(f, "error {}", human::number(*error)),
            Self::File(path) => f.write_str(&files::name(path)),
            Self::InSource(number) => write!(f, "the source's LOD {number}"),
        }
    }
}

/// It has exactly one of `ratio`, `triangles`, `error`, `file` and `source_level`.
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
        ];
        all.into_iter().flatten()
    }

    pub fn target(&self) -> Target {
        self.targets().next().unwrap_or(Target::Ratio(1.0))
    }

    pub fn set_target(&mut self, target: Target) {
        (self.ratio, self.triangles, self.error, self.file, self.source_level) = Default::default();
        match target {
            Target::Ratio(ratio) => self.ratio = Some(ratio),
            Target::Triangles(count) => self.triangles = Some(count),
            Target::Error(error) => self.error = Some(error),
            Target::File(path) => self.file = Some(path),
            Target::InSource(number) => self.source_level = Some(number),
        }
    }

    /// `key` is its place in the manifest.
    pub(super) fn validate(&self, key: &str) -> Result<(), Invalid> {
        ensure!(
            self.targets().count() == 1,
            "{key} needs exactly one of ratio, triangles, error, file and source_level"
        );
        match self.target() {
            Target::Ratio(ratio) => check(&format!("{key}.ratio"), ratio, RATIO),
            Target::Triangles(count) => check(&format!("{key}.triangles"), count, 1..=MAX_TRIANGLES),
            Target::Error(error) => check(&format!("{key}.error"), error, ERROR),
            Target::InSource(number) => check(&format!("{key}.source_level"), number, 1..=MAX_LEVELS),
            Target::File(_) => Ok(()),
        }
    }
}
