//! How many faults of one kind were found, and how many of them were repaired.

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RepairCount {
    pub(super) found: usize,
    pub(super) repaired: usize,
}

impl RepairCount {
    pub(super) fn repaired(found: usize) -> Self {
        Self { found, repaired: found }
    }

    pub(super) fn left(found: usize) -> Self {
        Self { found, repaired: 0 }
    }
}
