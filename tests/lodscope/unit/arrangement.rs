use glam::{DVec3, dvec3};
use lodscope_asset::Asset;
use lodscope_asset::arrangement::{alternatives, looks_like_level, prop_set, vehicle};
use lodscope_test_support::{self as support, armed, cube, draft};
use serde_json::json;

/// Boxes, each with its centre and its half sides.
fn boxes(all: impl IntoIterator<Item = (DVec3, DVec3)>) -> Asset {
    let node =
        |(at, half): (DVec3, DVec3)| (json!({ "translation": at }), vec![cube(1, |corner| corner * half).build()]);
    draft(all.into_iter().map(node).collect()).finish().unwrap()
}

fn row(count: u32, pitch: f64) -> impl Iterator<Item = (DVec3, DVec3)> {
    (0..count).map(move |index| (dvec3(f64::from(index % 4), 0.0, f64::from(index / 4)) * pitch, DVec3::ONE))
}

#[test]
fn props_stand_apart_and_parts_touch() {
    assert_eq!(prop_set(&boxes(row(4, 3.0))), Some(4));
    assert_eq!(prop_set(&boxes(row(4, 2.0))), None);
    assert_eq!(prop_set(&boxes(row(1, 3.0))), None);
    assert_eq!(prop_set(&support::vehicle()), None);
}

#[test]
fn a_few_houses_on_a_wide_ground_are_a_level() {
    let ground = (dvec3(0.0, -1.0, 0.0), dvec3(500.0, 0.1, 500.0));
    assert!(looks_like_level(&boxes(row(12, 8.0).chain([ground]))));
    assert!(!looks_like_level(&boxes(row(12, 2.0).chain([ground]))), "they are one building");
    assert!(!looks_like_level(&boxes(row(4, 8.0).chain([ground]))));
}

#[test]
fn things_in_one_place_on_one_joint_are_alternatives() {
    let found = alternatives(&armed(&[("Sword", 0.0), ("Axe", 0.1)]));
    assert_eq!((found.len(), &*found[0].joint, found[0].parts.join(" ")), (1, "Elbow", "Sword Axe".to_owned()));
    assert_eq!(alternatives(&armed(&[("Glove", 0.0), ("Pad", 1.5)])), []);
}

#[test]
fn a_vehicle_has_wheels_and_paint() {
    let found = vehicle(&support::vehicle()).unwrap();
    assert_eq!(
        (found.turning_parts.join(" "), found.paint.as_deref()),
        ("Turret Wheel0 Wheel1 Wheel2 Wheel3".to_owned(), Some("Paint"))
    );
    assert_eq!(vehicle(&support::rocks()), None);
}
