//! The binary table of switches for a custom runtime, and its reader. `docs/export.md` has the layout.

use lodscope_asset::MAX_LEVELS;
use lodscope_base::error::{Invalid, ensure};

const MAGIC: [u8; 4] = *b"LODT";
const VERSION: u32 = 1;
const HEAD_WORDS: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    pub refine_distance: f32,
    pub coarsen_distance: f32,
    pub error: f32,
    pub triangles: u32,
}

/// Lengths are in metres.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub center: [f32; 3],
    pub radius: f32,
    /// Its refine and coarsen distances, which are infinite if there is no cull.
    pub cull: [f32; 2],
    pub levels: Vec<Row>,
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
            .flat_map(u32::to_le_bytes)
            .collect()
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        ensure!(bytes.starts_with(&MAGIC) && bytes.len() >= HEAD_WORDS * 4, "it is not a table of levels");
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let real = |index| f32::from_bits(word(index));
        let count = word(2) as usize;
        ensure!(word(1) == VERSION, "it has version {}, and this reader knows version {VERSION}", word(1));
        ensure!(
            (1..=MAX_LEVELS + 1).contains(&count) && bytes.len() == (HEAD_WORDS + count * 4) * 4,
            "its length does not fit its {count} levels"
        );
        let row = |at: usize| Row {
            refine_distance: real(at),
            coarsen_distance: real(at + 1),
            error: real(at + 2),
            triangles: word(at + 3),
        };
        Ok(Self {
            center: [3, 4, 5].map(real),
            radius: real(6),
            cull: [7, 8].map(real),
            levels: (0..count).map(|level| row(HEAD_WORDS + level * 4)).collect(),
        })
    }

    /// `distance` is to the centre, over the instance's largest scale. One past the last level stands for the cull.
    pub fn level(&self, distance: f32, previous: Option<usize>) -> usize {
        let bands =
            || self.levels.iter().skip(1).map(|row| [row.refine_distance, row.coarsen_distance]).chain([self.cull]);
        let finest = bands().filter(|band| distance > band[1]).count();
        let coarsest = bands().filter(|band| distance >= band[0]).count();
        previous.unwrap_or(0).min(coarsest).max(finest)
    }
}
