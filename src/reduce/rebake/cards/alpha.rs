//! An alpha channel that lets as much through the cutoff as the leaves cover, at full size and in the mipmaps.
//!
//! glTF stores no mipmaps, so an engine's plain averages must come out right. Leaves that are smaller than a texel are
//! gathered into the texels that have most of them.

use super::page::Page;

const CUTOFFS: [f32; 5] = [0.5, 0.42, 0.35, 0.28, 0.22];
/// How fast alpha rises with a texel's coverage.
const CONTRAST: f32 = 2.0;
const MIPMAPS_JUDGED: usize = 3;

pub(super) struct Cutout<'a> {
    page: &'a Page,
    /// For each card, its texels' coverages in descending order, without the zeros.
    ranked: Vec<Vec<f32>>,
    /// For each texel, from 0 to 1, with a little noise that breaks ties.
    coverages: Vec<f32>,
    pub cutoff: f32,
}

impl<'a> Cutout<'a> {
    pub(super) fn new(page: &'a Page) -> Self {
        let coverage = |(slot, at): (&Option<(u32, crate::maps::Texel)>, u64)| {
            slot.map_or(0.0, |entry| f32::from(entry.1.opacities[0]) / 255.0)
                * (1.0 - 0.05 * lodscope_base::random::random(at) as f32)
        };
        let coverages: Vec<_> = page.texels.list.iter().zip(0..).map(coverage).collect();
        let rank = |card: &super::page::Card| {
            let mut sorted: Vec<_> =
                card.cell(page.size_px[0]).map(|at| coverages[at]).filter(|&value| value > 0.0).collect();
            sorted.sort_by(|a, b| b.total_cmp(a));
            sorted
        };
        let mut cutout = Self { page, ranked: page.cards.iter().map(rank).collect(), coverages, cutoff: CUTOFFS[0] };
        let drifts = CUTOFFS.map(|cutoff| {
            cutout.cutoff = cutoff;
            (cutout.drift(), cutoff)
        });
        cutout.cutoff = drifts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(CUTOFFS[0], |best| best.1);
        cutout
    }

    /// An alpha for each texel, such that each card shows `gain` times its leaves' area.
    pub(super) fn alphas(&self, gain: f32) -> Vec<u8> {
        let mut alphas = vec![0; self.coverages.len()];
        for (card, ranked) in self.page.cards.iter().zip(&self.ranked).filter(|pair| !pair.1.is_empty()) {
            let shown = ranked.iter().sum::<f32>() * gain;
            // Once every texel with any leaf passes, the threshold keeps falling, so that filtering widens the leaves.
            let beyond = (ranked.len() as f32 / shown).min(1.0).powi(2);
            let threshold = ranked[(shown as usize).min(ranked.len() - 1)].min(0.85) * beyond;
            let slope = CONTRAST.max(self.cutoff / threshold);
            // A clear gutter would thin a small card away in the mipmaps.
            for (at, nearest) in card.cell(self.page.size_px[0]).zip(card.nearest_shown(self.page.size_px[0])) {
                alphas[at] = ((self.cutoff + (self.coverages[nearest] - threshold) * slope) * 255.0 + 0.5) as u8;
            }
        }
        alphas
    }

    /// How much the share of texels that pass the cutoff changes in the mipmaps, summed over their levels.
    fn drift(&self) -> f32 {
        let mut alphas: Vec<_> = self.alphas(1.0).into_iter().map(|alpha| f32::from(alpha) / 255.0).collect();
        let passing =
            |alphas: &[f32]| alphas.iter().filter(|&&alpha| alpha >= self.cutoff).count() as f32 / alphas.len() as f32;
        let wanted = passing(&alphas);
        let mut drift = 0.0;
        for level in 0..MIPMAPS_JUDGED {
            let width = (self.page.size_px[0] >> level) as usize;
            let halved = |rows: &[f32]| {
                Vec::from_iter(
                    (0..width)
                        .step_by(2)
                        .map(|x| (rows[x] + rows[x + 1] + rows[width + x] + rows[width + x + 1]) / 4.0),
                )
            };
            alphas = alphas.chunks_exact(2 * width).flat_map(halved).collect();
            drift += (passing(&alphas) - wanted).abs();
        }
        drift
    }
}
