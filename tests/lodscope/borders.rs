//! What touches stays touching: the parts of one asset, and a tile and its neighbours.

use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Node, Property, Semantic, Skin};
use lodscope_bake::settings::BakeSettings;
use lodscope_base::geometry::{Bvh, Triangle};
use lodscope_test_support::*;
use serde_json::json;

fn rough(x: f64, y: f64) -> DVec3 {
    hills(x, y) + DVec3::Z * 0.02 * (23.0 * y + x).sin()
}

fn one_mesh(asset: &Asset, mesh: usize) -> Asset {
    let mut meshes = asset.meshes().to_vec();
    meshes[1 - mesh].clear_geometry();
    asset.with_meshes(meshes)
}

/// The widest gap between the first mesh's border, where `is_at_join` holds, and the second mesh.
fn gap(asset: &Asset, is_at_join: impl Fn(DVec3) -> bool) -> f64 {
    let other = Bvh::new(one_mesh(asset, 1).rest_surface());
    let edges = open_edges(&one_mesh(asset, 0)).into_iter().filter(|ends| ends.iter().all(|&end| is_at_join(end)));
    let points = edges.flat_map(|[a, b]| (0..=8).map(move |step| a.lerp(b, f64::from(step) / 8.0)));
    points.map(|point| other.nearest(point, 0).distance).reduce(f64::max).unwrap()
}

#[track_caller]
fn assert_stays_sealed(asset: &Asset, is_at_join: fn(DVec3) -> bool) {
    let allowed = 3.0 * gap(asset, is_at_join) + 3e-5;
    let source = source(asset);
    let unlocked = BakeSettings { lock_border: Some(false), ..ratios(&[0.25, 0.05]) };
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &unlocked);
        assert_eq!(chain.entries.len(), 2);
        for level in chain.levels() {
            let found = gap(&level.asset, is_at_join);
            assert!(found <= allowed, "{quality:?}: {found} against {allowed}");
        }
    }
}

fn chunks(west: Soup, east: Soup) -> AssetBuilder {
    draft(vec![(json!({}), vec![west.build()]), (json!({}), vec![east.build()])])
}

fn is_between_chunks(point: DVec3) -> bool {
    (point.x - 1.0).abs() < 0.01
}

#[test]
fn chunks_that_were_quantised_apart_stay_sealed() {
    let chunk = |x: f64, steps: f64| grid(24, 24, |u, v| (rough(x + u, v) * steps).round() / steps);
    assert_stays_sealed(&chunks(chunk(0.0, 8191.0), chunk(1.0, 5003.0)).finish().unwrap(), is_between_chunks);
}

#[test]
fn chunks_of_two_resolutions_stay_sealed() {
    let east = grid(16, 16, |u, v| rough(1.0 + u, v));
    let on_east_edge = |v: f64| {
        let row = (v * 16.0).floor();
        rough(1.0, row / 16.0).lerp(rough(1.0, (row + 1.0) / 16.0), v * 16.0 - row)
    };
    let west = grid(32, 32, |u, v| if u == 1.0 { on_east_edge(v) } else { rough(u, v) });
    assert_stays_sealed(&chunks(west, east).finish().unwrap(), is_between_chunks);
}

#[test]
fn parts_that_a_clip_moves_apart_are_sealed_at_rest() {
    let mut scene = chunks(grid(24, 24, rough), grid(24, 24, |u, v| rough(1.0 + u, v)));
    scene.add_animation(clip(vec![(1, Property::Translation, Array::from_rows([[0.0; 3], [0.0, 0.0, 1.0]]))]));
    assert_stays_sealed(&scene.finish().unwrap(), is_between_chunks);
}

#[test]
fn parts_on_two_skeletons_stay_sealed() {
    let lower = arm(DVec3::ZERO);
    let mut scene = AssetBuilder::from(&lower);
    let shoulder = scene.add_node(None, node(json!({ "translation": [0, 4, 0] })));
    let elbow = scene.add_node(Some(shoulder), node(json!({ "translation": [0, 2, 0] })));
    let mut skin: Skin = lower.scene().skins[0].clone();
    skin.joints[0].node = shoulder;
    skin.joints[1].node = elbow;
    let upper = Node {
        skin: Some(scene.add_skin(skin)),
        mesh: Some(scene.add_mesh(lower.meshes()[0].clone())),
        ..Node::default()
    };
    scene.add_node(None, upper);
    assert_stays_sealed(&scene.finish().unwrap(), |point| (point.y - 4.0).abs() < 0.01);
}

#[test]
fn closed_lips_are_sealed_at_rest_and_still_open() {
    let jaw = |corner: Corner| [if corner.face.centroid().x > 1.0 { 0.5 } else { 0.0 }, 0.0, 0.0];
    let mut face = grid(48, 24, |u, v| rough(2.0 * u, v)).with(Semantic::Position, jaw).build().streams().to_vec();
    face[1].morph_target = Some(0);
    let soup = grid(48, 24, |u, v| rough(2.0 * u, v)).build();
    let source = source(&asset(soup.with_geometry(soup.indices().to_vec(), face).unwrap()));
    for quality in QUALITIES {
        let level = bake_at(quality, &source, &ratios(&[0.1])).entries.remove(0).level;
        assert!(!open_edges(&level.asset).iter().any(|ends| ends.iter().all(|&end| is_between_chunks(end))));
        assert!(level.measured().unwrap().posed_error.unwrap() < 0.05);
    }
}

#[test]
fn tiles_and_modular_pieces_keep_their_borders_by_default() {
    let hexagon = grid(48, 12, |u, v| {
        let [from, to] = [0.0, 1.0].map(|step| DVec3::X.rotate_z(((u * 6.0).floor() + step) * TAU / 6.0));
        let at = from.lerp(to, (u * 6.0).fract()) * (1.0 - v);
        hills(at.x, at.y)
    });
    let pipe = grid(24, 24, |u, v| DVec3::X.rotate_y(u * TAU) * (1.0 + 0.1 * (7.0 * v).sin()) + DVec3::Y * 3.0 * v);
    let wall = grid(30, 20, |u, v| hills(3.0 * u, v).rotate_y(TAU / 8.0));
    for piece in [grid(24, 24, rough), hexagon, pipe, wall].map(|soup| asset(soup.build())) {
        let source = source(&piece);
        for quality in QUALITIES {
            let level = bake_at(quality, &source, &ratios(&[0.2])).entries.remove(0).level;
            assert_eq!(open_edges(&level.asset), open_edges(&piece));
        }
        let freed = bake(&source, &BakeSettings { lock_border: Some(false), ..ratios(&[0.1]) });
        assert!(open_edges(&freed.entries[0].level.asset).len() < open_edges(&piece).len());
    }
    let disc = grid(400, 4, |u, v| DVec3::X.rotate_z(u * TAU) * (1.0 - v));
    let trunk = grid(24, 4, |u, v| DVec3::X.rotate_y(u * TAU) + DVec3::Y * 3.0 * v);
    let topiary = asset(trunk.and(grid(24, 12, |u, v| globe(u, v) * 1.5 + DVec3::Y * 3.5)).build());
    for other in [asset(disc.build()), asset(tree().build()), arm(DVec3::ZERO), topiary, super::card_clouds::shrub()] {
        assert!(!source(&other).is_tile());
    }
}

#[test]
fn a_bake_says_that_it_has_locked_a_tile() {
    let folder = Folder::new();
    folder.write("tile.glb", glb(&asset(grid(20, 20, hills).build())));
    let says_so = |flags: &str| {
        folder.report(&format!("bake tile.glb {flags}"))["assets"][0]["warnings"]
            .to_string()
            .contains("border is locked")
    };
    assert!(says_so("--ratios 0.3"));
    assert!(!says_so("--lock-border=false"));
}

#[test]
fn no_face_of_a_height_field_points_down() {
    let ground = |x: f64, y: f64| {
        dvec3(x, y, (0.08 * (8.0 * x).sin() * (9.0 * y).cos() + 0.02 * (29.0 * x - 19.0 * y).sin()).max(0.0))
    };
    let source = source(&asset(grid(56, 56, ground).build()));
    for (quality, lock_border) in QUALITIES.into_iter().flat_map(|quality| [(quality, None), (quality, Some(false))]) {
        for level in bake_at(quality, &source, &BakeSettings { lock_border, ..four_ratios() }).levels() {
            for face in corners(&level.asset, Semantic::Position).into_iter().map(Triangle) {
                assert!(face.normal().z > -1e-6 && face.area() > 1e-8, "{quality:?}: {face:?}");
            }
        }
    }
}

#[test]
fn a_t_junction_within_one_mesh_stays_sealed() {
    let on_east_edge = |v: f64| {
        let row = (v * 16.0).floor();
        rough(1.0, row / 16.0).lerp(rough(1.0, (row + 1.0) / 16.0), v * 16.0 - row)
    };
    let west = grid(32, 32, |u, v| if u == 1.0 { on_east_edge(v) } else { rough(u, v) }).material(0);
    let east = grid(16, 16, |u, v| rough(1.0 + u, v)).material(1);
    let source = source(&draft(vec![(json!({}), vec![west.build(), east.build()])]).finish().unwrap());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &BakeSettings { lock_border: Some(false), ..ratios(&[0.2]) });
        let [west, east] = chain.entries[0].level.asset.meshes()[0].primitives.clone().try_into().unwrap();
        let parted = draft(vec![(json!({}), vec![west]), (json!({}), vec![east])]).finish().unwrap();
        assert!(gap(&parted, is_between_chunks) < 3e-5, "{quality:?}");
    }
}

#[test]
fn copies_of_a_mesh_that_meet_across_a_hairline_stay_sealed() {
    let wavy = |u: f64, v: f64| dvec3(u, v, 0.03 * (u * TAU).sin() * (9.0 * v).cos() + 0.02 * (23.0 * v).sin());
    let mut scene = draft(vec![(json!({}), vec![grid(24, 24, wavy).build()])]);
    scene.add_node(None, node(json!({ "mesh": 0, "translation": [1.0001, 0, 0] })));
    let source = source(&scene.finish().unwrap());
    for quality in QUALITIES {
        let chain = bake_at(quality, &source, &BakeSettings { lock_border: Some(false), ..ratios(&[0.2]) });
        let copy = &chain.entries[0].level.asset.meshes()[0].primitives;
        let parted = draft(vec![(json!({}), copy.clone()), (json!({ "translation": [1.0001, 0, 0] }), copy.clone())]);
        assert!(gap(&parted.finish().unwrap(), is_between_chunks) < 3e-4, "{quality:?}");
    }
}
