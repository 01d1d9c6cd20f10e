//! Lit and textured pictures, with four samples to a pixel.

use glam::{Vec2, Vec3, Vec3Swizzles, Vec4};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};

use super::lighting::Lighting;
use super::{DrawnImpostor, Fragment, RasterCamera};

const SAMPLE_PLACES: [Vec2; 4] = [Vec2::new(0.5, 0.5), Vec2::new(1.5, 0.5), Vec2::new(0.5, 1.5), Vec2::new(1.5, 1.5)];

/// What is blended but at least this opaque is drawn as solid, so that leaves hide each other.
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
    /// Half as wide and half as high.
    pub(crate) fn halved(&self) -> Self {
        let quads = self.pixels.chunks_exact(self.size_px[0] * 2).flat_map(quads);
        Self {
            size_px: self.size_px.map(|side| side / 2),
            pixels: quads.map(|[a, b, c, d]| (a + b + c + d) * 0.25).collect(),
        }
    }
}

pub fn picture(camera: &RasterCamera, draw_mesh: &DrawMesh, materials: &MaterialSet) -> Picture {
    let fine = camera.of_samples();
    let lighting = Lighting::new(camera.view_from_asset);
    if let Some(impostor) = DrawnImpostor::of(draw_mesh, materials) {
        let mut pixels = vec![Vec4::ZERO; fine.size_px[0] * fine.size_px[1]];
        impostor.draw(&fine, 2.0, |pixel, sample| pixels[pixel] = lighting.lit(sample).extend(1.0));
        return Picture { size_px: fine.size_px, pixels }.halved();
    }
    let projected: Vec<_> = draw_mesh.batches.iter().map(|batch| fine.project(batch)).collect();
    // Faces are numbered from 1, through all batches.
    let mut seen = vec![0u32; fine.size_px[0] * fine.size_px[1]];
    let mut depths = vec![f32::MAX; fine.size_px[0] * fine.size_px[1]];
    let mut firsts = vec![1];
    for (batch, projected) in draw_mesh.batches.iter().zip(&projected) {
        let first = firsts[firsts.len() - 1];
        let material = materials.material(batch.material);
        fine.scan(batch, projected, material.double_sided, |fragment| {
            let is_solid = || match material.is_blended() {
                true => fragment.opacity(batch, material, materials) >= DENSE,
                false => fragment.is_solid(batch, material, materials),
            };
            if fragment.depth < depths[fragment.pixel] && is_solid() {
                seen[fragment.pixel] = first + fragment.index;
                depths[fragment.pixel] = fragment.depth;
            }
        });
        firsts.push(first + batch.faces().len() as u32);
    }
    let shade = |number: u32, place: Vec2| {
        let slot = firsts.partition_point(|&first| first <= number) - 1;
        let batch = &draw_mesh.batches[slot];
        let index = number - firsts[slot];
        let face = batch.faces()[index as usize];
        let projected = &projected[slot];
        let [a, b, c] = [projected[face[0] as usize], projected[face[1] as usize], projected[face[2] as usize]];
        let fragment = Fragment::on(batch, index, fine.weights([a, b, c], place));
        lighting.color(&fragment, batch, materials, (b - a).xy().perp_dot((c - a).xy()) / 4.0).extend(1.0)
    };
    let mut pixels = vec![Vec4::ZERO; camera.size_px[0] * camera.size_px[1]];
    for (y, (rows, pixels)) in
        seen.chunks_exact(fine.size_px[0] * 2).zip(pixels.chunks_mut(camera.size_px[0])).enumerate()
    {
        for (x, (quad, pixel)) in quads(rows).zip(pixels).enumerate().filter(|(_, (quad, _))| *quad != [0; 4]) {
            // As on a GPU, a face is shaded once for all its samples of a pixel, in their middle.
            for sample in (0..4).filter(|&sample| quad[sample] != 0 && !quad[..sample].contains(&quad[sample])) {
                let own = (sample..4).filter(|&other| quad[other] == quad[sample]);
                let sum: Vec3 = own.map(|other| SAMPLE_PLACES[other].extend(1.0)).sum();
                *pixel += shade(quad[sample], Vec2::new(x as f32, y as f32) * 2.0 + sum.xy() / sum.z) * (sum.z * 0.25);
            }
        }
    }
    let mut picture = Picture { size_px: camera.size_px, pixels };
    add_glass(&mut picture, &fine, draw_mesh, materials, &projected, &depths);
    picture
}

/// Lays what is blended over a picture, whose samples have `depths`. The layers at a sample are averaged by their
/// opacity, so that the result does not depend on the order of the faces.
fn add_glass(
    picture: &mut Picture,
    fine: &RasterCamera,
    draw_mesh: &DrawMesh,
    materials: &MaterialSet,
    projected: &[Vec<Vec3>],
    depths: &[f32],
) {
    let lighting = Lighting::new(fine.view_from_asset);
    // The sum of the colours times their opacities, with that of the opacities, and the share that shows through all.
    let mut layers = Vec::new();
    for (batch, projected) in draw_mesh.batches.iter().zip(projected) {
        let material = materials.material(batch.material);
        if !material.is_blended() {
            continue;
        }
        layers.resize(depths.len(), (Vec4::ZERO, 1.0));
        fine.scan(batch, projected, material.double_sided, |fragment| {
            let is_in_front = fragment.depth < depths[fragment.pixel];
            let opacity = if is_in_front { fragment.opacity(batch, material, materials) } else { 0.0 };
            if opacity > 0.004 {
                let [a, b, c] = fragment.face.map(|vertex| projected[vertex as usize].xy());
                let color = lighting.color(&fragment, batch, materials, (b - a).perp_dot(c - a) / 4.0);
                let (sum, through) = &mut layers[fragment.pixel];
                *sum += color.extend(1.0) * opacity;
                *through *= 1.0 - opacity;
            }
        });
    }
    for (pixel, quad) in picture.pixels.iter_mut().zip(layers.chunks_exact(fine.size_px[0] * 2).flat_map(quads)) {
        let over = |(sum, through): (Vec4, f32)| *pixel * through + sum * ((1.0 - through) / sum.w.max(1e-6));
        *pixel = quad.into_iter().map(over).sum::<Vec4>() / 4.0;
    }
}

/// The share of each pixel that the faces cover once `flatten` has laid them on the ground. `light` is where
/// the light is.
pub(crate) fn shadow(
    camera: &RasterCamera,
    draw_mesh: &DrawMesh,
    materials: &MaterialSet,
    light: Vec3,
    flatten: impl Fn(Vec3) -> Vec3,
) -> Vec<f32> {
    let fine = camera.of_samples();
    let mut is_covered = vec![false; fine.size_px[0] * fine.size_px[1]];
    let impostor = DrawnImpostor::of(draw_mesh, materials);
    if let Some(impostor) = &impostor {
        impostor.draw_facing(light, &fine, &flatten, 2.0, |pixel, _| is_covered[pixel] = true);
    }
    for batch in draw_mesh.batches.iter().filter(|_| impostor.is_none()) {
        let mut laid = lodscope_asset::draw_mesh::DrawBatch::new(batch.material, batch.topology);
        laid.positions = batch.positions.iter().map(|&point| flatten(point)).collect();
        fine.scan(batch, &fine.project(&laid), true, |fragment| {
            is_covered[fragment.pixel] =
                is_covered[fragment.pixel] || fragment.is_solid(batch, materials.material(batch.material), materials);
        });
    }
    let quads = is_covered.chunks_exact(fine.size_px[0] * 2).flat_map(quads);
    quads.map(|quad| quad.into_iter().map(f32::from).sum::<f32>() / 4.0).collect()
}
