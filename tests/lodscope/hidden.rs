//! Nodes that no player sees, and what artists say through names.

use lodscope_asset::{Array, Asset, AssetBuilder, ChannelTarget, ObjectKind, Property, Role, split};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::json;

/// A ball of `12 * cells^2` triangles for each name. A name that starts with `!` is hidden.
fn balls(nodes: &[(&str, u32)]) -> AssetBuilder {
    let ball = |&(name, cells): &(&str, u32)| {
        (json!({ "name": name.trim_start_matches('!') }), vec![cube(cells, |at| at.normalize()).build()])
    };
    let mut scene = draft(nodes.iter().map(ball).collect());
    for (node, (name, _)) in scene.scene.nodes.iter_mut().zip(nodes) {
        node.visible = name.starts_with('!').then_some(false);
    }
    scene
}

fn with_trigger() -> Asset {
    let mut scene = balls(&[("Prop", 10), ("!Trigger", 2)]);
    scene.scene.nodes[1].rest = node(json!({ "scale": [20, 20, 20] })).rest;
    scene.finish().unwrap()
}

#[test]
fn a_hidden_node_counts_in_no_figure() {
    let [plain, hiding] = [balls(&[("Prop", 10)]).finish().unwrap(), with_trigger()].map(|asset| source(&asset));
    assert_eq!((hiding.counts, hiding.bounds), (plain.counts, plain.bounds));
    let [plain_level, other] = [&plain, &hiding].map(|source| bake(source, &ratios(&[0.2])).entries.remove(0).level);
    assert_eq!((other.counts, other.measured()), (plain_level.counts, plain_level.measured()));
    assert_eq!(other.asset.role(1), Role::Hidden);
}

#[test]
fn a_hidden_node_shows_in_no_level_export_or_tile() {
    let folder = Folder::new();
    folder.write("prop.glb", glb(&with_trigger()));
    folder.succeed("bake prop.glb --ratios 0.3");
    folder.succeed("bake prop.glb --format obj --out made/obj");
    folder.succeed("tiles prop.glb --out made/tiles");
    for target in ["gltf", "unity", "unreal", "godot", "three", "bevy"] {
        folder.succeed(&format!("export prop.glb --target {target} --out made/{target}"));
    }
    let files = walkdir::WalkDir::new(folder.at("made")).into_iter().map(|entry| entry.unwrap().into_path());
    let meshes: Vec<_> = files.filter(|path| formats::is_mesh(path)).collect();
    assert!(meshes.len() >= 8);
    for path in meshes {
        let asset = formats::read(&path).unwrap().asset;
        assert!(asset.bounds().1.radius < 1.5, "{path:?}");
        let reads_the_flag = ["made/gltf", "made/godot"].iter().any(|output| path.starts_with(folder.at(output)));
        assert!(asset.hidden_placements().is_empty() || reads_the_flag, "{path:?}");
    }
}

#[test]
fn a_hidden_node_that_a_clip_shows_is_drawn() {
    let mut scene = AssetBuilder::from(&with_trigger());
    let mut shows = clip(vec![(1, Property::MorphWeights, Array::from_rows([[0.0], [1.0]]))]);
    let path = "extensions/KHR_node_visibility/visible".to_owned();
    shows.channels[0].target = ChannelTarget::Pointer { object: Some((ObjectKind::Node, 1)), path };
    scene.add_animation(shows);
    assert_eq!(scene.finish().unwrap().counts().triangles, 1200 + 48);
}

#[test]
fn the_children_of_a_godot_collision_shape_are_drawn() {
    let mut scene = balls(&[("Rock", 4), ("Wall_colonly", 2), ("Guide-noimp", 2)]);
    let children = [1, 2].map(|parent| scene.add_node(Some(parent), node(json!({ "name": "Moss", "mesh": 0 }))));
    let asset = scene.finish().unwrap();
    assert_eq!(children.map(|child| asset.role(child)), [Role::Drawn, Role::Helper]);
}

#[test]
fn levels_are_found_by_the_names_that_artists_give_them() {
    let cells = |nodes: &[(&str, u32)]| -> Vec<_> {
        let levels = split::levels(balls(nodes).finish().unwrap()).unwrap();
        levels.iter().map(|level| level.counts().triangles / 12).collect()
    };
    assert_eq!(cells(&[("Rock", 4), ("Rock_LOD1", 2), ("Rock_LOD2", 1)]), [16, 4, 1]);
    assert_eq!(cells(&[("Rock", 4), ("Rock_LOD1", 2), ("Sign", 1)]), [17, 5]);
    assert_eq!(cells(&[("Rock_LOD0", 4), ("Rock_LOD0.001", 4), ("Rock_LOD1", 2), ("Rock_LOD1.001", 2)]), [32, 8]);
    assert_eq!(cells(&[("Rock.001", 4), ("Rock_LOD1.001", 2)]), [16, 4]);
    assert_eq!(cells(&[("LOD_0", 4), ("!LOD_1", 2), ("!Trigger", 1)]), [16, 4]);
    assert_eq!(cells(&[("A_LOD0", 4), ("!B_LOD0", 3), ("A_LOD1", 2), ("!B_LOD1", 1)]), [16, 4]);
    assert_eq!(cells(&[("Rock", 4), ("Tree_LOD1", 2)]), [20]);
}

#[test]
fn unreal_finds_a_collision_shape_under_the_exported_meshs_name() {
    let folder = Folder::new();
    folder.write("barrel.glb", glb(&balls(&[("SM_Barrel", 8), ("!UCX_SM_Barrel_01", 1)]).finish().unwrap()));
    folder.succeed("bake barrel.glb --ratios 0.3");
    folder.succeed("export barrel.glb --target unreal --out out");
    let exported = formats::read(&folder.at("out/barrel.fbx")).unwrap().asset;
    let shapes: Vec<_> = exported.helper_placements().iter().map(|shape| exported.node_name(shape.node)).collect();
    assert_eq!(shapes, ["UCX_barrel_LOD0_01"]);
    assert_eq!(exported.node_name(exported.placements()[0].node), "barrel_LOD0");
}
