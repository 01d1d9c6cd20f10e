//! Puts a chain together, from the better level of each quality and without those that save too little.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::series::Outcome;
use super::{Goal, Level, Made, Source};
use crate::asset::Counts;
use crate::cancel::{Cancelled, Task};
use crate::error::FileError;
use crate::human;
use crate::settings::BakeSettings;
use crate::simplify::Quality;

/// A level must have at most this share of the triangles of the one before it, or it is not worth its memory.
const WORTHWHILE_SHARE: f64 = 0.9;
/// Final may buy its lower worst error with no more than this much of the mean error, the shading or the mapping.
const FIDELITY_ALLOWANCE: f64 = 1.05;

/// Preview has lost a part if its error is over this share of the radius, and [`LOST_PART_GAIN`] times the fit's.
const LOST_PART_RADIUS: f64 = 0.02;
const LOST_PART_GAIN: f64 = 8.0;

/// A fit with at most this share of Preview's error is not worth trying to beat.
const CLEAR_GAIN: f64 = 0.65;
/// A second fit from the source is tried on meshes up to this size, where it takes about a second.
const CAREFUL_TRIANGLES: usize = 30_000;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BakeError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A hand-made level cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}

/// An entry of `bake.levels` that gave no level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub request: usize,
    pub reason: String,
}

impl Skipped {
    /// As a sentence. `settings` are those that it was baked with.
    pub fn describe(&self, settings: &BakeSettings) -> String {
        format!("The level of {} is skipped: {}.", settings.levels[self.request].target(), self.reason)
    }
}

#[derive(Clone)]
pub struct Link {
    /// Its place in the settings' `levels`.
    pub request: usize,
    pub level: Arc<Level>,
}

/// The levels after the source, from fine to coarse.
#[derive(Clone)]
pub struct Chain {
    pub links: Vec<Link>,
    pub skipped: Vec<Skipped>,
    /// A Final chain holds Preview's level wherever that is the better one.
    pub quality: Quality,
}

impl Chain {
    pub fn empty() -> Self {
        Self { links: Vec::new(), skipped: Vec::new(), quality: Quality::Preview }
    }

    fn of(outcomes: Vec<Outcome>, source: Counts, quality: Quality) -> Self {
        let mut chain = Self { quality, ..Self::empty() };
        for (request, level) in outcomes {
            let before = chain.links.last().map_or(source, |link| link.level.counts);
            match level.and_then(|level| is_worthwhile(&level, before).map(|()| level)) {
                Ok(level) => chain.links.push(Link { request, level }),
                Err(reason) => chain.skipped.push(Skipped { request, reason }),
            }
        }
        chain
    }

    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.links.iter().map(|link| &link.level)
    }

    /// What selection goes by. None until every level has been measured.
    pub fn errors(&self) -> Option<Vec<f64>> {
        self.levels().map(|level| level.measured().map(|measured| measured.error())).collect()
    }
}

/// Why not, if not. An artist's level is always kept.
pub(super) fn is_worthwhile(level: &Level, before: Counts) -> Result<(), String> {
    let Made::Baked { goal, reduction, .. } = &level.made else { return Ok(()) };
    let most = (before.triangles as f64 * WORTHWHILE_SHARE).ceil().min(before.triangles as f64 - 1.0);
    let is_too_rough =
        matches!((goal, level.measured()), (Goal::Error(wanted), Some(measured)) if measured.error() > *wanted);
    if level.counts.triangles > 0 && level.counts.triangles as f64 <= most && !is_too_rough {
        return Ok(());
    }
    let cause = match reduction.held_by {
        _ if is_too_rough => " if it stays within its error".to_owned(),
        Some(hold) => format!(", held by {}", hold.cause()),
        None => String::new(),
    };
    Err(format!("it saves under 10% of the {} triangles of the level before it{cause}", human::count(before.triangles)))
}

impl Source {
    /// Simplifies and measures.
    pub fn bake(&self, settings: &BakeSettings, quality: Quality, task: &Task) -> Result<Chain, BakeError> {
        let chain = match quality {
            Quality::Preview => self.simplify(settings, task, drop)?,
            Quality::Final => self.finalize(settings, task)?,
        };
        self.measure(&chain, task)?;
        Ok(chain)
    }

    /// The first half of a Preview bake, whose levels can be looked at while [`Self::measure`] runs.
    /// `so_far` gets the chain each time that it has grown.
    pub fn simplify(
        &self,
        settings: &BakeSettings,
        task: &Task,
        mut so_far: impl FnMut(Chain),
    ) -> Result<Chain, BakeError> {
        let chain = |outcomes: &[Outcome]| Chain::of(outcomes.to_vec(), self.counts, Quality::Preview);
        Ok(chain(&self.series(settings, Quality::Preview, task, |outcomes| so_far(chain(outcomes)))?))
    }

    pub fn measure(&self, chain: &Chain, task: &Task) -> Result<(), Cancelled> {
        for (step, level) in chain.levels().enumerate().filter(|(_, level)| level.measured().is_none()) {
            task.report(0.5 + 0.5 * step as f32 / chain.links.len() as f32, format!("Measuring level {}", step + 1));
            self.measure_level(level, task)?;
        }
        Ok(())
    }

    fn finalize(&self, settings: &BakeSettings, task: &Task) -> Result<Chain, BakeError> {
        let (previews, quiet) = (self.series(settings, Quality::Preview, &task.quiet(), |_| ())?, task.quiet());
        let choose = |request: usize, fitted: &Arc<Level>| match previews.iter().find(|preview| preview.0 == request) {
            Some((_, Ok(preview))) => self.choose(fitted, preview, &quiet),
            _ => self.mended(fitted, &quiet).cloned(),
        };
        // Collapsing keeps one thread busy, so the others mend and judge its levels as they come. What they find is remembered.
        let mut outcomes = rayon::scope(|scope| {
            self.series(settings, Quality::Final, task, |outcomes| {
                if let (Some((request, Ok(fitted))), choose) = (outcomes.last().cloned(), &choose) {
                    scope.spawn(move |_| _ = choose(request, &fitted));
                }
            })
        })?;
        for (request, level) in &mut outcomes {
            if let Ok(level) = level {
                *level = choose(*request, level)?;
            }
        }
        Ok(Chain::of(outcomes, self.counts, Quality::Final))
    }

    fn choose(&self, rough: &Arc<Level>, preview: &Arc<Level>, task: &Task) -> Result<Arc<Level>, Cancelled> {
        let error = |level: &Level| self.measure_level(level, task).map(|measured| measured.error());
        let (fitted, _) = rayon::join(|| self.mended(rough, task), || self.fidelity(preview));
        let fitted = fitted?;
        // As a rule the fit wins so clearly that Preview's error need not be certified.
        if self.is_as_faithful(fitted, preview, 3)
            && fitted.counts.triangles <= preview.counts.triangles
            && error(fitted)? < self.least_error(preview, task)? * CLEAR_GAIN
        {
            return Ok(fitted.clone());
        }
        let mut best = if self.is_better(fitted, preview, task)? { fitted } else { preview };
        // Where the fit is barred or gains little, a more careful one may do, or Preview's own level mended.
        let mut may_take_care = self.counts.triangles <= CAREFUL_TRIANGLES;
        for degree in [Some(0), Some(1), None] {
            let clear_gain = error(preview)? * CLEAR_GAIN;
            // Where only the fit met the target, Preview's error is no yardstick.
            if error(best)? <= clear_gain || best.counts.triangles * 10 <= preview.counts.triangles * 9 {
                break;
            }
            let other = match degree {
                Some(degree) if may_take_care => self.careful(rough, degree, task)?,
                Some(_) => continue,
                None => self.mended(preview, task)?,
            };
            may_take_care = error(other)? <= clear_gain;
            if self.is_better(other, preview, task)? && error(other)? < error(best)? {
                best = other;
            }
        }
        Ok(best.clone())
    }

    fn is_better(&self, fitted: &Level, preview: &Level, task: &Task) -> Result<bool, Cancelled> {
        let Made::Baked { goal, .. } = fitted.made else { return Ok(true) };
        let errors = [self.measure_level(fitted, task)?.error(), self.measure_level(preview, task)?.error()];
        let [own, other] = [fitted, preview].map(|level| level.counts.triangles);
        Ok(match goal {
            Goal::Error(wanted) => (errors[0] > wanted, own) <= (errors[1] > wanted, other),
            // The floor is as much a target as the count.
            Goal::Triangles(target) if (own > target) != (other > target) && own.abs_diff(other) > 2 => own <= target,
            Goal::Triangles(target) if own > target && own.abs_diff(other) > 2 => {
                errors[0] * own as f64 <= errors[1] * other as f64
            }
            Goal::Triangles(_) => {
                // What Preview saves by losing a rope buys it better shading elsewhere, which is no reason to lose it.
                let has_lost_a_part =
                    errors[1] > (errors[0] * LOST_PART_GAIN).max(self.bounds.radius * LOST_PART_RADIUS);
                errors[0] < errors[1] && self.is_as_faithful(fitted, preview, if has_lost_a_part { 1 } else { 3 })
            }
        })
    }

    /// In the first `figures` of the mean distance, the shading and the mapping.
    fn is_as_faithful(&self, fitted: &Level, preview: &Level, figures: usize) -> bool {
        let [own, other] = [fitted, preview].map(|level| self.fidelity(level));
        // Each with a margin that nobody could see, for when Preview's figure is next to nothing.
        let pairs = [
            (own.rms, other.rms, self.bounds.radius * 2e-6),
            (own.normal_deg, other.normal_deg, 0.05),
            (own.uv_drift, other.uv_drift, 1e-5),
        ];
        pairs[..figures].iter().all(|(own, other, margin)| *own <= other * FIDELITY_ALLOWANCE + margin)
    }
}
