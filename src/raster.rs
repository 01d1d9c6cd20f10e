//! Pictures drawn on the CPU. A number that comes from an image must be the same on every machine, and a GPU's is not.

use glam::{DVec3, Mat3, Vec2, Vec3, Vec3Swizzles, Vec4};
use rayon::prelude::*;

use crate::asset::{Alpha, Material, TextureMap, Topology, Wrap};
use crate::flat::{Batch, Finishes, Flat};

const SILHOUETTE_PX: usize = 192;
const SILHOUETTE_VIEWS: usize = 8;

/// An orthographic view of a sphere about the origin.
#[derive(Debug, Clone, Copy)]
pub struct Shot {
    /// To pixels from the picture's middle. Z points at the viewer.
    px_from_asset: Mat3,
    size_px: usize,
}

impl Shot {
    pub fn new(toward_viewer: DVec3, radius: f64, size_px: usize) -> Self {
        let back = toward_viewer.normalize();
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        let axes = [right, right.cross(back), back].map(|axis| (axis * size_px as f64 / (2.0 * radius)).as_vec3());
        Self { px_from_asset: Mat3::from_cols(axes[0], axes[1], axes[2]).transpose(), size_px }
    }

    /// What is seen at each pixel, row by row from the top.
    pub fn nearest<'a>(&self, flat: &'a Flat, finishes: &Finishes) -> Vec<Option<(&'a Batch, Fragment)>> {
        let mut seen: Vec<Option<(&Batch, Fragment)>> = vec![None; self.size_px * self.size_px];
        for batch in &flat.batches {
            self.fragments(batch, finishes, |fragment| {
                if seen[fragment.pixel].is_none_or(|(_, known)| fragment.depth < known.depth) {
                    seen[fragment.pixel] = Some((batch, fragment));
                }
            });
        }
        seen
    }

    /// Calls `emit` for each pixel whose centre a face covers, if the material is not cut away there.
    pub fn fragments(&self, batch: &Batch, finishes: &Finishes, mut emit: impl FnMut(Fragment)) {
        let (material, size) = (finishes.material(batch.material), self.size_px as f32);
        let projected: Vec<_> = batch
            .positions
            .iter()
            .map(|&point| self.px_from_asset * point + Vec3::new(size / 2.0, size / 2.0, 0.0))
            .collect();
        let faces: &[[u32; 3]] = if batch.topology == Topology::Triangles { batch.indices.as_chunks().0 } else { &[] };
        for &face in faces {
            let [a, b, c] = [projected[face[0] as usize], projected[face[1] as usize], projected[face[2] as usize]];
            // The first and one past the last pixel whose centre is in the face's box. A cast saturates at zero.
            let low = (a.min(b).min(c).xy() + 0.5).as_uvec2();
            let high = (a.max(b).max(c).xy() + 0.5).min(Vec2::splat(size)).as_uvec2();
            let area = (b - a).xy().perp_dot((c - a).xy());
            // Rows run down the picture, so a face that is seen from the front has a negative area.
            if low.cmpge(high).any() || area == 0.0 || (area > 0.0 && !material.double_sided) {
                continue;
            }
            for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
                let center = Vec2::new(x as f32, y as f32) + 0.5;
                let [to_a, to_b, to_c] = [a.xy() - center, b.xy() - center, c.xy() - center];
                let weights = Vec3::new(to_b.perp_dot(to_c), to_c.perp_dot(to_a), to_a.perp_dot(to_b)) / area;
                let depth = -weights.dot(Vec3::new(a.z, b.z, c.z));
                let fragment = Fragment { pixel: y as usize * self.size_px + x as usize, face, weights, depth };
                if weights.min_element() >= 0.0 && fragment.is_solid(batch, material, finishes) {
                    emit(fragment);
                }
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Fragment {
    pub pixel: usize,
    pub face: [u32; 3],
    pub weights: Vec3,
    /// In pixels, away from the viewer.
    pub depth: f32,
}

impl Fragment {
    /// None if the stream is empty.
    pub fn blend<T: Copy + std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(
        &self,
        stream: &[T],
    ) -> Option<T> {
        let ([a, b, c], weights) = (self.face, self.weights);
        Some(*stream.get(a as usize)? * weights.x + stream[b as usize] * weights.y + stream[c as usize] * weights.z)
    }

    /// As it is shaded: the face's own, where the batch has none.
    pub fn normal(&self, batch: &Batch) -> Vec3 {
        self.blend(&batch.normals).and_then(Vec3::try_normalize).unwrap_or_else(|| {
            let [a, b, c] = self.face.map(|vertex| batch.positions[vertex as usize].as_dvec3());
            (b - a).cross(c - a).normalize_or_zero().as_vec3()
        })
    }

    /// The nearest texel as it is stored, from 0 to 1.
    pub fn texel(&self, batch: &Batch, map: Option<TextureMap>, finishes: &Finishes) -> Option<Vec4> {
        let map = map?;
        let (image, uv) = (
            finishes.image(map.sampled.image)?,
            map.transform.transform_point2(self.blend(batch.uvs.get(map.uv_set as usize)?)?),
        );
        let place = |axis: usize, size: u32| {
            let wrapped = match map.sampled.wrap[axis] {
                Wrap::Repeat => uv[axis].rem_euclid(1.0),
                Wrap::Mirror => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
                Wrap::Clamp => uv[axis],
            };
            ((wrapped * size as f32) as u32).min(size - 1)
        };
        Some(Vec4::from(image[(place(0, image.width()), place(1, image.height()))].0.map(f32::from)) / 255.0)
    }

    fn is_solid(&self, batch: &Batch, material: &Material, finishes: &Finishes) -> bool {
        let cutoff = match material.alpha {
            Alpha::Opaque => return true,
            Alpha::Mask { cutoff } => cutoff * material.base_color.w.recip(),
            // Glass covers what is behind it however clear it is, and a leaf only where its texture has it.
            Alpha::Blend => 0.5,
        };
        let alphas = [self.texel(batch, material.base_color_map, finishes), self.blend(&batch.colors)];
        alphas.into_iter().flatten().map(|color| color.w).product::<f32>() >= cutoff
    }
}

/// Spread evenly over the sphere, and off every axis, so that no wall is seen exactly edge on.
pub fn directions(count: usize) -> impl IndexedParallelIterator<Item = DVec3> {
    (0..count).into_par_iter().map(move |index| {
        let (y, turn) = (1.0 - (2 * index + 1) as f64 / count as f64, 0.5 + index as f64 * 2.399_963_229_728_653);
        DVec3::new(turn.cos(), 0.0, turn.sin()) * (1.0 - y * y).sqrt() + DVec3::Y * y
    })
}

/// Pixels, summed over views from all round.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Silhouette {
    pub covered_px: usize,
    /// Counts a pixel once for every face on it.
    pub drawn_px: usize,
}

impl Silhouette {
    /// `radius` is that of the source, about the origin of `flat`.
    pub fn new(flat: &Flat, finishes: &Finishes, radius: f64) -> Self {
        let view = |direction| {
            // With room for leaves that have been grown past the source's bounds.
            let shot = Shot::new(direction, radius * 1.25, SILHOUETTE_PX);
            let mut layers = vec![0u32; SILHOUETTE_PX * SILHOUETTE_PX];
            flat.batches
                .iter()
                .for_each(|batch| shot.fragments(batch, finishes, |fragment| layers[fragment.pixel] += 1));
            (
                layers.iter().filter(|&&count| count > 0).count(),
                layers.iter().map(|&count| count as usize).sum::<usize>(),
            )
        };
        let (covered_px, drawn_px) =
            directions(SILHOUETTE_VIEWS).map(view).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        Self { covered_px, drawn_px }
    }

    pub fn overdraw(&self) -> f64 {
        self.drawn_px as f64 / self.covered_px.max(1) as f64
    }
}
