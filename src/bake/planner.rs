//! Makes the levels that have targets, one after another, and chooses the technique of each where that is `auto`.

use std::sync::Arc;

use lodscope_asset::Counts;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::error::invalid;
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::rebake::RebakeError;
use lodscope_reduce::simplify::{Quality, Simplifier, SimplifyOptions};

use super::cache::LevelKey;
use super::cuts::cut;
use super::level::{BakeMethod, Goal, Level, saves_enough};
use super::rebaker::{Attempt, Candidate, Rebaker, SPECK_PX, TOLERANCE_PER_ERROR};
use super::reducer::Reducer;
use super::source::Source;
use crate::settings::{BakeSettings, Cuts, SelectionSettings, Technique};

/// Costs are counted in triangles. A texture is paid for once, and a triangle by every instance in every frame.
const TRIANGLES_PER_DRAW_CALL: f64 = 250.0;
const TEXTURE_BYTES_PER_TRIANGLE: f64 = 4096.0;
/// The draw calls of a speck, or of one of a crowd, count for so many times more.
const SPECK_DRAW_CALL_WEIGHT: f64 = 4.0;
/// `auto` merges parts and bakes materials only in levels that are shown no larger than this. Nearer, few objects are on
/// screen to save draw calls on, and the textures would be large.
pub(super) const MOST_REBAKED_PX: f64 = 260.0;
/// Above this size baking pays only where seams hold a reduced level to so many times the triangles of its bare shape.
/// Preview measures nothing, and does not try it there.
pub(super) const MOST_USUALLY_REBAKED_PX: f64 = 130.0;
const HELD_BY_SEAMS: usize = 3;
/// `auto` bakes no texture that is wider than about this.
const MOST_TEXTURE_PX: f64 = 720.0;
/// A rebaked level that is off its size on screen by more than this factor leaves that size to a reduced one.
const MOST_MISS: f64 = 1.25;
/// A proxy has no inner layers to overdraw, so a rebake must cost under this share of one to be chosen.
const WORTH_REBAKE: f64 = 0.85;
/// Cards keep a plant's outline with no leaf grown, so they are chosen unless a mesh costs under this share of them.
const WORTH_LEAF_MESH: f64 = 0.6;
/// A technique is not tried if it is expected to need so many times the fewest triangles that any could.
const HOPELESS: usize = 8;
/// A first try that is off by this many times that is not worth the time to correct, unless it is a speck.
const MOST_CORRECTION: f64 = 1.3;

/// One entry of `bake.levels`.
pub(super) struct Step<'a> {
    /// With its overrides.
    pub settings: &'a BakeSettings,
    pub options: &'a SimplifyOptions,
    pub cuts: &'a Cuts,
    pub goal: Goal,
    /// Whether `auto` may merge its parts, and whether it may bake its materials.
    pub may_merge: bool,
    pub may_rebake: bool,
    /// Of the level before it, with its cuts.
    pub before: Counts,
}

/// A level, and whether `auto` has merged its static parts. A reduced level has yet to get that cut.
pub(super) type Planned = (Arc<Level>, bool);

pub(super) struct Planner<'a> {
    source: &'a Source,
    simplifier: &'a Simplifier,
    quality: Quality,
    task: &'a Task,
    /// The last reduced level that was worth having, and the steps that led to it.
    base: Option<Arc<Level>>,
    steps: Vec<(Goal, SimplifyOptions)>,
    /// For each [`BakeMethod`], what its last try came to. None once it has been left behind.
    tolerances_per_error: [Option<f64>; 3],
    has_rebaked: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn new(source: &'a Source, simplifier: &'a Simplifier, quality: Quality, task: &'a Task) -> Self {
        let tolerances_per_error = [Some(TOLERANCE_PER_ERROR); 3];
        Self {
            source,
            simplifier,
            quality,
            task,
            base: None,
            steps: Vec::new(),
            tolerances_per_error,
            has_rebaked: false,
        }
    }

    pub(super) fn level(&mut self, step: &Step) -> Result<Planned, RebakeError> {
        let method = match step.settings.technique.unwrap_or(Technique::Reduce) {
            Technique::Auto => return self.auto(step),
            Technique::Reduce => return Ok((self.reduced(step)?, false)),
            Technique::Rebake => BakeMethod::Rebake,
            Technique::Proxy => BakeMethod::Proxy,
            Technique::Cards => BakeMethod::Cards,
        };
        Ok((self.rebaked(self.rebaker(step, step.cuts, method), step)?, false))
    }

    fn reduced(&mut self, &Step { settings, options, goal, .. }: &Step) -> Result<Arc<Level>, Cancelled> {
        let Self { source, simplifier, quality, task, .. } = *self;
        let goes_on = settings.chained && self.steps.iter().all(|step| options.can_go_on_from(&step.1));
        let steps = [if goes_on { self.steps.as_slice() } else { &[] }, &[(goal, options.clone())]].concat();
        let reducer =
            Reducer { source, simplifier, base: self.base.as_deref().filter(|_| goes_on), options, quality, task };
        let level = source.cache.get_or_make(LevelKey::Reduced(quality, steps.clone()), || reducer.level(goal))?;
        if level.is_worthwhile(self.base.as_ref().map_or(source.counts, |base| base.counts)).is_ok() {
            self.steps = steps;
            self.base = Some(level.clone());
        }
        Ok(level)
    }

    fn rebaker<'b>(&self, step: &Step<'b>, cuts: &'b Cuts, method: BakeMethod) -> Rebaker<'b>
    where
        'a: 'b,
    {
        let Self { source, quality, task, .. } = *self;
        let most_draws =
            if step.settings.technique == Some(Technique::Auto) { step.before.draw_calls } else { usize::MAX };
        let texture_px = step.settings.texture_px;
        Rebaker { source, options: step.options, cuts, texture_px, most_draws, method, quality, task }
    }

    fn first_attempt(&self, rebaker: Rebaker, wanted: f64) -> Result<Attempt, RebakeError> {
        rebaker.attempt(wanted, self.tolerances_per_error[rebaker.method as usize].unwrap_or(TOLERANCE_PER_ERROR))
    }

    fn learn(&mut self, rebaker: Rebaker, (candidate, tolerance): &Attempt) {
        // Halfway, since one level says only so much of the next.
        self.tolerances_per_error[rebaker.method as usize] =
            Some((tolerance / candidate.error * TOLERANCE_PER_ERROR).sqrt());
    }

    fn rebaked(&mut self, rebaker: Rebaker, step: &Step) -> Result<Arc<Level>, RebakeError> {
        let wanted = match step.goal {
            Goal::Triangles(count) => return rebaker.by_count(count),
            Goal::Error(error, _) | Goal::Screen(error, _) => error,
        };
        let is_planned = matches!(step.goal, Goal::Screen(..));
        let triangles = rebaker.likely_triangles(wanted).max(step.options.min_triangles).min(step.before.triangles);
        if is_planned && !saves_enough(Counts { triangles, draw_calls: 1, vertices: 0 }, step.before) {
            return Err(invalid!("it would save too little").into());
        }
        if is_planned && self.quality == Quality::Preview {
            return rebaker.for_error(wanted, TOLERANCE_PER_ERROR);
        }
        let found = rebaker.corrected(self.first_attempt(rebaker, wanted)?, step.goal)?;
        self.learn(rebaker, &found);
        if !is_planned && found.0.error > wanted {
            return Err(invalid!("no such level stays within its error").into());
        }
        Ok(found.0.level)
    }

    fn size_px(&self, error: f64) -> f64 {
        SelectionSettings::size_at_error(error, self.source.bounds.radius)
    }

    fn draw_call_cost(&self, error: f64, step: &Step) -> f64 {
        let is_one_of_many = self.size_px(error) <= SPECK_PX || step.cuts.merge_skinned;
        TRIANGLES_PER_DRAW_CALL * if is_one_of_many { SPECK_DRAW_CALL_WEIGHT } else { 1.0 }
    }

    /// What a candidate's technique would cost at an error.
    fn cost(&self, candidate: &Candidate, counts: Counts, error: f64, step: &Step) -> f64 {
        candidate.triangles_for(error).max(step.options.min_triangles as f64)
            + counts.draw_calls as f64 * self.draw_call_cost(error, step)
            + candidate.level.texture_bytes(self.source.asset()) as f64 / TEXTURE_BYTES_PER_TRIANGLE
    }

    /// The likeliest first. A shell could fuse limbs that a pose then parts, and that of a crown is a sponge.
    /// Only a rebake keeps the UVs of a lightmap.
    fn methods(&self) -> &'static [BakeMethod] {
        let asset = self.source.asset();
        let deforms = asset.morph_target_count() > 0 || asset.scene().nodes.iter().any(|node| node.skin.is_some());
        match self.source.structure() {
            _ if deforms || self.source.lightmap().is_some() => &[BakeMethod::Rebake],
            Structure::Foliage => &[BakeMethod::Cards],
            Structure::Openwork => &[BakeMethod::Proxy, BakeMethod::Rebake, BakeMethod::Cards],
            Structure::Solid => &[BakeMethod::Proxy, BakeMethod::Rebake],
        }
    }

    fn auto(&mut self, step: &Step) -> Result<Planned, RebakeError> {
        let source = self.source;
        let Step { may_merge, may_rebake, .. } = *step;
        if !may_merge && !may_rebake {
            return Ok((self.reduced(step)?, false));
        }
        let merged = &if may_merge { step.cuts.merged(step.options) } else { step.cuts.clone() };
        let metric = match step.goal {
            Goal::Error(_, metric) | Goal::Screen(_, metric) => metric,
            Goal::Triangles(_) => step.settings.error_metric,
        };
        if !may_rebake || step.goal.error().is_some_and(|error| self.size_px(error) > MOST_REBAKED_PX) {
            let level = self.reduced(step)?;
            // A level that has come out coarser than was asked is shown smaller too. Preview measures nothing.
            let measured = (self.quality == Quality::Final).then(|| source.measure(&level, self.task)).transpose()?;
            let error = step.goal.error().into_iter().chain(measured.map(|own| own.error(metric))).fold(0.0, f64::max);
            return Ok((level, may_merge && self.size_px(error) <= MOST_REBAKED_PX));
        }
        if self.quality == Quality::Preview {
            let has_maps = source.asset().resolved_materials().iter().any(|material| material.maps().next().is_some());
            let is_small =
                matches!(step.goal, Goal::Screen(error, _) if self.size_px(error) <= MOST_USUALLY_REBAKED_PX);
            let method = self.methods()[0];
            let may_pay = method == BakeMethod::Cards
                || ((has_maps || source.counts.draw_calls > 1) && !self.simplifier.has_leaf_cards());
            if is_small && may_pay {
                match self.rebaked(self.rebaker(step, merged, method), step) {
                    Err(RebakeError::Failed(_)) => {}
                    Ok(level) if level.counts.draw_calls > step.before.draw_calls => {}
                    made => return Ok((made?, may_merge)),
                }
            }
            return Ok((self.reduced(step)?, may_merge && step.goal.error().is_some()));
        }

        // Once baking has won it goes on winning, and to go back to the source's materials would pop.
        let is_settled = self.has_rebaked && matches!(step.goal, Goal::Screen(..));
        let reduced = if is_settled { None } else { Some(self.reduced(step)?) };
        let reduced = reduced.map(|level| {
            Ok::<_, Cancelled>(Candidate { error: source.measure(&level, self.task)?.error(metric), level })
        });
        let reduced = reduced.transpose()?;
        let wanted = step.goal.error().or(reduced.as_ref().map(|own| own.error)).unwrap_or_default();
        let mut to_beat = f64::INFINITY;
        if let Some(own) = &reduced {
            if self.size_px(wanted) > MOST_REBAKED_PX {
                return Ok((own.level.clone(), false));
            }
            let is_held = own.triangles_for(wanted) as usize >= HELD_BY_SEAMS * source.triangles_for(wanted);
            let as_cut = cut(source, own.level.clone(), merged);
            let counts = as_cut.map_or(own.level.counts, |level| level.counts);
            let has_cards = self.methods()[0] == BakeMethod::Cards;
            let may_pay = match self.size_px(wanted) {
                _ if has_cards => true,
                // Leaves that bend have no cards, and only a speck's draw calls make it worth baking them as they are.
                size_px if self.simplifier.has_leaf_cards() => size_px <= SPECK_PX && counts.draw_calls > 2,
                size_px => size_px <= MOST_USUALLY_REBAKED_PX || is_held,
            };
            if !may_pay {
                return Ok((own.level.clone(), may_merge));
            }
            to_beat = self.cost(own, counts, wanted, step) / if has_cards { WORTH_LEAF_MESH } else { 1.0 };
        }
        match (self.cheapest_rebaked(step, merged, wanted, to_beat)?, reduced) {
            (Some(level), _) => {
                self.has_rebaked = true;
                Ok((level, may_merge))
            }
            (None, Some(own)) => Ok((own.level, may_merge)),
            (None, None) => Err(invalid!("it would save too little").into()),
        }
    }

    /// None if no technique that bakes materials costs less than `to_beat` at the error.
    fn cheapest_rebaked(
        &mut self,
        step: &Step,
        cuts: &Cuts,
        wanted: f64,
        to_beat: f64,
    ) -> Result<Option<Arc<Level>>, Cancelled> {
        let floor = step.options.min_triangles;
        let texture_px = self.source.likely_texture_px(step.settings.texture_px, self.size_px(wanted));
        // At the very best it has one draw call and one map, and half the triangles that the bare shape suggests.
        let likely = self.methods().iter().map(|&method| self.rebaker(step, cuts, method).likely_triangles(wanted));
        let triangles = (likely.min().unwrap_or(0) / 2).max(floor).min(step.before.triangles);
        let least = Counts { triangles, vertices: 0, draw_calls: 1 };
        let least_cost = least.triangles as f64
            + self.draw_call_cost(wanted, step)
            + texture_px.powi(2) * 5.0 / TEXTURE_BYTES_PER_TRIANGLE;
        let is_too_large = step.settings.texture_px.is_none() && texture_px > MOST_TEXTURE_PX;
        if is_too_large || least_cost + 0.1 * triangles as f64 >= to_beat || !saves_enough(least, step.before) {
            return Ok(None);
        }
        let unless_failed = |made: Result<Attempt, RebakeError>| match made {
            Err(RebakeError::Cancelled(cause)) => Err(cause),
            made => Ok(made.ok()),
        };
        let mut firsts = Vec::new();
        for &method in self.methods().iter().filter(|&&method| self.tolerances_per_error[method as usize].is_some()) {
            let rebaker = self.rebaker(step, cuts, method);
            if step.goal.error().is_some() && rebaker.likely_triangles(wanted) > HOPELESS * triangles {
                continue;
            }
            let first = match step.goal {
                Goal::Triangles(count) => rebaker
                    .by_count(count)
                    .and_then(|level| Ok((rebaker.measured(level)?, wanted * TOLERANCE_PER_ERROR))),
                _ => self.first_attempt(rebaker, wanted),
            };
            firsts.extend(
                unless_failed(first)?
                    .filter(|first| first.0.level.counts.draw_calls <= step.before.draw_calls)
                    .map(|first| (self.cost(&first.0, first.0.level.counts, wanted, step), rebaker, first)),
            );
        }
        let handicapped =
            |own: &(f64, Rebaker, Attempt)| own.0 * if own.1.method == BakeMethod::Proxy { WORTH_REBAKE } else { 1.0 };
        firsts.sort_by(|a, b| handicapped(a).total_cmp(&handicapped(b)));
        for (_, rebaker, first) in &firsts {
            self.learn(*rebaker, first);
            // A rebake that has lost to a proxy only falls further behind.
            if rebaker.method == BakeMethod::Rebake && firsts[0].1.method == BakeMethod::Proxy {
                self.tolerances_per_error[rebaker.method as usize] = None;
            }
        }
        let is_speck = self.size_px(wanted) <= SPECK_PX;
        let most_error = match step.goal {
            Goal::Error(..) => wanted,
            Goal::Screen(..) if to_beat.is_finite() && !is_speck => wanted * MOST_MISS,
            _ => f64::INFINITY,
        };
        let is_promising = |(cost, _, first): &(f64, Rebaker, Attempt)| {
            is_speck || (*cost < to_beat * 1.1 && first.0.error <= most_error.max(wanted * MOST_MISS) * MOST_CORRECTION)
        };
        let Some((_, rebaker, first)) = firsts.into_iter().next().filter(is_promising) else { return Ok(None) };
        let Some((best, _)) = unless_failed(rebaker.corrected(first, step.goal))? else { return Ok(None) };
        let fits = best.error <= most_error && best.level.counts.draw_calls <= step.before.draw_calls;
        Ok((fits && self.cost(&best, best.level.counts, wanted, step) < to_beat).then_some(best.level))
    }
}
