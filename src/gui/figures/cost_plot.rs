//! Triangles against distance: tiles or clusters, beside the discrete chain.

use eframe::egui::{Align2, CursorIcon, RichText, Ui};
use egui_plot::{Line, Points, VLine};
use glam::DVec3;
use lodscope_base::human::{count, number};
use lodscope_document::{Curve, Document, Pieces};

use super::axes::{Scale, distance_plot, note};
use super::screen;
use crate::canvas::wake;
use crate::command::Request;
use crate::theme::{colors, level_ink, marks};
use crate::widgets::dot;

const LOG: Scale = Scale { logarithmic: true };

/// `present` is the camera's distance and the triangles drawn there. Returns the distance that is clicked or dragged
/// to.
pub(crate) fn cost_plot(
    ui: &mut Ui,
    document: &Document,
    (name, pieces): (&str, &mut Pieces),
    present: Option<[f64; 2]>,
    requests: &mut Vec<Request>,
) -> Option<f64> {
    let mut tuning = document.tuning().clone();
    let colors = colors(ui);
    ui.horizontal(|ui| {
        screen::bar(ui, document, &mut tuning.selection);
        for (text, color) in [(name, marks::PIECES), ("Chain", level_ink(ui, 1)), ("Eye", colors.strong)] {
            dot(ui, color);
            ui.small(text);
        }
    });
    let source = &document.source;
    let baked = document.baking.measured();
    let metres = tuning.units.metres_per_unit;
    let projection = tuning.selection.projection();
    let selector = document.selector(baked);
    if tuning != *document.tuning() {
        requests.push(Request::Edit(tuning.into()));
    }
    // The plot ends where the asset spans a fiftieth of the screen.
    let span = [
        source.bounds.radius * 0.3,
        projection.lens.coverage(source.bounds.radius, 1.0).max(source.bounds.radius) * 50.0,
    ];
    let Some(curve) = pieces.curve(source, projection, span, &wake(ui.ctx())) else {
        ui.centered_and_justified(|ui| {
            ui.weak(format!("The plot appears once the {} are built.", name.to_lowercase()))
        });
        return None;
    };
    let counts: Vec<_> = [source.counts]
        .into_iter()
        .chain(baked.chain.levels().map(|level| level.counts))
        .map(|counts| counts.triangles as f64)
        .collect();
    let starts: Vec<_> =
        selector.iter().flat_map(|selector| selector.switches()).map(|switch| switch.refine_distance).collect();
    let at = |[distance, triangles]: [f64; 2]| {
        [LOG.place(distance.clamp(span[0], span[1]) * metres), LOG.place(triangles.max(1.0))]
    };
    let shown_counts = counts.iter().zip(&starts).filter(|step| *step.1 < span[1]).map(|step| *step.0);
    let fewest = curve.iter().map(|point| point[1]).chain(shown_counts).fold(counts[0], f64::min);
    let [left, bottom] = at([span[0], fewest / 1.6]);
    let [right, top] = at([span[1], counts[0] * 1.6]);
    let inks: Vec<_> = (0..counts.len()).map(|level| level_ink(ui, level)).collect();

    let shown = distance_plot(ui, "cost", LOG, number).show(ui, |plot| {
        plot.set_plot_bounds_x(left..=right);
        plot.set_plot_bounds_y(bottom..=top);
        for (level, &start) in starts.iter().enumerate().filter(|step| *step.1 < span[1]) {
            let end = starts.get(level + 1).copied().unwrap_or(span[1]);
            let before = counts[level.saturating_sub(1)];
            let step = [[start, before], [start, counts[level]], [end, counts[level]]].map(at);
            plot.line(Line::new("", step[..2].to_vec()).color(colors.weak).width(1.0).allow_hover(false));
            plot.line(Line::new("", step[1..].to_vec()).color(inks[level]).width(3.0).allow_hover(false));
        }
        plot.line(
            Line::new("", Vec::from_iter(curve.iter().copied().map(at)))
                .color(marks::PIECES)
                .width(2.0)
                .allow_hover(false),
        );
        plot.text(note([right, top], "Triangles, by distance to the centre  ", colors.weak, Align2::RIGHT_TOP));
        if let Some(point) = present {
            plot.points(Points::new("", at(point)).color(colors.strong).radius(4.5).allow_hover(false));
        }
        let pointer = plot.pointer_coordinate().filter(|_| plot.response().hovered() || plot.response().dragged())?;
        plot.vline(VLine::new("", pointer.x).color(colors.weak).width(1.0).allow_hover(false));
        Some(LOG.value(pointer.x.clamp(left, right)) / metres)
    });
    ui.ctx().accesskit_node_builder(shown.response.id, |node| node.set_label("Triangle plot"));
    let response = shown.response.on_hover_cursor(CursorIcon::ResizeHorizontal);
    let distance = shown.inner?;
    if response.dragged() || response.clicked() {
        return Some(distance);
    }
    response.on_hover_ui_at_pointer(|ui| {
        ui.style_mut().wrap_mode = Some(eframe::egui::TextWrapMode::Extend);
        ui.strong(format!("At {} from the centre", document.length(distance)));
        ui.label(format!("{name}: {} triangles", count(on_curve(curve, distance) as usize)));
        if let Some(level) = selector.map(|selector| selector.level(distance, DVec3::ONE, Some(counts.len()))) {
            ui.label(format!("Chain: {} triangles, at LOD {level}", count(counts[level] as usize)));
        }
        ui.label(RichText::new("Drag here to take the camera there, or a frozen cut's eye").small().weak());
    });
    None
}

fn on_curve(curve: &Curve, distance: f64) -> f64 {
    let next = curve.partition_point(|point| point[0] < distance).clamp(1, curve.len() - 1);
    let [from, to] = [curve[next - 1], curve[next]];
    from[1] + (to[1] - from[1]) * ((distance - from[0]) / (to[0] - from[0])).clamp(0.0, 1.0)
}
