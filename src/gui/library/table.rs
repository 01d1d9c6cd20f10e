//! The library's table: a row for each asset on each platform. Only the rows in view are laid out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{
    Align, Button, Checkbox, Image, Label, Layout, Rect, RichText, ScrollArea, Sense, TextEdit, TextStyle, Ui,
    UiBuilder, pos2, vec2,
};
use lodscope_base::jobs::Shared;
use lodscope_document::Listing;
use lodscope_scene::audit::{AuditRow, Figure, State};
use lodscope_store::Fault;

use super::order::{Column, Order};
use super::thumbnails::Thumbnails;
use crate::command::Request;
use crate::theme::colors;
use crate::widgets::{dot, fitted_name};

const ROW_HEIGHT: f32 = 40.0;
const TICK_WIDTH: f32 = 26.0;
const STATE_WIDTH: f32 = 104.0;
const FIGURE_WIDTH: f32 = 84.0;
const GAP: f32 = 6.0;

type OrderedListing = (Shared<Listing>, Order);

#[derive(Default)]
pub(super) struct Table {
    order: Order,
    /// The indices of the listed rows, cached with the listing and the order that they came from.
    listed: Option<(OrderedListing, Arc<[usize]>)>,
    pub chosen: BTreeSet<PathBuf>,
    pub thumbnails: Thumbnails,
}

/// The rectangle of each column in a row. The name and the warnings share the width that the others leave.
fn cells(row: Rect) -> impl Iterator<Item = (Column, Rect)> {
    let fixed = TICK_WIDTH + ROW_HEIGHT + STATE_WIDTH + FIGURE_WIDTH * Figure::ALL.len() as f32 + 20.0;
    let spare = (row.width() - fixed).max(200.0);
    Column::all().scan(row.left() + TICK_WIDTH + ROW_HEIGHT + GAP, move |left, column| {
        let width = match column {
            Column::Name => spare * 0.55,
            Column::State => STATE_WIDTH,
            Column::Figure(Figure::MeanTriangles) => FIGURE_WIDTH + 14.0,
            Column::Figure(_) => FIGURE_WIDTH,
            Column::Warnings => spare * 0.45,
        };
        let indent = if column == Column::Warnings { 2.0 * GAP } else { 0.0 };
        let cell = Rect::from_x_y_ranges(*left + indent..=*left + width - GAP, row.y_range());
        *left += width;
        Some((column, cell))
    })
}

/// Lays out `contents` in a cell. Numbers are flush right.
fn in_cell<R>(ui: &mut Ui, column: Option<Column>, cell: Rect, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let side = if matches!(column, Some(Column::Figure(_))) { Layout::right_to_left } else { Layout::left_to_right };
    contents(&mut ui.new_child(UiBuilder::new().max_rect(cell).layout(side(Align::Center))))
}

fn strip(ui: &mut Ui, height: f32) -> Rect {
    ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover()).0
}

/// A check box whose name only screen readers get. Returns whether it has changed.
fn tick(ui: &mut Ui, row: Rect, name: &str, is_ticked: &mut bool) -> bool {
    let cell = row.with_min_x(row.left() + 4.0).with_max_x(row.left() + TICK_WIDTH);
    let response = in_cell(ui, None, cell, |ui| ui.add(Checkbox::without_text(is_ticked)));
    ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(name));
    response.changed()
}

impl Table {
    /// Draws the table, and returns how many rows pass the filters.
    pub(super) fn show(&mut self, ui: &mut Ui, listing: &Arc<Listing>, requests: &mut Vec<Request>) -> usize {
        let rows = &listing.audit.rows;
        let key = (Shared(listing.clone()), self.order.clone());
        self.listed.take_if(|(known, _)| *known != key);
        let listed = self.listed.get_or_insert_with(|| {
            let listed = key.1.of(rows);
            // Unchoose the assets that the filters hide, so that no action reaches them.
            let origins: BTreeSet<_> = listed.iter().map(|&place| &rows[place].origin).collect();
            self.chosen = self.chosen.iter().filter_map(|path| follow(path, &origins)).collect();
            (key, listed.into())
        });
        let listed = listed.1.clone();
        self.head(ui, rows, &listed);
        self.thumbnails.take_in(ui.ctx());
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW_HEIGHT, listed.len(), |ui, in_view| {
            for line in in_view {
                let area = strip(ui, ROW_HEIGHT);
                if line % 2 == 0 {
                    ui.painter().rect_filled(area, 3, colors(ui).panel);
                }
                let mut ui = ui.new_child(UiBuilder::new().id_salt(listed[line]).max_rect(area));
                self.row(&mut ui, listing, (&listed, line), requests);
            }
        });
        listed.len()
    }

    fn head(&mut self, ui: &mut Ui, rows: &[AuditRow], listed: &[usize]) {
        let titles = strip(ui, 22.0);
        let origins = || listed.iter().map(|&place| &rows[place].origin);
        let mut are_all = !listed.is_empty() && origins().all(|origin| self.chosen.contains(origin));
        if tick(ui, titles, "Choose all", &mut are_all) {
            self.chosen = origins().filter(|_| are_all).cloned().collect();
        }
        let order = &mut self.order;
        for (column, cell) in cells(titles) {
            let about =
                if let Column::Figure(figure) = column { format!("{}. ", figure.help()) } else { String::new() };
            let title = Button::selectable(order.column == column, column.title())
                .wrap_mode(eframe::egui::TextWrapMode::Extend);
            let title = in_cell(ui, Some(column), cell, |ui| ui.add(title));
            if title.on_hover_text(format!("{about}Click to sort, and again for the other way")).clicked() {
                (order.is_reversed, order.column) = (order.column == column && !order.is_reversed, column);
            }
        }
        for ((column, cell), (_, typed)) in cells(strip(ui, 22.0)).zip(&mut order.filters) {
            let (hint, help) = match column {
                Column::Figure(figure) if figure.is_bytes() => ("MB", "Such as 2, 500 kB or <1"),
                Column::Figure(_) => ("or more", "The least to list, or after < the most"),
                _ => ("Filter", "Only the rows that have this text here"),
            };
            let is_unread = !typed.trim().is_empty() && column.filter(typed).is_none();
            let color = is_unread.then_some(colors(ui).error);
            let edit =
                TextEdit::singleline(typed).hint_text(hint).text_color_opt(color).desired_width(cell.width() - 8.0);
            let edit = in_cell(ui, Some(column), cell, |ui| ui.add(edit)).on_hover_text(help);
            ui.ctx().accesskit_node_builder(edit.id, |node| node.set_label(format!("Filter by {}", column.title())));
        }
    }

    fn row(&mut self, ui: &mut Ui, listing: &Listing, (listed, line): (&[usize], usize), requests: &mut Vec<Request>) {
        let place = listed[line];
        let (row, area, colors) = (&listing.audit.rows[place], ui.max_rect(), colors(ui));
        let label = row.label();
        let mut is_chosen = self.chosen.contains(&row.origin);
        if tick(ui, area, &format!("Choose {label}"), &mut is_chosen) {
            _ = if is_chosen { self.chosen.insert(row.origin.clone()) } else { self.chosen.remove(&row.origin) };
        }
        if let Some(texture) = self.thumbnails.get(ui.ctx(), row) {
            let square = Rect::from_min_size(pos2(area.left() + TICK_WIDTH, area.top()), vec2(ROW_HEIGHT, ROW_HEIGHT));
            Image::new(texture).corner_radius(3).paint_at(ui, square.shrink(2.0));
        }
        let mut open = |request: Request| requests.extend([Request::ShowPlatform(row.platform.clone()), request]);
        for (column, cell) in cells(area) {
            in_cell(ui, Some(column), cell, |ui| match column {
                Column::Name => {
                    let label_of = |line: usize| Some(listing.audit.rows[*listed.get(line)?].label());
                    let name = fitted_name(ui, TextStyle::Button, line, label_of);
                    if ui
                        .add(Button::new(name).frame(false).truncate())
                        .on_hover_text(format!("Open {label} in Tune"))
                        .clicked()
                    {
                        open(Request::Tune(row.origin.clone()));
                    }
                }
                Column::State => {
                    dot(
                        ui,
                        match row.state {
                            State::UpToDate if row.warnings.is_empty() => colors.good,
                            State::Unreadable | State::OverLimit => colors.error,
                            _ => colors.warning,
                        },
                    );
                    let state = ui.label(row.state.text());
                    if !row.faults.is_empty() {
                        state.on_hover_text(Fault::joined(&row.faults));
                    }
                }
                Column::Figure(figure) => {
                    if let Some(level) = figure_cell(ui, listing, place, figure) {
                        open(Request::ShowSwitch(row.origin.clone(), level));
                    }
                }
                Column::Warnings => {
                    let faults = row.faults.iter().filter(|_| row.state != State::NeverBaked).map(ToString::to_string);
                    let all = Vec::from_iter(faults.chain(row.warnings.iter().cloned()));
                    let Some(first) = all.first() else { return };
                    let count = if all.len() > 1 { format!("({}) ", all.len()) } else { String::new() };
                    let text = RichText::new(format!("{count}{first}")).small().color(colors.warning);
                    ui.add(Label::new(text).truncate().show_tooltip_when_elided(false)).on_hover_text(all.join("\n"));
                }
            });
        }
    }
}

/// The listed origin of a chosen asset, which changes from its mesh to its manifest once it is baked. None if the asset
/// is not listed.
fn follow(origin: &Path, listed: &BTreeSet<&PathBuf>) -> Option<PathBuf> {
    [origin.to_owned(), lodscope_store::manifest_of(origin)].into_iter().find(|path| listed.contains(path))
}

/// Draws a figure, with the baseline's under it if that differs. Returns a level if the user clicked to see its switch.
fn figure_cell(ui: &mut Ui, listing: &Listing, place: usize, figure: Figure) -> Option<usize> {
    let (row, colors) = (&listing.audit.rows[place], colors(ui));
    let now = figure.text(row.figures?[figure as usize]);
    let mut text = RichText::new(&now);
    let mut cell = ui.max_rect();
    if let Some(comparison) = &listing.comparison
        && let Some(before) = comparison.before[place].map(|before| figure.text(before[figure as usize]))
        && before != now
    {
        let is_among = |changes: &[lodscope_scene::audit::Change]| {
            let of_row = &changes[changes.partition_point(|change| change.row < place)..];
            of_row.iter().take_while(|change| change.row == place).any(|change| change.figure == Some(figure))
        };
        let verdicts = [(&comparison.worse, colors.error), (&comparison.better, colors.good)];
        text = text
            .color(verdicts.into_iter().find(|(changes, _)| is_among(changes)).map_or(colors.text, |found| found.1));
        let lower;
        (cell, lower) = cell.split_top_bottom_at_fraction(0.58);
        in_cell(ui, Some(Column::Figure(figure)), lower, |ui| {
            ui.label(RichText::new(format!("was {before}")).small().weak())
        });
    }
    let switch = row.worst_switch.filter(|_| figure == Figure::WorstFlip);
    in_cell(ui, Some(Column::Figure(figure)), cell, |ui| {
        let Some((level, score)) = switch else {
            ui.label(text);
            return None;
        };
        let text = if score.may_be_seen() && listing.comparison.is_none() { text.color(colors.warning) } else { text };
        let button =
            ui.button(text).on_hover_text(format!("{}. Click to see the switch to LOD {level}", score.verdict()));
        ui.ctx().accesskit_node_builder(button.id, |node| node.set_label(format!("Worst pop of {}", row.label())));
        button.clicked().then_some(level)
    })
}
