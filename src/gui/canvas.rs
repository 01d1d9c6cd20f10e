//! Puts 3D views into the interface.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use eframe::egui;
use eframe::egui::{Align, Id, Layout, PaintCallback, Rect, Ui, UiBuilder};
use eframe::egui_glow::CallbackFn;
use eframe::epaint::ViewportInPixels;

use super::theme::colors;
use crate::render::{Renderer, ScreenRect, View};

/// The renderer, or the error that stopped it.
type Slot = Mutex<Result<Renderer, Option<String>>>;

pub(crate) struct Canvas {
    renderer: Arc<Slot>,
    is_software: bool,
    /// The views that were painted in this frame.
    painted: RefCell<Vec<View>>,
    /// Part of every view's id, so that raising it discards all cached pictures.
    generation: u64,
}

impl Canvas {
    /// With no GL, as in tests, views stay blank and all else works.
    pub(crate) fn new(gl: Option<&Arc<eframe::glow::Context>>) -> Result<Self, three_d::CoreError> {
        let renderer = gl.map(|gl| Renderer::new(gl.clone())).transpose()?;
        let is_software = renderer.as_ref().is_some_and(Renderer::is_software);
        Ok(Self {
            renderer: Arc::new(Mutex::new(renderer.ok_or(None))),
            is_software,
            painted: RefCell::default(),
            generation: 0,
        })
    }

    /// Antialiasing is turned off during motion on a software renderer, where it would cost frames.
    pub(crate) fn antialias(&self, ui: &Ui, is_moving: bool) -> bool {
        !self.is_software || !(is_moving || ui.ctx().dragged_id().is_some())
    }

    pub(crate) fn paint(&self, ui: &Ui, id: Id, rect: Rect, view: View) {
        self.painted.borrow_mut().push(view.clone());
        let slot = self.renderer.clone();
        let ctx = ui.ctx().clone();
        let id = id.with(self.generation);
        let callback = CallbackFn::new(move |info, _| {
            let pixels = |of: ViewportInPixels| three_d::Viewport {
                x: of.left_px,
                y: of.from_bottom_px,
                width: of.width_px as u32,
                height: of.height_px as u32,
            };
            let place = ScreenRect {
                area: pixels(info.viewport_in_pixels()),
                clip: pixels(info.clip_rect_in_pixels()).into(),
                screen_px: info.screen_size_px,
            };
            let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
            match slot.as_mut().map(|renderer| renderer.paint(id.value(), &view, place)) {
                Ok(Ok(true)) | Err(_) => return,
                Ok(Ok(false)) => {}
                Ok(Err(error)) => *slot = Err(Some(error.to_string())),
            }
            ctx.request_repaint();
        });
        ui.painter().add(PaintCallback { rect, callback: Arc::new(callback) });
    }

    /// Discards the cached pictures, or the last asset's would be shown while the next one's are drawn.
    pub(crate) fn forget_pictures(&mut self) {
        self.generation += 1;
    }

    pub(crate) fn begin_frame(&mut self) {
        self.painted.get_mut().clear();
    }

    pub(crate) fn painted(&self) -> Vec<View> {
        self.painted.borrow().clone()
    }

    /// The error that stopped drawing. It is returned only once.
    pub(crate) fn take_failure(&self) -> Option<String> {
        self.renderer.lock().unwrap_or_else(PoisonError::into_inner).as_mut().err()?.take()
    }

    /// Frees what is on the GPU, while its context still exists.
    pub(crate) fn release(&self) {
        *self.renderer.lock().unwrap_or_else(PoisonError::into_inner) = Err(None);
    }
}

/// A card of text in a top corner of a view.
pub(crate) fn overlay(ui: &mut Ui, rect: Rect, side: Align, contents: impl FnOnce(&mut Ui)) {
    let layout = if side == Align::Min { Layout::left_to_right(Align::Min) } else { Layout::right_to_left(Align::Min) };
    let mut corner = ui.new_child(UiBuilder::new().max_rect(rect.shrink(8.0)).layout(layout));
    corner.shrink_clip_rect(rect);
    colors(ui).card().show(&mut corner, contents);
}

pub(crate) fn to_dvec2(vector: egui::Vec2) -> glam::DVec2 {
    glam::DVec2::new(vector.x.into(), vector.y.into())
}

pub(crate) fn wake(ctx: &egui::Context) -> lodscope_base::jobs::Wake {
    let ctx = ctx.clone();
    Arc::new(move || ctx.request_repaint())
}
