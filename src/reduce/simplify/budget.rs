//! How much a reduction is to keep.

/// Where a reduction stops.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    /// It gives at most so many, and never far under that, unless something holds it or the rest are hidden.
    pub triangles: usize,
    /// Final stops sooner, at the first step that would cost more. It is about the error that the level will have.
    pub tolerance: f64,
    /// Final then pulls in the few seen places that are farther than this from the source.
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
