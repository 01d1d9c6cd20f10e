//! A certified bound on the distance from some triangles to a surface, with where on that surface each of them lies.

use rayon::prelude::*;

use super::hausdorff::FLOOR;
use super::peel::{Clipper, ConnectedSurface};
use super::search::Search;
use super::{CHUNK, Hausdorff};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::{Aabb, Surface, Triangle};

/// Wider than the two-way measure's, since a hierarchy measures its whole source once for each of its levels.
const GAP: f64 = 0.08;
/// The points that are tried first, so that the search starts from about the answer.
const PROBES: usize = 4096;

/// A face of a surface, or a part of one.
#[derive(Debug)]
pub enum SubTriangle {
    Face(u32),
    Part(Box<Triangle>),
}

impl SubTriangle {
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
    /// The shards again, in runs. Each is within `upper` of the faces with its run's label, and one that spans several labels is cut.
    pub landed: Vec<(L, Vec<SubTriangle>)>,
}

/// `shards` are of `from`, with those that are near each other together. Distances up to `known` are not told apart.
/// `label` takes a face of `to`, and gives None where nobody needs to know what lies on it.
pub fn directed<L: Copy + PartialEq + Send>(
    (shards, from): (Vec<SubTriangle>, &Surface),
    to: &ConnectedSurface,
    known: f64,
    label: impl Fn(u32) -> Option<L> + Sync,
    task: &Task,
) -> Result<Directed<L>, Cancelled> {
    let (mut lower, mut hint, mut extent) = (0.0, 0, Aabb::EMPTY);
    for point in
        shards.iter().step_by(shards.len().div_ceil(PROBES).max(16)).map(|shard| shard.triangle(from).centroid())
    {
        let near = to.tree.near_enough(point, hint, known.max(lower));
        (lower, hint, extent) = (near.distance.max(lower), near.face, extent.with(point));
    }
    let start = Hausdorff { lower: if lower > known { lower } else { 0.0 }, ..Hausdorff::default() };
    let floor = known.max(extent.diagonal() * FLOOR);
    let chunk = |shards: Vec<SubTriangle>| {
        task.check()?;
        let (mut peeler, mut landed) = (Clipper::new(Search::new(&to.tree, start, floor, GAP), to), Vec::new());
        for shard in shards {
            let triangle = shard.triangle(from);
            let (mut first, mut is_mixed) = (peeler.bound_whole(&triangle).map(&label), false);
            if first.is_none() {
                peeler.bound(&triangle, |_, face| is_mixed |= *first.get_or_insert(label(face)) != label(face));
            }
            // Few are, so it is quicker to cut those again than to keep the pieces of all.
            if is_mixed {
                peeler.bound(&triangle, |corners, face| {
                    let fan = (2..corners.len().max(3))
                        .map(|end| [0, end - 1, end].map(|at| corners[at.min(corners.len() - 1)]));
                    fan.for_each(|corners| land(&mut landed, label(face), SubTriangle::Part(Triangle(corners).into())));
                });
            } else {
                land(&mut landed, first.flatten(), shard);
            }
        }
        Ok((peeler.search.found.upper, landed))
    };
    let (uppers, landed): (Vec<_>, Vec<_>) =
        shards.into_par_iter().chunks(CHUNK).map(chunk).collect::<Result<_, _>>()?;
    Ok(Directed { upper: uppers.into_iter().fold(0.0, f64::max), landed: landed.into_iter().flatten().collect() })
}

#[inline]
fn land<L: Copy + PartialEq>(runs: &mut Vec<(L, Vec<SubTriangle>)>, label: Option<L>, shard: SubTriangle) {
    let Some(label) = label else { return };
    match runs.iter_mut().find(|run| run.0 == label) {
        Some(run) => run.1.push(shard),
        None => runs.push((label, vec![shard])),
    }
}
