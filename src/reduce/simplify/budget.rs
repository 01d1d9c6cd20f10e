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

/// The tolerances that shape a ladder, in the source's units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LadderSpan {
    /// Steps that cost less than this are never put back to wait for their turn, which saves scoring them again.
    pub(super) free: f64,
    /// The rungs start above this tolerance.
    pub(super) finest: f64,
    /// One rung is taken just before this tolerance.
    pub(super) knee: f64,
    /// The ladder ends at the first rung that has at most these triangles and at least this tolerance.
    pub(super) end: Option<(usize, f64)>,
}

impl LadderSpan {
    /// No level has the steps under `finest` only in part, so their order hardly matters.
    pub fn new(finest: f64, knee: f64) -> Self {
        Self { free: finest, finest, knee, end: None }
    }

    /// A ladder whose rungs are the same whatever `finest` is, at some cost in time.
    pub fn in_strict_order(finest: f64) -> Self {
        Self { free: 0.0, finest, knee: finest, end: None }
    }

    /// Leaves out the rungs that are coarser than both a count and a tolerance.
    pub fn down_to(self, triangles: usize, tolerance: f64) -> Self {
        Self { end: Some((triangles, tolerance)), ..self }
    }
}
