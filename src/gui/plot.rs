//! Each level's error on screen against its distance, and the screen that this is judged on.

use eframe::egui::{Align, Align2, Color32, ComboBox, DragValue, Grid, Layout, RichText, Ui};
use egui_plot::{GridInput, GridMark, HLine, Line, LineStyle, Plot, PlotPoint, PlotUi, Points, Span, Text};
use glam::DVec3;

use super::command::Request;
use super::theme::{Colors, colors, level_ink};
use super::widgets::{Icon, Setting, figure, icon_button, level_chip};
use crate::document::Document;
use crate::human::{length, number, percent};
use crate::select::Selector;
use crate::settings::{self, SelectionSettings, Units};

const CURVE_POINTS: usize = 160;
const RESOLUTIONS: [(&str, [u32; 2]); 7] = [
    ("720p", [1280, 720]),
    ("1080p", [1920, 1080]),
    ("1440p", [2560, 1440]),
    ("4K", [3840, 2160]),
    ("Handheld", [1280, 800]),
    ("Phone", [2532, 1170]),
    ("VR, one eye", [2064, 2208]),
];
const LENSES: [(&str, f64); 5] = [("Scope", 10.0), ("Narrow", 40.0), ("Normal", 60.0), ("Wide", 75.0), ("VR", 100.0)];
const FOV: Setting = Setting {
    name: "Field of view",
    help: "The vertical field of view. Narrower magnifies errors, so every switch moves farther away.",
    span: 5.0..=120.0,
    limits: settings::FOV_Y_DEG,
    logarithmic: false,
    unit: "°",
};

pub struct ErrorPlot {
    logarithmic: bool,
}

impl Default for ErrorPlot {
    fn default() -> Self {
        Self { logarithmic: true }
    }
}

/// egui_plot has no log axes, so values are mapped on their way in and back on their way out.
#[derive(Clone, Copy)]
struct Scale {
    logarithmic: bool,
}

impl Scale {
    fn place(self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    fn value(self, place: f64) -> f64 {
        if self.logarithmic { 10f64.powf(place) } else { place }
    }
}

/// Marks at 1, 2 and 5 in each decade.
fn log_marks(input: GridInput) -> Vec<GridMark> {
    let decades = input.bounds.0.floor() as i32..=input.bounds.1.ceil() as i32;
    let mark =
        |decade: i32, (digit, step_size): (f64, f64)| GridMark { value: f64::from(decade) + digit.log10(), step_size };
    let marks = decades.flat_map(|decade| [(1.0, 1.0), (2.0, 0.4), (5.0, 0.4)].map(|digit| mark(decade, digit)));
    // egui_plot would print the label of a mark at or past the edge over whatever is next to the plot.
    let margin = (input.bounds.1 - input.bounds.0) * 0.02;
    marks.filter(|mark| (input.bounds.0 + margin..input.bounds.1 - margin).contains(&mark.value)).collect()
}

impl ErrorPlot {
    pub fn show(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        let mut tuning = document.tuning().clone();
        ui.horizontal(|ui| {
            screen_controls(ui, &mut tuning.selection);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                ui.checkbox(&mut self.logarithmic, "Log axes")
                    .on_hover_text("Logarithmic axes give near and far switches equal room");
            });
        });
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
        let baked = document.baking.measured();
        match document.selector(baked).filter(|_| !baked.chain.links.is_empty()) {
            Some(selector) => {
                if document.is_out_of_date(baked) {
                    ui.multiply_opacity(0.55);
                }
                plot(ui, &selector, &document.tuning().units, Scale { logarithmic: self.logarithmic });
            }
            None => {
                let text = if baked.settings.is_some() {
                    "There is no level to switch to."
                } else {
                    "The plot appears once the levels are measured."
                };
                ui.centered_and_justified(|ui| ui.weak(text));
            }
        }
    }
}

fn presets<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    choices: &[(&str, T)],
    describe: impl Fn(T) -> String,
) {
    let chosen = choices.iter().find(|choice| choice.1 == *value).map_or("Custom", |choice| choice.0);
    let label = ui.weak(name);
    let menu = ComboBox::from_id_salt(name).width(70.0).selected_text(chosen).show_ui(ui, |ui| {
        for &(name, choice) in choices {
            ui.selectable_value(value, choice, format!("{name}, {}", describe(choice)));
        }
    });
    menu.response.labelled_by(label.id);
}

fn screen_controls(ui: &mut Ui, selection: &mut SelectionSettings) {
    presets(ui, "FOV", &mut selection.fov_y_deg, &LENSES, |degrees| format!("{degrees}°"));
    FOV.value_box(ui, &mut selection.fov_y_deg);
    ui.add_space(8.0);
    presets(ui, "Resolution", &mut selection.resolution, &RESOLUTIONS, |[width, height]| format!("{width} × {height}"));
    let help = [
        "Width in pixels. It sets the shape of the screen, and moves no switch.",
        "Height in pixels. More lines move every switch farther away.",
    ];
    for ((side, name), help) in selection.resolution.iter_mut().zip(["Width", "Height"]).zip(help) {
        let response =
            ui.add(DragValue::new(side).range(settings::RESOLUTION_PX).speed(4.0).suffix(" px")).on_hover_text(help);
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(name));
    }
    let SelectionSettings { fov_y_deg, resolution, .. } = SelectionSettings::default();
    if icon_button(
        ui,
        Icon::Reset,
        "Reset the screen",
        (selection.fov_y_deg, selection.resolution) != (fov_y_deg, resolution),
    )
    .clicked()
    {
        (selection.fov_y_deg, selection.resolution) = (fov_y_deg, resolution);
    }
}

fn plot(ui: &mut Ui, selector: &Selector, units: &Units, scale: Scale) {
    // The same rule in metres, so that the marks fall on round lengths.
    let metres = |length: &f64| length * units.metres_per_unit;
    let selector = &Selector::new(
        selector.errors()[1..].iter().map(metres),
        metres(&selector.radius()),
        selector.lens(),
        selector.tolerance(),
    );
    let (switches, tolerance) = (selector.switches(), selector.tolerance().error_px);
    let last = switches[switches.len() - 1].coarsen_distance;
    let (distances, errors) = match scale.logarithmic {
        true => (
            [(switches[1].refine_distance / 4.0).max(selector.radius()), last * 2.5],
            [tolerance / 12.0, tolerance * 6.0],
        ),
        false => ([0.0, last * 1.3], [0.0, tolerance * 2.5]),
    };
    let [x, y] = [distances, errors].map(|range| range.map(|value| scale.place(value)));
    let inks: Vec<_> = (0..switches.len()).map(|level| level_ink(ui, level)).collect();
    let colors = colors(ui);
    let mut plot = Plot::new("error")
        .allow_drag(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .show_x(false)
        .show_y(false)
        .grid_color(colors.line)
        .y_axis_min_width(44.0)
        .custom_x_axes(vec![
            egui_plot::AxisHints::new_x()
                .label_spacing(44.0..=45.0)
                .formatter(move |mark, _| length(scale.value(mark.value))),
        ])
        .custom_y_axes(vec![
            egui_plot::AxisHints::new_y()
                .label_spacing(14.0..=15.0)
                .min_thickness(44.0)
                .formatter(move |mark, _| format!("{} px", number(scale.value(mark.value)))),
        ]);
    if scale.logarithmic {
        plot = plot.x_grid_spacer(log_marks).y_grid_spacer(log_marks);
    }
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(x[0]..=x[1]);
        plot.set_plot_bounds_y(y[0]..=y[1]);
        curves(plot, selector, scale, [x, y], &inks, colors);
        let pointer = plot.pointer_coordinate().filter(|_| plot.response().hovered())?;
        plot.vline(egui_plot::VLine::new("", pointer.x).color(colors.weak).width(1.0).allow_hover(false));
        Some(scale.value(pointer.x))
    });
    ui.ctx().accesskit_node_builder(shown.response.id, |node| node.set_label("Error plot"));
    if let Some(distance) = shown.inner {
        shown.response.on_hover_ui_at_pointer(|ui| readout(ui, selector, distance));
    }
}

fn curves(
    plot: &mut PlotUi,
    selector: &Selector,
    scale: Scale,
    [x, y]: [[f64; 2]; 2],
    inks: &[Color32],
    colors: Colors,
) {
    let (switches, tolerance) = (selector.switches(), scale.place(selector.tolerance().error_px));
    let text = |at: [f64; 2], text: String, color, anchor| {
        Text::new("", PlotPoint::from(at), RichText::new(text).small()).color(color).anchor(anchor).allow_hover(false)
    };
    plot.hline(
        HLine::new("", tolerance).color(colors.text).width(1.0).style(LineStyle::dashed_dense()).allow_hover(false),
    );
    plot.text(text(
        [x[1], tolerance],
        format!("Tolerance {} px  ", number(selector.tolerance().error_px)),
        colors.text,
        Align2::RIGHT_BOTTOM,
    ));
    plot.text(text(
        [x[1], y[1]],
        "Error on screen, by distance to the centre  ".to_owned(),
        colors.weak,
        Align2::RIGHT_TOP,
    ));
    for (level, switch) in switches.iter().enumerate().skip(1) {
        let (ink, [refine, coarsen]) =
            (inks[level], [switch.refine_distance, switch.coarsen_distance].map(|d| scale.place(d)));
        let curve = |from: f64, to: f64| {
            let places = (0..=CURVE_POINTS).map(|step| from + (to - from) * step as f64 / CURVE_POINTS as f64);
            // The error is infinite at the bounding sphere, so the curve is cut off well above the plot.
            let error =
                |place| scale.place(selector.error_px(level, scale.value(place))).clamp(y[0] - 10.0, y[1] * 2.0 - y[0]);
            Line::new("", places.map(|place| [place, error(place)]).collect::<Vec<_>>()).allow_hover(false)
        };
        let gives_way = switches.get(level + 1).map_or(x[1], |next| scale.place(next.coarsen_distance));
        plot.span(Span::new("", refine..=coarsen).fill(ink.gamma_multiply(0.2)).border_width(0.0));
        plot.line(curve(x[0].max(scale.place(selector.radius())), x[1]).color(ink.gamma_multiply(0.55)).width(1.0));
        plot.line(curve(refine, gives_way).color(ink).width(2.5));
        plot.points(Points::new("", [refine, tolerance]).color(ink).radius(4.0).allow_hover(false));
        // Levels that switch together would print over each other, so each name goes a line above the last.
        let crowding = switches[1..level]
            .iter()
            .filter(|other| refine - scale.place(other.refine_distance) < (x[1] - x[0]) * 0.06)
            .count();
        plot.text(text(
            [refine, tolerance + (y[1] - y[0]) * (0.02 + 0.09 * crowding as f64)],
            format!("  LOD {level}"),
            ink,
            Align2::LEFT_BOTTOM,
        ));
    }
}

fn readout(ui: &mut Ui, selector: &Selector, distance: f64) {
    let levels = selector.switches().len();
    let [leaving, nearing] = [0, levels - 1].map(|previous| selector.level(distance, DVec3::ONE, Some(previous)));
    ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
    ui.strong(format!(
        "At {} · {} of the screen",
        length(distance),
        percent(selector.lens().coverage(selector.radius(), distance))
    ));
    Grid::new("readout").min_col_width(0.0).min_row_height(16.0).show(ui, |ui| {
        for level in 0..levels {
            let error = selector.error_px(level, distance);
            let text =
                RichText::new(if error.is_finite() { format!("{} px", number(error)) } else { "inside".to_owned() });
            level_chip(ui, level);
            figure(ui, 56.0, if error > selector.tolerance().error_px { text.weak() } else { text.strong() });
            ui.label(match level {
                _ if level == leaving && level == nearing => "shown",
                _ if level == leaving => "shown moving away",
                _ if level == nearing => "shown coming closer",
                _ => "",
            });
            ui.end_row();
        }
    });
}
