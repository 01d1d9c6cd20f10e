//! What holds of the bake, the measure and the selection for any input, tried on seeded random ones.

use glam::{DQuat, DVec3};
use lodscope_bake::settings::BakeSettings;
use lodscope_base::cancel::Task;
use lodscope_base::geometry::{Bvh, Surface};
use lodscope_measure::select::{Lens, Selector, SwitchTable, Tolerance};
use lodscope_measure::{ConnectedSurface, hausdorff, uncovered};
use lodscope_scene::samples::noise;
use lodscope_test_support::*;

/// The distance between two surfaces, by testing some points of each face against every face of the other.
fn brute_force(from: &Surface, to: &Surface, rng: &mut Dice) -> f64 {
    let nearest =
        |point: DVec3| to.triangles().map(|face| face.distance_squared(point)).fold(f64::MAX, f64::min).sqrt();
    let mut inside = || Some(rng.point().abs()).map(|weights| weights / weights.element_sum()).unwrap();
    let points = from
        .triangles()
        .flat_map(|face| [DVec3::X, DVec3::Y, DVec3::Z, inside(), inside()].map(|weights| face.at(weights)));
    points.map(nearest).fold(0.0, f64::max)
}

#[test]
fn any_bake_is_closed_true_and_within_its_targets() {
    for seed in 0..10 {
        let mut rng = Dice::new(seed);
        let shift = rng.point() * 50.0;
        let roughness = rng.within(0.0, 0.6);
        let scale = 10f64.powf(rng.within(-1.0, 1.0));
        let stretch = (rng.point() * 0.6 + 1.0) * scale;
        let shape = grid(12 + rng.below(14) as u32, 8 + rng.below(8) as u32, globe)
            .moved(|point| point * (1.0 + roughness * noise(point * 2.0 + shift, 2)) * stretch);
        let whole = asset(if seed % 2 == 0 { shape.with_grid_uvs() } else { shape }.build());
        let first = rng.within(0.3, 0.8);
        let settings = BakeSettings {
            feature_angle_deg: rng.within(5.0, 120.0),
            seam_penalty: 10f64.powf(rng.within(0.0, 3.0)),
            chained: rng.below(2) == 0,
            min_triangles: 8 + rng.below(30),
            ..ratios(&[first, first * rng.within(0.2, 0.7)])
        };
        let chain = bake_at(*rng.pick(&QUALITIES), &source(&whole), &settings);
        assert_eq!(chain.entries.len(), 2, "seed {seed}: {:?}", chain.skipped);
        for (level, ratio) in chain.levels().zip(settings.targets()) {
            let lodscope_bake::settings::Target::Ratio(ratio) = ratio else { unreachable!() };
            let triangles = level.counts.triangles;
            let target = (ratio * whole.counts().triangles as f64).round() as usize;
            assert!(
                triangles >= settings.min_triangles && (triangles <= target || level.missed().is_some()),
                "seed {seed}"
            );
            assert!(open_edges(&level.asset).is_empty(), "seed {seed}");
            let [a, b] = [&whole, &level.asset].map(|asset| asset.rest_surface());
            let found = brute_force(&a, &b, &mut rng).max(brute_force(&b, &a, &mut rng));
            let claimed = level.surface_error().unwrap();
            assert!(found <= claimed && claimed <= found * 2.0, "seed {seed}: {found} and {claimed}");
        }
    }
}

#[test]
fn the_measure_brackets_any_two_soups_wherever_they_lie() {
    for seed in 0..60 {
        let mut rng = Dice::new(seed);
        let [a, b] = [0, 1].map(|_| {
            // With few points, many faces have no area.
            let points: Vec<_> = (0..3 + rng.below(20)).map(|_| rng.point()).collect();
            Surface {
                faces: (0..1 + rng.below(12)).map(|_| [0; 3].map(|_| rng.below(points.len()) as u32)).collect(),
                points,
            }
        });
        let measure =
            |a: &Surface, b: &Surface| hausdorff(&Bvh::new(a.clone()), &Bvh::new(b.clone()), &Task::default()).unwrap();
        let found = measure(&a, &b);
        let sampled = brute_force(&a, &b, &mut rng).max(brute_force(&b, &a, &mut rng));
        assert!(sampled <= found.upper && found.upper <= found.lower * 1.021, "seed {seed}: {sampled} and {found:?}");

        let turn = DQuat::from_scaled_axis(rng.point() * 3.0);
        let scale = 10f64.powf(rng.within(-4.0, 4.0));
        let shift = rng.point() * 1e3;
        let moved = |surface: &Surface| Surface {
            points: surface.points.iter().map(|&point| (turn * point + shift) * scale).collect(),
            ..surface.clone()
        };
        let again = measure(&moved(&b), &moved(&a));
        assert!(again.lower <= found.upper * scale && found.lower * scale <= again.upper, "seed {seed}");
    }
}

#[test]
fn any_selection_is_within_its_tolerance_and_settles_at_once() {
    for seed in 0..200 {
        let mut rng = Dice::new(seed);
        let errors: Vec<_> = (0..rng.below(8)).map(|_| 10f64.powf(rng.within(-4.0, -1.0).round())).collect();
        let lens = Lens { fov_y_rad: rng.within(0.1, 2.5), height_px: rng.within(200.0, 4000.0) };
        let tolerance = Tolerance { error_px: rng.within(0.2, 10.0), hysteresis: rng.within(-0.2, 1.0).max(0.0) };
        let selector = Selector::new(errors, rng.within(0.1, 5.0), lens, tolerance);
        let scale = rng.point() * 9.0;
        let switch_table = SwitchTable::new(&selector, false);
        let mut previous = None;
        for _ in 0..100 {
            let reach = 10f64.powf(rng.within(-2.0, 3.0));
            let distance = reach * scale.abs().max_element();
            let level = selector.level(distance, scale, previous);
            assert!(selector.error_px(level, reach) <= tolerance.error_px * 1.000_001, "seed {seed}");
            assert!(
                selector.switches().get(level + 1).is_none_or(|next| reach <= next.coarsen_distance),
                "seed {seed}"
            );
            assert_eq!(
                [selector.level(distance, scale, Some(level)), switch_table.lod(reach, previous)],
                [level; 2],
                "seed {seed}"
            );
            previous = Some(level);
        }
    }
}

#[test]
fn a_face_counts_as_covered_only_if_all_of_it_is_near() {
    let sheet = |cells: u32, shape: &dyn Fn(DVec3) -> DVec3| {
        let corner =
            |at: u32| DVec3::new(f64::from(at % (cells + 1)), f64::from(at / (cells + 1)), 0.0) / f64::from(cells);
        let firsts = (0..cells * cells).map(|cell| cell + cell / cells);
        Surface {
            points: (0..(cells + 1).pow(2)).map(corner).map(shape).collect(),
            faces: firsts.flat_map(|at| [[at, at + 1, at + cells + 2], [at, at + cells + 2, at + cells + 1]]).collect(),
        }
    };
    let mut covered = 0;
    let mut far = 0;
    for seed in 0..20 {
        let mut rng = Dice::new(seed);
        let shift = rng.point() * 50.0;
        let hole = rng.point().abs();
        let limit = rng.within(0.005, 0.04);
        // A sheet with hills, folds and a hole.
        let bumps = |at: DVec3| DVec3::from_array([9.0, 7.0, 0.0].map(|offset| noise(at * 5.0 + shift + offset, 2)));
        let mut fine = sheet(40, &|at| at + bumps(at) * DVec3::new(0.1, 0.1, 0.04));
        fine.faces.retain(|face| fine.points[face[0] as usize].truncate().distance(hole.truncate()) > 0.06);
        let coarse = sheet(9, &|at| at);
        let places = fine.faces.clone();
        let fine = ConnectedSurface::new(Bvh::new(fine), &places);
        let left = uncovered(&coarse, &fine, limit);
        for (face, number) in coarse.triangles().zip(0..) {
            let points =
                (0..200).map(|_| rng.point().abs().powf(2.0)).map(|weights| face.at(weights / weights.element_sum()));
            let worst = points.map(|point| fine.bvh.nearest(point, 0).distance).fold(0.0, f64::max);
            assert!(left.contains(&number) || worst <= limit, "seed {seed}: {worst} and {limit}");
            covered += usize::from(!left.contains(&number));
            far += usize::from(worst > limit);
        }
    }
    assert!(covered > 500 && far > 500, "{covered} and {far}");
}
