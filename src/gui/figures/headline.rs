//! The one line that says what the chain saves, and whether any switch will be seen.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, Label, Layout, RichText, TextStyle, Ui};
use glam::DVec3;
use lodscope_bake::settings::Origin;
use lodscope_base::human::{bytes, listed, percent, rounded};
use lodscope_document::Document;
use lodscope_measure::select::Selector;

use super::level_figures::{Figures, figures};
use super::verdicts::SwitchScore;
use crate::command::{Command, Request};
use crate::theme::colors;

/// The distances that count are those at which the asset spans these shares of the screen's height.
const TYPICAL_COVERAGE: [f64; 2] = [0.5, 0.015];
const SAMPLES: usize = 200;

/// With its tooltip.
fn saving(document: &Document, selector: &Selector, figures: &[Figures]) -> [String; 2] {
    let [near, far] = TYPICAL_COVERAGE.map(|share| selector.lens().coverage(selector.radius(), 1.0) / share);
    let cost = |own: &Figures| {
        let textures = if own.origin == Some(Origin::Baked) { figures[0].texture_bytes } else { own.texture_bytes };
        DVec3::from([own.counts.triangles, own.counts.draw_calls, own.bytes + textures].map(|own| own as f64))
    };
    let at = |sample: usize| {
        let distance = near * (far / near).powf((sample as f64 + 0.5) / SAMPLES as f64);
        let is_culled = selector.is_culled(distance, DVec3::ONE, false);
        if is_culled { DVec3::ZERO } else { cost(&figures[selector.level(distance, DVec3::ONE, None)]) }
    };
    let mean = (0..SAMPLES).map(at).sum::<DVec3>() / SAMPLES as f64;
    let share = |axis: usize| {
        let share = mean[axis] / cost(&figures[0])[axis].max(1.0);
        percent(if share < 0.01 { rounded(share) } else { (share * 100.0).round() / 100.0 })
    };
    let [near, far] = [near, far].map(|own| document.length(own));
    let added = figures[1..].iter().map(|own| own.bytes + own.texture_bytes).sum();
    [
        format!(
            "From {near} to {far} it needs {} of the triangles, {} of the draw calls and {} of the memory.",
            share(0),
            share(1),
            share(2)
        ),
        format!(
            "Means against the source alone, from where it fills half the screen's height to where it is a speck, with each \
             doubling of the distance counted alike. The memory is that of the level on screen. To hold all the levels at once \
             adds {}.",
            bytes(added)
        ),
    ]
}

/// `scores` are those of the switches, if they are known.
pub(crate) fn headline(ui: &mut Ui, document: &Document, scores: &[SwitchScore], requests: &mut Vec<Request>) {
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
    let is_seen = |level: &usize| {
        scores[level - 1].may_be_seen() && selector.as_ref().is_some_and(|own| own.is_ever_selected(*level))
    };
    let seen: Vec<_> = (1..=scores.len()).filter(is_seen).map(|level| level.to_string()).collect();
    let (verdict, color) = match &seen[..] {
        _ if scores.is_empty() => (String::new(), colors.weak),
        [] => (" No switch should be noticed.".to_owned(), colors.good),
        [level] => (format!(" The switch to LOD {level} may be seen."), colors.warning),
        levels => (format!(" The switches to LOD {} may be seen.", listed(levels)), colors.warning),
    };
    ui.allocate_ui_with_layout([ui.available_width(), 22.0].into(), Layout::right_to_left(Align::Center), |ui| {
        Command::Export.plain_button(ui, requests);
        let mut text = LayoutJob::default();
        let ink = if document.is_out_of_date(baked) { colors.weak } else { colors.strong };
        for part in [RichText::new(answer).color(ink), RichText::new(verdict).color(color)] {
            part.append_to(&mut text, ui.style(), TextStyle::Body.into(), Align::Center);
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(text).wrap()).on_hover_text(help));
    });
}
