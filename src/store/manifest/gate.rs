//! Checks a chain against its limits.

use lodscope_bake::settings::Limit;
use lodscope_base::error::Invalid;
use lodscope_base::human::count;

use super::{Manifest, spelling};

/// Fails for a misspelt or misplaced limit, which a check would otherwise silently ignore.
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

/// A message for each limit that a chain breaks: its own, its project's (`inherited`) and its platform's. One of its
/// own limits that applies to nothing counts as broken, since it could otherwise never fail.
pub(crate) fn broken_limits(manifest: &Manifest, inherited: &[Limit], of_platform: &[Limit]) -> Vec<String> {
    if manifest.built_from.is_none() {
        return Vec::new();
    }
    let mut levels: Vec<_> = manifest.levels.iter().map(|level| (level.triangles, level.error)).collect();
    let first = manifest.first_shipped();
    let mut broken = Vec::from_iter(of_platform.iter().flat_map(|limit| limit.breaches(&levels)));
    let mut limits = Limit::merged(inherited, &manifest.limits);
    let platform = manifest.platform().filter(|platform| !platform.caps().is_empty());
    if let Some((platform, &(triangles, _))) = platform.zip(levels.get(first)) {
        broken.extend(platform.max_triangles.filter(|&most| triangles > most).map(|most| {
            format!("LOD {first} has {} triangles, and {} allows {}", count(triangles), platform.name, count(most))
        }));
        // A capped platform renumbers the levels, so limits on a numbered level do not apply. Its first level replaces
        // the source, and is exempt as the source would be.
        limits.retain(|limit| limit.level.is_none());
        levels[first] = (0, 0.0);
    }
    for (place, limit) in manifest.limits.iter().enumerate() {
        if limit.triangles.is_none() && limit.error.is_none() {
            broken.push(format!("limits[{place}] has neither triangles nor error"));
        } else if platform.is_none() && !(0..levels.len()).any(|level| limit.is_for(level)) {
            broken.push(format!("limits[{place}] is for a level that the chain lacks"));
        }
    }
    broken.extend(limits.iter().flat_map(|limit| limit.breaches(&levels)));
    broken
}
