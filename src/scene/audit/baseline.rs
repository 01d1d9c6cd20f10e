//! Compares an audit with the JSON of an earlier one.

use std::collections::BTreeMap;
use std::path::Path;

use lodscope_base::error::{FileError, InFile, Invalid, ensure};
use lodscope_base::{files, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Audit, AuditRow, Figure, Figures, State};

/// The default for how much a figure may grow, as a fraction. A review's baseline uses the same.
pub const USUAL_TOLERANCE: f64 = 0.05;

/// An earlier audit's states and figures, keyed by asset name and platform.
#[derive(Debug, Clone)]
pub struct AuditBaseline(BTreeMap<(String, Option<String>), (State, Option<Figures>)>);

#[derive(Deserialize)]
struct Document {
    assets: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    platform: Option<String>,
    state: State,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub name: String,
    pub platform: Option<String>,
    /// The figure that changed. None if the change is that the chain is no longer up to date.
    pub figure: Option<Figure>,
    pub before: Option<f64>,
    pub now: Option<f64>,
    pub message: String,
    /// The index of the asset among the audit's rows.
    #[serde(skip)]
    pub row: usize,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Comparison {
    pub worse: Vec<Change>,
    pub better: Vec<Change>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The baseline's figures for each of the audit's rows.
    #[serde(skip)]
    pub before: Vec<Option<Figures>>,
}

impl AuditBaseline {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let document: Result<Document, Invalid> = json::parse(&files::text(&files::read(path)?)).and_then(json::read);
        let entries =
            document.map_err(|cause| cause.within("it is not what `lodscope audit --json` prints")).in_file(path)?;
        let entry = |Entry { name, platform, state, rest }| {
            let figures = Figure::ALL.map(|figure| rest.get(figure.key()).and_then(Value::as_f64));
            // An asset that was never baked has no figures. Refuse one with only some, since the rest would go
            // unchecked.
            let lacking = Figure::ALL.into_iter().zip(figures).find(|(_, value)| value.is_none());
            if let Some((figure, _)) = lacking.filter(|_| figures.iter().any(Option::is_some)) {
                return Err(FileError::new(path, format!("the {} of {name} is not a number", figure.key())));
            }
            Ok(((name, platform), (state, lacking.is_none().then(|| figures.map(Option::unwrap_or_default)))))
        };
        entries.assets.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }

    /// Compares an audit with this baseline. Fails if the two share no asset, since that would check nothing.
    pub fn compare(&self, audit: &Audit, tolerance: f64) -> Result<Comparison, Invalid> {
        let mut left = self.0.clone();
        let mut comparison = Comparison::default();
        for (place, row) in audit.rows.iter().enumerate() {
            let earlier = left.remove(&(row.name.clone(), row.platform.clone()));
            comparison.before.push(earlier.and_then(|(_, figures)| figures));
            match earlier {
                Some((state, figures)) => comparison.add(place, row, (state, figures), tolerance),
                None => comparison.added.push(row.label()),
            }
        }
        ensure!(left.len() < self.0.len(), "it has none of these assets, on any of these platforms");
        let is_audited = |platform: &Option<String>| audit.totals.iter().any(|totals| totals.platform == *platform);
        comparison.removed =
            left.into_keys().filter(|(_, platform)| is_audited(platform)).map(|(name, _)| name).collect();
        Ok(comparison)
    }
}

impl Comparison {
    fn add(&mut self, place: usize, row: &AuditRow, (state, before): (State, Option<Figures>), tolerance: f64) {
        let change = |figure, before, now, words: String| {
            let (name, platform, message) =
                (row.name.clone(), row.platform.clone(), format!("{}: {words}", row.label()));
            Change { name, platform, figure, before, now, message, row: place }
        };
        if state == State::UpToDate && row.state != state {
            let words = format!("it was up to date, and now {}", lodscope_store::Fault::joined(&row.faults));
            self.worse.push(change(None, None, None, words));
        }
        let Some((before, now)) = before.zip(row.figures) else { return };
        for (figure, (before, now)) in Figure::ALL.into_iter().zip(before.into_iter().zip(now)) {
            if (now - before).abs() > (before.min(now) * tolerance).max(figure.least_change()) {
                let words = format!("{} {} -> {}", figure.key(), figure.text(before), figure.text(now));
                let list = if now > before { &mut self.worse } else { &mut self.better };
                list.push(change(Some(figure), Some(before), Some(now), words));
            }
        }
    }

    pub fn sentence(&self) -> String {
        let assets = |changes: &[Change]| changes.chunk_by(|a, b| a.row == b.row).count();
        let [worse, better, added, removed] =
            [assets(&self.worse), assets(&self.better), self.added.len(), self.removed.len()]
                .map(lodscope_base::human::count);
        format!("Against the baseline: {worse} worse, {better} better, {added} new, {removed} gone.")
    }
}
