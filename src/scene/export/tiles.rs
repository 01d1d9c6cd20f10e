//! A scene as 3D Tiles 1.1. A group is a tile, and so is each level of each object.

use std::path::Path;

use glam::DMat4;
use lodscope_asset::glossiness;
use lodscope_bake::settings::Origin;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_base::geometry::{Aabb, Sphere};
use lodscope_formats as formats;
use lodscope_store::export::{ExportFiles, TILESET, TILESET_FROM_WORLD, in_metres, tile_box};
use lodscope_store::manifest::{LevelRecord, TOOL};
use serde_json::{Value, json};

use super::proxies::Proxies;
use crate::Setup;

fn cube(Sphere { center, radius }: Sphere) -> Aabb {
    Aabb::around([center - radius, center + radius])
}

/// Adds the tileset and its GLBs to `bundle`, and returns the export's record.
pub(super) fn tileset(
    setup: &Setup,
    proxies: &Proxies,
    bundle: &mut ExportFiles,
    scene_path: &Path,
) -> Result<Value, FileError> {
    // For each asset, the file and the error in metres of each level that a viewer can draw.
    let mut levels = Vec::new();
    for prop in 0..setup.world.asset_count() {
        let chain = setup.chain(prop);
        let stored = chain.stored.as_ref().expect("a chain that is read is on disk");
        let mut drawn_levels = Vec::new();
        let selector = setup.selector(prop, &setup.screens[0], setup.screens[0].profile.fov_y_deg);
        // Leave out impostors, and a source that another level replaces at every distance.
        let is_drawn = |lod: usize, level: &LevelRecord| {
            level.origin != Some(Origin::Impostor)
                && !(lod == 0 && chain.selection.replace_source && !selector.is_ever_selected(0))
        };
        for (lod, level) in stored.manifest.levels.iter().enumerate().filter(|entry| is_drawn(entry.0, entry.1)) {
            let asset = in_metres(stored.read_level(level)?.asset, &chain.units)
                .and_then(glossiness::without)
                .in_file(&stored.path)?;
            let file = bundle.add_glb(&format!("_{prop}_LOD{lod}.glb"), &asset).in_file(&stored.path)?;
            let error = if drawn_levels.is_empty() { 0.0 } else { level.error };
            drawn_levels.push((formats::uri(&file), error * chain.units.metres_per_unit));
        }
        levels.push(drawn_levels);
    }
    // For each group, and last for the root: its tiles, the box round them, and their largest error.
    let mut below = vec![(Vec::new(), Aabb::around([]), 0f64); proxies.list.len() + 1];
    let add = |below: &mut [(Vec<Value>, Aabb, f64)], group: Option<usize>, tile: Value, bounds: Aabb, error: f64| {
        let parent = &mut below[group.unwrap_or(proxies.list.len())];
        parent.0.push(tile);
        (parent.1, parent.2) = (parent.1.union(bounds), parent.2.max(error));
    };
    for (object, placed) in setup.world.objects[..setup.world.object_count()].iter().enumerate() {
        let chain = setup.chain(placed.prop);
        let local_box = cube(Sphere {
            center: chain.object_from_mesh().translation,
            radius: chain.bounds.radius * chain.units.metres_per_unit,
        });
        let mut tile = Value::Null;
        let mut error = 0.0;
        for (uri, level_error) in &levels[placed.prop] {
            let finer = std::mem::take(&mut tile);
            error = *level_error;
            tile = json!({ "boundingVolume": tile_box(local_box, 0.0), "geometricError": error, "content": { "uri": uri }, "refine": "REPLACE" });
            if !finer.is_null() {
                tile["children"] = json!([finer]);
            }
        }
        // A viewer scales a tile's error by its transform.
        tile["transform"] = json!(
            DMat4::from(TILESET_FROM_WORLD * placed.world_from_object * TILESET_FROM_WORLD.inverse()).to_cols_array()
        );
        let corners = (0..8).map(|corner| {
            glam::DVec3::select(
                glam::BVec3::new(corner & 1 > 0, corner & 2 > 0, corner & 4 > 0),
                local_box.min,
                local_box.max,
            )
        });
        let bounds = Aabb::around(corners.map(|corner| placed.world_from_object.transform_point3(corner)));
        add(
            &mut below,
            proxies.of_object(setup, object),
            tile,
            bounds,
            error * placed.scale(chain) / chain.units.metres_per_unit,
        );
    }
    for (index, &(instance, parent)) in proxies.list.iter().enumerate().rev() {
        let chain = setup.chain(setup.prop_of(instance));
        let file = chain.proxy_file.as_deref().expect("a group's chain has a file");
        let file = bundle.add(&format!("_groups/{}", files::name(file)), files::read(file)?);
        let (children, bounds, _) = std::mem::replace(&mut below[index], (Vec::new(), Aabb::around([]), 0.0));
        let error = chain.lods[1].error;
        let tile = json!({
            "boundingVolume": tile_box(bounds, chain.bounds.radius * 1e-6), "geometricError": error,
            "content": { "uri": formats::uri(&file) }, "refine": "REPLACE", "children": children,
        });
        add(&mut below, parent, tile, Aabb::around([bounds.min - 1e-3, bounds.max + 1e-3]), error);
    }
    let (children, bounds, error) = below.pop().ok_or_else(|| FileError::new(scene_path, "it has no objects"))?;
    let pixel_error = setup.screens[0].profile.pixel_error;
    let tileset = json!({
        "asset": { "version": "1.1", "extras": { "generator": TOOL } },
        "geometricError": 2.0 * (bounds.diagonal() + error),
        "root": { "boundingVolume": tile_box(bounds, bounds.diagonal() * 1e-6), "geometricError": bounds.diagonal() + error, "refine": "ADD", "children": children },
        "extras": { "maximumScreenSpaceError": pixel_error, "pixel_error": pixel_error },
    });
    bundle.files.insert(TILESET.to_owned(), format!("{tileset}\n").into());
    Ok(json!({ "target": "tiles", "file": TILESET }))
}
