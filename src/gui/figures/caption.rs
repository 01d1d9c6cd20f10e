//! The figures of a level, below its view.

use eframe::egui::{Label, Response, RichText, TextStyle, TextWrapMode, Ui, WidgetText};
use lodscope_asset::Counts;
use lodscope_bake::settings::Origin;
use lodscope_base::human::counted;
use lodscope_document::{BakeState, Document};
use lodscope_measure::select::Switch;

use super::Figures;
use crate::theme::colors;
use crate::widgets::level_chip;

fn explain(document: &Document, switch: Switch) -> String {
    format!(
        "Shown from {}, where the asset is {} across on screen. With hysteresis, an object \
         that moves away switches at {}.",
        document.length(switch.refine_distance),
        document.size_on_screen(switch),
        document.length(switch.coarsen_distance)
    )
}

fn pending(document: &Document) -> &'static str {
    if document.baking.state() == BakeState::Stopped { "Not measured" } else { "Measuring…" }
}

/// Shows the first of `texts` that fits. They go from long to short.
fn line(ui: &mut Ui, style: impl Fn(RichText) -> RichText, texts: [String; 3]) -> Response {
    let fits = |text: &&String| {
        let text = WidgetText::from(style(text.as_str().into()));
        text.into_galley(ui, Some(TextWrapMode::Extend), 0.0, TextStyle::Body).size().x <= ui.available_width()
    };
    let text = texts.iter().find(fits).unwrap_or(&texts[2]);
    ui.add(Label::new(style(text.into())).truncate())
}

pub(crate) fn caption(ui: &mut Ui, document: &Document, level: usize, figures: &Figures, shows_distance: bool) {
    let Counts { triangles, draw_calls, .. } = figures.counts;
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.spacing_mut().interact_size.y = 16.0;
    ui.horizontal(|ui| {
        level_chip(ui, level);
        let color = if figures.missed.is_some() { colors(ui).warning } else { colors(ui).strong };
        let draws = counted(draw_calls, "draw call", "draw calls");
        let tris = counted(triangles, "tri", "tris");
        let texts = [
            format!("{} · {draws}", counted(triangles, "triangle", "triangles")),
            format!("{tris} · {}", counted(draw_calls, "draw", "draws")),
            tris,
        ];
        let shown = line(ui, |text| text.color(color), texts);
        shown.on_hover_text(figures.missed.as_ref().map_or(draws, |missed| missed.reason.clone()));
    });
    match figures.selected {
        _ if level == 0 => _ = ui.small("The source"),
        Some((_, switch)) if switch.refine_distance == 0.0 => _ = ui.small("In the source's place"),
        Some((_, switch)) => {
            let made = figures.origin.map_or("", Origin::name);
            let distance = figures.marked(document.length(switch.refine_distance));
            let from = if shows_distance { format!("{made} from {distance}") } else { made.to_owned() };
            let rough =
                if figures.is_rough { " This is Preview's distance, which is rough until Final arrives." } else { "" };
            let size = document.size_on_screen(switch);
            line(ui, RichText::small, [format!("{from}, {size} across"), format!("{from}, {size}"), from])
                .on_hover_text(explain(document, switch) + rough);
        }
        None => _ = ui.small(pending(document)),
    }
}
