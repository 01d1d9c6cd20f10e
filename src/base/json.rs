//! Reading JSON with errors that say where the fault is.

use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ast};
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
/// The largest magnitude up to which a 64-bit float holds every integer.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// Deserialises a value, with an error that names the key at fault.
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
            if let Some(whole) =
                number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= MAX_EXACT_INTEGER)
            {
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

/// The first key that appears twice in one object.
fn repeated_key<'a>(value: &'a ast::Value<'a>) -> Option<&'a ast::ObjectProp<'a>> {
    match value {
        ast::Value::Array(array) => array.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => {
            let mut seen = foldhash::HashSet::default();
            let repeated = object.properties.iter().find(|property| !seen.insert(property.name.as_str()));
            repeated.or_else(|| object.properties.iter().find_map(|property| repeated_key(&property.value)))
        }
        _ => None,
    }
}

/// Parses an object whose `version`, if it has one, is no later than `newest`. `shape` is the error message if the text
/// is not an object.
pub fn versioned(text: &str, newest: u64, shape: &str) -> Result<serde_json::Value, Invalid> {
    ensure!(!text.trim().is_empty(), "the file is empty");
    let raw = parse(text)?;
    ensure!(raw.is_object(), "{shape}");
    // Check the version first, since a newer one may give the other keys any shape.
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

/// Adds a line number to an error that names a key of `text`, such as `bake.levels[2].ratio`.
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

/// Collects each value's path and the offset at which it or its key starts, in the order of the text.
fn entries(value: &ast::Value, path: String, start: usize, found: &mut Vec<(String, usize)>) {
    found.push((path.clone(), start));
    for property in value.as_object().into_iter().flat_map(|object| &object.properties) {
        entries(&property.value, format!("{path}\n{}", property.name.as_str()), property.start(), found);
    }
    for (index, element) in value.as_array().into_iter().flat_map(|array| &array.elements).enumerate() {
        entries(element, format!("{path}\n{index}"), element.start(), found);
    }
}

/// Copies the comments of `old` into `new`, which must have a line for each value. Each comment stays with its value,
/// or moves to the nearest parent if the value is gone.
pub fn with_comments_of(old: &str, new: String) -> String {
    let collecting = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let Ok(parsed) = jsonc_parser::parse_to_ast(old, &collecting, &DIALECT) else { return new };
    let is_comment = |token: &&TokenAndRange| matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_));
    let comments = Vec::from_iter(parsed.tokens.iter().flatten().filter(is_comment));
    if comments.is_empty() {
        return new;
    }
    let [before, after] = [parsed.value.as_ref(), syntax_tree(&new).as_ref()].map(|tree| {
        let mut found = Vec::new();
        tree.into_iter().for_each(|tree| entries(tree, String::new(), tree.start(), &mut found));
        found
    });
    let starts: foldhash::HashMap<_, _> = after.iter().map(|entry| (entry.0.as_str(), entry.1)).collect();
    let line_start = |text: &str, at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let mut insertions = Vec::new();
    for comment in comments {
        let (text, next) = (comment.text(old).trim_end(), before.partition_point(|entry| entry.1 < comment.start()));
        let on_its_line = before[..next].iter().find(|entry| entry.1 >= line_start(old, comment.start()));
        let Some((path, _)) = on_its_line.or(before.get(next)) else {
            insertions.push((new.len(), format!("{text}\n")));
            continue;
        };
        let mut upward = std::iter::successors(Some(path.as_str()), |path| Some(path.rsplit_once('\n')?.0));
        let start = upward.find_map(|path| starts.get(path).copied()).unwrap_or(0);
        insertions.push(match new[start..].find('\n') {
            Some(length) if on_its_line.is_some() && starts.contains_key(path.as_str()) => {
                (start + length, format!(" {text}"))
            }
            _ => (start, format!("{text}\n{}", &new[line_start(&new, start)..start])),
        });
    }
    insertions.sort_by_key(|insertion| insertion.0);
    insertions.into_iter().rev().fold(new, |mut text, (at, comment)| {
        text.insert_str(at, &comment);
        text
    })
}

/// Keys that this version does not know. They survive a save.
pub type UnknownKeys = Map<String, Value>;
