//! Rebaked levels and proxies: their geometry, their atlas, and what is baked into it.

use std::f64::consts::TAU;
use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3, Vec4, dvec3};
use lodscope_asset::{Alpha, Array, Asset, Material, Property, Semantic, UvTransform};
use lodscope_bake::Level;
use lodscope_bake::settings::{BakeSettings, ErrorMetric, Origin, Target, Technique};
use lodscope_base::geometry::{Bvh, Ray, Triangle};
use lodscope_measure::{Renderable, covered_area};
use lodscope_test_support::*;
use serde_json::json;

use super::look::normal_mapped_prop;

const BAKED: [Technique; 2] = [Technique::Rebake, Technique::Proxy];

fn settings(technique: Technique, triangles: usize) -> BakeSettings {
    let levels = vec![Target::Triangles(triangles).into()];
    BakeSettings {
        levels,
        technique: Some(technique),
        texture_px: Some(128),
        min_triangles: 2,
        lock_border: Some(false),
        ..BakeSettings::default()
    }
}

fn baked(asset: &Asset, technique: Technique, triangles: usize) -> Arc<Level> {
    only_level(&source(asset), &settings(technique, triangles))
}

/// The linear colour and the alpha of the first face that a ray meets.
fn color_along(level: &Level, origin: DVec3, direction: Vec3) -> Option<Vec4> {
    let bvh = Bvh::new(level.asset.rest_surface());
    let ray = Ray { origin, direction };
    let hit = bvh.first_hit(ray, 0, f64::INFINITY, |hit| hit.facing < 0.0)?;
    let primitives = level.asset.placed_primitives().map(|(_, primitive)| primitive);
    let mut faces = primitives.flat_map(|primitive| primitive.faces().iter().map(move |face| (primitive, face)));
    let (primitive, face) = faces.nth(hit.face as usize)?;
    let uvs = Triangle(
        face.map(|vertex| primitive.stream(&Semantic::Uv(0)).unwrap().vec2(vertex as usize).as_dvec2().extend(0.0)),
    );
    let uv = uvs.at(bvh.triangle(hit.face).closest_weights(ray.at(hit.distance))).truncate().as_vec2();
    let values = material_at(&level.materials, Some(primitive.material()?), uv, 0.0);
    Some(values.albedo.extend(values.alpha))
}

#[track_caller]
fn assert_color(found: Option<Vec4>, wanted: [f32; 3]) {
    assert!(found.unwrap().truncate().abs_diff_eq(wanted.into(), 0.04), "{found:?} is not {wanted:?}");
}

fn wall(x: f64, y: f64) -> DVec3 {
    dvec3(x, y, 0.0)
}

#[test]
fn a_proxy_is_one_draw_and_a_rebaked_level_keeps_its_nodes() {
    let source = source(&cluster().finish().unwrap());
    for (technique, origin, draw_calls) in
        [(Technique::Rebake, Origin::Rebaked, 6), (Technique::Proxy, Origin::Proxy, 1)]
    {
        for quality in QUALITIES {
            let entry = bake_at(quality, &source, &settings(technique, 400)).entries.remove(0);
            let level = &entry.level;
            assert_eq!(
                (level.origin(), level.counts.draw_calls, entry.metric),
                (origin, draw_calls, ErrorMetric::Appearance)
            );
            assert!((340..=400).contains(&level.counts.triangles), "{:?}", level.counts);
            assert_eq!((level.asset.scene().materials.len(), level.asset.node_name(5)), (1, "Ball 5"));
            assert_color(color_along(level, DVec3::Y * 5.0, -Vec3::Y), [0.8, 0.1, 0.1]);
            let outward = globe(0.2, 0.5);
            assert_color(color_along(level, outward * 5.0, -outward.as_vec3()), [0.1, 0.7, 0.1]);
        }
    }
}

#[test]
fn baking_a_normal_map_looks_far_better_than_reducing_to_the_same_count() {
    let source = source(&normal_mapped_prop());
    let score = |technique| {
        let level = only_level(&source, &BakeSettings { texture_px: None, ..settings(technique, 500) });
        flip(&source, &level.asset, &level.materials, 128.0)
    };
    let [reduced, rebaked, proxy] = [Technique::Reduce, Technique::Rebake, Technique::Proxy].map(score);
    assert!(rebaked.max(proxy) < 0.7 * reduced, "{reduced} {rebaked} {proxy}");
}

#[test]
fn only_the_maps_that_are_needed_are_written() {
    let maps = |change: fn(&mut Material)| {
        let halves = [0.0, 1.0].map(|x| grid(8, 8, move |u, v| wall(x + u, v)).material(x as usize).build());
        let mut scene = draft(vec![(json!({}), halves.into())]);
        scene.scene.materials = vec![matt("Left", [0.5, 0.3, 0.1, 1.0]); 2];
        change(&mut scene.scene.materials[1]);
        let material = baked(&scene.finish().unwrap(), Technique::Rebake, 8).asset.scene().materials[0].clone();
        let slots =
            [&material.base_color_map, &material.normal_map, &material.metallic_roughness_map, &material.emissive_map];
        (slots.map(Option::is_some), material)
    };
    let (none, material) = maps(|_| ());
    assert!(
        none == [false; 4]
            && material.base_color.abs_diff_eq(Vec4::new(0.5, 0.3, 0.1, 1.0), 0.01)
            && material.metallic == 0.0
    );
    assert_eq!(maps(|material| material.base_color.z = 0.9).0, [true, false, false, false]);
    assert_eq!(maps(|material| material.metallic = 1.0).0, [false, false, true, false]);
    assert_eq!(maps(|material| material.emissive = Vec3::X).0, [false, false, false, true]);
}

#[test]
fn a_source_map_is_read_with_its_transform_tiling_and_vertex_colours() {
    let tinted =
        grid(10, 10, wall).with_grid_uvs().with(Semantic::Color(0), |corner| [1.0, 1.0 - corner.position.y * 0.5, 1.0]);
    let mut scene = draft(vec![(json!({}), vec![tinted.material(0).build()])]);
    let mut stripes =
        scene.add_texture(painted(32, |uv| if uv.x < 0.5 { [1.0; 4] } else { [0.0, 0.0, 1.0, 1.0] }), None);
    stripes.transform =
        Some(UvTransform { scale: DVec2::splat(2.0), offset: DVec2::new(0.5, 0.0), ..UvTransform::default() });
    scene.scene.materials[0] = Material { base_color_map: Some(stripes), ..matt("Striped", [0.5, 1.0, 1.0, 1.0]) };
    let level = baked(&scene.finish().unwrap(), Technique::Rebake, 2);
    for (x, wanted) in
        [(0.125, [0.0, 0.0, 1.0]), (0.375, [0.5, 0.6, 1.0]), (0.625, [0.0, 0.0, 1.0]), (0.875, [0.5, 0.6, 1.0])]
    {
        assert_color(color_along(&level, dvec3(x, 0.8, 1.0), -Vec3::Z), wanted);
    }
}

#[test]
fn a_decal_is_laid_over_its_wall_and_is_no_white_rectangle() {
    let decal = grid(2, 2, |u, v| dvec3(u - 0.5, v - 0.5, 1.001)).with_grid_uvs().material(1);
    let mut scene = draft(vec![(json!({}), vec![cube(8, |at| at).material(0).build(), decal.build()])]);
    let disc =
        |uv: DVec2| if uv.distance(DVec2::splat(0.5)) < 0.3 { [0.0, 1.0, 0.0, 0.5] } else { [1.0, 1.0, 1.0, 0.0] };
    let base_color_map = Some(scene.add_texture(painted(64, disc), None));
    scene.scene.materials = vec![
        matt("Wall", [0.8, 0.0, 0.0, 1.0]),
        Material { base_color_map, alpha: Alpha::Blend, ..matt("Decal", [1.0; 4]) },
    ];
    let asset = scene.finish().unwrap();
    for level in BAKED.map(|technique| baked(&asset, technique, 40)) {
        assert_color(color_along(&level, dvec3(0.0, 0.0, 5.0), -Vec3::Z), [0.4, 0.5, 0.0]);
        assert_color(color_along(&level, dvec3(0.42, 0.42, 5.0), -Vec3::Z), [0.8, 0.0, 0.0]);
        assert_eq!((level.counts.draw_calls, level.asset.scene().materials[0].alpha), (1, Alpha::Opaque));
    }
}

fn behind_glass(glass: Material, side: f64) -> Asset {
    let pane = grid(8, 8, |u, v| dvec3(side * (u - 0.5), side * (v - 0.5), 2.0)).material(1);
    let mut scene = draft(vec![(json!({}), vec![lump().material(0).build(), pane.build()])]);
    scene.scene.materials = vec![matt("Stone", [0.8, 0.1, 0.1, 1.0]), glass];
    scene.finish().unwrap()
}

#[test]
fn glass_stays_clear_in_a_second_draw() {
    let tinted = behind_glass(Material { alpha: Alpha::Blend, ..matt("Glass", [0.1, 0.2, 0.9, 0.3]) }, 4.0);
    let mut refractive = matt("Glass", [1.0; 4]);
    refractive
        .passthrough
        .add_extension("KHR_materials_transmission")
        .insert("transmissionFactor".to_owned(), 1.into());
    let refractive = behind_glass(refractive, 4.0);
    for technique in BAKED {
        let level = baked(&tinted, technique, 200);
        assert_eq!(
            Vec::from_iter(level.asset.scene().materials.iter().map(|material| material.alpha)),
            [Alpha::Opaque, Alpha::Blend]
        );
        let pane = color_along(&level, dvec3(1.6, 1.6, 5.0), -Vec3::Z);
        assert_color(pane, [0.1, 0.2, 0.9]);
        assert_near(pane.unwrap().w.into(), 0.3, 0.1);
        let level = baked(&refractive, technique, 200);
        assert_eq!(
            Vec::from_iter(level.asset.resolved_materials().iter().map(|material| material.transmission)),
            [0.0, 1.0]
        );
    }
}

#[test]
fn a_small_lens_is_painted_over_only_where_it_is_a_few_texels() {
    let source = source(&behind_glass(Material { alpha: Alpha::Blend, ..matt("Lens", [0.1, 0.2, 0.9, 0.3]) }, 0.2));
    let draw_calls = [128, 512].map(|width_px| {
        let settings = BakeSettings { texture_px: Some(width_px), ..settings(Technique::Rebake, 400) };
        only_level(&source, &settings).counts.draw_calls
    });
    assert_eq!(draw_calls, [1, 2]);
}

#[test]
fn the_holes_of_a_fence_become_alpha() {
    let bar = |index: u32, is_upright: bool| {
        cube(1, move |at| {
            let along = at * dvec3(0.012, 1.0, 0.012) + DVec3::X * (f64::from(index) / 10.0 - 1.0);
            if is_upright { along } else { along.rotate_z(TAU / 4.0) }
        })
    };
    let fence = (0..=20).flat_map(|index| [bar(index, true), bar(index, false)]).reduce(Soup::and).unwrap();
    let mut scene = draft(vec![(json!({}), vec![fence.material(0).build()])]);
    scene.scene.materials[0] = matt("Iron", [0.05, 0.05, 0.05, 1.0]);
    let source = source(&scene.finish().unwrap());
    let level = only_level(&source, &BakeSettings { texture_px: Some(256), ..settings(Technique::Proxy, 40) });
    assert!(matches!(&level.asset.scene().materials[..], [only] if only.alpha != Alpha::Opaque));
    let proxy = Renderable { draw_mesh: &level.draw_mesh(source.bounds.center), materials: &level.materials };
    for size_px in [16.0, 32.0, 128.0] {
        let covered = |subject| covered_area(subject, source.bounds.radius, size_px);
        assert_near(covered(proxy), covered(source.renderable()), 0.3);
    }
}

#[test]
fn a_pole_that_is_thinner_than_the_grid_stays_on_a_proxy() {
    let pole = grid(6, 20, |u, v| dvec3(0.01 * (u * TAU).sin(), 0.8 + 2.0 * v, 0.01 * (u * TAU).cos()));
    let level = baked(&asset(lump().and(pole).material(0).build()), Technique::Proxy, 300);
    assert!(level.asset.rest_surface().aabb().max.y > 2.6);
    assert_near(area_where(&level.asset, |at| at.y > 1.25), 0.01 * TAU * 1.7, 0.6);
}

#[test]
fn charts_lie_apart_and_a_lightmap_set_is_kept() {
    let mapped = cube(6, |at| at.normalize() + at * 0.2)
        .with_grid_uvs()
        .with(Semantic::Uv(1), |corner| (corner.place * 0.1).into());
    for level in BAKED.map(|technique| baked(&asset(mapped.clone().material(0).build()), technique, 150)) {
        let primitive = primitives(&level.asset).find(|primitive| !primitive.faces().is_empty()).unwrap();
        // A proxy has no place in the source's lightmap, and offers its atlas for a new one.
        let is_in_the_sources =
            corners(&level.asset, Semantic::Uv(1)).as_flattened().iter().all(|uv| uv.max_element() < 0.101);
        let is_the_atlas = primitive.stream(&Semantic::Uv(1)) == primitive.stream(&Semantic::Uv(0));
        assert_eq!(
            [is_the_atlas, is_in_the_sources],
            [Origin::Proxy, Origin::Rebaked].map(|origin| origin == level.origin())
        );
        let faces = corners(&level.asset, Semantic::Uv(0));
        assert!(faces.as_flattened().iter().all(|uv| uv.min_element() >= 0.0 && uv.max_element() <= 1.0));
        let mut charts = lodscope_base::geometry::DisjointSets::new(faces.len());
        for (a, b) in (0..faces.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert!(Triangle(faces[b]).distance_squared(Triangle(faces[a]).centroid()) > 0.0, "two faces overlap");
            if faces[a].iter().any(|uv| faces[b].contains(uv)) {
                charts.join(a as u32, b as u32);
            }
        }
        let charts = charts.into_labels();
        for (a, b) in (0..faces.len())
            .flat_map(|a| (0..faces.len()).map(move |b| (a, b)))
            .filter(|&(a, b)| charts[a] != charts[b])
        {
            assert!(faces[a].iter().all(|&uv| Triangle(faces[b]).distance_squared(uv).sqrt() > 3.5 / 128.0));
        }
    }
}

#[test]
fn a_skin_is_carried_over_and_bends_as_the_source_does() {
    let source = source(&arm(DVec3::X));
    for technique in BAKED {
        let level = only_level(&source, &settings(technique, 400));
        let weights = primitives(&level.asset).next().unwrap().stream(&Semantic::Weights(0)).unwrap();
        assert!((0..weights.rows()).all(|row| (weights.row(row).iter().sum::<f32>() - 1.0).abs() < 1e-6));
        assert!(level.measured().unwrap().posed_error.unwrap() < 0.12, "{technique:?}: {:?}", level.measured());
        assert_eq!(level.asset.scene().animations, source.asset().scene().animations);
    }
}

#[test]
fn morphs_stay_and_parts_that_move_are_not_merged() {
    let mut scene = cluster();
    scene.add_animation(clip(vec![(1, Property::Translation, Array::from_rows([[0.0, 0.0, 2.0], [0.0, 3.0, 2.0]]))]));
    scene.add_object(
        "Lid",
        DVec3::Y * 2.0,
        vec![lump().moved(|at| at * 0.5).with_morph(0, |at| at).material(0).build()],
    );
    let asset = scene.finish().unwrap();
    let level = baked(&asset, Technique::Proxy, 700);
    let drawn: Vec<_> =
        level.asset.placed_primitives().map(|(placement, _)| level.asset.node_name(placement.node)).collect();
    assert_eq!((drawn, level.asset.morph_target_count()), (vec!["Ball 1", "Lid", "merged"], 1));
    // If the motion were lost, the ball would be off by 3 and the lid by a half. So subtract the error at rest, which
    // is 0.29, from a corner of a face that lies inside another ball.
    let measured = level.measured().unwrap();
    assert!(measured.posed_error.unwrap() - measured.visible_error < 0.01, "{measured:?}");
}

#[test]
fn the_bytes_are_the_same_on_any_number_of_threads_and_whatever_was_tried_before() {
    let asset = cluster().finish().unwrap();
    let [one, three] = [(1, false), (3, true)].map(|(threads, has_history)| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let source = source(&asset);
            if has_history {
                bake(&source, &settings(Technique::Rebake, 100));
            }
            BAKED.map(|technique| glb(&only_level(&source, &settings(technique, 200)).asset))
        })
    });
    assert!(one == three);
}

#[test]
fn a_scan_becomes_a_game_mesh_that_is_exported_in_its_place() {
    let folder = Folder::new();
    let scan = vase(80, 50).build().without(|_| true);
    let colors =
        Array::from_rows(scan.positions().iter().map(|at| if at.y > 0.0 { [0.8, 0.2, 0.1] } else { [0.1, 0.2, 0.8] }));
    let streams = vec![scan.streams()[0].clone(), lodscope_asset::Stream::new(Semantic::Color(0), colors)];
    folder.write("scan.glb", glb(&asset(scan.with_geometry(scan.indices().to_vec(), streams).unwrap())));
    let report = folder.report("bake scan.glb --game-mesh 800 --texture-size 128 --sizes 24");
    let levels = &report["assets"][0]["levels"];
    assert_eq!(
        (&levels[1]["origin"], &levels[2]["origin"], &levels[1]["refine_distance"]),
        (&json!("rebaked"), &json!("rebaked"), &json!(0.0))
    );
    assert!(levels[1]["texture_bytes"].as_u64().unwrap() >= 128 * 64 * 4 * 2);
    folder.succeed("check scan.glb");

    folder.succeed("export scan.glb --target table --out out");
    let game_mesh = lodscope_formats::read(&folder.at("out/scan_LOD0.glb")).unwrap().asset;
    let material = &game_mesh.scene().materials[0];
    assert!(game_mesh.counts().triangles <= 800 && material.normal_map.is_some() && material.base_color_map.is_some());
    let has = |semantic| primitives(&game_mesh).all(|primitive| primitive.stream(&semantic).is_some());
    assert!(has(Semantic::Normal) && has(Semantic::Tangent) && has(Semantic::Uv(0)) && !has(Semantic::Color(0)));
    assert_eq!(folder.json("out/scan.table.export.json")["levels"].as_array().unwrap().len(), 2);
    folder.refuse("bake scan.glb --texture-size 300", &["texture_px", "power of two"]);
}

#[test]
fn every_export_takes_a_proxy_with_its_textures() {
    let folder = Folder::new();
    folder.write("toy.glb", glb(&cluster().finish().unwrap()));
    folder.succeed("bake toy.glb --technique proxy --triangles 200 --quality preview");
    assert!(folder.json("toy.lod.json")["textures"].to_string().contains("toy_textures/baked_color.png"));
    for target in ["gltf", "unity", "unreal", "godot", "three", "bevy", "table"] {
        folder.succeed(&format!("export toy.glb --target {target} --out {target} --quality preview"));
        let files = walkdir::WalkDir::new(folder.at(target)).into_iter().map(|entry| entry.unwrap().into_path());
        let imports =
            files.filter(|path| lodscope_formats::is_mesh(path)).map(|path| lodscope_formats::read(&path).unwrap());
        let mut levels = imports.flat_map(|import| [vec![import.asset], import.artist_levels].concat());
        let proxy = levels.find(|level| level.counts().triangles <= 200).unwrap();
        let material = &proxy.resolved_materials()[proxy.placed_primitives().next().unwrap().1.material().unwrap()];
        assert!(proxy.scene().images[material.base_color_map.unwrap().sampled.image].bytes().is_some(), "{target}");
    }
    std::fs::remove_file(folder.at("toy_textures/baked_color.png")).unwrap();
    assert_eq!(folder.fault_kinds("toy.glb --quality preview"), ["file_missing"]);
}

#[test]
fn a_normal_map_is_sharpened_against_an_engines_blur_unless_its_width_is_set() {
    // Ribs whose sides slope by 1 in 4. Sharpening steepens the texels beside each crease.
    let ribs = grid(16, 1, |u, v| dvec3(u, v, ((u * 8.0).fract() - 0.5).abs() / 32.0));
    let mut scene = draft(vec![(json!({}), vec![ribs.material(0).build()])]);
    scene.scene.materials = vec![matt("Ribs", [0.5, 0.5, 0.5, 1.0])];
    let source = source(&scene.finish().unwrap());
    let steepest = |texture_px: Option<u32>| {
        let levels = vec![Target::Triangles(2).into()];
        let level = only_level(&source, &BakeSettings { levels, texture_px, ..settings(Technique::Rebake, 2) });
        let png = level.asset.scene().images[0].bytes().unwrap();
        let map = image::load_from_memory(png).unwrap().into_rgb8();
        map.pixels()
            .map(|texel| (Vec3::from(texel.0.map(f32::from)) / 127.5 - 1.0).truncate().length())
            .fold(0.0, f32::max)
    };
    let [set, automatic] = [Some(128), None].map(steepest);
    assert!((0.22..0.28).contains(&set) && automatic > 1.15 * set, "{set}, {automatic}");
}
