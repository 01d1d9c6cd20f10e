//! Telling plants from other things, and their card clouds.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, dvec3};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Material, Node, Semantic};
use lodscope_bake::settings::{BakeSettings, Origin, SelectionSettings, Target, Technique};
use lodscope_measure::pop::SwitchScore;
use lodscope_measure::raster::Silhouette;
use lodscope_measure::{Renderable, covered_area};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::simplify::{Quality, StopReason};
use lodscope_test_support::*;
use serde_json::json;

fn rod(from: DVec3, to: DVec3, radius: f64) -> Soup {
    let (across, up) = (to - from).normalize().any_orthonormal_pair();
    grid(8, 2, move |u, v| from.lerp(to, v) + (across * (u * TAU).cos() + up * (u * TAU).sin()) * radius)
}

fn leaf_material() -> Material {
    Material {
        base_color: glam::vec4(0.1, 0.35, 0.05, 1.0),
        metallic: 0.0,
        double_sided: true,
        ..Material::named("Leaf")
    }
}

/// A trunk, and 900 opaque leaves that are each a node. Its second colours are a quarter of the height.
pub(crate) fn shrub() -> Asset {
    let weight = |corner: Corner| [corner.position.y / 4.0, 0.0, 0.0];
    let trunk =
        rod(DVec3::ZERO, DVec3::Y * 2.4, 0.13).with(Semantic::Color(0), |_| [1.0; 3]).with(Semantic::Color(1), weight);
    let mut builder = draft(vec![(json!({ "name": "Trunk" }), vec![trunk.material(0).build()])]);
    builder.scene.materials = vec![
        Material { base_color: glam::vec4(0.2, 0.1, 0.05, 1.0), metallic: 0.0, ..Material::named("Bark") },
        leaf_material(),
    ];
    let leaf = grid(1, 1, |u, v| dvec3(u - 0.5, v - 0.5, 0.0) * 0.17).with(Semantic::Color(0), |_| [1.0; 3]);
    let leaf = leaf.with(Semantic::Color(1), |_| [0.9, 0.0, 0.0]).material(1).build();
    let mesh = builder.add_mesh(lodscope_asset::Mesh::new("Leaf", vec![leaf]));
    let mut dice = Dice::new(5);
    for _ in 0..900 {
        let place = dice.point().clamp_length_max(1.0) + DVec3::Y * 2.8;
        let turn = DQuat::from_scaled_axis(dice.point() * 3.0);
        builder.add_node(None, Node { mesh: Some(mesh), ..node(json!({ "translation": place, "rotation": turn })) });
    }
    builder.finish().unwrap()
}

/// Curved fronds with cut-out leaflets, which all meet at the root.
fn fern() -> Asset {
    let frond = |index: u32| {
        let turn = DQuat::from_rotation_y(f64::from(index) * 2.4);
        let rise = 0.9 + 0.25 * f64::from(index % 4);
        grid(2, 12, move |u, v| turn * dvec3((u - 0.5) * 0.3, rise * v - 0.9 * v * v, v))
    };
    let fronds = (1..20).map(frond).fold(frond(0), Soup::and).with_grid_uvs().material(0);
    let mut builder = draft(vec![(json!({}), vec![fronds.build()])]);
    let leaflets = painted(128, |uv| [1.0, 1.0, 1.0, f64::from((uv.y * 10.0).fract() > (uv.x - 0.5).abs() * 1.3)]);
    let base_color_map = Some(builder.add_texture(leaflets, None));
    builder.scene.materials[0] = Material { base_color_map, alpha: Alpha::Mask { cutoff: 0.5 }, ..leaf_material() };
    builder.finish().unwrap()
}

/// Large, flat leaves of several faces each, with bold stripes.
fn variegated() -> Asset {
    let mut dice = Dice::new(3);
    let leaf = |_| {
        let (center, turn) = (dice.point(), DQuat::from_scaled_axis(dice.point() * 3.0));
        grid(3, 3, move |u, v| center + turn * dvec3(u - 0.5, v - 0.5, 0.0) * 0.6)
    };
    let leaves = (0..200).map(leaf).fold(Soup::default(), Soup::and).with_grid_uvs().material(0);
    let mut builder = draft(vec![(json!({}), vec![leaves.build()])]);
    let stripes =
        painted(128, |uv| if (uv.x * 3.0).fract() > 0.5 { [0.9, 0.9, 0.5, 1.0] } else { [0.0, 0.2, 0.0, 1.0] });
    let base_color_map = Some(builder.add_texture(stripes, None));
    builder.scene.materials[0] = Material { base_color_map, base_color: glam::Vec4::ONE, ..leaf_material() };
    builder.finish().unwrap()
}

/// So many opaque leaves that most are hidden.
fn thicket() -> Asset {
    bush(3000, 0.55)
}

/// A trunk and twigs of 1,600 triangles, and opaque leaves within `reach` of the crown's centre.
fn bush(leaves: usize, reach: f64) -> Asset {
    let mut dice = Dice::new(8);
    let mut place = || dice.point().clamp_length_max(1.0) + DVec3::Y * 2.5;
    let twigs = (0..49).map(|_| rod(DVec3::Y * 1.6, place(), 0.01));
    let wood = twigs.fold(rod(DVec3::ZERO, DVec3::Y * 1.6, 0.08), Soup::and);
    let leaf = |_| {
        let center = dice.point() * reach + DVec3::Y * 2.5;
        let turn = DQuat::from_scaled_axis(dice.point() * 3.0);
        grid(1, 1, move |u, v| center + turn * dvec3(u - 0.5, v - 0.5, 0.0) * 0.2)
    };
    let leaves = (0..leaves).map(leaf).fold(Soup::default(), Soup::and);
    let mut builder = draft(vec![
        (json!({ "name": "Wood" }), vec![wood.material(0).build()]),
        (json!({ "name": "Leaves" }), vec![leaves.material(1).build()]),
    ]);
    builder.scene.materials = vec![Material::named("Bark"), leaf_material()];
    builder.finish().unwrap()
}

fn leaf_triangles(level: &Asset) -> usize {
    let leaves = level.placed_primitives().filter(|(_, primitive)| primitive.material() == Some(1));
    leaves.map(|(_, primitive)| primitive.faces().len()).sum()
}

fn truss() -> Asset {
    let corner =
        |side: u32, floor: u32| DQuat::from_rotation_y(f64::from(side) * TAU / 4.0) * dvec3(1.0, floor.into(), 0.0);
    let bays = (0..4).flat_map(|side| (0..8).map(move |floor| (side, floor)));
    let members = bays.flat_map(|(side, floor)| {
        [(0, 1), (1, 0), (1, 1)].map(|(over, up)| rod(corner(side, floor), corner(side + over, floor + up), 0.04))
    });
    let mut builder = draft(vec![(json!({}), vec![members.fold(Soup::default(), Soup::and).material(0).build()])]);
    builder.scene.materials[0] = Material { double_sided: false, ..leaf_material() };
    builder.finish().unwrap()
}

fn cards(triangles: usize) -> BakeSettings {
    BakeSettings {
        levels: vec![Target::Triangles(triangles).into()],
        technique: Some(Technique::Cards),
        ..BakeSettings::default()
    }
}

#[test]
fn plants_are_known_by_their_leaves_and_nothing_else_is() {
    let plank = |index: u32| cube(1, move |point| point * dvec3(0.05, 1.0, 0.01) + DVec3::X * f64::from(index) * 0.2);
    let fence = asset((1..30).map(plank).fold(plank(0), Soup::and).build());
    let found = [shrub(), fern(), truss(), fence, asset(lump().build())].map(|model| source(&model).structure());
    use Structure::{Foliage, Openwork, Solid};
    assert_eq!(found, [Foliage, Foliage, Openwork, Openwork, Solid]);
}

#[test]
#[ignore = "slow"]
fn a_static_plant_at_32_px_is_300_triangles_in_two_draws_that_look_like_it() {
    // A fern's few fronds are cards already.
    for (plant, origin) in [(shrub(), Origin::Cards), (fern(), Origin::Reduced)] {
        let source = source(&plant);
        let chain = bake(&source, &static_chain());
        let size_px = |error: Option<f64>| SelectionSettings::size_at_error(error.unwrap(), source.bounds.radius);
        let level = &chain.entries.iter().rfind(|entry| size_px(entry.error()) >= 32.0).unwrap().level;
        assert!(
            level.origin() == origin && level.counts.triangles <= 300 && level.counts.draw_calls <= 2,
            "{:?}",
            level.counts
        );
        let score = flip(&source, &level.asset, &level.materials, 32.0);
        let cut_outs = only_level(&source, &BakeSettings { texture_px: Some(64), ..cards(level.counts.triangles) });
        let of_cut_outs = flip(&source, &cut_outs.asset, &cut_outs.materials, 32.0);
        assert!(
            score <= of_cut_outs && !SwitchScore { flip: score, error_px: 0.0 }.will_be_seen(),
            "{score}, {of_cut_outs}"
        );
        // A coarser cloud may score as well, and is still kept for the smaller sizes that it is made for.
        assert!(origin != Origin::Cards || level.counts.triangles >= 200, "{:?}", level.counts);
        for level in chain.levels() {
            assert_near(level.measured().unwrap().coverage, 1.0, 0.1);
        }
    }
}

#[test]
fn a_planned_chain_ends_with_the_cloud_that_is_made_for_32_px() {
    let chain = bake(&source(&thicket()), &static_chain());
    let last = &chain.entries.last().unwrap().level;
    assert!(last.origin() == Origin::Cards && (240..=300).contains(&last.counts.triangles), "{:?}", last.counts);
}

#[test]
fn the_trunk_stays_a_mesh_in_the_same_budget_and_wind_weights_carry_over() {
    let source = source(&shrub());
    for (quality, texture_px) in QUALITIES.into_iter().flat_map(|quality| [(quality, None), (quality, Some(128))]) {
        let level = bake_at(quality, &source, &BakeSettings { texture_px, ..cards(200) }).entries.remove(0).level;
        assert!((180..=200).contains(&level.counts.triangles), "{:?}", level.counts);
        let alpha = |primitive: &lodscope_asset::Primitive| {
            level.asset.resolved_materials()[primitive.material().unwrap()].alpha
        };
        let [trunk, cards] = Vec::from_iter(level.asset.posed(level.asset.rest_pose())).try_into().ok().unwrap();
        // A crown this small becomes flat-coloured leaf triangles, unless a texture size is set.
        let is_cut_out = matches!(alpha(cards.primitive), Alpha::Mask { .. });
        assert_eq!((alpha(trunk.primitive), is_cut_out), (Alpha::Opaque, texture_px.is_some()));
        assert!(
            trunk.positions().iter().all(|point| point.with_y(0.0).length() < 0.25)
                && cards.positions().iter().all(|point| point.y > 1.3)
        );
        let weights = |posed: &lodscope_asset::Posed| posed.primitive.stream(&Semantic::Color(1)).unwrap().clone();
        let foot = trunk.positions().iter().position(|point| point.y < 0.1).unwrap();
        assert!(weights(&trunk).row(foot)[0] < 0.03);
        let swaying = (0..weights(&cards).rows()).filter(|&row| (weights(&cards).row(row)[0] - 0.9).abs() < 0.01);
        assert!(swaying.count() * 10 > cards.primitive.vertex_count() * 9);
    }
}

#[test]
fn a_cloud_keeps_its_coverage_in_its_mipmaps() {
    let source = source(&shrub());
    // With fewer triangles the crown would be flat-coloured leaf triangles, not cards.
    let level = only_level(&source, &cards(1100));
    let covered = |size_px| {
        Silhouette::at_size(&level.draw_mesh(source.bounds.center), &level.materials, source.bounds.radius, size_px)
            .covered_px as f64
    };
    assert_near(covered(f64::INFINITY), source.silhouette().covered_px as f64, 0.05);
    assert!(matches!(level.asset.resolved_materials().last().unwrap().alpha, Alpha::Mask { .. }));
    let cards = Renderable { draw_mesh: &level.draw_mesh(source.bounds.center), materials: &level.materials };
    for size_px in [128.0, 64.0, 32.0, 16.0] {
        let covered = |subject| covered_area(subject, source.bounds.radius, size_px);
        assert_near(covered(cards), covered(source.renderable()), 0.1);
    }
}

#[test]
fn a_truss_goes_on_cards_whole_and_a_solid_has_nothing_for_them() {
    let source_of_truss = source(&truss());
    let level = only_level(&source_of_truss, &cards(296));
    assert_eq!(level.counts.draw_calls, 1);
    assert_near(level.measured().unwrap().coverage, 1.0, 0.1);
    let chain = bake(&source(&asset(lump().build())), &cards(296));
    assert!(chain.entries.is_empty() && chain.skipped[0].reason.contains("no leaves"), "{:?}", chain.skipped);
}

#[test]
fn leaves_are_grown_only_if_that_is_on() {
    let source = source(&asset(tree().build()));
    let [grown, left] = [true, false].map(|grow_leaves| {
        let level =
            bake_at(Quality::Final, &source, &BakeSettings { grow_leaves, ..ratios(&[0.25]) }).entries.remove(0).level;
        level.measured().unwrap().coverage
    });
    assert!(grown > 0.93 && left < 0.7, "{grown}, {left}");
}

#[test]
fn the_triangles_of_hidden_leaves_do_not_go_to_the_wood() {
    let settings = BakeSettings { is_static: true, levels: vec![Target::Triangles(600).into()], ..ratios(&[]) };
    let level = only_level(&source(&thicket()), &settings);
    let of_leaves = leaf_triangles(&level.asset);
    assert!(level.counts.triangles <= 600 && of_leaves >= 450, "{of_leaves} of {:?}", level.counts);
}

#[test]
fn a_near_level_gives_up_leaves_as_well_as_branches() {
    let source = source(&bush(1200, 1.0));
    let level = only_level(&source, &ratios(&[0.7]));
    let wood = |asset: &Asset| asset.counts().triangles - leaf_triangles(asset);
    assert!(wood(&level.asset) * 3 > wood(source.asset()), "{}", wood(&level.asset));
}

#[test]
fn a_crown_with_no_wood_is_thinned_and_its_leaves_stay_in_place() {
    let crown = lodscope_asset::cuts::drop_parts(&thicket(), &[true, false]).unwrap();
    let level = only_level(&source(&crown), &BakeSettings { grow_leaves: false, ..ratios(&[0.1]) });
    assert!((570..=600).contains(&level.counts.triangles), "{:?}", level.counts);
    let corners = Vec::from_iter(crown.rest_surface().corners());
    assert!(
        level.asset.rest_surface().corners().all(|corner| corners.iter().any(|known| known.distance(corner) < 1e-5))
    );
}

#[test]
fn a_count_that_the_wood_cannot_reach_does_not_cost_the_crown_its_shape() {
    let mut settings = BakeSettings { levels: vec![Target::Triangles(600).into()], ..ratios(&[]) };
    settings.parts.entry("Wood".to_owned()).or_default().exclude = true;
    let level = only_level(&source(&thicket()), &settings);
    assert!(leaf_triangles(&level.asset) >= 100, "{}", leaf_triangles(&level.asset));
    assert_eq!(level.missed().unwrap().held_by, StopReason::ExcludedParts);
}

#[test]
fn a_chained_level_thins_leaves_that_the_level_before_kept_whole() {
    let mut settings = BakeSettings { chained: true, ..ratios(&[0.5, 0.1]) };
    let mut first = settings.of_level(0);
    first.parts.entry("Leaves".to_owned()).or_default().exclude = true;
    settings.set_level(0, &first);
    let chain = bake(&source(&thicket()), &settings);
    let [whole, thinned] = [0, 1].map(|place| &chain.entries[place].level);
    assert_eq!((leaf_triangles(&whole.asset), whole.missed().unwrap().held_by), (6000, StopReason::ExcludedParts));
    assert!(thinned.counts.triangles <= 760 && leaf_triangles(&thinned.asset) > 500, "{:?}", thinned.counts);
}

#[test]
fn a_thin_trunk_leaves_a_clouds_triangles_to_the_crown() {
    // A gnarled trunk, which would take all the triangles that it is given.
    let radius = |u: f64, v: f64| 0.1 + 0.04 * (3.0 * u * TAU + 25.0 * v).sin();
    let trunk = grid(24, 48, |u, v| dvec3((u * TAU).sin(), 0.0, (u * TAU).cos()) * radius(u, v) + DVec3::Y * 2.0 * v);
    let mut builder = AssetBuilder::from(&shrub());
    builder.meshes[0].primitives = vec![trunk.material(0).build()];
    let level = only_level(&source(&builder.finish().unwrap()), &cards(256));
    let [trunk, _] = Vec::from_iter(level.asset.posed(level.asset.rest_pose())).try_into().ok().unwrap();
    assert!((6..=45).contains(&trunk.primitive.faces().len()), "{}", trunk.primitive.faces().len());
}

#[test]
fn a_far_crown_is_of_solid_chips_that_cover_as_much_as_its_leaves_with_a_tiny_texture() {
    let source = source(&shrub());
    let level = only_level(&source, &cards(256));
    assert!(level.asset.resolved_materials().iter().all(|material| material.alpha == Alpha::Opaque));
    assert!(level.texture_bytes(source.asset()) < 20_000, "{}", level.texture_bytes(source.asset()));
    let chips = Renderable { draw_mesh: &level.draw_mesh(source.bounds.center), materials: &level.materials };
    for size_px in [16.0, 32.0] {
        let covered = |subject| covered_area(subject, source.bounds.radius, size_px);
        assert_near(covered(chips), covered(source.renderable()), 0.05);
    }
}

#[test]
fn a_near_crown_has_cut_outs_only_if_they_look_better_than_chips() {
    let is_cut_out = |plant: Asset| {
        let level = only_level(&source(&plant), &cards(1200));
        level.asset.resolved_materials().iter().any(|material| matches!(material.alpha, Alpha::Mask { .. }))
    };
    // Both have enough faces for chips. Only the second has a pattern, which a texture can keep and a chip cannot.
    assert_eq!([thicket(), variegated()].map(is_cut_out), [false, true]);
}

#[test]
fn a_chip_points_its_corners_as_its_leaves_do() {
    // Forty triangular leaves, far apart and turned at random, each of many faces.
    let mut dice = Dice::new(3);
    let mut tips = Vec::new();
    let mut leaves = Soup::default();
    for index in 0..40 {
        let center = DVec3::from([index % 4, index / 4 % 4, index / 16].map(f64::from));
        let turn = DQuat::from_scaled_axis(dice.point() * 3.0);
        let [a, b, c] = [dvec3(0.2, 0.0, 0.0), dvec3(-0.1, 0.12, 0.0), dvec3(-0.1, -0.12, 0.0)];
        tips.extend([a, b, c].map(|tip| center + turn * tip));
        leaves = leaves.and(grid(3, 3, move |u, v| center + turn * a.lerp(b.lerp(c, u), v)));
    }
    let mut builder = draft(vec![(json!({}), vec![leaves.material(0).build()])]);
    builder.scene.materials[0] = leaf_material();
    let level = only_level(&source(&builder.finish().unwrap()), &BakeSettings { min_triangles: 1, ..cards(40) });
    let surface = level.asset.rest_surface();
    let is_at_a_tip = |corner: &DVec3| tips.iter().any(|tip| tip.distance(*corner) < 0.03);
    let found = surface.corners().filter(is_at_a_tip).count();
    assert!(found > 100, "{found} of {}", tips.len());
}
