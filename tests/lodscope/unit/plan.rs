//! The plan, on tables of numbers.

use lodscope_asset::Counts;
use lodscope_bake::plan::{
    Point, allowed_texture_bytes, cheapest_at, mean_cost, over_memory, plan, plan_within_memory, saves_enough,
};
use lodscope_bake::settings::Technique;
use lodscope_test_support::Dice;

fn source(triangles: usize, draw_calls: usize) -> Point {
    Point::source(Counts { triangles, vertices: 0, draw_calls })
}

/// Points from rows of a size on screen and a triangle count.
fn reduced(source: Point, rows: &[(f64, usize)]) -> Vec<Point> {
    rows.iter().map(|&(size_px, triangles)| Point { size_px, aimed_px: size_px, triangles, ..source }).collect()
}

fn proxy(size_px: f64, triangles: usize, texture_bytes: usize) -> Point {
    let technique = Technique::Proxy;
    Point {
        technique,
        merges: true,
        size_px,
        aimed_px: size_px,
        least_px: 0.0,
        triangles,
        draw_calls: 1,
        texture_bytes,
    }
}

/// Points whose triangles follow a power of the size, starting with all the source's at 1,024 px.
fn power_law(source: Point, power: f64) -> Vec<Point> {
    let row = |step: i32| {
        let share = 0.5f64.powf(f64::from(step) / 8.0);
        (1024.0 * share, (source.triangles as f64 * share.powf(power)) as usize)
    };
    reduced(source, &Vec::from_iter((1..56).map(row)))
}

fn sizes(levels: &[Point]) -> Vec<f64> {
    levels.iter().map(|level| level.size_px).collect()
}

#[test]
fn levels_go_to_the_knees_of_a_curve() {
    let whole = source(10_000, 1);
    let rows = [(700.0, 2000), (400.0, 1900), (200.0, 1800), (90.0, 300), (50.0, 290), (30.0, 280)];
    assert_eq!(sizes(&plan(whole, &reduced(whole, &rows), 7)), [700.0, 90.0]);
}

#[test]
fn a_steep_curve_gets_its_levels_closer_together_than_a_flat_one() {
    let whole = source(1_000_000, 1);
    let step = |power: f64| {
        let sizes = sizes(&plan(whole, &power_law(whole, power), 20));
        sizes[1] / sizes[2]
    };
    assert!(step(2.0) < 1.5 && step(0.4) > 2.0, "{} and {}", step(2.0), step(0.4));
}

#[test]
fn what_cannot_be_made_cheaper_gets_no_level() {
    let whole = source(100, 1);
    assert_eq!(plan(whole, &reduced(whole, &[(300.0, 90), (40.0, 80), (10.0, 4)]), 7), []);
    assert_eq!(plan(whole, &[], 7), []);
}

#[test]
fn a_proxy_is_chosen_for_its_draw_calls_unless_its_textures_cost_more() {
    let whole = source(400, 6);
    assert_eq!(sizes(&plan(whole, &[proxy(100.0, 400, 1 << 20)], 7)), [100.0]);
    assert_eq!(plan(whole, &[proxy(100.0, 400, 64 << 20)], 7), []);
}

#[test]
fn a_chain_never_goes_back_to_the_sources_materials() {
    let whole = source(10_000, 1);
    let points = [vec![proxy(200.0, 500, 0)], reduced(whole, &[(40.0, 300)])].concat();
    assert_eq!(sizes(&plan(whole, &points, 7)), [200.0]);
}

#[test]
fn no_chain_of_as_few_levels_costs_less_than_the_plan() {
    for seed in 0..200 {
        let mut dice = Dice::new(seed);
        let whole = source(20_000, 2);
        let (mut size_px, mut triangles) = (1000.0, 20_000.0);
        let mut row = |_| {
            size_px *= dice.pick(&[0.6, 0.7, 0.9]);
            triangles *= dice.pick(&[0.3, 0.6, 0.8, 0.95]);
            (size_px, triangles as usize)
        };
        let points = reduced(whole, &Vec::from_iter((0..8).map(&mut row)));
        let most = 1 + seed % 5;
        let chain = |picks: u32| {
            let picked = (0..8).filter(|bit| picks >> bit & 1 != 0).map(|bit| points[bit]);
            Vec::from_iter([whole].into_iter().chain(picked))
        };
        let is_allowed = |chain: &Vec<Point>| {
            chain.len() <= most + 1 && chain.windows(2).all(|pair| saves_enough(pair[1].counts(), pair[0].counts()))
        };
        let least =
            (0..256).map(chain).filter(is_allowed).map(|candidate| mean_cost(&candidate)).fold(f64::MAX, f64::min);
        let planned = [vec![whole], plan(whole, &points, most)].concat();
        assert!(is_allowed(&planned) && (mean_cost(&planned) / least - 1.0).abs() < 1e-9, "seed {seed}");
    }
}

#[test]
fn a_size_gets_the_cheapest_point_that_looks_right_there() {
    let whole = source(10_000, 8);
    let points =
        [reduced(whole, &[(300.0, 3000), (120.0, 900), (60.0, 200)]), vec![proxy(110.0, 700, 1 << 17)]].concat();
    let chosen = [2000.0, 200.0, 115.0, 100.0].map(|size_px| cheapest_at(&points, size_px).unwrap().triangles);
    assert_eq!(chosen, [3000, 3000, 900, 700]);
}

#[test]
fn a_level_that_stops_looking_right_is_planned_only_if_the_next_takes_over_by_then() {
    let whole = source(10_000, 1);
    let narrow = Point { least_px: 80.0, ..proxy(200.0, 900, 0) };
    assert_eq!(plan(whole, &[narrow], 7), []);
    assert_eq!(sizes(&plan(whole, &[narrow, proxy(40.0, 100, 0)], 7)), [40.0]);
    assert_eq!(sizes(&plan(whole, &[narrow, proxy(90.0, 300, 0)], 7)), [200.0, 90.0]);
}

#[test]
fn new_textures_are_held_to_a_third_of_the_source_or_to_two_small_maps() {
    let whole = source(100_000, 40);
    let points = [proxy(250.0, 3000, 2_000_000), proxy(100.0, 900, 500_000), proxy(40.0, 200, 90_000)];
    let within =
        |source_bytes: usize| sizes(&plan_within_memory(whole, &points, 7, allowed_texture_bytes(source_bytes)));
    assert_eq!(within(9_000_000), [250.0, 100.0, 40.0]);
    assert_eq!(within(3_000_000), [100.0, 40.0]);
    assert_eq!(within(1000), [40.0]);
}

#[test]
fn a_chain_whose_textures_came_out_too_large_loses_the_level_that_saves_least_for_them() {
    let chain =
        [source(100_000, 40), proxy(250.0, 3000, 100_000), proxy(100.0, 2000, 100_000), proxy(40.0, 200, 50_000)];
    assert_eq!(over_memory(&chain, 180_000), None);
    assert_eq!(over_memory(&chain, 170_000), Some(2));
    assert_eq!(over_memory(&chain[..1], 0), None);
}
