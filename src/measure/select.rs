//! The selection rule: which level an object shows, and at what distances that changes.
//!
//! Distances run from the eye to the centre of the source's bounding sphere, which every level shares. They are
//! radial, so a camera that turns on the spot switches nothing.

use glam::DVec3;
use lodscope_base::geometry::Aabb;

pub use crate::limits::{Lens, Limits, View};

/// A jump to more than this many times past a switch, as in a camera cut or a scope's zoom, is not faded.
const FARTHEST_FADED: f64 = 2.0;

/// Replaces the infinite coverage of a level that is shown from distance zero, so that a file can hold it.
const COVERAGE_AT_CENTRE: f64 = 1000.0;

/// The selection rule for the pieces of a hierarchy. Distances run to each piece's own bounding box.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ErrorProjection {
    pub lens: Lens,
    pub error_px: f64,
}

impl ErrorProjection {
    /// The least distance from a surface at which its `error` is within the tolerance.
    pub fn clearance(&self, error: f64) -> f64 {
        error * self.lens.px_per_unit() / self.error_px
    }

    pub fn tolerates(&self, error: f64, bounds: Aabb, eye: DVec3) -> bool {
        self.clearance(error).powi(2) <= bounds.distance_squared(eye)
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
    /// The orthographic equivalent of `refine_distance`: the height that the view spans.
    pub view_height: f64,
    /// The same switch for any camera, before any bias.
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tolerance {
    pub error_px: f64,
    /// The width of the band in which the present level is kept, as a fraction of the refine distance.
    pub hysteresis: f64,
}

/// Where a level takes over, when its error does not decide.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Threshold {
    /// The share of the screen's height that the asset spans.
    Coverage(f64),
    Distance(f64),
    /// The length that one pixel covers at the near side of the bounding sphere. Like an error, it follows the screen.
    PixelSize(f64),
}

/// The selection rule for one chain.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    errors: Vec<f64>,
    switches: Vec<Switch>,
    /// Where the asset is no longer drawn.
    cull: Option<Switch>,
    radius: f64,
    lens: Lens,
    tolerance: Tolerance,
}

impl Selector {
    /// `errors` has one entry for each level after the source. An error below an earlier one is raised to match it.
    pub fn new(errors: impl IntoIterator<Item = f64>, radius: f64, lens: Lens, tolerance: Tolerance) -> Self {
        let mut selector =
            Self { errors: vec![0.0], switches: vec![Switch::default()], cull: None, radius, lens, tolerance };
        for error in errors {
            let error = error.max(selector.errors[selector.errors.len() - 1]);
            let distance = radius + ErrorProjection { lens, error_px: tolerance.error_px }.clearance(error);
            selector.errors.push(error);
            let limits = Limits { distance: radius, pixel_size: error / tolerance.error_px, ..Limits::default() };
            selector.switches.push(selector.switch(distance, error * lens.height_px / tolerance.error_px, limits));
        }
        selector
    }

    fn switch(&self, refine_distance: f64, view_height: f64, limits: Limits) -> Switch {
        Switch {
            refine_distance,
            coarsen_distance: refine_distance * (1.0 + self.tolerance.hysteresis),
            screen_coverage: if refine_distance > 0.0 {
                self.lens.coverage(self.radius, refine_distance)
            } else {
                COVERAGE_AT_CENTRE
            },
            view_height,
            limits,
        }
    }

    /// The distance at which a threshold is passed, before any bias.
    pub fn distance_at(&self, threshold: Threshold) -> f64 {
        match threshold {
            Threshold::Coverage(share) => self.lens.coverage(self.radius, 1.0) / share,
            Threshold::Distance(distance) => distance,
            Threshold::PixelSize(pixel_size) => self.radius + pixel_size * self.lens.px_per_unit(),
        }
    }

    fn switch_at(&self, threshold: Threshold) -> Switch {
        let distance = self.distance_at(threshold);
        let view_height = match threshold {
            Threshold::PixelSize(pixel_size) => pixel_size * self.lens.height_px,
            _ => distance * self.lens.height_px / self.lens.px_per_unit(),
        };
        let flat = Limits { orthographic_height: view_height, ..Limits::default() };
        let limits = match threshold {
            Threshold::Coverage(_) => Limits { view_height, ..flat },
            Threshold::Distance(_) => Limits { distance, ..flat },
            Threshold::PixelSize(pixel_size) => Limits { distance: self.radius, pixel_size, ..Limits::default() },
        };
        self.switch(distance, view_height, limits)
    }

    /// Applies thresholds set by hand, one optional for each level after the source, and moves every switch `bias`
    /// times as far. A switch nearer than the previous one is moved out to it.
    pub fn adjusted(
        mut self,
        thresholds: impl IntoIterator<Item = Option<Threshold>>,
        cull: Option<Threshold>,
        bias: f64,
    ) -> Self {
        let mut thresholds = thresholds.into_iter();
        for level in 1..self.switches.len() {
            let switch =
                thresholds.next().flatten().map_or(self.switches[level], |threshold| self.switch_at(threshold));
            let before = self.switches[level - 1];
            self.switches[level] = self.switch(
                (switch.refine_distance * bias).max(before.refine_distance),
                (switch.view_height * bias).max(before.view_height),
                switch.limits.and(before.limits),
            );
        }
        self.cull = cull
            .map(|cull| self.switch_at(cull))
            .map(|cull| self.switch(cull.refine_distance * bias, cull.view_height * bias, cull.limits));
        self
    }

    /// The same rule with every length in another unit.
    pub fn scaled(&self, by: f64) -> Self {
        let mut scaled = Self {
            errors: self.errors.iter().map(|error| error * by).collect(),
            radius: self.radius * by,
            ..self.clone()
        };
        for switch in scaled.switches.iter_mut().chain(&mut scaled.cull) {
            for length in [&mut switch.refine_distance, &mut switch.coarsen_distance, &mut switch.view_height] {
                *length *= by;
            }
            switch.limits = switch.limits.scaled(by);
        }
        scaled
    }

    /// The same errors, with other refine and coarsen distances: a pair for each level, and one for the cull.
    pub fn with_bands(&self, bands: &[[f64; 2]], cull: Option<[f64; 2]>) -> Self {
        let switch = |[refine, coarsen_distance]: [f64; 2]| Switch {
            coarsen_distance,
            ..self.switch_at(Threshold::Distance(refine))
        };
        let switches = [Switch::default()].into_iter().chain(bands[1..].iter().copied().map(switch)).collect();
        Self { switches, cull: cull.map(switch), ..self.clone() }
    }

    /// The range of distances for [`Self::mean_cost`]: from where the asset fills half the screen's height to where it
    /// fills 1.5%.
    pub fn typical_distances(&self) -> [f64; 2] {
        [0.5, 0.015].map(|coverage| self.lens().coverage(self.radius(), 1.0) / coverage)
    }

    /// The mean cost over [`Self::typical_distances`], with each doubling of distance weighted alike. A culled asset
    /// costs nothing.
    pub fn mean_cost(&self, cost_of_level: impl Fn(usize) -> f64) -> f64 {
        self.mean_cost_between(self.typical_distances(), cost_of_level)
    }

    /// The mean cost between any two distances, with each doubling of the distance counted alike.
    pub fn mean_cost_between(&self, [near, far]: [f64; 2], cost_of_level: impl Fn(usize) -> f64) -> f64 {
        let share_before = |switch: Switch| ((switch.refine_distance / near).ln() / (far / near).ln()).clamp(0.0, 1.0);
        let end = self.cull().map_or(1.0, share_before);
        let starts = Vec::from_iter(self.switches().iter().map(|&switch| share_before(switch).min(end)).chain([end]));
        starts.windows(2).enumerate().map(|(level, span)| cost_of_level(level) * (span[1] - span[0])).sum()
    }

    pub fn cull(&self) -> Option<Switch> {
        self.cull
    }

    /// A level's error on screen at the nearest that it is shown.
    pub fn cost_px(&self, level: usize) -> f64 {
        self.error_px(level, self.switches[level].refine_distance)
    }

    /// Whether any distance shows a level.
    pub fn is_ever_selected(&self, level: usize) -> bool {
        let mut ends = self.switches.get(level + 1).into_iter().chain(&self.cull);
        ends.all(|end| end.refine_distance > self.switches[level].refine_distance)
    }

    /// Whether an instance is culled, with the same hysteresis as a switch of level.
    pub fn is_culled(&self, distance: f64, scale: DVec3, was_culled: bool) -> bool {
        let limit = |cull: Switch| if was_culled { cull.refine_distance } else { cull.coarsen_distance };
        self.cull.is_some_and(|cull| distance / scale.abs().max_element() > limit(cull))
    }

    /// The error that selection uses for each level, the source first.
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }

    /// One switch for each level. The source's is all zeros.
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
        clamp_level(previous, finest, coarsest)
    }

    /// The level under an orthographic camera that spans `view_height` units, where distance has no effect.
    pub fn level_orthographic(&self, view_height: f64, scale: DVec3, previous: Option<usize>) -> usize {
        let height = view_height / scale.abs().max_element();
        let coarser = &self.switches[1..];
        let finest = coarser.partition_point(|switch| height > switch.view_height * (1.0 + self.tolerance.hysteresis));
        clamp_level(previous, finest, coarser.partition_point(|switch| height >= switch.view_height))
    }
}

/// A selector's switches and its cull as one list, for many objects at once. The step after the last level is the cull.
///
/// Steps are selected by an object's reach: its distance, or an orthographic view's height, divided by its scale.
#[derive(Debug, Clone, PartialEq)]
pub struct SwitchTable(Vec<[f64; 2]>);

impl SwitchTable {
    pub fn new(selector: &Selector, is_orthographic: bool) -> Self {
        let reach = |switch: &Switch| if is_orthographic { switch.view_height } else { switch.refine_distance };
        let end = selector.cull.as_ref().map_or(f64::INFINITY, reach);
        let reaches = selector
            .switches
            .iter()
            .map(reach)
            .chain([end, f64::INFINITY])
            .map(|start| if start.is_finite() { start.min(end) } else { start });
        Self(reaches.map(|start| [start, start * (1.0 + selector.tolerance.hysteresis)]).collect())
    }

    /// The range of reaches over which an object stays on the step `lod`.
    #[inline]
    pub fn band(&self, lod: usize) -> [f64; 2] {
        [self.0[lod][0], self.0[lod + 1][1]]
    }

    /// Whether a step that an object has just left fades out.
    #[inline]
    pub fn fades(&self, left: usize, reach: f64) -> bool {
        let [near, far] = self.band(left);
        (near / FARTHEST_FADED..=far * FARTHEST_FADED).contains(&reach)
    }

    /// The finest and the coarsest step that an object may be on.
    #[inline]
    pub fn range(&self, reach: f64) -> [usize; 2] {
        self.0[1..].iter().fold([0, 0], |[finest, coarsest], &[refine, coarsen]| {
            [finest + usize::from(reach > coarsen), coarsest + usize::from(reach >= refine)]
        })
    }

    #[inline]
    pub fn lod(&self, reach: f64, previous: Option<usize>) -> usize {
        previous.filter(|&lod| matches!(self.band(lod), [near, far] if near <= reach && reach <= far)).unwrap_or_else(
            || {
                let [finest, coarsest] = self.range(reach);
                clamp_level(previous, finest, coarsest)
            },
        )
    }
}

/// Keeps the previous level if it is in the allowed range. Clamping settles any jump in one step, and copes with equal
/// errors and overlapping bands.
fn clamp_level(previous: Option<usize>, finest: usize, coarsest: usize) -> usize {
    previous.map_or(finest, |previous| previous.clamp(finest, coarsest))
}
