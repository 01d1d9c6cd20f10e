//! The cheapest change that hides one switch. Each candidate is scored as the switch was, so none is a guess.

use lodscope_asset::Counts;
use lodscope_base::cancel::Task;
use lodscope_base::human::rounded;
use lodscope_measure::pop::SwitchScore;
use lodscope_measure::select::Selector;
use lodscope_reduce::simplify::Quality;

use super::chain::Chain;
use super::edit::ShownChain;
use super::error::BakeError;
use super::pipeline::bake;
use super::plan::SIZE_STEP;
use super::plan::{Point, saves_enough};
use super::source::Source;
use crate::settings::{Platform, Tuning};

/// Candidates are priced between these shares of the screen's height. The span is wider than the one that users are
/// told of, so that a change to the first or the last switch is never free.
const PRICED_COVERAGES: [f64; 2] = [2.0, 0.004];
/// A level is tried with so many times its triangles, half an octave apart.
const TRIANGLE_FACTORS: [f64; 3] = [1.4, 2.0, 2.8];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FixKind {
    /// The level takes over at this distance.
    MoveSwitch(f64),
    /// The level has this many triangles, and takes over where it did.
    MoreTriangles(usize),
    RemoveLevel,
    /// The level is removed, and the next one takes over at this distance.
    RemoveAndMoveNext(f64),
}

#[derive(Debug, Clone)]
pub struct PopFix {
    pub kind: FixKind,
    /// The settings with the change made.
    pub tuning: Tuning,
    /// The mean triangles and draw calls with the change, over those without it.
    pub cost_ratios: [f64; 2],
}

/// One switch of a measured chain.
pub struct PopSearch<'a> {
    pub source: &'a Source,
    pub tuning: &'a Tuning,
    /// The platform that the chain was baked for and is judged on.
    pub platform: Option<Platform>,
    pub chain: &'a Chain,
    /// The coarser level of the switch.
    pub level: usize,
}

/// A fix, with its mean cost by the plan's model.
type Priced = (f64, PopFix);

fn price(selector: &Selector, counts: &[Counts]) -> f64 {
    let distances = PRICED_COVERAGES.map(|coverage| selector.lens().coverage(selector.radius(), 1.0) / coverage);
    selector.mean_cost_between(distances, |level| Point::source(counts[level]).cost())
}

impl PopSearch<'_> {
    fn on_platform(&self, tuning: &Tuning) -> Tuning {
        Tuning { platform: self.platform.clone(), ..tuning.clone() }
    }

    fn selector(&self, chain: &Chain, tuning: &Tuning) -> Selector {
        chain.selector_for(self.source, &self.on_platform(tuning).shown_selection())
    }

    fn score(&self, shown: ShownChain, level: usize) -> SwitchScore {
        shown.chain.switch_score(self.source, shown.selector, level, self.tuning.units.upright().inverse())
    }

    /// None if no change that was tried hides the switch.
    pub fn cheapest_fix(&self, task: &Task) -> Result<Option<PopFix>, BakeError> {
        let selector = &self.selector(self.chain, self.tuning);
        let lod_bias = self.on_platform(self.tuning).shown_selection().lod_bias;
        let before = ShownChain { chain: self.chain, selector, lod_bias };
        let Some(request) = before.request(self.level).filter(|_| before.has_switch(self.level)) else {
            return Ok(None);
        };
        let pop = self.score(before, self.level);
        let mut best = self.moved_out(before, pop, (FixKind::MoveSwitch, self.tuning, self.chain), task)?;
        // The other candidates are baked, which is too slow for a mesh whose own Final has not been asked for.
        if self.chain.quality == Quality::Final {
            for (least_price, kind) in self.to_bake(before, request) {
                if best.as_ref().is_some_and(|best| best.0 <= least_price) {
                    break;
                }
                let mut tuning = self.tuning.clone();
                before.require_levels(&mut tuning);
                if let FixKind::MoreTriangles(triangles) = kind {
                    tuning.set_triangles(request, triangles, self.source.counts.triangles);
                    before.move_switch(&mut tuning, request, selector.switches()[self.level].refine_distance);
                } else {
                    tuning.remove_level(request);
                }
                let settings = self.on_platform(&tuning).bake_settings(self.source.bounds.radius);
                let chain = bake(self.source, &settings, Quality::Final, task)?;
                let mut found = self.judged(before, pop, (kind, tuning.clone(), &chain));
                if found.is_none() && kind == FixKind::RemoveLevel {
                    found = self.moved_out(before, pop, (FixKind::RemoveAndMoveNext, &tuning, &chain), task)?;
                }
                best = best.into_iter().chain(found).min_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        Ok(best.map(|(_, fix)| fix))
    }

    /// The nearest distance at which the switch is hidden, in `chain` with its `tuning`. Later switches that it reaches
    /// are pushed ahead of it.
    fn moved_out(
        &self,
        before: ShownChain,
        pop: SwitchScore,
        (kind_at, tuning, chain): (fn(f64) -> FixKind, &Tuning, &Chain),
        task: &Task,
    ) -> Result<Option<Priced>, BakeError> {
        let selector = &self.selector(chain, tuning);
        let shown = ShownChain { chain, selector, ..before };
        let speck = selector.lens().coverage(selector.radius(), 1.0) / PRICED_COVERAGES[1];
        let end = selector.cull().map_or(speck, |cull| cull.refine_distance.min(speck));
        let start = selector.switches().get(self.level).map_or(end, |switch| switch.refine_distance);
        let mut distance = start.max(selector.radius()) * SIZE_STEP;
        while distance < end {
            task.check()?;
            let mut tuning = tuning.clone();
            for (level, switch) in selector.switches().iter().enumerate().skip(self.level) {
                let nearest = distance * SIZE_STEP.powi((level - self.level) as i32);
                if let Some(request) = shown.request(level).filter(|_| switch.refine_distance < nearest) {
                    shown.move_switch(&mut tuning, request, nearest);
                }
            }
            if let Some(found) = self.judged(before, pop, (kind_at(distance), tuning, chain)) {
                return Ok(Some(found));
            }
            distance *= SIZE_STEP;
        }
        Ok(None)
    }

    /// The candidates that need a bake, each with the price that its counts promise, the cheapest first.
    fn to_bake(&self, before: ShownChain, request: usize) -> Vec<(f64, FixKind)> {
        let counts = before.counts(self.source);
        let (finer, present) = (counts[self.level - 1], counts[self.level]);
        let price_with = |changed: Counts| {
            let mut counts = counts.clone();
            counts[self.level] = changed;
            price(before.selector, &counts)
        };
        let richer = TRIANGLE_FACTORS
            .map(|factor| Counts { triangles: rounded(present.triangles as f64 * factor) as usize, ..present })
            .into_iter()
            .filter(|&richer| self.tuning.bake.levels[request].target().is_some() && saves_enough(richer, finer))
            .map(|richer| (price_with(richer), FixKind::MoreTriangles(richer.triangles)));
        // To take away the only level is to give up, and not to fix.
        let removal = (counts.len() > 2).then(|| (price_with(finer), FixKind::RemoveLevel));
        richer.chain(removal).collect()
    }

    /// A candidate holds if each switch that it changes is hidden, or is one that was there and has got no worse.
    fn judged(
        &self,
        before: ShownChain,
        pop: SwitchScore,
        (kind, tuning, chain): (FixKind, Tuning, &Chain),
    ) -> Option<Priced> {
        let selector = &self.selector(chain, &tuning);
        let after = ShownChain { chain, selector, ..before };
        let (old_counts, counts) = (before.counts(self.source), after.counts(self.source));
        let holds = |level: usize| {
            let same_level = (1..old_counts.len()).find(|&old| old != self.level && old_counts[old] == counts[level]);
            let Some(old) = same_level else { return self.score(after, level).fixes(pop) };
            let [old_distance, distance] =
                [before.selector.switches()[old], selector.switches()[level]].map(|switch| switch.refine_distance);
            if old_counts[old - 1] == counts[level - 1] && (old_distance - distance).abs() <= distance * 1e-6 {
                return true;
            }
            // The switch after a removed level takes the place of the pop, so it must be hidden itself.
            let score = self.score(after, level);
            score.fixes(pop)
                || ((old != level + 1 || level != self.level) && score.is_no_worse_than(self.score(before, old)))
        };
        let mut switches =
            (1..counts.len()).filter(|&level| after.has_switch(level) && selector.is_ever_selected(level));
        let [old_means, means] = [before, after].map(|shown| shown.mean_counts(self.source));
        let cost_ratios = [0, 1].map(|axis| means[axis] / old_means[axis].max(f64::MIN_POSITIVE));
        switches.all(holds).then(|| (price(selector, &counts), PopFix { kind, tuning, cost_ratios }))
    }
}
