//! What decides where each level takes over, and what that costs in pixels.

use eframe::egui::{RichText, Ui};
use lodscope_bake::settings;
use lodscope_bake::settings::{SelectionMode, SelectionSettings};
use lodscope_base::human::number;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use super::level_table::{TableColumn, table};
use super::verdicts::{SwitchScore, VERDICT_HELP, verdict};
use crate::theme::colors;
use crate::widgets::{Setting, figure};

const DEFAULT_CULL: f64 = 0.01;
const COLUMNS: [TableColumn; 5] = [
    ("From", 68.0, "The distance to the asset's centre from which the level is shown"),
    ("Screen", 68.0, "How large the asset is there: in pixels, or where you set it, as a share of the screen's height"),
    ("Moving away", 74.0, "With hysteresis, an object that moves away switches here"),
    ("Pixel error", 66.0, "The level's error on screen where it takes over"),
    ("The switch", 170.0, VERDICT_HELP),
];
const CULL: Setting = Setting {
    name: "Cull size",
    help: "Nothing is drawn while the asset spans less of the screen's height than this.",
    span: 0.001..=0.2,
    limits: *settings::SCREEN_COVERAGE.start()..=1.0,
    logarithmic: true,
    unit: Unit::Percent,
};

pub(crate) fn show(ui: &mut Ui, document: &Document, scores: &[SwitchScore], selection: &mut SelectionSettings) {
    let baked = document.baking.measured();
    let metres = document.tuning().units.metres_per_unit;
    let entries = &baked.chain.entries;
    let selector = document.selector(baked);
    let before = selection.mode;
    ui.horizontal(|ui| {
        ui.weak("Select by");
        for (mode, name, help) in [
            (SelectionMode::Error, "Measured error", "Each level takes over where its error falls to the pixel error"),
            (SelectionMode::Coverage, "Screen size", "Each level takes over at a share of the screen that you set"),
            (SelectionMode::Distance, "Set distances", "Each level takes over at a distance that you set"),
        ] {
            ui.selectable_value(&mut selection.mode, mode, name).on_hover_text(help);
        }
        ui.separator();
        let mut has_cull = selection.cull_coverage.is_some();
        let mut share = selection.cull_coverage.unwrap_or(DEFAULT_CULL);
        ui.checkbox(&mut has_cull, "Cull").on_hover_text(CULL.help);
        if has_cull {
            CULL.value_box(ui, &mut share);
        }
        selection.cull_coverage = has_cull.then_some(share);
        if let Some(cull) = selector.as_ref().and_then(|selector| selector.cull()) {
            let size_px = cull.screen_coverage * selector.as_ref().map_or(0.0, |selector| selector.lens().height_px);
            ui.weak(format!("{} px at {}", number(size_px), document.length(cull.refine_distance)));
        }
    });
    let Some(selector) = selector.filter(|_| !entries.is_empty()) else { return };
    // A skipped entry has no switch of its own, and takes the next level's.
    let switch_of = |request: usize| {
        selector.switches()
            [entries.iter().position(|entry| entry.request >= Some(request)).unwrap_or(entries.len() - 1) + 1]
    };
    if let Some(last) = entries.iter().filter_map(|entry| entry.request).max().filter(|_| selection.mode != before) {
        selection.set_threshold(last, None, switch_of);
    }
    table(ui, &COLUMNS, 1..entries.len() + 1, |ui, level| {
        let switch = selector.switches()[level];
        let cost_px = selector.cost_px(level);
        let near = settings::DISTANCE.start() * metres;
        let far = settings::DISTANCE.end() * metres;
        let boxes = [
            (
                SelectionMode::Distance,
                &selection.distances,
                switch.refine_distance,
                metres,
                near..=far,
                Unit::Metres,
                document.length(switch.refine_distance),
            ),
            (
                SelectionMode::Coverage,
                &selection.screen_coverages,
                switch.screen_coverage,
                1.0,
                settings::SCREEN_COVERAGE,
                Unit::Percent,
                document.size_on_screen(switch),
            ),
        ];
        let mut typed = None;
        for ((mode, list, now, scale, limits, unit, text), (title, width, help)) in boxes.into_iter().zip(COLUMNS) {
            let Some(request) = entries[level - 1].request.filter(|_| mode == selection.mode) else {
                figure(ui, width, text);
                continue;
            };
            let shown = list.get(request).unwrap_or(&now) * scale;
            let name = format!("LOD {level} {}", title.to_lowercase());
            let mut value = shown;
            Setting { name: &name, help, span: 0.0..=shown, limits, logarithmic: true, unit }.value_box(ui, &mut value);
            typed = (value != shown).then_some(value / scale);
        }
        if let Some(request) = entries[level - 1].request.filter(|_| typed.is_some()) {
            selection.set_threshold(request, typed, switch_of);
        }
        figure(ui, COLUMNS[2].1, document.length(switch.coarsen_distance));
        let text =
            RichText::new(if cost_px.is_finite() { format!("{} px", number(cost_px)) } else { "Unbounded".to_owned() });
        figure(
            ui,
            COLUMNS[3].1,
            if cost_px > selector.tolerance().error_px * 1.01 { text.color(colors(ui).warning) } else { text },
        );
        figure(ui, COLUMNS[4].1, scores.get(level - 1).map_or("…".into(), |&score| verdict(ui, score)));
    });
}
