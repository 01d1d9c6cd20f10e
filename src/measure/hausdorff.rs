//! A certified bound on the two-way Hausdorff distance.

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Bvh, Nearest, Surface, Triangle};
use rayon::prelude::*;

use super::CHUNK;
use super::cover::Flood;
use super::gauge::Gauge;
use super::search::{GAP, Hausdorff, Search};

/// Distances under this share of the diagonal are not told apart.
pub(super) const FLOOR: f64 = 5e-5;
/// Covers the rounding of coordinates to 32 bits on the way in and out, as a share of the diagonal.
pub const ROUNDING: f64 = 1e-6;

/// Some of the faces of a surface, in spatial order.
#[derive(Clone, Copy)]
pub struct Faces<'a> {
    pub bvh: &'a Bvh,
    pub faces: &'a [u32],
}

/// The two-way distance between two surfaces. Both must have at least one face.
pub fn hausdorff(a: &Bvh, b: &Bvh, task: &Task) -> Result<Hausdorff, Cancelled> {
    hausdorff_above([a, b].map(|bvh| Faces { bvh, faces: bvh.faces_by_place() }), 0.0, task)
}

/// The distance from some faces of each surface to the whole of the other. It saves time by not resolving distances
/// under `known`: for those, `upper` is about `known` or less.
pub fn hausdorff_above([a, b]: [Faces; 2], known: f64, task: &Task) -> Result<Hausdorff, Cancelled> {
    let diagonal = a.bvh.aabb().diagonal().max(b.bvh.aabb().diagonal());
    let floor = known.max(diagonal * FLOOR);
    let directions = [Direction::probe(a, b.bvh, known, task)?, Direction::probe(b, a.bvh, known, task)?];
    let mut found = directions[0].farthest_corner().max(directions[1].farthest_corner());
    for direction in &directions {
        let search = |faces: &[u32]| {
            let mut search = Search::new(direction.to, found, floor, GAP);
            let mut flood = Flood::new(direction.to, direction.to.neighbours());
            let points = &direction.from.bvh.surface().points;
            for [a, b, c] in faces.iter().map(|&face| direction.from.bvh.surface().faces[face as usize]) {
                task.check()?;
                let [a, b, c] = [a as usize, b as usize, c as usize];
                let hints = [direction.nearest[a].face, direction.nearest[b].face, direction.nearest[c].face];
                search.bound(Triangle([points[a], points[b], points[c]]), hints, &mut flood);
            }
            Ok(search.found)
        };
        let chunks: Vec<_> = direction.from.faces.par_chunks(CHUNK).map(search).collect::<Result<_, _>>()?;
        found = chunks.into_iter().fold(found, Hausdorff::max);
    }
    let rounding = diagonal * ROUNDING;
    Ok(Hausdorff { lower: (found.lower - rounding).max(0.0), upper: found.upper.max(found.lower) + rounding, ..found })
}

/// The largest upper bound that is tight enough, given that the distance is at least `known`.
pub fn good_enough(known: f64, diagonal: f64) -> f64 {
    (known * (1.0 + GAP)).max(diagonal * FLOOR)
}

/// The faces that may be farther from `to` than `known`, and a bound for all the others.
pub fn faces_beyond(from: Faces, to: &Bvh, known: f64, task: &Task) -> Result<(Vec<u32>, f64), Cancelled> {
    let diagonal = from.bvh.diagonal().max(to.diagonal());
    let limit = good_enough(known, diagonal);
    let chunk = |faces: &[u32]| {
        let mut gauge = Gauge::new(to);
        let strays = |&face: &u32| !gauge.is_within(from.bvh.triangle(face), limit);
        task.check().map(|()| faces.iter().copied().filter(strays).collect::<Vec<_>>())
    };
    let strays = from.faces.par_chunks(CHUNK / 4).map(chunk).collect::<Result<Vec<_>, _>>()?;
    Ok((strays.concat(), limit + diagonal * ROUNDING))
}

/// The distance from one surface to the other.
struct Direction<'a> {
    from: Faces<'a>,
    to: &'a Bvh,
    /// A near face of `to`, for each point of `from`. The largest distance is exact, if it is over `enough`.
    nearest: Vec<Nearest>,
    enough: f64,
}

impl<'a> Direction<'a> {
    fn probe(from: Faces<'a>, to: &'a Bvh, enough: f64, task: &Task) -> Result<Self, Cancelled> {
        let Surface { points, faces } = from.bvh.surface();
        // List the points in face order, so that each one's answer is a good hint for the next.
        let mut is_listed = vec![false; points.len()];
        let corners = from.faces.iter().flat_map(|&face| faces[face as usize]);
        let order: Vec<_> = corners.filter(|&point| !std::mem::replace(&mut is_listed[point as usize], true)).collect();
        let chunk = |chunk: &[u32]| {
            let mut last = Nearest { face: 0, distance: 0.0 };
            let mut farthest = 0.0;
            let next = |&point: &u32| {
                // Only the farthest point's distance must be exact. For the others, the face beneath is as good a hint.
                last = to.below(points[point as usize], last.face, enough.max(farthest * 0.2), farthest);
                farthest = if last.distance > enough { last.distance.max(farthest) } else { farthest };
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
        let surface = self.from.bvh.surface();
        let at = |point: u32| Hausdorff {
            lower: self.nearest[point as usize].distance,
            upper: 0.0,
            worst_at: surface.points[point as usize],
        };
        self.from
            .faces
            .iter()
            .flat_map(|&face| surface.faces[face as usize])
            .map(at)
            .filter(|found| found.lower > self.enough)
            .fold(Hausdorff::default(), Hausdorff::max)
    }
}
