//! Tiles as 3D Tiles 1.1: a GLB for each, and an explicit `tileset.json`.

use std::path::Path;

use glam::{DAffine3, DVec3};
use serde_json::{Value, json};

use super::{ExportFiles, Exported, in_metres};
use crate::bake::settings::{Tuning, Units};
use crate::base::cancel::Task;
use crate::base::error::{InFile, Invalid};
use crate::base::geometry::Aabb;
use crate::formats::Import;
use crate::reduce::hierarchy::Hierarchy;
use crate::store::manifest::TOOL;
use crate::store::{SaveError, exports};
use crate::{formats, store};

pub(crate) const TILESET: &str = "tileset.json";

/// `viewer_limit_px` is the screen-space error at which the viewer refines. The errors are scaled so that it then
/// keeps to the tolerance of `tuning`.
pub(crate) fn write_tiles(
    (tiles, import): (&Hierarchy, &Import),
    Tuning { selection, units, .. }: &Tuning,
    viewer_limit_px: f64,
    out: &Path,
    overwrite: bool,
    task: &Task,
) -> Result<Exported, SaveError> {
    let top = tiles.coarsest()[0];
    let error_scale = units.metres_per_unit * viewer_limit_px / selection.pixel_error;
    let diagonal = bounds(tiles, top).diagonal();
    let margin_m = diagonal * units.metres_per_unit * 1e-6;
    let mut writer =
        Writer { tiles, units, error_scale, margin_m, bundle: ExportFiles::new(store::stem(&import.path)) };
    let mut root = writer.tile(top, "0").in_file(&import.path)?;
    root["refine"] = "REPLACE".into();
    let tileset = json!({
        "asset": { "version": "1.1", "extras": { "generator": TOOL } },
        // What is lost by drawing nothing.
        "geometricError": (diagonal + error(tiles, top)) * error_scale,
        "root": root,
        "extras": { "maximumScreenSpaceError": viewer_limit_px, "pixel_error": selection.pixel_error },
    });
    let mut bundle = writer.bundle;
    bundle.files.insert(TILESET.to_owned(), format!("{tileset:#}\n").into());
    let record = out.join(format!("{}.tiles{}", bundle.stem, exports::SUFFIX));
    let written =
        exports::write(&record, bundle.with_record(json!({ "file": TILESET })), &import.files(), overwrite, task)?;
    Ok(Exported { record, written, warnings: tiles.warnings.clone() })
}

fn bounds(tiles: &Hierarchy, tile: usize) -> Aabb {
    tiles.origin(tile).map_or(tiles.pieces()[tile].bounds, |group| group.bounds)
}

fn error(tiles: &Hierarchy, tile: usize) -> f64 {
    tiles.origin(tile).map_or(0.0, |group| group.error)
}

struct Writer<'a> {
    tiles: &'a Hierarchy,
    units: &'a Units,
    error_scale: f64,
    /// Round the root's box, and less at each depth, so that rounding leaves no child outside and no box is flat.
    margin_m: f64,
    bundle: ExportFiles,
}

impl Writer<'_> {
    /// `name` has a digit for each step from the root.
    fn tile(&mut self, tile: usize, name: &str) -> Result<Value, Invalid> {
        let Self { tiles, units, .. } = *self;
        let file = self.bundle.add_glb(&format!("_{name}.glb"), &in_metres(tiles.asset(&[tile]), units)?)?;
        // A viewer turns glTF's Y up to the tileset's Z up.
        let tileset_from_asset =
            DAffine3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y, DVec3::ZERO) * units.world_from_asset();
        let own = bounds(tiles, tile);
        let own = Aabb::around([own.min, own.max].map(|corner| tileset_from_asset.transform_point3(corner)));
        let half = own.size() / 2.0 + self.margin_m / name.len() as f64;
        let rows = [own.center(), half * DVec3::X, half * DVec3::Y, half * DVec3::Z].map(|row| row.to_array());
        let mut entry = json!({
            "boundingVolume": { "box": rows.as_flattened() },
            "geometricError": error(tiles, tile) * self.error_scale,
            "content": { "uri": formats::uri(&file) },
            "extras": {
                "triangles": tiles.pieces()[tile].triangles(),
                "surface_error": tiles.origin(tile).map_or(0.0, |group| group.surface_error * units.metres_per_unit),
            },
        });
        if let Some(group) = tiles.origin(tile) {
            let child = |(place, &child): (usize, &usize)| self.tile(child, &format!("{name}{place}"));
            entry["children"] = group.members.iter().enumerate().map(child).collect::<Result<_, _>>()?;
        }
        Ok(entry)
    }
}
