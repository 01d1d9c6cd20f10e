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
use lodscope_measure::{Likeness, Renderable, Windows, error_in_windows};
use lodscope_reduce::rebake::{
    self, BakerOptions, CloudSource, CloudSubject, OriginalMesh, RebakeError, Shape, ShapeKey,
};
use lodscope_reduce::simplify::{Budget, LadderSpan, Rung, SimplifyOptions};

use super::copies::{RoughCopies, rough_solid};
pub use super::copies::{RoughPlants, in_place_of_cards};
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
/// A group's texels may be this much wider than a pixel, since it is selected by its nearest edge and nearly all of it
/// lies farther off.
const TEXEL_SLACK: f64 = 1.6;
/// Textures are made for this share of the proxy's nominal size. Measured proxies take over at about that size, so
/// sharper textures would not be seen.
const TEXTURE_SHARE: f64 = 0.75;
/// A group is too large on screen to draw whole. It is judged in `WINDOWS` crops, each `WINDOW_PX` wide at the size
/// where it takes over.
const WINDOWS: usize = 12;
const WINDOW_PX: f64 = 200.0;
const FEWEST_PLANT_TRIANGLES: usize = 8;
/// Plants may always have this share of a group's triangles, however few their own chains draw, since cards cannot be
/// as cheap as impostors.
const LEAST_PLANT_SHARE: f64 = 0.25;
/// A proxy is made again only if its budget falls under this share of its triangles.
const WORTH_REMAKING: f64 = 0.97;
/// When glass is painted, panes more opaque than this become solid and the others are left out.
const LEAST_SOLID_GLASS: f32 = 0.25;
/// Glass and water are kept unchanged, in their own draw calls, if they are over `MOST_PAINTED_GLASS` of the surface.
/// Keeping them is also tried if painting them gives over `MOST_ERROR_OF_PAINTED_GLASS` times the intended error.
const MOST_PAINTED_GLASS: f64 = 0.1;
const MOST_ERROR_OF_PAINTED_GLASS: f64 = 4.0;
/// Faces under the ground are removed only if the ground hides them from `GROUND_VIEWS` directions at `LOWEST_SLOPE`,
/// which is about the line of sight of a distant player.
const GROUND_VIEWS: usize = 12;
const LOWEST_SLOPE: f32 = 0.03;

pub struct Member<'a> {
    /// `fine` is the level that textures are baked from and the proxy is measured against. `coarse` gives the shape.
    pub fine: &'a Asset,
    pub coarse: &'a Asset,
    pub world_from_asset: DAffine3,
    pub radius: f64,
    pub is_plant: bool,
    /// The triangles that the member's own chain draws where the group takes over.
    pub triangles: usize,
}

pub struct GroupSource<'a> {
    pub members: Vec<Member<'a>>,
    /// The terrain under the group, whether or not it is a member.
    pub ground: Vec<(&'a Asset, DAffine3)>,
    pub bounds: Sphere,
    /// The caps of the target platform.
    pub caps: Caps,
    pub rough_plants: &'a RoughPlants,
}

#[derive(Clone, Copy, PartialEq)]
enum Glass {
    Painted,
    Kept,
}

pub struct GroupProxy {
    pub asset: Asset,
    /// The appearance error, measured against the members' fine levels.
    pub error: f64,
    pub left_out: usize,
}

impl<'a> GroupSource<'a> {
    fn ground(&self) -> Result<Option<Bvh>, Invalid> {
        let surface = assembled(self.ground.iter().copied(), NODE, self.bounds.center)?.rest_surface();
        Ok((!surface.faces.is_empty()).then(|| Bvh::new(surface)))
    }

    /// Joins `parts` into one mesh, without the faces that the ground hides from every player.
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
            // A point under a roof also has a surface above it, but can be seen from the side. Low rays tell the two
            // apart.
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
        let primitives =
            whole.posed(whole.rest_pose()).map(kept).filter(|primitive| !primitive.indices().is_empty()).collect();
        let mut builder = AssetBuilder::from(&whole);
        builder.meshes[0].primitives = primitives;
        builder.finish()
    }

    /// The members' fine levels above the ground, in one mesh: what the proxy replaces.
    pub fn reference(&self) -> Result<Asset, Invalid> {
        self.above_ground(
            self.members.iter().map(|member| (member.fine, member.world_from_asset)),
            self.ground()?.as_ref(),
        )
    }

    /// The centres of a sample of members, relative to the group's centre. Each member is weighted by its area on
    /// screen.
    fn window_centers(&self) -> Vec<Vec3> {
        let area = |member: &Member| member.radius.min(self.bounds.radius / 4.0).powi(2);
        let ends: Vec<_> = self
            .members
            .iter()
            .scan(0.0, |sum, member| {
                *sum += area(member);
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

    /// Whether plants cover more of the screen than the other members.
    fn is_forest(&self) -> bool {
        self.members.iter().map(|member| member.radius.powi(2) * if member.is_plant { 1.0 } else { -1.0 }).sum::<f64>()
            > 0.0
    }

    /// The triangle budgets of the solids and of the plants, so that a proxy for `error` draws no more than its
    /// members' chains would.
    fn most_triangles(&self, error: f64) -> [usize; 2] {
        let px_per_radius = SelectionSettings::size_at_error(error, self.bounds.radius) / self.bounds.radius;
        let plants = self.members.iter().filter(|member| member.is_plant);
        let cards = |plant: &Member| cloud_triangles(px_per_radius * plant.radius).min(plant.coarse.counts().triangles);
        let wanted: usize = plants.clone().map(cards).sum();
        let all: usize = self.members.iter().map(|member| member.triangles).sum();
        let of_plants: usize = plants.clone().map(|member| member.triangles).sum();
        let fewest = FEWEST_PLANT_TRIANGLES * plants.count();
        // In a forest, the solids have too few triangles to give any to the plants.
        if self.is_forest() {
            return [all - of_plants, wanted.max(fewest)];
        }
        let given = wanted.min(of_plants.max((all as f64 * LEAST_PLANT_SHARE) as usize));
        [all - given, given.max(fewest)]
    }

    /// Whether making the proxy again for `error` would save enough triangles.
    pub fn could_have_fewer(&self, made: &GroupProxy, error: f64) -> bool {
        (self.most_triangles(error).iter().sum::<usize>() as f64)
            < made.asset.counts().triangles as f64 * WORTH_REMAKING
    }

    /// Makes a proxy that aims at `error`. The result carries its measured error.
    pub fn proxy(&self, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
        let solids = self
            .members
            .iter()
            .filter(|member| !member.is_plant)
            .map(|member| (member.coarse, member.world_from_asset));
        let whole = assembled(solids, NODE, self.bounds.center)?;
        let glass_share = only(&whole, true)?.area() / whole.area();
        if glass_share > MOST_PAINTED_GLASS {
            return self.proxy_with(Glass::Kept, error, task);
        }
        let painted = self.proxy_with(Glass::Painted, error, task)?;
        if glass_share > 0.0 && painted.error > error * MOST_ERROR_OF_PAINTED_GLASS {
            let kept = self.proxy_with(Glass::Kept, error, task)?;
            // The extra draw call is worthwhile only if it halves the distance at which the proxy takes over.
            return Ok(if kept.error * 2.0 < painted.error { kept } else { painted });
        }
        Ok(painted)
    }

    fn proxy_with(&self, glass: Glass, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
        let Sphere { center, radius } = self.bounds;
        let ground = self.ground()?;
        let (seen, left_out): (Vec<_>, Vec<_>) =
            self.members.iter().partition(|member| 2.0 * member.radius >= SMALLEST_PER_ERROR * error);
        let (plants, solids): (Vec<_>, Vec<_>) = seen.into_iter().partition(|member| member.is_plant);
        let joined = |members: &[&Member<'a>], level: fn(&Member<'a>) -> &'a Asset| {
            self.above_ground(members.iter().map(|member| (level(member), member.world_from_asset)), ground.as_ref())
        };
        let options = SimplifyOptions { min_triangles: 0, ..BakeSettings::rigid_options(self.members[0].coarse) };
        let baker = BakerOptions::for_size(SelectionSettings::size_at_error(error, radius), options.feature_angle_deg);
        let [most_of_solids, most_of_plants] = self.most_triangles(error);
        let mut parts = Vec::new();
        let solid = |asset: &Asset| if glass == Glass::Kept { only(asset, false) } else { with_glass_painted(asset) };
        let mut most_of_solids = most_of_solids;
        if glass == Glass::Kept
            && let panes = only(&joined(&solids, |member| member.coarse)?, true)?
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
            let tolerance = error * TOLERANCE_PER_ERROR;
            let span = LadderSpan::new(tolerance / 2.0, tolerance / 2.0).down_to(most_of_solids, tolerance);
            let ladder = shape.ladder(span, &options, task)?;
            let point = |rung: &Rung| {
                let size_px = SelectionSettings::size_at_error(rung.tolerance / TOLERANCE_PER_ERROR, radius);
                Point { size_px, triangles: rung.triangles, ..Point::source(coarse.counts()) }
            };
            let planned = cheapest_at(&Vec::from_iter(ladder.rungs.iter().map(point)), baker.size_px);
            let budget = match planned {
                Some(point) if point.triangles > most_of_solids => Budget::by_count(most_of_solids),
                _ => Budget::by_tolerance(tolerance),
            };
            let mut reduced = shape.reduce_from(&ladder, budget, &options, task)?;
            if budget.tolerance.is_finite() && reduced.asset.counts().triangles > most_of_solids {
                reduced = shape.reduce_from(&ladder, Budget::by_count(most_of_solids), &options, task)?;
            }
            let fine = solid(&joined(&solids, |member| member.fine)?)?;
            let bvh = Bvh::new(fine.rest_surface());
            let original = OriginalMesh::new(&fine, &bvh, &MaterialSet::new(&fine), self.bounds);
            let baker = BakerOptions { size_px: baker.size_px * TEXTURE_SHARE, ..baker };
            let (mut variants, sharp_px) = rebake::bake((&original, &bvh), &shape, &reduced.asset, baker, task)?;
            parts.push((variants.swap_remove(0), sharp_px));
        }
        let baker = BakerOptions { has_normal_map: false, ..baker };
        let crowns = || plants.iter().map(|member| (member.fine, member.world_from_asset));
        let rough = RoughCopies::new(crowns(), |asset, scale| self.rough_plants.get(asset, error / scale, task))?;
        let grove = self.above_ground(rough.in_place_of(crowns()), ground.as_ref())?;
        if grove.area() > 0.0 {
            let subject = CloudSubject::Grove {
                crown_radius: plants.iter().map(|plant| plant.radius).sum::<f64>() / plants.len() as f64,
            };
            let cloud = CloudSource::new(&grove, &MaterialSet::new(&grove), self.bounds, ShapeKey::plain(), subject)?;
            let (mut variants, sharp_px, _) = rebake::bake_cards(&cloud, most_of_plants, &options, baker, task)?;
            parts.push((variants.swap_remove(0), sharp_px));
        }
        let sharp_px =
            parts.iter().map(|part| part.1).reduce(f64::min).ok_or_else(|| invalid!("nothing of it can be seen"))?;
        let asset = assembled(parts.iter().map(|part| (&part.0, DAffine3::IDENTITY)), NODE, center)?;
        let shipped = Shipping::default().asset(&asset, self.caps, Some(2.0 * radius), task);
        task.check()?;
        let asset = shipped.map_err(|cause| invalid!("{cause}"))?;

        let drawn =
            |asset: &Asset| (DrawMesh::new(asset, asset.rest_pose(), center), MaterialSet::new(asset).without_clay());
        let both = [drawn(&joined(&Vec::from_iter(&self.members), |member| member.fine)?), drawn(&asset)];
        let pair = both.each_ref().map(|(draw_mesh, materials)| Renderable { draw_mesh, materials });
        let window_radius = radius * (WINDOW_PX / baker.size_px).min(1.0);
        let centers = if window_radius < radius { self.window_centers() } else { vec![Vec3::ZERO] };
        let windows = Windows { centers: &centers, radius: window_radius };
        let likeness = Likeness::WithLowFlip {
            sharp_px: Some(sharp_px * TEXEL_SLACK * window_radius / radius),
            is_foliage: self.is_forest(),
        };
        let image_error = error_in_windows(pair, windows, likeness, task)?;
        let error = left_out.iter().map(|member| 2.0 * member.radius).fold(image_error, f64::max);
        Ok(GroupProxy { asset, error, left_out: left_out.len() })
    }
}

/// Keeps only the blended primitives of an asset, or only the others.
fn only(asset: &Asset, is_blended: bool) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for mesh in &mut builder.meshes {
        mesh.primitives.retain(|primitive| {
            primitive.material().is_some_and(|material| asset.resolved_materials()[material].is_blended()) == is_blended
        });
    }
    builder.remove_unused_materials();
    builder.finish()
}

/// Makes blended materials opaque or cut-out, since a few windows are not worth a draw call.
fn with_glass_painted(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    for (material, resolved) in
        builder.scene.materials.iter_mut().zip(asset.resolved_materials()).filter(|pair| pair.1.is_blended())
    {
        material.passthrough.take_extension("KHR_materials_transmission");
        let is_solid =
            resolved.base_color.w * resolved.glass_opacity() > LEAST_SOLID_GLASS && resolved.base_color_map.is_none();
        material.alpha = if is_solid { Alpha::Opaque } else { Alpha::Mask { cutoff: 0.5 } };
    }
    builder.finish()
}
