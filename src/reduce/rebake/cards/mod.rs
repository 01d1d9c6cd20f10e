//! Card clouds: leaves and thin parts baked onto planes that are fitted to them, round a trunk that stays a mesh.
//!
//! After Décoret, Durand, Sillion and Dorsey, "Billboard clouds for extreme model simplification" (2003).

mod alpha;
mod fit;
mod page;
mod sorting;

use alpha::Cutout;
use fit::Fleck;
use glam::{DVec3, Vec3};
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Material, Posed, Primitive, cuts};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::{Bvh, Sphere};
use lodscope_measure::raster::Silhouette;
use page::Page;
pub use sorting::CloudSubject;
use sorting::Sorting;

use super::layout::baked_placements;
use super::original::{OriginalMesh, is_lit};
use super::{BakerOptions, RebakeError, Shape, ShapeKey, gutters};
use crate::simplify::{Budget, NodeOptions, Quality, SimplifyOptions, StopReason};

const FEWEST_CARDS: usize = 3;
const FEWEST_TRUNK_TRIANGLES: usize = 12;
/// A trunk is reduced until it is off by the first share of a pixel, or by the second of its thickness.
const TRUNK_TOLERANCES: [f64; 2] = [0.4, 0.2];
/// The most of the triangles that it may have: this share, or its share of the area.
const TRUNK_SHARE: f64 = 0.35;
/// The cards' coverage is matched to the leaves' to within this share, in at most so many tries.
const COVERAGE_TOLERANCE: f64 = 0.015;
/// They may cover this much less. A dense crown gains its last few pixels only by turning its cards solid.
const COVERAGE_SLACK: f64 = 0.03;
const COVERAGE_TRIES: usize = 8;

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
        let count = (triangles.saturating_sub(trunk.counts().triangles) / 2).max(FEWEST_CARDS);
        let area_of = |is_wanted: bool| {
            flecks.iter().filter(move |own| own.is_double_sided == is_wanted).map(|own| own.area).sum::<f32>()
        };
        let is_double_sided = area_of(true) >= area_of(false);
        let planes = fit::planes(&flecks, count, is_double_sided, self.crown_share, task)?;
        let page = Page::new((&self.draw_mesh, &self.materials), &flecks, planes, self.bounds.radius, baker, task)?;
        let cutout = Cutout::new(&page);
        let gain = if baker.quality == Quality::Final {
            self.gain(&page, &cutout, &trunk, baker.size_px, is_double_sided)?
        } else {
            1.0
        };

        let is_lit = is_lit(&self.asset, self.draw_mesh.batches.iter().map(|batch| batch.material));
        let alphas = cutout.alphas(gain);
        let level = |has_normal_map: bool| {
            let mut builder = AssetBuilder::from(&trunk);
            let baked =
                gutters::material(&page.texels, &mut builder, is_lit, page.size_px, Some(&alphas), has_normal_map)?;
            let mut cards = page.primitive(self.center_in_mesh.as_vec3(), baked.normal_map.is_some())?;
            let alpha = Alpha::Mask { cutoff: cutout.cutoff };
            let material =
                Material { name: Some("Baked cards".to_owned()), alpha, double_sided: is_double_sided, ..baked };
            cards.set_material(Some(builder.add_material(material)));
            builder.meshes[self.mesh].primitives.push(cards);
            builder.declare_material_extensions();
            builder.finish()
        };
        let may_have_map = baker.has_normal_map && baker.quality == Quality::Final;
        let ways: Vec<_> =
            [false, true].into_iter().take(1 + usize::from(may_have_map)).map(level).collect::<Result<_, _>>()?;
        let held_by = held_by.or(Some(StopReason::LeafCards)).filter(|_| ways[0].counts().triangles > triangles);
        Ok((ways, page.sharp_px, held_by))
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

    /// How many times the leaves' own area the cards must show, for the level to cover as much as its source.
    fn gain(
        &self,
        page: &Page,
        cutout: &Cutout,
        trunk: &Asset,
        size_px: f64,
        double_sided: bool,
    ) -> Result<f32, Invalid> {
        let Sphere { center, radius } = self.bounds;
        let covered_px = |draw_mesh: &DrawMesh, materials: &MaterialSet| {
            Silhouette::at_size(draw_mesh, materials, radius, size_px).covered_px as f64
        };
        let wanted = covered_px(&DrawMesh::new(&self.asset, self.asset.rest_pose(), center), &self.materials);
        let mut builder = AssetBuilder::default();
        builder.add_object("", DVec3::ZERO, vec![page.primitive(Vec3::ZERO, false)?]);
        let cards = builder.finish()?;
        let mut level = DrawMesh::new(&cards, cards.rest_pose(), DVec3::ZERO);
        level.batches[0].material = Some(0);
        let trunk = DrawMesh::new(trunk, trunk.rest_pose(), center).batches.into_iter();
        level.batches.extend(trunk.map(|batch| DrawBatch { material: None, ..batch }));
        let mut tries = Vec::<(f32, f64)>::new();
        let mut gain = 1.0;
        let mut wanted = wanted.max(1.0);
        while tries.len() < COVERAGE_TRIES && tries.last().is_none_or(|last| (last.1 - 1.0).abs() > COVERAGE_TOLERANCE)
        {
            let stencil = MaterialSet::stencil(page.size_px, &cutout.alphas(gain), cutout.cutoff, double_sided);
            let covered = covered_px(&level, &stencil);
            if tries.is_empty() {
                wanted = covered.clamp(wanted * (1.0 - COVERAGE_SLACK), wanted);
            }
            let share = covered / wanted;
            tries.push((gain, share));
            gain = match tries.iter().rfind(|other| (other.1 > 1.0) != (share > 1.0)) {
                Some(other) => (gain * other.0).sqrt(),
                // Cards hide each other, so coverage grows more slowly than their area.
                None => gain * share.clamp(0.6, 1.6).powf(-1.7) as f32,
            };
        }
        Ok(tries.into_iter().min_by(|a, b| (a.1 - 1.0).abs().total_cmp(&(b.1 - 1.0).abs())).map_or(1.0, |best| best.0))
    }
}

fn without_unused_materials(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    builder.meshes.iter_mut().for_each(|mesh| mesh.primitives.retain(|own| !own.indices().is_empty()));
    builder.remove_unused_materials();
    builder.finish()
}
