//! An occluder hides nothing that can be seen, from anywhere that a player can be.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_asset::Asset;
use lodscope_base::cancel::to_completion;
use lodscope_base::geometry::{Bvh, Ray};
use lodscope_measure::Movable;
use lodscope_reduce::occluder::{self, NoOccluder, Occluder};
use lodscope_test_support::*;
use serde_json::json;

fn occluder_of(asset: &Asset, movable: &Movable) -> Result<Occluder, NoOccluder> {
    to_completion(|task| Occluder::new(asset, movable, DVec3::Y, task))
}

/// Of the sight lines between random places that `walls` leave clear, how many the occluder cuts.
fn wrongly_hidden(walls: &Asset, occluder: &Occluder, mut place: impl FnMut(&mut Dice) -> DVec3) -> usize {
    let [walls, occluder] =
        [walls, &occluder::as_asset(&occluder.triangles).unwrap()].map(|model| Bvh::new(model.rest_surface()));
    let mut dice = Dice::new(7);
    let lines = (0..3000).map(|_| [(); 2].map(|()| place(&mut dice)));
    let is_cut = |bvh: &Bvh, [from, to]: [DVec3; 2]| {
        bvh.first_hit(Ray { origin: from, direction: (to - from).normalize().as_vec3() }, 0, from.distance(to), |_| {
            true
        })
        .is_some()
    };
    let clear: Vec<_> = lines.filter(|&line| !is_cut(&walls, line)).collect();
    assert!(clear.len() > 100, "{}", clear.len());
    clear.into_iter().filter(|&line| is_cut(&occluder, line)).count()
}

fn rock() -> Soup {
    grid(90, 60, globe).moved(|at| at * 10.0)
}

fn one_node(soup: Soup, double_sided: bool) -> Asset {
    let mut scene = draft(vec![(json!({}), vec![soup.material(0).build()])]);
    scene.scene.materials[0].double_sided = double_sided;
    scene.finish().unwrap()
}

#[test]
fn a_rock_is_filled_and_hides_nothing_from_outside() {
    for double_sided in [false, true] {
        let rock = one_node(rock(), double_sided);
        let occluder = occluder_of(&rock, &Movable::NONE).unwrap();
        assert!(occluder.coverage > 0.7, "{}", occluder.coverage);
        assert_eq!(wrongly_hidden(&rock, &occluder, |dice| dice.point().normalize() * dice.within(10.01, 12.0)), 0);
    }
}

#[test]
fn a_turned_solid_with_pipes_stuck_into_it_is_filled() {
    let hydrant = lodscope_scene::samples::hydrant().unwrap();
    let occluder = occluder_of(&hydrant, &Movable::NONE).unwrap();
    assert!(occluder.coverage > 0.6, "{}", occluder.coverage);
    let around =
        |dice: &mut Dice| (dice.point() * dvec3(1.0, 0.0, 1.0)).normalize() * 0.3 + DVec3::Y * dice.within(0.0, 0.8);
    assert_eq!(wrongly_hidden(&hydrant, &occluder, around), 0);
}

#[test]
fn a_room_in_a_rock_stays_empty_whether_its_walls_or_its_furniture_show_it() {
    let cave = rock().and(grid(60, 40, globe).moved(|at| at * -5.0));
    let furnished = rock().and(cube(1, |at| at - DVec3::Y * 7.0));
    let lined = rock().and(grid(24, 8, |u, v| globe(u, 0.5) * 5.0 + DVec3::Y * (30.0 * v - 7.0)));
    for room in [one_node(cave, false), one_node(lined, true), one_node(furnished, true)] {
        let hidden =
            occluder_of(&room, &Movable::NONE).map(|found| wrongly_hidden(&room, &found, |dice| dice.point() * 2.8));
        assert_eq!(hidden.unwrap_or(0), 0);
    }
}

#[test]
fn a_bent_tunnel_that_is_narrower_than_the_slices_lie_apart_stays_open() {
    let (radius, bore) = (10.0, 0.15);
    let path = |y: f64| dvec3(0.3 * (y * TAU / 20.0).sin(), y, 0.0);
    // A ball from pole to pole, and back down a tube through its middle.
    let hill = grid(60, 120, |u, v| {
        let around = globe(u, 0.5);
        let outside = |v: f64| globe(u, v) * (radius - bore) + around * bore;
        if v <= 0.5 {
            outside(2.0 * v)
        } else {
            path((3.0 - 4.0 * v) * radius) * dvec3(1.0, 1.0 - bore / radius, 1.0) + around * bore
        }
    });
    let hill = one_node(hill, false);
    let occluder = occluder_of(&hill, &Movable::NONE).unwrap();
    assert!(occluder.coverage > 0.5, "{}", occluder.coverage);
    assert_eq!(wrongly_hidden(&hill, &occluder, |dice| path(dice.within(-9.0, 9.0)) + dice.point() * bore * 0.5), 0);
}

#[test]
fn a_door_that_the_game_may_open_hides_nothing() {
    let slab = |size: DVec3, x: f64| cube(1, move |at| at * size + DVec3::X * x);
    let wall = || slab(dvec3(2.0, 2.0, 0.2), -3.0).and(slab(dvec3(2.0, 2.0, 0.2), 3.0));
    let parts = [wall(), slab(dvec3(1.0, 2.0, 0.1), 0.0)].map(|soup| (json!({}), vec![soup.build()]));
    let house = draft(parts.into()).finish().unwrap();
    let near_the_door = |dice: &mut Dice| dice.point() * dvec3(0.9, 1.9, 3.0);
    let hidden =
        |movable| wrongly_hidden(&asset(wall().build()), &occluder_of(&house, &movable).unwrap(), near_the_door);
    assert_eq!([Movable::All, Movable::Only(BTreeSet::from([1]))].map(hidden), [0, 0]);
    assert!(hidden(Movable::NONE) > 1000, "a static door is a wall");
}
