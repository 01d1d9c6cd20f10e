//! The face beyond each edge of each face.

use foldhash::{HashMap, HashMapExt};

use super::Surface;

/// For each face, from its first corner's edge on. Where there is none, the face itself stands.
pub(crate) struct Neighbours(Vec<[u32; 3]>);

impl Neighbours {
    /// `faces` have one number for all corners that are in one place.
    pub(crate) fn new(faces: &[[u32; 3]]) -> Self {
        // The edges that leave each place, as a list through the corners.
        const END: u32 = u32::MAX;
        /// At the hub of a fan, a whole search would take time by the square of its size.
        const MOST_SEARCHED: usize = 32;
        let corners = faces.as_flattened();
        let mut latest = vec![END; corners.iter().max().map_or(0, |&last| last as usize + 1)];
        let link = |(&place, corner): (&u32, u32)| std::mem::replace(&mut latest[place as usize], corner);
        let earlier: Vec<_> = corners.iter().zip(0..).map(link).collect();
        let end_of = |corner: u32| faces[corner as usize / 3][(corner as usize + 1) % 3];
        let mut beyond: Vec<_> = (0..faces.len() as u32).map(|face| [face; 3]).collect();
        for corner in 0..corners.len() as u32 {
            if beyond.as_flattened()[corner as usize] != corner / 3 {
                continue;
            }
            let leaving = std::iter::successors(Some(latest[end_of(corner) as usize]), |&own| {
                Some(earlier[own as usize]).filter(|&next| next != END)
            });
            if let Some(back) = leaving.take(MOST_SEARCHED).find(|&own| end_of(own) == corners[corner as usize]) {
                beyond.as_flattened_mut()[corner as usize] = back / 3;
                beyond.as_flattened_mut()[back as usize] = corner / 3;
            }
        }
        Self(beyond)
    }

    pub(crate) fn by_position(surface: &Surface) -> Self {
        let mut firsts = HashMap::with_capacity(surface.points.len());
        let place = |(point, index): (&glam::DVec3, u32)| {
            *firsts.entry((point + 0.0).to_array().map(f64::to_bits)).or_insert(index)
        };
        let places: Vec<_> = surface.points.iter().zip(0..).map(place).collect();
        Self::new(&Vec::from_iter(surface.faces.iter().map(|face| face.map(|point| places[point as usize]))))
    }

    #[inline]
    pub(crate) fn beyond(&self, face: u32, edge: usize) -> u32 {
        self.0[face as usize][edge]
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    #[test]
    fn faces_meet_across_a_seam_unless_they_are_wound_against_each_other() {
        let points = vec![DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Y, DVec3::X, DVec3::ONE];
        let of =
            |second| Neighbours::by_position(&Surface { points: points.clone(), faces: vec![[0, 1, 2], second] }).0;
        assert_eq!(of([3, 4, 5]), [[0, 1, 0], [0, 1, 1]]);
        assert_eq!(of([4, 3, 5]), [[0; 3], [1; 3]]);
    }
}
