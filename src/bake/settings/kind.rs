//! The kinds of level: how each is made, and how much it keeps.

use std::fmt;
use std::path::PathBuf;

use lodscope_base::{files, human};
use lodscope_reduce::billboard::{BillboardOptions, ImpostorOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ranges::SCREEN_PX;

/// How much a level keeps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// A share of the source's triangles.
    Ratio(f64),
    Triangles(usize),
    /// As few triangles as stay within this error.
    Error(f64),
    /// As cheap as looks right with the bounding diameter at about this many pixels. The level is left out if it is not
    /// worth having.
    Screen(u32),
    /// The level of this number, from 1, in the plan for the asset. It is left out if the plan has fewer.
    Planned(usize),
}

impl Target {
    /// The nearest size on screen that an entry can ask for.
    pub fn screen(size_px: f64) -> Self {
        Self::Screen((size_px.round() as u32).clamp(*SCREEN_PX.start(), *SCREEN_PX.end()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ratio(ratio) => f.write_str(&human::percent(ratio)),
            Self::Triangles(count) => f.write_str(&human::counted(count, "triangle", "triangles")),
            Self::Error(error) => write!(f, "error {}", human::number(error)),
            Self::Screen(size_px) => write!(f, "{size_px} px"),
            Self::Planned(number) => write!(f, "the plan's number {number}"),
        }
    }
}

/// How a level that has a target is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Technique {
    /// `reduce`, or for a static asset whichever of the others costs least for the same look
    Auto,
    /// Fewer triangles, with the source's own materials
    Reduce,
    /// Fewer triangles, with a new atlas and one baked material
    Rebake,
    /// A remeshed outer shell, with a new atlas and one baked material
    Proxy,
    /// Leaves and thin parts baked onto planes, and the rest as in `rebake`
    Cards,
}

impl Technique {
    pub const ALL: [Self; 5] = [Self::Auto, Self::Reduce, Self::Rebake, Self::Proxy, Self::Cards];

    pub fn name(self) -> &'static str {
        ["Auto", "Reduce", "Rebake", "Proxy", "Cards"][self as usize]
    }

    pub(crate) fn always_bakes_materials(self) -> bool {
        matches!(self, Self::Rebake | Self::Proxy | Self::Cards)
    }
}

/// Where a level comes from.
#[derive(Debug, Clone, PartialEq)]
pub enum LevelKind {
    /// Made from the source by a [`Technique`], down to a [`Target`].
    Baked,
    Rebuild(Rebuild),
    /// An artist's own file.
    File(PathBuf),
    /// One of the artist's levels inside the source file, counted from 1.
    InSource(usize),
}

/// A technique that makes a new asset, with its own meshes, materials and images. The asset does not animate, and no
/// level can follow it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rebuild {
    Billboard(BillboardOptions),
    Impostor(ImpostorOptions),
}

impl Rebuild {
    pub fn origin(self) -> Origin {
        match self {
            Self::Billboard(_) => Origin::Billboard,
            Self::Impostor(_) => Origin::Impostor,
        }
    }

    /// Shrinks the technique's images until its textures are no wider than `most_px`.
    pub(crate) fn within(self, most_px: u32) -> Self {
        match self {
            Self::Billboard(options) => Self::Billboard(BillboardOptions {
                size_px: options.size_px.min(most_px / BillboardOptions::ACROSS),
                ..options
            }),
            Self::Impostor(options) => {
                Self::Impostor(ImpostorOptions { size_px: options.size_px.min(most_px / options.frames), ..options })
            }
        }
    }

    /// The technique's name and options.
    pub fn describe(self) -> String {
        match self {
            Self::Billboard(options) => options.to_string(),
            Self::Impostor(options) => options.to_string(),
        }
    }
}

/// A level's technique, as a manifest records it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Reduced, with the source's materials.
    #[serde(rename = "baked")]
    Reduced,
    /// Reduced, with the flat-coloured materials merged into one that has a swatch for each.
    Palette,
    /// Reduced, with an atlas and a material of its own.
    Rebaked,
    /// Remeshed, with an atlas and a material of its own.
    Proxy,
    /// Planes with leaves baked onto them, and a rebaked mesh of the rest.
    Cards,
    /// Crossed billboards, with textures of their own.
    Billboard,
    /// Views from all round on one quad, which needs a shader of its own.
    Impostor,
    /// An artist's level from inside the source, written to a file of its own.
    Extracted,
    /// From an artist's own file, which lodscope never writes to.
    HandMade,
}

impl Origin {
    /// The technique that gives this origin. None for a level that has no target.
    pub fn technique(self) -> Option<Technique> {
        match self {
            Self::Reduced | Self::Palette => Some(Technique::Reduce),
            Self::Rebaked => Some(Technique::Rebake),
            Self::Proxy => Some(Technique::Proxy),
            Self::Cards => Some(Technique::Cards),
            Self::Billboard | Self::Impostor | Self::Extracted | Self::HandMade => None,
        }
    }

    /// Whether the source's materials have been baked onto the level.
    pub fn is_rebaked(self) -> bool {
        self.technique().is_some_and(Technique::always_bakes_materials)
    }

    /// Whether the level is made of images of the source: billboards or an impostor.
    pub fn is_picture(self) -> bool {
        matches!(self, Self::Billboard | Self::Impostor)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reduced => "Reduced",
            Self::Palette => "Palette",
            Self::Rebaked => "Rebaked",
            Self::Proxy => "Proxy",
            Self::Cards => "Cards",
            Self::Billboard => "Billboards",
            Self::Impostor => "Impostor",
            Self::Extracted | Self::HandMade => "Artist's",
        }
    }
}

impl LevelKind {
    /// Whether an artist made the level. Such a level is used unchanged.
    pub fn is_artists(&self) -> bool {
        matches!(self, Self::File(_) | Self::InSource(_))
    }

    pub fn ends_chain(&self) -> bool {
        matches!(self, Self::Rebuild(_))
    }
}

impl fmt::Display for LevelKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Baked => f.write_str("a baked level"),
            Self::Rebuild(Rebuild::Billboard(_)) => f.write_str("billboards"),
            Self::Rebuild(Rebuild::Impostor(_)) => f.write_str("an impostor"),
            Self::File(path) => f.write_str(&files::name(path)),
            Self::InSource(number) => write!(f, "the source's LOD {number}"),
        }
    }
}
