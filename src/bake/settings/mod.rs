//! What the artist chooses, with its defaults and limits. The window, the command line and the manifest share them.

mod bake;
mod hints;
mod kind;
mod limit;
mod metric;
mod platform;
mod profile;
mod ranges;
mod request;
mod selection;
mod units;
mod warnings;
mod weights;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use bake::BakeSettings;
pub use hints::Hint;
pub use kind::{LevelKind, Origin, Rebuild, Target, Technique};
pub use limit::Limit;
use lodscope_base::error::{Invalid, require_range};
use lodscope_base::human::rounded;
pub use metric::ErrorMetric;
pub use platform::{Caps, LibraryBudget, Platform};
pub use profile::Profile;
pub(crate) use ranges::ERROR;
use ranges::METRES_PER_UNIT;
pub use ranges::{
    ATTRIBUTE_WEIGHT, BONES, DISTANCE, FADE_S, FEATURE_ANGLE_DEG, FOV_Y_DEG, HYSTERESIS, INFLUENCES, LOD_BIAS,
    MAX_DABS, MAX_PROFILES, MOST_PLANNED, PART_WEIGHT, PIXEL_ERROR, PLANNED_RATIO, PROTECT_WEIGHT, RATIO,
    RESOLUTION_PX, SCREEN_COVERAGE, SCREEN_PX, SEAM_PENALTY, TEXTURE_PX,
};
pub use request::{Cuts, LevelRequest};
use schemars::JsonSchema;
pub use selection::{SelectionMode, SelectionSettings};
use serde::{Deserialize, Serialize};
pub use units::{Units, UpAxis};
pub use warnings::warnings;
pub use weights::{AttributeWeights, PartSettings, Protection};

/// A game mesh's default texture width. It is seen from close by, so the width cannot follow its size on screen.
const GAME_MESH_TEXTURE_PX: u32 = 2048;

/// Everything that the artist chooses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tuning {
    pub bake: BakeSettings,
    pub selection: SelectionSettings,
    pub units: Units,
    /// The limits, once they have been edited in the window. Until then, those of the manifest on disk hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_limits: Option<Vec<Limit>>,
    /// The keys of the settings that do not follow a project file, such as `bake.static`. If absent, they are those
    /// that the manifest on disk lists, and any whose value differs from the project's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_keys: Option<BTreeSet<String>>,
    /// Set for a platform's build of the chain. The other fields are as they were tuned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
}

/// Whether fixed targets have given a first level that only appears when the asset is small.
pub fn suggests_auto_chain(bake: &BakeSettings, first_coverage: f64) -> bool {
    first_coverage < 0.1
        && matches!(bake.levels.first().and_then(LevelRequest::target), Some(Target::Ratio(_) | Target::Triangles(_)))
}

impl Tuning {
    /// The tuning with only the fields that affect a bake.
    pub fn values(&self) -> Self {
        Self { edited_limits: None, own_keys: None, ..self.clone() }
    }

    /// The selection settings, with the platform's screen applied.
    pub fn shown_selection(&self) -> SelectionSettings {
        let mut selection = self.selection.clone();
        self.platform.iter().for_each(|platform| platform.apply_to(&mut selection));
        selection
    }

    /// Rewrites the path of every hand-made level. They are absolute in memory, and relative in a manifest.
    pub fn with_files(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        for level in &mut self.bake.levels {
            if let LevelKind::File(path) = level.kind() {
                level.set_kind(LevelKind::File(rewrite(&path)));
            }
        }
        self
    }

    /// The bake settings with the platform's caps. A level that is shown from inside the bounding sphere of `radius`
    /// keeps its hidden faces.
    pub fn bake_settings(&self, radius: f64) -> BakeSettings {
        let (mut bake, selection) = (self.bake.clone(), self.shown_selection());
        for (request, level) in bake.levels.iter_mut().enumerate() {
            if selection.shows_from_inside(request, radius) {
                level.keep_hidden = Some(true);
            }
        }
        bake.caps = self.platform.as_ref().map(Platform::caps).unwrap_or_default();
        bake.has_game_mesh = selection.replace_source && !bake.levels.is_empty();
        if let Some(most_px) = bake.caps.max_texture_px.filter(|most_px| most_px < TEXTURE_PX.end()) {
            let most_px = (1 << most_px.ilog2()).max(*TEXTURE_PX.start());
            bake.max_texture_px = bake.max_texture_px.into_iter().chain([most_px]).min();
        }
        bake
    }

    /// As [`BakeSettings::set_targets`], for the levels after any that stands in for the source.
    pub fn set_targets(&mut self, targets: Vec<Target>) {
        let stand_in =
            (self.selection.replace_source && !self.bake.levels.is_empty()).then(|| self.bake.levels.remove(0));
        // A switch was moved for the level that it had.
        if self.bake.targets() != targets {
            self.selection.moved_switches.clear();
        }
        self.bake.set_targets(targets);
        self.bake.levels.splice(..0, stand_in);
    }

    /// Starts the chain with a rebaked level of so many triangles, which stands in for the source.
    pub fn make_game_mesh(&mut self, triangles: usize) {
        let Self { bake, selection, .. } = self;
        if !std::mem::replace(&mut selection.replace_source, true) || bake.levels.is_empty() {
            bake.levels.insert(0, LevelRequest::default());
            bake.occlusion = true;
            selection.insert_threshold(0);
        }
        bake.levels[0].set_target(Target::Triangles(triangles));
        bake.levels[0].texture_px =
            bake.levels[0].texture_px.or(bake.texture_px.is_none().then_some(GAME_MESH_TEXTURE_PX));
        // The coarser levels must have UVs and a material too.
        bake.technique =
            bake.technique.filter(|technique| technique.always_bakes_materials()).or(Some(Technique::Rebake));
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let Self { bake, selection, units, .. } = self;
        bake.validate_chain()?;
        require_range("units.metres_per_unit", units.metres_per_unit, METRES_PER_UNIT)?;
        selection.validate()
    }

    /// Removes an entry of `bake.levels`, and its thresholds.
    pub fn remove_level(&mut self, request: usize) {
        self.bake.levels.remove(request);
        self.selection.replace_source &= request > 0;
        self.selection.remove_threshold(request);
    }

    /// Puts an entry into `bake.levels`, as near to `place` as a game mesh before it and an ending after it allow.
    pub fn add_level(&mut self, place: usize, target: Target) {
        let end = self.bake.levels.len() - usize::from(self.bake.has_ending());
        let request = place.max(self.selection.replace_source.into()).min(end);
        let mut entry = LevelRequest::from(target);
        // It is made as its neighbours are.
        let has_auto = (0..end).any(|other| self.bake.is_auto(other));
        entry.technique = (has_auto && self.bake.is_static && self.bake.technique.is_none()).then_some(Technique::Auto);
        self.bake.levels.insert(request, entry);
        self.selection.insert_threshold(request);
    }

    /// Gives an entry a number of triangles, out of the source's `all`. An entry by ratio stays one.
    pub fn set_triangles(&mut self, request: usize, triangles: usize, all: usize) {
        let target = match self.bake.levels.get(request).and_then(LevelRequest::target) {
            None => return,
            Some(Target::Ratio(_)) => Target::Ratio(rounded(triangles as f64 / all as f64).clamp(*RATIO.start(), 1.0)),
            Some(_) => Target::Triangles(triangles.max(1)),
        };
        self.retarget(request, target);
    }

    /// Gives an entry another kind of target. It keeps its technique, and its error decides its switch again.
    pub fn retarget(&mut self, request: usize, target: Target) {
        let was_auto = self.bake.is_auto(request);
        self.bake.levels[request].set_target(target);
        // The default technique goes by the kind of target. Where `auto` may not bake, it is the same as `reduce`.
        if was_auto && self.bake.lets_auto_bake() && !self.bake.is_auto(request) {
            self.bake.levels[request].technique = Some(Technique::Auto);
        }
        self.selection.set_moved_switch(request, None);
    }
}
