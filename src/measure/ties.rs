//! Bounds the distance between two surfaces in any pose, from how they lie on each other at rest.
//!
//! Each face is cut into pieces, and each corner of a piece is tied to a point of one face of the other surface. A pose
//! maps both faces linearly, so no point of the piece is then farther from that face than its longest tie.

use glam::{DVec3, Vec2, Vec4};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, TrianglePacket, WideVec3};
use lodscope_base::simd::vectorized;
use rayon::prelude::*;

use super::CHUNK;
use super::gauge::Gauge;
use super::hausdorff::Faces;

struct Tie {
    /// The barycentric weights of the second and third corners: on the tied face, and on `other_face`.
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
    /// The rest pose's faces of both surfaces. A mirroring pose would have their corners in another order.
    faces: [&'a [[u32; 3]]; 2],
    chunks: Vec<Chunk>,
}

impl<'a> Ties<'a> {
    /// Ties the faces of `from` to `to`, both in the rest pose. A face that is farther off than `reach` is left untied.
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
                        [triangle, to.triangle(other_face)].map(|tied| {
                            let weights = tied.closest_weights(point).as_vec3();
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

    /// For each of four poses, the faces whose ties do not prove them within that pose's limit. `points` has the
    /// vertices of the two surfaces, with a pose in each lane and coordinates of about unit size.
    pub fn loose_faces(&self, points: [&[WideVec3]; 2], limits: Vec4) -> [Vec<u32>; 4] {
        let of_chunk = |chunk: &Chunk| {
            vectorized(
                #[inline(always)]
                || self.loose_in(chunk, points, limits * limits),
            )
        };
        let loose: Vec<_> = self.chunks.par_iter().flat_map_iter(of_chunk).collect();
        [0, 1, 2, 3].map(|lane| loose.iter().filter(|entry| entry.1 >> lane & 1 != 0).map(|entry| entry.0).collect())
    }

    /// A chunk's loose faces, each with a bit for each pose that it is loose in.
    #[inline(always)]
    fn loose_in(&self, chunk: &Chunk, points: [&[WideVec3]; 2], limits_squared: Vec4) -> Vec<(u32, u32)> {
        const ALL_POSES: u32 = 0b1111;
        let mut loose = Vec::new();
        let mut start = 0;
        for &(face, end) in &chunk.faces {
            let face_corners = corners(points[0], self.faces[0][face as usize]);
            let mut held = if start == end { 0 } else { ALL_POSES };
            for tie in &chunk.ties[start..end] {
                let other = corners(points[1], self.faces[1][tie.other_face as usize]);
                let point = at(face_corners, tie.weights[0]);
                let mut holds = point.distances_squared(at(other, tie.weights[1])).cmple(limits_squared).bitmask();
                // A tie that has stretched may only have slid along its face.
                if held & !holds != 0 {
                    holds |= TrianglePacket::of_corners(other).distances_squared(point).cmple(limits_squared).bitmask();
                    held &= holds;
                }
            }
            if held != ALL_POSES {
                loose.push((face, !held));
            }
            start = end;
        }
        loose
    }
}

#[inline(always)]
fn corners(points: &[WideVec3], [a, b, c]: [u32; 3]) -> [WideVec3; 3] {
    [points[a as usize], points[b as usize], points[c as usize]]
}

#[inline(always)]
fn at([a, b, c]: [WideVec3; 3], weights: Vec2) -> WideVec3 {
    a.zip(b.minus(a).zip(c.minus(a), |ab, ac| ab * weights.x + ac * weights.y), |a, offset| a + offset)
}
