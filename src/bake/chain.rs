//! Puts a chain together, from the better level of each quality and without those that save too little.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::series::Outcome;
use super::{Goal, Level, Made, Missed, Source};
use crate::asset::Counts;
use crate::cancel::{Cancelled, Task, once};
use crate::error::FileError;
use crate::human;
use crate::select::Selector;
use crate::settings::{BakeSettings, Cuts, ErrorMetric, Profile, SelectionSettings};
use crate::simplify::Quality;

/// A level must have at most this share of the triangles of the one before it, or it is not worth its memory.
const WORTHWHILE_SHARE: f64 = 0.9;
/// Each level in the making holds samples of the whole source. Above this many triangles they take turns, to save memory.
const MOST_AT_ONCE: usize = 600_000;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BakeError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A hand-made level cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}

impl BakeError {
    /// `path` is named if the error names no file of its own.
    pub fn in_file(self, path: &std::path::Path) -> FileError {
        match self {
            Self::File(error) => error,
            Self::Cancelled(cause) => FileError::new(path, cause),
        }
    }
}

/// An entry of `bake.levels` that gave no level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub request: usize,
    pub reason: String,
    /// Set if that is because something held it above its target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<Missed>,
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
    pub metric: ErrorMetric,
}

impl Link {
    /// What selection goes by. None until the level has been measured.
    pub fn error(&self) -> Option<f64> {
        self.level.measured().map(|measured| measured.error(self.metric))
    }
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

    fn of(outcomes: Vec<Outcome>, source: &Source, settings: &BakeSettings, quality: Quality) -> Self {
        let (mut chain, mut cuts) = (Self { quality, ..Self::empty() }, Cuts::default());
        for (request, level) in outcomes {
            cuts.add(&settings.levels[request]);
            let before = chain.links.last().map(|link| &*link.level);
            let (counts, bytes) = before.map_or((source.counts, source.bytes), |before| (before.counts, before.bytes));
            let worthwhile = |level: Arc<Level>| {
                let has_new_cuts = level.cuts != before.map(|before| before.cuts.clone()).unwrap_or_default();
                let cuts_pay = has_new_cuts
                    && level.counts.triangles > 0
                    && (level.counts.draw_calls < counts.draw_calls || level.bytes < bytes);
                if cuts_pay { Ok(level) } else { is_worthwhile(&level, counts).map(|()| level) }
            };
            let missed = level.as_ref().ok().and_then(|level| level.missed());
            match level.and_then(|level| source.cut(level, &cuts)).and_then(worthwhile) {
                Ok(level) => chain.links.push(Link { request, level, metric: settings.metric(request) }),
                Err(reason) => chain.skipped.push(Skipped { request, reason, missed }),
            }
        }
        chain
    }

    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.links.iter().map(|link| &link.level)
    }

    /// Those of reading its hand-made levels.
    pub fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for level in self.levels() {
            if let Made::File { path, warnings, .. } = &level.made {
                all.extend(warnings.iter().map(|warning| format!("{}: {warning}", crate::files::name(path))));
            }
        }
        all
    }

    pub fn is_measured(&self) -> bool {
        self.levels().all(|level| level.measured().is_some())
    }

    /// Its selection rule on one of the profiles, or on the main screen. None until every level has been measured.
    pub fn selector(&self, selection: &SelectionSettings, profile: Option<&Profile>, radius: f64) -> Option<Selector> {
        let levels: Option<Vec<_>> = self.links.iter().map(|link| Some((link.request, link.error()?))).collect();
        Some(selection.selector_on(profile, &levels?, radius))
    }
}

/// Why not, if not. An artist's level is always kept.
pub(super) fn is_worthwhile(level: &Level, before: Counts) -> Result<(), String> {
    let (goal, reduction) = match &level.made {
        Made::Baked { goal, reduction, .. } => (goal, reduction),
        Made::Billboard if level.counts.triangles >= before.triangles => {
            return Err("the level before it has no more triangles".to_owned());
        }
        _ => return Ok(()),
    };
    let most = (before.triangles as f64 * WORTHWHILE_SHARE).ceil().min(before.triangles as f64 - 1.0);
    let is_too_rough = level.cuts == Cuts::default()
        && matches!((*goal, level.measured()), (Goal::Error(wanted, metric), Some(measured)) if measured.error(metric) > wanted);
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
        let chain = |outcomes: &[Outcome]| Chain::of(outcomes.to_vec(), self, settings, Quality::Preview);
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
        let (made, quiet) = (OnceLock::new(), task.quiet());
        let previews =
            || once(&made, || self.series(settings, Quality::Preview, &quiet, |_| ())).as_ref().map_err(Clone::clone);
        let choose = |request: usize, fitted: &Arc<Level>| -> Result<_, BakeError> {
            Ok(match previews()?.iter().find(|preview| preview.0 == request) {
                Some((_, Ok(preview))) => self.choose(fitted, preview, settings.metric(request), &quiet)?,
                _ => self.mended(fitted, &quiet)?.clone(),
            })
        };
        // Collapsing keeps one thread busy, so the others make and judge the rivals, and then mend and judge its levels as they come. What they find is remembered.
        let mut outcomes = rayon::scope(|scope| {
            scope.spawn(|_| {
                for preview in previews().into_iter().flatten().flat_map(|outcome| &outcome.1) {
                    _ = self.least_error(preview, &quiet).map(|_| self.fidelity(preview));
                }
            });
            self.series(settings, Quality::Final, task, |outcomes| {
                if let (Some((request, Ok(fitted))), choose) = (outcomes.last().cloned(), &choose)
                    && self.counts.triangles <= MOST_AT_ONCE
                {
                    scope.spawn(move |_| _ = choose(request, &fitted));
                }
            })
        })?;
        for (request, level) in &mut outcomes {
            if let Ok(level) = level {
                *level = choose(*request, level)?;
            }
        }
        Ok(Chain::of(outcomes, self, settings, Quality::Final))
    }
}
