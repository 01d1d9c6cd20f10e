//! A four-way bounding volume hierarchy for rays, and for closest-point queries that start from a neighbour's answer.
//!
//! The search is in 32 bits, about the surface's centre. The distance to the face that it finds is worked out in 64, so
//! it is never too small, and too large only by the rounding that could have hidden a nearer face.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use glam::{DVec3, Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::boxes::{Boxes, Frames};
use super::split::{FaceBox, PARALLEL_FACES, sort_into_packs};
use super::{Aabb, Neighbours, Surface, Triangle, TrianglePacket, WideVec3};
use crate::simd::vectorized;

/// Marks a child as a pack of triangles.
const LEAF: u32 = 1 << 31;
const NO_CHILD: u32 = u32::MAX;
/// The size of a search's stack: three entries for each level of the deepest tree that the largest mesh needs.
const STACK: usize = 72;
/// Packs take over half of a tree's memory. A surface with more faces than this lays each one out when it is needed.
const MOST_FACES_PACKED: usize = 400_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Nearest {
    /// An index into the surface's faces.
    pub face: u32,
    pub distance: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Ray {
    pub origin: DVec3,
    /// The direction, of unit length.
    pub direction: Vec3,
}

impl Ray {
    #[inline]
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction.as_dvec3() * distance
    }
}

#[derive(Debug, Clone, Copy)]
pub struct RayHit {
    pub face: u32,
    pub distance: f64,
    /// The cosine between the ray and the face's normal, which is negative where it meets the front.
    pub facing: f32,
}

/// A node with up to four children. It fills two cache lines.
#[repr(align(64))]
struct BvhNode {
    boxes: Boxes,
    /// The boxes' axes, if they are oriented to fit long slanted faces.
    frames: Option<Box<Frames>>,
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

    #[inline]
    fn node(self) -> usize {
        self.0 as usize / 4
    }

    #[inline]
    fn lane(self) -> usize {
        self.0 as usize % 4
    }
}

impl BvhNode {
    #[inline(always)]
    fn distances_squared(&self, point: WideVec3) -> Vec4 {
        self.boxes.distances_squared(self.frames.as_ref().map_or(point, |frames| frames.turned(point)))
    }
}

/// When a search may stop, and how far it looks.
#[derive(Clone, Copy)]
struct SearchLimits {
    /// The search may stop at any face within this distance.
    enough: f64,
    /// The search may also stop at a face within this distance, if the point lies over it.
    enough_below: f64,
    reach: f64,
}

/// A search for the face that is nearest to a point. Distances are squared, and in the tree's own space.
struct Search<F> {
    point: WideVec3,
    enough: f32,
    enough_below: f32,
    allowed: F,
    best: f32,
    best_face: Option<u32>,
}

impl<F: Fn(u32) -> bool> Search<F> {
    /// Tests a pack's faces against the best so far. Returns whether the search is over.
    #[inline(always)]
    fn offer(&mut self, bvh: &Bvh, pack: usize) -> bool {
        let (distances, is_over_face) = bvh.pack(pack, &mut None).measure(self.point);
        let mut is_below = false;
        // The nearest lane is tried first, since it is nearly always allowed. NaN is never the nearest.
        let mut left = Vec4::select(distances.cmplt(Vec4::splat(self.best)), distances, Vec4::INFINITY);
        while let nearest = left.min_element()
            && nearest < self.best
        {
            let lane = left.cmpeq(Vec4::splat(nearest)).bitmask().trailing_zeros() as usize % 4;
            if (self.allowed)(bvh.order[pack][lane]) {
                (self.best, self.best_face) = (nearest, Some(bvh.order[pack][lane]));
                is_below = is_over_face >> lane & 1 != 0;
                break;
            }
            left[lane] = f32::INFINITY;
        }
        self.best <= if is_below { self.enough.max(self.enough_below) } else { self.enough }
    }
}

pub struct Bvh {
    surface: Surface,
    aabb: Aabb,
    center: DVec3,
    /// One over the diagonal.
    scale: f64,
    /// The nodes, with the root last.
    nodes: Vec<BvhNode>,
    /// Empty above [`MOST_FACES_PACKED`], and for [`Self::reposed_lightly`].
    packs: Vec<TrianglePacket>,
    /// The faces of each pack.
    order: Vec<[u32; 4]>,
    /// For each pack, the depth of the split that it begins at.
    depths: Vec<u8>,
    pack_of: Vec<u32>,
    /// For each pack, the node and lane that hold it.
    places: Vec<LaneIndex>,
    neighbours: OnceLock<Arc<Neighbours>>,
}

impl Bvh {
    pub fn new(surface: Surface) -> Self {
        Self::build(surface, None, true)
    }

    /// A BVH for the same faces in another pose. They keep their places in the tree, which saves sorting them.
    pub fn reposed(&self, surface: Surface) -> Self {
        self.in_pose(surface, true)
    }

    /// Like [`Self::reposed`], for a tree of which only a few places will be searched. It is quicker to build and half
    /// the size, and slower to search.
    pub fn reposed_lightly(&self, surface: Surface) -> Self {
        self.in_pose(surface, false)
    }

    fn in_pose(&self, surface: Surface, is_packed: bool) -> Self {
        assert_eq!(surface.faces.len(), self.surface.faces.len());
        let neighbours = self.neighbours().clone().into();
        Self { neighbours, ..Self::build(surface, Some((self.order.clone(), self.depths.clone())), is_packed) }
    }

    /// The faces' adjacency, found in the pose that the tree was first built for.
    pub fn neighbours(&self) -> &Arc<Neighbours> {
        self.neighbours.get_or_init(|| Neighbours::by_position(&self.surface).into())
    }

    fn build(surface: Surface, sorted: Option<(Vec<[u32; 4]>, Vec<u8>)>, is_packed: bool) -> Self {
        let aabb = surface.aabb();
        let scale = aabb.diagonal().max(1e-300).recip();
        let points: Vec<_> = surface.points.iter().map(|point| ((point - aabb.center()) * scale).as_vec3()).collect();
        let corners = |face: u32| {
            let [a, b, c] = surface.faces[face as usize];
            [points[a as usize], points[b as usize], points[c as usize]]
        };
        let (order, depths) = sorted.unwrap_or_else(|| {
            let of_face = |face: u32| {
                let [a, b, c] = corners(face);
                (((a + b + c).to_array(), face), FaceBox { min: a.min(b).min(c).into(), max: a.max(b).max(c).into() })
            };
            let (mut faces, boxes): (Vec<_>, Vec<_>) = (0..surface.faces.len() as u32).map(of_face).unzip();
            let mut depths = vec![0; faces.len().div_ceil(4)];
            sort_into_packs(&mut faces, &boxes, &mut depths, 0);
            (faces.chunks(4).map(|pack| [0, 1, 2, 3].map(|lane| pack[lane.min(pack.len() - 1)].1)).collect(), depths)
        });

        let mut pack_of = vec![0; surface.faces.len()];
        for (faces, pack) in order.iter().zip(0..) {
            for &face in faces.iter() {
                pack_of[face as usize] = pack;
            }
        }
        let triangles = |pack: usize| {
            let [a, b, c, d] = order[pack];
            [corners(a), corners(b), corners(c), corners(d)]
        };
        let packed = if is_packed && surface.faces.len() <= MOST_FACES_PACKED { order.len() } else { 0 };
        let packs = (0..packed).into_par_iter().with_min_len(PARALLEL_FACES / 4);
        let packs = packs.map(|pack| TrianglePacket::new(triangles(pack))).collect();
        // A node has about three children.
        let mut nodes = Vec::with_capacity(order.len() / 2);
        add_node(&triangles, &depths, 0..order.len(), &mut nodes);
        let mut places = vec![LaneIndex::ABOVE_ROOT; order.len()];
        for (node, lane) in (0..nodes.len()).flat_map(|node| (0..4).map(move |lane| (node, lane))) {
            match nodes[node].children[lane] {
                NO_CHILD => {}
                child if child & LEAF != 0 => places[(child & !LEAF) as usize] = LaneIndex::new(node, lane),
                child => nodes[child as usize].parent = LaneIndex::new(node, lane),
            }
        }
        for pack in 1..places.len() {
            if places[pack].0 == LaneIndex::ABOVE_ROOT.0 {
                places[pack] = places[pack - 1];
            }
        }
        Self {
            packs,
            surface,
            aabb,
            center: aabb.center(),
            scale,
            nodes,
            order,
            depths,
            pack_of,
            places,
            neighbours: OnceLock::new(),
        }
    }

    /// A pack of faces. `spare` holds it if the tree does not.
    #[inline(always)]
    fn pack<'a>(&'a self, pack: usize, spare: &'a mut Option<TrianglePacket>) -> &'a TrianglePacket {
        self.packs.get(pack).unwrap_or_else(|| spare.insert(self.laid_out(pack)))
    }

    #[inline(never)]
    fn laid_out(&self, pack: usize) -> TrianglePacket {
        let faces = self.order[pack].map(|face| self.surface.faces[face as usize]);
        let corner = |at: usize| {
            let local =
                |lane: usize| ((self.surface.points[faces[lane][at] as usize] - self.center) * self.scale).as_vec3();
            WideVec3::new([local(0), local(1), local(2), local(3)])
        };
        TrianglePacket::of_corners([corner(0), corner(1), corner(2)])
    }

    #[inline]
    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    pub fn aabb(&self) -> Aabb {
        self.aabb
    }

    #[inline]
    pub fn diagonal(&self) -> f64 {
        self.scale.recip()
    }

    #[inline]
    pub fn triangle(&self, face: u32) -> Triangle {
        self.surface.triangle(face as usize)
    }

    /// The face nearest to `point`. The closer `hint` is to the answer, the less of the tree is searched.
    pub fn nearest(&self, point: DVec3, hint: u32) -> Nearest {
        let face = self.near_enough(point, hint, 0.0).face;
        Nearest { face, distance: self.triangle(face).distance_squared(point).sqrt() }
    }

    /// Any face within `enough` of `point`, or else the nearest. The distance has the precision of the search.
    pub fn near_enough(&self, point: DVec3, hint: u32, enough: f64) -> Nearest {
        self.below(point, hint, enough, 0.0)
    }

    /// Like [`Self::near_enough`], but also accepts a face within `enough_below` if the point lies over it.
    pub fn below(&self, point: DVec3, hint: u32, enough: f64, enough_below: f64) -> Nearest {
        self.search(point, hint, SearchLimits { enough, enough_below, reach: f64::INFINITY }, |_| true)
            .unwrap_or(Nearest { face: hint, distance: f64::INFINITY })
    }

    /// The nearest of the `allowed` faces, if there is one within `reach`.
    pub fn nearest_where(&self, point: DVec3, hint: u32, reach: f64, allowed: impl Fn(u32) -> bool) -> Option<Nearest> {
        self.below_where(point, hint, [0.0, reach], allowed)
    }

    /// Like [`Self::nearest_where`], but also accepts a face within `enough_below` if the point lies over it.
    pub fn below_where(
        &self,
        point: DVec3,
        hint: u32,
        [enough_below, reach]: [f64; 2],
        allowed: impl Fn(u32) -> bool,
    ) -> Option<Nearest> {
        self.search(point, hint, SearchLimits { enough: 0.0, enough_below, reach }, allowed)
    }

    /// A point in the tree's own space, clamped so that squared distances stay finite.
    #[inline]
    fn local(&self, point: DVec3) -> Vec3 {
        ((point - self.center) * self.scale).as_vec3().min(Vec3::splat(1e15)).max(Vec3::splat(-1e15))
    }

    #[inline]
    fn search(&self, point: DVec3, hint: u32, limits: SearchLimits, allowed: impl Fn(u32) -> bool) -> Option<Nearest> {
        let squared = |length: f64| (length * self.scale).powi(2) as f32;
        let (best, best_face) = vectorized(
            #[inline(always)]
            || {
                let mut search = Search {
                    point: WideVec3::splat(self.local(point)),
                    enough: squared(limits.enough),
                    enough_below: squared(limits.enough_below),
                    allowed,
                    best: squared(limits.reach),
                    best_face: None,
                };
                self.climb(&mut search, self.pack_of[hint as usize] as usize);
                (search.best, search.best_face)
            },
        );
        Some(Nearest { face: best_face?, distance: f64::from(best.sqrt()) / self.scale })
    }

    /// Searches upward from the pack `first`, since the answer is seldom more than a node or two from the hint.
    #[inline(always)]
    fn climb(&self, search: &mut Search<impl Fn(u32) -> bool>, first: usize) {
        if search.offer(self, first) {
            return;
        }
        let mut place = self.places[first];
        let mut searched = 1 << place.lane();
        // From a poor hint, every node on the way would seem worth searching. It is quicker to start above them.
        while let Some(parent) = self.nodes.get(place.node()).map(|node| node.parent) {
            match self.nodes.get(parent.node()) {
                Some(above) if above.distances_squared(search.point).to_array()[parent.lane()] > search.best * 0.5 => {
                    place = parent;
                    searched = 0;
                }
                _ => break,
            }
        }
        let mut stack = [(0.0f32, 0u32); STACK];
        while let Some(top) = self.nodes.get(place.node()) {
            let mut node = top;
            let mut height = 0;
            'nodes: loop {
                let distances = node.distances_squared(search.point);
                let floor = height;
                let mut lanes = distances.cmplt(Vec4::splat(search.best)).bitmask() & !std::mem::take(&mut searched);
                let distances = distances.to_array();
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize % 4;
                    lanes &= lanes - 1;
                    // Insertion sort, so that the nearest child is taken first.
                    let mut slot = height;
                    while slot > floor && stack[slot - 1].0 < distances[lane] {
                        stack[slot] = stack[slot - 1];
                        slot -= 1;
                    }
                    stack[slot] = (distances[lane], node.children[lane]);
                    height += 1;
                }
                while height > 0 {
                    height -= 1;
                    match stack[height] {
                        (distance, _) if distance >= search.best => {}
                        (_, child) if child & LEAF == 0 => {
                            node = &self.nodes[child as usize];
                            continue 'nodes;
                        }
                        (_, child) if search.offer(self, (child & !LEAF) as usize) => return,
                        _ => {}
                    }
                }
                break;
            }
            place = top.parent;
            searched = 1 << top.parent.lane();
        }
    }

    /// The first point of the surface along a ray.
    pub fn hit(&self, origin: DVec3, direction: DVec3) -> Option<DVec3> {
        // Start the ray near the surface, since 32 bits are too few for an eye that is far away.
        let direction = direction.normalize();
        let skipped = ((self.center - origin).dot(direction) - self.diagonal()).max(0.0);
        let ray = Ray { origin: origin + direction * skipped, direction: direction.as_vec3() };
        self.first_hit(ray, 0, f64::INFINITY, |_| true).map(|hit| ray.at(hit.distance))
    }

    /// The nearest of the hits within `reach` that `counts`. The search starts at the face `near`.
    pub fn first_hit(&self, ray: Ray, near: u32, reach: f64, counts: impl Fn(RayHit) -> bool) -> Option<RayHit> {
        let mut first = None;
        self.cast(ray, near, reach, |hit| counts(hit).then(|| first.insert(hit).distance));
        first
    }

    /// All hits within `reach`, the nearest first.
    pub fn hits(&self, ray: Ray, near: u32, reach: f64) -> Vec<RayHit> {
        let mut hits = Vec::new();
        self.cast(ray, near, reach, |hit| {
            hits.push(hit);
            None
        });
        hits.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.face.cmp(&b.face)));
        hits.dedup_by_key(|hit| hit.face);
        hits
    }

    /// Whether any hit `blocks`.
    #[inline]
    pub fn is_blocked(&self, ray: Ray, near: u32, blocks: impl Fn(RayHit) -> bool) -> bool {
        let mut is_blocked = false;
        self.cast(ray, near, f64::INFINITY, |hit| {
            is_blocked = blocks(hit);
            is_blocked.then_some(0.0)
        });
        is_blocked
    }

    /// Calls `on_hit` for each hit, in any order. It may return a shorter reach; a reach of zero ends the search.
    #[inline]
    fn cast(&self, ray: Ray, near: u32, reach: f64, on_hit: impl FnMut(RayHit) -> Option<f64>) {
        vectorized(
            #[inline(always)]
            || self.follow(ray, near, reach, on_hit),
        );
    }

    #[inline(always)]
    fn follow(&self, ray: Ray, near: u32, reach: f64, mut on_hit: impl FnMut(RayHit) -> Option<f64>) {
        let origin = WideVec3::splat(self.local(ray.origin));
        let direction = WideVec3::splat(ray.direction);
        let steps = Boxes::steps(direction);
        let mut reach = ((reach * self.scale) as f32).min(f32::MAX);
        let mut stack = [0u32; STACK];
        let mut height = 1;
        // Search upward from the face `near`, since what blocks a ray is most often close to its origin.
        let Some(&first) = self.pack_of.get(near as usize) else { return };
        stack[0] = first | LEAF;
        let mut place = self.places[first as usize];
        loop {
            let (child, searched) = match self.nodes.get(place.node()) {
                _ if height > 0 => {
                    height -= 1;
                    (stack[height], 0)
                }
                Some(above) => (place.node() as u32, 1 << std::mem::replace(&mut place, above.parent).lane()),
                None => return,
            };
            if child & LEAF == 0 {
                let node = &self.nodes[child as usize];
                let mut lanes = match &node.frames {
                    None => node.boxes.crossed(origin, steps, reach),
                    Some(frames) => {
                        node.boxes.crossed(frames.turned(origin), Boxes::steps(frames.turned(direction)), reach)
                    }
                } & !searched;
                while lanes != 0 {
                    stack[height] = node.children[lanes.trailing_zeros() as usize % 4];
                    height += 1;
                    lanes &= lanes - 1;
                }
                continue;
            }
            let pack = (child & !LEAF) as usize;
            let (distances, facings, mut lanes) = self.pack(pack, &mut None).hits(origin, direction);
            let [distances, facings] = [distances.to_array(), facings.to_array()];
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % 4;
                lanes &= lanes - 1;
                let distance = f64::from(distances[lane]) / self.scale;
                if distances[lane] < reach
                    && let Some(shorter) =
                        on_hit(RayHit { face: self.order[pack][lane], distance, facing: facings[lane] })
                {
                    if shorter == 0.0 {
                        return;
                    }
                    reach = (shorter * self.scale) as f32;
                }
            }
        }
    }

    /// A face's rank in spatial order: faces that are near each other have close ranks.
    #[inline]
    pub fn place_of(&self, face: u32) -> u32 {
        self.pack_of[face as usize]
    }

    /// Every face, in spatial order. A few are repeated, to fill the last pack.
    pub fn faces_by_place(&self) -> &[u32] {
        self.order.as_flattened()
    }
}

#[inline]
fn bounds(triangles: [[Vec3; 3]; 4]) -> [Vec3; 2] {
    let corners = triangles.as_flattened().iter().map(|&corner| Vec3A::from(corner));
    let [min, max] = corners.fold([Vec3A::INFINITY, Vec3A::NEG_INFINITY], |[min, max], at| [min.min(at), max.max(at)]);
    [min.into(), max.into()]
}

/// Adds a node for a range of packs, by splitting it twice as it was sorted.
fn add_node(
    triangles: &impl Fn(usize) -> [[Vec3; 3]; 4],
    depths: &[u8],
    range: Range<usize>,
    nodes: &mut Vec<BvhNode>,
) -> (u32, [Vec3; 2]) {
    let halves = |range: Range<usize>| {
        let middle = (range.start + 1..range.end).min_by_key(|&pack| depths[pack]).unwrap_or(range.end);
        [range.start..middle, middle..range.end]
    };
    let [[a, b], [c, d]] = halves(range).map(halves);
    let ranges = [a, b, c, d];
    let leaf = |pack: usize| (pack as u32 | LEAF, bounds(triangles(pack)));
    let quarters = ranges.clone().map(|range| match range.len() {
        0 => (NO_CHILD, [Vec3::INFINITY, Vec3::NEG_INFINITY]),
        1 => leaf(range.start),
        // Keep only one pack of many copies of one face, or a search would have to try each.
        4.. if range.clone().all(|pack| triangles(pack) == [triangles(range.start)[0]; 4]) => leaf(range.start),
        _ => add_node(triangles, depths, range, nodes),
    });
    let upright = Boxes::new(quarters.map(|quarter| quarter.1));
    let (boxes, frames) = match upright.oriented(&ranges, triangles) {
        Some((boxes, frames)) => (boxes, Some(Box::new(frames))),
        None => (upright, None),
    };
    nodes.push(BvhNode { boxes, frames, children: quarters.map(|quarter| quarter.0), parent: LaneIndex::ABOVE_ROOT });
    (nodes.len() as u32 - 1, upright.whole())
}
