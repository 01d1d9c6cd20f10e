//! Camera paths. A frame's camera depends on its number alone, and never on how fast anything is drawn.

use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_bake::settings::FOV_Y_DEG;
use lodscope_base::error::{Invalid, ensure, require_range};
use lodscope_base::geometry::camera::ViewCamera;
use lodscope_base::json::UnknownKeys;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An hour at 60 frames a second.
const MAX_FRAMES: usize = 216_001;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CameraPath {
    pub name: String,
    pub fps: f64,
    /// Joins the keys by a curve through them, and not by straight lines.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub spline: bool,
    pub keys: Vec<Key>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Default for CameraPath {
    fn default() -> Self {
        Self { name: "path".to_owned(), fps: 60.0, spline: false, keys: Vec::new(), unknown: UnknownKeys::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    /// The time in seconds. Two keys with the same time make a cut.
    pub time: f64,
    pub position: [f64; 3],
    pub look_at: [f64; 3],
    /// The vertical field of view at this key. If absent, the screen's is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fov_y_deg: Option<f64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl Key {
    /// A key rounded to 0.1 mm and 0.1 ms, so that the file holds short numbers.
    pub fn new(time: f64, position: DVec3, look_at: DVec3) -> Self {
        let short = |value: f64| (value * 1e4).round() / 1e4;
        Self {
            time: short(time),
            position: position.map(short).into(),
            look_at: look_at.map(short).into(),
            fov_y_deg: None,
            unknown: UnknownKeys::new(),
        }
    }
}

/// One frame's camera.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FrameCamera {
    pub camera: ViewCamera,
    /// The distance to the point that is looked at. An orthographic view spans what the lens does at that distance.
    pub focus_distance: f64,
}

impl FrameCamera {
    pub fn view_height(&self) -> f64 {
        2.0 * self.focus_distance * (self.camera.fov_y_rad / 2.0).tan()
    }
}

impl CameraPath {
    pub fn frames(&self) -> usize {
        let duration_s = self.keys.last().zip(self.keys.first()).map_or(0.0, |(last, first)| last.time - first.time);
        ((duration_s * self.fps + 1e-6) as usize).saturating_add(1)
    }

    pub fn time_s(&self, frame: usize) -> f64 {
        self.keys[0].time + frame as f64 / self.fps
    }

    /// The last key at or before a frame.
    fn key_at(&self, frame: usize) -> usize {
        self.keys.partition_point(|key| key.time <= self.time_s(frame) + 1e-9).max(1) - 1
    }

    /// Whether there is a cut between the frame before and this one.
    pub(crate) fn is_cut(&self, frame: usize) -> bool {
        frame > 0
            && self.keys[self.key_at(frame - 1)..=self.key_at(frame)]
                .windows(2)
                .any(|pair| pair[0].time == pair[1].time)
    }

    /// The camera in a frame. `fov_y_deg` applies to the keys that set none.
    pub fn frame_camera(&self, frame: usize, fov_y_deg: f64) -> FrameCamera {
        let index = self.key_at(frame);
        let from = &self.keys[index];
        let to = self.keys.get(index + 1).unwrap_or(&self.keys[index]);
        let span_s = to.time - from.time;
        let t = if span_s > 0.0 { ((self.time_s(frame) - from.time) / span_s).clamp(0.0, 1.0) } else { 0.0 };
        // The neighbouring keys, for Catmull-Rom tangents. A tangent never reaches across a cut.
        let before =
            index.checked_sub(1).map(|index| &self.keys[index]).filter(|key| key.time < from.time).unwrap_or(from);
        let after = self.keys.get(index + 2).filter(|key| key.time > to.time).unwrap_or(to);
        let between = |of: fn(&Key) -> DVec3| {
            let straight = of(from).lerp(of(to), t);
            let chord = of(to) - of(from);
            let bend = |a: &Key, b: &Key| (of(b) - of(a)) * span_s / (b.time - a.time) - chord;
            if self.spline && span_s > 0.0 {
                straight + (bend(before, to) * (1.0 - t) - bend(from, after) * t) * t * (1.0 - t)
            } else {
                straight
            }
        };
        let eye = between(|key| key.position.into());
        let target = between(|key| key.look_at.into());
        let [first, last] = [from, to].map(|key| key.fov_y_deg.unwrap_or(fov_y_deg));
        FrameCamera {
            camera: ViewCamera::looking_at(eye, target, (first + (last - first) * t).to_radians()),
            focus_distance: eye.distance(target),
        }
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        ensure!(!self.keys.is_empty(), "it has no keys");
        require_range("its fps", self.fps, 0.01..=1000.0)?;
        for (index, key) in self.keys.iter().enumerate() {
            ensure!(
                index == 0 || key.time >= self.keys[index - 1].time,
                "keys[{index}] has time {}, which is before the key before it",
                key.time
            );
            key.position.iter().chain(&key.look_at).try_for_each(|&at| {
                require_range(&format!("a coordinate of keys[{index}]"), at, -FARTHEST..=FARTHEST)
            })?;
            if let Some(fov) = key.fov_y_deg {
                require_range(&format!("keys[{index}].fov_y_deg"), fov, FOV_Y_DEG)?;
            }
        }
        require_range("its number of frames", self.frames(), 1..=MAX_FRAMES)
    }
}

/// Camera moves by which players provoke switches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Maneuver {
    OutAndBack,
    Jitter,
    Orbit,
    Teleport,
    Zoom,
}

impl Maneuver {
    pub const ALL: [Self; 5] = [Self::OutAndBack, Self::Jitter, Self::Orbit, Self::Teleport, Self::Zoom];

    pub fn name(self) -> &'static str {
        ["Out and back", "Jitter", "Orbit", "Teleport", "Zoom"][self as usize]
    }

    /// The maneuver's path around one object. `near` is close to it, `boundary` is one of its switch distances, and
    /// `far` is past its last.
    pub(crate) fn path(self, center: DVec3, [near, boundary, far]: [f64; 3]) -> CameraPath {
        let key = |time: f64, distance: f64, turn: f64| {
            Key::new(time, center + dvec3((turn * TAU).sin(), 0.2, (turn * TAU).cos()).normalize() * distance, center)
        };
        let keys = match self {
            // The pace is even in log distance, so that near switches get as much time as far ones. The camera pauses
            // at the turn, which would otherwise count as flicker.
            Self::OutAndBack => (0..=18)
                .map(|step: i32| {
                    key(step.into(), far * (near / far).powf(f64::from(((step - 9).abs() - 1).max(0)) / 8.0), 0.0)
                })
                .collect(),

            // The swing is narrower than the default hysteresis, like a player's head bob.
            Self::Jitter => (0..=24)
                .map(|step| key(f64::from(step) / 6.0, boundary * if step % 2 == 0 { 0.97 } else { 1.03 }, 0.0))
                .collect(),
            Self::Orbit => {
                (0..=24).map(|step| key(f64::from(step) / 2.0, boundary * 1.5, f64::from(step) / 24.0)).collect()
            }
            Self::Teleport => [near, far, boundary * 1.5, near]
                .into_iter()
                .zip([0.0, 1.5, 3.0, 4.5])
                .flat_map(|(at, time)| [time, time + 1.5].map(|time| key(time, at, 0.0)))
                .collect(),
            Self::Zoom => [(0.0, None), (4.0, Some(10.0)), (5.5, Some(10.0)), (9.5, None)]
                .map(|(time, fov_y_deg)| Key { fov_y_deg, ..key(time, far, 0.0) })
                .into(),
        };
        CameraPath { name: self.name().to_owned(), spline: self == Self::Orbit, keys, ..CameraPath::default() }
    }
}

/// The largest coordinate allowed in a position, in metres.
pub(super) const FARTHEST: f64 = 1e12;
