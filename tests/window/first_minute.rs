//! What a new user meets in the window: the answer, the levels at their true size, and help that names its cause.

use eframe::egui::{Key, Modifiers, Role};
use egui_kittest::kittest::{NodeT, Queryable};
use glam::dvec3;
use lodscope_bake::settings::{Target, Units, UpAxis};
use lodscope_base::geometry::Aabb;
use lodscope_test_support::*;
use serde_json::json;

use crate::driver::{Window, hero};

#[test]
fn the_window_leads_with_what_is_saved_and_whether_a_switch_is_seen() {
    let (_folder, mut window) = hero();
    assert!(window.shows("of the triangles and 100% of the draw calls, and adds"));
    window.sees("The switch to LOD 4 may be seen");
    window.press(Modifiers::NONE, Key::T);
    window.sees("seen · FLIP 0.0");
    window.type_value("Pixel error", "32");
    window.sees("The switches to LOD 1, 2, 3 and 4 may be seen");

    window.press(Modifiers::NONE, Key::Num1);
    let edge = |window: &Window| window.0.get_by_label("Level views").rect().right();
    let before = edge(&window);
    let ratio = |window: &Window| {
        window.0.get_by_role_and_label(Role::SpinButton, "Ratio").accesskit_node().numeric_value().unwrap()
    };
    for kind in ["A number of triangles", "A largest error"] {
        window.click("Target of level 1");
        window.click(kind);
        assert_near(ratio(&window), 50.0, 0.15);
    }
    window.type_value("Level 1 error", "36.8 mm");
    window.0.run_steps(60);
    assert_eq!(edge(&window), before);
}

#[test]
fn a_saved_chain_reopens_from_its_files_and_its_limits_can_be_edited() {
    let folder = Folder::with_hero();
    folder.write("hero.lod.json", json!({ "source": "hero.obj", "bake": { "levels": [{ "ratio": 0.4 }, { "triangles": 150, "technique": "proxy" }] } }).to_string());
    folder.succeed("bake hero.obj");
    let mut window = Window::open(&[folder.at("hero.obj")]);
    let (baked, manifest) = (window.document().baking.latest(), folder.json("hero.lod.json"));
    assert!(baked.chain.times.is_none() && baked.chain.entries.len() == 2 && window.shows("Final quality"));
    let switch = window.document().selector(baked).unwrap().switches()[2];
    assert_eq!(manifest["levels"][2]["refine_distance"], switch.refine_distance);

    window.push("Options");
    window.0.get_by_label("Add a limit").click_accesskit();
    window.settle();
    window.0.get_by_role_and_label(Role::SpinButton, "Most triangles").scroll_to_me();
    window.0.run_steps(20);
    window.type_value("Most triangles", "500");
    assert!(window.shows("over its limit of 500") && window.shows("Unsaved changes"));
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(folder.json("hero.lod.json")["limits"], json!([{ "triangles": 500 }]));
    assert!(window.shows("Saved, but LOD 1 has"));
}

#[test]
fn advice_names_a_dropped_part_and_parts_shows_merged_ones_as_merged() {
    let folder = Folder::new();
    let part = |name: &str, x: f64| (json!({ "name": name, "translation": [x, 0, 0] }), vec![lump().build()]);
    folder.write(
        "set.glb",
        glb(&draft(vec![part("Hull", 0.0), part("Mast", 3.0), part("Keel", -3.0)]).finish().unwrap()),
    );
    let levels = json!([{ "triangles": 600, "drop_parts": ["Mast"], "merge_parts": true }]);
    folder.write("set.lod.json", json!({ "source": "set.glb", "bake": { "levels": levels } }).to_string());
    let mut window = Window::open(&[folder.at("set.glb")]);
    window.click("Advice");
    assert!(window.shows("because it drops Mast"));
    window.push("Keep the part");
    assert!(!window.shows("drops Mast") && window.document().tuning().bake.targets() == [Target::Triangles(600)]);
    window.push("Parts");
    let is_merged = |window: &Window, part: &str| window.shows(&format!("{part} in LOD 1: merged"));
    window.wait_for(|window| ["Hull", "Mast", "Keel"].iter().all(|part| is_merged(window, part)).then_some(()));
}

#[test]
fn a_car_in_centimetres_on_its_nose_is_set_right_in_one_click_and_a_town_is_left_alone() {
    let town = Aabb::around([dvec3(-400.0, 0.0, -350.0), dvec3(400.0, 40.0, 350.0)]);
    assert!(Units::default().likely_unit(town).is_none() && !Units::default().is_likely_z_up(town));
    let person = Aabb::around([dvec3(-0.4, 0.0, -0.15), dvec3(0.4, 1.8, 0.15)]);
    assert!(Units::default().likely_unit(person).is_none() && !Units::default().is_likely_z_up(person));
    let folder = Folder::new();
    folder.write("car.glb", glb(&asset(cube(2, |at| at * dvec3(90.0, 231.0, 65.0) + dvec3(0.0, 0.0, 65.0)).build())));
    let mut window = Window::by_ratio(folder.at("car.glb"));
    window.push("It is in centimetres, and Z is up");
    let units = &window.document().tuning().units;
    assert!(units.up == UpAxis::Z && window.shows("1.8 m × 1.3 m × 4.62 m") && !window.shows("more likely"));
}
