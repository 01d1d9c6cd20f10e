//! Level switches as a running game needs them: for any camera, and not only the screen that the chain was tuned on.

use serde::Serialize;

/// The parts of a perspective view that decide the size of things on screen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lens {
    pub fov_y_rad: f64,
    pub height_px: f64,
}

impl Lens {
    /// The pixels that one unit covers, one unit away, at the centre of the screen.
    pub fn px_per_unit(&self) -> f64 {
        self.height_px / (2.0 * (self.fov_y_rad / 2.0).tan())
    }

    /// A sphere's diameter as a share of the screen's height.
    pub fn coverage(&self, radius: f64, distance: f64) -> f64 {
        radius / (distance * (self.fov_y_rad / 2.0).tan())
    }
}

/// The thresholds that must all be passed before a level takes over, for an instance at scale 1. A zero is always
/// passed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Limits {
    /// The distance from the eye, through any perspective lens.
    pub distance: f64,
    /// The length that one pixel spans, at the nearest point of the bounding sphere.
    pub pixel_size: f64,
    /// The length that a perspective view's height spans, at the centre of the bounding sphere.
    pub view_height: f64,
    /// The length that an orthographic view's height spans.
    pub orthographic_height: f64,
}

/// How a camera sees one instance. Lengths are divided by the instance's largest scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum View {
    Perspective { lens: Lens, distance: f64 },
    Orthographic { height_px: f64, view_height: f64 },
}

impl Limits {
    /// The limits of a switch that never happens.
    pub const NEVER: Self =
        Self { distance: f64::INFINITY, pixel_size: 0.0, view_height: 0.0, orthographic_height: f64::INFINITY };

    pub fn from_array([distance, pixel_size, view_height, orthographic_height]: [f64; 4]) -> Self {
        Self { distance, pixel_size, view_height, orthographic_height }
    }

    pub fn to_array(self) -> [f64; 4] {
        [self.distance, self.pixel_size, self.view_height, self.orthographic_height]
    }

    pub(crate) fn scaled(self, by: f64) -> Self {
        Self::from_array(self.to_array().map(|length| length * by))
    }

    /// The limits that are passed only where both `self` and `other` are.
    pub(crate) fn and(self, other: Self) -> Self {
        Self::from_array(std::array::from_fn(|index| self.to_array()[index].max(other.to_array()[index])))
    }

    /// How far out a view is, as a multiple of the switch's limit. Under 1, the level is too coarse for the view.
    pub fn margin(&self, view: View, radius: f64) -> f64 {
        match view {
            View::Perspective { lens, distance } => {
                let by_error = if self.pixel_size > 0.0 { radius + self.pixel_size * lens.px_per_unit() } else { 0.0 };
                let by_share = self.view_height * lens.px_per_unit() / lens.height_px;
                distance / self.distance.max(by_error).max(by_share)
            }
            View::Orthographic { height_px, view_height } => {
                view_height / self.orthographic_height.max(self.pixel_size * height_px)
            }
        }
    }
}
