//! What a manifest says of the levels and their switches.

use lodscope_asset::Counts;
use lodscope_bake::settings::{Profile, SelectionMode, SelectionSettings, Tuning};
use lodscope_bake::{Chain, ChainEntry, Making, Measurements, Source, saved_level};
use lodscope_measure::select::{Selector, Switch};

use super::stored::Stored;
use crate::manifest::{LevelRecord, ProfileSwitches, SwitchRecord, WrittenFile};

/// The records of the source and of each level. None unless the chain has been measured.
pub(crate) fn levels(
    source: &Source,
    chain: &Chain,
    selector: &Selector,
    tuning: &Tuning,
    source_file: &str,
    files: &[WrittenFile],
) -> Option<Vec<LevelRecord>> {
    let record = |file: &str, Counts { triangles, vertices, draw_calls }, bytes| LevelRecord {
        file: file.to_owned(),
        triangles,
        vertices,
        draw_calls,
        bytes,
        ..LevelRecord::default()
    };
    let source_bones = source.rig.bones.len();
    let texture_bytes = chain.texture_bytes(source);
    let flips = chain.switch_flips(source, selector, tuning.units.upright().inverse());
    let coarser = chain.entries.iter().zip(files).zip(lodscope_bake::flags(chain, source, selector)).zip(1..).map(
        |(((entry, file), flags), index)| {
            let switch: Switch = selector.switches()[index];
            let measured = entry.level.measured()?;
            let is_set_by_hand = tuning.selection.mode != SelectionMode::Error
                || entry.request.is_some_and(|request| tuning.selection.is_moved(request));
            Some(LevelRecord {
                origin: Some(entry.level.origin()),
                texture_bytes: Some(texture_bytes[index - 1]),
                bones: (source_bones > 0).then(|| entry.level.bones.len()),
                method: entry.level.quality(),
                request: entry.request,
                hash: Some(file.hash.clone()),
                surface_error: measured.surface_error,
                visible_error: Some(measured.visible_error),
                worst_at: Some(measured.worst_at.into()),
                posed_error: measured.posed_error,
                appearance_error: measured.appearance_error,
                error_metric: Some(entry.metric),
                error: selector.errors()[index],
                refine_distance: switch.refine_distance,
                coarsen_distance: switch.coarsen_distance,
                screen_coverage: Some(switch.screen_coverage),
                flip: flips[index - 1],
                coverage: measured.coverage,
                overdraw: measured.overdraw,
                missed: entry.level.missed(),
                reason: Some(entry.reason.clone()).filter(|reason| !reason.is_empty()),
                error_px: Some(selector.cost_px(index)).filter(|cost| is_set_by_hand && cost.is_finite()),
                flags,
                ..record(&file.file, entry.level.counts, entry.level.bytes)
            })
        },
    );
    let finest = LevelRecord {
        texture_bytes: Some(source.texture_bytes),
        bones: (source_bones > 0).then_some(source_bones),
        coverage: 1.0,
        overdraw: source.silhouette().overdraw(),
        ..record(source_file, source.counts, source.bytes)
    };
    [Some(finest)].into_iter().chain(coarser).collect()
}

/// Rebuilds an up-to-date chain from its manifest and files. None if a level cannot be read, or was fitted to a
/// platform.
pub fn saved_chain(stored: &Stored, source: &Source) -> Option<Chain> {
    let settings = stored.tuning().bake_settings(source.bounds.radius);
    if !settings.caps.is_empty() {
        return None;
    }
    let entry = |record: &LevelRecord| {
        let &LevelRecord { surface_error, posed_error, appearance_error, coverage, overdraw, .. } = record;
        let (visible_error, worst_at) = (record.visible_error?, record.worst_at?.into());
        let measured =
            Measurements { surface_error, visible_error, worst_at, posed_error, appearance_error, coverage, overdraw };
        let mut made = Making::from(record.origin?);
        (made.quality, made.missed) = (record.method, record.missed.clone());
        let (request, read) = (record.request?, || Some(stored.read_level(record).ok()?.asset));
        let level = saved_level(source, (&settings, request), read, made, measured)?;
        Some(ChainEntry {
            request: Some(request),
            level,
            metric: record.error_metric?,
            is_planned: settings.levels[request].is_optional(),
            least_error: record.error,
            is_autos_choice: false,
            reason: record.reason.clone().unwrap_or_default(),
            planned_px: Some(SelectionSettings::size_at_error(record.error, source.bounds.radius) / 2f64.sqrt()),
            times: Default::default(),
        })
    };
    let built =
        stored.manifest.built_from.as_ref().filter(|built| built.source_hash == source.import.fingerprint.hash)?;
    let mut chain = Chain::empty();
    chain.entries = stored.manifest.levels.iter().skip(1).map(entry).collect::<Option<_>>()?;
    chain.skipped =
        stored.manifest.skipped.iter().filter(|skipped| skipped.request < settings.levels.len()).cloned().collect();
    (chain.quality, chain.kept_materials) = (built.quality, stored.manifest.kept_materials.clone());
    chain.passed_over = stored.manifest.passed_over.clone();
    Some(chain)
}

pub(crate) fn switch(Switch { refine_distance, coarsen_distance, .. }: Switch) -> SwitchRecord {
    SwitchRecord { refine_distance, coarsen_distance }
}

pub(crate) fn profiles(chain: &Chain, selection: &SelectionSettings, radius: f64) -> Vec<ProfileSwitches> {
    let of_profile = |profile: &Profile| {
        let selector = chain.selector(selection, Some(profile), radius)?;
        let record = |entry: Switch| {
            if profile.orthographic {
                SwitchRecord {
                    refine_distance: entry.view_height,
                    coarsen_distance: entry.view_height * (1.0 + selection.hysteresis),
                }
            } else {
                switch(entry)
            }
        };
        Some(ProfileSwitches {
            name: profile.name.clone(),
            levels: selector.switches().iter().copied().map(record).collect(),
            cull: selector.cull().map(record),
        })
    };
    selection.profiles.iter().filter_map(of_profile).collect()
}
