use glam::{DVec3, dvec3};
use lodscope_base::geometry::{Bvh, Neighbours, Surface, Triangle};

#[test]
fn distances_to_the_face_an_edge_and_a_corner() {
    let triangle = Triangle([DVec3::ZERO, DVec3::X * 2.0, DVec3::Y * 2.0]);
    assert_eq!(triangle.distance_squared(dvec3(0.5, 0.5, 3.0)), 9.0);
    assert_eq!(triangle.distance_squared(dvec3(2.0, 2.0, 0.0)), 2.0);
    assert_eq!(triangle.distance_squared(dvec3(-3.0, -4.0, 0.0)), 25.0);
}

#[test]
fn a_triangle_with_no_area_is_a_segment_or_a_point() {
    assert_eq!(Triangle([DVec3::ZERO, DVec3::X * 2.0, DVec3::X]).distance_squared(dvec3(1.5, 2.0, 0.0)), 4.0);
    assert_eq!(Triangle([DVec3::X; 3]).distance_squared(DVec3::ZERO), 1.0);
}

#[test]
fn faces_meet_across_a_seam_unless_they_are_wound_against_each_other() {
    let points = vec![DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Y, DVec3::X, DVec3::ONE];
    let of = |second| Neighbours::by_position(&Surface { points: points.clone(), faces: vec![[0, 1, 2], second] }).0;
    assert_eq!(of([3, 4, 5]), [[0, 1, 0], [0, 1, 1]]);
    assert_eq!(of([4, 3, 5]), [[0; 3], [1; 3]]);
}

#[test]
fn a_bvh_agrees_with_trying_every_triangle_in_any_pose() {
    let scattered = |i: u32| DVec3::from_array([12.9898, 78.233, 37.719].map(|k| (f64::from(i * i) * k).sin()));
    for count in [1, 5, 64, 333] {
        let surface = |point: &dyn Fn(u32) -> DVec3| Surface {
            points: (0..count * 3).map(point).collect(),
            faces: (0..count).map(|face| [face * 3, face * 3 + 1, face * 3 + 2]).collect(),
        };
        let apart = surface(&|i| scattered(i / 3) + scattered(i + 5000) * 0.2);
        // A tree keeps only one of many copies of a face, and a pose may pull them apart.
        let copies = Bvh::new(surface(&|i| scattered(i % 3)));
        for bvh in [Bvh::new(apart.clone()), copies.reposed(apart.clone()), copies.reposed_lightly(apart), copies] {
            for point in (9000..9200).map(scattered) {
                let every = bvh.surface().triangles().map(|triangle| triangle.distance_squared(point));
                let excess = bvh.nearest(point, 0).distance - every.fold(f64::INFINITY, f64::min).sqrt();
                assert!((0.0..1e-6).contains(&excess), "{excess}");
            }
        }
    }
}

#[test]
fn a_search_settles_for_an_allowed_face_close_beneath_the_point_and_otherwise_finds_the_nearest() {
    // Eight floors, a unit apart. The search starts among the lowest four.
    let floor = |height: u32| [DVec3::ZERO, DVec3::X, DVec3::Z].map(|corner| corner + DVec3::Y * f64::from(height));
    let faces = (0..8).map(|face| [face * 3, face * 3 + 1, face * 3 + 2]).collect();
    let bvh = Bvh::new(Surface { points: (0..8).flat_map(floor).collect(), faces });
    let found = |point: DVec3, enough_below: f64, banned: u32| {
        bvh.below_where(point, 0, [enough_below, 10.0], |face| face != banned).map(|found| found.face)
    };
    let [over, beside] = [0.2, -0.2].map(|across| dvec3(across, 3.9, 0.2));
    assert_eq!(
        [found(over, 1.0, 7), found(over, 0.5, 7), found(over, 1.0, 3), found(beside, 1.0, 7)],
        [3, 4, 4, 4].map(Some)
    );
}

#[test]
fn edges_are_in_order_and_the_open_ones_are_found_without_the_rest() {
    use lodscope_base::geometry::Edges;
    for seed in 0..200 {
        let mut dice = lodscope_test_support::Dice::new(seed);
        let (points, spread) = (3 + dice.below(9), 1 + dice.below(40) as u32);
        let faces = Vec::from_iter((0..dice.below(30)).map(|_| [(); 3].map(|()| dice.below(points) as u32 * spread)));
        let edges = Edges::new(faces.iter().copied());
        let keys = Vec::from_iter(edges.iter().flatten().map(|side| (side.ends(), side.face, side.corner)));
        assert!(keys.len() == 3 * faces.len() && keys.is_sorted(), "{seed}");
        assert_eq!(Edges::open_of(&faces, points * spread as usize), Vec::from_iter(edges.open()), "{seed}");
    }
}
