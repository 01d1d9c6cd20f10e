//! Each level's error on screen against its distance.

use eframe::egui::{Align2, Color32, CursorIcon, Grid, RichText, Ui};
use egui_plot::{HLine, Line, LineStyle, MarkerShape, PlotPoint, PlotUi, Points, Span, Text, VLine};
use glam::DVec3;
use lodscope_base::human::{length, number, percent};
use lodscope_document::{Document, Pinned};
use lodscope_measure::select::Selector;
use lodscope_store::export::{Engine, EngineRule};

use super::axes::{Scale, distance_plot, note};
use super::platforms::other_screens;
use super::screen;
use crate::command::Request;
use crate::theme::{Colors, colors, level_ink};
use crate::widgets::{choice, figure, level_chip};

const CURVE_POINTS: usize = 160;

pub(crate) struct ErrorPlot {
    logarithmic: bool,
}

impl Default for ErrorPlot {
    fn default() -> Self {
        Self { logarithmic: true }
    }
}

/// A press or a drag on the plot.
pub(crate) struct Scrub {
    pub distance: f64,
    pub has_begun: bool,
}

/// The switches of a profile or of the pinned bake, with its name.
type Comparison = (String, Selector);

impl ErrorPlot {
    /// `cursor` is a distance to mark, and `rule` is that of the chosen `engine`.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        pinned: Option<&Pinned>,
        (engine, rule): (&mut Option<Engine>, Option<&EngineRule>),
        cursor: Option<f64>,
        requests: &mut Vec<Request>,
    ) -> Option<Scrub> {
        let mut tuning = document.tuning().clone();
        screen::bar(ui, document, &mut tuning.selection, |ui| {
            ui.checkbox(&mut self.logarithmic, "Log axes")
                .on_hover_text("Logarithmic axes give near and far switches equal room");
            let engines = Engine::ALL
                .into_iter()
                .filter(|&own| !matches!(own, Engine::Table | Engine::Usd))
                .map(|own| (Some(own), own.name().to_owned()));
            choice(
                ui,
                "Rule",
                "Whose rule the plot and the debug field select by",
                engine,
                [(None, "Own rule".to_owned())].into_iter().chain(engines),
            );
        });
        if let Some(rule) = rule {
            let text =
                if rule.departures.is_empty() { "It switches as tuned.".to_owned() } else { rule.departures.join(" ") };
            ui.add(eframe::egui::Label::new(RichText::new(text).small().weak()).truncate());
        }
        if tuning != *document.tuning() {
            requests.push(Request::Edit(tuning.into()));
        }
        let baked = document.baking.measured();
        match document.selector(baked).filter(|_| !baked.chain.entries.is_empty()) {
            Some(selector) => {
                if document.is_out_of_date(baked) {
                    ui.multiply_opacity(0.55);
                }
                // The same rules in metres, so that the marks fall on round lengths.
                let selection = &document.tuning().selection;
                let metres = document.tuning().units.metres_per_unit;
                let profiles = other_screens(document).into_iter().filter(|profile| !profile.orthographic);
                let profiles = profiles.map(|profile| {
                    (
                        lodscope_base::human::shortened(&profile.name, 20),
                        baked.chain.selector(selection, Some(&profile), selector.radius()),
                    )
                });
                let rivals = profiles.chain(pinned.map(|pinned| ("Pinned".to_owned(), pinned.selector(document))));
                let rivals = rivals.chain(rule.map(|_| ("Own rule".to_owned(), Some(selector.clone()))));
                let rivals: Vec<_> = rivals.filter_map(|(name, own)| Some((name, own?.scaled(metres)))).collect();
                let scrub = plot(
                    ui,
                    &rule.map_or_else(|| selector.scaled(metres), EngineRule::selector),
                    &rivals,
                    cursor.map(|distance| distance * metres),
                    Scale { logarithmic: self.logarithmic },
                )?;
                Some(Scrub { distance: scrub.distance / metres, ..scrub })
            }
            None => {
                let text = if baked.settings.is_some() {
                    "There is no level to switch to."
                } else {
                    "The plot appears once the levels are measured."
                };
                ui.centered_and_justified(|ui| ui.weak(text));
                None
            }
        }
    }
}

fn plot(ui: &mut Ui, selector: &Selector, rivals: &[Comparison], cursor: Option<f64>, scale: Scale) -> Option<Scrub> {
    let switches = selector.switches();
    let tolerance = selector.tolerance().error_px;
    let all = || {
        rivals
            .iter()
            .map(|rival| &rival.1)
            .chain([selector])
            .flat_map(|own| own.switches()[1..].iter().copied().chain(own.cull()))
    };
    let last = all().map(|switch| switch.coarsen_distance).fold(selector.radius(), f64::max);
    // A level that stands in for the source begins at 0, which a log axis does not have.
    let first = all().map(|switch| switch.refine_distance).filter(|&own| own > 0.0).fold(last, f64::min);
    // The rivals' names stand to the left of their first switches.
    let room = if rivals.is_empty() {
        (first / 4.0).max(selector.radius()).min(first)
    } else {
        first / (last / first).powf(0.25).max(2.0)
    };
    let (distances, errors) = if scale.logarithmic {
        ([room, last * (last / room).powf(0.3).max(2.5)], [tolerance / 12.0, tolerance * 6.0])
    } else {
        ([0.0, last * 1.3], [0.0, tolerance * 2.5])
    };
    let [x, y] = [distances, errors].map(|range| range.map(|value| scale.place(value)));
    let inks: Vec<_> = (0..rivals.iter().map(|rival| rival.1.switches().len()).fold(switches.len(), usize::max))
        .map(|level| level_ink(ui, level))
        .collect();
    let colors = colors(ui);
    let plot = distance_plot(ui, "error", scale, |px| format!("{} px", number(px)));
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(x[0]..=x[1]);
        plot.set_plot_bounds_y(y[0]..=y[1]);
        curves(plot, selector, scale, [x, y], &inks, colors);
        lanes(plot, rivals, scale, y, &inks, colors);
        if let Some(at) = cursor {
            plot.vline(VLine::new("", scale.place(at)).color(colors.strong).width(1.5).allow_hover(false));
        }
        let pointer = plot.pointer_coordinate().filter(|_| plot.response().hovered() || plot.response().dragged())?;
        plot.vline(VLine::new("", pointer.x).color(colors.weak).width(1.0).allow_hover(false));
        Some(scale.value(pointer.x.clamp(x[0], x[1])))
    });
    ui.ctx().accesskit_node_builder(shown.response.id, |node| node.set_label("Error plot"));
    let response = shown.response.on_hover_cursor(CursorIcon::ResizeHorizontal);
    let distance = shown.inner?;
    if response.dragged() || response.clicked() {
        return Some(Scrub { distance, has_begun: response.drag_started() || response.clicked() });
    }
    response.on_hover_ui_at_pointer(|ui| readout(ui, selector, distance));
    None
}

/// A row along the foot of the plot for each rival, with a mark at each of its switches.
fn lanes(plot: &mut PlotUi, rivals: &[Comparison], scale: Scale, y: [f64; 2], inks: &[Color32], colors: Colors) {
    let pitch = (y[1] - y[0]) * (0.5 / rivals.len().max(1) as f64).min(0.1);
    for (lane, (name, selector)) in rivals.iter().rev().enumerate() {
        let marks: Vec<_> = selector.switches()[1..]
            .iter()
            .map(|switch| [scale.place(switch.refine_distance), y[0] + pitch * (lane as f64 + 0.7)])
            .collect();
        let Some(&first) = marks.first() else { continue };
        plot.line(Line::new("", marks.clone()).color(colors.weak).width(1.0).allow_hover(false));
        plot.text(
            Text::new("", PlotPoint::from(first), RichText::new(format!("{name}   ")).size(10.5))
                .color(colors.text)
                .anchor(Align2::RIGHT_CENTER)
                .allow_hover(false),
        );
        for (mark, ink) in marks.into_iter().zip(&inks[1..]) {
            plot.points(Points::new("", mark).shape(MarkerShape::Diamond).color(*ink).radius(4.5).allow_hover(false));
        }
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
    let switches = selector.switches();
    let tolerance = scale.place(selector.tolerance().error_px);
    let per_point = (x[1] - x[0]) / f64::from(plot.response().rect.width());
    plot.hline(
        HLine::new("", tolerance).color(colors.text).width(1.0).style(LineStyle::dashed_dense()).allow_hover(false),
    );
    plot.text(note(
        [x[1], tolerance],
        format!("Tolerance {} px  ", number(selector.tolerance().error_px)),
        colors.text,
        // Below the line, if the last level's name is in the way.
        if scale.place(switches[switches.len() - 1].refine_distance) > x[1] - 140.0 * per_point {
            Align2::RIGHT_TOP
        } else {
            Align2::RIGHT_BOTTOM
        },
    ));
    plot.text(note([x[1], y[1]], "Error on screen, by distance to the centre  ", colors.weak, Align2::RIGHT_TOP));
    if let Some(cull) = selector.cull().map(|cull| scale.place(cull.refine_distance)) {
        plot.span(Span::new("", cull..=x[1]).fill(colors.weak.gamma_multiply(0.15)).border_width(0.0));
        plot.text(note([cull, y[0]], " Culled", colors.weak, Align2::LEFT_BOTTOM));
    }
    for (level, switch) in switches.iter().enumerate().skip(1) {
        let ink = inks[level];
        let [refine, coarsen] = [switch.refine_distance, switch.coarsen_distance].map(|d| scale.place(d).max(x[0]));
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
        // A switch that was set by hand lies off the tolerance line.
        let cost = scale.place(selector.cost_px(level)).clamp(y[0], y[1]);
        plot.points(Points::new("", [refine, cost]).color(ink).radius(4.0).allow_hover(false));
        // Levels that switch together would print over each other, so each name goes a line above the last.
        let crowding = switches[1..level]
            .iter()
            .filter(|other| refine - scale.place(other.refine_distance) < 42.0 * per_point)
            .count();
        plot.text(note(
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
    ui.label(RichText::new("Drag here to see it in the pop view").small().weak());
}
