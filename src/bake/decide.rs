//! Decides how each entry of `bake.levels` is made, before any of them is.

use lodscope_base::cancel::Cancelled;
use lodscope_base::human;

use super::cuts_so_far::CutsSoFar;
use super::draw_calls::{Materials, static_draw_calls};
use super::error::BakeError;
use super::explain::{self, describe};
use super::level::{Goal, MOST_FUSED_PX};
use super::obstacle::Obstacle;
use super::plan::{Point, cheapest_at, plan, plan_within_memory, saves_enough};
use super::source::Source;
use super::step::{MapSettings, Step};
use super::survey::{PROBE_PX, Surveyor, as_speck, corrected, fused};
use crate::settings::{BakeSettings, MOST_PLANNED, SelectionSettings, Target, Technique};

/// Cards keep a plant's outline with no leaf grown, so they are chosen unless a mesh costs under this share of them.
const WORTH_LEAF_MESH: f64 = 0.6;
/// A curve is often off by up to half an octave, and a size that is asked for should be met all the same.
const SIZE_MARGIN: f64 = std::f64::consts::SQRT_2;
/// A little over the step between two rungs.
const BESIDE_PROBE: f64 = 1.25;
pub(super) const TOO_FINE: &str = "it has more triangles than the platform allows";
const SAVES_TOO_LITTLE: &str = "it would save too little";

/// What is to be done for one entry.
pub(super) struct Decision {
    pub request: usize,
    /// For a level that has no target, only its options and its cuts count.
    pub step: Step,
    /// Why the level is what it is, or why there is to be none.
    pub reason: Result<String, String>,
    pub planned_px: Option<f64>,
    /// It is `auto` that has merged its parts, and that has chosen its technique.
    pub is_merged_by_auto: bool,
    pub is_free: bool,
    pub obstacle: Option<Obstacle>,
}

pub(super) struct Decisions {
    /// From fine to coarse, where their targets can be compared.
    pub list: Vec<Decision>,
    /// What the plan could have had, as sentences.
    pub passed_over: Vec<String>,
}

/// The points that a level can be chosen from.
#[derive(Default)]
struct Menu {
    points: Vec<Point>,
    /// What was measured of each technique that bakes.
    probes: Vec<Point>,
    /// The triangles of the reduced level that was probed.
    probed_triangles: Option<usize>,
}

impl Menu {
    /// The reduced probe has been made and measured, so it stands in for the rungs next to it.
    fn for_planning(&self) -> Vec<Point> {
        let is_beside = |own: &Point, probed: usize| {
            let ratio = own.triangles as f64 / probed as f64;
            own.technique == Technique::Reduce && ratio != 1.0 && ratio.max(ratio.recip()) < BESIDE_PROBE
        };
        let is_kept = |own: &Point| self.probed_triangles.is_none_or(|probed| !is_beside(own, probed));
        self.points.iter().copied().filter(is_kept).collect()
    }
}

/// What `auto` may do for an entry.
#[derive(Clone, Copy)]
struct Freedom {
    is_free: bool,
    may_merge: bool,
    may_bake: bool,
    obstacle: Option<Obstacle>,
}

impl Freedom {
    fn of(source: &Source, settings: &BakeSettings, request: usize) -> Self {
        let technique = settings.technique(request);
        let is_free = technique == Technique::Auto && settings.lets_auto_bake();
        let obstacle = (is_free || technique.always_bakes_materials())
            .then(|| Obstacle::find(source, settings, request))
            .flatten();
        let may_fuse = is_free && !settings.of_level(request).keep_hidden;
        Self {
            is_free,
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

/// The sizes at which `auto` takes a baked level to look right.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BakedRange {
    AsProbed,
    SpecksOnly,
}

pub(super) fn decide(
    surveyor: Surveyor,
    settings: &BakeSettings,
    baked_range: BakedRange,
) -> Result<Decisions, BakeError> {
    Decider { surveyor, source: surveyor.source, settings, baked_range }.all()
}

impl Decider<'_> {
    fn error_at(&self, size_px: f64) -> f64 {
        SelectionSettings::error_at_size(size_px, self.source.bounds.radius)
    }

    /// With no technique and no goal yet.
    fn step(&self, settings: &BakeSettings, request: usize, so_far: &mut CutsSoFar) -> Step {
        let own = settings.of_level(request);
        let options = so_far.add(self.source, settings, request);
        Step {
            cuts: so_far.cuts.clone(),
            maps: MapSettings { width_px: own.texture_px, most_px: own.max_texture_px, adds_occlusion: own.occlusion },
            is_chained: own.chained,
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

    /// A step with a goal, and with a point's technique and merging.
    fn at(&self, step: &Step, point: Point, goal: Goal, (settings, request): (&BakeSettings, usize)) -> Step {
        let most_draws = || static_draw_calls(self.source, settings, Materials::InPalettes);
        let mut cuts = if point.merges { step.cuts.merged(&step.options) } else { step.cuts.clone() };
        if point.merges && point.technique == Technique::Reduce && Freedom::of(self.source, settings, request).may_bake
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

    /// The curves of the chain's own settings, for a technique. No entry has a say in them, so none moves another.
    fn menu(&self, technique: Technique, freedom: Option<Freedom>) -> Result<Menu, BakeError> {
        let Self { source, surveyor, .. } = *self;
        let levels = vec![Target::Screen(PROBE_PX as u32).into()];
        let settings = &BakeSettings { levels, technique: Some(technique), chained: false, ..self.settings.clone() };
        let Freedom { may_merge, may_bake, .. } = freedom.unwrap_or_else(|| Freedom::of(source, settings, 0));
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
            return Ok(Menu::default());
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
            // It has been asked for by name, and so is shown at every size, however it looks there.
            let curve = |&probe: &Point| surveyor.baked(Point { least_px: 0.0, ..probe }, floor, step.maps.width_px);
            let points = probes.iter().flat_map(curve).collect();
            return Ok(Menu { points, probes, probed_triangles: None });
        }

        let reduced = || {
            let points = surveyor.reduced(&step)?;
            let Some(point) = cheapest_at(&points, PROBE_PX) else {
                return Ok((points.to_vec(), None));
            };
            let found = probe(Point { merges: may_merge, ..point })?;
            let correct =
                |&own: &Point| found.map_or(own, |found| corrected(own, Point { aimed_px: point.aimed_px, ..found }));
            Ok::<_, Cancelled>((points.iter().map(correct).collect(), Some(point.triangles)))
        };
        let probes = || if may_bake { surveyor.probes(|technique| probe(unmade(technique))) } else { Ok(Vec::new()) };
        let (reduced, probes) = rayon::join(reduced, probes);
        let ((mut points, probed_triangles), probes) = (reduced?, probes?);
        if may_merge {
            let near = points.iter().copied().filter(|own| own.size_px > MOST_FUSED_PX);
            points = near.chain(points.iter().copied().map(merged)).collect();
        }
        let most_draws = merged_draws.min(whole.draw_calls);
        let baked = probes
            .iter()
            .filter(|own| own.draw_calls <= most_draws)
            .flat_map(|&own| surveyor.baked(own, floor, step.maps.width_px));
        let in_range = |point: Point| {
            if self.baked_range == BakedRange::SpecksOnly || point.least_px >= point.size_px {
                as_speck(point)
            } else {
                point
            }
        };
        let baked = Vec::from_iter(baked.filter(|own| own.aimed_px <= MOST_FUSED_PX * 1.01).map(fused).map(in_range));
        if source.has_leaf_cards() {
            let is_outdone = |own: &Point| {
                baked.iter().any(|cards| cards.size_px >= own.size_px && cards.cost() * WORTH_LEAF_MESH <= own.cost())
            };
            points.retain(|own| !is_outdone(own));
        }
        points.extend(baked);
        Ok(Menu { points, probes, probed_triangles })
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
                Target::Planned(number) => (2, -planned.get(number - 1).map_or(0.0, |own| own.size_px)),
            })
        };
        let mut order = Vec::from_iter(0..self.settings.levels.len());
        for run in order.chunk_by_mut(|a, b| coarseness(a).zip(coarseness(b)).is_some_and(|(a, b)| a.0 == b.0)) {
            run.sort_by(|a, b| coarseness(a).partial_cmp(&coarseness(b)).unwrap_or(std::cmp::Ordering::Equal));
        }
        order
    }

    /// The triangles of a point as an entry makes it: with its own options, and with the chain's ratio.
    fn triangles(&self, point: Point, step: &Step) -> Result<Option<usize>, Cancelled> {
        let ratio = self.settings.planned_ratio;
        if point.technique != Technique::Reduce {
            // The probe is a level like any other, and has been made already.
            let is_probe = ratio == 1.0 && point.aimed_px == PROBE_PX;
            return Ok((!is_probe).then_some(((point.triangles as f64 * ratio) as usize).max(1)));
        }
        let own = self.surveyor.reduced(step)?;
        let wanted = cheapest_at(&own, point.aimed_px).unwrap_or(point).triangles as f64 * ratio;
        let miss = |own: &Point| (own.triangles as f64 / wanted).max(wanted / own.triangles as f64);
        Ok(Some(own.iter().min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(&point).triangles))
    }

    fn all(&self) -> Result<Decisions, BakeError> {
        let Self { source, settings, .. } = *self;
        let whole = Point::source(source.counts);
        let has_plan = settings.targets().iter().any(|target| matches!(target, Target::Planned(_)));
        let technique = settings.technique.unwrap_or(Technique::Auto);
        let menu = (has_plan && source.simplifier.is_some()).then(|| self.menu(technique, None)).transpose()?;
        let menu = menu.unwrap_or_default();
        // Whoever names a technique or a width for the textures has chosen to spend the memory.
        let planned = if technique == Technique::Auto && settings.texture_px.is_none() {
            plan_within_memory(whole, &menu.for_planning(), MOST_PLANNED, source.bytes + source.texture_bytes)
        } else {
            plan(whole, &menu.for_planning(), MOST_PLANNED)
        };
        let mut list = Vec::new();
        let mut so_far = CutsSoFar::new(source, settings);
        let mut before = whole;
        let mut has_merged = false;
        for request in self.in_order(&planned) {
            let freedom = Freedom::of(source, settings, request);
            let mut step = self.step(settings, request, &mut so_far);
            let (mut reason, mut planned_px) = (Ok(String::new()), None);
            if let Some(target) = settings.levels[request].target().filter(|_| source.simplifier.is_some()) {
                let choice = self.choose((request, target), &step, freedom, &planned, before)?;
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
                        Goal::Planned { .. } => {
                            self.error_at(if let Target::Screen(own) = target { own.into() } else { point.size_px })
                        }
                    };
                    so_far.add_rig(source, (settings, request), error)?;
                    has_merged |= point.merges;
                    step.cuts = so_far.cuts.clone();
                    step = self.at(&step, Point { merges: has_merged, ..point }, goal, (settings, request));
                }
                before = choice.as_ref().map_or(before, |own| own.expected.unwrap_or(whole));
                planned_px = choice.as_ref().ok().and_then(|own| Some(own.expected?.size_px / SIZE_MARGIN));
                reason = choice.map(|own| own.reason);
            }
            let Freedom { is_free, obstacle, .. } = freedom;
            let is_merged_by_auto = has_merged && !so_far.cuts.merge_parts;
            list.push(Decision { request, step, reason, planned_px, is_merged_by_auto, is_free, obstacle });
        }
        Ok(Decisions { list, passed_over: explain::passed_over(whole, &menu.points, &menu.probes, &planned) })
    }

    /// An error is why the entry is to have no level. `before` is the level before it, as far as that is known.
    fn choose(
        &self,
        (request, target): (usize, Target),
        step: &Step,
        freedom: Freedom,
        planned: &[Point],
        before: Point,
    ) -> Result<Result<Choice, String>, BakeError> {
        let Self { source, settings, .. } = *self;
        let technique = settings.technique(request);
        let menu = || self.menu(technique, Some(freedom));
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
                let points = menu()?.points;
                let may_follow = |own: &Point| {
                    own.technique != Technique::Reduce || before.technique == Technique::Reduce || !freedom.may_bake
                };
                let points = Vec::from_iter(points.into_iter().filter(may_follow));
                let point = cheapest_at(&points, f64::from(size_px) * SIZE_MARGIN);
                let is_cut =
                    step.options != settings.plain_options(source.asset()) || settings.levels[request].has_cuts();
                let Some(point) = point.filter(|own| is_cut || saves_enough(own.counts(), before.counts())) else {
                    return Ok(Err(SAVES_TOO_LITTLE.to_owned()));
                };
                let reason = format!("It costs least of what looks right at {size_px} px: {}.", describe(&point));
                return of_point(point, reason);
            }
            Target::Planned(number) => {
                let Some(&own) = planned.get(number - 1) else { return Ok(Err(SAVES_TOO_LITTLE.to_owned())) };
                let points = menu()?.points;
                // An entry may name a technique of its own, or rule the plan's out.
                let point = Some(own).filter(|own| points.contains(own)).or_else(|| cheapest_at(&points, own.size_px));
                let Some(point) = point else { return Ok(Err(SAVES_TOO_LITTLE.to_owned())) };
                let reason = explain::planned(Point::source(source.counts), planned, number - 1);
                return of_point(point, reason);
            }
        };
        let whole = Point::source(source.counts);
        let mut point =
            Point { technique: if technique == Technique::Auto { Technique::Reduce } else { technique }, ..whole };
        let mut reason = format!("It is set to {target}.");
        if freedom.may_merge || freedom.may_bake {
            let points = menu()?.points;
            let size_px = match goal {
                Goal::Triangles(count) => {
                    let within =
                        points.iter().filter(|own| own.technique == Technique::Reduce && own.triangles <= count);
                    within.map(|own| own.size_px).fold(0.0, f64::max).max(super::plan::SMALLEST_PX)
                }
                Goal::Error(error, _) => SelectionSettings::size_at_error(error, source.bounds.radius),
                Goal::Planned { aimed_px, .. } => aimed_px,
            };
            point = cheapest_at(&points, size_px).unwrap_or(point);
            reason +=
                &format!(" At about {} px, {} costs least.", human::count(size_px as usize), explain::how(&point));
        }
        Ok(Ok(Choice { point, goal, expected: None, reason }))
    }
}

struct Choice {
    /// For its technique and its merging.
    point: Point,
    goal: Goal,
    /// What the curves say of it.
    expected: Option<Point>,
    reason: String,
}
