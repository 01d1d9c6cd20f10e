//! A chain for Unity or Unreal: the FBX, its maps as each engine wants them, and the materials for the import script.

use std::collections::BTreeSet;

use image::{GrayImage, ImageFormat, Rgba, RgbaImage, imageops};
use lodscope_asset::shader_data::{DataPlaces, Place};
use lodscope_asset::{
    Alpha, Asset, EMISSIVE_STRENGTH, Image, ResolvedMaterial, Semantic, TextureMap, Wrap, images, is_collider,
};
use lodscope_base::error::Invalid;
use lodscope_base::human::listed;
use lodscope_formats::{self as formats, FbxChain, FbxSlot, Grouping};
use serde_json::{Value, json};

use super::bundle::ExportFiles;

/// Adds the files to `bundle`, and their keys to `record`. Returns a warning that names what is left out.
pub(super) fn pack(
    bundle: &mut ExportFiles,
    record: &mut Value,
    levels: &[Asset],
    grouping: Grouping,
) -> Result<Option<String>, Invalid> {
    let is_for_unity = matches!(grouping, Grouping::Names);
    let places = DataPlaces::new(levels);
    let moved = levels.iter().map(|level| places.apply(level, is_for_unity)).collect::<Result<Vec<_>, _>>()?;
    let stem = bundle.stem.clone();
    let FbxChain { bytes, slots, helpers, lost } =
        formats::write_fbx(&stem, &moved, grouping, &mut |image| bundle.add_texture(image, images::as_png_or_jpeg))?;
    let mut lost = Vec::from_iter(lost.into_iter().map(String::from));
    record["file"] = bundle.add(".fbx", bytes).into();
    record["helpers"] = helpers.iter().map(|name| json!({ "name": name, "is_collider": is_collider(name) })).collect();
    let mut lost_of_materials = BTreeSet::new();
    record["materials"] =
        slots.iter().map(|slot| material_record(bundle, slot, levels, is_for_unity, &mut lost_of_materials)).collect();
    lost.extend(lost_of_materials);
    record["vertex_data"] = json!({});
    for (semantic, place) in &places.0 {
        record["vertex_data"][semantic.to_string()] = match *place {
            Place::Alpha => json!(["alpha"]),
            Place::UvSets { first, count } => (first..first + count).map(|set| format!("uv{set}")).collect(),
            Place::Nowhere => {
                lost.push(format!("attribute {semantic}"));
                continue;
            }
        };
    }
    Ok((!lost.is_empty()).then(|| format!("The FBX leaves out its {}.", listed(&lost))))
}

fn material_record(
    bundle: &mut ExportFiles,
    FbxSlot { name, level, material }: &FbxSlot,
    levels: &[Asset],
    is_for_unity: bool,
    lost: &mut BTreeSet<String>,
) -> Value {
    let scene = levels[*level].scene();
    let image = |map: Option<TextureMap>| map.map(|map| (map, scene.images[map.sampled.image].clone()));
    let mut maps = vec![
        ("color", image(material.base_color_map)),
        ("normal", image(material.normal_map)),
        ("emissive", image(material.emissive_map)),
    ];
    let [surface, occlusion] = [material.metallic_roughness_map, material.occlusion_map].map(image);
    if is_for_unity && material.impostor.is_none() {
        if material.maps().chain(&material.occlusion_map).any(|map| map.uv_set > 0) {
            lost.insert("choice of a later UV set for a map".to_owned());
        }
        let first = surface.as_ref().or(occlusion.as_ref()).map(|mapped| mapped.0);
        let [surface, occlusion] =
            [surface, occlusion.filter(|mapped| Some(mapped.0.uv_set) == first.map(|map| map.uv_set))];
        maps.push((
            "mask",
            first.zip(unity_mask(material, surface.map(|mapped| mapped.1), occlusion.map(|mapped| mapped.1))),
        ));
    } else {
        maps.extend([("surface", surface), ("occlusion", occlusion)]);
    }
    let mut entry = |role: &str, (map, image): (TextureMap, Image)| {
        let Some(file) = bundle.add_texture(&image, images::as_png_or_jpeg) else {
            lost.insert(format!("image {}", image.name()));
            return None;
        };
        let [wrap_u, wrap_v] = map.sampled.wrap.map(|wrap| match wrap {
            Wrap::Repeat => "repeat",
            Wrap::Mirror => "mirror",
            Wrap::Clamp => "clamp",
        });
        let (uv_set, nearest) = (map.uv_set, map.sampled.nearest);
        Some(
            json!({ "role": role, "file": file, "uv_set": uv_set, "wrap_u": wrap_u, "wrap_v": wrap_v, "nearest": nearest }),
        )
    };
    let maps: Vec<_> = maps.into_iter().filter_map(|(role, map)| entry(role, map?)).collect();
    let resolved = levels[*level].resolved_materials();
    let typed = scene.materials.iter().zip(resolved).filter(|pair| pair.1 == material).map(|pair| pair.0);
    for (extension, _) in typed.flat_map(|typed| typed.passthrough.extensions()).flatten() {
        lost.extend((extension != EMISSIVE_STRENGTH).then(|| extension.clone()));
    }
    let has_vertex_colors = levels.iter().any(|level| {
        let is_this_material = |index: usize| level.resolved_materials()[index].name == material.name;
        level.placed_primitives().any(|(_, part)| {
            part.material().is_some_and(is_this_material) && part.stream(&Semantic::Color(0)).is_some()
        })
    });
    let (alpha_mode, cutoff) = match material.alpha {
        _ if material.is_blended() => ("blend", 0.5),
        Alpha::Mask { cutoff } => ("mask", cutoff),
        _ => ("opaque", 0.5),
    };
    json!({
        "name": name, "color": material.base_color.with_w(material.base_color.w * material.glass_opacity()), "emissive": material.emissive,
        "metallic": material.metallic, "roughness": material.roughness, "normal_scale": material.normal_scale,
        "occlusion_strength": material.occlusion_strength, "alpha_mode": alpha_mode, "cutoff": cutoff,
        "double_sided": material.double_sided, "has_vertex_colors": has_vertex_colors, "maps": maps,
    })
}

/// Unity's mask map, which every pipeline reads: metalness in red, occlusion in green and smoothness in alpha. The
/// material's metallic and roughness factors are multiplied in.
fn unity_mask(material: &ResolvedMaterial, surface: Option<Image>, occlusion: Option<Image>) -> Option<Image> {
    let [surface, occlusion] =
        [surface, occlusion].map(|map| images::decode(map?.bytes()?, |decoded| decoded.into_rgb8()).ok());
    let (width, height) = surface.iter().chain(&occlusion).map(|map| map.dimensions()).max()?;
    let channel = |image: &Option<image::RgbImage>, channel: usize, factor: f32| {
        let Some(image) = image else {
            return GrayImage::from_pixel(width, height, [(255.0 * factor).round() as u8].into());
        };
        let value = |x, y| [(f32::from(image[(x, y)][channel]) * factor).round() as u8].into();
        imageops::resize(&GrayImage::from_fn(image.width(), image.height(), value), width, height, imageops::Triangle)
    };
    let [metal, open, rough] = [
        channel(&surface, 2, material.metallic),
        channel(&occlusion, 0, 1.0),
        channel(&surface, 1, material.roughness),
    ];
    let mask =
        RgbaImage::from_fn(width, height, |x, y| Rgba([metal[(x, y)][0], open[(x, y)][0], 0, 255 - rough[(x, y)][0]]));
    Some(Image::embedded("mask", images::encode(&mask.into(), ImageFormat::Png).ok()?))
}
