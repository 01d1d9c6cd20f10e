//! The figures of a level, below its view.

use eframe::egui::{Label, Response, RichText, TextStyle, TextWrapMode, Ui, WidgetText};

use super::Figures;
use crate::app::document::{BakeState, Document};
use crate::app::gui::theme::colors;
use crate::app::gui::widgets::level_chip;
use crate::asset::Counts;
use crate::bake::settings::Origin;
use crate::base::human::{counted, percent};
use crate::measure::select::Switch;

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

/// The `short` text, where the `long` one does not fit.
fn line(ui: &mut Ui, style: impl Fn(RichText) -> RichText, long: String, short: String) -> Response {
    let galley =
        WidgetText::from(style(long.as_str().into())).into_galley(ui, Some(TextWrapMode::Extend), 0.0, TextStyle::Body);
    let text = if galley.size().x <= ui.available_width() { long } else { short };
    ui.add(Label::new(style(text.into())).truncate())
}

pub(crate) fn caption(ui: &mut Ui, document: &Document, level: usize, figures: &Figures) {
    let Counts { triangles, vertices, draw_calls } = figures.counts;
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 16.0;
    ui.horizontal(|ui| {
        level_chip(ui, level);
        let color = if figures.missed.is_some() { colors(ui).warning } else { colors(ui).strong };
        let shown = line(
            ui,
            |text| text.color(color),
            counted(triangles, "triangle", "triangles"),
            counted(triangles, "tri", "tris"),
        );
        if let Some(missed) = &figures.missed {
            shown.on_hover_text(&missed.reason);
        }
    });
    let vertices = counted(vertices, "vertex", "vertices");
    line(
        ui,
        |text| text.small().weak(),
        format!("{vertices} · {}", counted(draw_calls, "draw call", "draw calls")),
        vertices,
    );
    match figures.selected {
        _ if level == 0 => {
            line(ui, RichText::small, "The source, with no error".to_owned(), "The source".to_owned());
            ui.small("Shown up close");
        }
        Some((error, switch)) => {
            let error = document.length(error);
            let made = figures.origin.map_or("", Origin::name);
            line(ui, RichText::small, format!("{made} · error {error}"), format!("{made} · {error}"));
            let from = format!("From {}", figures.marked(document.length(switch.refine_distance)));
            let rough =
                if figures.is_rough { " This is Preview's distance, which is rough until Final arrives." } else { "" };
            line(ui, RichText::small, format!("{from} · {} of screen", percent(switch.screen_coverage)), from)
                .on_hover_text(explain(document, switch) + rough);
        }
        None => _ = ui.small(pending(document)),
    }
}
