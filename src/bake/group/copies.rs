//! Pre-simplifies an asset that a group has many copies of, once for all copies. The group's proxy then starts from a
//! few times its final triangle count, and not from every triangle of its objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DAffine3;
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::{Alpha, Asset, AssetBuilder};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::largest_scale;
use lodscope_reduce::rebake::{
    self, BakerOptions, CloudSource, CloudSubject, LARGEST_WITH_CHIPS_PX, RebakeError, Shape, ShapeKey,
};
use lodscope_reduce::simplify::{Budget, Quality, SimplifyOptions};

use crate::rebaker::cloud_triangles;
use crate::recent::Recent;
use crate::settings::{BakeSettings, SelectionSettings};

/// With fewer copies, pre-simplifying would take more time than it saves.
const FEWEST_COPIES: usize = 4;
/// A pre-simplified copy is this many times as fine as the group's proxy will be.
const FINENESS: usize = 4;
/// No copy is reduced below the 12 triangles of a box.
const FEWEST_TRIANGLES: usize = 12;
/// A plant is pre-simplified for the nearest of this many sizes in each octave, so that groups can share the result.
const SIZES_PER_OCTAVE: f64 = 2.0;
const PLANTS_KEPT: usize = 64;

/// The pre-simplified assets, keyed by the address of each original.
pub(super) struct RoughCopies(BTreeMap<usize, Asset>);

fn address(asset: &Asset) -> usize {
    std::ptr::from_ref(asset).addr()
}

impl RoughCopies {
    /// `rough_out` is given an asset and the scale of its largest copy. An asset that it fails on is used unchanged.
    pub(super) fn new<'a>(
        copies: impl Iterator<Item = (&'a Asset, DAffine3)>,
        rough_out: impl Fn(&Asset, f64) -> Result<Option<Asset>, RebakeError>,
    ) -> Result<Self, Cancelled> {
        let mut distinct = BTreeMap::<usize, (&Asset, usize, f64)>::default();
        for (asset, world_from_asset) in copies {
            let (_, count, scale) = distinct.entry(address(asset)).or_insert((asset, 0, 0.0));
            *count += 1;
            *scale = scale.max(largest_scale(world_from_asset.matrix3));
        }
        let mut rough = BTreeMap::default();
        for (asset, _, scale) in distinct.into_values().filter(|&(_, count, _)| count >= FEWEST_COPIES) {
            match rough_out(asset, scale) {
                Err(RebakeError::Cancelled(cause)) => return Err(cause),
                made => rough.extend(made.ok().flatten().map(|made| (address(asset), made))),
            }
        }
        Ok(Self(rough))
    }

    pub(super) fn in_place_of<'a, 'b: 'a>(
        &'a self,
        copies: impl Iterator<Item = (&'b Asset, DAffine3)>,
    ) -> impl Iterator<Item = (&'a Asset, DAffine3)> {
        copies.map(|(asset, world_from_asset)| (self.0.get(&address(asset)).unwrap_or(asset), world_from_asset))
    }
}

/// An asset's pre-simplified bare shape, for a group that is reduced to `tolerance`, in the asset's units.
pub(super) fn rough_solid(asset: &Asset, tolerance: f64, task: &Task) -> Result<Asset, RebakeError> {
    let shape = Shape::new(asset, &MaterialSet::default(), asset.bounds().1.radius, ShapeKey::plain())?;
    let options = SimplifyOptions { min_triangles: FEWEST_TRIANGLES, ..BakeSettings::rigid_options(asset) };
    let reduced = shape.reduce(Quality::Final, Budget::by_tolerance(tolerance / FINENESS as f64), &options, task)?;
    // `Shape` gives cut-outs a blended material, which the group would mistake for glass.
    let mut builder = AssetBuilder::from(&reduced.asset);
    for material in builder.scene.materials.iter_mut().filter(|material| material.alpha == Alpha::Blend) {
        material.alpha = Alpha::Mask { cutoff: 0.5 };
    }
    Ok(builder.finish()?)
}

/// The plants that a scene's groups have pre-simplified, keyed by the address of each original and its size on screen.
/// Most groups want the same few.
pub struct RoughPlants(Recent<(usize, f64), Option<Asset>>);

impl Default for RoughPlants {
    fn default() -> Self {
        Self(Recent::new(PLANTS_KEPT))
    }
}

impl RoughPlants {
    /// A plant as chips (small flat-coloured leaf triangles), for a group with `error` in the asset's units. None if
    /// the plant is too large on screen for chips, or has few leaves. `asset` must outlive this cache.
    pub(super) fn get(&self, asset: &Asset, error: f64, task: &Task) -> Result<Option<Asset>, RebakeError> {
        let size_px = SelectionSettings::size_at_error(error, asset.bounds().1.radius);
        let size_px = ((size_px.log2() * SIZES_PER_OCTAVE).round() / SIZES_PER_OCTAVE).exp2();
        let make = || rough_plant(asset, size_px, task);
        self.0.get_or_make(&(address(asset), size_px), make).map(Arc::unwrap_or_clone)
    }
}

fn rough_plant(asset: &Asset, size_px: f64, task: &Task) -> Result<Option<Asset>, RebakeError> {
    let triangles = FINENESS * cloud_triangles(size_px).max(FEWEST_TRIANGLES);
    if size_px > LARGEST_WITH_CHIPS_PX || asset.counts().triangles < FINENESS * triangles {
        return Ok(None);
    }
    // The group needs several of these triangles for each one that it keeps, so too few are of no use.
    Ok(Some(chips(asset, triangles, size_px, task)?).filter(|chips| 4 * chips.counts().triangles >= 3 * triangles))
}

/// What a group uses in place of a plant's cut-out cards, which thin away in the small mipmaps that it would read. It
/// has at most twice their `triangles`, and is made from `finer`, a level with no cards.
pub fn in_place_of_cards(finer: &Asset, triangles: usize, task: &Task) -> Result<Asset, RebakeError> {
    if finer.counts().triangles <= 2 * triangles {
        return Ok(finer.clone());
    }
    chips(finer, triangles, LARGEST_WITH_CHIPS_PX, task)
}

fn chips(plant: &Asset, triangles: usize, size_px: f64, task: &Task) -> Result<Asset, RebakeError> {
    let materials = MaterialSet::new(plant);
    let cloud = CloudSource::new(plant, &materials, plant.bounds().1, ShapeKey::plain(), CloudSubject::Plant)?;
    let options = SimplifyOptions { min_triangles: 0, ..BakeSettings::rigid_options(plant) };
    let baker = BakerOptions { has_normal_map: false, ..BakerOptions::for_size(size_px, options.feature_angle_deg) };
    Ok(rebake::bake_cards(&cloud, triangles, &options, baker, task)?.0.swap_remove(0).asset)
}
