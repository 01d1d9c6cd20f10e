//! The textures of billboards and impostors: a grid of pictures of the source, each from one side.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec4};
use lodscope_asset::impostor::HEIGHT_ALPHAS;
use lodscope_asset::{AssetBuilder, Material, srgb_from_linear};
use lodscope_base::error::{Invalid, ensure};
use lodscope_measure::Renderable;
use lodscope_measure::raster::{MaterialSample, RasterCamera, cut_px_per_unit};
use rayon::prelude::*;

use crate::maps::{Maps, Texel, bytes};

/// Samples along each side of a texel.
const SAMPLES: usize = 3;

/// The approximate size on screen at which a picture `size_px` wide is shown.
pub(super) fn shown_px(size_px: usize) -> f64 {
    size_px as f64 * 0.4
}

/// Sums over the samples of a texel that the source covers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    /// The summed albedo in XYZ, and the sample count in W.
    color: Vec4,
    normal: Vec3,
    /// The summed height toward the viewer, in radii.
    height: f32,
    /// Occlusion, roughness and metalness.
    surface: Vec3,
    emissive: Vec3,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.color += other.color;
        self.normal += other.normal;
        self.height += other.height;
        self.surface += other.surface;
        self.emissive += other.emissive;
    }

    /// The mean texel, and its height encoded as an alpha. A texel with no samples is black.
    fn texel(&self, coverage: f32) -> (Texel, u8) {
        let mean = |sum: Vec3| sum / self.color.w.max(f32::MIN_POSITIVE);
        // Normals that face many ways catch less light than their mean does.
        let shade = mean(self.normal).length().min(1.0).midpoint(1.0);
        let height =
            HEIGHT_ALPHAS[0] + (self.height / self.color.w * 0.5 + 0.5) * (HEIGHT_ALPHAS[1] - HEIGHT_ALPHAS[0]);
        let texel = Texel {
            color: bytes((mean(self.color.truncate()) * shade).map(srgb_from_linear)),
            normal: bytes(self.normal.normalize_or(Vec3::Z) * 0.5 + 0.5),
            surface: bytes(mean(self.surface)),
            emissive: bytes(mean(self.emissive).map(srgb_from_linear)),
            opacities: [(coverage * 255.0 + 0.5) as u8; 2],
            is_blended: false,
        };
        (texel, (height * 255.0 + 0.5) as u8)
    }
}

/// What the atlas is for, which decides where its normals are stored.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Billboard,
    /// The impostor shader reads the normals from the occlusion slot, with the heights in alpha.
    Impostor,
}

pub(crate) struct Atlas {
    columns: usize,
    size_px: usize,
    /// For each side, its texels row by row, each with its coverage.
    pictures: Vec<Vec<(Sums, f32)>>,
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
            let mut texels = vec![Sums::default(); size_px * size_px];
            for (sample, seen) in camera.material_sample(source.draw_mesh, source.materials).into_iter().enumerate() {
                let Some((MaterialSample { albedo, normal, metal, rough, occlusion, emissive }, depth)) = seen else {
                    continue;
                };
                let sample_sums = Sums {
                    color: albedo.extend(1.0),
                    normal: side_from_asset * normal,
                    height: -depth / radius as f32,
                    surface: Vec3::new(occlusion, rough, metal),
                    emissive,
                };
                texels[sample / fine_px / SAMPLES * size_px + sample % fine_px / SAMPLES].add(sample_sums);
            }
            let coverage: Vec<_> = texels.iter().map(|texel| texel.color.w / (SAMPLES * SAMPLES) as f32).collect();
            filled(texels, size_px).into_iter().zip(coverage).collect()
        };
        Self { columns, size_px, pictures: sides.par_iter().map(picture).collect() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.pictures.len().div_ceil(self.columns)
    }

    /// The lowest and highest corner of the covered part of a side's picture, from 0 to 1. None if it is empty.
    pub(crate) fn extent(&self, side: usize) -> Option<[Vec2; 2]> {
        let covered = self.pictures[side].iter().enumerate().filter(|(_, texel)| texel.1 > 0.0);
        let places = covered.map(|(at, _)| Vec2::new((at % self.size_px) as f32, (at / self.size_px) as f32));
        let [low, high] = places.map(|place| [place; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some([low, high + 1.0].map(|corner| corner / self.size_px as f32))
    }

    /// An opaque material with the atlas as its maps.
    pub(super) fn material(&self, builder: &mut AssetBuilder, kind: Kind) -> Result<Material, Invalid> {
        let Self { columns, size_px: size, .. } = *self;
        let size_px = [size * columns, size * self.rows()];
        let texel = |at: usize| {
            let [x, y] = [at % size_px[0], at / size_px[0]];
            let picture = self.pictures.get(y / size * columns + x / size);
            let (sums, coverage) = picture.map(|pixels| pixels[y % size * size + x % size]).unwrap_or_default();
            sums.texel(coverage)
        };
        let (texels, heights): (Vec<_>, Vec<_>) = (0..size_px[0] * size_px[1]).into_par_iter().map(texel).unzip();
        let alphas = Vec::from_iter(texels.iter().map(|texel| texel.opacities[0]));
        ensure!(alphas.iter().any(|&alpha| alpha > 0), "nothing of the source shows in its pictures");
        let name = if let Kind::Impostor = kind { "Impostor" } else { "Billboard" };
        let maps =
            Maps { name, size_px: size_px.map(|side| side as u32), texels: &texels, brightest: 1.0, may_halve: false };
        let mut material = maps.material(builder, true, Some(&alphas), false)?;
        match kind {
            Kind::Billboard => material.normal_map = maps.add_texture(builder, "normal", |texel| texel.normal, None)?,
            Kind::Impostor => {
                material.occlusion_map = maps.add_texture(builder, "shape", |texel| texel.normal, Some(&heights))?;
                material.occlusion_strength = 0.0;
                // The impostor shader reads emission only from a map.
                if material.emissive != Vec3::ZERO && material.emissive_map.is_none() {
                    material.emissive_map = maps.add_texture(builder, "emissive", |texel| texel.emissive, None)?;
                    material.emissive = Vec3::ONE;
                }
            }
        }
        Ok(material)
    }
}

/// Fills each empty texel with the mean of the nearest covered ones, so that filtering shows no dark fringe.
fn filled(mut texels: Vec<Sums>, size_px: usize) -> Vec<Sums> {
    if size_px > 1 {
        let half_px = size_px.div_ceil(2);
        let above = |at: usize| at / size_px / 2 * half_px + at % size_px / 2;
        let mut halved = vec![Sums::default(); half_px * half_px];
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
    /// A point on the plane, relative to the centre of the bounds.
    pub(super) through: DVec3,
}

impl Side {
    pub(super) fn right(&self) -> DVec3 {
        self.up.cross(self.out)
    }
}
