//! Axes of distance, which may be logarithmic.

use eframe::egui::{Align2, Color32, Pos2, Rect, Response, RichText, Role, Sense, Ui, Vec2, WidgetInfo};
use egui_plot::{AxisHints, GridInput, GridMark, Plot, PlotPoint, Text};
use lodscope_base::human::length;

use crate::theme::colors;
use crate::widgets::fixed_plot;

/// How near to a dot the pointer must be to take hold of it, in points.
pub(super) const GRIP_RADIUS: f32 = 11.0;

/// egui_plot has no log axes, so values are mapped on their way in and back on their way out.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub logarithmic: bool,
}

impl Scale {
    pub(crate) fn place(self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    pub(crate) fn value(self, place: f64) -> f64 {
        if self.logarithmic { 10f64.powf(place) } else { place }
    }
}

/// Marks at 1, 2 and 5 in each decade.
fn log_marks(input: GridInput) -> Vec<GridMark> {
    let decades = input.bounds.0.floor() as i32..=input.bounds.1.ceil() as i32;
    let mark =
        |decade: i32, (digit, step_size): (f64, f64)| GridMark { value: f64::from(decade) + digit.log10(), step_size };
    let marks = decades.flat_map(|decade| [(1.0, 1.0), (2.0, 0.3), (5.0, 0.3)].map(|digit| mark(decade, digit)));
    // egui_plot would print the label of a mark at or past the edge over whatever is next to the plot.
    let margin = (input.bounds.1 - input.bounds.0) * 0.02;
    marks.filter(|mark| (input.bounds.0 + margin..input.bounds.1 - margin).contains(&mark.value)).collect()
}

/// A plot with metres on the x axis. `label` formats a value of the y axis.
pub(crate) fn distance_plot<'a>(ui: &Ui, id: &str, scale: Scale, label: fn(f64) -> String) -> Plot<'a> {
    labelled_plot(ui, id, scale, [length, label])
}

/// A plot whose x and y values are formatted by `x_label` and `label`.
pub(crate) fn labelled_plot<'a>(ui: &Ui, id: &str, scale: Scale, [x_label, label]: [fn(f64) -> String; 2]) -> Plot<'a> {
    let x = AxisHints::new_x().label_spacing(44.0..=45.0).formatter(move |mark, _| x_label(scale.value(mark.value)));
    let y = AxisHints::new_y().label_spacing(19.0..=20.0).min_thickness(44.0);
    let plot = fixed_plot(id, colors(ui).line)
        .y_axis_min_width(44.0)
        .custom_x_axes(vec![x])
        .custom_y_axes(vec![y.formatter(move |mark, _| label(scale.value(mark.value)))]);
    if scale.logarithmic { plot.x_grid_spacer(log_marks).y_grid_spacer(log_marks) } else { plot }
}

pub(crate) fn note(at: [f64; 2], text: impl Into<String>, color: Color32, anchor: Align2) -> Text {
    Text::new("", PlotPoint::from(at), RichText::new(text).small()).color(color).anchor(anchor).allow_hover(false)
}

/// Tells a screen reader where a dot that can be dragged is.
pub(super) fn name_dot(ui: &Ui, plot: &Response, at: Pos2, name: String) {
    if !plot.rect.contains(at) {
        return;
    }
    let area = Rect::from_center_size(at, Vec2::splat(GRIP_RADIUS));
    let dot = ui.interact(area, plot.id.with(&name), Sense::empty());
    dot.widget_info(|| WidgetInfo::labeled(Role::Label, true, &name));
}
