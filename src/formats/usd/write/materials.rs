//! A material as a `UsdPreviewSurface` and its textures.

use glam::{Affine2, Vec2, Vec4, vec2};
use lodscope_asset::{Alpha, ResolvedMaterial, TextureMap, Wrap};

use super::text::{SharedPrims, prim, tuple};

pub(super) fn uv_name(set: u32) -> String {
    if set == 0 { "st".to_owned() } else { format!("st{set}") }
}

fn shader(name: &str, id: &str, body: &str) -> String {
    prim("def Shader", name, "", &format!("uniform token info:id = \"{id}\"\n{body}"))
}

fn texture(name: &str, map: &TextureMap, file: &str, [scale, bias]: [Vec4; 2], is_srgb: bool) -> String {
    let material_path = SharedPrims::SELF;
    let varname = format!("string inputs:varname = \"{}\"\nfloat2 outputs:result\n", uv_name(map.uv_set));
    let mut text = shader(&format!("{name}Uv"), "UsdPrimvarReader_float2", &varname);
    let mut uvs = format!("{material_path}/{name}Uv.outputs:result");
    if map.transform != Affine2::IDENTITY {
        // USD's V runs up the image.
        let flip = Affine2::from_scale_angle_translation(vec2(1.0, -1.0), 0.0, Vec2::Y);
        let (scale, angle_rad, offset) = (flip * map.transform * flip).to_scale_angle_translation();
        let [scale, offset] = [scale, offset].map(|vector| tuple(&vector.to_array()));
        let body = format!(
            "float2 inputs:in.connect = <{uvs}>\nfloat inputs:rotation = {}\nfloat2 inputs:scale = {scale}\nfloat2 inputs:translation = {offset}\nfloat2 outputs:result\n",
            angle_rad.to_degrees()
        );
        text += &shader(&format!("{name}Transform"), "UsdTransform2d", &body);
        uvs = format!("{material_path}/{name}Transform.outputs:result");
    }
    let [wrap_s, wrap_t] = map.sampled.wrap.map(|wrap| match wrap {
        Wrap::Repeat => "repeat",
        Wrap::Mirror => "mirror",
        Wrap::Clamp => "clamp",
    });
    let [scale, bias] = [scale, bias].map(|vector| tuple(&vector.to_array()));
    let (space, mark) = (if is_srgb { "sRGB" } else { "raw" }, if file.contains('@') { "@@@" } else { "@" });
    let body = format!(
        "asset inputs:file = {mark}./{file}{mark}\nfloat2 inputs:st.connect = <{uvs}>\ntoken inputs:sourceColorSpace = \"{space}\"\n\
         token inputs:wrapS = \"{wrap_s}\"\ntoken inputs:wrapT = \"{wrap_t}\"\nfloat4 inputs:scale = {scale}\nfloat4 inputs:bias = {bias}\n\
         float3 outputs:rgb\nfloat outputs:r\nfloat outputs:g\nfloat outputs:b\nfloat outputs:a\n"
    );
    text + &shader(name, "UsdUVTexture", &body)
}

/// The body of a material's prim. With `reads_colors`, its colour is the mesh's display colour. `file` gives an image's
/// path.
pub(super) fn material(
    material: &ResolvedMaterial,
    reads_colors: bool,
    file: &mut dyn FnMut(usize) -> Option<String>,
) -> String {
    let material_path = SharedPrims::SELF;
    let color = material.base_color.with_w(material.base_color.w * material.glass_opacity());
    let (bump, strength) = (material.normal_scale, material.occlusion_strength);
    let mut shaders = String::new();
    let mut has = |name: &str, map: Option<TextureMap>, scale_and_bias, is_srgb| {
        let found = map.and_then(|map| Some(texture(name, &map, &file(map.sampled.image)?, scale_and_bias, is_srgb)));
        found.map(|text| shaders += &text).is_some()
    };
    let has_color = has("Color", material.base_color_map, [color, Vec4::ZERO], true);
    let has_emissive = has("Emissive", material.emissive_map, [material.emissive.extend(1.0), Vec4::ZERO], true);
    let has_surface = has(
        "Surface",
        material.metallic_roughness_map,
        [Vec4::new(1.0, material.roughness, material.metallic, 1.0), Vec4::ZERO],
        false,
    );
    let has_occlusion =
        has("Occlusion", material.occlusion_map, [Vec4::splat(strength), Vec4::splat(1.0 - strength)], false);
    // Pixar's validator allows a normal map only at full strength.
    let normal_map = material.normal_map.filter(|_| bump != 0.0);
    let has_normal =
        has("Normal", normal_map, [Vec4::new(2.0, 2.0, 2.0, 1.0), Vec4::new(-1.0, -1.0, -1.0, 0.0)], false);

    let input = |declared: &str, is_mapped: bool, output: &str, value: &[f32]| match is_mapped {
        true => format!("{declared}.connect = <{material_path}/{output}>\n"),
        false if value.is_empty() => String::new(),
        false => format!("{declared} = {}\n", tuple(value)),
    };
    let color_output = if reads_colors { "Colors.outputs:result" } else { "Color.outputs:rgb" };
    let mut inputs = [
        input("color3f inputs:diffuseColor", has_color || reads_colors, color_output, &color.to_array()[..3]),
        input("color3f inputs:emissiveColor", has_emissive, "Emissive.outputs:rgb", &material.emissive.to_array()),
        input("float inputs:roughness", has_surface, "Surface.outputs:g", &[material.roughness]),
        input("float inputs:metallic", has_surface, "Surface.outputs:b", &[material.metallic]),
        input("float inputs:occlusion", has_occlusion, "Occlusion.outputs:r", &[]),
        input("normal3f inputs:normal", has_normal, "Normal.outputs:rgb", &[]),
    ]
    .concat();
    if material.alpha != Alpha::Opaque {
        inputs += &input("float inputs:opacity", has_color, "Color.outputs:a", &[color.w]);
    } else if material.is_blended() {
        inputs += &format!("float inputs:opacity = {}\n", material.glass_opacity());
    }
    if let Alpha::Mask { cutoff } = material.alpha {
        inputs += &format!("float inputs:opacityThreshold = {cutoff}\n");
    }
    if reads_colors {
        shaders += &shader(
            "Colors",
            "UsdPrimvarReader_float3",
            "string inputs:varname = \"displayColor\"\nfloat3 outputs:result\n",
        );
    }
    let surface = shader("Preview", "UsdPreviewSurface", &(inputs + "token outputs:surface\n"));
    format!("token outputs:surface.connect = <{material_path}/Preview.outputs:surface>\n{surface}{shaders}")
}
