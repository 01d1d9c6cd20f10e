//! Puts a chain together, without the levels that save too little.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use glam::DQuat;
use lodscope_asset::{Image, images};
use lodscope_measure::pop::{PopCamera, SwitchScore, switch_flip};
use lodscope_measure::select::Selector;
use lodscope_measure::{LEAST_JUDGED_PX, Renderable};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cache::SwitchKey;
use super::decide::SIZE_MARGIN;
use super::explain;
use super::level::{HandMadeFile, Level, MissedTarget};
use super::obstacle::Obstacle;
use super::plan::{Point, SMALLEST_PX, mean_cost, over_memory, saves_enough};
use super::series::LevelOutcome;
use super::source::Source;
use super::static_saving::StaticSaving;
use super::survey::ERROR_PER_BARE_ERROR;
use crate::settings::{BakeSettings, ErrorMetric, Profile, SelectionSettings, Technique};

/// A planned level is kept only if the next level's error is at least this many times its error.
pub(super) const LEAST_ERROR_STEP: f64 = 1.15;
/// The smallest size at which a level looks right is interpolated between sizes an octave apart, so it is known only to
/// within this factor.
const RANGE_SLACK: f64 = 1.25;
/// A level with this many triangles or fewer costs about as much as its draw call.
const FEW_TRIANGLES: usize = 320;
/// A level keeps the source's outline if its silhouette area, as a share of the source's, is in this range.
const FAIR_COVERAGE: std::ops::RangeInclusive<f64> = 0.9..=1.1;

/// An entry of `bake.levels` that gave no level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub request: usize,
    pub reason: String,
    /// Set if that is because something held it above its target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<MissedTarget>,
}

impl Skipped {
    /// Says in a sentence which level is skipped and why. `settings` are those that the chain was baked with.
    pub fn describe(&self, settings: &BakeSettings) -> String {
        format!("The level of {} is skipped: {}.", settings.levels[self.request], self.reason)
    }
}

#[derive(Clone)]
pub struct ChainEntry {
    /// The index in the settings' `levels`. None for a platform's first level, which stands in for the source.
    pub request: Option<usize>,
    pub level: Arc<Level>,
    pub metric: ErrorMetric,
    /// The level is planned, so it stays in the chain only if it saves enough.
    pub is_planned: bool,
    /// A floor on the selection error. It keeps a level that `auto` merged or baked from being shown larger than
    /// intended, however well it measures, and a planned level from taking over where its switch may be seen.
    pub least_error: f64,
    /// The level is planned, and `auto` chose to merge or bake it.
    pub is_autos_choice: bool,
    /// Why the level was made this way, as sentences. Empty for a level that has no target.
    pub reason: String,
    /// The `screen_px` that would give this level.
    pub planned_px: Option<f64>,
    /// The time to make the level and the time to measure it, while other levels ran in parallel.
    pub times: [Duration; 2],
}

impl ChainEntry {
    /// The error that the level is selected by. None until the level has been measured.
    pub fn error(&self) -> Option<f64> {
        self.level.measured().map(|measured| measured.error(self.metric).max(self.least_error))
    }

    /// The error that Final is likely to give the level, without a measurement.
    pub fn expected_error(&self, source: &Source) -> f64 {
        match self.planned_px {
            Some(size_px) => SelectionSettings::error_at_size(size_px * SIZE_MARGIN, source.bounds.radius),
            None => source.error_for(self.level.counts.triangles) * ERROR_PER_BARE_ERROR,
        }
    }
}

/// Says in a sentence why a level is not in its chain.
fn left_out(level: &Level, cause: &str) -> String {
    let triangles = lodscope_base::human::counted(level.counts.triangles, "triangle", "triangles");
    format!("A level of {triangles} was made and left out, since {cause}.")
}

/// The levels after the source, from fine to coarse.
#[derive(Clone)]
pub struct Chain {
    pub entries: Vec<ChainEntry>,
    pub skipped: Vec<Skipped>,
    pub quality: Quality,
    /// Why `auto` could not bake materials and kept the source's, as a sentence.
    pub kept_materials: Option<String>,
    /// The alternatives that were considered and why they were rejected, as sentences.
    pub passed_over: Vec<String>,
    /// The times to prepare the source, to plan, and to make the levels. None if the chain was read from files.
    pub times: Option<[Duration; 3]>,
    /// The chain is for a platform whose build ships the first level in place of the source.
    pub ships_without_source: bool,
    pub(super) is_compressed: bool,
    /// The memory that the textures of `auto`'s levels may take.
    allowed_texture_bytes: usize,
    /// An obstacle to baking materials that was ignored, since the settings name the technique.
    overruled: Option<Obstacle>,
}

impl Chain {
    pub fn empty() -> Self {
        Self {
            entries: Vec::new(),
            skipped: Vec::new(),
            quality: Quality::Preview,
            kept_materials: None,
            passed_over: Vec::new(),
            times: None,
            ships_without_source: false,
            is_compressed: false,
            allowed_texture_bytes: usize::MAX,
            overruled: None,
        }
    }

    pub(super) fn of(outcomes: Vec<LevelOutcome>, source: &Source, settings: &BakeSettings, quality: Quality) -> Self {
        let mut chain = Self { quality, ..Self::empty() };
        // Preview packs its pages loosely, so their size says little about the levels that Final will keep.
        if quality == Quality::Final {
            chain.allowed_texture_bytes = source.allowed_texture_bytes(settings);
        }
        for outcome in outcomes {
            let LevelOutcome { request, level, reason, planned_px, missed, obstacle, times, .. } = outcome;
            let is_planned = settings.levels[request].is_optional();
            match settings.technique(request) {
                Technique::Auto if chain.kept_materials.is_some() => {}
                Technique::Auto => {
                    chain.kept_materials = obstacle
                        .map(|obstacle| format!("The levels keep the source's materials, since {}.", obstacle.cause()))
                }
                _ => {
                    chain.overruled =
                        chain.overruled.or(obstacle.filter(|&obstacle| obstacle != Obstacle::Placeholders))
                }
            }
            let before = chain.entries.last().map(|entry| &*entry.level);
            let (counts, bytes) = before.map_or((source.counts, source.bytes), |before| (before.counts, before.bytes));
            let bones = before.map_or(source.rig.bones.len(), |before| before.bones.len());
            let worthwhile = |level: Arc<Level>| {
                let has_new_cuts = level.cuts != before.map(|before| before.cuts.clone()).unwrap_or_default();
                let cuts_pay = has_new_cuts
                    && level.counts.triangles > 0
                    && (level.counts.draw_calls < counts.draw_calls
                        || level.bytes < bytes
                        || level.bones.len() < bones);

                match (is_planned, cuts_pay) {
                    _ if settings.is_auto(request) && level.counts.draw_calls > counts.draw_calls => {
                        Err("it would have more draw calls than the level before it".to_owned())
                    }
                    (true, _) if saves_enough(level.counts, counts) => Ok(level),
                    (true, _) => Err("it would save too little".to_owned()),
                    (false, true) => Ok(level),
                    (false, false) => level.is_worthwhile(counts).map(|()| level),
                }
            };
            match level.and_then(worthwhile) {
                Ok(level) => {
                    let metric = level.metric(source.metric(settings, request));
                    let least_error = SelectionSettings::error_at_size(outcome.most_px, source.bounds.radius);
                    chain.entries.push(ChainEntry {
                        request: Some(request),
                        level,
                        metric,
                        is_planned,
                        least_error,
                        is_autos_choice: settings.levels[request].is_planned() && outcome.is_fused_by_auto,
                        reason,
                        planned_px,
                        times,
                    });
                }
                // Planned levels are dropped silently, except that a plan with no levels at all gives one reason.
                Err(_) if is_planned && (!chain.entries.is_empty() || request + 1 < settings.levels.len()) => {}
                Err(reason) => chain.skipped.push(Skipped { request, reason, missed }),
            }
        }
        chain
    }

    /// Removes from a measured chain the planned levels that would hardly be shown, since the next starts almost as
    /// near. Also removes a plant's thinned levels that cover too little or too much; cards are made to match the
    /// coverage.
    pub(super) fn pruned(mut self, source: &Source) -> Self {
        let made = self.entries.clone();
        let has_its_outline = |entry: &ChainEntry| {
            entry.level.measured().is_none_or(|measured| FAIR_COVERAGE.contains(&measured.coverage))
        };
        self.entries.retain(|entry| {
            !entry.is_planned
                || entry.level.is_rebaked()
                || has_its_outline(entry)
                || source.structure() != Structure::Foliage
        });
        // The last level saves least, so it is not worth a change of outline unless it saves a draw call.
        if let [.., before, last] = &self.entries[..]
            && last.is_planned
            && !has_its_outline(last)
            && last.level.counts.draw_calls >= before.level.counts.draw_calls
            && before.level.counts.triangles <= FEW_TRIANGLES
        {
            self.entries.pop();
        }
        self.enforce_baked_size_ranges(source.bounds.radius);
        let mut kept = Vec::<ChainEntry>::new();
        for entry in std::mem::take(&mut self.entries) {
            let is_outdone = |last: &mut ChainEntry| {
                last.is_planned
                    && last.error().zip(entry.error()).is_some_and(|(error, next)| next < error * LEAST_ERROR_STEP)
            };
            while kept.pop_if(is_outdone).is_some() {}
            kept.push(entry);
        }
        for entry in made.iter().filter(|entry| kept.iter().all(|survivor| survivor.request != entry.request)) {
            let cause = if entry.is_autos_choice && entry.level.least_px() > 0.0 {
                "its textures do not look right at all the sizes that it would have had"
            } else if has_its_outline(entry) || entry.level.is_rebaked() {
                "the next looks right about as near"
            } else {
                "its outline is not the source's"
            };
            self.passed_over.push(left_out(&entry.level, cause));
        }
        self.entries = kept;
        self.enforce_memory(source);
        self
    }

    /// Removes levels that `auto` baked until their textures are within the allowance.
    fn enforce_memory(&mut self, source: &Source) {
        let counted = |entry: &ChainEntry| entry.is_autos_choice && entry.level.is_rebaked();
        while let Some(points) = self.points(source, counted)
            && let Some(place) = over_memory(&points, self.allowed_texture_bytes)
        {
            let level = self.entries.remove(place - 1).level;
            self.passed_over.push(left_out(&level, "its textures need too much memory"));
            // The level before it now has to last longer.
            self.enforce_baked_size_ranges(source.bounds.radius);
        }
    }

    /// The source and the levels as the plan's cost model sees them, at their measured sizes. Only the textures of the
    /// levels that are `counted` have a price. None until every level has been measured.
    fn points(&self, source: &Source, counted: impl Fn(&ChainEntry) -> bool) -> Option<Vec<Point>> {
        let mut size_px = f64::INFINITY;
        let point = |entry: &ChainEntry| {
            size_px = size_px.min(SelectionSettings::size_at_error(entry.error()?, source.bounds.radius));
            let texture_bytes = if counted(entry) { entry.level.texture_bytes(source.asset()) } else { 0 };
            Some(Point { size_px: size_px.max(SMALLEST_PX), texture_bytes, ..Point::source(entry.level.counts) })
        };
        [Some(Point::source(source.counts))].into_iter().chain(self.entries.iter().map(point)).collect()
    }

    /// Removes each level that `auto` baked and that stops looking right before the next takes over. If that is the
    /// last level, it is kept but shown only under [`LEAST_JUDGED_PX`].
    fn enforce_baked_size_ranges(&mut self, radius: f64) {
        let mut next_px = None::<f64>;
        for place in (0..self.entries.len()).rev() {
            let entry = &mut self.entries[place];
            let shown_to_px = next_px.unwrap_or(0.0).max(LEAST_JUDGED_PX);
            if entry.is_autos_choice && entry.level.least_px() > shown_to_px * RANGE_SLACK {
                if next_px.is_some() {
                    self.entries.remove(place);
                    continue;
                }
                entry.least_error = entry.least_error.max(SelectionSettings::error_at_size(LEAST_JUDGED_PX, radius));
            }
            let size_px = entry.error().map(|error| SelectionSettings::size_at_error(error, radius));
            next_px = [next_px, size_px].into_iter().flatten().reduce(f64::max);
        }
    }

    /// Whether `auto` has baked a level that is left out, since it stops looking right before the next takes over.
    pub(super) fn loses_baked_levels(&self, source: &Source) -> bool {
        let mut kept = self.clone();
        kept.enforce_baked_size_ranges(source.bounds.radius);
        kept.entries.len() < self.entries.len()
    }

    /// The pruned chain's mean cost by the plan's cost model, using its levels' measured sizes.
    pub(super) fn mean_cost(&self, source: &Source) -> f64 {
        self.clone().pruned(source).points(source, |_| true).map_or(f64::INFINITY, |points| mean_cost(&points))
    }

    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.entries.iter().map(|entry| &entry.level)
    }

    /// For each level, the GPU memory of the textures that the build does not already hold for the source or a finer
    /// level.
    pub fn texture_bytes(&self, source: &Source) -> Vec<usize> {
        if !self.ships_without_source {
            return self.levels().map(|level| level.texture_bytes(source.asset())).collect();
        }
        let mut known = HashSet::new();
        let of_level = |level: &Arc<Level>| {
            let new = level.asset.scene().images.iter().filter(|image| known.insert(image.key()));
            new.filter_map(Image::bytes).map(|bytes| images::gpu_bytes(bytes)).sum()
        };
        self.levels().map(of_level).collect()
    }

    /// What making the asset static would save. None unless the chain is measured, is not static, and would gain.
    /// `settings` are those that the chain was baked with.
    pub fn static_saving(&self, source: &Source, settings: &BakeSettings) -> Option<StaticSaving> {
        let level = |entry: &ChainEntry| Some((entry.level.counts, entry.error()?));
        StaticSaving::estimate(source, settings, &self.entries.iter().map(level).collect::<Option<Vec<_>>>()?)
    }

    /// Why each level was chosen, and which alternatives were rejected, as sentences.
    pub fn explanation(&self) -> Vec<String> {
        explain::lines(self.entries.iter().map(|entry| entry.reason.as_str()), &self.passed_over)
    }

    /// Where the bake's time went, as sentences. The times differ from run to run, and are never saved.
    pub fn time_lines(&self) -> Vec<String> {
        let seconds = |time: Duration| format!("{:.2} s", time.as_secs_f64());
        let whole = self.times.map(|times| {
            let [preparing, planning, levels] = times.map(seconds);
            format!(
                "Time: {preparing} to prepare the mesh, {planning} to plan, and {levels} for the levels, side by side."
            )
        });
        let level = |(entry, number): (&ChainEntry, usize)| {
            let [making, measuring] = entry.times.map(seconds);
            format!("LOD {number} took {making} to make and {measuring} to measure.")
        };
        whole.into_iter().chain(self.entries.iter().zip(1..).map(level).filter(|_| self.times.is_some())).collect()
    }

    /// The FLIP score of each level's switch, as Tune and Review show it. None for a level that stands in for the
    /// source.
    pub fn switch_flips(&self, source: &Source, selector: &Selector, asset_from_world: DQuat) -> Vec<Option<f64>> {
        let flip = |level: usize| {
            let has_switch = selector.switches()[level].refine_distance > 0.0;
            has_switch.then(|| self.switch_score(source, selector, level, asset_from_world).flip)
        };
        (1..=self.entries.len()).into_par_iter().map(flip).collect()
    }

    /// The score of the switch to one level.
    pub(super) fn switch_score(
        &self,
        source: &Source,
        selector: &Selector,
        level: usize,
        asset_from_world: DQuat,
    ) -> SwitchScore {
        let levels = [level - 1, level].map(|level| level.checked_sub(1).map(|place| &self.entries[place].level));
        let cameras = PopCamera::around_switch(selector, level, asset_from_world);
        let score = || {
            let pair = levels.map(|level| match level {
                Some(made) => (made.draw_mesh(source.bounds.center), &*made.materials),
                None => (source.draw_mesh.clone(), &*source.materials),
            });
            let renderables = pair.each_ref().map(|(draw_mesh, materials)| Renderable { draw_mesh, materials });
            Ok::<_, Infallible>(switch_flip(renderables, &cameras))
        };
        let key = SwitchKey { levels: levels.map(|level| level.map(Arc::downgrade)), cameras };
        let Ok(flip) = source.switch_flips.get_or_make(&key, score);
        SwitchScore { flip: *flip, error_px: selector.cost_px(level) }
    }

    /// Warnings about a technique that was used despite an obstacle, and from reading hand-made levels.
    pub fn warnings(&self) -> Vec<String> {
        let overruled =
            |obstacle: Obstacle| format!("Its materials were baked into one as asked, although {}.", obstacle.cause());
        let mut all = Vec::from_iter(self.overruled.map(overruled));
        for level in self.levels() {
            if let Some(HandMadeFile { path, warnings, .. }) = &level.made.file {
                all.extend(warnings.iter().map(|warning| format!("{}: {warning}", lodscope_base::files::name(path))));
            }
        }
        all
    }

    pub fn is_measured(&self) -> bool {
        self.levels().all(|level| level.measured().is_some())
    }

    /// The rule that picks a level for a distance. `source` must be the one that the chain was baked from.
    pub fn selector_for(&self, source: &Source, selection: &SelectionSettings) -> Selector {
        self.selector(selection, None, source.bounds.radius).expect("a bake measures every level")
    }

    /// The chain's selection rule on a profile, or on the main screen. None until every level has been measured.
    pub fn selector(&self, selection: &SelectionSettings, profile: Option<&Profile>, radius: f64) -> Option<Selector> {
        let levels: Option<Vec<_>> = self.entries.iter().map(|entry| Some((entry.request, entry.error()?))).collect();
        Some(selection.selector_on(profile, &levels?, radius))
    }
}
