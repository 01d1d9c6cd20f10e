//! Cuts beyond triangles, made once a level has been simplified and before it is measured.

use std::sync::{Arc, PoisonError};

use lodscope_asset::{Asset, Mesh, cuts};
use lodscope_base::error::Invalid;
use lodscope_reduce::rig;
use lodscope_reduce::simplify::limit_influences;

use super::{Level, Provenance, Source};
use crate::settings::Cuts;

pub(super) fn apply(cuts: &Cuts, asset: &Asset) -> Result<Asset, Invalid> {
    let mut asset = asset.clone();
    let dropped: Vec<_> =
        (0..asset.hierarchy().len()).filter(|&node| cuts.drop_parts.contains(asset.label(node))).collect();
    if !dropped.is_empty() {
        // Collision shapes and sockets below a part are still needed.
        let is_dropped: Vec<_> = asset
            .below(&dropped)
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

/// Only those that are about skins and morph targets.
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

/// The level with its cuts, or why there is none. Only a reduced level is cut.
pub(super) fn cut(source: &Source, level: Arc<Level>, cuts: &Cuts) -> Result<Arc<Level>, String> {
    if *cuts == Cuts::default() || !matches!(level.made, Provenance::Reduced { .. }) {
        return Ok(level);
    }
    let latest = || level.latest_cut.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = latest().as_ref().filter(|known| known.cuts == *cuts) {
        return Ok(known.clone());
    }
    let asset = apply(cuts, &level.asset).map_err(|cause| cause.0)?;
    let materials =
        if cuts.drop_normal_maps { Arc::new(source.materials.shared_with(&asset)) } else { source.materials.clone() };
    let cut =
        Arc::new(Level::new(asset, materials, level.made.clone(), level.occluders.clone()).with_cuts(cuts.clone()));
    Ok(latest().insert(cut).clone())
}
