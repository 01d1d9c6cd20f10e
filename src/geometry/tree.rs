//! A bounding volume hierarchy for closest-point queries that start from a neighbour's answer.

use glam::DVec3;

use super::{Aabb, Surface, Triangle};

const LEAF_TRIANGLES: usize = 4;
/// Below this many triangles, handing half of them to another thread costs more than it saves.
const PARALLEL_TRIANGLES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Nearest {
    /// An index into the surface's faces.
    pub face: u32,
    pub distance: f64,
}

/// Splits at the median, so the tree is complete and needs no links: node `n` has children `2n` and `2n + 1`.
pub struct TriangleTree {
    surface: Surface,
    boxes: Vec<Aabb>,
    /// Faces in leaf order.
    order: Vec<u32>,
    depth: u32,
}

impl TriangleTree {
    pub fn new(surface: Surface) -> Self {
        let depth = surface.faces.len().div_ceil(LEAF_TRIANGLES).next_power_of_two().ilog2();
        let mut centroids: Vec<_> = surface.triangles().map(|triangle| triangle.centroid()).zip(0u32..).collect();
        let leaf_start = |leaf: usize| (leaf * surface.faces.len()) >> depth;
        sort_into_leaves(&mut centroids, 0..1 << depth, &leaf_start);
        let order: Vec<u32> = centroids.into_iter().map(|(_, face)| face).collect();

        let mut boxes = vec![Aabb::EMPTY; 2 << depth];
        for (leaf, bounds) in boxes[1 << depth..].iter_mut().enumerate() {
            let faces = &order[leaf_start(leaf)..leaf_start(leaf + 1)];
            *bounds = faces.iter().flat_map(|&face| surface.triangle(face as usize).0).fold(Aabb::EMPTY, Aabb::with);
        }
        for node in (1..1 << depth).rev() {
            boxes[node] = boxes[2 * node].union(boxes[2 * node + 1]);
        }
        Self { surface, boxes, order, depth }
    }

    pub fn surface(&self) -> &Surface {
        &self.surface
    }

    pub fn aabb(&self) -> Aabb {
        self.boxes[1]
    }

    pub fn triangle(&self, face: u32) -> Triangle {
        self.surface.triangle(face as usize)
    }

    /// The face nearest to `point`. The closer `hint` is to the answer, the less of the tree is searched.
    pub fn nearest(&self, point: DVec3, hint: u32) -> Nearest {
        self.nearest_where(point, hint, |_| true)
    }

    /// The nearest of the `allowed` faces, of which `hint` must be one.
    pub fn nearest_where(&self, point: DVec3, hint: u32, allowed: impl Fn(u32) -> bool) -> Nearest {
        let (mut best_face, mut best) = (hint, self.triangle(hint).distance_squared(point));
        let mut stack = [(0usize, 0.0f64); 40];
        stack[0] = (1, 0.0);
        let mut height = 1;
        while height > 0 {
            height -= 1;
            let (node, distance) = stack[height];
            if distance >= best {
                continue;
            }
            if let Some(leaf) = node.checked_sub(1 << self.depth) {
                let [start, end] = [leaf, leaf + 1].map(|leaf| (leaf * self.order.len()) >> self.depth);
                for &face in self.order[start..end].iter().filter(|&&face| face != hint && allowed(face)) {
                    let distance = self.triangle(face).distance_squared(point);
                    if distance < best {
                        (best_face, best) = (face, distance);
                    }
                }
            } else {
                let left = (2 * node, self.boxes[2 * node].distance_squared(point));
                let right = (2 * node + 1, self.boxes[2 * node + 1].distance_squared(point));
                (stack[height], stack[height + 1]) = if left.1 < right.1 { (right, left) } else { (left, right) };
                height += 2;
            }
        }
        Nearest { face: best_face, distance: best.sqrt() }
    }
}

fn sort_into_leaves(
    centroids: &mut [(DVec3, u32)],
    leaves: std::ops::Range<usize>,
    leaf_start: &(impl Fn(usize) -> usize + Sync),
) {
    if leaves.len() == 1 {
        return;
    }
    let middle = leaves.start + leaves.len() / 2;
    let split = leaf_start(middle) - leaf_start(leaves.start);
    let axis = Aabb::around(centroids.iter().map(|entry| entry.0)).size().max_position();
    centroids.select_nth_unstable_by(split, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let in_parallel = centroids.len() > PARALLEL_TRIANGLES;
    let (low, high) = centroids.split_at_mut(split);
    let mut sort_low = || sort_into_leaves(low, leaves.start..middle, leaf_start);
    let mut sort_high = || sort_into_leaves(high, middle..leaves.end, leaf_start);
    if in_parallel {
        rayon::join(sort_low, sort_high);
    } else {
        sort_low();
        sort_high();
    }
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
                assert_eq!(tree.nearest(point, 0).distance, every.fold(f64::INFINITY, f64::min).sqrt());
            }
        }
    }
}
