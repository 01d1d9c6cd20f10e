//! One `lodscope.project.json`, read and checked.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use lodscope_bake::settings::{BakeSettings, LibraryBudget, Limit, MAX_PROFILES, Platform, SelectionSettings, Tuning};
use lodscope_base::error::{Invalid, ensure, invalid, require_range};
use lodscope_base::{files, json};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::manifest::{choices, schema_of, spelling};

const VERSION: u64 = 1;

/// The settings and limits of every asset in or below this file's folder, and the platforms that they ship on.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "Project")]
struct Layout {
    /// The location of the JSON Schema, for editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    #[serde(rename = "version")]
    _version: Option<u64>,
    bake: BakeSettings,
    selection: SelectionSettings,
    /// The limits that `check` applies to each chain.
    limits: Vec<Limit>,
    budget: LibraryBudget,
    /// The platforms, by name.
    platforms: BTreeMap<String, Platform>,
}

/// The settings that one project file sets, with no defaults filled in.
pub(super) struct ProjectFile {
    pub values: choices::Values,
    pub limits: Vec<Limit>,
    pub budget: LibraryBudget,
    /// The raw JSON of each platform, by name.
    pub platforms: Map<String, Value>,
}

/// The JSON Schema.
pub fn project_schema() -> &'static Value {
    /// Forbids unknown keys throughout a schema. A manifest may have them, but a project file may not.
    fn close(schema: &mut Value) {
        if schema.get("properties").is_some_and(Value::is_object) {
            schema["additionalProperties"] = false.into();
        }
        schema.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(close);
    }
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
        let mut schema = schema_of::<Layout>();
        close(&mut schema);
        schema
    });
    &SCHEMA
}

impl ProjectFile {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let text = files::text(bytes);
        let shape = "a project file is a JSON object, such as { \"bake\": { \"static\": true } }";
        Self::of(json::versioned(&text, VERSION, shape)?).map_err(|cause| json::with_line(&text, cause))
    }

    fn of(mut raw: Value) -> Result<Self, Invalid> {
        if let Some(list) = raw["platforms"].as_array() {
            raw["platforms"] = by_name(list)?.into();
        }
        spelling::refuse_unknown_keys(&raw, project_schema(), "", project_schema())?;
        let Layout { bake, selection, limits, budget, platforms, .. } = json::read(&raw)?;
        let is_artists = bake.levels.iter().position(|level| level.kind().is_artists());
        if let Some(index) = is_artists {
            return Err(invalid!("bake.levels[{index}]: a hand-made level belongs in the manifest of its one asset"));
        }
        Tuning { bake, selection, ..Tuning::default() }.validate()?;
        require_bounds("limits", &limits)?;
        require_range("the number of platforms", platforms.len(), 0..=MAX_PROFILES)?;
        for (name, platform) in &platforms {
            let is_unique = platforms.keys().filter(|other| other.to_lowercase() == name.to_lowercase()).count() == 1;
            ensure!(is_unique, "two platforms are named \"{name}\", but for the case of their letters");
            require_bounds(&format!("platforms.{name}.limits"), &platform.limits)?;
            Platform { name: name.clone(), ..platform.clone() }.validate()?;
        }
        let platforms = raw["platforms"].as_object().cloned().unwrap_or_default();
        Ok(Self { values: choices::values_in(&raw), limits, budget, platforms })
    }
}

/// Turns a list of named platforms into a map, so that a manifest's or a scene's list can be pasted as it is.
fn by_name(list: &[Value]) -> Result<Map<String, Value>, Invalid> {
    let mut platforms = Map::new();
    for (index, platform) in list.iter().enumerate() {
        let name = platform["name"].as_str().ok_or_else(|| invalid!("platforms[{index}]: it needs a name"))?;
        ensure!(platforms.insert(name.to_owned(), platform.clone()).is_none(), "two platforms are named \"{name}\"");
    }
    Ok(platforms)
}

fn require_bounds(key: &str, limits: &[Limit]) -> Result<(), Invalid> {
    match limits.iter().position(|limit| limit.triangles.is_none() && limit.error.is_none()) {
        Some(index) => Err(invalid!("{key}[{index}]: it has neither triangles nor error, so it would check nothing")),
        None => Ok(()),
    }
}
