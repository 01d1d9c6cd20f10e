//! lodscope replaces or deletes only what it wrote, and the same input gives the same bytes.

use lodscope_test_support::*;
use serde_json::json;

#[test]
fn a_hand_made_level_is_never_overwritten_unasked() {
    let folder = Folder::with_hero();
    folder.write("hero_LOD1.glb", "made by hand");
    folder.refuse("bake hero.obj", &["hero_LOD1.glb"]);
    folder.refuse("bake hero.obj --ratios 0.5", &["hero_LOD1.glb", "did not write it", "--overwrite"]);
    folder.succeed("bake hero.obj --ratios 0.5 --overwrite");
    assert!(folder.read("hero_LOD1.glb").starts_with(b"glTF"));
}

#[test]
fn a_level_that_was_touched_up_is_neither_replaced_nor_deleted() {
    let folder = Folder::with_hero();
    folder.succeed(&format!("bake hero.obj {FOUR}"));
    folder.write("hero_LOD3.glb", "touched up");
    folder.refuse("bake hero.obj", &["hero_LOD3.glb", "changed since"]);
    assert_eq!(folder.report("bake hero.obj --ratios 0.5,0.25")["assets"][0]["removed"], json!(["hero_LOD4.glb"]));
    assert_eq!(folder.read("hero_LOD3.glb"), b"touched up");
}

#[test]
fn the_source_is_never_written_to_even_when_told_to_overwrite() {
    let folder = Folder::with_hero();
    folder.write("a_LOD1.obj", folder.read("hero.obj"));
    folder.write("a.lod.json", r#"{ "source": "a_LOD1.obj", "bake": { "format": "obj" } }"#);
    folder.refuse("bake a.lod.json --overwrite", &["a_LOD1.obj", "never writes"]);
}

#[test]
fn a_manifest_cannot_make_a_save_delete_other_files() {
    let folder = Folder::with_hero();
    folder.write("hero_notes.txt", "mine");
    let claim = |file: &str, bytes: &[u8]| json!({ "file": file, "origin": "baked", "hash": lodscope_base::files::hash(bytes) });
    let levels = [claim("../hero_notes.txt", b"mine"), claim("../hero.obj", &folder.read("hero.obj"))];
    folder.write("out/hero.lod.json", json!({ "source": "../hero.obj", "levels": levels }).to_string());
    folder.succeed("bake out/hero.lod.json");
    assert!(folder.at("hero_notes.txt").exists() && folder.at("hero.obj").exists());
}

#[test]
fn two_sources_with_one_stem_are_refused() {
    let folder = Folder::with_hero();
    folder.write("hero.glb", glb(&asset(lump().build())));
    folder.refuse("bake hero.obj hero.glb", &["hero.obj", "hero.glb", "would also write"]);
    folder.succeed("bake hero.obj --ratios 0.5,0.2");
    folder.refuse("bake hero.glb", &["hero.lod.json", "belongs to", "hero.obj"]);
}

#[test]
fn a_read_only_file_stops_the_whole_save() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.5,0.2");
    let mut permissions = folder.at("hero.lod.json").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.at("hero.lod.json"), permissions).unwrap();
    folder.refuse("bake hero.obj --ratios 0.3", &["hero.lod.json", "read-only"]);
}

#[test]
#[ignore = "slow"]
fn the_same_input_gives_the_same_bytes_anywhere_on_any_threads() {
    let first = Folder::with_hero();
    let second = Folder::with_hero();
    // A manifest records which settings were chosen, so both choose the same ones.
    first.succeed(&format!("bake hero.obj {FOUR} --format glb --jobs 1"));
    second.succeed("bake hero.obj --ratios 0.7,0.2,0.1,0.05,0.02 --format obj");
    second.succeed(&format!("bake hero.lod.json {FOUR} --format glb --jobs 3"));
    assert_eq!(first.contents(""), second.contents(""));
    first.succeed("bake hero.lod.json --out elsewhere");
    assert_eq!(first.read("elsewhere/hero_LOD2.glb"), first.read("hero_LOD2.glb"));
}

#[test]
#[ignore = "slow"]
fn the_bytes_are_the_same_with_any_vector_instructions() {
    let folders @ [widest, others @ ..] = &[(); 3].map(|()| Folder::with_hero());
    for (folder, variable) in folders.iter().zip(["", "LODSCOPE_NO_AVX512=1", "LODSCOPE_NO_AVX2=1"]) {
        folder.write("mill.glb", glb(&super::engines::mill()));
        let run = folder.shell(&format!("{variable} lodscope bake hero.obj mill.glb --static"));
        assert_eq!(run.code, Some(0), "{}", run.stderr);
    }
    assert!(widest.at("mill_LOD1.glb").exists());
    assert!(others.iter().all(|other| other.contents("") == widest.contents("")));
}

#[test]
fn saving_with_no_change_changes_no_byte_even_of_a_reformatted_manifest() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.5,0.2");
    folder.edit_json("hero.lod.json", |_| ());
    let before = folder.contents("");
    assert_eq!(folder.report("bake hero.obj")["assets"][0]["written"], json!([]));
    assert_eq!(folder.contents(""), before);
}

#[test]
fn unknown_keys_survive_and_a_misspelling_is_pointed_out() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.5,0.2");
    let places = ["", "/bake", "/bake/levels/1", "/selection", "/built_from", "/bounds", "/levels/2"];
    folder.edit_json("hero.lod.json", |manifest| {
        for place in places.iter() {
            manifest.pointer_mut(place).unwrap()["studio"] = json!({ "at": place });
        }
        manifest["bake"]["seam_penality"] = 5.into();
        manifest["hysteresis"] = 0.3.into();
    });
    let messages = folder.succeed("bake hero.obj --fov 50").stderr;
    assert!(
        messages.contains("mean \"bake.seam_penalty\"")
            && messages.contains("mean \"selection.hysteresis\"")
            && !messages.contains("studio")
    );
    let saved = folder.json("hero.lod.json");
    assert!(places.iter().all(|place| saved.pointer(place).unwrap()["studio"]["at"] == *place));
}

#[test]
#[ignore = "slow"]
fn another_folder_gets_the_textures_and_nothing_is_written_beside_the_source() {
    let folder = Folder::with_hero();
    let before = folder.contents("");
    folder.succeed("bake hero.obj --out build/glb");
    folder.succeed("bake hero.obj --out build/obj --format obj");
    assert_eq!(
        folder
            .contents("")
            .into_iter()
            .filter(|(name, _)| !name.starts_with("build/"))
            .collect::<std::collections::BTreeMap<_, _>>(),
        before
    );
    assert_eq!(folder.json("build/glb/hero.lod.json")["source"], "../../hero.obj");
    assert!(
        String::from_utf8(folder.read("build/obj/hero_LOD.mtl"))
            .unwrap()
            .contains("Ks 0.25 0.25 0.25\nmap_Kd maps/skin.png")
    );
    for level in ["build/glb/hero_LOD1.glb", "build/obj/hero_LOD1.obj"] {
        let report = folder.report(&format!("inspect {level}"));
        assert_eq!((&report["materials"][0]["textures"], &report["warnings"]), (&json!(["skin.png"]), &json!([])));
    }
}

#[test]
#[ignore = "slow"]
fn two_textures_of_one_name_do_not_collide_in_the_output() {
    let folder = Folder::with_hero();
    for (from, to) in [("hero.obj", "other/foe.obj"), ("hero.mtl", "other/hero.mtl")] {
        folder.write(to, folder.read(from));
    }
    folder.write("other/maps/skin.png", png([0, 200, 0]));
    folder.succeed("bake hero.obj other/foe.obj --out build");
    for (name, source) in [("hero", "maps/skin.png"), ("foe", "other/maps/skin.png")] {
        let level = gltf_json(&folder.read(&format!("build/{name}_LOD1.glb")));
        assert_eq!(folder.read(&format!("build/{}", level["images"][0]["uri"].as_str().unwrap())), folder.read(source));
    }
}

#[test]
fn an_embedded_texture_is_written_once_for_all_levels() {
    let folder = Folder::new();
    folder.write("prop.glb", lodscope_scene::samples::Sample::Hydrant.bytes().unwrap());
    folder.succeed("bake prop.glb --ratios 0.2,0.1 --quality preview");
    assert_eq!(folder.json("prop.lod.json")["textures"], json!(["prop_textures/paint.jpg"]));
    assert_eq!(gltf_json(&folder.read("prop_LOD2.glb"))["images"][0]["uri"], "prop_textures/paint.jpg");
    assert!(lodscope_asset::images::decode(&folder.read("prop_textures/paint.jpg"), drop).is_ok());
}
