//! `check` passes only if a bake would change nothing.

use lodscope_test_support::*;
use serde_json::json;

/// `check` must fail for this reason, a bake must then change something, and `check` must then pass.
#[track_caller]
fn assert_stale(folder: &Folder, inputs: &str, kind: &str) {
    let kinds = folder.fault_kinds(&format!("{inputs} --quality preview"));
    assert!(kinds.iter().any(|found| found == kind), "{kind} is not in {kinds:?}");
    let before = folder.contents("");
    folder.succeed(&format!("bake {inputs} --quality preview"));
    assert_ne!(folder.contents(""), before);
    folder.succeed(&format!("check {inputs} --quality preview"));
}

#[test]
fn the_side_files_of_a_hand_made_level_count() {
    let folder = Folder::with_hero();
    let error = || folder.json("hero.lod.json")["levels"][1]["surface_error"].as_f64().unwrap();
    folder.write("hero_LOD1.gltf", triangle_gltf("far.bin"));
    folder.write("far.bin", triangle_buffer(1.0));
    folder.succeed("bake hero.obj --quality preview --depfile hero.d");
    assert!(String::from_utf8(folder.read("hero.d")).unwrap().contains("far.bin"));
    let before = error();
    folder.write("far.bin", triangle_buffer(9.0));
    assert_stale(&folder, "hero.obj", "source_changed");
    assert!(error() > before + 5.0);
}

#[test]
fn a_side_file_that_moves_or_appears_needs_a_bake() {
    let folder = Folder::with_hero();
    let image = || gltf_json(&folder.read("hero_LOD1.glb"))["images"][0]["uri"].clone();
    folder.succeed(&format!("bake hero.obj {QUICK}"));
    std::fs::rename(folder.at("maps"), folder.at("textures")).unwrap();
    assert_stale(&folder, ".", "side_file_moved");
    assert_eq!(image(), "textures/skin.png");
    std::fs::rename(folder.at("textures"), folder.at("away")).unwrap();
    assert_stale(&folder, ".", "source_changed");
    assert!(folder.succeed("bake hero.obj --quality preview").stderr.contains("skin.png\" is missing"));
    std::fs::rename(folder.at("away"), folder.at("maps")).unwrap();
    assert_stale(&folder, ".", "source_changed");
    assert_eq!(image(), "maps/skin.png");
}

#[test]
#[ignore = "slow"]
fn an_output_folder_follows_the_folder_that_it_was_baked_from() {
    for inputs in ["build", "art --out build"] {
        let folder = Folder::new();
        folder.add_prop("art/props/rock", "atlas.png", [9, 9, 9]);
        folder.succeed(&format!("bake art --out build {QUICK}"));
        folder.succeed(&format!("check {inputs} --quality preview"));
        for ratio in [0.4, 0.3] {
            let settings = json!({ "source": "rock.obj", "bake": { "levels": [{ "ratio": ratio }] } });
            folder.write("art/props/rock.lod.json", settings.to_string());
            if ratio == 0.4 && inputs == "build" {
                // The first bake's flags are settings that only the output has.
                assert_eq!(folder.fault_kinds("build --quality preview"), ["settings_changed"]);
                folder.refuse("bake build --quality preview", &["holds other settings"]);
                folder.succeed("bake art --out build --quality preview");
            } else {
                assert_stale(&folder, inputs, "settings_changed");
            }
            assert_eq!(folder.json("build/props/rock.lod.json")["bake"]["levels"][0]["ratio"], ratio);
        }
        folder.edit_json("art/props/rock.lod.json", |manifest| manifest["limits"] = json!([{ "error": 9 }]));
        assert_stale(&folder, inputs, "settings_changed");

        folder.add_prop("art/new/log", "atlas.png", [9, 9, 9]);
        folder.succeed("check build/props --quality preview");
        assert_stale(&folder, inputs, "never_baked");
        assert!(folder.at("build/new/log_LOD1.glb").exists() && !folder.at("art/new/log.lod.json").exists());

        let before = folder.contents("");
        for again in ["art/props --out build/props", "art/props/rock.obj --out build/props", "art --out build", "build"]
        {
            folder.succeed(&format!("bake {again} --quality preview"));
        }
        assert_eq!(folder.contents(""), before);
    }
}

#[test]
fn check_takes_the_flags_that_the_bake_took() {
    let folder = Folder::with_hero();
    folder.write("hero.lod.json", r#"{ "source": "hero.obj" }"#);
    let flags = format!("hero.obj --out out {QUICK} --height 21cm --preset hard-surface");
    folder.succeed(&format!("bake {flags}"));
    folder.succeed(&format!("check {flags}"));
    assert_eq!(folder.report(&format!("bake {flags}"))["assets"][0]["up_to_date"], true);
    assert_stale(&folder, "hero.obj --out out", "settings_changed");
}

#[test]
fn a_review_can_use_an_output_folder() {
    let folder = town();
    folder.write("layout.csv", "asset,x,y,z\nHero.001,4,0,0\n");
    folder.edit_json("town.scene.json", |scene| scene["layouts"] = json!(["layout.csv"]));
    std::fs::create_dir(folder.at("build")).unwrap();
    folder.succeed("bake . --out build --quality preview");
    std::fs::remove_file(folder.at("hero_LOD1.glb")).unwrap();
    let review = |flags: &str| folder.run(&format!("review town.scene.json --quality preview {flags}"));
    assert_eq!(folder.report("review town.scene.json --quality preview --out build")["objects"], 3);
    folder.edit_json("hero.lod.json", |manifest| manifest["selection"]["pixel_error"] = json!(3));
    assert!(review("--out build").stdout.contains("its settings have changed in ../hero.lod.json"));
    assert!(review("--out maps").code != Some(0) && review("--out nowhere").code == Some(2));
}

#[test]
fn a_preview_bake_passes_only_when_that_is_asked_for() {
    let folder = town();
    folder.succeed("bake hero.obj --quality preview");
    assert_eq!(folder.fault_kinds("."), ["other_quality"]);
    assert!(folder.run("review town.scene.json").code == Some(1));
    folder.refuse("export hero.lod.json --target three --out web", &["Preview"]);
    for line in ["check .", "review town.scene.json", "export hero.lod.json --target three --out web"] {
        folder.succeed(&format!("{line} --quality preview"));
    }
}

#[test]
fn a_misspelt_key_in_a_gate_is_an_error() {
    let folder = town();
    let scene = folder.read("town.scene.json");
    let review_with = |key: &str, value| {
        folder.write("town.scene.json", &scene);
        folder.edit_json("town.scene.json", |scene| scene[key] = value);
        folder.run("review town.scene.json")
    };
    for (key, value, named) in [
        ("budget", json!({ "tris": 1000 }), "budget.tris"),
        ("budget", json!({ "triangles": 9_000_000, "max_draws": "10" }), "budget.max_draws"),
        ("budgets", json!({ "triangles": 1000 }), "budgets"),
        ("triangles", json!(1000), "triangles"),
        ("rules", json!({ "budget": { "triangles": 1 } }), "rules.budget"),
        ("waivers", json!([{ "kind": "flicker", "camera": "Other" }]), "waivers[0].camera"),
        ("limits", json!({ "fail_on": ["mass_pop"] }), "limits.fail_on"),
        ("waivers", json!([{ "kind": "flicker", "assett": "other.lod.json" }]), "waivers[0].assett"),
    ] {
        let run = review_with(key, value);
        assert!(run.code == Some(2) && run.stderr.contains(&format!("\"{named}\"")), "{named}: {}", run.stderr);
    }
    assert_eq!(review_with("budget", json!({ "triangles": 9_000_000, "note": "From the lead" })).code, Some(0));

    let manifest = folder.read("hero.lod.json");
    for (key, value) in [("limits", json!([{ "error": 9, "tris": 10 }])), ("limit", json!([{ "triangles": 10 }]))] {
        folder.write("hero.lod.json", &manifest);
        folder.edit_json("hero.lod.json", |manifest| manifest[key] = value);
        folder.refuse("check hero.obj", &["hero.lod.json", "would check nothing"]);
        folder.refuse("export hero.obj --target three --out web", &["would check nothing"]);
    }
}

#[test]
fn check_writes_junit_in_which_names_stay_text() {
    let folder = Folder::with_hero();
    folder.succeed(&format!("bake hero.obj {QUICK}"));
    folder.write("a&b.obj", folder.read("hero.obj"));
    folder.write("bad.lod.json", "{");
    assert_eq!(folder.run("check . --quality preview --junit check.xml").code, Some(2));
    let xml = String::from_utf8(folder.read("check.xml")).unwrap();
    for part in
        [r#"tests="3" failures="1" errors="1""#, "a&amp;b.obj", r#"<failure type="never_baked""#, "<error message="]
    {
        assert!(xml.contains(part), "{part}: {xml}");
    }
}

#[test]
fn a_panic_fails_its_own_asset_and_the_batch_goes_on() {
    use lodscope_store as store;
    use lodscope_store::batch::Batch;
    use lodscope_store::{SaveError, Shard, batch};
    let folder = Folder::new();
    for name in ["a", "b", "c"] {
        folder.add_prop(name, "atlas.png", [9, 9, 9]);
    }
    folder.write("b.lod.json", r#"{ "source": "b.obj", "bake": { "seam_penalty": 13 } }"#);
    let batch = Batch {
        quality: lodscope_reduce::simplify::Quality::Preview,
        retune: &|tuning, _, _| {
            assert_ne!(tuning.bake.seam_penalty, 13.0, "unlucky");
            Vec::new()
        },
        ..Batch::default()
    };
    let mut errors = Vec::new();
    let work = store::gather(&[folder.at("")], None, false, Shard::WHOLE);
    batch::run(&batch, work, &Default::default(), |outcome| errors.push(outcome.err())).unwrap();
    assert!(matches!(&errors[..], [None, Some(SaveError::Internal { path, .. }), None] if path.ends_with("b.obj")));
    assert!(folder.at("c_LOD1.glb").exists() && !folder.at(".b.lod.json.lock").exists());
}

#[test]
fn limits_that_only_an_output_has_stay_until_its_original_has_some() {
    let folder = Folder::with_hero();
    let bake_with = |limits: serde_json::Value| {
        folder.write("hero.lod.json", json!({ "source": "hero.obj", "limits": limits }).to_string());
        folder.succeed(&format!("bake hero.obj --out out {QUICK}"));
        folder.json("out/hero.lod.json")["limits"].clone()
    };
    folder.succeed(&format!("bake hero.obj --out out {QUICK}"));
    folder.edit_json("out/hero.lod.json", |manifest| manifest["limits"] = json!([{ "triangles": 10 }]));
    assert_eq!(bake_with(json!([])), json!([{ "triangles": 10 }]));
    assert_eq!(bake_with(json!([{ "triangles": 20 }])), json!([{ "triangles": 20 }]));
    assert_eq!(bake_with(json!([])), json!(null));
}
