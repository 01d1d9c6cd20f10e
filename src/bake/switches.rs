//! Moves the planned switches that may be seen.

use glam::DQuat;
use lodscope_measure::LEAVES_ARE_NOISE_PX;
use lodscope_reduce::foliage::Structure;
use rayon::prelude::*;

use super::chain::{Chain, ChainEntry, LEAST_ERROR_STEP};
use super::plan::{SIZE_STEP, SMALLEST_PX};
use super::settings::{Origin, SelectionSettings};
use super::source::Source;

/// A larger switch is not checked, to save time. A shift of half a pixel scores low there, and levels are held to that.
const MOST_CHECKED_PX: f64 = 128.0;

/// Moves out each planned switch that may be seen on the default screen, in a measured and pruned chain. Two levels
/// that each look like the source can still differ from each other by more.
pub(super) fn hide_switches(chain: &mut Chain, source: &Source) {
    let errors: Vec<_> =
        (0..chain.entries.len()).into_par_iter().map(|place| error_that_hides_switch(chain, source, place)).collect();
    for (entry, error) in chain.entries.iter_mut().zip(errors) {
        if let Some(error) = error {
            entry.least_error = error;
            entry.reason += " It takes over farther away, where its switch is hardly seen.";
        }
    }
}

/// The least error that puts an entry's switch where it is hardly seen. None if it is there already, if the entry
/// is not planned, or if it would have to move past the sizes that the entry is for.
fn error_that_hides_switch(chain: &Chain, source: &Source, place: usize) -> Option<f64> {
    let may_be_seen = |error: f64| {
        let mut moved = chain.clone();
        moved.entries[place].least_error = error;
        let selector = moved.selector_for(source, &SelectionSettings::default());
        moved.switch_score(source, &selector, place + 1, DQuat::IDENTITY).may_be_seen()
    };
    let entry = &chain.entries[place];
    let least = SelectionSettings::error_at_size(MOST_CHECKED_PX, source.bounds.radius);
    let error = entry.error().filter(|&error| entry.is_planned && error > least && may_be_seen(error))?;
    // The level before it has to last until then, and baked textures are right only down to some size.
    let least_px = chain.entries[..place].last().map_or(0.0, |finer| finer.level.least_px());
    // Where leaves are noise, a cloud differs from them speck for speck however far away it is.
    let is_cloud = entry.level.origin() == Origin::Cards && source.structure() == Structure::Foliage;
    let least_px = least_px.max(if is_cloud { LEAVES_ARE_NOISE_PX as f64 } else { SMALLEST_PX });
    let of_next = chain.entries.get(place + 1).and_then(ChainEntry::error).unwrap_or(f64::INFINITY);
    let most = SelectionSettings::error_at_size(least_px, source.bounds.radius).min(of_next / LEAST_ERROR_STEP);
    let farther = std::iter::successors(Some(error), |error| Some(error * SIZE_STEP)).skip(1);
    farther.take_while(|&error| error <= most).find(|&error| !may_be_seen(error))
}
