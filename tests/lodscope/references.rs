//! Indices inside the extensions that levels carry stay true through every edit.

use glam::DVec3;
use lodscope_asset::{Asset, Node, cuts, join, merge, split, transforms};
use lodscope_test_support::*;
use serde_json::{Value, json};

/// Stud, Face and Body, each a root with a mesh of its own name. Face has a morph target.
fn document(extensions: Value) -> Value {
    let mut builder = draft(Vec::new());
    let square = |x: f64| grid(1, 1, move |u, v| DVec3::new(x + u, v, 0.0));
    builder.add_object("Stud", DVec3::ZERO, vec![square(0.0).build()]);
    builder.add_object("Face", DVec3::ZERO, vec![square(2.0).with_morph(0, |_| DVec3::Z).build()]);
    builder.add_object("Body", DVec3::ZERO, vec![square(4.0).build()]);
    let mut document = gltf_document(&builder.finish().unwrap());
    document["extensionsUsed"] = extensions.as_object().unwrap().keys().cloned().collect();
    document["extensions"] = extensions;
    document
}

fn read(document: &Value) -> Asset {
    open("a.vrm", document.to_string()).asset
}

fn written(asset: &Asset) -> Value {
    gltf_json(&glb(asset))
}

/// The name of the object that an index refers to.
#[track_caller]
fn named<'a>(document: &'a Value, list: &str, index: &Value) -> &'a str {
    document[list][index.as_u64().unwrap() as usize]["name"].as_str().unwrap()
}

fn vrm_0() -> Value {
    json!({ "VRM": {
        "humanoid": { "humanBones": [{ "bone": "hips", "node": 0 }, { "bone": "head", "node": 1 }] },
        "firstPerson": { "firstPersonBone": 1, "meshAnnotations": [{ "mesh": 0 }, { "mesh": 2 }] },
        "blendShapeMaster": { "blendShapeGroups": [{ "binds": [{ "mesh": 1, "index": 0 }] }] },
        "secondaryAnimation": {
            "boneGroups": [{ "center": -1, "bones": [0, 1], "colliderGroups": [0, 1] }],
            "colliderGroups": [{ "node": 0 }, { "node": 1 }],
        },
    } })
}

fn vrm_1() -> Value {
    json!({
        "VRMC_vrm": {
            "humanoid": { "humanBones": { "hips": { "node": 0 }, "head": { "node": 1 } } },
            "expressions": { "preset": { "blink": { "morphTargetBinds": [{ "node": 1, "index": 0 }] } } },
        },
        "VRMC_springBone": {
            "colliders": [{ "node": 0 }, { "node": 1 }],
            "colliderGroups": [{ "colliders": [0, 1] }],
            "springs": [{ "center": 2, "joints": [{ "node": 1 }, { "node": 2 }] }],
        },
    })
}

#[test]
fn a_vanished_mesh_renumbers_an_avatars_and_an_unknown_extensions_meshes() {
    let mut extensions = vrm_0();
    extensions["VENDOR_shapes"] = json!({ "shapes": [{ "trimesh": { "mesh": 2 } }] });
    let level = written(&cuts::drop_parts(&read(&document(extensions)), &[true, false, true]).unwrap());
    let vrm = &level["extensions"]["VRM"];
    assert_eq!(named(&level, "meshes", &vrm["blendShapeMaster"]["blendShapeGroups"][0]["binds"][0]["mesh"]), "Face");
    assert_eq!(vrm["firstPerson"]["meshAnnotations"], json!([{ "mesh": 1 }]));
    assert_eq!(named(&level, "meshes", &level["extensions"]["VENDOR_shapes"]["shapes"][0]["trimesh"]["mesh"]), "Body");
}

#[test]
fn removed_nodes_take_their_bones_and_colliders_with_them() {
    let old = written(&split::prop(&read(&document(vrm_0())), "Face").unwrap());
    let vrm = &old["extensions"]["VRM"];
    assert_eq!(vrm["humanoid"]["humanBones"], json!([{ "bone": "head", "node": 0 }]));
    let springs = json!({
        "boneGroups": [{ "center": -1, "bones": [0], "colliderGroups": [0] }], "colliderGroups": [{ "node": 0 }],
    });
    assert_eq!(vrm["secondaryAnimation"], springs);

    let mut source = document(vrm_1());
    source["nodes"][1]["extensions"] = json!({ "VRMC_node_constraint": { "constraint": { "roll": { "source": 0 } } } });
    let new = written(&split::prop(&read(&source), "Face").unwrap());
    assert_eq!(new["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"], json!({ "head": { "node": 0 } }));
    let springs = json!({
        "colliders": [{ "node": 0 }], "colliderGroups": [{ "colliders": [0] }], "springs": [{ "joints": [{ "node": 0 }] }],
    });
    assert_eq!(new["extensions"]["VRMC_springBone"], springs);
    assert!(new["nodes"][0].get("extensions").is_none());

    let flat = written(&join::flattened(&read(&source), "Tile", DVec3::ZERO).unwrap());
    assert!(!flat.to_string().contains("VRM"));
}

#[test]
fn an_expression_follows_its_mesh_into_every_merged_level_and_goes_when_it_does() {
    let binds = |document: &Value| {
        document["extensions"]["VRMC_vrm"]["expressions"]["preset"]["blink"]["morphTargetBinds"]
            .as_array()
            .unwrap()
            .clone()
    };
    let still = read(&document(vrm_1()));
    assert!(binds(&written(&cuts::drop_parts(&still, &[false, true, false]).unwrap())).is_empty());

    let mut moving = lodscope_asset::AssetBuilder::from(&still);
    let slide = lodscope_asset::Array::from_rows([[0.0; 3], [1.0; 3]]);
    moving.add_animation(clip(vec![(0, lodscope_asset::Property::Translation, slide)]));
    for level in [still, moving.finish().unwrap()] {
        let merged = written(&merge::merge_levels("a", &[level.clone(), level], &[0.5, 0.0], false).unwrap());
        let meshes = binds(&merged)
            .into_iter()
            .map(|bind| merged["nodes"][bind["node"].as_u64().unwrap() as usize]["mesh"].clone());
        assert_eq!(meshes.map(|mesh| named(&merged, "meshes", &mesh)).collect::<Vec<_>>(), ["Face"; 2]);
    }
}

fn with_table(values: impl FnOnce(&mut Value) -> usize) -> Value {
    let mut source = document(json!({ "EXT_structural_metadata": {}, "EXT_mesh_features": {} }));
    let offsets = append_view(&mut source, &[0, 4]);
    let column = json!({ "values": values(&mut source), "stringOffsets": offsets });
    source["extensions"] =
        json!({ "EXT_structural_metadata": { "propertyTables": [{ "properties": { "node": column } }] } });
    source["meshes"][2]["primitives"][0]["extensions"] =
        json!({ "EXT_mesh_features": { "featureIds": [{ "featureCount": 1, "propertyTable": 0 }] } });
    source
}

#[test]
fn property_tables_keep_their_bytes() {
    let bytes = glb(&split::prop(&read(&with_table(|source| append_view(source, b"wall"))), "Body").unwrap());
    let level = gltf_json(&bytes);
    let column = &level["extensions"]["EXT_structural_metadata"]["propertyTables"][0]["properties"]["node"];
    for (key, wanted) in [("values", &b"wall"[..]), ("stringOffsets", &[0, 4])] {
        let view = &level["bufferViews"][column[key].as_u64().unwrap() as usize];
        let [offset, length] = ["byteOffset", "byteLength"].map(|key| view[key].as_u64().unwrap() as usize);
        assert_eq!((&gltf_binary(&bytes)[offset..][..length], offset % 8), (wanted, 0));
    }
    assert!(level["meshes"].to_string().contains("propertyTable"));
}

#[test]
fn a_dropped_extension_leaves_no_trace() {
    let mut source = with_table(|_| 999);
    source["meshes"][0]["primitives"][0]["extensions"] = json!({ "VENDOR_outline": { "indices": 1 } });
    append(&mut source, "extensionsUsed", "VENDOR_outline".into());
    let import = open("a.gltf", source.to_string());
    assert_eq!(import.warnings.len(), 2);
    let level = written(&import.asset).to_string();
    assert!(!["propertyTable", "EXT_structural_metadata", "VENDOR_outline"].iter().any(|word| level.contains(word)));
    assert!(level.contains("featureCount"));
}

#[test]
fn a_single_root_stays_node_0_or_is_no_longer_promised() {
    let mut source = document(json!({}));
    source["extensionsUsed"] = json!(["GODOT_single_root"]);
    source["scenes"][0]["nodes"] = json!([0]);
    source["nodes"][0]["children"] = json!([1, 2]);
    let asset = read(&source);
    let merged = merge::merge_levels("a", &[asset.clone(), asset.clone()], &[0.5, 0.0], false).unwrap();
    for kept in [merged, cuts::merge_static_parts(&asset, &Default::default()).unwrap()].iter().map(written) {
        assert!(kept["scenes"][0]["nodes"] == json!([0]) && kept["extensionsUsed"][0] == "GODOT_single_root");
    }
    let moved = written(&transforms::under_root(&asset, Node::at("Units", DVec3::X)).unwrap());
    assert!(moved.get("extensionsUsed").is_none());
}

#[test]
fn merged_levels_each_have_the_lights_and_further_scenes_stay() {
    let mut source = document(json!({ "KHR_lights_punctual": { "lights": [{ "type": "point" }] } }));
    let lamp =
        json!({ "name": "Lamp", "translation": [0, 3, 0], "extensions": { "KHR_lights_punctual": { "light": 0 } } });
    let lamp = append(&mut source, "nodes", lamp);
    source["scenes"] = json!([{ "nodes": [0, 1, lamp] }, { "name": "Spare", "nodes": [1, 2] }]);
    let asset = read(&source);
    let bare = join::flattened(&asset, "Card", DVec3::ZERO).unwrap();
    let merged = merge::merge_levels("a", &[asset.clone(), asset, bare], &[0.5, 0.2, 0.0], false).unwrap();

    let import = open("a.glb", glb(&merged));
    assert_eq!(import.artist_levels.len(), 2);
    for level in [&import.asset].into_iter().chain(&import.artist_levels) {
        let is_shown = level.subtree_mask(level.scene().roots());
        let has_light =
            |&node: &usize| level.scene().nodes[node].passthrough.extension("KHR_lights_punctual").is_some();
        let lights = (0..is_shown.len()).filter(|&node| is_shown[node]).filter(has_light);
        let places: Vec<_> = lights.map(|node| level.rest_pose().asset_from_node(node).translation).collect();
        assert_eq!(places, [DVec3::Y * 3.0]);
    }
    let mut spare = lodscope_asset::AssetBuilder::from(&merged);
    spare.scene.default_root_set = Some(1);
    let spare = spare.finish().unwrap();
    assert_eq!(
        Vec::from_iter(spare.placements().iter().map(|placement| spare.node_name(placement.node))),
        ["Face", "Body"]
    );
}

#[test]
fn a_folders_bake_finds_an_avatar() {
    let folder = Folder::new();
    folder.write("art/Hero.VRM", glb(&asset(lump().build())));
    folder.succeed(&format!("bake art {QUICK}"));
    assert!(folder.at("art/Hero_LOD1.glb").is_file());
}

#[test]
fn a_behaviour_graph_follows_its_nodes_and_keeps_its_own_steps() {
    let set = |pointer: &str| {
        json!({
            "configuration": { "pointer": { "value": [pointer] }, "nodeIndex": { "value": [1] } },
            "values": { "which": { "value": [1] }, "value": { "node": 1 } },
        })
    };
    let graph = json!({ "nodes": [set("/nodes/1/scale"), set("/nodes/[which]/scale"), set("/nodes/0/scale")] });
    let source = read(&document(json!({ "KHR_interactivity": { "graphs": [graph] } })));
    let level = written(&split::prop(&source, "Face").unwrap());
    let steps = &level["extensions"]["KHR_interactivity"]["graphs"][0]["nodes"];
    assert_eq!(steps[0]["configuration"]["pointer"]["value"][0], "/nodes/0/scale");
    assert_eq!(named(&level, "nodes", &steps[0]["configuration"]["nodeIndex"]["value"][0]), "Face");
    assert_eq!(steps[1]["values"], json!({ "which": { "value": [0] }, "value": { "node": 1 } }));
    assert_eq!(steps[2]["configuration"]["pointer"]["value"][0], format!("/nodes/{}/scale", i32::MAX));
}
