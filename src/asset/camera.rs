//! The cameras that an asset brings with it.

use super::Passthrough;

#[derive(Debug, Clone, PartialEq)]
pub struct Camera {
    pub name: Option<String>,
    pub projection: Projection,
    pub passthrough: Passthrough,
    pub projection_passthrough: Passthrough,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// With no `aspect_ratio` the viewport's is used, and with no `far` the far plane is at infinity.
    Perspective {
        fov_y_rad: f64,
        aspect_ratio: Option<f64>,
        near: f64,
        far: Option<f64>,
    },
    Orthographic {
        half_width: f64,
        half_height: f64,
        near: f64,
        far: f64,
    },
}
