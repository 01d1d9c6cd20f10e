//! Holds a chain to its limits.

use lodscope_bake::settings::Limit;
use lodscope_base::error::Invalid;

use super::{Manifest, spelling};

/// Fails for a key that was meant to set a limit and does not, since a check could then never fail on it.
pub fn require_known_limits(manifest: &Manifest) -> Result<(), Invalid> {
    let sections =
        [("", &manifest.unknown), ("bake.", &manifest.bake.unknown), ("selection.", &manifest.selection.unknown)];
    for (place, unknown) in sections {
        spelling::refuse_lookalikes(place, unknown, &["limits", "budget"])?;
    }
    for (index, level) in manifest.bake.levels.iter().enumerate() {
        spelling::refuse_lookalikes(&format!("bake.levels[{index}]."), &level.unknown, &["limits", "budget"])?;
    }
    for (index, limit) in manifest.limits.iter().enumerate() {
        spelling::refuse_in_gate(&format!("limits[{index}]."), &limit.unknown, &["level", "triangles", "error"])?;
    }
    Ok(())
}

/// A limit that applies to nothing counts as broken, since it could otherwise never fail.
pub fn broken_limits(manifest: &Manifest) -> Vec<String> {
    let levels: Vec<_> = manifest.levels.iter().map(|level| (level.triangles, level.error)).collect();
    let of = |(place, limit): (usize, &Limit)| match (limit.triangles, limit.error) {
        (None, None) => vec![format!("limits[{place}] has neither triangles nor error")],
        _ if !(0..levels.len()).any(|level| limit.is_for(level)) => {
            vec![format!("limits[{place}] is for a level that the chain lacks")]
        }
        _ => limit.breaches(&levels),
    };
    manifest.limits.iter().enumerate().filter(|_| manifest.built_from.is_some()).flat_map(of).collect()
}
