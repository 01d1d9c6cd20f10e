//! The syntax of a text layer.

use std::fmt::{Display, Write};

use foldhash::HashSet;
use glam::{DAffine3, DMat4, DQuat};
use serde_json::Value;

pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = "[".to_owned();
    for (place, item) in items.into_iter().enumerate() {
        _ = write!(text, "{}{item}", if place == 0 { "" } else { ", " });
    }
    text + "]"
}

/// A tuple. A single number has no brackets.
pub(super) fn tuple<T: Display>(values: &[T]) -> String {
    let listed = list(values);
    let inner = &listed[1..listed.len() - 1];
    if values.len() == 1 { inner.to_owned() } else { format!("({inner})") }
}

pub(super) fn matrix(matrix: DAffine3) -> String {
    tuple(&DMat4::from(matrix).to_cols_array_2d().map(|row| tuple(&row)))
}

pub(super) fn quaternion(rotation: DQuat) -> String {
    let [x, y, z, w] = rotation.as_quat().to_array();
    tuple(&[w, x, y, z])
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\""))
}

pub(super) fn samples(values: impl IntoIterator<Item = String>) -> String {
    let listed = list(values.into_iter().enumerate().map(|(frame, value)| format!("{frame}: {value}")));
    format!("{{{}}}", &listed[1..listed.len() - 1])
}

/// `head` is a specifier and a type, such as `def Xform`. Each line of `metadata` and `body` ends in a line break.
pub(super) fn prim(head: &str, name: &str, metadata: &str, body: &str) -> String {
    let metadata = if metadata.is_empty() { String::new() } else { format!(" (\n{metadata})") };
    format!("{head} \"{name}\"{metadata}\n{{\n{body}}}\n")
}

/// A JSON object as a USD dictionary. A list keeps only its numbers, and nulls are left out.
pub(super) fn dictionary(object: &Value) -> String {
    let entry = |(key, value): (&String, &Value)| {
        let (kind, value) = match value {
            Value::Null => return None,
            Value::Bool(flag) => ("bool", u8::from(*flag).to_string()),
            Value::Number(number) => (if number.is_f64() { "double" } else { "int64" }, number.to_string()),
            Value::String(text) => ("string", quoted(text)),
            Value::Array(items) => ("double[]", list(items.iter().filter_map(Value::as_f64))),
            Value::Object(_) => ("dictionary", dictionary(value)),
        };
        Some(format!("{kind} {} = {value}\n", quoted(key)))
    };
    format!("{{\n{}}}", String::from_iter(object.as_object().into_iter().flatten().filter_map(entry)))
}

/// Hands out names for sibling prims, which must be distinct identifiers.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    last_number: usize,
}

impl Names {
    pub(super) fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') {
            name.insert(0, '_');
        }
        let mut unique = name.clone();
        while !self.taken.insert(unique.clone()) {
            self.last_number += 1;
            unique = format!("{name}_{}", self.last_number);
        }
        unique
    }
}

/// Prims that the levels share, in a scope outside the variants.
pub(super) struct SharedPrims {
    /// The scope's path.
    path: String,
    names: Names,
    paths: foldhash::HashMap<String, String>,
    pub text: String,
}

impl SharedPrims {
    /// Stands for a prim's own path in its body.
    pub(super) const SELF: &str = "\0";

    pub(super) fn new(path: String) -> Self {
        Self { path, names: Names::default(), paths: Default::default(), text: String::new() }
    }

    /// Adds a prim, unless one with this name and body exists. Returns its path.
    pub(super) fn add(&mut self, head: &str, name: &str, body: &str) -> String {
        let add = || {
            let name = self.names.take(name);
            let path = format!("{}/{name}", self.path);
            self.text += &prim(head, &name, "", &body.replace(Self::SELF, &path));
            path
        };
        self.paths.entry(format!("{name}\n{body}")).or_insert_with(add).clone()
    }
}
