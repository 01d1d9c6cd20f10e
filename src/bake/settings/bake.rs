//! How the levels are made, for the whole chain and for each level.

use std::collections::{BTreeMap, BTreeSet};

use lodscope_asset::{Asset, MAX_LEVELS, MAX_TRIANGLES};
use lodscope_base::error::{Invalid, ensure, require_range};
use lodscope_base::json::UnknownKeys;
use lodscope_formats::LevelFormat;
use lodscope_measure::{Movable, Occluders};
use lodscope_reduce::simplify::{BorderLock, Mask, NodeOptions, SimplifyOptions, StopReason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::metric::ErrorMetric;
use super::selection::is_one;
use super::{
    ATTRIBUTE_WEIGHT, AttributeWeights, Caps, FEATURE_ANGLE_DEG, LevelKind, LevelRequest, MOST_PLANNED, Origin,
    PART_WEIGHT, PLANNED_RATIO, PROTECT_WEIGHT, PartSettings, Protection, Rebuild, SEAM_PENALTY, TEXTURE_PX, Target,
    Technique,
};

/// How the levels are made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BakeSettings {
    /// The levels after the source. Neighbours whose targets are of one kind are baked from fine to coarse.
    pub levels: Vec<LevelRequest>,
    /// Scales the triangle count of every level that is planned or set by `screen_px`, by about this factor.
    #[serde(skip_serializing_if = "is_one")]
    pub planned_ratio: f64,
    /// The game does not move, hide or recolour the parts, so `auto` may merge them, bake their materials and make cards.
    #[serde(rename = "static", skip_serializing_if = "std::ops::Not::not")]
    pub is_static: bool,
    /// The names of materials that are never baked, and stay the source's own in every level.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub keep_materials: BTreeSet<String>,
    /// How the levels are made. By default `auto` for a level that is planned or set by `screen_px`, and otherwise
    /// `reduce`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub technique: Option<Technique>,
    /// The width of baked textures: a power of two. If it is absent, it follows each level's size on screen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texture_px: Option<u32>,
    /// The largest width or height of any baked texture: a power of two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_texture_px: Option<u32>,
    /// Bakes ambient occlusion from the source's shape into rebaked levels and proxies, where the source has no such
    /// map.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub occlusion: bool,
    /// The angle between faces above which an edge is a crease, and is costly to remove.
    pub feature_angle_deg: f64,
    /// How many times more it costs to move a UV seam or a material border than open surface. 1 or less adds no cost.
    pub seam_penalty: f64,
    /// The fewest triangles that any level may have.
    pub min_triangles: usize,
    /// Makes each reduced level from the one before it, so that it waits for that level and changes with it.
    pub chained: bool,
    /// Keeps every vertex on an open edge, so that tiles stay sealed to their neighbours. If null, only the border of
    /// a mesh that looks like a tile or a modular piece is kept.
    pub lock_border: Option<bool>,
    /// Faces that cannot be seen from outside count as much as those that can, and none is removed for being hidden.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_hidden: bool,
    /// Enlarges the leaves that remain after thinning, to keep the crown's coverage.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub grow_leaves: bool,
    /// Drops the bones and morph targets that cannot be seen at a level's size. By default this is on for levels that
    /// are planned or set by `screen_px`, and for all levels with `merge_skinned`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reduce_rig: Option<bool>,
    /// The node names of bones that no level drops.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub keep_bones: BTreeSet<String>,
    /// For crowds: merges the skinned parts in every level, and makes `auto` the default technique.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merge_skinned: bool,
    pub format: LevelFormat,
    pub error_metric: ErrorMetric,
    pub attribute_weights: AttributeWeights,
    #[serde(skip_serializing_if = "Protection::is_default")]
    pub protect: Protection,
    /// Settings for parts, by node name. Each entry holds for the node's descendants too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, PartSettings>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
    /// The caps of the platform that the chain is baked for. [`Tuning::bake_settings`](super::Tuning::bake_settings)
    /// sets them.
    #[serde(skip)]
    pub caps: Caps,
    /// Set if the first of `levels` stands in for the source.
    #[serde(skip)]
    pub has_game_mesh: bool,
}

impl Default for BakeSettings {
    fn default() -> Self {
        Self {
            levels: (1..=MOST_PLANNED).map(|number| Target::Planned(number).into()).collect(),
            planned_ratio: 1.0,
            is_static: false,
            keep_materials: BTreeSet::new(),
            technique: None,
            texture_px: None,
            max_texture_px: None,
            occlusion: false,
            feature_angle_deg: 40.0,
            seam_penalty: 100.0,
            min_triangles: 64,
            chained: false,
            lock_border: None,
            keep_hidden: false,
            grow_leaves: true,
            reduce_rig: None,
            keep_bones: BTreeSet::new(),
            merge_skinned: false,
            format: LevelFormat::Glb,
            error_metric: ErrorMetric::Worst,
            attribute_weights: AttributeWeights::default(),
            protect: Protection::default(),
            parts: BTreeMap::new(),
            unknown: UnknownKeys::new(),
            caps: Caps::default(),
            has_game_mesh: false,
        }
    }
}

impl BakeSettings {
    /// The targets of the levels that have one.
    pub fn targets(&self) -> Vec<Target> {
        self.levels.iter().filter_map(LevelRequest::target).collect()
    }

    fn kinds(&self) -> impl Iterator<Item = LevelKind> {
        self.levels.iter().map(LevelRequest::kind)
    }

    /// The files of the hand-made levels.
    pub fn hand_made_files(&self) -> impl Iterator<Item = std::path::PathBuf> + use<> {
        let file = |technique| if let LevelKind::File(path) = technique { Some(path) } else { None };
        Vec::from_iter(self.kinds().filter_map(file)).into_iter()
    }

    /// Whether the settings name one asset's parts, places or levels, and so mean nothing for another asset.
    pub fn is_for_one_asset(&self) -> bool {
        let is_asset_specific =
            |level: &LevelRequest| level.kind().is_artists() || !level.parts.is_empty() || !level.drop_parts.is_empty();
        !self.parts.is_empty()
            || !self.keep_bones.is_empty()
            || !self.keep_materials.is_empty()
            || !self.protect.dabs.is_empty()
            || self.levels.iter().any(is_asset_specific)
    }

    /// Gives the chain one level for each target. Keeps the entries' other settings, and any level that ends the chain.
    pub fn set_targets(&mut self, targets: Vec<Target>) {
        let ending = self.levels.pop_if(|last| last.kind().ends_chain());
        self.levels.resize(targets.len(), LevelRequest::default());
        for (level, target) in self.levels.iter_mut().zip(targets) {
            level.set_target(target);
        }
        self.levels.extend(ending);
    }

    /// Whether the last level is one that no other can follow: billboards or an impostor.
    pub fn has_ending(&self) -> bool {
        self.levels.last().is_some_and(|last| last.kind().ends_chain())
    }

    /// The origin of the last level, if it is billboards or an impostor.
    pub fn ending(&self) -> Option<Origin> {
        match self.levels.last()?.kind() {
            LevelKind::Rebuild(rebuild) => Some(rebuild.origin()),
            _ => None,
        }
    }

    pub fn impostor(&self) -> Option<lodscope_reduce::billboard::ImpostorOptions> {
        match self.levels.last()?.kind() {
            LevelKind::Rebuild(Rebuild::Impostor(options)) => Some(options),
            _ => None,
        }
    }

    /// Adds or removes a level that ends the chain. An existing level of the same technique keeps its options.
    pub fn set_ending(&mut self, rebuild: Rebuild, is_wanted: bool) {
        if (self.ending() == Some(rebuild.origin())) != is_wanted {
            self.levels.pop_if(|last| last.kind().ends_chain());
            if is_wanted {
                self.levels.push(LevelKind::Rebuild(rebuild).into());
            }
        }
    }

    /// The technique of an entry of `levels` that has a target.
    pub fn technique(&self, request: usize) -> Technique {
        let level = &self.levels[request];
        level.technique.or(self.technique).unwrap_or(if level.is_planned() || self.merge_skinned {
            Technique::Auto
        } else {
            Technique::Reduce
        })
    }

    /// Whether an entry of `levels` is baked to a target, with its technique left to `auto`.
    pub fn is_auto(&self, request: usize) -> bool {
        self.levels[request].target().is_some() && self.technique(request) == Technique::Auto
    }

    /// Whether `auto` may merge parts and bake materials. `merge_skinned`, which is for crowds, allows that too.
    pub fn lets_auto_bake(&self) -> bool {
        self.is_static || self.merge_skinned
    }

    /// Whether an entry of `levels` is merged or baked because its technique or a cut says so, static or not.
    pub fn is_explicitly_merged_or_baked(&self, request: usize) -> bool {
        let level = &self.levels[request];
        let is_merged = self.levels[..=request].iter().any(|level| level.merge_parts || level.merge_skinned);
        level.target().is_some() && (is_merged || self.technique(request).always_bakes_materials())
    }

    /// Lets `auto` choose the planned levels' technique and merging again.
    pub fn unfix_planned_levels(&mut self) {
        for level in self.levels.iter_mut().filter(|level| level.is_planned()) {
            level.technique = None;
            level.merge_parts = false;
        }
    }

    /// Clears `is_static`, and every technique and cut that bakes materials or merges static parts.
    pub fn clear_static(&mut self) {
        self.is_static = false;
        self.technique.take_if(|technique| technique.always_bakes_materials());
        for level in &mut self.levels {
            level.technique.take_if(|technique| technique.always_bakes_materials());
            level.merge_parts = false;
        }
    }

    /// Sets the technique of every level, and clears each level's override.
    pub fn set_technique(&mut self, technique: Technique) {
        self.technique = Some(technique);
        for level in &mut self.levels {
            level.technique = None;
        }
    }

    /// The error metric of an entry of `levels`. Billboards and impostors go by appearance, since surface distance says
    /// little about them.
    pub(crate) fn metric(&self, request: usize) -> ErrorMetric {
        let level = &self.levels[request];
        match level.kind() {
            LevelKind::Rebuild(_) => ErrorMetric::Appearance,
            _ => level.error_metric.unwrap_or(self.error_metric),
        }
    }

    /// The file format of an entry of `levels`, or with None of a platform's first level.
    pub fn format(&self, request: Option<usize>) -> LevelFormat {
        let level = request.map(|request| &self.levels[request]);
        let is_impostor = level.is_some_and(|level| matches!(level.kind(), LevelKind::Rebuild(Rebuild::Impostor(_))));
        match is_impostor || self.caps.compress {
            true => LevelFormat::Glb,
            false => level.and_then(|level| level.format).unwrap_or(self.format),
        }
    }

    /// The settings for one entry of `levels`, with its overrides applied. The result has no levels, and is static if
    /// that level may be merged or baked.
    pub fn of_level(&self, request: usize) -> Self {
        let level = &self.levels[request];
        Self {
            levels: Vec::new(),
            planned_ratio: self.planned_ratio,
            is_static: self.lets_auto_bake() || self.is_explicitly_merged_or_baked(request),
            keep_materials: self.keep_materials.clone(),
            technique: Some(self.technique(request)),
            texture_px: level.texture_px.or(self.texture_px),
            max_texture_px: self.max_texture_px,
            occlusion: self.occlusion,
            feature_angle_deg: level.feature_angle_deg.unwrap_or(self.feature_angle_deg),
            seam_penalty: level.seam_penalty.unwrap_or(self.seam_penalty),
            min_triangles: level.min_triangles.unwrap_or(self.min_triangles),
            chained: level.chained.unwrap_or(self.chained),
            lock_border: level.lock_border.or(self.lock_border),
            keep_hidden: level.keep_hidden.unwrap_or(self.keep_hidden),
            grow_leaves: self.grow_leaves,
            reduce_rig: Some(self.reduce_rig.unwrap_or(level.is_planned() || self.merge_skinned)),
            keep_bones: self.keep_bones.clone(),
            merge_skinned: self.merge_skinned,
            format: self.format(Some(request)),
            error_metric: self.metric(request),
            attribute_weights: level.attribute_weights.as_ref().unwrap_or(&self.attribute_weights).clone(),
            protect: Protection { weight: level.protect_weight.unwrap_or(self.protect.weight), ..self.protect.clone() },
            parts: self.parts.clone().into_iter().chain(level.parts.clone()).collect(),
            unknown: UnknownKeys::new(),
            caps: self.caps,
            has_game_mesh: false,
        }
    }

    /// The reverse of [`Self::of_level`]. Each value that `edited` changes becomes an override, unless it equals the
    /// chain's.
    pub fn set_level(&mut self, request: usize, edited: &Self) {
        fn set<T: PartialEq + Clone>(slot: &mut Option<T>, chain: &T, value: &T) {
            if value != slot.as_ref().unwrap_or(chain) {
                *slot = Some(value.clone()).filter(|value| value != chain);
            }
        }
        let level = &mut self.levels[request];
        set(&mut level.feature_angle_deg, &self.feature_angle_deg, &edited.feature_angle_deg);
        set(&mut level.seam_penalty, &self.seam_penalty, &edited.seam_penalty);
        set(&mut level.min_triangles, &self.min_triangles, &edited.min_triangles);
        set(&mut level.chained, &self.chained, &edited.chained);
        if edited.lock_border != level.lock_border.or(self.lock_border) {
            level.lock_border = edited.lock_border.filter(|_| edited.lock_border != self.lock_border);
        }
        if edited.texture_px != level.texture_px.or(self.texture_px) {
            level.texture_px = edited.texture_px.filter(|_| edited.texture_px != self.texture_px);
        }
        set(&mut level.keep_hidden, &self.keep_hidden, &edited.keep_hidden);
        set(&mut level.format, &self.format, &edited.format);
        set(&mut level.error_metric, &self.error_metric, &edited.error_metric);
        set(&mut level.attribute_weights, &self.attribute_weights, &edited.attribute_weights);
        set(&mut level.protect_weight, &self.protect.weight, &edited.protect.weight);
        for (name, part) in &edited.parts {
            let mut slot = level.parts.remove(name);
            set(&mut slot, self.parts.get(name).unwrap_or(&PartSettings::default()), part);
            level.parts.extend(slot.map(|part| (name.clone(), part)));
        }
    }

    /// The override that frees a level from what held it above `target`: its description, and the entry with it
    /// applied. None if no setting helps.
    pub fn remedy(
        &self,
        request: usize,
        stop_reason: StopReason,
        target: usize,
    ) -> Option<(&'static str, LevelRequest)> {
        let now = self.of_level(request);
        let mut freed = self.levels[request].clone();
        let words = match stop_reason {
            StopReason::TriangleFloor => {
                freed.min_triangles = Some(target / 2);
                "Lower its triangle floor"
            }
            StopReason::LockedBorder => {
                freed.lock_border = Some(false);
                "Unlock its border"
            }
            StopReason::ExcludedParts => {
                let excluded = now.parts.into_iter().filter(|(_, part)| part.exclude);
                freed.parts.extend(excluded.map(|(name, part)| (name, PartSettings { exclude: false, ..part })));
                "Simplify those parts too"
            }
            StopReason::Seams if now.seam_penalty > 1.0 => {
                freed.seam_penalty = Some(1.0);
                "Lift its seam penalty"
            }
            StopReason::Seams | StopReason::Attributes => {
                freed.attribute_weights = Some(AttributeWeights::all(0.0));
                freed.protect_weight = (!now.protect.mask().is_empty()).then_some(1.0);
                "Set attribute weights to 0"
            }
            StopReason::TouchingInstances | StopReason::LeafCards | StopReason::Topology => return None,
        };
        (freed != self.levels[request]).then_some((words, freed))
    }

    /// The simplifier's options for one level's settings. `drop_parts` are the parts that it or a finer level drops.
    pub fn options(&self, asset: &Asset, drop_parts: &BTreeSet<String>) -> SimplifyOptions {
        let is_plain = self.parts.is_empty() && drop_parts.is_empty();
        let mut nodes = vec![NodeOptions::default(); if is_plain { 0 } else { asset.hierarchy().len() }];
        let mut removable = BTreeSet::new();
        for &(node, parent) in asset.hierarchy().iter().take(nodes.len()) {
            let above = parent.map_or_else(NodeOptions::default, |parent| nodes[parent]);
            let part = self.parts.get(asset.label(node));
            nodes[node] = NodeOptions {
                weight: part.map_or(above.weight, |part| part.weight as f32),
                is_excluded: above.is_excluded || part.is_some_and(|part| part.exclude),
                is_apart: above.is_apart || part.is_some_and(|part| part.apart || part.removable),
                is_dropped: above.is_dropped || drop_parts.contains(asset.label(node)),
            };
            let is_removable =
                part.is_some_and(|part| part.removable) || parent.is_some_and(|parent| removable.contains(&parent));
            if is_removable || nodes[node].is_dropped {
                removable.insert(node);
            }
        }
        let apart = (0..nodes.len()).filter(|&node| nodes[node].is_apart);
        let movable = if self.is_static { Movable::Only(apart.collect()) } else { Movable::All };
        let is_kept =
            |&material: &usize| !self.is_static || self.keep_materials.contains(asset.material_label(material));
        let Self { feature_angle_deg, seam_penalty, lock_border, min_triangles, grow_leaves, .. } = *self;
        let mask = if self.protect.weight > 1.0 { self.protect.mask() } else { Mask::default() };
        SimplifyOptions {
            feature_angle_deg,
            seam_penalty: seam_penalty.max(1.0),
            border_lock: lock_border
                .map_or(BorderLock::Tile, |all| if all { BorderLock::All } else { BorderLock::None }),
            min_triangles,
            grow_leaves,
            nodes,
            attribute_weights: self.attribute_weights.by_key().map(|(_, weight)| weight as f32),
            mask_weight: if mask.is_empty() { 1.0 } else { self.protect.weight as f32 },
            mask,
            occluders: if self.keep_hidden {
                Occluders::None
            } else {
                Occluders::Opaque { removable, movable: movable.clone() }
            },
            movable,
            kept_materials: (0..asset.scene().materials.len()).filter(is_kept).collect(),
        }
    }

    /// The simplifier's options for a level that has no overrides.
    pub(crate) fn plain_options(&self, asset: &Asset) -> SimplifyOptions {
        Self { is_static: self.lets_auto_bake(), ..self.clone() }.options(asset, &BTreeSet::new())
    }

    /// The nodes that game code may move or hide, or that some level drops.
    pub fn movable(&self, asset: &Asset) -> Movable {
        let dropped = self.levels.iter().flat_map(|level| level.drop_parts.clone()).collect();
        let options = self.options(asset, &dropped);
        let is_movable = |&node: &usize| options.node(node).is_apart || options.node(node).is_dropped;
        if self.is_static { Movable::Only((0..options.nodes.len()).filter(is_movable).collect()) } else { Movable::All }
    }

    /// The default options for a mesh that no game code will reach.
    pub fn rigid_options(asset: &Asset) -> SimplifyOptions {
        Self { is_static: true, ..Self::default() }.options(asset, &BTreeSet::new())
    }

    /// The notice for a mesh that looks like a tile, if that is what locks the border of any level.
    pub fn tile_notice(&self) -> Option<String> {
        let is_left_open = |level: &LevelRequest| level.kind() == LevelKind::Baked && level.lock_border.is_none();
        (self.lock_border.is_none() && self.levels.iter().any(is_left_open)).then(|| {
            "It looks like a tile or a modular piece, so its border is locked. --lock-border=false frees it.".to_owned()
        })
    }

    /// A hash of the settings that have an effect. Unknown keys are left out.
    pub fn hash(&self) -> String {
        let mut known = Self { unknown: UnknownKeys::new(), ..self.clone() };
        for level in &mut known.levels {
            level.unknown.clear();
            if let Some(weights) = &mut level.attribute_weights {
                weights.unknown.clear();
            }
            for part in level.parts.values_mut() {
                part.unknown.clear();
            }
        }
        for part in known.parts.values_mut() {
            part.unknown.clear();
        }
        known.attribute_weights.unknown.clear();
        known.protect.unknown.clear();
        lodscope_base::files::hash(serde_json::json!(known).to_string().as_bytes())
    }

    pub(crate) fn validate_chain(&self) -> Result<(), Invalid> {
        require_range("the number of bake.levels", self.levels.len(), 0..=MAX_LEVELS)?;
        require_range("bake.planned_ratio", self.planned_ratio, PLANNED_RATIO)?;
        self.validate("bake")?;
        for (index, level) in self.levels.iter().enumerate() {
            let key = format!("bake.levels[{index}]");
            level.validate(&key)?;
            ensure!(
                !level.kind().ends_chain() || index + 1 == self.levels.len(),
                "{key} is {level}, which must be the last level"
            );
            self.of_level(index).validate(&key)?;
        }
        Ok(())
    }

    /// Validates everything except `levels`. `key` is the settings' path in the manifest.
    fn validate(&self, key: &str) -> Result<(), Invalid> {
        for (name, part) in &self.parts {
            require_range(&format!("{key}.parts.{name}.weight"), part.weight, PART_WEIGHT)?;
        }
        for (name, weight) in self.attribute_weights.by_key() {
            require_range(&format!("{key}.attribute_weights.{name}"), weight, ATTRIBUTE_WEIGHT)?;
        }
        require_range(&format!("{key}.feature_angle_deg"), self.feature_angle_deg, FEATURE_ANGLE_DEG)?;
        require_range(&format!("{key}.seam_penalty"), self.seam_penalty, SEAM_PENALTY)?;
        require_range(&format!("{key}.min_triangles"), self.min_triangles, 0..=MAX_TRIANGLES)?;
        require_range(&format!("the protect weight of {key}"), self.protect.weight, PROTECT_WEIGHT)?;
        for (name, width_px) in [("texture_px", self.texture_px), ("max_texture_px", self.max_texture_px)] {
            let Some(width_px) = width_px else { continue };
            require_range(&format!("{key}.{name}"), width_px, TEXTURE_PX)?;
            ensure!(width_px.is_power_of_two(), "{key}.{name} is {width_px}, and must be a power of two");
        }
        self.protect.validate()
    }
}
