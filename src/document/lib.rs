//! The open asset, with its settings, undo and background work. Knows nothing of the interface.

mod baking;
mod exporting;
mod features;
pub mod field;
mod history;
mod idle_work;
mod inheritance;
mod layers;
mod library;
mod notice;
mod opening;
pub mod overlay;
mod pieces;
mod recovery;
mod saved_state;
mod saving;
mod scene;
mod session;
pub mod usage;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use baking::{Activity, BakeState, Baking, DrawableChain, Footprint};
pub use features::{ChainFeatures, Feature};
pub use history::History;
pub use inheritance::{Inheritance, ValueOrigin};
pub use layers::{DrawableLevel, LayerRequest, Layers, PoseChoice};
pub use library::{Library, LibraryBake, Listing};
use lodscope_bake::settings::{BakeSettings, Limit, Platform, SelectionSettings, Tuning};
use lodscope_bake::{ShownChain, Source};
use lodscope_base::files;
use lodscope_measure::select::{Selector, Switch};
use lodscope_store::{Fault, FaultKind, Project};
pub use notice::{Notice, Severity};
pub use opening::{OpenRequest, SceneRequest};
pub use pieces::{Curve, Cut, HierarchyBuild, PieceColoring, Pieces};
use saved_state::SavedState;
pub use saving::SaveRequest;
pub use scene::SceneDocument;
pub use session::{Event, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SaveState {
    /// There is no manifest yet, and nothing has been tuned.
    Untouched,
    Edited,
    /// The settings are saved, but the level files do not match them or the source.
    Stale,
    Saved,
}

pub struct Document {
    pub source: Arc<Source>,
    /// The settings that this mesh has before any tuning.
    pub defaults: Tuning,
    pub project: Project,
    /// The name of the platform to preview. It is ignored if unknown, and never affects what is saved.
    pub(crate) viewed_platform: Option<String>,
    pub history: History<Tuning>,
    pub baking: Baking,
    /// The preset files that are offered for this asset.
    pub presets: Vec<PathBuf>,
    /// The source is the objects of one of a scene's groups, and the only level is that group's proxy.
    pub is_of_group: bool,
    /// None for a sample, until it is saved somewhere.
    saved_state: Option<SavedState>,
    sample: Option<lodscope_scene::samples::Sample>,
    /// The stamps of the asset's files when they were read.
    stamps: files::Stamps,
}

/// A bake that is kept to compare later ones with.
#[derive(Clone)]
pub struct Pinned {
    pub source: Arc<Source>,
    pub baked: DrawableChain,
    pub tuning: Tuning,
}

impl Pinned {
    /// The pinned chain's selector, on the document's present screen.
    pub fn selector(&self, document: &Document) -> Option<Selector> {
        let screen = document.selection();
        let pinned = self.tuning.selection.clone();
        let selection = SelectionSettings { fov_y_deg: screen.fov_y_deg, resolution: screen.resolution, ..pinned };
        self.baked.chain.selector(&selection, None, self.source.bounds.radius)
    }
}

impl Document {
    pub fn inheritance(&self) -> Inheritance<'_> {
        let saved = self.saved_state.as_ref().and_then(|state| state.stored.as_ref());
        Inheritance { project: &self.project, saved: saved.map(|stored| &stored.manifest) }
    }

    pub fn edit(&mut self, tuning: Tuning) {
        let edited = self.inheritance().edited(self.tuning(), tuning);
        self.history.edit(edited);
    }

    /// The tuning as a save records it, with the asset's own keys listed.
    fn tuning_to_save(&self) -> Tuning {
        Tuning { own_keys: Some(self.inheritance().own_keys(self.tuning())), ..self.tuning().clone() }
    }

    /// Adopts a changed project. Every undo step gets the new values, or an undo would turn the old ones into
    /// overrides.
    fn follow(&mut self, project: Project) {
        let history = self.history.map(|tuning| self.inheritance().moved_to(&project, tuning));
        self.defaults = Inheritance { saved: None, ..self.inheritance() }.moved_to(&project, &self.defaults);
        (self.history, self.project) = (history, project);
    }

    pub fn name(&self) -> String {
        let file = files::name(&self.source.import.path);
        let node = &self.source.import.node;
        node.as_ref().map_or_else(|| file.to_string(), |node| format!("{node} in {file}"))
    }

    pub fn tuning(&self) -> &Tuning {
        self.history.present()
    }

    /// The project's platforms and the asset's own.
    pub fn platforms(&self) -> Vec<Platform> {
        self.project.platforms_with(&self.tuning().selection.profiles)
    }

    /// The platform that the asset is shown on.
    pub fn platform(&self) -> Option<Platform> {
        let viewed = |name: &String| self.platforms().into_iter().find(|platform| platform.is_named(name));
        self.viewed_platform.as_ref().and_then(viewed).or_else(|| self.tuning().platform.clone())
    }

    /// The selection settings, with the screen of the platform that is shown.
    pub fn selection(&self) -> SelectionSettings {
        let mut selection = self.tuning().selection.clone();
        self.platform().into_iter().for_each(|platform| platform.apply_to(&mut selection));
        selection
    }

    /// How many pixels across the asset is at a switch.
    pub fn size_on_screen(&self, switch: Switch) -> String {
        let size_px = switch.screen_coverage * f64::from(self.selection().resolution[1]);
        if switch.refine_distance > 0.0 { lodscope_base::human::pixels(size_px) } else { "any size".to_owned() }
    }

    /// A length in the asset's units, as people write it.
    pub fn length(&self, units: f64) -> String {
        self.tuning().units.length(units)
    }

    /// The width, height and depth of the upright asset, in its units.
    pub fn size(&self) -> glam::DVec3 {
        self.tuning().units.size(self.source.aabb)
    }

    pub fn manifest_path(&self) -> Option<&Path> {
        self.saved_state.as_ref().map(|saved_state| saved_state.manifest_path.as_path())
    }

    pub fn save_state(&self) -> SaveState {
        let Some((saved_state, stored)) =
            self.saved_state.as_ref().and_then(|saved_state| Some((saved_state, saved_state.stored.as_ref()?)))
        else {
            return if (Tuning { own_keys: None, ..self.tuning().clone() }) == self.defaults {
                SaveState::Untouched
            } else {
                SaveState::Edited
            };
        };
        let is_as_saved = saved_state.tuning == Some(self.tuning().values()) && stored.manifest.limits == self.limits();
        if saved_state.is_manifest_lost || !is_as_saved {
            SaveState::Edited
        } else if saved_state.faults.iter().all(|fault| fault.kind == FaultKind::OverLimit) {
            SaveState::Saved
        } else {
            SaveState::Stale
        }
    }

    pub fn limits(&self) -> &[Limit] {
        let saved = || Some(&self.saved_state.as_ref()?.stored.as_ref()?.manifest.limits);
        self.tuning().edited_limits.as_ref().or_else(saved).map_or(&[], Vec::as_slice)
    }

    /// What `lodscope check` says of the saved chain.
    pub fn faults(&self) -> &[Fault] {
        self.saved_state.as_ref().map_or(&[], |saved_state| &saved_state.faults)
    }

    /// The selection rule for a chain of this document. None until the chain is measured.
    pub fn selector(&self, baked: &DrawableChain) -> Option<Selector> {
        baked.chain.selector(&self.selection(), None, self.source.bounds.radius)
    }

    /// The chain with its `selector`, as needed to edit one switch or one level.
    pub fn shown<'a>(&self, baked: &'a DrawableChain, selector: &'a Selector) -> ShownChain<'a> {
        ShownChain { chain: &baked.chain, selector, lod_bias: self.selection().lod_bias }
    }

    /// A snapshot of the present bake. None while the levels on screen are unmeasured or out of date.
    pub fn pin(&self) -> Option<Pinned> {
        let baked = Some(self.baking.measured()).filter(|baked| !self.is_out_of_date(baked))?;
        Some(Pinned { source: self.source.clone(), baked: baked.clone(), tuning: self.tuning().clone() })
    }

    /// Whether a chain was made with other settings than the present ones.
    pub fn is_out_of_date(&self, baked: &DrawableChain) -> bool {
        baked.settings.as_ref() != Some(&self.bake_settings())
    }

    pub fn bake_settings(&self) -> BakeSettings {
        Tuning { platform: self.platform(), ..self.tuning().clone() }.bake_settings(self.source.bounds.radius)
    }

    /// A document that has no files on disk.
    pub(crate) fn new(source: Source, defaults: Tuning, tuning: Tuning) -> Self {
        let baking = Baking::new(DrawableChain::source_only(&source));
        Self {
            source: Arc::new(source),
            defaults,
            project: Project::default(),
            viewed_platform: None,
            history: History::new(tuning),
            baking,
            presets: Default::default(),
            is_of_group: false,
            saved_state: Default::default(),
            stamps: Default::default(),
            sample: Default::default(),
        }
    }
}
