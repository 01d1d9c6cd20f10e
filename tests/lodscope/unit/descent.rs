//! The descent on meshes of a few vertices, where the right answer can be worked out on paper.

use glam::{DVec3, Vec3, dvec3};
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_base::geometry::Triangle;
use lodscope_base::random::random;
use lodscope_reduce::simplify::descent::error::FaceError;
use lodscope_reduce::simplify::descent::landing::{FlatFace, LANES, SampleLanes};
use lodscope_reduce::simplify::descent::quadric::Quadric;
use lodscope_reduce::simplify::descent::queue::BucketQueue;
use lodscope_test_support::*;

fn reduced(soup: Soup, triangles: usize) -> Asset {
    let levels = vec![Target::Triangles(triangles).into()];
    let settings = BakeSettings { levels, min_triangles: 1, lock_border: Some(false), ..BakeSettings::default() };
    only_level(&source(&asset(soup.build())), &settings).asset.clone()
}

#[track_caller]
fn assert_points(asset: &Asset, wanted: &[[f64; 3]]) {
    let points = corners(asset, Semantic::Position).into_flattened();
    let is_among = |point: DVec3, others: &[DVec3]| others.iter().any(|other| other.distance(point) < 1e-5);
    let wanted: Vec<_> = wanted.iter().map(|&point| point.into()).collect();
    assert!(
        points.iter().all(|&point| is_among(point, &wanted)) && wanted.iter().all(|&point| is_among(point, &points)),
        "{points:?}"
    );
}

#[test]
fn a_flat_square_keeps_its_four_corners() {
    let level = reduced(grid(2, 2, |u, v| dvec3(u, v, 0.0)), 2);
    assert_points(&level, &[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]]);
}

#[test]
fn a_roof_keeps_its_ridge() {
    let level = reduced(grid(4, 2, |u, v| dvec3(u, v, 0.5 - (u - 0.5).abs())), 4);
    let eaves = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];
    assert_points(&level, &[&eaves[..], &[[0.5, 0.0, 0.5], [0.5, 1.0, 0.5]]].concat());
}

#[test]
fn a_box_becomes_its_twelve_faces_and_stays_closed() {
    let level = reduced(cube(2, |at| at), 12);
    assert_eq!(level.counts().triangles, 12);
    assert!(open_edges(&level).is_empty());
    assert_near(level.area(), 24.0, 1e-5);
}

#[test]
fn of_two_dents_the_shallower_goes_first() {
    let depth = |u: f64, v: f64| {
        [(0.25, 0.02), (0.75, 0.2)].iter().find(|bump| (bump.0, 0.5) == (u, v)).map_or(0.0, |bump| bump.1)
    };
    let level = reduced(grid(4, 2, |u, v| dvec3(2.0 * u, v, depth(u, v))), 10);
    assert_near(level.rest_surface().aabb().max.z, 0.2, 0.1);
}

#[test]
fn uvs_that_are_linear_stay_exact() {
    let level = reduced(grid(3, 3, |u, v| dvec3(u, v, 0.0)).with_grid_uvs(), 2);
    let [positions, uvs] =
        [Semantic::Position, Semantic::Uv(0)].map(|semantic| corners(&level, semantic).into_flattened());
    assert!(positions.iter().zip(&uvs).all(|(position, uv)| position.distance(*uv) < 1e-5), "{positions:?} {uvs:?}");
}

#[test]
fn a_normal_is_fitted_to_its_faces_and_not_read_at_its_vertex() {
    let tilted_at_origin =
        |corner: Corner| if corner.position == DVec3::ZERO { [0.6, 0.0, 0.8] } else { [0.0, 0.0, 1.0] };
    let level = reduced(grid(6, 6, |u, v| dvec3(u, v, 0.0)).with(Semantic::Normal, tilted_at_origin), 2);
    let normals = corners(&level, Semantic::Normal).into_flattened();
    assert!(normals.iter().all(|normal| normal.x.abs() < 0.2), "{normals:?}");
}

#[test]
fn a_quadric_finds_where_three_planes_meet() {
    let corner = dvec3(1.0, 2.0, 3.0);
    let quadric =
        DVec3::AXES.iter().fold(Quadric::default(), |sum, &axis| sum.plus(&Quadric::of_plane(corner, axis, 1.0)));
    assert!(quadric.minimum(DVec3::ZERO).distance(corner) < 2e-3);
    assert_near(quadric.rms(corner + DVec3::ONE), 1.0, 1e-9);
}

#[test]
fn a_sample_lands_on_the_nearest_point_of_the_nearest_face_even_of_one_with_no_area() {
    for seed in 0..300u64 {
        let point = |key: u64| DVec3::from([0, 1, 2].map(|axis| random(seed * 1000 + key * 3 + axis))).as_vec3();
        let [a, b, c] = [0, 1, 2].map(point);
        let odd = [[a, b, c], [a, b, a.lerp(b, 1.5)], [a, a, c], [a, a, a], [a, b, b]][seed as usize % 5];
        let faces = [odd, [3, 4, 5].map(point)];
        let mut lanes = SampleLanes::default();
        (0..LANES).for_each(|lane| lanes.set(lane, [point(10 + lane as u64), Vec3::ZERO], 0, 0.0));
        let landings = lanes.land_on(&faces.map(|corners| FlatFace::new(corners, Vec3::ZERO, 0)), 0.0);
        let triangles = faces.map(|corners| Triangle(corners.map(|corner| corner.as_dvec3())));
        for lane in 0..LANES {
            let (sample, landing) = (point(10 + lane as u64).as_dvec3(), landings.of_lane(lane));
            let nearest = triangles[0].distance_squared(sample).min(triangles[1].distance_squared(sample)).sqrt();
            let landed = triangles[landing.face].at(landing.weights.as_dvec3());
            for found in [f64::from(landing.distance_squared.sqrt()), landed.distance(sample)] {
                assert!((found - nearest).abs() < 1e-4, "seed {seed}: {found} for {nearest}");
            }
        }
    }
}

#[test]
fn a_sample_passes_a_nearer_face_for_one_on_its_side_of_a_wall_or_a_seam() {
    let at_height = |z: f32| [Vec3::ZERO, Vec3::X, Vec3::Y].map(|corner| corner + Vec3::Z * z);
    let faces = [FlatFace::new(at_height(0.1), Vec3::NEG_Z, 1), FlatFace::new(at_height(0.2), Vec3::Z, 2)];
    let mut lanes = SampleLanes::default();
    let cases = [(Vec3::NEG_Z, 1, 1.0), (Vec3::Z, 1, 0.0), (Vec3::X, 2, 1.0), (Vec3::X, 2, 0.01)];
    for (lane, (facing, chart, chart_loss)) in cases.into_iter().enumerate() {
        lanes.set(lane, [Vec3::new(0.2, 0.2, 0.0), facing], chart, chart_loss);
    }
    let landings = lanes.land_on(&faces, 1.0);
    assert_eq!([0, 1, 2, 3].map(|lane| landings.of_lane(lane).face), [0, 1, 1, 0]);
    assert_near(f64::from(landings.of_lane(1).nearest_squared), 0.01, 1e-5);
}

#[test]
fn a_cost_is_at_least_the_worst_distance_and_falls_with_the_triangles_saved() {
    let none = FaceError::default();
    assert_eq!(FaceError { worst_squared: 0.25, ..none }.cost(&none, 2), 0.5);
    let [few, many] = [2, 8].map(|saved| FaceError { color: 1e-4, ..none }.cost(&none, saved));
    assert_near(f64::from(few / many), 2.0, 1e-3);
}

#[test]
fn the_queue_gives_out_the_cheapest_bucket_first_and_never_what_is_barred() {
    let mut queue = BucketQueue::default();
    for (cost, item) in [(2.0, Vec3::X), (f32::INFINITY, Vec3::ZERO), (1.01, Vec3::Y), (1.0, Vec3::Z)] {
        queue.push(cost, item);
    }
    let buckets: Vec<_> = std::iter::from_fn(|| queue.next_cost().map(|_| queue.take())).collect();
    assert_eq!(buckets, [vec![Vec3::Y, Vec3::Z], vec![Vec3::X]]);
}
