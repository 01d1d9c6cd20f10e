//! How much a reduction is to keep.

/// Where a reduction stops.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    /// The triangle count to reach. The result is never far under it unless the rest are hidden, nor over it unless a
    /// constraint holds it.
    pub triangles: usize,
    /// Final quality stops early, at the first step that would cost more than this. It is about the level's resulting
    /// error.
    pub tolerance: f64,
    /// Final quality then pulls in the few visible places that are farther than this from the source.
    pub most_distance: f64,
}

impl Budget {
    pub fn by_count(triangles: usize) -> Self {
        Self { triangles, tolerance: f64::INFINITY, most_distance: f64::INFINITY }
    }

    pub fn by_tolerance(tolerance: f64) -> Self {
        Self { tolerance, ..Self::by_count(0) }
    }
}
