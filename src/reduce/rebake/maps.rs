//! Turns baked texels into a material, with a map only for what varies.

use std::collections::VecDeque;

use glam::{U8Vec3, Vec3};
use image::{DynamicImage, ImageFormat, RgbaImage};
use lodscope_asset::{
    AssetBuilder, EMISSIVE_STRENGTH, Filter, Image, Material, Sampler, UNLIT, Wrap, images, linear_from_srgb,
};
use lodscope_base::error::{Invalid, invalid};

use super::texels::{Texel, Texels};

/// A colour needs a map if any texel is this far from the mean, from 0 to 1. So does an emission.
const LEAST_COLOR_RANGE: f32 = 0.025;
/// These need one if they differ from their mean, or from flat, by this much on average.
const LEAST_SURFACE_DEVIATION: f32 = 0.04;
const LEAST_NORMAL_DEVIATION: f32 = 0.01;

type Channel = fn(&Texel) -> [u8; 3];

/// For each texel, the nearest that `is_known`. Gutters are filled so, and no chart bleeds into its neighbour.
fn nearest_known(width_px: usize, is_known: impl Iterator<Item = bool>) -> Vec<Option<u32>> {
    let mut nearest: Vec<_> = is_known.zip(0..).map(|(is_known, at)| is_known.then_some(at)).collect();
    let mut front: VecDeque<_> = nearest.iter().flatten().map(|&at| at as usize).collect();
    while let Some(at) = front.pop_front() {
        let x = at % width_px;
        let sides = [
            (x > 0).then(|| at - 1),
            (x + 1 < width_px).then_some(at + 1),
            at.checked_sub(width_px),
            Some(at + width_px),
        ];
        for next in sides.into_iter().flatten() {
            if nearest.get(next) == Some(&None) {
                nearest[next] = nearest[at];
                front.push_back(next);
            }
        }
    }
    nearest
}

/// It is opaque and single-sided. `alphas` go into its colour map.
pub(super) fn material(
    builder: &mut AssetBuilder,
    is_lit: bool,
    [width_px, height_px]: [u32; 2],
    texels: &Texels,
    alphas: Option<&[u8]>,
    has_normal_map: bool,
) -> Result<Material, Invalid> {
    let seen = |own: &Option<(u32, Texel)>| own.map(|own| own.1).filter(|texel| texel.opacities[0] > 0);
    let values = |channel: Channel| {
        texels.list.iter().filter_map(seen).map(move |texel| U8Vec3::from(channel(&texel)).as_vec3() / 255.0)
    };
    let count = values(|texel| texel.color).count().max(1) as f64;
    let average =
        |each: &mut dyn Iterator<Item = Vec3>| (each.map(|own| own.as_dvec3()).sum::<glam::DVec3>() / count).as_vec3();
    let mean = |channel: Channel| average(&mut values(channel));
    let deviation =
        |channel: Channel, from: Vec3| average(&mut values(channel).map(|own| (own - from) * (own - from))).sqrt();
    let varies = |channel: Channel| {
        let mean = mean(channel);
        values(channel).any(|own| !own.abs_diff_eq(mean, LEAST_COLOR_RANGE))
    };

    let colored = nearest_known(width_px as usize, texels.list.iter().map(|own| seen(own).is_some()));
    let owned =
        alphas.map(|alphas| (alphas, nearest_known(width_px as usize, texels.list.iter().map(Option::is_some))));
    let mut map = |name: &str, channel: Channel, has_alpha: bool| {
        let pixel = |at: usize| {
            let [red, green, blue] =
                colored[at].and_then(|at| texels.list[at as usize]).map_or([0; 3], |own| channel(&own.1));
            let alpha = owned.as_ref().and_then(|(alphas, owned)| Some(alphas[owned[at]? as usize]));
            image::Rgba([red, green, blue, alpha.unwrap_or(255)])
        };
        let image =
            DynamicImage::from(RgbaImage::from_fn(width_px, height_px, |x, y| pixel((y * width_px + x) as usize)));
        let image = if has_alpha { image } else { image.into_rgb8().into() };
        let bytes = images::encode(&image, ImageFormat::Png).map_err(|error| invalid!("{error}"))?;
        let sampler = Sampler {
            mag_filter: Some(Filter::Linear),
            min_filter: Some(Filter::LinearMipmapLinear),
            wrap: [Wrap::Clamp; 2],
            ..Sampler::default()
        };
        Ok::<_, Invalid>(Some(builder.add_texture(Image::embedded(&format!("baked_{name}"), bytes), Some(sampler))))
    };

    let mut material = Material::named("Baked");
    if alphas.is_some() || varies(|texel| texel.color) {
        material.base_color_map = map("color", |texel| texel.color, alphas.is_some())?;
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
        material.normal_map = map("normal", |texel| texel.normal, false)?;
    }
    let surface = mean(|texel| texel.surface);
    let [is_occluded, is_roughened, is_plated] =
        deviation(|texel| texel.surface, surface.with_x(1.0)).cmpgt(Vec3::splat(LEAST_SURFACE_DEVIATION)).into();
    if is_lit && (is_occluded || is_roughened || is_plated) {
        material.metallic_roughness_map = map("surface", |texel| texel.surface, false)?;
        material.occlusion_map = material.metallic_roughness_map.clone().filter(|_| is_occluded);
    } else {
        material.roughness = surface.y;
        material.metallic = surface.z;
    }
    if varies(|texel| texel.emissive) {
        material.emissive_map = map("emissive", |texel| texel.emissive, false)?;
        material.emissive = Vec3::ONE;
    } else {
        material.emissive = mean(|texel| texel.emissive).map(linear_from_srgb);
    }
    if texels.brightest > 1.0 && material.emissive != Vec3::ZERO {
        material
            .passthrough
            .add_extension(EMISSIVE_STRENGTH)
            .insert("emissiveStrength".to_owned(), texels.brightest.into());
    }
    Ok(material)
}
