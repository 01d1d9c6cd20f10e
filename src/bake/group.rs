//! One proxy for a group of objects: a rebaked mesh of what is solid, and cards for the plants.
//!
//! After Erikson, Manocha and Baxter, "HLODs for faster display of large static and dynamic environments" (2001).

use glam::{DAffine3, DVec3, Vec2, Vec3};
use lodscope_asset::assembly::assembled;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Alpha, Asset, AssetBuilder, Posed};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::geometry::{Bvh, Ray, Sphere};
use lodscope_measure::{Likeness, ReferenceImages, Renderable, Windows, appearance};
use lodscope_reduce::rebake::{
    self, BakerOptions, CloudSource, CloudSubject, OriginalMesh, RebakeError, Shape, ShapeKey,
};
use lodscope_reduce::simplify::{Budget, Quality, Rung, SimplifyOptions};

use super::copies::{RoughCopies, rough_plant, rough_solid};
use super::plan::{Point, cheapest_at};
use super::rebaker::cloud_triangles;
use super::settings::{BakeSettings, Caps, SelectionSettings};
use super::shipping::Shipping;

/// The name of a proxy's one node.
pub const NODE: &str = "Proxy";
/// The shape is reduced to this share of the error.
const TOLERANCE_PER_ERROR: f64 = 0.75;
/// An object is left out if it spans under this share of the error.
const SMALLEST_PER_ERROR: f64 = 0.5;
/// A group is selected by its nearest edge, and nearly all of it lies farther off. So its texels may be this much wider.
const TEXEL_SLACK: f64 = 1.6;
/// It is measured to take over at about this share of the size that it is made for, and sharper textures would not be seen.
const TEXTURE_SHARE: f64 = 0.75;
/// A group is too large on screen to draw whole, and is judged in so many windows that are so wide where it takes over.
const WINDOWS: usize = 12;
const WINDOW_PX: f64 = 200.0;
const FEWEST_PLANT_TRIANGLES: usize = 8;
/// Cards cannot be as cheap as impostors. Plants may have this share of a group's triangles whatever their chains have.
const LEAST_PLANT_SHARE: f64 = 0.25;
const WORTH_REMAKING: f64 = 0.97;
/// Glass that is more opaque than this is painted as solid, and the rest is left out.
const LEAST_SOLID_GLASS: f32 = 0.25;
/// Glass and water stay as they are, in draw calls of their own, once they are this share of the surface, or if a proxy
/// without them has so many times the error that it was made for.
const MOST_PAINTED_GLASS: f64 = 0.1;
const MOST_ERROR_OF_PAINTED_GLASS: f64 = 4.0;
/// What lies under the ground is removed only if the ground hides it from so many directions, at this slope. That is
/// about where a player looks from who stands a long way off.
const GROUND_VIEWS: usize = 12;
const LOWEST_SLOPE: f32 = 0.03;

pub struct Member<'a> {
    /// The level that is painted and measured against, and a coarser one that gives the shape.
    pub fine: &'a Asset,
    pub coarse: &'a Asset,
    pub world_from_asset: DAffine3,
    pub radius: f64,
    pub is_plant: bool,
    /// What its own chain draws where the group takes over.
    pub triangles: usize,
}

pub struct GroupSource<'a> {
    pub members: Vec<Member<'a>>,
    /// The terrain under it, in the group or not.
    pub ground: Vec<(&'a Asset, DAffine3)>,
    pub bounds: Sphere,
    /// Those of the platform that it is for.
    pub caps: Caps,
}

#[derive(Clone, Copy, PartialEq)]
enum Glass {
    Painted,
    Kept,
}

pub struct GroupProxy {
    pub asset: Asset,
    /// Against the members' fine levels.
    pub error: f64,
    pub left_out: usize,
}

impl<'a> GroupSource<'a> {
    fn ground(&self) -> Result<Option<Bvh>, Invalid> {
        let surface = assembled(self.ground.iter().copied(), NODE, self.bounds.center)?.rest_surface();
        Ok((!surface.faces.is_empty()).then(|| Bvh::new(surface)))
    }

    /// Some members in one mesh, without the faces that the ground hides from every player.
    fn above_ground<'b>(
        &self,
        parts: impl Iterator<Item = (&'b Asset, DAffine3)>,
        ground: Option<&Bvh>,
    ) -> Result<Asset, Invalid> {
        let whole = assembled(parts, NODE, self.bounds.center)?;
        let Some(ground) = ground else { return Ok(whole) };
        // The terrain's own faces, at another level of detail, must not count as under it.
        let margin = DVec3::Y * self.bounds.radius * 0.01;
        let is_buried = |point: DVec3| {
            let cast =
                |direction| ground.first_hit(Ray { origin: point + margin, direction }, 0, f64::INFINITY, |_| true);
            // A roof has the same below it, but can be looked under.
            let low = |view: usize| {
                let across = Vec2::from_angle(view as f32 * std::f32::consts::TAU / GROUND_VIEWS as f32);
                Vec3::new(across.x, LOWEST_SLOPE, across.y).normalize()
            };
            cast(Vec3::Y).is_some_and(|hit| hit.facing > 0.0)
                && cast(Vec3::NEG_Y).is_none_or(|hit| hit.facing > 0.0)
                && (0..GROUND_VIEWS).all(|view| cast(low(view)).is_some())
        };
        let kept = |posed: Posed| {
            let points = posed.positions();
            let buried: Vec<_> = points.iter().map(|&point| is_buried(point)).collect();
            posed.primitive.with_faces(|face| {
                let face = posed.primitive.faces()[face].map(|vertex| vertex as usize);
                !(face.iter().all(|&vertex| buried[vertex])
                    && is_buried(face.iter().map(|&vertex| points[vertex]).sum::<DVec3>() / 3.0))
            })
        };
        let primitives = whole.posed(whole.rest_pose()).map(kept).filter(|own| !own.indices().is_empty()).collect();
        let mut builder = AssetBuilder::from(&whole);
        builder.meshes[0].primitives = primitives;
        builder.finish()
    }

    /// All that the proxy stands for.
    pub fn reference(&self) -> Result<Asset, Invalid> {
        self.above_ground(self.members.iter().map(|own| (own.fine, own.world_from_asset)), self.ground()?.as_ref())
    }

    /// Some members' centres, about that of the bounds. Each member's chance goes by its size on screen.
    fn window_centers(&self) -> Vec<Vec3> {
        let area = |own: &Member| own.radius.min(self.bounds.radius / 4.0).powi(2);
        let ends: Vec<_> = self
            .members
            .iter()
            .scan(0.0, |sum, own| {
                *sum += area(own);
                Some(*sum)
            })
            .collect();
        let center = |window: usize| {
            let place = ends[ends.len() - 1] * (window as f64 + 0.5) / WINDOWS as f64;
            let member = &self.members[ends.partition_point(|&end| end < place)];
            (member.world_from_asset.transform_point3(member.coarse.bounds().1.center) - self.bounds.center).as_vec3()
        };
        (0..WINDOWS).map(center).collect()
    }

    /// Plants cover more of the screen than the rest.
    fn is_wood(&self) -> bool {
        self.members.iter().map(|own| own.radius.powi(2) * if own.is_plant { 1.0 } else { -1.0 }).sum::<f64>() > 0.0
    }

    /// Of the solids and of the plants, so that a proxy for an error draws no more than its members' chains would.
    fn most_triangles(&self, error: f64) -> [usize; 2] {
        let px_per_radius = SelectionSettings::size_at_error(error, self.bounds.radius) / self.bounds.radius;
        let plants = self.members.iter().filter(|own| own.is_plant);
        let cards = |plant: &Member| cloud_triangles(px_per_radius * plant.radius).min(plant.coarse.counts().triangles);
        let wanted: usize = plants.clone().map(cards).sum();
        let all: usize = self.members.iter().map(|own| own.triangles).sum();
        let of_plants: usize = plants.clone().map(|own| own.triangles).sum();
        let fewest = FEWEST_PLANT_TRIANGLES * plants.count();
        // A wood has nothing else to take them from.
        if self.is_wood() {
            return [all - of_plants, wanted.max(fewest)];
        }
        let given = wanted.min(of_plants.max((all as f64 * LEAST_PLANT_SHARE) as usize));
        [all - given, given.max(fewest)]
    }

    /// Whether making a proxy for that error again would save enough triangles.
    pub fn could_have_fewer(&self, made: &GroupProxy, error: f64) -> bool {
        (self.most_triangles(error).iter().sum::<usize>() as f64)
            < made.asset.counts().triangles as f64 * WORTH_REMAKING
    }

    /// It is made to have about `error`, and has the one that is then measured.
    pub fn proxy(&self, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
        let solids = self.members.iter().filter(|own| !own.is_plant).map(|own| (own.coarse, own.world_from_asset));
        let whole = assembled(solids, NODE, self.bounds.center)?;
        let glass_share = only(&whole, true)?.area() / whole.area();
        if glass_share > MOST_PAINTED_GLASS {
            return self.proxy_with(Glass::Kept, error, task);
        }
        let painted = self.proxy_with(Glass::Painted, error, task)?;
        if glass_share > 0.0 && painted.error > error * MOST_ERROR_OF_PAINTED_GLASS {
            let kept = self.proxy_with(Glass::Kept, error, task)?;
            // A draw call more must halve the distance at which it takes over.
            return Ok(if kept.error * 2.0 < painted.error { kept } else { painted });
        }
        Ok(painted)
    }

    fn proxy_with(&self, glass: Glass, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
        let Sphere { center, radius } = self.bounds;
        let ground = self.ground()?;
        let (seen, left_out): (Vec<_>, Vec<_>) =
            self.members.iter().partition(|own| 2.0 * own.radius >= SMALLEST_PER_ERROR * error);
        let (plants, solids): (Vec<_>, Vec<_>) = seen.into_iter().partition(|own| own.is_plant);
        let joined = |members: &[&Member<'a>], level: fn(&Member<'a>) -> &'a Asset| {
            self.above_ground(members.iter().map(|own| (level(own), own.world_from_asset)), ground.as_ref())
        };
        let options = SimplifyOptions { min_triangles: 0, ..BakeSettings::rigid_options(self.members[0].coarse) };
        let baker = BakerOptions {
            size_px: SelectionSettings::size_at_error(error, radius),
            texture_px: None,
            most_texture_px: None,
            adds_occlusion: false,
            has_normal_map: true,
            has_one_draw: false,
            feature_angle_deg: options.feature_angle_deg,
            quality: Quality::Final,
        };
        let [most_of_solids, most_of_plants] = self.most_triangles(error);
        let mut parts = Vec::new();
        let solid = |asset: &Asset| if glass == Glass::Kept { only(asset, false) } else { with_glass_painted(asset) };
        let mut most_of_solids = most_of_solids;
        if glass == Glass::Kept
            && let panes = only(&joined(&solids, |own| own.coarse)?, true)?
            && panes.area() > 0.0
        {
            most_of_solids = most_of_solids.saturating_sub(panes.counts().triangles).max(most_of_solids / 2);
            parts.push((panes, f64::INFINITY));
        }
        let shapes = || solids.iter().map(|member| (member.coarse, member.world_from_asset));
        let rough = RoughCopies::new(shapes(), |asset, scale| {
            rough_solid(&solid(asset)?, error * TOLERANCE_PER_ERROR / scale, task).map(Some)
        })?;
        let coarse = solid(&self.above_ground(rough.in_place_of(shapes()), ground.as_ref())?)?;
        if coarse.area() > 0.0 {
            let shape = Shape::new(&coarse, &MaterialSet::default(), radius, ShapeKey::plain())?;
            let ladder = shape.ladder(error * TOLERANCE_PER_ERROR / 2.0, &options, task)?;
            let point = |rung: &Rung| {
                let size_px = SelectionSettings::size_at_error(rung.tolerance / TOLERANCE_PER_ERROR, radius);
                Point { size_px, triangles: rung.triangles, ..Point::source(coarse.counts()) }
            };
            let planned = cheapest_at(&Vec::from_iter(ladder.rungs.iter().map(point)), baker.size_px);
            let budget = match planned {
                Some(point) if point.triangles > most_of_solids => Budget::by_count(most_of_solids),
                _ => Budget::by_tolerance(error * TOLERANCE_PER_ERROR),
            };
            let mut reduced = shape.reduce_from(&ladder, budget, &options, task)?;
            if budget.tolerance.is_finite() && reduced.asset.counts().triangles > most_of_solids {
                reduced = shape.reduce_from(&ladder, Budget::by_count(most_of_solids), &options, task)?;
            }
            let fine = solid(&joined(&solids, |own| own.fine)?)?;
            let bvh = Bvh::new(fine.rest_surface());
            let original = OriginalMesh::new(&fine, &bvh, &MaterialSet::new(&fine), self.bounds);
            let baker = BakerOptions { size_px: baker.size_px * TEXTURE_SHARE, ..baker };
            let (mut ways, sharp_px) = rebake::bake((&original, &bvh), &shape, &reduced.asset, baker, task)?;
            parts.push((ways.swap_remove(0), sharp_px));
        }
        let baker = BakerOptions { has_normal_map: false, ..baker };
        let crowns = || plants.iter().map(|member| (member.fine, member.world_from_asset));
        let rough = RoughCopies::new(crowns(), |asset, scale| rough_plant(asset, error / scale, baker, task))?;
        let grove = self.above_ground(rough.in_place_of(crowns()), ground.as_ref())?;
        if grove.area() > 0.0 {
            let subject = CloudSubject::Grove {
                crown_radius: plants.iter().map(|own| own.radius).sum::<f64>() / plants.len() as f64,
            };
            let cloud = CloudSource::new(&grove, &MaterialSet::new(&grove), self.bounds, ShapeKey::plain(), subject)?;
            let (mut ways, sharp_px, _) = rebake::bake_cards(&cloud, most_of_plants, &options, baker, task)?;
            parts.push((ways.swap_remove(0), sharp_px));
        }
        let sharp_px =
            parts.iter().map(|own| own.1).reduce(f64::min).ok_or_else(|| invalid!("nothing of it can be seen"))?;
        let asset = assembled(parts.iter().map(|own| (&own.0, DAffine3::IDENTITY)), NODE, center)?;
        let shipped = Shipping::default().asset(&asset, self.caps, Some(2.0 * radius), task);
        task.check()?;
        let asset = shipped.map_err(|cause| invalid!("{cause}"))?;

        let drawn =
            |asset: &Asset| (DrawMesh::new(asset, asset.rest_pose(), center), MaterialSet::new(asset).without_clay());
        let both = [drawn(&joined(&Vec::from_iter(&self.members), |own| own.fine)?), drawn(&asset)];
        let [reference, proxy] = both.each_ref().map(|(draw_mesh, materials)| [Renderable { draw_mesh, materials }]);
        let window_radius = radius * (WINDOW_PX / baker.size_px).min(1.0);
        let centers = if window_radius < radius { self.window_centers() } else { vec![Vec3::ZERO] };
        let windows = Windows { centers: &centers, radius: window_radius };
        let likeness = Likeness::WithLowFlip {
            sharp_px: Some(sharp_px * TEXEL_SLACK * window_radius / radius),
            is_foliage: self.is_wood(),
        };
        let pictured = appearance(&reference, &ReferenceImages::default(), &proxy, windows, likeness, task)?.error;
        let error = left_out.iter().map(|own| 2.0 * own.radius).fold(pictured, f64::max);
        Ok(GroupProxy { asset, error, left_out: left_out.len() })
    }
}

/// What is blended of an asset that has one mesh, or all the rest.
fn only(asset: &Asset, is_blended: bool) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for mesh in &mut builder.meshes {
        mesh.primitives
            .retain(|own| own.material().is_some_and(|own| asset.resolved_materials()[own].is_blended()) == is_blended);
    }
    builder.remove_unused_materials();
    builder.finish()
}

/// A few windows are not worth a draw call.
fn with_glass_painted(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for (material, resolved) in
        builder.scene.materials.iter_mut().zip(asset.resolved_materials()).filter(|own| own.1.is_blended())
    {
        material.passthrough.take_extension("KHR_materials_transmission");
        let is_solid =
            resolved.base_color.w * resolved.glass_opacity() > LEAST_SOLID_GLASS && resolved.base_color_map.is_none();
        material.alpha = if is_solid { Alpha::Opaque } else { Alpha::Mask { cutoff: 0.5 } };
    }
    builder.finish()
}
