//! A four-way bounding volume hierarchy for closest-point queries that start from a neighbour's answer.
//!
//! The search is in 32 bits, about the surface's centre. The distance to the face that it finds is worked out in 64, so
//! it is never too small, and too large only by the rounding that could have hidden a nearer face.

use glam::{DVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::{Aabb, Lanes, Pack, Surface, Triangle};

/// Below this many triangles, handing half of them to another thread costs more than it saves.
const PARALLEL_TRIANGLES: usize = 4096;
/// Marks a child as a pack of triangles.
const LEAF: u32 = 1 << 31;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Nearest {
    /// An index into the surface's faces.
    pub face: u32,
    pub distance: f64,
}

struct Node {
    min: Lanes,
    max: Lanes,
    children: [u32; 4],
}

pub struct TriangleTree {
    surface: Surface,
    aabb: Aabb,
    center: DVec3,
    /// One over the diagonal.
    scale: f64,
    /// The root comes last.
    nodes: Vec<Node>,
    packs: Vec<Pack>,
    /// The faces of each pack.
    order: Vec<[u32; 4]>,
    pack_of: Vec<u32>,
}

impl TriangleTree {
    pub fn new(surface: Surface) -> Self {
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
            faces.iter().for_each(|&face| pack_of[face as usize] = pack);
        }
        let build = |faces: &[u32; 4]| {
            let triangles = faces.map(corners);
            (Pack::new(triangles), bounds(triangles.as_flattened().iter().copied()))
        };
        let (packs, boxes): (Vec<_>, Vec<_>) = order.par_iter().with_min_len(PARALLEL_TRIANGLES / 4).map(build).unzip();
        let mut nodes = Vec::new();
        add_node(&boxes, 0, &mut nodes);
        Self { surface, aabb, center: aabb.center(), scale, nodes, packs, order, pack_of }
    }

    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    pub fn aabb(&self) -> Aabb {
        self.aabb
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
        self.search(point, hint, [enough, f64::INFINITY], |_| true)
            .unwrap_or(Nearest { face: hint, distance: f64::INFINITY })
    }

    /// The nearest of the `allowed` faces, if there is one within `reach`.
    pub fn nearest_where(&self, point: DVec3, hint: u32, reach: f64, allowed: impl Fn(u32) -> bool) -> Option<Nearest> {
        self.search(point, hint, [0.0, reach], allowed)
    }

    #[inline]
    fn search(
        &self,
        point: DVec3,
        hint: u32,
        [enough, reach]: [f64; 2],
        allowed: impl Fn(u32) -> bool,
    ) -> Option<Nearest> {
        // Squares must stay finite, however far off the point is.
        let point =
            Lanes::splat(((point - self.center) * self.scale).as_vec3().min(Vec3::splat(1e15)).max(Vec3::splat(-1e15)));
        let (enough, first) = ((enough * self.scale).powi(2) as f32, self.pack_of[hint as usize]);
        let (mut best, mut best_face) = ((reach * self.scale).powi(2) as f32, None);
        let at_hint = self.packs[first as usize].distances_squared(point);
        let offer = |distances: Vec4, pack: usize, best: &mut f32, best_face: &mut Option<u32>| {
            let mut lanes = distances.cmplt(Vec4::splat(*best)).bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % 4;
                lanes &= lanes - 1;
                if distances[lane] < *best && allowed(self.order[pack][lane]) {
                    (*best, *best_face) = (distances[lane], Some(self.order[pack][lane]));
                }
            }
        };
        offer(at_hint, first as usize, &mut best, &mut best_face);
        // Three for each level of a tree that is as deep as the largest mesh needs.
        let mut stack = [(0.0f32, 0u32); 44];
        stack[0] = (0.0, self.nodes.len() as u32 - 1);
        let mut height = 1;
        while height > 0 && best > enough {
            height -= 1;
            let (distance, child) = stack[height];
            if distance >= best {
                continue;
            }
            if child & LEAF != 0 {
                let pack = (child & !LEAF) as usize;
                offer(self.packs[pack].distances_squared(point), pack, &mut best, &mut best_face);
                continue;
            }
            let node = &self.nodes[child as usize];
            let outside =
                node.min.minus(point).zip(point.minus(node.max), |below, above| below.max(above).max(Vec4::ZERO));
            let (distances, floor) = (outside.dot(outside), height);
            let mut lanes = distances.cmplt(Vec4::splat(best)).bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize % 4;
                lanes &= lanes - 1;
                if node.children[lane] != first | LEAF {
                    // Sorted in, so that the nearest child is taken first.
                    let mut place = height;
                    while place > floor && stack[place - 1].0 < distances[lane] {
                        stack[place] = stack[place - 1];
                        place -= 1;
                    }
                    stack[place] = (distances[lane], node.children[lane]);
                    height += 1;
                }
            }
        }
        Some(Nearest { face: best_face?, distance: f64::from(best.sqrt()) / self.scale })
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
    let (split, [min, max]) = (centroids.len().div_ceil(4) / 2 * 4, bounds(centroids.iter().map(|entry| entry.0)));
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
fn add_node(boxes: &[[Vec3; 2]], first: usize, nodes: &mut Vec<Node>) -> (u32, [Vec3; 2]) {
    let middle = boxes.len() / 2;
    let cuts = [0, middle / 2, middle, middle + (boxes.len() - middle) / 2, boxes.len()];
    let quarters = [0, 1, 2, 3].map(|lane| match boxes[cuts[lane]..cuts[lane + 1]] {
        [] => (0, [Vec3::INFINITY, Vec3::NEG_INFINITY]),
        [only] => ((first + cuts[lane]) as u32 | LEAF, only),
        ref several => add_node(several, first + cuts[lane], nodes),
    });
    let [min, max] = [0, 1].map(|side| Lanes::new(quarters.map(|quarter| quarter.1[side])));
    nodes.push(Node { min, max, children: quarters.map(|quarter| quarter.0) });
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
            let tree = TriangleTree::new(Surface { points, faces });
            for point in (9000..9200).map(scattered) {
                let every = tree.surface().triangles().map(|triangle| triangle.distance_squared(point));
                assert!(
                    (0.0..1e-6)
                        .contains(&(tree.nearest(point, 0).distance - every.fold(f64::INFINITY, f64::min).sqrt()))
                );
            }
        }
    }
}
