//! Turns baked texels into a material, with a map only for what varies.

use glam::{U8Vec3, Vec3};
use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
use lodscope_asset::{
    AssetBuilder, EMISSIVE_STRENGTH, Filter, Image, Material, Sampler, TextureRef, UNLIT, Wrap, images,
    linear_from_srgb,
};
use lodscope_base::error::{Invalid, invalid};

/// A colour needs a map if any texel is this far from the mean, from 0 to 1. So does an emission.
const LEAST_COLOR_RANGE: f32 = 0.025;
/// These need one if they differ from their mean, or from flat, by this much on average.
const LEAST_SURFACE_DEVIATION: f32 = 0.04;
const LEAST_NORMAL_DEVIATION: f32 = 0.01;

pub(crate) type Channel = fn(&Texel) -> [u8; 3];

/// As the maps store it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Texel {
    pub color: [u8; 3],
    pub normal: [u8; 3],
    /// Occlusion, roughness and metalness.
    pub surface: [u8; 3],
    /// As a share of [`Maps::brightest`].
    pub emissive: [u8; 3],
    /// Where a ray misses the source, the first has that of the nearest place, and the second a hole.
    pub opacities: [u8; 2],
    /// What is seen there is partly clear, as glass is, and not cut out.
    pub is_blended: bool,
}

/// From 0 to 1.
pub(crate) fn bytes(value: Vec3) -> [u8; 3] {
    (value * 255.0 + 0.5).as_u8vec3().to_array()
}

/// One page of texels.
pub(crate) struct Maps<'a> {
    /// That of the material. In lower case it begins those of the images.
    pub name: &'a str,
    pub size_px: [u32; 2],
    /// Row by row, with the gutters filled. Those have no opacity, and no say in which maps are needed.
    pub texels: &'a [Texel],
    /// The source's strongest emission, or 1 if that is more.
    pub brightest: f32,
}

impl Maps<'_> {
    /// `alphas` are for each texel.
    pub(crate) fn add_texture(
        &self,
        builder: &mut AssetBuilder,
        name: &str,
        channel: Channel,
        alphas: Option<&[u8]>,
    ) -> Result<Option<TextureRef>, Invalid> {
        let [width_px, height_px] = self.size_px;
        let colors = self.texels.iter().map(channel);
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

    /// It is opaque and single-sided. `alphas` go into its colour map.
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
            (each.map(|own| own.as_dvec3()).sum::<glam::DVec3>() / count).as_vec3()
        };
        let mean = |channel: Channel| average(&mut values(channel));
        let deviation =
            |channel: Channel, from: Vec3| average(&mut values(channel).map(|own| (own - from) * (own - from))).sqrt();
        let varies = |channel: Channel| {
            let mean = mean(channel);
            values(channel).any(|own| !own.abs_diff_eq(mean, LEAST_COLOR_RANGE))
        };

        let mut map = |name, channel, alphas| self.add_texture(builder, name, channel, alphas);

        let mut material = Material::named(self.name);
        if alphas.is_some() || varies(|texel| texel.color) {
            material.base_color_map = map("color", |texel| texel.color, alphas)?;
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
            material.normal_map = map("normal", |texel| texel.normal, None)?;
        }
        let surface = mean(|texel| texel.surface);
        let [is_occluded, is_roughened, is_plated] =
            deviation(|texel| texel.surface, surface.with_x(1.0)).cmpgt(Vec3::splat(LEAST_SURFACE_DEVIATION)).into();
        if is_lit && (is_occluded || is_roughened || is_plated) {
            material.metallic_roughness_map = map("surface", |texel| texel.surface, None)?;
            material.occlusion_map = material.metallic_roughness_map.clone().filter(|_| is_occluded);
        } else {
            material.roughness = surface.y;
            material.metallic = surface.z;
        }
        if varies(|texel| texel.emissive) {
            material.emissive_map = map("emissive", |texel| texel.emissive, None)?;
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
