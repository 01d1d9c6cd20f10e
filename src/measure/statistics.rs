//! The typical distance between two surfaces, from samples spread evenly over both.

use glam::DVec3;
use lodscope_base::geometry::Bvh;
use rayon::prelude::*;

use super::CHUNK;

const SAMPLES_PER_SURFACE: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistics {
    pub mean: f64,
    pub rms: f64,
    pub p99: f64,
}

/// Statistics of the two-way distance. Both surfaces must have at least one face.
pub fn statistics(a: &Bvh, b: &Bvh) -> Statistics {
    let mut distances = [(a, b), (b, a)].map(|(from, to)| distances(from, to, SAMPLES_PER_SURFACE)).concat();
    let count = distances.len() as f64;
    let mean = distances.iter().sum::<f64>() / count;
    let rms = (distances.iter().map(|distance| distance * distance).sum::<f64>() / count).sqrt();
    let p99 = *distances.select_nth_unstable_by((count * 0.99) as usize, f64::total_cmp).1;
    Statistics { mean, rms, p99 }
}

/// The distances to `to` of `count` points, spread evenly over `from` by area.
pub(super) fn distances(from: &Bvh, to: &Bvh, count: usize) -> Vec<f64> {
    let running_total = |total: &mut f64, area| {
        *total += area;
        Some(*total)
    };
    let areas: Vec<f64> = from.surface().triangles().map(|triangle| triangle.area()).scan(0.0, running_total).collect();
    let area_per_sample = areas[areas.len() - 1] / count as f64;
    let chunk = |first: usize| {
        let mut hint = 0;
        let areas = &areas;
        (first..count.min(first + CHUNK)).map(move |sample| {
            let face = areas.partition_point(|&area| area < (sample as f64 + 0.5) * area_per_sample) as u32;
            let weights = even_weights(sample);
            let point = from.triangle(face).at(weights);
            let nearest = to.nearest(point, hint);
            hint = nearest.face;
            nearest.distance
        })
    };
    (0..count).into_par_iter().step_by(CHUNK).flat_map_iter(chunk).collect()
}

/// Roberts's R2 low-discrepancy sequence, folded into a triangle.
pub fn even_weights(sample: usize) -> DVec3 {
    let [v, w] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2].map(|step| (0.5 + step * sample as f64).fract());
    let (v, w) = if v + w > 1.0 { (1.0 - v, 1.0 - w) } else { (v, w) };
    DVec3::new(1.0 - v - w, v, w)
}
