//! One point of a face, as a pixel sees it.

use glam::Vec3;
use lodscope_asset::draw_mesh::DrawBatch;

#[derive(Debug, Clone, Copy)]
pub struct Fragment {
    pub pixel: usize,
    /// The face's index in its batch.
    pub index: u32,
    pub face: [u32; 3],
    pub weights: Vec3,
    /// The depth, which grows away from the viewer.
    pub depth: f32,
    /// Twice the face's area in the pixels that a cut-out's mipmap is chosen for. Infinite selects the full-size
    /// texture.
    pub(super) cut_area_px: f32,
}

impl Fragment {
    /// A fragment at a point of a face, with no pixel or depth.
    pub fn on(batch: &DrawBatch, index: u32, weights: Vec3) -> Self {
        Self { pixel: 0, index, face: batch.faces()[index as usize], weights, depth: 0.0, cut_area_px: f32::INFINITY }
    }

    /// Sets the area that a cut-out's mipmap is chosen for. `cut_area_px` is twice the face's area in pixels.
    pub fn with_cut_area(self, cut_area_px: f32) -> Self {
        Self { cut_area_px, ..self }
    }

    /// Interpolates a vertex stream at the fragment. None if the stream is empty.
    #[inline(always)]
    pub(crate) fn blend<T: Copy + std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(
        &self,
        stream: &[T],
    ) -> Option<T> {
        let [a, b, c] = self.face;
        let weights = self.weights;
        Some(*stream.get(a as usize)? * weights.x + stream[b as usize] * weights.y + stream[c as usize] * weights.z)
    }

    /// The shading normal, or the face's normal if the batch has none.
    #[inline(always)]
    pub fn normal(&self, batch: &DrawBatch) -> Vec3 {
        if let Some(normal) = self.blend(&batch.normals).and_then(Vec3::try_normalize) {
            return normal;
        }
        let corner = |corner: usize| batch.positions[self.face[corner] as usize].as_dvec3();
        (corner(1) - corner(0)).cross(corner(2) - corner(0)).normalize_or_zero().as_vec3()
    }
}
