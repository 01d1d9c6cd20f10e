//! Makes rebaked levels, proxies and card clouds, to a count or to an error.

use std::cmp::Ordering;
use std::sync::Arc;

use lodscope_asset::Asset;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::invalid;
use lodscope_reduce::rebake::{self, BakerOptions, RebakeError, ShapeKey};
use lodscope_reduce::simplify::{Budget, Quality, SimplifyOptions};

use super::cache::{LevelKey, Recipe};
use super::cuts;
use super::level::{BakeMethod, Goal, Level, Provenance};
use super::source::Source;
use crate::settings::{Cuts, ErrorMetric, SelectionSettings};

/// A level's triangles go with about this power of its error, negated. What a baked level lacks is dearer to make up.
const COUNT_PER_ERROR: f64 = 0.8;
const COUNT_PER_BAKED_ERROR: f64 = 2.0;
/// A try is aimed at this share of the error, and is taken if it is within the error and over the other share.
const AIM: f64 = 0.85;
const NEAR_ENOUGH: f64 = 0.6;
/// A level for a size on screen is selected by the error that it has, so it may have this many times the one that was
/// wanted. Its triangles then count for the other times more.
const NEAR_MISS: f64 = 1.2;
const NEAR_MISS_COST: f64 = 1.7;
/// A finer try that keeps this share of the error shows that triangles are not what it lacks.
const STALLED: f64 = 0.85;
/// A level this small is one of very many on screen.
pub(super) const SPECK_PX: f64 = 40.0;
/// About the tolerance that a shape is reduced to, as a share of the appearance error that it then has.
pub(super) const TOLERANCE_PER_ERROR: f64 = 0.5;
/// That share is kept within these. Under the first, what is left of the error is the texture's.
const TOLERANCES_PER_ERROR: [f64; 2] = [0.2, 1.5];
/// A proxy's voxels for each pixel of its size on screen.
const VOXELS_PER_PX: f64 = 1.1;
/// It gets these besides. A small grid costs next to nothing, and a slab that is thinner than a voxel loses its edge.
const FEWEST_VOXELS: f64 = 32.0;
/// For a count: grids, as multiples of its root. Either may be the better, so Final tries both. Preview takes the first.
const GRIDS: [f64; 2] = [2.6, 4.0];
/// However close it lies to its source, a level is not taken to be shown larger than this many times that root.
const MOST_PX_PER_ROOT: f64 = 5.0;
/// A level with holes, or cards with a normal map, is dearer to draw, and is taken only if it has this share of the error or less.
const WORTH_HOLES: f64 = 0.9;
/// A card cloud starts from so many triangles at so many pixels, and goes with this power of its size. That of a speck
/// gets no more.
const CLOUD_TRIANGLES: f64 = 296.0;
const CLOUD_PX: f64 = 32.0;
const CLOUD_TRIANGLES_PER_SIZE: f64 = 1.3;

pub(super) fn cloud_triangles(size_px: f64) -> usize {
    (CLOUD_TRIANGLES * (size_px / CLOUD_PX).powf(CLOUD_TRIANGLES_PER_SIZE)).round() as usize
}

#[derive(Clone, Copy)]
pub(super) struct Rebaker<'a> {
    pub source: &'a Source,
    pub options: &'a SimplifyOptions,
    pub cuts: &'a Cuts,
    pub texture_px: Option<u32>,
    /// The most draw calls that its levels are to have.
    pub most_draws: usize,
    pub method: BakeMethod,
    pub quality: Quality,
    pub task: &'a Task,
}

/// A level, with the error that it is selected by.
#[derive(Clone)]
pub(super) struct Candidate {
    pub level: Arc<Level>,
    pub error: f64,
}

/// A try at an error, with the tolerance that its shape was reduced to.
pub(super) type Attempt = (Candidate, f64);

impl Candidate {
    /// About the triangles that the same technique needs for another error.
    pub(super) fn triangles_for(&self, error: f64) -> f64 {
        let power = if self.level.is_rebaked() && self.error > error { COUNT_PER_BAKED_ERROR } else { COUNT_PER_ERROR };
        self.level.counts.triangles as f64 * (self.error / error).clamp(0.15, 50.0).powf(power)
    }
}

impl Rebaker<'_> {
    fn is_proxy(&self) -> bool {
        self.method == BakeMethod::Proxy
    }

    /// A quick guess at what an error takes.
    pub(super) fn likely_triangles(&self, error: f64) -> usize {
        let size_px = SelectionSettings::size_at_error(error, self.source.bounds.radius);
        match self.method {
            BakeMethod::Cards => cloud_triangles(size_px),
            _ => self.source.triangles_for(error),
        }
    }

    pub(super) fn by_count(&self, triangles: usize) -> Result<Arc<Level>, RebakeError> {
        let grids =
            GRIDS.map(|share| self.is_proxy().then(|| ((triangles as f64).sqrt() * share).max(FEWEST_VOXELS) as u32));
        let mut grids = grids[..if self.quality == Quality::Final { GRIDS.len() } else { 1 }].to_vec();
        grids.dedup();
        self.best(
            grids
                .into_iter()
                .map(|grid| self.level(Budget::by_count(triangles), grid, None))
                .collect::<Result<_, _>>()?,
            1.0,
        )
    }

    /// For the size on screen at which an error is just unseen. It is not measured.
    pub(super) fn for_error(&self, error: f64, tolerance_per_error: f64) -> Result<Arc<Level>, RebakeError> {
        let looseness = tolerance_per_error / TOLERANCE_PER_ERROR;
        let size_at = |error| SelectionSettings::size_at_error(error, self.source.bounds.radius);
        let budget = match (self.method, self.quality) {
            (BakeMethod::Cards, _) => {
                let least_looseness = if size_at(error) <= SPECK_PX { 1.0 } else { 0.0 };
                Budget::by_count(self.likely_triangles(error * looseness.max(least_looseness)))
            }
            (_, Quality::Final) => Budget::by_tolerance(error * tolerance_per_error * AIM),
            // It cannot stop at a tolerance, and goes by the count that the bare shape suggests for it.
            (_, Quality::Preview) => Budget::by_count(self.likely_triangles(error * looseness)),
        };
        // Where a shape must be closer than usual, its voxels and texels are too coarse as well.
        let size_px =
            size_at(if self.method == BakeMethod::Cards { error } else { error * looseness.min(1.0).powf(0.6) });
        let grid = self.is_proxy().then_some((size_px * VOXELS_PER_PX + FEWEST_VOXELS) as u32);
        self.level(budget, grid, Some(size_px))
    }

    pub(super) fn attempt(&self, error: f64, tolerance_per_error: f64) -> Result<Attempt, RebakeError> {
        let tolerance_per_error = tolerance_per_error.clamp(TOLERANCES_PER_ERROR[0], TOLERANCES_PER_ERROR[1]);
        Ok((self.measured(self.for_error(error, tolerance_per_error)?)?, error * AIM * tolerance_per_error))
    }

    pub(super) fn measured(&self, level: Arc<Level>) -> Result<Candidate, Cancelled> {
        let Self { source, task, .. } = *self;
        // Distances cost more than pictures, and count only where they are posed.
        let error = if source.has_poses() {
            source.measure(&level, task)?.error(level.metric(ErrorMetric::Worst))
        } else {
            source.pictured_error(&level, task)?.max(source.uv_slide(&level))
        };
        Ok(Candidate { level, error })
    }

    /// Goes on from a first try. If none is within the error, gives the closest.
    pub(super) fn corrected(&self, first: Attempt, goal: Goal) -> Result<Attempt, RebakeError> {
        let Some(wanted) = goal.error() else { return Ok(first) };
        let mut tries = vec![first];
        let is_speck = SelectionSettings::size_at_error(wanted, self.source.bounds.radius) <= SPECK_PX;
        let may_miss = matches!(goal, Goal::Screen(..)) && !is_speck;
        for _ in 0..if may_miss { 2 } else { 3 } {
            let (last, tolerance) = &tries[tries.len() - 1];
            let is_at_floor = last.level.counts.triangles <= self.options.min_triangles + 2;
            let has_stalled = may_miss
                && matches!(&tries[..], [.., (before, _), _] if last.error > wanted.max(before.error * STALLED) && before.error > wanted);
            if has_stalled || (last.error <= wanted && (last.error >= wanted * NEAR_ENOUGH || is_at_floor)) {
                break;
            }
            let tolerance_per_error = match tries.iter().rfind(|own| (own.0.error > wanted) != (last.error > wanted)) {
                Some((other, other_tolerance)) => {
                    let along = (wanted * AIM / last.error).ln() / (other.error / last.error).ln();
                    tolerance * (other_tolerance / tolerance).powf(along.clamp(0.15, 0.85)) / (wanted * AIM)
                }
                None => tolerance / last.error,
            };
            tries.push(self.attempt(wanted, tolerance_per_error)?);
        }
        let rank = |(own, _): &Attempt| {
            let triangles = own.level.counts.triangles as f64;
            match own.error / wanted {
                ..=1.0 => (1.0, triangles),
                share if may_miss && share <= NEAR_MISS => (1.0, triangles * NEAR_MISS_COST),
                share => (share, triangles),
            }
        };
        Ok(tries
            .into_iter()
            .min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(Ordering::Equal))
            .expect("there is a first"))
    }

    /// The first, unless another has under `share` of its error.
    fn best(&self, levels: Vec<Arc<Level>>, share: f64) -> Result<Arc<Level>, RebakeError> {
        let mut levels = levels.into_iter();
        let mut best = levels.next().ok_or_else(|| invalid!("it has no surface to bake onto"))?;
        for other in levels {
            if self.measured(other.clone())?.error < self.measured(best.clone())?.error * share {
                best = other;
            }
        }
        Ok(best)
    }

    fn level(&self, budget: Budget, grid: Option<u32>, size_px: Option<f64>) -> Result<Arc<Level>, RebakeError> {
        let Self { method, quality, texture_px, .. } = *self;
        let cuts = Cuts { merge_parts: self.cuts.merge_parts || method != BakeMethod::Rebake, ..self.cuts.clone() };
        let has_one_draw = method == BakeMethod::Cards && self.most_draws <= 1 + self.options.kept_materials.len();
        let options = self.options.clone();
        let recipe = Recipe { method, quality, options, cuts, grid, budget, size_px, texture_px, has_one_draw };
        self.source.cache.get_or_make(LevelKey::Rebaked(recipe.clone().into()), || self.make(&recipe))
    }

    fn make(&self, recipe: &Recipe) -> Result<Arc<Level>, RebakeError> {
        let Self { source, task, .. } = *self;
        let Recipe { method, quality, ref options, ref cuts, grid, budget, size_px, texture_px, has_one_draw } =
            *recipe;
        let triangles = if budget.tolerance.is_finite() {
            source.triangles_for(budget.tolerance / TOLERANCE_PER_ERROR)
        } else {
            budget.triangles
        };
        let key = ShapeKey {
            merges: cuts.merge_parts,
            grid,
            nodes: options.nodes.clone(),
            occluders: options.occluders.clone(),
            kept_materials: options.kept_materials.clone(),
            last_uv_set: source.lightmap().filter(|_| method == BakeMethod::Rebake).map_or(0, |own| own.last_set),
        };
        let baker = |by_count_px: f64| BakerOptions {
            size_px: size_px.unwrap_or(by_count_px),
            texture_px,
            has_normal_map: !cuts.drop_normal_maps,
            has_one_draw,
            feature_angle_deg: options.feature_angle_deg,
            quality,
        };
        let (ways, sharp_px, held_by) = if method == BakeMethod::Cards {
            let triangles = triangles.max(options.min_triangles);
            let by_count_px = CLOUD_PX * (triangles as f64 / CLOUD_TRIANGLES).powf(CLOUD_TRIANGLES_PER_SIZE.recip());
            source.cloud(&key)?.bake(triangles, options, baker(by_count_px), task)?
        } else {
            let shape = source.shape(key, triangles, task)?;
            let reduction = shape.reduce(quality, budget, options, task)?;
            let by_tolerance =
                reduction.tolerance.map(|own| SelectionSettings::size_at_error(own, source.bounds.radius));
            let baker = baker(by_tolerance.unwrap_or(f64::INFINITY).min(MOST_PX_PER_ROOT * (triangles as f64).sqrt()));
            let (ways, sharp_px) =
                rebake::bake((source.original(), &source.bvh), &shape, &reduction.asset, baker, task)?;
            (ways, sharp_px, reduction.held_by)
        };
        let held = held_by.filter(|_| size_px.is_none()).map(|held_by| (triangles, held_by));
        let level = |asset: Asset| {
            let asset = cuts::apply_to_rig(cuts, &rebake::with_shader_data(&asset, source.asset(), &source.bvh)?)?;
            let materials = source.baked_materials(&asset);
            // So that the window need not.
            materials.decode_all();
            let sharp_px = (asset.texture_bytes(Some(source.asset())) > 0).then_some(sharp_px);
            let made = Provenance::Rebaked { method, quality, held, sharp_px };
            Ok(Arc::new(Level::new(asset, materials.into(), made, options.occluders.clone()).with_cuts(cuts.clone())))
        };
        self.best(ways.into_iter().map(level).collect::<Result<_, RebakeError>>()?, WORTH_HOLES)
    }
}
