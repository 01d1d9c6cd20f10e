//! What a material is at one point, before any light falls on it.

use glam::{Vec3, Vec3Swizzles, Vec4};

use super::{Fragment, Shot};
use crate::asset::flat::{Batch, Finishes, Flat};

/// Colours are linear.
#[derive(Debug, Clone, Copy)]
pub struct Matter {
    pub albedo: Vec3,
    /// In asset space, on the side that is seen.
    pub normal: Vec3,
    pub metal: f32,
    pub rough: f32,
    pub glow: Vec3,
}

impl Fragment {
    /// `area_px` is twice the face's area in the picture, and is positive for its back.
    #[inline(always)]
    pub(super) fn matter(&self, batch: &Batch, finishes: &Finishes, area_px: f32) -> Matter {
        let material = finishes.material(batch.material);
        let texel = |map| self.texel(batch, map, finishes, area_px);
        // Within a hundredth of sRGB's curve.
        let linear = |stored: Vec4| (stored * stored * (stored * 0.25 + 0.75)).truncate();
        let tint = material.base_color * self.blend(&batch.colors).unwrap_or(Vec4::ONE);
        let surface = texel(material.metallic_roughness_map).unwrap_or(Vec4::ONE);
        let plain = self.normal(batch) * -area_px.signum();
        let bumped = material.normal_map.zip(texel(material.normal_map)).and_then(|(map, stored)| {
            let scale = Vec3::new(material.normal_scale, material.normal_scale, 1.0);
            self.bumped(batch, map, plain, (stored.truncate() * 2.0 - 1.0) * scale)
        });
        Matter {
            albedo: tint.truncate() * texel(material.base_color_map).map_or(Vec3::ONE, linear),
            normal: bumped.unwrap_or(plain),
            metal: material.metallic * surface.z,
            rough: material.roughness * surface.y,
            glow: material.emissive * texel(material.emissive_map).map_or(Vec3::ONE, linear),
        }
    }
}

impl Shot {
    /// What is seen at each pixel, row by row from the top.
    pub fn matter(&self, flat: &Flat, finishes: &Finishes) -> Vec<Option<Matter>> {
        let matter = |(batch, fragment): (&Batch, Fragment)| {
            let [a, b, c] = fragment.face.map(|vertex| self.place(batch.positions[vertex as usize]).xy());
            fragment.matter(batch, finishes, (b - a).perp_dot(c - a))
        };
        self.nearest(flat, finishes).into_iter().map(|seen| seen.map(matter)).collect()
    }
}
