//! Finds misspelt settings. Unknown keys are kept without complaint, so a typo would otherwise silently have no effect.

use lodscope_base::error::{Invalid, invalid};
use lodscope_base::human;
use lodscope_base::json::UnknownKeys;
use serde_json::Value;

/// Only this many items of a list are checked. A longer list was written by a program, and its mistakes are all alike.
const ITEMS_CHECKED: usize = 50;

pub fn likely_misspellings(document: &Value, schema: &Value) -> Vec<String> {
    let mut warnings = Vec::new();
    visit(document, schema, "", schema, &mut warnings);
    warnings
}

/// Fails for the first key that the schema does not have. `path` is the key path of `value`, ending in a dot.
pub fn refuse_unknown_keys(value: &Value, schema: &Value, path: &str, root: &Value) -> Result<(), Invalid> {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        refuse_unknown_keys(item, &schema["items"], &format!("{}[{index}].", path.trim_end_matches('.')), root)?;
    }
    let is_described = schema.get("properties").is_some() || schema["additionalProperties"].is_object();
    for (key, value) in value.as_object().into_iter().flatten().filter(|_| is_described) {
        let of_any_key = schema.get("additionalProperties").filter(|any| any.is_object());
        let Some(known) = schema["properties"].get(key).or(of_any_key) else {
            let hint = match meant(key, schema, path, root) {
                Some(meant) => format!("Did you mean \"{meant}\"?"),
                None => format!("The settings here are {}.", human::listed(&Vec::from_iter(keys(schema).cloned()))),
            };
            return Err(invalid!("{path}{key}: this is not a setting. {hint}"));
        };
        refuse_unknown_keys(value, known, &format!("{path}{key}."), root)?;
    }
    Ok(())
}

fn keys(schema: &Value) -> impl Iterator<Item = &String> {
    schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys())
}

fn visit(value: &Value, schema: &Value, path: &str, root: &Value, warnings: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate().take(ITEMS_CHECKED) {
        visit(item, &schema["items"], &format!("{}[{index}].", path.trim_end_matches('.')), root, warnings);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        if let Some(schema) = schema["properties"].get(key) {
            visit(value, schema, &format!("{path}{key}."), root, warnings);
        } else if let Some(meant) = meant(key, schema, path, root) {
            warnings.push(format!("\"{path}{key}\" is not a setting, and has no effect. Did you mean \"{meant}\"?"));
        }
    }
}

/// A known key that is spelt much like `key`, in the same object or in one of the sections of settings.
fn meant(key: &str, schema: &Value, path: &str, root: &Value) -> Option<String> {
    let is_like = |known: &&String| is_lookalike(key, known);
    let in_section =
        |section: &str| keys(&root["properties"][section]).find(is_like).map(|known| format!("{section}.{known}"));
    // Matching the first word catches a flag's name, such as `texture_size` for the setting `texture_px`.
    let first_word = |key: &str| key.split(['_', '-']).next().map(str::to_lowercase);
    let starts_alike = |known: &&String| !path.is_empty() && first_word(key) == first_word(known);
    keys(schema)
        .find(is_like)
        .or_else(|| keys(schema).find(starts_alike))
        .map(|known| format!("{path}{known}"))
        .or_else(|| ["bake", "selection", "units"].into_iter().find_map(in_section))
}

fn is_lookalike(typed: &str, known: &str) -> bool {
    let [typed, known] = [typed, known].map(|key| key.to_lowercase().replace(['_', '-', ' '], ""));
    strsim::damerau_levenshtein(&typed, &known) <= (known.len() / 4).min(2)
        || (typed.len() >= 3 && known.starts_with(&typed))
}

/// Fails for an unknown key that is spelt much like a key of a gate (a budget or a limit). `place` is the key path of
/// its object, ending in a dot.
pub fn refuse_lookalikes(place: &str, unknown: &UnknownKeys, gate_keys: &[&str]) -> Result<(), Invalid> {
    for (key, value) in unknown {
        // Catch a whole gate nested under an unknown key.
        if let Some(gate) =
            ["budget", "limits"].into_iter().find(|gate| value[gate].is_object() || value[gate].is_array())
        {
            return Err(invalid!(
                "\"{place}{key}.{gate}\" is not a setting, so it would check nothing. It belongs elsewhere."
            ));
        }
        if let Some(meant) = gate_keys.iter().find(|known| is_lookalike(key, known)) {
            let hint =
                if key == meant { "It belongs elsewhere.".to_owned() } else { format!("Did you mean \"{meant}\"?") };
            return Err(invalid!("\"{place}{key}\" is not a setting, so it would check nothing. {hint}"));
        }
    }
    Ok(())
}

/// Fails for an unknown key in a budget or a limit, unless it holds only text. A number or a list there would be a
/// threshold that has no effect.
pub fn refuse_in_gate(place: &str, unknown: &UnknownKeys, gate_keys: &[&str]) -> Result<(), Invalid> {
    fn is_note(value: &Value) -> bool {
        match value {
            Value::String(text) => !text.trim_start().starts_with(|c: char| c.is_ascii_digit()),
            Value::Object(fields) => fields.values().all(is_note),
            _ => false,
        }
    }
    refuse_lookalikes(place, unknown, gate_keys)?;
    match unknown.iter().find(|(_, value)| !is_note(value)) {
        Some((key, _)) => Err(invalid!(
            "\"{place}{key}\" is not a setting, so it would check nothing. The settings here are {}.",
            human::listed(gate_keys)
        )),
        None => Ok(()),
    }
}
