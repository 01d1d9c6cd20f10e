//! Settings for a kind of asset. A preset changes the settings that it names, and leaves the rest.

use lodscope_bake::settings::{AttributeWeights, BakeSettings, ErrorMetric, Limit, Target, Tuning};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::human::finely_rounded;
use lodscope_base::json;
use serde_json::{Value, json};

use super::{Manifest, VERSION, require_known_limits};

pub const PRESET_SUFFIX: &str = ".preset.json";
const SECTIONS: [&str; 2] = ["bake", "selection"];

#[derive(Debug, Clone, PartialEq)]
pub struct Preset {
    pub name: String,
    /// A line that says what the preset is for, or where it came from.
    pub about: String,
    /// The settings, laid out as a manifest. `bounds.radius` is the radius of the asset that their lengths are for.
    keys: Value,
    limits: Vec<Limit>,
}

impl Preset {
    /// The built-in presets. All set the same keys, so that applying one fully undoes another.
    pub fn built_in() -> [Self; 8] {
        let preset = |name: &str, about: &str, change: fn(&mut BakeSettings)| {
            let mut bake = BakeSettings::default();
            change(&mut bake);
            let BakeSettings {
                feature_angle_deg,
                seam_penalty,
                lock_border,
                error_metric,
                attribute_weights,
                merge_skinned,
                ..
            } = bake;
            let keys = json!({ "bake": {
                "feature_angle_deg": feature_angle_deg, "seam_penalty": seam_penalty, "lock_border": lock_border,
                "error_metric": error_metric, "attribute_weights": attribute_weights, "merge_skinned": merge_skinned,
            } });
            Self { name: name.to_owned(), about: about.to_owned(), keys, limits: Vec::new() }
        };
        [
            preset("Prop", "The default settings", |_| ()),
            preset("Hard surface", "Creases from 25°, and normals count double", |bake| {
                bake.feature_angle_deg = 25.0;
                bake.attribute_weights.normal = 2.0;
            }),
            preset("Dense texture", "Seam penalty 500, and UVs count double", |bake| {
                bake.seam_penalty = 500.0;
                bake.attribute_weights.uv = 2.0;
            }),
            preset("Character", "Creases from 60°, and motion counts double", |bake| {
                bake.feature_angle_deg = 60.0;
                bake.attribute_weights = AttributeWeights { motion: 2.0, ..Default::default() };
            }),
            preset("Crowd", "As Character, with far levels that are one skinned draw on fewer bones", |bake| {
                bake.feature_angle_deg = 60.0;
                bake.attribute_weights = AttributeWeights { motion: 2.0, ..Default::default() };
                bake.merge_skinned = true;
            }),
            preset("Foliage", "Levels are selected by their appearance alone", |bake| {
                bake.error_metric = ErrorMetric::Appearance
            }),
            preset("Modular piece", "Locked borders", |bake| bake.lock_border = Some(true)),
            preset("Terrain tile", "Locked borders, and creases from 70°", |bake| {
                bake.lock_border = Some(true);
                bake.feature_angle_deg = 70.0;
            }),
        ]
    }

    /// A preset of all of an asset's settings that can apply to another asset.
    pub fn of(name: &str, tuning: &Tuning, radius: f64) -> Self {
        let mut keys = json!({ "bounds": { "radius": radius }, "bake": tuning.bake, "selection": tuning.selection });
        // A manifest omits these settings at their defaults. A preset must list them, so that it can reset them.
        let BakeSettings {
            is_static,
            keep_hidden,
            grow_leaves,
            reduce_rig,
            merge_skinned,
            technique,
            texture_px,
            max_texture_px,
            occlusion,
            ..
        } = tuning.bake;
        let optional = json!({
            "static": is_static, "keep_hidden": keep_hidden, "grow_leaves": grow_leaves, "reduce_rig": reduce_rig,
            "merge_skinned": merge_skinned, "technique": technique, "texture_px": texture_px,
            "max_texture_px": max_texture_px, "occlusion": occlusion,
        });
        for (key, value) in optional.as_object().into_iter().flatten() {
            keys["bake"][key] = value.clone();
        }
        keys["bake"]["planned_ratio"] = tuning.bake.planned_ratio.into();
        keys["selection"]["lod_bias"] = tuning.selection.lod_bias.into();
        keys["selection"]["fade_s"] = tuning.selection.fade_s.into();
        Self::from_keys(name, &keys)
    }

    fn from_keys(name: &str, all: &Value) -> Self {
        let mut keys = json!({ "version": VERSION });
        if let Some(radius) = all["bounds"]["radius"].as_f64().filter(|&radius| radius > 0.0) {
            keys["bounds"] = json!({ "radius": radius });
        }
        for section in SECTIONS.into_iter().filter(|section| all[section].is_object()) {
            keys[section] = all[section].clone();
        }
        let remove = |object: &mut Value, keys: &[&str]| {
            if let Some(object) = object.as_object_mut() {
                object.retain(|key, _| !keys.contains(&key.as_str()));
            }
        };
        // A switch was moved for one asset's level.
        keys.get_mut("selection").into_iter().for_each(|selection| remove(selection, &["moved_switches"]));
        if let Some(bake) = keys.get_mut("bake") {
            let levels = bake.get_mut("levels").and_then(Value::as_array_mut).map_or(&mut [][..], Vec::as_mut_slice);
            for level in levels.iter_mut() {
                remove(level, &["parts", "drop_parts"]);
            }
            let has_own_files = levels.iter().any(|level| level.get("file").or(level.get("source_level")).is_some());
            remove(bake, &["parts", "protect", "keep_bones", "keep_materials"]);
            if has_own_files {
                remove(bake, &["levels"]);
            }
        }
        Self { name: name.to_owned(), about: "A preset file".to_owned(), keys, limits: Vec::new() }
    }

    /// Parses a preset, with a warning for each unknown key. A key that looks like a misspelling is an error. Any
    /// manifest is a preset too.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<(Self, Vec<String>), Invalid> {
        let (tuning, raw, mut warnings) = Manifest::parse_as(
            bytes,
            "a preset is a JSON object, such as { \"bake\": { \"seam_penalty\": 500 } }",
            Tuning::clone,
        )?;
        let limits =
            raw.get("limits").map(json::read::<Vec<Limit>>).transpose().map_err(|cause| cause.within("limits"))?;
        let limits = limits.unwrap_or_default();
        ensure!(
            !limits.is_empty() || SECTIONS.iter().any(|section| raw[section].is_object()),
            "it has no settings: they belong in \"bake\", \"selection\" or \"limits\""
        );
        // Refuse a misspelt key, which would be copied to every asset and have no effect in any.
        ensure!(warnings.is_empty(), "{}", warnings.join(" "));
        let unknown = raw
            .as_object()
            .into_iter()
            .flatten()
            .filter(|entry| Manifest::schema()["properties"].get(entry.0).is_none());
        let unknown = unknown.map(|(key, value)| (key.clone(), value.clone())).collect();
        let Tuning { bake, selection, .. } = tuning;
        let unknown_keys = [("bake", &bake.unknown), ("selection", &selection.unknown)].into_iter();
        let unknown_keys =
            unknown_keys.flat_map(|(section, keys)| keys.keys().map(move |key| format!("{section}.{key}")));
        warnings
            .extend(unknown_keys.map(|key| format!("\"{key}\" is not a setting. It is passed on, and has no effect.")));
        require_known_limits(&Manifest { bake, selection, limits: limits.clone(), unknown, ..Manifest::default() })?;
        Ok((Self { limits, ..Self::from_keys(name, &raw) }, warnings))
    }

    pub fn to_json(&self) -> String {
        let mut keys = self.keys.clone();
        if !self.limits.is_empty() {
            keys["limits"] = json!(self.limits);
        }
        format!("{keys:#}\n")
    }

    /// Scales one of the preset's lengths to an asset of this radius.
    fn scaled(&self, length: f64, radius: f64) -> f64 {
        let scale = self.keys["bounds"]["radius"].as_f64().map_or(1.0, |preset_radius| radius / preset_radius);
        if scale == 1.0 { length } else { finely_rounded(length * scale) }
    }

    /// Merges the preset's limits into an asset's, replacing the same bound on the same level. None if the preset has
    /// no limits.
    pub fn limits_with(&self, asset_limits: &[Limit], radius: f64) -> Option<Vec<Limit>> {
        let scaled =
            |limit: &Limit| Limit { error: limit.error.map(|error| self.scaled(error, radius)), ..limit.clone() };
        (!self.limits.is_empty()).then(|| Limit::merged(asset_limits, &Vec::from_iter(self.limits.iter().map(scaled))))
    }

    /// The keys that the preset sets, which are then recorded as chosen for the asset.
    pub fn own_keys(&self) -> impl Iterator<Item = String> {
        super::choices::values_in(&self.keys).into_keys()
    }

    /// `tuning` with the preset applied. Errors and distances are scaled to `radius`, the asset's radius.
    pub fn applied_to(&self, tuning: &Tuning, radius: f64) -> Result<Tuning, Invalid> {
        let mut merged = serde_json::to_value(tuning).map_err(|error| invalid!("{error}"))?;
        for section in SECTIONS {
            for (key, value) in self.keys[section].as_object().into_iter().flatten() {
                merged[section][key] = value.clone();
            }
        }
        let mut merged: Tuning = json::read(merged)?;
        let scaled = |length: f64| self.scaled(length, radius);
        for level in merged.bake.levels.iter_mut().filter(|_| self.keys["bake"].get("levels").is_some()) {
            if let Some(Target::Error(error)) = level.target() {
                level.set_target(Target::Error(scaled(error)));
            }
            level.bone_error = level.bone_error.map(scaled);
        }
        // Keep the level settings that name this asset's parts, which a preset cannot know.
        for (level, before) in merged.bake.levels.iter_mut().zip(&tuning.bake.levels) {
            level.parts = before.parts.clone();
            level.drop_parts = before.drop_parts.clone();
        }
        if merged.bake.targets() != tuning.bake.targets() {
            merged.selection.moved_switches.clear();
        }
        if self.keys["selection"].get("distances").is_some() {
            for distance in merged.selection.distances.iter_mut() {
                *distance = scaled(*distance);
            }
        }
        merged.validate().map(|()| merged)
    }
}
