//! Cameras fly round exports in real engines, which must draw the levels that lodscope's own rule chooses.

use glam::{DMat4, DVec3, dvec3};
use lodscope_asset::Asset;
use lodscope_measure::select::{Lens, Limits, View};
use lodscope_store::export::table::Table;
use lodscope_test_support::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::card_clouds::shrub;
use super::characters::leg;
use super::engines::{JUDGES, bevy, import_in_godot, mill, run};
use super::hlod::hamlet;
use super::impostors::balls;

const ASSETS: [(&str, &str); 6] = [
    ("prop", "--ratios 0.5,0.45,0.1 --cull 0.002"),
    ("mill", "--ratios 0.4,0.1"),
    ("leg", "--preset crowd"),
    ("tree", "--triangles 300 --technique cards"),
    ("proxy", "--triangles 600,150 --technique proxy"),
    ("balls", "--ratios 0.5 --impostor"),
];
/// An object's scale, which is set after it is in the engine's scene.
const SCALE: f64 = 2.0;

/// Two textured parts far from the origin, with Godot's and Unreal's colliders and a light.
fn prop() -> Asset {
    let part = |material| vec![lump().with_grid_uvs().material(material).build()];
    let mut builder = draft(vec![
        (json!({ "name": "Body-col", "translation": [100, 0, 0] }), part(0)),
        (json!({ "name": "Lid", "translation": [100, 1.5, 0] }), part(1)),
        (json!({ "name": "UCX_Lid", "translation": [100, 1.5, 0] }), vec![cube(1, |at| at).build()]),
    ]);
    let jpeg = image::RgbImage::from_fn(32, 32, |x, y| [x as u8 * 8, y as u8 * 8, 128].into());
    let jpeg = lodscope_asset::images::encode(&jpeg.into(), image::ImageFormat::Jpeg).unwrap();
    let map = builder.add_texture(lodscope_asset::Image::embedded("skin.jpg", jpeg), None);
    builder.scene.materials.iter_mut().for_each(|material| material.base_color_map = Some(map.clone()));
    let lights = "KHR_lights_punctual";
    builder.scene.passthrough.add_extension(lights).insert("lights".into(), json!([{ "type": "point" }]));
    builder.scene.extensions_used.push(lights.into());
    builder.add_node(Some(1), node(json!({ "name": "Lamp", "extensions": { lights: { "light": 0 } } })));
    builder.finish().unwrap()
}

/// A camera with a square picture, which looks at the flight's target.
#[derive(Debug, Clone, Copy, Serialize)]
struct Camera {
    eye: DVec3,
    fov_deg: f64,
    /// Set for an orthographic camera.
    view_height: Option<f64>,
    side_px: u32,
}

impl Camera {
    fn view(&self, middle: DVec3, scale: f64) -> View {
        let height_px = self.side_px.into();
        match self.view_height {
            Some(height) => View::Orthographic { height_px, view_height: height / scale },
            None => {
                let lens = Lens { fov_y_rad: self.fov_deg.to_radians(), height_px };
                View::Perspective { lens, distance: self.eye.distance(middle) / scale }
            }
        }
    }

    /// Whether the whole object is in view. An engine does not draw the parts that are not.
    fn sees_all(&self, middle: DVec3, radius: f64) -> bool {
        let room = self.eye.distance(middle) * (self.fov_deg / 2.0).to_radians().sin();
        self.view_height.map_or(room, |height| height / 2.0) > radius * 1.1
    }
}

/// One frame.
#[derive(Debug, Clone, Serialize)]
struct Stop {
    /// The triangles that the first camera draws are counted.
    cameras: Vec<Camera>,
    quality: f64,
    forced_level: Option<usize>,
}

/// The stops round one export, and the triangles that lodscope's own rule draws at each.
struct Flight {
    json: Value,
    triangles: Vec<u64>,
    levels: Vec<usize>,
}

/// Stops out and back past each side of each switch, then camera cuts. After each cut the camera stays in place while
/// it zooms, is resized, turns orthographic and gets a second camera, and while the game forces a level and sets its
/// quality.
fn chain_stops(table: &Table, middle: DVec3) -> Vec<Stop> {
    let radius = f64::from(table.radius) * SCALE;
    let bands = table.levels[1..].iter().map(|row| [row.refine_distance, row.coarsen_distance]).chain([table.cull]);
    let switches = Vec::from_iter(table.limits[1..].iter().zip(bands).filter(|switch| switch.1[0].is_finite()));
    let at = |distance: f64| middle + dvec3(0.6, 0.0, 0.8) * distance;
    let plain = Stop {
        cameras: vec![Camera { eye: at(radius * 4.0), fov_deg: 90.0, view_height: None, side_px: 320 }],
        quality: 4.0,
        forced_level: None,
    };
    // Each side of each switch, from the nearest.
    let sides = |stop: &Stop| {
        let camera = stop.cameras[0];
        let margin = |limits: &Limits| limits.margin(camera.view(middle, SCALE * stop.quality), table.radius.into());
        let of_switch = |&(limits, [refine, coarsen]): &(&Limits, [f32; 2])| {
            let band = f64::from(coarsen / refine);
            [0.99, 1.01, 0.99 * band, 1.01 * band].map(|side| side / margin(limits))
        };
        let mut factors = Vec::from_iter(switches.iter().flat_map(of_switch));
        factors.sort_by(f64::total_cmp);
        let moved = |factor: f64| match camera.view_height {
            Some(height) => Camera { view_height: Some(height * factor), ..camera },
            None => Camera { eye: middle.lerp(camera.eye, factor), ..camera },
        };
        Vec::from_iter(factors.into_iter().map(|factor| Stop { cameras: vec![moved(factor)], ..stop.clone() }))
    };
    let outward = sides(&plain);
    // The first stop is far enough out that it does not matter where an engine's camera was before.
    let farthest = outward[outward.len() - 1].cameras[0];
    let mut stops =
        vec![Stop { cameras: vec![Camera { eye: middle.lerp(farthest.eye, 2.0), ..farthest }], ..plain.clone() }];
    stops.extend(outward.iter().chain(outward.iter().rev()).cloned());
    let changes: [&dyn Fn(&mut Stop); 8] = [
        &|stop| stop.cameras[0].fov_deg = 20.0,
        &|stop| stop.cameras[0].side_px = 800,
        &|stop| stop.cameras[0].side_px = 100,
        &|stop| stop.cameras[0].view_height = Some(radius * 30.0),
        &|stop| stop.quality = 1.5,
        &|stop| stop.forced_level = Some(1),
        &|stop| stop.cameras.push(Camera { fov_deg: 30.0, side_px: 200, ..stop.cameras[0] }),
        &|stop| stop.cameras.push(Camera { eye: middle.lerp(stop.cameras[0].eye, 3.0), ..stop.cameras[0] }),
    ];
    let mut dice = Dice::new(1);
    for change in changes {
        let before = dice.pick(&outward[outward.len() / 3..]);
        let mut changed = before.clone();
        change(&mut changed);
        stops.extend([before.clone(), changed.clone(), before.clone()]);
        let sides = sides(&changed);
        stops.extend([0; 3].map(|_| dice.pick(&sides).clone()));
    }
    stops.retain(|stop| stop.cameras.iter().all(|camera| camera.sees_all(middle, radius)));
    stops
}

fn chain_flight(folder: &Folder, name: &str, target: &str) -> Flight {
    let record = folder.json(&format!("{target}/{name}.{target}.export.json"));
    let mut table = Table::parse(&folder.read(&format!("table/{name}.lodt"))).unwrap();
    let count = record["levels"].as_array().unwrap().len();
    table.limits.drain(count..table.levels.len());
    table.levels.truncate(count);
    let middle = glam::Vec3::from(table.center).as_dvec3() * SCALE;
    let stops = chain_stops(&table, middle);
    let mut level = None;
    let choose = |stop: &Stop| {
        let views = Vec::from_iter(stop.cameras.iter().map(|camera| camera.view(middle, SCALE * stop.quality)));
        *level.insert(stop.forced_level.unwrap_or(table.level_in(&views, level)))
    };
    let levels: Vec<_> = stops.iter().map(choose).collect();
    assert!(levels.iter().any(|&level| level != levels[0]), "{name} switches");
    Flight {
        triangles: levels.iter().map(|&level| table.levels.get(level).map_or(0, |row| row.triangles.into())).collect(),
        levels,
        json: json!({
            "record": format!("{name}.{target}.export.json"), "scene": record["file"], "scale": SCALE,
            "target": middle, "radius": f64::from(table.radius) * SCALE, "stops": stops,
        }),
    }
}

/// A flight up from the town and down again, at heights where nothing is within a hysteresis band. It ends with a
/// zoomed view from the top.
fn town_flight(folder: &Folder, target: &str) -> Flight {
    const QUALITY: f64 = 9.0;
    let file = format!("hamlet.scene.{target}.export.json");
    let record = folder.json(&format!("{target}/{file}"));
    let read = |asset: &Value| folder.json(&format!("{target}/{}", asset["record"].as_str().unwrap()));
    let chains = Vec::from_iter(record["assets"].as_array().unwrap().iter().map(read));
    let [groups, objects] = ["groups", "objects"].map(|key| record[key].as_array().unwrap());
    let point = |value: &Value| serde_json::from_value::<DVec3>(value.clone()).unwrap();
    let drawn = |camera: &Camera, band: f64| {
        let is_past = |switch: &Value, radius: &Value, middle: DVec3| {
            let keys = ["distance", "pixel_size", "view_height", "orthographic_height"];
            let limits = Limits::from_array(keys.map(|key| switch["limits"][key].as_f64().unwrap()));
            limits.margin(camera.view(middle, QUALITY), radius.as_f64().unwrap()) >= band
        };
        let is_far = |group: &Value| is_past(group, &group["radius"], point(&group["center"]));
        let above = |index: &Value| std::iter::successors(index.as_u64(), |&at| groups[at as usize]["parent"].as_u64());
        let is_open = |index: &Value| above(index).all(|at| !is_far(&groups[at as usize]));
        let proxies = groups.iter().filter(|group| is_far(group) && is_open(&group["parent"]));
        let level = |object: &Value| {
            let chain = &chains[object["asset"].as_u64().unwrap() as usize];
            let placed: DMat4 = serde_json::from_value(object["matrix"].clone()).unwrap();
            let middle = placed.transform_point3(point(&chain["center"]));
            chain["levels"].as_array().unwrap().iter().rfind(|level| is_past(level, &chain["radius"], middle)).unwrap()
        };
        let levels = objects.iter().filter(|object| is_open(&object["group"])).map(level);
        proxies.chain(levels).map(|drawn| drawn["triangles"].as_u64().unwrap()).sum::<u64>()
    };
    let (center, radius) = (point(&groups[0]["center"]), groups[0]["radius"].as_f64().unwrap());
    let eyes = (0..50).map(|step| center + dvec3(0.1, 1.0, 0.05) * radius * 1.3 * 1.13f64.powi(step));
    let is_clear = |camera: &Camera| camera.sees_all(center, radius) && drawn(camera, 0.999) == drawn(camera, 1.151);
    let up: Vec<_> =
        eyes.map(|eye| Camera { eye, fov_deg: 120.0, view_height: None, side_px: 256 }).filter(is_clear).collect();
    let top = up[up.len() - 1];
    let scopes = Vec::from_iter((2..8).map(|fov_deg| Camera { fov_deg: fov_deg.into(), ..top }).filter(is_clear));
    let cameras = Vec::from_iter(up.iter().chain(up.iter().rev()).chain([&top, &scopes[0]]));
    let triangles: Vec<_> = cameras.iter().map(|camera| drawn(camera, 1.0)).collect();
    let farthest = groups[0]["triangles"].as_u64().unwrap();
    assert_eq!(drawn(&top, 1.0), farthest, "{groups:#?}");
    assert!(triangles[0] > farthest * 4 && drawn(&scopes[0], 1.0) > farthest, "{triangles:?}");
    let stops = Vec::from_iter(cameras.iter().map(|&&camera| Stop {
        cameras: vec![camera],
        quality: QUALITY,
        forced_level: None,
    }));
    let json = json!({ "record": file, "scene": record["file"], "scale": 1, "target": center, "radius": radius, "stops": stops });
    Flight { json, triangles, levels: Vec::new() }
}

/// Exports everything, has the engine fly, and checks its triangles. Returns the flights and the engine's report of
/// each.
fn fly(folder: &Folder, target: &str, flags: &str, command: &str) -> (Vec<Flight>, Value) {
    folder.succeed(&format!("export art --target {target} --out {target} {flags}"));
    folder.succeed(&format!("export hamlet.scene.json --target {target} --out {target} {flags}"));
    let mut flights = Vec::from(ASSETS.map(|(name, _)| chain_flight(folder, name, target)));
    flights.push(town_flight(folder, target));
    folder.write(
        &format!("{target}/flights.json"),
        Value::from_iter(flights.iter().map(|flight| flight.json.clone())).to_string(),
    );
    if target == "godot" {
        import_in_godot(folder);
    }
    let found: Value = serde_json::from_str(&run(folder, command)).unwrap();
    for (index, flight) in flights.iter().enumerate() {
        assert_eq!(found[index]["triangles"], json!(flight.triangles), "{command}: {}", flight.json["record"]);
    }
    let loot = json!([{ "kind": "go\"ld\n", "odds": [0.5, null] }]);
    assert_eq!([&found[6]["lights"], &found[6]["loot"]], [&json!(1), &loot], "{target} has the level's own nodes");
    (flights, found)
}

/// The town and each of [`ASSETS`], baked, with the tables that say what is to be drawn.
fn baked_art() -> Folder {
    let folder = hamlet();
    folder.write("yard.glb", glb(&super::level_files::yard().finish().unwrap()));
    folder.succeed("scene yard.glb");
    folder.edit_json("hamlet.scene.json", |scene| scene["layouts"] = json!(["yard_props/layout.glb"]));
    folder.succeed("hlod hamlet.scene.json");
    for ((name, flags), asset) in ASSETS.into_iter().zip([prop(), mill(), leg(), shrub(), balls(), balls()]) {
        folder.write(&format!("art/{name}.glb"), glb(&asset));
        folder.succeed(&format!("bake art/{name}.glb {flags}"));
    }
    // Switches that are set by hand.
    for (name, mode, key, values) in
        [("mill", "distance", "distances", [12.0, 30.0]), ("proxy", "coverage", "screen_coverages", [0.2, 0.05])]
    {
        folder.edit_json(&format!("art/{name}.lod.json"), |manifest| {
            (manifest["selection"]["mode"], manifest["selection"][key]) = (mode.into(), json!(values));
        });
    }
    folder.succeed("bake art");
    folder.succeed("export art --target table --out table");
    folder
}

#[test]
#[ignore = "needs Godot"]
fn godot_draws_one_whole_level_where_lodscope_does() {
    let folder = baked_art();

    for (renderer, flags) in [("gl_compatibility", ""), ("forward_plus", "--shadow-meshes --occluder")] {
        let command = format!(" godot --path godot --rendering-method {renderer} -s {JUDGES}/flights.gd");
        let (flights, found) = fly(&folder, "godot", flags, &command);
        for (index, (name, _)) in ASSETS.into_iter().enumerate() {
            let record = folder.json(&format!("godot/{name}.godot.export.json"));
            let cast = |&level: &usize| {
                let entry = &record["levels"][level];
                entry["shadow_triangles"].as_u64().or(entry["triangles"].as_u64()).unwrap_or(0)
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
        assert_eq!(found[6]["colliders"], 2);
        assert_eq!([&found[2]["skeletons"], &found[2]["clips"], &found[1]["clips"]], [1, 1, 1]);
        let looks: [f64; 3] = serde_json::from_value(found[0]["looks"].clone()).unwrap();
        println!("{renderer}: {looks:?} looks a frame, when still, at a run and in a slow zoom");
        assert!(looks[0] == 0.0 && looks[1] < 500.0 && looks[2] < 2000.0, "{looks:?}");
        assert_eq!(found[0]["heights_px"], json!([400.0, 100.0, 200.0]), "stretched in two ways, and scaled");
    }
}

#[test]
#[ignore = "needs Chromium, three.js and Babylon.js, and builds Bevy"]
fn the_other_engines_draw_one_whole_level_where_lodscope_does() {
    let folder = baked_art();
    for engine in ["three", "babylon"] {
        let (_, found) = fly(&folder, engine, "", &format!("node {JUDGES}/flights.mjs {engine} {engine}/flights.json"));
        assert_eq!([&found[2]["skeletons"], &found[2]["clips"], &found[1]["clips"]], [1, 1, 1], "{engine}");
        if engine == "three" {
            assert_eq!([&found[0]["images"], &found[5]["casters"]], [1, 2], "a copy of an impostor keeps its shadow");
            assert!(found.as_array().unwrap()[..2].iter().all(|flight| flight["levels_hit"] == 1), "{found}");
        }
    }
    let (_, found) = fly(&folder, "bevy", "", &bevy("flights bevy/flights.json"));
    assert_eq!(found[0]["mipmaps"], json!([6]), "its JPEG of 32 px");
    assert_eq!([&found[1]["rigs"], &found[2]["rigs"]], [1, 1]);
}
