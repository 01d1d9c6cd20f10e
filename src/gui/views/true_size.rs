//! Each level beside the source, both as large as they are on screen where that level takes over.

use eframe::egui::{Align, Color32, Layout, ScrollArea, Sense, Ui, UiBuilder, Vec2, vec2};
use lodscope_bake::settings::Tuning;
use lodscope_base::jobs::Derived;
use lodscope_document::{Document, DrawableLevel};
use lodscope_measure::pop::{self, PopCamera};

use super::navigator::Navigator;
use super::pop_picture::PopImage;
use crate::canvas::wake;
use crate::command::Request;
use crate::figures::{VERDICT_HELP, Verdicts, Wording, switch_camera, verdict};
use crate::widgets::level_chip;

const CAPTION_HEIGHT: f32 = 40.0;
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
    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        document: &Document,
        verdicts: &Verdicts,
        navigator: &mut Navigator,
        requests: &mut Vec<Request>,
    ) {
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
            let at_switch =
                switch_camera(document, (&selector, level), navigator.toward_viewer(document), [room_px; 2]);
            PopCamera { room_px: [((at_switch.diameter_px() * MARGIN) as usize + 4).min(room_px); 2], ..at_switch }
        };
        let (levels, cameras): Subject = (baked.drawn.clone(), (1..baked.drawn.len()).map(camera).collect());
        let (subject, ctx) = ((levels.clone(), cameras.clone()), ui.ctx().clone());
        let work = move |_: &_| {
            let pair = |(camera, level): (&PopCamera, &DrawableLevel)| {
                [&levels[0], level].map(|drawn| PopImage::new(&ctx, camera.draw(drawn.subject())))
            };
            cameras.iter().zip(&levels[1..]).map(pair).collect()
        };
        let Some(((levels, cameras), pictures)) = self.pictures.get(subject, &wake(ui.ctx()), || work) else { return };
        let [red, green, blue] = pop::backdrop();
        let backdrop = Color32::from_rgb(red, green, blue);
        // The coarsest level comes first, since coarse levels are the ones that mislead up close.
        let cards = |ui: &mut Ui| {
            for (level, pair) in (1..levels.len()).zip(pictures).rev() {
                let side = pair[0].frame.size_px[0] as f32 / px_per_point;
                let size = vec2((2.0 * side).max(NARROWEST_CARD), side + CAPTION_HEIGHT);
                let (card, response) = ui.allocate_exact_size(size, Sense::drag());
                navigator.turn(response.drag_delta());
                let (picture, below) = card.split_top_bottom_at_y(card.top() + side);
                ui.painter().rect_filled(picture, 0, backdrop);
                for (image, offset) in pair.iter().zip([-0.5, 0.5]) {
                    // Snap to whole pixels, or the screen would resample the picture.
                    let center = ((picture.center() + Vec2::X * side * offset) * px_per_point).round() / px_per_point;
                    image.paint(&ui.painter_at(picture), center, px_per_point.recip());
                }
                let builder = UiBuilder::new().id_salt(level).max_rect(below.shrink2(vec2(0.0, 3.0)));
                let mut below = ui.new_child(builder.layout(Layout::top_down(Align::Min)));
                let fixed = caption(&mut below, document, verdicts, level, &cameras[level - 1]);
                requests.extend(fixed.map(|fixed| Request::Edit(fixed.into())));
            }
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing = Vec2::splat(8.0);
            let rows = Layout::left_to_right(Align::Min).with_main_wrap(true);
            eframe::egui::Frame::new().inner_margin(8.0).show(ui, |ui| ui.with_layout(rows, cards));
        });
    }
}

/// The table below has the level's figures. Returns the fixed settings if the fix of its switch is clicked.
fn caption(ui: &mut Ui, document: &Document, verdicts: &Verdicts, level: usize, camera: &PopCamera) -> Option<Tuning> {
    ui.spacing_mut().item_spacing = vec2(6.0, 1.0);
    ui.spacing_mut().interact_size.y = 16.0;
    ui.spacing_mut().button_padding.y = 0.0;
    let fixed = ui.horizontal(|ui| {
        level_chip(ui, level);
        if camera.diameter_px() > camera.room_px[0] as f64 {
            ui.small("Its middle");
        }
        verdicts.fixes().button(ui, document, level, Wording::Short)
    });
    if let Some(score) = verdicts.score(level) {
        ui.label(verdict(ui, score).small()).on_hover_text(VERDICT_HELP);
    }
    fixed.inner
}
