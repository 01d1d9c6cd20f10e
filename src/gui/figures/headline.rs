//! The one line that says what the chain saves, and whether any switch will be seen.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, Label, Layout, RichText, TextStyle, Ui};
use lodscope_base::human::{bytes, percent, rounded};
use lodscope_document::Document;
use lodscope_measure::select::Selector;

use super::fixes::Wording;
use super::level_figures::{Figures, figures};
use super::verdicts::Verdicts;
use crate::command::{Command, Request};
use crate::theme::colors;

/// The sentence on what the chain saves, and its tooltip.
fn saving(document: &Document, selector: &Selector, figures: &[Figures]) -> [String; 2] {
    let costs: [fn(&Figures) -> usize; 2] = [|level| level.counts.triangles, |level| level.counts.draw_calls];
    let share = |axis: usize| {
        let cost = |level: usize| costs[axis](&figures[level]) as f64;
        let share = selector.mean_cost(cost) / cost(0).max(1.0);
        percent(if share < 0.01 { rounded(share) } else { (share * 100.0).round() / 100.0 })
    };
    let [near, far] = selector.typical_distances().map(|distance| document.length(distance));
    let added = bytes(figures[1..].iter().map(|level| level.bytes + level.texture_bytes).sum());
    let memory = match document.baking.latest().chain.ships_without_source {
        true => format!("takes {added} in all"),
        false => format!("adds {added}"),
    };
    [
        format!(
            "From {near} to {far} it needs {} of the triangles and {} of the draw calls, and {memory}.",
            share(0),
            share(1)
        ),
        format!(
            "Means against the source alone, from where it fills half the screen's height to where it is a speck, with each \
             doubling of the distance counted alike. The memory is that of all the levels' meshes and new textures, beside \
             the source's {}.",
            bytes(figures[0].bytes + figures[0].texture_bytes)
        ),
    ]
}

/// `offers_fix` is false while a verdict elsewhere on screen has its own button.
pub(crate) fn headline(
    ui: &mut Ui,
    document: &Document,
    verdicts: &Verdicts,
    offers_fix: bool,
    requests: &mut Vec<Request>,
) {
    let baked = document.baking.latest();
    let colors = colors(ui);
    let selector = document.selector(baked).filter(|_| !baked.chain.entries.is_empty());
    let [answer, help] = match &selector {
        Some(selector) => saving(document, selector, &figures(document)),
        None if baked.settings.is_some() && baked.chain.entries.is_empty() => {
            ["It has no levels, and so saves nothing.", "Advice says why, if a level was skipped."].map(String::from)
        }
        None => ["Working out what the levels save…", "It appears once they are measured."].map(String::from),
    };
    let verdict = verdicts.sentence().map(|sentence| format!(" {sentence}")).unwrap_or_default();
    let worst_seen = verdicts.seen().find(|&level| !verdicts.fixes().has_none(level)).or(verdicts.seen().next());
    let color = if worst_seen.is_some() { colors.warning } else { colors.good };
    ui.allocate_ui_with_layout([ui.available_width(), 22.0].into(), Layout::right_to_left(Align::Center), |ui| {
        Command::Export.plain_button(ui, requests);
        let fix = |level| verdicts.fixes().button(ui, document, level, Wording::Long);
        requests.extend(worst_seen.filter(|_| offers_fix).and_then(fix).map(|fixed| Request::Edit(fixed.into())));
        let mut text = LayoutJob::default();
        let ink = if document.is_out_of_date(baked) { colors.weak } else { colors.strong };
        for part in [RichText::new(answer).color(ink), RichText::new(verdict).color(color)] {
            part.append_to(&mut text, ui.style(), TextStyle::Body.into(), Align::Center);
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(text).wrap()).on_hover_text(help));
    });
}
