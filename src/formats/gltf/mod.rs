//! glTF 2.0 and GLB. The source's JSON document is kept, and the writer replaces only its geometry.

mod accessors;
mod compression;
mod container;
pub mod cuts;
pub mod dress;
mod join;
pub mod lod;
mod materials;
mod read;
mod scene;
mod subset;
mod write;

pub use join::frozen;
pub use read::read;
pub use scene::scene;
use serde_json::Value;
pub use subset::subset;
pub use write::{uri, write};

use crate::asset::Component;

const INSTANCING: &str = "EXT_mesh_gpu_instancing";
const COMPONENT_TYPES: [(u32, Component); 6] = [
    (5120, Component::I8),
    (5121, Component::U8),
    (5122, Component::I16),
    (5123, Component::U16),
    (5125, Component::U32),
    (5126, Component::F32),
];
const ACCESSOR_TYPES: [(&str, usize); 7] =
    [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT2", 4), ("MAT3", 9), ("MAT4", 16)];

/// glTF leaves an empty list out.
pub fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}

fn list_mut<'a>(object: &'a mut Value, key: &str) -> &'a mut [Value] {
    object.get_mut(key).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Appends to a list, which is made if need be, and returns the index.
pub fn push(list: &mut Value, item: Value) -> usize {
    match list {
        Value::Array(items) => {
            items.push(item);
            items.len() - 1
        }
        _ => {
            *list = Value::Array(vec![item]);
            0
        }
    }
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// Filters a list, and leaves it out if nothing is left.
fn retain(object: &mut Value, key: &str, keep: impl FnMut(&mut Value) -> bool) {
    if let Some(Value::Array(items)) = object.get_mut(key) {
        items.retain_mut(keep);
        if items.is_empty() {
            remove(object, key);
        }
    }
}

pub fn as_index(value: &Value) -> Option<usize> {
    value.as_u64().and_then(|index| index.try_into().ok())
}

/// Follows what animations drive to its new index. `place` takes a list's name, an index in it and the property, and
/// gives None for a target that is gone, whose channel is then dropped.
fn retarget_animations(document: &mut Value, place: impl Fn(&str, usize, &str) -> Option<usize>) {
    let retarget = |target: &mut Value| {
        if let Some(Value::String(pointer)) = target.pointer_mut("/extensions/KHR_animation_pointer/pointer")
            && let ["", kind, index, property] = pointer.splitn(4, '/').collect::<Vec<_>>()[..]
            && let Ok(index) = index.parse()
        {
            *pointer = format!("/{kind}/{}/{property}", place(kind, index, property)?);
        } else if let Some(node) = as_index(&target["node"]) {
            target["node"] = place("nodes", node, target["path"].as_str()?)?.into();
        }
        Some(())
    };
    retain(document, "animations", |animation| {
        retain(animation, "channels", |channel| channel.get_mut("target").and_then(retarget).is_some());
        animation.get("channels").is_some()
    });
}
