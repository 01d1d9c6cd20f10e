//! What decides where each level takes over, and what that costs in pixels.

use eframe::egui::{RichText, Ui};
use lodscope_bake::ShownChain;
use lodscope_bake::settings::{self, SelectionMode, SelectionSettings, Tuning};
use lodscope_base::human::number;
use lodscope_base::quantity::Unit;
use lodscope_document::Document;

use super::fixes::Wording;
use super::level_table::{TableColumn, table};
use super::verdicts::{VERDICT_HELP, Verdicts, verdict};
use crate::theme::colors;
use crate::widgets::{Icon, Setting, choice, figure, icon_button};

const DEFAULT_CULL: f64 = 0.01;
const COLUMNS: [TableColumn; 4] = [
    ("From", 68.0, "The distance to the asset's centre from which the level is shown. Type one to move this switch"),
    ("Screen", 68.0, "The share of the screen's height that the asset spans there. Type one to move this switch"),
    ("Error", 50.0, "The level's error on screen where it takes over"),
    ("The switch", 150.0, VERDICT_HELP),
];
const CULL: Setting = Setting {
    name: "Cull size",
    help: "Nothing is drawn while the asset spans less of the screen's height than this.",
    span: 0.001..=0.2,
    limits: *settings::SCREEN_COVERAGE.start()..=1.0,
    logarithmic: true,
    unit: Unit::Percent,
};

pub(crate) fn show(ui: &mut Ui, document: &Document, verdicts: &Verdicts, tuning: &mut Tuning) {
    let baked = document.baking.measured();
    let Some(selector) = document.selector(baked) else { return };
    let shown = document.shown(baked, &selector);
    let mode = tuning.selection.mode;
    ui.horizontal(|ui| rule(ui, document, shown, &mut tuning.selection));
    if tuning.selection.mode != mode {
        shown.hold_switches(tuning);
    }
    table(ui, &COLUMNS, 1..baked.drawn.len(), |ui, level| {
        place(ui, shown, level, tuning);
        let error_px = selector.cost_px(level);
        let text =
            RichText::new(if error_px.is_finite() { format!("{} px", number(error_px)) } else { "Any".to_owned() });
        let is_over = error_px > selector.tolerance().error_px * 1.01;
        figure(ui, COLUMNS[2].1, if is_over { text.color(colors(ui).warning) } else { text });
        figure(ui, COLUMNS[3].1, verdicts.score(level).map_or("…".into(), |score| verdict(ui, score).small()));
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let selection = &mut tuning.selection;
            if let Some(request) = shown.request(level).filter(|&request| selection.is_moved(request))
                && icon_button(ui, Icon::Reset, &format!("Let its error place LOD {level} again"), true).clicked()
            {
                selection.set_moved_switch(request, None);
            }
            if let Some(fixed) = verdicts.fixes().button(ui, document, level, Wording::Short) {
                *tuning = fixed;
            }
        });
    });
}

fn rule(ui: &mut Ui, document: &Document, shown: ShownChain, selection: &mut SelectionSettings) {
    ui.weak("Levels go by");
    let modes = [
        (SelectionMode::Error, "Measured error"),
        (SelectionMode::Coverage, "Screen size"),
        (SelectionMode::Distance, "Set distances"),
    ];
    let help =
        "Each level takes over where its error falls to the pixel error, at a share of the screen, or at a distance";
    choice(ui, "Select by", help, &mut selection.mode, modes.map(|(mode, name)| (mode, name.to_owned())));
    ui.separator();
    let mut has_cull = selection.cull_coverage.is_some();
    let mut share = selection.cull_coverage.unwrap_or(DEFAULT_CULL);
    ui.checkbox(&mut has_cull, "Cull").on_hover_text(CULL.help);
    if has_cull {
        CULL.value_box(ui, &mut share);
    }
    selection.cull_coverage = has_cull.then_some(share);
    if let Some(cull) = shown.selector.cull() {
        ui.weak(format!("{} at {}", document.size_on_screen(cull), document.length(cull.refine_distance)));
    }
}

/// The boxes for a level's switch distance and screen share.
fn place(ui: &mut Ui, shown: ShownChain, level: usize, tuning: &mut Tuning) {
    let Some(request) = shown.request(level).filter(|_| shown.has_switch(level)) else {
        _ = (figure(ui, COLUMNS[0].1, "–"), figure(ui, COLUMNS[1].1, "–"));
        return;
    };
    let switch = shown.selector.switches()[level];
    let metres = tuning.units.metres_per_unit;
    let distances = settings::DISTANCE.start() * metres..=settings::DISTANCE.end() * metres;
    let boxes = [
        (switch.refine_distance * metres, distances, Unit::Metres),
        (switch.screen_coverage, settings::SCREEN_COVERAGE, Unit::Percent),
    ];
    for ((now, limits, unit), (title, _, help)) in boxes.into_iter().zip(COLUMNS) {
        let (name, mut value) = (&format!("LOD {level} {}", title.to_lowercase()), now);
        Setting { name, help, span: 0.0..=now, limits, logarithmic: true, unit }.value_box(ui, &mut value);
        if value != now {
            let growth = if unit == Unit::Metres { value / now } else { now / value };
            shown.move_switch(tuning, request, switch.refine_distance * growth);
        }
    }
}
