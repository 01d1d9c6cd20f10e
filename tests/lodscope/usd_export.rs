//! `export --target usd`, read back by lodscope and by Pixar's library.

use glam::DVec3;
use lodscope_asset::{Asset, AssetBuilder, LocalPose, Semantic, UvTransform};
use lodscope_base::geometry::Aabb;
use lodscope_test_support::*;
use serde_json::Value;

use super::engines::{JUDGES, mill, run};
use super::platforms::ornament;

/// Exports an asset as `art.usda`, with the source and two levels.
fn exported(asset: &Asset) -> Folder {
    let folder = Folder::new();
    folder.write("art.glb", glb(asset));
    folder.succeed("bake art.glb --ratios 0.4,0.1");
    folder.succeed("export art.glb --target usd --out usd");
    folder
}

fn bounds_at(asset: &Asset, time_s: f32) -> Aabb {
    let pose = asset
        .scene()
        .animations
        .first()
        .map_or(LocalPose::rest(asset), |clip| LocalPose::animated(asset, clip, time_s));
    Aabb::around(asset.surface(&pose.pose(asset, asset)).points)
}

fn subjects() -> [Asset; 5] {
    let face = asset(lump().with_morph(0, |at| DVec3::Y * at.y.max(0.0)).build());
    let mut twins = draft(vec![(serde_json::json!({ "name": "1 \"left\"" }), vec![lump().material(0).build()])]);
    twins.add_node(
        None,
        lodscope_asset::Node { mesh: Some(0), ..lodscope_asset::Node::at("1 \"left\"", DVec3::X * 3.0) },
    );
    [ornament(32), arm(DVec3::Z * 5.0), mill(), face, twins.finish().unwrap()]
}

#[test]
fn it_reads_back_with_its_levels_and_its_motion() {
    for asset in subjects() {
        let folder = exported(&asset);
        let read = lodscope_formats::read(&folder.at("usd/art.usda")).unwrap();
        let triangles =
            Vec::from_iter([&read.asset].into_iter().chain(&read.artist_levels).map(|level| level.counts().triangles));
        let levels = folder.json("usd/art.usd.export.json")["levels"].clone();
        assert_eq!(
            Value::from(triangles),
            Value::from_iter(levels.as_array().unwrap().iter().map(|level| level["triangles"].clone()))
        );
        assert_eq!((read.asset.morph_target_count(), &read.warnings[..]), (asset.morph_target_count(), &[][..]));
        for time_s in [0.0, 0.5, 1.0] {
            let [before, after] = [&asset, &read.asset].map(|version| bounds_at(version, time_s));
            assert!(
                before.min.abs_diff_eq(after.min, 1e-3) && before.max.abs_diff_eq(after.max, 1e-3),
                "{before:?}, {after:?}"
            );
        }
        assert_eq!(folder.report("bake .")["assets"].as_array().unwrap().len(), 1, "an export is no source");
    }
}

#[test]
fn a_turned_texture_lies_where_it_did() {
    let mut builder = AssetBuilder::from(&ornament(32));
    let turned =
        UvTransform { offset: glam::dvec2(0.1, 0.3), rotation_rad: 0.7, scale: glam::dvec2(2.0, 3.0), uv_set: None };
    builder.scene.materials[0].base_color_map.as_mut().unwrap().transform = Some(turned);
    let asset = builder.finish().unwrap();
    let read = lodscope_formats::read(&exported(&asset).at("usd/art.usda")).unwrap().asset;
    let [before, after] = [&asset, &read].map(|version| {
        let ball = primitives(version).find(|primitive| primitive.faces().len() > 100).unwrap();
        let (material, uvs) =
            (&version.resolved_materials()[ball.material().unwrap()], ball.stream(&Semantic::Uv(0)).unwrap());
        assert!(material.normal_map.is_some());
        ball.faces()[77]
            .map(|vertex| material.base_color_map.unwrap().transform.transform_point2(uvs.vec2(vertex as usize)))
    });
    assert!(before.iter().zip(after).all(|(before, after)| before.abs_diff_eq(after, 1e-4)), "{before:?}, {after:?}");
}

#[test]
fn a_clip_too_long_to_sample_is_refused() {
    let mut builder = AssetBuilder::from(&mill());
    std::sync::Arc::make_mut(&mut builder.scene.animations[0].channels[0].keys).times_s[1] = 1e9;
    let written = lodscope_formats::write_usd("mill", &[builder.finish().unwrap()], &Value::Null, &mut |_| None);
    assert!(written.is_err_and(|cause| cause.0.contains("the limit is")));
}

fn pixars(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("python3 {JUDGES}/usd.py {arguments}"))).unwrap()
}

#[track_caller]
fn assert_same_bounds(found: &Value, wanted: Aabb) {
    let [min, max] = ["min", "max"].map(|key| serde_json::from_value::<DVec3>(found[key].clone()).unwrap());
    assert!(min.distance(wanted.min) + max.distance(wanted.max) < 1e-3 * wanted.diagonal(), "{found}, {wanted:?}");
}

#[test]
#[ignore = "needs Pixar's USD"]
fn pixars_library_finds_the_same_levels_and_no_fault() {
    for asset in subjects() {
        let folder = exported(&asset);
        let (found, record) = (pixars(&folder, "usd/art.usda 15"), folder.json("usd/art.usd.export.json"));
        assert_eq!(found["levels"].as_array().unwrap().len(), 3);
        for (number, level) in found["levels"].as_array().unwrap().iter().enumerate() {
            let (name, wanted) = (format!("LOD{number}"), &record["levels"][number]);
            assert!(
                level["name"] == name
                    && level["triangles"] == wanted["triangles"]
                    && level["faults"] == serde_json::json!([]),
                "{level}"
            );
            assert_eq!(found["switches"][&name]["refine_distance"].as_f64(), wanted["refine_distance"].as_f64());
            let counts = [asset.scene().skins.len(), asset.morph_target_count(), asset.scene().images.len()];
            assert_eq!(["skinned", "shapes", "textures"].map(|key| level[key].as_u64().unwrap() as usize), counts);
        }
        let used =
            std::collections::BTreeSet::from_iter(primitives(&asset).filter_map(|primitive| primitive.material()));
        assert_eq!(found["levels"][0]["materials"].as_array().unwrap().len(), used.len());
        assert_same_bounds(&found["levels"][0], bounds_at(&asset, 0.5));
    }
}

#[test]
#[ignore = "needs the corpus and Pixar's USD"]
fn real_stages_open_as_they_do_in_pixars_library() {
    let shared =
        std::env::var("LODSCOPE_SHARED").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared").to_owned());
    for file in [
        "teapot/Teapot.usd",
        "mini_car_kit/assets/vehicles/vehicleVariants.usda",
        "CesiumMan.usdz",
        "RoughnessTest.usdz",
        "roughness_unpacked/RoughnessTest.usdc",
        "InternalReferenceTest.usda",
    ] {
        let path = std::path::absolute(format!("{shared}/more-assets/usd/{file}")).unwrap();
        let (asset, found) =
            (lodscope_formats::read(&path).unwrap().asset, pixars(&Folder::new(), path.to_str().unwrap()));
        assert_eq!(found["levels"][0]["triangles"], asset.counts().triangles, "{file}");
        assert_same_bounds(&found["levels"][0], bounds_at(&asset, 0.0));
        assert!(asset.scene().images.iter().all(|image| image.bytes().is_some()), "{file}");
    }
}
