//! Copies the mesh at chosen points of a descent. The descent takes the same steps whichever those are.

use super::mesh::EditMesh;
use crate::simplify::LadderSpan;

/// A ladder's rungs for each halving of the triangle count.
const RUNGS_PER_HALVING: usize = 4;
/// A copy takes about 330 bytes for each face, so above each of these counts a ladder has half as many rungs.
const SPARSER_ABOVE: [usize; 2] = [24_000, 100_000];

#[derive(Default)]
pub(crate) struct Recorder {
    /// The counts still to record, with the next one last. The mesh is copied just before it falls under each.
    counts: Vec<usize>,
    /// See [`LadderSpan`]. These are shares of the diagonal.
    pub(super) free: f32,
    finest: f32,
    end: Option<(usize, f32)>,
    /// The mesh is also copied just before it passes this tolerance.
    pub(super) at_tolerance: Option<f32>,
    /// The snapshots, each with its count of drawn triangles.
    pub copies: Vec<(usize, EditMesh)>,
}

impl Recorder {
    pub(crate) fn at_counts(counts: impl IntoIterator<Item = usize>) -> Self {
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable();
        Self { counts, ..Self::default() }
    }

    /// Records at counts that fall by a constant ratio from `all`, down to the end of the descent. `size` is the
    /// diagonal.
    pub(crate) fn ladder(all: usize, span: LadderSpan, size: f64) -> Self {
        let [free, finest, knee] = [span.free, span.finest, span.knee].map(|tolerance| (tolerance / size) as f32);
        let step = 0.5f64.sqrt().sqrt();
        let counts = std::iter::successors(Some(all as f64), |count| Some(count * step)).map(|count| count as usize);
        let is_kept = |&(rung, count): &(usize, usize)| {
            (rung % RUNGS_PER_HALVING).is_multiple_of(1 << SPARSER_ABOVE.partition_point(|&limit| limit < count))
        };
        let counts = counts.take_while(|&count| count > 0).enumerate().skip(1).filter(is_kept).map(|rung| rung.1);
        let end = span.end.map(|(triangles, tolerance)| (triangles, (tolerance / size) as f32));
        Self { free, finest, end, at_tolerance: Some(knee), ..Self::at_counts(counts.chain([0])) }
    }

    /// For a sifted source, which is already about half way to the knee: no rung is finer, and no step under it waits.
    pub(super) fn skip_to_half_the_knee(&mut self) {
        let half = self.at_tolerance.unwrap_or_default() / 2.0;
        (self.free, self.finest) = (self.free.max(half), self.finest.max(half));
    }

    pub(super) fn is_done(&self) -> bool {
        self.counts.is_empty()
    }

    pub(super) fn copy(&mut self, mesh: &EditMesh, drawn: usize) {
        if self.copies.last().is_none_or(|last| last.0 != drawn) {
            self.copies.push((drawn, mesh.copied()));
        }
        if self.end.is_some_and(|(triangles, tolerance)| drawn <= triangles && mesh.tolerance >= tolerance) {
            self.counts.clear();
        }
    }

    #[inline]
    pub(super) fn before_step(&mut self, mesh: &EditMesh, drawn: usize, saved: usize) {
        while self.counts.pop_if(|count| *count > drawn - saved).is_some() {
            if mesh.tolerance > self.finest {
                self.copy(mesh, drawn);
            }
        }
    }

    pub(super) fn before_tolerance(&mut self, mesh: &EditMesh, drawn: usize, tolerance: f32) {
        if self.at_tolerance.take_if(|threshold| *threshold < tolerance).is_some() {
            self.copy(mesh, drawn);
        }
    }
}
