//! How many faults of one kind were found, and how many of them were repaired.

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) found: usize,
    pub(super) repaired: usize,
}

impl Tally {
    pub(super) fn repaired(found: usize) -> Self {
        Self { found, repaired: found }
    }

    pub(super) fn left(found: usize) -> Self {
        Self { found, repaired: 0 }
    }
}
