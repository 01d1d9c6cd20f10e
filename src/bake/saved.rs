//! A level that an earlier bake made and measured, so that it need not be made again.

use std::sync::Arc;

use lodscope_asset::Asset;

use super::level::{Level, Making, Measurements};
use super::series::{hand_made, in_source};
use super::settings::{BakeSettings, Cuts, LevelKind};
use super::source::Source;

/// Restores the level of an entry of `settings.levels`. `read` loads its file, and `made` and `measured` come from the
/// manifest.
pub fn saved_level(
    source: &Source,
    (settings, request): (&BakeSettings, usize),
    read: impl FnOnce() -> Option<Asset>,
    made: Making,
    measured: Measurements,
) -> Option<Arc<Level>> {
    let mut cuts = Cuts { merge_skinned: settings.merge_skinned, ..Cuts::default() };
    settings.levels.get(..=request)?.iter().for_each(|level| cuts.add(level));
    let occluders = settings.of_level(request).options(source.asset(), &cuts.drop_parts).occluders;
    let level = match settings.levels[request].kind() {
        LevelKind::File(path) => hand_made(source, &path, occluders).ok()?,
        LevelKind::InSource(number) => in_source(source, number, occluders).ok()?,
        LevelKind::Baked | LevelKind::Rebuild(_) => {
            let asset = read()?;
            let materials = if made.origin.is_rebaked() {
                source.baked_materials(&asset)
            } else {
                source.materials.shared_with(&asset)
            };
            Arc::new(Level::new(asset, materials.into(), made, occluders).with_cuts(cuts))
        }
    };
    level.measured.get_or_init(|| measured);
    Some(level)
}
