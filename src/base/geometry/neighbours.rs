//! The face beyond each edge of each face.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt};
use glam::DVec3;

use super::Surface;

const END: u32 = u32::MAX;
/// The most edges searched at one vertex. At the hub of a fan, a full search would take quadratic time.
const MOST_SEARCHED: usize = 32;

/// For each face, the neighbour across each edge, starting with the edge from its first corner. An edge with no
/// neighbour has the face itself.
pub struct Neighbours(pub Vec<[u32; 3]>);

impl Neighbours {
    /// `faces` must have their vertices welded by position.
    pub fn new(faces: &[[u32; 3]]) -> Self {
        Self::welded(faces, |point| point)
    }

    pub fn by_position(Surface { points, faces }: &Surface) -> Self {
        let places: Vec<_> = {
            // Weld by a short hash, since a table of the positions would take more memory than the surface.
            let mut firsts = HashMap::with_capacity(points.len());
            let place = |(point, index): (&DVec3, u32)| {
                let hash = FixedState::default().hash_one((point + 0.0).to_array().map(f64::to_bits)) as u32;
                let first = *firsts.entry(hash).or_insert(index);
                if points[first as usize] == *point { first } else { index }
            };
            points.iter().zip(0..).map(place).collect()
        };
        Self::welded(faces, |point| places[point as usize])
    }

    fn welded(faces: &[[u32; 3]], place_of: impl Fn(u32) -> u32) -> Self {
        let corners = faces.as_flattened();
        let [start_of, end_of] = [0, 1].map(|step| {
            let place_of = &place_of;
            move |corner: u32| place_of(faces[corner as usize / 3][(corner as usize + step) % 3])
        });
        // The edges that leave each vertex, as linked lists through the corners.
        let mut latest = vec![END; corners.iter().max().map_or(0, |&last| last as usize + 1)];
        let link = |corner: u32| std::mem::replace(&mut latest[start_of(corner) as usize], corner);
        let earlier: Vec<_> = (0..corners.len() as u32).map(link).collect();
        let mut beyond: Vec<_> = (0..faces.len() as u32).map(|face| [face; 3]).collect();
        for corner in 0..corners.len() as u32 {
            if beyond.as_flattened()[corner as usize] != corner / 3 {
                continue;
            }
            let leaving = std::iter::successors(Some(latest[end_of(corner) as usize]), |&edge| {
                Some(earlier[edge as usize]).filter(|&next| next != END)
            });
            if let Some(back) = leaving.take(MOST_SEARCHED).find(|&edge| end_of(edge) == start_of(corner)) {
                beyond.as_flattened_mut()[corner as usize] = back / 3;
                beyond.as_flattened_mut()[back as usize] = corner / 3;
            }
        }
        Self(beyond)
    }

    #[inline]
    pub fn beyond(&self, face: u32, edge: usize) -> u32 {
        self.0[face as usize][edge]
    }
}
