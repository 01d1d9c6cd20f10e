//! How far a simplified piece's textures and colours have moved, as a length. A flat floor loses no shape, but can
//! lose its pattern. Unlike the surface error, this is an estimate from samples.

use glam::{DVec3, Vec2, Vec3};
use lodscope_base::geometry::{Bvh, Triangle};
use lodscope_measure::SubTriangle;

use super::merged::MergedMesh;

const SAMPLES: usize = 1024;
/// The quantile of the UV slides that is reported. The worst are ignored: beside a seam, the nearest point may be on
/// another UV island.
const SLIDE_RANK: f64 = 0.9;

fn blend(merged: &MergedMesh, face: [u32; 3], weights: DVec3) -> (Vec3, Vec2) {
    let [(a, u), (b, v), (c, w)] = [0, 1, 2].map(|at| (merged.attributes[face[at] as usize], weights[at] as f32));
    (a.color * u + b.color * v + c.color * w, a.uv * u + b.uv * v + c.uv * w)
}

/// The drift of the simplified surface `made`, which replaces the part `assignment` of `source`. `faces` are the faces
/// of `made`, indexing the merged mesh's vertices.
pub(crate) fn drift(
    merged: &MergedMesh,
    source: &Bvh,
    assignment: &[SubTriangle],
    (made, faces): (&Bvh, &[[u32; 3]]),
) -> f64 {
    if !merged.has_pattern() {
        return 0.0;
    }
    let mut slides = Vec::new();
    let mut color_errors = Vec::new();
    let mut hint = 0;
    for sub_triangle in assignment.iter().step_by(assignment.len().div_ceil(SAMPLES).max(1)) {
        let &SubTriangle::Face(number) = sub_triangle else { continue };
        let face = merged.faces[number as usize];
        let triangle = source.triangle(number);
        hint = made.nearest(triangle.centroid(), hint).face;
        let stand_in = faces[hint as usize];
        let coarse = made.triangle(hint);
        if merged.primitive_of(stand_in[0]) != merged.primitive_of(face[0]) {
            continue;
        }
        let (color, uv) = blend(merged, face, DVec3::splat(1.0 / 3.0));
        let (new_color, new_uv) = blend(merged, stand_in, coarse.closest_weights(triangle.centroid()));
        // A visible change cannot be larger than the coarse face that it is on.
        let size = (2.0 * coarse.area()).sqrt();
        let uv_area = Triangle(face.map(|vertex| merged.attributes[vertex as usize].uv.as_dvec2().extend(0.0))).area();
        let units_per_uv = if uv_area > 0.0 { (triangle.area() / uv_area).sqrt() } else { 0.0 };
        slides.push((f64::from(uv.distance(new_uv)) * units_per_uv).min(size));
        // A faint change is seen only when it is wide.
        color_errors.push(f64::from((color - new_color).abs().max_element()) * size);
    }
    slides.sort_by(f64::total_cmp);
    let slide = slides.get((slides.len() as f64 * SLIDE_RANK) as usize).copied().unwrap_or(0.0);
    // The fourth-power mean, as in the appearance error, so that a thin stripe counts.
    let color_error = (color_errors.iter().map(|color_error| color_error.powi(4)).sum::<f64>()
        / color_errors.len().max(1) as f64)
        .sqrt()
        .sqrt();
    slide.max(color_error)
}
