//! What an FBX for Unity or Unreal keeps: parts, maps, a shader's data, and no more levels than they take.

use glam::{DVec2, DVec3};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Semantic, TextureRef, UvTransform};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

use super::engines::{JUDGES, mill, run};

/// Exports `it.glb`. Returns the record, level 0 as read back, and the warnings.
fn exported(folder: &Folder, target: &str) -> (Value, Asset, String) {
    let run = folder.succeed(&format!("export it.glb --quality preview --target {target} --out {target}"));
    let asset = formats::read(&folder.at(&format!("{target}/it.fbx"))).unwrap().asset;
    (folder.json(&format!("{target}/it.{target}.export.json")), asset, run.stderr)
}

fn baked(asset: &Asset, flags: &str) -> Folder {
    let folder = Folder::new();
    folder.write("it.glb", glb(asset));
    folder.succeed(&format!("bake it.glb --quality preview {flags}"));
    folder
}

#[test]
fn parts_stay_apart_with_their_pivots_and_a_hull_is_named_for_its_part() {
    let mut builder = AssetBuilder::from(&mill());
    builder.scene.animations.clear();
    builder.add_object("UCX_Sail_01", DVec3::ZERO, vec![cube(1, |at| at).build()]);
    let folder = baked(&builder.finish().unwrap(), "--ratios 0.3");
    for target in ["unity", "unreal"] {
        let (record, asset, _) = exported(&folder, target);
        let pivot = |placement: &lodscope_asset::Placement| {
            asset.rest_pose().asset_from_node(placement.node).translation.round().to_array()
        };
        let parts: Vec<_> =
            asset.placements().iter().map(|placement| (asset.node_name(placement.node), pivot(placement))).collect();
        assert!(parts.len() == 2 && parts.contains(&("Sail_LOD0", [0.0, 1.0, 1.0])), "{target}: {parts:?}");
        let name = if target == "unreal" { "UCX_Sail_LOD0_01" } else { "UCX_Sail_01" };
        assert_eq!(record["helpers"], json!([{ "name": name, "is_collider": true }]));
    }
}

#[test]
fn every_map_and_the_alpha_mode_are_in_the_record_and_transforms_are_in_the_uvs() {
    let mut builder = draft(vec![(json!({}), vec![lump().with_grid_uvs().material(0).build()])]);
    let transform = Some(UvTransform { scale: DVec2::splat(16.0), offset: DVec2::X, ..UvTransform::default() });
    let [color, surface, occlusion] = [[1.0, 0.0, 0.0, 1.0], [0.0, 0.4, 1.0, 1.0], [0.2, 0.0, 0.0, 1.0]]
        .map(|texel| Some(TextureRef { transform, ..builder.add_texture(painted(4, |_| texel), None) }));
    let material = &mut builder.scene.materials[0];
    (material.base_color_map, material.metallic_roughness_map, material.occlusion_map) = (color, surface, occlusion);
    (material.metallic, material.alpha, material.double_sided) = (0.5, Alpha::Mask { cutoff: 0.25 }, true);
    material.passthrough.add_extension("KHR_materials_sheen");
    builder.declare_material_extensions();
    let folder = baked(&builder.finish().unwrap(), "--ratios 0.3");
    for (target, roles) in [("unity", &["color", "mask"][..]), ("unreal", &["color", "surface", "occlusion"])] {
        let (record, asset, warnings) = exported(&folder, target);
        let material = &record["materials"][0];
        assert_eq!(
            [&material["alpha_mode"], &material["cutoff"], &material["double_sided"]],
            [&json!("mask"), &json!(0.25), &json!(true)]
        );
        assert_eq!(
            Vec::from_iter(material["maps"].as_array().unwrap().iter().map(|map| map["role"].as_str().unwrap())),
            roles
        );
        assert!(warnings.contains("KHR_materials_sheen") && !warnings.contains("transform"), "{warnings}");
        let uvs = corners(&asset, Semantic::Uv(0)).into_flattened();
        assert_near(uvs.iter().map(|uv| uv.x).fold(0.0, f64::max), 17.0, 1e-5);
        assert_eq!(asset.resolved_materials()[0].base_color_map.unwrap().transform, glam::Affine2::IDENTITY);
    }
    let mask =
        folder.json("unity/it.unity.export.json")["materials"][0]["maps"][1]["file"].as_str().unwrap().to_owned();
    assert_eq!(image::open(folder.at("unity").join(mask)).unwrap().into_rgba8()[(1, 1)].0, [128, 51, 0, 153]);
}

#[test]
fn wind_weights_go_to_the_first_colours_alpha_and_other_data_to_uvs() {
    let plant = lump()
        .with(Semantic::Color(0), |_| [1.0; 3])
        .with(Semantic::Color(1), |_| [0.25; 3])
        .with(Semantic::Custom("_PHASE".into()), |_| [1.5, 0.125]);
    let folder = baked(&asset(plant.build()), "--ratios 0.3");
    for (target, v) in [("unity", 0.875), ("unreal", 0.125)] {
        let (record, asset, _) = exported(&folder, target);
        assert_eq!(record["vertex_data"], json!({ "COLOR_1": ["alpha"], "_PHASE": ["uv1"] }));
        let part = asset.placed_primitives().next().unwrap().1;
        assert_near(part.stream(&Semantic::Color(0)).unwrap().vec4(0).w.into(), 0.25, 0.01);
        // Our reader flips V, as Unreal does and Unity does not.
        assert_eq!(part.stream(&Semantic::Uv(1)).unwrap().row(0), [1.5, v]);
    }
}

#[test]
fn the_best_eight_levels_are_exported() {
    let folder = baked(&asset(lump().build()), "--ratios 0.7,0.6,0.5,0.35,0.25,0.18,0.12,0.08");
    folder.edit_json("it.lod.json", |manifest| {
        manifest["selection"]["mode"] = "coverage".into();
        manifest["selection"]["screen_coverages"] = json!([0.8, 0.6, 0.55, 0.3, 0.2, 0.1, 0.05, 0.02]);
    });
    folder.succeed("bake it.glb --quality preview");
    for target in ["unity", "unreal"] {
        let (record, _, warnings) = exported(&folder, target);
        assert!(
            record["levels"].as_array().unwrap().len() == 8 && warnings.contains("LOD 2, which saves least"),
            "{warnings}"
        );
    }
}

/// The mill with a convex hull, a concave shape, a navigation mesh, and a socket that has a mesh.
fn with_helpers() -> Asset {
    let mut builder = AssetBuilder::from(&mill());
    builder.scene.animations.clear();
    for name in ["Base-convcolonly", "Door_collider", "Floor-navmesh", "SOCKET_Flag"] {
        builder.add_object(name, DVec3::ZERO, vec![cube(1, |at| at).build()]);
    }
    builder.finish().unwrap()
}

#[test]
fn unreal_gets_no_helper_that_it_would_make_an_asset_of() {
    let (record, asset, warnings) = exported(&baked(&with_helpers(), "--ratios 0.3"), "unreal");
    assert_eq!(record["helpers"], json!([{ "name": "UCX_Tower_LOD0_01", "is_collider": true }]));
    let socket = (0..asset.scene().nodes.len()).find(|&node| asset.node_name(node) == "SOCKET_Flag").unwrap();
    assert!(asset.scene().nodes[socket].mesh.is_none() && warnings.contains("helper meshes"), "{warnings}");
}

#[test]
#[ignore = "needs Python, and Unreal's stubs in UNREAL_STUBS"]
fn the_unreal_script_uses_only_names_that_5_5_and_5_6_have() {
    let folder = Folder::new();
    let mut all_maps = draft(vec![(
        json!({}),
        vec![lump().with_grid_uvs().with(Semantic::Color(0), |_| [1.0; 3]).material(0).build()],
    )]);
    let sampler = lodscope_asset::Sampler { mag_filter: Some(lodscope_asset::Filter::Nearest), ..Default::default() };
    let [color, normal, data] =
        [0.1, 0.5, 0.9].map(|grey| Some(all_maps.add_texture(painted(4, |_| [grey; 4]), Some(sampler.clone()))));
    let material = &mut all_maps.scene.materials[0];
    (material.emissive_map, material.occlusion_map, material.alpha) = (color.clone(), data.clone(), Alpha::Blend);
    (material.base_color_map, material.normal_map, material.metallic_roughness_map) = (color, normal, data);
    let all_maps = all_maps.finish().unwrap();
    for (name, asset) in [("mill", &mill()), ("helped", &with_helpers()), ("a/rock", &all_maps), ("b/rock", &all_maps)]
    {
        folder.write(&format!("art/{name}.glb"), glb(asset));
    }
    folder.succeed(&format!("bake art {QUICK} --fade 0.2"));
    folder.succeed("export art --quality preview --target unreal --out out");
    for version in ["5.5", "5.6"] {
        let stub = format!("\"$UNREAL_STUBS/{version}/unreal/unreal.py\"");
        let said = run(&folder, &format!("python3 {JUDGES}/unreal_editor.py {stub} out/lodscope_import.py"));
        let wanted = json!({ "log": ["lodscope imported 4 of 4 assets."], "textures": 5, "faults": [] });
        assert_eq!(serde_json::from_str::<Value>(&said).unwrap(), wanted, "{version}");
    }
}

#[test]
#[ignore = "needs Python and glslangValidator"]
fn each_pass_of_the_unity_shader_compiles() {
    let folder = baked(&mill(), "--ratios 0.3");
    exported(&folder, "unity");
    assert_eq!(run(&folder, &format!("python3 {JUDGES}/unity_shader.py unity/Lodscope.shader")), "5 passes compile");
}
