//! The selection rule.

use glam::{DVec2, DVec3, dvec3};
use lodscope_bake::settings::SelectionSettings;
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_document::field::Field;
use lodscope_measure::select::Selector;
use lodscope_test_support::*;

const ERRORS: [f64; 3] = [0.005, 0.02, 0.08];

fn selector(change: impl FnOnce(&mut SelectionSettings)) -> Selector {
    let mut settings = SelectionSettings::default();
    change(&mut settings);
    settings.selector(ERRORS, 1.0)
}

/// How often the level changes over a run of distances.
fn switches(selector: &Selector, distances: impl Iterator<Item = f64>) -> usize {
    let levels: Vec<_> = distances
        .scan(None, |level, distance| Some(*level.insert(selector.level(distance, DVec3::ONE, *level))))
        .collect();
    levels.windows(2).filter(|pair| pair[0] != pair[1]).count()
}

#[test]
fn the_worked_example_holds() {
    let selector = selector(|_| ());
    let switch = selector.switches()[1];
    assert_near(selector.lens().px_per_unit(), 935.307, 1e-6);
    assert_near(switch.refine_distance, 3.338, 1e-4);
    assert_near(switch.coarsen_distance, 3.839, 1e-4);
    assert_near(switch.screen_coverage, 0.5188, 1e-3);
    assert_near(selector.error_px(1, switch.refine_distance), 2.0, 1e-12);
}

#[test]
fn an_instance_switches_as_much_farther_as_its_largest_scale() {
    let selector = selector(|_| ());
    let boundary = selector.switches()[1].coarsen_distance;
    for (scale, factor) in
        [(DVec3::ONE, 1.0), (DVec3::splat(36.0), 36.0), (dvec3(1.0, 1.0, 10.0), 10.0), (dvec3(-2.0, 1.0, 1.0), 2.0)]
    {
        assert_eq!([0.999, 1.001].map(|near| selector.level(boundary * factor * near, scale, Some(0))), [0, 1]);
    }
}

#[test]
fn turning_on_the_spot_switches_nothing_but_moving_does() {
    let selector = selector(|_| ());
    let mut field = Field::new(1024, Field::fitting_spacing(1024, &selector));
    let mut camera = ViewCamera { eye: dvec3(0.0, 2.0, -9.0), yaw_rad: 0.0, pitch_rad: 0.0, fov_y_rad: 1.0 };
    field.select(&selector, camera.eye);
    assert!((0..4).all(|level| field.instances().iter().any(|instance| instance.level == Some(level))));
    for _ in 0..20 {
        camera.turn(DVec2::new(0.4, 0.05));
        assert_eq!(field.select(&selector, camera.eye), 0);
    }
    assert!(field.select(&selector, camera.eye + DVec3::X * 5.0) > 0);
}

#[test]
fn an_orthographic_camera_selects_by_its_height_alone() {
    // The error in pixels is 0.005 * 1080 / height: 2 at a height of 2.7, and 15% less than that at 3.105.
    let level = |height, previous| selector(|_| ()).level_orthographic(height, DVec3::ONE, Some(previous));
    assert_eq!([level(2.69, 1), level(2.71, 1), level(3.1, 0), level(3.11, 0), level(1000.0, 0)], [0, 1, 0, 1, 3]);
}

#[test]
fn the_distance_to_the_surface_follows_the_lens_and_the_lines() {
    let to_surface = |selector: Selector| selector.switches()[2].refine_distance - 1.0;
    let base = to_surface(selector(|_| ()));
    assert_near(to_surface(selector(|settings| settings.fov_y_deg = 10.0)) / base, 6.6, 1e-3);
    assert_near(to_surface(selector(|settings| settings.resolution = [3840, 2160])) / base, 2.0, 1e-12);
}

#[test]
fn jitter_inside_the_band_never_reverses_a_switch() {
    let jitter = |about: f64| (0..100).map(move |frame| about * if frame % 2 == 0 { 0.95 } else { 1.05 });
    let steady = selector(|_| ());
    let bare = selector(|settings| settings.hysteresis = 0.0);
    let switch = steady.switches()[2];
    assert_eq!(switches(&steady, jitter(switch.refine_distance)), 0);
    assert_eq!(switches(&steady, jitter(switch.coarsen_distance)), 1);
    assert_eq!(switches(&bare, jitter(switch.refine_distance)), 99);
}

#[test]
fn a_teleport_settles_in_one_frame_and_never_exceeds_the_tolerance() {
    // Equal errors, a falling error and overlapping bands.
    let selector = SelectionSettings { hysteresis: 0.5, ..SelectionSettings::default() }
        .selector([0.01, 0.01, 0.004, 0.012, 0.1], 1.0);
    assert!(selector.errors().is_sorted());
    for distance in (0..400).map(|step| 0.5 * 1.015f64.powi(step)) {
        for previous in (0..6).map(Some).chain([None]) {
            let level = selector.level(distance, DVec3::ONE, previous);
            assert_eq!(selector.level(distance, DVec3::ONE, Some(level)), level);
            assert!(selector.error_px(level, distance) <= 2.0);
        }
    }
    assert_eq!([selector.level(1e4, DVec3::ONE, Some(0)), selector.level(1.0, DVec3::ONE, Some(5))], [5, 0]);
}

#[test]
fn a_level_that_lost_an_antenna_shares_the_bounds_of_its_source() {
    let antenna = cube(1, |point| point * dvec3(0.002, 0.01, 0.002) + DVec3::Y * 1.5);
    let source = source(&asset(grid(64, 40, globe).and(antenna).build()));
    let chain = bake_at(QUALITIES[0], &source, &ratios(&[0.5, 0.02]));
    let last = &chain.entries[1].level;
    assert!(
        last.asset.rest_surface().aabb().max.y < 1.1 && last.surface_error().unwrap() > 0.5,
        "the loss counts in the error"
    );
    assert_near(source.bounds.center.y, 0.255, 1e-3);

    let selector = chain.selector(&SelectionSettings::default(), None, source.bounds.radius).unwrap();
    let outward = || (0..1000).map(|step| 1.01f64.powi(step));
    assert!(
        switches(&selector, outward()) == switches(&selector, outward().rev()) && switches(&selector, outward()) >= 1
    );
    assert!(outward().map(|distance| selector.level(distance, DVec3::ONE, None)).is_sorted());
}

#[test]
fn thresholds_profiles_and_the_cull_are_saved_with_their_distances_and_need_no_bake() {
    use serde_json::json;
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.3,0.1 --quality preview");
    let with = |key: &str, value: serde_json::Value| {
        folder.edit_json("hero.lod.json", |manifest| manifest["selection"][key] = value);
        assert!(
            folder.report("bake hero.obj --quality preview")["assets"][0]["written"]
                .as_array()
                .unwrap()
                .iter()
                .all(|file| file == "hero.lod.json")
        );
        folder.json("hero.lod.json")
    };
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let profiles = json!([{ "name": "4K", "resolution": [3840, 2160] }, { "name": "Low", "lod_bias": 0.5 }, { "name": "Map", "orthographic": true, "pixel_error": 1 }]);
    let manifest = with("profiles", profiles);
    let radius = number(&manifest["bounds"]["radius"]);
    let level = &manifest["levels"][1];
    let on = |profile: usize| number(&manifest["profile_switches"][profile]["levels"][1]["refine_distance"]);
    assert_near(on(0) - radius, 2.0 * (number(&level["refine_distance"]) - radius), 1e-9);
    assert_near(on(1), 0.5 * number(&level["refine_distance"]), 1e-9);
    assert_near(on(2), number(&level["error"]) * 1080.0, 1e-9);

    with("distances", json!([4.0]));
    let by_hand = with("mode", json!("distance"));
    assert_eq!(
        (&by_hand["levels"][1]["refine_distance"], &by_hand["levels"][2]["refine_distance"]),
        (&json!(4.0), &manifest["levels"][2]["refine_distance"])
    );
    assert_near(number(&by_hand["levels"][1]["error_px"]), number(&level["error"]) * 935.307 / (4.0 - radius), 1e-5);

    with("screen_coverages", json!([0.4, 0.1]));
    with("cull_coverage", json!(0.01));
    let by_size = with("mode", json!("coverage"));
    assert_near(number(&by_size["levels"][2]["screen_coverage"]), 0.1, 1e-9);
    assert_near(
        number(&by_size["cull"]["refine_distance"]),
        10.0 * number(&by_size["levels"][2]["refine_distance"]),
        1e-9,
    );
    folder.edit_json("hero.lod.json", |manifest| manifest["selection"]["profiles"][1]["lod_bias"] = json!(0));
    folder.refuse("bake hero.obj", &["selection.profiles[1].lod_bias"]);
}

#[test]
fn the_cull_has_hysteresis_and_scales_with_the_instance() {
    let selector = SelectionSettings { cull_coverage: Some(0.01), ..Default::default() }.selector_on(
        None,
        &[(Some(0), 0.01)],
        1.0,
    );
    let edge = selector.cull().unwrap().refine_distance;
    assert_near(edge, 173.205, 1e-5);
    let is_culled =
        |share: f64, scale: f64| [false, true].map(|was| selector.is_culled(edge * share, DVec3::splat(scale), was));
    assert_eq!(
        [is_culled(0.99, 1.0), is_culled(1.1, 1.0), is_culled(1.2, 1.0), is_culled(1.2, 2.0)],
        [[false; 2], [false, true], [true; 2], [false; 2]]
    );
}

#[test]
fn a_switchs_limits_give_what_any_other_screen_would_have_been_tuned_to() {
    use lodscope_bake::settings::{Profile, SelectionMode};
    use lodscope_measure::select::View;
    let mut dice = Dice::new(29);
    for _ in 0..300 {
        let settings = SelectionSettings {
            mode: *dice.pick(&[SelectionMode::Error, SelectionMode::Coverage, SelectionMode::Distance]),
            screen_coverages: (0..dice.below(4)).map(|_| dice.within(0.01, 1.0)).collect(),
            distances: (0..dice.below(4)).map(|_| dice.within(0.5, 60.0)).collect(),
            cull_coverage: Some(dice.within(0.001, 0.1)),
            ..SelectionSettings::default()
        };
        let levels = Vec::from_iter((0..3).map(|request| (Some(request), dice.within(0.0, 0.1))));
        let screen = Profile {
            fov_y_deg: dice.within(2.0, 120.0),
            resolution: [1, 100 + dice.below(4000) as u32],
            ..Profile::default()
        };
        let flat = Profile { fov_y_deg: settings.fov_y_deg, ..screen.clone() };
        let [tuned, other, flat] = [None, Some(&screen), Some(&flat)]
            .map(|screen_override| settings.selector_on(screen_override, &levels, 1.5).scaled(0.3));
        let all = |selector: &Selector| Vec::from_iter(selector.switches()[1..].iter().copied().chain(selector.cull()));
        for ((switch, other_switch), flat_switch) in all(&tuned).into_iter().zip(all(&other)).zip(all(&flat)) {
            let views = [
                View::Perspective { lens: other.lens(), distance: other_switch.refine_distance },
                View::Orthographic { height_px: flat.lens().height_px, view_height: flat_switch.view_height },
            ];
            views.into_iter().for_each(|view| assert_near(switch.limits.margin(view, tuned.radius()), 1.0, 1e-9));
        }
    }
}
