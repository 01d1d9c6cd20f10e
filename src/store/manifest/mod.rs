//! `*.lod.json`: what the artist chose, and what the last bake made of it.

mod built_from;
pub mod choices;
mod gate;
mod preset;
mod records;
pub mod spelling;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

pub use built_from::SourceFacts;
pub(crate) use built_from::{BuiltFrom, HandMade, Mirror, OutputOf};
pub(crate) use gate::broken_limits;
pub use gate::require_known_limits;
pub use lodscope_bake::settings::Origin;
use lodscope_bake::settings::{BakeSettings, Limit, Platform, SelectionSettings, Tuning, Units};
use lodscope_bake::{Skipped, StaticSaving};
use lodscope_base::error::{Invalid, ensure};
use lodscope_base::json::UnknownKeys;
use lodscope_base::{files, json};
use lodscope_measure::pop::SwitchScore;
use lodscope_measure::select::Selector;
pub use preset::{PRESET_SUFFIX, Preset};
pub(crate) use records::{Bounds, PlatformRecord, ProfileSwitches, SwitchRecord};
pub use records::{LevelRecord, WrittenFile};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const VERSION: u64 = 1;
pub const TOOL: &str = concat!("lodscope ", env!("CARGO_PKG_VERSION"));
pub const SUFFIX: &str = ".lod.json";
/// The `built_from.simplifier` of version 0.2.0, the last in which `auto` merged and baked assets that are not static.
const SIMPLIFIER_OF_0_2_0: &str = "meshoptimizer 1.3, method 5";

/// A lodscope LOD chain. Paths are relative to this file, and lengths are in the level files' own units.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    #[serde(default = "first_version")]
    pub(crate) version: u64,
    /// The mesh that the chain is made from. It is level 0, and is never written to.
    pub(crate) source: String,
    /// Set if the chain is for this top-level node of the source alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(default)]
    pub bake: BakeSettings,
    #[serde(default)]
    pub selection: SelectionSettings,
    #[serde(default)]
    pub units: Units,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    /// The settings that were chosen for this asset, such as `bake.static`. The others follow the project file. A baked
    /// manifest without this list keeps every value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<BTreeSet<String>>,
    /// The values that the asset took from the project file. A setting that has been edited since is the asset's own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) inherited: BTreeMap<String, Value>,
    /// Set if the chain was baked for a platform. `selection` then has that platform's screen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) platform: Option<PlatformRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_from: Option<BuiltFrom>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
    /// The textures that the levels share.
    #[serde(default)]
    pub(crate) textures: Vec<String>,
    /// The GPU memory of each texture in the build, keyed by the start of its hash, so that a texture which several
    /// assets share is counted once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub texture_memory: BTreeMap<String, usize>,
    /// The levels, from the source to the coarsest.
    #[serde(default)]
    pub levels: Vec<LevelRecord>,
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// Why the technique `auto` kept to the source's materials, if it had to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_materials: Option<String>,
    /// The levels and techniques that the plan could have had, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
    /// What marking the asset as static would save. Absent if it is static, or would save nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub static_saving: Option<StaticSaving>,
    /// Where the asset is no longer drawn, if `selection.cull_coverage` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cull: Option<SwitchRecord>,
    /// The switches on each of `selection.profiles`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) profile_switches: Vec<ProfileSwitches>,
    /// The material library and the textures that lodscope wrote for the levels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) side_files: Vec<WrittenFile>,
    /// Textures that were there already, with the right contents. The levels use them, and they are not lodscope's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) borrowed_files: Vec<WrittenFile>,
    /// Textures that an earlier manifest listed, with no proof that lodscope wrote them. They are used while they have
    /// the right contents, and are never replaced or deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unclaimed_files: Vec<WrittenFile>,
    /// Set if the chain was baked into another folder than the one that has its settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output_of: Option<OutputOf>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownKeys,
}

fn first_version() -> u64 {
    1
}

impl Manifest {
    /// The platform that the chain was baked for.
    pub fn platform(&self) -> Option<&Platform> {
        self.platform.as_ref().map(|record| &record.platform)
    }

    /// The index of the first level that a build holds: 1 if that level replaces the source, and 0 otherwise.
    pub fn first_shipped(&self) -> usize {
        usize::from(
            self.selection.replace_source && self.levels.get(1).is_some_and(|first| first.request.unwrap_or(0) == 0),
        )
    }

    /// The memory of the levels after the source, or on a platform after the first shipped level.
    pub fn added_bytes(&self) -> usize {
        let first = if self.platform.is_some() { self.first_shipped() } else { 0 };
        self.levels.iter().skip(first + 1).map(LevelRecord::memory_bytes).sum()
    }

    /// Each level after the source, as [`SelectionSettings::selector_on`] takes it.
    pub fn level_errors(&self) -> Vec<(Option<usize>, f64)> {
        self.levels.iter().skip(1).map(|level| (level.request, level.error)).collect()
    }

    /// The chain's selector. None if the chain has not been baked.
    pub fn selector(&self) -> Option<Selector> {
        let bounds = self.bounds.as_ref().filter(|bounds| bounds.radius > 0.0 && !self.levels.is_empty())?;
        Some(self.selection.selector_on(None, &self.level_errors(), bounds.radius))
    }

    /// The levels that are ever switched to, each with its score.
    pub fn switch_scores(&self) -> impl Iterator<Item = (usize, SwitchScore)> {
        self.levels.iter().enumerate().filter_map(|(number, level)| {
            let next = self.levels.get(number + 1).map(|next| next.refine_distance);
            let mut ends = next.into_iter().chain(self.cull.map(|cull| cull.refine_distance));
            let score =
                SwitchScore { flip: level.flip?, error_px: level.error_px.unwrap_or(self.selection.pixel_error) };
            ends.all(|end| end > level.refine_distance).then_some((number, score))
        })
    }

    /// A manifest with the default settings and no levels.
    pub(crate) fn new(source: String) -> Self {
        Self { version: VERSION, source, chosen: Some(BTreeSet::new()), ..Self::default() }
    }

    /// A copy without the results of the last bake.
    pub(crate) fn settings_only(&self) -> Self {
        let Self { source, node, limits, inherited, unknown, .. } = self.clone();
        let Tuning { bake, selection, units, .. } = self.tuning();
        let chosen = Some(self.own_keys());
        Self { node, bake, selection, units, limits, chosen, inherited, unknown, ..Self::new(source) }
    }

    /// The keys of the settings that were chosen for the asset, and so do not follow a project file.
    pub fn own_keys(&self) -> BTreeSet<String> {
        self.chosen.clone().unwrap_or_else(|| choices::keys().iter().cloned().collect())
    }

    /// The asset's settings, with every inherited one reset to its default.
    pub fn own_tuning(&self) -> Tuning {
        let tuning = Tuning { platform: None, ..self.tuning() };
        choices::over(&tuning, &self.own_keys(), &Tuning::default()).unwrap_or(tuning)
    }

    /// Whether the manifest holds any setting, limit or unknown key that somebody chose.
    pub(crate) fn has_settings(&self) -> bool {
        self.own_tuning() != Tuning::default() || !self.limits.is_empty() || !self.unknown.is_empty()
    }

    /// A warning if `auto` could merge and bake in the last bake, and cannot in the next one, with `settings`.
    pub fn static_notice(&self, settings: &BakeSettings) -> Option<String> {
        let applies = self.built_from.as_ref()?.simplifier == SIMPLIFIER_OF_0_2_0
            && !settings.lets_auto_bake()
            && (0..settings.levels.len()).any(|request| settings.is_auto(request));
        applies.then(|| {
            "Its levels now keep their own parts and materials, so that game code works on all of them. If the game leaves \
             this asset alone, --static (Static in the window) merges and bakes its far levels as before."
                .to_owned()
        })
    }

    /// Records the hashes by which a later edit is noticed.
    pub(crate) fn seal(&mut self) {
        let hashes = [self.bake.hash(), self.selection_hash(), self.results_hash(), self.files_hash()];
        if let Some(built) = &mut self.built_from {
            [built.settings_hash, built.selection_hash, built.results_hash, built.files_hash] = hashes;
        }
    }

    /// The manifest, and a warning for each key that looks like a misspelling.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Vec<String>), Invalid> {
        let (mut manifest, raw, warnings) =
            Self::parse_as(bytes, "a manifest is a JSON object, such as { \"source\": \"hero.obj\" }", Self::tuning)?;
        ensure!(!manifest.source.trim().is_empty(), "source is empty: it must name the mesh");
        manifest.chosen = match &manifest.chosen {
            Some(listed) => {
                let rewritten = serde_json::json!({ "bake": manifest.bake, "selection": manifest.selection });
                Some(choices::chosen_in([&raw, &rewritten], &manifest.tuning(), listed, &manifest.inherited))
            }
            // With no list, an unbaked manifest has chosen the settings that it names, and a baked one keeps every
            // value.
            None => manifest.built_from.is_none().then(|| choices::values_in(&raw).into_keys().collect()),
        };
        // Normalise `inherited` to the form that a save writes, so that a save with no changes compares equal.
        if let Some(chosen) = manifest.chosen.as_ref().filter(|_| !manifest.inherited.is_empty()) {
            manifest.inherited = choices::inherited(&manifest.tuning(), chosen);
        }
        Ok((manifest, warnings))
    }

    /// Parses any file that holds settings as a manifest does. Returns its value, its raw JSON and the warnings.
    fn parse_as<T: DeserializeOwned>(
        bytes: &[u8],
        shape: &str,
        tuning: impl Fn(&T) -> Tuning,
    ) -> Result<(T, Value, Vec<String>), Invalid> {
        let text = files::text(bytes);
        let raw = json::versioned(&text, VERSION, shape)?;
        let warnings = spelling::likely_misspellings(&raw, Self::schema());
        let with_hints = |cause: Invalid| cause.with_hints(&warnings);
        let read = json::read(&raw).map_err(|cause| with_hints(json::with_line(&text, cause)))?;
        tuning(&read).validate().map_err(|cause| with_hints(json::with_line(&text, cause)))?;
        Ok((read, raw, warnings))
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// The settings that the chain was baked with. Paths stay as the manifest spells them.
    pub fn tuning(&self) -> Tuning {
        let mut selection = self.selection.clone();
        self.platform.iter().for_each(|record| record.restore(&mut selection));
        let (bake, units) = (self.bake.clone(), self.units.clone());
        Tuning { bake, selection, units, platform: self.platform().cloned(), ..Tuning::default() }
    }

    /// What `built_from.selection_hash` should be. Keys that lodscope does not know are no part of it.
    pub fn selection_hash(&self) -> String {
        let mut selection = SelectionSettings { unknown: UnknownKeys::new(), ..self.selection.clone() };
        for profile in selection.profiles.iter_mut() {
            profile.unknown.clear();
        }
        files::hash(serde_json::json!((selection, self.units.metres_per_unit, self.units.up)).to_string().as_bytes())
    }

    /// What `built_from.results_hash` should be. Paths are no part of it, so it is the same in any folder.
    pub fn results_hash(&self) -> String {
        let known = |level: &LevelRecord| LevelRecord {
            file: String::new(),
            copy_of: None,
            unknown: UnknownKeys::new(),
            ..level.clone()
        };
        let levels: Vec<_> = self.levels.iter().map(known).collect();
        let bounds = self.bounds.as_ref().map(|bounds| (bounds.center, bounds.radius));
        files::hash(
            serde_json::json!((&self.node, levels, bounds, self.cull, &self.profile_switches)).to_string().as_bytes(),
        )
    }

    /// What `built_from.files_hash` should be.
    pub(crate) fn files_hash(&self) -> String {
        let levels: Vec<_> = self.levels.iter().map(|level| &level.file).collect();
        let built = self.built_from.as_ref().map(|built| (&built.side_files, &built.hand_made, &built.source));
        let lists = (
            &self.source,
            levels,
            &self.textures,
            &self.side_files,
            &self.borrowed_files,
            &self.unclaimed_files,
            &self.skipped,
            built,
        );
        files::hash(serde_json::json!(lists).to_string().as_bytes())
    }

    /// The level files that lodscope wrote, each with its number.
    pub(crate) fn written_levels(&self) -> impl Iterator<Item = (usize, WrittenFile)> {
        let is_written = |level: &LevelRecord| {
            level.origin.is_some_and(|origin| origin != Origin::HandMade) || level.copy_of.is_some()
        };
        let written = self.levels.iter().enumerate().filter(move |(_, level)| is_written(level));
        written.filter_map(|(number, level)| {
            Some((number, WrittenFile { file: level.file.clone(), hash: level.hash.clone()? }))
        })
    }

    /// The JSON Schema.
    pub fn schema() -> &'static Value {
        static SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Manifest>);
        &SCHEMA
    }
}

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
