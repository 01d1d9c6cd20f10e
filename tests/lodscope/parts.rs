//! Weights, exclusions, helpers, instances, props and units.

use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, Mesh};
use lodscope_bake::settings::{BakeSettings, PartSettings};
use lodscope_reduce::simplify::StopReason;
use lodscope_test_support::*;
use serde_json::{Value, json};

fn at(name: &str, x: f64, scale: f64) -> Value {
    json!({ "name": name, "translation": [x, 0, 0], "scale": [scale, scale, scale] })
}

fn counts(asset: &Asset) -> Vec<usize> {
    primitives(asset).map(|primitive| primitive.faces().len()).collect()
}

#[test]
fn triangles_go_where_they_are_needed_unless_a_part_is_weighted_or_excluded() {
    let source = source(
        &draft(vec![(at("Big", 0.0, 1.0), vec![lump().build()]), (at("Small", 2.0, 0.25), vec![lump().build()])])
            .finish()
            .unwrap(),
    );
    for quality in QUALITIES {
        let level = |part: PartSettings, ratio| {
            bake_at(quality, &source, &BakeSettings { parts: [("Small".into(), part)].into(), ..ratios(&[ratio]) })
                .entries
                .remove(0)
                .level
        };
        let [plain, weighted] =
            [1.0, 4.0].map(|weight| counts(&level(PartSettings { weight, ..Default::default() }, 0.2).asset));
        assert!(plain[0] > 2 * plain[1], "{plain:?}");
        // Four times the weight makes up for most of being a quarter of the size.
        assert!(weighted[1] * 2 > plain[1] * 3 && weighted[1] * 5 > weighted[0] * 3, "{plain:?}, {weighted:?}");

        let excluded = || PartSettings { exclude: true, ..Default::default() };
        let kept = level(excluded(), 0.6);
        assert_eq!((counts(&kept.asset)[1], kept.missed()), (2376, None));
        assert_eq!(level(excluded(), 0.2).missed().unwrap().held_by, StopReason::ExcludedParts);
    }
}

#[test]
fn collision_shapes_pass_through_and_count_in_nothing() {
    let mut scene = draft(vec![
        (at("Rock", 0.0, 1.0), vec![lump().build()]),
        (at("UBX_Rock", 9.0, 1.0), vec![cube(3, |point| point).build()]),
    ]);
    scene.add_node(None, node(json!({ "name": "UCX_Rock_01", "mesh": 0, "scale": [5, 5, 5] })));
    let scene = scene.finish().unwrap();
    let source = source(&scene);
    assert!(source.counts.triangles == 2376 && source.bounds.radius < 1.3);
    let level = bake(&source, &ratios(&[0.1])).entries.remove(0).level;
    assert_eq!(counts(&level.asset), [238, 108, 2376]);
    assert!(level.asset.meshes()[1..] == source.asset().meshes()[1..] && level.surface_error().unwrap() < 0.1);
    assert_eq!(obj(&level.asset).matches("\nf ").count(), 238 + 108 + 2376);
}

#[test]
fn copies_of_one_tile_stay_sealed_where_they_meet() {
    let ripple = |u: f64, v: f64| {
        dvec3(u, v, 0.05 * (u * std::f64::consts::TAU).sin() * (5.0 * v + u * (1.0 - u) * 9.0).cos() + 0.1 * v * v)
    };
    let mut scene = draft(vec![(at("Left", 0.0, 1.0), vec![grid(30, 30, ripple).build()])]);
    scene.add_node(None, node(json!({ "mesh": 0, "translation": [1, 0, 0] })));
    let source = source(&scene.finish().unwrap());
    for quality in QUALITIES {
        for level in bake_at(quality, &source, &ratios(&[0.25, 0.1])).levels() {
            assert!(open_edges(&level.asset).iter().all(|ends| ends.iter().any(|end| (end.x - 1.0).abs() > 1e-4)));
        }
    }
}

#[test]
fn each_prop_of_a_file_can_have_a_chain_with_its_own_bounds() {
    let folder = Folder::new();
    let mut scene = draft(Vec::new());
    let wrapper = scene.add_node(None, node(json!({ "name": "Export" })));
    for (mut node, soup) in [
        (at("Rock", 10.0, 1.0), lump()),
        (at("Big rock", -20.0, 3.0), lump()),
        (at("UCX_Rock", 10.0, 1.0), cube(1, |point| point)),
    ] {
        node["mesh"] = scene.add_mesh(Mesh::new("mesh", vec![soup.build()])).into();
        scene.add_node(Some(wrapper), lodscope_test_support::node(node));
    }
    folder.write("set.glb", glb(&scene.finish().unwrap()));
    let report = folder.report("bake set.glb --split --ratios 0.25");
    let manifests: Vec<_> = report["assets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|asset| folder.json(asset["manifest"].as_str().unwrap()))
        .collect();
    assert_eq!([&manifests[0]["node"], &manifests[1]["node"]], ["Rock", "Big rock"]);
    let [small, big] = [0, 1].map(|index| manifests[index]["bounds"]["radius"].as_f64().unwrap());
    assert_near(big, 3.0 * small, 1e-6);
    assert_near(manifests[0]["bounds"]["center"][0].as_f64().unwrap(), 10.0, 0.02);
    let names: Vec<_> = gltf_json(&folder.read("set_Rock_LOD1.glb"))["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|node| node["name"].clone())
        .collect();
    assert_eq!(names, ["Export", "Rock", "UCX_Rock"]);

    let before = folder.contents("");
    folder.succeed("bake .");
    assert_eq!(folder.contents(""), before, "the manifests speak for the file");
}

#[test]
fn an_unlikely_size_is_pointed_out_until_the_real_height_is_given() {
    let folder = Folder::new();
    folder.write("tower.glb", glb(&asset(cube(6, |point| point * dvec3(100.0, 200.0, 1235.5) + DVec3::Z).build())));
    assert!(folder.succeed("inspect tower.glb").stderr.contains("400 units tall"));
    assert!(folder.succeed("bake tower.glb --ratios 0.5 --up z").stderr.contains("2,471 units tall"));
    let level = folder.read("tower_LOD1.glb");
    assert!(!folder.succeed("bake tower.glb --height 24.71").stderr.contains("units tall"));
    assert_near(folder.json("tower.lod.json")["units"]["metres_per_unit"].as_f64().unwrap(), 0.01, 1e-9);
    assert_eq!(folder.read("tower_LOD1.glb"), level);
}
