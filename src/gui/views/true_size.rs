//! Each level beside the source, both as large as they are on screen where that level takes over.

use eframe::egui::{Align, Color32, Label, Layout, Rect, ScrollArea, Sense, Ui, Vec2, vec2};
use lodscope_base::human::{counted, pixels};
use lodscope_base::jobs::Derived;
use lodscope_document::{Document, DrawableLevel};
use lodscope_measure::pop::{self, PopCamera};

use super::navigator::Navigator;
use super::pop_picture::PopImage;
use crate::canvas::wake;
use crate::figures::{SwitchScore, VERDICT_HELP, switch_camera, verdict};
use crate::widgets::level_chip;

const CAPTION_HEIGHT: f32 = 56.0;
const NARROWEST_CARD: f32 = 176.0;
/// A picture is this many times the asset's diameter, unless there is no room.
const MARGIN: f64 = 1.06;

/// The levels, the source first, and the camera of each switch.
type Subject = (Vec<DrawableLevel>, Vec<PopCamera>);

#[derive(Default)]
pub(crate) struct TrueSizeView {
    pictures: Derived<Subject, Vec<[PopImage; 2]>>,
}

impl TrueSizeView {
    pub(crate) fn show(&mut self, ui: &mut Ui, document: &Document, scores: &[SwitchScore], navigator: &mut Navigator) {
        let baked = document.baking.measured();
        let Some(selector) = document.selector(baked).filter(|_| !baked.chain.entries.is_empty()) else {
            ui.centered_and_justified(|ui| ui.weak("The levels appear here once they are measured."));
            return;
        };
        let px_per_point = ui.pixels_per_point();
        let area = ui.available_rect_before_wrap();
        let room_px =
            ((area.width() / 2.0 - 16.0).min(area.height() - CAPTION_HEIGHT - 16.0).max(32.0) * px_per_point) as usize;
        let camera = |level: usize| {
            let own = switch_camera(document, (&selector, level), navigator.toward_viewer(document), [room_px; 2]);
            PopCamera { room_px: [((own.diameter_px() * MARGIN) as usize + 4).min(room_px); 2], ..own }
        };
        let (levels, cameras): Subject = (baked.drawn.clone(), (1..baked.drawn.len()).map(camera).collect());
        let (subject, ctx) = ((levels.clone(), cameras.clone()), ui.ctx().clone());
        let work = move |_: &_| {
            let pair = |(camera, level): (&PopCamera, &DrawableLevel)| {
                [&levels[0], level].map(|own| PopImage::new(&ctx, camera.draw(own.subject())))
            };
            cameras.iter().zip(&levels[1..]).map(pair).collect()
        };
        let Some(((levels, cameras), pictures)) = self.pictures.get(subject, &wake(ui.ctx()), || work) else { return };
        let [red, green, blue] = pop::backdrop();
        let backdrop = Color32::from_rgb(red, green, blue);
        // The smallest first, since those are the ones that mislead up close.
        let cards = |ui: &mut Ui| {
            for (level, pair) in (1..levels.len()).zip(pictures).rev() {
                let side = pair[0].frame.size_px[0] as f32 / px_per_point;
                let size = vec2((2.0 * side).max(NARROWEST_CARD), side + CAPTION_HEIGHT);
                let (card, response) = ui.allocate_exact_size(size, Sense::drag());
                navigator.turn(response.drag_delta());
                let (picture, below) = card.split_top_bottom_at_y(card.top() + side);
                ui.painter().rect_filled(picture, 0, backdrop);
                for (image, offset) in pair.iter().zip([-0.5, 0.5]) {
                    // On whole pixels, or the screen would resample the picture.
                    let center = ((picture.center() + Vec2::X * side * offset) * px_per_point).round() / px_per_point;
                    image.paint(&ui.painter_at(picture), center, px_per_point.recip());
                }
                let triangles = levels[level].level.as_ref().map_or(0, |own| own.counts.triangles);
                caption(ui, below, (level, triangles), &cameras[level - 1], scores.get(level - 1).copied());
            }
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing = Vec2::splat(8.0);
            let rows = Layout::left_to_right(Align::Min).with_main_wrap(true);
            eframe::egui::Frame::new().inner_margin(8.0).show(ui, |ui| ui.with_layout(rows, cards));
        });
    }
}

fn caption(
    ui: &mut Ui,
    rect: Rect,
    (level, triangles): (usize, usize),
    camera: &PopCamera,
    score: Option<SwitchScore>,
) {
    let builder = eframe::egui::UiBuilder::new().id_salt(level).max_rect(rect.shrink2(vec2(0.0, 3.0)));
    let mut ui = ui.new_child(builder.layout(Layout::top_down(Align::Min)));
    ui.spacing_mut().item_spacing = vec2(6.0, 1.0);
    ui.spacing_mut().interact_size.y = 16.0;
    ui.horizontal(|ui| (level_chip(ui, level), ui.label(counted(triangles, "triangle", "triangles"))));
    let is_cropped = camera.diameter_px() > camera.room_px[0] as f64;
    let size = format!(
        "{} across{}",
        pixels(camera.diameter_px()),
        if is_cropped { ", of which this is the middle" } else { "" }
    );
    ui.add(Label::new(eframe::egui::RichText::new(size).small()).truncate());
    if let Some(score) = score {
        ui.label(verdict(&ui, score).small()).on_hover_text(VERDICT_HELP);
    }
}
