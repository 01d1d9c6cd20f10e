//! Pictures of an audit's assets: the only part of an audit that reads meshes.

use std::path::Path;

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_bake::settings::SelectionSettings;
use lodscope_measure::Renderable;
use lodscope_measure::pop::{Difference, Frame, PopCamera};
use lodscope_store::Stored;

use super::AuditRow;
use crate::PropChain;

const SIDE_PX: usize = 64;
/// The thumbnail camera's distance, in radii. From this far, perspective hardly enlarges what is nearest.
const DISTANCE: f64 = 8.0;

/// A thumbnail of the coarsest level that looks right at that size. None if the chain is not baked, or cannot be read.
pub fn thumbnail(manifest_path: &Path) -> Option<Frame> {
    let stored = Stored::read(manifest_path).ok()?;
    let (manifest, bounds) = (&stored.manifest, stored.manifest.bounds.as_ref()?);
    let error = SelectionSettings::error_at_size(SIDE_PX as f64, bounds.radius);
    let asset = stored.read_level(manifest.levels.iter().rfind(|level| level.error <= error)?).ok()?.asset;
    let asset_from_world = manifest.units.upright().inverse();
    let camera = PopCamera {
        toward_viewer: asset_from_world * DVec3::new(0.6, 0.45, 1.0).normalize(),
        up: asset_from_world * DVec3::Y,
        distance: DISTANCE * bounds.radius,
        radius: bounds.radius,
        px_per_unit: SIDE_PX as f64 * DISTANCE / 2.0,
        room_px: [SIDE_PX; 2],
        shift_px: glam::Vec2::ZERO,
        ground: None,
    };
    let draw_mesh = &DrawMesh::new(&asset, asset.rest_pose(), bounds.center.into());
    Some(camera.draw(Renderable { draw_mesh, materials: &MaterialSet::new(&asset) }))
}

pub(super) fn worst_switch(row: &AuditRow) -> Option<([Frame; 2], Difference)> {
    let stored = Stored::read(&row.path).ok()?;
    let selector = stored.manifest.selector()?;
    let level = Some(row.worst_switch?.0).filter(|&level| level < stored.manifest.levels.len())?;
    PropChain::saved(stored)?.worst_view(&selector, level)
}
