//! The draw calls that a static asset's far levels would have. Nothing is merged or baked to find them.

use std::collections::BTreeSet;

use lodscope_asset::{Placement, Primitive, cuts};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::palette;

use super::settings::BakeSettings;
use super::source::Source;

/// What becomes of the materials that are not kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Materials {
    Own,
    InPalettes,
    Baked,
}

/// The draw calls of a level with its static parts merged.
pub(super) fn static_draw_calls(source: &Source, settings: &BakeSettings, materials: Materials) -> usize {
    let is_baked = materials == Materials::Baked;
    let asset = source.asset();
    let options = settings.options(asset, &BTreeSet::new());
    let is_merged = cuts::mergeable_nodes(asset);
    let may_merge = source.may_merge_nodes();
    let group_of = palette::palette_groups(asset, &options.kept_materials);
    let drawn_with = |material: usize| if materials == Materials::InPalettes { group_of[material] } else { material };
    let draw = |(placement, primitive): (&Placement, &Primitive)| {
        let stays = !may_merge || !is_merged[placement.node] || options.node(placement.node).is_apart;
        let is_kept = |&material: &usize| !is_baked || options.kept_materials.contains(&material);
        let is_glass =
            primitive.material().is_some_and(|material| asset.resolved_materials()[material].transmission > 0.0);
        (
            stays.then_some(placement.node),
            primitive.material().filter(is_kept).map(drawn_with),
            is_glass,
            primitive.faces().is_empty(),
        )
    };
    let trunk = usize::from(is_baked && source.structure() == Structure::Foliage);
    asset.placed_primitives().map(draw).collect::<BTreeSet<_>>().len() + trunk
}
