//! The charts of a run. A chart over time can also be scrubbed like a timeline.

use std::sync::Arc;

use eframe::egui::{Color32, RichText, Stroke, TextStyle, TextWrapMode, Ui, WidgetText};
use egui_plot::{AxisHints, Bar, BarChart, GridMark, HLine, LineStyle, VLine};
use lodscope_base::human::{number, shortened};
use lodscope_base::jobs::Shared;
use lodscope_scene::Review;
use lodscope_scene::report::charts::{Axis, Chart, Topic, round_steps};

use crate::theme::colors;
use crate::widgets::{choice, dot, fixed_plot};

#[derive(Default)]
pub(crate) struct Charts {
    topic: Topic,
    /// The asset whose switch distances are shown, or None for all.
    prop: Option<usize>,
    drawn: Option<(ChartKey, Chart)>,
}

type ChartKey = (Shared<Review>, usize, Topic, Option<usize>);

fn color([red, green, blue]: [u8; 3]) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

impl Charts {
    /// Draws the chart. Returns the frame that the user scrubs to.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        review: &Arc<Review>,
        run: Option<usize>,
        frame: usize,
    ) -> Option<usize> {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            for topic in Topic::ALL {
                _ = ui.selectable_value(&mut self.topic, topic, topic.text().0).on_hover_text(topic.text().1);
            }
            self.prop.take_if(|prop| *prop >= review.setup.props.len());
            if self.topic == Topic::SwitchDistances {
                let props = review.setup.props[..review.setup.world.asset_count()]
                    .iter()
                    .enumerate()
                    .map(|(index, prop)| (Some(index), prop.name()));
                choice(
                    ui,
                    "Asset",
                    "Whose switches are counted",
                    &mut self.prop,
                    [(None, "All assets".to_owned())].into_iter().chain(props),
                );
            }
        });
        let key = (Shared(review.clone()), run?, self.topic, self.prop);
        self.drawn.take_if(|drawn| drawn.0 != key);
        let chart = &self.drawn.get_or_insert_with(|| (key.clone(), Chart::new(review, key.1, key.2, key.3))).1;
        let path = &review.setup.scene.paths[review.course(key.1).0];
        let frames_per_column = if let Axis::Time(step_s) = chart.axis { Some(step_s * path.fps) } else { None };
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            ui.spacing_mut().interact_size.y = 14.0;
            for series in chart.series.iter() {
                dot(ui, color(series.color));
                ui.small(&series.name);
            }
            if chart.budget.is_some() {
                ui.label(RichText::new(" – – Budget").small().color(colors(ui).error));
            }
            // The topic's button has the same words as its tooltip, for a window with no room for them.
            let about = WidgetText::from(RichText::new(format!("  {}", self.topic.text().1)).small().weak());
            let about = about.into_galley(ui, Some(TextWrapMode::Extend), 0.0, TextStyle::Small);
            if about.size().x <= ui.available_width() {
                ui.label(about);
            }
        });
        let (column, is_scrubbed) = plot(ui, chart, frames_per_column.map(|frames| (frame as f64 + 0.5) / frames))?;
        frames_per_column.filter(|_| is_scrubbed).map(|frames| ((column * frames) as usize).min(path.frames() - 1))
    }
}

/// Draws the plot. Returns the column under the pointer, and whether the button is down.
fn plot(ui: &mut Ui, chart: &Chart, cursor: Option<f64>) -> Option<(f64, bool)> {
    let colors = colors(ui);
    let ticks = chart.ticks();
    let columns = chart.columns();
    let top = chart.top() * 1.08;
    let marks =
        |values: Vec<f64>, step_size: f64| move |_| values.iter().map(|&value| GridMark { value, step_size }).collect();
    // Drop the ticks at the edges, whose labels egui_plot would print over whatever is next to the plot.
    let places =
        ticks.iter().map(|tick| tick.0).filter(|place| (0.02..0.98).contains(&(place / columns as f64))).collect();
    let letters = (ui.available_width() / 8.0) as usize / ticks.len().max(1);
    let label = move |mark: GridMark, _: &_| {
        ticks
            .iter()
            .find(|tick| tick.0 == mark.value)
            .map(|tick| shortened(&tick.1, letters.max(7)))
            .unwrap_or_default()
    };
    let plot = fixed_plot("distribution", colors.line)
        .x_grid_spacer(marks(places, columns as f64))
        .y_grid_spacer(marks(round_steps(top * 0.97, 4.0).skip(1).collect(), top))
        .custom_x_axes(vec![AxisHints::new_x().formatter(label)])
        .custom_y_axes(vec![AxisHints::new_y().min_thickness(62.0).formatter(|mark, _| number(mark.value))]);
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(0.0..=columns.max(1) as f64);
        plot.set_plot_bounds_y(0.0..=top);
        // Columns over time overlap a little, or the background would show between them.
        let mut heights = vec![0.0; columns];
        let width = if cursor.is_some() { 1.3 } else { 0.85 };
        for series in &chart.series {
            let bar = |(column, &value): (usize, &f64)| {
                heights[column] += value;
                Bar::new(column as f64 + 0.5, value)
                    .base_offset(heights[column] - value)
                    .width(width)
                    .fill(color(series.color))
                    .stroke(Stroke::NONE)
            };
            plot.bar_chart(
                BarChart::new("", series.values.iter().enumerate().filter(|value| *value.1 > 0.0).map(bar).collect())
                    .allow_hover(false),
            );
        }
        if let Some(budget) = chart.budget {
            plot.hline(HLine::new("", budget).color(colors.error).style(LineStyle::dashed_dense()).allow_hover(false));
        }
        if let Some(column) = cursor {
            plot.vline(VLine::new("", column).color(colors.strong).width(1.5).allow_hover(false));
        }
    });
    ui.ctx().accesskit_node_builder(shown.response.id, |node| node.set_label("Distribution"));
    // egui_plot's own pointer is a frame behind during a drag.
    let pressed = shown.response.interact_pointer_pos();
    let column = shown.transform.value_from_position(pressed.or(shown.response.hover_pos())?).x.max(0.0);
    let is_pressed = pressed.is_some();
    shown.response.on_hover_ui_at_pointer(|ui| {
        for (series, value) in
            chart.series.iter().filter_map(|series| Some((series, series.values.get(column as usize)?)))
        {
            ui.horizontal(|ui| {
                (
                    dot(ui, color(series.color)),
                    ui.add(eframe::egui::Label::new(format!("{}: {}", series.name, number(*value))).extend()),
                )
            });
        }
        if let Some(budget) = chart.budget {
            ui.weak(format!("Budget: {}", number(budget)));
        }
    });
    Some((column, is_pressed))
}
