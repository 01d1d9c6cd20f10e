//! The billboards' textures: a picture of the source for each side of each plane.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec4};
use image::{Rgba, RgbaImage};
use rayon::prelude::*;

use crate::asset::srgb_from_linear;
use crate::measure::Renderable;
use crate::measure::raster::{MaterialSample, RasterCamera};

/// Along each side of a texel.
const SAMPLES: usize = 3;
pub(crate) const COLUMNS: usize = 4;

/// Sums over the samples of a texel that the source covers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Texel {
    /// Albedo, then the count of those samples.
    color: Vec4,
    /// In the space of its side: X to the right, Y up and Z out.
    normal: Vec3,
    /// Roughness and metalness.
    surface: Vec2,
    emissive: Vec3,
}

impl Texel {
    fn add(&mut self, other: Self) {
        self.color += other.color;
        self.normal += other.normal;
        self.surface += other.surface;
        self.emissive += other.emissive;
    }

    pub(crate) fn color(&self) -> Vec3 {
        (self.color.truncate() / self.color.w).map(srgb_from_linear)
    }

    pub(crate) fn normal(&self) -> Vec3 {
        self.normal.normalize_or(Vec3::Z) * 0.5 + 0.5
    }

    /// As glTF packs it.
    pub(crate) fn surface(&self) -> Vec3 {
        Vec3::new(self.color.w, self.surface.x, self.surface.y) / self.color.w
    }

    pub(crate) fn emissive(&self) -> Vec3 {
        (self.emissive / self.color.w).map(srgb_from_linear)
    }
}

pub(crate) struct Atlas {
    size_px: usize,
    /// For each side, its texels row by row, each with its coverage.
    pictures: Vec<Vec<(Texel, f32)>>,
}

impl Atlas {
    /// Each picture spans a sphere of `radius` about the origin.
    pub(crate) fn new(source: Renderable, sides: &[Side], radius: f64, size_px: usize) -> Self {
        let picture = |side: &Side| {
            let fine_px = size_px * SAMPLES;
            let camera = RasterCamera::from_afar(side.out, side.up, fine_px as f64 / (2.0 * radius), [fine_px; 2]);
            let side_from_asset =
                Mat3::from_cols(side.right().as_vec3(), side.up.as_vec3(), side.out.as_vec3()).transpose();
            let mut texels = vec![Texel::default(); size_px * size_px];
            for (sample, seen) in camera.material_sample(source.draw_mesh, source.materials).into_iter().enumerate() {
                let Some(MaterialSample { albedo, normal, metal, rough, emissive, .. }) = seen else { continue };
                let own = Texel {
                    color: albedo.extend(1.0),
                    normal: side_from_asset * normal,
                    surface: Vec2::new(rough, metal),
                    emissive,
                };
                texels[sample / fine_px / SAMPLES * size_px + sample % fine_px / SAMPLES].add(own);
            }
            let coverage: Vec<_> = texels.iter().map(|texel| texel.color.w / (SAMPLES * SAMPLES) as f32).collect();
            filled(texels, size_px).into_iter().zip(coverage).collect()
        };
        Self { size_px, pictures: sides.par_iter().map(picture).collect() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.pictures.len().div_ceil(COLUMNS)
    }

    pub(crate) fn is_emissive(&self) -> bool {
        self.pictures.iter().flatten().any(|texel| texel.0.emissive != Vec3::ZERO)
    }

    /// The corners of what a side's picture covers, from 0 to 1. None if it is empty.
    pub(crate) fn extent(&self, side: usize) -> Option<[Vec2; 2]> {
        let covered = self.pictures[side].iter().enumerate().filter(|(_, texel)| texel.1 > 0.0);
        let places = covered.map(|(at, _)| Vec2::new((at % self.size_px) as f32, (at / self.size_px) as f32));
        let [low, high] = places.map(|place| [place; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some([low, high + 1.0].map(|corner| corner / self.size_px as f32))
    }

    /// With the coverage as its alpha.
    pub(crate) fn image(&self, value: fn(&Texel) -> Vec3) -> RgbaImage {
        let size = self.size_px;
        RgbaImage::from_fn((size * COLUMNS) as u32, (size * self.rows()) as u32, |x, y| {
            let [x, y] = [x as usize, y as usize];
            let texel =
                self.pictures.get(y / size * COLUMNS + x / size).map(|picture| picture[y % size * size + x % size]);
            let rgba = texel.map_or(Vec4::ZERO, |(texel, coverage)| value(&texel).extend(coverage));
            Rgba((rgba * 255.0 + 0.5).as_u8vec4().to_array())
        })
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
