//! Labels, and the UV sets after the first.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, dvec3};
use lodscope_asset::Semantic;
use lodscope_bake::settings::ErrorMetric;
use lodscope_base::geometry::Triangle;
use lodscope_test_support::*;

fn label() -> Semantic {
    Semantic::Custom("_LABEL".into())
}

/// Two large regions and a small one.
fn region(point: DVec3) -> f64 {
    match point {
        _ if point.normalize().distance(DVec3::Z) < 0.25 => 7.0,
        _ if point.x > 0.1 => 1000.0,
        _ => 2.0,
    }
}

#[test]
fn labels_on_vertices_are_neither_blended_nor_lost() {
    for level in reduced_levels(&asset(lump().with(label(), |corner| [region(corner.position)]).build())) {
        let values = corners(&level, label()).into_flattened();
        assert!(values.iter().all(|value| value.x.fract() == 0.0));
        assert_eq!(BTreeSet::from_iter(values.iter().map(|value| value.x as u32)), BTreeSet::from([2, 7, 1000]));
    }
}

#[test]
fn a_face_keeps_one_label() {
    for level in reduced_levels(&asset(lump().with(label(), |corner| [region(corner.face.centroid())]).build())) {
        let faces = corners(&level, label());
        assert!(faces.iter().all(|[a, b, c]| a == b && b == c));
        assert_eq!(BTreeSet::from_iter(faces.iter().map(|face| face[0].x as u32)), BTreeSet::from([2, 7, 1000]));
    }
}

#[test]
fn a_measured_value_is_still_blended() {
    let source = source(&asset(lump().with(label(), |corner| [corner.position.y]).build()));
    let level = &bake(&source, &ratios(&[0.1])).entries[0].level.asset;
    let known: BTreeSet<_> =
        corners(source.asset(), label()).as_flattened().iter().map(|value| value.x.to_bits()).collect();
    assert!(corners(level, label()).as_flattened().iter().any(|value| !known.contains(&value.x.to_bits())));
}

#[test]
fn a_lightmap_slides_little_and_its_slide_is_in_the_error() {
    // A small chart in an atlas, relaxed so that it is not linear over the floor.
    const SCALE: f64 = 0.1;
    let lightmap = |at: DVec3| {
        let bulge = DVec2::new((TAU * at.x).sin() * (PI * at.y).sin(), (TAU * at.y).sin() * (PI * at.x).sin());
        (at.truncate() + 0.04 * bulge) * SCALE
    };
    for set in [1, 2] {
        let mut floor = grid(40, 40, |u, v| dvec3(u, v, 0.0));
        for tiling in 0..set {
            floor = floor.with(Semantic::Uv(tiling), |corner| (corner.place * 8.0).into());
        }
        let source = source(&asset(floor.with(Semantic::Uv(set), |corner| lightmap(corner.position).into()).build()));
        for quality in QUALITIES {
            let level = bake_at(quality, &source, &ratios(&[0.15])).entries.remove(0).level;
            let faces =
                corners(&level.asset, Semantic::Position).into_iter().zip(corners(&level.asset, Semantic::Uv(set)));
            let slide =
                |(face, uvs)| lightmap(Triangle(face).centroid()).distance(Triangle(uvs).centroid().truncate()) / SCALE;
            let worst = faces.map(slide).fold(0.0, f64::max);
            let error = level.measured().unwrap().error(ErrorMetric::Worst);
            assert!(worst < 0.01 && (0.5 * worst..3.0 * worst).contains(&error), "{quality:?}: {worst}, {error}");
        }
    }
}
