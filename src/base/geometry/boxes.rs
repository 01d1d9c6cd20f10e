//! The four boxes of one node of a BVH.

use std::ops::Range;

use glam::{Vec3, Vec4};

use super::WideVec3;

/// Covers the rounding of coordinates of about unit size.
const MARGIN: f32 = 2e-7;

/// Four boxes, one in each lane. An empty box runs from infinity to minus infinity.
#[derive(Clone, Copy)]
pub(super) struct Boxes {
    min: WideVec3,
    max: WideVec3,
}

/// Three axes for each box.
pub(super) struct Frames([WideVec3; 3]);

impl Frames {
    #[inline(always)]
    pub(super) fn turned(&self, vector: WideVec3) -> WideVec3 {
        WideVec3([self.0[0].dot(vector), self.0[1].dot(vector), self.0[2].dot(vector)])
    }
}

impl Boxes {
    pub(super) fn new(boxes: [[Vec3; 2]; 4]) -> Self {
        let [a, b, c, d] = boxes;
        Self { min: WideVec3::new([a[0], b[0], c[0], d[0]]), max: WideVec3::new([a[1], b[1], c[1], d[1]]) }
    }

    pub(super) fn whole(&self) -> [Vec3; 2] {
        let [low, high] = [self.min.0, self.max.0];
        [
            Vec3::new(low[0].min_element(), low[1].min_element(), low[2].min_element()),
            Vec3::new(high[0].max_element(), high[1].max_element(), high[2].max_element()),
        ]
    }

    #[inline(always)]
    pub(super) fn distances_squared(&self, point: WideVec3) -> Vec4 {
        let outside = self.min.minus(point).zip(point.minus(self.max), |below, above| below.max(above).max(Vec4::ZERO));
        outside.dot(outside)
    }

    /// The reciprocal of a ray's direction. The tiny offset keeps a ray along an axis from giving zero times infinity.
    #[inline(always)]
    pub(super) fn steps(direction: WideVec3) -> WideVec3 {
        direction.zip(direction, |component, _| (component + 1e-20).recip())
    }

    /// A bit for each box that a ray enters within `reach`.
    #[inline(always)]
    pub(super) fn crossed(&self, origin: WideVec3, steps: WideVec3, reach: f32) -> u32 {
        let mut enters = Vec4::ZERO;
        let mut leaves = Vec4::splat(reach);
        for axis in 0..3 {
            let low = (self.min.0[axis] - MARGIN - origin.0[axis]) * steps.0[axis];
            let high = (self.max.0[axis] + MARGIN - origin.0[axis]) * steps.0[axis];
            let is_forward = steps.0[axis].cmpgt(Vec4::ZERO);
            enters = enters.max(Vec4::select(is_forward, low, high));
            leaves = leaves.min(Vec4::select(is_forward, high, low));
        }
        enters.cmple(leaves).bitmask()
    }

    fn area(&self) -> f32 {
        let [x, y, z] = self.max.zip(self.min, |high, low| (high - low).max(Vec4::ZERO)).0;
        (x * y + y * z + z * x).element_sum()
    }

    /// Oriented boxes around the faces of each child, if those are much smaller. Axis-aligned boxes round long slanted
    /// faces all overlap, and a search would have to open every one.
    pub(super) fn oriented(
        &self,
        children: &[Range<usize>; 4],
        triangles: impl Fn(usize) -> [[Vec3; 3]; 4],
    ) -> Option<(Self, Frames)> {
        let whole = self.whole();
        let nothing = [Vec3::INFINITY, Vec3::NEG_INFINITY];
        if self.area() <= 1.6 * Self::new([whole, nothing, nothing, nothing]).area() {
            return None;
        }
        let axes = children
            .clone()
            .map(|mut packs| packs.nth(packs.len() / 2).map_or(Vec3::AXES, |pack| axes_of(triangles(pack)[0])));
        let fitted = |lane: usize| {
            let axes = Frames(axes[lane].map(WideVec3::splat));
            let mut low = WideVec3::splat(Vec3::INFINITY);
            let mut high = WideVec3::splat(Vec3::NEG_INFINITY);
            for [p, q, r, s] in children[lane].clone().map(&triangles) {
                for corner in 0..3 {
                    let turned = axes.turned(WideVec3::new([p[corner], q[corner], r[corner], s[corner]]));
                    low = low.zip(turned, Vec4::min);
                    high = high.zip(turned, Vec4::max);
                }
            }
            let [low, high] = Self { min: low, max: high }.whole();
            [low - MARGIN, high + MARGIN]
        };
        let boxes = Self::new([0, 1, 2, 3].map(fitted));
        let frames = Frames([0, 1, 2].map(|axis| WideVec3::new(axes.map(|frame| frame[axis]))));
        (boxes.area() < 0.5 * self.area()).then_some((boxes, frames))
    }
}

/// Three axes for a face: along its longest edge, across that, and along its normal.
fn axes_of([a, b, c]: [Vec3; 3]) -> [Vec3; 3] {
    let longest = [b - a, c - b, a - c].into_iter().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
    let along = longest.unwrap_or_default().normalize_or(Vec3::X);
    let across = (b - a).cross(c - a).normalize_or_zero().cross(along).try_normalize();
    let out = along
        .cross(across.unwrap_or_else(|| along.any_orthonormal_vector()))
        .normalize_or(along.any_orthonormal_vector());
    [along, out.cross(along), out]
}
