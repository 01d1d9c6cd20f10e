//! The measures of distance and of visibility, on shapes of a few triangles whose answers are worked out by hand.

use glam::{DVec2, DVec3, Vec3, dvec3, vec3, vec4};
use lodscope_asset::{Asset, Semantic};
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::{Bvh, Surface, Triangle, WideVec3};
use lodscope_measure::{
    ConnectedSurface, Exposure, Faces, Gauge, Occluders, SubTriangle, Ties, UnseenUvSets, Visibility, directed,
    even_weights, faces_beyond, hausdorff, statistics, uncovered,
};
use lodscope_test_support::*;
use serde_json::json;

fn surface(points: &[[f64; 3]], faces: &[[u32; 3]]) -> Surface {
    Surface { points: points.iter().map(|&point| point.into()).collect(), faces: faces.to_vec() }
}

/// The unit square at a height. Face 0 lies below its diagonal, and face 1 above it.
fn square(z: f64) -> Surface {
    surface(&[[0.0, 0.0, z], [1.0, 0.0, z], [1.0, 1.0, z], [0.0, 1.0, z]], &[[0, 1, 2], [0, 2, 3]])
}

/// Four faces from the unit square's edges to a point over its middle.
fn tent(height: f64) -> Surface {
    let mut tent = square(0.0);
    tent.points.push(dvec3(0.5, 0.5, height));
    Surface { faces: vec![[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]], ..tent }
}

fn all_of(bvh: &Bvh) -> Faces<'_> {
    Faces { bvh, faces: bvh.faces_by_place() }
}

fn connected(surface: Surface) -> ConnectedSurface {
    let faces = surface.faces.clone();
    ConnectedSurface::new(Bvh::new(surface), &faces)
}

/// Checks that the measured bounds contain `truth` and are within 2% of it. Returns the worst point.
#[track_caller]
fn assert_distance(a: Surface, b: Surface, truth: f64) -> DVec3 {
    let found = to_completion(|task| hausdorff(&Bvh::new(a), &Bvh::new(b), task));
    assert!(truth * 0.98 <= found.lower && found.lower <= truth, "{found:?} for {truth}");
    assert!(truth <= found.upper && found.upper <= truth * 1.02, "{found:?} for {truth}");
    found.worst_at
}

#[test]
fn a_tent_is_as_far_from_its_floor_as_its_peak_is_high() {
    assert_eq!(assert_distance(square(0.0), tent(0.3), 0.3), dvec3(0.5, 0.5, 0.3));
}

#[test]
fn a_missing_half_counts_whichever_surface_lacks_it() {
    let half = || Surface { faces: vec![[0, 1, 2]], ..square(0.0) };
    for (a, b) in [(square(0.0), half()), (half(), square(0.0))] {
        assert_eq!(assert_distance(a, b, 0.5f64.sqrt()), DVec3::Y);
    }
}

#[test]
fn the_two_ways_to_cut_a_twisted_quad_are_farthest_apart_between_their_vertices() {
    // The surfaces are the two halves of a regular tetrahedron whose edge is 2√2. The middle of each one's diagonal is
    // half the tetrahedron's height, 2/√3, from the other's two faces.
    let corners = [[1.0, 1.0, 1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0], [1.0, -1.0, -1.0]];
    let [ridge, valley] = [[[0, 1, 2], [0, 2, 3]], [[0, 1, 3], [1, 2, 3]]].map(|faces| surface(&corners, &faces));
    let worst_at = assert_distance(ridge, valley, 2.0 / 3f64.sqrt());
    assert!(worst_at.abs().distance(DVec3::Z) < 0.1, "{worst_at}");
}

#[test]
fn the_mean_distance_of_a_tent_is_a_third_of_its_height() {
    // A pyramid's height has a mean of h/3 and a mean square of h²/6, and 1% of its floor lies under more than 0.9 h.
    let height = 1e-3;
    let found = statistics(&Bvh::new(square(0.0)), &Bvh::new(tent(height)));
    assert_near(found.mean, height / 3.0, 0.005);
    assert_near(found.rms, height / 6f64.sqrt(), 0.005);
    assert_near(found.p99, height * 0.9, 0.005);
}

#[test]
fn samples_fill_a_triangle_evenly() {
    let weights: Vec<_> = (0..4000).map(even_weights).collect();
    assert!(weights.iter().all(|sample| sample.min_element() >= 0.0 && (sample.element_sum() - 1.0).abs() < 1e-12));
    // The part nearer to a corner than half way is a quarter of the area.
    for corner in 0..3 {
        assert_near(weights.iter().filter(|sample| sample[corner] > 0.5).count() as f64, 1000.0, 0.02);
    }
}

#[test]
fn a_gauge_passes_a_triangle_only_within_the_limit_and_finds_its_farthest_point() {
    let floor = Bvh::new(square(0.0));
    let ramp = Triangle([dvec3(0.1, 0.1, 0.0), dvec3(0.9, 0.1, 0.0), dvec3(0.2, 0.8, 0.2)]);
    let mut gauge = Gauge::new(&floor);
    assert_eq!([0.21, 0.19].map(|limit| gauge.is_within(ramp, limit)), [true, false]);
    assert_eq!(gauge.farthest_over(ramp, 0.21, 0.018), None);
    let [farthest, nearest] = gauge.farthest_over(ramp, 0.1, 0.018).unwrap();
    assert!(farthest.distance(ramp.0[2]) < 0.02 && nearest.distance(farthest.with_z(0.0)) < 1e-9, "{farthest}");
}

#[test]
fn only_the_face_with_a_lifted_corner_strays() {
    let mut curled = square(0.0);
    curled.points[3].z = 0.2;
    assert_eq!(uncovered(&curled, &connected(square(0.0)), 0.1), [1]);
    let [curled, flat] = [curled, square(0.0)].map(Bvh::new);
    let (strays, bound) = to_completion(|task| faces_beyond(all_of(&curled), &flat, 0.1, task));
    assert!(
        !strays.is_empty() && strays.iter().all(|&face| face == 1) && (0.1..0.102).contains(&bound),
        "{strays:?} {bound}"
    );
}

#[test]
fn a_triangle_is_cut_where_the_faces_below_it_change_their_label() {
    // The triangle lies over both halves of the square, with half its area of 0.32 over each.
    let from = surface(&[[0.1, 0.1, 0.001], [0.9, 0.1, 0.001], [0.1, 0.9, 0.001]], &[[0, 1, 2]]);
    let to = connected(square(0.0));
    let found = to_completion(|task| directed((vec![SubTriangle::Face(0)], &from), &to, 0.0, Some, task));
    assert!((0.001..0.00109).contains(&found.upper), "{}", found.upper);
    assert_eq!(found.landed.len(), 2);
    for (_, pieces) in &found.landed {
        assert_near(pieces.iter().map(|piece| piece.triangle(&from).area()).sum(), 0.16, 0.01);
    }
}

#[test]
fn ties_hold_while_two_surfaces_move_together_and_break_where_they_part() {
    let [upper, lower] = [square(0.1), square(0.0)].map(Bvh::new);
    let ties = to_completion(|task| Ties::new(all_of(&upper), &lower, 0.11, task));
    // At rest, turned together, with one corner lifted, and at rest with a closer limit.
    let posed = |bvh: &Bvh, lift: f32| {
        let poses = |(index, at): (usize, &DVec3)| {
            let at = at.as_vec3();
            WideVec3::new([at, vec3(at.z + 0.5, at.x, at.y), at + Vec3::Z * lift * f32::from(index == 1), at])
        };
        Vec::from_iter(bvh.surface().points.iter().enumerate().map(poses))
    };
    let mut loose = ties.loose_faces([&posed(&upper, 0.2), &posed(&lower, 0.0)], vec4(0.11, 0.11, 0.11, 0.09));
    loose[3].sort_unstable();
    loose.iter_mut().for_each(Vec::dedup);
    assert_eq!(loose, [vec![], vec![], vec![0], vec![0, 1]]);
}

#[test]
fn a_slide_in_a_lightmap_is_the_length_of_surface_that_it_spans() {
    // The floor is 2 wide and takes half the map, so a hundredth of the map is 0.04.
    let floor = |shift: DVec2| {
        let floor = grid(1, 1, |u, v| dvec3(2.0 * u, 2.0 * v, 0.0)).with_grid_uvs();
        asset(floor.with(Semantic::Uv(1), |corner| (corner.place * 0.5 + shift).into()).build())
    };
    let sets = UnseenUvSets::new(&floor(DVec2::ZERO));
    assert!(sets.slide(&floor(DVec2::ZERO), 1..=1) < 1e-9);
    assert_near(sets.slide(&floor(DVec2::X * 0.01), 1..=1), 0.04, 1e-4);
}

#[test]
fn a_surface_too_large_to_keep_its_packs_has_the_same_distances_and_hits() {
    // A sloping square of 405,000 faces, which is the same surface as one of two faces.
    let slope = |cells| Bvh::new(asset(grid(cells, cells, |u, v| dvec3(u, v, u / 2.0)).build()).rest_surface());
    let [small, large] = [slope(1), slope(450)];
    assert_eq!(large.surface().faces.len(), 405_000);
    for (x, y) in [(0.13, 0.71), (0.52, 0.09), (0.94, 0.37), (1.5, 0.5), (-0.2, -0.3)] {
        let point = dvec3(x, y, 1.0);
        assert_near(large.nearest(point, 0).distance, small.nearest(point, 0).distance, 1e-5);
        let height = large.hit(point, DVec3::NEG_Z).map(|hit| hit.z);
        assert_eq!(height.is_some(), (0.0..1.0).contains(&x));
        assert_near(height.unwrap_or(x / 2.0), x / 2.0, 1e-5);
    }
}

fn exposures(asset: &Asset) -> Vec<Exposure> {
    let bvh = Bvh::new(asset.rest_surface());
    let found = to_completion(|task| Visibility::new(asset, &bvh, std::iter::empty(), &Occluders::default(), task));
    found.faces().to_vec()
}

#[test]
fn a_box_in_a_box_is_hidden_in_one_node_and_only_covered_in_two() {
    let [outer, inner] = [1.0, 0.5].map(|size| cube(1, |at| at * size).build());
    let together = draft(vec![(json!({}), vec![outer.clone(), inner.clone()])]);
    let apart = draft(vec![(json!({}), vec![outer]), (json!({}), vec![inner])]);
    for (scene, inside) in [(together, Exposure::Hidden), (apart, Exposure::Covered)] {
        assert_eq!(exposures(&scene.finish().unwrap()), [[Exposure::Seen(1.0); 12], [inside; 12]].concat());
    }
}

#[test]
fn a_lid_takes_its_view_factor_from_the_light_of_a_floor() {
    // Between parallel squares that are one side apart, the view factor is 0.1998.
    let [floor, lid] = [0.0, 1.0].map(|z| grid(6, 6, |u, v| dvec3(u, v, z)));
    let found = exposures(&asset(floor.and(lid).build()));
    let share = |exposure: &Exposure| if let Exposure::Seen(share) = *exposure { f64::from(share) } else { 0.0 };
    assert_near(found[..72].iter().map(share).sum::<f64>() / 72.0, 0.8, 0.06);
    assert_eq!(found[72..], [Exposure::Seen(1.0); 72]);
}
