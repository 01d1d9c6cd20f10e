//! One level: its mesh, how it was made, and its measurements.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, Counts};
use lodscope_base::geometry::Bvh;
use lodscope_base::human;
use lodscope_formats::Fingerprint;
use lodscope_measure::{Appearance, Likeness, Occluders};
use lodscope_reduce::simplify::{Quality, Reduction, StopReason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::{Caps, Cuts, ErrorMetric, Origin};

/// A level must have at most this share of the triangles of the one before it, or it is not worth its memory.
pub(super) const WORTHWHILE_SHARE: f64 = 0.9;
/// A level with more triangles keeps its BVH and its draw mesh only while they are in use. They take about 150 bytes
/// for each triangle.
const MOST_TRIANGLES_KEPT: usize = 150_000;

/// `auto` merges parts and bakes materials only in levels shown at this size or less, which is the largest image that a
/// level is measured with. At larger sizes, too few objects are on screen for draw calls to matter.
pub(super) const MOST_FUSED_PX: f64 = 256.0;

/// How much a level is to keep.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Triangles(usize),
    /// As few triangles as stay within this error.
    Error(f64, ErrorMetric),
    /// A point on a planning curve. The level need not meet it, since it is selected by its measured error.
    Planned {
        /// None lets the tolerance for `aimed_px` decide the count.
        triangles: Option<usize>,
        /// The size on screen that a baked level's voxels and texels are made for.
        aimed_px: f64,
        metric: ErrorMetric,
    },
}

impl Goal {
    pub(super) fn metric(self) -> ErrorMetric {
        match self {
            Self::Triangles(_) => ErrorMetric::Worst,
            Self::Error(_, metric) | Self::Planned { metric, .. } => metric,
        }
    }

    /// The goal without the fields that do not affect a reduced level, for use in a cache key.
    pub(super) fn for_reducing(self) -> Self {
        match self {
            Self::Planned { triangles, .. } => Self::Planned { triangles, aimed_px: 0.0, metric: ErrorMetric::Worst },
            other => other,
        }
    }
}

/// How a level was made.
#[derive(Clone)]
pub struct Making {
    pub origin: Origin,
    /// None unless the level was baked to a target.
    pub quality: Option<Quality>,
    pub missed: Option<MissedTarget>,
    /// Set for an artist's level in a file of its own.
    pub file: Option<HandMadeFile>,
    /// Set for a reduced level, unless it was read back from its file.
    pub(super) reduced: Option<(Goal, Arc<Reduction>)>,
    /// For a rebaked level: the size on screen at which a texel is a pixel. Infinite if it has only flat colours.
    pub(super) sharp_px: Option<f64>,
    /// The level has ambient occlusion that the source lacks, so it is measured without it.
    pub(super) has_new_occlusion: bool,
    /// The level was steered from the ladder of other settings, for a drag.
    pub(super) is_sketch: bool,
}

impl From<Origin> for Making {
    fn from(origin: Origin) -> Self {
        Self {
            origin,
            quality: None,
            missed: None,
            file: None,
            reduced: None,
            sharp_px: None,
            has_new_occlusion: false,
            is_sketch: false,
        }
    }
}

#[derive(Clone)]
pub struct HandMadeFile {
    pub path: PathBuf,
    /// The hash of the file itself, without its side files.
    pub hash: String,
    pub fingerprint: Fingerprint,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measurements {
    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub surface_error: f64,
    /// A certified bound on the two-way distance, from the visible faces of each mesh only.
    pub visible_error: f64,
    /// Where the visible error is largest.
    pub worst_at: DVec3,
    /// The visible error over the rest pose, the sampled animation poses and the morph targets. None if there are no
    /// poses.
    pub posed_error: Option<f64>,
    /// The bounding diameter, divided by the largest size in pixels at which the level looks like the source.
    pub appearance_error: f64,
    /// The area of the level's silhouettes, as a share of the source's.
    pub coverage: f64,
    /// The mean number of faces on each pixel that the level covers.
    pub overdraw: f64,
}

impl Measurements {
    /// The error that the level is selected by, under a metric.
    pub fn error(&self, metric: ErrorMetric) -> f64 {
        match metric {
            ErrorMetric::Worst => self.posed_error.unwrap_or(self.visible_error).max(self.appearance_error),
            ErrorMetric::Appearance => self.appearance_error,
        }
    }
}

/// A value that is built on first use, and then shared.
struct Lazy<T> {
    kept: OnceLock<Arc<T>>,
    in_use: Mutex<Weak<T>>,
}

impl<T> Lazy<T> {
    fn new() -> Self {
        Self { kept: OnceLock::new(), in_use: Mutex::default() }
    }

    /// Returns the value, building it if needed. Unless `is_kept`, it is freed with its last user. No lock is held
    /// while building, since that uses rayon.
    fn get(&self, is_kept: bool, build: impl FnOnce() -> T) -> Arc<T> {
        let in_use = || self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        let known = in_use().upgrade();
        let value = known.unwrap_or_else(|| Arc::new(build()));
        let value = if is_kept { self.kept.get_or_init(|| value).clone() } else { value };
        *in_use() = Arc::downgrade(&value);
        value
    }
}

/// Any asset that stands in for the source, with its cached derived data and measurements.
pub struct Level {
    pub asset: Asset,
    pub materials: Arc<MaterialSet>,
    pub counts: Counts,
    /// The memory of the vertices and indices.
    pub bytes: usize,
    /// The nodes of the joints that have weight.
    pub bones: BTreeSet<usize>,
    pub made: Making,
    pub cuts: Cuts,
    /// The faces that count as hiding others when the level is measured.
    pub occluders: Occluders,
    bvh: Lazy<Bvh>,
    draw_mesh: Lazy<DrawMesh>,
    pub(super) latest_cut: Mutex<Option<Arc<Level>>>,
    pub(super) latest_shipped: Mutex<Option<(Caps, Arc<Level>)>>,
    pub(super) appearance: OnceLock<Appearance>,
    pub(super) measured: OnceLock<Measurements>,
}

/// Why a level has more triangles than were asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MissedTarget {
    pub target: usize,
    pub over_by: usize,
    pub held_by: StopReason,
    pub reason: String,
}

impl MissedTarget {
    /// None unless `triangles` is over `target` and something held it there.
    pub(super) fn new(triangles: usize, target: usize, held_by: Option<StopReason>) -> Option<Self> {
        let (over_by, held_by) = (triangles.checked_sub(target).filter(|&over| over > 0)?, held_by?);
        let over = human::counted(over_by, "triangle", "triangles");
        let reason = format!("{over} over its target of {}, held by {}", human::count(target), held_by.cause());
        Some(Self { target, over_by, held_by, reason })
    }
}

impl Level {
    pub(crate) fn new(asset: Asset, materials: Arc<MaterialSet>, made: Making, occluders: Occluders) -> Self {
        Self {
            counts: asset.counts(),
            bytes: asset.geometry_bytes(),
            bones: asset.bones(),
            cuts: Cuts::default(),
            bvh: Lazy::new(),
            draw_mesh: Lazy::new(),
            latest_cut: Mutex::default(),
            latest_shipped: Mutex::default(),
            occluders,
            asset,
            materials,
            made,
            appearance: OnceLock::new(),
            measured: OnceLock::new(),
        }
    }

    pub(super) fn with_cuts(self, cuts: Cuts) -> Self {
        Self { cuts, ..self }
    }

    /// Frees the reduction's end state, which takes several times the memory of the mesh. No level can then continue
    /// from this one.
    pub(super) fn without_rung(mut self) -> Self {
        if let Some((_, reduction)) = &mut self.made.reduced
            && let Some(reduction) = Arc::get_mut(reduction)
        {
            reduction.rung = None;
        }
        self
    }

    /// The BVH of the rest pose, in asset space.
    pub fn bvh(&self) -> Arc<Bvh> {
        self.bvh.get(self.counts.triangles <= MOST_TRIANGLES_KEPT, || Bvh::new(self.asset.rest_surface()))
    }

    /// The rest pose, ready to draw. `center` is the centre of the source's bounds.
    pub fn draw_mesh(&self, center: DVec3) -> Arc<DrawMesh> {
        self.draw_mesh.get(self.counts.triangles <= MOST_TRIANGLES_KEPT, || {
            DrawMesh::new(&self.asset, self.asset.rest_pose(), center)
        })
    }

    /// Fails with the reason if the level saves too little on the one `before`. An artist's level is always kept.
    pub(super) fn is_worthwhile(&self, before: Counts) -> Result<(), String> {
        let Some((goal, reduction)) = &self.made.reduced else {
            let saves_nothing = (self.is_rebaked() && self.counts.triangles > before.triangles)
                || (self.origin().is_picture() && self.counts.triangles >= before.triangles);
            return if saves_nothing { Err("the level before it has no more triangles".to_owned()) } else { Ok(()) };
        };
        let most = (before.triangles as f64 * WORTHWHILE_SHARE).ceil().min(before.triangles as f64 - 1.0);
        let is_too_rough = self.cuts == Cuts::default()
            && matches!((*goal, self.measured()), (Goal::Error(wanted, metric), Some(measured)) if measured.error(metric) > wanted);
        if self.counts.triangles > 0 && self.counts.triangles as f64 <= most && !is_too_rough {
            return Ok(());
        }
        let cause = match reduction.held_by {
            _ if is_too_rough => " if it stays within its error".to_owned(),
            Some(hold) => format!(", held by {}", hold.cause()),
            None => String::new(),
        };
        Err(format!(
            "it saves under 10% of the {} triangles of the level before it{cause}",
            human::count(before.triangles)
        ))
    }

    /// None until the level has been measured.
    pub fn measured(&self) -> Option<&Measurements> {
        self.measured.get()
    }

    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub fn surface_error(&self) -> Option<f64> {
        self.measured().map(|measured| measured.surface_error)
    }

    /// None unless the level was baked to a target.
    pub fn quality(&self) -> Option<Quality> {
        self.made.quality
    }

    /// Whether the level is a rung of Final's descent, which Final has only to finish.
    pub fn is_unfinished(&self) -> bool {
        // Only Final's descent has a tolerance.
        self.quality() == Some(Quality::Preview) && self.reduction().is_some_and(|made| made.tolerance.is_some())
    }

    pub fn origin(&self) -> Origin {
        self.made.origin
    }

    pub fn is_rebaked(&self) -> bool {
        self.origin().is_rebaked()
    }

    /// See [`Appearance::least_px`]. Zero until the level has been measured.
    pub(super) fn least_px(&self) -> f64 {
        self.appearance.get().map_or(0.0, |appearance| appearance.least_px)
    }

    /// The metric that selects this level, given the settings' `wanted`. A rebaked level goes by appearance, since a
    /// shell may span a gap that nobody sees. One with folded bones does not, since a few images cannot show all that a
    /// bone moved.
    pub(super) fn metric(&self, wanted: ErrorMetric) -> ErrorMetric {
        if self.is_rebaked() && self.cuts.folded_bones.is_empty() { ErrorMetric::Appearance } else { wanted }
    }

    pub(super) fn likeness(&self, is_foliage: impl FnOnce() -> bool) -> Likeness {
        let is_planned = matches!(self.made.reduced, Some((Goal::Planned { .. }, _)));
        if is_planned || self.is_rebaked() || self.origin() == Origin::Impostor {
            Likeness::WithLowFlip { sharp_px: self.made.sharp_px, is_foliage: is_foliage() }
        } else {
            Likeness::WithinAPixel
        }
    }

    /// The GPU memory of the textures that the level has and `source` does not.
    pub fn texture_bytes(&self, source: &Asset) -> usize {
        if self.origin() == Origin::Reduced { 0 } else { self.asset.texture_bytes(Some(source)) }
    }

    pub fn reduction(&self) -> Option<&Reduction> {
        self.made.reduced.as_ref().map(|(_, reduction)| &**reduction)
    }

    pub fn missed(&self) -> Option<MissedTarget> {
        self.made.missed.clone()
    }
}
