//! When levels are switched, on the main screen and on each profile.

use lodscope_base::error::{Invalid, require_range};
use lodscope_base::human::{finely_rounded, rounded};
use lodscope_base::json::UnknownKeys;
use lodscope_measure::select::{ErrorProjection, Lens, Selector, Switch, Threshold, Tolerance};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DISTANCE, FADE_S, HYSTERESIS, LOD_BIAS, Profile, SCREEN_COVERAGE, Target};

/// The shares of the screen's height below which the levels of an Auto chain are good.
const AUTO_SHARES: [f64; 4] = [0.5, 0.25, 0.12, 0.05];

/// What decides where a level takes over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SelectionMode {
    /// The level's measured error, compared with `pixel_error`.
    #[default]
    Error,
    /// The level's entry in `screen_coverages`.
    Coverage,
    /// The level's entry in `distances`.
    Distance,
}

/// When levels are switched. Changing these needs no new bake, unless it brings a level inside the bounding sphere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SelectionSettings {
    /// The largest error that may be seen, in pixels.
    pub pixel_error: f64,
    /// How much farther than needed a level takes over, as a fraction, so that it does not flicker back.
    pub hysteresis: f64,
    /// How long a level takes to dither into the next, in seconds. 0 is a hard cut.
    #[serde(skip_serializing_if = "is_zero")]
    pub fade_s: f64,
    pub fov_y_deg: f64,
    /// Width and height, in pixels.
    pub resolution: [u32; 2],
    /// Multiplies every switch distance. A platform's build uses that platform's bias.
    #[serde(skip_serializing_if = "is_one")]
    pub lod_bias: f64,
    pub mode: SelectionMode,
    /// For each entry of `bake.levels`, the share of the screen's height below which it is shown. A level past the end of the list goes by its error.
    pub screen_coverages: Vec<f64>,
    /// For each entry of `bake.levels`, the distance from which its level is shown, in the source's units. A level past
    /// the end of the list goes by its error.
    pub distances: Vec<f64>,
    /// The switches that were moved by hand while `mode` is `error`, one for each entry of `bake.levels`. The level takes over where one pixel covers this length, in the source's units. With null, its error decides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved_switches: Vec<Option<f64>>,
    /// Below this share of the screen's height, nothing is drawn.
    pub cull_coverage: Option<f64>,
    /// The first entry of `bake.levels` stands in for the source, which is then never shown or exported.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replace_source: bool,
    /// Extra platforms for this asset alone. Each has only screen settings.
    pub profiles: Vec<Profile>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

pub(super) fn is_one(value: &f64) -> bool {
    *value == 1.0
}

fn is_zero(value: &f64) -> bool {
    *value == 0.0
}

impl Default for SelectionSettings {
    fn default() -> Self {
        Self {
            pixel_error: 2.0,
            hysteresis: 0.15,
            fade_s: 0.0,
            fov_y_deg: 60.0,
            resolution: [1920, 1080],
            lod_bias: 1.0,
            mode: SelectionMode::Error,
            screen_coverages: Vec::new(),
            distances: Vec::new(),
            moved_switches: Vec::new(),
            cull_coverage: None,
            replace_source: false,
            profiles: Vec::new(),
            unknown: UnknownKeys::new(),
        }
    }
}

impl SelectionSettings {
    fn lens(&self) -> Lens {
        Lens { fov_y_rad: self.fov_y_deg.to_radians(), height_px: self.resolution[1].into() }
    }

    pub fn projection(&self) -> ErrorProjection {
        ErrorProjection { lens: self.lens(), error_px: self.pixel_error }
    }

    /// The share of the screen's height below which an error is within the tolerance.
    pub fn coverage_at(&self, error: f64, radius: f64) -> f64 {
        self.selector([error], radius).switches()[1].screen_coverage
    }

    /// The error that reaches the tolerance where the asset spans this share of the screen's height.
    pub fn error_at(&self, coverage: f64, radius: f64) -> f64 {
        let lens = self.lens();
        // Through a very wide lens, even a camera that touches the asset may see it smaller than that.
        let gap = (lens.coverage(radius, 1.0) / coverage - radius).max(radius * coverage.recip() / 50.0);
        finely_rounded(gap * self.pixel_error / lens.px_per_unit())
    }

    /// The error that reaches the default tolerance on the default screen, with the bounding diameter at a size.
    pub fn error_at_size(size_px: f64, radius: f64) -> f64 {
        let screen = Self::default();
        screen.error_at(size_px / screen.lens().height_px, radius)
    }

    /// The reverse of [`Self::error_at_size`].
    pub fn size_at_error(error: f64, radius: f64) -> f64 {
        let screen = Self::default();
        screen.coverage_at(error, radius) * screen.lens().height_px
    }

    pub fn auto_targets(&self, radius: f64) -> Vec<Target> {
        AUTO_SHARES.map(|share| Target::Error(self.error_at(share, radius))).into()
    }

    /// A selector that goes by error alone. `errors` has one entry for each level after the source.
    pub fn selector(&self, errors: impl IntoIterator<Item = f64>, radius: f64) -> Selector {
        Selector::new(
            errors,
            radius,
            self.lens(),
            Tolerance { error_px: self.pixel_error, hysteresis: self.hysteresis },
        )
    }

    /// The main screen as a profile. The bias is left out, since a profile's bias multiplies it.
    pub fn screen(&self) -> Profile {
        let Self { resolution, fov_y_deg, pixel_error, .. } = *self;
        Profile { resolution, fov_y_deg, pixel_error, ..Profile::default() }
    }

    /// The full selection rule, on a profile or on the main screen. `levels` has the index in `bake.levels` and the
    /// error of each level after the source. A level with no index is a platform's first level, and stands in for the
    /// source.
    pub fn selector_on(&self, profile: Option<&Profile>, levels: &[(Option<usize>, f64)], radius: f64) -> Selector {
        let screen = match profile {
            Some(&Profile { resolution, fov_y_deg, pixel_error, .. }) => {
                &Self { resolution, fov_y_deg, pixel_error, hysteresis: self.hysteresis, ..Self::default() }
            }
            None => self,
        };
        let level = |(place, &(request, error)): (usize, &(Option<usize>, f64))| {
            let Some(request) = request.filter(|&request| place > 0 || !self.stands_in(request)) else {
                return (0.0, Some(Threshold::Distance(0.0)));
            };
            (error, self.threshold(request))
        };
        let (errors, thresholds): (Vec<_>, Vec<_>) = levels.iter().enumerate().map(level).unzip();
        let cull = self.cull_coverage.map(Threshold::Coverage);
        let bias = self.lod_bias * profile.map_or(1.0, |profile| profile.lod_bias);
        screen.selector(errors, radius).adjusted(thresholds, cull, bias)
    }

    /// Where an entry of `bake.levels` takes over, if that was set by hand.
    pub fn threshold(&self, request: usize) -> Option<Threshold> {
        match self.mode {
            SelectionMode::Error => self.moved_switches.get(request).copied().flatten().map(Threshold::PixelSize),
            SelectionMode::Coverage => self.screen_coverages.get(request).copied().map(Threshold::Coverage),
            SelectionMode::Distance => self.distances.get(request).copied().map(Threshold::Distance),
        }
    }

    /// Whether an entry's switch was moved by hand, while the others go by their errors.
    pub fn is_moved(&self, request: usize) -> bool {
        self.mode == SelectionMode::Error && self.threshold(request).is_some()
    }

    fn stands_in(&self, request: usize) -> bool {
        self.replace_source && request == 0
    }

    /// Whether a threshold that was set by hand shows an entry of `bake.levels` from inside the bounding sphere.
    pub(crate) fn shows_from_inside(&self, request: usize, radius: f64) -> bool {
        let mut screens = self.profiles.iter().filter(|profile| !profile.orthographic).map(Some).chain([None]);
        (self.threshold(request).is_some() || self.stands_in(request))
            && screens.any(|screen| {
                self.selector_on(screen, &[(Some(request), 0.0)], radius).switches()[1].refine_distance < radius
            })
    }

    /// Sets the threshold of one entry of `bake.levels`: a pixel size, a share or a distance, by the mode.
    /// Where the mode has a list with no gaps, earlier entries get theirs from `switch_of`, so that they stay in place.
    pub fn set_threshold(&mut self, request: usize, value: Option<f64>, switch_of: impl Fn(usize) -> Switch) {
        let (list, of, range): (_, fn(Switch) -> f64, _) = match self.mode {
            SelectionMode::Error => return self.set_moved_switch(request, value),
            SelectionMode::Coverage => (&mut self.screen_coverages, |switch| switch.screen_coverage, SCREEN_COVERAGE),
            SelectionMode::Distance => (&mut self.distances, |switch| switch.refine_distance, DISTANCE),
        };
        list.extend(
            (list.len()..=request).map(|earlier| rounded(of(switch_of(earlier))).clamp(*range.start(), *range.end())),
        );
        list[request] = value.unwrap_or(list[request]);
    }

    /// With no pixel size, the level's error decides again.
    pub fn set_moved_switch(&mut self, request: usize, pixel_size: Option<f64>) {
        let moved = &mut self.moved_switches;
        moved.resize(moved.len().max(request + 1), None);
        moved[request] = pixel_size;
        while moved.pop_if(|last| last.is_none()).is_some() {}
    }

    /// Keeps the thresholds with their entries, when an entry is put into `bake.levels`.
    pub(super) fn insert_threshold(&mut self, request: usize) {
        for list in [&mut self.screen_coverages, &mut self.distances] {
            if let (Some(&before), Some(&after)) = (list.get(request.saturating_sub(1)), list.get(request)) {
                list.insert(request, if request == 0 { after } else { rounded((before * after).sqrt()) });
            }
        }
        if request < self.moved_switches.len() {
            self.moved_switches.insert(request, None);
        }
    }

    /// Keeps the thresholds with their entries, when an entry is taken out of `bake.levels`.
    pub(super) fn remove_threshold(&mut self, request: usize) {
        for list in [&mut self.screen_coverages, &mut self.distances] {
            list.drain(request.min(list.len())..(request + 1).min(list.len()));
        }
        self.set_moved_switch(request, None);
        if request < self.moved_switches.len() {
            self.moved_switches.remove(request);
        }
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        Profile::validate_screen("selection", self.pixel_error, self.fov_y_deg, self.resolution)?;
        require_range("selection.hysteresis", self.hysteresis, HYSTERESIS)?;
        require_range("selection.lod_bias", self.lod_bias, LOD_BIAS)?;
        require_range("selection.fade_s", self.fade_s, FADE_S)?;
        for &share in self.screen_coverages.iter() {
            require_range("one of selection.screen_coverages", share, SCREEN_COVERAGE)?;
        }
        for &pixel_size in self.moved_switches.iter().flatten() {
            require_range("one of selection.moved_switches", pixel_size, DISTANCE)?;
        }
        for &distance in self.distances.iter() {
            require_range("one of selection.distances", distance, DISTANCE)?;
        }
        if let Some(share) = self.cull_coverage {
            require_range("selection.cull_coverage", share, *SCREEN_COVERAGE.start()..=1.0)?;
        }
        Profile::validate_all("selection.profiles", &self.profiles)
    }
}
