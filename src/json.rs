//! Reading JSON with errors that say where the fault is.

use serde::Deserialize;

use crate::error::{Invalid, invalid};

/// The error names the key, and for text the line and column too.
pub fn read<'de, T: Deserialize<'de>>(from: impl serde::Deserializer<'de>) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(from).map_err(|error| match error.path().iter().len() {
        0 => invalid!("{}", error.inner()),
        _ => invalid!("{}: {}", error.path(), error.inner()),
    })
}

pub fn parse(text: &str) -> Result<serde_json::Value, Invalid> {
    serde_json::from_str(text).map_err(|error| invalid!("this is not valid JSON: {error}"))
}
