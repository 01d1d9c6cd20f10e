//! Faults are found, counted, and repaired where that is safe.

use glam::{DVec3, dvec3};
use lodscope_asset::Semantic;
use lodscope_bake::Source;
use lodscope_reduce::health::HealthKind;
use lodscope_test_support::*;

fn tally(source: &Source) -> Vec<(HealthKind, usize, usize)> {
    source.findings.iter().map(|finding| (finding.kind, finding.count, finding.repaired)).collect()
}

#[test]
fn a_sound_mesh_has_no_findings() {
    assert_eq!(tally(&source(&asset(lump().with_grid_uvs().build()))), []);
}

#[test]
fn duplicate_degenerate_and_wrongly_wound_faces_are_repaired_without_new_holes() {
    let mut ball = grid(64, 40, globe);
    let [a, b, c] = ball.faces[900];
    let other = ball.faces[1500];
    ball.faces.extend([[b, c, a], other, [a, a, b], [c, c, c], [a, b, b]]);
    for face in [300, 2000, 2001, 3100] {
        ball.faces[face].swap(0, 1);
    }
    let source = Source::new(read_obj(&(obj(&asset(ball.build())) + "v 9 9 9\nv 8 8 8\n"))).unwrap();
    let wanted = [
        (HealthKind::DegenerateFaces, 3, 3),
        (HealthKind::DuplicateFaces, 2, 2),
        (HealthKind::UnusedVertices, 2, 2),
        (HealthKind::InconsistentWinding, 4, 4),
    ];
    assert_eq!(tally(&source), wanted);
    assert_near(source.bounds.radius, 1.0, 1e-6);
    for level in bake(&source, &four_ratios()).levels() {
        assert!(open_edges(&level.asset).is_empty());
        assert!(level.asset.rest_surface().triangles().all(|face| face.normal().dot(face.centroid()) > 0.0));
    }
}

#[test]
fn non_manifold_and_open_edges_are_reported_and_left() {
    let mut ball = grid(64, 40, globe);
    let [a, b, _] = ball.faces[2500];
    ball.faces.push([a, b, a * 1.5]);
    let source = source(&asset(ball.build()));
    assert_eq!(tally(&source), [(HealthKind::NonManifoldEdges, 1, 0), (HealthKind::OpenEdges, 2, 0)]);
    assert!(bake(&source, &four_ratios()).levels().all(|level| open_edges(&level.asset).len() <= 3));
}

#[test]
fn back_to_back_faces_are_kept_and_simplified() {
    let sides = grid(30, 30, hills);
    let mut both = sides.clone().and(sides);
    for face in both.faces[1800..].iter_mut() {
        face.swap(1, 2);
    }
    let both = both.with(Semantic::Uv(0), |corner| corner.position.truncate().into());
    let sheet =
        asset(both.with(Semantic::Normal, |corner| (DVec3::Z * corner.face.normal().z.signum()).into()).build());
    assert!(source(&sheet).findings.iter().all(|finding| finding.repaired == 0));
    for level in reduced_levels(&sheet) {
        for side in [1.0, -1.0] {
            let facing =
                level.rest_surface().triangles().map(|face| (face.area_normal().z * side).max(0.0) / 2.0).sum();
            assert_near(facing, 1.0, 0.03);
        }
    }
}

#[test]
fn a_face_that_differs_in_any_stream_or_opens_in_a_morph_is_not_redundant() {
    let layer = || grid(1, 1, hills);
    let decal = layer().and(layer()).with_grid_uvs().build();
    let mut shifted = decal.clone();
    for vertex in 6..12 {
        shifted.set(1, vertex, &[0.5, vertex as f32]);
    }
    assert!(tally(&source(&asset(decal))).contains(&(HealthKind::DuplicateFaces, 2, 2)));
    assert!(tally(&source(&asset(shifted))).iter().all(|finding| finding.0 != HealthKind::DuplicateFaces));

    let mut lips = layer().and(grid(1, 1, |u, v| dvec3(u, v, 1.0)));
    lips.faces[2] = [DVec3::Z, DVec3::Z, DVec3::ONE];
    let mut lips = lips.with_morph(0, |_| DVec3::ZERO).build();
    lips.set(1, 6, &[0.0, 0.3, 0.0]);
    assert!(tally(&source(&asset(lips))).contains(&(HealthKind::DegenerateFaces, 1, 0)));
}

#[test]
fn a_tile_is_recognised_and_a_dome_is_not() {
    let is_tile =
        |soup: Soup| tally(&source(&asset(soup.build()))).iter().any(|finding| finding.0 == HealthKind::LooksLikeTile);
    assert!(is_tile(grid(20, 20, hills)));
    assert!(!lodscope_reduce::health::is_tile(&lodscope_scene::samples::house().unwrap()), "a gable is no cut");
    assert!(!is_tile(grid(32, 16, |u, v| globe(u, 0.5 + v / 2.0))));
}

#[test]
fn a_ball_with_a_sheet_on_it_is_no_tile_but_ground_with_a_ball_on_it_is() {
    let ball = || grid(24, 16, globe);
    let is_tile = |sheet: &dyn Fn(f64, f64) -> DVec3| {
        let sheet = grid(8, 8, |u, v| sheet(2.4 * u - 1.2, 2.4 * v - 1.2));
        lodscope_reduce::health::is_tile(&asset(ball().and(sheet).build()))
    };
    assert!(!is_tile(&|x, z| dvec3(x, 1.0, z)), "a cloth, which touches it at one vertex");
    assert!(!is_tile(&|z, x| dvec3(x, 1.1, z)), "the same, wound the other way");
    assert!(!is_tile(&|x, y| dvec3(x, y + 2.2, 0.0)), "a sail");
    assert!(is_tile(&|z, x| dvec3(x, -0.8, z)));
}
