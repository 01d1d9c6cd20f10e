//! Kinds of mesh that break LOD tools, at default settings.

use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, Semantic};
use lodscope_bake::Source;
use lodscope_bake::settings::{BakeSettings, SelectionSettings};
use lodscope_base::geometry::Triangle;
use lodscope_formats as formats;
use lodscope_formats::{LevelFormat, Links};
use lodscope_reduce::simplify::{Quality, StopReason};
use lodscope_test_support::*;
use serde_json::json;

fn spread(values: [f64; 3]) -> f64 {
    values.into_iter().fold(f64::MIN, f64::max) - values.into_iter().fold(f64::MAX, f64::min)
}

fn faces_with_normals(level: &Asset) -> impl Iterator<Item = (Triangle, [DVec3; 3])> {
    corners(level, Semantic::Position).into_iter().map(Triangle).zip(corners(level, Semantic::Normal))
}

#[test]
fn a_flat_shaded_sphere_reaches_its_targets_and_stays_closed_and_faceted() {
    let faceted = grid(64, 32, globe).with(Semantic::Normal, |corner| corner.face.normal().into());
    for sphere in [faceted.clone(), faceted.with_grid_uvs()].map(|soup| asset(soup.build())) {
        let levels = reduced_levels(&sphere);
        assert_near(levels[1].counts().triangles as f64, sphere.counts().triangles as f64 / 4.0, 0.01);
        for level in &levels {
            assert!(open_edges(level).is_empty());
            for (face, normals) in faces_with_normals(level) {
                assert!(normals.iter().all(|normal| normal.abs_diff_eq(normals[0], 1e-3)
                    && normal.angle_between(face.normal()) < 2.1f64.to_radians()));
            }
        }
    }
}

#[test]
fn a_cylinders_uv_seam_is_neither_torn_nor_spanned() {
    let tube = grid(64, 40, |u, v| dvec3((u * TAU).sin(), 3.0 * v, (u * TAU).cos())).with_grid_uvs();
    for level in reduced_levels(&asset(tube.build())) {
        assert!(
            open_edges(&level).iter().all(|[a, b]| a.y == b.y && (a.y == 0.0 || a.y == 3.0)),
            "only the rims are open"
        );
        assert!(corners(&level, Semantic::Uv(0)).iter().all(|uvs| spread(uvs.map(|uv| uv.x)) < 0.5));
    }
}

#[test]
fn no_triangle_crosses_a_mirrored_uv_fold() {
    let draw_mesh: fn(f64, f64) -> DVec3 = |x, y| dvec3(x, y, 0.0);
    for shape in [draw_mesh, hills] {
        let sheet = grid(48, 48, |u, v| shape(2.0 * u - 1.0, v))
            .with(Semantic::Uv(0), |corner| [corner.position.x.abs(), corner.position.y]);
        for level in reduced_levels(&asset(sheet.build())) {
            for face in corners(&level, Semantic::Position) {
                assert!(face.iter().all(|point| point.x >= 0.0) || face.iter().all(|point| point.x <= 0.0));
            }
        }
    }
}

#[test]
fn the_big_faces_of_a_bevelled_box_keep_their_normals() {
    // The outer four cells on every side are squeezed into a bevel of radius 0.02.
    let core = |point: DVec3| point.clamp(DVec3::splat(-0.98), DVec3::splat(0.98));
    let bevelled = cube(24, |point| {
        let inner = (point * 1.5).clamp(DVec3::NEG_ONE, DVec3::ONE);
        inner * 0.98 + (point * 1.5 - inner).normalize() * 0.02
    });
    let bevelled =
        bevelled.with(Semantic::Normal, |corner| (corner.position - core(corner.position)).normalize().into());
    let settings = BakeSettings { min_triangles: 12, ..ratios(&[0.5, 0.1, 0.03, 0.01, 0.003]) };
    let chain = bake(&source(&asset(bevelled.build())), &settings);
    assert_eq!(chain.entries.len(), 5);
    for level in chain.levels() {
        let big: Vec<_> = faces_with_normals(&level.asset)
            .filter(|(face, _)| {
                face.area() > 0.15 || core(face.centroid()).abs().cmplt(DVec3::splat(0.9)).bitmask().count_ones() == 2
            })
            .collect();
        assert!(big.iter().map(|(face, _)| face.area()).sum::<f64>() > 18.0);
        assert!(level.surface_error().unwrap() < 0.04, "it stays a box: {:?}", level.measured());
        for (face, normals) in big {
            let axis = DVec3::AXES[face.normal().abs().max_position()] * face.normal().signum();
            assert!(
                normals.iter().all(|normal| normal.angle_between(axis) < 4f64.to_radians()),
                "{normals:?} at {}",
                level.counts.triangles
            );
        }
    }
}

#[test]
fn no_face_of_an_open_hemisphere_turns_inward() {
    for (columns, rows) in [(32, 16), (48, 12), (64, 32), (100, 25), (128, 64)] {
        let dome = source(&asset(grid(columns, rows, |u, v| globe(u, 0.5 + v / 2.0)).build()));
        for settings in [four_ratios(), ratios(&[0.1])] {
            for level in bake(&dome, &settings).levels() {
                let worst = level
                    .asset
                    .rest_surface()
                    .triangles()
                    .map(|face| face.normal().dot(face.centroid().normalize()))
                    .fold(1.0, f64::min);
                assert!(worst > 0.05, "{worst} in {columns} by {rows} at {}", level.counts.triangles);
            }
        }
    }
}

#[test]
fn parts_that_meet_along_a_wavy_line_stay_sealed_and_both_survive() {
    let wave = |y: f64| 0.1 * (y * 2.0 * TAU).sin();
    let left = grid(30, 60, |u, v| hills(-1.0 + u * (1.0 + wave(v)), v)).material(0);
    let right = grid(30, 60, |u, v| hills(1.0 - (1.0 - u) * (1.0 - wave(v)), v)).material(1);
    let offset = dvec3(0.37, -1.21, 0.55);
    let moved = json!({ "translation": offset, "scale": [3, 3, 3] });
    let two_materials = vec![(json!({}), vec![left.clone().build(), right.clone().build()])];
    let two_nodes =
        vec![(json!({}), vec![left.build()]), (moved, vec![right.moved(|point| (point - offset) / 3.0).build()])];
    for nodes in [two_materials, two_nodes] {
        for level in reduced_levels(&draft(nodes).finish().unwrap()) {
            assert!(primitives(&level).all(|primitive| primitive.faces().len() > 10));
            let edges = open_edges(&level);
            let is_twinned = |[a, b]: [DVec3; 2]| {
                edges.iter().filter(|[c, d]| a.distance(*c).max(b.distance(*d)) < 3e-5).count() == 2
            };
            let on_rim = |point: &DVec3| point.x.abs() > 0.995 || !(0.005..0.995).contains(&point.y);
            let cracks: Vec<_> = edges.iter().filter(|edge| !edge.iter().all(on_rim) && !is_twinned(**edge)).collect();
            assert!(cracks.is_empty(), "{cracks:?}");
        }
    }
}

#[test]
fn any_level_of_a_locked_tile_meets_any_level_of_its_neighbour() {
    let shared_edge = |offset: f64| {
        let tile = source(&asset(grid(40, 40, |u, v| hills(u + offset, v)).with_grid_uvs().build()));
        let chain = bake(&tile, &BakeSettings { lock_border: Some(true), ..four_ratios() });
        assert_eq!(chain.entries.last().unwrap().level.missed().unwrap().held_by, StopReason::LockedBorder);
        let on_edge = |level: &Asset| {
            open_edges(level).into_iter().filter(|ends| ends.iter().all(|end| end.x == 0.0)).collect::<Vec<_>>()
        };
        chain.levels().map(|level| on_edge(&level.asset)).chain([on_edge(tile.asset())]).collect::<Vec<_>>()
    };
    let all = [shared_edge(-1.0), shared_edge(0.0)].concat();
    assert!(all.len() >= 8 && all[0].len() == 40 && all.iter().all(|edges| *edges == all[0]));
}

#[test]
fn no_triangle_joins_the_islands_of_a_second_uv_set() {
    let island = |corner: Corner| {
        [corner.place.x * 0.4 + if corner.face.centroid().x > 0.5 { 0.5 } else { 0.0 }, corner.place.y]
    };
    for level in reduced_levels(&asset(grid(48, 48, hills).with_grid_uvs().with(Semantic::Uv(1), island).build())) {
        for uvs in corners(&level, Semantic::Uv(1)) {
            assert!(uvs.iter().all(|uv| uv.x < 0.5) || uvs.iter().all(|uv| uv.x > 0.5));
        }
    }
}

#[test]
fn a_level_is_never_empty_and_the_floor_holds() {
    let rod = source(&asset(cube(10, |point| point * dvec3(50.0, 0.05, 0.05)).build()));
    for floor in [0, 12, 63, 64] {
        let chain = bake(&rod, &BakeSettings { min_triangles: floor, ..ratios(&[0.01]) });
        let level = &chain.entries[0].level;
        assert!(
            (floor.max(8)..=floor.max(12) + 2).contains(&level.counts.triangles),
            "{} for {floor}",
            level.counts.triangles
        );
        assert_near(level.asset.rest_surface().aabb().size().x, 100.0, 1e-6);
        assert_eq!(level.missed().map(|missed| missed.held_by), (floor > 12).then_some(StopReason::TriangleFloor));
    }
    let small = bake(&source(&asset(cube(2, |point| point).build())), &four_ratios());
    assert!(small.entries.is_empty());
    assert!(small.skipped.len() == 4 && small.skipped.iter().all(|skipped| skipped.reason.contains("triangle floor")));
}

#[test]
#[ignore = "slow"]
fn scale_changes_no_count_and_scales_every_length() {
    // The counts, then the geometric means of the errors and of the distances.
    let figures = |asset: Asset, scale: f64| {
        let source = source(&asset);
        let chain = bake(&source, &four_ratios());
        let selector = chain.selector(&SelectionSettings::default(), None, source.bounds.radius).unwrap();
        let distances: Vec<_> = selector.switches().iter().map(|switch| switch.refine_distance).collect();
        let means =
            [selector.errors(), &distances].map(|lengths| lengths[1..].iter().product::<f64>().powf(0.25) / scale);
        (chain.levels().map(|level| level.counts.triangles).collect::<Vec<_>>(), means)
    };
    let (counts, means) = figures(asset(lump().build()), 1.0);
    // A power of two scales exactly. Any other rounds the coordinates, which changes the order of some collapses.
    for (scale, tolerance) in [(1.0 / 1024.0, 1e-9), (1024.0, 1e-9), (0.001, 0.15), (1000.0, 0.15)] {
        let on_node = draft(vec![(json!({ "scale": [scale, scale, scale] }), vec![lump().build()])]).finish().unwrap();
        for scaled in [asset(lump().moved(|point| point * scale).build()), on_node] {
            let found = figures(scaled, scale);
            assert_eq!(found.0, counts);
            for (found, wanted) in found.1.into_iter().zip(means) {
                assert_near(found, wanted, tolerance);
            }
        }
    }
}

#[test]
fn a_mirrored_node_is_not_turned_inside_out() {
    let ball = grid(64, 40, globe).with(Semantic::Normal, |corner| corner.position.into());
    let mirrored = draft(vec![(json!({ "scale": [-1, 1, 1] }), vec![ball.build()])]).finish().unwrap();
    assert_near(source(&mirrored).bounds.radius, 1.0, 1e-6);
    for level in reduced_levels(&mirrored) {
        for written in [formats::read_bytes("a.glb".as_ref(), &glb(&level)).unwrap(), read_obj(&obj(&level))] {
            assert!(written.asset.rest_surface().triangles().all(|face| face.normal().dot(face.centroid()) > 0.0));
            assert!(faces_with_normals(&written.asset).all(|(face, normals)| face.normal().dot(normals[0]) > 0.0));
        }
    }
}

#[test]
fn a_small_obj_far_from_the_origin_bakes_as_well_and_stays_in_place() {
    let baked_at = |place: DVec3| {
        let face = |face: &[DVec3; 3]| {
            face.map(|point| point / 2.0 + place).map(|p| format!("v {:.8} {:.8} {:.8}\n", p.x, p.y, p.z)).concat()
                + "f -3 -2 -1\n"
        };
        let source = Source::new(read_obj(&lump().faces.iter().map(face).collect::<String>())).unwrap();
        (bake(&source, &four_ratios()), source.bounds)
    };
    let place = dvec3(400_000.0, 0.0, 800_000.0);
    let (near, near_bounds) = baked_at(DVec3::ZERO);
    let (far, far_bounds) = baked_at(place);
    assert!(far_bounds.center.distance(near_bounds.center + place) < 1e-6);
    for (near, far) in near.levels().zip(far.levels()) {
        assert_eq!(far.counts, near.counts);
        assert!(far.surface_error().unwrap() < 1.25 * near.surface_error().unwrap());
        for format in [LevelFormat::Glb, LevelFormat::Obj] {
            let bytes = format.write(&far.asset, &Links::default()).unwrap();
            let written = formats::read_bytes(format!("far.{}", format.extension()).as_ref(), &bytes)
                .unwrap()
                .asset
                .rest_surface();
            let found = written.aabb();
            let wanted = far.asset.rest_surface().aabb();
            assert!(found.min.distance(wanted.min) + found.max.distance(wanted.max) < 1e-6);
            assert!(found.center().distance(far_bounds.center) < 0.1);
        }
    }
}

#[test]
fn a_mesh_that_is_placed_many_times_counts_every_copy() {
    let mut scene = draft(vec![
        (json!({}), vec![lump().build()]),
        (json!({ "translation": [4, 0, 0] }), vec![grid(24, 12, globe).build()]),
    ]);
    for copy in 2..12 {
        scene.add_node(None, node(json!({ "mesh": 1, "translation": [4 * copy, 0, 0] })));
    }
    let scene = scene.finish().unwrap();
    for (level, ratio) in reduced_levels(&scene).iter().zip([0.5, 0.25, 0.1, 0.03].into_iter().cycle()) {
        let share = level.counts().triangles as f64 / (scene.counts().triangles as f64 * ratio).round();
        assert!((0.93..=1.0).contains(&share), "{share} of {ratio}");
    }
}

#[test]
fn small_islands_do_not_take_the_budget_from_the_large_shape() {
    // Every side of every stud is a UV island, so each of their corners is a junction of three seams.
    let stud = |i: u32| cube(1, |point| point * 0.004 + globe(f64::from(i) * 0.618, 0.2 + f64::from(i) / 100.0));
    let ball = || grid(64, 40, globe);
    let error = |soup: Soup| {
        let source = source(&asset(soup.with_grid_uvs().build()));
        let level = bake(&source, &ratios(&[400.0 / source.counts.triangles as f64])).entries.remove(0).level;
        assert_eq!(level.missed(), None);
        let ball = lodscope_base::geometry::Bvh::new(asset(ball().build()).rest_surface());
        lodscope_base::cancel::to_completion(|task| lodscope_measure::hausdorff(&ball, &level.bvh(), task)).upper
    };
    assert!(error((0..60).map(stud).fold(ball(), Soup::and)) < 1.3 * error(ball()));
}

#[test]
fn blended_faces_keep_the_order_that_they_are_drawn_in() {
    let heights = [5, 2, 7, 0, 3, 6, 1, 4];
    let sheet = |height: i32| grid(8, 8, move |x, z| dvec3(x, f64::from(height) * 0.3 + 0.05 * x * z, z));
    let sheets = heights.map(sheet).into_iter().reduce(|all, next| all.and(next)).unwrap();
    let mut builder = draft(vec![(json!({}), vec![sheets.material(0).build()])]);
    builder.scene.materials[0].alpha = lodscope_asset::Alpha::Blend;
    builder.scene.materials[0].base_color.w = 0.4;
    let source = source(&builder.finish().unwrap());
    for quality in [Quality::Preview, Quality::Final] {
        let chain = bake_at(quality, &source, &ratios(&[0.25]));
        let surface = chain.entries[0].level.asset.rest_surface();
        let mut order: Vec<_> = surface.triangles().map(|face| (face.0[0].y / 0.3).round() as i32).collect();
        order.dedup();
        assert_eq!(order, heights, "{quality:?}");
    }
}
