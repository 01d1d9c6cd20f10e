//! One entry of `bake.levels`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use lodscope_asset::{MAX_LEVELS, MAX_TRIANGLES};
use lodscope_base::error::{Invalid, ensure, require_range};
use lodscope_base::json::UnknownKeys;
use lodscope_formats::LevelFormat;
use lodscope_reduce::billboard::{BillboardOptions, ImpostorOptions};
use lodscope_reduce::rig::{FoldedBones, MorphTarget};
use lodscope_reduce::simplify::SimplifyOptions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AttributeWeights, BONES, ERROR, ErrorMetric, INFLUENCES, LevelKind, MOST_PLANNED, PartSettings, RATIO, Rebuild,
    SCREEN_PX, Target, Technique,
};

/// What a level drops or merges, besides triangles.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cuts {
    pub drop_parts: BTreeSet<String>,
    pub merge_parts: bool,
    pub drop_normal_maps: bool,
    pub max_influences: Option<usize>,
    pub merge_skinned: bool,
    /// The nodes that are not merged. Empty unless something is merged. This field and the next two are worked out for
    /// the asset.
    pub kept_apart: BTreeSet<usize>,
    pub folded_bones: FoldedBones,
    pub dropped_morphs: BTreeSet<MorphTarget>,
    /// Set if flat colours share a palette. Holds the materials that stay out of the palette.
    pub palette_without: Option<BTreeSet<usize>>,
}

impl Cuts {
    /// Adds a level's cuts. They apply to every coarser level too, since anything that came back farther away would pop
    /// twice.
    pub(crate) fn add(&mut self, level: &LevelRequest) {
        self.drop_parts.extend(level.drop_parts.iter().cloned());
        self.merge_parts |= level.merge_parts;
        self.merge_skinned |= level.merge_skinned;
        self.drop_normal_maps |= level.drop_normal_maps;
        self.max_influences = self.max_influences.into_iter().chain(level.max_influences).min();
    }

    /// These cuts with static parts merged, except the parts that `options` keep apart.
    pub(crate) fn merged(&self, options: &SimplifyOptions) -> Self {
        Self { merge_parts: true, kept_apart: options.kept_apart(), ..self.clone() }
    }
}

/// One level of the chain. It has exactly one of `ratio`, `triangles`, `error`, `screen_px`, `planned`, `file`,
/// `source_level`, `billboard` and `impostor`. A key that `bake` also has overrides it for this level.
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
    /// The bounding diameter in pixels at which the level must look right. The level is left out if it is not worth
    /// having.
    #[serde(skip_serializing_if = "Option::is_none")]
    screen_px: Option<u32>,
    /// With `planned` or `screen_px`: the level stays in the chain even where it saves little. The window sets this when you edit a level by hand.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// The number of a level in the asset's automatic plan, counted from 1. Any other target or kind takes precedence.
    #[serde(skip_serializing_if = "Option::is_none")]
    planned: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub technique: Option<Technique>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texture_px: Option<u32>,
    /// A hand-made mesh. It is measured, and never written to.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<PathBuf>,
    /// One of the levels that the source file itself holds, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    source_level: Option<usize>,
    /// Crossed billboards, for the last level only. They are always selected by their appearance error.
    #[serde(skip_serializing_if = "Option::is_none")]
    billboard: Option<BillboardOptions>,
    /// An octahedral impostor, for the last level only. It is always selected by its appearance error.
    #[serde(skip_serializing_if = "Option::is_none")]
    impostor: Option<ImpostorOptions>,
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
    pub keep_hidden: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<LevelFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_metric: Option<ErrorMetric>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attribute_weights: Option<AttributeWeights>,
    /// Overrides `protect.weight`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protect_weight: Option<f64>,
    /// Settings for parts, by node name. Each entry overrides the one of that name in `bake.parts`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, PartSettings>,
    /// The nodes that draw nothing from this level on, along with their descendants.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub drop_parts: BTreeSet<String>,
    /// From this level on, parts that never move share one draw call for each material.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merge_parts: bool,
    /// From this level on, there are no normal maps and no tangents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drop_normal_maps: bool,
    /// The most joints that may move one vertex, from this level on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_influences: Option<usize>,
    /// From this level on, skinned parts and what hangs from their joints share one draw call for each material.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merge_skinned: bool,
    /// The most joints that may have weight, from this level on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bones: Option<usize>,
    /// From this level on, a bone is dropped if that moves no vertex farther than this, in the source's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bone_error: Option<f64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl From<Target> for LevelRequest {
    fn from(target: Target) -> Self {
        let mut request = Self::default();
        request.set_target(target);
        request
    }
}

impl From<LevelKind> for LevelRequest {
    fn from(kind: LevelKind) -> Self {
        let mut request = Self::default();
        request.set_kind(kind);
        request
    }
}

/// Writes the entry's target if it has one, and otherwise its kind.
impl fmt::Display for LevelRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            Some(target) => target.fmt(f),
            None => self.kind().fmt(f),
        }
    }
}

impl LevelRequest {
    fn targets(&self) -> impl Iterator<Item = Target> {
        [
            self.ratio.map(Target::Ratio),
            self.triangles.map(Target::Triangles),
            self.error.map(Target::Error),
            self.screen_px.map(Target::Screen),
        ]
        .into_iter()
        .flatten()
    }

    /// The kinds whose keys are set. With none, the level is baked.
    fn kinds(&self) -> impl Iterator<Item = LevelKind> {
        let rebuilds = [self.billboard.map(Rebuild::Billboard), self.impostor.map(Rebuild::Impostor)];
        [self.file.clone().map(LevelKind::File), self.source_level.map(LevelKind::InSource)]
            .into_iter()
            .chain(rebuilds.map(|rebuild| rebuild.map(LevelKind::Rebuild)))
            .flatten()
    }

    /// None for a kind that takes no target.
    pub fn target(&self) -> Option<Target> {
        self.targets().next().or(self.planned.filter(|_| self.kinds().next().is_none()).map(Target::Planned))
    }

    pub fn kind(&self) -> LevelKind {
        self.kinds().next().unwrap_or(LevelKind::Baked)
    }

    /// Whether its level is chosen from the asset's curves, by the plan or for a size on screen.
    pub fn is_planned(&self) -> bool {
        matches!(self.target(), Some(Target::Screen(_) | Target::Planned(_)))
    }

    /// Whether its level is left out where it is not worth having.
    pub fn is_optional(&self) -> bool {
        self.is_planned() && !self.required
    }

    pub(crate) fn has_cuts(&self) -> bool {
        let mut cuts = Cuts::default();
        cuts.add(self);
        cuts != Cuts::default() || self.max_bones.is_some() || self.bone_error.is_some()
    }

    /// The entry without its overrides and cuts.
    pub fn plain(&self) -> Self {
        let Self {
            ratio,
            triangles,
            error,
            screen_px,
            required,
            planned,
            technique,
            file,
            source_level,
            billboard,
            impostor,
            unknown,
            ..
        } = self.clone();
        Self {
            ratio,
            triangles,
            error,
            screen_px,
            required,
            planned,
            technique,
            file,
            source_level,
            billboard,
            impostor,
            unknown,
            ..Self::default()
        }
    }

    /// Sets the target, and makes the entry a baked level, since only those have one.
    pub fn set_target(&mut self, target: Target) {
        self.set_kind(LevelKind::Baked);
        self.clear_target();
        match target {
            Target::Ratio(ratio) => self.ratio = Some(ratio),
            Target::Triangles(count) => self.triangles = Some(count),
            Target::Error(error) => self.error = Some(error),
            Target::Screen(size_px) => self.screen_px = Some(size_px),
            Target::Planned(number) => self.planned = Some(number),
        }
    }

    fn clear_target(&mut self) {
        self.ratio = None;
        self.triangles = None;
        self.error = None;
        self.screen_px = None;
        self.required = false;
        self.planned = None;
    }

    pub fn set_kind(&mut self, kind: LevelKind) {
        self.file = None;
        self.source_level = None;
        self.billboard = None;
        self.impostor = None;
        match kind {
            LevelKind::Baked => return,
            LevelKind::Rebuild(Rebuild::Billboard(options)) => self.billboard = Some(options),
            LevelKind::Rebuild(Rebuild::Impostor(options)) => self.impostor = Some(options),
            LevelKind::File(path) => self.file = Some(path),
            LevelKind::InSource(number) => self.source_level = Some(number),
        }
        self.clear_target();
    }

    /// Checks the entry. `key` is its path in the manifest, for messages.
    pub(super) fn validate(&self, key: &str) -> Result<(), Invalid> {
        ensure!(
            (self.targets().count() + self.kinds().count()).max(self.planned.iter().count()) == 1,
            "{key} needs exactly one of ratio, triangles, error, screen_px, planned, file, source_level, billboard and impostor"
        );
        if let Some(most) = self.max_influences {
            require_range(&format!("{key}.max_influences"), most, INFLUENCES)?;
        }
        if let Some(most) = self.max_bones {
            require_range(&format!("{key}.max_bones"), most, BONES)?;
        }
        if let Some(error) = self.bone_error {
            require_range(&format!("{key}.bone_error"), error, ERROR)?;
        }
        match self.target() {
            Some(Target::Ratio(ratio)) => require_range(&format!("{key}.ratio"), ratio, RATIO)?,
            Some(Target::Triangles(count)) => require_range(&format!("{key}.triangles"), count, 1..=MAX_TRIANGLES)?,
            Some(Target::Error(error)) => require_range(&format!("{key}.error"), error, ERROR)?,
            Some(Target::Screen(size_px)) => require_range(&format!("{key}.screen_px"), size_px, SCREEN_PX)?,
            Some(Target::Planned(number)) => require_range(&format!("{key}.planned"), number, 1..=MOST_PLANNED)?,
            None => {}
        }
        match self.kind() {
            LevelKind::InSource(number) => require_range(&format!("{key}.source_level"), number, 1..=MAX_LEVELS),
            LevelKind::Rebuild(Rebuild::Billboard(options)) => options.validate(&format!("{key}.billboard")),
            LevelKind::Rebuild(Rebuild::Impostor(options)) => options.validate(&format!("{key}.impostor")),
            LevelKind::Baked | LevelKind::File(_) => Ok(()),
        }
    }
}
