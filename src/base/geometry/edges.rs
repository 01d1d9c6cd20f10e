//! Which faces meet at each edge.

use rayon::prelude::*;

/// One side of one face.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HalfEdge {
    pub from: u32,
    pub to: u32,
    pub face: u32,
    /// The face's corner at `from`.
    pub corner: u8,
}

impl HalfEdge {
    /// The edge's vertices in ascending order, so the same for both directions.
    #[inline]
    pub fn ends(&self) -> [u32; 2] {
        [self.from.min(self.to), self.from.max(self.to)]
    }
}

pub struct Edges(Vec<HalfEdge>);

impl Edges {
    pub fn new(faces: impl IntoIterator<Item = [u32; 3]>) -> Self {
        let sides = |(points, face): ([u32; 3], u32)| {
            [0u8, 1, 2].map(|corner| HalfEdge {
                from: points[corner as usize],
                to: points[(corner as usize + 1) % 3],
                face,
                corner,
            })
        };
        let mut halves: Vec<_> = faces.into_iter().zip(0..).flat_map(sides).collect();
        // One number compares much faster than a tuple that holds an array.
        halves.par_sort_unstable_by_key(|half| {
            let [low, high] = half.ends();
            u128::from(low) << 96 | u128::from(high) << 64 | u128::from(half.face) << 8 | u128::from(half.corner)
        });
        Self(halves)
    }

    /// For each edge, the sides that lie on it: one on a border, two inside a surface, more where it branches.
    pub fn iter(&self) -> impl Iterator<Item = &[HalfEdge]> {
        self.0.chunk_by(|a, b| a.ends() == b.ends())
    }

    pub fn open(&self) -> impl Iterator<Item = HalfEdge> {
        self.iter().filter(|sides| sides.len() == 1).map(|sides| sides[0])
    }

    pub fn between(&self, a: u32, b: u32) -> &[HalfEdge] {
        let ends = [a.min(b), a.max(b)];
        let from_first = &self.0[self.0.partition_point(|half| half.ends() < ends)..];
        &from_first[..from_first.partition_point(|half| half.ends() == ends)]
    }
}
