//! Lit and textured pictures, drawn as an engine does with four samples to a pixel.

use glam::{UVec4, Vec2, Vec3, Vec3Swizzles, Vec4};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};

use lodscope_base::simd::vectorized;

use super::footprint::Footprint;
use super::lighting::{Daylight, LightQueue, Lighting};
use super::samples::{SAMPLE_X, SAMPLE_Y, SampleBuffer};
use super::shader::Shader;
use super::{DrawnImpostor, Fragment, MaterialSample, Opacity, RasterCamera};

/// A blended fragment that is at least this opaque is drawn as solid, so that leaves hide each other.
const DENSE: f32 = 0.9;

pub struct Picture {
    pub size_px: [usize; 2],
    /// Row by row from the top: linear colour times coverage, then coverage.
    pub pixels: Vec<Vec4>,
}

/// The four samples of each pixel of a row, from the two rows of samples that it spans.
fn quads<T: Copy>(rows: &[T]) -> impl Iterator<Item = [T; 4]> {
    let (upper, lower) = rows.split_at(rows.len() / 2);
    upper.as_chunks().0.iter().zip(lower.as_chunks().0).map(|(&[a, b], &[c, d])| [a, b, c, d])
}

impl Picture {
    /// The picture at half the width and half the height.
    pub(crate) fn halved(&self) -> Self {
        let quads = self.pixels.chunks_exact(self.size_px[0] * 2).flat_map(quads);
        Self {
            size_px: self.size_px.map(|side| side / 2),
            pixels: quads.map(|[a, b, c, d]| (a + b + c + d) * 0.25).collect(),
        }
    }
}

pub fn picture(camera: &RasterCamera, daylight: Daylight, draw_mesh: &DrawMesh, materials: &MaterialSet) -> Picture {
    let fine = camera.supersampled();
    let lighting = Lighting::new(daylight, camera.view_from_asset.row(2));
    if let Some(impostor) = DrawnImpostor::of(draw_mesh, materials) {
        let mut pixels = vec![Vec4::ZERO; fine.size_px[0] * fine.size_px[1]];
        let mut queue = LightQueue::new(&lighting, &mut pixels);
        impostor.draw(&fine, 2.0, |pixel, sample| queue.push(sample, pixel, 1.0));
        queue.flush();
        return Picture { size_px: fine.size_px, pixels }.halved();
    }
    let projected: Vec<_> = draw_mesh.batches.iter().map(|batch| fine.project(batch)).collect();
    let mut buffer = SampleBuffer::new(fine);
    let mut firsts = vec![1];
    for (batch, projected) in draw_mesh.batches.iter().zip(&projected) {
        let first = firsts[firsts.len() - 1];
        let material = materials.material(batch.material);
        let opacity = Opacity::new(batch, materials);
        let is_solid = |fragment: Fragment| match material.is_blended() {
            true => opacity.at(&fragment) >= DENSE,
            false => opacity.is_solid(&fragment),
        };
        let faces = (batch.faces(), first);
        if material.is_opaque() {
            vectorized(
                #[inline(always)]
                || buffer.draw(faces, projected, material.double_sided, None::<fn(Fragment) -> bool>),
            );
        } else {
            buffer.draw(faces, projected, material.double_sided, Some(is_solid));
        }
        firsts.push(first + batch.faces().len() as u32);
    }
    let shaders = Vec::from_iter(draw_mesh.batches.iter().map(|batch| Shader::new(batch, materials)));
    let drawn = Drawn { fine, draw_mesh, projected: &projected, firsts, shaders, lighting };
    let pixels = vectorized(
        #[inline(always)]
        || drawn.shaded(&buffer),
    );
    let mut picture = Picture { size_px: camera.size_px, pixels };
    drawn.add_glass(&mut picture, materials, &buffer);
    picture
}

/// The faces in a [`SampleBuffer`], with all that shading them takes.
struct Drawn<'a> {
    fine: RasterCamera,
    draw_mesh: &'a DrawMesh,
    /// This field and the next two have an entry for each batch. Faces are numbered from 1 through all batches, and
    /// `firsts` has each batch's first number.
    projected: &'a [Vec<Vec3>],
    firsts: Vec<u32>,
    shaders: Vec<Shader<'a>>,
    lighting: Lighting,
}

impl Drawn<'_> {
    #[inline(always)]
    fn shaded(&self, buffer: &SampleBuffer) -> Vec<Vec4> {
        // For each coverage mask of a pixel: the centroid of its samples, and their share of the pixel.
        let centroids: [_; 16] = std::array::from_fn(|lanes| {
            let mask = Vec4::from_array(std::array::from_fn(|lane| (lanes >> lane & 1) as f32));
            (Vec2::new(mask.dot(SAMPLE_X), mask.dot(SAMPLE_Y)) / mask.element_sum(), mask.element_sum() / 4.0)
        });
        let width_px = self.fine.size_px[0] / 2;
        let mut slot = 0;
        let mut pixels = vec![Vec4::ZERO; buffer.pixels.len()];
        let mut queue = LightQueue::new(&self.lighting, &mut pixels);
        for (y, row) in buffer.pixels.chunks(width_px).enumerate() {
            for (x, samples) in row.iter().enumerate() {
                let faces = samples.faces();
                let mut left = faces.cmpne(UVec4::ZERO).bitmask();
                // As on a GPU, a face is shaded once for each pixel, at the centroid of the samples that it covers.
                while left != 0 {
                    let number = faces.to_array()[left.trailing_zeros() as usize % 4];
                    let face_mask = faces.cmpeq(UVec4::splat(number)).bitmask();
                    left &= !face_mask;
                    if !(self.firsts[slot]..self.firsts[slot + 1]).contains(&number) {
                        slot = self.firsts.partition_point(|&first| first <= number) - 1;
                    }
                    let (centroid, share) = centroids[face_mask as usize % 16];
                    let corner = Vec2::new(x as f32, y as f32) * 2.0;
                    queue.push(
                        self.sample(slot, number - self.firsts[slot], corner, centroid),
                        y * width_px + x,
                        share,
                    );
                }
            }
        }
        queue.flush();
        pixels
    }

    /// A face's material at `offset` from a pixel's `corner`. Both are measured in samples.
    #[inline(always)]
    fn sample(&self, slot: usize, face: u32, corner: Vec2, offset: Vec2) -> MaterialSample {
        let (batch, projected) = (&self.draw_mesh.batches[slot], &self.projected[slot]);
        let [a, b, c] = batch.faces()[face as usize];
        let corners = [projected[a as usize], projected[b as usize], projected[c as usize]];
        let fragment = Fragment::on(batch, face, self.fine.weights(corners, corner + offset));
        self.shaders[slot].sample(&fragment, footprint(corners, 1.0 - offset))
    }

    /// Blends the transparent faces over a picture whose solid faces are in `buffer`. The layers at a sample are
    /// averaged by opacity, so that the result does not depend on the order of the faces.
    fn add_glass(&self, picture: &mut Picture, materials: &MaterialSet, buffer: &SampleBuffer) {
        let batches = self.draw_mesh.batches.iter().zip(self.projected).zip(&self.shaders);
        let blended = Vec::from_iter(batches.filter(|((batch, _), _)| materials.material(batch.material).is_blended()));
        if blended.is_empty() {
            return;
        }
        // For each sample: the sum of colour times opacity, with the sum of opacities in `w`, and the share of light
        // that passes all layers.
        let (mut sums, mut throughs) = (vec![Vec4::ZERO; buffer.pixels.len() * 4], vec![1.0; buffer.pixels.len() * 4]);
        let mut queue = LightQueue::new(&self.lighting, &mut sums);
        for ((batch, projected), shader) in blended {
            let of_batch = Opacity::new(batch, materials);
            self.fine.scan(batch, projected, materials.material(batch.material).double_sided, |fragment| {
                let is_in_front = fragment.depth < buffer.depth(fragment.pixel);
                let opacity = if is_in_front { of_batch.at(&fragment) } else { 0.0 };
                if opacity > 0.004 {
                    let corners = fragment.face.map(|vertex| projected[vertex as usize]);
                    queue.push(shader.sample(&fragment, footprint(corners, Vec2::ZERO)), fragment.pixel, opacity);
                    throughs[fragment.pixel] *= 1.0 - opacity;
                }
            });
        }
        queue.flush();
        let two_rows = self.fine.size_px[0] * 2;
        let layers = sums.chunks_exact(two_rows).flat_map(quads).zip(throughs.chunks_exact(two_rows).flat_map(quads));
        for (pixel, (sums, throughs)) in picture.pixels.iter_mut().zip(layers).filter(|entry| entry.1.1 != [1.0; 4]) {
            let over = |(sum, through): (Vec4, f32)| *pixel * through + sum * ((1.0 - through) / sum.w.max(1e-6));
            *pixel = sums.into_iter().zip(throughs).map(over).sum::<Vec4>() / 4.0;
        }
    }
}

/// A face's footprint, from coordinates in samples. A pixel is two samples wide and high.
#[inline(always)]
fn footprint([a, b, c]: [Vec3; 3], to_center: Vec2) -> Footprint {
    Footprint::on_screen([(b - a).xy() / 2.0, (c - a).xy() / 2.0], to_center / 2.0)
}

/// The share of each pixel that the faces cover once `flatten` has projected them onto the ground. `light` is the
/// light's position.
pub(crate) fn shadow(
    camera: &RasterCamera,
    draw_mesh: &DrawMesh,
    materials: &MaterialSet,
    light: Vec3,
    flatten: impl Fn(Vec3) -> Vec3,
) -> Vec<f32> {
    let fine = camera.supersampled();
    let mut is_covered = vec![false; fine.size_px[0] * fine.size_px[1]];
    let impostor = DrawnImpostor::of(draw_mesh, materials);
    if let Some(impostor) = &impostor {
        impostor.draw_facing(light, &fine, &flatten, 2.0, |pixel, _| is_covered[pixel] = true);
    }
    for batch in draw_mesh.batches.iter().filter(|_| impostor.is_none()) {
        let mut laid = lodscope_asset::draw_mesh::DrawBatch::new(batch.material, batch.topology);
        laid.positions = batch.positions.iter().map(|&point| flatten(point)).collect();
        let opacity = Opacity::new(batch, materials);
        fine.scan(batch, &fine.project(&laid), true, |fragment| {
            is_covered[fragment.pixel] = is_covered[fragment.pixel] || opacity.is_solid(&fragment);
        });
    }
    let quads = is_covered.chunks_exact(fine.size_px[0] * 2).flat_map(quads);
    quads.map(|quad| quad.into_iter().map(f32::from).sum::<f32>() / 4.0).collect()
}
