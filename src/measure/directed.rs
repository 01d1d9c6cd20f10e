//! A certified bound on the distance from some triangles to a surface, with where on that surface each of them lies.

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::{Aabb, Surface, Triangle};
use rayon::prelude::*;

use super::clip::{Clipper, ConnectedSurface};
use super::hausdorff::FLOOR;
use super::search::Search;
use super::{CHUNK, Hausdorff};

/// The relative gap between the bounds. It is wider than the two-way measure's, since a hierarchy measures its whole
/// source once for each level.
const GAP: f64 = 0.08;
/// The most points that are probed first, so that the search starts from about the answer.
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
    /// No point of the sub-triangles is farther from the surface.
    pub upper: f64,
    /// The sub-triangles, grouped by label. Each is within `upper` of the faces with its label, and one that spans
    /// several labels is cut.
    pub landed: Vec<(L, Vec<SubTriangle>)>,
}

/// Bounds the distance from `sub_triangles` of `from`, which should be in spatial order, to `to`. Distances up to
/// `known` are not told apart. `label` labels a face of `to`, or gives None if nobody needs to know what lies on it.
pub fn directed<L: Copy + PartialEq + Send>(
    (sub_triangles, from): (Vec<SubTriangle>, &Surface),
    to: &ConnectedSurface,
    known: f64,
    label: impl Fn(u32) -> Option<L> + Sync,
    task: &Task,
) -> Result<Directed<L>, Cancelled> {
    let mut lower = 0.0;
    let mut hint = 0;
    let mut extent = Aabb::EMPTY;
    for point in sub_triangles
        .iter()
        .step_by(sub_triangles.len().div_ceil(PROBES).max(16))
        .map(|sub_triangle| sub_triangle.triangle(from).centroid())
    {
        let near = to.bvh.near_enough(point, hint, known.max(lower));
        lower = near.distance.max(lower);
        hint = near.face;
        extent = extent.with(point);
    }
    let start = Hausdorff { lower: if lower > known { lower } else { 0.0 }, ..Hausdorff::default() };
    let floor = known.max(extent.diagonal() * FLOOR);
    let chunk = |sub_triangles: Vec<SubTriangle>| {
        task.check()?;
        let mut clipper = Clipper::new(Search::new(&to.bvh, start, floor, GAP), to);
        let mut landed = Vec::new();
        for sub_triangle in sub_triangles {
            let triangle = sub_triangle.triangle(from);
            let mut first = clipper.bound_whole(&triangle).map(&label);
            let mut is_mixed = false;
            if first.is_none() {
                clipper.bound(&triangle, |_, face| is_mixed |= *first.get_or_insert(label(face)) != label(face));
            }
            // Few triangles span several labels, so cutting those again is quicker than keeping the pieces of all.
            if is_mixed {
                clipper.bound(&triangle, |corners, face| {
                    let fan = (2..corners.len().max(3))
                        .map(|end| [0, end - 1, end].map(|at| corners[at.min(corners.len() - 1)]));
                    for corners in fan {
                        land(&mut landed, label(face), SubTriangle::Part(Triangle(corners).into()));
                    }
                });
            } else {
                land(&mut landed, first.flatten(), sub_triangle);
            }
        }
        Ok((clipper.search.found.upper, landed))
    };
    let (uppers, landed): (Vec<_>, Vec<_>) =
        sub_triangles.into_par_iter().chunks(CHUNK).map(chunk).collect::<Result<_, _>>()?;
    Ok(Directed { upper: uppers.into_iter().fold(0.0, f64::max), landed: landed.into_iter().flatten().collect() })
}

#[inline]
fn land<L: Copy + PartialEq>(runs: &mut Vec<(L, Vec<SubTriangle>)>, label: Option<L>, sub_triangle: SubTriangle) {
    let Some(label) = label else { return };
    match runs.iter_mut().find(|run| run.0 == label) {
        Some(run) => run.1.push(sub_triangle),
        None => runs.push((label, vec![sub_triangle])),
    }
}
