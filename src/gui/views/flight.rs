//! A fly camera with WASD controls.

use eframe::egui::{Key, PointerButton, Response, Ui};
use glam::DVec3;
use lodscope_base::geometry::camera::ViewCamera;

use crate::canvas::to_dvec2;

pub(crate) const FLIGHT_KEYS: &str = "Drag to look · W A S D to fly · Q E down and up · Shift faster";
const TURN_RAD_PER_POINT: f64 = 0.004;
const STRIDES_PER_SECOND: f64 = 3.0;

/// `stride` is about the distance between objects. Returns whether the camera is on the move.
pub(crate) fn fly(ui: &Ui, response: &Response, camera: &mut ViewCamera, stride: f64) -> bool {
    let drag = to_dvec2(response.drag_delta());
    let mut travel = DVec3::ZERO;
    if response.dragged_by(PointerButton::Middle) {
        travel += (camera.up() * drag.y - camera.right() * drag.x) * 0.02;
    } else {
        camera.turn(drag * TURN_RAD_PER_POINT);
    }
    let ahead = DVec3::Y.cross(camera.right());
    let is_typing = ui.ctx().text_edit_focused();
    ui.input(|input| {
        let axis = |more, less| f64::from(i8::from(input.key_down(more)) - i8::from(input.key_down(less)));
        if !is_typing && !input.modifiers.command {
            let heading =
                ahead * axis(Key::W, Key::S) + camera.right() * axis(Key::D, Key::A) + DVec3::Y * axis(Key::E, Key::Q);
            travel += heading
                * STRIDES_PER_SECOND
                * f64::from(input.stable_dt.min(0.25))
                * if input.modifiers.shift { 4.0 } else { 1.0 };
        }
        if response.contains_pointer() {
            travel += camera.forward() * f64::from(input.smooth_scroll_delta.y) * 0.01;
        }
    });
    camera.eye += travel * stride;
    if travel != DVec3::ZERO {
        ui.ctx().request_repaint();
    }
    travel != DVec3::ZERO
}
