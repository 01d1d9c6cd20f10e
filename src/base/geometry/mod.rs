//! Bounds, cameras and closest-point queries.

mod bounds;
mod boxes;
mod bvh;
pub mod camera;
mod edges;
mod moments;
mod neighbours;
mod pack;
mod sets;
mod split;
mod triangle;

pub use bounds::{Aabb, Sphere};
pub use bvh::{Bvh, Nearest, Ray, RayHit};
pub use edges::{Edges, HalfEdge};
use glam::DVec3;
pub use moments::{outer, principal_axis};
pub use neighbours::Neighbours;
pub use pack::{TrianglePacket, WideVec3};
pub use sets::DisjointSets;
pub use triangle::{Triangle, closest_weights};

/// Triangles with nothing but their shape.
#[derive(Debug, Clone, Default)]
pub struct Surface {
    pub points: Vec<DVec3>,
    pub faces: Vec<[u32; 3]>,
}

impl Surface {
    #[inline]
    pub fn triangle(&self, face: usize) -> Triangle {
        let [a, b, c] = self.faces[face];
        Triangle([self.points[a as usize], self.points[b as usize], self.points[c as usize]])
    }

    pub fn triangles(&self) -> impl Iterator<Item = Triangle> + '_ {
        (0..self.faces.len()).map(|face| self.triangle(face))
    }

    /// Every corner of every face. Unused points are left out, so that they do not affect the bounds.
    pub fn corners(&self) -> impl Iterator<Item = DVec3> + Clone + '_ {
        self.faces.as_flattened().iter().map(|&point| self.points[point as usize])
    }

    pub fn aabb(&self) -> Aabb {
        Aabb::around(self.corners())
    }

    pub fn area(&self) -> f64 {
        self.triangles().map(|triangle| triangle.area()).sum()
    }
}

/// The length of a transform's longest axis.
pub fn largest_scale(axes: glam::DMat3) -> f64 {
    axes.x_axis.length().max(axes.y_axis.length()).max(axes.z_axis.length())
}
