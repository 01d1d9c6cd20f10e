//! The typical distance between two surfaces, from samples spread evenly over both.

use glam::DVec3;
use rayon::prelude::*;

use super::CHUNK;
use crate::geometry::TriangleTree;

const SAMPLES_PER_SURFACE: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistics {
    pub mean: f64,
    pub rms: f64,
    pub p99: f64,
}

/// Both surfaces must have at least one face.
pub fn statistics(a: &TriangleTree, b: &TriangleTree) -> Statistics {
    let mut distances = [sampled_distances(a, b), sampled_distances(b, a)].concat();
    let count = distances.len() as f64;
    let mean = distances.iter().sum::<f64>() / count;
    let rms = (distances.iter().map(|distance| distance * distance).sum::<f64>() / count).sqrt();
    let p99 = *distances.select_nth_unstable_by((count * 0.99) as usize, f64::total_cmp).1;
    Statistics { mean, rms, p99 }
}

fn sampled_distances(from: &TriangleTree, to: &TriangleTree) -> Vec<f64> {
    let running_total = |total: &mut f64, area| {
        *total += area;
        Some(*total)
    };
    let areas: Vec<f64> = from.surface().triangles().map(|triangle| triangle.area()).scan(0.0, running_total).collect();
    let area_per_sample = areas[areas.len() - 1] / SAMPLES_PER_SURFACE as f64;

    let mut distances = vec![0.0; SAMPLES_PER_SURFACE];
    distances.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, distances)| {
        let mut hint = 0;
        for (distance, sample) in distances.iter_mut().zip(chunk * CHUNK..) {
            let face = areas.partition_point(|&area| area < (sample as f64 + 0.5) * area_per_sample);
            let near = to.nearest(from.triangle(face as u32).at(even_weights(sample)), hint);
            (*distance, hint) = (near.distance, near.face);
        }
    });
    distances
}

/// Roberts's R2 low-discrepancy sequence, folded into a triangle.
fn even_weights(sample: usize) -> DVec3 {
    let [v, w] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2].map(|step| (0.5 + step * sample as f64).fract());
    let (v, w) = if v + w > 1.0 { (1.0 - v, 1.0 - w) } else { (v, w) };
    DVec3::new(1.0 - v - w, v, w)
}
