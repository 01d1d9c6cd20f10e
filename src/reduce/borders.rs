//! Finds open edges that run along each other: the two sides of a join that shares no vertices.

use glam::DVec3;
use lodscope_base::geometry::{Bvh, Surface};
use rayon::prelude::*;

/// The widest gap that counts as a join, as a share of the diagonal. It allows for positions quantised to 12 bits on a
/// separate grid for each part.
const HAIRLINE: f64 = 3e-4;
/// The widest gap as a share of the edge's length, so that a fine slot stays open.
const HAIRLINE_PER_LENGTH: f64 = 0.1;
/// The widest gap as a share of the face's height, so that the two sides of a narrow strip are not joined.
const HAIRLINE_PER_HEIGHT: f64 = 0.3;
/// The cosine of the angle within which two edges are parallel, or two faces lie on each other.
const ALIGNED: f64 = 0.95;
/// The cosine of the smallest angle between two faces that count as one continuous surface.
const FLUSH: f64 = -0.7;

#[derive(Debug, Clone, Copy)]
pub(super) struct OpenEdge {
    pub ends: [u32; 2],
    /// The third corner of its face.
    pub apex: u32,
    pub part: u32,
}

/// Two open edges that lie along each other.
pub(super) struct Join {
    pub edges: [OpenEdge; 2],
    /// The pairs of ends that meet. None at a T-junction, where one edge's vertices lie between the other's.
    pub ends: Option<[[u32; 2]; 2]>,
    /// One surface continues across the join, so a crack would show as a line of light. Otherwise two surfaces abut.
    pub is_flush: bool,
}

/// Finds the joins among `edges`. `points` are in units of the diagonal.
pub(super) fn joins(points: &[DVec3], edges: &[OpenEdge]) -> Vec<Join> {
    if edges.is_empty() {
        return Vec::new();
    }
    let at = |point: u32| points[point as usize];
    let span = |edge: &OpenEdge| at(edge.ends[1]) - at(edge.ends[0]);
    let along = |edge: &OpenEdge| span(edge).normalize_or_zero();
    let inward =
        |edge: &OpenEdge| (at(edge.apex) - at(edge.ends[0])).reject_from_normalized(along(edge)).normalize_or_zero();
    let faces = edges.iter().map(|&OpenEdge { ends: [a, b], .. }| [a, b, b]).collect();
    let bvh = Bvh::new(Surface { points: points.to_vec(), faces });
    let join = |(index, edge): (usize, &OpenEdge)| {
        let height = (at(edge.apex) - at(edge.ends[0])).dot(inward(edge));
        let gap = HAIRLINE.min(span(edge).length() * HAIRLINE_PER_LENGTH).min(height * HAIRLINE_PER_HEIGHT);
        // A decal may share its wall's border, but the surface does not go on from one to the other.
        let continues = |other: u32| {
            let other = &edges[other as usize];
            along(edge).dot(along(other)).abs() > ALIGNED && inward(edge).dot(inward(other)) < ALIGNED
        };
        let [a, b] = edge.ends;
        let nearest = bvh.nearest_where(at(a).midpoint(at(b)), index as u32, gap, |other| {
            other as usize != index && continues(other)
        })?;
        let other = edges[nearest.face as usize];
        let [c, d] = other.ends;
        let meet = |pairs: &[[u32; 2]; 2]| pairs.iter().all(|&[end, other]| at(end).distance(at(other)) <= gap);
        let is_on_line = |end: u32| (at(end) - at(c)).reject_from_normalized(along(&other)).length() <= gap;
        Some(Join {
            edges: [*edge, other],
            ends: [[[a, d], [b, c]], [[a, c], [b, d]]].into_iter().find(meet),
            is_flush: inward(edge).dot(inward(&other)) < FLUSH && is_on_line(a) && is_on_line(b),
        })
    };
    let mut joins: Vec<_> = edges.par_iter().enumerate().filter_map(join).collect();
    // Among thousands of leaf cards, single edges meet by chance. A real join continues along a neighbouring edge.
    let mut joins_at = vec![0u32; points.len()];
    for point in joins.iter().flat_map(|join| join.edges[0].ends) {
        joins_at[point as usize] += 1;
    }
    let goes_on = |edge: &OpenEdge| edge.ends.iter().any(|&point| joins_at[point as usize] > 1);
    joins.retain(|join| goes_on(&join.edges[0]));
    joins
}
