//! A certified bound on the two-way Hausdorff distance.

use glam::DVec3;
use rayon::prelude::*;

use super::CHUNK;
use super::search::{Hausdorff, Search};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::{Bvh, Nearest, Surface, Triangle};

/// The search ends when the upper bound is within this share of the lower.
const GAP: f64 = 0.018;
/// Distances under this share of the diagonal are not told apart.
pub(super) const FLOOR: f64 = 5e-5;
/// Covers the rounding of coordinates to 32 bits on the way in and out, as a share of the diagonal.
pub(crate) const ROUNDING: f64 = 1e-6;

/// Both surfaces must have at least one face.
pub(crate) fn hausdorff(a: &Bvh, b: &Bvh, task: &Task) -> Result<Hausdorff, Cancelled> {
    hausdorff_above(a, b, 0.0, task)
}

/// Faster where the distance matters only if it is over `known`. If it is not, `upper` is about `known` or less.
pub(crate) fn hausdorff_above(a: &Bvh, b: &Bvh, known: f64, task: &Task) -> Result<Hausdorff, Cancelled> {
    let diagonal = a.aabb().diagonal().max(b.aabb().diagonal());
    let floor = known.max(diagonal * FLOOR);
    let directions = [Direction::probe(a, b, known, task)?, Direction::probe(b, a, known, task)?];
    let mut found = directions[0].farthest_corner().max(directions[1].farthest_corner());
    for direction in &directions {
        let search = |faces: &[u32]| {
            let mut search = Search::new(direction.to, found, floor, GAP);
            let points = &direction.from.surface().points;
            for [a, b, c] in faces.iter().map(|&face| direction.from.surface().faces[face as usize]) {
                task.check()?;
                let [a, b, c] = [a as usize, b as usize, c as usize];
                let hints = [direction.nearest[a].face, direction.nearest[b].face, direction.nearest[c].face];
                search.bound(Triangle([points[a], points[b], points[c]]), hints);
            }
            Ok(search.found)
        };
        let chunks: Vec<_> = direction.from.faces_by_place().par_chunks(CHUNK).map(search).collect::<Result<_, _>>()?;
        found = chunks.into_iter().fold(found, Hausdorff::max);
    }
    let rounding = diagonal * ROUNDING;
    Ok(Hausdorff { lower: (found.lower - rounding).max(0.0), upper: found.upper.max(found.lower) + rounding, ..found })
}

/// The distance at the farthest vertex of either surface, which the Hausdorff distance is never under.
pub(crate) fn at_vertices(a: &Bvh, b: &Bvh, task: &Task) -> Result<f64, Cancelled> {
    let farthest = |from, to| Direction::probe(from, to, 0.0, task).map(|direction| direction.farthest_corner().lower);
    Ok((farthest(a, b)?.max(farthest(b, a)?) - a.aabb().diagonal().max(b.aabb().diagonal()) * ROUNDING).max(0.0))
}

/// Of some faces of `from`, those that stray more than `threshold` from `to`, and about where they stray most. Each
/// comes with three faces of `to` that are near it.
pub(crate) fn far_points(
    from: &Bvh,
    to: &Bvh,
    faces: &[(u32, [u32; 3])],
    threshold: f64,
    task: &Task,
) -> Result<Vec<(u32, DVec3)>, Cancelled> {
    let start = Hausdorff { lower: threshold, ..Hausdorff::default() };
    let search = |faces: &[(u32, [u32; 3])]| {
        let mut search = Search::new(to, start, 0.0, 0.15);
        let far_point = |&(face, hints): &(u32, [u32; 3])| {
            search.found = start;
            search.bound(from.triangle(face), hints);
            (search.found.lower > threshold).then_some((face, search.found.worst_at))
        };
        task.check().map(|()| faces.iter().filter_map(far_point).collect::<Vec<_>>())
    };
    Ok(faces.par_chunks(CHUNK).map(search).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The distance from one surface to the other.
struct Direction<'a> {
    from: &'a Bvh,
    to: &'a Bvh,
    /// For each point of `from`.
    nearest: Vec<Nearest>,
    /// Distances up to this are of a face that is near enough, which may not be the nearest.
    enough: f64,
}

impl<'a> Direction<'a> {
    fn probe(from: &'a Bvh, to: &'a Bvh, enough: f64, task: &Task) -> Result<Self, Cancelled> {
        let Surface { points, faces } = from.surface();
        // In this order each point's answer is a good hint for the next.
        let mut is_listed = vec![false; points.len()];
        let corners = from.faces_by_place().iter().flat_map(|&face| faces[face as usize]);
        let order: Vec<_> = corners.filter(|&point| !std::mem::replace(&mut is_listed[point as usize], true)).collect();
        let chunk = |chunk: &[u32]| {
            let mut last = Nearest { face: 0, distance: 0.0 };
            let next = |&point: &u32| {
                last = to.near_enough(points[point as usize], last.face, enough);
                last
            };
            task.check().map(|()| chunk.iter().map(next).collect::<Vec<_>>())
        };
        let found: Vec<_> = order.par_chunks(CHUNK).map(chunk).collect::<Result<_, _>>()?;
        let mut nearest = vec![Nearest { face: 0, distance: 0.0 }; points.len()];
        for (&point, found) in order.iter().zip(found.into_iter().flatten()) {
            nearest[point as usize] = found;
        }
        Ok(Self { from, to, nearest, enough })
    }

    fn farthest_corner(&self) -> Hausdorff {
        let surface = self.from.surface();
        let at = |&point: &u32| Hausdorff {
            lower: self.nearest[point as usize].distance,
            upper: 0.0,
            worst_at: surface.points[point as usize],
        };
        surface
            .faces
            .as_flattened()
            .iter()
            .map(at)
            .filter(|found| found.lower > self.enough)
            .fold(Hausdorff::default(), Hausdorff::max)
    }
}
