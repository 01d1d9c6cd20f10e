//! The main sliders: their ranges, units and help.

use lodscope_bake::settings;
use lodscope_base::quantity::Unit;

use crate::widgets::Setting;

pub(super) const FEATURE_ANGLE: Setting = Setting {
    name: "Feature angle",
    help: "Edges sharper than this are creases, and are among the last to go. Lower keeps softer edges crisp, and \
           leaves fewer triangles for smooth surfaces. 180° turns it off.",
    span: 5.0..=180.0,
    limits: settings::FEATURE_ANGLE_DEG,
    logarithmic: false,
    unit: Unit::Degrees,
};

pub(super) const SEAM_PENALTY: Setting = Setting {
    name: "Seam penalty",
    help: "How much more it costs to move a UV seam or a material border than open surface. Higher keeps textures in \
           place along seams, and leaves fewer triangles for the shape. No value tears a seam.",
    span: 1.0..=10_000.0,
    limits: 1.0..=*settings::SEAM_PENALTY.end(),
    logarithmic: true,
    unit: Unit::Factor,
};

pub(crate) const PIXEL_ERROR: Setting = Setting {
    name: "Pixel error",
    help: "The largest error that may be seen, at the centre of the screen. Higher switches sooner and draws fewer \
           triangles, and pops more.",
    span: 0.25..=32.0,
    limits: settings::PIXEL_ERROR,
    logarithmic: true,
    unit: Unit::Pixels,
};

pub(crate) const HYSTERESIS: Setting = Setting {
    name: "Hysteresis",
    help: "How much farther than needed an object must go before it coarsens. Wider stops flicker at a boundary, and \
           keeps finer levels longer. It never lets the error pass the tolerance.",
    span: 0.0..=0.5,
    limits: settings::HYSTERESIS,
    logarithmic: false,
    unit: Unit::Percent,
};

pub(crate) const FADE: Setting = Setting {
    name: "Cross-fade",
    help: "How long a level takes to dither into the next in the engine. Both are drawn meanwhile. 0 is a hard cut.",
    span: 0.0..=1.0,
    limits: settings::FADE_S,
    logarithmic: false,
    unit: Unit::Seconds,
};

pub(super) const HEIGHT: Setting = Setting {
    name: "Real height",
    help: "How tall the thing really is. It sets the unit scale for every label, and changes no level file.",
    span: 0.01..=100.0,
    limits: 1e-4..=1e6,
    logarithmic: true,
    unit: Unit::Metres,
};
