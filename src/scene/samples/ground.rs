//! Squares of ground with vertex colours: a small one for trying the border lock, and a large one for tiles.

use glam::{DVec3, dvec3};
use lodscope_asset::{Array, Asset, AssetBuilder, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::Invalid;

use super::{noise, smoothstep};

const TERRAIN_SIDE_M: f64 = 480.0;

pub fn tile() -> Result<Asset, Invalid> {
    let height = |x: f64, z: f64| (noise(dvec3(x, 0.0, z) / 11.0, 3).powi(2) * 12_000.0).round() / 1000.0;
    let color = |point: &DVec3| dvec3(0.1, 0.24, 0.06).lerp(dvec3(0.42, 0.36, 0.28), smoothstep(2.5, 6.0, point.y));
    let points = grid(40, 32.0, height);
    square("Tile", 40, &points, [(Semantic::Color(0), points.iter().map(color).collect())])
}

/// Ridged mountains round a lake, on a grid of `cells` by `cells` quads.
pub fn terrain(cells: u32) -> Result<Asset, Invalid> {
    let height = |x: f64, z: f64| {
        let place = dvec3(x + 900.0, 0.0, z + 400.0);
        let ridge = |size: f64| 1.0 - (2.0 * noise(place / size, 2) - 1.0).hypot(0.12);
        let ranges = smoothstep(0.2, 0.62, noise(place / 190.0, 2));
        (ranges * (70.0 * ridge(110.0).powi(2) + 10.0 * ridge(37.0)) + 16.0 * noise(place / 60.0, 4)).max(14.0)
    };
    let points = grid(cells, TERRAIN_SIDE_M, height);
    let normal = |&DVec3 { x, z, .. }: &DVec3| {
        dvec3(height(x - 0.5, z) - height(x + 0.5, z), 1.0, height(x, z - 0.5) - height(x, z + 0.5)).normalize()
    };
    let normals: Vec<_> = points.iter().map(normal).collect();
    let color = |(point, normal): (&DVec3, &DVec3)| {
        let grass = dvec3(0.07, 0.17, 0.04).lerp(dvec3(0.2, 0.26, 0.08), noise(point / 45.0, 2));
        let land = grass.lerp(dvec3(0.26, 0.23, 0.2), smoothstep(0.9, 0.7, normal.y));
        let snowy = land.lerp(DVec3::splat(0.85), smoothstep(52.0, 68.0, point.y));
        dvec3(0.05, 0.14, 0.24).lerp(snowy, smoothstep(14.0, 15.5, point.y))
    };
    let colors = points.iter().zip(&normals).map(color).collect();
    square("Terrain", cells, &points, [(Semantic::Normal, normals), (Semantic::Color(0), colors)])
}

fn grid(cells: u32, side_m: f64, height: impl Fn(f64, f64) -> f64) -> Vec<DVec3> {
    let along = |step: u32| (f64::from(step) / f64::from(cells) - 0.5) * side_m;
    let places = (0..=cells).flat_map(|row| (0..=cells).map(move |column| [column, row]));
    places.map(|place| place.map(along)).map(|[x, z]| dvec3(x, height(x, z), z)).collect()
}

fn square(
    name: &str,
    cells: u32,
    points: &[DVec3],
    others: impl IntoIterator<Item = (Semantic, Vec<DVec3>)>,
) -> Result<Asset, Invalid> {
    let stream = |(semantic, rows): (Semantic, Vec<DVec3>)| {
        Stream::new(semantic, Array::from_rows(rows.iter().map(|row| row.as_vec3().to_array())))
    };
    let streams = [(Semantic::Position, points.to_vec())].into_iter().chain(others).map(stream).collect();
    let corners = (0..cells).flat_map(|row| (0..cells).map(move |column| row * (cells + 1) + column));
    let indices = corners.flat_map(|a| [a, a + cells + 1, a + cells + 2, a, a + cells + 2, a + 1]).collect();
    let mut builder = AssetBuilder::default();
    builder.add_object(name, DVec3::ZERO, vec![Primitive::new(Topology::Triangles, indices, streams, None)?]);
    builder.finish()
}
