//! A queue that sorts costs only roughly, and so gives out many steps at a time.

/// Costs are sorted by their exponent and three more bits, which makes a bucket about 9% wide.
const DROPPED_BITS: u32 = 20;

pub struct BucketQueue<T> {
    buckets: Vec<Vec<T>>,
    /// No earlier bucket holds anything.
    first: usize,
}

impl<T> Default for BucketQueue<T> {
    fn default() -> Self {
        Self { buckets: (0..=f32::MAX.to_bits() >> DROPPED_BITS).map(|_| Vec::new()).collect(), first: 0 }
    }
}

impl<T> BucketQueue<T> {
    /// `cost` must not be negative. An item whose cost is not finite is dropped.
    pub fn push(&mut self, cost: f32, item: T) {
        let index = (cost.to_bits() >> DROPPED_BITS) as usize;
        if let Some(bucket) = self.buckets.get_mut(index) {
            bucket.push(item);
            self.first = self.first.min(index);
        }
    }

    /// The upper cost limit of the cheapest bucket that is not empty.
    pub fn next_cost(&mut self) -> Option<f32> {
        self.first += self.buckets[self.first..].iter().position(|bucket| !bucket.is_empty())?;
        Some(f32::from_bits((((self.first + 1) as u32) << DROPPED_BITS) - 1))
    }

    /// Takes every item of the bucket that [`Self::next_cost`] found.
    pub fn take(&mut self) -> Vec<T> {
        std::mem::take(&mut self.buckets[self.first])
    }
}

/// Marks the faces that the edits of one round touch, so that no two edits touch the same face.
pub(super) struct Claims {
    rounds: Vec<u32>,
    round: u32,
}

impl Claims {
    pub(super) fn new(faces: usize) -> Self {
        Self { rounds: vec![0; faces], round: 1 }
    }

    pub(super) fn next_round(&mut self) {
        self.round += 1;
    }

    /// Claims all of `faces`, or none if any is already claimed.
    #[inline]
    pub(super) fn claim(&mut self, faces: impl Iterator<Item = u32> + Clone) -> bool {
        let is_free = faces.clone().all(|face| self.rounds[face as usize] != self.round);
        for face in faces.take_while(|_| is_free) {
            self.rounds[face as usize] = self.round;
        }
        is_free
    }
}
