//! The Review workspace, driven as the rest of the window is.

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use lodscope_base::human::count;
use lodscope_document::SceneDocument;
use lodscope_gui::render::DrawStyle;
use lodscope_scene::{FindingKind, FrameStats, Review};
use lodscope_test_support::*;
use serde_json::json;

use crate::driver::{Window, hero};

fn open(folder: &Folder) -> Window {
    Window::open(&[folder.at("town.scene.json")])
}

impl Window {
    fn scene(&self) -> &SceneDocument {
        self.0.state().session().scene.as_ref().unwrap()
    }

    fn review(&self) -> &Review {
        self.scene().review().unwrap()
    }

    fn finds(&self, kind: FindingKind) -> bool {
        self.review().findings.iter().any(|finding| finding.kind == kind)
    }

    fn drawn_triangles(&self, view: usize) -> u64 {
        let items =
            self.0.state().views().remove(view).items.into_iter().filter(|item| item.style != DrawStyle::Marker);
        items.map(|item| (item.draw_mesh.0.surface().faces.len() * item.instances.len()) as u64).sum()
    }
}

#[test]
fn the_window_draws_the_numbers_that_the_command_line_reports() {
    let folder = town();
    folder.edit_json("town.scene.json", |scene| scene["profiles"] = json!([{ "name": "Sharp", "pixel_error": 0.2 }]));
    let mut window = open(&folder);
    assert_eq!(lodscope_scene::report::json(window.review())["runs"], folder.report("review town.scene.json")["runs"]);
    window.choose("Split screen", "Beside Sharp");
    for frame in [200, 3, 90] {
        window.type_value("Frame", &frame.to_string());
        assert_eq!(
            [0, 1].map(|view| window.drawn_triangles(view)),
            [0, 1].map(|run| window.review().runs[run].frames[frame].all_triangles())
        );
    }
    assert!(window.drawn_triangles(1) > window.drawn_triangles(0));
    let colors = ["By pixel error", "By switches", "By level"].map(|coloring| {
        window.choose("Colouring", coloring);
        window.0.state().views()[0].items[0].instances[0].color
    });
    assert!(colors[0] != colors[1] && colors[1] != colors[2]);
    window.choose("Colouring", "Shaded");
    assert_eq!(window.0.state().views()[0].items[0].style, DrawStyle::Shaded);

    let chart = window.0.get_by_label("Distribution").rect();
    let eye = |window: &Window| window.0.state().views()[0].camera.eye.z;
    window.drag(chart.center(), chart.lerp_inside([0.9, 0.5]));
    assert_near(eye(&window), 180.0, 0.03);
    for topic in ["Objects", "Switches", "Passes", "Draw calls", "Switch distances", "Time in level"] {
        window.push(topic);
    }
    assert!(window.shows("that each asset spends"));
    window.0.get_by_label("Play").click();
    window.wait_for(|window| (eye(window) < 100.0).then_some(()));
}

#[test]
fn a_mistuned_asset_is_caught_shown_fixed_in_tune_and_passes_once_it_is_saved() {
    let folder = town();
    folder.succeed("bake hero.obj --hysteresis 0");
    let mut window = open(&folder);

    window.0.get_by_label("Scene view").click();
    window.settle();
    assert!(window.shows("hero #0") && window.shows("It is 3"), "a click explains an object");
    window.choose("Paths", "Jitter");
    assert!(window.finds(FindingKind::Flicker) && window.shows("The review fails"));
    window.click("Findings");
    window.0.get_all_by_label("Show").next().unwrap().click();
    window.settle();
    let (_, at) = window.review().findings[0].at.unwrap();
    assert_eq!(window.0.state().views()[0].camera, window.scene().scene().paths[1].frame_camera(at.frame, 60.0).camera);

    window.push("Fix");
    window.type_value("Hysteresis", "60");
    window.push("Review");
    assert!(!window.finds(FindingKind::Flicker) && window.finds(FindingKind::StaleBake));
    window.push("Tune");
    window.press(Modifiers::COMMAND, Key::S);
    window.push("Review");
    assert!(window.shows("The review passes"));
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(folder.report("review town.scene.json")["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_budget_is_waived_or_fitted_in_one_undo_step() {
    let folder = town();
    folder.edit_json("town.scene.json", |scene| scene["budget"] = json!({ "triangles": 1000 }));
    let mut window = open(&folder);
    window.0.get_all_by_label("Waive").next().unwrap().click();
    window.settle();
    assert!(window.review().passed() && window.finds(FindingKind::OverBudget));
    window.press(Modifiers::COMMAND, Key::Z);
    window.push("Budget");
    window.push("Use this tolerance");
    assert!(
        window.review().passed()
            && window.shows(&count(window.review().runs[0].peak(FrameStats::all_triangles).1 as usize))
    );
    window.press(Modifiers::COMMAND, Key::Z);
    assert!(!window.review().passed() && !window.scene().is_edited());
}

#[test]
fn a_new_scene_is_filled_flown_through_and_saved_without_harm_to_another() {
    let (folder, mut window) = hero();
    window.press(Modifiers::COMMAND, Key::S);
    window.push("File");
    window.click("New scene");
    window.enter(folder.at("levels/field").to_str().unwrap());
    folder.write("more.csv", "asset,x,y,z\nhero,0,0,0\n");
    window.drop_files(&[folder.at("more.csv")]);
    window.push("Contents");
    window.type_value("Copies", "50");
    assert_eq!(window.review().setup.instances.len(), 51);

    window.0.get_by_label("Record").click();
    window.0.key_down(Key::W);
    window.0.run_steps(12);
    window.0.key_up(Key::W);
    window.push("Record");
    assert!(window.review().runs[0].total(|frame| frame.switches) > 0);
    window.press(Modifiers::COMMAND, Key::S);
    assert!(
        window.0.state().title() == "field.scene.json - lodscope"
            && folder.json("levels/field.scene.json")["layouts"] == json!(["../more.csv"])
    );

    folder.edit_json("levels/field.scene.json", |scene| scene["theirs"] = json!(1));
    window.type_value("Copies", "60");
    window.drop_files(&[folder.at("levels/field.scene.json")]);
    window.0.get_by_role_and_label(eframe::egui::Role::Button, "Save").click();
    window.settle();
    assert!(window.shows("changed on disk") && folder.json("levels/field.scene.json")["theirs"] == 1);
}

#[test]
#[ignore = "slow"]
fn a_chain_from_a_budget_is_one_undo_step() {
    let (_folder, mut window) = hero();
    window.push("From a budget…");
    window.type_value("Triangle budget", "1,500");
    window.push("Use this chain");
    assert_eq!(window.document().baking.latest().chain.entries[0].level.counts.triangles, 1500);
    window.press(Modifiers::COMMAND, Key::Z);
    assert!(!window.document().history.can_undo());
}

#[test]
#[ignore = "slow"]
fn an_asset_that_has_no_manifest_yet_is_fixed_from_its_mesh() {
    let folder = town();
    for file in ["hero.lod.json", "hero_LOD1.glb", "hero_LOD2.glb"] {
        std::fs::remove_file(folder.at(file)).unwrap();
    }
    let mut window = Window::open(&[folder.at("town.scene.json")]);
    window.click("Fix");
    window.press(Modifiers::COMMAND, Key::S);
    window.click("Review");
    assert!(folder.at("hero.lod.json").exists() && !window.finds(FindingKind::StaleBake));
}
