//! What is amiss with the levels, each with the change that fixes it where there is one.

use eframe::egui::{Label, Ui};

use super::Figures;
use crate::app::document::Document;
use crate::app::gui::theme::colors;
use crate::app::gui::widgets::dot;
use crate::bake::Flag;
use crate::bake::settings::{LevelRequest, Tuning};
use crate::reduce::simplify::StopReason;

enum Remedy {
    Replace(usize, Box<LevelRequest>),
    Remove(usize),
}

pub(crate) struct Advice {
    text: String,
    remedy: Option<(&'static str, Remedy)>,
}

/// A remedy is on offer only while the levels are those of the settings.
pub(crate) fn gather(document: &Document, figures: &[Figures]) -> Vec<Advice> {
    let baked = document.baking.latest();
    let bake = &document.tuning().bake;
    let is_current = !document.is_out_of_date(baked);
    let freed = |request: usize, hold: StopReason, target: usize| {
        let (words, entry) = is_current.then(|| bake.remedy(request, hold, target))??;
        Some((words, Remedy::Replace(request, entry.into())))
    };
    let removed = |request: usize| is_current.then_some(("Remove it", Remedy::Remove(request)));
    let mut advice = Vec::new();
    for (level, (entry, figures)) in (1..).zip(baked.chain.entries.iter().zip(&figures[1..])) {
        if let Some(missed) = &figures.missed {
            let remedy = freed(entry.request, missed.held_by, missed.target);
            let otherwise = if remedy.is_none() && is_current {
                " No setting frees it: drop a part, or use a hand-made level."
            } else {
                ""
            };
            advice.push(Advice { text: format!("LOD {level} is {}.{otherwise}", missed.reason), remedy });
        }
        let flagged = |&flag: &Flag| Advice {
            text: format!("LOD {level} {}.", flag.text()),
            remedy: removed(entry.request).filter(|_| flag != Flag::Shrinks),
        };
        advice.extend(figures.flags.iter().map(flagged));
    }
    for (settings, skipped) in
        baked.settings.iter().flat_map(|settings| baked.chain.skipped.iter().map(move |skipped| (settings, skipped)))
    {
        let remedy = skipped.missed.as_ref().and_then(|missed| freed(skipped.request, missed.held_by, missed.target));
        advice.push(Advice { text: skipped.describe(settings), remedy: remedy.or(removed(skipped.request)) });
    }
    advice
}

pub(crate) fn show(ui: &mut Ui, advice: Vec<Advice>, tuning: &mut Tuning) {
    if advice.is_empty() {
        ui.weak("Every level meets its target, saves enough, keeps its size and is selected somewhere.");
    }
    for Advice { text, remedy } in advice {
        ui.horizontal_top(|ui| {
            dot(ui, colors(ui).warning);
            ui.vertical(|ui| {
                ui.set_width(350.0);
                ui.add(Label::new(text).wrap());
            });
            match remedy.filter(|(words, _)| ui.button(*words).on_hover_text("This can be undone").clicked()) {
                Some((_, Remedy::Replace(request, entry))) => tuning.bake.levels[request] = *entry,
                Some((_, Remedy::Remove(request))) => tuning.remove_level(request),
                None => {}
            }
        });
    }
}
