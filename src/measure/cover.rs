//! Proves that a triangle is near a surface without cutting it, by showing that the surface covers all of it at a small
//! height.
//!
//! Seen along the triangle's normal, each corner must lie in some face. If every edge that meets the triangle has a
//! face beyond it that is turned the same way, no path across the triangle can leave the surface. The height is then
//! greatest at a corner of the triangle, or at an end of the part of an edge that is over it.

use foldhash::HashSet;
use glam::{DMat3, DVec2, DVec3};
use lodscope_base::geometry::{Bvh, Neighbours, Surface, Triangle};

/// The width of the triangle's rim that is left out, as a share of the distances that matter. The rim is at right
/// angles to the height and so adds little to the bound, and it skips the faces that only touch the triangle.
const RIM: f64 = 0.35;
/// The most steps in a walk between neighbouring faces. Any farther, the BVH is quicker.
const MOST_STEPS: usize = 10;

/// The space in which a triangle, less its rim, has X and Y for sides, and Z is the height.
struct TriangleSpace {
    origin: DVec3,
    axes: DMat3,
    /// The square of the rim's greatest width.
    rim_squared: f64,
    /// The greatest height that keeps the distance within the limit, allowing for the rim.
    highest: f64,
}

impl TriangleSpace {
    /// None for a sliver, whose axes would be mostly rounding error.
    #[inline]
    fn new(triangle @ Triangle([a, b, c]): Triangle, known: f64, limit: f64) -> Option<Self> {
        let center = triangle.centroid();
        let radius = triangle.0.iter().map(|corner| corner.distance_squared(center)).fold(0.0, f64::max).sqrt();
        let rim_share = (RIM * known / radius).clamp(1e-7, 0.9);
        let rim_squared = (rim_share * radius).powi(2);
        let [ab, ac] = [(b - a) * (1.0 - rim_share), (c - a) * (1.0 - rim_share)];
        let normal = ab.cross(ac);
        let scaled = normal * normal.length_recip().powi(2);
        (!triangle.is_sliver() && rim_squared < limit * limit).then(|| Self {
            origin: a + (center - a) * rim_share,
            axes: DMat3::from_cols(ac.cross(scaled), scaled.cross(ab), normal.normalize()).transpose(),
            rim_squared,
            highest: (limit * limit - rim_squared).sqrt(),
        })
    }

    #[inline]
    fn of(&self, Triangle([p, q, r]): Triangle) -> [DVec3; 3] {
        [self.axes * (p - self.origin), self.axes * (q - self.origin), self.axes * (r - self.origin)]
    }
}

/// For each edge of a face, twice the area that it spans with a point. All are positive if the face holds the point.
#[inline]
fn turns([p, q, r]: [DVec3; 3], point: DVec2) -> DVec3 {
    let [p, q, r] = [p.truncate() - point, q.truncate() - point, r.truncate() - point];
    DVec3::new(p.perp_dot(q), q.perp_dot(r), r.perp_dot(p))
}

#[inline]
fn height_at([p, q, r]: [DVec3; 3], turns: DVec3) -> f64 {
    (turns.dot(DVec3::new(r.z, p.z, q.z)) / turns.element_sum()).abs()
}

/// The greatest height of the part of an edge that is over the triangle, if any is.
#[inline]
fn height_over(from: DVec3, to: DVec3) -> Option<f64> {
    let weights = |point: DVec3| point.with_z(1.0 - point.x - point.y);
    let [start, end] = [weights(from), weights(to)];
    let [starts_outside, ends_outside] = [start.cmplt(DVec3::ZERO), end.cmplt(DVec3::ZERO)];
    if (starts_outside & ends_outside).any() {
        return None;
    }
    let crossings = start / (start - end);
    let enters = DVec3::select(starts_outside, crossings, DVec3::ZERO).max_element();
    let leaves = DVec3::select(ends_outside, crossings, DVec3::ONE).min_element();
    let height = |along: f64| (from.z + (to.z - from.z) * along).abs();
    (enters <= leaves + 1e-9).then(|| height(enters).max(height(leaves)))
}

/// An upper bound on a triangle's distance from one face, if that is within `limit`. Most triangles of a dense source
/// lie over one face of a coarse level, and this settles them much sooner than a flood.
#[inline]
fn bound_by_face(triangle: Triangle, Triangle([a, b, c]): Triangle, limit: f64) -> Option<f64> {
    let [ab, ac] = [b - a, c - a];
    let normal = ab.cross(ac);
    let scaled = normal * normal.length_squared().recip();
    let duals = [ac.cross(scaled), scaled.cross(ab)];
    let mut worst_squared = 0f64;
    for offset in triangle.0.map(|corner| corner - a) {
        // Any point of the face gives a true bound, so it does no harm that this one is not always the nearest.
        let v = duals[0].dot(offset).clamp(0.0, 1.0);
        let w = duals[1].dot(offset).clamp(0.0, 1.0).min(1.0 - v);
        let squared = offset.distance_squared(ab * v + ac * w);
        worst_squared = (squared <= limit * limit).then_some(worst_squared.max(squared))?;
    }
    Some(worst_squared.sqrt())
}

pub(crate) struct Flood<'a> {
    to: &'a Bvh,
    neighbours: &'a Neighbours,
    /// The face that the last triangle lay on.
    pub seed: u32,
    seen: HashSet<u32>,
    open: Vec<u32>,
}

impl<'a> Flood<'a> {
    /// `neighbours` may be those of another pose, since each is checked as it is used.
    pub(crate) fn new(to: &'a Bvh, neighbours: &'a Neighbours) -> Self {
        Self { to, neighbours, seed: 0, seen: HashSet::default(), open: Vec::new() }
    }

    /// An upper bound on the triangle's distance, if one is found within `limit`. Bounds under `known` need not be
    /// tight.
    pub(super) fn bound(&mut self, triangle: Triangle, hint: Option<u32>, [known, limit]: [f64; 2]) -> Option<f64> {
        let hint = hint.unwrap_or(self.seed);
        if let Some(upper) = bound_by_face(triangle, self.to.triangle(hint), known) {
            self.seed = hint;
            return Some(upper);
        }
        let space = TriangleSpace::new(triangle, known, limit)?;
        let near = self.walk_to_center(&space, hint).filter(|found| found.1 <= space.highest);
        self.seed =
            near.map_or_else(|| self.to.below(triangle.centroid(), hint, limit * 0.1, limit).face, |found| found.0);
        self.height(&space).map(|height| (height * height + space.rim_squared).sqrt())
    }

    /// The face over the triangle's centre, and its height there.
    #[inline]
    fn walk_to_center(&self, space: &TriangleSpace, mut face: u32) -> Option<(u32, f64)> {
        for _ in 0..MOST_STEPS {
            let corners = space.of(self.to.triangle(face));
            let turns = turns(corners, DVec2::splat(1.0 / 3.0));
            if turns.element_sum() <= 0.0 {
                return None;
            } else if turns.min_element() >= 0.0 {
                return Some((face, height_at(corners, turns)));
            }
            face = self.neighbours.beyond(face, turns.min_position());
        }
        None
    }

    /// The surface's greatest height over the triangle, by flood fill from the seed. None if the surface ends, folds or
    /// is too high there.
    #[inline]
    fn height(&mut self, space: &TriangleSpace) -> Option<f64> {
        self.seen.clear();
        self.open.clear();
        self.open.push(self.seed);
        let mut height = 0f64;
        let mut are_held = [false; 3];
        while let Some(face) = self.open.pop() {
            let corners @ [p, q, r] = space.of(self.to.triangle(face));
            if (q - p).truncate().perp_dot((r - p).truncate()) <= 0.0 {
                return None;
            }
            for (is_held, corner) in are_held.iter_mut().zip([DVec2::ZERO, DVec2::X, DVec2::Y]).filter(|pair| !*pair.0)
            {
                let turns = turns(corners, corner);
                if turns.min_element() >= 0.0 && turns.element_sum() > 0.0 {
                    *is_held = true;
                    height = height.max(height_at(corners, turns));
                }
            }
            for (edge, (from, to)) in [(p, q), (q, r), (r, p)].into_iter().enumerate() {
                let Some(edge_height) = height_over(from, to) else { continue };
                height = height.max(edge_height);
                let next = self.beyond(face, edge)?;
                if next != self.seed && self.seen.insert(next) {
                    self.open.push(next);
                }
            }
            if height > space.highest {
                return None;
            }
        }
        (are_held == [true; 3]).then_some(height)
    }

    /// The face that has the same edge the other way round.
    #[inline]
    fn beyond(&self, face: u32, edge: usize) -> Option<u32> {
        let Surface { points, faces } = self.to.surface();
        let next = self.neighbours.beyond(face, edge);
        let [vertices, [a, b, c]] = [faces[face as usize], faces[next as usize]];
        let back = [vertices[(edge + 1) % 3], vertices[edge]];
        let edges = [[a, b], [b, c], [c, a]];
        let place = |ends: [u32; 2]| [points[ends[0] as usize], points[ends[1] as usize]];
        (next != face && (edges.contains(&back) || edges.iter().any(|&ends| place(ends) == place(back))))
            .then_some(next)
    }
}
