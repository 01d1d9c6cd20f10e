//! The button beside a verdict, which makes the cheapest change that hides that switch.

use std::collections::BTreeMap;

use eframe::egui::{Button, RichText, TextWrapMode, Ui};
use lodscope_bake::settings::{Platform, Tuning};
use lodscope_bake::{BakeError, FixKind, PopFix, PopSearch};
use lodscope_base::human::{change, count};
use lodscope_base::jobs::Job;
use lodscope_document::{Document, DrawableLevel};

use crate::canvas::wake;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wording {
    /// For a table's row: the cost in a few characters.
    Short,
    /// The level and the cost.
    Long,
}

type Search = Job<Result<Option<PopFix>, BakeError>>;

/// The fixes are searched for one at a time, in the background.
#[derive(Default)]
pub(crate) struct Fixes {
    /// The inputs that the fixes were found for. Any change to them cancels the search.
    subject: Option<(Tuning, Option<Platform>, Vec<DrawableLevel>)>,
    wanted: Vec<usize>,
    /// The wanted level whose switch is hardly seen, if there is one.
    optional: Option<usize>,
    /// The fixes, keyed by the switch's coarser level. None where no change hides the switch.
    found: BTreeMap<usize, Option<PopFix>>,
    running: Option<(usize, Search)>,
}

impl Fixes {
    /// `wanted` lists the levels whose switches need a fix, the most urgent first. The newest chain must be measured.
    pub(super) fn update(&mut self, ui: &Ui, document: &Document, wanted: &[usize], optional: Option<usize>) {
        (self.wanted, self.optional) = (wanted.to_vec(), optional);
        self.running.take_if(|(level, _)| !wanted.contains(level));
        if wanted.is_empty() {
            return;
        }
        let baked = document.baking.latest();
        let subject = Some((document.tuning().clone(), document.platform(), baked.drawn.clone()));
        if self.subject != subject {
            (self.subject, self.running) = (subject, None);
            self.found.clear();
        }
        if let Some((level, outcome)) = self.running.as_ref().and_then(|(level, job)| Some((*level, job.poll()?))) {
            self.found.insert(level, outcome.ok().and_then(Result::ok).flatten());
            self.running = None;
        }
        if let Some(&level) = wanted.iter().find(|level| self.running.is_none() && !self.found.contains_key(level)) {
            let (source, tuning, platform) = (document.source.clone(), document.tuning().clone(), document.platform());
            let chain = baked.chain.clone();
            let search = move |task: &_| {
                PopSearch { source: &source, tuning: &tuning, platform, chain: &chain, level }.cheapest_fix(task)
            };
            self.running = Some((level, Job::spawn(&wake(ui.ctx()), search)));
        }
    }

    pub(crate) fn has_none(&self, level: usize) -> bool {
        matches!(self.found.get(&level), Some(None))
    }

    /// A switch that is hardly seen is good enough, so nothing is said if it cannot be made better.
    fn is_offered(&self, level: usize) -> bool {
        let is_in_vain = self.optional == Some(level) && self.has_none(level);
        self.wanted.contains(&level) && !is_in_vain
    }

    /// Shows nothing for a switch that needs no fix. Returns the fixed settings when it is clicked.
    pub(crate) fn button(&self, ui: &mut Ui, document: &Document, level: usize, wording: Wording) -> Option<Tuning> {
        if !self.is_offered(level) {
            return None;
        }
        let pick = |short: &'static str, long: &'static str| if wording == Wording::Short { short } else { long };
        let fix = match self.found.get(&level) {
            Some(Some(fix)) => fix,
            Some(None) => {
                let help = "It is still seen if it is moved out, if its level has more triangles, and if its level is removed. \
                            A cross-fade, under Options, softens it.";
                ui.label(RichText::new(pick("No fix", "No single change hides it")).small().weak()).on_hover_text(help);
                return None;
            }
            None => {
                ui.label(RichText::new(pick("…", "Looking for a fix…")).small().weak());
                return None;
            }
        };
        let action = match fix.kind {
            FixKind::MoveSwitch(distance) => format!("move LOD {level} out to {}", document.length(distance)),
            FixKind::MoreTriangles(triangles) => format!("give LOD {level} {} triangles", count(triangles)),
            FixKind::RemoveLevel => format!("remove LOD {level}"),
            FixKind::RemoveAndMoveNext(distance) => {
                format!("remove LOD {level}, and move the next out to {}", document.length(distance))
            }
        };
        let [triangles, draw_calls] = fix.cost_ratios;
        let draws = ((draw_calls - 1.0).abs() >= 0.005).then(|| format!(" and {}", change(draw_calls, "draws")));
        let long = format!("Fix: {action}, for {}{}", change(triangles, "triangles"), draws.unwrap_or_default());
        let label = match wording {
            Wording::Short => RichText::new(format!("Fix {:+.0}%", (triangles - 1.0) * 100.0)).small(),
            Wording::Long => RichText::new(format!("Fix LOD {level}, for {}", change(triangles, "triangles"))),
        };
        let button = ui.add(Button::new(label).wrap_mode(TextWrapMode::Extend));
        ui.ctx().accesskit_node_builder(button.id, |node| node.set_label(long.as_str()));
        let help = format!(
            "{long}. That is the cheapest change that was found to hide this switch. The cost is in the mean over distance."
        );
        button.on_hover_text(help).clicked().then(|| fix.tuning.clone())
    }
}
