//! Chooses a Final level among its candidates, of which Preview's level is always one.

use std::sync::{Arc, OnceLock};

use super::{Goal, Level, Provenance, Source};
use crate::bake::settings::ErrorMetric;
use crate::base::cancel::{Cancelled, Task, try_once};
use crate::reduce::simplify::{Method, Quality};

/// Final may buy its lower worst error with no more than this much of the mean error, the shading or the mapping.
const FIDELITY_ALLOWANCE: f64 = 1.05;

/// Preview has lost a part if its error is over this share of the radius, and [`LOST_PART_GAIN`] times the fit's.
const LOST_PART_RADIUS: f64 = 0.02;
const LOST_PART_GAIN: f64 = 8.0;

/// A fit with at most this share of Preview's error is not worth trying to beat.
const CLEAR_GAIN: f64 = 0.65;
/// A second fit from the source is tried on meshes up to this size, where it takes about a second.
const CAREFUL_TRIANGLES: usize = 30_000;

pub(crate) struct Tournament<'s> {
    pub source: &'s Source,
    pub task: &'s Task,
}

impl Tournament<'_> {
    /// The nearest candidate, unless it looks so much worse than Preview's level that it would have to switch later.
    pub(super) fn choose(
        &self,
        rough: &Arc<Level>,
        preview: &Arc<Level>,
        metric: ErrorMetric,
    ) -> Result<Arc<Level>, Cancelled> {
        let error = |level: &Level| self.source.measure(level, self.task).map(|measured| measured.error(metric));
        let overhangs = |level: &Level| level.reduction().map_or(0, |reduction| reduction.overhangs);
        if overhangs(preview) > overhangs(rough) {
            return self.refined(rough).cloned();
        }
        let nearest = self.nearest(rough, preview)?;
        let is_rival = matches!(nearest.made, Provenance::Reduced { goal: Goal::Triangles(_), .. })
            && nearest.counts.triangles + 2 >= preview.counts.triangles;
        let is_surely_best =
            || Ok(metric == ErrorMetric::Worst && error(&nearest)? <= self.source.least_error(preview, self.task)?);
        if !is_rival || is_surely_best()? || error(&nearest)? <= error(preview)? {
            return Ok(nearest);
        }
        let mut best = preview;
        let careful =
            (self.source.counts.triangles <= CAREFUL_TRIANGLES).then(|| self.careful(rough, 0)).transpose()?;
        for other in careful.into_iter().chain([self.refined(preview)?]) {
            if self.is_better(other, preview)? && error(other)? <= error(best)? {
                best = other;
            }
        }
        Ok(best.clone())
    }

    fn nearest(&self, rough: &Arc<Level>, preview: &Arc<Level>) -> Result<Arc<Level>, Cancelled> {
        let error = |level: &Level| self.source.distance_error(level, self.task);
        let (fitted, _) = rayon::join(|| self.refined(rough), || self.source.fidelity(preview));
        let fitted = fitted?;
        let Provenance::Reduced { goal: Goal::Triangles(target), .. } = fitted.made else {
            return Ok(if self.is_better(fitted, preview)? { fitted } else { preview }.clone());
        };
        // As a rule the fit wins so clearly that Preview's error need not be certified.
        if fitted.counts.triangles <= target
            && self.is_as_faithful(fitted, preview)
            && error(fitted)? < self.source.least_error(preview, self.task)? * CLEAR_GAIN
        {
            return Ok(fitted.clone());
        }
        let mut best = if self.is_better(fitted, preview)? { fitted } else { preview };
        // Where the fit is barred or gains little, a more careful one may do, or Preview's own level refined.
        let mut may_take_care = self.source.counts.triangles <= CAREFUL_TRIANGLES;
        let mut fits = vec![fitted];
        for degree in [Some(0), Some(1), None] {
            let clear_gain = error(preview)? * CLEAR_GAIN;
            // Where only the fit met the target, Preview's error is no yardstick.
            if error(best)? <= clear_gain || best.counts.triangles * 10 <= preview.counts.triangles * 9 {
                break;
            }
            let other = match degree {
                Some(degree) if may_take_care => self.careful(rough, degree)?,
                Some(_) => continue,
                // Refining cannot bring back what is gone.
                None if error(preview)? > error(fitted)? * LOST_PART_GAIN => break,
                None => self.refined(preview)?,
            };
            may_take_care = error(other)? <= clear_gain;
            if self.is_better(other, preview)? && error(other)? < error(best)? {
                best = other;
            }
            fits.push(other);
        }
        // What Preview saves by losing a rope buys it better shading elsewhere, which is no reason to lose it. So if no fit
        // is as faithful, the best shaded of those that keep the rope is taken.
        let lost = error(best)?;
        let mut keepers = Vec::new();
        for fit in fits.into_iter().filter(|fit| fit.counts.triangles <= target.max(best.counts.triangles)) {
            let keeps_a_part = lost > (error(fit)? * LOST_PART_GAIN).max(self.source.bounds.radius * LOST_PART_RADIUS);
            if keeps_a_part && self.source.fidelity(fit).rms <= self.source.fidelity(preview).rms * FIDELITY_ALLOWANCE {
                keepers.push(fit);
            }
        }
        let shading = |level: &Level| self.source.fidelity(level).normal_deg;
        Ok(keepers.into_iter().min_by(|a, b| shading(a).total_cmp(&shading(b))).unwrap_or(best).clone())
    }

    fn is_better(&self, fitted: &Level, preview: &Level) -> Result<bool, Cancelled> {
        let Provenance::Reduced { goal, .. } = fitted.made else { return Ok(true) };
        let errors = [self.source.distance_error(fitted, self.task)?, self.source.distance_error(preview, self.task)?];
        let [own, other] = [fitted, preview].map(|level| level.counts.triangles);
        Ok(match goal {
            Goal::Error(wanted, metric) => {
                let is_over =
                    |level| self.source.measure(level, self.task).map(|measured| measured.error(metric) > wanted);
                (is_over(fitted)?, own) <= (is_over(preview)?, other)
            }
            // The floor is as much a target as the count.
            Goal::Triangles(target) if (own > target) != (other > target) && own.abs_diff(other) > 2 => own <= target,
            Goal::Triangles(target) if own > target && own.abs_diff(other) > 2 => {
                errors[0] * own as f64 <= errors[1] * other as f64
            }
            Goal::Triangles(_) => errors[0] < errors[1] && self.is_as_faithful(fitted, preview),
        })
    }

    /// In the mean distance, the shading and the mapping.
    fn is_as_faithful(&self, fitted: &Level, preview: &Level) -> bool {
        let [own, other] = [fitted, preview].map(|level| self.source.fidelity(level));
        // Each with a margin that nobody could see, for when Preview's figure is next to nothing.
        let pairs = [
            (own.rms, other.rms, self.source.bounds.radius * 2e-6),
            (own.normal_deg, other.normal_deg, 0.05),
            (own.uv_drift, other.uv_drift, 1e-5),
        ];
        pairs.iter().all(|(own, other, margin)| *own <= other * FIDELITY_ALLOWANCE + margin)
    }

    /// A level with its worst places refined, which is a candidate of Final quality. One that was made for an error is
    /// as good as it needs to be.
    pub(super) fn refined<'a>(&self, level: &'a Arc<Level>) -> Result<&'a Arc<Level>, Cancelled> {
        let Some(reduction) = level.reduction() else { return Ok(level) };
        self.remade(level, &level.refined, Method::Refine(reduction))
    }

    /// A Final level made again from the source, with more weight on its normals and UVs. `degree` is 0 or 1.
    fn careful<'a>(&self, level: &'a Arc<Level>, degree: usize) -> Result<&'a Arc<Level>, Cancelled> {
        let method = Method::CollapseCarefully { attribute_weight: [1.0, 3.0][degree] };
        self.refined(self.remade(level, &level.careful[degree], method)?)
    }

    /// A level that was made for a count, made again by another method and kept in `cell`. Any other stays as it is.
    fn remade<'a>(
        &self,
        level: &'a Arc<Level>,
        cell: &'a OnceLock<Arc<Level>>,
        method: Method,
    ) -> Result<&'a Arc<Level>, Cancelled> {
        let (Some(simplifier), &Provenance::Reduced { goal: goal @ Goal::Triangles(count), ref options, .. }) =
            (&self.source.simplifier, &level.made)
        else {
            return Ok(level);
        };
        try_once(cell, || {
            let reduction = Arc::new(simplifier.reduce(method, count, options, &self.source.materials, self.task)?);
            let asset = reduction.asset.clone();
            let made = Provenance::Reduced { goal, options: options.clone(), quality: Quality::Final, reduction };
            Ok(Arc::new(Level::new(asset, self.source.materials.clone(), made)))
        })
    }
}
