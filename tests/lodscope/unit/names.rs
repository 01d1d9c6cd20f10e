use lodscope_asset::names::{
    HelperScope, helper_scope, is_collision_of, level_number, split_lod_suffix, without_level,
};

#[test]
fn a_file_ends_in_its_level() {
    let split = ["Hull_LOD2", "hull.lod10", "LOD1", "HullLOD_3"].map(split_lod_suffix);
    assert_eq!(split, [("Hull", Some(2)), ("hull", Some(10)), ("LOD1", Some(1)), ("Hull", Some(3))]);
    for stem in ["Clod3", "CLOD3", "Hull_LOD", "Hull_LOD0_shadow", "Lodge2"] {
        assert_eq!(split_lod_suffix(stem), (stem, None));
    }
}

#[test]
fn a_nodes_level_is_read_as_each_tool_spells_it() {
    let spellings = [
        ("Rock_LOD1.001", "Rock.001"),
        ("Rock.001_LOD1", "Rock.001"),
        ("Rock_LOD1 (2)", "Rock (2)"),
        ("Rock_LOD1Shape", "RockShape"),
        ("Rock_LOD001", "Rock"),
        ("Rock LOD 1", "Rock"),
        ("RockLod1", "Rock"),
        ("LOD1_Rock", "Rock"),
        ("LOD_1", "LOD_1"),
    ];
    for (name, plain) in spellings {
        assert_eq!((level_number(name), without_level(name).as_str()), (Some(1), plain));
    }
    assert_eq!(["Melody1", "Rock_lod1st", "Lodestone_2"].map(level_number), [None; 3]);
}

#[test]
fn helpers_are_known_as_engines_know_them() {
    for name in ["UCX_Crate_01", "ubx_a", "props:UCX_Crate", "SOCKET_Hand", "Wall_Collider (1)", "Guide-noimp"] {
        assert_eq!(helper_scope(name), Some(HelperScope::Subtree), "{name}");
    }
    for name in ["Wall-colonly.001", "Wall_ColOnly_2", "Wall$convcolonly_left", "Floor_navmesh", "Wall-occonly"] {
        assert_eq!(helper_scope(name), Some(HelperScope::Node), "{name}");
    }
    for name in ["Socket_Wrench", "Column", "Wall-col", "Wall$convcol", "Protocolonly", "Wall_colonly_left"] {
        assert_eq!(helper_scope(name), None, "{name}");
    }
    assert!(["UCX_Crate", "UBX_Crate_01", "UCX_Crate_LOD0_01"].iter().all(|name| is_collision_of(name, "Crate")));
    assert!(!is_collision_of("UCX_Crate_Lid", "Crate"));
}
