//! Makes a group's proxy, and measures it against the objects that it replaces.

use glam::{DAffine3, Vec3};
use lodscope_asset::Asset;
use lodscope_asset::assembly::{assembled, placed};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, invalid};
use lodscope_base::geometry::{Bvh, Sphere};
use lodscope_measure::{Likeness, Renderable, Windows, error_in_windows};
use lodscope_reduce::rebake::{
    self, BakerOptions, CloudSource, CloudSubject, OriginalMesh, RebakeError, Shape, ShapeKey, Variant,
};
use lodscope_reduce::simplify::{Budget, LadderSpan, Rung, SimplifyOptions};

use super::copies::{RoughCopies, rough_solid};
use super::glass::{Glass, only, with_glass_painted};
use super::source::{GroupSource, Member, NODE};
use crate::plan::{Point, cheapest_at};
use crate::settings::{BakeSettings, SelectionSettings};
use crate::shipping::Shipping;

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
/// Glass and water are kept unchanged, in their own draw calls, if they are over `MOST_PAINTED_GLASS` of the surface.
/// Keeping them is also tried if painting them gives over `MOST_ERROR_OF_PAINTED_GLASS` times the intended error.
const MOST_PAINTED_GLASS: f64 = 0.1;
const MOST_ERROR_OF_PAINTED_GLASS: f64 = 4.0;

pub struct GroupProxy {
    pub asset: Asset,
    /// The appearance error, measured against the members' fine levels.
    pub error: f64,
    pub left_out: usize,
}

/// Makes a proxy that aims at `error`. The result carries its measured error.
pub fn proxy(group: &GroupSource, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
    let solids =
        group.members.iter().filter(|member| !member.is_plant).map(|member| (member.coarse, member.world_from_asset));
    let whole = assembled(solids, NODE, group.bounds.center)?;
    let glass_share = only(&whole, true)?.area() / whole.area();
    if glass_share > MOST_PAINTED_GLASS {
        return proxy_with(group, Glass::Kept, error, task);
    }
    let painted = proxy_with(group, Glass::Painted, error, task)?;
    if glass_share > 0.0 && painted.error > error * MOST_ERROR_OF_PAINTED_GLASS {
        let kept = proxy_with(group, Glass::Kept, error, task)?;
        // The extra draw call is worthwhile only if it halves the distance at which the proxy takes over.
        return Ok(if kept.error * 2.0 < painted.error { kept } else { painted });
    }
    Ok(painted)
}

fn proxy_with(group: &GroupSource, glass: Glass, error: f64, task: &Task) -> Result<GroupProxy, RebakeError> {
    let Sphere { center, radius } = group.bounds;
    let (seen, left_out): (Vec<_>, Vec<_>) =
        group.members.iter().partition(|member| 2.0 * member.radius >= SMALLEST_PER_ERROR * error);
    let (plants, solids): (Vec<_>, Vec<_>) = seen.into_iter().partition(|member| member.is_plant);
    let options = SimplifyOptions { min_triangles: 0, ..BakeSettings::rigid_options(group.members[0].coarse) };
    let baker = BakerOptions::for_size(SelectionSettings::size_at_error(error, radius), options.feature_angle_deg);
    let maker = ProxyMaker { group, ground: group.ground()?, error, options, baker, task };
    let [mut most_of_solids, most_of_plants] = group.most_triangles(error);
    let mut parts = Vec::new();
    if glass == Glass::Kept
        && let panes = only(&maker.joined(&solids, |member| member.coarse)?, true)?
        && panes.area() > 0.0
    {
        most_of_solids = most_of_solids.saturating_sub(panes.counts().triangles).max(most_of_solids / 2);
        parts.push(Variant { asset: panes, sharp_px: f64::INFINITY });
    }
    parts.extend(maker.solids(&solids, glass, most_of_solids)?);
    parts.extend(maker.plants(&plants, most_of_plants)?);
    let sharp_px = parts.iter().map(|part| part.sharp_px).reduce(f64::min);
    let sharp_px = sharp_px.ok_or_else(|| invalid!("nothing of it can be seen"))?;
    let asset = assembled(parts.iter().map(|part| (&part.asset, DAffine3::IDENTITY)), NODE, center)?;
    let shipped = Shipping::default().asset(&asset, group.caps, Some(2.0 * radius), task);
    task.check()?;
    let asset = shipped.map_err(|cause| invalid!("{cause}"))?;
    let image_error = maker.image_error(&asset, sharp_px)?;
    let error = left_out.iter().map(|member| 2.0 * member.radius).fold(image_error, f64::max);
    Ok(GroupProxy { asset, error, left_out: left_out.len() })
}

/// The stages of one proxy. Each joins many objects into large meshes, which are freed before the next begins.
struct ProxyMaker<'a> {
    group: &'a GroupSource<'a>,
    ground: Option<Bvh>,
    /// The error that the proxy aims at.
    error: f64,
    options: SimplifyOptions,
    baker: BakerOptions,
    task: &'a Task,
}

impl<'a> ProxyMaker<'a> {
    fn joined(&self, members: &[&Member<'a>], level: fn(&Member<'a>) -> &'a Asset) -> Result<Asset, Invalid> {
        let parts = members.iter().map(|member| (level(member), member.world_from_asset));
        self.group.above_ground(parts, self.ground.as_ref())
    }

    /// The solids as one rebaked mesh of up to `most` triangles. None if they have no surface.
    fn solids(&self, solids: &[&Member<'a>], glass: Glass, most: usize) -> Result<Option<Variant>, RebakeError> {
        let Self { group, error, ref options, baker, task, .. } = *self;
        let (radius, tolerance) = (group.bounds.radius, error * TOLERANCE_PER_ERROR);
        let solid = |asset: &Asset| if glass == Glass::Kept { only(asset, false) } else { with_glass_painted(asset) };
        let shapes = || solids.iter().map(|member| (member.coarse, member.world_from_asset));
        let rough =
            RoughCopies::new(shapes(), |asset, scale| rough_solid(&solid(asset)?, tolerance / scale, task).map(Some))?;
        let coarse = solid(&group.above_ground(rough.in_place_of(shapes()), self.ground.as_ref())?)?;
        if coarse.area() == 0.0 {
            return Ok(None);
        }
        let shape = Shape::new(&coarse, &MaterialSet::default(), radius, ShapeKey::plain())?;
        let span = LadderSpan::new(tolerance / 2.0, tolerance / 2.0).down_to(most, tolerance);
        let ladder = shape.ladder(span, options, task)?;
        let point = |rung: &Rung| {
            let size_px = SelectionSettings::size_at_error(rung.tolerance / TOLERANCE_PER_ERROR, radius);
            Point { size_px, triangles: rung.triangles, ..Point::source(coarse.counts()) }
        };
        let budget = match cheapest_at(&Vec::from_iter(ladder.rungs.iter().map(point)), baker.size_px) {
            Some(point) if point.triangles > most => Budget::by_count(most),
            _ => Budget::by_tolerance(tolerance),
        };
        let mut reduced = shape.reduce_from(&ladder, budget, options, task)?;
        if budget.tolerance.is_finite() && reduced.asset.counts().triangles > most {
            reduced = shape.reduce_from(&ladder, Budget::by_count(most), options, task)?;
        }
        let fine = solid(&self.joined(solids, |member| member.fine)?)?;
        let bvh = Bvh::new(fine.rest_surface());
        let original = OriginalMesh::new(&fine, &bvh, &MaterialSet::new(&fine), group.bounds);
        // The objects' textures are read for the group's whole size. An object of a few pixels is in its last mipmaps,
        // where one more would mix all its colours, and leave a town of red roofs pale.
        let source_sharpness = TEXTURE_SHARE.recip();
        let baker = BakerOptions { size_px: baker.size_px * TEXTURE_SHARE, source_sharpness, ..baker };
        Ok(rebake::bake((&original, &bvh), &shape, &reduced.asset, baker, task)?.into_iter().next())
    }

    /// The plants as one cloud of up to `most` triangles. None if they have no surface.
    fn plants(&self, plants: &[&Member<'a>], most: usize) -> Result<Option<Variant>, RebakeError> {
        let Self { group, error, ref options, task, .. } = *self;
        let crowns = || plants.iter().map(|member| (member.fine, member.world_from_asset));
        let rough = RoughCopies::new(crowns(), |asset, scale| group.rough_plants.get(asset, error / scale, task))?;
        let grove = group.above_ground(rough.in_place_of(crowns()), self.ground.as_ref())?;
        if grove.area() == 0.0 {
            return Ok(None);
        }
        let crown_radius = plants.iter().map(|plant| plant.radius).sum::<f64>() / plants.len() as f64;
        let subject = CloudSubject::Grove { crown_radius };
        let cloud = CloudSource::new(&grove, &MaterialSet::new(&grove), group.bounds, ShapeKey::plain(), subject)?;
        let baker = BakerOptions { has_normal_map: false, ..self.baker };
        // The last variant has cut-outs only if the crowns are so large on screen that their leaves can be made out.
        Ok(rebake::bake_cards(&cloud, most, options, baker, task)?.0.pop())
    }

    /// A proxy's appearance error against the members' fine levels.
    fn image_error(&self, proxy: &Asset, sharp_px: f64) -> Result<f64, RebakeError> {
        let Self { group, baker, task, .. } = *self;
        let Sphere { center, radius } = group.bounds;
        let drawn =
            |asset: &Asset| (DrawMesh::new(asset, asset.rest_pose(), center), MaterialSet::new(asset).without_clay());
        let parts = group.members.iter().map(|member| (member.fine, member.world_from_asset));
        // The objects have up to millions of triangles, so they are not joined first unless some may be buried.
        let reference = match &self.ground {
            Some(ground) => drawn(&group.above_ground(parts, Some(ground))?),
            None => drawn(&placed(parts, NODE)?),
        };
        let both = [reference, drawn(proxy)];
        let pair = both.each_ref().map(|(draw_mesh, materials)| Renderable { draw_mesh, materials });
        let window_radius = radius * (WINDOW_PX / baker.size_px).min(1.0);
        let centers = if window_radius < radius { group.window_centers(WINDOWS) } else { vec![Vec3::ZERO] };
        let windows = Windows { centers: &centers, radius: window_radius };
        let likeness = Likeness::WithLowFlip {
            sharp_px: Some(sharp_px * TEXEL_SLACK * window_radius / radius),
            is_foliage: group.is_forest(),
        };
        Ok(error_in_windows(pair, windows, likeness, task)?)
    }
}
