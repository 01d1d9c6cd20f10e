//! What cannot be seen gives up its triangles, and what might be seen does not.

use glam::{DVec3, Vec4};
use lodscope_asset::{Alpha, Array, Asset, AssetBuilder, Property};
use lodscope_bake::settings::{BakeSettings, PartSettings, SelectionMode, Tuning};
use lodscope_test_support::*;
use serde_json::json;

fn shell() -> Soup {
    lump().material(0)
}

fn core() -> Soup {
    lump().moved(|at| at * 0.4).material(1)
}

fn core_area(asset: &Asset) -> f64 {
    area_where(asset, |at| at.length() < 0.6)
}

fn core_faces(asset: &Asset) -> usize {
    asset.rest_surface().triangles().filter(|face| face.centroid().length() < 0.6).count()
}

fn in_one_node(shell: Soup) -> AssetBuilder {
    draft(vec![(json!({}), vec![shell.build(), core().build()])])
}

fn in_two_nodes() -> AssetBuilder {
    draft(vec![(json!({ "name": "Shell" }), vec![shell().build()]), (json!({ "name": "Core" }), vec![core().build()])])
}

/// The core is all there, and has a fair share of the triangles.
#[track_caller]
fn assert_keeps_core(scene: AssetBuilder, settings: &BakeSettings) {
    let source = source(&scene.finish().unwrap());
    let level = only_level(&source, settings);
    assert_near(core_area(&level.asset), core_area(source.asset()), 0.05);
    assert!(core_faces(&level.asset) * 8 > level.counts.triangles, "{}", core_faces(&level.asset));
}

#[test]
fn what_is_hidden_is_removed_with_no_hole_and_counts_only_in_the_surface_error() {
    let source = source(&in_one_node(shell()).finish().unwrap());
    let level = only_level(&source, &ratios(&[0.2]));
    assert!(core_faces(&level.asset) == 0 && open_edges(&level.asset).is_empty());
    assert_near(level.counts.triangles as f64, 0.2 * source.counts.triangles as f64, 0.01);
    let measured = level.measured().unwrap();
    assert!(measured.surface_error > 0.4 && measured.error(Default::default()) < 0.02, "{measured:?}");

    let outside = lodscope_base::geometry::Bvh::new(asset(shell().build()).rest_surface());
    let truth = lodscope_base::cancel::to_completion(|task| lodscope_measure::hausdorff(&outside, &level.bvh(), task));
    assert!((truth.lower..truth.upper * 1.04).contains(&measured.visible_error), "{truth:?} {measured:?}");
}

#[test]
fn keep_hidden_turns_it_off() {
    assert_keeps_core(in_one_node(shell()), &BakeSettings { keep_hidden: true, ..ratios(&[0.2]) });
    let folder = Folder::new();
    folder.write("nut.glb", glb(&in_one_node(shell()).finish().unwrap()));
    let level = &folder.report("bake nut.glb --ratios 0.2 --keep-hidden")["assets"][0]["levels"][1];
    assert_eq!(level["visible_error"], level["surface_error"]);
    assert_eq!(folder.json("nut.lod.json")["bake"]["keep_hidden"], true);
}

#[test]
fn glass_cut_outs_and_culled_backs_hide_nothing() {
    for alpha in [Alpha::Blend, Alpha::Mask { cutoff: 0.5 }] {
        let mut scene = in_one_node(shell());
        scene.scene.materials[0].alpha = alpha;
        assert_keeps_core(scene, &ratios(&[0.2]));
    }
    let mut clear = in_one_node(shell());
    let transmission = clear.scene.materials[0].passthrough.add_extension("KHR_materials_transmission");
    transmission.insert("transmissionFactor".to_owned(), 1.into());
    assert_keeps_core(clear, &ratios(&[0.2]));
    assert_keeps_core(in_one_node(shell().moved(|at| -at)), &ratios(&[0.2]));
}

#[test]
fn a_part_that_moves_away_hides_nothing() {
    let mut scene = in_two_nodes();
    scene.add_animation(clip(vec![(0, Property::Translation, Array::from_rows([[0.0; 3], [0.0, 3.0, 0.0]]))]));
    assert_keeps_core(scene, &ratios(&[0.2]));
}

#[test]
fn what_only_another_node_of_a_static_asset_hides_is_coarse_and_goes_only_from_far_levels() {
    let source = source(&in_two_nodes().finish().unwrap());
    let chain = bake(&source, &BakeSettings { is_static: true, ..ratios(&[0.3, 0.015]) });
    let [near, far] = [0, 1].map(|index| &chain.entries[index].level);
    assert_near(core_area(&near.asset), core_area(source.asset()), 0.2);
    assert!(core_faces(&near.asset) * 5 < near.counts.triangles, "{}", core_faces(&near.asset));
    assert_eq!(core_faces(&far.asset), 0);
}

#[test]
fn a_removable_part_hides_nothing() {
    let mut settings = ratios(&[0.2]);
    settings.parts.insert("Shell".to_owned(), PartSettings { removable: true, ..PartSettings::default() });
    assert_keeps_core(in_two_nodes(), &settings);
}

#[test]
fn a_dropped_part_hides_nothing_and_its_triangles_go_to_the_rest() {
    let source = source(&in_two_nodes().finish().unwrap());
    let mut settings = ratios(&[0.2]);
    settings.levels[0].drop_parts.insert("Shell".to_owned());
    assert_near(core_faces(&only_level(&source, &settings).asset) as f64, 0.2 * source.counts.triangles as f64, 0.01);
}

#[test]
fn a_level_that_is_shown_from_inside_keeps_its_inside() {
    let source = source(&in_one_node(shell()).finish().unwrap());
    let mut tuning = Tuning { bake: ratios(&[0.3, 0.1]), ..Tuning::default() };
    tuning.selection.mode = SelectionMode::Distance;
    tuning.selection.distances = vec![0.7, 10.0];
    let chain = bake(&source, &tuning.bake_settings(source.bounds.radius));
    assert_eq!(Vec::from_iter(chain.levels().map(|level| core_faces(&level.asset) > 0)), [true, false]);
}

#[test]
fn the_appearance_error_sees_an_interior_vanish_behind_glass() {
    let glazed = |with_core: bool| {
        let mut scene = in_one_node(shell());
        scene.meshes[0].primitives.truncate(1 + usize::from(with_core));
        let [glass, inside] = &mut scene.scene.materials[..] else { unreachable!() };
        (glass.alpha, glass.base_color) = (Alpha::Blend, Vec4::new(0.2, 0.3, 0.4, 0.6));
        (inside.metallic, inside.base_color) = (0.0, Vec4::new(1.0, 0.8, 0.1, 1.0));
        scene.finish().unwrap()
    };
    assert!(super::appearance::appearance_error(&glazed(false), &glazed(true)) > 0.1);
}

#[test]
fn the_inside_of_an_open_cup_is_seen() {
    let wall = |radius: f64| move |u: f64, v: f64| globe(u, v * 0.8) * radius;
    let cup = grid(40, 24, wall(1.0)).and(grid(40, 24, |u, v| wall(0.9)(1.0 - u, v)));
    let source = source(&asset(cup.build()));
    let level = only_level(&source, &BakeSettings { lock_border: Some(false), ..ratios(&[0.25]) });
    let inner = |asset| area_where(asset, |at: DVec3| at.length() < 0.94);
    assert_near(inner(&level.asset), inner(source.asset()), 0.05);
}
