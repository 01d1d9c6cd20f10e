//! The textures of billboards and impostors: a grid of pictures of the source, each from one side.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec4};
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use lodscope_asset::impostor::HEIGHT_ALPHAS;
use lodscope_asset::{AssetBuilder, Image, Material, TextureRef, images, srgb_from_linear};
use lodscope_base::error::{Invalid, invalid};
use lodscope_measure::Renderable;
use lodscope_measure::raster::{MaterialSample, RasterCamera, cut_px_per_unit};
use rayon::prelude::*;

/// Along each side of a texel.
const SAMPLES: usize = 3;
/// Occlusion, roughness and metalness need a map if they differ from their mean by this much on average.
const LEAST_SURFACE_DEVIATION: f32 = 0.04;

/// About the size on screen that pictures of a size are shown at.
pub(super) fn shown_px(size_px: usize) -> f64 {
    size_px as f64 * 0.4
}

/// Sums over the samples of a texel that the source covers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Texel {
    /// Albedo, then the count of those samples.
    color: Vec4,
    normal: Vec3,
    /// Toward the viewer, in radii.
    height: f32,
    /// Occlusion, roughness and metalness.
    surface: Vec3,
    emissive: Vec3,
}

impl Texel {
    fn add(&mut self, other: Self) {
        self.color += other.color;
        self.normal += other.normal;
        self.height += other.height;
        self.surface += other.surface;
        self.emissive += other.emissive;
    }

    /// Normals that face many ways catch less light than their mean does.
    fn color(&self) -> Vec3 {
        let shade = (self.normal.length() / self.color.w).min(1.0).midpoint(1.0);
        (self.color.truncate() / self.color.w * shade).map(srgb_from_linear)
    }

    /// With the height as its alpha.
    pub(super) fn normal(&self) -> Vec4 {
        let alpha = HEIGHT_ALPHAS[0] + (self.height / self.color.w * 0.5 + 0.5) * (HEIGHT_ALPHAS[1] - HEIGHT_ALPHAS[0]);
        (self.normal.normalize_or(Vec3::Z) * 0.5 + 0.5).extend(alpha)
    }
}

pub(crate) struct Atlas {
    columns: usize,
    size_px: usize,
    /// For each side, its texels row by row, each with its coverage.
    pictures: Vec<Vec<(Texel, f32)>>,
}

impl Atlas {
    /// Each picture spans a sphere of `radius` about the origin. `frame` gives the axes of a side's normals.
    pub(super) fn new(
        source: Renderable,
        sides: &[Side],
        radius: f64,
        [columns, size_px]: [usize; 2],
        frame: impl Fn(&Side) -> Mat3 + Sync,
    ) -> Self {
        let picture = |side: &Side| {
            let fine_px = size_px * SAMPLES;
            let camera = RasterCamera::from_afar(side.out, side.up, fine_px as f64 / (2.0 * radius), [fine_px; 2])
                .with_cut_outs_at(cut_px_per_unit(shown_px(size_px), radius));
            let side_from_asset = frame(side).transpose();
            let mut texels = vec![Texel::default(); size_px * size_px];
            for (sample, seen) in camera.material_sample(source.draw_mesh, source.materials).into_iter().enumerate() {
                let Some((MaterialSample { albedo, normal, metal, rough, occlusion, emissive }, depth)) = seen else {
                    continue;
                };
                let own = Texel {
                    color: albedo.extend(1.0),
                    normal: side_from_asset * normal,
                    height: -depth / radius as f32,
                    surface: Vec3::new(occlusion, rough, metal),
                    emissive,
                };
                texels[sample / fine_px / SAMPLES * size_px + sample % fine_px / SAMPLES].add(own);
            }
            let coverage: Vec<_> = texels.iter().map(|texel| texel.color.w / (SAMPLES * SAMPLES) as f32).collect();
            filled(texels, size_px).into_iter().zip(coverage).collect()
        };
        Self { columns, size_px, pictures: sides.par_iter().map(picture).collect() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.pictures.len().div_ceil(self.columns)
    }

    /// The corners of what a side's picture covers, from 0 to 1. None if it is empty.
    pub(crate) fn extent(&self, side: usize) -> Option<[Vec2; 2]> {
        let covered = self.pictures[side].iter().enumerate().filter(|(_, texel)| texel.1 > 0.0);
        let places = covered.map(|(at, _)| Vec2::new((at % self.size_px) as f32, (at / self.size_px) as f32));
        let [low, high] = places.map(|place| [place; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some([low, high + 1.0].map(|corner| corner / self.size_px as f32))
    }

    /// `value` takes a texel and its coverage.
    pub(super) fn add_texture(
        &self,
        builder: &mut AssetBuilder,
        name: &str,
        has_alpha: bool,
        value: impl Fn(&Texel, f32) -> Vec4,
    ) -> Result<TextureRef, Invalid> {
        let Self { columns, size_px: size, .. } = *self;
        let image =
            DynamicImage::from(RgbaImage::from_fn((size * columns) as u32, (size * self.rows()) as u32, |x, y| {
                let [x, y] = [x as usize, y as usize];
                let texel =
                    self.pictures.get(y / size * columns + x / size).map(|picture| picture[y % size * size + x % size]);
                Rgba(
                    (texel.map_or(Vec4::ZERO, |(texel, coverage)| value(&texel, coverage)) * 255.0 + 0.5)
                        .as_u8vec4()
                        .to_array(),
                )
            }));
        let image = if has_alpha { image } else { image.into_rgb8().into() };
        let bytes = images::encode(&image, ImageFormat::Png).map_err(|error| invalid!("{error}"))?;
        Ok(builder.add_texture(Image::embedded(name, bytes), None))
    }

    /// With every map but the normals, and those only if they vary. It is opaque.
    pub(super) fn material(&self, builder: &mut AssetBuilder, name: &str) -> Result<Material, Invalid> {
        let covered = || self.pictures.iter().flatten().filter(|own| own.1 > 0.0).map(|own| &own.0);
        lodscope_base::error::ensure!(covered().next().is_some(), "nothing of the source shows in its pictures");
        let surface = |texel: &Texel| texel.surface / texel.color.w;
        let mean = |value: &dyn Fn(&Texel) -> Vec3| {
            (covered().map(|own| value(own).as_dvec3()).sum::<DVec3>() / covered().count() as f64).as_vec3()
        };
        let usual = mean(&surface).with_x(1.0);
        let mut texture = |map: &str, has_alpha, value: &dyn Fn(&Texel, f32) -> Vec4| {
            self.add_texture(builder, &format!("{}_{map}", name.to_lowercase()), has_alpha, value).map(Some)
        };
        let mut material = Material::named(name);
        material.base_color_map = texture("color", true, &|own, coverage| own.color().extend(coverage))?;
        if mean(&|own| (surface(own) - usual).abs()).max_element() > LEAST_SURFACE_DEVIATION {
            material.metallic_roughness_map = texture("surface", false, &|own, _| surface(own).extend(1.0))?;
        } else {
            [_, material.roughness, material.metallic] = usual.clamp(Vec3::ZERO, Vec3::ONE).into();
        }
        if covered().any(|own| own.emissive != Vec3::ZERO) {
            material.emissive_map =
                texture("emissive", false, &|own, _| (own.emissive / own.color.w).map(srgb_from_linear).extend(1.0))?;
            material.emissive = Vec3::ONE;
        }
        Ok(material)
    }
}

/// Gives each empty texel the mean of those nearest to it, so that no dark fringe shows when the texture is filtered.
fn filled(mut texels: Vec<Texel>, size_px: usize) -> Vec<Texel> {
    if size_px > 1 {
        let half_px = size_px.div_ceil(2);
        let above = |at: usize| at / size_px / 2 * half_px + at % size_px / 2;
        let mut halved = vec![Texel::default(); half_px * half_px];
        for (at, &texel) in texels.iter().enumerate() {
            halved[above(at)].add(texel);
        }
        let halved = filled(halved, half_px);
        for (at, texel) in texels.iter_mut().enumerate().filter(|(_, texel)| texel.color.w == 0.0) {
            *texel = halved[above(at)];
        }
    }
    texels
}

/// One face of a plane.
pub(super) struct Side {
    pub(super) out: DVec3,
    pub(super) up: DVec3,
    /// Where the plane is, from the centre of the bounds.
    pub(super) through: DVec3,
}

impl Side {
    pub(super) fn right(&self) -> DVec3 {
        self.up.cross(self.out)
    }
}
