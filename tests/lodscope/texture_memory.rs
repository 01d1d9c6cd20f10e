//! What keeps a chain's new textures small: palettes, swatches, a size for each map, and the cap.

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, AssetBuilder, Material, Semantic, TextureRef};
use lodscope_bake::Level;
use lodscope_bake::settings::{BakeSettings, Origin, Target, Technique};
use lodscope_test_support::*;
use serde_json::json;

use super::look::normal_mapped_prop;

fn at_size(size_px: u32, technique: Option<Technique>) -> BakeSettings {
    BakeSettings { levels: vec![Target::Screen(size_px).into()], technique, ..static_chain() }
}

fn size_of(level: &Level, map: impl Fn(&Material) -> &Option<TextureRef>) -> (u32, u32) {
    let texture = map(&level.asset.scene().materials[0]).as_ref().unwrap().texture;
    let image = level.asset.scene().textures[texture].image.unwrap();
    level.materials.image(image).unwrap().dimensions()
}

#[test]
fn flat_colours_become_one_draw_with_a_palette_and_look_as_they_did() {
    let mut scene = cluster();
    (scene.scene.materials[1].metallic, scene.scene.materials[2].roughness) = (1.0, 0.3);
    scene.scene.materials[3].emissive = glam::Vec3::X * 0.5;
    let source = source(&scene.finish().unwrap());
    let [painted, plain] =
        [None, Some(Technique::Reduce)].map(|technique| only_level(&source, &at_size(96, technique)));
    assert_eq!((painted.origin(), painted.counts.draw_calls, plain.counts.draw_calls), (Origin::Palette, 1, 6));
    assert!(painted.texture_bytes(source.asset()) < 2000);
    let [with, without] = [painted, plain].map(|level| flip(&source, &level.asset, &level.materials, 96.0));
    assert!(with < without * 1.15, "{with} and {without}");
}

#[test]
fn a_palette_leaves_out_kept_materials_and_glass() {
    let mut scene = cluster();
    scene.scene.materials[4].alpha = lodscope_asset::Alpha::Blend;
    scene.scene.materials[4].base_color.w = 0.4;
    let mut settings = at_size(96, None);
    settings.keep_materials.insert("Paint 1".to_owned());
    let level = only_level(&source(&scene.finish().unwrap()), &settings);
    let label =
        |primitive: &lodscope_asset::Primitive| level.asset.material_label(primitive.material().unwrap()).to_owned();
    let mut labels = Vec::from_iter(level.asset.placed_primitives().map(|(_, primitive)| label(primitive)));
    labels.sort();
    assert_eq!(labels, ["Baked palette", "Paint 1", "Paint 4"]);
}

/// A wall with thin rods of two colours before it.
fn railings() -> Asset {
    let rod =
        |index: u32| cube(1, move |at| at * dvec3(0.02, 1.0, 0.02) + dvec3(0.3 * f64::from(index) - 0.9, 0.0, 0.5));
    let rods = |first: u32| (first..7).step_by(2).map(rod).fold(Soup::default(), Soup::and);
    let wall = cube(6, |at| at * dvec3(1.0, 1.0, 0.1)).material(2);
    let mut scene = draft(vec![(json!({}), [rods(0).material(0), rods(1).material(1), wall].map(Soup::build).into())]);
    scene.scene.materials =
        [[0.9, 0.0, 0.0, 1.0], [0.0, 0.0, 0.9, 1.0], [0.5, 0.5, 0.5, 1.0]].map(|color| matt("Paint", color)).into();
    scene.finish().unwrap()
}

#[test]
fn faces_that_are_too_narrow_for_a_chart_have_one_uv_and_so_reach_no_mipmap() {
    let source = source(&railings());
    let mut settings =
        BakeSettings { levels: vec![Target::Triangles(110).into()], ..at_size(0, Some(Technique::Rebake)) };
    let flat_share = |settings: &BakeSettings| {
        let level = only_level(&source, settings);
        let faces = corners(&level.asset, Semantic::Position).into_iter().zip(corners(&level.asset, Semantic::Uv(0)));
        let of_rods = Vec::from_iter(faces.filter(|(points, _)| points.iter().all(|point| point.z > 0.3)));
        of_rods.iter().filter(|(_, [a, b, c])| a == b && b == c).count() as f64 / of_rods.len() as f64
    };
    assert_eq!(flat_share(&settings), 1.0);
    // An artist may paint on a page whose size is set.
    settings.texture_px = Some(128);
    assert_eq!(flat_share(&settings), 0.0);
}

#[test]
fn a_smooth_map_is_smaller_than_a_busy_one() {
    let mut scene = AssetBuilder::from(&asset(grid(30, 30, hills).with_grid_uvs().material(0).build()));
    let squares = painted(256, |uv| [f64::from((uv * 24.0).floor().element_sum() % 2.0 == 0.0), 0.0, 0.0, 1.0]);
    let maps = [squares, painted(64, |uv| [1.0, uv.x, 0.0, 1.0])].map(|image| Some(scene.add_texture(image, None)));
    let [base_color_map, metallic_roughness_map] = maps;
    scene.scene.materials[0] = Material { base_color_map, metallic_roughness_map, ..matt("Cloth", [1.0; 4]) };
    let settings = BakeSettings { lock_border: Some(false), ..at_size(128, Some(Technique::Rebake)) };
    let level = only_level(&source(&scene.finish().unwrap()), &settings);
    let (width_px, height_px) = size_of(&level, |material| &material.base_color_map);
    assert_eq!(size_of(&level, |material| &material.metallic_roughness_map), (width_px / 2, height_px / 2));
}

#[test]
fn no_new_texture_is_over_the_cap_and_the_bake_says_what_the_levels_add() {
    let folder = Folder::new();
    folder.write("prop.glb", glb(&normal_mapped_prop()));
    let widest_px = |flags: &str| {
        folder.succeed(&format!("bake prop.glb --quality preview {flags}"));
        let baked = folder
            .contents("prop_textures")
            .into_keys()
            .filter(|name| name.contains("baked_") || name.contains("billboard_"));
        let size_px = |name: String| {
            image::image_dimensions(folder.at("prop_textures").join(name.rsplit('/').next().unwrap())).unwrap()
        };
        baked.map(size_px).map(|(width_px, height_px)| width_px.max(height_px)).max().unwrap()
    };
    assert!(widest_px("--technique proxy --sizes 200") > 64);
    assert_eq!(widest_px("--max-texture-size 64"), 64);
    assert_eq!(widest_px("--texture-size 256 --billboard"), 64);
    folder.refuse("bake prop.glb --max-texture-size 100", &["max_texture_px", "power of two"]);

    let asset = &folder.report("bake prop.glb --quality preview")["assets"][0];
    let levels = &asset["levels"].as_array().unwrap()[1..];
    let sum = |key: &str| levels.iter().map(|level| level[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!(asset["added_bytes"], sum("bytes") + sum("texture_bytes"));
    assert!(levels.iter().all(|level| (0.001..0.5).contains(&level["flip"].as_f64().unwrap())));
}

#[test]
fn a_game_mesh_gets_occlusion_where_its_scan_hides_the_sky() {
    let pit = |x: f64, y: f64| {
        dvec3(x - 0.5, y - 0.5, -0.5 * (-60.0 * DVec3::new(x - 0.5, y - 0.5, 0.0).length_squared()).exp())
    };
    let folder = Folder::new();
    folder.write("scan.glb", glb(&asset(grid(60, 60, pit).build())));
    folder.succeed("bake scan.glb --game-mesh 400 --texture-size 64 --sizes 24");
    let level = source(&lodscope_formats::read(&folder.at("scan_LOD1.glb")).unwrap().asset);
    let faces =
        level.asset().rest_surface().triangles().zip(corners(level.asset(), Semantic::Uv(0))).collect::<Vec<_>>();
    let openness_near = |point: DVec3| {
        let (_, uvs) = faces[level.bvh.nearest(point, 0).face as usize];
        let uv = (uvs.iter().sum::<DVec3>() / 3.0).truncate().as_vec2();
        material_at(&level.materials, Some(0), uv, 0.0).occlusion
    };
    let [bottom, rim] = [pit(0.5, 0.5), pit(0.1, 0.1)].map(openness_near);
    assert!(bottom < 0.3 && rim > 0.95, "{bottom} and {rim}");
}

#[test]
fn a_small_assets_new_textures_stay_small_even_where_gutters_outweigh_their_charts() {
    // Balls need many charts at any size, so their far levels take more memory than the plan expects.
    let source = source(&textured(&cluster().finish().unwrap()));
    let chain = bake(&source, &static_chain());
    let bytes: usize = chain.texture_bytes(&source).iter().sum();
    assert!((1..250_000).contains(&bytes), "{bytes}");
    assert_eq!(chain.levels().last().unwrap().counts.draw_calls, 1);
}
