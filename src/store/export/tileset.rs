//! Tiles as 3D Tiles 1.1: a GLB for each, and an explicit `tileset.json`.

use std::path::Path;

use glam::{DAffine3, DVec3};
use lodscope_bake::settings::{Tuning, Units};
use lodscope_bake::tile_textures::TileBaker;
use lodscope_base::cancel::Task;
use lodscope_base::error::{InFile, Invalid};
use lodscope_base::geometry::Aabb;
use lodscope_formats as formats;
use lodscope_formats::Import;
use lodscope_reduce::hierarchy::Hierarchy;
use serde_json::{Value, json};

use super::{ExportFiles, Exported, in_metres};
use crate::manifest::TOOL;
use crate::{SaveError, exports};

pub const TILESET: &str = "tileset.json";

/// Writes the tiles and their tileset. `viewer_limit_px` is the screen-space error at which the viewer refines. The
/// geometric errors are scaled so that this viewer keeps to the tuned pixel error.
pub fn write_tiles(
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
    let baker = TileBaker::new(&import.asset).in_file(&import.path)?;
    let bundle = ExportFiles::new(crate::names::short_stem(&crate::stem(&import.path)));
    let mut writer =
        Writer { tiles, units, error_scale, pixel_error: selection.pixel_error, margin_m, baker, bundle, task };
    let (mut root, root_error) = writer.tile(top, "0").in_file(&import.path)?;
    root["refine"] = "REPLACE".into();
    let tileset = json!({
        "asset": { "version": "1.1", "extras": { "generator": TOOL } },
        // The tileset's own error is that of drawing nothing.
        "geometricError": (diagonal + root_error) * error_scale,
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

/// A viewer turns glTF's Y up to the tileset's Z up.
pub const TILESET_FROM_WORLD: DAffine3 = DAffine3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y, DVec3::ZERO);

/// A bounding volume, from a box with Y up.
pub fn tile_box(bounds: Aabb, margin_m: f64) -> Value {
    let upright = Aabb::around([bounds.min, bounds.max].map(|corner| TILESET_FROM_WORLD.transform_point3(corner)));
    let half = upright.size() / 2.0 + margin_m;
    let rows = [upright.center(), half * DVec3::X, half * DVec3::Y, half * DVec3::Z].map(|row| row.to_array());
    json!({ "box": rows.as_flattened() })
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
    /// The padding of the root's box. It shrinks with depth, so that rounding leaves no child outside and no box is
    /// flat.
    margin_m: f64,
    pixel_error: f64,
    baker: Option<TileBaker>,
    bundle: ExportFiles,
    task: &'a Task,
}

impl Writer<'_> {
    /// Writes a tile and its descendants, and returns its JSON entry and its error. `name` has a digit for each step
    /// from the root.
    fn tile(&mut self, tile: usize, name: &str) -> Result<(Value, f64), Invalid> {
        let Self { tiles, units, .. } = *self;
        let (mut asset, mut error) = (tiles.asset(&[tile]), error(tiles, tile));
        if let Some(baker) = self.baker.as_ref().filter(|_| asset.area() > 0.0) {
            // Size the texels to be one pixel at the distance where the tile takes over.
            let wanted = tiles.origin(tile).map(|_| error / self.pixel_error);
            let texel;
            (asset, texel) = baker.bake(&asset, wanted, self.task).map_err(|cause| Invalid(cause.to_string()))?;
            error = error.max(texel * self.pixel_error);
        }
        let file = self.bundle.add_glb(&format!("_{name}.glb"), &in_metres(asset, units)?)?;
        let asset_bounds = bounds(tiles, tile);
        let world_bounds = Aabb::around(
            [asset_bounds.min, asset_bounds.max].map(|corner| units.world_from_asset().transform_point3(corner)),
        );
        let mut entry = json!({
            "boundingVolume": tile_box(world_bounds, self.margin_m / name.len() as f64),
            "content": { "uri": formats::uri(&file) },
            "extras": {
                "triangles": tiles.pieces()[tile].triangles(),
                "surface_error": tiles.origin(tile).map_or(0.0, |group| group.surface_error * units.metres_per_unit),
            },
        });
        if let Some(group) = tiles.origin(tile) {
            let child = |(place, &child): (usize, &usize)| self.tile(child, &format!("{name}{place}"));
            let (children, errors): (Vec<_>, Vec<_>) =
                group.members.iter().enumerate().map(child).collect::<Result<_, _>>()?;
            entry["children"] = children.into();
            error = errors.into_iter().fold(error, f64::max);
        }
        entry["geometricError"] = (error * self.error_scale).into();
        Ok((entry, error))
    }
}
