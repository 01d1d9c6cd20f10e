//! The replay against a reference that shares none of its code, and the paths and the planner that are built on it.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, dvec3};
use lodscope_bake::settings::{Profile, SelectionMode, SelectionSettings, Units, UpAxis};
use lodscope_base::cancel::Task;
use lodscope_base::geometry::Sphere;
use lodscope_base::random::random;
use lodscope_scene::{
    CameraPath, FindingKind, FrameStats, Key, LevelStats, Maneuver, Object, Objects, PropChain, Review, Scatter, Scene,
    Setup, World, budget,
};
use lodscope_test_support::*;

const CENTER: DVec3 = dvec3(0.1, 0.7, -0.2);
const RADIUS: f64 = 1.0;
const TRIANGLES: [usize; 4] = [9000, 3000, 700, 90];
const ERRORS: [f64; 4] = [0.0, 0.01, 0.04, 0.1];

/// Every asset has the same levels, whose errors are multiplied by the number that is its name.
fn setup(scene: Scene, selection: &SelectionSettings, units: &Units) -> Setup {
    let world = Arc::new(
        World::read(&scene, "nowhere/test.scene.json".as_ref(), &Default::default(), &[], &Task::default()).unwrap(),
    );
    let prop = |prop: &Arc<lodscope_scene::Prop>| {
        let lod = |level: usize| LevelStats {
            triangles: TRIANGLES[level],
            draw_calls: 2,
            error: ERRORS[level] * prop.name().parse::<f64>().unwrap(),
            request: level.checked_sub(1),
            is_picture: false,
            texture_bytes: 0,
        };
        let chain = PropChain::new(
            selection.clone(),
            units.clone(),
            Sphere { center: CENTER, radius: RADIUS },
            (0..4).map(lod).collect(),
            Vec::new(),
        );
        Arc::new(prop.with_chain(chain, Vec::new()))
    };
    Setup::new(scene, world.clone(), world.props.iter().map(prop).collect())
}

fn plain(scene: Scene) -> Setup {
    setup(scene, &SelectionSettings::default(), &Units::default())
}

fn one_object() -> Scene {
    Scene {
        objects: Objects(vec![Object::new("1.lod.json".into(), DVec3::ZERO, DQuat::IDENTITY, DVec3::ONE)].into()),
        ..Scene::default()
    }
}

fn kinds(setup: Setup) -> Vec<FindingKind> {
    Review::new(setup.into(), &Task::default())
        .unwrap()
        .findings
        .iter()
        .map(|finding| finding.kind)
        .filter(|&kind| kind != FindingKind::UnusedLevel)
        .collect()
}

fn random_scene(seed: u64) -> Scene {
    let mut draws = (seed << 32..).map(random);
    let mut point = || DVec3::from_array([0; 3].map(|_| draws.next().unwrap() * 2.0 - 1.0));
    let object = |index: usize| {
        let position = point() * dvec3(70.0, 6.0, 70.0);
        let rotation = DQuat::from_scaled_axis(point() * 3.0);
        Object::new(format!("{}.lod.json", index % 3 / 2 + 1), position, rotation, point() * 2.0 + 0.1)
    };
    let objects = Objects((0..if seed == 0 { 3500 } else { 150 }).map(object).collect::<Vec<_>>().into());
    let key = |step: u8| Key {
        fov_y_deg: (step % 3 == 1).then_some(35.0),
        ..Key::new(f64::from(step) * 0.4, point() * 40.0, point() * 40.0)
    };
    Scene {
        objects,
        paths: vec![CameraPath { fps: 25.0, keys: (0..7).map(key).collect(), ..CameraPath::default() }],
        ..Scene::default()
    }
}

/// Each frame's results, object by object from the formulas in the manual, with each object's level. Level 4 means
/// culled.
fn reference(scene: &Scene, selection: &SelectionSettings, units: &Units) -> Vec<([u64; 6], f64, Vec<u8>)> {
    let keys = &scene.paths[0].keys;
    let mut history = vec![(0, None); scene.objects.0.len()];
    let mut frames = Vec::new();
    for frame in 0..=60 {
        let from = &keys[frame / 10];
        let to = &keys[(frame / 10 + 1).min(6)];
        let t = (frame % 10) as f64 / 10.0;
        let eye = DVec3::from(from.position).lerp(to.position.into(), t);
        let target = DVec3::from(from.look_at).lerp(to.look_at.into(), t);
        let slope =
            ((from.fov_y_deg.unwrap_or(60.0) * (1.0 - t) + to.fov_y_deg.unwrap_or(60.0) * t).to_radians() / 2.0).tan();
        let k = 1080.0 / (2.0 * slope);
        let ahead = (target - eye).normalize();
        let right = ahead.cross(DVec3::Y).normalize();
        let up = ahead.cross(DVec3::Y).cross(ahead).normalize();
        let planes = [right * 9.0 / 16.0, -right * 9.0 / 16.0, up, -up].map(|side| (ahead * slope + side).normalize());
        let sees =
            |center: DVec3, radius: f64| planes.iter().chain([&ahead]).all(|normal| normal.dot(center - eye) > -radius);
        let [mut switches, mut reversals, mut triangles, mut draws, mut shadow, mut mirror] = [0u64; 6];
        let mut worst = 0f64;
        for (object, (level, last)) in scene.objects.0.iter().zip(&mut history) {
            let scale = DVec3::from(object.scale.unwrap());
            let placed = DAffine3::from_scale_rotation_translation(
                scale,
                DQuat::from_array(object.rotation.unwrap()),
                object.position.into(),
            );
            let upright = if units.up == UpAxis::Z { dvec3(CENTER.x, CENTER.z, -CENTER.y) } else { CENTER };
            let center = placed.transform_point3(upright * units.metres_per_unit);
            let scale = scale.abs().max_element() * units.metres_per_unit;
            let error = |level: usize| ERRORS[level] * object.asset[..1].parse::<f64>().unwrap();
            let cull = selection.cull_coverage.map_or(f64::INFINITY, |share| RADIUS / (share * slope));
            let answer = |center: DVec3, tolerance: f64, stretch: f64| {
                let past = |threshold: f64| center.distance(eye) > threshold * stretch * scale;
                if past(cull) { 4 } else { (1..4).filter(|&level| past(RADIUS + error(level) * k / tolerance)).count() }
            };
            let finest = answer(center, 2.0, 1.0 + selection.hysteresis);
            let coarsest = answer(center, 2.0, 1.0);
            let now = if frame == 0 { finest } else { (*level).max(finest).min(coarsest) };
            if frame > 0 && now != *level {
                switches += 1;
                reversals += u64::from(last.is_some_and(|(left, at)| left == now && frame - at <= 25));
                *last = Some((*level, frame));
            }
            *level = now;
            let cost = |level: usize| TRIANGLES.get(level).map_or(0, |&count| count as u64);
            if now < 4 && sees(center, RADIUS * scale) {
                triangles += cost(now);
                draws += 2;
                worst = worst.max(if now == 0 {
                    0.0
                } else {
                    scale * error(now) * k / (center.distance(eye) - RADIUS * scale)
                });
            }
            let image = center * dvec3(1.0, -1.0, 1.0);
            shadow += if center.distance(eye) - RADIUS * scale < 50.0 { cost(answer(center, 8.0, 1.0)) } else { 0 };
            mirror += if center.y > -RADIUS * scale && sees(image, RADIUS * scale) {
                cost(answer(image, 8.0, 1.0))
            } else {
                0
            };
        }
        frames.push((
            [switches, reversals, triangles, draws, shadow, mirror],
            worst,
            history.iter().map(|state| state.0 as u8).collect(),
        ));
    }
    frames
}

#[test]
fn the_replay_agrees_with_a_brute_force_reference_on_random_scenes() {
    for seed in 0..8 {
        let selection = SelectionSettings {
            hysteresis: [0.15, 0.0, 0.6][seed as usize % 3],
            cull_coverage: (seed % 2 == 1).then_some(0.03),
            ..Default::default()
        };
        let units =
            if seed < 4 { Units::default() } else { Units { metres_per_unit: 0.5, up: UpAxis::Z, ..Units::default() } };
        let scene = random_scene(seed);
        let wanted = reference(&random_scene(seed), &selection, &units);
        let setup = setup(scene.clone(), &selection, &units);
        let run = lodscope_scene::replay(&setup, &setup.screens[0], &scene.paths[0], &Task::default()).unwrap();
        assert!(run.frames.len() == wanted.len() && run.total(|frame| frame.reversals) > 0);
        assert_eq!(
            run.switches_of.iter().map(|&switches| u64::from(switches)).sum::<u64>(),
            run.total(|frame| frame.switches)
        );
        for (frame, (found, (sums, worst, levels))) in run.frames.iter().zip(wanted).enumerate() {
            assert_eq!(
                [
                    found.switches.into(),
                    found.reversals.into(),
                    found.all_triangles(),
                    found.draw_calls,
                    found.shadow_triangles,
                    found.reflection_triangles
                ],
                sums,
                "seed {seed}, frame {frame}"
            );
            assert_near(found.worst_error_px, worst, 1e-9);
            let scrubbed = setup.lods_at(&setup.screens[0], &scene.paths[0], frame);
            assert!(
                setup.instances.iter().zip(scrubbed).all(|(instance, lod)| lod == levels[instance.object]),
                "seed {seed}, frame {frame}"
            );
        }
    }
}

#[test]
fn one_jitter_path_flickers_with_no_hysteresis_and_not_with_15_percent() {
    let mut scene = one_object();
    scene.paths.push(plain(scene.clone()).maneuver(Maneuver::Jitter, 0));
    let [without, with] = [0.0, 0.15].map(|hysteresis| {
        scene.selection.hysteresis = Some(hysteresis);
        Review::new(plain(scene.clone()).into(), &Task::default()).unwrap()
    });
    assert_eq!(
        [&without, &with].map(|review| (review.runs[0].total(|frame| frame.reversals), review.passed())),
        [(23, false), (0, true)]
    );
    let (_, at) = without.findings[0].at.unwrap();
    assert!(without.findings[0].kind == FindingKind::Flicker && without.runs[0].frames[at.frame].reversals == 1);
}

#[test]
fn each_generated_path_does_what_it_is_for() {
    let setup = plain(Scene { profiles: vec![Profile { orthographic: true, ..Profile::default() }], ..one_object() });
    let run = |screen: usize, path: &CameraPath| {
        lodscope_scene::replay(&setup, &setup.screens[screen], path, &Task::default()).unwrap()
    };
    let counts = |maneuver| {
        [|frame: &FrameStats| frame.switches, |frame: &FrameStats| frame.pops]
            .map(|of| run(0, &setup.maneuver(maneuver, 0)).total(of))
    };
    assert_eq!([Maneuver::OutAndBack, Maneuver::Orbit, Maneuver::Teleport].map(counts), [[6, 6], [0, 0], [3, 0]]);
    assert!(counts(Maneuver::Zoom)[0] >= 4);
    for maneuver in [Maneuver::OutAndBack, Maneuver::Zoom] {
        assert_eq!(
            run(0, &setup.maneuver(maneuver, 0)).total(|frame| frame.reversals),
            0,
            "turning round is no flicker"
        );
    }

    let keys = |end: (DVec3, DVec3)| vec![Key::new(0.0, DVec3::Z * 20.0, DVec3::ZERO), Key::new(2.0, end.0, end.1)];
    let [turning, backing] = [(DVec3::Z * 20.0, DVec3::X * 90.0), (DVec3::Z * 500.0, DVec3::Z * 480.0)]
        .map(|end| CameraPath { keys: keys(end), ..CameraPath::default() });
    assert_eq!([run(0, &turning), run(1, &backing)].map(|run| run.total(|frame| frame.switches)), [0, 0]);
    let orbit = setup.maneuver(Maneuver::Orbit, 0);
    assert_near(orbit.frame_camera(105, 60.0).focus_distance, orbit.frame_camera(0, 60.0).focus_distance, 1e-3);
}

fn crowd(count: usize, size: f64) -> Scene {
    let path = CameraPath {
        keys: vec![
            Key::new(0.0, dvec3(0.0, 1.0, 60.0), DVec3::ZERO),
            Key::new(10.0, dvec3(0.0, 1.0, 3.0), DVec3::NEG_Z * 9.0),
        ],
        ..CameraPath::default()
    };
    Scene {
        scatters: vec![Scatter { asset: "1.lod.json".into(), count, size: [size; 2], ..Scatter::default() }],
        paths: vec![path],
        ..Scene::default()
    }
}

#[test]
fn each_fault_gives_its_finding_and_a_waiver_excuses_it() {
    let by_hand = |distances: &[f64]| SelectionSettings {
        mode: SelectionMode::Distance,
        distances: distances.into(),
        ..Default::default()
    };
    assert_eq!(kinds(plain(crowd(300, 80.0))), []);
    assert_eq!(kinds(plain(crowd(300, 0.01))), [FindingKind::MassPop]);
    assert_eq!(kinds(setup(crowd(300, 80.0), &by_hand(&[3.0]), &Units::default())), [FindingKind::ErrorOverTolerance]);
    assert_eq!(
        kinds(setup(crowd(300, 80.0), &by_hand(&[48.0, 49.0, 50.0]), &Units::default())),
        [FindingKind::BunchedSwitches]
    );

    let mut scene = crowd(300, 80.0);
    scene.budget.triangles = Some(50_000);
    let review = Review::new(plain(scene.clone()).into(), &Task::default()).unwrap();
    assert!(
        !review.passed() && review.findings[0].at.unwrap().1.frame == review.runs[0].peak(FrameStats::all_triangles).0
    );
    scene.waivers.push(review.waiver_for(&review.findings[0]));
    assert!(Review::new(plain(scene.clone()).into(), &Task::default()).unwrap().passed());
    scene.waivers[0].path = Some("another".to_owned());
    assert!(!Review::new(plain(scene).into(), &Task::default()).unwrap().passed());
}

#[test]
fn the_planner_finds_the_smallest_tolerance_that_fits() {
    let setup = plain(crowd(300, 80.0));
    let task = Task::default();
    let fit =
        |budget| budget::tolerance_within(budget, &setup, &setup.screens[0], &setup.scene.paths[0], &task).unwrap();
    let peak = |pixel_error: f64| {
        let mut scene = crowd(300, 80.0);
        scene.selection.pixel_error = Some(pixel_error);
        Review::new(plain(scene).into(), &task).unwrap().runs[0].peak(FrameStats::all_triangles).1
    };
    let found = fit(60_000);
    assert!(
        found.fits
            && found.peak_triangles == peak(found.pixel_error)
            && found.peak_triangles <= 60_000
            && peak(found.pixel_error * 0.98) > 60_000,
        "{found:?}"
    );
    assert!(found.costs[0].1 == found.peak_triangles && !fit(100).fits);
}

#[test]
fn a_proposed_chain_starts_at_the_budget_and_ends_at_a_level_that_is_good_from_afar() {
    let screen = SelectionSettings::default();
    let measured = [(8000, 0.004), (1000, 0.032)];
    let chain = budget::chain_within(6000, 64, &measured, &screen, 1.0).unwrap();
    assert_eq!((chain[0].triangles, chain.len()), (6000, 4));
    for level in chain.iter() {
        assert_near(level.error, 32.0 / level.triangles as f64, 0.01);
    }
    assert_near(screen.coverage_at(chain[3].error, 1.0), 0.03, 0.06);
    assert_eq!(budget::chain_within(10, 64, &measured, &screen, 1.0).unwrap().len(), 1);
}

#[test]
fn both_levels_count_during_a_fade_but_not_after_a_jump() {
    let frames = |fade_s: f64, far: f64| {
        // LOD 1 takes over at 6.5 m, LOD 2 at 22.7 m and LOD 3 at 55 m.
        let key = |time: f64, distance: f64| Key::new(time, CENTER + DVec3::Z * distance, CENTER);
        let path =
            CameraPath { fps: 20.0, keys: vec![key(0.0, 5.0), key(0.05, far), key(1.0, far)], ..CameraPath::default() };
        let setup =
            setup(one_object(), &SelectionSettings { fade_s, ..SelectionSettings::default() }, &Units::default());
        let run = lodscope_scene::replay(&setup, &setup.screens[0], &path, &Task::default()).unwrap();
        Vec::from_iter(run.frames[..7].iter().map(|frame| (frame.all_triangles(), frame.draw_calls)))
    };
    let [fine, both, coarse] = [(9000, 2), (12_000, 4), (3000, 2)];
    assert_eq!(frames(0.25, 7.0), [fine, both, both, both, both, coarse, coarse]);
    assert_eq!(frames(0.0, 7.0)[..2], [fine, coarse]);
    assert_eq!(frames(0.25, 20.0)[..2], [fine, coarse]);
}
