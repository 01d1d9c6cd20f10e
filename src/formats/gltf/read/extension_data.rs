//! Extensions that point into the source's buffers. A level has other buffers, so each is carried over or dropped.

use std::sync::Arc;

use indexmap::IndexSet;
use lodscope_asset::{Instances, MESH_FEATURES, STRUCTURAL_METADATA};
use lodscope_base::error::Invalid;
use serde_json::Value;

use crate::gltf::accessors::Accessors;
use crate::gltf::compression::DRACO;
use crate::gltf::schema::{ANIMATION_POINTER, as_index};
use crate::side_files::SideFiles;

/// The keys of a property table's column that name buffer views.
const COLUMN_VIEWS: [&str; 3] = ["values", "arrayOffsets", "stringOffsets"];
/// In an unknown extension, these keys refer to buffer data of an unknown layout.
const DATA_KEYS: [&str; 4] = ["bufferView", "accessor", "indices", "values"];

/// Returns the buffer views that the top-level extensions use, and renumbers their references to index that list. An
/// extension with buffer data anywhere else is dropped, since that data may be in vertex order.
pub(crate) fn take(raw: &mut Value, accessors: &Accessors, side: &mut SideFiles) -> Vec<Arc<[u8]>> {
    let mut dropped = IndexSet::new();
    let mut views = Vec::new();
    let mut top = raw["extensions"].take();
    visit_objects(raw, &mut |object| {
        let extensions = object.get("extensions").and_then(Value::as_object).into_iter().flatten();
        let tied = extensions.filter(|(name, body)| *name != DRACO && has_index(body, &DATA_KEYS));
        dropped.extend(tied.map(|(name, _)| name.clone()));
    });
    for (name, body) in top.as_object_mut().into_iter().flatten() {
        let is_table = name == STRUCTURAL_METADATA;
        let keys: &[&str] = if is_table { &COLUMN_VIEWS } else { &DATA_KEYS[..1] };
        let is_known = is_table || !has_index(body, &DATA_KEYS[1..]);
        if dropped.contains(name) || !is_known || copy_views(body, keys, accessors, &mut views).is_err() {
            dropped.insert(name.clone());
        }
    }
    match raw.as_object_mut() {
        Some(document) if top.is_null() => _ = document.shift_remove("extensions"),
        _ => raw["extensions"] = top,
    }
    for name in &dropped {
        side.warn(format!("Levels leave out the extension {name}, whose data is tied to the source's buffers."));
        remove_extension(raw, name);
    }
    views
}

/// Visits every object in or below a value, except those in `extras`.
fn visit_objects(value: &mut Value, visit: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            visit(fields);
            for (_, field) in fields.iter_mut().filter(|(key, _)| *key != "extras") {
                visit_objects(field, visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                visit_objects(item, visit);
            }
        }
        _ => {}
    }
}

fn has_index(value: &Value, keys: &[&str]) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| keys.contains(&key.as_str()) && value.is_u64() || has_index(value, keys))
        }
        Value::Array(items) => items.iter().any(|item| has_index(item, keys)),
        _ => false,
    }
}

/// Appends the views that `body` refers to under `keys`, and renumbers the references. On failure, `views` is
/// unchanged.
fn copy_views(
    body: &mut Value,
    keys: &[&str],
    accessors: &Accessors,
    views: &mut Vec<Arc<[u8]>>,
) -> Result<(), Invalid> {
    let mut used = IndexSet::new();
    visit_objects(body, &mut |object| {
        for (_, index) in object.iter_mut().filter(|(key, _)| keys.contains(&key.as_str())) {
            if let Some(view) = as_index(index) {
                *index = (views.len() + used.insert_full(view).0).into();
            }
        }
    });
    let copies = used.into_iter().map(|view| accessors.copied_view(view).map(Arc::from));
    views.extend(copies.collect::<Result<Vec<_>, _>>()?);
    Ok(())
}

/// Removes an extension from every object, with its declarations, the channels that animate it and references to its
/// tables.
fn remove_extension(raw: &mut Value, name: &str) {
    for list in ["extensionsUsed", "extensionsRequired"] {
        if let Some(Value::Array(names)) = raw.get_mut(list) {
            names.retain(|declared| declared != name);
        }
    }
    let step = format!("/extensions/{name}/");
    let animates_it = |channel: &Value| {
        channel["target"]["extensions"][ANIMATION_POINTER]["pointer"].as_str().is_some_and(|path| path.contains(&step))
    };
    visit_objects(raw, &mut |object| {
        if let Some(Value::Array(channels)) = object.get_mut("channels") {
            channels.retain(|channel| !animates_it(channel));
        }
        let Some(Value::Object(extensions)) = object.get_mut("extensions") else { return };
        extensions.shift_remove(name);
        for user in [MESH_FEATURES, Instances::FEATURES].into_iter().filter(|_| name == STRUCTURAL_METADATA) {
            if let Some(body) = extensions.get_mut(user) {
                visit_objects(body, &mut |feature_ids| _ = feature_ids.shift_remove("propertyTable"));
            }
        }
        if extensions.is_empty() {
            object.shift_remove("extensions");
        }
    });
}
