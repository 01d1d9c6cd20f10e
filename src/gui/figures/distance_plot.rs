//! Each level's error on screen against its distance. A switch can be dragged along it.

use eframe::egui::{Align2, Color32, CursorIcon, Grid, RichText, Ui};
use egui_plot::{HLine, Line, LineStyle, MarkerShape, PlotPoint, PlotUi, Points, Span, Text, VLine};
use glam::DVec3;
use lodscope_base::human::{length, number, percent};
use lodscope_measure::select::Selector;

use super::axes::{GRIP_RADIUS, Scale, distance_plot, name_dot, note};
use crate::theme::{Colors, colors, level_ink};
use crate::widgets::{figure, level_chip};

const CURVE_POINTS: usize = 160;
/// A dragged switch's distance is at least this many times that of the switch before it, and the bounding radius.
const LEAST_GAP: f64 = 1.05;

/// The switches of a platform or of the pinned bake, with its name.
pub(super) type Comparison = (String, Selector);

/// What the user has done on the plot. Distances are in metres.
pub(super) enum Gesture {
    Scrub { distance: f64, has_begun: bool },
    MoveSwitch { level: usize, distance: f64 },
    ResetSwitch(usize),
}

/// What is plotted, in metres.
pub(super) struct Subject<'a> {
    pub selector: &'a Selector,
    pub comparisons: &'a [Comparison],
    /// A distance to mark.
    pub cursor: Option<f64>,
    /// False while an engine's rule is shown, whose switches are not the ones that are stored.
    pub can_move: bool,
}

#[derive(Default)]
pub(super) struct DistancePlot {
    /// The level whose switch is being dragged, and the plot's bounds, which are frozen during the drag.
    held: Option<(usize, [[f64; 2]; 2])>,
}

fn bounds(&Subject { selector, comparisons, .. }: &Subject, scale: Scale) -> [[f64; 2]; 2] {
    let tolerance = selector.tolerance().error_px;
    let all = || {
        comparisons
            .iter()
            .map(|comparison| &comparison.1)
            .chain([selector])
            .flat_map(|selector| selector.switches()[1..].iter().copied().chain(selector.cull()))
    };
    let last = all().map(|switch| switch.coarsen_distance).fold(selector.radius(), f64::max);
    // A level that stands in for the source begins at 0, which a log axis does not have.
    let first = all().map(|switch| switch.refine_distance).filter(|&distance| distance > 0.0).fold(last, f64::min);
    // Leave room for the comparisons' names, to the left of their first switches.
    let room = if comparisons.is_empty() {
        (first / 4.0).max(selector.radius()).min(first)
    } else {
        first / (last / first).powf(0.25).max(2.0)
    };
    let (distances, errors) = if scale.logarithmic {
        ([room, last * (last / room).powf(0.3).max(2.5)], [tolerance / 12.0, tolerance * 6.0])
    } else {
        ([0.0, last * 1.3], [0.0, tolerance * 2.5])
    };
    [distances, errors].map(|range| range.map(|value| scale.place(value)))
}

/// The nearest distance to `wanted` that leaves a level between its neighbours.
fn between_neighbours(selector: &Selector, level: usize, wanted: f64) -> f64 {
    let switches = selector.switches();
    let nearest = switches[level - 1].refine_distance.max(selector.radius()) * LEAST_GAP;
    let ends = switches.get(level + 1).copied().into_iter().chain(selector.cull());
    wanted.min(ends.map(|end| end.refine_distance / LEAST_GAP).fold(f64::INFINITY, f64::min)).max(nearest)
}

impl DistancePlot {
    pub(super) fn show(&mut self, ui: &mut Ui, subject: &Subject, scale: Scale) -> Option<Gesture> {
        let &Subject { selector, comparisons, cursor, can_move } = subject;
        let switches = selector.switches();
        self.held.take_if(|held| held.0 >= switches.len());
        let [x, y] = self.held.map_or_else(|| bounds(subject, scale), |held| held.1);
        let levels =
            comparisons.iter().map(|comparison| comparison.1.switches().len()).fold(switches.len(), usize::max);
        let inks = Vec::from_iter((0..levels).map(|level| level_ink(ui, level)));
        let colors = colors(ui);
        let pressed_at = ui.input(|input| input.pointer.press_origin());
        // A level that stands in for the source starts at 0, which a log axis does not have.
        let switched_to = || (1..switches.len()).filter(|&level| switches[level].refine_distance > 0.0);
        let dot = |level: usize| {
            [scale.place(switches[level].refine_distance), scale.place(selector.cost_px(level)).clamp(y[0], y[1])]
        };
        let shown = distance_plot(ui, "error", scale, |px| format!("{} px", number(px))).show(ui, |plot| {
            plot.set_plot_bounds_x(x[0]..=x[1]);
            plot.set_plot_bounds_y(y[0]..=y[1]);
            curves(plot, selector, scale, [x, y], &inks, colors);
            lanes(plot, comparisons, scale, y, &inks, colors);
            if let Some(at) = cursor {
                plot.vline(VLine::new("", scale.place(at)).color(colors.strong).width(1.5).allow_hover(false));
            }
            let response = plot.response();
            let pointer = response.interact_pointer_pos().or(response.hover_pos())?;
            let reach =
                |level: &usize| plot.screen_from_plot(dot(*level).into()).distance(pressed_at.unwrap_or(pointer));
            let movable = switched_to().filter(|_| can_move);
            let near = movable.min_by(|a, b| reach(a).total_cmp(&reach(b))).filter(|level| reach(level) <= GRIP_RADIUS);
            let is_scrubbing = response.dragged() && !response.drag_started();
            let gripped = self.held.map(|held| held.0).or(near.filter(|_| !is_scrubbing));
            let place = plot.plot_from_screen(pointer).x.clamp(x[0], x[1]);
            match gripped {
                Some(level) => {
                    plot.points(Points::new("", dot(level)).color(inks[level]).radius(7.0).allow_hover(false))
                }
                None => plot.vline(VLine::new("", place).color(colors.weak).width(1.0).allow_hover(false)),
            }
            Some((gripped, scale.value(place)))
        });
        let response = shown.response;
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Error plot"));
        for level in switched_to() {
            name_dot(
                ui,
                &response,
                shown.transform.position_from_point(&dot(level).into()),
                format!("Switch to LOD {level}"),
            );
        }
        self.held = shown.inner.and_then(|(level, _)| Some((level.filter(|_| response.dragged())?, [x, y])));
        match shown.inner? {
            (Some(level), distance) if response.dragged() => {
                ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
                Some(Gesture::MoveSwitch { level, distance: between_neighbours(selector, level, distance) })
            }
            (Some(level), _) if response.secondary_clicked() => Some(Gesture::ResetSwitch(level)),
            (Some(level), _) => {
                let help =
                    format!("Drag to move the switch to LOD {level}. Right-click to let its error place it again");
                response.on_hover_cursor(CursorIcon::Grab).on_hover_text_at_pointer(help);
                None
            }
            (None, distance) if response.dragged() || response.clicked() => {
                Some(Gesture::Scrub { distance, has_begun: response.drag_started() || response.clicked() })
            }
            (None, distance) => {
                response
                    .on_hover_cursor(CursorIcon::ResizeHorizontal)
                    .on_hover_ui_at_pointer(|ui| readout(ui, selector, distance));
                None
            }
        }
    }
}

/// A row along the bottom of the plot for each comparison, with a mark at each of its switches.
fn lanes(plot: &mut PlotUi, comparisons: &[Comparison], scale: Scale, y: [f64; 2], inks: &[Color32], colors: Colors) {
    let pitch = (y[1] - y[0]) * (0.5 / comparisons.len().max(1) as f64).min(0.1);
    for (lane, (name, selector)) in comparisons.iter().rev().enumerate() {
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
        "Pixel error  ",
        colors.text,
        // Put the label below the line if the last level's name is in the way.
        if scale.place(switches[switches.len() - 1].refine_distance) > x[1] - 110.0 * per_point {
            Align2::RIGHT_TOP
        } else {
            Align2::RIGHT_BOTTOM
        },
    ));
    plot.text(note([x[1], y[1]], "Error on screen  ", colors.weak, Align2::RIGHT_TOP));
    if let Some(cull) = selector.cull().map(|cull| scale.place(cull.refine_distance)) {
        plot.span(Span::new("", cull..=x[1]).fill(colors.weak.gamma_multiply(0.15)).border_width(0.0));
        plot.text(note([cull, y[0]], " Culled", colors.weak, Align2::LEFT_BOTTOM));
    }
    // Where there is no room for whole names, levels are labelled by number.
    let is_narrow = f64::from(plot.response().rect.width()) < 75.0 * switches.len() as f64;
    let name_width = if is_narrow { 14.0 } else { 42.0 };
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
        plot.points(Points::new("", [refine, cost]).color(ink).radius(4.5).allow_hover(false));
        // Levels that switch together would print over each other, so each name goes a line above the last.
        let crowding = switches[1..level]
            .iter()
            .filter(|other| refine - scale.place(other.refine_distance) < name_width * per_point)
            .count();
        plot.text(note(
            [refine, tolerance + (y[1] - y[0]) * (0.02 + 0.09 * crowding as f64)],
            if is_narrow { format!("  {level}") } else { format!("  LOD {level}") },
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
    ui.label(RichText::new("Drag here to see it in Pop, or drag a dot to move its switch").small().weak());
}
