//! The library window, the state of the open asset, and its export.

use egui_kittest::kittest::Queryable;
use lodscope_test_support::props;
use serde_json::json;

use crate::interface::Window;

#[test]
#[ignore = "slow"]
fn the_library_lists_sorts_and_gives_many_a_preset() {
    let folder = props();
    folder.succeed("bake props/b --ratios 0.5");
    let before = folder.json("props/b/b.lod.json")["bake"].clone();
    let mut window = Window::open(&[folder.at("props")]);
    assert!(window.shows("1 of 3 up to date") && window.shows("never been baked"));
    let is_baked_first = |window: &Window| {
        window.0.get_by_label("b/b.lod.json").rect().top() < window.0.get_by_label("a/a.obj").rect().top()
    };
    window.push("Levels");
    assert!(!is_baked_first(&window));
    window.push("Levels");
    assert!(is_baked_first(&window));

    window.push("Choose all");
    window.push("Choose c/c.obj");
    window.choose("Preset to apply", "Dense texture");
    window.push("Bake 2 assets");
    assert!(!folder.at("props/a/a.lod.json").exists(), "it asks first");
    window.push("Apply and bake");
    assert!(window.shows("2 of 3 up to date") && !folder.at("props/c/c.lod.json").exists());
    assert_eq!(
        ["a/a", "b/b"].map(|name| folder.json(&format!("props/{name}.lod.json"))["bake"]["seam_penalty"].as_f64()),
        [Some(500.0); 2]
    );

    window.push("Undo the preset");
    let [a, b] = ["a/a", "b/b"].map(|name| folder.json(&format!("props/{name}.lod.json"))["bake"].clone());
    assert!(a == json!(lodscope_bake::settings::BakeSettings::default()) && b == before, "{a}, {b}");
    assert!(window.shows("2 of 3 up to date") && !window.shows("Undo the preset"));

    folder.edit_json("props/a/a.lod.json", |manifest| manifest["limits"] = json!([{ "level": 0, "triangles": 9 }]));
    window.push("a/a.lod.json");
    assert!(window.shows("Saved, but LOD 0 has"));
}

#[test]
fn the_window_previews_an_engines_rule_and_exports_for_it() {
    let (folder, mut window) = crate::interface::hero();
    window.choose("Rule", "Unity");
    window.wait_for(|window| window.shows("Unity has no hysteresis").then_some(()));
    window.push("Export…");
    window.push("Godot");
    window.push("Shadow meshes");
    window.push("Save and export");
    assert!(
        ["hero.tscn", "hero.glb"].iter().all(|file| folder.at("export/godot").join(file).exists())
            && folder.json("export/godot/hero.godot.export.json")["levels"][1]["shadow_triangles"].is_u64()
            && window.shows("Exported to")
    );
}
