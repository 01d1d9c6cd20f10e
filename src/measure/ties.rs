//! Bounds the distance between two surfaces in any pose, from how they lie on each other at rest.
//!
//! Each face is cut into pieces, and each corner of a piece is tied to a point of one face of the other surface. A pose
//! maps both faces linearly, so no point of the piece is then farther from that face than its longest tie.

use glam::{DVec3, Vec2};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Triangle};
use rayon::prelude::*;

use super::CHUNK;
use super::gauge::Gauge;
use super::hausdorff::Faces;

struct Tie {
    /// The weights of the second and third corners: of the face, and of the other.
    weights: [Vec2; 2],
    other_face: u32,
}

/// Some faces, each with the end of its run of ties. A face that has none could not be tied.
#[derive(Default)]
struct Chunk {
    faces: Vec<(u32, usize)>,
    ties: Vec<Tie>,
}

pub struct Ties<'a> {
    /// Of the rest pose. A mirroring pose has its corners in another order.
    faces: [&'a [[u32; 3]]; 2],
    chunks: Vec<Chunk>,
}

impl<'a> Ties<'a> {
    /// Both are at rest. A face that is farther off than `reach` is left untied.
    pub fn new(from: Faces<'a>, to: &'a Bvh, reach: f64, task: &Task) -> Result<Self, Cancelled> {
        let chunk = |faces: &[u32]| {
            task.check()?;
            let mut chunk = Chunk::default();
            let mut gauge = Gauge::new(to);
            for &face in faces {
                let triangle = from.bvh.triangle(face);
                let start = chunk.ties.len();
                let mut tie = |corners: &[DVec3], other_face: u32| {
                    let weights = |point: DVec3| {
                        [triangle, to.triangle(other_face)].map(|own| {
                            let weights = own.closest_weights(point).as_vec3();
                            Vec2::new(weights.y, weights.z)
                        })
                    };
                    chunk.ties.extend(corners.iter().map(|&corner| Tie { weights: weights(corner), other_face }));
                };
                // A sliver may open up in a pose, and its pieces would not cover it then.
                if triangle.is_sliver() || !gauge.cut(triangle, reach, &mut tie) {
                    chunk.ties.truncate(start);
                }
                chunk.faces.push((face, chunk.ties.len()));
            }
            Ok(chunk)
        };
        let chunks = from.faces.par_chunks(CHUNK / 4).map(chunk).collect::<Result<_, _>>()?;
        Ok(Self { faces: [from.bvh, to].map(|bvh| &bvh.surface().faces[..]), chunks })
    }

    /// The faces that their ties do not hold within `limit`, when the two surfaces have these points.
    pub fn loose_faces(&self, points: [&[DVec3]; 2], limit: f64) -> Vec<u32> {
        let triangle = |side: usize, face: u32| {
            let [a, b, c] = self.faces[side][face as usize];
            Triangle([points[side][a as usize], points[side][b as usize], points[side][c as usize]])
        };
        let at = |triangle: &Triangle, weights: Vec2| triangle.at(DVec3::new(0.0, weights.x.into(), weights.y.into()));
        let mut loose = Vec::new();
        for Chunk { faces, ties } in &self.chunks {
            let mut start = 0;
            for &(face, end) in faces {
                let own = triangle(0, face);
                let holds = |tie: &Tie| {
                    let (point, other) = (at(&own, tie.weights[0]), triangle(1, tie.other_face));
                    // A tie that has stretched may only have slid along its face.
                    point.distance_squared(at(&other, tie.weights[1])) <= limit * limit
                        || other.distance_squared(point) <= limit * limit
                };
                if start == end || !ties[start..end].iter().all(holds) {
                    loose.push(face);
                }
                start = end;
            }
        }
        loose
    }
}
