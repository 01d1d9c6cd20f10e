//! Reading JSON with errors that say where the fault is.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::base::error::{Invalid, ensure, invalid};

/// The error names the key, and for text the line and column too.
pub(crate) fn read<'de, T: Deserialize<'de>>(from: impl serde::Deserializer<'de>) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(from).map_err(|error| match error.path().iter().len() {
        0 => invalid!("{}", error.inner()),
        _ => invalid!("{}: {}", error.path(), error.inner()),
    })
}

pub(crate) fn parse(text: &str) -> Result<serde_json::Value, Invalid> {
    serde_json::from_str(text).map_err(|error| invalid!("this is not valid JSON: {error}"))
}

/// An object whose `version`, if it has one, is no later than `newest`. `shape` says what it should have been.
pub(crate) fn versioned(text: &str, newest: u64, shape: &str) -> Result<serde_json::Value, Invalid> {
    ensure!(!text.trim().is_empty(), "the file is empty");
    let raw = parse(text)?;
    ensure!(raw.is_object(), "{shape}");
    // Before anything else, since a newer version may give the other keys any shape.
    let version = raw["version"].as_u64().unwrap_or(0);
    ensure!(
        version <= newest,
        "it has version {version}, and this lodscope reads up to version {newest}: update lodscope"
    );
    Ok(raw)
}

/// Adds the line to a fault that names a key of `text`, such as `bake.levels[2].ratio`.
pub(crate) fn with_line(text: &str, cause: Invalid) -> Invalid {
    fn step<'a>(value: &'a RawValue, key: &str) -> Option<&'a RawValue> {
        match key.strip_suffix(']') {
            Some(index) => serde_json::from_str::<Vec<_>>(value.get()).ok()?.get(index.parse::<usize>().ok()?).copied(),
            None => serde_json::from_str::<BTreeMap<String, _>>(value.get()).ok()?.get(key).copied(),
        }
    }
    let keys = cause.0.split(' ').map(|word| word.trim_end_matches(':')).find(|word| word.contains(['.', '[']));
    let found =
        keys.zip(serde_json::from_str(text).ok()).and_then(|(keys, top)| keys.split(['.', '[']).try_fold(top, step));
    match found.map(|value| value.get().as_ptr().addr() - text.as_ptr().addr()) {
        Some(offset) => cause.within(format_args!("line {}", text[..offset].matches('\n').count() + 1)),
        None => cause,
    }
}

/// Keys that this version does not know. They survive a save.
pub(crate) type UnknownKeys = Map<String, Value>;
