//! Exports as real engines draw them. These need `godot`, `chromium`, three.js and a display.

use super::impostors::balls;
use crate::tests::support::*;

const JUDGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges");

#[track_caller]
fn run(folder: &Folder, script: &str) {
    let run = folder.shell(script);
    assert!(
        run.code == Some(0) && !run.stderr.contains("SHADER ERROR") && !run.stderr.contains("SCRIPT ERROR"),
        "{script}: {}",
        run.stderr
    );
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

#[test]
#[ignore = "needs Godot, Chromium and three.js"]
fn an_impostor_looks_like_its_source_in_godot_and_three_js() {
    let folder = Folder::new();
    folder.write("balls.glb", glb(&balls()));
    folder.succeed("bake balls.glb --ratios 0.5 --impostor");
    for target in ["godot", "three"] {
        folder.succeed(&format!("export balls.lod.json --target {target} --out {target}"));
    }
    folder.write("godot/project.godot", "config_version=5\n");
    run(&folder, "godot --headless --path godot --import");
    let godot = |renderer: &str| {
        format!("godot --path godot --rendering-method {renderer} -s {JUDGES}/picture.gd -- res://balls.tscn")
    };
    for draw in [
        godot("gl_compatibility"),
        godot("forward_plus"),
        format!("node {JUDGES}/picture.mjs three/balls.three.export.json"),
    ] {
        for level in [0, 2] {
            run(&folder, &format!("{draw} {level} \"$PWD/{level}.png\""));
        }
        let score = flip_of_pictures(&folder, ["0.png", "2.png"]);
        assert!(score < 0.12, "{draw}: {score}");
    }
}
