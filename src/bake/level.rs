//! One level, and how it came to be.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Measured;
use super::measuring::Distance;
use crate::asset::{Asset, Counts};
use crate::flat::Finishes;
use crate::formats::Fingerprint;
use crate::human;
use crate::measure::Fidelity;
use crate::settings::{Cuts, ErrorMetric};
use crate::simplify::{Hold, Quality, Reduction, Rules};

/// What the simplifier was asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    Triangles(usize),
    /// As few triangles as stay within it.
    Error(f64, ErrorMetric),
}

#[derive(Clone)]
pub enum Made {
    Baked {
        goal: Goal,
        rules: Rules,
        quality: Quality,
        reduction: Arc<Reduction>,
    },
    /// Of pictures, with a material and textures of its own.
    Billboard,
    /// By an artist, in the source file.
    InSource,
    /// By an artist, in a file of its own.
    File {
        path: PathBuf,
        /// Of that file alone.
        hash: String,
        fingerprint: Fingerprint,
        warnings: Vec<String>,
    },
}

pub struct Level {
    pub asset: Asset,
    pub finishes: Arc<Finishes>,
    pub counts: Counts,
    /// Of its vertices and indices.
    pub bytes: usize,
    pub made: Made,
    pub cuts: Cuts,
    pub(super) latest_cut: Mutex<Option<Arc<Level>>>,
    pub(super) distance: OnceLock<Distance>,
    pub(super) measured: OnceLock<Measured>,
    pub(super) least_error: OnceLock<f64>,
    pub(super) fidelity: OnceLock<Fidelity>,
    /// Other candidates for its place in a Final chain, once they have been made.
    pub(super) careful: [OnceLock<Arc<Level>>; 2],
    pub(super) mended: OnceLock<Arc<Level>>,
}

/// Why a level has more triangles than were asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Missed {
    pub target: usize,
    pub over_by: usize,
    pub held_by: Hold,
    pub reason: String,
}

impl Level {
    pub(super) fn new(asset: Asset, finishes: Arc<Finishes>, made: Made) -> Self {
        Self {
            counts: asset.counts(),
            bytes: asset.geometry_bytes(),
            cuts: Cuts::default(),
            latest_cut: Mutex::default(),
            distance: OnceLock::new(),
            asset,
            finishes,
            made,
            measured: OnceLock::new(),
            least_error: OnceLock::new(),
            fidelity: OnceLock::new(),
            mended: OnceLock::new(),
            careful: Default::default(),
        }
    }

    /// None until it has been.
    pub fn measured(&self) -> Option<&Measured> {
        self.measured.get()
    }

    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub fn surface_error(&self) -> Option<f64> {
        self.measured().map(|measured| measured.surface_error)
    }

    /// None for an artist's level, and for billboards.
    pub fn quality(&self) -> Option<Quality> {
        match self.made {
            Made::Baked { quality, .. } => Some(quality),
            _ => None,
        }
    }

    pub fn reduction(&self) -> Option<&Reduction> {
        match &self.made {
            Made::Baked { reduction, .. } => Some(reduction),
            _ => None,
        }
    }

    pub fn missed(&self) -> Option<Missed> {
        let Made::Baked { goal: Goal::Triangles(target), ref reduction, .. } = self.made else { return None };
        let (held_by, over_by) =
            (reduction.held_by?, self.counts.triangles.checked_sub(target).filter(|&over| over > 0)?);
        let over = human::counted(over_by, "triangle", "triangles");
        let reason = format!("{over} over its target of {}, held by {}", human::count(target), held_by.cause());
        Some(Missed { target, over_by, held_by, reason })
    }
}
