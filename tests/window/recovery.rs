//! Unsaved work outlives a crash of the window.

use eframe::egui::{Key, Modifiers};
use lodscope_document::SaveState;
use lodscope_test_support::*;

use crate::driver::Window;

fn state(window: &Window) -> (f64, SaveState) {
    (window.document().tuning().selection.hysteresis, window.document().save_state())
}

fn notices(window: &Window) -> String {
    window.0.state().session().notices.iter().map(|notice| notice.text.as_str()).collect()
}

#[test]
#[ignore = "slow"]
fn unsaved_settings_come_back_once_and_only_after_a_crash() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.3");
    let hero = [folder.at("hero.obj")];
    let mut window = Window::open(&hero);
    window.type_value("Hysteresis", "40");
    assert_eq!(state(&window.another(&hero)), (0.15, SaveState::Saved));

    let window = window.restart(&[]);
    assert_eq!((window.document().name().as_str(), state(&window)), ("hero.obj", (0.4, SaveState::Edited)));
    assert!(notices(&window).contains("restored") && !notices(&window).contains("has changed since"));

    folder.succeed("bake hero.obj --fov 50");
    let mut window = window.restart(&hero);
    assert!(state(&window).0 == 0.4 && notices(&window).contains("has changed since"));
    window.press(Modifiers::COMMAND, Key::Z);
    let mut window = window.restart(&hero);
    assert_eq!((state(&window), notices(&window)), ((0.15, SaveState::Saved), String::new()));

    window.type_value("Hysteresis", "30");
    window.drop_files(&hero);
    window.click("Discard");
    assert_eq!(state(&window.restart(&hero)), (0.15, SaveState::Saved));
}

#[test]
fn a_scene_that_was_never_saved_comes_back() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.3");
    let mut window = Window::open(&[folder.at("hero.obj")]);
    window.click("File");
    window.click("New scene");
    window.enter(folder.at("yard.scene.json").to_str().unwrap());
    let scene = |window: &Window| window.0.state().session().scene.as_ref().unwrap().scene().clone();
    let before = scene(&window);
    assert!(!before.scatters.is_empty() && !folder.at("yard.scene.json").exists());
    let window = window.restart(&[]);
    assert!(scene(&window) == before && notices(&window).contains("restored"));
}
