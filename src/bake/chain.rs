//! Puts a chain together, without the levels that save too little.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cuts::cut;
use super::level::{Level, MissedTarget, Provenance};
use super::series::LevelOutcome;
use super::source::Source;
use crate::bake::settings::{BakeSettings, Cuts, ErrorMetric, Profile, SelectionSettings};
use crate::measure::select::Selector;
use crate::reduce::simplify::Quality;

/// An entry of `bake.levels` that gave no level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Skipped {
    pub request: usize,
    pub reason: String,
    /// Set if that is because something held it above its target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<MissedTarget>,
}

impl Skipped {
    /// As a sentence. `settings` are those that it was baked with.
    pub(crate) fn describe(&self, settings: &BakeSettings) -> String {
        format!("The level of {} is skipped: {}.", settings.levels[self.request], self.reason)
    }
}

#[derive(Clone)]
pub(crate) struct ChainEntry {
    /// Its place in the settings' `levels`.
    pub request: usize,
    pub level: Arc<Level>,
    pub metric: ErrorMetric,
}

impl ChainEntry {
    /// What selection goes by. None until the level has been measured.
    pub(crate) fn error(&self) -> Option<f64> {
        self.level.measured().map(|measured| measured.error(self.metric))
    }
}

/// The levels after the source, from fine to coarse.
#[derive(Clone)]
pub struct Chain {
    pub(crate) entries: Vec<ChainEntry>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) quality: Quality,
}

impl Chain {
    pub(crate) fn empty() -> Self {
        Self { entries: Vec::new(), skipped: Vec::new(), quality: Quality::Preview }
    }

    pub(super) fn of(outcomes: Vec<LevelOutcome>, source: &Source, settings: &BakeSettings, quality: Quality) -> Self {
        let mut chain = Self { quality, ..Self::empty() };
        let mut cuts = Cuts::default();
        for (request, level) in outcomes {
            cuts.add(&settings.levels[request]);
            let before = chain.entries.last().map(|entry| &*entry.level);
            let (counts, bytes) = before.map_or((source.counts, source.bytes), |before| (before.counts, before.bytes));
            let worthwhile = |level: Arc<Level>| {
                let has_new_cuts = level.cuts != before.map(|before| before.cuts.clone()).unwrap_or_default();
                let cuts_pay = has_new_cuts
                    && level.counts.triangles > 0
                    && (level.counts.draw_calls < counts.draw_calls || level.bytes < bytes);
                if cuts_pay { Ok(level) } else { level.is_worthwhile(counts).map(|()| level) }
            };
            let missed = level.as_ref().ok().and_then(|level| level.missed());
            match level.and_then(|level| cut(source, level, &cuts)).and_then(worthwhile) {
                Ok(level) => chain.entries.push(ChainEntry { request, level, metric: settings.metric(request) }),
                Err(reason) => chain.skipped.push(Skipped { request, reason, missed }),
            }
        }
        chain
    }

    pub(crate) fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.entries.iter().map(|entry| &entry.level)
    }

    /// Those of reading its hand-made levels.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for level in self.levels() {
            if let Provenance::File { path, warnings, .. } = &level.made {
                all.extend(warnings.iter().map(|warning| format!("{}: {warning}", crate::base::files::name(path))));
            }
        }
        all
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.levels().all(|level| level.measured().is_some())
    }

    /// The rule that picks a level for a distance. `source` is the one that it was baked from.
    pub fn selector_for(&self, source: &Source, selection: &SelectionSettings) -> Selector {
        self.selector(selection, None, source.bounds.radius).expect("a bake measures every level")
    }

    /// Its selection rule on one of the profiles, or on the main screen. None until every level has been measured.
    pub(crate) fn selector(
        &self,
        selection: &SelectionSettings,
        profile: Option<&Profile>,
        radius: f64,
    ) -> Option<Selector> {
        let levels: Option<Vec<_>> = self.entries.iter().map(|entry| Some((entry.request, entry.error()?))).collect();
        Some(selection.selector_on(profile, &levels?, radius))
    }
}
