//! Folders of assets in a build.

use std::process::Command;

use lodscope_test_support::*;
use serde_json::{Value, json};

fn skipped(report: &Value) -> Vec<bool> {
    report["assets"].as_array().unwrap().iter().map(|asset| asset["up_to_date"] == true).collect()
}

#[test]
#[ignore = "slow"]
fn a_bake_skips_only_what_is_up_to_date() {
    for (out, at) in [("", "props"), ("--out out", "out")] {
        let folder = props();
        let bake = |flags: &str| skipped(&folder.report(&format!("bake props {out} --quality preview {flags}")));
        assert_eq!([bake("--ratios 0.5"), bake("--ratios 0.5"), bake("")], [[false; 3], [true; 3], [true; 3]]);
        folder.write("props/a/maps/skin.png", png([0, 0, 200]));
        std::fs::remove_file(folder.at(&format!("{at}/c/c_LOD1.glb"))).unwrap();
        assert_eq!(bake(""), [false, true, false]);
        folder.edit_json(&format!("{at}/a/a.lod.json"), |manifest| manifest["selection"]["pixel_error"] = json!(4));
        folder.edit_json(&format!("{at}/b/b.lod.json"), |manifest| manifest["levels"][1]["refine_distance"] = json!(1));
        folder.edit_json(&format!("{at}/c/c.lod.json"), |manifest| manifest["selection"]["theirs"] = json!(1));
        assert_eq!([bake(""), bake("--fov 30")], [[false, false, true], [false; 3]]);
        assert_eq!(
            skipped(&folder.report(&format!("bake {at}/a/a.lod.json"))),
            [false],
            "Preview does not pass for Final"
        );
        assert!(folder.run(&format!("check {at}")).stdout.contains("3 chains checked, 2 failed"));
    }
}

#[test]
#[ignore = "slow"]
fn threads_and_shards_change_no_byte() {
    let folder = props();
    let meshes = "props/a/a.obj props/b/b.obj props/c/c.obj";
    for jobs in [1, 3] {
        folder.succeed(&format!("bake {meshes} {QUICK} --out flat{jobs} --jobs {jobs}"));
    }
    assert_eq!(folder.contents("flat1"), folder.contents("flat3"));
    let whole = props();
    assert!(whole.succeed(&format!("bake props {QUICK}")).stdout.contains("3 baked, 0 up to date, 0 failed"));
    let shares = [2, 1].map(|shard| skipped(&folder.report(&format!("bake props {QUICK} --shard {shard}/2"))));
    assert_eq!(shares, [vec![false], vec![false; 2]]);
    assert_eq!(folder.contents("props"), whole.contents("props"));
    folder.write("speck.obj", "v 0 0 0\nv 1e-13 0 0\nv 0 1e-13 0\nf 1 2 3\n");
    folder.refuse("bake speck.obj --height 5", &["speck.obj", "metres_per_unit"]);
    folder.refuse("bake props --shard 0/2", &["from 1 to N"]);
}

#[test]
fn check_names_each_cause_and_writes_nothing() {
    type Spoil = fn(&Folder);
    fn edit(folder: &Folder, pointer: &str, value: Value) {
        folder.edit_json("hero.lod.json", |manifest| *manifest.pointer_mut(pointer).unwrap() = value);
    }
    fn limit(folder: &Folder, limit: Value) {
        folder.edit_json("hero.lod.json", |manifest| manifest["limits"] = json!([limit]));
    }
    let spoilers: [(Spoil, &str); 11] = [
        (|folder| folder.write("hero.mtl", "newmtl first\n"), "the source has changed"),
        (|folder| std::fs::remove_file(folder.at("hero.obj")).unwrap(), "hero.obj cannot be read"),
        (|folder| std::fs::remove_file(folder.at("hero_LOD1.glb")).unwrap(), "hero_LOD1.glb is missing"),
        (|folder| folder.write("hero_LOD1.glb", "x"), "hero_LOD1.glb has been altered"),
        (|folder| edit(folder, "/bake/seam_penalty", json!(5)), "settings were edited"),
        (|folder| edit(folder, "/selection/hysteresis", json!(0.3)), "settings were edited"),
        (|folder| edit(folder, "/built_from/simplifier", json!("old")), "another version"),
        (|folder| limit(folder, json!({ "triangles": 10 })), "over its limit of 10"),
        (|folder| limit(folder, json!({ "level": 1, "error": 1e-6 })), "LOD 1 has an error of"),
        (|folder| limit(folder, json!({ "level": 7, "error": 1 })), "a level that the chain lacks"),
        (|folder| folder.write("new.obj", folder.read("hero.obj")), "new.obj: it has never been baked"),
    ];
    for (spoil, cause) in spoilers {
        let folder = Folder::with_hero();
        folder.succeed(&format!("bake hero.obj {QUICK}"));
        limit(&folder, json!({ "triangles": 100_000, "error": 1 }));
        folder.succeed("check . --quality preview");
        spoil(&folder);
        let before = folder.contents("");
        let run = folder.run("check . --quality preview");
        assert!(run.code == Some(1) && run.stdout.contains(cause), "{cause}: {}{}", run.stdout, run.stderr);
        assert_eq!(folder.contents(""), before);
    }
    Folder::new().refuse("check nothing.lod.json", &["nothing.lod.json"]);
}

#[test]
fn limits_survive_a_bake_and_follow_the_manifest_to_the_output() {
    let folder = Folder::with_hero();
    for (most, code) in [(10, 1), (100_000, 0)] {
        folder.write("hero.lod.json", json!({ "source": "hero.obj", "limits": [{ "triangles": most }] }).to_string());
        folder.succeed(&format!("bake hero.obj {QUICK} --overwrite"));
        assert_eq!(
            folder.succeed(&format!("bake hero.obj {QUICK} --out out")).stderr.contains("over its limit"),
            code == 1
        );
        assert_eq!(
            ["out", "hero.obj"].map(|input| folder.run(&format!("check {input} --quality preview")).code),
            [Some(code); 2]
        );
    }
    folder.refuse("bake hero.obj --depfile hero.mtl", &["hero.mtl", "never writes"]);
}

#[test]
#[ignore = "needs Ninja and Make"]
fn ninja_and_make_bake_again_when_a_texture_changes() {
    let command = format!("{} bake hero.obj {QUICK} --out out --depfile hero.d", program());
    let ninja = format!(
        "rule bake\n  command = {command}\n  depfile = hero.d\n  restat = 1\nbuild out/hero.lod.json: bake hero.obj\n"
    );
    let make = format!("out/hero.lod.json: hero.obj\n\t{command}\n-include hero.d\n");
    for (tool, file, rules) in [("ninja", "build.ninja", ninja), ("make", "Makefile", make)] {
        let folder = Folder::with_hero();
        let texture = "my maps/$kin#1.png";
        folder.write(file, rules);
        folder.write("hero.mtl", format!("newmtl first\nmap_Kd {texture}\n"));
        let bakes = || {
            let output = Command::new(tool).current_dir(folder.at("")).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8_lossy(&output.stdout).contains("hero_LOD1.glb")
        };
        for red in [10, 200] {
            folder.write(texture, png([red, 0, 0]));
            assert_eq!(
                [bakes(), bakes()],
                [true, false],
                "{tool}: {}",
                String::from_utf8_lossy(&folder.read("hero.d"))
            );
            folder.succeed("check out --quality preview");
            // Wait, since file times are too coarse for a loop this quick.
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }
}
