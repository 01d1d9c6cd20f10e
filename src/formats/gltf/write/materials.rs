//! Materials, textures, samplers and images.

use glam::{DVec2, Vec4};
use lodscope_asset::{Alpha, Image, Material, Passthrough, Sampler, Texture, TextureRef, images};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::buffer::BufferWriter;
use crate::gltf::schema;
use crate::gltf::schema::{FILTERS, TEXTURE_TRANSFORM, WRAPS, code_of};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'~');

/// A relative path as a URI.
pub fn uri(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_URI).to_string()
}

/// None if a value is glTF's default, so that it is not written.
fn unless<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}

/// Adds an extension's typed keys to those that are passed through.
fn add_to_extension(passthrough: &mut Passthrough, name: &str, body: impl Serialize) {
    if let Value::Object(keys) = json!(body) {
        passthrough.add_extension(name).extend(keys);
    }
}

pub(crate) fn material(material: &Material) -> schema::Material {
    let passthrough = material.passthrough.clone();
    let (alpha_mode, alpha_cutoff) = match material.alpha {
        Alpha::Opaque => ("", None),
        Alpha::Mask { cutoff } => ("MASK", unless(cutoff, 0.5)),
        Alpha::Blend => ("BLEND", None),
    };
    let pbr = schema::Pbr {
        base_color_factor: unless(material.base_color, Vec4::ONE),
        base_color_texture: material.base_color_map.as_ref().map(info),
        metallic_factor: unless(material.metallic, 1.0),
        roughness_factor: unless(material.roughness, 1.0),
        metallic_roughness_texture: material.metallic_roughness_map.as_ref().map(info),
        passthrough: material.pbr_passthrough.clone(),
    };
    let scale = unless(material.normal_scale, 1.0);
    let strength = unless(material.occlusion_strength, 1.0);
    schema::Material {
        name: material.name.clone(),
        // Written even when empty, since an animation's pointer into it needs it to exist.
        pbr_metallic_roughness: Some(pbr),
        normal_texture: material.normal_map.as_ref().map(|map| schema::TextureInfo { scale, ..info(map) }),
        occlusion_texture: material.occlusion_map.as_ref().map(|map| schema::TextureInfo { strength, ..info(map) }),
        emissive_factor: material.emissive,
        emissive_texture: material.emissive_map.as_ref().map(info),
        alpha_mode: alpha_mode.to_owned(),
        alpha_cutoff,
        double_sided: material.double_sided,
        passthrough,
    }
}

fn info(map: &TextureRef) -> schema::TextureInfo {
    let mut passthrough = map.passthrough.clone();
    if let Some(transform) = map.transform {
        let body = schema::TextureTransform {
            offset: transform.offset,
            rotation: transform.rotation_rad,
            scale: unless(transform.scale, DVec2::ONE),
            tex_coord: transform.uv_set,
            passthrough: Passthrough::default(),
        };
        add_to_extension(&mut passthrough, TEXTURE_TRANSFORM, body);
    }
    schema::TextureInfo { index: Some(map.texture), tex_coord: map.uv_set, scale: None, strength: None, passthrough }
}

pub(crate) fn texture(texture: &Texture) -> schema::Texture {
    let Texture { name, image, sampler, passthrough } = texture.clone();
    schema::Texture { name, source: image, sampler, passthrough }
}

pub(crate) fn sampler(sampler: &Sampler) -> schema::Sampler {
    let [wrap_s, wrap_t] = sampler.wrap.map(|wrap| code_of(&WRAPS, wrap));
    let [mag_filter, min_filter] = [sampler.mag_filter, sampler.min_filter].map(|filter| code_of(&FILTERS, filter?));
    let passthrough = sampler.passthrough.clone();
    schema::Sampler { name: sampler.name.clone(), mag_filter, min_filter, wrap_s, wrap_t, passthrough }
}

/// With no `path` the image is embedded, unless it is missing.
pub(crate) fn image(image: &Image, path: Option<&str>, buffer: &mut BufferWriter) -> schema::Image {
    let mut entry =
        schema::Image { name: image.label.clone(), passthrough: image.passthrough.clone(), ..Default::default() };
    match (path, image.bytes()) {
        (Some(path), _) => entry.uri = Some(uri(path)),
        (None, None) => entry.uri = Some(uri(&image.name())),
        (None, Some(bytes)) => {
            let subtype = images::extension(bytes).unwrap_or_default().replace("jpg", "jpeg");
            entry.mime_type = Some(format!("image/{subtype}"));
            entry.buffer_view = Some(buffer.add_view(bytes, json!({})));
        }
    }
    entry
}
