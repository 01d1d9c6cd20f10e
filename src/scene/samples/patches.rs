//! Builds a textured prop from parametric patches, each with its own island in one atlas.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec2, DVec3, UVec2};
use image::RgbImage;
use lodscope_asset::{Array, Component, Encoding, Primitive, Semantic, Stream, Topology};
use lodscope_base::error::Invalid;

const ATLAS_PX: u32 = 1024;
/// The padding around each island, so that mipmaps do not bleed its neighbours into it.
const GUTTER_PX: u32 = 4;
const PX_PER_METRE: f64 = 520.0;

/// Gives the sRGB colour of a point, from its position and its parameters on the patch.
pub(crate) type Paint = fn(DVec3, DVec2) -> DVec3;

#[derive(Clone, Copy)]
pub(crate) struct PatchMaterial {
    pub material: usize,
    pub paint: Paint,
}

#[derive(Default)]
struct PatchGeometry {
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    indices: Vec<u32>,
}

pub(crate) struct Patches {
    materials: Vec<PatchGeometry>,
    atlas: RgbImage,
    /// Rows of islands: where the next one goes, and the row's height.
    shelves: Vec<(UVec2, u32)>,
}

impl Patches {
    pub(crate) fn new(materials: usize) -> Self {
        let atlas = RgbImage::from_pixel(ATLAS_PX, ATLAS_PX, image::Rgb([150, 60, 45]));
        Self { materials: (0..materials).map(|_| PatchGeometry::default()).collect(), atlas, shelves: Vec::new() }
    }

    /// Adds a surface of revolution about Y. `profile` maps the angle and a parameter from 0 to 1 to a radius and a
    /// height.
    pub(crate) fn lathe(
        &mut self,
        at: &[DAffine3],
        finish: PatchMaterial,
        steps: [u32; 2],
        profile: impl Fn(f64, f64) -> [f64; 2],
    ) {
        self.patch(at, finish, steps, |on| {
            // Wrap the angle, so that both sides of the seam get exactly the same point.
            let angle = on.x.rem_euclid(1.0) * TAU;
            let [radius, height] = profile(angle, on.y);
            DVec3::new(-radius * angle.sin(), height, -radius * angle.cos())
        });
    }

    /// Adds a patch once for each transform. The copies share one island.
    pub(crate) fn patch(
        &mut self,
        at: &[DAffine3],
        finish: PatchMaterial,
        steps: [u32; 2],
        shape: impl Fn(DVec2) -> DVec3,
    ) {
        let [corner, size] = self.paint_island(|on| at[0].transform_point3(shape(on)), finish.paint);
        let geometry = &mut self.materials[finish.material];
        let [columns, rows] = steps;
        for transform in at {
            let first = geometry.positions.len() as u32;
            for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
                let on = UVec2::new(column, row).as_dvec2() / UVec2::from(steps).as_dvec2();
                // Take the tangents slightly inside the patch, since a pole has none across it.
                let inside = on.with_y(on.y.clamp(1e-3, 1.0 - 1e-3));
                let [across, along] =
                    [DVec2::X, DVec2::Y].map(|axis| shape(inside + axis * 1e-4) - shape(inside - axis * 1e-4));
                let rounded = (transform.transform_point3(shape(on)) * 1e6).round() / 1e6;
                geometry.positions.push(rounded.as_vec3().into());
                geometry.normals.push(transform.transform_vector3(across.cross(along)).normalize().as_vec3().into());
                geometry.uvs.push(((corner + on * size) / f64::from(ATLAS_PX)).as_vec2().into());
            }
            for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                let [a, b] = [row, row + 1].map(|row| first + row * (columns + 1) + column);
                for face in [[a, a + 1, b + 1], [a, b + 1, b]] {
                    let [p, q, r] = face.map(|vertex| geometry.positions[vertex as usize]);
                    if p != q && q != r && r != p {
                        geometry.indices.extend(face);
                    }
                }
            }
        }
    }

    /// Allocates and paints an island. Returns its corner and size, in pixels.
    fn paint_island(&mut self, shape: impl Fn(DVec2) -> DVec3, paint: Paint) -> [DVec2; 2] {
        let length = |on: fn(f64) -> DVec2| {
            (0..16).map(|i| [i, i + 1].map(|i| shape(on(f64::from(i) / 16.0)))).map(|[a, b]| a.distance(b)).sum()
        };
        let metres = DVec2::new(length(|t| DVec2::new(t, 0.5)), length(|t| DVec2::new(0.5, t)));
        let size = (metres * PX_PER_METRE).ceil().max(DVec2::splat(4.0));
        let padded = size.as_uvec2() + 2 * GUTTER_PX;
        let fits = |&(next, height): &(UVec2, u32)| {
            next.x + padded.x <= ATLAS_PX && (padded.y..=padded.y * 2).contains(&height)
        };
        let shelf = self.shelves.iter().position(fits).unwrap_or_else(|| {
            let top = self.shelves.last().map_or(0, |(next, height)| next.y + height);
            self.shelves.push((UVec2::new(0, top), padded.y));
            self.shelves.len() - 1
        });
        let start = self.shelves[shelf].0;
        self.shelves[shelf].0.x += padded.x;
        for pixel in (0..padded.y).flat_map(|y| (0..padded.x).map(move |x| UVec2::new(x, y))) {
            let on = ((pixel.as_dvec2() + 0.5 - f64::from(GUTTER_PX)) / size).clamp(DVec2::ZERO, DVec2::ONE);
            let color = (paint(shape(on), on) * 255.0).to_array().map(|channel| channel as u8);
            self.atlas.put_pixel(start.x + pixel.x, start.y + pixel.y, image::Rgb(color));
        }
        [(start + GUTTER_PX).as_dvec2(), size]
    }

    /// A primitive for each material, and the atlas.
    pub(crate) fn finish(self) -> Result<(Vec<Primitive>, RgbImage), Invalid> {
        let primitive = |(material, geometry): (usize, PatchGeometry)| {
            let uvs = Array {
                encoding: Encoding { component: Component::U16, normalized: true },
                ..Array::from_rows(geometry.uvs)
            };
            let streams = vec![
                Stream::new(Semantic::Position, Array::from_rows(geometry.positions)),
                Stream::new(Semantic::Normal, Array::from_rows(geometry.normals)),
                Stream::new(Semantic::Uv(0), uvs),
            ];
            Ok(Primitive::new(Topology::Triangles, geometry.indices, streams, Some(material))?.optimized())
        };
        Ok((self.materials.into_iter().enumerate().map(primitive).collect::<Result<_, _>>()?, self.atlas))
    }
}
