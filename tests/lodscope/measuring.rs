//! The certified distance, against answers that can be worked out by hand.

use glam::{DVec3, dvec3};
use lodscope_base::cancel::{Cancelled, Task, to_completion};
use lodscope_base::geometry::Bvh;
use lodscope_measure::{hausdorff, statistics};
use lodscope_test_support::*;

fn bvh(soup: Soup) -> Bvh {
    Bvh::new(asset(soup.build()).rest_surface())
}

fn square(cells: u32) -> Soup {
    grid(cells, cells, |u, v| dvec3(u, v, 0.0))
}

#[track_caller]
fn assert_distance(a: &Bvh, b: &Bvh, truth: f64) {
    for (from, to) in [(a, b), (b, a)] {
        let found = to_completion(|task| hausdorff(from, to, task));
        assert!(found.lower <= truth + 1e-7 && truth <= found.upper, "{found:?} does not hold {truth}");
        assert!(found.upper <= (truth * 1.02).max(1e-4 * a.aabb().diagonal()), "{found:?} is loose about {truth}");
    }
}

#[test]
fn parallel_sheets_are_their_gap_apart() {
    let low = bvh(square(7));
    let high = bvh(square(11).moved(|point| point + DVec3::Z * 0.25));
    assert_distance(&low, &high, 0.25);
    let found = statistics(&low, &high);
    for figure in [found.mean, found.rms, found.p99] {
        assert_near(figure, 0.25, 1e-9);
    }
}

#[test]
fn one_surface_cut_two_ways_is_no_distance_from_itself() {
    assert_distance(&bvh(square(97)), &bvh(square(3)), 0.0);
}

#[test]
fn the_worst_point_is_found_where_there_is_no_vertex() {
    // Every vertex of each surface lies on the other. Only the middle of the hole is off: 0.1 from its edge.
    let mut holed = square(5);
    holed
        .faces
        .retain(|face| !face.iter().all(|point| (0.19..0.41).contains(&point.x) && (0.59..0.81).contains(&point.y)));
    assert_distance(&bvh(square(1)), &bvh(holed), 0.1);
}

#[test]
fn a_thin_spike_counts_in_full_though_it_has_no_area_to_speak_of() {
    let mut spiked = square(4);
    spiked.faces.push([dvec3(0.5, 0.5, 0.0), dvec3(0.5001, 0.5, 0.0), dvec3(0.5, 0.5, 3.0)]);
    assert_distance(&bvh(square(2)), &bvh(spiked), 3.0);
}

#[test]
fn statistics_weigh_by_area() {
    // The gap grows evenly from 0 to 0.01, over faces that are much smaller at its narrow end.
    let tilted = grid(30, 30, |u, v| dvec3(u * u, v, 0.01 * u * u));
    let found = statistics(&bvh(square(1)), &bvh(tilted));
    assert_near(found.mean, 0.005, 0.01);
    assert_near(found.rms, 0.01 / 3f64.sqrt(), 0.01);
    assert_near(found.p99, 0.0099, 0.01);
}

#[test]
fn cancelled_work_gives_no_result() {
    let task = Task::default();
    task.cancel();
    assert_eq!(hausdorff(&bvh(square(2)), &bvh(square(3)), &task), Err(Cancelled));
    assert!(lodscope_bake::bake(&source(&asset(lump().build())), &four_ratios(), QUALITIES[1], &task).is_err());
}
