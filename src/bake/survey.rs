//! The curves that a chain is planned from: for each technique, what it would cost at each size on screen.
//!
//! The curve for reduction is read from one recorded descent. A level's look is unknown until it is drawn, so one small
//! level of each technique, the probe, is made and measured, and the technique's curve is fitted through it.

use std::sync::Arc;

use glam::DVec2;
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::{LEAST_JUDGED_PX, LEAVES_ARE_NOISE_PX};
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::rebake::{LARGEST_WITH_CHIPS_PX, RebakeError};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use super::finish::{Finisher, Pass};
use super::level::MOST_FUSED_PX;
use super::plan::{LARGEST_PX, Point, SIZE_STEP, SMALLEST_PX, cheapest_at};
use super::rebaker::cloud_triangles;
use super::reducer::{ERROR_PER_TOLERANCE, planning_ladder};
use super::source::Source;
use super::step::Step;
use crate::settings::{SelectionSettings, Technique};

/// The size that probes aim at: the middle, on a log scale, of the sizes that `auto` bakes for.
pub(super) const PROBE_PX: f64 = 64.0;
/// A reduced probe has fallen far short if it looks right only under this share of [`PROBE_PX`].
const SHORT_PROBE: f64 = 0.5;
/// Up to this many source triangles, every baking technique is probed. Above it, the others are skipped if the first
/// gets within an octave of its aim: such a proxy is seldom beaten, unless the source is hardly finer than its shell.
const MOST_ALWAYS_PROBED: usize = 10_000;
/// meshopt estimates the error of the bare shape. Seams and shading multiply a level's error by about this factor.
pub(super) const ERROR_PER_BARE_ERROR: f64 = 1.6;
/// Exponents of the size that a baked level aims at, fitted to the benchmark's models. `TRIANGLES_PER_AIM` gives its
/// triangles. `SIZE_PER_SMALLER_AIM` gives the size at which it looks right, for aims under the probe's.
const TRIANGLES_PER_AIM: f64 = 1.2;
const SIZE_PER_SMALLER_AIM: f64 = 1.1;
/// The exponent of the aimed size that gives a baked level's texels. Charts grow with the size squared, and gutters
/// linearly.
const TEXELS_PER_AIM: f64 = 1.7;

#[derive(Clone, Copy)]
pub(super) struct Surveyor<'a> {
    pub source: &'a Source,
    pub pass: Pass,
    pub task: &'a Task,
}

/// The sizes at which curves are sampled, down from the largest that an entry can ask for.
fn sizes_px() -> impl Iterator<Item = f64> {
    let sizes = std::iter::successors(Some(2.0 * LARGEST_PX), |size_px| Some(size_px / SIZE_STEP));
    sizes.take_while(|&size_px| size_px > SMALLEST_PX / 4.0)
}

impl Surveyor<'_> {
    fn quality(&self) -> Quality {
        if self.pass.is_rough_for(self.source) { Quality::Preview } else { Quality::Final }
    }

    fn error_at(&self, size_px: f64) -> f64 {
        SelectionSettings::error_at_size(size_px, self.source.bounds.radius)
    }

    /// A step's curve, from the cache or from `find`. While a slider moves, the curve of a similar earlier step will
    /// do.
    fn cached_curve(
        &self,
        step: &Step,
        find: impl FnOnce() -> Result<Vec<Point>, Cancelled>,
    ) -> Result<Arc<Vec<Point>>, Cancelled> {
        let is_like = |(known, _): &(Step, Quality)| {
            let [options, other] = [&step.options, &known.options];
            *known == Step { options: other.clone(), ..step.clone() }
                && options.can_go_on_from(other)
                && other.can_go_on_from(options)
                && options.min_triangles == other.min_triangles
        };
        let curves = &self.source.curves;
        let exact = || curves.latest(|known| known.0 == *step);
        match (self.pass == Pass::Draft).then(|| exact().or_else(|| curves.latest(is_like))).flatten() {
            Some(known) => Ok(known),
            None => curves.get_or_make(&(step.clone(), self.quality()), find),
        }
    }

    /// The curve of reduced levels, which keep the source's nodes and materials, from fine to coarse. Only the options
    /// of `step` are used.
    pub(super) fn reduced(&self, step: &Step) -> Result<Arc<Vec<Point>>, Cancelled> {
        let Self { source, task, .. } = *self;
        let (all, floor) = (source.counts.triangles, step.options.min_triangles);
        let point = |size_px: f64, triangles: usize| Point {
            aimed_px: size_px,
            size_px,
            triangles: triangles.max(floor).min(all),
            ..Point::source(source.counts)
        };
        let find = || {
            if source.has_leaf_cards() {
                // Leaves are not thinned by a descent. Their error follows their spacing, and at a screen's height all
                // are needed.
                let share = |size_px: f64| (all as f64 * size_px / LARGEST_PX) as usize;
                return Ok(sizes_px().map(|size_px| point(size_px, share(size_px))).collect());
            }
            if self.quality() == Quality::Preview {
                let triangles = |size_px| source.triangles_for(self.error_at(size_px) / ERROR_PER_BARE_ERROR);
                return Ok(sizes_px().map(|size_px| point(size_px, triangles(size_px))).collect());
            }
            let size_px = |tolerance: f64| {
                SelectionSettings::size_at_error(tolerance * ERROR_PER_TOLERANCE, source.bounds.radius)
            };
            let ladder = planning_ladder(source, &step.options, task)?;
            Ok(ladder.rungs.iter().map(|rung| point(size_px(rung.tolerance), rung.triangles)).collect())
        };
        self.cached_curve(&Step::of_options(step.options.clone()), find)
    }

    /// Makes and measures a level that is aimed at [`PROBE_PX`]. None if it cannot be made.
    pub(super) fn probe(&self, step: &Step) -> Result<Option<Point>, Cancelled> {
        let Self { source, task, .. } = *self;
        let find = || {
            let pass = if self.quality() == Quality::Final { Pass::Final } else { Pass::Preview };
            let level = match (Finisher { source, pass, task }).alone(step) {
                Ok(level) => level,
                Err(RebakeError::Failed(_)) => return Ok(Vec::new()),
                Err(RebakeError::Cancelled(cause)) => return Err(cause),
            };
            let error = source.selection_error(&level, step.goal.metric(), task)?;
            Ok(vec![Point {
                technique: step.technique,
                merges: step.cuts.merge_parts,
                aimed_px: PROBE_PX,
                size_px: SelectionSettings::size_at_error(error, source.bounds.radius),
                least_px: level.least_px(),
                triangles: level.counts.triangles,
                draw_calls: level.counts.draw_calls,
                texture_bytes: level.texture_bytes(source.asset()),
            }])
        };
        Ok(self.cached_curve(step, find)?.first().copied())
    }

    /// The curve of a technique that bakes materials, extrapolated from its probe.
    pub(super) fn baked(&self, probe: Point, floor: usize, set_width_px: Option<u32>) -> Vec<Point> {
        let point = |aimed_px: f64| {
            let growth = aimed_px / PROBE_PX;
            let triangles = match probe.technique {
                // A smaller cloud would save less than a draw call costs, and its chips would stand out of the noise.
                Technique::Cards => {
                    cloud_triangles(aimed_px.max(LEAVES_ARE_NOISE_PX as f64)) as f64 / cloud_triangles(PROBE_PX) as f64
                }
                _ => growth.powf(TRIANGLES_PER_AIM),
            };
            // A probe that fell short lacks more than triangles and texels, and a larger level makes up only part of
            // that.
            let gain = growth.powf(if growth > 1.0 {
                (probe.size_px / PROBE_PX).clamp(0.5, 1.0)
            } else {
                SIZE_PER_SMALLER_AIM
            });
            // A probe that beat its aim may have been lucky. Its advantage fades at smaller sizes, by a third for
            // each octave.
            let luck_discount = (probe.size_px / PROBE_PX).max(1.0).powf((growth.log2() / 3.0).clamp(-1.0, 0.0));
            let texture_bytes = match probe.technique {
                _ if set_width_px.is_some() => probe.texture_bytes,
                // The probe is made of chips, so it says nothing about the size of a card atlas.
                Technique::Cards if aimed_px > LARGEST_WITH_CHIPS_PX => {
                    self.source.likely_texture_bytes(None, aimed_px)
                }
                _ => (probe.texture_bytes as f64 * growth.powf(TEXELS_PER_AIM)) as usize,
            };
            // Where leaves are noise, a cloud is judged more leniently than its probe was, and meets its aim.
            let sure_px = match probe.technique {
                Technique::Cards if self.source.structure() == Structure::Foliage => {
                    aimed_px.min(LEAVES_ARE_NOISE_PX as f64).min(probe.size_px)
                }
                _ => 0.0,
            };
            Point {
                aimed_px,
                size_px: (probe.size_px * gain * luck_discount).max(sure_px),
                least_px: probe.least_px * growth,
                triangles: ((probe.triangles as f64 * triangles).round() as usize).max(floor.min(probe.triangles)),
                texture_bytes,
                ..probe
            }
        };
        let is_probe = |size_px: f64| (size_px / PROBE_PX - 1.0).abs() < 0.01;
        sizes_px().map(|size_px| point(if is_probe(size_px) { PROBE_PX } else { size_px })).collect()
    }

    /// Probes the techniques that `auto` may bake with. `probe` makes one probe.
    pub(super) fn probes(
        &self,
        probe: impl Fn(Technique) -> Result<Option<Point>, Cancelled> + Sync,
    ) -> Result<Vec<Point>, Cancelled> {
        let [likeliest, others @ ..] = self.baking_techniques() else { return Ok(Vec::new()) };
        let first = probe(*likeliest)?;
        let is_settled = self.source.counts.triangles > MOST_ALWAYS_PROBED
            && first.is_some_and(|point| point.size_px >= PROBE_PX / 2.0);
        let others = others
            .par_iter()
            .filter(|_| !is_settled)
            .map(|&technique| probe(technique))
            .collect::<Result<Vec<_>, _>>()?;
        Ok([first].into_iter().chain(others).flatten().collect())
    }

    /// The baking techniques to try, likeliest first. A mesh that deforms gets no proxy, whose shell could fuse limbs
    /// that a pose then parts. Nor does foliage, whose shell is a sponge. Only a rebake keeps lightmap UVs.
    fn baking_techniques(&self) -> &'static [Technique] {
        let asset = self.source.asset();
        let deforms = asset.morph_target_count() > 0 || asset.scene().nodes.iter().any(|node| node.skin.is_some());
        match self.source.structure() {
            _ if deforms || self.source.lightmap().is_some() => &[Technique::Rebake],
            Structure::Foliage => &[Technique::Cards],
            Structure::Openwork => &[Technique::Proxy, Technique::Rebake, Technique::Cards],
            Structure::Solid => &[Technique::Proxy, Technique::Rebake],
        }
    }
}

/// Corrects a curve of reduced levels by a probe at [`PROBE_PX`], since the descent's errors predict a level's look
/// worse as it gets smaller. A probe that falls far short has lost some detail that finer levels may keep, and so says
/// little about them: the corrected curve is then probed once more. Also returns the probes' triangles.
pub(super) fn reduced_by_probes(
    curve: &[Point],
    probe: impl Fn(Point) -> Result<Option<Point>, Cancelled>,
) -> Result<(Vec<Point>, Vec<usize>), Cancelled> {
    let mut points = curve.to_vec();
    let mut probes = Vec::<Point>::new();
    while probes.len() < 2 && probes.iter().all(|probe| probe.size_px < PROBE_PX * SHORT_PROBE) {
        let is_finer = |point: &Point| probes.iter().all(|probe| point.aimed_px > probe.aimed_px);
        let Some(point) = cheapest_at(&points, PROBE_PX).filter(is_finer) else { break };
        let Some(Point { size_px, .. }) = probe(point)? else { break };
        probes.insert(0, Point { size_px, ..point });
        points = curve.iter().map(|&estimate| corrected(estimate, &probes)).collect();
    }
    Ok((points, probes.iter().map(|probe| probe.triangles).collect()))
}

/// Corrects the size of a reduced point by `probes`, from fine to coarse. The correction is zero at a screen's height,
/// and is interpolated by octaves.
fn corrected(point: Point, probes: &[Point]) -> Point {
    let octaves = |point: &Point| (LARGEST_PX / point.aimed_px).log2().max(0.0);
    // At each probe: its octaves under a screen's height, and those of its measured size over its predicted one.
    let of_probe = |probe: &Point| DVec2::new(octaves(probe), (probe.size_px / probe.aimed_px).log2().min(1.0));
    let known = Vec::from_iter([DVec2::ZERO].into_iter().chain(probes.iter().map(of_probe)));
    let (at, last) = (octaves(&point), known[probes.len()]);
    let gain = match known.windows(2).find(|pair| at < pair[1].x) {
        Some(pair) => pair[0].y + (pair[1].y - pair[0].y) * (at - pair[0].x) / (pair[1].x - pair[0].x),
        // Past the last probe a shortfall goes on growing, and an advantage fades.
        None => last.y * (1.0 - last.y.signum() * (at - last.x) / (LARGEST_PX / PROBE_PX).log2()).max(0.0),
    };
    Point { size_px: point.aimed_px * gain.exp2(), ..point }
}

/// Limits a baked level to sizes too small to judge. Even one that looks right at no size is useful there, for its
/// single draw call.
pub(super) fn limited_to_tiny_sizes(point: Point) -> Point {
    Point { size_px: point.size_px.min(LEAST_JUDGED_PX), least_px: 0.0, ..point }
}

/// Limits a merged or baked level to [`MOST_FUSED_PX`], above which `auto` shows no such level.
pub(super) fn fused(point: Point) -> Point {
    Point { size_px: point.size_px.min(MOST_FUSED_PX), ..point }
}
