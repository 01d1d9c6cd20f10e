//! The binary table of switches for a custom runtime, and its reader. `docs/export.md` has the layout.

use lodscope_asset::MAX_LEVELS;
use lodscope_base::error::{Invalid, ensure};
use lodscope_measure::select::{Limits, View};

const MAGIC: [u8; 4] = *b"LODT";
/// Marks the section for arbitrary cameras. It comes last, so that a reader of distances alone can ignore it.
const VIEW_MAGIC: [u8; 4] = *b"VIEW";
const VERSION: u32 = 1;
const HEAD_WORDS: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    pub refine_distance: f32,
    pub coarsen_distance: f32,
    pub error: f32,
    pub triangles: u32,
}

/// A chain's switches. Lengths are in metres.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub center: [f32; 3],
    pub radius: f32,
    /// The cull's refine and coarsen distances, which are infinite if there is no cull.
    pub cull: [f32; 2],
    pub levels: Vec<Row>,
    /// The limits of each level, followed by the cull's.
    pub limits: Vec<Limits>,
    pub fade_s: f32,
}

impl Table {
    pub fn to_bytes(&self) -> Vec<u8> {
        let lengths = self.center.into_iter().chain([self.radius]).chain(self.cull).map(f32::to_bits);
        let rows = self.levels.iter().flat_map(|row| {
            [row.refine_distance.to_bits(), row.coarsen_distance.to_bits(), row.error.to_bits(), row.triangles]
        });
        [u32::from_le_bytes(MAGIC), VERSION, self.levels.len() as u32]
            .into_iter()
            .chain(lengths)
            .chain(rows)
            .chain([u32::from_le_bytes(VIEW_MAGIC), self.fade_s.to_bits()])
            .chain(self.limits.iter().flat_map(|limits| limits.to_array()).map(|length| (length as f32).to_bits()))
            .flat_map(u32::to_le_bytes)
            .collect()
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        ensure!(bytes.starts_with(&MAGIC) && bytes.len() >= HEAD_WORDS * 4, "it is not a table of levels");
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let real = |index| f32::from_bits(word(index));
        let count = word(2) as usize;
        ensure!(word(1) == VERSION, "it has version {}, and this reader knows version {VERSION}", word(1));
        ensure!((1..=MAX_LEVELS + 1).contains(&count), "it has {count} levels, and {} is the most", MAX_LEVELS + 1);
        let view_at = HEAD_WORDS + count * 4;
        let has_view = bytes.len() == (view_at + 2 + (count + 1) * 4) * 4 && word(view_at).to_le_bytes() == VIEW_MAGIC;
        ensure!(has_view || bytes.len() == view_at * 4, "its length does not fit its {count} levels");
        let row = |at: usize| Row {
            refine_distance: real(at),
            coarsen_distance: real(at + 1),
            error: real(at + 2),
            triangles: word(at + 3),
        };
        let levels: Vec<_> = (0..count).map(|level| row(HEAD_WORDS + level * 4)).collect();
        let cull = [7, 8].map(real);
        let limits = |(step, distance): (usize, f32)| match f64::from(distance) {
            _ if has_view => Limits::from_array([0, 1, 2, 3].map(|word| real(view_at + 2 + step * 4 + word).into())),
            // A table with no view section has no pixel limits, so an orthographic view keeps level 0.
            distance => Limits { distance, ..Limits::NEVER },
        };
        Ok(Self {
            center: [3, 4, 5].map(real),
            radius: real(6),
            cull,
            limits: levels.iter().map(|row| row.refine_distance).chain([cull[0]]).enumerate().map(limits).collect(),
            levels,
            fade_s: if has_view { real(view_at + 1) } else { 0.0 },
        })
    }

    /// Selects the level that is fine enough for every view. One past the last level means culled.
    pub fn level_in(&self, views: &[View], previous: Option<usize>) -> usize {
        let margin = |limits: &Limits| {
            views.iter().map(|&view| limits.margin(view, self.radius.into())).fold(f64::INFINITY, f64::min)
        };
        let to_cull = self.limits.last().map_or(0.0, margin);
        let [mut finest, mut coarsest] = [0; 2];
        for (limits, [refine, coarsen]) in self.limits.iter().skip(1).zip(self.bands()) {
            let level_margin = margin(limits).max(to_cull);
            finest += usize::from(level_margin > f64::from(coarsen / refine));
            coarsest += usize::from(level_margin >= 1.0);
        }
        previous.unwrap_or(0).min(coarsest).max(finest)
    }

    fn bands(&self) -> impl Iterator<Item = [f32; 2]> {
        self.levels.iter().skip(1).map(|row| [row.refine_distance, row.coarsen_distance]).chain([self.cull])
    }

    /// Selects the level by distance, on the screen that the table was tuned for. `distance` is to the centre, divided
    /// by the instance's largest scale.
    pub fn level(&self, distance: f32, previous: Option<usize>) -> usize {
        let finest = self.bands().filter(|band| distance > band[1]).count();
        let coarsest = self.bands().filter(|band| distance >= band[0]).count();
        previous.unwrap_or(0).min(coarsest).max(finest)
    }
}
