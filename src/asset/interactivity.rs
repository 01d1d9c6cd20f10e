//! Renumbers the references in `KHR_interactivity`'s graphs. A graph's `node` keys index its steps, not the scene's
//! nodes.

use serde_json::Value;

pub const INTERACTIVITY: &str = "KHR_interactivity";
/// The index for a removed object. It is out of range, which sends a graph down its error path.
const GONE: u64 = i32::MAX as u64;

/// Gives an object's new index from the name of its list and its old one, or None if it is gone.
type NewIndex<'a> = dyn FnMut(&str, usize) -> Option<usize> + 'a;

/// Renumbers constant indices. An index that a graph computes at run time cannot be followed.
pub(super) fn remap(extension: &mut Value, new_index: &mut NewIndex) {
    for graph in members(extension.get_mut("graphs")) {
        let is_about_clips =
            |declaration: &Value| declaration["op"].as_str().is_some_and(|op| op.starts_with("animation/"));
        let are_about_clips: Vec<_> =
            graph["declarations"].as_array().into_iter().flatten().map(is_about_clips).collect();
        for variable in members(graph.get_mut("variables")) {
            in_pointer(constant(variable), new_index);
        }
        for step in members(graph.get_mut("nodes")) {
            let is_about_clips =
                step["declaration"].as_u64().and_then(|declaration| are_about_clips.get(declaration as usize));
            in_step(step, is_about_clips == Some(&true), new_index);
        }
    }
}

fn in_step(step: &mut Value, is_about_clips: bool, new_index: &mut NewIndex) {
    in_index(step.pointer_mut("/configuration/nodeIndex").and_then(constant), "nodes", new_index);
    if is_about_clips {
        in_index(step.pointer_mut("/values/animation").and_then(constant), "animations", new_index);
    }
    let template =
        step.pointer("/configuration/pointer/value/0").and_then(Value::as_str).unwrap_or_default().to_owned();
    if let ["", list, parameter, ..] = template.split('/').collect::<Vec<_>>()[..]
        && let Some(socket) = parameter.strip_prefix(['[', '{']).and_then(|rest| rest.strip_suffix([']', '}']))
    {
        in_index(step.pointer_mut(&format!("/values/{socket}")).and_then(constant), list, new_index);
    }
    in_pointer(step.pointer_mut("/configuration/pointer").and_then(constant), new_index);
    for socket in members(step.get_mut("values")) {
        in_pointer(constant(socket), new_index);
    }
}

fn members(value: Option<&mut Value>) -> Vec<&mut Value> {
    match value {
        Some(Value::Array(items)) => items.iter_mut().collect(),
        Some(Value::Object(fields)) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// The constant value of a socket, a variable or a configuration entry.
fn constant(holder: &mut Value) -> Option<&mut Value> {
    holder.pointer_mut("/value/0")
}

fn renumbered(old: u64, list: &str, new_index: &mut NewIndex) -> u64 {
    new_index(list, old as usize).map_or(GONE, |new| new as u64)
}

fn in_index(value: Option<&mut Value>, list: &str, new_index: &mut NewIndex) {
    if let Some(value) = value
        && let Some(old) = value.as_u64()
    {
        *value = renumbered(old, list, new_index).into();
    }
}

/// Renumbers the index in a JSON pointer such as `/nodes/3/translation`.
fn in_pointer(value: Option<&mut Value>, new_index: &mut NewIndex) {
    let Some(Value::String(pointer)) = value else { return };
    let mut steps: Vec<_> = pointer.split('/').map(str::to_owned).collect();
    if let [root, list, index, ..] = &mut steps[..]
        && let (Ok(old), true) = (index.parse(), root.is_empty())
    {
        *index = renumbered(old, list, new_index).to_string();
        *pointer = steps.join("/");
    }
}
