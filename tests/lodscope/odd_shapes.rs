//! Thin, flat, scattered and empty shapes go through every technique, and give a level or a reason, never a panic.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, dvec3};
use lodscope_asset::Asset;
use lodscope_bake::Source;
use lodscope_bake::settings::{BakeSettings, LevelKind, LevelRequest, Rebuild, Target, Technique};
use lodscope_bake::shadow::shadow_mesh;
use lodscope_base::cancel::{Task, to_completion};
use lodscope_measure::Movable;
use lodscope_reduce::billboard::{BillboardOptions, ImpostorOptions};
use lodscope_reduce::occluder::Occluder;
use lodscope_test_support::*;
use serde_json::json;

const KINDS: usize = 7;

fn piece(kind: usize, dice: &mut Dice) -> Soup {
    let power = |dice: &mut Dice, low: f64, high: f64| 10f64.powf(dice.within(low, high));
    let ball = |size: DVec3, at: DVec3| grid(12, 8, move |u, v| globe(u, v) * size + at);
    match kind {
        // A wire that sags.
        0 => {
            let (length, radius, at) = (power(dice, 1.0, 2.5), power(dice, -3.0, -1.5), dice.point());
            let sag = move |v: f64| 0.1 * length * v * (v - 1.0);
            grid(5, 40, move |u, v| at + dvec3(length * v, sag(v) + radius * (u * TAU).cos(), radius * (u * TAU).sin()))
        }
        // A sheet, and a closed disc that is nearly as flat.
        1 => grid(8, 8, |u, v| dvec3(u, 0.0, v)).moved({
            let size = dvec3(power(dice, -3.0, 1.0), 1.0, 1.0);
            move |at| at * size
        }),
        2 => ball(dvec3(1.0, power(dice, -6.0, -2.0), 1.0), DVec3::ZERO),
        // A stray ball far off, and specks of dust.
        3 => ball(DVec3::ONE, dice.point() * power(dice, 2.0, 4.0)),
        4 => (0..30)
            .map(|_| dice.point() * 50.0)
            .map(|at| cube(1, move |corner| corner * 0.01 + at))
            .fold(Soup::default(), Soup::and),
        // Faces with no area, and a lone triangle.
        5 => grid(6, 6, |u, v| DVec3::X * (u + 0.37 * v)),
        _ => {
            let mut lone = grid(1, 1, |u, v| dvec3(u, v, 0.0));
            lone.faces.truncate(1);
            lone
        }
    }
}

/// Two pieces, mostly of one kind, on one node or on two.
fn shape(seed: usize) -> Asset {
    let mut dice = Dice::new(seed);
    let turn = if dice.below(2) == 0 { DQuat::IDENTITY } else { DQuat::from_scaled_axis(dice.point() * 3.0) };
    let kinds = [seed % KINDS, if seed < KINDS { seed } else { dice.below(KINDS) }];
    let pieces = [0, 1].map(|index| piece(kinds[index], &mut dice).moved(|at| turn * at).material(index).build());
    let nodes = if dice.below(2) == 0 { vec![pieces.to_vec()] } else { pieces.map(|piece| vec![piece]).to_vec() };
    let mut scene = draft(nodes.into_iter().map(|primitives| (json!({}), primitives)).collect());
    scene.scene.materials = vec![matt("Red", [0.8, 0.1, 0.1, 1.0]), matt("Blue", [0.1, 0.1, 0.8, 1.0])];
    scene.scene.materials[0].double_sided = dice.below(2) == 0;
    scene.finish().unwrap()
}

fn bake_every_way(source: &Source, seed: usize) {
    let pictures = [
        Rebuild::Billboard(BillboardOptions { planes: Some(2), size_px: 16 }),
        Rebuild::Impostor(ImpostorOptions { frames: 4, size_px: 16, ..Default::default() }),
    ];
    let with_targets = Technique::ALL.into_iter().flat_map(|technique| {
        [Target::Triangles(80), Target::Screen(32)].map(|target| (Some(technique), LevelRequest::from(target)))
    });
    for (technique, level) in with_targets.chain(pictures.map(|rebuild| (None, LevelKind::Rebuild(rebuild).into()))) {
        let settings =
            BakeSettings { technique, levels: vec![level], min_triangles: 4, texture_px: Some(32), ..static_chain() };
        let chain = bake_at(QUALITIES[seed / KINDS % 2], source, &settings);
        assert!(chain.entries.len() + chain.skipped.len() <= 1);
        for entry in &chain.entries {
            assert!(entry.level.counts.triangles > 0 && entry.error().unwrap().is_finite(), "{settings:?}");
        }
    }
}

fn try_seeds(seeds: impl Iterator<Item = usize>) {
    let fails = |&seed: &usize| {
        let attempt = || {
            let asset = shape(seed);
            bake_every_way(&source(&asset), seed);
            _ = to_completion(|task| Occluder::new(&asset, &Movable::NONE, DVec3::Y, task));
            _ = shadow_mesh(&asset, 0.1, false, &Task::default());
        };
        std::panic::catch_unwind(attempt).is_err()
    };
    assert_eq!(Vec::from_iter(seeds.filter(fails)), [0usize; 0], "these seeds fail");
}

#[test]
fn wires_and_strays_go_through_every_technique() {
    try_seeds([0, 3].into_iter());
}

#[test]
#[ignore = "slow"]
fn all_kinds_and_their_mixtures_go_through_every_technique_at_both_qualities() {
    try_seeds(0..8 * KINDS);
}
