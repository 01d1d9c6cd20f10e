//! Quantised geometry and KTX2 textures.

use glam::DVec3;
use lodscope_asset::mipmaps::coverage;
use lodscope_asset::shipped_images::{image_uses, shipped};
use lodscope_asset::{Asset, AssetBuilder, Semantic, images};
use lodscope_formats::{LevelFormat, Links, quantised};
use lodscope_test_support::*;
use serde_json::json;

use super::engines::{JUDGES, bevy, flip_of_pictures, run};
use super::platforms::{ornament, studio};

fn compressed_images(asset: &Asset, most_px: Option<u32>) -> Vec<Vec<u8>> {
    let images = asset.scene().images.iter().zip(image_uses(asset));
    images.map(|(image, usage)| shipped(image, usage, most_px, true).unwrap().bytes().unwrap().to_vec()).collect()
}

#[test]
fn each_map_gets_the_encoding_that_suits_it_and_all_its_mipmaps() {
    let mut plain = AssetBuilder::from(&ornament(256));
    let colorful = compressed_images(&ornament(256), Some(128)).remove(0);
    plain.scene.images[0] = painted(256, |uv| [0.3 + 0.5 * uv.x, 0.2 + 0.5 * uv.x, 0.2 + 0.1 * uv.y, 1.0]);
    let [paint, bumps, _] = &compressed_images(&plain.finish().unwrap(), Some(128))[..] else { panic!("it has three") };
    // The descriptor's model and transfer function: 163 is ETC1S and 166 is UASTC; 2 is sRGB and 1 is linear.
    let encoding = |file: &[u8]| {
        [12, 14].map(|offset| file[u32::from_le_bytes(file[48..52].try_into().unwrap()) as usize + offset])
    };
    assert_eq!([encoding(paint), encoding(&colorful), encoding(bumps)], [[163, 2], [166, 2], [166, 1]]);
    let widths = Vec::from_iter(images::basis_mipmaps(paint).unwrap().iter().map(|size| size.width()));
    assert_eq!(widths, [128, 64, 32, 16, 8, 4, 2, 1]);
    // Four bits a texel and eight, with a third more for the mipmaps.
    assert_near(images::gpu_bytes(paint) as f64, 128.0 * 128.0 * 0.5 * 4.0 / 3.0, 0.01);
    assert_near(images::gpu_bytes(bumps) as f64, 128.0 * 128.0 * 4.0 / 3.0, 0.01);
}

#[test]
fn a_cut_out_keeps_its_coverage_in_its_mipmaps() {
    let asset = ornament(256);
    let sizes = images::basis_mipmaps(&compressed_images(&asset, None)[2]).unwrap();
    let kept = Vec::from_iter(sizes[..6].iter().map(|size| coverage(size, 128)));
    assert!(kept.iter().all(|share| (0.22..0.38).contains(share)), "{kept:?}");
    let plain = coverage(&source(&asset).materials.mipmaps(2).unwrap()[4], 128);
    assert!(plain < 0.05, "without that, its slits would be gone: {plain}");
}

#[test]
fn quantising_moves_no_vertex_by_over_a_step_and_writing_loses_nothing_more() {
    for seed in 0..12 {
        let mut dice = Dice::new(seed);
        let (size, at) = (10f64.powf(dice.within(-3.0, 4.0)), dice.point() * dice.within(0.0, 50.0));
        let soup = grid(5 + dice.below(20) as u32, 9, hills).moved(|point| (point + at) * size).with_grid_uvs();
        let original =
            asset(soup.with(Semantic::Normal, |corner| (corner.place.extend(0.7) - 0.4).normalize().into()).build());
        let side = original.bounds().0.size().max_element();
        let rounded = quantised(&original, Some(side)).unwrap();
        let links = Links { is_compressed: true, ..Links::of_export() };
        let read = open("packed.glb", LevelFormat::Glb.write(&rounded, &links).unwrap()).asset;
        for (semantic, step) in
            [(Semantic::Position, side / 1e4), (Semantic::Uv(0), 1.0 / 4096.0), (Semantic::Normal, 0.025)]
        {
            let [original, rounded, read] =
                [&original, &rounded, &read].map(|version| corners(version, semantic.clone()).into_flattened());
            let is_among =
                |all: &[DVec3], point: &DVec3, reach: f64| all.iter().any(|other| other.distance(*point) <= reach);
            assert_eq!(read.len(), original.len());
            assert!(original.iter().all(|point| is_among(&rounded, point, step)), "{seed}: {semantic:?}");
            assert!(read.iter().all(|point| is_among(&rounded, point, step * 1e-4)), "{seed}: {semantic:?}");
        }
    }
}

#[test]
fn a_skins_weights_still_add_up_to_one() {
    let rounded = quantised(&arm(DVec3::ZERO), Some(4.0)).unwrap();
    let weights = &primitives(&rounded).next().unwrap().influences()[0].1.values;
    assert!(weights.chunks(4).all(|four| four.iter().map(|weight| (weight * 255.0).round()).sum::<f32>() == 255.0));
}

#[test]
fn each_target_gets_the_compression_that_it_reads() {
    let folder = studio(json!({ "phone": { "compress": true, "max_texture_px": 128 } }));
    folder.succeed("bake art --platform phone --jobs 2");
    let baked = folder.contents(".lodscope");
    std::fs::remove_dir_all(folder.at(".lodscope")).unwrap();
    folder.succeed("bake art --platform phone --jobs 1");
    assert_eq!(folder.contents(".lodscope"), baked);

    for (target, has_meshopt, has_ktx2) in [("three", true, true), ("bevy", false, true), ("godot", false, false)] {
        let run = folder.succeed(&format!("export art --platform phone --target {target} --out {target}"));
        let document = gltf_json(&folder.read(&format!("{target}/ornament.glb"))).to_string();
        assert_eq!([document.contains("meshopt"), document.contains(".ktx2")], [has_meshopt, has_ktx2], "{target}");
        assert_eq!(has_ktx2, !run.stderr.contains("compress"), "{target}: {}", run.stderr);
    }
}

#[test]
#[ignore = "needs Chromium, three.js, Babylon.js and the glTF validator, and builds Bevy"]
fn engines_draw_a_compressed_export_as_they_draw_a_plain_one() {
    let folder =
        studio(json!({ "plain": { "max_triangles": 2000 }, "packed": { "max_triangles": 2000, "compress": true } }));
    // A plain cut-out thins with distance, so only the ball is compared.
    let mut ball = AssetBuilder::from(&ornament(256));
    ball.meshes[0].primitives.pop();
    folder.write("art/ornament.glb", glb(&ball.finish().unwrap()));
    let bare = json!({ "bare": { "max_triangles": 2000, "max_texture_px": 16 } });
    super::projects::write_project(&folder, "art", json!({ "platforms": bare }));
    let platforms = ["plain", "packed", "bare"];
    for platform in platforms {
        folder.succeed(&format!("bake art --platform {platform}"));
    }
    for engine in ["three", "babylon", "bevy"] {
        for platform in platforms {
            folder.succeed(&format!("export art --platform {platform} --target {engine} --out {engine}_{platform}"));
            let arguments = format!("{engine}_{platform}/ornament.{engine}.export.json 1 {platform}.png");
            let in_browser = format!("node {JUDGES}/picture.mjs {arguments}");
            run(&folder, &if engine == "bevy" { bevy(&format!("picture {arguments}")) } else { in_browser });
        }
        let [packed, bare] = ["packed.png", "bare.png"].map(|other| flip_of_pictures(&folder, ["plain.png", other]));
        println!("{engine}: {packed:.3} compressed, {bare:.3} with tiny textures");
        assert!(packed > 0.0 && packed < 0.06 && packed < bare / 2.0, "{engine}: {packed}, {bare}");
    }
    assert_eq!(run(&folder, &format!("node {JUDGES}/validate.cjs three_packed/ornament.glb")), "[]");
}
