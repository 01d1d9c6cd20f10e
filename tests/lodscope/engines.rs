//! Exports as real engines draw them. These need `godot`, `chromium`, three.js, Babylon.js and a display.

use glam::{DQuat, DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Node, Property, Semantic};
use lodscope_test_support::*;
use serde_json::json;

use super::impostors::balls;

pub(crate) const JUDGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges");

/// Runs a shell script, and returns the last line that it prints.
#[track_caller]
pub(crate) fn run(folder: &Folder, script: &str) -> String {
    let display = std::env::var("DISPLAY").unwrap_or_default();
    let run = folder.shell(&format!("export DISPLAY={display}; {script}"));
    let has_errors = ["SHADER ERROR", "SCRIPT ERROR"].iter().any(|words| run.stderr.contains(words));
    assert!(run.code == Some(0) && !has_errors, "{script}: {}", run.stderr);
    run.stdout.lines().rfind(|line| !line.is_empty()).unwrap_or_default().to_owned()
}

/// Makes the folder `godot` a project and imports it as the editor would. The editor compresses each texture that it
/// sees used in 3D, unless the texture's settings say otherwise, but a headless import never sees one.
pub(crate) fn import_in_godot(folder: &Folder) {
    folder.write("godot/project.godot", "config_version=5\n");
    run(folder, "godot --headless --path godot --import");
    for file in folder.contents("godot").into_keys().filter(|file| file.ends_with(".import")) {
        let text = String::from_utf8(folder.read(&format!("godot/{file}"))).unwrap();
        if text.contains("detect_3d/compress_to=1") {
            let text = text.replace("compress/mode=0", "compress/mode=2").replace("compress_to=1", "compress_to=0");
            folder.write(&format!("godot/{file}"), text);
        }
    }
    run(folder, "godot --headless --path godot --import");
}

/// The command that builds and runs Bevy's judge.
pub(crate) fn bevy(arguments: &str) -> String {
    let place = concat!("${BEVY_TARGET:-", env!("CARGO_MANIFEST_DIR"), "/target/bevy}");
    format!("cargo run --quiet --manifest-path {JUDGES}/bevy/Cargo.toml --target-dir \"{place}\" -- {arguments}")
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

/// The mean FLIP score over what either picture shows. The top left pixel is the backdrop.
pub(crate) fn flip_of_pictures(folder: &Folder, names: [&str; 2]) -> f64 {
    let [a, b] = names.map(|name| image::load_from_memory(&folder.read(name)).unwrap().into_rgb8());
    let is_shown: Vec<_> = a.pixels().zip(b.pixels()).map(|pixels| pixels != (&a[(0, 0)], &a[(0, 0)])).collect();
    assert!(is_shown.iter().filter(|&&shown| shown).count() > 2000, "something is drawn");
    let [a, b] = [a, b].map(|picture| {
        flip_rs::RgbImage::new(picture.width() as usize, picture.height() as usize, picture.into_raw()).unwrap()
    });
    let scores = flip_rs::ldr_flip(&a, &b, flip_rs::DEFAULT_PPD).unwrap().into_pixels();
    let shown: Vec<_> =
        scores.into_iter().zip(is_shown).filter(|&(_, shown)| shown).map(|(score, _)| f64::from(score)).collect();
    shown.iter().sum::<f64>() / shown.len() as f64
}

/// A folder with an impostor exported for `target`, in a subfolder of that name.
fn exported_impostor(target: &str) -> Folder {
    let folder = Folder::new();
    // Godot's Compatibility renderer takes vertex colours for sRGB, and would draw the source too dark.
    let mut plain = AssetBuilder::from(&balls());
    plain.meshes[0].primitives[0] =
        plain.meshes[0].primitives[0].clone().without(|semantic| *semantic == Semantic::Color(0));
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
    println!("{draw}: {score:.3}");
    assert!(score > 0.0 && score < 0.12, "{draw}: {score}");
}

#[test]
#[ignore = "needs Godot"]
fn an_impostor_looks_like_its_source_in_godot() {
    let folder = exported_impostor("godot");
    import_in_godot(&folder);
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

/// For each coarser level, and for turning, hiding and tinting: the overlap, from 0 to 1, of the pixels that the action
/// changes in that level and in level 0.
fn answers_to_code_in_godot(flags: &str) -> Vec<[f64; 3]> {
    let folder = Folder::new();
    folder.write("vehicle.glb", glb(&vehicle()));
    folder.succeed(&format!("bake vehicle.glb {flags}"));
    folder.succeed("export vehicle.lod.json --target godot --out godot");
    import_in_godot(&folder);
    let draw = format!("godot --path godot --rendering-method gl_compatibility -s {JUDGES}/game_code.gd -- \"$PWD\"");
    let levels: usize = run(&folder, &draw).parse().unwrap();
    let changed = |level: usize, action: &str| {
        let [rest, acted] = ["rest", action]
            .map(|state| image::load_from_memory(&folder.read(&format!("{level}_{state}.png"))).unwrap().into_rgb8());
        let differs =
            |(a, b): (&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 40);
        Vec::from_iter(rest.pixels().zip(acted.pixels()).map(differs))
    };
    let agreement = |level: usize, action: &str| {
        let pairs = Vec::from_iter(changed(0, action).into_iter().zip(changed(level, action)));
        let either = pairs.iter().filter(|pair| pair.0 || pair.1).count();
        assert!(either > 50, "{action} changes level 0");
        pairs.iter().filter(|pair| pair.0 && pair.1).count() as f64 / either as f64
    };
    (1..levels).map(|level| ["turn", "hide", "tint"].map(|action| agreement(level, action))).collect()
}

#[test]
#[ignore = "needs Godot"]
fn a_script_turns_hides_and_tints_a_vehicle_at_every_level_in_godot() {
    for flags in ["", &format!("--static {VEHICLE_EXCEPTIONS}")] {
        let found = answers_to_code_in_godot(flags);
        println!("{flags}: {found:.2?}");
        assert!(
            found.len() >= 3 && found.as_flattened().iter().all(|&agreement| agreement > 0.4),
            "{flags}: {found:?}"
        );
    }
    assert_eq!(answers_to_code_in_godot("--static").last(), Some(&[0.0; 3]), "a proxy answers to nothing");
}

#[test]
#[ignore = "needs Godot"]
fn every_level_is_lit_by_the_lightmap_of_level_0_in_godot() {
    let folder = Folder::new();
    let lit = lump().with(Semantic::Uv(0), |_| [0.0; 2]).with(Semantic::Uv(1), |corner| corner.place.to_array());
    let mut builder = draft(vec![(json!({ "name": "Rock" }), vec![lit.material(0).build()])]);
    builder.scene.materials[0] = matt("White", [1.0; 4]);
    folder.write("rock.glb", glb(&builder.finish().unwrap()));
    folder.succeed("bake rock.glb --ratios 0.5,0.2");
    folder.succeed("export rock.glb --target godot --out godot");
    import_in_godot(&folder);
    for renderer in ["gl_compatibility", "forward_plus"] {
        let greens = run(&folder, &format!("godot --path godot --rendering-method {renderer} -s {JUDGES}/lightmap.gd"));
        let greens: Vec<f64> = serde_json::from_str(&greens).unwrap();
        assert!(greens.len() == 3 && greens.iter().all(|&green| green > 0.7), "{renderer}: {greens:?}");
    }
}
