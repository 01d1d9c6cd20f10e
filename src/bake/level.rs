//! One level, and how it came to be.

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

/// `auto` merges parts and bakes materials only in levels that are shown no larger than this, which is the largest
/// picture that a level is measured by. Nearer, few objects are on screen to save draw calls on.
pub(super) const MOST_FUSED_PX: f64 = 256.0;

/// How much a level is to keep.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Triangles(usize),
    /// As few triangles as stay within it.
    Error(f64, ErrorMetric),
    /// A point of a curve. The level need not meet it, since it is selected by the error that it then has.
    Planned {
        /// None to leave the count to the shape.
        triangles: Option<usize>,
        /// What a baked level's voxels and texels are sized for.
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

    /// Without what makes no difference to a reduced level.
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
    /// None unless it was baked to a target.
    pub quality: Option<Quality>,
    pub missed: Option<MissedTarget>,
    /// Set for an artist's level in a file of its own.
    pub file: Option<HandMadeFile>,
    /// Set for a reduced level, unless it was read back from its file.
    pub(super) reduced: Option<(Goal, Arc<Reduction>)>,
    /// For a rebaked level: the size on screen at which a texel is a pixel. Infinite if it has only flat colours.
    pub(super) sharp_px: Option<f64>,
    /// It has ambient occlusion that its source has not, and is measured without that.
    pub(super) has_new_occlusion: bool,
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
        }
    }
}

#[derive(Clone)]
pub struct HandMadeFile {
    pub path: PathBuf,
    /// Of that file alone.
    pub hash: String,
    pub fingerprint: Fingerprint,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measurements {
    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub surface_error: f64,
    /// The same, from the faces of each that can be seen.
    pub visible_error: f64,
    /// Where that distance is largest.
    pub worst_at: DVec3,
    /// That bound over the rest pose, the sampled animation poses and the morph targets, if there are any.
    pub posed_error: Option<f64>,
    /// The bounding diameter, over the largest size in pixels at which it looks like the source.
    pub appearance_error: f64,
    /// The area of its silhouettes, as a share of the source's.
    pub coverage: f64,
    /// How many of its faces lie on each pixel that it covers.
    pub overdraw: f64,
}

impl Measurements {
    /// What selection goes by.
    pub fn error(&self, metric: ErrorMetric) -> f64 {
        match metric {
            ErrorMetric::Worst => self.posed_error.unwrap_or(self.visible_error).max(self.appearance_error),
            ErrorMetric::Appearance => self.appearance_error,
        }
    }
}

/// Built on first use, and then shared.
struct Lazy<T> {
    kept: OnceLock<Arc<T>>,
    in_use: Mutex<Weak<T>>,
}

impl<T> Lazy<T> {
    fn new() -> Self {
        Self { kept: OnceLock::new(), in_use: Mutex::default() }
    }

    /// Unless it `is_kept`, it goes with its last user. No lock is held while it is built, as that uses rayon.
    fn get(&self, is_kept: bool, build: impl FnOnce() -> T) -> Arc<T> {
        let in_use = || self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        let known = in_use().upgrade();
        let value = known.unwrap_or_else(|| Arc::new(build()));
        let value = if is_kept { self.kept.get_or_init(|| value).clone() } else { value };
        *in_use() = Arc::downgrade(&value);
        value
    }
}

/// Any asset that stands in for the source, with what has been found out about it.
pub struct Level {
    pub asset: Asset,
    pub materials: Arc<MaterialSet>,
    pub counts: Counts,
    /// Of its vertices and indices.
    pub bytes: usize,
    /// The nodes of the joints that have weight.
    pub bones: BTreeSet<usize>,
    pub made: Making,
    pub cuts: Cuts,
    /// What is taken to hide faces, when it is measured.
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
    /// None unless a level of so many triangles is over its target.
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

    /// For a level that no other goes on from. Where its reduction ended takes several times the memory of its mesh.
    pub(super) fn without_rung(mut self) -> Self {
        if let Some((_, reduction)) = &mut self.made.reduced
            && let Some(reduction) = Arc::get_mut(reduction)
        {
            reduction.rung = None;
        }
        self
    }

    /// Of its rest pose, in asset space.
    pub fn bvh(&self) -> Arc<Bvh> {
        self.bvh.get(self.counts.triangles <= MOST_TRIANGLES_KEPT, || Bvh::new(self.asset.rest_surface()))
    }

    /// Its rest pose. `center` is that of the source's bounds.
    pub fn draw_mesh(&self, center: DVec3) -> Arc<DrawMesh> {
        self.draw_mesh.get(self.counts.triangles <= MOST_TRIANGLES_KEPT, || {
            DrawMesh::new(&self.asset, self.asset.rest_pose(), center)
        })
    }

    /// Why not, if not. An artist's level is always kept.
    pub(super) fn is_worthwhile(&self, before: Counts) -> Result<(), String> {
        let Some((goal, reduction)) = &self.made.reduced else {
            let is_dearer = (self.is_rebaked() && self.counts.triangles > before.triangles)
                || (self.origin().is_picture() && self.counts.triangles >= before.triangles);
            return if is_dearer { Err("the level before it has no more triangles".to_owned()) } else { Ok(()) };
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

    /// None until it has been measured.
    pub fn measured(&self) -> Option<&Measurements> {
        self.measured.get()
    }

    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub fn surface_error(&self) -> Option<f64> {
        self.measured().map(|measured| measured.surface_error)
    }

    /// None unless it was baked to a target.
    pub fn quality(&self) -> Option<Quality> {
        self.made.quality
    }

    pub fn origin(&self) -> Origin {
        self.made.origin
    }

    pub fn is_rebaked(&self) -> bool {
        self.origin().is_rebaked()
    }

    /// See [`Appearance::least_px`]. Zero until it has been measured.
    pub(super) fn least_px(&self) -> f64 {
        self.appearance.get().map_or(0.0, |appearance| appearance.least_px)
    }

    /// What it is selected by, where the settings have `wanted`. A shell may span a gap that nobody sees, but no few
    /// pictures show all that a lost bone did.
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

    /// Of the textures that it has and its source has not.
    pub fn texture_bytes(&self, source: &Asset) -> usize {
        if self.origin() == Origin::Baked { 0 } else { self.asset.texture_bytes(Some(source)) }
    }

    pub fn reduction(&self) -> Option<&Reduction> {
        self.made.reduced.as_ref().map(|(_, reduction)| &**reduction)
    }

    pub fn missed(&self) -> Option<MissedTarget> {
        self.made.missed.clone()
    }
}
