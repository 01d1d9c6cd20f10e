//! The Library workspace, a project's settings and platforms in the window, and the open asset's export.

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use lodscope_test_support::{Folder, props};
use serde_json::json;

use crate::driver::Window;

fn project(seam_penalty: u32) -> String {
    let bake = json!({ "levels": [{ "ratio": 0.3 }], "seam_penalty": seam_penalty });
    json!({ "bake": bake, "platforms": { "phone": { "max_triangles": 1500 } } }).to_string()
}

/// A library of three props, of which b has been baked.
fn library() -> (Folder, Window) {
    let folder = props();
    folder.write("lodscope.project.json", project(10));
    folder.succeed("bake props/b");
    let window = Window::open(&[folder.at("props")]);
    (folder, window)
}

#[test]
#[ignore = "slow"]
fn the_library_sorts_filters_and_changes_many_at_once() {
    let (folder, mut window) = library();
    let settings = |name: &str| folder.json(&format!("props/{name}/{name}.lod.json"))["bake"].clone();
    let before = settings("b");
    assert!(window.shows("1 of 3 up to date") && window.shows("Never baked"));
    let is_baked_first =
        |window: &Window| window.0.get_by_label("b/b").rect().top() < window.0.get_by_label("a/a").rect().top();
    assert!(is_baked_first(&window));
    window.push("Worst pop");
    assert!(!is_baked_first(&window));

    window.push("Choose all");
    window.push("Choose c/c");
    window.choose("Apply a preset", "Dense texture");
    assert!(!folder.at("props/a/a.lod.json").exists(), "it asks first");
    window.push("Apply and bake");
    assert!(window.shows("2 of 3 up to date") && !folder.at("props/c/c.lod.json").exists());
    assert_eq!(["a", "b"].map(|name| settings(name)["seam_penalty"].as_f64()), [Some(500.0); 2]);
    window.push("Undo the change");
    assert!(["a", "b"].map(settings) == [before.clone(), before] && !window.shows("Undo the change"));

    window.push("Filter by Asset");
    window.enter("A/");
    assert!(window.shows("The filters leave 1 of 3 rows") && window.shows("Bake 1 asset"));
    window.push("Make static");
    window.push("Apply and bake");
    assert_eq!(["a", "b"].map(|name| settings(name)["static"] == true), [true, false]);
    assert_eq!(folder.json("props/a/a.lod.json")["chosen"], json!(["bake.static"]));
}

#[test]
#[ignore = "slow"]
fn the_library_bakes_and_exports_for_a_platform_and_opens_the_worst_switch() {
    let (folder, mut window) = library();
    window.choose("Platform", "phone");
    assert!(window.shows("0 of 3 up to date"));
    window.push("Choose b/b on phone");
    window.push("Bake 1 asset");
    folder.succeed("check props/b --platform phone");
    window.push("Export…");
    window.push("three.js");
    window.click("Export 1");
    let record =
        folder.contents("props/export").into_keys().find(|file| file.ends_with("b.three.export.json")).unwrap();
    assert!(folder.json(&format!("props/export/{record}"))["levels"][0]["triangles"].as_u64() <= Some(1500));

    window.push("Worst pop of b/b on phone");
    let triangles = window.document().baking.latest().chain.levels().next().unwrap().counts.triangles;
    assert!((1400..=1500).contains(&triangles) && window.shows("FLIP"), "{triangles}");
}

#[test]
#[ignore = "slow"]
fn the_library_saves_a_report_and_compares_with_it() {
    let (folder, mut window) = library();
    window.click("Save report");
    window.enter(folder.at("yesterday.json").to_str().unwrap());
    folder.succeed("bake props/b --ratios 0.8");
    window.push("Check again");
    window.click("Compare");
    window.enter(folder.at("yesterday.json").to_str().unwrap());
    assert!(window.shows("1 worse") && window.shows("was "));
}

#[test]
fn tune_shows_where_a_value_comes_from_and_follows_the_project() {
    let folder = Folder::with_hero();
    folder.write("lodscope.project.json", project(10));
    let mut window = Window::open(&[folder.at("hero.obj")]);
    let penalty = |window: &Window| window.document().tuning().bake.seam_penalty;
    folder.write("lodscope.project.json", project(200));
    window.wait_for(|window| (penalty(window) == 200.0).then_some(()));
    window.type_value("Seam penalty", "30");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(folder.json("hero.lod.json")["chosen"], json!(["bake.seam_penalty"]));

    window.push("Project");
    assert!(window.shows("This asset's own") && window.shows("lodscope.project.json"));
    window.push("Follow the project");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!((penalty(&window), &folder.json("hero.lod.json")["chosen"]), (200.0, &json!([])));
}

#[test]
fn the_window_previews_an_engines_rule_and_exports_for_it() {
    let (folder, mut window) = crate::driver::hero();
    window.choose("Plot options", "Unity's rule");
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
