//! A level coloured by its distance from the source, with the visible parts of the source that it has lost.

use glam::{DVec3, Vec2};
use lodscope_asset::Topology;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh};
use lodscope_base::geometry::{Bvh, Surface, Triangle};
use lodscope_measure::Visibility;
use rayon::prelude::*;

/// Faces are subdivided into about this many triangles, because a level's errors lie between its vertices.
const PIECES: f64 = 100_000.0;
const MOST_CUTS: usize = 48;
/// The source is drawn only where its distance from the level is at least this share of the worst error.
const LOST: f32 = 0.5;

/// The first UV of each vertex is its distance as a share of `worst`.
pub fn heat_map(source: &Bvh, visibility: &Visibility, level: &Bvh, worst: f64, origin: DVec3) -> DrawMesh {
    let faces = source.surface().faces.iter().zip(visibility.faces());
    let seen: Vec<_> = faces.filter(|face| face.1.is_seen()).map(|face| *face.0).collect();
    let sides = [(level.surface(), &level.surface().faces, source, 0.0), (source.surface(), &seen, level, LOST)];
    let batches = sides.map(|(from, faces, to, least)| {
        let spacing = (2.0 * from.area() / PIECES).sqrt();
        let pieces = |faces: &[[u32; 3]]| pieces(from, faces, spacing, to);
        let mut batch = DrawBatch::new(None, Topology::Triangles);
        for (points, faces) in faces.par_chunks(1024).map(pieces).collect::<Vec<_>>() {
            let first = batch.positions.len() as u32;
            let share = |point: u32| (points[point as usize].1 / worst.max(1e-30)) as f32;
            let shown: Vec<_> =
                faces.into_iter().filter(|face| face.iter().any(|&point| share(point) >= least)).collect();
            if !shown.is_empty() {
                batch.indices.extend(shown.as_flattened().iter().map(|point| first + point));
                batch.positions.extend(points.iter().map(|point| (point.0 - origin).as_vec3()));
                batch.uvs[0].extend((0..points.len() as u32).map(|point| Vec2::splat(share(point))));
            }
        }
        batch
    });
    DrawMesh { batches: batches.into_iter().filter(|batch| !batch.indices.is_empty()).collect() }
}

/// Subdivides `faces`. Returns the points, each with its distance from `to`, and the new faces.
fn pieces(from: &Surface, faces: &[[u32; 3]], spacing: f64, to: &Bvh) -> (Vec<(DVec3, f64)>, Vec<[u32; 3]>) {
    let mut points = Vec::new();
    let mut pieces = Vec::new();
    let mut hint = 0;
    for face in faces {
        let triangle = Triangle(face.map(|point| from.points[point as usize]));
        // A rope has next to no area, and still needs colours all along.
        let longest =
            (0..3).map(|corner| triangle.0[corner].distance(triangle.0[(corner + 1) % 3])).fold(0.0, f64::max);
        let cuts =
            ((2.0 * triangle.area()).sqrt().max(longest / 8.0) / spacing).round().clamp(1.0, MOST_CUTS as f64).max(1.0)
                as u32;
        for row in 0..=cuts {
            let first = points.len() as u32;
            for column in 0..=row {
                let point = triangle
                    .at(DVec3::new((cuts - row).into(), (row - column).into(), column.into()) / f64::from(cuts));
                let nearest = to.near_enough(point, hint, 0.0);
                hint = nearest.face;
                points.push((point, nearest.distance));
            }
            for (here, above) in (0..row).map(|column| (first + column, first + column - row)) {
                pieces.push([above, here, here + 1]);
                if here + 1 < first + row {
                    pieces.push([above, here + 1, above + 1]);
                }
            }
        }
    }
    (points, pieces)
}
