//! Sorts faces into the packs of a BVH, by the surface area heuristic.

use glam::Vec3A;

/// Below this many faces, handing half of them to another thread costs more than it saves.
pub(super) const PARALLEL_FACES: usize = 4096;
/// Below this depth every split is even, which bounds the height of the tree.
const MOST_UNEVEN_SPLITS: u8 = 20;
const BINS: usize = 12;
/// The most faces that are sampled to judge a split.
const FACES_BINNED: usize = 192;

#[derive(Clone, Copy)]
pub(super) struct FaceBox {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl FaceBox {
    const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn area(self) -> f32 {
        let size = (self.max - self.min).max(Vec3A::ZERO);
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}

/// Splits the faces recursively. Each is given as the sum of its corners, and its index. `depths` has an entry for each
/// pack of four, which is set to the depth of the split that the pack begins at.
pub(super) fn sort_into_packs(faces: &mut [([f32; 3], u32)], boxes: &[FaceBox], depths: &mut [u8], depth: u8) {
    if depths.len() <= 1 {
        return;
    }
    let stride = faces.len().div_ceil(FACES_BINNED);
    let centroids = faces.iter().step_by(stride).map(|face| Vec3A::from(face.0));
    let extent =
        centroids.fold(FaceBox::EMPTY, |extent, centroid| extent.union(FaceBox { min: centroid, max: centroid }));
    let even = ((extent.max - extent.min).max_position(), 0.5);
    let (axis, share) = if depths.len() > 4 && depth < MOST_UNEVEN_SPLITS {
        best_split(faces, stride, boxes, extent).unwrap_or(even)
    } else {
        even
    };
    let packs = ((depths.len() as f32 * share + 0.5) as usize).clamp(1, depths.len() - 1);
    faces.select_nth_unstable_by(packs * 4, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    depths[packs] = depth;
    let (low, high) = faces.split_at_mut(packs * 4);
    let (low_depths, high_depths) = depths.split_at_mut(packs);
    let is_parallel = low.len().min(high.len()) > PARALLEL_FACES;
    let mut first = || sort_into_packs(low, boxes, low_depths, depth + 1);
    let mut second = || sort_into_packs(high, boxes, high_depths, depth + 1);
    if is_parallel {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

/// The cheapest split: its axis, and the share of the faces that go before it.
fn best_split(faces: &[([f32; 3], u32)], stride: usize, boxes: &[FaceBox], extent: FaceBox) -> Option<(usize, f32)> {
    let mut bins = [[(FaceBox::EMPTY, 0.0f32); BINS]; 3];
    let scale = (BINS as f32 - 0.01) / (extent.max - extent.min).max(Vec3A::splat(1e-20));
    let mut all = 0.0;
    for &(centroid, face) in faces.iter().step_by(stride) {
        let places = ((Vec3A::from(centroid) - extent.min) * scale).to_array();
        all += 1.0;
        for (bins, place) in bins.iter_mut().zip(places) {
            let bin = &mut bins[(place as usize).min(BINS - 1)];
            *bin = (bin.0.union(boxes[face as usize]), bin.1 + 1.0);
        }
    }
    let mut best = (f32::INFINITY, None);
    for (axis, bins) in bins.iter().enumerate() {
        let mut above = [0.0; BINS];
        let mut bounds = FaceBox::EMPTY;
        for (area, bin) in above.iter_mut().zip(bins).rev() {
            bounds = bounds.union(bin.0);
            *area = bounds.area();
        }
        let mut below = (FaceBox::EMPTY, 0.0);
        for (bin, above) in bins.iter().zip(&above[1..]) {
            below = (below.0.union(bin.0), below.1 + bin.1);
            let share = below.1 / all;
            // Where all splits are about as good, an even one is best.
            let cost = (below.0.area() * share + above * (1.0 - share)) * (1.0 + (share - 0.5).powi(2) * 0.4);
            if below.1 > 0.0 && below.1 < all && cost < best.0 {
                best = (cost, Some((axis, share)));
            }
        }
    }
    best.1
}
