//! Groups of a scene's objects, levels that are in one file, occluders and shadow meshes.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3, dvec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Node};
use lodscope_bake::group::{self, GroupSource, Member, RoughPlants};
use lodscope_bake::shadow::shadow_mesh;
use lodscope_base::cancel::{Task, to_completion};
use lodscope_base::geometry::{Bvh, Ray, Sphere, Surface};
use lodscope_measure::raster::directions;
use lodscope_measure::{Movable, Renderable, covered_area};
use lodscope_reduce::occluder::{NoOccluder, Occluder};
use lodscope_scene::{Chains, Scene, Setup, World, samples};
use lodscope_test_support::*;
use rayon::prelude::*;
use serde_json::{Value, json};

const HLOD: &str = "hlod hamlet.scene.json";

/// Walls and a dome, of two materials.
fn hut() -> Asset {
    let walls = cube(2, |at| at * dvec3(2.0, 1.5, 2.0) + DVec3::Y * 1.5).material(0).build();
    let dome = grid(20, 12, |u, v| globe(u, v) * 1.9 + DVec3::Y * 3.0).material(1).build();
    let mut builder = draft(vec![(json!({ "name": "Hut" }), vec![walls, dome])]);
    builder.scene.materials.iter_mut().for_each(|material| material.metallic = 0.0);
    builder.scene.materials[1].base_color = glam::vec4(0.5, 0.1, 0.1, 1.0);
    builder.finish().unwrap()
}

/// `hamlet.scene.json` has 36 huts in four cells. Their chain is baked, and their groups are not.
pub(crate) fn hamlet() -> Folder {
    let folder = Folder::new();
    folder.write("hut.glb", glb(&hut()));
    folder.succeed("bake hut.glb --ratios 0.4,0.15");
    let object = |at: u32| json!({ "asset": "hut.lod.json", "name": format!("Hut {at}"), "position": [at % 6 * 8 + 4, 0, at / 6 * 8 + 4] });
    let key = |time: f64, height: f64| json!({ "time": time, "position": [24, height, 30], "look_at": [24, 0, 24] });
    let scene = json!({
        "version": 1, "objects": Value::from_iter((0..36).map(object)), "hlod": { "cell_size": 24 },
        "paths": [{ "name": "Up", "keys": [key(0.0, 30.0), key(4.0, 3000.0)] }],
    });
    folder.write("hamlet.scene.json", scene.to_string());
    folder
}

fn names(report: &Value, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<&str> {
    report["groups"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|group| is_wanted(group))
        .map(|group| group["name"].as_str().unwrap())
        .collect()
}

fn setup(folder: &Folder) -> Setup {
    let path = folder.at("hamlet.scene.json");
    let scene = Scene::parse(&folder.read("hamlet.scene.json")).unwrap().0;
    let world = World::read(&scene, &path, &Chains::default(), &[], &Task::default()).unwrap();
    let props = world.props.clone();
    Setup::new(scene, world.into(), props)
}

#[test]
#[ignore = "slow"]
fn a_scene_is_grouped_checked_and_baked_again_only_where_it_changed() {
    let folder = hamlet();
    let shards = [1, 2].map(|shard| folder.report(&format!("{HLOD} --shard {shard}/2")));
    let [first, second] = shards.each_ref().map(|report| names(report, |_| true));
    let all = folder.report(&format!("{HLOD} --depfile groups.d"));
    assert!(first.is_disjoint(&second) && &first | &second == names(&all, |group| group["up_to_date"] == true));
    assert!(String::from_utf8(folder.read("groups.d")).unwrap().contains("hut.lod.json"));
    assert_eq!(names(&all, |group| group["objects"] == 9).len(), 4);
    assert_eq!(names(&all, |group| group["draw_calls"] != 1 || group["occluder"].is_null()), BTreeSet::new());

    let review = folder.report("review hamlet.scene.json --csv frames.csv");
    assert!(review["passed"] == true && review["texture_bytes"].as_u64() > Some(0), "{review}");
    let frames = String::from_utf8(folder.read("frames.csv")).unwrap();
    let cost = |row: &str| [4, 5, 6].map(|column| row.split(',').nth(column).unwrap().parse::<u64>().unwrap());
    let coarsest = folder.json("hut.lod.json")["levels"][2]["triangles"].as_u64().unwrap();
    let [near, far] = [frames.lines().nth(1), frames.lines().last()].map(|row| cost(row.unwrap()));
    assert!(near[0] > 20 && near[2] == 2 * near[0] && far[2] == 1 && far[1] <= 36 * coarsest, "{near:?}, {far:?}");

    folder.edit_json("hamlet.scene.json", |scene| scene["objects"][0]["position"][0] = 5.into());
    assert!(folder.fault_kinds(".").iter().all(|kind| kind == "stale_group"));
    assert_eq!(folder.run("review hamlet.scene.json").code, Some(1));
    folder.refuse("export hamlet.scene.json --target godot --out out", &["cell0_0_0"]);
    let again = folder.report(HLOD);
    assert_eq!(
        names(&again, |group| group["up_to_date"] == true),
        BTreeSet::from(["cell0_0_1", "cell0_1_0", "cell0_1_1"])
    );
    folder.succeed("check .");

    folder.succeed("export hamlet.scene.json --target tiles --out tiles");
    let tileset = folder.json("tiles/tileset.json");
    let placed = pointers(&tileset, "").into_iter().filter(|pointer| pointer.ends_with("/transform")).count();
    assert!(placed >= 36, "{placed}");
    folder.succeed("export hamlet.scene.json --target unreal --out unreal");
    let record = folder.json("unreal/hamlet.scene.unreal.export.json");
    for group in record["groups"].as_array().unwrap() {
        assert!(folder.at("unreal").join(group["file"].as_str().unwrap()).is_file());
        assert!(
            group["refine_distance"].as_f64() > group["radius"].as_f64()
                && group["objects"].as_array().unwrap().len() >= 9
        );
    }
    folder.write("hamlet_hlod/cell0_1_1.glb", "theirs");
    assert_eq!(folder.fault_kinds("hamlet.scene.json"), ["stale_group"]);
    folder.refuse(HLOD, &["cell0_1_1.glb", "--overwrite"]);
}

#[test]
fn what_moves_or_is_marked_stays_out_and_a_group_can_be_made_or_split() {
    let folder = hamlet();
    folder.write("mill.glb", glb(&super::engines::mill()));
    folder.succeed("bake mill.glb --ratios 0.3");
    folder.edit_json("hamlet.scene.json", |scene| {
        scene["objects"].as_array_mut().unwrap().truncate(5);
        scene["objects"].as_array_mut().unwrap().push(json!({ "asset": "mill.glb", "position": [9, 0, 9] }));
        scene["hlod"] = json!({ "apart": ["Hut 0", "Nobody"], "groups": { "Twins": ["Hut 1", "Hut 2"] } });
    });
    let run = folder.succeed(HLOD);
    assert!(run.stderr.contains("\"Nobody\""), "{}", run.stderr);
    let world = setup(&folder).world;
    let group = |object: usize| world.objects[object].group.map(|group| &world.groups[group]);
    assert!(group(0).is_none() && group(5).is_none());
    assert_eq!((group(1).unwrap().name.as_str(), &group(2).unwrap().objects), ("Twins", &vec![1, 2]));
    let top = group(3).unwrap();
    assert_eq!(top.objects, [1, 2, 3, 4]);
    folder.edit_json("hamlet.scene.json", |scene| scene["hlod"]["split"] = json!([top.name]));
    let split = folder.report(HLOD);
    assert!(!names(&split, |_| true).contains(top.name.as_str()) && split["removed"] != json!([]));
}

#[test]
fn a_cell_that_is_nearly_as_wide_as_its_parent_gets_no_group() {
    let folder = hamlet();
    // Nine huts fill one cell. Three more stand in the next, either beside them or at its far side.
    for (x_of_three, groups_of_nine) in [(26, 0), (44, 1)] {
        let places = [4, 12, 20, x_of_three].into_iter().flat_map(|x| [4, 12, 20].map(|z| [x, 0, z]));
        let huts = Value::from_iter(places.map(|place| json!({ "asset": "hut.lod.json", "position": place })));
        folder.edit_json("hamlet.scene.json", |scene| scene["objects"] = huts.clone());
        let report = folder.report(HLOD);
        assert_eq!(names(&report, |group| group["objects"] == 9).len(), groups_of_nine, "{report}");
        assert!(!names(&report, |group| group["objects"] == 12).is_empty(), "{report}");
    }
}

#[test]
fn a_level_in_one_file_becomes_a_prop_for_each_mesh_and_their_placements() {
    let mut builder = AssetBuilder::from(&hut());
    for at in 1..40 {
        let place = dvec3(f64::from(at % 8), 0.0, f64::from(at / 8)) * 12.0;
        builder.add_node(None, Node { mesh: Some(0), ..Node::at(&format!("Hut {at}"), place) });
    }
    builder.add_object("Well", dvec3(-9.0, 0.0, 0.0), vec![cube(1, |at| at).build()]);
    let folder = Folder::new();
    folder.write("level.glb", glb(&builder.finish().unwrap()));
    let said = folder.succeed("inspect level.glb");
    assert!((said.stdout + &said.stderr).contains("lodscope scene"));
    let report = folder.report("scene level.glb");
    assert_eq!((&report["objects"], report["props"].as_array().unwrap().len()), (&json!(41), 2));
    assert_eq!(folder.report("review level.scene.json")["objects"], 41);
    folder.edit_json("level.scene.json", |scene| scene["hlod"] = json!({ "cell_size": 30 }));
    folder.succeed("scene level.glb");
    assert_eq!(folder.json("level.scene.json")["hlod"]["cell_size"], 30, "the scene is the user's");
}

/// The share of the asset's silhouette that the occluder covers, and the share that it adds, by rays from all round.
fn covered_and_outside(asset: &Asset, occluder: &Occluder) -> [f64; 2] {
    let points: Vec<_> = occluder.triangles.iter().flat_map(|triangle| triangle.0).collect();
    let faces = (0..points.len() as u32 / 3).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect();
    let both = [Bvh::new(asset.rest_surface()), Bvh::new(Surface { points, faces })];
    let (sphere, mut dice, mut sums) = (asset.bounds().1, Dice::new(3), DVec3::ZERO);
    for direction in directions(40).filter(|direction| direction.y >= 0.0).collect::<Vec<_>>() {
        for _ in 0..3000 {
            let origin = sphere.center + (dice.point().reject_from(direction) + direction * 2.0) * sphere.radius;
            let ray = Ray { origin, direction: -direction.as_vec3() };
            let [is_solid, is_hidden] = both.each_ref().map(|bvh| bvh.is_blocked(ray, 0, |_| true));
            sums += DVec3::from([is_solid, is_solid && is_hidden, !is_solid && is_hidden].map(f64::from));
        }
    }
    [sums.y / sums.x, sums.z / sums.x]
}

#[test]
fn an_occluder_fills_most_of_a_building_and_never_shows_outside_it() {
    let mut shed = cube(6, |at| at * dvec3(3.0, 2.0, 2.0)).build();
    // No floor, and a doorway that goes right through.
    let middle = |face: usize| {
        shed.faces()[face].iter().map(|&vertex| shed.positions()[vertex as usize]).sum::<glam::Vec3>() / 3.0
    };
    shed = shed.with_faces(|face| middle(face).y > -1.99 && (middle(face).x.abs() > 1.0 || middle(face).y > 0.7));
    for building in [samples::house().unwrap(), asset(shed), hut()] {
        let occluder = to_completion(|task| Occluder::new(&building, &Movable::NONE, DVec3::Y, task)).unwrap();
        let [covered, outside] = covered_and_outside(&building, &occluder);
        assert!(occluder.triangles.len() <= 200 && covered > 0.7 && outside < 0.001, "{covered}, {outside}");
        assert_near(occluder.coverage, covered, 0.1);
    }
    let mut glass = AssetBuilder::from(&hut());
    glass.scene.materials.iter_mut().for_each(|material| material.alpha = Alpha::Blend);
    let reasons = [glass.finish().unwrap(), super::card_clouds::shrub()]
        .map(|model| to_completion(|task| Occluder::new(&model, &Movable::NONE, DVec3::Y, task)).unwrap_err());
    assert_eq!(reasons, [NoOccluder::NothingSolid, NoOccluder::Foliage]);
}

#[test]
fn a_shadow_mesh_is_coarser_than_its_level_and_stays_under_its_surface() {
    let level = asset(lump().with_grid_uvs().material(0).build());
    let caster = shadow_mesh(&level, 0.1, false, &Task::default()).unwrap();
    assert!(
        caster.counts().triangles * 3 < level.counts().triangles
            && primitives(&caster).all(|primitive| primitive.streams().len() == 1)
    );
    assert_eq!(open_edges(&caster), Vec::<[DVec3; 2]>::new());
    let (drawn, mut dice) = (Bvh::new(level.rest_surface()), Dice::new(5));
    for face in caster.rest_surface().triangles() {
        let weights = dice.point().abs();
        let point = face.at(weights / weights.element_sum());
        let under = drawn.triangle(drawn.nearest(point, 0).face);
        let height = (point - under.0[0]).dot(under.normal());
        assert!((-0.15..0.004).contains(&height), "{height}");
    }
}

#[test]
fn a_coarse_tile_has_a_small_texture_of_its_own() {
    let mut builder = draft(vec![(json!({}), vec![grid(40, 40, hills).with_grid_uvs().material(0).build()])]);
    let map = builder.add_texture(painted(512, |uv| [uv.x, uv.y, 0.2, 1.0]), None);
    builder.scene.materials[0].base_color_map = Some(map);
    let folder = Folder::new();
    folder.write("land.glb", glb(&builder.finish().unwrap()));
    folder.succeed("tiles land.glb --out t --tile-triangles 900");
    let root = folder.json("t/tileset.json")["root"]["content"]["uri"].as_str().unwrap().to_owned();
    let tile = lodscope_formats::read(&folder.at("t").join(root)).unwrap().asset;
    let map = tile.resolved_materials()[0].base_color_map.unwrap();
    let [width, height] =
        lodscope_asset::images::size_px(tile.scene().images[map.sampled.image].bytes().unwrap()).unwrap();
    assert!(width * height < 512 * 512, "{width} by {height}");
}

#[test]
#[ignore = "slow"]
fn groups_erase_no_finding_change_no_count_and_are_shipped_only_if_they_can_be_drawn() {
    let folder = hamlet();
    folder.edit_json("hamlet.scene.json", |scene| scene["paths"][0]["keys"][0]["position"][1] = 900.into());
    let unused = || {
        let report: Value =
            serde_json::from_str(&folder.run("review hamlet.scene.json --json --report r.html").stdout).unwrap();
        assert!(String::from_utf8(folder.read("r.html")).unwrap().contains("36 objects of 1 asset"));
        report["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == "unused_level").unwrap()["message"]
            .clone()
    };
    let before = unused();
    folder.succeed(HLOD);
    assert_eq!(unused(), before);

    let shipped = || {
        folder.succeed("export hamlet.scene.json --target three --out out");
        let groups = folder.json("out/hamlet.scene.three.export.json")["groups"].as_array().unwrap().clone();
        assert_eq!(groups.len(), folder.contents("out/hamlet_groups").len());
        groups
    };
    let all = shipped();
    let last = all[all.len() - 1]["name"].as_str().unwrap();
    folder.edit_json(&format!("hamlet_hlod/{last}.group.export.json"), |record| record["error"] = 1000.into());
    assert_eq!(shipped().len(), all.len() - 1);
}

#[test]
#[ignore = "slow"]
fn a_far_group_keeps_the_crowns_of_plants_whose_last_level_is_cut_out_cards() {
    let folder = Folder::new();
    folder.write("pine.glb", samples::Sample::Pine.bytes().unwrap());
    folder.succeed("bake pine.glb --technique cards --triangles 1500");
    let place = |at: u32| dvec3((at % 6 * 40).into(), 0.0, (at / 6 * 40).into());
    let objects = Value::from_iter((0..36).map(|at| json!({ "asset": "pine.lod.json", "position": place(at) })));
    folder.write("wood.scene.json", json!({ "version": 1, "objects": objects }).to_string());
    let report = folder.report("hlod wood.scene.json");

    // The pixels that a file covers, at one pixel for 2.5 m.
    let covered = |name: &str, size_px: f64| {
        let asset = lodscope_formats::read(&folder.at(name)).unwrap().asset;
        let draw_mesh = &DrawMesh::new(&asset, asset.rest_pose(), asset.bounds().1.center);
        covered_area(Renderable { draw_mesh, materials: &MaterialSet::new(&asset) }, 1.25 * size_px, size_px)
    };
    let far = names(&report, |group| group["name"].as_str().unwrap().contains("_far"));
    assert!(!far.is_empty());
    for name in far {
        assert_near(covered(&format!("wood_hlod/{name}.glb"), 128.0), 36.0 * covered("pine.glb", 16.0), 0.25);
    }
}

#[test]
#[ignore = "slow"]
fn houses_of_a_few_pixels_keep_their_colours_in_a_far_group() {
    let folder = Folder::new();
    folder.write("house.glb", samples::Sample::House.bytes().unwrap());
    folder.succeed("bake house.glb --technique proxy --sizes 24");
    let house = &lodscope_formats::read(&folder.at("house_LOD1.glb")).unwrap().asset;
    let radius = house.bounds().1.radius;
    let member = |at: u32| Member {
        fine: house,
        coarse: house,
        world_from_asset: DAffine3::from_translation(dvec3((at % 36).into(), 0.0, (at / 36).into()) * 2.5 * radius),
        radius,
        is_plant: false,
        triangles: house.counts().triangles,
    };
    let town = GroupSource {
        members: (0..36 * 36).map(member).collect(),
        ground: Vec::new(),
        bounds: Sphere { center: dvec3(44.0, 0.5, 44.0) * radius, radius: 63.0 * radius },
        caps: Default::default(),
        rough_plants: &RoughPlants::default(),
    };
    // At an error of its radius, a house would be 4 px wide.
    let misses = [6.0, 7.0, 8.0].map(|house_px| {
        let aimed = radius * 4.0 / house_px;
        group::proxy(&town, aimed, &Task::default()).unwrap().error / aimed
    });
    assert!(misses.iter().product::<f64>().cbrt() < 1.3, "{misses:?}");
}
