//! Card clouds: leaves and thin parts baked onto planes that are fitted to them, round a trunk that stays a mesh.
//!
//! After Décoret, Durand, Sillion and Dorsey, "Billboard clouds for extreme model simplification" (2003).

mod alpha;
mod chips;
mod crown;
mod fit;
mod page;
mod sorting;
mod source;

use crown::Crown;
use fit::{Costs, LeafTriangle};
use lodscope_asset::{Asset, AssetBuilder};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::geometry::Bvh;
pub use sorting::CloudSubject;
pub use source::CloudSource;

use super::layout::baked_placements;
use super::original::OriginalMesh;
use super::{BakerOptions, RebakeError, Shape, Variant};
use crate::simplify::{Budget, Quality, SimplifyOptions, StopReason};

const FEWEST_CARDS: usize = 3;
const FEWEST_TRUNK_TRIANGLES: usize = 12;
/// A trunk's tolerance is the smaller of these: a share of a pixel, and a share of the trunk's thickness.
const TRUNK_TOLERANCES: [f64; 2] = [0.4, 0.2];
/// A trunk's share of the level's triangles is at most this many times its share of the picture.
const TRUNK_FAVOUR: f64 = 1.5;
const MOST_TRUNK_SHARE: f64 = 0.8;
/// A crown up to this size on screen is made of chips alone, since a card would be only a few pixels wide.
pub const LARGEST_WITH_CHIPS_PX: f64 = 96.0;

/// Everything that is not on a card, rebaked.
struct Trunk {
    /// Faces up to this thickness go on cards.
    thickest: f64,
    asset: Asset,
    held_by: Option<StopReason>,
}

/// Bakes a card cloud. Its variants are chips, cut-out cards, and those with a normal map, as far as each can suit the
/// level. Also returns what held the level above its count.
pub fn bake_cards(
    cloud: &CloudSource,
    triangles: usize,
    options: &SimplifyOptions,
    baker: BakerOptions,
    task: &Task,
) -> Result<(Vec<Variant>, Option<StopReason>), RebakeError> {
    let Trunk { thickest, asset: trunk, held_by } = trunk(cloud, triangles, options, baker, task)?;
    let leaves = LeafTriangle::all(&cloud.draw_mesh, &cloud.materials, &cloud.sorting, thickest, cloud.bounds.radius);
    if leaves.is_empty() {
        return Err(invalid!("it has no leaves or thin parts to put on cards").into());
    }
    let area_of = |is_wanted: bool| {
        leaves.iter().filter(move |leaf| leaf.is_double_sided == is_wanted).map(|leaf| leaf.area).sum::<f32>()
    };
    let double_sided = area_of(true) >= area_of(false);
    let left = triangles.saturating_sub(trunk.counts().triangles);
    // A few large leaves are cards already, and a solid triangle would not look like one.
    let has_chips = baker.texture_px.is_none() && leaves.len() >= 2 * left;
    let has_cards = !has_chips || baker.size_px * f64::from(cloud.crown_share) > LARGEST_WITH_CHIPS_PX;
    let planes = |count: usize, costs| {
        fit::planes(&leaves, count.max(FEWEST_CARDS), costs, double_sided, cloud.crown_share, task)
    };
    let crown = Crown { cloud, trunk: &trunk, double_sided, baker };
    let mut variants = Vec::new();
    if has_chips {
        variants.push(crown.of_chips(&leaves, &planes(left, Costs::OF_CHIPS)?)?);
    }
    if has_cards {
        variants.extend(crown.of_cards(&leaves, planes(left / 2, Costs::OF_CARDS)?, task)?);
    }
    let held_by = held_by.or(Some(StopReason::LeafCards)).filter(|_| variants[0].asset.counts().triangles > triangles);
    Ok((variants, held_by))
}

/// Reduces and rebakes the trunk. Branches that would take too many of the level's triangles go on cards. The leaves
/// are not baked onto the trunk, since their cards still hide it.
fn trunk(
    cloud: &CloudSource,
    triangles: usize,
    options: &SimplifyOptions,
    baker: BakerOptions,
    task: &Task,
) -> Result<Trunk, RebakeError> {
    let options = &SimplifyOptions { min_triangles: 0, ..options.clone() };
    let pixel = 2.0 * cloud.bounds.radius / baker.size_px;
    let by_thickness = Some(TRUNK_TOLERANCES[1] * cloud.sorting.trunk_thickness).filter(|&limit| limit > 0.0);
    let tolerance = (TRUNK_TOLERANCES[0] * pixel).min(by_thickness.unwrap_or(f64::INFINITY));
    let mut thresholds = if baker.has_one_draw { vec![f64::MAX] } else { cloud.sorting.thresholds(pixel) };
    loop {
        let thickest = thresholds.remove(0);
        let rest = cloud.part(|batch, face| f64::from(cloud.sorting.thicknesses[batch][face]) > thickest)?;
        if rest.area() == 0.0 {
            return Ok(Trunk { thickest, asset: without_unused_materials(&rest)?, held_by: None });
        }
        let share = (TRUNK_FAVOUR * cloud.sorting.seen_share_thicker_than(thickest)).min(MOST_TRUNK_SHARE);
        let most = ((share * triangles as f64) as usize).max(FEWEST_TRUNK_TRIANGLES);
        let shape = Shape::new(&rest, &cloud.materials, cloud.bounds.radius, cloud.key.clone())?;
        let reduce = |budget| shape.reduce(baker.quality, budget, options, task);
        let reduction = match baker.quality {
            Quality::Preview => reduce(Budget::by_count(most * 2 / 3))?,
            Quality::Final => {
                match reduce(Budget { triangles: FEWEST_TRUNK_TRIANGLES, ..Budget::by_tolerance(tolerance) })? {
                    within if within.asset.counts().triangles <= most => within,
                    _ if thresholds.is_empty() => reduce(Budget::by_count(most))?,
                    _ => continue,
                }
            }
        };
        if baked_placements(&reduction.asset).next().is_none() {
            return Ok(Trunk {
                thickest,
                asset: without_unused_materials(&reduction.asset)?,
                held_by: reduction.held_by,
            });
        }
        let bvh = Bvh::new(rest.rest_surface());
        let original = OriginalMesh::new(&rest, &bvh, &cloud.materials, cloud.bounds);
        let asset = super::bake((&original, &bvh), &shape, &reduction.asset, baker, task)?.swap_remove(0).asset;
        return Ok(Trunk { thickest, asset, held_by: reduction.held_by });
    }
}

fn without_unused_materials(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    builder.meshes.iter_mut().for_each(|mesh| mesh.primitives.retain(|primitive| !primitive.indices().is_empty()));
    builder.remove_unused_materials();
    builder.finish()
}
