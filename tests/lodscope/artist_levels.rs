//! Levels that an artist made open as a chain, and are measured like baked ones.

use glam::DVec3;
use lodscope_asset::{Mesh, Node, Primitive};
use lodscope_test_support::*;
use serde_json::{Value, json};

/// How far each level's box lies outside the source's. Each has fewer triangles than the last.
const GAPS: [f64; 3] = [0.0, 0.01, 0.1];

fn level(number: usize) -> Primitive {
    cube([8, 3, 1][number], |point| point * DVec3::new(1.0 + GAPS[number], 1.0, 1.0)).build()
}

#[track_caller]
fn assert_artists_chain(manifest: &Value, origin: &str) {
    let levels = manifest["levels"].as_array().unwrap();
    assert_eq!(levels.iter().map(|level| level["triangles"].clone()).collect::<Vec<_>>(), [768, 108, 12]);
    for (level, gap) in levels.iter().zip(GAPS).skip(1) {
        assert_eq!(level["origin"], origin);
        assert_near(level["surface_error"].as_f64().unwrap(), gap, 0.02);
    }
}

#[test]
fn nodes_named_as_levels_are_a_chain() {
    let folder = Folder::new();
    let scene =
        draft([2, 0, 1].map(|number| (json!({ "name": format!("Crate_LOD{number}") }), vec![level(number)])).into())
            .finish()
            .unwrap();
    folder.write("crate.glb", glb(&scene));
    folder.write("text/crate.obj", obj(&scene));
    for stem in ["crate.glb", "text/crate.obj"] {
        assert_eq!(folder.report(&format!("inspect {stem}"))["triangles"], 768);
        assert_artists_chain(&folder.report(&format!("bake {stem}"))["assets"][0], "extracted");
    }
    assert_eq!(gltf_json(&folder.read("crate_LOD2.glb"))["nodes"], json!([{ "name": "Crate_LOD2", "mesh": 0 }]));
    assert!(folder.succeed("bake crate.glb --ratios 0.5").stderr.contains("does not use the source's LOD 1"));
    assert_eq!(gltf_json(&folder.read("crate_LOD1.glb"))["nodes"], json!([{ "name": "Crate_LOD0", "mesh": 0 }]));
}

#[test]
fn msft_lod_is_a_chain_whose_levels_take_the_finests_place() {
    let mut scene = draft(Vec::new());
    let meshes = [0, 1, 2].map(|number| scene.add_mesh(Mesh::new("mesh", vec![level(number)])));
    let parent = scene.add_node(None, node(json!({ "translation": [5, 0, 0] })));
    scene.add_node(Some(parent), Node { mesh: Some(meshes[0]), coarser_levels: vec![2, 3], ..Node::default() });
    for &mesh in &meshes[1..] {
        scene.add_detached_node(Node { mesh: Some(mesh), ..Node::default() });
    }
    let folder = Folder::new();
    folder.write("crate.glb", glb(&scene.finish().unwrap()));
    assert_artists_chain(&folder.report("bake crate.glb")["assets"][0], "extracted");
}

#[test]
fn sibling_files_are_a_chain_and_are_never_written_to() {
    for finest in ["crate.obj", "crate_LOD0.obj"] {
        let folder = Folder::new();
        for (number, name) in [finest, "crate_LOD1.obj", "crate_lod2.OBJ"].into_iter().enumerate() {
            folder.write(name, obj(&asset(level(number))).replace("# lodscope", "# by hand"));
        }
        let before = folder.contents("");
        let report = folder.report("bake . --format obj --overwrite");
        assert_eq!(report["assets"].as_array().unwrap().len(), 1);
        assert_artists_chain(&report["assets"][0], "hand_made");
        assert!(before.iter().all(|(name, hash)| folder.contents("")[name] == *hash));
    }
}

#[test]
fn one_level_can_be_replaced_by_a_hand_made_file() {
    let folder = Folder::with_hero();
    folder.write("hero_LOD1.glb", glb(&asset(grid(16, 8, globe).build())));
    let levels = json!([{ "ratio": 0.5 }, { "file": "hero_LOD1.glb" }, { "ratio": 0.04 }]);
    folder.write("hero.lod.json", json!({ "source": "hero.obj", "bake": { "levels": levels } }).to_string());
    let hand_made = folder.read("hero_LOD1.glb");
    folder.succeed("bake hero.obj --overwrite");
    folder.succeed("bake hero.obj --out build");
    let files = |manifest: &str| {
        folder.json(manifest)["levels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|level| level["file"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(files("hero.lod.json"), ["hero.obj", "hero_LOD1_baked.glb", "hero_LOD1.glb", "hero_LOD3.glb"]);
    assert_eq!(files("build/hero.lod.json")[1..3], ["hero_LOD1.glb", "hero_LOD2.glb"]);
    assert_eq!((folder.read("hero_LOD1.glb"), &folder.json("hero.lod.json")["bake"]["levels"]), (hand_made, &levels));
    folder.succeed("bake build/hero.lod.json");

    std::fs::remove_file(folder.at("hero_LOD1.glb")).unwrap();
    folder.refuse("bake hero.obj", &["hero_LOD1.glb", "no such file"]);
}
