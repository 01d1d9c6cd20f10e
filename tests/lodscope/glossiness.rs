//! Specular-glossiness materials reach every engine as metallic-roughness ones.

use glam::{Vec3, Vec4Swizzles, vec3};
use lodscope_asset::glossiness::EXTENSION;
use lodscope_asset::{Asset, Image, TextureMap, linear_from_srgb};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

const GOLD: Vec3 = vec3(1.0, 0.77, 0.34);

/// `images` become the textures from 0 on.
fn with_extension(body: Value, images: Vec<Image>) -> Vec<u8> {
    let mut builder = draft(vec![(json!({}), vec![lump().with_grid_uvs().material(0).build()])]);
    images.into_iter().for_each(|image| _ = builder.add_texture(image, None));
    builder.scene.materials[0] = Default::default();
    *builder.scene.materials[0].passthrough.add_extension(EXTENSION) = body.as_object().unwrap().clone();
    builder.declare_material_extensions();
    builder.scene.extensions_required = vec![EXTENSION.into()];
    glb(&builder.finish().unwrap())
}

#[test]
fn factors_that_were_made_from_a_metalness_come_back() {
    for (base, metalness) in [(GOLD, 1.0), (vec3(0.1, 0.5, 0.2), 0.0), (Vec3::splat(0.6), 0.5)] {
        let specular = Vec3::splat(0.04).lerp(base, metalness);
        let diffuse = base * 0.96 * (1.0 - metalness) / (1.0 - specular.max_element()).max(1e-6);
        let body =
            json!({ "diffuseFactor": diffuse.extend(0.5), "specularFactor": specular, "glossinessFactor": 0.75 });
        let asset = open("it.glb", with_extension(body, Vec::new())).asset;
        let material = &asset.resolved_materials()[0];
        assert!(
            material.base_color.xyz().abs_diff_eq(base, 1e-3) && (material.metallic - metalness).abs() < 1e-3,
            "{material:?}"
        );
        assert_eq!((material.base_color.w, material.roughness), (0.5, 0.25));
    }
}

/// The texels at the left and the right.
fn ends(asset: &Asset, map: Option<TextureMap>) -> [[u8; 3]; 2] {
    let image = image::load_from_memory(asset.scene().images[map.unwrap().sampled.image].bytes().unwrap()).unwrap();
    [0, image.width() - 1].map(|x| image.to_rgb8()[(x, 0)].0)
}

#[test]
fn maps_are_converted_once_and_exported_without_the_extension() {
    // Green paint on the left, and polished gold on the right.
    let halves = |width, left: [u8; 4], right: [u8; 4]| {
        let pixels = image::RgbaImage::from_fn(width, 4, |x, _| if x < width / 2 { left } else { right }.into());
        Image::embedded(
            &width.to_string(),
            lodscope_asset::images::encode(&pixels.into(), image::ImageFormat::Png).unwrap(),
        )
    };
    let maps = vec![halves(16, [0, 200, 0, 255], [0, 0, 0, 255]), halves(8, [56, 56, 56, 51], [255, 227, 158, 204])];
    assert!((linear_from_srgb(227.0 / 255.0) - GOLD.y).abs() < 0.01);
    let folder = Folder::new();
    folder.write(
        "it.glb",
        with_extension(json!({ "diffuseTexture": { "index": 0 }, "specularGlossinessTexture": { "index": 1 } }), maps),
    );
    folder.succeed(&format!("bake it.glb {QUICK}"));
    for target in ["gltf", "three", "babylon", "godot", "bevy"] {
        folder.succeed(&format!("export it.glb --quality preview --target {target} --out {target}"));
        let path = format!("{target}/it.glb");
        let document = gltf_json(&folder.read(&path));
        assert!(
            !document.to_string().contains(EXTENSION) && document["images"].as_array().unwrap().len() == 2,
            "{document}"
        );
        let asset = formats::read(&folder.at(&path)).unwrap().asset;
        let material = &asset.resolved_materials()[0];
        assert_eq!(ends(&asset, material.base_color_map), [[0, 200, 0], [255, 227, 158]]);
        assert_eq!(ends(&asset, material.metallic_roughness_map), [[255, 204, 0], [255, 51, 255]]);
        assert_eq!((material.metallic, material.roughness), (1.0, 1.0));
    }
    for (target, role) in [("unity", "mask"), ("unreal", "surface")] {
        let run = folder.succeed(&format!("export it.glb --quality preview --target {target} --out {target}"));
        let materials = &folder.json(&format!("{target}/it.{target}.export.json"))["materials"];
        assert!(
            materials.as_array().unwrap().len() == 1
                && materials[0]["maps"][1]["role"] == role
                && !run.stderr.contains(EXTENSION)
        );
    }
}
