//! The curves that a chain is planned from: for each technique, what it would cost at each size on screen.
//!
//! That of reducing is read from one recorded descent. How a level looks cannot be told before it is drawn, so one small
//! level of each technique is made and measured, and its curve is laid through that probe.

use std::sync::Arc;

use lodscope_base::cancel::{Cancelled, Task};
use lodscope_measure::LEAST_JUDGED_PX;
use lodscope_reduce::foliage::Structure;
use lodscope_reduce::rebake::{LARGEST_WITH_CHIPS_PX, RebakeError};
use lodscope_reduce::simplify::Quality;
use rayon::prelude::*;

use super::finish::{Finisher, Pass};
use super::level::MOST_FUSED_PX;
use super::plan::{LARGEST_PX, Point, SMALLEST_PX};
use super::rebaker::cloud_triangles;
use super::reducer::{error_per_tolerance, planning_ladder};
use super::source::Source;
use super::step::Step;
use crate::settings::{SelectionSettings, Technique};

/// The middle of the sizes that `auto` bakes for, by their logarithm.
pub(super) const PROBE_PX: f64 = 64.0;
/// A proxy that gets within an octave of its size is seldom beaten, except where the source is hardly finer than its
/// shell. Up to so many triangles the other techniques are tried all the same.
const MOST_ALWAYS_PROBED: usize = 10_000;
/// meshopt's estimates are of the bare shape. Seams and shading make a level's error about this many times that.
const ERROR_PER_BARE_ERROR: f64 = 1.6;
/// A baked level's triangles go with about this power of the size that it aims at. Under the probe's, the size that it
/// looks right at goes with the other. Both are fitted to the benchmark's models.
const TRIANGLES_PER_AIM: f64 = 1.2;
const SIZE_PER_SMALLER_AIM: f64 = 1.3;
/// Its charts go with the square of that size, and its gutters with the size itself.
const TEXELS_PER_AIM: f64 = 1.7;

#[derive(Clone, Copy)]
pub(super) struct Surveyor<'a> {
    pub source: &'a Source,
    pub pass: Pass,
    pub task: &'a Task,
}

/// Four to an octave, from the largest that an entry can ask for.
fn sizes_px() -> impl Iterator<Item = f64> {
    let sizes = std::iter::successors(Some(2.0 * LARGEST_PX), |size_px| Some(size_px * 0.5f64.sqrt().sqrt()));
    sizes.take_while(|&size_px| size_px > SMALLEST_PX / 4.0)
}

impl Surveyor<'_> {
    fn quality(&self) -> Quality {
        if self.pass.is_rough_for(self.source) { Quality::Preview } else { Quality::Final }
    }

    fn error_at(&self, size_px: f64) -> f64 {
        SelectionSettings::error_at_size(size_px, self.source.bounds.radius)
    }

    /// While a slider moves, what was found for its last place will do.
    fn remembered(
        &self,
        step: &Step,
        find: impl FnOnce() -> Result<Vec<Point>, Cancelled>,
    ) -> Result<Arc<Vec<Point>>, Cancelled> {
        let is_like = |(known, _): &(Step, Quality)| {
            let [own, other] = [&step.options, &known.options];
            *known == Step { options: other.clone(), ..step.clone() }
                && own.can_go_on_from(other)
                && other.can_go_on_from(own)
                && own.min_triangles == other.min_triangles
        };
        let curves = &self.source.curves;
        let exact = || curves.latest(|known| known.0 == *step);
        match (self.pass == Pass::Draft).then(|| exact().or_else(|| curves.latest(is_like))).flatten() {
            Some(known) => Ok(known),
            None => curves.get_or_make(&(step.clone(), self.quality()), find),
        }
    }

    /// With the source's nodes and materials, from fine to coarse. Of `step` only the options count.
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
                // No descent thins leaves. The error goes with their spacing, and at a screen's height all are needed.
                let share = |size_px: f64| (all as f64 * size_px / LARGEST_PX) as usize;
                return Ok(sizes_px().map(|size_px| point(size_px, share(size_px))).collect());
            }
            if self.quality() == Quality::Preview {
                let triangles = |size_px| source.triangles_for(self.error_at(size_px) / ERROR_PER_BARE_ERROR);
                return Ok(sizes_px().map(|size_px| point(size_px, triangles(size_px))).collect());
            }
            let size_px = |tolerance: f64| {
                SelectionSettings::size_at_error(tolerance * error_per_tolerance(source), source.bounds.radius)
            };
            let ladder = planning_ladder(source, &step.options, task)?;
            Ok(ladder.rungs.iter().map(|rung| point(size_px(rung.tolerance), rung.triangles)).collect())
        };
        self.remembered(&Step::of_options(step.options.clone()), find)
    }

    /// What a level that was aimed at [`PROBE_PX`] came to. None if it cannot be made.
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
        Ok(self.remembered(step, find)?.first().copied())
    }

    /// Those of a technique that bakes materials, through its probe.
    pub(super) fn baked(&self, probe: Point, floor: usize, set_width_px: Option<u32>) -> Vec<Point> {
        let point = |aimed_px: f64| {
            let growth = aimed_px / PROBE_PX;
            let triangles = match probe.technique {
                Technique::Cards => cloud_triangles(aimed_px) as f64 / cloud_triangles(PROBE_PX) as f64,
                _ => growth.powf(TRIANGLES_PER_AIM),
            };
            // A probe that fell short lacks more than triangles and texels, and a larger level makes up only part of that.
            let gain = growth.powf(if growth > 1.0 {
                (probe.size_px / PROBE_PX).clamp(0.5, 1.0)
            } else {
                SIZE_PER_SMALLER_AIM
            });
            // One that is better than expected promises less and less of the sizes under its own, and nothing of a quarter of it.
            let luck = (probe.size_px / PROBE_PX).max(1.0).powf((growth.log2() / 2.0).clamp(-1.0, 0.0));
            let texture_bytes = match probe.technique {
                _ if set_width_px.is_some() => probe.texture_bytes,
                // The probe has chips, and says nothing of a page of cards.
                Technique::Cards if aimed_px > LARGEST_WITH_CHIPS_PX => {
                    self.source.likely_texture_bytes(None, aimed_px)
                }
                _ => (probe.texture_bytes as f64 * growth.powf(TEXELS_PER_AIM)) as usize,
            };
            Point {
                aimed_px,
                size_px: probe.size_px * gain * luck,
                least_px: probe.least_px * growth,
                triangles: ((probe.triangles as f64 * triangles).round() as usize).max(floor.min(probe.triangles)),
                texture_bytes,
                ..probe
            }
        };
        let is_probe = |size_px: f64| (size_px / PROBE_PX - 1.0).abs() < 0.01;
        sizes_px().map(|size_px| point(if is_probe(size_px) { PROBE_PX } else { size_px })).collect()
    }

    /// The probes of the techniques that `auto` may bake with. `probe` makes one.
    pub(super) fn probes(
        &self,
        probe: impl Fn(Technique) -> Result<Option<Point>, Cancelled> + Sync,
    ) -> Result<Vec<Point>, Cancelled> {
        let [likeliest, others @ ..] = self.baking_techniques() else { return Ok(Vec::new()) };
        let first = probe(*likeliest)?;
        let is_settled =
            self.source.counts.triangles > MOST_ALWAYS_PROBED && first.is_some_and(|own| own.size_px >= PROBE_PX / 2.0);
        let others = others.par_iter().filter(|_| !is_settled).map(|&own| probe(own)).collect::<Result<Vec<_>, _>>()?;
        Ok([first].into_iter().chain(others).flatten().collect())
    }

    /// The likeliest first. A shell could fuse limbs that a pose then parts, and that of a crown is a
    /// sponge. Only a rebake keeps the UVs of a lightmap.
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

/// The descent's own errors say less and less of how a level looks as it gets smaller. So its sizes are corrected by a
/// probe: not at all at a screen's height, and more with each octave below that.
pub(super) fn corrected(point: Point, probe: Point) -> Point {
    let share = ((LARGEST_PX / point.aimed_px).ln() / (LARGEST_PX / PROBE_PX).ln()).max(0.0);
    let gain = (probe.size_px / probe.aimed_px).min(2.0);
    // A probe that is better than expected promises nothing of the sizes under its own.
    Point {
        size_px: point.aimed_px * gain.powf(if gain > 1.0 { share.min(2.0 - share).max(0.0) } else { share }),
        ..point
    }
}

/// A baked level that looks right at no size is still fit for a speck, where all that counts is its one draw call.
pub(super) fn as_speck(point: Point) -> Point {
    Point { size_px: point.size_px.min(LEAST_JUDGED_PX), least_px: 0.0, ..point }
}

/// `auto` shows nothing that it has merged or baked above [`MOST_FUSED_PX`].
pub(super) fn fused(point: Point) -> Point {
    Point { size_px: point.size_px.min(MOST_FUSED_PX), ..point }
}
