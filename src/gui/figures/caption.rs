//! The figures of a level, below its view.

use eframe::egui::{Label, RichText, Ui};

use super::Figures;
use crate::asset::Counts;
use crate::document::{BakeState, Document};
use crate::gui::theme::colors;
use crate::gui::widgets::level_chip;
use crate::human::{counted, percent};
use crate::select::Switch;

fn explain(document: &Document, switch: Switch) -> String {
    format!(
        "Shown from {}, where the asset spans {} of the screen's height. With hysteresis, an object \
         that moves away switches at {}.",
        document.length(switch.refine_distance),
        percent(switch.screen_coverage),
        document.length(switch.coarsen_distance)
    )
}

fn pending(document: &Document) -> &'static str {
    if document.baking.state() == BakeState::Stopped { "Not measured" } else { "Measuring…" }
}

pub fn caption(ui: &mut Ui, document: &Document, level: usize, figures: &Figures) {
    let Counts { triangles, vertices, draw_calls } = figures.counts;
    let line = |ui: &mut Ui, text: RichText| ui.add(Label::new(text).truncate());
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 16.0;
    ui.horizontal(|ui| {
        level_chip(ui, level);
        let text = RichText::new(counted(triangles, "triangle", "triangles"));
        match &figures.missed {
            Some(missed) => line(ui, text.color(colors(ui).warning)).on_hover_text(&missed.reason),
            None => line(ui, text.strong()),
        };
    });
    let costs =
        format!("{} · {}", counted(vertices, "vertex", "vertices"), counted(draw_calls, "draw call", "draw calls"));
    line(ui, RichText::new(costs).small().weak());
    match figures.selected {
        _ if level == 0 => [
            line(ui, RichText::new("The source, with no error").small()),
            line(ui, RichText::new("Shown up close").small()),
        ],
        Some((error, switch)) => {
            let takes_over = format!(
                "From {} · {} of screen",
                document.length(switch.refine_distance),
                percent(switch.screen_coverage)
            );
            [
                line(ui, RichText::new(format!("Error {}", document.length(error))).small()),
                line(ui, RichText::new(takes_over).small()).on_hover_text(explain(document, switch)),
            ]
        }
        None => [line(ui, RichText::new(pending(document)).small()), line(ui, RichText::new(" ").small())],
    };
}
