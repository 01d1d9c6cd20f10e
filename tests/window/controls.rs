//! The sliders' effects, the plots as controls, and the fix of a pop.

use eframe::egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use lodscope_bake::ShownChain;
use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_document::Document;
use lodscope_gui::render::DrawStyle;
use lodscope_measure::select::Selector;
use lodscope_test_support::*;

use crate::driver::{Window, hero};

impl Window {
    fn selector(&self) -> Selector {
        self.document().selector(self.document().baking.measured()).unwrap()
    }

    fn triangles(&self) -> Vec<usize> {
        self.document().baking.latest().chain.levels().map(|level| level.counts.triangles).collect()
    }

    fn place_of(&self, label: &str) -> Pos2 {
        self.0.get_by_label(label).rect().center()
    }

    fn click_at(&mut self, pos: Pos2, button: PointerButton) {
        self.0.hover_at(pos);
        self.0.run_steps(2);
        for pressed in [true, false] {
            self.0.input_mut().events.push(Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE });
        }
        self.settle();
    }

    /// Presses a slider at a share of its length, and does not let go.
    fn hold(&mut self, name: &str, at: f32) -> Pos2 {
        let at = self.0.get_by_role_and_label(Role::Slider, name).rect().lerp_inside([at, 0.5]);
        self.0.hover_at(at);
        self.0.drag_at(at);
        self.settle();
        at
    }

    /// The numbers in the label that has this text.
    fn numbers_in(&mut self, text: &'static str) -> Vec<f64> {
        self.sees(text);
        let label = self.0.get_by_label_contains(text).accesskit_node().value().unwrap();
        label.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    }
}

#[test]
#[ignore = "slow"]
fn a_held_slider_shows_its_edges_on_every_level_with_what_it_buys_and_costs() {
    let folder = Folder::new();
    // The ball's charts are wavy stripes, so that seams cross the smooth surface.
    let chart = |corner: Corner| {
        let middle = corner.face.centroid();
        [corner.position.x + (middle.y * 3.0 + (middle.x * 9.0).sin() * 0.4).floor() * 4.0, corner.position.z]
    };
    folder.write("ball.glb", glb(&asset(grid(96, 48, globe).with(lodscope_asset::Semantic::Uv(0), chart).build())));
    let mut window = Window::open(&[folder.at("ball.glb")]);
    let marked = |window: &Window| {
        let views = window.0.state().views();
        views.iter().filter(|view| view.items.iter().any(|item| matches!(item.style, DrawStyle::Marks(_)))).count()
    };
    assert_eq!(marked(&window), 0);
    let at = window.hold("Seam penalty", 0.97);
    let [kept, kept_if_off, _] = window.numbers_in("if off), ")[..] else { panic!() };
    assert!(kept > kept_if_off + 10.0 && window.shows("% lost"), "{kept}% against {kept_if_off}%");
    let Document { source, .. } = window.document();
    let [on, off] = [window.document().tuning().bake.seam_penalty, 1.0].map(|seam_penalty| {
        let chain = bake(source, &BakeSettings { seam_penalty, ..Default::default() });
        let selector = &chain.selector_for(source, &Default::default());
        ShownChain { chain: &chain, selector, lod_bias: 1.0 }.mean_counts(source)[0]
    });
    assert!(window.shows(&lodscope_base::human::change(on / off, "triangles")));
    assert_eq!(marked(&window), window.triangles().len() + 1);
    window.0.drop_at(at);
    window.settle();
    assert!(marked(&window) == 0 && window.shows("of seams kept"));

    let at = window.hold("Feature angle", 0.8);
    window.sees("No edge is this sharp");
    window.0.drop_at(at);
    window.hold("Hysteresis", 0.5);
    window.sees("No flicker in a ");
}

#[test]
fn an_asset_with_no_seams_says_so() {
    let folder = Folder::new();
    folder.write("lump.glb", glb(&asset(lump().build())));
    let mut window = Window::by_ratio(folder.at("lump.glb"));
    window.hold("Seam penalty", 0.8);
    window.sees("This asset has no seams");
}

#[test]
fn a_switch_is_dragged_along_the_plot_and_the_others_stay() {
    let (_folder, mut window) = hero();
    let (before, levels) = (window.selector(), window.levels());
    let [dot, next] = [2, 3].map(|level| window.place_of(&format!("Switch to LOD {level}")));
    window.drag(dot, dot.lerp(next, 0.5));
    let distances =
        |selector: &Selector| Vec::from_iter(selector.switches().iter().map(|switch| switch.refine_distance));
    let (old, new) = (distances(&before), distances(&window.selector()));
    assert_near(new[2], (old[2] * old[3]).sqrt(), 0.03);
    assert!([1, 3, 4].iter().all(|&level| new[level] == old[level]) && window.levels() == levels);

    let dot = window.place_of("Switch to LOD 2");
    window.drag(dot, next + vec2(60.0, 0.0));
    assert!(
        window.selector().is_ever_selected(2) && distances(&window.selector())[3] == old[3],
        "it stops at the next"
    );
    window.click_at(window.place_of("Switch to LOD 2"), PointerButton::Secondary);
    assert_eq!(window.selector(), before);
    window.press(Modifiers::COMMAND, Key::Z);
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(distances(&window.selector()), new, "a drag is one undo step");
}

#[test]
#[ignore = "slow"]
fn levels_are_dragged_added_and_removed_on_the_curve() {
    let (_folder, mut window) = hero();
    window.push("Auto chain");
    window.0.get_by_role_and_label(Role::Button, "Triangles").click();
    window.settle();
    let planned = window.triangles();
    let dots = |window: &Window| [1, 2, 3].map(|level| window.place_of(&format!("LOD {level} on the curve")));
    window.sees("Curve plot");
    // As near to its neighbour as it will go, which the planner would not have kept.
    let [first, second, _] = dots(&window);
    window.drag(second, first);
    assert_eq!(window.triangles().len(), planned.len());
    window.press(Modifiers::COMMAND, Key::Z);
    window.drag(second, second.lerp(first, 0.4));
    let dragged = window.triangles();
    assert_near(dragged[1] as f64, planned[1] as f64 * (planned[0] as f64 / planned[1] as f64).powf(0.4), 0.05);
    assert!(dragged[0] == planned[0] && dragged[2..] == planned[2..], "{planned:?} to {dragged:?}");

    let [_, second, third] = dots(&window);
    window.click_at(second.lerp(third, 0.5) + vec2(0.0, 25.0), PointerButton::Primary);
    let added = window.triangles();
    assert!(added.len() == planned.len() + 1 && added.is_sorted_by(|a, b| a > b), "{added:?}");
    window.click_at(dots(&window)[2], PointerButton::Secondary);
    assert_eq!(window.triangles(), dragged);
}

#[test]
#[ignore = "slow"]
fn the_list_adds_and_removes_a_planned_level_and_keeps_the_others() {
    let (_folder, mut window) = hero();
    window.push("Auto chain");
    let mut planned = window.triangles();
    window.push("Remove level 2");
    planned.remove(1);
    assert_eq!(window.triangles(), planned);
    window.push("Remove level 3");
    planned.remove(2);
    window.push("Add level");
    assert!(window.triangles().starts_with(&planned), "{planned:?} to {:?}", window.triangles());
    let bake = &window.document().tuning().bake;
    assert_eq!(bake.levels.iter().filter(|entry| entry.required).count(), planned.len());
}

#[test]
#[ignore = "slow"]
fn a_level_that_is_set_to_a_size_is_listed_at_that_size() {
    let (_folder, mut window) = hero();
    window.push("Auto chain");
    let planned = window.triangles();
    let size_px = (window.selector().switches()[2].screen_coverage * 1080.0 * 0.7).round();
    window.click("Set the size of level 2");
    assert!(matches!(window.document().tuning().bake.targets()[1], Target::Screen(_)) && window.triangles() == planned);
    window.type_value("Level 2 size", &size_px.to_string());
    let sized = window.triangles();
    assert!(window.shows(&format!(" {size_px} px across")), "{planned:?} to {sized:?}");
    assert!(sized[0] == planned[0] && (planned[2]..planned[1]).contains(&sized[1]), "{planned:?} to {sized:?}");
}

#[test]
#[ignore = "slow"]
fn pop_opens_on_the_worst_switch_and_one_click_hides_it() {
    let (_folder, mut window) = hero();
    window.sees("The switch to LOD 4 may be seen");
    let before = window.selector();
    window.press(Modifiers::NONE, Key::Num3);
    assert_eq!(window.0.get_by_role_and_label(Role::ComboBox, "Switch").value().unwrap(), "LOD 3 to 4");
    window.sees("Fix: ");
    window.click("Fix: ");
    window.sees("No switch should be noticed");
    assert_eq!(window.selector().switches()[..4], before.switches()[..4]);
}

#[test]
#[ignore = "slow"]
fn a_game_mesh_has_no_switch_to_drag_and_both_plots_show_its_chain() {
    let (_folder, mut window) = hero();
    window.push("Start with a game mesh");
    assert!(!window.shows("Switch to LOD 1") && window.shows("Switch to LOD 2"));
    assert!(window.triangles()[0] <= 594 && window.shows("In the source's place"), "though a finer level was set");
    window.0.get_by_role_and_label(Role::Button, "Triangles").click();
    window.sees("LOD 1 on the curve");
}
