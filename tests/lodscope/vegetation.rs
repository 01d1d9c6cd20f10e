//! The pine, its forest, and crossed billboards.

use glam::{DVec3, dvec3};
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::{Alpha, Array, Asset, Semantic};
use lodscope_bake::settings::{BakeSettings, Rebuild};
use lodscope_base::geometry::{Aabb, Triangle};
use lodscope_formats as formats;
use lodscope_reduce::billboard::BillboardOptions;
use lodscope_scene::{SampleScene, samples};
use lodscope_test_support::*;
use serde_json::json;

/// Each corner's height, with its weight in the wind.
fn weights(asset: &Asset) -> Vec<[f64; 2]> {
    let heights = asset.rest_surface().triangles().flat_map(|face| face.0).map(|point| point.y).collect::<Vec<_>>();
    heights
        .into_iter()
        .zip(corners(asset, Semantic::Color(1)).concat())
        .map(|(height, color)| [height, color.x])
        .collect()
}

/// The bounds of what is drawn. A card is a rectangle, whose transparent corners reach farther than its leaves.
fn shown_bounds(asset: &Asset) -> Aabb {
    const STEPS: u32 = 18;
    let materials = MaterialSet::new(asset);
    let places = (0..=STEPS).flat_map(|a| (0..=STEPS - a).map(move |b| glam::uvec3(a, b, STEPS - a - b)));
    let places: Vec<_> = places.map(|place| place.as_dvec3() / f64::from(STEPS)).collect();
    let mut shown = Vec::new();
    for posed in asset.posed(asset.rest_pose()) {
        let (points, material) = (posed.positions(), materials.material(posed.primitive.material()));
        for (face, &place) in posed.faces().flat_map(|face| places.iter().map(move |place| (face, place))) {
            let uv =
                |uvs: &Array| Triangle(face.map(|vertex| uvs.vec2(vertex as usize).as_dvec2().extend(0.0))).at(place);
            let at = |uvs| material_at(&materials, posed.primitive.material(), uv(uvs).truncate().as_vec2(), 0.0);
            let values = posed.primitive.stream(&Semantic::Uv(0)).map(at);
            if !matches!((material.alpha, values), (Alpha::Mask { cutoff }, Some(values)) if values.alpha < cutoff) {
                shown.push(Triangle(face.map(|vertex| points[vertex as usize])).at(place));
            }
        }
    }
    Aabb::around(shown)
}

#[test]
fn the_pine_is_seeded_and_sways_from_nothing_at_its_root() {
    let [pine, again, other] = [1, 1, 2].map(|seed| samples::pine(seed).unwrap());
    assert!(pine.meshes() == again.meshes() && pine.meshes() != other.meshes());
    assert_near(pine.counts().triangles as f64, 80_000.0, 0.05);
    let all = weights(&pine);
    assert!(all.iter().all(|&[height, weight]| height > 0.01 || weight == 0.0));
    assert!(all.iter().any(|&[height, weight]| weight == 1.0 && height > 11.0));
}

#[test]
#[ignore = "slow"]
fn the_pine_keeps_its_outline_bounds_and_weights_and_its_forest_passes() {
    let folder = Folder::new();
    SampleScene::Forest.prepare(&folder.at(""), &Default::default()).unwrap();
    let manifest = folder.json("pine.lod.json");
    let read =
        |level: usize| formats::read(&folder.at(manifest["levels"][level]["file"].as_str().unwrap())).unwrap().asset;
    let whole = shown_bounds(&read(0));
    for (level, triangles) in [(1, 20_000.0), (2, 1_500.0)] {
        let asset = read(level);
        let record = &manifest["levels"][level];
        assert_near(asset.counts().triangles as f64, triangles, 0.02);
        assert_near(record["coverage"].as_f64().unwrap(), 1.0, 0.07);
        let bounds = shown_bounds(&asset);
        let moved = (bounds.min - whole.min).abs().max((bounds.max - whole.max).abs()) / whole.size();
        assert!(moved.max_element() < 0.05, "level {level}: {bounds:?} for {whole:?}");
        let [low, high] = [0.0, 10.0].map(|from| {
            let band = weights(&asset).into_iter().filter(|corner| (from - 0.5..from + 3.0).contains(&corner[0]));
            band.map(|corner| corner[1]).fold(f64::NAN, if from == 0.0 { f64::min } else { f64::max })
        });
        assert!(low < 0.01 && high > 0.85, "level {level}: {low} to {high}");
    }
    assert_eq!(
        [1, 2].map(|level| (manifest["levels"][level]["screen_coverage"].as_f64().unwrap() * 1e4).round()),
        [2500.0, 1250.0]
    );
    assert_eq!([2, 3].map(|level| manifest["levels"][level]["origin"].clone()), ["cards", "impostor"]);
    assert_eq!(folder.json("forest.scene.json")["scatters"][0]["count"], 50_000);
    assert_eq!(folder.report("review forest.scene.json")["passed"], true);
}

/// Red on one side of X, and blue on the other.
fn two_faced(stretch: DVec3, red_side: f64) -> lodscope_bake::Source {
    let color = |corner: Corner| if corner.position.x * red_side > 0.0 { [0.8, 0.0, 0.0] } else { [0.0, 0.0, 0.8] };
    source(&asset(
        lump().moved(|point| point * stretch + dvec3(0.0, 30.0, 5.0)).with(Semantic::Color(0), color).build(),
    ))
}

#[test]
fn billboards_look_like_their_source_and_stand_along_its_axis() {
    let mut settings = ratios(&[]);
    settings.set_ending(Rebuild::Billboard(BillboardOptions { planes: Some(3), size_px: 64 }), true);
    for (axis, stretch) in [(DVec3::Y, dvec3(1.0, 4.0, 1.0)), (DVec3::Z, dvec3(1.0, 1.0, 4.0))] {
        let [source, swapped] = [1.0, -1.0].map(|red_side| two_faced(stretch, red_side));
        let entry = bake(&source, &settings).entries.remove(0);
        let level = &entry.level;
        let measured = entry.level.measured().unwrap();
        assert_eq!(entry.error(), Some(measured.appearance_error));
        assert_near(measured.coverage, 1.0, 0.15);
        assert_eq!(
            level.asset.rest_surface().triangles().filter(|face| face.normal().dot(axis).abs() < 1e-6).count(),
            12
        );

        let draw_mesh =
            lodscope_asset::draw_mesh::DrawMesh::new(&level.asset, level.asset.rest_pose(), source.bounds.center);
        let subject = lodscope_measure::Renderable { draw_mesh: &draw_mesh, materials: &level.materials };
        assert!(
            swapped.appearance(subject, lodscope_measure::Likeness::WithinAPixel, &Default::default()).unwrap().error
                > measured.appearance_error * 1.5
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_billboard_is_saved_checked_and_exported_like_any_level() {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.5,0.1 --billboard");
    folder.succeed("bake hero.obj --ratios 0.2");
    let last = &folder.json("hero.lod.json")["levels"][2];
    assert_eq!([&last["origin"], &last["error_metric"]], ["billboard", "appearance"]);
    assert!((8..=20).contains(&last["triangles"].as_u64().unwrap()));
    let image = |file: &str| gltf_json(&folder.read(file))["images"][0]["uri"].clone();
    assert_eq!(
        [image("hero_LOD1.glb"), image("hero_LOD2.glb")],
        ["maps/skin.png", "hero_textures/billboard_color.png"]
    );
    for target in ["gltf", "unity", "unreal", "godot", "three", "bevy", "table"] {
        folder.succeed(&format!("export hero.lod.json --target {target} --out .{target}"));
        assert_eq!(
            folder.json(&format!(".{target}/hero.{target}.export.json"))["levels"][2]["triangles"],
            last["triangles"]
        );
    }
    let merged = formats::read(&folder.at(".gltf/hero.glb")).unwrap().artist_levels.remove(1);
    let material = merged.placed_primitives().next().unwrap().1.material().unwrap();
    let map = merged.resolved_materials()[material].base_color_map.unwrap();
    assert_eq!(
        merged.scene().images[map.sampled.image].bytes().unwrap().to_vec(),
        folder.read("hero_textures/billboard_color.png")
    );

    folder.succeed("bake hero.obj --format obj");
    assert!(String::from_utf8(folder.read("hero_LOD2.mtl")).unwrap().contains("billboard_color.png"));
    folder.succeed("check .");
    folder.succeed("bake hero.obj --billboard=false");
    assert!(folder.contents("").keys().all(|name| name.starts_with('.') || !name.contains("billboard")));
    folder.edit_json("hero.lod.json", |manifest| {
        manifest["bake"]["levels"] = json!([{ "billboard": {} }, { "ratio": 0.1 }])
    });
    folder.refuse("bake hero.obj", &["bake.levels[0]", "last level"]);
}

#[test]
fn a_part_that_was_dropped_does_not_come_back_on_the_billboards() {
    let beside = json!({ "name": "Moon", "translation": [5, 0, 0] });
    let source =
        source(&draft(vec![(json!({}), vec![lump().build()]), (beside, vec![lump().build()])]).finish().unwrap());
    let mut settings: BakeSettings = ratios(&[0.1]);
    settings.levels[0].drop_parts.insert("Moon".to_owned());
    settings.set_ending(Rebuild::Billboard(Default::default()), true);
    assert!(bake_at(QUALITIES[0], &source, &settings).entries[1].level.asset.bounds().0.max.x < 2.0);
}

#[test]
fn a_billboard_has_a_level_plane_only_where_that_helps() {
    let mut settings = ratios(&[]);
    settings.set_ending(Rebuild::Billboard(BillboardOptions { planes: None, size_px: 32 }), true);
    let level_faces = |soup: Soup| {
        let level = only_level(&source(&asset(soup.build())), &settings);
        level.asset.rest_surface().triangles().filter(|face| face.normal().y.abs() > 0.9).count()
    };
    assert_eq!(level_faces(lump().moved(|point| point * dvec3(1.0, 6.0, 1.0))), 0);
    assert_eq!(level_faces(lump().moved(|point| point * dvec3(3.0, 0.5, 3.0))), 4);
}
