//! The figures of each level, as the tables and captions show them.

use lodscope_asset::Counts;
use lodscope_bake::settings::Origin;
use lodscope_bake::{Flag, Measurements, MissedTarget, Source};
use lodscope_document::{Document, DrawableChain, Pinned};
use lodscope_measure::select::{Selector, Switch};
use lodscope_reduce::simplify::Quality;

#[derive(Clone, Default)]
pub(crate) struct Figures {
    pub counts: Counts,
    pub bytes: usize,
    /// The memory of the textures that the level adds. A reduced level adds none.
    pub texture_bytes: usize,
    /// The size of the level's file and its textures. None for the source, and until the chain has been measured.
    pub file_bytes: Option<usize>,
    pub bones: usize,
    /// None for the source.
    pub origin: Option<Origin>,
    /// None for the source, and until the level has been measured.
    pub measured: Option<Measurements>,
    /// The level's selection error and its switch. None for the source, and until the chain has been measured.
    pub selected: Option<(f64, Switch)>,
    /// The pixels that one unit of error covers where the level takes over.
    pub px_per_unit: Option<f64>,
    pub missed: Option<MissedTarget>,
    pub flags: Vec<Flag>,
    /// The level is of Preview quality, and Final will have other errors and distances.
    pub is_rough: bool,
}

impl Figures {
    /// Prefixes `~` to a figure that depends on a Preview level's error.
    pub(crate) fn marked(&self, figure: String) -> String {
        if self.is_rough { format!("~{figure}") } else { figure }
    }
}

/// The figures of every level, the source first.
fn figures_of(source: &Source, baked: &DrawableChain, selector: Option<Selector>) -> Vec<Figures> {
    let chain = &baked.chain;
    let mut flags = selector.iter().flat_map(|selector| lodscope_bake::flags(chain, source, selector));
    let levels = chain.levels().zip(1..).map(|(level, index)| Figures {
        counts: level.counts,
        bytes: level.bytes,
        texture_bytes: baked.footprints.get(index - 1).map_or(0, |footprint| footprint.texture_bytes),
        file_bytes: baked.footprints.get(index - 1).map(|footprint| footprint.file_bytes),
        bones: level.bones.len(),
        origin: Some(level.origin()),
        measured: level.measured().copied(),
        selected: selector.as_ref().map(|selector| (selector.errors()[index], selector.switches()[index])),
        px_per_unit: selector
            .as_ref()
            .map(|selector| {
                selector.lens().px_per_unit() / (selector.switches()[index].refine_distance - selector.radius())
            })
            .filter(|px| px.is_finite() && *px > 0.0),
        missed: level.missed(),
        is_rough: chain.quality == Quality::Preview,
        flags: flags.next().unwrap_or_default(),
    });
    let Source { counts, bytes, texture_bytes, .. } = *source;
    [Figures { counts, bytes, texture_bytes, bones: source.rig.bones.len(), ..Figures::default() }]
        .into_iter()
        .chain(levels)
        .collect()
}

/// The figures of the newest levels.
pub(crate) fn figures(document: &Document) -> Vec<Figures> {
    let baked = document.baking.latest();
    figures_of(&document.source, baked, document.selector(baked))
}

pub(crate) fn pinned_figures(document: &Document, pinned: &Pinned) -> Vec<Figures> {
    figures_of(&pinned.source, &pinned.baked, pinned.selector(document))
}
