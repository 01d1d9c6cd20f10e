//! Fits a tuned chain to a platform. Its levels are then measured as they are shipped, against the true source.

use std::sync::{Arc, PoisonError};

use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_base::human;
use lodscope_measure::Occluders;
use lodscope_reduce::simplify::StopReason;

use super::cache::LevelKey;
use super::chain::{Chain, ChainEntry, Skipped};
use super::decide::TOO_FINE;
use super::error::BakeError;
use super::finish::{Finisher, Pass};
use super::level::{Level, WORTHWHILE_SHARE};
use super::plan::saves_enough;
use super::source::Source;
use crate::settings::{BakeSettings, Caps, LevelKind, LevelRequest, Origin, Target, Technique};

/// Bakes a chain from the same source with other settings.
type Bake<'a> = &'a dyn Fn(&BakeSettings) -> Result<Chain, BakeError>;

pub(super) fn fitted(
    finisher: Finisher,
    settings: &BakeSettings,
    mut chain: Chain,
    bake: Bake,
) -> Result<Chain, BakeError> {
    let Finisher { source, pass, task } = finisher;
    let caps = settings.caps;
    let (entries, too_fine): (Vec<_>, Vec<_>) =
        chain.entries.into_iter().partition(|entry| caps.allows(entry.level.counts.triangles));
    chain.entries = entries;
    let mut left_out = Vec::from_iter(too_fine.iter().map(|entry| (entry.clone(), TOO_FINE)));

    let has_game_mesh = settings.has_game_mesh && chain.entries.first().is_some_and(|first| first.request == Some(0));
    let first = match caps.max_triangles {
        _ if has_game_mesh => None,
        Some(most) if most < source.counts.triangles => {
            let made = first_level(source, settings, most, bake)?;
            // If the new level could not get under the cap, a coarser level that fits is better.
            let fitting = made.clone().filter(|made| made.level.counts.triangles <= most);
            let coarser = || (!chain.entries.is_empty()).then(|| chain.entries.remove(0));
            fitting.or_else(coarser).or(made).or(too_fine.last().cloned()).map(Ok).or_else(|| Some(whole(source)))
        }
        _ if caps.compress || caps.max_texture_px.is_some_and(|most| most < source.asset().largest_texture_px()) => {
            Some(whole(source))
        }
        _ => None,
    };
    if let Some(first) = first.transpose()? {
        let counts = first.level.counts;
        let saves_little = |entry: &mut ChainEntry| {
            !matches!(entry.level.origin(), Origin::HandMade | Origin::Extracted)
                && entry.level.cuts == first.level.cuts
                && !saves_enough(entry.level.counts, counts)
        };
        let cause = "it saves too little on the platform's first level";
        left_out.extend(chain.entries.extract_if(.., saves_little).map(|entry| (entry, cause)));
        chain.entries.insert(0, ChainEntry { request: None, is_planned: false, is_autos_choice: false, ..first });
    }
    for (entry, cause) in left_out.into_iter().filter(|(entry, _)| !entry.is_planned) {
        chain.skipped.extend(entry.request.map(|request| Skipped { request, reason: cause.to_owned(), missed: None }));
    }
    chain.ships_without_source = has_game_mesh || chain.entries.first().is_some_and(|first| first.request.is_none());

    chain.is_compressed = caps.compress;

    // A draft must keep up with a slider, and compressing takes seconds.
    let caps = Caps { max_triangles: None, compress: caps.compress && pass != Pass::Draft, ..caps };
    // A tile is not quantised, since its border must meet neighbours that have different grids.
    let is_sealed = settings.lock_border.unwrap_or(source.is_tile());
    let longest_side = Some(source.aabb.size().max_element()).filter(|&side| side > 0.0 && !is_sealed);
    let mut known_materials = source.materials.clone();
    for entry in chain.entries.iter_mut().filter(|_| !caps.is_empty()) {
        task.report(0.9, "Fitting the levels to the platform");
        let level = entry.level.clone();
        let latest = || level.latest_shipped.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest().clone().filter(|known| known.0 == caps);
        entry.level = match known {
            Some((_, shipped)) => shipped,
            None => {
                let asset = source.shipping.asset(&level.asset, caps, longest_side, task)?;
                let materials: MaterialSet = if level.is_rebaked() {
                    source.baked_materials(&asset)
                } else {
                    known_materials.shared_with(&asset)
                };
                let shipped = Level::new(asset, materials.into(), level.made.clone(), level.occluders.clone());
                latest().insert((caps, shipped.with_cuts(level.cuts.clone()).into())).1.clone()
            }
        };
        known_materials = entry.level.materials.clone();
    }
    Ok(chain)
}

/// A chain entry that holds the unreduced source.
fn whole(source: &Source) -> Result<ChainEntry, BakeError> {
    let make = || {
        let (asset, materials) = (source.asset().clone(), source.materials.clone());
        Ok::<_, BakeError>(Arc::new(Level::new(asset, materials, Origin::Reduced.into(), Occluders::None)))
    };
    Ok(ChainEntry {
        request: None,
        level: source.cache.get_or_make(LevelKey::Whole, make)?,
        metric: Default::default(),
        is_planned: false,
        least_error: 0.0,
        is_autos_choice: false,
        reason: "It has all the source's triangles, with textures and vertices as the platform holds them.".to_owned(),
        planned_px: None,
        times: Default::default(),
    })
}

/// Makes a platform's first level, as near to `most` triangles as possible. None if the source cannot be reduced.
fn first_level(
    source: &Source,
    settings: &BakeSettings,
    most: usize,
    bake: Bake,
) -> Result<Option<ChainEntry>, BakeError> {
    // Aim no higher than `WORTHWHILE_SHARE`, since a level that saves less is never kept.
    let target = most.min((source.counts.triangles as f64 * WORTHWHILE_SHARE) as usize).max(1);
    let game_mesh = settings.levels.first().filter(|first| settings.has_game_mesh && first.kind() == LevelKind::Baked);
    let mut request = game_mesh.cloned().unwrap_or_else(LevelRequest::default);
    request.set_target(Target::Triangles(target));
    let named = request.technique.or(settings.technique).filter(|technique| technique.always_bakes_materials());
    request.technique = named.or(Some(Technique::Reduce));
    // The first level is seen from as near as the source is.
    request.keep_hidden = Some(true);
    request.min_triangles = Some(settings.min_triangles.min(target / 2));
    let mut alone = BakeSettings { levels: vec![request], caps: Caps::default(), ..settings.clone() };
    loop {
        let mut chain = bake(&alone)?;
        let entry = chain.entries.pop();
        let missed = entry.as_ref().map_or_else(|| chain.skipped.pop()?.missed, |entry| entry.level.missed());
        // Seams and shading are sacrificed to meet the cap. A locked border and excluded parts are guarantees, and
        // stay.
        let held_by = missed.map(|missed| missed.held_by);
        let held_by = held_by.filter(|cause| matches!(cause, StopReason::Seams | StopReason::Attributes));
        let Some((_, freed)) = held_by.and_then(|cause| alone.remedy(0, cause, target)) else {
            let reason = format!(
                "It stands in for the source, since the platform allows {}.",
                human::counted(most, "triangle", "triangles")
            );
            return Ok(entry.map(|entry| ChainEntry { reason, ..entry }));
        };
        alone.levels[0] = freed;
    }
}
