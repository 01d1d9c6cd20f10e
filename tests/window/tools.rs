//! The tools for finding and mending a pop, driven as the rest of the window is.

use eframe::egui::{Key, Modifiers, vec2};
use egui_kittest::kittest::Queryable;
use glam::DVec3;
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::Tuning;
use lodscope_document::SaveState;
use lodscope_gui::render::{DrawItem, DrawStyle};
use lodscope_measure::pop::Frame;
use lodscope_reduce::simplify::ColorChannel;
use lodscope_test_support::*;

use crate::driver::{Window, hero};

fn open(asset: &Asset) -> (Folder, Window) {
    let folder = Folder::new();
    folder.write("thing.glb", glb(asset));
    let window = Window::by_ratio(folder.at("thing.glb"));
    (folder, window)
}

impl Window {
    fn tuning(&self) -> &Tuning {
        self.document().tuning()
    }

    fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    #[track_caller]
    fn picture(&mut self) -> Frame {
        self.0.run_steps(2);
        self.wait_for(|window| window.0.state().pop_frame().cloned())
    }

    /// Waits for the first item in a view that `is_wanted` accepts.
    #[track_caller]
    fn item(&mut self, view: usize, is_wanted: impl Fn(&DrawItem) -> bool) -> DrawItem {
        self.wait_for(|window| window.0.state().views()[view].items.iter().find(|item| is_wanted(item)).cloned())
    }

    fn undo_all(&mut self) {
        while self.document().history.can_undo() {
            self.press(Modifiers::COMMAND, Key::Z);
        }
        assert_eq!(self.document().save_state(), SaveState::Untouched);
    }
}

fn width_px(frame: &Frame) -> f64 {
    let columns = frame
        .pixels
        .iter()
        .enumerate()
        .filter(|(_, pixel)| **pixel != lodscope_measure::pop::backdrop())
        .map(|(index, _)| index % frame.size_px[0]);
    (columns.clone().max().unwrap() - columns.min().unwrap() + 1) as f64
}

#[test]
fn the_pop_view_flips_wipes_and_scores_a_switch_at_its_true_size() {
    let (_folder, mut window) = open(&asset(grid(48, 24, globe).build()));
    window.key(Key::Num3);
    window.choose("Switch", "LOD 2 to 3");
    window.key(Key::Escape);
    let shadowed = window.picture();
    window.push("Shadow");
    let finer = window.picture();
    let switch = window.document().selector(window.document().baking.measured()).unwrap().switches()[3];
    assert!(finer != shadowed && (width_px(&finer) - switch.screen_coverage * 1080.0).abs() < 4.0);
    window.key(Key::X);
    let coarser = window.picture();
    let difference = lodscope_measure::pop::difference(&finer, &coarser).unwrap();
    assert!(difference.score > 0.0);
    window.wait_for(|window| window.shows(&format!("FLIP {:.3}", difference.score)).then_some(()));
    window.push("Difference");
    assert!(window.picture() == difference.map);

    window.push("Wipe");
    let line = window.0.get_by_label("Dividing line").rect().center();
    window.drag(line, line + vec2(40.0, 0.0));
    assert_near((window.0.get_by_label("Dividing line").rect().center() - line).x.into(), 40.0, 0.05);
    let is_magnified = |window: &Window| (4..=24).any(|zoom| window.0.query_by_label(&format!("{zoom}×")).is_some());
    assert!(is_magnified(&window));
    window.push("Magnifier");
    assert!(!is_magnified(&window));
}

#[test]
#[ignore = "slow"]
fn the_distance_is_scrubbed_on_the_plot_and_decides_the_transition() {
    let (_folder, mut window) = open(&asset(grid(48, 24, globe).build()));
    let plot = window.0.get_by_label("Error plot").rect();
    window.drag(plot.lerp_inside([0.7, 0.75]), plot.lerp_inside([0.6, 0.75]));
    let near = width_px(&window.picture());
    window.drag(plot.lerp_inside([0.7, 0.75]), plot.lerp_inside([0.8, 0.75]));
    assert!(width_px(&window.picture()) < 0.7 * near);

    window.choose("Switch", "LOD 1 to 2");
    let switch = window.document().selector(window.document().baking.measured()).unwrap().switches()[2];
    let go = |window: &mut Window, share: f64| {
        window.type_value("Distance", &(switch.refine_distance * share).to_string());
        window.picture()
    };
    window.push("Transition");
    let [_, leaving, _, nearing] = [0.9, 1.075, 1.3, 1.075].map(|share| go(&mut window, share));
    assert!(leaving != nearing, "inside the band, a hard cut keeps the level that it came with");
    window.choose("Kind of transition", "Dithered cross-fade");
    let dithered = window.picture();
    assert!(window.shows("50% of the way") && dithered != leaving && dithered != nearing);
    assert!(
        (0..dithered.pixels.len())
            .all(|at| [&leaving, &nearing].iter().any(|level| level.pixels[at] == dithered.pixels[at]))
    );
    window.choose("Kind of transition", "Geomorph");
    assert!(![leaving, nearing, dithered].contains(&window.picture()));
    window.push("Play");
    window.wait_for(|window| (!window.shows("of the way")).then_some(()));
}

#[test]
fn the_heat_map_has_a_scale_and_a_key_flies_to_the_worst_spot() {
    let (_folder, mut window) = hero();
    window.choose("View mode", "Error heat map");
    window.item(4, |item| item.style == DrawStyle::Heat);
    let measured = *window.document().baking.latest().chain.entries[3].level.measured().unwrap();
    assert!(window.shows(&format!("{} · ", window.document().length(measured.surface_error))));
    window.0.hover_at(eframe::egui::Pos2::ZERO);
    window.key(Key::G);
    let orbit = window.0.state().orbit().unwrap();
    assert!(orbit.target().distance(measured.worst_at - window.document().source.bounds.center) < 1e-6);
    assert!(orbit.camera().forward().dot(orbit.target().normalize()) < -0.3, "it is seen from outside");
}

#[test]
#[ignore = "slow"]
fn every_view_mode_and_overlay_is_drawn_and_creases_follow_the_slider() {
    let (_folder, mut window) = hero();
    for style in [
        DrawStyle::Tinted,
        DrawStyle::Heat,
        DrawStyle::Normals,
        DrawStyle::Checker,
        DrawStyle::VertexColors,
        DrawStyle::BackFaces,
        DrawStyle::Silhouette,
        // The hidden faces and occluder modes both draw with `Paint`.
        DrawStyle::Paint,
        DrawStyle::Paint,
        DrawStyle::Shaded,
    ] {
        window.key(Key::V);
        window.item(1, |item| item.style == style);
    }
    window.push("Overlays");
    for name in ["Creases", "Seams", "Borders", "Health findings"] {
        window.push(name);
    }
    window.key(Key::Escape);
    let creases = window.item(0, |item| item.style == DrawStyle::Marks(40.0));
    window.wait_for(|window| (window.0.state().views()[0].items.len() == 5).then_some(()));
    window.type_value("Feature angle", "8");
    // Under the pointer, the slider shows its own creases in place of the overlay.
    window.0.hover_at(eframe::egui::Pos2::ZERO);
    assert_eq!(
        window.item(0, |item| item.style == DrawStyle::Marks(8.0)).draw_mesh.0.batches[0].positions,
        creases.draw_mesh.0.batches[0].positions
    );
}

#[test]
#[ignore = "slow"]
fn an_animation_or_a_morph_target_is_scrubbed_and_played_on_all_levels() {
    let reach = |item: &DrawItem| item.draw_mesh.0.surface().aabb();
    let (_folder, mut window) = open(&arm(DVec3::ZERO));
    window.choose("Pose", "animation 0");
    window.type_value("Time", "1");
    for view in 0..5 {
        _ = window.item(view, |item| reach(item).min.x < -1.8);
    }
    window.push("Play");
    window.item(4, |item| (-1.5..-0.5).contains(&reach(item).min.x));

    let (_folder, mut window) = open(&asset(lump().with_morph(0, |at| at).build()));
    window.choose("Pose", "Morph target 1");
    for view in 0..5 {
        _ = window.item(view, |item| reach(item).size().y > 3.5);
    }
    window.type_value("Morph weight", "50");
    window.item(2, |item| (2.7..3.4).contains(&reach(item).size().y));
}

#[test]
#[ignore = "slow"]
fn a_missed_target_shows_its_cause_and_one_click_frees_it() {
    let (_folder, mut window) = open(&asset(grid(40, 40, hills).build()));
    window.choose("Presets", "Terrain tile");
    let dots = window.item(4, |item| matches!(item.style, DrawStyle::Marks(_)));
    assert!(dots.draw_mesh.0.batches[0].positions.len() == 160 && window.shows("Held by the locked border"));
    window.click("Advice (");
    window.push("Unlock its border");
    assert!(
        window.tuning().bake.lock_border == Some(true)
            && window.document().baking.latest().chain.entries[3].level.counts.triangles <= 96
    );
    window.type_value("Level 1 ratio", "85");
    assert!(window.shows("LOD 1 saves under a quarter"));
    window.undo_all();
}

#[test]
#[ignore = "slow"]
fn a_levels_own_window_overrides_and_cuts_that_level() {
    let (_folder, mut window) = open(&rocks());
    let before = window.levels();
    let draws = |window: &Window| {
        window.document().baking.latest().chain.levels().map(|level| level.counts.draw_calls).collect::<Vec<_>>()
    };
    window.push("Technique, overrides and cuts of level 3");
    window.type_value("Feature angle", "5");
    assert!(
        window.levels()[..2] == before[..2]
            && window.levels()[2] != before[2]
            && window.tuning().bake.feature_angle_deg == 40.0
    );
    window.push("Merge static parts");
    assert_eq!(draws(&window), [4, 4, 2, 2]);
    window.push("Drop");
    assert_eq!(draws(&window), [4, 4, 1, 1]);
    window.push("Clear its overrides and cuts");
    assert!(window.levels() == before && window.document().save_state() == SaveState::Untouched);
}

#[test]
#[ignore = "slow"]
fn a_brush_stroke_is_one_undo_step_and_leaves_the_camera() {
    let (_folder, mut window) =
        open(&asset(lump().with(Semantic::Color(0), |corner| [f64::from(corner.position.y > 0.5), 1.0, 1.0]).build()));
    let before = window.levels();
    let orbit = window.0.state().orbit();
    window.push("Two levels");
    window.key(Key::B);
    let at = window.0.get_by_label("Level views").rect().lerp_inside([0.25, 0.42]);
    window.drag(at, at + vec2(50.0, 0.0));
    let dabs = window.tuning().bake.protect.dabs.clone();
    let eye = orbit.unwrap().camera().eye;
    assert!(dabs.len() > 3 && dabs.iter().all(|dab| DVec3::from(dab.at).dot(eye) > 0.0), "{dabs:?}");
    assert!(window.levels() != before && window.0.state().orbit() == orbit);
    window.item(0, |item| item.style == DrawStyle::Paint && !item.draw_mesh.0.batches.is_empty());

    window.push("Erase");
    window.type_value("Brush size", "100");
    window.drag(at, at + vec2(50.0, 0.0));
    assert!(window.tuning().bake.protect.dabs.is_empty());
    for _ in 0..2 {
        window.press(Modifiers::COMMAND, Key::Z);
    }
    assert!(window.levels() == before && !window.document().history.can_undo());

    window.choose("Mask channel", "Red");
    assert!(window.tuning().bake.protect.vertex_color == Some(ColorChannel::Red) && window.levels() != before);
    let masked = window.levels();
    window.push("Options");
    window.type_value("Colours", "0");
    assert!(window.levels() != masked);
}

#[test]
fn switches_set_by_hand_show_their_cost_and_the_cull_empties_the_field() {
    let (_folder, mut window) = hero();
    let selector = |window: &Window| window.document().selector(window.document().baking.measured()).unwrap();
    let levels = window.levels();
    let by_error = selector(&window);
    window.push("Switches");
    window.choose("Select by", "Set distances");
    assert_near(selector(&window).switches()[4].refine_distance, by_error.switches()[4].refine_distance, 0.006);
    window.type_value("LOD 1 from", "2");
    assert!(
        selector(&window).cost_px(1) > 3.0
            && window.shows(&format!("{} px", lodscope_base::human::number(selector(&window).cost_px(1))))
    );
    window.choose("Select by", "Screen size");
    window.type_value("LOD 4 screen", "1.5");
    assert_near(selector(&window).switches()[4].screen_coverage, 0.015, 1e-9);
    window.push("Cull");
    window.key(Key::Num2);
    assert!(window.shows(" culled") && window.levels() == levels);
}

#[test]
#[ignore = "slow"]
fn profiles_are_added_edited_listed_and_saved() {
    let (folder, mut window) = hero();
    window.push("Platforms");
    window.choose("Add platform", "All of these");
    window.push("Edit 4K");
    window.type_value("LOD bias", "2");
    window.choose("Add platform", "Your own…");
    window.type_value("Vertical FOV", "20");
    window.push("Edit 1080p");
    window.push("Remove this platform");
    window.press(Modifiers::COMMAND, Key::S);
    let manifest = folder.json("hero.lod.json");
    let profiles = manifest["selection"]["profiles"].as_array().unwrap();
    assert!(profiles.len() == 5 && profiles[1]["lod_bias"] == 2.0 && profiles[4]["fov_y_deg"] == 20.0, "{profiles:?}");
    for profile in manifest["profile_switches"].as_array().unwrap() {
        assert!(
            window.shows(&window.document().length(profile["levels"][4]["refine_distance"].as_f64().unwrap())),
            "{profile}"
        );
    }
}

#[test]
fn a_pinned_bake_is_compared_and_can_be_gone_back_to() {
    let (_folder, mut window) = hero();
    let before = window.levels();
    window.key(Key::P);
    window.type_value("Level 4 ratio", "6");
    window.push("Beside the pin");
    let faces = [0, 1].map(|view| window.item(view, |_| true).draw_mesh.0.surface().faces.len() as f64);
    assert!((faces[1] / faces[0] - 2.0).abs() < 0.1 && window.shows("Pinned") && window.shows(" +10"), "{faces:?}");
    window.push("Go back to its settings");
    assert!(window.levels() == before);
    window.push("Unpin");
    assert_eq!(window.0.state().views().len(), 5);
}

#[test]
#[ignore = "slow"]
fn a_preset_that_is_saved_is_offered_to_the_assets_beside_it() {
    let (folder, mut window) = hero();
    window.type_value("Seam penalty", "777");
    window.push("Presets");
    window.click("Save as preset");
    window.enter(folder.at("team").to_str().unwrap());
    folder.write("rocks/rock.glb", glb(&asset(lump().build())));
    let mut other = Window::open(&[folder.at("rocks/rock.glb")]);
    other.choose("Presets", "team");
    assert_eq!(other.tuning().bake.seam_penalty, 777.0);
    other.undo_all();
    other.drop_files(&[folder.at("team.preset.json")]);
    assert_eq!((other.document().name().as_str(), other.tuning().bake.seam_penalty), ("rock.glb", 777.0));
}

#[test]
#[ignore = "slow"]
fn a_mesh_that_is_exported_again_reloads_and_keeps_its_tuning() {
    let (folder, mut window) = open(&rocks());
    window.click("Parts");
    window.click("Rolling");
    window.type_value("Ratio", "30");
    let tuning = window.tuning().clone();
    let orbit = window.0.state().orbit();
    folder.write("thing.glb", "half of a file");
    window.wait_for(|window| window.shows("Not reloaded").then_some(()));
    assert_eq!(window.document().source.counts.draw_calls, 4);

    folder.write("thing.glb", glb(&asset(lump().build())));
    window.wait_for(|window| window.shows("Reloaded thing.glb").then_some(()));
    window.settle();
    assert!(*window.tuning() == tuning && window.0.state().orbit() == orbit && !window.shows("Not reloaded"));
    assert_near(window.document().baking.latest().chain.entries[0].level.counts.triangles as f64, 0.3 * 2376.0, 0.01);
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(window.tuning().bake.levels, four_ratios().levels);
}

#[test]
#[ignore = "slow"]
fn the_keyboard_reaches_the_sliders_and_closes_a_tool_window() {
    let (_folder, mut window) = hero();
    let before = window.levels();
    window.press(Modifiers::NONE, Key::F6);
    window.press(Modifiers::NONE, Key::ArrowLeft);
    assert_ne!(window.levels()[0], before[0]);

    window.push("Technique, overrides and cuts of level 3");
    assert!(window.shows("Merge static parts"));
    window.press(Modifiers::NONE, Key::Escape);
    assert!(!window.shows("Merge static parts"));
}
