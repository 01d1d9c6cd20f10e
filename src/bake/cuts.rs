//! Cuts beyond triangles, made once a level has been simplified and before it is measured.

use std::sync::{Arc, PoisonError};

use lodscope_asset::{Asset, Mesh, cuts};
use lodscope_base::error::Invalid;
use lodscope_reduce::simplify::limit_influences;
use lodscope_reduce::{palette, rig};

use super::{Level, Making, Source};
use crate::settings::{Cuts, Origin};

pub(super) fn apply(cuts: &Cuts, asset: &Asset) -> Result<Asset, Invalid> {
    let mut asset = asset.clone();
    let dropped: Vec<_> =
        (0..asset.hierarchy().len()).filter(|&node| cuts.drop_parts.contains(asset.label(node))).collect();
    if !dropped.is_empty() {
        // Collision shapes and sockets below a part are still needed.
        let is_dropped: Vec<_> = asset
            .subtree_mask(&dropped)
            .into_iter()
            .enumerate()
            .map(|(node, is_below)| is_below && !asset.is_helper(node))
            .collect();
        if asset.placements().iter().all(|placement| is_dropped[placement.node]) {
            return Err(Invalid("all its parts are dropped".to_owned()));
        }
        asset = cuts::drop_parts(&asset, &is_dropped)?;
    }
    if cuts.drop_normal_maps {
        asset = cuts::drop_normal_maps(&asset)?;
    }
    asset = apply_to_rig(cuts, &asset)?;
    if cuts.merge_parts { cuts::merge_static_parts(&asset, &cuts.kept_apart) } else { Ok(asset) }
}

/// Applies only the cuts that concern skins and morph targets.
pub(super) fn apply_to_rig(cuts: &Cuts, asset: &Asset) -> Result<Asset, Invalid> {
    let mut asset = asset.clone();
    if !cuts.dropped_morphs.is_empty() {
        asset = rig::drop_morphs(&asset, &cuts.dropped_morphs)?;
    }
    if cuts.merge_skinned {
        asset = rig::merge_skinned(&asset, &cuts.kept_apart)?;
    }
    if !cuts.folded_bones.is_empty() {
        asset = rig::fold_bones(&asset, &cuts.folded_bones)?;
    }
    if let Some(most) = cuts.max_influences {
        let limited = |mesh: &Mesh| {
            mesh.with_primitives(mesh.primitives.iter().map(|primitive| limit_influences(primitive, most)).collect())
        };
        asset = asset.with_meshes(asset.meshes().iter().map(limited).collect());
    }
    Ok(asset)
}

/// The cut level with its flat colours in a palette. None unless that saves a draw call on `plain`, which is the level
/// with only its other cuts.
fn with_palettes(cuts: &Cuts, asset: &Asset, plain: &Asset) -> Result<Option<Asset>, Invalid> {
    let Some(kept) = &cuts.palette_without else { return Ok(None) };
    let painted = palette::with_palettes(asset, kept)?.map(|painted| apply(cuts, &painted)).transpose()?;
    Ok(painted.filter(|painted| painted.counts().draw_calls < plain.counts().draw_calls))
}

/// Applies cuts to a reduced level. Any other level is returned unchanged.
pub(super) fn cut(source: &Source, level: Arc<Level>, cuts: &Cuts) -> Result<Arc<Level>, Invalid> {
    if *cuts == Cuts::default() || level.reduction().is_none() {
        return Ok(level);
    }
    let latest = || level.latest_cut.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = latest().as_ref().filter(|known| known.cuts == *cuts) {
        return Ok(known.clone());
    }
    let plain = apply(cuts, &level.asset)?;
    let (asset, origin) = match with_palettes(cuts, &level.asset, &plain)? {
        Some(painted) => (painted, Origin::Palette),
        None => (plain, Origin::Reduced),
    };
    let has_new_materials = cuts.drop_normal_maps || origin == Origin::Palette;
    let materials =
        if has_new_materials { Arc::new(source.materials.shared_with(&asset)) } else { source.materials.clone() };
    let made = Making { origin, ..level.made.clone() };
    let cut = Arc::new(Level::new(asset, materials, made, level.occluders.clone()).with_cuts(cuts.clone()));
    Ok(latest().insert(cut).clone())
}
