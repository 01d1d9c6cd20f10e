//! What `lodscope check` allows the levels to cost.

use eframe::egui::{RichText, Ui};
use lodscope_bake::settings::{Limit, Tuning};
use lodscope_base::human::rounded;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use crate::theme::colors;
use crate::widgets::{Icon, Setting, choice, count_box, heading, icon_button};

const MOST_ERROR: Setting = Setting {
    name: "Largest error",
    help: "The error that the level is selected by may be no larger.",
    span: 1e-4..=10.0,
    limits: 1e-9..=1e6,
    logarithmic: true,
    unit: Unit::Metres,
};

pub(super) fn show(ui: &mut Ui, document: &Document, tuning: &mut Tuning) {
    heading(ui, "Limits, which a build's check holds it to");
    let baked = document.baking.measured();
    let errors = document.selector(baked).map(|selector| selector.errors().to_vec()).unwrap_or_default();
    let counts = [document.source.counts].into_iter().chain(baked.chain.levels().map(|level| level.counts));
    let levels: Vec<_> = counts.map(|counts| counts.triangles).zip(errors).collect();
    let metres = tuning.units.metres_per_unit;
    let mut limits = document.limits().to_vec();
    let mut removed = None;
    for (place, limit) in limits.iter_mut().enumerate() {
        // A new bound starts at what the chain has now.
        let limited = || levels.iter().enumerate().filter(|level| limit.is_for(level.0)).map(|level| *level.1);
        let now =
            (limited().map(|level| level.0).max().unwrap_or(1), limited().map(|level| level.1).fold(1e-6, f64::max));
        ui.push_id(place, |ui| {
            ui.horizontal(|ui| {
                let last = levels.len().saturating_sub(1).max(limit.level.unwrap_or(0));
                let each = (0..=last).map(|level| (Some(level), format!("LOD {level}")));
                let all = [(None, "Every level".to_owned())].into_iter().chain(each);
                choice(ui, "Limited level", "The source counts only if it is named", &mut limit.level, all);
                removed = removed.or(icon_button(ui, Icon::Close, "Remove the limit", true).clicked().then_some(place));
            });
            ui.horizontal(|ui| {
                let mut are_on = [limit.triangles.is_some(), limit.error.is_some()];
                ui.checkbox(&mut are_on[0], "Triangles");
                limit.triangles = are_on[0].then(|| limit.triangles.unwrap_or(now.0));
                if let Some(most) = &mut limit.triangles {
                    count_box(ui, "Most triangles", "", most, 0..=lodscope_asset::MAX_TRIANGLES);
                }
                ui.checkbox(&mut are_on[1], "Error");
                limit.error = are_on[1].then(|| limit.error.unwrap_or(rounded(now.1 * 1.01)));
                if let Some(most) = &mut limit.error {
                    let mut shown = *most * metres;
                    MOST_ERROR.value_box(ui, &mut shown);
                    *most = if shown == *most * metres { *most } else { shown / metres };
                }
                removed = removed.or((are_on == [false; 2] && document.limits()[place] != *limit).then_some(place));
            });
        });
        if let Some(breach) = limit.breaches(&levels).first() {
            ui.label(RichText::new(format!("{breach}.")).small().color(colors(ui).error));
        }
    }
    for breach in Limit::merged(&document.project.limits, &limits)
        .iter()
        .filter(|limit| !limits.contains(limit))
        .flat_map(|limit| limit.breaches(&levels))
    {
        ui.label(RichText::new(format!("{breach} in the project file.")).small().color(colors(ui).error));
    }
    removed.map(|place| limits.remove(place));
    if ui.button("Add a limit").clicked() {
        let triangles = Some(levels.get(1).map_or(document.source.counts.triangles, |level| level.0));
        limits.push(Limit { triangles, ..Limit::default() });
    }
    if limits != document.limits() {
        tuning.edited_limits = Some(limits);
    }
}
