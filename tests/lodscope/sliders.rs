//! Each bake setting has a real, graded effect.

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::BakeSettings;
use lodscope_bake::{Level, Source};
use lodscope_base::cancel::Task;
use lodscope_base::geometry::{Edges, Triangle};
use lodscope_test_support::*;

fn mean_distance(points: &[DVec3], segments: &[[DVec3; 2]]) -> f64 {
    let nearest = |&point: &DVec3| {
        segments.iter().map(|&[a, b]| Triangle([a, b, b]).distance_squared(point)).fold(f64::MAX, f64::min).sqrt()
    };
    points.iter().map(nearest).sum::<f64>() / points.len() as f64
}

/// The edges at which vertices are split. Needs an asset whose equal vertices are merged.
fn seams(asset: &Asset) -> Vec<[DVec3; 2]> {
    let surface = asset.rest_surface();
    Edges::new(surface.faces.iter().copied())
        .open()
        .map(|edge| edge.ends().map(|point| surface.points[point as usize]))
        .collect()
}

#[test]
#[ignore = "slow"]
fn seam_drift_falls_as_the_penalty_rises() {
    let wavy = grid(128, 64, |u, v| globe(u + 0.012 * (v * 4.0 * TAU).sin(), v)).with_grid_uvs();
    let source = source(&asset(wavy.build().compacted()));
    let seam: Vec<_> =
        seams(source.asset()).iter().map(|[a, b]| a.midpoint(*b)).filter(|point| point.y.abs() < 0.95).collect();
    let drift = |quality, seam_penalty| {
        let level =
            bake_at(quality, &source, &BakeSettings { seam_penalty, ..ratios(&[0.05]) }).entries.remove(0).level;
        assert!(level.missed().is_none() && open_edges(&level.asset).is_empty(), "no value tears a seam");
        mean_distance(&seam, &seams(&level.asset))
    };
    // Final holds a seam by its UVs anyway, so there it takes a high penalty to hold it tighter.
    for (quality, penalties) in QUALITIES.into_iter().zip([[1.0, 10.0, 100.0, 1000.0], [1.0, 200.0, 400.0, 1000.0]]) {
        let drifts = penalties.map(|penalty| drift(quality, penalty));
        assert!(
            drifts.is_sorted_by(|looser, tighter| tighter < looser) && drifts[3] < drifts[0] / 2.5,
            "{quality:?}: {drifts:?}"
        );
    }
}

/// A vase whose outline curves gently but for four corners, each sharper than the last, and points along those creases.
fn creased_vase() -> (Source, [Vec<DVec3>; 4]) {
    let corners_deg = [(12, 22.0), (28, 35.0), (44, 50.0), (60, 70.0)];
    let mut heading_deg = -10.0f64;
    let mut outline = vec![glam::DVec2::new(0.3, 0.0)];
    for step in 0..72 {
        heading_deg += corners_deg.iter().find(|corner| corner.0 == step).map_or(0.0, |corner| corner.1) - 0.5;
        outline.push(outline[step] + glam::DVec2::from_angle(heading_deg.to_radians()) * 0.03);
    }
    let shape = |u: f64, step: usize| {
        dvec3((u * TAU).sin(), 0.0, (u * TAU).cos()) * outline[step].x + DVec3::Y * outline[step].y
    };
    let source = source(&asset(grid(160, 72, |u, v| shape(u, (v * 72.0).round() as usize)).build()));
    let creases =
        corners_deg.map(|corner| (0..160).map(|step| shape(f64::from(step) / 160.0, corner.0)).collect::<Vec<_>>());
    (source, creases)
}

fn crease_losses(level: &Asset, creases: &[Vec<DVec3>; 4]) -> [f64; 4] {
    let edges: Vec<_> =
        corners(level, Semantic::Position).iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    creases.each_ref().map(|crease| mean_distance(crease, &edges))
}

#[test]
fn a_drag_of_the_feature_angle_keeps_the_planned_counts_and_shows_its_effect() {
    let (source, creases) = creased_vase();
    let planned = bake(&source, &BakeSettings::default());
    let loss = |feature_angle_deg| {
        let settings = BakeSettings { feature_angle_deg, ..BakeSettings::default() };
        let draft = lodscope_bake::preview(&source, &settings, &Task::default(), drop).unwrap();
        let draft = lodscope_bake::measure(&source, draft, &Task::default()).unwrap();
        let is_drafted = |level: &Arc<Level>| {
            let near = |drafted: &Arc<Level>| drafted.counts.triangles.abs_diff(level.counts.triangles) <= 2;
            draft.levels().any(near)
        };
        assert!(planned.levels().all(is_drafted));
        // A geometric mean, since the levels' losses differ by orders of magnitude.
        let losses = draft.levels().map(|level| crease_losses(&level.asset, &creases).iter().sum::<f64>().ln());
        (losses.sum::<f64>() / draft.entries.len() as f64).exp()
    };
    let losses = [180.0, 30.0, 15.0].map(loss);
    assert!(losses.is_sorted_by(|looser, tighter| tighter < looser) && losses[2] < 0.9 * losses[0], "{losses:?}");
}

#[test]
fn crease_loss_falls_as_the_feature_angle_is_lowered() {
    let (source, creases) = creased_vase();
    let losses = |quality, feature_angle_deg| {
        let level =
            bake_at(quality, &source, &BakeSettings { feature_angle_deg, ..ratios(&[0.03]) }).entries.remove(0).level;
        assert_eq!(level.missed(), None, "creases are dear, not forbidden");
        crease_losses(&level.asset, &creases)
    };
    // Each step down takes in one more crease, from the sharpest to the softest.
    let steps = [180.0, 60.0, 40.0, 30.0, 15.0].map(|angle| losses(QUALITIES[0], angle));
    for (step, crease) in [3, 2, 1, 0].into_iter().enumerate() {
        assert!(steps[step + 1][crease] < 0.8 * steps[step][crease], "{steps:?}");
    }
    // Final pays for the creases that an angle takes in with triangles from the softer ones.
    let [off, fitted @ ..] = [180.0, 40.0, 30.0, 15.0].map(|angle| losses(QUALITIES[1], angle));
    for (losses, softest) in fitted.iter().zip([2, 1, 0]) {
        let [now, without] = [losses, &off].map(|losses| losses[softest..].iter().sum::<f64>());
        assert!(now < 0.85 * without, "{fitted:?} from {off:?}");
    }
    assert!(steps[4].iter().sum::<f64>() < 0.75 * steps[0].iter().sum::<f64>(), "{steps:?}");
}

#[test]
fn ratios_are_shares_of_the_source_in_any_order() {
    let source = source(&asset(lump().build()));
    let chain = bake(&source, &ratios(&[0.1, 0.5, 0.48, 0.25]));
    let found: Vec<_> =
        chain.entries.iter().map(|entry| (entry.request.unwrap(), entry.level.counts.triangles)).collect();
    assert_eq!((source.counts.triangles, found), (2376, vec![(1, 1188), (3, 594), (0, 238)]));
    assert_eq!(chain.skipped.iter().map(|skipped| skipped.request).collect::<Vec<_>>(), [2]);
}

#[test]
fn chained_levels_build_on_each_other_and_independent_ones_do_not() {
    let last = |chained, list: &[f64]| {
        let chain = bake(&source(&asset(lump().build())), &BakeSettings { chained, ..ratios(list) });
        glb(&chain.entries.last().unwrap().level.asset)
    };
    assert!(last(false, &[0.5, 0.1]) == last(false, &[0.1]));
    assert!(last(true, &[0.5, 0.1]) != last(true, &[0.1]));
}

#[test]
fn a_bake_does_not_depend_on_what_was_tried_before() {
    let textured = asset(lump().with_grid_uvs().build());
    let tried = source(&textured);
    let wanted = ratios(&[0.4, 0.1]);
    for earlier in [
        ratios(&[0.5, 0.1]),
        ratios(&[0.4, 0.2]),
        BakeSettings { seam_penalty: 3.0, ..wanted.clone() },
        BakeSettings { chained: false, ..wanted.clone() },
    ] {
        bake(&tried, &earlier);
    }
    let bytes = |source| {
        bake(source, &wanted).levels().map(|level| (glb(&level.asset), level.surface_error())).collect::<Vec<_>>()
    };
    assert!(bytes(&tried) == bytes(&source(&textured)));
}

#[test]
fn after_working_ahead_a_drag_shows_the_levels_of_a_final_bake() {
    let textured = asset(lump().with_grid_uvs().build());
    let dragged = BakeSettings { planned_ratio: 0.7, ..BakeSettings::default() };
    let draft = |source| lodscope_bake::preview(source, &dragged, &Task::default(), drop).unwrap();
    let [idle, fresh] = [(); 2].map(|()| source(&textured));
    lodscope_bake::work_ahead(&idle, &BakeSettings::default(), &Task::default()).unwrap();
    assert!(!draft(&fresh).is_measured());

    let figures = |level: &Arc<Level>| (glb(&level.asset), level.measured().copied());
    let shown = Vec::from_iter(draft(&idle).levels().map(figures));
    let baked = bake(&fresh, &dragged);
    assert!(baked.entries.len() > 1 && baked.levels().all(|level| shown.contains(&figures(level))));
}

#[test]
fn levels_are_ordered_for_the_vertex_cache_and_for_fetching() {
    let level = reduced_levels(&asset(
        grid(100, 100, |u, v| hills(u, v) + dvec3(0.0, 0.0, 0.01 * (40.0 * u * v).sin())).build(),
    ))
    .remove(0);
    let primitive = primitives(&level).next().unwrap();
    assert!(meshopt::analyze_vertex_cache(primitive.indices(), primitive.vertex_count(), 16, 0, 0).acmr < 0.8);
    let used = primitive.indices().iter().try_fold(0, |next, &index| (index <= next).then_some(next.max(index + 1)));
    assert_eq!(used, Some(primitive.vertex_count() as u32), "vertices come in order of first use");
}
