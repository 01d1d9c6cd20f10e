//! A four-way bounding volume hierarchy for rays, and for closest-point queries that start from a neighbour's answer.
//!
//! The search is in 32 bits, about the surface's centre. The distance to the face that it finds is worked out in 64, so
//! it is never too small, and too large only by the rounding that could have hidden a nearer face.

use glam::{DVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::{Aabb, Surface, Triangle, TrianglePacket, WideVec3};

/// Below this many triangles, handing half of them to another thread costs more than it saves.
const PARALLEL_TRIANGLES: usize = 4096;
/// Marks a child as a pack of triangles.
const LEAF: u32 = 1 << 31;
const NO_CHILD: u32 = u32::MAX;
/// Three for each level of a tree that is as deep as the largest mesh needs.
const STACK: usize = 44;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Nearest {
    /// An index into the surface's faces.
    pub face: u32,
    pub distance: f64,
}

struct BvhNode {
    min: WideVec3,
    max: WideVec3,
    children: [u32; 4],
    parent: LaneIndex,
}

/// A node, and one of its four lanes.
#[derive(Clone, Copy)]
struct LaneIndex(u32);

impl LaneIndex {
    const ABOVE_ROOT: Self = Self(u32::MAX);

    fn new(node: usize, lane: usize) -> Self {
        Self((node * 4 + lane) as u32)
    }

    fn node(self) -> usize {
        self.0 as usize / 4
    }

    fn lane(self) -> usize {
        self.0 as usize % 4
    }
}

impl BvhNode {
    #[inline(always)]
    fn distances_squared(&self, point: WideVec3) -> Vec4 {
        let outside = self.min.minus(point).zip(point.minus(self.max), |below, above| below.max(above).max(Vec4::ZERO));
        outside.dot(outside)
    }
}

/// When a search may stop, and how far it looks.
#[derive(Clone, Copy)]
struct SearchLimits {
    /// Any face this near will do.
    enough: f64,
    /// So will a face this near that the point lies over.
    enough_below: f64,
    reach: f64,
}

pub(crate) struct Bvh {
    surface: Surface,
    aabb: Aabb,
    center: DVec3,
    /// One over the diagonal.
    scale: f64,
    /// The root comes last.
    nodes: Vec<BvhNode>,
    packs: Vec<TrianglePacket>,
    /// The faces of each pack.
    order: Vec<[u32; 4]>,
    pack_of: Vec<u32>,
    /// For each pack.
    places: Vec<LaneIndex>,
}

impl Bvh {
    pub(crate) fn new(surface: Surface) -> Self {
        let aabb = surface.aabb();
        let scale = aabb.diagonal().max(1e-300).recip();
        let points: Vec<_> = surface.points.iter().map(|point| ((point - aabb.center()) * scale).as_vec3()).collect();
        let corners = |face: u32| surface.faces[face as usize].map(|point| points[point as usize]);
        let mut centroids: Vec<_> =
            (0..surface.faces.len() as u32).map(|face| (corners(face).iter().sum::<Vec3>(), face)).collect();
        sort_into_packs(&mut centroids);
        let order: Vec<_> =
            centroids.chunks(4).map(|pack| [0, 1, 2, 3].map(|lane| pack[lane.min(pack.len() - 1)].1)).collect();

        let mut pack_of = vec![0; surface.faces.len()];
        for (faces, pack) in order.iter().zip(0..) {
            for &face in faces.iter() {
                pack_of[face as usize] = pack;
            }
        }
        let build = |faces: &[u32; 4]| {
            let triangles = faces.map(corners);
            (TrianglePacket::new(triangles), bounds(triangles.as_flattened().iter().copied()))
        };
        let (packs, boxes): (Vec<_>, Vec<_>) = order.par_iter().with_min_len(PARALLEL_TRIANGLES / 4).map(build).unzip();
        let mut nodes = Vec::new();
        add_node(&boxes, 0, &mut nodes);
        let mut places = vec![LaneIndex::ABOVE_ROOT; packs.len()];
        for (node, lane) in (0..nodes.len()).flat_map(|node| (0..4).map(move |lane| (node, lane))) {
            match nodes[node].children[lane] {
                NO_CHILD => {}
                child if child & LEAF != 0 => places[(child & !LEAF) as usize] = LaneIndex::new(node, lane),
                child => nodes[child as usize].parent = LaneIndex::new(node, lane),
            }
        }
        Self { surface, aabb, center: aabb.center(), scale, nodes, packs, order, pack_of, places }
    }

    pub(crate) fn surface(&self) -> &Surface {
        &self.surface
    }

    pub(crate) fn aabb(&self) -> Aabb {
        self.aabb
    }

    #[inline]
    pub(crate) fn triangle(&self, face: u32) -> Triangle {
        self.surface.triangle(face as usize)
    }

    /// The face nearest to `point`. The closer `hint` is to the answer, the less of the tree is searched.
    pub(crate) fn nearest(&self, point: DVec3, hint: u32) -> Nearest {
        let face = self.near_enough(point, hint, 0.0).face;
        Nearest { face, distance: self.triangle(face).distance_squared(point).sqrt() }
    }

    /// Any face within `enough` of `point`, or else the nearest. The distance has the precision of the search.
    pub(crate) fn near_enough(&self, point: DVec3, hint: u32, enough: f64) -> Nearest {
        self.below(point, hint, enough, 0.0)
    }

    /// As [`Self::near_enough`], but a face that the point lies over will do from as far as `enough_below`.
    pub(crate) fn below(&self, point: DVec3, hint: u32, enough: f64, enough_below: f64) -> Nearest {
        self.search(point, hint, SearchLimits { enough, enough_below, reach: f64::INFINITY }, |_| true)
            .unwrap_or(Nearest { face: hint, distance: f64::INFINITY })
    }

    /// The nearest of the `allowed` faces, if there is one within `reach`.
    pub(crate) fn nearest_where(
        &self,
        point: DVec3,
        hint: u32,
        reach: f64,
        allowed: impl Fn(u32) -> bool,
    ) -> Option<Nearest> {
        self.search(point, hint, SearchLimits { enough: 0.0, enough_below: 0.0, reach }, allowed)
    }

    /// Squares must stay finite, however far off the point is.
    fn local(&self, point: DVec3) -> Vec3 {
        ((point - self.center) * self.scale).as_vec3().min(Vec3::splat(1e15)).max(Vec3::splat(-1e15))
    }

    /// Climbs from the hint, since the answer is seldom more than a node or two from it.
    #[inline]
    fn search(&self, point: DVec3, hint: u32, terms: SearchLimits, allowed: impl Fn(u32) -> bool) -> Option<Nearest> {
        let point = WideVec3::splat(self.local(point));
        let squared = |length: f64| (length * self.scale).powi(2) as f32;
        let enough = squared(terms.enough);
        let enough_below = squared(terms.enough_below);
        let mut best = squared(terms.reach);
        let mut best_face = None;
        // Whether the search is over.
        let mut offer = |pack: usize, best: &mut f32| {
            let (distances, is_over_face) = self.packs[pack].measure(point);
            let mut lanes = distances.cmplt(Vec4::splat(*best)).bitmask();
            let mut is_below = false;
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % 4;
                lanes &= lanes - 1;
                if distances[lane] < *best && allowed(self.order[pack][lane]) {
                    *best = distances[lane];
                    best_face = Some(self.order[pack][lane]);
                    is_below = is_over_face >> lane & 1 != 0;
                }
            }
            *best <= if is_below { enough.max(enough_below) } else { enough }
        };
        let first = self.pack_of[hint as usize] as usize;
        let mut is_over = offer(first, &mut best);
        let mut place = self.places[first];
        let mut searched = 1 << place.lane();
        // From a poor hint, every node on the way would seem worth searching. It is quicker to start above them.
        while !is_over && let Some(parent) = self.nodes.get(place.node()).map(|node| node.parent) {
            match self.nodes.get(parent.node()) {
                Some(above) if above.distances_squared(point)[parent.lane()] > best * 0.5 => {
                    place = parent;
                    searched = 0;
                }
                _ => break,
            }
        }
        let mut stack = [(0.0f32, 0u32); STACK];
        while !is_over && let Some(top) = self.nodes.get(place.node()) {
            let mut node = top;
            let mut height = 0;
            'nodes: loop {
                let distances = node.distances_squared(point);
                let floor = height;
                let mut lanes = distances.cmplt(Vec4::splat(best)).bitmask() & !std::mem::take(&mut searched);
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize % 4;
                    lanes &= lanes - 1;
                    // Sorted in, so that the nearest child is taken first.
                    let mut slot = height;
                    while slot > floor && stack[slot - 1].0 < distances[lane] {
                        stack[slot] = stack[slot - 1];
                        slot -= 1;
                    }
                    stack[slot] = (distances[lane], node.children[lane]);
                    height += 1;
                }
                while height > 0 && !is_over {
                    height -= 1;
                    match stack[height] {
                        (distance, _) if distance >= best => {}
                        (_, child) if child & LEAF != 0 => is_over = offer((child & !LEAF) as usize, &mut best),
                        (_, child) => {
                            node = &self.nodes[child as usize];
                            continue 'nodes;
                        }
                    }
                }
                break;
            }
            place = top.parent;
            searched = 1 << top.parent.lane();
        }
        Some(Nearest { face: best_face?, distance: f64::from(best.sqrt()) / self.scale })
    }

    /// The first point of the surface along a ray.
    pub(crate) fn hit(&self, origin: DVec3, direction: DVec3) -> Option<DVec3> {
        let direction = direction.normalize();
        // Adding the least bit keeps a ray along an axis from giving zero times infinity.
        let from = WideVec3::splat(self.local(origin));
        let step = WideVec3::splat((direction.as_vec3() + 1e-20).recip());
        let mut nearest = f64::INFINITY;
        let mut stack = vec![self.nodes.len() as u32 - 1];
        while let Some(child) = stack.pop() {
            if child & LEAF != 0 {
                let faces = self.order[(child & !LEAF) as usize].into_iter();
                nearest = faces.filter_map(|face| self.triangle(face).hit(origin, direction)).fold(nearest, f64::min);
                continue;
            }
            let node = &self.nodes[child as usize];
            let [low, high] = [(node.min, -1e-4), (node.max, 1e-4)]
                .map(|(side, margin)| side.minus(from).zip(step, |offset, step| (offset + margin) * step));
            let enters = low.zip(high, Vec4::min).0.into_iter().fold(Vec4::ZERO, Vec4::max);
            let leaves = low.zip(high, Vec4::max).0.into_iter().fold(Vec4::INFINITY, Vec4::min);
            let crossed = (0..4).filter(|&lane| enters[lane] <= leaves[lane]).map(|lane| node.children[lane]);
            stack.extend(crossed.filter(|&child| child != NO_CHILD));
        }
        nearest.is_finite().then(|| origin + direction * nearest)
    }

    /// Faces that are near each other have numbers that are.
    pub(crate) fn place_of(&self, face: u32) -> u32 {
        self.pack_of[face as usize]
    }

    /// Every face, with those that are near each other together. A few come twice.
    pub(crate) fn faces_by_place(&self) -> &[u32] {
        self.order.as_flattened()
    }
}

fn bounds(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[min, max], point| [min.min(point), max.max(point)])
}

/// Halves the packs, again and again, across their longest extent.
fn sort_into_packs(centroids: &mut [(Vec3, u32)]) {
    if centroids.len() <= 4 {
        return;
    }
    let split = centroids.len().div_ceil(4) / 2 * 4;
    let [min, max] = bounds(centroids.iter().map(|entry| entry.0));
    let axis = (max - min).max_position();
    centroids.select_nth_unstable_by(split, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (low, high) = centroids.split_at_mut(split);
    if split > PARALLEL_TRIANGLES {
        rayon::join(|| sort_into_packs(low), || sort_into_packs(high));
    } else {
        sort_into_packs(low);
        sort_into_packs(high);
    }
}

/// Adds a node for the boxes of some packs, the first of which is `first`, by halving them twice as they were sorted.
fn add_node(boxes: &[[Vec3; 2]], first: usize, nodes: &mut Vec<BvhNode>) -> (u32, [Vec3; 2]) {
    let middle = boxes.len() / 2;
    let cuts = [0, middle / 2, middle, middle + (boxes.len() - middle) / 2, boxes.len()];
    let quarters = [0, 1, 2, 3].map(|lane| match boxes[cuts[lane]..cuts[lane + 1]] {
        [] => (NO_CHILD, [Vec3::INFINITY, Vec3::NEG_INFINITY]),
        [only] => ((first + cuts[lane]) as u32 | LEAF, only),
        ref several => add_node(several, first + cuts[lane], nodes),
    });
    let [min, max] = [0, 1].map(|side| WideVec3::new(quarters.map(|quarter| quarter.1[side])));
    nodes.push(BvhNode { min, max, children: quarters.map(|quarter| quarter.0), parent: LaneIndex::ABOVE_ROOT });
    let whole = [Vec3::from(min.0.map(Vec4::min_element)), Vec3::from(max.0.map(Vec4::max_element))];
    (nodes.len() as u32 - 1, whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_trying_every_triangle() {
        let scattered = |i: u32| DVec3::from_array([12.9898, 78.233, 37.719].map(|k| (f64::from(i * i) * k).sin()));
        for count in [1, 5, 64, 333] {
            let points = (0..count * 3).map(|i| scattered(i / 3) + scattered(i + 5000) * 0.2).collect();
            let faces = (0..count).map(|face| [face * 3, face * 3 + 1, face * 3 + 2]).collect();
            let bvh = Bvh::new(Surface { points, faces });
            for point in (9000..9200).map(scattered) {
                let every = bvh.surface().triangles().map(|triangle| triangle.distance_squared(point));
                assert!(
                    (0.0..1e-6)
                        .contains(&(bvh.nearest(point, 0).distance - every.fold(f64::INFINITY, f64::min).sqrt()))
                );
            }
        }
    }
}
