//! `bake --preset`, with the built-in presets and with a team's own files.

use lodscope_bake::settings::{Target, Tuning};
use lodscope_store::manifest::Preset;
use lodscope_test_support::*;
use serde_json::json;

#[test]
fn a_built_in_preset_replaces_the_one_before_and_leaves_the_levels() {
    let folder = Folder::with_hero();
    let bake = |flags: &str| {
        let run = folder.succeed(&format!("bake hero.obj --quality preview {flags}"));
        (folder.json("hero.lod.json")["bake"].clone(), run.stderr)
    };
    let (plain, _) = bake("--ratios 0.3");
    for (name, key, value) in [
        ("hard-surface", "feature_angle_deg", json!(25.0)),
        ("dense_texture", "seam_penalty", json!(500.0)),
        ("Character", "feature_angle_deg", json!(60.0)),
        ("foliage", "error_metric", json!("appearance")),
        ("modular-piece", "lock_border", json!(true)),
        ("terrain", "feature_angle_deg", json!(70.0)),
    ] {
        let (settings, printed) = bake(&format!("--preset {name}"));
        assert!(
            settings[key] == value && settings["levels"] == plain["levels"] && printed.contains(key),
            "{name}: {printed}"
        );
    }
    assert_eq!(bake("--preset prop").0, plain);
    let (settings, _) = bake("--preset terrain-tile --feature-angle 50");
    assert!(settings["lock_border"] == true && settings["feature_angle_deg"] == 50.0, "a flag has the last word");
    folder.refuse("bake hero.obj --preset rock", &["rock", "hard-surface"]);
}

#[test]
fn a_teams_preset_is_found_above_the_mesh_and_a_bad_one_is_named() {
    let folder = Folder::new();
    folder.write("props/rocks/rock.glb", glb(&asset(lump().build())));
    folder.write("studio.preset.json", "\u{feff}{ \"bake\": { \"levels\": [{ \"ratio\": 0.2 }], \"studio\": 3 },\r\n \"selection\": { \"pixel_error\": 3 } }");
    assert!(
        folder
            .succeed("bake props --preset studio --quality preview")
            .stderr
            .contains("\"bake.studio\" is not a setting")
    );
    let manifest = folder.json("props/rocks/rock.lod.json");
    assert!(manifest["levels"].as_array().unwrap().len() == 2 && manifest["selection"]["pixel_error"] == 3.0);
    for (text, cause) in [
        ("{ \"bake\": { \"seam_penalty\": -2 } }", "seam_penalty"),
        ("{ \"seam_penalty\": 2 }", "belong in"),
        ("{ \"bake\": { \"seam_penalti\": 3 } }", "Did you mean \"bake.seam_penalty\""),
        ("{ \"bake\": { \"texture_size\": 64 } }", "Did you mean \"bake.texture_px\""),
        ("{ \"limits\": [{ \"tris\": 64 }] }", "limits[0].tris"),
        ("{\n\"bake\": {", "line 2"),
    ] {
        folder.write("bad.json", text);
        folder.refuse("bake props --preset bad.json", &["bad.json", cause]);
    }
}

#[test]
fn a_saved_preset_scales_its_lengths_and_leaves_each_asset_its_own_parts() {
    let mut small = Tuning::default();
    small.bake.set_targets(vec![Target::Error(0.01)]);
    small.bake.parts.insert("Handle".to_owned(), Default::default());
    small.selection.distances = vec![5.0];
    let (preset, _) = Preset::parse("mugs", Preset::of("mugs", &small, 0.5).to_json().as_bytes()).unwrap();
    let mut large = Tuning::default();
    large.bake.parts.insert("Spout".to_owned(), Default::default());
    large.bake.attribute_weights.uv = 9.0;
    let applied = preset.applied_to(&large, 2.0).unwrap();
    assert_eq!((applied.bake.targets(), applied.selection.distances), (vec![Target::Error(0.04)], vec![20.0]));
    assert!(applied.bake.parts == large.bake.parts && applied.bake.attribute_weights.uv == 1.0);
}

#[test]
fn a_presets_limits_join_the_assets_own() {
    let folder = Folder::with_hero();
    folder.write("hero.lod.json", r#"{ "source": "hero.obj", "limits": [{ "level": 0, "triangles": 90000 }, { "triangles": 80000, "error": 9 }] }"#);
    folder.succeed(&format!("bake hero.obj {QUICK}"));
    folder.write("tight.preset.json", r#"{ "limits": [{ "triangles": 10 }] }"#);
    for out in ["--out built", ""] {
        let flags = format!("hero.obj --quality preview --preset tight {out}");
        folder.succeed(&format!("bake {flags}"));
        assert_eq!(folder.fault_kinds(&flags), ["over_limit"]);
    }
    let wanted = serde_json::json!([{ "level": 0, "triangles": 90000 }, { "error": 9.0 }, { "triangles": 10 }]);
    assert_eq!(folder.json("hero.lod.json")["limits"], wanted);
}
