//! Materials, textures, samplers and images.

use glam::{DVec2, Vec3, Vec4};
use lodscope_asset::glossiness::{self, Layer};
use lodscope_asset::{Alpha, AssetBuilder, Image, Material, Passthrough, Sampler, Texture, TextureRef, UvTransform};
use lodscope_base::error::Invalid;
use lodscope_base::json;
use serde::de::DeserializeOwned;

use crate::gltf::accessors::{Accessors, Uri};
use crate::gltf::schema;
use crate::gltf::schema::{FILTERS, TEXTURE_TRANSFORM, WRAPS, meaning_of};
use crate::side_files::SideFiles;

pub(crate) fn material(entry: schema::Material) -> Result<Material, Invalid> {
    let pbr = entry.pbr_metallic_roughness.unwrap_or_default();
    Ok(Material {
        name: entry.name,
        base_color: pbr.base_color_factor.unwrap_or(Vec4::ONE),
        base_color_map: map(pbr.base_color_texture)?,
        metallic: pbr.metallic_factor.unwrap_or(1.0),
        roughness: pbr.roughness_factor.unwrap_or(1.0),
        metallic_roughness_map: map(pbr.metallic_roughness_texture)?,
        normal_scale: entry.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
        normal_map: map(entry.normal_texture)?,
        occlusion_strength: entry.occlusion_texture.as_ref().and_then(|info| info.strength).unwrap_or(1.0),
        occlusion_map: map(entry.occlusion_texture)?,
        emissive: entry.emissive_factor,
        emissive_map: map(entry.emissive_texture)?,
        alpha: match entry.alpha_mode.as_str() {
            "MASK" => Alpha::Mask { cutoff: entry.alpha_cutoff.unwrap_or(0.5) },
            "BLEND" => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        double_sided: entry.double_sided,
        mtl: None,
        passthrough: entry.passthrough,
        pbr_passthrough: pbr.passthrough,
    })
}

/// Gives each specular-glossiness material the metallic-roughness values that engines draw.
pub(crate) fn convert_glossiness(builder: &mut AssetBuilder) -> Result<(), Invalid> {
    for index in 0..builder.scene.materials.len() {
        let body = builder.scene.materials[index].passthrough.extension(glossiness::EXTENSION);
        let Some(body) = body.filter(|body| !body.is_null()) else { continue };
        let located = |cause: Invalid| cause.within(glossiness::EXTENSION).within(format!("material {index}"));
        let body: schema::SpecularGlossiness = json::read(body).map_err(located)?;
        let diffuse = Layer {
            factor: body.diffuse_factor.unwrap_or(Vec4::ONE),
            map: map(body.diffuse_texture).map_err(located)?,
        };
        let factor = body.specular_factor.unwrap_or(Vec3::ONE).extend(body.glossiness_factor.unwrap_or(1.0));
        let specular = Layer { factor, map: map(body.specular_glossiness_texture).map_err(located)? };
        glossiness::convert(builder, index, diffuse, specular);
    }
    Ok(())
}

fn map(info: Option<schema::TextureInfo>) -> Result<Option<TextureRef>, Invalid> {
    let Some(schema::TextureInfo { index, tex_coord, mut passthrough, .. }) = info else { return Ok(None) };
    let mut transform = None;
    if let Some(body) = take_extension::<schema::TextureTransform>(&mut passthrough, TEXTURE_TRANSFORM)? {
        keep_unknown_keys(&mut passthrough, TEXTURE_TRANSFORM, body.passthrough);
        let scale = body.scale.unwrap_or(DVec2::ONE);
        transform =
            Some(UvTransform { offset: body.offset, rotation_rad: body.rotation, scale, uv_set: body.tex_coord });
    }
    Ok(Some(TextureRef { texture: index.unwrap_or(0), uv_set: tex_coord, transform, passthrough }))
}

fn take_extension<T: DeserializeOwned>(passthrough: &mut Passthrough, name: &str) -> Result<Option<T>, Invalid> {
    let body = passthrough.take_extension(name).filter(|body| !body.is_null());
    body.map(json::read).transpose().map_err(|cause| cause.within(name))
}

/// Puts back the keys of an extension that have no typed field.
fn keep_unknown_keys(passthrough: &mut Passthrough, name: &str, unknown: Passthrough) {
    if !unknown.0.is_empty() {
        *passthrough.add_extension(name) = unknown.0;
    }
}

pub(crate) fn texture(entry: schema::Texture) -> Texture {
    Texture { name: entry.name, image: entry.source, sampler: entry.sampler, passthrough: entry.passthrough }
}

pub(crate) fn sampler(entry: schema::Sampler) -> Sampler {
    let filter = |code: Option<u32>| meaning_of(&FILTERS, code?);
    Sampler {
        name: entry.name,
        mag_filter: filter(entry.mag_filter),
        min_filter: filter(entry.min_filter),
        wrap: [entry.wrap_s, entry.wrap_t]
            .map(|code| code.and_then(|code| meaning_of(&WRAPS, code)).unwrap_or_default()),
        passthrough: entry.passthrough,
    }
}

pub(crate) fn image(
    entry: schema::Image,
    index: usize,
    accessors: &Accessors,
    side: &mut SideFiles,
) -> Result<Image, Invalid> {
    let name = entry.name.clone().unwrap_or_else(|| format!("image_{index}"));
    let folder = side.folder().to_owned();
    let image = match (entry.uri.as_deref().map(Uri::parse).transpose()?, entry.buffer_view) {
        (Some(Uri::File(reference)), _) => side.image(&folder, &reference),
        (Some(Uri::Data(bytes)), _) => side.embedded_image(name, &bytes),
        (None, Some(view)) => side.embedded_image(name, accessors.copied_view(view)?),
        (None, None) => side.embedded_image(name, &[]),
    };
    Ok(Image { label: entry.name, passthrough: entry.passthrough, ..image })
}
