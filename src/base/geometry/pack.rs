//! Four triangles laid out so that one run of vector instructions measures the distance to them all.

use glam::{BVec4A, Vec3, Vec4};

/// A vector in each of four lanes.
#[derive(Debug, Clone, Copy, Default)]
pub struct WideVec3(pub [Vec4; 3]);

impl WideVec3 {
    #[inline(always)]
    pub fn new(vectors: [Vec3; 4]) -> Self {
        let [a, b, c, d] = vectors;
        Self([Vec4::new(a.x, b.x, c.x, d.x), Vec4::new(a.y, b.y, c.y, d.y), Vec4::new(a.z, b.z, c.z, d.z)])
    }

    #[inline(always)]
    pub fn splat(vector: Vec3) -> Self {
        Self([Vec4::splat(vector.x), Vec4::splat(vector.y), Vec4::splat(vector.z)])
    }

    #[inline(always)]
    pub fn zip(self, Self([x, y, z]): Self, combine: impl Fn(Vec4, Vec4) -> Vec4) -> Self {
        Self([combine(self.0[0], x), combine(self.0[1], y), combine(self.0[2], z)])
    }

    #[inline(always)]
    pub fn minus(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }

    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> Vec4 {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }

    #[inline(always)]
    pub fn distances_squared(self, other: Self) -> Vec4 {
        self.minus(other).dot(self.minus(other))
    }

    #[inline(always)]
    fn cross(self, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }
}

/// The squared distance from a point to an edge. `from` runs from the edge's start to the point, and `reciprocal` is
/// one over the edge's squared length.
#[inline(always)]
fn to_edge(from: WideVec3, edge: WideVec3, reciprocal: Vec4) -> Vec4 {
    let along = (from.dot(edge) * reciprocal).max(Vec4::ZERO).min(Vec4::ONE);
    let offset = from.zip(edge, |from, edge| from - edge * along);
    offset.dot(offset)
}

/// Positive where a point is on the inner side of an edge.
#[inline(always)]
fn side(from: WideVec3, edge: WideVec3, normal: WideVec3) -> Vec4 {
    edge.cross(from).dot(normal)
}

/// Whether a point is inside an edge, with a margin that keeps a ray from slipping between two faces.
#[inline(always)]
fn is_within(side: Vec4, reciprocal: Vec4) -> BVec4A {
    (side * side.abs() * reciprocal).cmpgt(Vec4::splat(-1e-13))
}

/// Four triangles, one in each lane, with coordinates of about unit size. A triangle with no area is measured as its
/// edges.
#[derive(Debug, Clone, Copy, Default)]
pub struct TrianglePacket {
    a: WideVec3,
    ab: WideVec3,
    bc: WideVec3,
    normal: WideVec3,
    /// One over the squared length of each edge.
    reciprocals: [Vec4; 3],
}

impl TrianglePacket {
    #[inline(always)]
    pub fn new([p, q, r, s]: [[Vec3; 3]; 4]) -> Self {
        Self::of_corners([
            WideVec3::new([p[0], q[0], r[0], s[0]]),
            WideVec3::new([p[1], q[1], r[1], s[1]]),
            WideVec3::new([p[2], q[2], r[2], s[2]]),
        ])
    }

    #[inline(always)]
    pub fn of_corners([a, b, c]: [WideVec3; 3]) -> Self {
        let ab = b.minus(a);
        let bc = c.minus(b);
        let ca = a.minus(c);
        let normal = ab.cross(bc);
        let squared = normal.dot(normal);
        // A sliver's normal is mostly rounding, and it is no farther from any point than its edges are.
        let has_plane = squared.cmpgt(ab.dot(ab) * bc.dot(bc) * 1e-10 + 1e-36);
        let scale = Vec4::select(has_plane, squared.sqrt().recip(), Vec4::ZERO);
        let reciprocal = |edge: WideVec3| (edge.dot(edge) + 1e-30).recip();
        Self {
            a,
            ab,
            bc,
            normal: normal.zip(normal, |n, _| n * scale),
            reciprocals: [reciprocal(ab), reciprocal(bc), reciprocal(ca)],
        }
    }

    #[inline(always)]
    pub fn distances_squared(&self, point: WideVec3) -> Vec4 {
        self.measure(point).0
    }

    /// How far along a ray each face's plane is, the cosine between the two, and a bit for each face that the ray
    /// meets.
    #[inline(always)]
    pub(crate) fn hits(&self, origin: WideVec3, direction: WideVec3) -> (Vec4, Vec4, u32) {
        let facings = direction.dot(self.normal);
        let to_origin = origin.minus(self.a);
        let distances = -to_origin.dot(self.normal) / facings;
        let from_a = to_origin.zip(direction, |to_origin, direction| to_origin + direction * distances);
        let from_b = from_a.minus(self.ab);
        let ca = self.ab.zip(self.bc, |ab, bc| -ab - bc);
        let [first, second, third] = self.reciprocals;
        let is_inside = is_within(side(from_a, self.ab, self.normal), first)
            & is_within(side(from_b, self.bc, self.normal), second)
            & is_within(side(from_a, ca, self.normal), third);
        (distances, facings, (is_inside & distances.cmpgt(Vec4::ZERO)).bitmask())
    }

    /// The squared distances, and a bit for each face that the point lies over.
    #[inline(always)]
    pub(crate) fn measure(&self, point: WideVec3) -> (Vec4, u32) {
        let from_a = point.minus(self.a);
        let from_b = from_a.minus(self.ab);
        let from_c = from_b.minus(self.bc);
        let ca = self.ab.zip(self.bc, |ab, bc| -ab - bc);
        let [first, second, third] = self.reciprocals;
        let to_edges =
            to_edge(from_a, self.ab, first).min(to_edge(from_b, self.bc, second)).min(to_edge(from_c, ca, third));
        let sides = side(from_a, self.ab, self.normal).min(side(from_b, self.bc, self.normal));
        let is_over_face = sides.min(side(from_c, ca, self.normal)).cmpgt(Vec4::ZERO);
        let height = from_a.dot(self.normal);
        (Vec4::select(is_over_face, height * height, to_edges), is_over_face.bitmask())
    }
}
