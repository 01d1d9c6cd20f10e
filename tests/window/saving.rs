//! What the window says of typed values and of the disk is true.

use eframe::egui::{Key, Modifiers};
use lodscope_bake::settings::Target;
use lodscope_document::SaveState;
use lodscope_test_support::*;

use crate::driver::{Window, hero};

#[test]
#[ignore = "slow"]
fn a_typed_value_means_what_it_says_or_changes_nothing() {
    let (_folder, mut window) = hero();
    window.push("Options");
    let height_m = |window: &Window| {
        let units = &window.document().tuning().units;
        units.height(window.document().source.aabb) * units.metres_per_unit
    };
    for (text, metres) in [("21 cm", 0.21), ("1,8", 1.8), ("7 kg", 1.8), ("9,000 km", 1.8), ("1,200 mm", 1.2)] {
        window.type_value("Real height", text);
        assert_near(height_m(&window), metres, 1e-9);
    }
    assert!(window.shows("Real height is unchanged: \"7 kg\" is not a length"));
    assert!(window.shows("\"9,000 km\" is not from"));

    window.push("Levels");
    window.choose("Target of level 4", "A largest error");
    window.type_value("Level 4 error", "2 cm");
    let tuning = window.document().tuning();
    let Some(Target::Error(error)) = tuning.bake.levels[3].target() else { panic!("{:?}", tuning.bake.targets()) };
    assert_near(error * tuning.units.metres_per_unit, 0.02, 1e-9);
}

#[test]
fn a_value_that_is_still_being_typed_is_saved() {
    let (folder, mut window) = hero();
    window.start_typing("Hysteresis", "20%");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(folder.json("hero.lod.json")["selection"]["hysteresis"], 0.2);
}

#[test]
#[ignore = "slow"]
fn the_status_bar_says_saved_only_while_the_disk_has_the_chain() {
    let (folder, mut window) = hero();
    window.type_value("Hysteresis", "20%");
    window.press(Modifiers::COMMAND, Key::S);
    for (file, said, state) in [
        ("hero.obj", "its source hero.obj cannot be read", SaveState::Stale),
        ("hero_LOD2.glb", "hero_LOD2.glb is missing", SaveState::Stale),
        ("hero.lod.json", "Unsaved changes", SaveState::Edited),
    ] {
        window.wait_for(|window| window.shows("Saved as").then_some(()));
        std::fs::rename(folder.at(file), folder.at("away")).unwrap();
        window.wait_for(|window| window.shows(said).then_some(()));
        assert_eq!(window.document().save_state(), state);
        std::fs::rename(folder.at("away"), folder.at(file)).unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_save_is_reported_only_if_it_was_written() {
    let folder = Folder::with_hero();
    for (name, state) in [("scan 12:30", SaveState::Saved), ("back\\slash", SaveState::Edited)] {
        folder.write(&format!("{name}.obj"), folder.read("hero.obj"));
        let mut window = Window::open(&[folder.at(&format!("{name}.obj"))]);
        window.type_value("Hysteresis", "20%");
        window.press(Modifiers::COMMAND, Key::S);
        assert_eq!(window.document().save_state(), state);
        assert_eq!(folder.at(&format!("{name}.lod.json")).exists(), state == SaveState::Saved);
        assert_eq!(window.shows("Not saved"), state == SaveState::Edited);
    }
}
