//! The JSON that one object carries from its source file to its levels.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const EXTENSIONS: &str = "extensions";
const EXTRAS: &str = "extras";

/// One object's `extras`, `extensions` and unknown keys, less everything that has a typed field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Passthrough(pub Map<String, Value>);

impl Passthrough {
    /// A passthrough of only `extras`. It is empty if they are.
    pub fn with_extras(extras: Map<String, Value>) -> Self {
        Self((!extras.is_empty()).then(|| (EXTRAS.to_owned(), extras.into())).into_iter().collect())
    }

    pub(crate) fn only_extras(&self) -> Self {
        Self(self.0.get(EXTRAS).map(|extras| (EXTRAS.to_owned(), extras.clone())).into_iter().collect())
    }

    pub fn has_extras(&self) -> bool {
        self.0.contains_key(EXTRAS)
    }

    pub fn extra(&self, key: &str) -> Option<&Value> {
        self.0.get(EXTRAS)?.get(key)
    }

    /// Sets one key of `extras`. If `extras` is not an object, it is replaced by one.
    pub fn set_extra(&mut self, key: &str, value: Value) {
        object_at(&mut self.0, EXTRAS).insert(key.to_owned(), value);
    }

    pub fn take_extra(&mut self, key: &str) -> Option<Value> {
        take_nested(&mut self.0, EXTRAS, key)
    }

    pub fn extensions(&self) -> Option<&Map<String, Value>> {
        self.0.get(EXTENSIONS)?.as_object()
    }

    pub(crate) fn extensions_mut(&mut self) -> Option<&mut Map<String, Value>> {
        self.0.get_mut(EXTENSIONS)?.as_object_mut()
    }

    pub fn extension(&self, name: &str) -> Option<&Value> {
        self.extensions()?.get(name)
    }

    pub(crate) fn extension_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.extensions_mut()?.get_mut(name)
    }

    /// The extension's object, which is added if it is absent.
    pub fn add_extension(&mut self, name: &str) -> &mut Map<String, Value> {
        object_at(object_at(&mut self.0, EXTENSIONS), name)
    }

    pub fn take_extension(&mut self, name: &str) -> Option<Value> {
        take_nested(&mut self.0, EXTENSIONS, name)
    }

    /// Removes one key of an extension. The extension stays only if it has other keys.
    pub fn take_from_extension(&mut self, name: &str, key: &str) -> Option<Value> {
        let body = self.extension_mut(name)?.as_object_mut()?;
        let taken = body.shift_remove(key);
        if body.is_empty() {
            self.take_extension(name);
        }
        taken
    }

    pub(crate) fn clear_extensions(&mut self) {
        self.0.shift_remove(EXTENSIONS);
    }
}

/// The object under a key. Any other value there is replaced by an empty object.
fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it was just made an object")
}

/// Removes `parent[outer][inner]`, and `parent[outer]` too if that leaves it empty.
fn take_nested(parent: &mut Map<String, Value>, outer: &str, inner: &str) -> Option<Value> {
    let object = parent.get_mut(outer)?.as_object_mut()?;
    let taken = object.shift_remove(inner)?;
    if object.is_empty() {
        parent.shift_remove(outer);
    }
    Some(taken)
}
