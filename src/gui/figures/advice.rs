//! Problems with the levels, each with the change that fixes it where there is one.

use eframe::egui::{Label, Ui};
use lodscope_bake::settings::{BakeSettings, LevelRequest, Target, Tuning};
use lodscope_bake::{ChainEntry, Flag};
use lodscope_base::human::number;
use lodscope_document::Document;
use lodscope_reduce::simplify::StopReason;

use super::Figures;
use crate::theme::colors;
use crate::widgets::dot;

enum Remedy {
    Replace(usize, Box<LevelRequest>),
    Remove(usize),
    ResetSwitch(usize),
}

pub(crate) struct Advice {
    text: String,
    remedy: Option<(&'static str, Remedy)>,
}

/// The dropped part whose loss is a level's largest error, with the entry that drops it.
fn dropped_cause(document: &Document, entry: &ChainEntry) -> Option<(String, usize)> {
    let (source, measured) =
        (&document.source, entry.level.measured().filter(|_| !entry.level.cuts.drop_parts.is_empty())?);
    let node = source.node_of_face(source.bvh.nearest(measured.worst_at, 0).face)?;
    let parents: foldhash::HashMap<_, _> = source.asset().hierarchy().iter().copied().collect();
    std::iter::successors(Some(node), |node| parents[node]).find_map(|node| {
        let label = source.asset().label(node);
        let request = document.tuning().bake.levels.iter().position(|level| level.drop_parts.contains(label))?;
        (Some(request) <= entry.request).then(|| (label.to_owned(), request))
    })
}

fn doubled(bake: &BakeSettings, entry: &ChainEntry) -> Option<(&'static str, Remedy)> {
    let mut request = bake.levels[entry.request?].clone();
    let technique = bake.technique(entry.request?);
    request.set_target(match request.target()? {
        Target::Ratio(ratio) => Target::Ratio((2.0 * ratio).min(1.0)),
        Target::Error(error) => Target::Error(error / 2.0),
        Target::Triangles(_) | Target::Screen(_) | Target::Planned(_) => {
            Target::Triangles(2 * entry.level.counts.triangles)
        }
    });
    // The default technique goes by the kind of target.
    request.technique = Some(technique).filter(|_| entry.is_planned).or(request.technique);
    Some(("More triangles", Remedy::Replace(entry.request?, request.into())))
}

/// The entry with its screen size multiplied by `factor`. None unless its size was set by hand and can grow.
fn sharpened(entry: &LevelRequest, factor: f64) -> Option<LevelRequest> {
    /// The step between two levels that a curve offers.
    const LEAST_FACTOR: f64 = 1.2;
    let Some(Target::Screen(aimed_px)) = entry.target().filter(|_| entry.required) else { return None };
    let mut entry = entry.clone();
    entry.set_target(Target::screen(f64::from(aimed_px) * factor.max(LEAST_FACTOR)));
    entry.required = true;
    Some(entry).filter(|entry| entry.target() != Some(Target::Screen(aimed_px)))
}

/// Remedies are offered only while the levels are up to date.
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
            let remedy = entry.request.and_then(|request| freed(request, missed.held_by, missed.target));
            let otherwise = if remedy.is_none() && is_current {
                " No setting frees it: drop a part, or use a hand-made level."
            } else {
                ""
            };
            advice.push(Advice { text: format!("LOD {level} is {}.{otherwise}", missed.reason), remedy });
        }
        let error_px = figures.selected.zip(figures.px_per_unit).map(|((error, _), px_per_unit)| error * px_per_unit);
        if let Some((request, error_px)) = entry.request.zip(error_px).filter(|_| is_current && !figures.is_rough)
            && document.tuning().selection.is_moved(request)
            && error_px > document.selection().pixel_error * 1.01
        {
            advice.push(Advice {
                text: format!(
                    "LOD {level} was set to take over where its error is {} px, which is over the pixel error.",
                    number(error_px)
                ),
                remedy: Some(
                    sharpened(&bake.levels[request], error_px / document.selection().pixel_error)
                        .map_or(("Move it back", Remedy::ResetSwitch(request)), |entry| {
                            ("More triangles", Remedy::Replace(request, entry.into()))
                        }),
                ),
            });
        }
        let part = dropped_cause(document, entry).filter(|_| is_current);
        if let Some((part, request)) = &part
            && Some(*request) == entry.request
        {
            let [error, from] = figures
                .selected
                .map(|selected| [selected.0, selected.1.refine_distance].map(|length| document.length(length)))
                .unwrap_or_default();
            let mut kept = bake.levels[*request].clone();
            kept.drop_parts.remove(part);
            advice.push(Advice {
                text: format!("LOD {level} starts only at {from} because it drops {part}, whose loss is an error of {error}. Drop it from a coarser level."),
                remedy: Some(("Keep the part", Remedy::Replace(*request, kept.into()))),
            });
        }
        let flagged = |&flag: &Flag| Advice {
            text: format!("LOD {level} {}.", flag.text()),
            remedy: match flag {
                Flag::Shrinks if is_current => doubled(bake, entry).or(entry.request.and_then(removed)),
                _ => entry.request.and_then(removed),
            },
        };
        // A dropped part explains the other flags, so they are left out.
        advice.extend(figures.flags.iter().filter(|&&flag| part.is_none() || flag == Flag::SavesLittle).map(flagged));
    }
    // A level that a platform skips is no fault of the tuned chain, so do not offer to remove it.
    for (settings, skipped) in baked
        .settings
        .iter()
        .filter(|settings| settings.caps.max_triangles.is_none())
        .flat_map(|settings| baked.chain.skipped.iter().map(move |skipped| (settings, skipped)))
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
                ui.set_width(320.0);
                ui.add(Label::new(text).wrap());
            });
            match remedy.filter(|(words, _)| ui.button(*words).on_hover_text("This can be undone").clicked()) {
                Some((_, Remedy::Replace(request, entry))) => tuning.bake.levels[request] = *entry,
                Some((_, Remedy::Remove(request))) => tuning.remove_level(request),
                Some((_, Remedy::ResetSwitch(request))) => tuning.selection.set_moved_switch(request, None),
                None => {}
            }
        });
    }
}
