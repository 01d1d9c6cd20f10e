//! A switch as a player sees it: two neighbouring levels at one distance, at their true size in pixels.

use eframe::egui::{
    Align, Align2, Color32, CursorIcon, Frame, Painter, Panel, PointerButton, Pos2, Rect, Response, RichText, Sense,
    Stroke, StrokeKind, Ui, Vec2, vec2,
};
use glam::DVec3;
use lodscope_base::human::percent;
use lodscope_document::Document;
use lodscope_measure::pop;
use lodscope_measure::pop::PopCamera;
use lodscope_measure::select::Switch;

use super::navigator::Navigator;
use super::pop_picture::{PopImage, PopRenderer, PopRequest, PopScore, TransitionBlend};
use super::viewpoint::Viewpoint;
use crate::canvas::overlay;
use crate::command::{Command, Request};
use crate::figures::{VERDICT_HELP, Verdicts, Wording, verdict};
use crate::theme::colors;
use crate::widgets::{choice, color_scale, level_chip, toggle};

const VERDICT_CARD_HEIGHT: f32 = 48.0;
const BLINK_S: f64 = 0.6;
/// The time for the camera to move out through the switch and back.
const DOLLY_S: f64 = 5.0;
/// A blend runs over the hysteresis band, or over this share of the distance if that is narrower.
const NARROWEST_BLEND: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PopMode {
    Blink,
    Wipe,
    Difference,
    Transition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Transition {
    Cut,
    Dither,
    Geomorph,
}

pub(crate) struct PopView {
    viewpoint: Viewpoint,
    mode: PopMode,
    transition: Transition,
    shows_coarser: bool,
    /// The seconds since playback began. None while paused.
    playing_s: Option<f64>,
    /// How far a cross-fade that is playing has gone toward the coarser level.
    faded_share: f32,
    /// The wipe line's offset in pixels from the picture's middle. `shift_px` and `magnified_px` are offsets from it
    /// too.
    wipe_px: f32,
    shift_px: Vec2,
    /// The magnifier's focus. None follows the largest difference.
    magnified_px: Option<Vec2>,
    has_magnifier: bool,
    has_shadow: bool,
    renderer: PopRenderer,
    on_screen: Option<PopImage>,
}

impl Default for PopView {
    fn default() -> Self {
        Self {
            viewpoint: Viewpoint::default(),
            mode: PopMode::Blink,
            transition: Transition::Cut,
            shows_coarser: false,
            playing_s: None,
            faded_share: 0.0,
            wipe_px: 0.0,
            shift_px: Vec2::ZERO,
            magnified_px: None,
            has_magnifier: true,
            has_shadow: true,
            renderer: PopRenderer::default(),
            on_screen: None,
        }
    }
}

fn blend_end(switch: Switch) -> f64 {
    switch.coarsen_distance.max(switch.refine_distance * (1.0 + NARROWEST_BLEND))
}

impl PopView {
    pub(crate) fn frame(&self) -> Option<&pop::Frame> {
        self.on_screen.as_ref().map(|image| &*image.frame)
    }

    pub(crate) fn distance(&self, document: &Document) -> Option<f64> {
        self.viewpoint.distance(document)
    }

    pub(crate) fn scrub(&mut self, document: &Document, distance: f64, has_begun: bool) {
        self.viewpoint.scrub(document, distance, has_begun);
        self.stop_dolly();
    }

    /// Shows the switch to a level.
    pub(crate) fn go_to(&mut self, level: usize) {
        self.viewpoint = Viewpoint { level: Some(level), distance: None };
    }

    /// Resets the view, which then shows the worst switch once that is known.
    pub(crate) fn reopen(&mut self) {
        self.viewpoint = Viewpoint::default();
    }

    /// The coarser level of the switch that is shown.
    pub(crate) fn level(&self, document: &Document) -> Option<usize> {
        Some(self.viewpoint.selector(document)?.1)
    }

    fn stop_dolly(&mut self) {
        if self.mode != PopMode::Blink {
            self.playing_s = None;
        }
    }

    pub(crate) fn run(&mut self, command: Command) {
        match command {
            Command::Frame => {
                self.viewpoint.distance = Default::default();
                self.shift_px = Default::default();
                self.wipe_px = Default::default();
                self.magnified_px = Default::default();
            }
            Command::OtherLevel => {
                self.mode = PopMode::Blink;
                self.shows_coarser = !self.shows_coarser;
                self.playing_s = None;
            }
            Command::Play => {
                self.playing_s = self.playing_s.xor(Some(0.0));
                self.mode = if self.mode == PopMode::Transition { self.mode } else { PopMode::Blink };
            }
            _ => {}
        }
    }

    pub(crate) fn toolbar(&mut self, ui: &mut Ui, document: &Document, requests: &mut Vec<Request>) {
        if self.viewpoint.menus(ui, document) {
            self.run(Command::Frame);
        }
        ui.separator();
        for (mode, name, help) in [
            (PopMode::Blink, "Blink", "One level at a time. Click the picture or press X for the other"),
            (PopMode::Wipe, "Wipe", "The finer level on the left of a line, and the coarser on its right"),
            (PopMode::Difference, "Difference", "How visible the change is at each pixel, by FLIP"),
            (PopMode::Transition, "Transition", "What the game draws as the distance changes"),
        ] {
            if ui.selectable_value(&mut self.mode, mode, name).on_hover_text(help).changed() {
                self.playing_s = None;
            }
        }
        if self.mode == PopMode::Transition {
            let kinds = [
                (Transition::Cut, "Hard cut"),
                (Transition::Dither, "Dithered cross-fade"),
                (Transition::Geomorph, "Geomorph"),
            ];
            let help = "Scrub through the hysteresis band to hold a blend still. Play shows the chain's cross-fade in its own time";
            choice(
                ui,
                "Kind of transition",
                help,
                &mut self.transition,
                kinds.map(|(kind, name)| (kind, name.to_owned())),
            );
        }
        if matches!(self.mode, PopMode::Blink | PopMode::Transition) {
            Command::Play.button(ui, self.playing_s.is_some(), requests);
        }
        ui.separator();
        toggle(
            ui,
            &mut self.has_magnifier,
            "Magnifier",
            "It starts at the largest difference, and follows the pointer",
        );
        toggle(ui, &mut self.has_shadow, "Shadow", "A shadow on the ground pops too, and counts in the score");
    }

    fn play(&mut self, ui: &Ui, switch: Switch, fade_s: f64) {
        let Some(time_s) = &mut self.playing_s else { return };
        let step_s = ui.input(|input| input.stable_dt.min(0.25));
        *time_s += f64::from(step_s);
        let step = step_s / (fade_s as f32).max(f32::MIN_POSITIVE);
        self.faded_share = (self.faded_share + if self.shows_coarser { step } else { -step }).clamp(0.0, 1.0);
        if self.mode == PopMode::Blink {
            self.shows_coarser = *time_s % (2.0 * BLINK_S) < BLINK_S;
        } else {
            let outward = 1.0 - (*time_s % DOLLY_S / DOLLY_S * 2.0 - 1.0).abs();
            let near = switch.refine_distance * 0.93;
            let far = blend_end(switch) * 1.07;
            self.viewpoint.distance = Some(near + (far - near) * outward);
        }
        ui.ctx().request_repaint();
    }

    /// In Transition mode, the distance decides what is shown.
    fn blend(&mut self, distance: f64, switch: Switch, fade_s: f64) -> Option<TransitionBlend> {
        let share = ((distance - switch.refine_distance) / (blend_end(switch) - switch.refine_distance)) as f32;
        let has_switched =
            distance > switch.coarsen_distance || (self.shows_coarser && distance >= switch.refine_distance);
        let blend = match (self.mode, self.transition) {
            (PopMode::Transition, Transition::Cut) => {
                self.shows_coarser = has_switched;
                return None;
            }
            (PopMode::Transition, Transition::Dither) if self.playing_s.is_some() && fade_s > 0.0 => {
                self.shows_coarser = has_switched;
                return (self.faded_share != f32::from(has_switched))
                    .then_some(TransitionBlend::Dither(self.faded_share));
            }
            (PopMode::Transition, Transition::Dither) => TransitionBlend::Dither(share),
            (PopMode::Transition, Transition::Geomorph) => TransitionBlend::Geomorph(share),
            _ => return None,
        };
        self.shows_coarser = share >= 1.0;
        (share > 0.0 && share < 1.0).then_some(blend)
    }

    /// `shows_verdict` is false while a table on screen has the verdict and its fix.
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        (verdicts, shows_verdict): (&Verdicts, bool),
        navigator: &mut Navigator,
        requests: &mut Vec<Request>,
    ) {
        self.on_screen = None;
        // Once a switch has been chosen, it stays while the chain is tuned.
        self.viewpoint.level = self.viewpoint.level.or(verdicts.worst());
        let Some(((selector, level), distance)) = self.viewpoint.selector(document).zip(self.distance(document)) else {
            ui.centered_and_justified(|ui| ui.weak("The pop view appears once there is a measured level."));
            return;
        };
        let switch = selector.switches()[level];
        let fade_s = document.tuning().selection.fade_s;
        let baked = document.baking.measured();
        let px_per_point = ui.pixels_per_point();
        let bar = Frame::new().fill(colors(ui).panel).inner_margin(vec2(8.0, 4.0));
        if Panel::bottom("pop distance")
            .frame(bar)
            .show(ui, |ui| self.viewpoint.bar(ui, document, &selector, level, distance))
            .inner
        {
            self.stop_dolly();
        }
        let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_label("Pop picture"));
        let lens_side = if self.has_magnifier { (area.height() - 16.0).min(area.width() * 0.36) } else { 0.0 };
        let (main, beside) =
            area.split_left_right_at_x(area.right() - lens_side - if self.has_magnifier { 16.0 } else { 0.0 });

        let camera = PopCamera {
            toward_viewer: navigator.toward_viewer(document),
            up: document.tuning().units.upright().inverse() * DVec3::Y,
            distance,
            radius: selector.radius(),
            px_per_unit: selector.lens().px_per_unit(),
            room_px: [main.width(), main.height()].map(|side| (side * px_per_point) as usize),
            shift_px: glam::Vec2::new(self.shift_px.x, self.shift_px.y).round(),
            ground: self.has_shadow.then(|| document.size().y / 2.0),
        };
        let request = PopRequest {
            pair: [level - 1, level].map(|level| baked.drawn[level].clone()),
            camera,
            blend: self.blend(distance, switch, fade_s),
        };
        let is_moving = self.mode != PopMode::Difference
            && (ui.ctx().dragged_id().is_some() || self.mode == PopMode::Transition && self.playing_s.is_some());
        let images = self.renderer.images(ui.ctx(), &request);
        let score = self.renderer.score(ui.ctx(), &request, is_moving);
        let front = images.as_ref().and_then(|images| match self.mode {
            PopMode::Difference => score.as_ref().map(|score| (&score.map, score.is_current)),
            PopMode::Wipe => Some((&images.pair[0], images.is_current)),
            _ => Some((
                images.blended.as_ref().unwrap_or(&images.pair[usize::from(self.shows_coarser)]),
                images.is_current,
            )),
        });
        self.on_screen = front.filter(|front| front.1).map(|front| front.0.clone());

        let [red, green, blue] =
            if self.mode == PopMode::Difference { pop::difference_color(0.0) } else { pop::backdrop() };
        let wipe = images
            .as_ref()
            .filter(|_| self.mode == PopMode::Wipe)
            .map(|images| (&images.pair[1], self.wipe_px.round()));
        let paint = |painter: Painter, center: Pos2, scale: f32| {
            painter.rect_filled(painter.clip_rect(), 0, Color32::from_rgb(red, green, blue));
            if let Some(front) = front {
                front.0.paint(&painter, center, scale);
            }
            if let Some((coarser, line)) = wipe.map(|(coarser, px)| (coarser, center.x + px * scale)) {
                coarser.paint(&painter.with_clip_rect(painter.clip_rect().with_min_x(line)), center, scale);
                painter.vline(line, painter.clip_rect().y_range(), Stroke::new(1.0, Color32::from_white_alpha(150)));
            }
        };
        // Snap to whole pixels, or the screen would resample the picture.
        let center = (main.center() * px_per_point).round() / px_per_point;
        ui.painter().rect_filled(area, 0, Color32::from_rgb(red, green, blue));
        paint(ui.painter_at(main), center, px_per_point.recip());
        if self.has_magnifier {
            let lens = Align2::CENTER_CENTER.align_size_within_rect(Vec2::splat(lens_side), beside);
            let zoom = (lens_side * px_per_point / camera.diameter_px() as f32 * 1.5).clamp(4.0, 24.0).round();
            let focus = self.focus(score.as_ref());
            paint(ui.painter_at(lens), lens.center() - focus * zoom / px_per_point, zoom / px_per_point);
            let outline = Stroke::new(1.0, Color32::from_white_alpha(60));
            ui.painter().rect_stroke(lens, 0, outline, StrokeKind::Outside);
            ui.painter_at(main).rect_stroke(
                Rect::from_center_size(center + focus / px_per_point, lens.size() / zoom),
                0,
                outline,
                StrokeKind::Outside,
            );
            overlay(ui, lens, Align::Max, |ui| _ = ui.small(format!("{zoom}×")));
        }
        overlay(ui, main, Align::Min, |ui| self.legend(ui, level, request.blend, document.is_out_of_date(baked)));
        if let Some(score) = &score {
            overlay(ui, main, Align::Max, |ui| score_label(ui, score));
        }
        if let Some(score) = verdicts.score(level).filter(|_| shows_verdict) {
            let foot = main.with_min_y(main.bottom() - VERDICT_CARD_HEIGHT);
            overlay(ui, foot, Align::Min, |ui| {
                ui.label(verdict(ui, score)).on_hover_text(VERDICT_HELP);
                let fixed = verdicts.fixes().button(ui, document, level, Wording::Long);
                requests.extend(fixed.map(|fixed| Request::Edit(fixed.into())));
            });
        }

        self.respond(ui, &response, main, center, navigator);
        self.play(ui, switch, fade_s);
    }

    fn focus(&self, score: Option<&PopScore>) -> Vec2 {
        let peak = score.filter(|score| score.difference.peak > 0.0).map(|score| {
            let [x, y] = [0, 1]
                .map(|axis| score.difference.peak_at_px[axis] as f32 - (score.difference.map.size_px[axis] / 2) as f32);
            vec2(x, y)
        });
        self.magnified_px.or(peak).unwrap_or_default().round()
    }

    fn respond(&mut self, ui: &Ui, response: &Response, main: Rect, center: Pos2, navigator: &mut Navigator) {
        let px_per_point = ui.pixels_per_point();
        let shift = ui.input(|input| input.modifiers.shift);
        if self.mode == PopMode::Wipe {
            let grip =
                Rect::from_center_size(center + vec2(self.wipe_px / px_per_point, 0.0), vec2(16.0, main.height()));
            let grip = ui
                .interact(grip, response.id.with("wipe"), Sense::drag())
                .on_hover_cursor(CursorIcon::ResizeHorizontal);
            ui.ctx().accesskit_node_builder(grip.id, |node| node.set_label("Dividing line"));
            let reach = (main.width() / 2.0 - 8.0).max(0.0) * px_per_point;
            self.wipe_px = (self.wipe_px + grip.drag_delta().x * px_per_point).clamp(-reach, reach);
        }
        if response.clicked() && self.mode == PopMode::Blink {
            self.run(Command::OtherLevel);
            ui.ctx().request_repaint();
        } else if response.dragged_by(PointerButton::Primary) && !shift {
            navigator.turn(response.drag_delta());
        } else if response.dragged() {
            self.shift_px += response.drag_delta() * px_per_point;
        }
        let pointer = response.hover_pos().filter(|&at| main.contains(at) && !response.dragged());
        let is_on_picture = |offset: &Vec2| {
            self.frame().is_some_and(|frame| (0..2).all(|axis| offset[axis].abs() * 2.0 < frame.size_px[axis] as f32))
        };
        self.magnified_px = pointer.map(|at| (at - center) * px_per_point).filter(is_on_picture);
    }

    fn legend(&self, ui: &mut Ui, level: usize, blend: Option<TransitionBlend>, is_out_of_date: bool) {
        match (self.mode, blend) {
            (PopMode::Difference, _) => color_scale(ui, pop::difference_color, ["Same", "Unlike"]),
            (PopMode::Wipe, _) => _ = (level_chip(ui, level - 1), level_chip(ui, level)),
            (_, Some(TransitionBlend::Dither(share) | TransitionBlend::Geomorph(share))) => {
                level_chip(ui, level - 1);
                ui.small(format!("{} of the way to", percent(f64::from(share * 100.0).round() / 100.0)));
                level_chip(ui, level);
            }
            _ => _ = level_chip(ui, level - usize::from(!self.shows_coarser)),
        }
        if is_out_of_date {
            ui.label(RichText::new("Out of date").small().color(colors(ui).warning));
        }
    }
}

fn score_label(ui: &mut Ui, PopScore { difference, is_current, .. }: &PopScore) {
    ui.multiply_opacity(if *is_current { 1.0 } else { 0.5 });
    ui.small(format!("This picture: FLIP {:.3}, worst pixel {:.2}", difference.score, difference.peak))
        .on_hover_text("The verdict goes by a mean over three sides, with no shadow");
}
