//! A static asset's planned chain in the window: its techniques, its atlases and its sliders.

use eframe::egui::{Key, Modifiers};
use lodscope_bake::settings::{Origin, Target};
use lodscope_test_support::*;

use crate::interface::Window;

fn toy() -> (Folder, Window) {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    folder.write("toy.lod.json", r#"{ "source": "toy.glb", "bake": { "static": true } }"#);
    let window = Window::open(&[folder.at("toy.glb")]);
    (folder, window)
}

/// Each level's entry of `bake.levels`, its triangles and its origin.
fn levels(window: &Window) -> Vec<(usize, usize, Origin)> {
    let entries = window.document().baking.latest().chain.entries.iter();
    entries.map(|entry| (entry.request, entry.level.counts.triangles, entry.level.origin())).collect()
}

#[test]
#[ignore = "slow"]
fn a_levels_technique_is_shown_and_changed_and_its_atlas_can_be_seen() {
    let (_folder, mut window) = toy();
    assert!(window.shows(" textures · ") && window.shows(" on disk"));
    window.press(Modifiers::NONE, Key::Num6);
    window.wait_for(|window| window.shows("Atlas view").then_some(()));

    let (request, ..) = levels(&window)[0];
    window.choose(&format!("Technique of level {}", request + 1), "Rebake");
    assert_eq!(levels(&window)[0].2, Origin::Rebaked);
    window.push("Options");
    window.push("Reduce");
    assert!(levels(&window).iter().all(|level| level.2 == Origin::Baked));
    window.wait_for(|window| window.shows("No level has an atlas").then_some(()));
}

#[test]
#[ignore = "slow"]
fn the_four_sliders_work_on_a_planned_chain() {
    let (_folder, mut window) = toy();
    let planned = levels(&window);
    let bytes = window.levels();
    window.type_value("Feature angle", "5");
    assert!(window.levels() != bytes);
    window.press(Modifiers::COMMAND, Key::Z);

    window.type_value("Ratio", "70");
    assert!(window.document().tuning().bake.targets().iter().all(|target| matches!(target, Target::Planned(_))));
    let scaled = levels(&window);
    for (before, after) in planned.iter().zip(&scaled).take(2) {
        assert_near(after.1 as f64, before.1 as f64 * 0.7, 0.05);
    }
    assert!(scaled.last().unwrap().2 != Origin::Baked, "it keeps its techniques: {scaled:?}");
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(levels(&window), planned);
}
