//! Card clouds: leaves and thin parts baked onto planes that are fitted to them, round a trunk that stays a mesh.
//!
//! After Décoret, Durand, Sillion and Dorsey, "Billboard clouds for extreme model simplification" (2003).

mod alpha;
mod chips;
mod crown;
mod fit;
mod page;
mod sorting;

use crown::Crown;
use fit::Fleck;
use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, AssetBuilder, Posed, Primitive, cuts};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::{Bvh, Sphere};
pub use sorting::CloudSubject;
use sorting::Sorting;

use super::layout::baked_placements;
use super::original::OriginalMesh;
use super::{BakerOptions, RebakeError, Shape, ShapeKey};
use crate::simplify::{Budget, NodeOptions, Quality, SimplifyOptions, StopReason};

const FEWEST_CARDS: usize = 3;
const FEWEST_TRUNK_TRIANGLES: usize = 12;
/// A trunk is reduced until it is off by the first share of a pixel, or by the second of its thickness.
const TRUNK_TOLERANCES: [f64; 2] = [0.4, 0.2];
/// The most of the triangles that it may have: this share, or its share of the area.
const TRUNK_SHARE: f64 = 0.35;
/// Where a crown is no larger on screen, a card would be only a few pixels wide, and a chip takes its place.
pub const LARGEST_WITH_CHIPS_PX: f64 = 96.0;

/// What every cloud of one source shares.
pub struct CloudSource {
    /// The source without its dropped parts, and with all that never moves in one node.
    asset: Asset,
    /// That node's.
    mesh: usize,
    /// Where the centre of the bounds is, in that mesh.
    center_in_mesh: DVec3,
    /// That mesh about the centre of the bounds, with a batch for each primitive.
    draw_mesh: DrawMesh,
    materials: MaterialSet,
    bounds: Sphere,
    sorting: Sorting,
    key: ShapeKey,
    /// The radius of one crown, as a share of that of the bounds.
    crown_share: f32,
}

/// All that is on no card, rebaked.
struct Trunk {
    /// Of what is on cards.
    thickest: f64,
    asset: Asset,
    held_by: Option<StopReason>,
}

impl CloudSource {
    pub fn new(
        source: &Asset,
        materials: &MaterialSet,
        bounds: Sphere,
        key: ShapeKey,
        subject: CloudSubject,
    ) -> Result<Self, Invalid> {
        let nodes = 0..source.scene().nodes.len();
        let shown = cuts::drop_parts(source, &Vec::from_iter(nodes.map(|node| key.node(node).is_dropped)))?;
        let mut is_merged = cuts::mergeable_nodes(&shown);
        for (node, is_merged) in is_merged.iter_mut().enumerate() {
            *is_merged &= NodeOptions { weight: 1.0, ..key.node(node) } == NodeOptions::default();
        }
        let has_faces =
            shown.placed_primitives().any(|(own, primitive)| is_merged[own.node] && !primitive.faces().is_empty());
        ensure!(has_faces, "all of it moves or is kept apart, and cards stand still");
        let asset = cuts::merge_nodes(&shown, &is_merged)?;
        let placement = asset.placements().iter().find(|own| own.node == is_merged.len());
        let placement = placement.ok_or_else(|| invalid!("it has no surface to bake onto"))?;
        let pose = asset.rest_pose();
        let primitives = asset.meshes()[placement.mesh].primitives.iter();
        let draw_mesh =
            DrawMesh::of_posed(primitives.map(|own| Posed::new(asset.scene(), placement, own, pose)), bounds.center);
        let materials = materials.without_clay();
        let mut sorting = Sorting::new(&draw_mesh, &materials, bounds.radius, subject);
        for (batch, thicknesses) in draw_mesh.batches.iter().zip(&mut sorting.thicknesses) {
            if key.keeps(batch.material) {
                thicknesses.fill(f32::INFINITY);
            }
        }
        Ok(Self {
            mesh: placement.mesh,
            center_in_mesh: pose.asset_from_mesh(asset.scene(), placement).inverse().transform_point3(bounds.center),
            sorting,
            crown_share: if let CloudSubject::Grove { crown_radius } = subject {
                (crown_radius / bounds.radius) as f32
            } else {
                1.0
            },
            key: ShapeKey { merges: false, ..key },
            asset,
            draw_mesh,
            materials,
            bounds,
        })
    }

    /// The level with no normal map and perhaps with one, which helps only where single leaves can be made out.
    /// With them come the size on screen at which a texel is a pixel, and what held it above its count.
    pub fn bake(
        &self,
        triangles: usize,
        options: &SimplifyOptions,
        baker: BakerOptions,
        task: &Task,
    ) -> Result<(Vec<Asset>, f64, Option<StopReason>), RebakeError> {
        let Trunk { thickest, asset: trunk, held_by } = self.trunk(triangles, options, baker, task)?;
        let flecks = Fleck::all(&self.draw_mesh, &self.materials, &self.sorting, thickest, self.bounds.radius);
        if flecks.is_empty() {
            return Err(invalid!("it has no leaves or thin parts to put on cards").into());
        }
        let area_of = |is_wanted: bool| {
            flecks.iter().filter(move |own| own.is_double_sided == is_wanted).map(|own| own.area).sum::<f32>()
        };
        let double_sided = area_of(true) >= area_of(false);
        let left = triangles.saturating_sub(trunk.counts().triangles);
        // A few large leaves are cards already, and a solid triangle is no likeness of one.
        let has_chips = baker.texture_px.is_none()
            && baker.size_px * f64::from(self.crown_share) <= LARGEST_WITH_CHIPS_PX
            && flecks.len() >= 2 * left;
        let count = if has_chips { left } else { left / 2 };
        let planes = fit::planes(&flecks, count.max(FEWEST_CARDS), double_sided, self.crown_share, task)?;
        let crown = Crown { cloud: self, trunk: &trunk, double_sided, baker };
        let (ways, sharp_px) = if has_chips {
            (vec![crown.of_chips(&flecks, &planes)?], f64::INFINITY)
        } else {
            crown.of_cards(&flecks, planes, task)?
        };
        let held_by = held_by.or(Some(StopReason::LeafCards)).filter(|_| ways[0].counts().triangles > triangles);
        Ok((ways, sharp_px, held_by))
    }

    /// The asset with only some of the merged mesh's faces, and all its points and lines.
    fn part(&self, is_kept: impl Fn(usize, usize) -> bool) -> Result<Asset, Invalid> {
        let mut builder = AssetBuilder::from(&self.asset);
        let primitives = &mut builder.meshes[self.mesh].primitives;
        for (batch, primitive) in primitives.iter_mut().enumerate() {
            *primitive = primitive.with_faces(|face| is_kept(batch, face));
        }
        primitives.retain(|primitive: &Primitive| !primitive.indices().is_empty());
        builder.finish()
    }

    /// Branches that would take too many of the level's triangles go on cards. The rest is painted with itself alone,
    /// since the leaves are still there to hide it.
    fn trunk(
        &self,
        triangles: usize,
        options: &SimplifyOptions,
        baker: BakerOptions,
        task: &Task,
    ) -> Result<Trunk, RebakeError> {
        let options = &SimplifyOptions { min_triangles: 0, ..options.clone() };
        let pixel = 2.0 * self.bounds.radius / baker.size_px;
        let by_thickness = Some(TRUNK_TOLERANCES[1] * self.sorting.trunk_thickness).filter(|&own| own > 0.0);
        let tolerance = (TRUNK_TOLERANCES[0] * pixel).min(by_thickness.unwrap_or(f64::INFINITY));
        let mut thresholds = if baker.has_one_draw { vec![f64::MAX] } else { self.sorting.thresholds(pixel) };
        loop {
            let thickest = thresholds.remove(0);
            let rest = self.part(|batch, face| f64::from(self.sorting.thicknesses[batch][face]) > thickest)?;
            if rest.area() == 0.0 {
                return Ok(Trunk { thickest, asset: without_unused_materials(&rest)?, held_by: None });
            }
            let share = (rest.area() / self.asset.area()).clamp(TRUNK_SHARE, 1.0 - TRUNK_SHARE / 2.0);
            let most = ((share * triangles as f64) as usize).max(FEWEST_TRUNK_TRIANGLES);
            let shape = Shape::new(&rest, &self.materials, self.bounds.radius, self.key.clone())?;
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
            let original = OriginalMesh::new(&rest, &bvh, &self.materials, self.bounds);
            let (mut ways, _) = super::bake((&original, &bvh), &shape, &reduction.asset, baker, task)?;
            return Ok(Trunk { thickest, asset: ways.swap_remove(0), held_by: reduction.held_by });
        }
    }
}

fn without_unused_materials(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    builder.meshes.iter_mut().for_each(|mesh| mesh.primitives.retain(|own| !own.indices().is_empty()));
    builder.remove_unused_materials();
    builder.finish()
}
