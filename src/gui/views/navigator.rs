//! The orbit camera that all levels share. Its space has the asset upright, with its centre at the origin.

use eframe::egui::{PointerButton, Pos2, Rect, Response, Ui, Vec2, vec2};
use glam::{DVec2, DVec3};
use lodscope_base::geometry::Sphere;
use lodscope_base::geometry::camera::{Orbit, ViewCamera};
use lodscope_document::Document;
use lodscope_document::overlay::clear_view;

use crate::canvas::to_dvec2;
use crate::render::GroundGrid;

const TURN_RAD_PER_POINT: f64 = 0.008;
/// The outline is estimated from this many vertices, with room for the view to tilt by `OUTLINE_TILT` radians.
const OUTLINE_POINTS: usize = 500;
const OUTLINE_TILT: f64 = 0.42;
const FLIGHT_S: f64 = 0.45;

pub(crate) struct Navigator {
    orbit: Orbit,
    /// A camera animation: its start, its end, and the share that is done.
    flight: Option<(Orbit, Orbit, f64)>,
    /// The size of the narrowest view, in points. Every view shows the asset at the size that fits this one.
    view_size: Vec2,
}

fn subject(document: &Document) -> Sphere {
    Sphere { center: DVec3::ZERO, radius: document.source.bounds.radius }
}

/// The asset's width and height from any side and a little above, as shares of its bounding diameter.
pub(crate) fn outline(document: &Document) -> Vec2 {
    let (source, upright) = (&document.source, document.tuning().units.upright());
    let points = &source.bvh.surface().points;
    let reach = |point: &DVec3| {
        let offset = upright * (*point - source.bounds.center);
        let across = offset.x.hypot(offset.z);
        DVec2::new(across, offset.y.abs() + OUTLINE_TILT * across)
    };
    // A sample may miss a thin tip, which the box has.
    let size = document.size();
    let by_box = DVec2::new(size.x.max(size.z), size.y) / 2.0;
    let reach = points.iter().step_by(points.len() / OUTLINE_POINTS + 1).map(reach).fold(by_box, DVec2::max)
        / source.bounds.radius;
    vec2(reach.x as f32, reach.y as f32).clamp(Vec2::splat(0.3), Vec2::splat(1.0)) * 1.06
}

/// The orbit fits the bounding sphere to the view's height. This widens or narrows its lens to fit the asset itself.
fn lens_scale(document: &Document, view_size: Vec2) -> f64 {
    let aspect = view_size.x / view_size.y;
    let outline = outline(document);
    outline.y.max(outline.x / aspect.max(0.05)).into()
}

pub(crate) fn to_asset(document: &Document, point: DVec3) -> DVec3 {
    document.tuning().units.upright().inverse() * point + document.source.bounds.center
}

pub(crate) fn to_world(document: &Document, point: DVec3) -> DVec3 {
    document.tuning().units.upright() * (point - document.source.bounds.center)
}

/// The ground grid and shadow under the upright asset.
pub(crate) fn ground(document: &Document) -> GroundGrid {
    let radius = document.source.bounds.radius;
    let size = document.size();
    GroundGrid {
        center: DVec3::NEG_Y * size.y / 2.0,
        step: 10f64.powf((radius / 1.5).log10().floor()),
        reach: radius * 3.5,
        shadow_radius: size.x.max(size.z) * 0.8,
    }
}

/// One picture of the asset on the screen.
#[derive(Clone, Copy)]
pub(crate) struct ViewRect<'a> {
    pub rect: Rect,
    pub camera: ViewCamera,
    pub document: &'a Document,
}

impl ViewRect<'_> {
    /// The screen position of a point in the asset's space.
    pub(crate) fn position(&self, point: DVec3) -> Option<Pos2> {
        let place = self.camera.place(to_world(self.document, point))?;
        Some(self.rect.center() + vec2(place.x as f32, -place.y as f32) * self.rect.height() / 2.0)
    }

    /// The length that `points` screen points span at the position `at`, in the asset's space.
    pub(crate) fn length(&self, points: f64, at: DVec3) -> f64 {
        let depth = (to_world(self.document, at) - self.camera.eye).dot(self.camera.forward());
        points * depth * (self.camera.fov_y_rad / 2.0).tan() * 2.0 / f64::from(self.rect.height())
    }

    /// The point of the source under a screen position, in the asset's space.
    pub(crate) fn hit(&self, position: Pos2) -> Option<DVec3> {
        let place = to_dvec2((position - self.rect.center()) / self.rect.height()) * DVec2::new(2.0, -2.0);
        let asset_from_world = self.document.tuning().units.upright().inverse();
        let source = &self.document.source;
        source.bvh.hit(to_asset(self.document, self.camera.eye), asset_from_world * self.camera.ray(place))
    }
}

impl Navigator {
    pub(crate) fn new(document: &Document) -> Self {
        Self { orbit: Orbit::new(subject(document)), flight: None, view_size: Vec2::splat(1.0) }
    }

    pub(crate) fn orbit(&self) -> Orbit {
        self.orbit
    }

    pub(crate) fn frame(&mut self, document: &Document) {
        self.flight = None;
        self.orbit.frame(subject(document));
    }

    pub(crate) fn fit_to(&mut self, view_size: Vec2) {
        self.view_size = view_size.max(Vec2::splat(1.0));
    }

    pub(crate) fn port<'a>(&self, document: &'a Document, rect: Rect) -> ViewRect<'a> {
        let mut camera = self.orbit.camera();
        camera.fov_y_rad = 2.0 * ((camera.fov_y_rad / 2.0).tan() * lens_scale(document, self.view_size)).atan();
        ViewRect { rect, camera, document }
    }

    /// The direction toward the viewer, in the asset's space.
    pub(crate) fn toward_viewer(&self, document: &Document) -> DVec3 {
        document.tuning().units.upright().inverse() * -self.orbit.camera().forward()
    }

    /// Flies to a good view of an error of this size, at a point in the asset's space.
    pub(crate) fn fly_to(&mut self, document: &Document, point: DVec3, error: f64) {
        let direction =
            document.tuning().units.upright() * clear_view(&document.source.bvh, point, self.toward_viewer(document));
        let radius = document.source.bounds.radius;
        let distance = (error * 40.0).clamp(radius * 0.5, radius * 3.5);
        self.flight = Some((self.orbit, self.orbit.aimed(to_world(document, point), direction, distance), 0.0));
    }

    /// Flies nearer to a point in the asset's space, keeping the view direction.
    pub(crate) fn close_in(&mut self, document: &Document, point: DVec3) {
        let distance = (self.orbit.distance() / 2.5).max(document.source.bounds.radius * 0.05);
        self.flight = Some((
            self.orbit,
            self.orbit.aimed(to_world(document, point), -self.orbit.camera().forward(), distance),
            0.0,
        ));
    }

    pub(crate) fn turn(&mut self, drag: Vec2) {
        self.orbit.turn(to_dvec2(drag) * TURN_RAD_PER_POINT);
    }

    /// Returns whether the camera is on the move. `is_painting` leaves the first button to the brush.
    pub(crate) fn navigate(&mut self, ui: &Ui, response: &Response, document: &Document, is_painting: bool) -> bool {
        let drag = to_dvec2(response.drag_delta());
        let modifiers = ui.input(|input| input.modifiers);
        let mut zoom = 1.0;
        if response.dragged_by(PointerButton::Secondary) && modifiers.alt {
            zoom = ((drag.x + drag.y) * 0.005).exp();
        } else if response.dragged_by(PointerButton::Primary) && !modifiers.shift {
            self.turn(if is_painting { Vec2::ZERO } else { response.drag_delta() });
        } else if response.dragged() {
            self.orbit.pan(drag * lens_scale(document, self.view_size) / f64::from(self.view_size.y));
        }
        if response.contains_pointer() {
            zoom *= ui.input(|input| f64::from((input.smooth_scroll_delta.y * 0.003).exp() * input.zoom_delta()));
        }
        if zoom != 1.0 {
            let radius = document.source.bounds.radius;
            self.orbit.set_distance((self.orbit.distance() / zoom).clamp(radius * 0.01, radius * 1000.0));
        }
        let flight = self.flight.take().filter(|_| !response.dragged() && zoom == 1.0);
        if let Some((from, to, done)) = flight {
            let done = (done + f64::from(ui.input(|input| input.stable_dt)) / FLIGHT_S).min(1.0);
            self.orbit = from.toward(&to, done * done * (3.0 - 2.0 * done));
            self.flight = (done < 1.0).then_some((from, to, done));
        }
        let is_moving = zoom != 1.0 || flight.is_some();
        if is_moving {
            // One more frame at least, to draw the view smooth again once it has stopped.
            ui.ctx().request_repaint();
        }
        is_moving
    }
}
