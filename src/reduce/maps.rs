//! Turns baked texels into a material, with a map only for what varies.

use glam::{U8Vec3, UVec2, Vec3};
use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
use lodscope_asset::{
    AssetBuilder, EMISSIVE_STRENGTH, Filter, Image, Material, Sampler, TextureRef, UNLIT, Wrap, images,
    linear_from_srgb,
};
use lodscope_base::error::{Invalid, invalid};

/// Base colour or emission needs a map if any texel is this far from the mean, on a scale of 0 to 1.
const LEAST_COLOR_RANGE: f32 = 0.025;
/// The surface and normal maps are needed if their RMS deviation, from the mean or from a flat normal, is over these.
const LEAST_SURFACE_DEVIATION: f32 = 0.04;
const LEAST_NORMAL_DEVIATION: f32 = 0.01;

/// A map is halved if the RMS change in the picture is under this, where black to white is 1.
const UNSEEN_LOSS: f32 = 0.03;
/// Roughly how much a change in each channel of a map changes the picture.
const COLOR_WEIGHTS: Vec3 = Vec3::splat(0.6);
const NORMAL_WEIGHTS: Vec3 = Vec3::new(0.5, 0.5, 0.0);
const SURFACE_WEIGHTS: Vec3 = Vec3::new(0.25, 0.1, 0.3);
/// No map is halved to less than this width, since that would save almost nothing.
const NARROWEST_HALVED_PX: u32 = 32;

pub(crate) type Channel = fn(&Texel) -> [u8; 3];

/// One texel of every map, encoded as the maps store it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Texel {
    pub color: [u8; 3],
    pub normal: [u8; 3],
    /// Occlusion, roughness and metalness.
    pub surface: [u8; 3],
    /// As a share of [`Maps::brightest`].
    pub emissive: [u8; 3],
    /// Two opacities, which differ where a ray misses the source: the first takes the nearest surface's, and the second
    /// has a hole.
    pub opacities: [u8; 2],
    /// The surface here is translucent, like glass, not cut out.
    pub is_blended: bool,
}

impl Texel {
    pub(crate) const CHANNELS: usize = 11;
    pub(crate) const FLAT_NORMAL: [u8; 3] = [128, 128, 255];

    /// Every channel except the normal.
    pub(crate) fn channels(&self) -> [u8; Self::CHANNELS] {
        let Self { color: [a, b, c], surface: [d, e, f], emissive: [g, h, i], opacities: [j, k], .. } = *self;
        [a, b, c, d, e, f, g, h, i, j, k]
    }

    /// The mean of similar texels, with a flat normal.
    pub(crate) fn mean(texels: impl ExactSizeIterator<Item = Self>) -> Self {
        let (count, mut sums, mut is_blended) = (texels.len().max(1), [0; Self::CHANNELS], false);
        for texel in texels {
            sums = std::array::from_fn(|channel| sums[channel] + usize::from(texel.channels()[channel]));
            is_blended |= texel.is_blended;
        }
        let [a, b, c, d, e, f, g, h, i, j, k] = sums.map(|sum| ((sum + count / 2) / count) as u8);
        let normal = Self::FLAT_NORMAL;
        Self { color: [a, b, c], normal, surface: [d, e, f], emissive: [g, h, i], opacities: [j, k], is_blended }
    }
}

/// Encodes values from 0 to 1 as bytes.
pub(crate) fn bytes(value: Vec3) -> [u8; 3] {
    (value * 255.0 + 0.5).as_u8vec3().to_array()
}

/// Encodes a direction in tangent space. Engines store X and Y alone, and take Z to be positive.
pub(crate) fn normal_bytes(direction: Vec3) -> [u8; 3] {
    let normal = direction.normalize_or(Vec3::Z);
    bytes(normal.with_z(normal.z.max(0.05)).normalize() * 0.5 + 0.5)
}

/// One page of texels.
pub(crate) struct Maps<'a> {
    /// The material's name. In lower case, it is also the prefix of the images' names.
    pub name: &'a str,
    pub size_px: [u32; 2],
    /// Row by row, with the gutters filled. Gutter texels have zero opacity, and do not affect which maps are needed.
    pub texels: &'a [Texel],
    /// The source's strongest emission, or 1 if that is more.
    pub brightest: f32,
    /// Whether a map may be stored at half the width and height, if it loses little by that.
    pub may_halve: bool,
}

impl Maps<'_> {
    /// A map at half size, or None if the loss would be visible. `weights` has one weight for each channel.
    fn halved(&self, channel: Channel, weights: Vec3) -> Option<Vec<[u8; 3]>> {
        let size_px = UVec2::from(self.size_px);
        if !self.may_halve || size_px.x / 2 < NARROWEST_HALVED_PX {
            return None;
        }
        let half_px = size_px / 2;
        let places = |size_px: UVec2| (0..size_px.y).flat_map(move |y| (0..size_px.x).map(move |x| UVec2::new(x, y)));
        let texel = |place: UVec2| &self.texels[(place.y * size_px.x + place.x) as usize];
        let value = |place: UVec2| U8Vec3::from(channel(texel(place))).as_vec3() / 255.0;
        let mean = |place: UVec2| places(UVec2::splat(2)).map(|step| value(2 * place + step)).sum::<Vec3>() / 4.0;
        let halved = Vec::from_iter(places(half_px).map(mean));
        let at = |x: u32, y: u32| halved[(y * half_px.x + x) as usize];
        let loss = |place: UVec2| {
            // Upsample bilinearly: a texel's centre is a quarter of the way from its half-size texel's centre to the
            // next.
            let near = place / 2;
            let far = (near + place % 2 * 2).saturating_sub(UVec2::ONE).min(half_px - 1);
            let row = |y: u32| at(near.x, y).lerp(at(far.x, y), 0.25);
            f64::from(((row(near.y).lerp(row(far.y), 0.25) - value(place)) * weights).length_squared())
        };
        let seen = places(size_px).filter(|&place| texel(place).opacities[0] > 0);
        let (sum, count) = seen.fold((0.0, 0.0), |(sum, count), place| (sum + loss(place), count + 1.0));
        (sum <= f64::from(UNSEEN_LOSS.powi(2)) * count).then(|| halved.into_iter().map(bytes).collect())
    }

    /// Adds a map at the page's full size. `alphas` has one value for each texel.
    pub(crate) fn add_texture(
        &self,
        builder: &mut AssetBuilder,
        name: &str,
        channel: Channel,
        alphas: Option<&[u8]>,
    ) -> Result<Option<TextureRef>, Invalid> {
        self.add_image(builder, name, self.size_px, self.texels.iter().map(channel), alphas)
    }

    fn add_image(
        &self,
        builder: &mut AssetBuilder,
        name: &str,
        [width_px, height_px]: [u32; 2],
        colors: impl Iterator<Item = [u8; 3]>,
        alphas: Option<&[u8]>,
    ) -> Result<Option<TextureRef>, Invalid> {
        let image = match alphas {
            Some(alphas) => {
                let pixels = colors.zip(alphas).map(|([red, green, blue], &alpha)| [red, green, blue, alpha]);
                RgbaImage::from_raw(width_px, height_px, Vec::from_iter(pixels).into_flattened())
                    .map(DynamicImage::from)
            }
            None => RgbImage::from_raw(width_px, height_px, Vec::from_iter(colors).into_flattened()).map(Into::into),
        };
        let png = images::encode(&image.expect("the page has all its texels"), ImageFormat::Png);
        let image =
            Image::embedded(&format!("{}_{name}", self.name.to_lowercase()), png.map_err(|error| invalid!("{error}"))?);
        let sampler = Sampler {
            mag_filter: Some(Filter::Linear),
            min_filter: Some(Filter::LinearMipmapLinear),
            wrap: [Wrap::Clamp; 2],
            ..Sampler::default()
        };
        Ok(Some(builder.add_texture(image, Some(sampler))))
    }

    /// An opaque, single-sided material. `alphas` go into its colour map.
    pub(crate) fn material(
        &self,
        builder: &mut AssetBuilder,
        is_lit: bool,
        alphas: Option<&[u8]>,
        has_normal_map: bool,
    ) -> Result<Material, Invalid> {
        let values = |channel: Channel| {
            let seen = self.texels.iter().filter(|texel| texel.opacities[0] > 0);
            seen.map(move |texel| U8Vec3::from(channel(texel)).as_vec3() / 255.0)
        };
        let count = values(|texel| texel.color).count().max(1) as f64;
        let average = |each: &mut dyn Iterator<Item = Vec3>| {
            (each.map(|value| value.as_dvec3()).sum::<glam::DVec3>() / count).as_vec3()
        };
        let mean = |channel: Channel| average(&mut values(channel));
        let deviation = |channel: Channel, from: Vec3| {
            average(&mut values(channel).map(|value| (value - from) * (value - from))).sqrt()
        };
        let varies = |channel: Channel| {
            let mean = mean(channel);
            values(channel).any(|value| !value.abs_diff_eq(mean, LEAST_COLOR_RANGE))
        };

        let mut map = |name, channel, weights, alphas: Option<&[u8]>| match alphas
            .is_none()
            .then(|| self.halved(channel, weights))
            .flatten()
        {
            Some(halved) => self.add_image(builder, name, self.size_px.map(|side| side / 2), halved.into_iter(), None),
            None => self.add_texture(builder, name, channel, alphas),
        };

        let mut material = Material::named(self.name);
        if alphas.is_some() || varies(|texel| texel.color) {
            material.base_color_map = map("color", |texel| texel.color, COLOR_WEIGHTS, alphas)?;
        } else {
            material.base_color = mean(|texel| texel.color).map(linear_from_srgb).extend(1.0);
        }
        if !is_lit {
            material.passthrough.add_extension(UNLIT);
        }
        if is_lit
            && has_normal_map
            && deviation(|texel| texel.normal, Vec3::new(0.5, 0.5, 1.0)).length() > LEAST_NORMAL_DEVIATION
        {
            material.normal_map = map("normal", |texel| texel.normal, NORMAL_WEIGHTS, None)?;
        }
        let surface = mean(|texel| texel.surface);
        let [is_occluded, roughness_varies, metalness_varies] =
            deviation(|texel| texel.surface, surface.with_x(1.0)).cmpgt(Vec3::splat(LEAST_SURFACE_DEVIATION)).into();
        if is_lit && (is_occluded || roughness_varies || metalness_varies) {
            material.metallic_roughness_map = map("surface", |texel| texel.surface, SURFACE_WEIGHTS, None)?;
            material.occlusion_map = material.metallic_roughness_map.clone().filter(|_| is_occluded);
        } else {
            material.roughness = surface.y;
            material.metallic = surface.z;
        }
        if varies(|texel| texel.emissive) {
            material.emissive_map = map("emissive", |texel| texel.emissive, COLOR_WEIGHTS, None)?;
            material.emissive = Vec3::ONE;
        } else {
            material.emissive = mean(|texel| texel.emissive).map(linear_from_srgb);
        }
        if self.brightest > 1.0 && material.emissive != Vec3::ZERO {
            material
                .passthrough
                .add_extension(EMISSIVE_STRENGTH)
                .insert("emissiveStrength".to_owned(), self.brightest.into());
        }
        Ok(material)
    }
}
