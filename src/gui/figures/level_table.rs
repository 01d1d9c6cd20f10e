//! Tables with a row for each level: what it costs, how far off it is, and how it differs from a pinned bake's.

use eframe::egui::{Grid, RichText, Ui, vec2};
use lodscope_base::human::{bytes, count, number, percent, pixels};
use lodscope_document::Document;

use super::Figures;
use crate::theme::colors;
use crate::widgets::{dot, figure, level_chip};

/// A column's title, width and tooltip.
pub(crate) type TableColumn = (&'static str, f32, &'static str);

/// The height of a row, with the space below it.
pub(crate) const ROW_PITCH: f32 = 18.0;

/// A column of the Costs tab, with the text of its cell for one level.
type CostColumn = (TableColumn, fn(&Document, &Figures) -> Option<String>);

const TRIANGLES: CostColumn =
    (("Triangles", 62.0, "With instances expanded"), |_, level| Some(count(level.counts.triangles)));
const KEPT: CostColumn = (("Kept", 54.0, "The share of the source's triangles"), |document, level| {
    Some(percent(level.counts.triangles as f64 / document.source.counts.triangles.max(1) as f64))
});
const VERTICES: CostColumn =
    (("Vertices", 62.0, "As the GPU sees them, with copies at seams and hard edges"), |_, level| {
        Some(count(level.counts.vertices))
    });
const DRAWS: CostColumn = (("Draws", 36.0, "Draw calls"), |_, level| Some(count(level.counts.draw_calls)));
const BONES: CostColumn = (("Bones", 36.0, "The joints that move its vertices"), |_, level| Some(count(level.bones)));
const MESH: CostColumn =
    (("Mesh", 58.0, "The memory of its vertices and indices"), |_, level| Some(bytes(level.bytes)));
const TEXTURES: CostColumn = (
    (
        "Textures",
        58.0,
        "The memory of its own textures, uncompressed and with mipmaps. A reduced level uses the source's",
    ),
    |_, level| (level.texture_bytes > 0).then(|| bytes(level.texture_bytes)),
);
const ON_DISK: CostColumn =
    (("On disk", 58.0, "Its file, with those of its own textures"), |_, level| level.file_bytes.map(bytes));
const FROM: CostColumn = (
    (
        "From",
        62.0,
        "The distance to the asset's centre from which the level is shown. A ~ marks Preview's, which is rough",
    ),
    |document, level| Some(level.marked(document.length(level.selected?.1.refine_distance))),
);
const SIZE: CostColumn =
    (("Size", 58.0, "How many pixels across the asset is where the level takes over"), |document, level| {
        Some(level.marked(document.size_on_screen(level.selected?.1)))
    });

/// The rows are low, so that eight levels fit a small window.
pub(super) fn grid(ui: &mut Ui, id: &str, contents: impl FnOnce(&mut Ui)) {
    let grid = Grid::new(id).striped(true).min_col_width(0.0).min_row_height(ROW_PITCH - 1.0).spacing(vec2(7.0, 1.0));
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = ROW_PITCH - 1.0;
        ui.spacing_mut().button_padding = vec2(4.0, 0.0);
        grid.show(ui, contents)
    });
}

/// `row` fills the cells after a level's name.
pub(crate) fn table(
    ui: &mut Ui,
    columns: &[TableColumn],
    levels: std::ops::Range<usize>,
    mut row: impl FnMut(&mut Ui, usize),
) {
    grid(ui, columns[0].0, |ui| {
        ui.label(RichText::new("Level").small().weak());
        for &(title, width, help) in columns {
            figure(ui, width, RichText::new(title).small().weak()).on_hover_text(help);
        }
        ui.end_row();
        for level in levels {
            level_chip(ui, level);
            row(ui, level);
            ui.end_row();
        }
    });
}

fn dim_if_out_of_date(ui: &mut Ui, document: &Document) {
    if document.is_out_of_date(document.baking.latest()) {
        ui.multiply_opacity(0.55);
    }
}

/// With `has_captions`, the views have each level's triangles, draw calls and switch, and the table has the rest.
pub(crate) fn costs(ui: &mut Ui, document: &Document, figures: &[Figures], has_captions: bool) {
    let columns = match has_captions {
        true => [KEPT, VERTICES, MESH, TEXTURES, ON_DISK].to_vec(),
        false => [TRIANGLES, DRAWS, MESH, TEXTURES, FROM, SIZE].to_vec(),
    };
    let columns = Vec::from_iter(columns.into_iter().chain((figures[0].bones > 0).then_some(BONES)));
    dim_if_out_of_date(ui, document);
    table(ui, &Vec::from_iter(columns.iter().map(|column| column.0)), 0..figures.len(), |ui, level| {
        let Figures { missed, flags, .. } = &figures[level];
        for ((_, width, _), text) in &columns {
            figure(ui, *width, text(document, &figures[level]).unwrap_or_else(|| "–".to_owned()));
        }
        let remarks: Vec<_> = missed
            .iter()
            .map(|missed| format!("It is {}.", missed.reason))
            .chain(flags.iter().map(|flag| format!("It {}.", flag.text())))
            .collect();
        if !remarks.is_empty() {
            dot(ui, colors(ui).warning).on_hover_text(remarks.join("\n"));
        }
    });
}

pub(crate) fn errors(ui: &mut Ui, document: &Document, figures: &[Figures]) {
    const COLUMNS: [TableColumn; 6] = [
        (
            "Surface",
            60.0,
            "No point of the level is farther than this from the source, nor of the source from the level",
        ),
        ("Visible", 60.0, "The same, for the faces that can be seen from outside"),
        ("Posed", 60.0, "The visible error, in the worst of the sampled poses and morph targets"),
        (
            "Alike up to",
            62.0,
            "The appearance: up to this size on screen, it looks like the source to within a pixel. It sees textures, colours and shading",
        ),
        ("Coverage", 52.0, "The area of its silhouettes, as a share of the source's"),
        ("Overdraw", 52.0, "How many of its faces lie on each pixel that it covers"),
    ];
    dim_if_out_of_date(ui, document);
    table(ui, &COLUMNS, 0..figures.len(), |ui, level| {
        let Figures { measured, selected, .. } = figures[level];
        let error = selected.map(|selected| selected.0);
        let lengths = [
            measured.map(|measured| measured.surface_error),
            measured.map(|measured| measured.visible_error),
            measured.and_then(|measured| measured.posed_error),
            measured.map(|measured| measured.appearance_error),
        ];
        let silhouette = match level {
            0 => document.source.known_silhouette().map(|silhouette| (1.0, silhouette.overdraw())),
            _ => measured.map(|measured| (measured.coverage, measured.overdraw)),
        };
        let text = |column: usize, length: f64| {
            let is_appearance = column == 3;
            let text = if is_appearance {
                pixels(2.0 * document.source.bounds.radius / length)
            } else {
                document.length(length)
            };
            // Emphasise the error that the level is selected by.
            if Some(length) == error { RichText::new(text).strong() } else { RichText::new(text).weak() }
        };
        let lengths = lengths
            .into_iter()
            .enumerate()
            .map(|(column, length)| Some(text(column, length.filter(|&length| column != 3 || length > 0.0)?)));
        let others = [silhouette.map(|pair| percent(pair.0).into()), silhouette.map(|pair| number(pair.1).into())];
        for (text, column) in lengths.chain(others).zip(COLUMNS) {
            figure(ui, column.1, text.unwrap_or_else(|| "–".into()));
        }
    });
}

pub(crate) fn changes(ui: &mut Ui, document: &Document, pinned: &[Figures], now: &[Figures]) {
    const NOW: TableColumn = ("Now", 84.0, "The present bake's, and how much it differs");
    const COLUMNS: [TableColumn; 6] = [
        ("Triangles", 54.0, "Of the pinned bake"),
        NOW,
        ("Error", 56.0, "Of the pinned bake"),
        (NOW.0, 50.0, NOW.2),
        ("From", 52.0, "Of the pinned bake, on the present screen"),
        (NOW.0, 98.0, NOW.2),
    ];
    table(ui, &COLUMNS, 1..pinned.len().max(now.len()), |ui, level| {
        let values = |all: &[Figures]| {
            let (figures, selected) = (all.get(level), all.get(level).and_then(|figures| figures.selected));
            [
                figures.map(|figures| figures.counts.triangles as f64),
                selected.map(|selected| selected.0),
                selected.map(|selected| selected.1.refine_distance),
            ]
        };
        for (kind, ((then, now), columns)) in
            values(pinned).into_iter().zip(values(now)).zip(COLUMNS.chunks(2)).enumerate()
        {
            let text = |value: Option<f64>| {
                value.map_or(
                    "–".to_owned(),
                    |value| if kind == 0 { count(value as usize) } else { document.length(value) },
                )
            };
            figure(ui, columns[0].1, RichText::new(text(then)).weak());
            let change = then
                .zip(now)
                .map(|(then, now)| ((now / then - 1.0) * 100.0).round())
                .filter(|change| change.is_normal());
            let color = change
                .map_or(colors(ui).text, |change| if change < 0.0 { colors(ui).good } else { colors(ui).warning });
            let change = change.filter(|_| kind != 1).map(|change| format!(" {change:+}%")).unwrap_or_default();
            figure(ui, columns[1].1, RichText::new(text(now) + &change).color(color));
        }
    });
}
