//! A level in one file is the source of its scene, and its groups show what its objects show.

use glam::{DVec3, dvec3};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Mesh, Node};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

const SCENE: &str = "scene level.glb";

/// Two copies of a box of each name and size.
fn boxes(kinds: &[(&str, DVec3)]) -> AssetBuilder {
    let mut builder = AssetBuilder::default();
    for (row, &(name, size)) in kinds.iter().enumerate() {
        let mesh = Some(builder.add_mesh(Mesh::new(name, vec![cube(1, |at| at * size).build()])));
        for copy in 0..2 {
            builder.add_node(
                None,
                Node { mesh, ..Node::at(&format!("{name}.{copy}"), dvec3(f64::from(copy), 0.0, row as f64) * 4.0) },
            );
        }
    }
    builder
}

fn write_level(folder: &Folder, builder: AssetBuilder) {
    folder.write("level.glb", glb(&builder.finish().unwrap()));
}

/// Each prop's height and cull coverage, from the lowest prop.
fn culls(folder: &Folder) -> Vec<(f64, Option<f64>)> {
    let manifests = folder.contents("level_props").into_keys().filter(|file| file.ends_with(".lod.json"));
    let of = |manifest: Value| {
        (
            manifest["built_from"]["source"]["size"][1].as_f64().unwrap() / 2.0,
            manifest["selection"]["cull_coverage"].as_f64(),
        )
    };
    let mut all = Vec::from_iter(manifests.map(|file| of(folder.json(&format!("level_props/{file}")))));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all
}

#[test]
#[ignore = "slow"]
fn settings_follow_a_prop_that_is_shuffled_renamed_changed_or_away() {
    let folder = Folder::new();
    let again = |kinds: &[(&str, f64)]| {
        write_level(&folder, boxes(&Vec::from_iter(kinds.iter().map(|kind| (kind.0, DVec3::splat(kind.1))))));
        folder.succeed(SCENE);
        culls(&folder)
    };
    again(&[("Mesh", 0.25), ("Mesh", 8.0)]);
    folder.succeed("bake level_props/prop_Mesh.glb --cull 0.2");
    assert_eq!(again(&[("Mesh", 8.0), ("Mesh", 0.25)]), [(0.25, Some(0.2)), (8.0, None)]);
    assert_eq!(again(&[("Mesh", 9.0), ("Mesh", 0.375)]), [(0.375, Some(0.2)), (9.0, None)]);
    assert_eq!(again(&[("Mesh", 9.0), ("Pebble", 0.375)]), [(0.375, Some(0.2)), (9.0, None)]);
    assert_eq!(again(&[("Mesh", 9.0), ("Mesh", 40.0)]), [(9.0, None), (40.0, None)]);
    assert_eq!(again(&[("Crate", 1.0)]), [(1.0, None)]);
    assert_eq!(
        folder.contents("level_props").into_keys().filter(|file| file.starts_with("prop_Mesh")).count(),
        1,
        "its settings"
    );
    assert_eq!(again(&[("Crate", 1.0), ("Mesh", 0.375)]), [(0.375, Some(0.2)), (1.0, None)]);
}

#[test]
fn a_scene_is_stale_until_its_changed_level_is_taken_up() {
    let folder = Folder::new();
    write_level(&folder, boxes(&[("Crate", DVec3::ONE), ("Post", dvec3(0.1, 2.0, 0.1))]));
    folder.succeed(SCENE);
    let export = "export level.scene.json --target three --out out";
    folder.succeed(export);
    write_level(&folder, boxes(&[("Crate", dvec3(1.0, 2.0, 1.0))]));
    assert_eq!(folder.fault_kinds("level.scene.json"), ["stale_level"]);
    assert_eq!(folder.run("review level.scene.json").code, Some(1));
    for line in [export, "hlod level.scene.json"] {
        folder.refuse(line, &["level.glb has changed"]);
    }
    folder.succeed(SCENE);
    folder.succeed(export);
    assert!(folder.contents("").keys().all(|file| !file.contains("Post")), "{:?}", folder.contents("").keys());
    folder.write("level.lod.json", r#"{ "source": "level.glb", "units": { "metres_per_unit": 0.01 } }"#);
    assert_eq!(folder.fault_kinds("level.scene.json"), ["stale_level"]);
}

/// Two crates, of which one has loot and one is its own collider, with a lamp, a spawn point and a hull.
pub(crate) fn yard() -> AssetBuilder {
    let mut builder = boxes(&[("Crate", DVec3::ONE)]);
    builder.scene.nodes[0].passthrough.set_extra("loot", json!({ "kind": "go\"ld\n", "odds": [0.5, null] }));
    builder.scene.nodes[1].name = Some("Crate-col".into());
    let lights = "KHR_lights_punctual";
    builder.scene.passthrough.add_extension(lights).insert("lights".into(), json!([{ "type": "point" }]));
    builder.scene.extensions_used.push(lights.into());
    builder.add_node(
        Some(1),
        node(json!({ "name": "Lamp", "translation": [0, 3, 0], "extensions": { lights: { "light": 0 } } })),
    );
    builder.add_node(None, Node::at("PlayerSpawn", DVec3::Z));
    builder.add_object("UCX_Crate_01", DVec3::ZERO, vec![cube(1, |at| at * 1.1).build()]);
    builder
}

#[test]
fn lights_markers_extras_shapes_and_an_artists_levels_reach_the_export() {
    let (folder, mut builder) = (Folder::new(), yard());
    for (name, cells) in [("Statue_LOD0", 3), ("Statue_LOD1", 1)] {
        builder.add_object(name, DVec3::X * 9.0, vec![cube(cells, |at| at.normalize() * 2.0).build()]);
    }
    write_level(&folder, builder);
    folder.succeed(SCENE);
    folder.succeed("export level.scene.json --target three --out out");
    let record = folder.json("out/level.scene.three.export.json");
    assert_eq!(record["objects"][0]["extras"]["loot"]["odds"], json!([0.5, null]));
    let nodes = formats::read(&folder.at("out").join(record["nodes"][0].as_str().unwrap())).unwrap().asset;
    let place = |name: &str| {
        let node = (0..nodes.scene().nodes.len()).find(|&node| nodes.node_name(node) == name).expect(name);
        (nodes.rest_pose().asset_from_node(node).translation, nodes.scene().nodes[node].mesh.is_some())
    };
    let wanted = [(dvec3(4.0, 3.0, 0.0), false), (DVec3::Z, false), (DVec3::ZERO, true), (DVec3::X * 4.0, true)];
    assert_eq!(["Lamp", "PlayerSpawn", "UCX_Crate_01", "Crate-colonly"].map(place), wanted);
    let levels = &folder.json("out/assets/prop_Statue.three.export.json")["levels"];
    assert_eq!([&levels[0]["triangles"], &levels[1]["triangles"], &levels[2]], [&json!(108), &json!(12), &Value::Null]);
}

#[test]
fn the_first_path_starts_among_the_objects_however_large_the_ground() {
    let (folder, mut builder) = (Folder::new(), boxes(&[("Crate", DVec3::ONE), ("Post", dvec3(0.1, 2.0, 0.1))]));
    builder.add_object(
        "Ground",
        DVec3::X * 300.0,
        vec![grid(1, 1, |u, v| dvec3(v - 0.5, 0.0, u - 0.5) * 3000.0).build()],
    );
    write_level(&folder, builder);
    folder.succeed(SCENE);
    let start: DVec3 =
        serde_json::from_value(folder.json("level.scene.json")["paths"][0]["keys"][0]["position"].clone()).unwrap();
    assert!(start.length() < 12.0 && start.y > 0.0, "{start}");
}

/// The record and the proxy of the top group, in a scene of these assets at these places.
fn grouped(assets: &[(&str, Asset, Vec<DVec3>)]) -> (Value, Asset) {
    let folder = Folder::new();
    let mut objects = Vec::new();
    for (name, asset, places) in assets {
        folder.write(&format!("{name}.glb"), glb(asset));
        objects.extend(places.iter().map(|place| json!({ "asset": format!("{name}.glb"), "position": place })));
    }
    folder.succeed("bake . --ratios 0.5");
    folder.write("s.scene.json", json!({ "objects": objects, "hlod": { "cell_size": 128 } }).to_string());
    let report = folder.report("hlod s.scene.json");
    let top = report["groups"].as_array().unwrap().iter().rfind(|group| group["objects"] == objects.len()).unwrap();
    (top.clone(), formats::read(&folder.at("s_hlod").join(top["file"].as_str().unwrap())).unwrap().asset)
}

fn sheet(side: f64, height: impl Fn(f64, f64) -> f64, material: lodscope_asset::Material) -> Asset {
    let shape = grid(8, 8, |u, v| dvec3((v - 0.5) * side, height(u, v), (u - 0.5) * side));
    let mut builder = draft(vec![(json!({}), vec![shape.material(0).build()])]);
    builder.scene.materials[0] = material;
    builder.finish().unwrap()
}

#[test]
#[ignore = "slow"]
fn what_stands_under_a_canopy_stays_even_with_no_floor() {
    let cars = (0..36).map(|at| dvec3(f64::from(at % 6) - 2.5, 0.0, f64::from(at / 6) - 2.5) * 4.0).collect();
    let car = asset(cube(1, |at| at * dvec3(1.0, 0.6, 0.5)).build());
    let canopy = sheet(30.0, |u, _| u, matt("Cloth", [0.1, 0.1, 0.8, 1.0]));
    let (_, proxy) = grouped(&[("car", car, cars), ("canopy", canopy, vec![DVec3::Y * 6.0])]);
    assert!(area_where(&proxy, |at| at.y < 2.0) > 36.0 * 8.0, "{}", area_where(&proxy, |at| at.y < 2.0));
}

#[test]
#[ignore = "slow"]
fn clear_water_stays_clear() {
    let ponds = Vec::from_iter((0..4).map(|at| dvec3(f64::from(at % 2), 0.0, f64::from(at / 2)) * 20.0 + 12.0));
    let bed = sheet(20.0, |u, v| -32.0 * u * v * (1.0 - u) * (1.0 - v), matt("Sand", [0.75, 0.6, 0.3, 1.0]));
    let water = sheet(
        17.0,
        |_, _| -0.15,
        lodscope_asset::Material { alpha: Alpha::Blend, ..matt("Water", [0.02, 0.2, 0.5, 0.45]) },
    );
    let (group, proxy) = grouped(&[("bed", bed, ponds.clone()), ("water", water, ponds)]);
    assert!(group["draw_calls"] == 2 && group["error"].as_f64().unwrap() < 1.0, "{group}");
    assert!(proxy.resolved_materials().iter().any(|material| material.is_blended() && material.base_color.w == 0.45));
}

#[test]
fn an_object_whose_clip_recolours_it_keeps_the_clip_and_is_in_no_group() {
    let mut builder = boxes(&[("Lamp", DVec3::ONE)]);
    let material = builder.add_material(matt("Glow", [1.0; 4]));
    builder.meshes[0].primitives[0].set_material(Some(material));
    let mut glow =
        clip(vec![(0, lodscope_asset::Property::Translation, lodscope_asset::Array::from_rows([[0.0; 3], [1.0; 3]]))]);
    let object = Some((lodscope_asset::ObjectKind::Material, material));
    glow.channels[0].target = lodscope_asset::ChannelTarget::Pointer { object, path: "emissiveFactor".into() };
    builder.add_animation(glow);
    let folder = Folder::new();
    write_level(&folder, builder);
    assert_eq!(folder.report("hlod level.glb")["groups"], json!([]));
    assert!(
        gltf_json(&folder.read("level_props/prop_Lamp_0.glb"))["animations"].to_string().contains("emissiveFactor")
    );
}
