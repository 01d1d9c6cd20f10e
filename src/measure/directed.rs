//! A certified bound on the distance from some triangles to a surface, with where on that surface each of them lies.

use rayon::prelude::*;

use super::hausdorff::FLOOR;
use super::search::Search;
use super::{CHUNK, Hausdorff};
use crate::cancel::{Cancelled, Task};
use crate::geometry::{Aabb, Surface, Triangle, TriangleTree};

/// Wider than the two-way measure's, since a hierarchy measures its whole source once for each of its levels.
const GAP: f64 = 0.08;
/// The points that are tried first, so that the search starts from about the answer.
const PROBES: usize = 4096;

/// A face of a surface, or a part of one.
#[derive(Debug, Clone)]
pub enum Shard {
    Face(u32),
    Part(Box<Triangle>),
}

impl Shard {
    #[inline]
    pub fn triangle(&self, surface: &Surface) -> Triangle {
        match self {
            Self::Face(face) => surface.triangle(*face as usize),
            Self::Part(triangle) => **triangle,
        }
    }
}

pub struct Directed<L> {
    /// No point of the shards is farther from the surface.
    pub upper: f64,
    /// The shards again, each within `upper` of the faces with its label. One that spans several labels is cut.
    pub landed: Vec<(L, Shard)>,
}

/// `shards` are of `from`, with those that are near each other together. Distances up to `known` are not told apart.
/// `label` takes a face of `to`, and gives None where nobody needs to know what lies on it.
pub fn directed<L: Copy + PartialEq + Send>(
    (shards, from): (&[Shard], &Surface),
    to: &TriangleTree,
    known: f64,
    label: impl Fn(u32) -> Option<L> + Sync,
    task: &Task,
) -> Result<Directed<L>, Cancelled> {
    let (mut lower, mut hint, mut extent) = (0.0, 0, Aabb::EMPTY);
    for point in
        shards.iter().step_by(shards.len().div_ceil(PROBES).max(1)).map(|shard| shard.triangle(from).centroid())
    {
        let near = to.near_enough(point, hint, known.max(lower));
        (lower, hint, extent) = (near.distance.max(lower), near.face, extent.with(point));
    }
    let start = Hausdorff { lower: if lower > known { lower } else { 0.0 }, ..Hausdorff::default() };
    let floor = known.max(extent.diagonal() * FLOOR);
    let chunk = |shards: &[Shard]| {
        task.check()?;
        let (mut search, mut landed, mut last) = (Search::new(to, start, floor, GAP), Vec::new(), 0);
        let mut parts = Vec::new();
        for shard in shards {
            search.bound(shard.triangle(from), [last; 3], |corners, face| {
                last = face;
                let fan =
                    (2..corners.len().max(3)).map(|end| [0, end - 1, end].map(|at| corners[at.min(corners.len() - 1)]));
                parts.extend(fan.map(|corners| (label(face), Triangle(corners))));
            });
            match parts.first() {
                Some(&(first, _)) if parts.iter().all(|part| part.0 == first) => {
                    landed.extend(first.map(|label| (label, shard.clone())))
                }
                _ => landed.extend(parts.iter().filter_map(|&(label, part)| Some((label?, Shard::Part(part.into()))))),
            }
            parts.clear();
        }
        Ok(Directed { upper: search.found.upper, landed })
    };
    let chunks: Vec<_> = shards.par_chunks(CHUNK).map(chunk).collect::<Result<_, _>>()?;
    let upper = chunks.iter().map(|chunk| chunk.upper).fold(0.0, f64::max);
    Ok(Directed { upper, landed: chunks.into_iter().flat_map(|chunk| chunk.landed).collect() })
}
