//! Replays every path on every screen, and says what is wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lodscope_base::cancel::Task;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::human::{count, counted, length, number, percent};
use serde::Serialize;

use super::finding_kind::FindingKind;
use super::pops::{self, Pop};
use super::{BANDS_PER_DECADE, FrameStats, Moment, Run, Setup, Waiver};

/// The limit on objects times frames, over all runs. That many take a few minutes on two cores.
const MAX_STEPS: u64 = 20_000_000_000;
const MAX_FRAMES: u64 = 2_000_000;
/// Fewer switches than this are never reported as bunched.
const MIN_BUNCHED_POPS: u64 = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Failed,
    Warning,
    Waived,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub kind: FindingKind,
    pub verdict: Verdict,
    pub message: String,
    /// None if the finding is about the whole scene.
    pub run: Option<usize>,
    /// None if the finding is not about a single asset.
    pub prop: Option<usize>,
    /// Where the finding can be seen: a run, and a frame and an object in it.
    pub at: Option<(usize, Moment)>,
}

pub struct Review {
    pub setup: Arc<Setup>,
    /// One run for each path on each screen, ordered by path.
    pub runs: Vec<Run>,
    /// Sorted by verdict, with the failures first.
    pub findings: Vec<Finding>,
    /// Sorted by score, with the worst first.
    pub(crate) pops: Vec<Pop>,
}

impl Review {
    pub fn new(setup: Arc<Setup>, task: &Task) -> Result<Self, Invalid> {
        setup.scene.require_known_gates()?;
        let paths = &setup.scene.paths;
        let screens = &setup.screens;
        let frames = paths.iter().map(|path| path.frames() as u64).sum::<u64>() * screens.len() as u64;
        ensure!(
            frames <= MAX_FRAMES,
            "its runs have {} frames in all, and the limit is {}",
            count(frames as usize),
            count(MAX_FRAMES as usize)
        );
        // A group costs about as much time as 40 objects, and its state is stored for every frame.
        let steps = frames * (setup.instances.len() + 40 * setup.world.groups.len()) as u64;
        ensure!(
            steps <= MAX_STEPS,
            "its objects times the frames of its runs come to {}, and the limit is {}",
            count(steps as usize),
            count(MAX_STEPS as usize)
        );
        let runs = paths.iter().flat_map(|path| screens.iter().map(|screen| crate::replay(&setup, screen, path, task)));
        let runs: Vec<_> = runs.collect::<Result<_, _>>().map_err(|stop| invalid!("{stop}"))?;
        let pops = pops::scored(&setup, &runs, task).map_err(|stop| invalid!("{stop}"))?;
        let mut review = Self { runs, setup: setup.clone(), findings: Vec::new(), pops };
        for staleness in setup.world.levels.iter().filter_map(|link| link.staleness()) {
            review.add(FindingKind::StaleBake, staleness + ".", None, None, None);
        }
        for pop in Vec::from_iter(review.pops.iter().copied().filter(|pop| pop.score.will_be_seen())) {
            let (name, level) = (setup.props[pop.prop].name(), pop.level);
            let message =
                format!("The switch of {name} to LOD {level} will be seen: its FLIP score is {:.3}.", pop.score.flip);
            review.add(FindingKind::VisiblePop, message, None, Some(pop.prop), Some((pop.run, pop.at)));
        }
        review.find_in_assets();
        let texture_bytes: u64 = review.setup.texture_bytes().iter().sum();
        if let Some(budget) = review.setup.scene.budget.texture_bytes.filter(|&budget| texture_bytes > budget) {
            let [used, budget] = [texture_bytes, budget].map(|bytes| lodscope_base::human::bytes(bytes as usize));
            review.add(
                FindingKind::OverBudget,
                format!("Its textures take {used}, and the budget is {budget}."),
                None,
                None,
                None,
            );
        }
        for run in 0..review.runs.len() {
            review.find_in_run(run);
        }
        Ok(review)
    }

    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.verdict != Verdict::Failed)
    }

    pub fn run_of(&self, path: usize, screen: usize) -> usize {
        path * self.setup.screens.len() + screen
    }

    /// The indices of a run's path and screen.
    pub fn course(&self, run: usize) -> (usize, usize) {
        (run / self.setup.screens.len(), run % self.setup.screens.len())
    }

    /// The names of a run's path and screen.
    pub fn names(&self, run: usize) -> [&str; 2] {
        let (path, screen) = self.course(run);
        [&self.setup.scene.paths[path].name, &self.setup.screens[screen].profile.name]
    }

    /// The narrowest waiver that covers a finding.
    pub fn waiver_for(&self, finding: &Finding) -> Waiver {
        let [path, profile] = [0, 1].map(|name| finding.run.map(|run| self.names(run)[name].to_owned()));
        let asset = finding.prop.map(|prop| self.setup.props[prop].reference.clone());
        Waiver { kind: finding.kind, asset, path, profile, reason: String::new(), unknown: Default::default() }
    }

    pub(crate) fn add(
        &mut self,
        kind: FindingKind,
        message: String,
        run: Option<usize>,
        prop: Option<usize>,
        at: Option<(usize, Moment)>,
    ) {
        let scene = &self.setup.scene;
        let mut finding = Finding { kind, verdict: Verdict::Failed, message, run, prop, at };
        let narrowest = self.waiver_for(&finding);
        let covers = |waiver: &Waiver| {
            let is_its_asset = |named: &String| {
                narrowest.asset.as_ref() == Some(named)
                    || prop.is_some_and(|prop| self.setup.props[prop].name() == *named)
            };
            waiver.kind == kind
                && waiver.asset.as_ref().is_none_or(is_its_asset)
                && [(&waiver.path, &narrowest.path), (&waiver.profile, &narrowest.profile)]
                    .iter()
                    .all(|(named, actual)| named.is_none() || named == actual)
        };
        finding.verdict = match kind {
            FindingKind::StaleBake => Verdict::Failed,
            _ if scene.waivers.iter().any(covers) => Verdict::Waived,
            _ if scene.limits.failing.contains(&kind) => Verdict::Failed,
            _ => Verdict::Warning,
        };
        self.findings.insert(self.findings.partition_point(|known| known.verdict <= finding.verdict), finding);
    }

    fn find_in_assets(&mut self) {
        let setup = self.setup.clone();
        for (index, prop) in setup.props.iter().enumerate() {
            let Some(first) = setup.world.objects.iter().position(|object| object.prop == index) else { continue };
            let seen = self
                .runs
                .iter()
                .enumerate()
                .find_map(|(run, replayed)| Some((run, replayed.assets[index].worst_error?.1)));
            let at = seen.or((!self.runs.is_empty()).then_some((0, Moment { frame: 0, object: first })));
            if prop.is_group {
                if !prop.faults.is_empty() {
                    let message =
                        format!("The group {} needs `lodscope hlod`: {}.", prop.reference, prop.faults.join("; "));
                    self.add(FindingKind::StaleBake, message, None, Some(index), None);
                }
                continue;
            }
            if !prop.faults.is_empty() {
                let left_out = if prop.chain.is_none() { " Its objects are left out." } else { "" };
                self.add(
                    FindingKind::StaleBake,
                    format!("{} needs a bake: {}.{left_out}", prop.reference, prop.faults.join("; ")),
                    None,
                    Some(index),
                    at,
                );
            }
            // A source that another level replaces is unused on purpose.
            let chain = prop.chain.as_ref().filter(|_| !self.runs.is_empty());
            let levels = chain.map_or(0..0, |chain| usize::from(chain.selection.replace_source)..chain.lods.len());
            let unused: Vec<_> = levels
                .filter(|&level| self.runs.iter().all(|run| !run.assets[index].is_reached[level]))
                .map(|level| level.to_string())
                .collect();
            if !unused.is_empty() {
                let what = if self.runs.iter().any(|run| run.assets[index].is_reached.contains(&true)) {
                    format!("never shows LOD {}", unused.join(", "))
                } else {
                    "is never in view".to_owned()
                };
                self.add(
                    FindingKind::UnusedLevel,
                    format!("{} {what} on any path.", prop.name()),
                    None,
                    Some(index),
                    at,
                );
            }
        }
    }

    fn costs(&self, run: usize, frame: usize) -> Vec<(usize, u64, Moment)> {
        let (path, screen) = self.course(run);
        self.setup.costs(&self.setup.screens[screen], &self.setup.scene.paths[path], frame)
    }

    fn find_in_run(&mut self, index: usize) {
        let setup = self.setup.clone();
        let run = &self.runs[index];
        let mut found = Vec::new();
        let limits = &setup.scene.limits;
        let screen = &setup.screens[self.course(index).1];
        for (prop, tally) in run.assets.iter().enumerate() {
            let name = setup.props[prop].name();
            let allowed = || setup.tolerance_px(prop, screen) * limits.error_factor;
            if let Some((error_px, at)) = tally.worst_error.filter(|worst| worst.0 > allowed() * (1.0 + 1e-6)) {
                let message = format!(
                    "{name} shows an error of {} px, where {} px is allowed.",
                    number(error_px),
                    number(allowed())
                );
                found.push((FindingKind::ErrorOverTolerance, message, Some(prop), Some(at)));
            }
            if let Some((times, at)) = tally.reversals.filter(|reversals| reversals.0 > limits.reversals) {
                let message = format!(
                    "{name} undoes a switch within a second {}. Widen its hysteresis.",
                    counted(times as usize, "time", "times")
                );
                found.push((FindingKind::Flicker, message, Some(prop), Some(at)));
            }
        }
        let budgets = [
            (setup.scene.budget.triangles, FrameStats::all_triangles as fn(&FrameStats) -> u64, "triangles"),
            (setup.scene.budget.draw_calls, |frame| frame.draw_calls, "draw calls"),
        ];
        for (budget, of, what) in budgets.into_iter().filter_map(|(budget, of, what)| Some((budget?, of, what))) {
            let ((frame, peak), over) = (run.peak(of), run.frames.iter().filter(|frame| of(frame) > budget).count());
            if over > 0 {
                let message = format!(
                    "{} over the budget of {} {what}, with {} at the peak.",
                    counted(over, "frame is", "frames are"),
                    count(budget as usize),
                    count(peak as usize)
                );
                found.push((
                    FindingKind::OverBudget,
                    message,
                    None,
                    self.costs(index, frame).first().map(|costliest| costliest.2),
                ));
            }
        }
        let mass_pops = |frame: &FrameStats| {
            if frame.pops > limits.pops_per_frame.max(frame.all_objects() / 10) { frame.pops.into() } else { 0 }
        };
        if let (frame, pops @ 1..) = run.peak(mass_pops) {
            let message = format!(
                "{} in one frame, of {} in view.",
                counted(pops as usize, "object pops", "objects pop"),
                count(run.frames[frame].all_objects() as usize)
            );
            found.push((
                FindingKind::MassPop,
                message,
                None,
                run.frames[frame].popped.map(|object| Moment { frame, object }),
            ));
        }
        found.extend(
            bunched(run, limits.bunched_share)
                .map(|(message, at)| (FindingKind::BunchedSwitches, message, None, Some(at))),
        );
        for (kind, message, prop, at) in found {
            self.add(kind, message, Some(index), prop, at.map(|at| (index, at)));
        }
    }
}

/// Finds a band of distance that holds too many of a run's pops. The pops of one switch always share a band, so it
/// counts only where at least three different switches do.
fn bunched(run: &Run, limit: f64) -> Option<(String, Moment)> {
    let mut by_band = BTreeMap::<i32, Vec<_>>::new();
    for (prop, (&(lod, band), &(pops, at))) in
        run.assets.iter().enumerate().flat_map(|(prop, tally)| tally.bands.iter().map(move |entry| (prop, entry)))
    {
        by_band.entry(band).or_default().push(((prop, lod), pops, at));
    }
    // Use two adjacent bands, so that both ends of a switch's hysteresis fit.
    let window = |first: i32| by_band.range(first..first + 2).flat_map(|(_, entries)| entries);
    let all = run.total(|frame| frame.pops);
    let pops_in = |first: i32| window(first).map(|entry| entry.1).sum::<u64>();
    let is_shared = |&first: &i32| window(first).map(|entry| entry.0).collect::<BTreeSet<_>>().len() >= 3;
    let first = by_band.keys().copied().filter(is_shared).max_by_key(|&first| pops_in(first))?;
    let [near, far] = [first, first + 2].map(|band| length(10f64.powf(f64::from(band) / BANDS_PER_DECADE)));
    let share = pops_in(first) as f64 / all as f64;
    let message = format!(
        "{} of the switches in view happen between {near} and {far}, which shows as a moving wall.",
        percent(share)
    );
    Some((message, window(first).map(|entry| entry.2).min()?))
        .filter(|_| pops_in(first) >= MIN_BUNCHED_POPS && share > limit)
}
