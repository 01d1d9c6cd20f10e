//! Projects faces, and finds the pixels that they cover.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4, Vec4Swizzles};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_base::simd::vectorized;

use super::footprint::Footprint;
use super::fragment::Fragment;
use super::grid::{floor_to_uint, span};
use super::material_sample::MaterialSample;
use super::opacity::Opacity;
use super::shader::Shader;

/// A camera that looks at the origin.
#[derive(Debug, Clone, Copy)]
pub struct RasterCamera {
    /// X runs to the right, Y down the picture and Z to the viewer.
    pub(super) view_from_asset: Mat3,
    /// The scale at the depth of the origin.
    pub(super) px_per_unit: f32,
    /// One over the eye's distance, or zero for an orthographic view.
    pub(super) perspective: f32,
    pub(super) origin_px: Vec2,
    pub(super) size_px: [usize; 2],
    /// The `px_per_unit` that the mipmaps of cut-outs are chosen for.
    cut_px_per_unit: f32,
}

impl RasterCamera {
    /// An orthographic view of a sphere about the origin.
    pub fn new(toward_viewer: DVec3, radius: f64, size_px: usize) -> Self {
        Self::from_afar(toward_viewer, DVec3::Y, size_px as f64 / (2.0 * radius), [size_px; 2])
    }

    pub fn from_afar(toward_viewer: DVec3, up: DVec3, px_per_unit: f64, size_px: [usize; 2]) -> Self {
        let back = toward_viewer.normalize();
        let right = up.cross(back).normalize_or(DVec3::X);
        Self {
            view_from_asset: glam::DMat3::from_cols(right, right.cross(back), back).transpose().as_mat3(),
            px_per_unit: px_per_unit as f32,
            perspective: 0.0,
            origin_px: Vec2::from(size_px.map(|side| side as f32 / 2.0)),
            size_px,
            cut_px_per_unit: f32::INFINITY,
        }
    }

    /// Draws cut-outs as they look at the scale `px_per_unit`, and not at full texture resolution. A GPU tests their
    /// alpha in a mipmap, where leaves thin out or run together.
    pub fn with_cut_outs_at(self, px_per_unit: f64) -> Self {
        Self { cut_px_per_unit: px_per_unit as f32, ..self }
    }

    /// Shifts the picture so that `point` is in its middle.
    pub(crate) fn looking_at(self, point: Vec3) -> Self {
        Self { origin_px: 2.0 * self.origin_px - self.place(point).xy(), ..self }
    }

    /// Switches to a perspective view from `distance`. The scale at the origin stays, and the origin moves by
    /// `shift_px`.
    pub fn at_distance(self, distance: f64, shift_px: Vec2) -> Self {
        Self { perspective: distance.recip() as f32, origin_px: self.origin_px + shift_px, ..self }
    }

    /// Each vertex's place in the picture, and its depth in the view.
    pub(crate) fn project(&self, batch: &DrawBatch) -> Vec<Vec3> {
        let mut projected = vec![Vec3::ZERO; batch.positions.len()];
        vectorized(
            #[inline(always)]
            || {
                for (place, &point) in projected.iter_mut().zip(&batch.positions) {
                    *place = self.place(point);
                }
            },
        );
        projected
    }

    /// The indices of the faces that are turned to the viewer, and whose box holds the centre of a pixel. Most faces of
    /// a dense mesh fail in no order that a processor could predict, so they are sifted without a branch.
    pub(super) fn sifted(&self, faces: &[[u32; 3]], projected: &[Vec3], both_sides: bool) -> Vec<u32> {
        let size = Vec4::new(self.size_px[0] as f32, self.size_px[1] as f32, 0.0, 0.0);
        let cell = |place: &Vec3| floor_to_uint((place.extend(0.0) + 0.5).max(Vec4::ZERO).min(size));
        let cells = Vec::from_iter(projected.iter().map(cell).map(|cell| cell.x | cell.y << 16));
        let mut kept = vec![0; faces.len() + 1];
        let mut count = 0;
        for (&[a, b, c], index) in faces.iter().zip(0..) {
            let apart = (cells[a as usize] ^ cells[b as usize]) | (cells[a as usize] ^ cells[c as usize]);
            kept[count] = index;
            count += usize::from((apart & 0xffff != 0) & (apart >> 16 != 0));
        }
        for at in 0..std::mem::take(&mut count) {
            let [a, b, c] = faces[kept[at] as usize];
            let corner = |vertex: u32| projected[vertex as usize].xy();
            let area = (corner(b) - corner(a)).perp_dot(corner(c) - corner(a));
            kept[count] = kept[at];
            // Rows run down the picture, so a face that is seen from the front has a negative area.
            count += usize::from((area < 0.0) | ((area > 0.0) & both_sides));
        }
        kept.truncate(count);
        kept
    }

    #[inline(always)]
    pub fn place(&self, point: Vec3) -> Vec3 {
        let seen = self.view_from_asset * point;
        (seen.xy() * self.px_per_unit * self.magnification(seen.z) + self.origin_px).extend(seen.z)
    }

    #[inline]
    pub(super) fn magnification(&self, toward_viewer: f32) -> f32 {
        (1.0 - toward_viewer * self.perspective).max(1e-3).recip()
    }

    /// What is seen at each pixel, row by row from the top.
    pub fn nearest<'a>(
        &self,
        draw_mesh: &'a DrawMesh,
        materials: &MaterialSet,
    ) -> Vec<Option<(&'a DrawBatch, Fragment)>> {
        let mut seen: Vec<Option<(&DrawBatch, Fragment)>> = vec![None; self.size_px[0] * self.size_px[1]];
        for batch in &draw_mesh.batches {
            let opacity = Opacity::new(batch, materials);
            self.scan(batch, &self.project(batch), materials.material(batch.material).double_sided, |fragment| {
                let is_nearer = seen[fragment.pixel].is_none_or(|(_, known)| fragment.depth < known.depth);
                if is_nearer && opacity.is_solid(&fragment) {
                    seen[fragment.pixel] = Some((batch, fragment));
                }
            });
        }
        seen
    }

    /// The perspective-correct barycentric weights of a place in the picture, on a projected face.
    #[inline(always)]
    pub(super) fn weights(&self, [a, b, c]: [Vec3; 3], place: Vec2) -> Vec3 {
        let mut weights = Vec3::from(spans([a, b, c], place));
        if self.perspective != 0.0 {
            weights *= Vec3::new(self.magnification(a.z), self.magnification(b.z), self.magnification(c.z));
        }
        weights * weights.element_sum().recip()
    }

    /// Calls `emit` for each pixel whose centre a face covers, with no alpha test.
    #[inline]
    pub(super) fn scan(&self, batch: &DrawBatch, projected: &[Vec3], both_sides: bool, mut emit: impl FnMut(Fragment)) {
        for index in self.sifted(batch.faces(), projected, both_sides) {
            let face = batch.faces()[index as usize];
            let corners = [projected[face[0] as usize], projected[face[1] as usize], projected[face[2] as usize]];
            self.scan_face(index, face, corners, both_sides, &mut emit);
        }
    }

    /// Like [`Self::scan`], for one face whose corners are already projected.
    #[inline(always)]
    pub fn scan_face(
        &self,
        index: u32,
        face: [u32; 3],
        [a, b, c]: [Vec3; 3],
        both_sides: bool,
        mut emit: impl FnMut(Fragment),
    ) {
        let area = (b - a).xy().perp_dot((c - a).xy());
        let [p, q, r] = [a, b, c].map(Vec3A::from);
        let size = Vec4::new(self.size_px[0] as f32, self.size_px[1] as f32, 0.0, 0.0).xyxy();
        // The first and one past the last pixel whose centre is in the face's box.
        let [least, most] = [p.min(q).min(r), p.max(q).max(r)];
        let ends = floor_to_uint((Vec4::new(least.x, least.y, most.x, most.y) + 0.5).max(Vec4::ZERO).min(size));
        let [low, high] = [ends.xy(), ends.zw()];
        // Rows run down the picture, so a face that is seen from the front has a negative area.
        if (low.x >= high.x) | (low.y >= high.y) | (area == 0.0) | ((area > 0.0) & !both_sides) {
            return;
        }
        let cut_area_px = self.cut_area_px(area);
        for y in low.y..high.y {
            let middle = y as f32 + 0.5;
            let [from, to] = if high.x - low.x > 6 { span([a, b, c], middle) } else { [low.x, high.x] };
            for x in from.max(low.x)..to.min(high.x) {
                let place = Vec2::new(x as f32 + 0.5, middle);
                let spans = spans([a, b, c], place) * area.signum();
                if spans.cmpge(Vec3A::ZERO).all() && (spans.min_element() > 0.0 || owns_edges([a, b, c], spans, area)) {
                    let weights = self.weights([a, b, c], place);
                    let pixel = y as usize * self.size_px[0] + x as usize;
                    let depth = -weights.dot(Vec3::new(a.z, b.z, c.z));
                    emit(Fragment { pixel, index, face, weights, depth, cut_area_px });
                }
            }
        }
    }

    /// Converts an area of the picture to the pixels that a cut-out's mipmap is chosen for.
    #[inline]
    pub(super) fn cut_area_px(&self, area_px: f32) -> f32 {
        area_px * (self.cut_px_per_unit / self.px_per_unit).powi(2)
    }

    /// The cosine between a projected face and the picture's plane. A GPU blurs a slanted face's texture by that factor
    /// along both axes.
    #[inline]
    pub(super) fn facing(&self, [a, b, c]: [Vec3; 3]) -> f32 {
        let [first, second] = [b - a, c - a].map(|side| side.with_z(side.z * self.px_per_unit));
        first.cross(second).normalize_or_zero().z.abs()
    }

    /// What is seen at each pixel, row by row from the top, with its depth.
    pub fn material_sample(&self, draw_mesh: &DrawMesh, materials: &MaterialSet) -> Vec<Option<(MaterialSample, f32)>> {
        let material_sample = |(batch, fragment): (&DrawBatch, Fragment)| {
            let [a, b, c] = fragment.face.map(|vertex| self.place(batch.positions[vertex as usize]).xy());
            (
                Shader::new(batch, materials).sample(&fragment, Footprint::of_area((b - a).perp_dot(c - a))),
                fragment.depth,
            )
        };
        self.nearest(draw_mesh, materials).into_iter().map(|seen| seen.map(material_sample)).collect()
    }

    /// The camera with 2x2 samples for each pixel, and with cut-outs as they look at the scale of the pixels.
    pub(super) fn supersampled(&self) -> Self {
        Self {
            px_per_unit: self.px_per_unit * 2.0,
            cut_px_per_unit: self.px_per_unit,
            origin_px: self.origin_px * 2.0,
            size_px: self.size_px.map(|side| side * 2),
            ..*self
        }
    }
}

/// Twice the area that a place spans with the edge opposite each corner.
#[inline(always)]
fn spans([a, b, c]: [Vec3; 3], place: Vec2) -> Vec3A {
    let [x, y] = [Vec3A::new(a.x, b.x, c.x) - place.x, Vec3A::new(a.y, b.y, c.y) - place.y];
    x.cross(y)
}

/// The fill rule, for a place on the edges whose `spans` are 0. Only one of two faces that share an edge may draw it,
/// or glass would be blended twice there. They are told apart by the edge's direction.
#[cold]
fn owns_edges([a, b, c]: [Vec3; 3], spans: Vec3A, area: f32) -> bool {
    let edges = [c - b, a - c, b - a].map(|edge| edge * area.signum());
    edges.into_iter().zip(spans.to_array()).all(|(edge, span)| span > 0.0 || (edge.y, edge.x) > (0.0, 0.0))
}
