//! What a material is at one point, before any light falls on it.

use glam::Vec3;

/// A material's values at one point. Colours are linear.
#[derive(Debug, Clone, Copy)]
pub struct MaterialSample {
    pub albedo: Vec3,
    /// The shading normal in asset space, on the side that is seen.
    pub normal: Vec3,
    pub metal: f32,
    pub rough: f32,
    /// The share of the ambient light that reaches the point.
    pub occlusion: f32,
    pub emissive: Vec3,
}
