//! A square of hills with vertex colours, for trying the border lock.

use glam::{DVec3, dvec3};

use super::{noise, smoothstep};
use crate::asset::{Array, Asset, Primitive, Semantic, Stream, Topology};
use crate::error::Invalid;
use crate::formats::Draft;

const CELLS: u32 = 40;
const SIDE_M: f64 = 32.0;

fn ground(x: f64, z: f64) -> DVec3 {
    dvec3(x, (noise(dvec3(x, 0.0, z) / 11.0, 3).powi(2) * 12_000.0).round() / 1000.0, z)
}

pub fn tile() -> Result<Asset, Invalid> {
    let along = |step: u32| (f64::from(step) / f64::from(CELLS) - 0.5) * SIDE_M;
    let points: Vec<_> =
        (0..=CELLS).flat_map(|row| (0..=CELLS).map(move |column| ground(along(column), along(row)))).collect();
    let color = |point: &DVec3| dvec3(0.1, 0.24, 0.06).lerp(dvec3(0.42, 0.36, 0.28), smoothstep(2.5, 6.0, point.y));
    let streams = vec![
        Stream::new(Semantic::Position, Array::from_rows(points.iter().map(|point| point.as_vec3().to_array()))),
        Stream::new(Semantic::Color(0), Array::from_rows(points.iter().map(|point| color(point).as_vec3().to_array()))),
    ];
    let corners = (0..CELLS).flat_map(|row| (0..CELLS).map(move |column| row * (CELLS + 1) + column));
    let indices = corners.flat_map(|a| [a, a + CELLS + 1, a + CELLS + 2, a, a + CELLS + 2, a + 1]).collect();
    let mut draft = Draft::default();
    draft.add_object("Tile", DVec3::ZERO, vec![Primitive::new(Topology::Triangles, indices, streams, None)?]);
    draft.finish()
}
