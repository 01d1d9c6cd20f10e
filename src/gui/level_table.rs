//! The figures of each level, as a table and as the caption of its view.

use eframe::egui::{Grid, Label, RichText, ScrollArea, Ui, vec2};

use super::theme::colors;
use super::widgets::{figure, level_chip};
use crate::asset::Counts;
use crate::bake::Missed;
use crate::document::{BakeState, Document};
use crate::human::{count, counted, number, percent};
use crate::select::Switch;

pub struct Figures {
    pub counts: Counts,
    /// None until the chain has been measured.
    pub measured: Option<(f64, Switch)>,
    /// Coverage and overdraw.
    pub silhouette: Option<[f64; 2]>,
    pub missed: Option<Missed>,
}

/// For the newest levels, the source first.
pub fn figures(document: &Document) -> Vec<Figures> {
    let baked = document.baking.latest();
    let selector = document.selector(baked);
    let source = Figures {
        counts: document.source.counts,
        measured: Some((0.0, Switch::default())),
        silhouette: document.source.known_silhouette().map(|own| [1.0, own.overdraw()]),
        missed: None,
    };
    let levels = baked.chain.levels().zip(1..).map(|(level, index)| Figures {
        counts: level.counts,
        silhouette: level.measured().map(|measured| [measured.coverage, measured.overdraw]),
        measured: level
            .measured()
            .map(|measured| measured.error())
            .zip(selector.as_ref().map(|selector| selector.switches()[index])),
        missed: level.missed(),
    });
    [source].into_iter().chain(levels).collect()
}

fn share_of_screen(switch: Switch) -> String {
    percent(switch.screen_coverage)
}

fn explain(document: &Document, switch: Switch) -> String {
    format!(
        "Within the pixel error from {}, where the asset spans {} of the screen's height. With hysteresis, an object \
         that moves away switches at {}.",
        document.length(switch.refine_distance),
        share_of_screen(switch),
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
    match figures.measured {
        _ if level == 0 => [
            line(ui, RichText::new("The source, with no error").small()),
            line(ui, RichText::new("Shown up close").small()),
        ],
        Some((error, switch)) => {
            let takes_over =
                format!("From {} · {} of screen", document.length(switch.refine_distance), share_of_screen(switch));
            [
                line(ui, RichText::new(format!("Error {}", document.length(error))).small()),
                line(ui, RichText::new(takes_over).small()).on_hover_text(explain(document, switch)),
            ]
        }
        None => [line(ui, RichText::new(pending(document)).small()), line(ui, RichText::new(" ").small())],
    };
}

const COLUMNS: [(&str, f32, &str); 9] = [
    ("Triangles", 62.0, "With instances expanded"),
    ("Kept", 40.0, "The share of the source's triangles"),
    ("Vertices", 58.0, "As the GPU sees them, with copies at seams and hard edges"),
    ("Draws", 36.0, "Draw calls"),
    (
        "Error",
        62.0,
        "No point of the level is farther than this from the source, nor of the source from the level, in any pose that was sampled",
    ),
    ("From", 56.0, "The distance to the asset's centre from which the error is within the tolerance"),
    ("Screen", 46.0, "The share of the screen's height that the asset spans at that distance"),
    ("Cover", 40.0, "Coverage: the area of its silhouettes, as a share of the source's"),
    ("Layers", 38.0, "Overdraw: how many of its faces lie on each pixel that it covers"),
];

pub fn show(ui: &mut Ui, document: &Document, figures: &[Figures]) {
    let baked = document.baking.latest();
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        if document.is_out_of_date(baked) {
            ui.multiply_opacity(0.55);
        }
        Grid::new("levels").striped(true).min_col_width(0.0).spacing(vec2(7.0, 3.0)).show(ui, |ui| {
            ui.label(RichText::new("Level").small().weak());
            for (title, width, help) in COLUMNS {
                figure(ui, width, RichText::new(title).small().weak()).on_hover_text(help);
            }
            ui.end_row();
            for (level, figures) in figures.iter().enumerate() {
                row(ui, document, level, figures);
            }
        });
        ui.add_space(2.0);
        let missed = figures
            .iter()
            .enumerate()
            .filter_map(|(level, figures)| Some(format!("LOD {level} is {}.", figures.missed.as_ref()?.reason)));
        let skipped = baked
            .settings
            .iter()
            .flat_map(|settings| baked.chain.skipped.iter().map(|skipped| skipped.describe(settings)));
        for note in missed.chain(skipped) {
            ui.add(Label::new(RichText::new(note).small().color(colors(ui).warning)).wrap());
        }
    });
}

fn row(ui: &mut Ui, document: &Document, level: usize, figures: &Figures) {
    let Counts { triangles, vertices, draw_calls } = figures.counts;
    let switch = figures.measured.map(|(_, switch)| switch).filter(|_| level > 0);
    let absent = || if level == 0 { "–" } else { "…" }.to_owned();
    let cells = [
        count(triangles),
        percent(triangles as f64 / document.source.counts.triangles.max(1) as f64),
        count(vertices),
        count(draw_calls),
        figures.measured.filter(|_| level > 0).map_or_else(absent, |(error, _)| document.length(error)),
        switch.map_or_else(absent, |switch| document.length(switch.refine_distance)),
        switch.map_or_else(absent, share_of_screen),
        figures.silhouette.map_or_else(absent, |[coverage, _]| percent(coverage)),
        figures.silhouette.map_or_else(absent, |[_, overdraw]| number(overdraw)),
    ];
    level_chip(ui, level);
    for (text, (title, width, _)) in cells.into_iter().zip(COLUMNS) {
        let response = figure(ui, width, text);
        if let Some(switch) = switch.filter(|_| matches!(title, "From" | "Screen")) {
            response.on_hover_text(explain(document, switch));
        }
    }
    ui.end_row();
}
