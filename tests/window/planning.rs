//! A static asset's planned chain in the window: its techniques, its atlases and its sliders.

use eframe::egui::{Key, Modifiers, Role};
use egui_kittest::kittest::{NodeT, Queryable};
use lodscope_bake::settings::{BakeSettings, Origin, Target};
use lodscope_base::cancel::Task;
use lodscope_document::SaveState;
use lodscope_test_support::*;

use crate::driver::Window;

fn toy() -> (Folder, Window) {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&textured(&cluster().finish().unwrap())));
    folder.write("toy.lod.json", r#"{ "source": "toy.glb", "bake": { "static": true } }"#);
    let window = Window::open(&[folder.at("toy.glb")]);
    (folder, window)
}

/// Each level's entry of `bake.levels`, its triangles and its origin.
fn levels(window: &Window) -> Vec<(usize, usize, Origin)> {
    let entries = window.document().baking.latest().chain.entries.iter();
    entries.map(|entry| (entry.request.unwrap(), entry.level.counts.triangles, entry.level.origin())).collect()
}

#[test]
#[ignore = "slow"]
fn a_levels_technique_is_shown_and_changed_and_its_atlas_can_be_seen() {
    let (_folder, mut window) = toy();
    assert!(window.shows("Textures") && window.shows("On disk"));
    window.press(Modifiers::NONE, Key::Num6);
    window.wait_for(|window| window.shows("Atlas view").then_some(()));

    let requests = |window: &Window| Vec::from_iter(levels(window).into_iter().map(|level| level.0));
    let before = requests(&window);
    let request = before[0];
    window.push(&format!("Technique, overrides and cuts of level {}", request + 1));
    window.choose("Technique of this level", "Rebake");
    assert_eq!(levels(&window)[0].2, Origin::Rebaked);
    // A neighbour that now saves nothing is skipped with its reason. None is dropped silently.
    let skipped = window.document().baking.latest().chain.skipped.iter().map(|skipped| skipped.request);
    let mut accounted_for = Vec::from_iter(skipped.chain(requests(&window)));
    accounted_for.sort_unstable();
    assert_eq!(accounted_for, before);
    window.press(Modifiers::NONE, Key::Escape);
    window.push("Options");
    window.choose("Technique of the chain", "Reduce");
    assert!(levels(&window).iter().all(|level| level.2 == Origin::Reduced));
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
    let same_entry =
        |before: &(usize, usize, Origin)| Some((before.1, scaled.iter().find(|level| level.0 == before.0)?.1));
    let pairs = Vec::from_iter(planned.iter().filter_map(same_entry));
    // A reduced level is the nearest snapshot of its simplification, and snapshots are a fifth apart.
    for (before, after) in &pairs[..2] {
        assert!((0.63..0.77).contains(&(*after as f64 / *before as f64)), "{planned:?} to {scaled:?}");
    }
    assert!(scaled.last().unwrap().2 != Origin::Reduced, "it keeps its techniques: {scaled:?}");
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(levels(&window), planned);
}

#[test]
fn ratio_scales_a_chain_by_errors_and_leaves_it_one() {
    let folder = Folder::new();
    folder.write("lump.glb", glb(&asset(lump().build())));
    let entries = r#"[{ "error": 0.02 }, { "error": 0.06 }]"#;
    folder.write("lump.lod.json", format!(r#"{{ "source": "lump.glb", "bake": {{ "levels": {entries} }} }}"#));
    let mut window = Window::open(&[folder.at("lump.glb")]);
    let targets = |window: &Window| window.document().tuning().bake.targets();
    let ratio = |window: &Window| {
        window.0.get_by_role_and_label(Role::SpinButton, "Ratio").accesskit_node().numeric_value().unwrap()
    };
    let (before, triangles) = (ratio(&window), levels(&window)[0].1);
    window.type_value("Feature angle", "5");
    assert!(levels(&window)[0].1 != triangles && ratio(&window) == before);
    window.type_value("Ratio", &(before / 2.0).to_string());
    assert_eq!(targets(&window), [0.04, 0.12].map(Target::Error));
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!((targets(&window), ratio(&window)), ([0.02, 0.06].map(Target::Error).into(), before));
}

#[test]
fn an_idle_window_gets_a_saved_chain_ready_for_a_drag() {
    let folder = Folder::new();
    folder.write("lump.glb", glb(&asset(lump().build())));
    let mut window = Window::open(&[folder.at("lump.glb")]);
    window.press(Modifiers::COMMAND, Key::S);
    let mut window = Window::open(&[folder.at("lump.glb")]);
    let saved = window.levels();
    assert!(window.document().baking.is_working_ahead());
    window.wait_for(|window| (!window.document().baking.is_working_ahead()).then_some(()));

    let document = window.document();
    assert!(window.levels() == saved && document.save_state() == SaveState::Saved);
    let dragged = BakeSettings { planned_ratio: 0.7, ..document.bake_settings() };
    let draft = lodscope_bake::preview(&document.source, &dragged, &Task::default(), drop).unwrap();
    assert!(!draft.entries.is_empty() && draft.is_measured());
}
