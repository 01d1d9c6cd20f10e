//! The maps of MTL and FBX materials. Both formats have a separate opacity map, which becomes the base colour's alpha.

use glam::{Affine2, Vec2};
use image::{DynamicImage, ImageFormat, Pixel, Rgba, RgbaImage};
use lodscope_asset::{Alpha, AssetBuilder, Image, Material, Sampler, TextureRef, UvTransform, Wrap, images};

/// Alpha in this range is neither transparent nor opaque.
const PARTIAL_ALPHA: std::ops::RangeInclusive<u8> = 16..=239;

/// One use of an image, before it is added to a scene.
#[derive(Clone)]
pub(super) struct Map {
    pub image: Image,
    pub wrap: [Wrap; 2],
    pub uv_set: u32,
    pub transform: Option<UvTransform>,
}

impl Map {
    /// None if the image is missing or cannot be decoded.
    pub(super) fn add_to(&self, builder: &mut AssetBuilder) -> Option<TextureRef> {
        let sampler = (self.wrap != [Wrap::Repeat; 2]).then(|| Sampler { wrap: self.wrap, ..Sampler::default() });
        let texture = builder.add_texture(images::as_png_or_jpeg(&self.image)?, sampler);
        Some(TextureRef { uv_set: self.uv_set, transform: self.transform, ..texture })
    }

    fn pixels(&self) -> Option<RgbaImage> {
        images::decode(self.image.bytes()?, DynamicImage::into_rgba8).ok().filter(|pixels| !pixels.is_empty())
    }

    fn image_from_uv(&self) -> Affine2 {
        self.transform.unwrap_or_default().affine()
    }
}

/// Where an opacity map holds its values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    /// The image's alpha if it has any, or else its brightness.
    Either,
    Brightness,
    /// Red, green, blue or alpha.
    Index(usize),
}

pub(super) struct OpacityMap {
    pub map: Map,
    pub channel: Channel,
    /// Set if white means transparent.
    pub is_inverted: bool,
}

/// Sets a material's base colour map and alpha mode. Its base colour must be set first. Returns whether the opacity map
/// was used.
pub(super) fn set_color_map(
    material: &mut Material,
    color: Option<&Map>,
    opacity: Option<&OpacityMap>,
    builder: &mut AssetBuilder,
) -> bool {
    let color = color.filter(|map| map.image.bytes().is_some());
    let combined = opacity.and_then(|opacity| combine(color, opacity));
    material.base_color_map = combined.as_ref().map(|(map, _)| map).or(color).and_then(|map| map.add_to(builder));
    material.alpha = match &combined {
        _ if material.base_color.w < 1.0 => Alpha::Blend,
        Some((_, alpha)) => *alpha,
        None => Alpha::Opaque,
    };
    combined.is_some()
}

fn combine(color: Option<&Map>, opacity: &OpacityMap) -> Option<(Map, Alpha)> {
    if color.is_some_and(|color| color.uv_set != opacity.map.uv_set) {
        return None;
    }
    let mask = opacity.map.pixels()?;
    let is_color_map = color.is_some_and(|color| color.image.key() == opacity.map.image.key());
    let channel = match opacity.channel {
        // Exporters plug a colour map into both slots whether or not it has alpha.
        Channel::Either if is_color_map || mask.pixels().any(|pixel| pixel[3] < u8::MAX) => Channel::Index(3),
        other => other,
    };
    let alpha_of = |pixel: &Rgba<u8>| {
        let value = if let Channel::Index(index) = channel { pixel[index] } else { pixel.to_luma()[0] };
        // An alpha channel is never inverted, whichever slot it is in.
        if opacity.is_inverted && channel != Channel::Index(3) { u8::MAX - value } else { value }
    };
    let mode = alpha_mode(mask.pixels().map(alpha_of));
    if is_color_map && channel == Channel::Index(3) {
        return Some((color?.clone(), mode));
    }

    let base = color.unwrap_or(&opacity.map);
    let white = || Some(RgbaImage::from_pixel(1, 1, Rgba([u8::MAX; 4])));
    let mut pixels = color.map_or_else(white, Map::pixels)?;
    let [width, height] = [pixels.width().max(mask.width()), pixels.height().max(mask.height())];
    if pixels.dimensions() != (width, height) {
        pixels = image::imageops::resize(&pixels, width, height, image::imageops::FilterType::Triangle);
    }
    let mask_from_base = opacity.map.image_from_uv() * base.image_from_uv().inverse();
    for (x, y, pixel) in pixels.enumerate_pixels_mut() {
        let in_base = (Vec2::new(x as f32, y as f32) + 0.5) / Vec2::new(width as f32, height as f32);
        let in_mask = mask_from_base.transform_point2(in_base);
        let [column, row] = [(0, mask.width()), (1, mask.height())].map(|(axis, side)| {
            let wrapped =
                if opacity.map.wrap[axis] == Wrap::Clamp { in_mask[axis] } else { in_mask[axis].rem_euclid(1.0) };
            ((wrapped * side as f32) as u32).min(side - 1)
        });
        pixel[3] = alpha_of(&mask[(column, row)]);
    }
    let png = images::encode(&pixels.into(), ImageFormat::Png).ok()?;
    let name = base.image.name();
    let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
    Some((Map { image: Image::embedded(&format!("{stem}_alpha.png"), png), ..base.clone() }, mode))
}

/// Chooses between blending and a cut-out. A cut-out has partial alpha only along its edges, while glass and smoke have
/// it over most of their visible area.
fn alpha_mode(alphas: impl Iterator<Item = u8>) -> Alpha {
    let mut partial = 0_usize;
    let mut solid = 0_usize;
    for alpha in alphas {
        partial += usize::from(PARTIAL_ALPHA.contains(&alpha));
        solid += usize::from(alpha > *PARTIAL_ALPHA.end());
    }
    if 2 * partial > solid { Alpha::Blend } else { Alpha::Mask { cutoff: 0.5 } }
}
