//! Cross-fades as real engines draw them, frame by frame, with materials of the game's own.

use image::RgbImage;
use lodscope_test_support::*;
use serde_json::json;

use super::engines::{JUDGES, bevy, import_in_godot, run};

/// A fade of a quarter of a second, at 40 frames a second.
const FADE_FRAMES: usize = 10;

/// Exports a rock whose two levels clearly differ. Each judge draws two rocks side by side, with their shadows on a
/// wall below, and changes the quality from the first of `qualities` to the second and back, with a few frames between.
fn exported(target: &str) -> Folder {
    let folder = Folder::new();
    let mut builder = draft(vec![(json!({ "name": "Rock" }), vec![lump().material(0).build()])]);
    builder.scene.materials[0] = matt("Stone", [0.8, 0.8, 0.8, 1.0]);
    folder.write("rock.glb", glb(&builder.finish().unwrap()));
    folder.succeed("bake rock.glb --triangles 16 --min-triangles 0 --fade 250ms");
    folder.succeed(&format!("export rock.glb --target {target} --out {target}"));
    let record = folder.json(&format!("{target}/rock.{target}.export.json"));
    // The view is orthographic, with 8 m in 128 px.
    let at_switch = 8.0 / 128.0 / record["levels"][1]["limits"]["pixel_size"].as_f64().unwrap();
    folder.write(&format!("{target}/qualities.json"), json!([at_switch * 1.1, at_switch / 1.3]).to_string());
    folder
}

/// The strip has the frame before a fade, and each one until it has ended. Then the same again for the way back.
#[track_caller]
fn assert_fades(folder: &Folder, name: &str) {
    if let Ok(kept) = std::env::var("LODSCOPE_PICTURES") {
        std::fs::copy(folder.at("strip.png"), format!("{kept}/{name}.png")).unwrap();
    }
    let strip = image::open(folder.at("strip.png")).unwrap().into_rgb8();
    let frame = |index| image::imageops::crop_imm(&strip, 0, index * 128, 128, 128).to_image();
    let all = Vec::from_iter((0..strip.height() / 128).map(frame));
    assert_eq!(all.len(), 2 * (FADE_FRAMES + 3));
    let is_same = |a: &RgbImage, b: &RgbImage, at| (0..3).all(|channel| a[at][channel].abs_diff(b[at][channel]) <= 3);
    for frames in all.chunks(FADE_FRAMES + 3) {
        let (first, last) = (&frames[0], &frames[frames.len() - 1]);
        let pixels = |columns: std::ops::Range<u32>, rows: std::ops::Range<u32>| {
            rows.flat_map(move |y| columns.clone().map(move |x| (x, y)))
        };
        // A hole, a flicker or a wrong material shows as a third colour, or as a pixel that changes back.
        let is_steady = |&at: &(u32, u32)| {
            frames.iter().skip_while(|frame| is_same(frame, first, at)).all(|frame| is_same(frame, last, at))
                || frames.iter().all(|frame| is_same(frame, last, at))
        };
        let strays = pixels(0..128, 0..128).filter(|at| !is_steady(at)).count();
        assert!(strays <= 4, "{name}: {strays} pixels");
        let changed = |columns: std::ops::Range<u32>, rows: std::ops::Range<u32>| {
            let count = |frame| pixels(columns.clone(), rows.clone()).filter(|&at| !is_same(frame, first, at)).count();
            Vec::from_iter(frames.iter().map(count))
        };
        for mut counts in [changed(0..64, 0..64), changed(64..128, 0..64)] {
            assert!(counts[FADE_FRAMES + 1] == counts[FADE_FRAMES + 2], "{name} ends in time: {counts:?}");
            counts.dedup();
            assert!(counts.len() >= 6 && counts[counts.len() - 1] > 200, "{name} fades: {counts:?}");
        }
        assert!(changed(0..128, 64..128)[FADE_FRAMES + 2] > 20, "{name} has shadows, which follow the level");
    }
}

#[test]
#[ignore = "needs Godot"]
fn godot_fades_with_no_hole_and_a_steady_shadow() {
    let folder = exported("godot");
    import_in_godot(&folder);
    for renderer in ["gl_compatibility", "forward_plus"] {
        let script = format!("{JUDGES}/fade.gd -- \"$PWD/strip.png\"");
        run(&folder, &format!("godot --path godot --fixed-fps 40 --rendering-method {renderer} -s {script}"));
        assert_fades(&folder, renderer);
    }
}

#[test]
#[ignore = "needs Chromium, three.js and Babylon.js"]
fn three_js_and_babylon_js_fade_with_no_hole_and_a_steady_shadow() {
    for engine in ["three", "babylon"] {
        let folder = exported(engine);
        run(&folder, &format!("node {JUDGES}/fade.mjs {engine} strip.png"));
        assert_fades(&folder, engine);
    }
}

#[test]
#[ignore = "needs Vulkan, and builds Bevy"]
fn bevy_fades_with_no_hole_and_a_steady_shadow() {
    let folder = exported("bevy");
    run(&folder, &bevy("fade bevy/qualities.json strip.png"));
    assert_fades(&folder, "bevy");
}
