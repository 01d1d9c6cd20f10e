//! The commands, run as a build runs them.

use lodscope_test_support::*;
use serde_json::{Value, json};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn inspect_reports_counts_bounds_and_findings() {
    let folder = Folder::new();
    folder.write("sheet.obj", "v 0 0 0\nv 2 0 0\nv 2 3 0\nv 0 3 0\nv 7 7 7\nf 1 2 3 4\nf 1 1 2\n");
    let report = folder.report("inspect sheet.obj");
    assert_eq!([&report["triangles"], &report["vertices"], &report["area"]], [&json!(3), &json!(4), &json!(6.0)]);
    assert_eq!(report["bounds"]["max"], json!([2.0, 3.0, 0.0]));
    let kinds: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| (finding["kind"].as_str().unwrap(), number(&finding["count"])))
        .collect();
    assert_eq!(kinds, [("degenerate_faces", 1.0), ("unused_vertices", 1.0), ("open_edges", 4.0)]);
    assert!(folder.succeed("inspect sheet.obj").stdout.contains("1 face with no area, removed"));
}

#[test]
fn the_manifest_tells_the_truth_about_the_files() {
    for format in ["glb", "obj"] {
        let folder = Folder::with_hero();
        folder.succeed(&format!("bake hero.obj {FOUR} --format {format} --pixel-error 1 --hysteresis 0.2"));
        let manifest = folder.json("hero.lod.json");
        let levels = manifest["levels"].as_array().unwrap();
        assert_eq!(
            (levels.len(), &levels[0]["file"], &manifest["textures"]),
            (5, &json!("hero.obj"), &json!(["maps/skin.png"]))
        );
        for (index, level) in levels.iter().enumerate().skip(1) {
            let file = format!("hero_LOD{index}.{format}");
            assert_eq!(
                (&level["file"], &level["hash"]),
                (&json!(file), &json!(lodscope_base::files::hash(&folder.read(&file))))
            );
            let counted = folder.report(&format!("inspect {file}"));
            let measured = folder.report(&format!("measure hero.obj {file}"));
            assert_eq!((&level["triangles"], &level["vertices"]), (&counted["triangles"], &counted["vertices"]));
            let error = number(&level["surface_error"]);
            let lower = number(&measured["lower"]);
            assert!(lower <= error && error <= lower * 1.02);
            assert!(["mean", "rms", "p99", "upper"].map(|key| number(&measured[key])).is_sorted());
            assert_near(
                number(&level["refine_distance"]),
                number(&manifest["bounds"]["radius"]) + number(&level["error"]) * 935.307,
                1e-6,
            );
            assert_near(number(&level["coarsen_distance"]), number(&level["refine_distance"]) * 1.2, 1e-12);
        }
    }
}

#[test]
fn a_flag_changes_one_setting_and_says_so() {
    let folder = Folder::with_hero();
    folder.write(
        "hero.lod.json",
        r#"{ "source": "hero.obj", "bake": { "levels": [{ "ratio": 0.3 }], "lock_border": true } }"#,
    );
    assert!(folder.succeed("bake hero.obj --seam-penalty 5").stderr.contains("seam penalty: 100.0 -> 5.0"));
    let saved = folder.json("hero.lod.json")["bake"].clone();
    assert_eq!(
        [&saved["levels"], &saved["lock_border"], &saved["seam_penalty"]],
        [&json!([{ "ratio": 0.3 }]), &json!(true), &json!(5.0)]
    );
    folder.succeed("bake hero.obj --lock-border=false --resolution 3840x2160");
    let saved = folder.json("hero.lod.json");
    assert_eq!(
        [&saved["bake"]["lock_border"], &saved["selection"]["resolution"]],
        [&json!(false), &json!([3840, 2160])]
    );
}

#[test]
fn a_folder_is_baked_without_taking_its_own_output_for_input() {
    let folder = Folder::with_hero();
    folder.write("deep/rock.GLB", glb(&asset(lump().build())));
    folder.succeed("bake . --ratios 0.5,0.2");
    let after_first = folder.contents("");
    assert_eq!(folder.report("bake .")["assets"].as_array().unwrap().len(), 2);
    assert_eq!(folder.contents(""), after_first);

    folder.write("broken.obj", "f 1 2 3");
    let run = folder.run("bake . --out build");
    assert!(run.code == Some(2) && run.stderr.contains("broken.obj"), "one bad asset fails the run");
    assert!(
        folder.at("build/hero_LOD2.glb").exists() && folder.at("build/deep/rock_LOD2.glb").exists(),
        "but does not stop it"
    );
}

#[cfg(any(target_os = "linux", not(feature = "gui")))]
#[test]
fn with_no_display_the_error_points_to_the_headless_commands() {
    Folder::new().refuse("", &["lodscope bake", "lodscope inspect", "lodscope measure"]);
}
