//! The selection rule: which level an object shows, and at what distances that changes.
//!
//! Distances run from the eye to the centre of the source's bounding sphere, which every level shares. They are
//! radial, so a camera that turns on the spot switches nothing.

use glam::DVec3;

/// A perspective view, as far as the size of things on screen goes.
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

/// Where a level and the one before it trade places, for an instance at scale 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Switch {
    /// Nearer than this, the level's error would exceed the tolerance.
    pub refine_distance: f64,
    /// Beyond this, the level replaces the finer one.
    pub coarsen_distance: f64,
    /// The share of the screen's height that the asset covers at `refine_distance`.
    pub screen_coverage: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    pub error_px: f64,
    /// The width of the band in which the present level is kept, as a fraction of the refine distance.
    pub hysteresis: f64,
}

/// The selection rule for one chain.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    errors: Vec<f64>,
    switches: Vec<Switch>,
    radius: f64,
    lens: Lens,
    tolerance: Tolerance,
}

impl Selector {
    /// `errors` has one entry for each level after the source. One that is below an earlier one is raised to it.
    pub fn new(errors: impl IntoIterator<Item = f64>, radius: f64, lens: Lens, tolerance: Tolerance) -> Self {
        let mut rising = vec![0.0];
        let mut switches = vec![Switch::default()];
        for error in errors {
            let error = error.max(rising[rising.len() - 1]);
            let refine_distance = radius + error * lens.px_per_unit() / tolerance.error_px;
            rising.push(error);
            switches.push(Switch {
                refine_distance,
                coarsen_distance: refine_distance * (1.0 + tolerance.hysteresis),
                screen_coverage: lens.coverage(radius, refine_distance),
            });
        }
        Self { errors: rising, switches, radius, lens, tolerance }
    }

    /// The error that selection uses for each level, the source first.
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }

    /// One for each level. The source's is all zeros.
    pub fn switches(&self) -> &[Switch] {
        &self.switches
    }

    pub fn radius(&self) -> f64 {
        self.radius
    }

    pub fn lens(&self) -> Lens {
        self.lens
    }

    pub fn tolerance(&self) -> Tolerance {
        self.tolerance
    }

    /// A level's error on screen, at scale 1. Infinite inside the bounding sphere, unless the level has none.
    pub fn error_px(&self, level: usize, distance: f64) -> f64 {
        let error = self.errors[level];
        if error == 0.0 { 0.0 } else { error * self.lens.px_per_unit() / (distance - self.radius).max(0.0) }
    }

    /// The level for an instance that showed `previous` in the last frame.
    pub fn level(&self, distance: f64, scale: DVec3, previous: Option<usize>) -> usize {
        let distance = distance / scale.abs().max_element();
        let coarser = &self.switches[1..];
        let finest = coarser.partition_point(|switch| distance > switch.coarsen_distance);
        let coarsest = coarser.partition_point(|switch| distance >= switch.refine_distance);
        settle(previous, finest, coarsest)
    }

    /// The level under an orthographic camera that spans `view_height` units, where distance has no effect.
    pub fn level_orthographic(&self, view_height: f64, scale: DVec3, previous: Option<usize>) -> usize {
        let allowed = self.tolerance.error_px * view_height / (self.lens.height_px * scale.abs().max_element());
        let coarser = &self.errors[1..];
        let finest = coarser.partition_point(|error| error * (1.0 + self.tolerance.hysteresis) < allowed);
        settle(previous, finest, coarser.partition_point(|&error| error <= allowed))
    }
}

/// Clamping settles any jump in one step, and copes with equal errors and overlapping bands.
fn settle(previous: Option<usize>, finest: usize, coarsest: usize) -> usize {
    previous.map_or(finest, |previous| previous.clamp(finest, coarsest))
}
