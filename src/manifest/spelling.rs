//! Unknown keys are kept without complaint, so a mistyped setting would silently have no effect.

use serde_json::Value;

/// A list that is longer was written by a program, and its mistakes are all alike.
const ITEMS_CHECKED: usize = 50;

pub fn likely_misspellings(document: &Value, schema: &Value) -> Vec<String> {
    let mut warnings = Vec::new();
    visit(document, schema, "", schema, &mut warnings);
    warnings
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

/// A known key that is spelt much like this one, here or in one of the sections of settings.
fn meant(key: &str, schema: &Value, path: &str, root: &Value) -> Option<String> {
    let plain = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let is_like = |known: &&String| {
        let (typed, known) = (plain(key), plain(known));
        strsim::damerau_levenshtein(&typed, &known) <= (known.len() / 4).min(2)
            || (typed.len() >= 3 && known.starts_with(&typed))
    };
    let in_section =
        |section: &str| keys(&root["properties"][section]).find(is_like).map(|known| format!("{section}.{known}"));
    keys(schema)
        .find(is_like)
        .map(|known| format!("{path}{known}"))
        .or_else(|| ["bake", "selection", "units"].into_iter().find_map(in_section))
}
