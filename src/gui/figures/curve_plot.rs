//! The asset's error against its triangles, with the levels as dots that can be dragged, added and removed.

use eframe::egui::{Align2, CursorIcon, Ui};
use egui_plot::{Line, LineStyle, Points};
use lodscope_asset::MAX_LEVELS;
use lodscope_bake::settings::{BakeSettings, Technique, Tuning};
use lodscope_bake::{ChainEntry, ErrorCurve, error_curve};
use lodscope_base::cancel::Task;
use lodscope_base::human::{counted, length, number, rounded};
use lodscope_base::jobs::Derived;
use lodscope_document::{BakeState, Document};

use super::axes::{GRIP_RADIUS, Scale, labelled_plot, name_dot, note};
use crate::canvas::wake;
use crate::theme::{colors, level_ink};

const LOG: Scale = Scale { logarithmic: true };
/// A level keeps at most this share of the triangles of the one before it, or it would be skipped.
const MOST_KEPT: f64 = 0.85;
/// The room round the outermost points, in decades.
const MARGIN: f64 = 0.18;

/// The level that is being dragged.
#[derive(Clone, Copy)]
struct Held {
    request: usize,
    level: usize,
    /// The range of triangle counts that keeps the level between its neighbours.
    limits: [f64; 2],
    /// The plot's bounds, which are frozen during the drag.
    bounds: [[f64; 2]; 2],
}

#[derive(Default)]
pub(super) struct CurvePlot {
    curves: Derived<(BakeSettings, Vec<Technique>), Vec<ErrorCurve>>,
    held: Option<Held>,
}

/// The height of a polyline at `x`, constant beyond its ends. The points go from right to left.
fn height_at(line: &[[f64; 2]], x: f64) -> Option<f64> {
    let next = line.partition_point(|point| point[0] > x);
    let [from, to] = [line.get(next.saturating_sub(1))?, line.get(next).or(line.last())?];
    let share = if from[0] > to[0] { (from[0] - x) / (from[0] - to[0]) } else { 0.0 };
    Some(from[1] + (to[1] - from[1]) * share)
}

/// The axis has no room for `20,000`.
fn in_thousands(triangles: f64) -> String {
    match triangles {
        ..999.5 => number(triangles),
        ..999_500.0 => format!("{}k", number(triangles / 1e3)),
        _ => format!("{}M", number(triangles / 1e6)),
    }
}

fn technique_of(entry: &ChainEntry) -> Technique {
    entry.level.origin().technique().unwrap_or(Technique::Reduce)
}

/// The range of triangle counts for a level whose neighbours have `finer` and `coarser` triangles.
fn room_between(finer: usize, coarser: Option<usize>) -> [f64; 2] {
    let most = finer as f64 * MOST_KEPT;
    [coarser.map_or(4.0, |coarser| coarser as f64 / MOST_KEPT).min(most), most]
}

impl CurvePlot {
    /// One curve for each technique of the chain, the reduction first. They are computed after the bake, from its
    /// cache.
    fn curves(&mut self, ui: &Ui, document: &Document) -> &[ErrorCurve] {
        if document.baking.state() == BakeState::Idle || document.baking.state() == BakeState::Waiting {
            let entries = &document.baking.measured().chain.entries;
            let is_used = |&technique: &Technique| entries.iter().any(|entry| technique_of(entry) == technique);
            let techniques =
                Technique::ALL.into_iter().filter(|technique| *technique == Technique::Reduce || is_used(technique));
            let settings = BakeSettings { levels: Vec::new(), planned_ratio: 1.0, ..document.bake_settings() };
            let key = (settings, Vec::from_iter(techniques));
            let (source, (settings, techniques)) = (document.source.clone(), key.clone());
            let work = move |task: &Task| {
                techniques
                    .iter()
                    .filter_map(|&technique| error_curve(&source, &settings, technique, task).ok())
                    .collect()
            };
            self.curves.get(key, &wake(ui.ctx()), || work);
        }
        self.curves.peek().map_or(&[], |ready| &ready.1)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, document: &Document, tuning: &mut Tuning) -> Option<()> {
        let baked = document.baking.measured();
        let selector = document.selector(baked)?;
        let (chain, entries) = (document.shown(baked, &selector), &baked.chain.entries);
        let (all, metres) = (document.source.counts.triangles, tuning.units.metres_per_unit);
        let smallest_error = document.source.bounds.radius * 1e-5;
        let at = |triangles: usize, error: f64| {
            [triangles.max(1) as f64, error.max(smallest_error) * metres].map(|value| LOG.place(value))
        };
        let line = |curve: &ErrorCurve| {
            (curve.technique, Vec::from_iter(curve.points.iter().map(|&(triangles, error)| at(triangles, error))))
        };
        let lines = Vec::from_iter(self.curves(ui, document).iter().map(line));
        let dots =
            Vec::from_iter(entries.iter().map(|entry| at(entry.level.counts.triangles, entry.error().unwrap_or(0.0))));
        // A baked technique's curve runs far past any useful range, so it does not affect the axes.
        let points = || dots.iter().chain(lines.iter().take(1).flat_map(|line| &line.1));
        if points().next().is_none() {
            let is_known = self.curves.peek().is_some();
            let text = if is_known {
                "The asset has too few triangles to have a curve."
            } else {
                "The curve appears once the levels are made."
            };
            ui.centered_and_justified(|ui| ui.weak(text));
            return None;
        }
        let span = |axis: usize| {
            points().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], point| {
                [low.min(point[axis] - MARGIN), high.max(point[axis] + MARGIN)]
            })
        };
        let free_bounds = [[span(0)[0], LOG.place(all as f64)], [span(1)[0], span(1)[1] + MARGIN]];
        let [x, y] = self.held.map_or(free_bounds, |held| held.bounds);
        let on_curve = |technique: Technique, place: f64| {
            let line = lines.iter().find(|line| line.0 == technique)?;
            Some([place, height_at(&line.1, place)?.clamp(y[0], y[1])])
        };
        let inks = Vec::from_iter((0..=MAX_LEVELS + 1).map(|level| level_ink(ui, level)));
        let colors = colors(ui);
        let pressed_at = ui.input(|input| input.pointer.press_origin());
        let held = self.held;
        let shown = labelled_plot(ui, "curve", LOG, [in_thousands, length]).show(ui, |plot| {
            plot.set_plot_bounds_x(x[0]..=x[1]);
            plot.set_plot_bounds_y(y[0]..=y[1]);
            plot.text(note(
                [x[0], y[0]],
                "  Error: lines are estimates, and dots are measured",
                colors.weak,
                Align2::LEFT_BOTTOM,
            ));
            for (technique, line) in &lines {
                let style = if *technique == Technique::Reduce { LineStyle::Solid } else { LineStyle::dashed_dense() };
                plot.line(Line::new("", line.clone()).color(colors.weak).width(1.5).style(style).allow_hover(false));
            }
            // Each line is named at another place along it, so that the names do not meet.
            for (index, (technique, line)) in lines.iter().enumerate().filter(|_| lines.len() > 1) {
                let place = x[0] + (x[1] - x[0]) * (0.88 - 0.12 * index as f64);
                if let Some(height) = height_at(line, place).filter(|height| (y[0]..y[1]).contains(height)) {
                    plot.text(note(
                        [place, height],
                        technique.name(),
                        colors.weak,
                        if index == 0 { Align2::LEFT_BOTTOM } else { Align2::RIGHT_TOP },
                    ));
                }
            }
            let response = plot.response();
            let pointer = response.interact_pointer_pos().or(response.hover_pos());
            let place = pointer.map(|pointer| plot.plot_from_screen(pointer).x.clamp(x[0], x[1]));
            let near = pressed_at.or(pointer).filter(|_| place.is_some()).and_then(|pointer| {
                let reach = |&place: &usize| plot.screen_from_plot(dots[place].into()).distance(pointer);
                (0..dots.len()).min_by(|a, b| reach(a).total_cmp(&reach(b))).filter(|place| reach(place) <= GRIP_RADIUS)
            });
            for (index, (entry, &dot)) in entries.iter().zip(&dots).enumerate() {
                // The dot follows the pointer at once. The level is measured when the pointer rests.
                let dragged =
                    held.filter(|held| Some(held.request) == entry.request).zip(place).map(|(held, place)| {
                        let place = place.clamp(LOG.place(held.limits[0]), LOG.place(held.limits[1]));
                        on_curve(technique_of(entry), place).unwrap_or([place, dot[1]])
                    });
                let radius = if dragged.is_some() || (held.is_none() && near == Some(index)) { 7.0 } else { 4.5 };
                let (dot, ink) = (dragged.unwrap_or(dot), inks[index + 1]);
                plot.points(Points::new("", dot).color(ink).radius(radius).allow_hover(false));
                plot.text(note(dot, format!("  {}", index + 1), ink, Align2::LEFT_BOTTOM));
            }
            let new =
                place.filter(|_| near.is_none() && held.is_none()).and_then(|place| on_curve(Technique::Reduce, place));
            if let Some(new) = new {
                plot.points(Points::new("", new).color(colors.strong).filled(false).radius(4.5).allow_hover(false));
            }
            place.map(|place| (near, LOG.value(place)))
        });
        let response = shown.response;
        ui.ctx().accesskit_node_builder(response.id, |node| {
            node.set_label(if lines.is_empty() { "Plot of the levels" } else { "Curve plot" })
        });
        for (dot, level) in dots.iter().zip(1..) {
            name_dot(
                ui,
                &response,
                shown.transform.position_from_point(&(*dot).into()),
                format!("LOD {level} on the curve"),
            );
        }
        self.held.take_if(|_| !response.dragged());
        let (near, triangles) = shown.inner?;
        let triangles_of = |level: usize| {
            level.checked_sub(1).map_or(Some(all), |place| Some(entries.get(place)?.level.counts.triangles))
        };
        if let Some(Held { request, limits: [least, most], level, .. }) = self.held {
            ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
            let triangles = rounded(triangles.clamp(least, most)) as usize;
            tuning.set_triangles(request, triangles, all);
            response.on_hover_text_at_pointer(format!("LOD {level}: {}", counted(triangles, "triangle", "triangles")));
            return None;
        }
        // A level's index in the settings is known only while the levels are up to date.
        let is_current = !document.is_out_of_date(baked);
        if let Some(level) = near.map(|place| place + 1) {
            let request = chain.request(level).filter(|_| is_current)?;
            let can_drag = tuning.bake.levels[request].target().is_some();
            if response.drag_started() && can_drag {
                let limits = room_between(triangles_of(level - 1)?, triangles_of(level + 1));
                chain.require_levels(tuning);
                self.held = Some(Held { request, level, limits, bounds: [x, y] });
            } else if response.secondary_clicked() {
                chain.remove_level(tuning, request);
            }
            let help = if can_drag {
                "Drag to change its triangles. Right-click to remove it"
            } else {
                "Right-click to remove it"
            };
            response.on_hover_cursor(CursorIcon::Grab).on_hover_text_at_pointer(format!("LOD {level}. {help}"));
        } else if is_current && tuning.bake.levels.len() < MAX_LEVELS {
            let finer = entries.iter().take_while(|entry| entry.level.counts.triangles as f64 > triangles).count();
            let [least, most] = room_between(triangles_of(finer)?, triangles_of(finer + 1));
            let triangles = rounded(triangles.clamp(least, most)) as usize;
            if response.clicked() {
                chain.add_level(tuning, triangles);
            }
            let help = format!("Click to add a level of {}", counted(triangles, "triangle", "triangles"));
            response.on_hover_cursor(CursorIcon::Copy).on_hover_text_at_pointer(help);
        }
        None
    }
}
