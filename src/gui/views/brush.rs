//! Paints protection on the source, through the view of any level.

use eframe::egui::{Pos2, Response, Stroke, Ui};
use lodscope_bake::settings::Protection;
use lodscope_reduce::simplify::Dab;

use super::navigator::ViewRect;
use crate::theme::{colors, marks};

pub(crate) struct Brush {
    pub is_on: bool,
    pub erases: bool,
    /// The brush's radius on the screen, in points.
    pub size: f64,
    /// Where the pointer was, during a stroke.
    last: Option<Pos2>,
}

impl Default for Brush {
    fn default() -> Self {
        Self { is_on: false, erases: false, size: 20.0, last: None }
    }
}

impl Brush {
    pub(crate) fn is_painting(&self) -> bool {
        self.last.is_some()
    }

    /// The protection after this frame's painting, during a stroke. `port` is the view under the pointer.
    pub(crate) fn paint(&mut self, ui: &Ui, response: &Response, port: Option<ViewRect>) -> Option<Protection> {
        let (is_down, is_pressed, modifiers, pointer) = ui.input(|input| {
            (input.pointer.primary_down(), input.pointer.primary_pressed(), input.modifiers, input.pointer.latest_pos())
        });
        let last = self.last;
        if !is_down || !self.is_on {
            self.last = None;
        }
        let (port, pointer) = port.zip(pointer).filter(|_| self.is_on && (response.hovered() || last.is_some()))?;
        let erase = self.erases != modifiers.command;
        let hit = port.hit(pointer);
        let color = if erase { colors(ui).error } else { marks::PROTECTED };
        let stroke = Stroke::new(1.5, color.gamma_multiply(if hit.is_some() { 1.0 } else { 0.35 }));
        ui.painter().with_clip_rect(port.rect).circle_stroke(pointer, self.size as f32, stroke);
        let begins = is_pressed && hit.is_some() && !modifiers.alt && !modifiers.shift;
        let from = last.filter(|last| port.rect.contains(*last)).or((begins || last.is_some()).then_some(pointer))?;
        self.last = is_down.then_some(pointer);

        // Interpolate dabs, since a fast stroke leaves gaps between frames.
        let steps = (from.distance(pointer) * 3.0 / self.size as f32).ceil().clamp(1.0, 200.0);
        let mut protection = port.document.tuning().bake.protect.clone();
        for at in (1..=steps as u8).filter_map(|step| port.hit(from.lerp(pointer, f32::from(step) / steps))) {
            protection.paint(Dab { at: at.into(), radius: port.length(self.size, at), erase });
        }
        if protection.dabs.len() >= lodscope_bake::settings::MAX_DABS {
            let limit = lodscope_base::human::count(lodscope_bake::settings::MAX_DABS);
            let message = format!("The paint has reached its limit of {limit} dabs. Cover some with a larger brush.");
            crate::refusal::refuse(ui.ctx(), message);
        }
        Some(protection)
    }
}
