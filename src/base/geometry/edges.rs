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
        let sides = |([a, b, c], face): ([u32; 3], u32)| {
            let side = |from, to, corner| HalfEdge { from, to, face, corner };
            [side(a, b, 0), side(b, c, 1), side(c, a, 2)]
        };
        let faces = Vec::from_iter(faces);
        let all_sides = || faces.iter().copied().zip(0..).flat_map(sides);
        let points = faces.as_flattened().iter().max().map_or(0, |&last| last as usize + 1);
        // A counting sort by the lower end leaves a few sides in each bucket. A few faces of a large mesh would leave
        // most buckets empty, so there one bucket takes several points.
        let shift = (points / faces.len().max(1)).max(1).ilog2();
        let bucket = |half: &HalfEdge| (half.from.min(half.to) >> shift) as usize;
        let mut places = vec![0u32; (points >> shift) + 2];
        all_sides().for_each(|half| places[bucket(&half) + 1] += 1);
        for index in 1..places.len() {
            places[index] += places[index - 1];
        }
        let mut halves = vec![HalfEdge { from: 0, to: 0, face: 0, corner: 0 }; 3 * faces.len()];
        all_sides().for_each(|half| {
            let place = &mut places[bucket(&half)];
            halves[*place as usize] = half;
            *place += 1;
        });
        // The sort is stable, so the sides of an edge stay in the order of their faces.
        let key = |half: &HalfEdge| u64::from(half.from.min(half.to)) << 32 | u64::from(half.from.max(half.to));
        halves.par_chunk_by_mut(|a, b| bucket(a) == bucket(b)).for_each(|sides| sides.sort_by_key(key));
        Self(halves)
    }

    /// The same as [`Self::open`], without sorting the edges inside a surface. `points` is how many there are.
    pub fn open_of(faces: &[[u32; 3]], points: usize) -> Vec<HalfEdge> {
        // Each side flips a random pattern at both its ends. Two sides of an edge cancel, so only borders and branches
        // stay.
        let pattern = |point: u32| crate::random::mix(point.into());
        let mut sums = vec![0u64; points];
        for &[a, b, c] in faces {
            let [of_a, of_b, of_c] = [pattern(a), pattern(b), pattern(c)];
            sums[a as usize] ^= of_b ^ of_c;
            sums[b as usize] ^= of_c ^ of_a;
            sums[c as usize] ^= of_a ^ of_b;
        }
        // A side from a point to itself cancels its own pattern, so such a face is always looked at.
        let is_near = |&face: &u32| {
            let [a, b, c] = faces[face as usize];
            sums[a as usize] | sums[b as usize] | sums[c as usize] != 0 || a == b || b == c || c == a
        };
        let near = Vec::from_iter((0..faces.len() as u32).filter(is_near));
        let is_open =
            |side: &HalfEdge| side.from == side.to || (sums[side.from as usize] != 0 && sums[side.to as usize] != 0);
        let edges = Self::new(near.iter().map(|&face| faces[face as usize]));
        edges.open().filter(is_open).map(|side| HalfEdge { face: near[side.face as usize], ..side }).collect()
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
