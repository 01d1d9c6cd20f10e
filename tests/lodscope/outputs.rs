//! Every output knows what it was made from: it is stale when that changes, goes when that goes, and takes no other's
//! files.

use std::fs;

use lodscope_test_support::*;
use serde_json::json;

const BAKE: &str = "bake art --out built --quality preview --ratios 0.5";
const EXPORT: &str = "export built --quality preview --target godot --out game";

fn shipped() -> Folder {
    let folder = Folder::new();
    for (stem, color) in [("art/a", 1), ("art/b", 2), ("art/more/c", 3)] {
        folder.add_prop(stem, &format!("{color}.png"), [color; 3]);
    }
    folder.succeed(BAKE);
    folder.succeed(EXPORT);
    folder
}

fn rock(folder: &Folder, path: &str, size: f64) {
    folder.write(path, glb(&asset(lump().moved(|at| at * size).build())));
}

fn scene(folder: &Folder, path: &str, assets: &[&str], selection: serde_json::Value) {
    let objects = assets.iter().enumerate().map(|(at, asset)| json!({ "asset": asset, "position": [at * 3, 0, 0] }));
    folder.write(path, json!({ "objects": Vec::from_iter(objects), "selection": selection }).to_string());
}

#[test]
fn what_has_been_deleted_leaves_the_outputs_as_a_clean_build_would() {
    let folder = shipped();
    fs::remove_file(folder.at("art/b.obj")).unwrap();
    fs::remove_dir_all(folder.at("art/more")).unwrap();
    for inputs in ["art --out built", "built"] {
        assert_eq!(folder.fault_kinds(&format!("{inputs} --quality preview")), ["source_missing"; 2]);
    }
    folder.succeed("bake built --quality preview");
    assert_eq!(folder.report(EXPORT)["removed"].as_array().unwrap().len(), 2);
    assert!(!folder.at("built/more").exists() && !folder.at("game/more").exists());
    let names =
        |below: &str| Vec::from_iter(folder.contents(below).into_keys().filter(|file| !file.contains("_scripts")));
    let after = ["built", "game"].map(names);
    for out in ["built", "game"] {
        fs::remove_dir_all(folder.at(out)).unwrap();
    }
    folder.succeed(BAKE);
    folder.succeed(EXPORT);
    assert_eq!(["built", "game"].map(names), after);
}

#[test]
fn a_changed_file_and_settings_that_were_chosen_in_the_output_outlive_their_source() {
    let folder = shipped();
    folder.succeed("bake built/b.lod.json --quality preview --cull 0.125");
    folder.write("built/b_LOD1.glb", "touched up");
    fs::rename(folder.at("art/b.obj"), folder.at("b.obj")).unwrap();
    assert!(folder.succeed(BAKE).stderr.contains("b.lod.json.retired"));
    assert_eq!(folder.read("built/b_LOD1.glb"), b"touched up");
    fs::rename(folder.at("b.obj"), folder.at("art/b.obj")).unwrap();
    folder.succeed(&format!("{BAKE} --overwrite"));
    assert_eq!(folder.json("built/b.lod.json")["selection"]["cull_coverage"], 0.125);
}

#[test]
#[cfg(unix)]
fn nothing_is_removed_because_a_folder_is_not_mounted() {
    let folder = shipped();
    fs::rename(folder.at("art/more"), folder.at("elsewhere")).unwrap();
    fs::create_dir(folder.at("art/more")).unwrap();
    folder.refuse(BAKE, &["c.lod.json", "mount"]);
    fs::remove_dir(folder.at("art/more")).unwrap();
    std::os::unix::fs::symlink("/nowhere/more", folder.at("art/more")).unwrap();
    folder.refuse(BAKE, &["c.lod.json", "mount"]);
    fs::rename(folder.at("art"), folder.at("away")).unwrap();
    fs::create_dir(folder.at("art")).unwrap();
    folder.refuse(BAKE, &["no mesh"]);
    folder.refuse("bake built --quality preview", &["missing"]);
    fs::rename(folder.at("built/more"), folder.at("built_more")).unwrap();
    fs::create_dir(folder.at("built/more")).unwrap();
    folder.refuse(EXPORT, &["c.godot.export.json", "mount"]);
}

#[test]
fn a_folder_with_a_mesh_that_was_never_baked_fails_its_export() {
    let folder = shipped();
    rock(&folder, "art/new.glb", 1.0);
    folder.refuse(EXPORT, &["new.glb", "never been baked"]);
}

#[test]
fn exports_tiles_and_clusters_are_checked_against_their_inputs() {
    let folder = shipped();
    folder.succeed("tiles art/a.obj --out tiles");
    folder.succeed("cluster art/a.obj --out a.glb");
    folder.succeed("check game tiles a.glb");
    folder.write("art/1.png", png([7; 3]));
    for output in ["game", "game/a.godot.export.json", "tiles", "a.glb"] {
        assert_eq!(folder.fault_kinds(output), ["source_changed"], "{output}");
    }
    fs::remove_file(folder.at("game/b.tscn")).unwrap();
    assert_eq!(folder.fault_kinds("game/b.godot.export.json"), ["file_missing"]);
}

#[test]
fn no_output_takes_the_files_of_another_with_its_name() {
    let folder = Folder::new();
    for (path, size) in [("a/rock.glb", 1.0), ("b/rock.glb", 2.0), ("c/rock_LOD0.glb", 3.0)] {
        rock(&folder, path, size);
    }
    folder.succeed(&format!("bake a b c {QUICK}"));
    let export = |input: &str, target: &str| format!("export {input} --quality preview --target {target} --out out");
    // The three.js and Babylon.js exports share one model file, and still do after a new bake.
    for ratio in [0.5, 0.4] {
        folder.succeed(&format!("bake a --quality preview --ratios {ratio}"));
        ["three", "babylon"].into_iter().for_each(|target| _ = folder.succeed(&export("a/rock.glb", target)));
    }
    folder.refuse(&export("a/rock.glb", "gltf"), &["rock.glb is in the way"]);
    folder.refuse(&export("a/rock.glb --level-colors", "three"), &["rock.babylon.export.json uses it"]);
    assert_eq!(folder.run(&export("a c --overwrite", "table")).code, Some(2));
    assert_eq!(folder.json("out/rock.table.export.json")["manifest"], "../a/rock.lod.json");
    folder.succeed("cluster a/rock.glb --out out");
    folder.refuse("cluster b/rock.glb --out out", &["it was made from ../a/rock.glb"]);

    scene(&folder, "a/s.scene.json", &["rock.glb", "../b/rock.glb", "../c/rock_LOD0.glb"], json!({}));
    scene(&folder, "b/s.scene.json", &["rock.glb"], json!({}));
    folder.succeed(&export("a/s.scene.json --overwrite", "three"));
    folder.succeed("check out/s.scene.three.export.json out/assets out/assets2 out/assets3");
    folder.refuse(&export("b/s.scene.json", "three"), &["s.scene.three.export.json is in the way"]);
}

#[test]
fn scenes_share_an_assets_export_only_while_it_suits_both() {
    let folder = Folder::new();
    [("a.glb", 1.0), ("b.glb", 2.0)].into_iter().for_each(|(path, size)| rock(&folder, path, size));
    folder.succeed(&format!("bake . {QUICK}"));
    let export = |name: &str, assets: &[&str], selection| {
        scene(&folder, &format!("{name}.scene.json"), assets, selection);
        folder.succeed(&format!("export {name}.scene.json --quality preview --target three --out out"));
        folder.succeed("check out");
        Vec::from_iter(folder.contents("out").into_keys().filter(|file| file.ends_with(".glb")))
    };
    export("one", &["a.glb", "b.glb"], json!({}));
    assert_eq!(export("two", &["a.glb"], json!({})), ["assets/a.glb", "assets/b.glb"]);
    assert_eq!(export("one", &["a.glb"], json!({ "pixel_error": 0.5 })), ["assets/a.glb", "assets2/a.glb"]);
    let pixel_size = |below: &str| {
        folder.json(&format!("out/{below}/a.three.export.json"))["levels"][1]["limits"]["pixel_size"].as_f64().unwrap()
    };
    assert_near(pixel_size("assets2"), 4.0 * pixel_size("assets"), 1e-9);
    assert_eq!(export("one", &["a.glb"], json!({})), ["assets/a.glb"]);
}

#[test]
fn a_scene_fails_for_groups_that_were_never_finished_and_for_a_broken_limit() {
    let folder = Folder::new();
    folder.write("art/box.glb", glb(&asset(cube(1, |at| at).build())));
    scene(&folder, "art/s.scene.json", &["box.glb"; 3], json!({}));
    folder.succeed("bake art --out built --ratios 0.5");
    folder.succeed("hlod art/s.scene.json --out built");
    folder.succeed("check built");
    // Leave the folder as a killed run would.
    for file in folder.contents("built/s_hlod").into_keys().filter(|file| file.starts_with("cell")) {
        fs::remove_file(folder.at("built/s_hlod").join(file)).unwrap();
    }
    for inputs in ["built", "art --out built", "art/s.scene.json --out built"] {
        assert_eq!(folder.fault_kinds(inputs)[0], "stale_group", "{inputs}");
    }
    scene(&folder, "art/other/s.scene.json", &["../box.glb"; 2], json!({}));
    folder.refuse("hlod art/other/s.scene.json --out built", &["groups.export.json is in the way"]);

    folder.write("art/box.lod.json", r#"{ "source": "box.glb", "limits": [{ "level": 0, "triangles": 5 }] }"#);
    folder.succeed("bake art/box.glb --ratios 0.5");
    assert_eq!(folder.fault_kinds("art/s.scene.json"), ["over_limit"]);
    folder.refuse("export art/s.scene.json --target tiles --out tiles", &["over its limit"]);
}

#[test]
fn a_bake_keeps_each_comment_with_its_setting() {
    let folder = Folder::with_hero();
    let typed = "// Top\r\n{ \"source\": \"hero.obj\",\r\n  \"bake\": {\n/* Two\nlines */\n\"seam_penalty\": 7, // Signed off\n\"static\": false, // Doors\n \"levels\": [\n{ \"ratio\": 0.5 }, // Near\n] } }\n// End";
    folder.write("hero.lod.json", typed);
    for flags in ["", "--seam-penalty 9"] {
        folder.succeed(&format!("bake hero.obj --quality preview {flags}"));
        folder.succeed("check hero.obj --quality preview");
        let text = String::from_utf8(folder.read("hero.lod.json")).unwrap();
        let words = Vec::from_iter(text.split_whitespace()).join(" ");
        let penalty =
            format!("/* Two lines */ \"seam_penalty\": {}.0, // Signed off", if flags.is_empty() { 7 } else { 9 });
        for wanted in ["// Top {", &penalty, "// Doors \"bake\"", "{ // Near \"ratio\"", "} // End"] {
            assert_eq!(words.matches(wanted).count(), 1, "{wanted} in {text}");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_depfile_refuses_a_name_that_would_be_syntax() {
    let folder = Folder::new();
    for (stem, texture, is_refused) in
        [("a", "a;b.png", true), ("50%", "t.png", true), ("b", "x=y.png", true), ("c", "50%[1].png", false)]
    {
        folder.add_prop(stem, texture, [1; 3]);
        let run = folder.run(&format!("bake {stem}.obj {QUICK} --out built --depfile x.d"));
        assert_eq!(
            (run.code == Some(2), run.stderr.contains("syntax")),
            (is_refused, is_refused),
            "{texture}: {}",
            run.stderr
        );
    }
}

#[test]
fn the_longest_name_can_be_exported_in_every_way() {
    let (folder, stem) = (Folder::new(), "é".repeat(119));
    rock(&folder, &format!("{stem}.glb"), 1.0);
    scene(&folder, &format!("{stem}.scene.json"), &[&format!("{stem}.glb")], json!({}));
    folder.succeed(&format!("bake {stem}.glb {QUICK}"));
    for (input, target) in [("glb", "babylon"), ("glb", "table"), ("scene.json", "godot"), ("scene.json", "tiles")] {
        folder.succeed(&format!(
            "export {stem}.{input} --quality preview --shadow-meshes --target {target} --out {target}"
        ));
    }
    folder.succeed(&format!("tiles {stem}.glb --out pieces"));
    folder.succeed(&format!("cluster {stem}.glb"));
}

#[test]
fn a_run_clears_away_a_killed_save_of_any_name() {
    let folder = shipped();
    for (out, line) in [("built/more", BAKE), ("game", EXPORT)] {
        folder.write(&format!("{out}/.gone.json.saving/0"), "half");
        folder.write(&format!("{out}/.notes.saving/notes.txt"), "somebody's");
        folder.succeed(line);
        assert!(
            !folder.at(&format!("{out}/.gone.json.saving")).exists()
                && folder.at(&format!("{out}/.notes.saving")).exists()
        );
    }
}
