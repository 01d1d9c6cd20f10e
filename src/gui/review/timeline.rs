//! Where the camera is: in a frame of a path, or in free flight, which can be recorded as a new path.

use eframe::egui::{Response, Slider, Ui, WidgetInfo};
use glam::DVec3;
use lodscope_base::geometry::Aabb;
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_scene::{CameraPath, FrameCamera, Key, Maneuver, Review, Scene};

use super::viewport::CameraMode;
use crate::command::{Command, Request};
use crate::views::{FLIGHT_KEYS, fly};
use crate::widgets::{choice, count_box, slot, toggle};

const RECORDED_KEY_S: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Timeline {
    path: usize,
    /// The current frame. The fraction accumulates elapsed time, and only whole frames are shown.
    frame: f64,
    is_playing: bool,
    flight: Option<ViewCamera>,
    /// While recording: the seconds so far, and the keys.
    recording: Option<(f64, Vec<Key>)>,
}

fn bounds(review: &Review) -> Aabb {
    let instances = &review.setup.instances;
    Aabb::around(instances.iter().step_by(instances.len() / 2000 + 1).map(|instance| instance.center))
}

/// The typical distance between objects.
fn stride(review: &Review) -> f64 {
    let instances = review.setup.instances.len();
    if instances == 0 {
        1.0
    } else {
        (bounds(review).diagonal() / (instances as f64).sqrt()).max(review.setup.radius(0) * 2.0)
    }
}

fn add_path(scene: &mut Scene, mut path: CameraPath) {
    let names = (1..).map(|number| if number == 1 { path.name.clone() } else { format!("{} {number}", path.name) });
    path.name = names.into_iter().find(|name| scene.paths.iter().all(|known| known.name != *name)).unwrap_or_default();
    scene.paths.push(path);
}

impl Timeline {
    /// The current path's index. None if the scene has no paths.
    pub(crate) fn path(&self, review: &Review) -> Option<usize> {
        Some(self.path.min(review.setup.scene.paths.len().checked_sub(1)?))
    }

    pub(crate) fn frame(&self) -> usize {
        self.frame as usize
    }

    pub(crate) fn go_to(&mut self, path: usize, frame: usize) {
        *self = Self { path, frame: frame as f64, ..Self::default() };
    }

    pub(crate) fn toggle(&mut self) {
        if self.recording.is_none() {
            self.is_playing = !self.is_playing;
            self.flight = None;
        }
    }

    /// Clamps the path and the frame to the review, or starts free flight if there is no path. It waits until the
    /// review `is_current`, since a path that has just been added is not in it before.
    pub(crate) fn settle(&mut self, review: &Review, is_current: bool) {
        match self.path(review) {
            Some(path) if is_current => {
                (self.path, self.frame) = (path, self.frame.min((review.setup.scene.paths[path].frames() - 1) as f64))
            }
            None if is_current && self.flight.is_none() => self.flight = Some(self.frame_camera(review, 0).camera),
            _ => {}
        }
    }

    fn frame_camera(&self, review: &Review, screen: usize) -> FrameCamera {
        let fov_y_deg = review.setup.screens[screen].profile.fov_y_deg;
        let stride = stride(review);
        let overview = || {
            let bounds = bounds(review);
            ViewCamera::looking_at(
                bounds.center() + DVec3::new(0.0, stride, bounds.size().z / 2.0 + stride),
                bounds.center(),
                1.0,
            )
        };
        match (self.flight, self.path(review).map(|path| &review.setup.scene.paths[path])) {
            (None, Some(path)) => path.frame_camera(self.frame().min(path.frames() - 1), fov_y_deg),
            (flight, _) => FrameCamera {
                camera: ViewCamera { fov_y_rad: fov_y_deg.to_radians(), ..flight.unwrap_or_else(overview) },
                focus_distance: stride * 4.0,
            },
        }
    }

    pub(crate) fn eye(&self, review: &Review, screen: usize) -> CameraMode {
        match self.path(review).filter(|_| self.flight.is_none()) {
            Some(path) => {
                CameraMode::OnPath { path, frame: self.frame().min(review.setup.scene.paths[path].frames() - 1) }
            }
            None => CameraMode::Free(self.frame_camera(review, screen)),
        }
    }

    /// Advances playback, flight and recording. Returns whether the camera is moving.
    pub(crate) fn steer(&mut self, ui: &Ui, response: &Response, review: &Review, screen: usize) -> bool {
        let passed_s = f64::from(ui.input(|input| input.stable_dt.min(0.25)));
        if response.dragged() && self.flight.is_none() {
            self.flight = Some(self.frame_camera(review, screen).camera);
            self.is_playing = false;
        }
        let is_flying = self.flight.as_mut().is_some_and(|camera| fly(ui, response, camera, stride(review)));
        let FrameCamera { camera, focus_distance } = self.frame_camera(review, screen);
        if let Some((time_s, keys)) = &mut self.recording {
            if keys.last().is_none_or(|last| *time_s >= last.time + RECORDED_KEY_S) {
                keys.push(Key::new(*time_s, camera.eye, camera.eye + camera.forward() * focus_distance));
            }
            *time_s += passed_s;
        }
        if let Some(path) = self.path(review).filter(|_| self.is_playing).map(|path| &review.setup.scene.paths[path]) {
            self.frame = (self.frame + passed_s * path.fps) % path.frames() as f64;
        }
        if self.is_playing || self.recording.is_some() {
            ui.ctx().request_repaint();
        }
        is_flying || self.is_playing
    }

    pub(crate) fn show(
        &mut self,
        ui: &mut Ui,
        review: &Review,
        screen: usize,
        selected: Option<usize>,
        scene: &mut Scene,
        requests: &mut Vec<Request>,
    ) {
        ui.horizontal(|ui| {
            ui.add_enabled_ui(self.recording.is_none(), |ui| {
                ui.menu_button("Paths", |ui| self.menu(ui, review, selected, scene));
                let mut is_flying = self.flight.is_some();
                if ui
                    .add_enabled_ui(self.path(review).is_some(), |ui| toggle(ui, &mut is_flying, "Fly", FLIGHT_KEYS))
                    .inner
                {
                    self.flight = is_flying.then(|| self.frame_camera(review, screen).camera);
                    self.is_playing = false;
                }
            });
            if toggle(
                ui,
                &mut self.recording.is_some(),
                "Record",
                "Fly, and keep the flight as a path. Press again to end it",
            ) {
                self.record(review, screen, scene);
            }
            ui.separator();
            match (&self.recording, self.path(review)) {
                (Some((time_s, _)), _) => _ = ui.weak(format!("{time_s:.1} s. {FLIGHT_KEYS}")),
                (None, Some(path)) => self.scrubber(ui, review, path, requests),
                (None, None) => _ = ui.weak("Add a path, or record one, to replay the scene."),
            }
        });
    }

    fn record(&mut self, review: &Review, screen: usize, scene: &mut Scene) {
        match self.recording.take() {
            Some((_, keys)) if keys.len() > 1 => {
                add_path(scene, CameraPath { name: "Flight".to_owned(), keys, ..CameraPath::default() });
                self.go_to(scene.paths.len() - 1, 0);
            }
            Some(_) => {}
            None => {
                self.flight = Some(self.frame_camera(review, screen).camera);
                self.is_playing = false;
                self.recording = Some(Default::default());
            }
        }
    }

    fn menu(&mut self, ui: &mut Ui, review: &Review, selected: Option<usize>, scene: &mut Scene) {
        let setup = &review.setup;
        let middle = bounds(review).center();
        let central = || {
            (0..setup.instances.len()).min_by(|&a, &b| {
                setup.instances[a].center.distance(middle).total_cmp(&setup.instances[b].center.distance(middle))
            })
        };
        if let Some(instance) = selected.and_then(|object| setup.instance_of(object)).or_else(central) {
            ui.weak(format!("Add one about {}", setup.world.label(setup.instances[instance].object)));
            for maneuver in Maneuver::ALL.into_iter().filter(|maneuver| ui.button(maneuver.name()).clicked()) {
                add_path(scene, setup.maneuver(maneuver, instance));
                self.go_to(scene.paths.len() - 1, 0);
            }
        }
        if self.path < scene.paths.len() {
            ui.separator();
            if ui.button(format!("Remove {}", scene.paths[self.path].name)).clicked() {
                scene.paths.remove(self.path);
            }
        }
    }

    fn scrubber(&mut self, ui: &mut Ui, review: &Review, shown: usize, requests: &mut Vec<Request>) {
        let paths = &review.setup.scene.paths;
        let mut path = shown;
        choice(ui, "Path", "The camera path", &mut path, paths.iter().map(|path| path.name.clone()).enumerate());
        Command::Play.button(ui, self.is_playing, requests);
        let last = paths[shown].frames() - 1;
        let mut frame = self.frame().min(paths[shown].frames() - 1);
        ui.spacing_mut().slider_width = (ui.available_width() - 112.0).max(40.0);
        let slider = ui.add(Slider::new(&mut frame, 0..=last).show_value(false));
        slider.widget_info(|| WidgetInfo::slider(true, frame as f64, "Timeline"));
        let is_typed =
            slot(ui, 50.0, |ui| count_box(ui, "Frame", "", &mut frame, 0..=last).on_hover_text("The frame").changed());
        ui.weak(format!("{:.2} s", paths[shown].time_s(frame)));
        if path != shown || slider.changed() || is_typed {
            self.go_to(path, if path == shown { frame } else { 0 });
        }
    }
}
