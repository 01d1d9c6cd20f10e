//! Naming conventions of nodes and files: level numbers, colliders, sockets and engine hints.

use std::ops::Range;

const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

/// The last level marker in a name, with the separator before it, and its number.
fn level_marker(name: &str) -> Option<(Range<usize>, usize)> {
    let marker_at = |start: usize| {
        let before = &name[..start];
        let after = &name[start + "lod".len()..];
        let number = after.strip_prefix(['_', '-', ' ']).unwrap_or(after);
        let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
        // `RockLOD1` and `RockLod1` are levels, but `Clod3` and `CLOD3` are not.
        let starts_word = !before.ends_with(char::is_alphanumeric)
            || (name[start..].starts_with('L') && !before.ends_with(char::is_uppercase));
        let number = number[..number.len() - rest.len()].parse().ok()?;
        let from = before.strip_suffix(SEPARATORS).unwrap_or(before).len();
        (starts_word && !rest.starts_with(char::is_lowercase)).then_some((from..name.len() - rest.len(), number))
    };
    name.to_ascii_lowercase().rmatch_indices("lod").find_map(|(start, _)| marker_at(start))
}

/// Splits a level marker off the end of a file's stem: `Hull_LOD2` gives `Hull` and 2.
pub fn split_lod_suffix(stem: &str) -> (&str, Option<usize>) {
    match level_marker(stem).filter(|(marker, _)| marker.end == stem.len()) {
        Some((marker, number)) if marker.start == 0 => (stem, Some(number)),
        Some((marker, number)) => (&stem[..marker.start], Some(number)),
        None => (stem, None),
    }
}

/// The level in a node's name. Tools add their own endings after it, as in `Hull_LOD2.001` and `Hull_LOD2Shape`.
pub fn level_number(name: &str) -> Option<usize> {
    level_marker(name).map(|(_, number)| number)
}

/// What a node is called in every level: `Hull_LOD2.001` gives `Hull.001`, and `LOD2_Hull` gives `Hull`.
pub fn without_level(name: &str) -> String {
    match level_marker(name) {
        Some((marker, _)) if marker.start > 0 => [&name[..marker.start], &name[marker.end..]].concat(),
        Some((marker, _)) if marker.end < name.len() => name[marker.end..].trim_start_matches(SEPARATORS).to_owned(),
        _ => name.to_owned(),
    }
}

/// How much an engine leaves undrawn because of a node's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HelperScope {
    Node,
    Subtree,
}

/// A name without Maya's namespaces and path, which Unreal ignores.
fn local_name(name: &str) -> &str {
    name.rsplit([':', '|']).next().unwrap_or(name)
}

/// `UCX_` for `UCX_Crate_01`, and so on for Unreal's other collision shapes.
pub fn unreal_collision_prefix(name: &str) -> Option<&'static str> {
    let upper = local_name(name).to_ascii_uppercase();
    ["UCX_", "UBX_", "USP_", "UCP_", "MCDCX_"].into_iter().find(|prefix| upper.starts_with(prefix))
}

/// Whether Unreal's rule gives a collision shape to a prop: `UCX_Crate`, `UCX_Crate_01` and `UCX_Crate_LOD0` are
/// `Crate`'s.
pub fn is_collision_of(shape: &str, prop: &str) -> bool {
    unreal_collision_prefix(shape).is_some_and(|prefix| is_name_of(&local_name(shape)[prefix.len()..], prop))
}

/// Whether a helper's name, less its prefix, is that of a prop, with or without a level and a number.
pub(super) fn is_name_of(rest: &str, prop: &str) -> bool {
    let owner = without_level(rest);
    let is_number = |rest: &str| rest.strip_prefix(['_', '.']).is_some_and(|number| number.parse::<u32>().is_ok());
    owner.strip_prefix(local_name(prop)).is_some_and(|rest| rest.is_empty() || is_number(rest))
}

/// Whether a helper is a shape to collide with, by Unreal's, Godot's or the usual Unity spelling.
pub fn is_collider(name: &str) -> bool {
    let lower = name.to_lowercase();
    unreal_collision_prefix(name).is_some()
        || ["_collider", "_collision", "colonly"].iter().any(|marker| lower.contains(marker))
}

/// Whether Godot's importer leaves a node undrawn because of its name.
pub(super) fn is_godot_helper(name: &str) -> bool {
    helper_scope(name) == Some(HelperScope::Node) || name.to_lowercase().contains("noimp")
}

/// `Wall_LOD1` for `Wall`. Only level 0 keeps a hint such as `-col`, so that Godot makes one collider.
pub(super) fn with_level(name: &str, level: usize) -> String {
    let plain = without_level(name);
    if level > 0 {
        return format!("{}_LOD{level}", plain.replace('$', "_"));
    }
    drawn_hint(&plain).map_or_else(|| format!("{plain}_LOD0"), |(start, hint)| format!("{start}_LOD0-{hint}"))
}

/// Splits `Wall-col.001` into `Wall` and `col`. Such a hint has Godot make a collider or an occluder of a mesh that it
/// also draws.
fn drawn_hint(name: &str) -> Option<(&str, &str)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || "._ ".contains(c));
    stem.rsplit_once(['-', '_']).filter(|(_, hint)| ["col", "convcol", "occ"].contains(&hint.to_lowercase().as_str()))
}

/// `Wall-colonly` for `Wall-col`.
pub(super) fn as_shape_only(name: &str) -> Option<String> {
    drawn_hint(name).map(|(start, hint)| format!("{start}-{}only", hint.to_lowercase()))
}

/// Whether a name marks a socket. Only capitals count, since a `Socket_Wrench` is meant to be drawn.
pub fn is_socket(name: &str) -> bool {
    local_name(name).starts_with("SOCKET_")
}

/// How much a node's name keeps from being drawn. None for a node that engines draw.
pub fn helper_scope(name: &str) -> Option<HelperScope> {
    let lower = name.to_lowercase();
    // Tools number their copies, as in `.001`, `_2` and ` (1)`.
    let stem = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || "._()".contains(c));
    let has_godot_hint = |hint: &str| {
        stem.contains(&format!("${hint}")) || stem.strip_suffix(hint).is_some_and(|start| start.ends_with(['-', '_']))
    };
    if is_socket(name)
        || unreal_collision_prefix(name).is_some()
        || ["_collider", "_collision"].iter().any(|end| stem.ends_with(end))
        || has_godot_hint("noimp")
    {
        return Some(HelperScope::Subtree);
    }
    // Godot replaces such a node, and still draws its children.
    ["colonly", "convcolonly", "navmesh", "occonly"].into_iter().any(has_godot_hint).then_some(HelperScope::Node)
}
