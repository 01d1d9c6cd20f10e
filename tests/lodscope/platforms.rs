//! One tuned manifest, baked and exported for each platform.

use glam::DVec2;
use lodscope_asset::{Alpha, Asset, AssetBuilder, Material, Semantic, images};
use lodscope_test_support::*;
use serde_json::{Value, json};

use super::projects::write_project;

/// A painted ball with bumps, beside a sheet with slits. Their maps are `side_px` wide.
pub(crate) fn ornament(side_px: u32) -> Asset {
    let mut scene = AssetBuilder::default();
    let wave = |at: f64, count: f64| 0.5 + 0.4 * (at * count * std::f64::consts::TAU).sin();
    let mut map = |paint: &dyn Fn(DVec2) -> [f64; 4]| Some(scene.add_texture(painted(side_px, paint), None));
    let paint = map(&|uv| [wave(uv.x, 3.0), wave(uv.y, 2.0), 0.2, 1.0]);
    let bumps = map(&|uv| [wave(uv.x, 9.0), 0.5, 0.9, 1.0]);
    let slits = map(&|uv| [0.1, 0.6, 0.1, f64::from((uv.x * 23.0 + wave(uv.y, 1.0)).fract() < 0.3)]);
    let shell = scene.add_material(Material { base_color_map: paint, normal_map: bumps, ..matt("Shell", [1.0; 4]) });
    let alpha = Alpha::Mask { cutoff: 0.5 };
    let leaf =
        scene.add_material(Material { base_color_map: slits, alpha, double_sided: true, ..matt("Leaf", [1.0; 4]) });
    let ball = lump().with_grid_uvs().with(Semantic::Normal, |corner| corner.position.normalize().into());
    let sheet = grid(4, 4, |u, v| glam::dvec3(1.0 + u, 2.0 * v - 1.0, 0.1 * u * u)).with_grid_uvs();
    let sheet = sheet.with(Semantic::Normal, |corner| corner.face.normal().into());
    scene.add_object("Ornament", glam::DVec3::ZERO, vec![ball.material(shell).build(), sheet.material(leaf).build()]);
    scene.finish().unwrap()
}

/// A folder with `art/ornament.glb`, whose levels have about 1,440, 480 and 120 triangles.
pub(crate) fn studio(platforms: Value) -> Folder {
    let folder = Folder::new();
    folder.write("art/ornament.glb", glb(&ornament(256)));
    set_platforms(&folder, platforms);
    folder
}

fn set_platforms(folder: &Folder, platforms: Value) {
    let levels = [0.6, 0.2, 0.05].map(|ratio| json!({ "ratio": ratio }));
    write_project(folder, ".", json!({ "bake": { "levels": levels }, "platforms": platforms }));
}

fn levels(folder: &Folder, platform: &str) -> Vec<Value> {
    folder.json(&format!(".lodscope/{platform}/art/ornament.lod.json"))["levels"].as_array().unwrap().clone()
}

fn widest_image_px(folder: &Folder, file: &str) -> u32 {
    let asset = lodscope_formats::read(&folder.at(file)).unwrap().asset;
    asset.scene().images.iter().flat_map(|image| images::size_px(image.bytes().unwrap()).unwrap()).max().unwrap()
}

#[test]
fn a_phone_gets_a_first_level_that_fits_and_errors_against_the_true_source() {
    let folder = studio(
        json!({ "phone": { "max_triangles": 1000, "max_texture_px": 16 }, "tablet": { "max_triangles": 1000 } }),
    );
    folder.succeed("bake art");
    let tuned = folder.contents("art");
    for name in ["phone", "tablet"] {
        folder.succeed(&format!("bake art --platform {name}"));
    }
    assert_eq!(folder.contents("art"), tuned, "a platform's bake leaves the tuned chain alone");

    let [phone, tablet] = ["phone", "tablet"].map(|name| levels(&folder, name));
    let triangles = Vec::from_iter(phone.iter().map(|level| level["triangles"].as_u64().unwrap()));
    assert!(matches!(triangles[..], [2408, 950..=1000, 460..=482, 110..=121]), "{triangles:?}");
    let [blurred, sharp] = [&phone, &tablet].map(|levels| levels[1]["appearance_error"].as_f64().unwrap());
    assert!(blurred > 2.0 * sharp && sharp > 0.0, "the smaller textures count: {blurred}, {sharp}");

    for input in [". --platform phone", "art/ornament.glb --platform phone", ".lodscope/phone"] {
        folder.succeed(&format!("check {input}"));
    }
    folder.succeed("export art --platform phone --target three --out web");
    let record = folder.json("web/ornament.three.export.json");
    let shipped =
        Vec::from_iter(record["levels"].as_array().unwrap().iter().map(|level| level["triangles"].as_u64().unwrap()));
    assert_eq!((&shipped[..], widest_image_px(&folder, "web/ornament.glb")), (&triangles[1..], 16));
}

#[test]
fn a_platforms_screen_moves_its_switches_and_its_change_makes_only_its_chains_stale() {
    let platforms =
        |height: u32| json!({ "low": { "resolution": [900, height] }, "high": { "resolution": [3840, 2160] } });
    let folder = studio(platforms(540));
    for flag in ["", "--platform low", "--platform HIGH"] {
        folder.succeed(&format!("bake art {flag}"));
    }
    let [low, high] = ["low", "high"].map(|name| {
        let manifest = folder.json(&format!(".lodscope/{name}/art/ornament.lod.json"));
        manifest["levels"][3]["refine_distance"].as_f64().unwrap() - manifest["bounds"]["radius"].as_f64().unwrap()
    });
    assert_near(high, 4.0 * low, 0.001);

    set_platforms(&folder, platforms(720));
    for flag in ["", "--platform high"] {
        folder.succeed(&format!("check art {flag}"));
    }
    assert!(!folder.fault_kinds("art --platform low").is_empty());
    folder.succeed("bake art/ornament.glb --seam-penalty 3");
    assert!(!folder.fault_kinds("art --platform high").is_empty(), "it follows the tuned manifest");
    folder.refuse("bake art --platform phone", &["phone", "\"high\"", "\"low\""]);
}

#[test]
fn a_platforms_limits_are_its_own() {
    let folder = studio(json!({ "pc": {}, "phone": { "limits": [{ "level": 3, "triangles": 50 }] } }));
    for name in ["pc", "phone"] {
        folder.run(&format!("bake art --platform {name}"));
    }
    folder.succeed("check art --platform pc");
    assert_eq!(folder.fault_kinds("art --platform phone"), ["over_limit"]);
}

#[test]
fn a_scene_is_reviewed_on_a_platforms_chains() {
    let folder = town();
    write_project(
        &folder,
        ".",
        json!({ "platforms": { "phone": { "max_triangles": 400, "resolution": [800, 400] } } }),
    );
    folder.refuse("review town.scene.json --platform phone", &["bake --platform phone"]);
    folder.succeed("bake hero.obj --platform phone");
    let run = |flag: &str| {
        let report: Value =
            serde_json::from_str(&folder.run(&format!("review town.scene.json --json {flag}")).stdout).unwrap();
        report["runs"][0].clone()
    };
    let [tuned, phone] = ["", "--platform phone"].map(run);
    assert!(tuned["peak_triangles"].as_u64() > Some(2376) && phone["peak_triangles"].as_u64() <= Some(800), "{phone}");
    assert_eq!(phone["profile"], "phone");
    assert!(!folder.run("review town.scene.json --platform phone").stdout.contains("LOD 0"));
}

#[test]
#[ignore = "slow"]
fn groups_are_baked_and_exported_within_a_platforms_caps() {
    let folder = town();
    write_project(&folder, ".", json!({ "platforms": { "phone": { "max_texture_px": 32, "compress": true } } }));
    let rock = |index: u32| json!({ "asset": "hero.obj", "position": [index % 4 * 3, 0, index / 4 * 3] });
    folder.edit_json("town.scene.json", |scene| scene["objects"] = (0..16).map(rock).collect());
    folder.succeed("bake hero.obj --platform phone");
    folder.succeed("hlod town.scene.json --platform phone");
    folder.succeed("export town.scene.json --platform phone --target three --out web");
    let models = Vec::from_iter(folder.contents("web").into_keys().filter(|file| file.ends_with(".glb")));
    assert!(models.len() > 1, "{models:?}");
    for model in models.iter().map(|model| format!("web/{model}")) {
        assert!(gltf_json(&folder.read(&model))["extensionsRequired"].to_string().contains("meshopt"), "{model}");
        assert!(widest_image_px(&folder, &model) <= 32, "{model}");
    }
}
