//! Decides how each entry of `bake.levels` is made, before any of them is.

use lodscope_base::cancel::Cancelled;
use lodscope_base::human;
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::rebake::LARGEST_WITH_CHIPS_PX;

use super::cuts_so_far::CutsSoFar;
use super::draw_calls::{Materials, static_draw_calls};
use super::error::BakeError;
use super::explain::{self, describe};
use super::level::{Goal, MOST_FUSED_PX};
use super::obstacle::Obstacle;
use super::plan::{Point, cheapest_at, plan_within_memory, saves_enough};
use super::source::Source;
use super::step::{MapSettings, Step};
use super::survey::{PROBE_PX, Surveyor, fused, limited_to_tiny_sizes, reduced_by_probes};
use crate::settings::{BakeSettings, MOST_PLANNED, SelectionSettings, Target, Technique};

/// Cards keep a plant's outline without enlarging its leaves, so they are chosen unless a reduced mesh costs under this
/// share of their cost.
const WORTH_LEAF_MESH: f64 = 0.6;
/// Margin on a requested size, which should be met even though a curve is often off by up to half an octave.
pub(super) const SIZE_MARGIN: f64 = std::f64::consts::SQRT_2;
/// A rung within this triangle ratio of the probe counts as its neighbour. It is a little over the step between rungs.
const BESIDE_PROBE: f64 = 1.25;
pub(super) const TOO_FINE: &str = "it has more triangles than the platform allows";
const SAVES_TOO_LITTLE: &str = "it would save too little";

/// How one entry of `bake.levels` is to be made.
pub(super) struct Decision {
    pub request: usize,
    /// For a level that has no target, only the step's options and cuts are used.
    pub step: Step,
    /// Why the level is made this way, or why the entry gets no level.
    pub reason: Result<String, String>,
    pub planned_px: Option<f64>,
    /// `auto` merged the level's parts; the settings did not ask for that.
    pub is_merged_by_auto: bool,
    /// The technique is `auto`, and the settings let it merge parts and bake materials.
    pub is_auto_allowed: bool,
    pub obstacle: Option<Obstacle>,
}

pub(super) struct Decisions {
    /// The decisions, from fine to coarse where their targets can be compared.
    pub list: Vec<Decision>,
    /// The alternatives that the plan rejected, as sentences.
    pub passed_over: Vec<String>,
}

/// The points that a level can be chosen from.
#[derive(Default)]
struct Candidates {
    points: Vec<Point>,
    /// The measured probe of each technique that bakes materials.
    probes: Vec<Point>,
    /// The triangles of the reduced levels that were probed.
    probed_triangles: Vec<usize>,
}

impl Candidates {
    /// The points, without the rungs next to a reduced probe. The probe is already made and measured, so it replaces
    /// them.
    fn for_planning(&self) -> Vec<Point> {
        let is_beside = |point: &Point, probed: usize| {
            let ratio = point.triangles as f64 / probed as f64;
            point.technique == Technique::Reduce && ratio.max(ratio.recip()) < BESIDE_PROBE
        };
        let is_kept = |point: &Point| {
            self.probed_triangles.contains(&point.triangles)
                || !self.probed_triangles.iter().any(|&probed| is_beside(point, probed))
        };
        self.points.iter().copied().filter(is_kept).collect()
    }
}

/// What `auto` may do for an entry.
#[derive(Clone, Copy)]
struct AutoPermissions {
    is_auto_allowed: bool,
    may_merge: bool,
    may_bake: bool,
    obstacle: Option<Obstacle>,
}

impl AutoPermissions {
    fn of(source: &Source, settings: &BakeSettings, request: usize) -> Self {
        let technique = settings.technique(request);
        let is_auto_allowed = technique == Technique::Auto && settings.lets_auto_bake();
        let obstacle = (is_auto_allowed || technique.always_bakes_materials())
            .then(|| Obstacle::find(source, settings, request))
            .flatten();
        let may_fuse = is_auto_allowed && !settings.of_level(request).keep_hidden;
        Self {
            is_auto_allowed,
            may_merge: may_fuse && source.may_merge_nodes(),
            may_bake: may_fuse && obstacle.is_none(),
            obstacle,
        }
    }
}

struct Decider<'a> {
    surveyor: Surveyor<'a>,
    source: &'a Source,
    settings: &'a BakeSettings,
    baked_range: BakedRange,
}

/// The sizes at which `auto` assumes that a baked level looks right.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BakedRange {
    AsProbed,
    TinyOnly,
}

pub(super) fn decide(
    surveyor: Surveyor,
    settings: &BakeSettings,
    baked_range: BakedRange,
) -> Result<Decisions, BakeError> {
    Decider { surveyor, source: surveyor.source, settings, baked_range }.all()
}

/// The points that levels of one technique would be chosen from.
pub(super) fn curve_points(
    surveyor: Surveyor,
    settings: &BakeSettings,
    technique: Technique,
) -> Result<Vec<Point>, BakeError> {
    let decider = Decider { surveyor, source: surveyor.source, settings, baked_range: BakedRange::AsProbed };
    Ok(decider.candidates(technique, None)?.points)
}

impl Decider<'_> {
    fn error_at(&self, size_px: f64) -> f64 {
        SelectionSettings::error_at_size(size_px, self.source.bounds.radius)
    }

    /// An entry's step with its options and cuts, but with no technique or goal yet.
    fn step(&self, settings: &BakeSettings, request: usize, so_far: &mut CutsSoFar) -> Step {
        let level_settings = settings.of_level(request);
        let options = so_far.add(self.source, settings, request);
        Step {
            cuts: so_far.cuts.clone(),
            maps: MapSettings {
                width_px: level_settings.texture_px,
                most_px: level_settings.max_texture_px,
                adds_occlusion: level_settings.occlusion,
            },
            is_chained: level_settings.chained,
            ..Step::of_options(options)
        }
    }

    fn planned_goal(
        &self,
        triangles: Option<usize>,
        aimed_px: f64,
        (settings, request): (&BakeSettings, usize),
    ) -> Goal {
        Goal::Planned { triangles, aimed_px, metric: self.source.metric(settings, request) }
    }

    /// Completes a step with a goal, and with a point's technique and merging.
    fn at(&self, step: &Step, point: Point, goal: Goal, (settings, request): (&BakeSettings, usize)) -> Step {
        let most_draws = || static_draw_calls(self.source, settings, Materials::InPalettes);
        let mut cuts = if point.merges { step.cuts.merged(&step.options) } else { step.cuts.clone() };
        if point.merges
            && point.technique == Technique::Reduce
            && AutoPermissions::of(self.source, settings, request).may_bake
        {
            cuts.palette_without = Some(step.options.kept_materials.clone());
        }
        Step {
            technique: point.technique,
            goal,
            cuts,
            has_one_draw: point.technique == Technique::Cards
                && settings.technique(request) == Technique::Auto
                && most_draws() <= 1 + step.options.kept_materials.len(),
            ..step.clone()
        }
    }

    /// The candidates for a technique. They follow the chain's settings and ignore each entry's overrides, so that
    /// editing one entry does not move another.
    fn candidates(&self, technique: Technique, permissions: Option<AutoPermissions>) -> Result<Candidates, BakeError> {
        let Self { source, surveyor, .. } = *self;
        let levels = vec![Target::Screen(PROBE_PX as u32).into()];
        let settings = &BakeSettings {
            levels,
            technique: Some(technique),
            chained: false,
            has_game_mesh: false,
            ..self.settings.clone()
        };
        let AutoPermissions { may_merge, may_bake, .. } =
            permissions.unwrap_or_else(|| AutoPermissions::of(source, settings, 0));
        let mut so_far = CutsSoFar::new(source, settings);
        let plain = self.step(settings, 0, &mut so_far);
        let whole = Point::source(source.counts);
        let materials = if may_bake { Materials::InPalettes } else { Materials::Own };
        let merged_draws = if may_merge { static_draw_calls(source, settings, materials) } else { usize::MAX };
        let merged =
            |point: Point| Point { merges: true, draw_calls: merged_draws.min(point.draw_calls), ..fused(point) };
        let fewest_draws = if may_bake || technique.always_bakes_materials() { 1 } else { merged_draws };
        let best = Point {
            triangles: plain.options.min_triangles.clamp(1, whole.triangles),
            draw_calls: fewest_draws,
            ..whole
        };
        if !saves_enough(best.counts(), source.counts) {
            return Ok(Candidates::default());
        }

        so_far.add_rig(source, (settings, 0), || self.error_at(PROBE_PX))?;
        let step = Step { cuts: so_far.cuts, ..plain };
        let probe = |point: Point| {
            let triangles = (point.technique == Technique::Reduce).then_some(point.triangles);
            surveyor.probe(&self.at(&step, point, self.planned_goal(triangles, PROBE_PX, (settings, 0)), (settings, 0)))
        };
        let unmade = |technique| Point { technique, merges: may_merge, ..whole };
        let floor = step.options.min_triangles;
        if technique.always_bakes_materials() {
            let probes = Vec::from_iter(probe(unmade(technique))?);
            // The settings name this technique, so its levels are shown at every size, however they look there.
            let curve = |&probe: &Point| surveyor.baked(Point { least_px: 0.0, ..probe }, floor, step.maps.width_px);
            let points = probes.iter().flat_map(curve).collect();
            return Ok(Candidates { points, probes, probed_triangles: Vec::new() });
        }

        let reduced = || {
            let curve = surveyor.reduced(&step)?;
            reduced_by_probes(&curve, |point| probe(Point { merges: may_merge, ..point }))
        };
        let probes = || if may_bake { surveyor.probes(|technique| probe(unmade(technique))) } else { Ok(Vec::new()) };
        let (reduced, probes) = rayon::join(reduced, probes);
        let ((mut points, probed_triangles), probes) = (reduced?, probes?);
        if may_merge {
            let near = points.iter().copied().filter(|point| point.size_px > MOST_FUSED_PX);
            points = near.chain(points.iter().copied().map(merged)).collect();
        }
        let most_draws = merged_draws.min(whole.draw_calls);
        let baked = probes
            .iter()
            .filter(|probe| probe.draw_calls <= most_draws)
            .flat_map(|&probe| surveyor.baked(probe, floor, step.maps.width_px));
        let in_range = |point: Point| {
            if self.baked_range == BakedRange::TinyOnly || point.least_px >= point.size_px {
                limited_to_tiny_sizes(point)
            } else {
                point
            }
        };
        // A larger crown would be of cut-out cards, which seldom look as right as its own leaves, thinned.
        let most_px = if source.structure() == Structure::Foliage { LARGEST_WITH_CHIPS_PX } else { MOST_FUSED_PX };
        let baked = Vec::from_iter(baked.filter(|point| point.aimed_px <= most_px * 1.01).map(fused).map(in_range));
        if source.has_leaf_cards() {
            let is_outdone = |point: &Point| {
                baked
                    .iter()
                    .any(|cards| cards.size_px >= point.size_px && cards.cost() * WORTH_LEAF_MESH <= point.cost())
            };
            points.retain(|point| !is_outdone(point));
        }
        points.extend(baked);
        Ok(Candidates { points, probes, probed_triangles })
    }

    /// The entries, from fine to coarse where their targets are of one kind and so can be compared.
    fn in_order(&self, planned: &[Point]) -> Vec<usize> {
        let all = self.source.counts.triangles as f64;
        let coarseness = |&request: &usize| {
            Some(match self.settings.levels[request].target()? {
                Target::Ratio(ratio) => (0, -(ratio * all).round()),
                Target::Triangles(count) => (0, -(count as f64)),
                Target::Error(error) => (1, error),
                Target::Screen(size_px) => (2, -f64::from(size_px) * SIZE_MARGIN),
                Target::Planned(number) => (2, -planned.get(number - 1).map_or(0.0, |point| point.size_px)),
            })
        };
        let mut order = Vec::from_iter(0..self.settings.levels.len());
        // A game mesh stays first. A finer entry after it saves nothing, and is skipped.
        let first_sorted = usize::from(self.settings.has_game_mesh);
        for run in
            order[first_sorted..].chunk_by_mut(|a, b| coarseness(a).zip(coarseness(b)).is_some_and(|(a, b)| a.0 == b.0))
        {
            run.sort_by(|a, b| coarseness(a).partial_cmp(&coarseness(b)).unwrap_or(std::cmp::Ordering::Equal));
        }
        order
    }

    /// The triangle count for a point, with the entry's own options and the chain's ratio. None leaves the count to the
    /// reduction.
    fn triangles(&self, point: Point, step: &Step) -> Result<Option<usize>, Cancelled> {
        let ratio = self.settings.planned_ratio;
        if point.technique != Technique::Reduce {
            // With no count, the level has the probe's recipe, and so comes from the cache.
            let is_probe = ratio == 1.0 && point.aimed_px == PROBE_PX;
            return Ok((!is_probe).then_some(((point.triangles as f64 * ratio) as usize).max(1)));
        }
        let curve = self.surveyor.reduced(step)?;
        let wanted = cheapest_at(&curve, point.aimed_px).unwrap_or(point).triangles as f64 * ratio;
        let miss = |candidate: &Point| (candidate.triangles as f64 / wanted).max(wanted / candidate.triangles as f64);
        Ok(Some(curve.iter().min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(&point).triangles))
    }

    fn all(&self) -> Result<Decisions, BakeError> {
        let Self { source, settings, .. } = *self;
        let whole = Point::source(source.counts);
        let has_plan = settings.targets().iter().any(|target| matches!(target, Target::Planned(_)));
        let technique = settings.technique.unwrap_or(Technique::Auto);
        let candidates =
            (has_plan && source.simplifier.is_some()).then(|| self.candidates(technique, None)).transpose()?;
        let candidates = candidates.unwrap_or_default();
        let allowed_bytes = source.allowed_texture_bytes(settings);
        let planned = plan_within_memory(whole, &candidates.for_planning(), MOST_PLANNED, allowed_bytes);
        let mut list = Vec::new();
        let mut so_far = CutsSoFar::new(source, settings);
        let mut before = whole;
        let mut has_merged = false;
        for request in self.in_order(&planned) {
            let permissions = AutoPermissions::of(source, settings, request);
            let mut step = self.step(settings, request, &mut so_far);
            let (mut reason, mut planned_px) = (Ok(String::new()), None);
            if let Some(target) = settings.levels[request].target().filter(|_| source.simplifier.is_some()) {
                let choice = self.choose((request, target), &step, permissions, &planned, before)?;
                let choice = choice.and_then(|choice| match choice.goal {
                    Goal::Triangles(count) | Goal::Planned { triangles: Some(count), .. }
                        if !settings.caps.allows(count) =>
                    {
                        Err(TOO_FINE.to_owned())
                    }
                    _ => Ok(choice),
                });
                if let Ok(Choice { point, goal, .. }) = choice {
                    let error = || match goal {
                        Goal::Triangles(count) => source.error_for(count),
                        Goal::Error(error, _) => error,
                        Goal::Planned { .. } => self.error_at(if let Target::Screen(size_px) = target {
                            size_px.into()
                        } else {
                            point.size_px
                        }),
                    };
                    so_far.add_rig(source, (settings, request), error)?;
                    has_merged |= point.merges;
                    step.cuts = so_far.cuts.clone();
                    step = self.at(&step, Point { merges: has_merged, ..point }, goal, (settings, request));
                }
                before = choice.as_ref().map_or(before, |choice| choice.expected.unwrap_or(whole));
                planned_px = choice.as_ref().ok().and_then(|choice| Some(choice.expected?.size_px / SIZE_MARGIN));
                reason = choice.map(|choice| choice.reason);
            }
            let AutoPermissions { is_auto_allowed, obstacle, .. } = permissions;
            let is_merged_by_auto = has_merged && !so_far.cuts.merge_parts;
            list.push(Decision { request, step, reason, planned_px, is_merged_by_auto, is_auto_allowed, obstacle });
        }
        Ok(Decisions {
            list,
            passed_over: explain::passed_over(whole, &candidates.points, &candidates.probes, &planned),
        })
    }

    /// Chooses an entry's technique and goal. The inner error says why the entry gets no level. `before` is the
    /// previous level, as far as it is known.
    fn choose(
        &self,
        (request, target): (usize, Target),
        step: &Step,
        permissions: AutoPermissions,
        planned: &[Point],
        before: Point,
    ) -> Result<Result<Choice, String>, BakeError> {
        let Self { source, settings, .. } = *self;
        let technique = settings.technique(request);
        let candidates = || self.candidates(technique, Some(permissions));
        let of_point = |point: Point, mut reason: String| {
            if settings.planned_ratio != 1.0 {
                reason +=
                    &format!(" Ratio leaves it about {} of those triangles.", human::percent(settings.planned_ratio));
            }
            let goal = self.planned_goal(self.triangles(point, step)?, point.aimed_px, (settings, request));
            Ok(Ok(Choice { point, goal, expected: Some(point), reason }))
        };
        let goal = match target {
            Target::Ratio(ratio) => Goal::Triangles((ratio * source.counts.triangles as f64).round() as usize),
            Target::Triangles(count) => Goal::Triangles(count),
            Target::Error(error) => Goal::Error(error, settings.metric(request)),
            Target::Screen(size_px) => {
                let points = candidates()?.points;
                let may_follow = |point: &Point| {
                    point.technique != Technique::Reduce
                        || before.technique == Technique::Reduce
                        || !permissions.may_bake
                };
                let points = Vec::from_iter(points.into_iter().filter(may_follow));
                let point = cheapest_at(&points, f64::from(size_px) * SIZE_MARGIN);
                let is_cut =
                    step.options != settings.plain_options(source.asset()) || settings.levels[request].has_cuts();
                let Some(point) = point.filter(|point| {
                    is_cut || settings.levels[request].required || saves_enough(point.counts(), before.counts())
                }) else {
                    return Ok(Err(SAVES_TOO_LITTLE.to_owned()));
                };
                let reason = format!("It costs least of what looks right at {size_px} px: {}.", describe(&point));
                return of_point(point, reason);
            }
            Target::Planned(number) => {
                let Some(&planned_point) = planned.get(number - 1) else { return Ok(Err(SAVES_TOO_LITTLE.to_owned())) };
                let points = candidates()?.points;
                // An entry may name its own technique, or rule out the one that the plan chose.
                let point = Some(planned_point)
                    .filter(|point| points.contains(point))
                    .or_else(|| cheapest_at(&points, planned_point.size_px));
                let Some(point) = point else { return Ok(Err(SAVES_TOO_LITTLE.to_owned())) };
                let reason = explain::planned(Point::source(source.counts), planned, number - 1);
                return of_point(point, reason);
            }
        };
        let whole = Point::source(source.counts);
        let mut point =
            Point { technique: if technique == Technique::Auto { Technique::Reduce } else { technique }, ..whole };
        let mut reason = format!("It is set to {target}.");
        if permissions.may_merge || permissions.may_bake {
            let points = candidates()?.points;
            let size_px = match goal {
                Goal::Triangles(count) => {
                    let within = points
                        .iter()
                        .filter(|candidate| candidate.technique == Technique::Reduce && candidate.triangles <= count);
                    within.map(|candidate| candidate.size_px).fold(0.0, f64::max).max(super::plan::SMALLEST_PX)
                }
                Goal::Error(error, _) => SelectionSettings::size_at_error(error, source.bounds.radius),
                Goal::Planned { aimed_px, .. } => aimed_px,
            };
            point = cheapest_at(&points, size_px).unwrap_or(point);
            reason += &format!(
                " At about {} px, {} costs least.",
                human::count(size_px as usize),
                explain::technique_phrase(&point)
            );
        }
        Ok(Ok(Choice { point, goal, expected: None, reason }))
    }
}

struct Choice {
    /// Only the point's technique and merging are used.
    point: Point,
    goal: Goal,
    /// What the curves predict for the level. None unless it was chosen from them.
    expected: Option<Point>,
    reason: String,
}
