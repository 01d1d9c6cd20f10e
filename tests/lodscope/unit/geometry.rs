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
fn a_bvh_agrees_with_trying_every_triangle() {
    let scattered = |i: u32| DVec3::from_array([12.9898, 78.233, 37.719].map(|k| (f64::from(i * i) * k).sin()));
    for count in [1, 5, 64, 333] {
        let points = (0..count * 3).map(|i| scattered(i / 3) + scattered(i + 5000) * 0.2).collect();
        let faces = (0..count).map(|face| [face * 3, face * 3 + 1, face * 3 + 2]).collect();
        let bvh = Bvh::new(Surface { points, faces });
        for point in (9000..9200).map(scattered) {
            let every = bvh.surface().triangles().map(|triangle| triangle.distance_squared(point));
            assert!(
                (0.0..1e-6).contains(&(bvh.nearest(point, 0).distance - every.fold(f64::INFINITY, f64::min).sqrt()))
            );
        }
    }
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
