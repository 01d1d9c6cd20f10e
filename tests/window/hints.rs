//! What the window offers for each kind of asset, and what it leaves out.

use eframe::egui::Role;
use egui_kittest::kittest::{NodeT, Queryable};
use lodscope_asset::Asset;
use lodscope_test_support::*;

use crate::driver::Window;

fn open(asset: &Asset, settings: &str) -> (Folder, Window) {
    let folder = Folder::new();
    folder.write("thing.glb", glb(asset));
    let bake =
        format!(r#"{{ "levels": [{{ "screen_px": 512 }}, {{ "screen_px": 500 }}, {{ "screen_px": 32 }}]{settings} }}"#);
    folder.write("thing.lod.json", format!(r#"{{ "source": "thing.glb", "bake": {bake} }}"#));
    let window = Window::open(&[folder.at("thing.glb")]);
    (folder, window)
}

#[test]
#[ignore = "slow"]
fn a_static_vehicle_keeps_its_wheels_and_paint_in_one_click_and_is_not_offered_as_props() {
    let (_folder, mut window) = open(&textured(&vehicle()), "");
    assert!(
        ["turning part", "each prop", "Tiles", "Clusters", "Atlas", "Remove level 2"]
            .iter()
            .all(|text| !window.shows(text))
    );
    window.push("Static");
    assert!(window.shows("Atlas"));
    window.push("Keep 5 turning parts and the paint");
    assert!(window.shows("But for 5 parts and 1 material") && !window.shows("turning part"));
}

#[test]
#[ignore = "slow"]
fn a_crowd_asks_which_weapon_is_held() {
    let (_folder, mut window) = open(&armed(&[("Sword", 0.0), ("Axe", 0.1)]), r#", "merge_skinned": true"#);
    let draws = |window: &Window| window.document().baking.latest().chain.levels().last().unwrap().counts.draw_calls;
    assert_eq!(draws(&window), 1);
    window.choose("Choose what Elbow holds", "Sword");
    assert!(
        draws(&window) == 2 && window.document().tuning().bake.parts.keys().eq(["Axe"]) && !window.shows("Elbow holds")
    );
}

#[test]
fn export_remembers_its_target_for_the_next_asset() {
    let folder = Folder::with_hero();
    folder.write("cube.glb", glb(&asset(cube(1, |at| at).build())));
    let mut window = Window::by_ratio(folder.at("hero.obj"));
    window.push("Export…");
    window.push("Godot");
    window.drop_files(&[folder.at("cube.glb")]);
    window.push("Export…");
    let is_chosen = |name| window.0.get_by_role_and_label(Role::Button, name).accesskit_node().toggled();
    assert_eq!(is_chosen("Godot"), Some(true.into()));
}

#[test]
#[ignore = "slow"]
fn a_library_gets_two_platforms_and_is_baked_for_both_in_two_clicks() {
    let folder = Folder::with_hero();
    let mut window = Window::open(&[folder.at("")]);
    window.push("Add PC and phone platforms");
    window.push("Bake all");
    for flags in ["", "--platform pc", "--platform phone"] {
        folder.succeed(format!("check hero.obj {flags}").trim());
    }
    assert!(window.shows("hero on phone") && !window.shows("Add PC and phone"));
}
