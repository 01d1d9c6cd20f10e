//! What artists say through the names of nodes.

/// `Hull_LOD2` gives `Hull` and 2.
pub(crate) fn split_lod_suffix(name: &str) -> (&str, Option<usize>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let base = stem
        .len()
        .checked_sub(3)
        .and_then(|at| stem.split_at_checked(at))
        .filter(|(_, end)| end.eq_ignore_ascii_case("lod"));
    match (base, name[stem.len()..].parse()) {
        (Some(("", _)), Ok(number)) => (name, Some(number)),
        (Some((base, _)), Ok(number)) if base.ends_with(['_', '-', '.', ' ']) => {
            (&base[..base.len() - 1], Some(number))
        }
        _ => (name, None),
    }
}

/// Whether engines take a node for a collision shape, a socket or the like, and never draw it.
pub(crate) fn is_helper_name(name: &str) -> bool {
    const PREFIXES: [&str; 5] = ["ucx_", "ubx_", "usp_", "ucp_", "mcdcx_"];
    const SUFFIXES: [&str; 6] = ["-colonly", "-convcolonly", "-navmesh", "-occonly", "_collider", "_collision"];
    let lower = name.to_lowercase();
    // Blender numbers its copies `.001`.
    let lower = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    // Only in capitals, since a `Socket_Wrench` is there to be seen.
    name.starts_with("SOCKET_")
        || PREFIXES.iter().any(|start| lower.starts_with(start))
        || SUFFIXES.iter().any(|end| lower.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_engines_read_them() {
        let split = ["Hull_LOD2", "hull.lod10", "LOD1", "Clod3", "Hull_LOD"].map(split_lod_suffix);
        assert_eq!(
            split,
            [("Hull", Some(2)), ("hull", Some(10)), ("LOD1", Some(1)), ("Clod3", None), ("Hull_LOD", None)]
        );
        assert!(["UCX_Crate_01", "ubx_a", "SOCKET_Hand", "Wall-colonly.001"].into_iter().all(is_helper_name));
        assert!(!["Socket_Wrench", "Column", "Wall-col"].into_iter().any(is_helper_name));
    }
}
