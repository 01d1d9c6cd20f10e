//! Tells the settings that were chosen for an asset from those that it inherits. Keys have the form `bake.static`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use lodscope_bake::settings::{BakeSettings, SelectionSettings, Tuning};
use lodscope_base::error::Invalid;
use lodscope_base::json;
use schemars::schema_for;
use serde_json::{Value, json};

/// Settings by key. A setting that a manifest omits at its default is omitted here too.
pub type Values = BTreeMap<String, Value>;

/// Every setting that can be inherited. An asset's units are always its own.
pub fn keys() -> &'static [String] {
    static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let sections = [("bake", schema_for!(BakeSettings)), ("selection", schema_for!(SelectionSettings))];
        let of_section = |(section, schema): &(&str, schemars::Schema)| {
            let names = schema.as_value()["properties"].as_object().into_iter().flatten();
            Vec::from_iter(names.map(|(name, _)| format!("{section}.{name}")))
        };
        sections.iter().flat_map(of_section).collect()
    });
    &KEYS
}

/// The settings in a JSON document that is laid out as a manifest.
pub(crate) fn values_in(document: &Value) -> Values {
    let value = |key: &String| {
        let (section, name) = key.split_once('.')?;
        Some((key.clone(), document[section].get(name)?.clone()))
    };
    keys().iter().filter_map(value).collect()
}

pub fn values(tuning: &Tuning) -> Values {
    values_in(&json!({ "bake": tuning.bake, "selection": tuning.selection }))
}

/// `tuning` with some settings changed. A value of None resets a setting to its default.
pub(crate) fn with_values<'a>(
    tuning: &Tuning,
    changes: impl IntoIterator<Item = (&'a String, Option<&'a Value>)>,
) -> Result<Tuning, Invalid> {
    let mut document = json!(tuning);
    for (key, value) in changes {
        let Some((section, name)) = key.split_once('.') else { continue };
        let Some(section) = document.get_mut(section).and_then(Value::as_object_mut) else { continue };
        match value {
            Some(value) => section.insert(name.to_owned(), value.clone()),
            None => section.shift_remove(name),
        };
    }
    json::read(document)
}

/// The keys of the settings whose values differ.
pub fn differing(one: &Tuning, other: &Tuning) -> BTreeSet<String> {
    if (&one.bake, &one.selection) == (&other.bake, &other.selection) {
        return BTreeSet::new();
    }
    let [one, other] = [one, other].map(values);
    keys().iter().filter(|key| one.get(*key) != other.get(*key)).cloned().collect()
}

/// `tuning`, with the value of `inherited` for each setting that is not among `own_keys`.
pub fn over(tuning: &Tuning, own_keys: &BTreeSet<String>, inherited: &Tuning) -> Result<Tuning, Invalid> {
    let changed = Vec::from_iter(differing(tuning, inherited).into_iter().filter(|key| !own_keys.contains(key)));
    if changed.is_empty() {
        return Ok(tuning.clone());
    }
    let inherited = values(inherited);
    with_values(tuning, changed.iter().map(|key| (key, inherited.get(key))))
}

/// What a manifest with these settings records as `inherited`.
pub(crate) fn inherited(tuning: &Tuning, own_keys: &BTreeSet<String>) -> Values {
    let from_project = differing(tuning, &Tuning::default());
    values(tuning).into_iter().filter(|(key, _)| from_project.contains(key) && !own_keys.contains(key)).collect()
}

/// A manifest's list of chosen settings, updated for edits made to the file since. `raw` is the file as it is, and
/// `rewritten` as a save would write it.
pub(super) fn chosen_in(
    [raw, rewritten]: [&Value; 2],
    tuning: &Tuning,
    listed: &BTreeSet<String>,
    inherited: &Values,
) -> BTreeSet<String> {
    static DEFAULTS: LazyLock<Values> = LazyLock::new(|| values(&Tuning::default()));
    let (typed, written, tuned) = (values_in(raw), values_in(rewritten), values(tuning));
    let is_own = |key: &&String| {
        let inherited = inherited.get(*key).or(DEFAULTS.get(*key));
        // Compare the values as the settings parser reads them, so that `2` equals `2.0`.
        let is_edited = || match (tuned.get(*key), inherited) {
            (Some(value), Some(inherited)) if value != inherited => {
                json::parse(&value.to_string()).ok() != json::parse(&inherited.to_string()).ok()
            }
            (value, inherited) => value.is_some() != inherited.is_some(),
        };
        match (typed.contains_key(*key), written.contains_key(*key)) {
            // The user deleted the setting from the file.
            (false, true) => false,
            // The user typed a default value that a save would omit.
            (true, false) => true,
            _ => listed.contains(*key) || is_edited(),
        }
    };
    keys().iter().filter(is_own).cloned().collect()
}
