//! Exports as real engines draw them. These need `godot`, `chromium`, three.js, Babylon.js and a display.

use glam::{DMat4, DQuat, DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Node, Property, Semantic};
use lodscope_store::export::table::Table;
use lodscope_test_support::*;
use serde_json::{Value, json};

use super::card_clouds::shrub;
use super::characters::leg;
use super::hlod::hamlet;
use super::impostors::balls;

const JUDGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges");
const ASSETS: [(&str, &str); 6] = [
    ("prop", "--ratios 0.5,0.45,0.1 --cull 0.002"),
    ("mill", "--ratios 0.4,0.1"),
    ("leg", "--preset crowd"),
    ("tree", "--triangles 300 --technique cards"),
    ("proxy", "--triangles 600,150 --technique proxy"),
    ("balls", "--ratios 0.5 --impostor"),
];
/// It is set after an object is in the engine's scene.
const SCALE: f64 = 2.0;

/// Returns the last line that it prints.
#[track_caller]
fn run(folder: &Folder, script: &str) -> String {
    let display = std::env::var("DISPLAY").unwrap_or_default();
    let run = folder.shell(&format!("export DISPLAY={display}; {script}"));
    let has_errors = ["SHADER ERROR", "SCRIPT ERROR"].iter().any(|words| run.stderr.contains(words));
    assert!(run.code == Some(0) && !has_errors, "{script}: {}", run.stderr);
    run.stdout.lines().rfind(|line| !line.is_empty()).unwrap_or_default().to_owned()
}

/// Two textured parts far from the origin, with Godot's and Unreal's colliders and a light.
fn prop() -> Asset {
    let part = |material| vec![lump().with_grid_uvs().material(material).build()];
    let mut builder = draft(vec![
        (json!({ "name": "Body-col", "translation": [100, 0, 0] }), part(0)),
        (json!({ "name": "Lid", "translation": [100, 1.5, 0] }), part(1)),
        (json!({ "name": "UCX_Lid", "translation": [100, 1.5, 0] }), vec![cube(1, |at| at).build()]),
    ]);
    let map = builder.add_texture(painted(32, |uv| [uv.x, uv.y, 0.5, 1.0]), None);
    builder.scene.materials.iter_mut().for_each(|material| material.base_color_map = Some(map.clone()));
    let lights = "KHR_lights_punctual";
    builder.scene.passthrough.add_extension(lights).insert("lights".into(), json!([{ "type": "point" }]));
    builder.scene.extensions_used.push(lights.into());
    builder.add_node(Some(1), node(json!({ "name": "Lamp", "extensions": { lights: { "light": 0 } } })));
    builder.finish().unwrap()
}

/// A sail that turns on an arm.
pub(crate) fn mill() -> Asset {
    let mut builder = draft(vec![(json!({ "name": "Tower" }), vec![lump().material(0).build()])]);
    let mesh = builder
        .add_mesh(lodscope_asset::Mesh::new("Sail", vec![lump().moved(|at| at * 0.5 + DVec3::X).material(1).build()]));
    let sail = builder.add_node(Some(0), Node { mesh: Some(mesh), ..Node::at("Sail", dvec3(0.0, 1.0, 1.0)) });
    let turns = [0.0, 2.0].map(|angle| DQuat::from_rotation_z(angle).as_quat().to_array());
    builder.add_animation(clip(vec![(sail, Property::Rotation, Array::from_rows(turns))]));
    builder.finish().unwrap()
}

/// A camera's stops round one export, and the triangles that lodscope's own rule draws at each.
struct Flight {
    json: Value,
    triangles: Vec<u64>,
    levels: Vec<usize>,
}

/// Out and back past each side of each switch, and then in cuts.
fn chain_flight(folder: &Folder, name: &str, target: &str) -> Flight {
    let record = folder.json(&format!("{target}/{name}.{target}.export.json"));
    let mut table = Table::parse(&folder.read(&format!("table/{name}.lodt"))).unwrap();
    table.levels.truncate(record["levels"].as_array().unwrap().len());
    let bands = table.levels[1..].iter().map(|row| [row.refine_distance, row.coarsen_distance]).chain([table.cull]);
    let sides = bands.flatten().filter(|own| own.is_finite()).flat_map(|own| [own * 0.99, own * 1.01]);
    let mut outward: Vec<_> = sides.chain([table.radius * 1.5]).filter(|&own| own > table.radius * 1.4).collect();
    outward.sort_by(f32::total_cmp);
    let mut dice = Dice::new(1);
    let cuts: Vec<_> = (0..12).map(|_| *dice.pick(&outward)).collect();
    let distances: Vec<_> = outward.iter().chain(outward.iter().rev()).chain(&cuts).copied().collect();
    let center = glam::Vec3::from(table.center).as_dvec3() * SCALE;
    let mut level = None;
    // The first stop is far enough out that it does not matter where an engine's camera was before.
    let distances: Vec<_> = [outward[outward.len() - 1] * 2.0].into_iter().chain(distances).collect();
    let levels: Vec<_> = distances.iter().map(|&distance| *level.insert(table.level(distance, level))).collect();
    assert!(levels.iter().any(|&own| own != levels[0]), "{name} switches");
    let eyes: Vec<_> = distances.iter().map(|&own| center + dvec3(0.6, 0.0, 0.8) * f64::from(own) * SCALE).collect();
    Flight {
        triangles: levels.iter().map(|&level| table.levels.get(level).map_or(0, |row| row.triangles.into())).collect(),
        levels,
        json: json!({
            "record": format!("{name}.{target}.export.json"), "scene": record["file"], "scale": SCALE,
            "target": center, "radius": f64::from(table.radius) * SCALE, "eyes": eyes,
        }),
    }
}

/// Up from the town and down again, at heights where nothing is within a band.
fn town_flight(folder: &Folder, target: &str) -> Flight {
    let file = format!("hamlet.scene.{target}.export.json");
    let record = folder.json(&format!("{target}/{file}"));
    let chain = folder.json(&format!("{target}/{}", record["assets"][0]["record"].as_str().unwrap()));
    let [groups, objects] = ["groups", "objects"].map(|key| record[key].as_array().unwrap());
    let point = |value: &Value| serde_json::from_value::<DVec3>(value.clone()).unwrap();
    let drawn = |eye: DVec3, key: &str| {
        let is_far = |group: &Value| eye.distance(point(&group["center"])) > group[key].as_f64().unwrap();
        let above = |own: &Value| std::iter::successors(own.as_u64(), |&at| groups[at as usize]["parent"].as_u64());
        let is_open = |own: &Value| above(own).all(|at| !is_far(&groups[at as usize]));
        let proxies = groups.iter().filter(|own| is_far(own) && is_open(&own["parent"]));
        let level = |object: &Value| {
            let placed: DMat4 = serde_json::from_value(object["matrix"].clone()).unwrap();
            let distance = eye.distance(placed.transform_point3(point(&chain["center"]))) / placed.x_axis.length();
            chain["levels"].as_array().unwrap().iter().rfind(|level| distance >= level[key].as_f64().unwrap()).unwrap()
        };
        let levels = objects.iter().filter(|own| is_open(&own["group"])).map(level);
        proxies.chain(levels).map(|own| own["triangles"].as_u64().unwrap()).sum::<u64>()
    };
    let (center, radius) = (point(&groups[0]["center"]), groups[0]["radius"].as_f64().unwrap());
    let eyes = (0..50).map(|step| center + dvec3(0.1, 1.0, 0.05) * radius * 0.6 * 1.13f64.powi(step));
    let up: Vec<_> = eyes.filter(|&eye| drawn(eye, "refine_distance") == drawn(eye, "coarsen_distance")).collect();
    let eyes: Vec<_> = up.iter().chain(up.iter().rev()).chain([&up[up.len() - 1], &up[0]]).copied().collect();
    let triangles: Vec<_> = eyes.iter().map(|&eye| drawn(eye, "refine_distance")).collect();
    assert!(
        triangles.contains(&groups[0]["triangles"].as_u64().unwrap()) && triangles[0] > triangles[up.len() - 1] * 4
    );
    let json = json!({ "record": file, "scene": record["file"], "scale": 1, "target": center, "radius": radius, "eyes": eyes });
    Flight { json, triangles, levels: Vec::new() }
}

/// Exports everything, has the engine fly, and checks its triangles. Returns all that it said of each flight.
fn fly(folder: &Folder, target: &str, flags: &str, command: &str) -> (Vec<Flight>, Value) {
    folder.succeed(&format!("export art --target {target} --out {target} {flags}"));
    folder.succeed(&format!("export hamlet.scene.json --target {target} --out {target} {flags}"));
    let mut flights = Vec::from(ASSETS.map(|(name, _)| chain_flight(folder, name, target)));
    flights.push(town_flight(folder, target));
    folder.write(
        &format!("{target}/flights.json"),
        Value::from_iter(flights.iter().map(|own| own.json.clone())).to_string(),
    );
    let found: Value = serde_json::from_str(&run(folder, command)).unwrap();
    for (index, flight) in flights.iter().enumerate() {
        assert_eq!(found[index]["triangles"], json!(flight.triangles), "{command}: {}", flight.json["record"]);
    }
    (flights, found)
}

/// The town and each of [`ASSETS`], baked, with the tables that say what is to be drawn.
fn baked_art() -> Folder {
    let folder = hamlet();
    folder.succeed("hlod hamlet.scene.json");
    for ((name, flags), asset) in ASSETS.into_iter().zip([prop(), mill(), leg(), shrub(), balls(), balls()]) {
        folder.write(&format!("art/{name}.glb"), glb(&asset));
        folder.succeed(&format!("bake art/{name}.glb {flags}"));
    }
    folder.succeed("export art --target table --out table");
    folder
}

#[test]
#[ignore = "needs Godot"]
fn godot_draws_one_whole_level_where_lodscope_does() {
    let folder = baked_art();

    folder.write("godot/project.godot", "config_version=5\n");
    for (renderer, flags) in [("gl_compatibility", ""), ("forward_plus", "--shadow-meshes --occluder")] {
        let import = "godot --headless --path godot --import >&2";
        let command = format!("{import}; godot --path godot --rendering-method {renderer} -s {JUDGES}/flights.gd");
        let (flights, found) = fly(&folder, "godot", flags, &command);
        for (index, (name, _)) in ASSETS.into_iter().enumerate() {
            let record = folder.json(&format!("godot/{name}.godot.export.json"));
            let cast = |&level: &usize| {
                let own = &record["levels"][level];
                own["shadow_triangles"].as_u64().or(own["triangles"].as_u64()).unwrap_or(0)
            };
            assert_eq!(
                found[index]["shadows"],
                Value::from_iter(flights[index].levels.iter().map(cast)),
                "{renderer}, {name}"
            );
            assert_eq!(found[index]["lack_mipmaps"], 0, "{name}");
        }
        let counts = ["colliders", "lights", "occluders"].map(|key| found[0][key].as_u64().unwrap());
        assert_eq!(counts, [2, 1, u64::from(!flags.is_empty())]);
        assert_eq!([&found[2]["skeletons"], &found[2]["clips"], &found[1]["clips"]], [1, 1, 1]);
        assert!(found[0]["looks"][0] == 0.0 && found[0]["looks"][1].as_f64().unwrap() < 500.0, "{}", found[0]["looks"]);
    }
}

#[test]
#[ignore = "needs Chromium, three.js and Babylon.js, and builds Bevy"]
fn the_other_engines_draw_one_whole_level_where_lodscope_does() {
    let folder = baked_art();
    for engine in ["three", "babylon"] {
        let (_, found) = fly(&folder, engine, "", &format!("node {JUDGES}/flights.mjs {engine} {engine}/flights.json"));
        assert_eq!([&found[2]["skeletons"], &found[2]["clips"], &found[1]["clips"]], [1, 1, 1], "{engine}");
        assert!(engine != "three" || found[0]["images"] == 1);
    }
    let command = format!(
        "cargo run --quiet --manifest-path {JUDGES}/bevy/Cargo.toml --target-dir \"$BEVY_TARGET\" -- bevy/flights.json"
    );
    let place = concat!("BEVY_TARGET=${BEVY_TARGET:-", env!("CARGO_MANIFEST_DIR"), "/target/bevy}");
    let (_, found) = fly(&folder, "bevy", "", &format!("{place}; {command}"));
    assert_eq!([&found[1]["rigs"], &found[2]["rigs"]], [1, 1]);
}

/// The mean FLIP score over what either picture shows. The top left pixel is the backdrop.
fn flip_of_pictures(folder: &Folder, names: [&str; 2]) -> f64 {
    let [a, b] = names.map(|name| image::load_from_memory(&folder.read(name)).unwrap().into_rgb8());
    let is_shown: Vec<_> = a.pixels().zip(b.pixels()).map(|pixels| pixels != (&a[(0, 0)], &a[(0, 0)])).collect();
    assert!(is_shown.iter().filter(|&&own| own).count() > 2000, "something is drawn");
    let [a, b] =
        [a, b].map(|own| flip_rs::RgbImage::new(own.width() as usize, own.height() as usize, own.into_raw()).unwrap());
    let scores = flip_rs::ldr_flip(&a, &b, flip_rs::DEFAULT_PPD).unwrap().into_pixels();
    let shown: Vec<_> = scores.into_iter().zip(is_shown).filter(|own| own.1).map(|own| f64::from(own.0)).collect();
    shown.iter().sum::<f64>() / shown.len() as f64
}

/// In a folder of the target's name.
fn exported_impostor(target: &str) -> Folder {
    let folder = Folder::new();
    // Godot's Compatibility renderer takes vertex colours for sRGB, and would draw the source too dark.
    let mut plain = AssetBuilder::from(&balls());
    plain.meshes[0].primitives[0] = plain.meshes[0].primitives[0].clone().without(|own| *own == Semantic::Color(0));
    plain.scene.materials[0].base_color = glam::vec4(0.6, 0.2, 0.05, 1.0);
    folder.write("balls.glb", glb(&plain.finish().unwrap()));
    folder.succeed("bake balls.glb --ratios 0.5 --impostor");
    folder.succeed(&format!("export balls.lod.json --target {target} --out {target}"));
    folder
}

/// `draw` takes a level and the picture to write.
#[track_caller]
fn assert_impostor_looks_like_its_source(folder: &Folder, draw: &str) {
    for level in [0, 2] {
        run(folder, &format!("{draw} {level} \"$PWD/{level}.png\""));
    }
    let score = flip_of_pictures(folder, ["0.png", "2.png"]);
    assert!(score > 0.0 && score < 0.12, "{draw}: {score}");
}

#[test]
#[ignore = "needs Godot"]
fn an_impostor_looks_like_its_source_in_godot() {
    let folder = exported_impostor("godot");
    folder.write("godot/project.godot", "config_version=5\n");
    run(&folder, "godot --headless --path godot --import");
    let radius = &folder.json("godot/balls.godot.export.json")["radius"];
    for renderer in ["gl_compatibility", "forward_plus"] {
        let script = format!("{JUDGES}/picture.gd -- res://balls.tscn {radius}");
        assert_impostor_looks_like_its_source(
            &folder,
            &format!("godot --path godot --rendering-method {renderer} -s {script}"),
        );
    }
}

#[test]
#[ignore = "needs Chromium and three.js"]
fn an_impostor_looks_like_its_source_in_three_js() {
    let draw = format!("node {JUDGES}/picture.mjs three/balls.three.export.json");
    assert_impostor_looks_like_its_source(&exported_impostor("three"), &draw);
}

/// For each coarser level, and for turning, hiding and tinting: how far the pixels that this changes are those that it
/// changes in level 0, from 0 to 1.
fn answers_to_code_in_godot(flags: &str) -> Vec<[f64; 3]> {
    let folder = Folder::new();
    folder.write("vehicle.glb", glb(&vehicle()));
    folder.succeed(&format!("bake vehicle.glb {flags}"));
    folder.succeed("export vehicle.lod.json --target godot --out godot");
    folder.write("godot/project.godot", "config_version=5\n");
    run(&folder, "godot --headless --path godot --import");
    let draw = format!("godot --path godot --rendering-method gl_compatibility -s {JUDGES}/game_code.gd -- \"$PWD\"");
    let levels: usize = run(&folder, &draw).parse().unwrap();
    let changed = |level: usize, action: &str| {
        let [rest, acted] = ["rest", action]
            .map(|own| image::load_from_memory(&folder.read(&format!("{level}_{own}.png"))).unwrap().into_rgb8());
        let differs =
            |(a, b): (&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 40);
        Vec::from_iter(rest.pixels().zip(acted.pixels()).map(differs))
    };
    let agreement = |level: usize, action: &str| {
        let pairs = Vec::from_iter(changed(0, action).into_iter().zip(changed(level, action)));
        let either = pairs.iter().filter(|own| own.0 || own.1).count();
        assert!(either > 50, "{action} changes level 0");
        pairs.iter().filter(|own| own.0 && own.1).count() as f64 / either as f64
    };
    (1..levels).map(|level| ["turn", "hide", "tint"].map(|action| agreement(level, action))).collect()
}

#[test]
#[ignore = "needs Godot"]
fn a_script_turns_hides_and_tints_a_vehicle_at_every_level_in_godot() {
    for flags in ["", &format!("--static {VEHICLE_EXCEPTIONS}")] {
        let found = answers_to_code_in_godot(flags);
        println!("{flags}: {found:.2?}");
        assert!(found.len() >= 3 && found.as_flattened().iter().all(|&own| own > 0.4), "{flags}: {found:?}");
    }
    assert_eq!(answers_to_code_in_godot("--static").last(), Some(&[0.0; 3]), "a proxy answers to nothing");
}
