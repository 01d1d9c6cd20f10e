//! The Static switch, and its exceptions in the lists of parts and materials.

use lodscope_bake::settings::Target;
use lodscope_test_support::*;
use serde_json::json;

use crate::driver::Window;

#[test]
#[ignore = "slow"]
fn a_vehicle_is_made_static_but_for_its_turret_and_paint_in_a_few_clicks() {
    let folder = Folder::new();
    folder.write("vehicle.glb", glb(&textured(&vehicle())));
    folder.write(
        "vehicle.lod.json",
        json!({ "source": "vehicle.glb", "bake": { "levels": [{ "screen_px": 32 }] } }).to_string(),
    );
    let mut window = Window::open(&[folder.at("vehicle.glb")]);
    window.sees("Would give 1 draw for 9");
    for label in ["Static", "Parts"] {
        window.click(label);
    }
    window.sees("Turret in LOD 1: merged");
    window.click("Keep Turret apart");
    window.click("Materials");
    window.sees("Paint in LOD 1: baked");
    window.click("Keep Paint");
    window.settle();
    window.sees("But for 1 part and 1 material");
    window.sees("Rubber in LOD 1: baked");
    window.wait_for(|window| (!window.shows("Paint in LOD 1: baked")).then_some(()));
    let document = window.document();
    assert_eq!(document.tuning().bake.targets(), [Target::Screen(32)]);
    assert_eq!(document.baking.latest().chain.entries[0].level.counts.draw_calls, 4);

    // The slider keeps each level's technique, which must not outlast the switch.
    window.type_value("Ratio", "50");
    window.settle();
    assert!(window.document().baking.latest().chain.entries[0].level.is_rebaked());
    window.click("Static");
    window.settle();
    window.sees("Would give 4 draws for 9");
    assert_eq!(window.document().baking.latest().chain.entries[0].level.counts.draw_calls, 9);
}
