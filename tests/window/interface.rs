//! Opening, tuning and saving one asset in the window.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers, Role, vec2};
use egui_kittest::kittest::Queryable;
use lodscope_document::{BakeState, SaveState};
use lodscope_test_support::*;

use crate::driver::{Window, hero};

#[test]
#[ignore = "slow"]
fn with_no_file_the_sample_opens_and_can_be_saved_somewhere() {
    let folder = Folder::new();
    let mut window = Window::open(&[]);
    assert_eq!(window.0.state().title(), "hydrant.glb - lodscope");
    assert!(
        ["35,284 triangles", "of the draw calls", "Proxy from ", "Final quality"].iter().all(|text| window.shows(text))
    );
    window.click("File");
    window.click("Save to path");
    window.enter(folder.at("street/plug").to_str().unwrap());
    assert_eq!(window.0.state().title(), "plug.glb - lodscope");
    assert_eq!(folder.report("bake street/plug.lod.json")["assets"][0]["written"], serde_json::json!([]));
}

#[test]
#[ignore = "slow"]
fn bake_sliders_change_the_geometry_and_leave_the_camera() {
    let (_folder, mut window) = hero();
    let views = window.0.get_by_label("Level views").rect();
    let at_first = window.0.state().orbit();
    window.drag(views.center(), views.center() + vec2(60.0, 20.0));
    let turned = window.0.state().orbit();
    assert_ne!(turned, at_first);
    for (name, to) in [("Ratio", 0.8), ("Feature angle", 0.02), ("Seam penalty", 0.0), ("Level 4 ratio", 0.6)] {
        let before = window.levels();
        window.slide(name, to);
        assert!(window.levels() != before, "{name}");
    }
    assert_eq!(window.0.state().orbit(), turned);
}

#[test]
fn selection_settings_move_the_switches_without_a_bake() {
    let (_folder, mut window) = hero();
    let state = |window: &Window| {
        let baked = window.document().baking.latest();
        (
            Arc::as_ptr(&baked.chain.entries[0].level),
            window.document().selector(baked).unwrap().switches()[1].coarsen_distance,
        )
    };
    let changes: [fn(&mut Window); 4] = [
        |window| window.slide("Hysteresis", 0.9),
        |window| window.slide("Pixel error", 0.1),
        |window| window.type_value("Field of view", "22,5"),
        |window| {
            window.push("Screen");
            window.type_value("Height", "2160")
        },
    ];
    for change in changes {
        let (level, distance) = state(&window);
        change(&mut window);
        assert!(state(&window).0 == level && state(&window).1 > distance);
    }
    assert_eq!(window.document().tuning().selection.fov_y_deg, 22.5);
}

#[test]
#[ignore = "slow"]
fn a_drag_is_one_undo_step() {
    let (_folder, mut window) = hero();
    let at_first = window.levels();
    window.slide("Ratio", 0.4);
    let dragged = window.levels();
    window.click("Remove level 1");
    window.click("Add level");
    assert_eq!((window.document().tuning().bake.levels.len(), window.0.state().title()), (4, "hero.obj* - lodscope"));
    for _ in 0..3 {
        window.press(Modifiers::COMMAND, Key::Z);
    }
    assert!(window.levels() == at_first && !window.document().history.can_undo(), "{:?}", window.document().history);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert!(window.levels() == dragged);
}

#[test]
#[ignore = "slow"]
fn what_is_saved_reopens_the_same_and_is_what_a_cold_bake_writes() {
    let (folder, mut window) = hero();
    window.slide("Ratio", 0.7);
    window.type_value("Seam penalty", "1,000");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!((window.document().save_state(), window.0.state().title()), (SaveState::Saved, "hero.obj - lodscope"));
    for file in ["hero.obj", "hero.lod.json"] {
        let reopened = Window::open(&[folder.at(file)]);
        assert!(reopened.levels() == window.levels() && reopened.document().save_state() == SaveState::Saved);
    }
    let cold = Folder::with_hero();
    cold.write("hero.lod.json", folder.read("hero.lod.json"));
    cold.succeed("bake hero.lod.json");
    assert_eq!(cold.contents(""), folder.contents(""));

    std::fs::remove_file(folder.at("hero_LOD2.glb")).unwrap();
    assert!(Window::open(&[folder.at("hero.obj")]).shows("level files on disk are out of date"));
}

#[test]
fn a_bad_file_leaves_the_open_asset_as_it_was() {
    let (folder, mut window) = hero();
    let before = window.levels();
    folder.write("bad.obj", "v 0 0 0\nf 1 2 3\n");
    window.press(Modifiers::COMMAND, Key::L);
    window.enter(&format!(" \"{}\" ", folder.at("bad.obj").display()));
    assert!(window.shows("bad.obj: line 2: vertex index 2 is out of range") && window.levels() == before);
    window.click("Dismiss");
    assert!(!window.shows("bad.obj"));
}

#[test]
#[ignore = "slow"]
fn unsaved_work_is_asked_about_before_it_is_lost() {
    let (folder, mut window) = hero();
    folder.write("rock.glb", glb(&asset(lump().build())));
    window.slide("Hysteresis", 0.9);
    window.drop_files(&[folder.at("rock.glb")]);
    window.click("Cancel");
    assert_eq!(window.document().name(), "hero.obj");

    window.drop_files(&[folder.at("rock.glb")]);
    window.0.get_by_role_and_label(Role::Button, "Save").click();
    window.settle();
    assert!(window.document().name() == "rock.glb" && folder.at("hero_LOD1.glb").exists());

    window.slide("Hysteresis", 0.1);
    window.click("File");
    window.click("Open recent");
    window.click("hero.lod.json");
    window.click("Discard");
    assert!(window.document().tuning().selection.hysteresis > 0.4 && !folder.at("rock.lod.json").exists());
}

#[test]
fn a_mesh_opened_with_another_meshs_manifest_borrows_its_settings() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.4");
    folder.write("rock.glb", glb(&asset(lump().build())));
    let before = folder.read("hero.lod.json");
    let mut window = Window::open(&[folder.at("hero.lod.json"), folder.at("rock.glb")]);
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(folder.json("rock.lod.json")["bake"], folder.json("hero.lod.json")["bake"]);
    assert_eq!(folder.read("hero.lod.json"), before);
}

#[test]
#[ignore = "slow"]
fn a_save_asks_before_it_replaces_somebody_elses_work() {
    let (folder, mut window) = hero();
    folder.write("hero_LOD1.glb", "made by hand");
    window.press(Modifiers::COMMAND, Key::S);
    assert!(window.shows("hero_LOD1.glb: lodscope did not write it"));
    window.click("Cancel");
    assert_eq!(folder.read("hero_LOD1.glb"), b"made by hand");
    window.press(Modifiers::COMMAND, Key::S);
    window.0.get_by_role_and_label(Role::Button, "Overwrite").click();
    window.settle();
    assert_eq!(window.document().save_state(), SaveState::Saved);

    folder.succeed("bake hero.obj --fov 30");
    window.press(Modifiers::COMMAND, Key::S);
    assert!(window.shows("changed on disk"));
}

#[test]
fn a_stopped_bake_keeps_the_last_levels_and_can_be_resumed() {
    use lodscope_document::{OpenRequest, Session};
    let folder = Folder::with_hero();
    let mut session = Session::new(Arc::new(|| ()));
    let finish = |session: &mut Session| {
        while (session.update(false, false), session.is_busy()).1 {
            std::thread::yield_now();
        }
    };
    folder.write("hero.lod.json", serde_json::json!({ "source": "hero.obj", "bake": four_ratios() }).to_string());
    session.open(OpenRequest::Files(vec![folder.at("hero.obj")]));
    finish(&mut session);
    let document = session.document.as_mut().unwrap();
    document.history.edit(lodscope_bake::settings::Tuning { bake: ratios(&[0.3]), ..Default::default() });
    session.update(false, false);

    let document = session.document.as_mut().unwrap();
    document.baking.stop(&ratios(&[0.3]));
    finish(&mut session);
    let document = session.document.as_mut().unwrap();
    assert!(document.baking.state() == BakeState::Stopped && document.is_out_of_date(document.baking.latest()));
    assert_eq!(document.baking.latest().chain.entries.len(), 4);
    document.baking.resume();
    finish(&mut session);
    assert_eq!(session.document.unwrap().baking.measured().chain.entries.len(), 1);
}

#[test]
fn the_field_counts_its_instances_and_switches_them_in_flight() {
    let (_folder, mut window) = hero();
    window.press(Modifiers::NONE, Key::Num2);
    assert!(window.shows("1,024") && window.shows("· 0 switches"));
    window.0.key_down(Key::W);
    window.0.run_steps(10);
    assert!(!window.shows("· 0 switches"));
}

#[test]
fn the_plot_reads_out_under_the_pointer() {
    let (_folder, mut window) = hero();
    window.0.hover_at(window.0.get_by_label("Error plot").rect().lerp_inside([0.5, 0.8]));
    window.0.run_steps(8);
    assert!(window.shows("of the screen") && window.shows("shown"));
}

#[test]
#[ignore = "slow"]
fn a_levels_target_can_be_changed_to_a_count_a_size_on_screen_or_the_auto_chain() {
    use lodscope_bake::settings::Target;
    let (_folder, mut window) = hero();
    let targets = |window: &Window| window.document().tuning().bake.targets();
    window.click("Target of level 2");
    window.click("A number of triangles");
    window.type_value("Level 2 count", "700");
    window.click("Target of level 3");
    window.click("A size on screen");
    window.type_value("Level 3 size", "108");
    assert!(matches!(targets(&window)[1..3], [Target::Triangles(700), Target::Screen(_)]));
    let selector = window.document().selector(window.document().baking.latest()).unwrap();
    assert_near(selector.switches()[3].screen_coverage, 0.1, 1e-4);
    window.0.get_by_role_and_label(Role::Button, "Auto chain").click();
    window.settle();
    assert!(targets(&window).iter().all(|target| matches!(target, Target::Planned(_))));

    // A planned chain stays planned when Ratio changes, and setting a level's size takes only that level out of the
    // plan.
    let triangles = |window: &Window| {
        Vec::from_iter(window.document().baking.latest().chain.levels().map(|level| level.counts.triangles))
    };
    let planned = triangles(&window);
    window.click("Set the size of level 2");
    assert!(matches!(targets(&window)[..3], [Target::Planned(1), Target::Screen(_), Target::Planned(3)]));
    assert_eq!(triangles(&window), planned);
    window.type_value("Ratio", "50");
    assert!(matches!(targets(&window)[..3], [Target::Planned(1), Target::Screen(_), Target::Planned(3)]));
    assert!(triangles(&window)[0] * 10 < planned[0] * 6);
    window.click("Why these levels");
    assert!(window.shows("LOD 1: Planned as a reduction"));
}

#[test]
#[ignore = "slow"]
fn the_outliner_keeps_a_part_whole_and_gives_props_their_own_chains() {
    let folder = Folder::new();
    let rock =
        |name: &str, x: f64| (serde_json::json!({ "name": name, "translation": [x, 0, 0] }), vec![lump().build()]);
    folder.write("set.glb", glb(&draft(vec![rock("Flint", 0.0), rock("Chalk", 4.0)]).finish().unwrap()));
    let mut window = Window::by_ratio(folder.at("set.glb"));
    window.sees("These are 2 separate props");
    window.push("Save a chain for each prop");
    window.click("Parts");
    assert!(folder.at("set_Flint_LOD4.glb").exists() && window.shows("Saved a chain for each"));

    window.click("Chalk");
    window.click("Keep whole");
    assert!(
        window.document().baking.latest().chain.levels().all(|level| primitives(&level.asset)
            .last()
            .unwrap()
            .faces()
            .len()
            == 2376)
    );
    window.press(Modifiers::COMMAND, Key::Z);
    window.click("Tune it alone");
    assert_eq!(
        (window.0.state().title(), window.document().save_state()),
        ("Chalk in set.glb - lodscope", SaveState::Saved)
    );
}

#[test]
fn typing_the_real_height_rescales_the_labels() {
    let (_folder, mut window) = hero();
    window.click("Options");
    window.type_value("Real height", "35");
    assert!(window.shows("× 35 m ×"));
}

#[test]
fn a_huge_mesh_gets_final_only_when_that_is_asked_for() {
    use lodscope_document::{Activity, Baking, DrawableChain};
    use lodscope_reduce::simplify::Quality;
    let mut source = source(&asset(lump().build()));
    source.counts.triangles = 3_000_000;
    let mut baking = Baking::new(DrawableChain::source_only(&source));
    let source = std::sync::Arc::new(source);
    let settle = |baking: &mut Baking, ratio: f64| loop {
        baking.update(&source, &ratios(&[ratio]), Activity::None, &(std::sync::Arc::new(|| ()) as _)).unwrap();
        match baking.state() {
            BakeState::Working(_) => std::thread::sleep(std::time::Duration::from_millis(5)),
            state => break (state, baking.measured().chain.quality),
        }
    };
    assert_eq!(settle(&mut baking, 1e-4), (BakeState::Waiting, Quality::Preview));
    baking.resume();
    assert_eq!(settle(&mut baking, 1e-4), (BakeState::Idle, Quality::Final));
    assert_eq!(settle(&mut baking, 2e-4), (BakeState::Waiting, Quality::Preview));
}

#[test]
fn a_level_opens_as_a_scene_before_its_chains_are_made() {
    use lodscope_document::{SceneRequest, Session};
    let folder = Folder::new();
    let rock = |x: f64| (serde_json::json!({ "name": "Rock", "translation": [x, 0, 0] }), vec![lump().build()]);
    folder.write("quarry.glb", glb(&draft(vec![rock(0.0), rock(4.0)]).finish().unwrap()));
    let is_baked = || {
        std::fs::read_dir(folder.at("quarry_props"))
            .unwrap()
            .any(|entry| entry.unwrap().path().to_string_lossy().ends_with("_LOD1.glb"))
    };
    let mut session = Session::new(Arc::new(|| ()));
    session.open_scene(SceneRequest::Level(folder.at("quarry.glb")));
    while (session.update(false, false), session.scene.is_none()).1 {
        std::thread::yield_now();
    }
    assert!(!is_baked());
    while (session.update(false, false), session.is_busy()).1 {
        std::thread::yield_now();
    }
    assert!(is_baked());
}
