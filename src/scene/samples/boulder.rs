//! A rough stone, to stand beside the hydrant in the sample scene.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::Invalid;

use super::noise;

const AROUND: u32 = 96;
const RINGS: u32 = 48;

pub fn boulder() -> Result<Asset, Invalid> {
    let point = |index: u32| {
        let turn = f64::from(index % AROUND) / f64::from(AROUND) * TAU;
        let climb = f64::from(index / AROUND) / f64::from(RINGS) * PI;
        let direction = (dvec3(turn.sin() * climb.sin(), -climb.cos(), turn.cos() * climb.sin()) * 1e6).round() / 1e6;
        direction * (0.5 + 0.7 * noise(direction * 1.3 + 5.0, 4)) * dvec3(1.2, 0.75, 1.0) + DVec3::Y * 0.4
    };
    let points: Vec<_> = (0..AROUND * (RINGS + 1)).map(point).collect();
    let color =
        |point: &DVec3| dvec3(0.2, 0.19, 0.18).lerp(dvec3(0.5, 0.46, 0.4), noise(point * 1.5, 2)).as_vec3().to_array();
    let streams = vec![
        Stream::new(Semantic::Position, Array::from_rows(points.iter().map(|point| point.as_vec3().to_array()))),
        Stream::new(Semantic::Color(0), Array::from_rows(points.iter().map(color))),
    ];
    let quad = |a: u32| {
        let b = a / AROUND * AROUND + (a + 1) % AROUND;
        [(a >= AROUND).then_some([a, b, b + AROUND]), (a < AROUND * (RINGS - 1)).then_some([a, b + AROUND, a + AROUND])]
    };
    let indices = (0..AROUND * RINGS).flat_map(quad).flatten().flatten().collect();
    let mut builder = AssetBuilder::default();
    builder.add_object("Boulder", DVec3::ZERO, vec![Primitive::new(Topology::Triangles, indices, streams, None)?]);
    builder.finish()
}
