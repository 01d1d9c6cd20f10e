//! Which face is nearest at each of the four samples of each pixel. A pixel's samples are the lanes of one vector.

use glam::{UVec4, Vec3, Vec3A, Vec3Swizzles, Vec4, Vec4Swizzles};

use super::grid::{floor_to_uint, span};
use super::{Fragment, RasterCamera};

/// The positions of a pixel's four samples. A pixel is 2 wide in these units.
pub(super) const SAMPLE_X: Vec4 = Vec4::new(0.5, 1.5, 0.5, 1.5);
pub(super) const SAMPLE_Y: Vec4 = Vec4::new(0.5, 0.5, 1.5, 1.5);
/// For a face wider than this many pixels, each row's span is computed instead of scanning the whole box.
const MOST_SCANNED_WHOLE: u32 = 5;

#[derive(Clone, Copy)]
pub(super) struct Samples {
    pub depths: Vec4,
    /// The faces' numbers, which start from 1, stored as the bits of floats.
    faces: Vec4,
}

impl Samples {
    #[inline]
    pub(super) fn faces(&self) -> UVec4 {
        bytemuck::cast(self.faces)
    }
}

pub(super) struct SampleBuffer {
    /// The camera that has one pixel for each sample.
    fine: RasterCamera,
    /// Row by row from the top.
    pub pixels: Vec<Samples>,
}

impl SampleBuffer {
    pub(super) fn new(fine: RasterCamera) -> Self {
        let empty = Samples { depths: Vec4::MAX, faces: Vec4::ZERO };
        Self { fine, pixels: vec![empty; fine.size_px[0] * fine.size_px[1] / 4] }
    }

    /// The depth at a pixel of the fine camera.
    pub(super) fn depth(&self, sample: usize) -> f32 {
        let width = self.fine.size_px[0];
        let (x, y) = (sample % width, sample / width);
        self.pixels[y / 2 * (width / 2) + x / 2].depths[y % 2 * 2 + x % 2]
    }

    /// Draws a batch's faces, numbering them from `first`. `is_solid` is the alpha test, or None for an opaque batch.
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        (faces, first): (&[[u32; 3]], u32),
        projected: &[Vec3],
        both_sides: bool,
        is_solid: Option<impl Fn(Fragment) -> bool>,
    ) {
        let Self { fine, pixels } = self;
        let width = fine.size_px[0] / 2;
        let size = Vec4::new(fine.size_px[0] as f32, fine.size_px[1] as f32, 0.0, 0.0).xyxy();
        for index in fine.sifted(faces, projected, both_sides) {
            let face = faces[index as usize];
            let corners @ [a, b, c] =
                [projected[face[0] as usize], projected[face[1] as usize], projected[face[2] as usize]];
            let area = (b - a).xy().perp_dot((c - a).xy());
            let [p, q, r] = [Vec3A::from(a), b.into(), c.into()];
            let [least, most] = [p.min(q).min(r), p.max(q).max(r)];
            // The first and one past the last sample in the face's box.
            let ends = floor_to_uint((Vec4::new(least.x, least.y, most.x, most.y) + 0.5).max(Vec4::ZERO).min(size));
            let number: Vec4 = bytemuck::cast(UVec4::splat(first + index));
            let scales = match fine.perspective {
                0.0 => Vec3::ONE,
                _ => Vec3::new(fine.magnification(a.z), fine.magnification(b.z), fine.magnification(c.z)),
            } * area.signum();
            let cut_area_px = if is_solid.is_some() { fine.cut_area_px(area) * fine.facing(corners) } else { 0.0 };
            let columns = [ends.x / 2, ends.z.div_ceil(2)];
            for y in ends.y / 2..ends.w.div_ceil(2) {
                let top = (2 * y) as f32;
                let [mut from, mut to] = columns;
                if to - from > MOST_SCANNED_WHOLE {
                    let [upper, lower] = [span(corners, top + 0.5), span(corners, top + 1.5)];
                    from = from.max(upper[0].min(lower[0]) / 2);
                    to = to.min(upper[1].max(lower[1]).div_ceil(2));
                }
                let down = SAMPLE_Y + top;
                let [ay, by, cy] = [a.y - down, b.y - down, c.y - down];
                let row = &mut pixels[y as usize * width..][..width];
                for x in from..to {
                    let across = SAMPLE_X + (2 * x) as f32;
                    let [ax, bx, cx] = [a.x - across, b.x - across, c.x - across];
                    // Two faces get exactly opposite values for the edge that they share, so no sample falls between.
                    let u = (bx * cy - cx * by) * scales[0];
                    let v = (cx * ay - ax * cy) * scales[1];
                    let w = (ax * by - bx * ay) * scales[2];
                    let known = &mut row[x as usize];
                    let sum = u + v + w;
                    let depths = -(u * a.z + v * b.z + w * c.z) / sum;
                    let is_seen = u.min(v).min(w).cmpge(Vec4::ZERO) & depths.cmplt(known.depths);
                    // A GPU tests a cut-out once for all a pixel's samples.
                    if let Some(is_solid) = is_solid.as_ref().filter(|_| is_seen.any()) {
                        let weights = Vec3::new(u.element_sum(), v.element_sum(), w.element_sum()) / sum.element_sum();
                        if !is_solid(Fragment { pixel: 0, index, face, weights, depth: 0.0, cut_area_px }) {
                            continue;
                        }
                    }
                    known.depths = Vec4::select(is_seen, depths, known.depths);
                    known.faces = Vec4::select(is_seen, number, known.faces);
                }
            }
        }
    }
}
