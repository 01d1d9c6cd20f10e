//! The columns that the lists of parts and of materials share: what each level draws through a row.

use eframe::egui::{Align, Checkbox, Color32, Layout, RichText, Role, Sense, Stroke, Ui, WidgetInfo, vec2};
use lodscope_base::human::{count, counted};
use lodscope_base::palette;
use lodscope_document::usage::Drawn;

use crate::widgets::figure;

pub(super) const ROW_HEIGHT: f32 = 18.0;
const FIGURE_WIDTH: f32 = 44.0;
const DOT_SPACING: f32 = 8.0;

/// The titles of the figures, with `hint` to their left. `levels` counts the source too.
pub(super) fn header(ui: &mut Ui, hint: &str, levels: usize) {
    row(ui, |ui| {
        let last = if levels > 1 { format!("LOD {}", levels - 1) } else { String::new() };
        for title in [last, "LOD 0".to_owned()] {
            figure(ui, FIGURE_WIDTH, RichText::new(title).small().weak());
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.label(RichText::new(hint).small().weak()));
    });
}

/// A row that is laid out from right to left.
pub(super) fn row(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    ui.allocate_ui_with_layout(
        vec2(ui.available_width() - 8.0, ROW_HEIGHT),
        Layout::right_to_left(Align::Center),
        contents,
    );
}

/// The triangles of the source and of the last level, and a dot for each level. `drawn` starts with the source's.
/// `elsewhere` is the word for a level that has the row's faces under another name.
pub(super) fn columns(ui: &mut Ui, name: &str, drawn: &[Drawn], elsewhere: &str) {
    let text = |usage: Drawn| match usage {
        Drawn::Triangles(triangles) => RichText::new(count(triangles)).small(),
        Drawn::Elsewhere => RichText::new(elsewhere).small().weak(),
    };
    let Some((&source, levels)) = drawn.split_first() else { return };
    figure(ui, FIGURE_WIDTH, levels.last().map_or(RichText::default(), |&last| text(last)));
    figure(ui, FIGURE_WIDTH, text(source));
    let (area, response) = ui.allocate_exact_size(vec2(DOT_SPACING * levels.len() as f32, ROW_HEIGHT), Sense::hover());
    let mut lines = Vec::new();
    for (&usage, level) in levels.iter().zip(1..) {
        let [red, green, blue] = palette::level(level);
        let (center, color) =
            (area.left_center() + vec2(DOT_SPACING * (level as f32 - 0.5), 0.0), Color32::from_rgb(red, green, blue));
        match usage {
            Drawn::Triangles(0) => {}
            Drawn::Triangles(_) => _ = ui.painter().circle_filled(center, 3.0, color),
            Drawn::Elsewhere => _ = ui.painter().circle_stroke(center, 2.5, Stroke::new(1.0, color)),
        }
        let words = if let Drawn::Triangles(triangles) = usage {
            counted(triangles, "triangle", "triangles")
        } else {
            elsewhere.to_owned()
        };
        lines.push(format!("LOD {level}: {words}"));
    }
    response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{name} in {}", lines.join(", "))));
    response.on_hover_text(lines.join("\n"));
}

/// A check box with no visible label. Returns whether it was changed.
pub(super) fn tick(ui: &mut Ui, is_on: &mut bool, label: &str, help: &str) -> bool {
    let response = ui.add(Checkbox::without_text(is_on));
    ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(label));
    response.on_hover_text(help).changed()
}
