//! Nothing is cut off in a small window.

use eframe::egui::{Rect, Role, Vec2, vec2};
use egui_kittest::kittest::{NodeT, Queryable, by};
use lodscope_test_support::*;
use serde_json::json;

use crate::driver::Window;

/// Every control and text whose middle is in `area` must be wholly in it. Rows that scroll down may run past its foot.
#[track_caller]
fn assert_within(window: &Window, area: Rect, may_scroll: bool, what: &str) {
    let roles = [Role::Button, Role::CheckBox, Role::ComboBox, Role::Label, Role::Slider, Role::SpinButton];
    for node in roles.into_iter().flat_map(|role| window.0.query_all(by().role(role))) {
        let (rect, label) = (node.rect(), node.accesskit_node().label().or(node.value()));
        if area.contains(rect.left_top()) {
            let is_within = rect.right() <= area.right() + 1.0 && (may_scroll || rect.bottom() <= area.bottom() + 1.0);
            assert!(is_within, "{what}: {label:?} at {rect:?} is not within {area:?}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn seven_levels_fit_from_1280_by_720_up() {
    let folder = Folder::new();
    folder.write("vehicle.glb", glb(&textured(&vehicle())));
    let bake = ratios(&[0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.03]);
    let selection = json!({ "profiles": lodscope_bake::settings::Profile::built_in(), "moved_switches": [null, 0.01] });
    folder.write(
        "vehicle.lod.json",
        json!({ "source": "vehicle.glb", "bake": bake, "selection": selection }).to_string(),
    );
    let mut window = Window::open(&[folder.at("vehicle.glb")]);
    assert_eq!(window.levels().len(), 7);
    for size in [vec2(1280.0, 720.0), vec2(1440.0, 900.0)] {
        window.0.set_size(size);
        window.settle();
        let rect_of = |window: &Window, label: &str| window.0.get_all_by_label(label).next_back().unwrap().rect();
        let views = rect_of(&window, "Level views");
        let foot = rect_of(&window, "Final quality").top() - 4.0;
        let side = Rect::from_min_max(views.right_top(), (Vec2::X * size.x + Vec2::Y * foot).to_pos2());
        for tab in ["Parts", "Protect", "Options", "Levels"] {
            window.push(tab);
            assert_eq!(rect_of(&window, "Level views"), views, "{tab} has moved the panel's edge");
            assert_within(&window, side, tab == "Options", tab);
        }
        assert!(
            ["Add level", "Auto chain", "Start with a game mesh"]
                .iter()
                .all(|label| side.contains_rect(rect_of(&window, label)))
        );
        let table = Rect::from_x_y_ranges(0.0..=rect_of(&window, "Distance").left() - 10.0, views.bottom()..=foot);
        for tab in ["Errors", "Switches", "Platforms", "Costs"] {
            window.push(tab);
            assert_within(&window, table, false, tab);
            let rows = window.0.get_all_by_label("LOD 7").filter(|chip| table.contains_rect(chip.rect()));
            assert_eq!(rows.count(), 1, "the last row of {tab}");
        }
    }
}
