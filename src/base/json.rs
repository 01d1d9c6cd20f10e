//! Reading JSON with errors that say where the fault is.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Invalid, ensure, invalid};

/// JSON as people edit it: with comments and trailing commas. A missing comma is more likely a slip, and is refused.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
/// Up to here, a 64-bit float holds every integer.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// The error names the key.
pub fn read<'de, T: Deserialize<'de>>(from: impl serde::Deserializer<'de>) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(from).map_err(|error| match error.path().iter().len() {
        0 => invalid!("{}", error.inner()),
        _ => invalid!("{}: {}", error.path(), error.inner()),
    })
}

pub fn parse(text: &str) -> Result<Value, Invalid> {
    let mut value = jsonc_parser::parse_to_serde_value(text, &DIALECT)
        .map_err(|error| invalid!("this is not valid JSON: {error}"))?;
    make_whole_numbers_integers(&mut value);
    Ok(value)
}

/// Scripts write `2.0` for 2, and serde reads an integer as a float but not the reverse. `extras` are left as they
/// are, since engines take a property's type from its spelling.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|own| own.fract() == 0.0 && own.abs() <= MAX_EXACT_INTEGER) {
                *number = (whole as i64).into();
            }
        }
        Value::Array(items) => {
            for item in items {
                make_whole_numbers_integers(item);
            }
        }
        Value::Object(fields) => {
            for (_, field) in fields.iter_mut().filter(|(key, _)| *key != "extras") {
                make_whole_numbers_integers(field);
            }
        }
        _ => {}
    }
}

fn syntax_tree(text: &str) -> Option<ast::Value<'_>> {
    jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &DIALECT).ok()?.value
}

fn line_of(text: &str, node: &impl Ranged) -> usize {
    text[..node.start()].matches('\n').count() + 1
}

/// The first key that its object has twice.
fn repeated_key<'a>(value: &'a ast::Value<'a>) -> Option<&'a ast::ObjectProp<'a>> {
    match value {
        ast::Value::Array(array) => array.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => {
            let mut seen = foldhash::HashSet::default();
            let repeated = object.properties.iter().find(|own| !seen.insert(own.name.as_str()));
            repeated.or_else(|| object.properties.iter().find_map(|own| repeated_key(&own.value)))
        }
        _ => None,
    }
}

/// An object whose `version`, if it has one, is no later than `newest`. `shape` says what it should have been.
pub fn versioned(text: &str, newest: u64, shape: &str) -> Result<serde_json::Value, Invalid> {
    ensure!(!text.trim().is_empty(), "the file is empty");
    let raw = parse(text)?;
    ensure!(raw.is_object(), "{shape}");
    // Before anything else, since a newer version may give the other keys any shape.
    let version = raw["version"].as_u64().unwrap_or(0);
    ensure!(
        version <= newest,
        "it has version {version}, and this lodscope reads up to version {newest}: update lodscope"
    );
    if let Some(repeated) = syntax_tree(text).as_ref().and_then(repeated_key) {
        return Err(invalid!("line {}: duplicate field `{}`", line_of(text, repeated), repeated.name.as_str()));
    }
    Ok(raw)
}

/// Adds the line to a fault that names a key of `text`, such as `bake.levels[2].ratio`.
pub fn with_line(text: &str, cause: Invalid) -> Invalid {
    fn step<'a>(value: &'a ast::Value<'a>, key: &str) -> Option<&'a ast::Value<'a>> {
        match key.strip_suffix(']') {
            Some(index) => value.as_array()?.elements.get(index.parse::<usize>().ok()?),
            None => Some(&value.as_object()?.get(key)?.value),
        }
    }
    let is_key = |word: &&str| word.ends_with(':') || word.contains(['.', '[']);
    let keys = cause.0.split(' ').find(is_key).map(|word| word.trim_end_matches(':'));
    let line = keys.zip(syntax_tree(text)).and_then(|(keys, top)| {
        let found = keys.split(['.', '[']).try_fold(&top, step)?;
        Some(line_of(text, found))
    });
    match line {
        Some(line) => cause.within(format_args!("line {line}")),
        None => cause,
    }
}

/// Keys that this version does not know. They survive a save.
pub type UnknownKeys = Map<String, Value>;
