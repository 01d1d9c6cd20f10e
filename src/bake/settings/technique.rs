//! How a level is made, apart from how much it keeps.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{files, human};
use crate::reduce::billboard::BillboardOptions;

/// How much a level keeps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// A share of the source's triangles.
    Ratio(f64),
    Triangles(usize),
    /// As few triangles as stay within it.
    Error(f64),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ratio(ratio) => f.write_str(&human::percent(ratio)),
            Self::Triangles(count) => f.write_str(&human::counted(count, "triangle", "triangles")),
            Self::Error(error) => write!(f, "error {}", human::number(error)),
        }
    }
}

/// How a level is made.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Technique {
    /// The source's own mesh with fewer triangles, down to a [`Target`].
    Reduce,
    Rebuild(Rebuild),
    /// An artist's own file.
    File(PathBuf),
    /// One of the artist's levels inside the source file, counted from 1.
    InSource(usize),
}

/// A technique that makes a new asset, with meshes, materials and images of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rebuild {
    Billboard(BillboardOptions),
}

/// All that the rest of lodscope needs to know of a technique that rebuilds.
pub(crate) struct RebuildTraits {
    /// In lower case, as it stands in a sentence.
    pub name: &'static str,
    pub origin: Origin,
    /// No level can follow it.
    pub ends_chain: bool,
    /// It keeps the source's skin and animations.
    pub moves: bool,
}

impl Rebuild {
    pub(crate) fn traits(self) -> RebuildTraits {
        match self {
            Self::Billboard(_) => {
                RebuildTraits { name: "billboards", origin: Origin::Billboard, ends_chain: true, moves: false }
            }
        }
    }

    /// Its name and its options.
    pub(crate) fn describe(self) -> String {
        match self {
            Self::Billboard(options) => options.to_string(),
        }
    }
}

/// A level's technique, as a manifest records it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Baked,
    /// Crossed billboards, with textures of their own.
    Billboard,
    /// An artist's level from inside the source, written to a file of its own.
    Extracted,
    /// From an artist's own file, which lodscope never writes to.
    HandMade,
}

impl Technique {
    pub(crate) fn origin(&self) -> Origin {
        match self {
            Self::Reduce => Origin::Baked,
            Self::Rebuild(rebuild) => rebuild.traits().origin,
            Self::File(_) => Origin::HandMade,
            Self::InSource(_) => Origin::Extracted,
        }
    }

    /// An artist's level is used as it was made.
    pub(crate) fn is_artists(&self) -> bool {
        matches!(self, Self::File(_) | Self::InSource(_))
    }

    pub(crate) fn ends_chain(&self) -> bool {
        matches!(self, Self::Rebuild(rebuild) if rebuild.traits().ends_chain)
    }
}

impl fmt::Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reduce => f.write_str("reduction"),
            Self::Rebuild(rebuild) => f.write_str(rebuild.traits().name),
            Self::File(path) => f.write_str(&files::name(path)),
            Self::InSource(number) => write!(f, "the source's LOD {number}"),
        }
    }
}
