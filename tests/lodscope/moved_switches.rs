//! One switch that is moved by itself, by hand or as the fix of a pop.

use lodscope_bake::settings::{Target, Tuning};
use lodscope_bake::{FixKind, PopSearch};
use lodscope_base::cancel::Task;
use lodscope_test_support::*;
use serde_json::{Value, json};

#[test]
fn a_moved_switch_is_saved_and_exported_and_the_others_follow_their_errors() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --quality preview --ratios 0.5,0.2,0.05");
    let by_error = folder.json("hero.lod.json");
    let coverage = |manifest: &Value, level: usize| manifest["levels"][level]["screen_coverage"].as_f64().unwrap();
    let number = |value: &Value| value.as_f64().unwrap();
    let pixel_size = number(&by_error["levels"][2]["error"]) / 1.5;
    folder.edit_json("hero.lod.json", |manifest| {
        manifest["selection"]["moved_switches"] = json!([null, pixel_size]);
    });
    assert_eq!(folder.fault_kinds("hero.lod.json --quality preview").len(), 1);
    folder.succeed("bake hero.obj --quality preview --ratios 0.5,0.2,0.05");
    let moved = folder.json("hero.lod.json");
    assert_near(number(&moved["levels"][2]["error_px"]), 1.5, 1e-6);
    assert!([1, 3].iter().all(|&level| coverage(&moved, level) == coverage(&by_error, level)));
    assert!(moved["levels"][1]["error_px"].is_null());

    folder.succeed("export hero.obj --quality preview --target three --out web");
    let record = folder.json("web/hero.three.export.json");
    let distance = |document: &Value| document["levels"][2]["refine_distance"].as_f64().unwrap();
    assert_near(distance(&record), distance(&moved), 1e-6);
    // An engine follows its own screen by this limit, so the switch keeps its size in pixels.
    assert_near(number(&record["levels"][2]["limits"]["pixel_size"]), pixel_size, 1e-6);

    folder.succeed("bake hero.obj --quality preview --ratios 0.4,0.1");
    assert!(folder.json("hero.lod.json")["selection"]["moved_switches"].is_null(), "it was moved for another level");
    folder.edit_json("hero.lod.json", |manifest| manifest["selection"]["moved_switches"] = json!([0]));
    folder.refuse("bake hero.obj", &["selection.moved_switches"]);
}

#[test]
fn a_moved_switch_stays_with_its_level_when_others_come_and_go() {
    let mut tuning = Tuning { bake: four_ratios(), ..Tuning::default() };
    tuning.selection.set_moved_switch(2, Some(0.1));
    let moved = |tuning: &Tuning| {
        let entries = tuning.bake.levels.iter().enumerate();
        Vec::from_iter(entries.filter(|entry| tuning.selection.is_moved(entry.0)).map(|entry| entry.1.target()))
    };
    let before = moved(&tuning);
    tuning.add_level(1, Target::Triangles(900));
    tuning.make_game_mesh(2000);
    assert_eq!(moved(&tuning), before);
    tuning.remove_level(0);
    tuning.remove_level(4);
    assert_eq!(moved(&tuning), before);
    tuning.remove_level(3);
    assert_eq!(tuning.selection.moved_switches, []);
}

#[test]
fn a_fix_hides_its_switch_at_the_cost_that_it_states() {
    let source = source(&textured(&asset(lump().with_grid_uvs().build())));
    let mut tuning = Tuning { bake: ratios(&[0.5, 0.05]), ..Tuning::default() };
    let chain = bake(&source, &tuning.bake);
    let by_error = chain.selector_for(&source, &tuning.selection);
    // So near that its error is far over the tolerance.
    tuning.selection.set_moved_switch(1, Some(by_error.switches()[1].limits.pixel_size * 1.15));
    let judged = |tuning: &Tuning| {
        let chain = bake(&source, &tuning.bake);
        let selector = chain.selector_for(&source, &tuning.selection);
        let flip = chain.switch_flips(&source, &selector, Default::default())[1].unwrap();
        let score = lodscope_measure::pop::SwitchScore { flip, error_px: selector.cost_px(2) };
        let mean =
            lodscope_bake::ShownChain { chain: &chain, selector: &selector, lod_bias: 1.0 }.mean_counts(&source)[0];
        (score, mean, selector.switches()[1])
    };
    let search = PopSearch { source: &source, tuning: &tuning, platform: None, chain: &chain, level: 2 };
    let fix = search.cheapest_fix(&Task::default()).unwrap().unwrap();
    let (before, after) = (judged(&tuning), judged(&fix.tuning));
    assert!(
        before.0.may_be_seen() && !after.0.may_be_seen() && fix.kind != FixKind::RemoveLevel,
        "{before:?} {after:?}"
    );
    assert_near(after.1 / before.1, fix.cost_ratios[0], 1e-9);
    assert_eq!(after.2, before.2, "the other switch stays");

    let mut halved = tuning.clone();
    halved.selection = lodscope_bake::settings::SelectionSettings { pixel_error: 1.0, ..Default::default() };
    assert!(after.1 < judged(&halved).1, "it costs less than a lower pixel error");
}

#[test]
fn a_bake_names_separate_props_and_merged_alternatives() {
    let folder = Folder::new();
    let rock = |x: f64| (json!({ "name": format!("Rock{x}"), "translation": [x, 0, 0] }), vec![lump().build()]);
    folder.write("set.glb", glb(&draft(vec![rock(0.0), rock(4.0)]).finish().unwrap()));
    folder.write("knight.glb", glb(&armed(&[("Sword", 0.0), ("Axe", 0.1)])));
    let warns = |line: &str, words: &str| folder.succeed(&format!("bake {line} {QUICK}")).stderr.contains(words);
    assert!(warns("set.glb", "2 separate props") && !warns("set.glb --split --out apart", "separate props"));
    assert!(!warns("knight.glb", "Sword and Axe") && warns("knight.glb --preset crowd", "Elbow holds Sword and Axe"));
    assert!(!warns("knight.glb --keep-apart Axe", "Sword and Axe"));
}
