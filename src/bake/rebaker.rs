//! Makes rebaked levels, proxies and card clouds, to a count or to an error.

use std::sync::Arc;

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::invalid;
use lodscope_reduce::rebake::{self, BakerOptions, RebakeError, ShapeKey, Variant};
use lodscope_reduce::simplify::{Budget, LadderSpan, Quality};

use super::cache::{LevelKey, Recipe};
use super::cuts;
use super::level::{Goal, Level, Making, MissedTarget};
use super::plan::LARGEST_PX;
use super::source::Source;
use super::step::Step;
use crate::settings::{Cuts, ErrorMetric, Origin, SelectionSettings, Technique};

/// A try aims at `AIM` of the error target, and is accepted if its error is between `NEAR_ENOUGH` of the target and the
/// target.
const AIM: f64 = 0.85;
const NEAR_ENOUGH: f64 = 0.6;
const MOST_TRIES: usize = 4;
/// The typical ratio of a shape's reduction tolerance to the appearance error that results.
const TOLERANCE_PER_ERROR: f64 = 0.5;
/// The limits of the tolerance-to-error ratio in a search. Under the lower limit, the remaining error comes from the
/// texture.
const TOLERANCES_PER_ERROR: [f64; 2] = [0.2, 1.5];
/// A proxy's voxels for each pixel of its size on screen.
const VOXELS_PER_PX: f64 = 2.0;
/// Voxels added to every proxy's grid. A small grid costs next to nothing, and a slab thinner than a voxel loses its
/// edge.
const FEWEST_VOXELS: f64 = 32.0;
/// Grid widths for a triangle target, as multiples of its square root. Either may be better, so Final tries both.
/// Preview takes the first.
const GRIDS: [f64; 2] = [2.6, 4.0];
/// A level is assumed to be shown at no more than this many pixels times the square root of its triangles, however
/// close it lies to the source.
const MOST_PX_PER_ROOT: f64 = 5.0;
/// A variant with holes, cut-outs or a normal map costs more to draw. It is chosen only if its error is under this
/// share of the plainer one's.
const WORTH_HOLES: f64 = 0.9;
/// At `CLOUD_PX`, a card cloud has one triangle for each 2x2 pixel quad. The count grows with size to the power
/// `CLOUD_TRIANGLES_PER_SIZE`.
const CLOUD_PX: f64 = 32.0;
const CLOUD_TRIANGLES: f64 = CLOUD_PX * CLOUD_PX / 4.0;
const CLOUD_TRIANGLES_PER_SIZE: f64 = 1.3;

pub(super) fn cloud_triangles(size_px: f64) -> usize {
    (CLOUD_TRIANGLES * (size_px / CLOUD_PX).powf(CLOUD_TRIANGLES_PER_SIZE)).round() as usize
}

#[derive(Clone, Copy)]
pub(super) struct Rebaker<'a> {
    pub source: &'a Source,
    pub step: &'a Step,
    pub quality: Quality,
    pub task: &'a Task,
}

impl Rebaker<'_> {
    pub(super) fn level(&self) -> Result<Arc<Level>, RebakeError> {
        match self.step.goal {
            Goal::Triangles(count) => self.by_count(count),
            Goal::Error(error, _) => self.by_error(error),
            Goal::Planned { triangles, aimed_px, .. } => self.cached(self.planned(triangles, aimed_px)),
        }
    }

    /// The step's level, if it is planned and already in the cache.
    pub(super) fn known(&self) -> Option<Arc<Level>> {
        let Goal::Planned { triangles, aimed_px, .. } = self.step.goal else { return None };
        self.source.cache.get(&LevelKey::Rebaked(self.planned(triangles, aimed_px).into()))
    }

    fn planned(&self, triangles: Option<usize>, size_px: f64) -> Recipe {
        let error = SelectionSettings::error_at_size(size_px, self.source.bounds.radius);
        self.for_size(triangles.map_or_else(|| self.budget(error, TOLERANCE_PER_ERROR), Budget::by_count), size_px)
    }

    fn by_count(&self, triangles: usize) -> Result<Arc<Level>, RebakeError> {
        let is_proxy = self.step.technique == Technique::Proxy;
        let grids = GRIDS.map(|share| is_proxy.then(|| ((triangles as f64).sqrt() * share).max(FEWEST_VOXELS) as u32));
        let mut grids = grids[..if self.quality == Quality::Final { GRIDS.len() } else { 1 }].to_vec();
        grids.dedup();
        let level = |grid| self.cached(self.recipe(Budget::by_count(triangles), grid, None));
        self.best(grids.into_iter().map(level).collect::<Result<_, _>>()?, 1.0)
    }

    /// The budget at which a shape's reduction should stop to give about `error`.
    fn budget(&self, error: f64, tolerance_per_error: f64) -> Budget {
        let loosened = error * tolerance_per_error / TOLERANCE_PER_ERROR;
        match (self.step.technique, self.quality) {
            (Technique::Cards, _) => {
                Budget::by_count(cloud_triangles(SelectionSettings::size_at_error(loosened, self.source.bounds.radius)))
            }
            (_, Quality::Final) => Budget::by_tolerance(error * tolerance_per_error * AIM),
            // Preview cannot stop at a tolerance, so it uses the count estimated from the bare shape.
            (_, Quality::Preview) => Budget::by_count(self.source.triangles_for(loosened)),
        }
    }

    /// Searches for a level within the error target. Each try is measured, and corrects the next.
    fn by_error(&self, wanted: f64) -> Result<Arc<Level>, RebakeError> {
        // Each try's level, error and tolerance.
        let mut tries = Vec::<(Arc<Level>, f64, f64)>::new();
        let mut tolerance_per_error = TOLERANCE_PER_ERROR;
        for _ in 0..MOST_TRIES {
            // If the shape needs a tighter tolerance than usual, its voxels and texels are too coarse as well.
            let is_cards = self.step.technique == Technique::Cards;
            let fineness = if is_cards { 1.0 } else { (tolerance_per_error / TOLERANCE_PER_ERROR).min(1.0).powf(0.6) };
            let size_px = SelectionSettings::size_at_error(wanted * fineness, self.source.bounds.radius);
            let level = self.cached(self.for_size(self.budget(wanted, tolerance_per_error), size_px))?;
            let (error, tolerance) = (self.error_of(&level)?, wanted * AIM * tolerance_per_error);
            let is_at_floor = level.counts.triangles <= self.step.options.min_triangles + 2;
            let next = match tries.iter().rfind(|attempt| (attempt.1 > wanted) != (error > wanted)) {
                Some((_, other_error, other_tolerance)) => {
                    let along = (wanted * AIM / error).ln() / (other_error / error).ln();
                    tolerance * (other_tolerance / tolerance).powf(along.clamp(0.15, 0.85)) / (wanted * AIM)
                }
                None => tolerance / error,
            };
            tolerance_per_error = next.clamp(TOLERANCES_PER_ERROR[0], TOLERANCES_PER_ERROR[1]);
            tries.push((level, error, tolerance));
            if error <= wanted && (error >= wanted * NEAR_ENOUGH || is_at_floor) {
                break;
            }
        }
        let within = tries.into_iter().filter(|attempt| attempt.1 <= wanted).map(|attempt| attempt.0);
        Ok(within
            .min_by_key(|level| level.counts.triangles)
            .ok_or_else(|| invalid!("no such level stays within its error"))?)
    }

    fn error_of(&self, level: &Level) -> Result<f64, Cancelled> {
        self.source.selection_error(level, ErrorMetric::Worst, self.task)
    }

    /// Picks the first level, unless a later one has under `share` of the best error so far.
    fn best(&self, levels: Vec<Arc<Level>>, share: f64) -> Result<Arc<Level>, RebakeError> {
        let mut levels = levels.into_iter();
        let mut best = levels.next().ok_or_else(|| invalid!("it has no surface to bake onto"))?;
        for other in levels {
            if self.error_of(&other)? < self.error_of(&best)? * share {
                best = other;
            }
        }
        Ok(best)
    }

    fn for_size(&self, budget: Budget, size_px: f64) -> Recipe {
        let grid =
            (self.step.technique == Technique::Proxy).then_some((size_px * VOXELS_PER_PX + FEWEST_VOXELS) as u32);
        self.recipe(budget, grid, Some(size_px))
    }

    fn recipe(&self, budget: Budget, grid: Option<u32>, size_px: Option<f64>) -> Recipe {
        let Step { technique, maps, has_one_draw, options, cuts, .. } = self.step.clone();
        let cuts = Cuts { merge_parts: cuts.merge_parts || technique != Technique::Rebake, ..cuts };
        Recipe { technique, quality: self.quality, options, cuts, grid, budget, size_px, maps, has_one_draw }
    }

    fn cached(&self, recipe: Recipe) -> Result<Arc<Level>, RebakeError> {
        self.source.cache.get_or_make(LevelKey::Rebaked(recipe.clone().into()), || self.make(&recipe))
    }

    fn make(&self, recipe: &Recipe) -> Result<Arc<Level>, RebakeError> {
        let Self { source, task, .. } = *self;
        let Recipe { technique, quality, ref options, ref cuts, grid, budget, size_px, maps, has_one_draw } = *recipe;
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
            last_uv_set: source
                .lightmap()
                .filter(|_| technique == Technique::Rebake)
                .map_or(0, |lightmap| lightmap.last_set),
        };
        let baker = |by_count_px: f64| BakerOptions {
            texture_px: maps.width_px,
            most_texture_px: maps.most_px,
            adds_occlusion: maps.adds_occlusion,
            has_normal_map: !cuts.drop_normal_maps,
            has_one_draw,
            quality,
            ..BakerOptions::for_size(size_px.unwrap_or(by_count_px), options.feature_angle_deg)
        };
        let (variants, held_by) = if technique == Technique::Cards {
            let triangles = triangles.max(options.min_triangles);
            let by_count_px = CLOUD_PX * (triangles as f64 / CLOUD_TRIANGLES).powf(CLOUD_TRIANGLES_PER_SIZE.recip());
            rebake::bake_cards(&*source.cloud(&key)?, triangles, options, baker(by_count_px), task)?
        } else {
            let shape = source.shape(key, triangles, task)?;
            // A proxy's shell belongs to one grid, and so to one level: recording a ladder for it would not pay.
            let reduction = if quality == Quality::Final && grid.is_none() && size_px.is_some() {
                let finest = SelectionSettings::error_at_size(LARGEST_PX, source.bounds.radius) * TOLERANCE_PER_ERROR;
                shape.reduce_from(
                    &*shape.ladder(LadderSpan::new(finest, finest), options, task)?,
                    budget,
                    options,
                    task,
                )?
            } else {
                shape.reduce(quality, budget, options, task)?
            };
            let by_tolerance =
                reduction.tolerance.map(|tolerance| SelectionSettings::size_at_error(tolerance, source.bounds.radius));
            let baker = baker(by_tolerance.unwrap_or(f64::INFINITY).min(MOST_PX_PER_ROOT * (triangles as f64).sqrt()));
            (rebake::bake((source.original(), &source.bvh), &shape, &reduction.asset, baker, task)?, reduction.held_by)
        };
        let origin = match technique {
            Technique::Proxy => Origin::Proxy,
            Technique::Cards => Origin::Cards,
            _ => Origin::Rebaked,
        };
        let level = |Variant { asset, sharp_px }| {
            let asset = cuts::apply_to_rig(cuts, &rebake::with_shader_data(&asset, source.asset(), &source.bvh)?)?;
            let materials = source.baked_materials(&asset);
            // Decode the textures now, so that the window does not stall on them.
            materials.decode_all();
            let has_maps = asset.texture_bytes(Some(source.asset())) > 0;
            let made = Making {
                quality: Some(quality),
                missed: MissedTarget::new(asset.counts().triangles, triangles, held_by.filter(|_| size_px.is_none())),
                sharp_px: Some(if has_maps { sharp_px } else { f64::INFINITY }),
                has_new_occlusion: maps.adds_occlusion,
                ..origin.into()
            };
            Ok(Arc::new(Level::new(asset, materials.into(), made, options.occluders.clone()).with_cuts(cuts.clone())))
        };
        self.best(variants.into_iter().map(level).collect::<Result<_, RebakeError>>()?, WORTH_HOLES)
    }
}
