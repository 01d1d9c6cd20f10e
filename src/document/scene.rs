//! The open scene, with its undo, and its review kept in step with it in the background.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lodscope_asset::Counts;
use lodscope_bake::ChainEntry;
use lodscope_bake::settings::{Platform, SelectionSettings, Units};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::geometry::Sphere;
use lodscope_base::jobs::{Derived, Shared, Wake};
use lodscope_base::{files, human, json};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::export::SceneTarget;
use lodscope_scene::report::{Report, ReviewReport};
use lodscope_scene::{
    Chains, Grouping, LevelMesh, LevelStats, Objects, Prop, PropChain, Review, Scatter, Scene, Setup, World, hlod,
    level_file,
};
use lodscope_store as store;
use lodscope_store::{Conflict, Project, SaveError};

use super::{Document, DrawableLevel, History, SaveState};

/// The chain that is open in Tune, when it differs from the one on disk.
#[derive(Clone, PartialEq)]
struct UnsavedChain {
    manifest_path: PathBuf,
    selection: SelectionSettings,
    units: Units,
    bounds: Sphere,
    levels: Vec<(LevelStats, DrawableLevel)>,
}

impl UnsavedChain {
    fn of(document: &Document) -> Option<Self> {
        let baked = document.baking.measured();
        let tuning = document.tuning();
        let manifest_path = document
            .manifest_path()
            .filter(|_| {
                document.save_state() != SaveState::Saved && baked.settings.is_some() && document.platform().is_none()
            })?
            .to_owned();
        let source = &document.source;
        let stats = |counts: Counts, entry: Option<&ChainEntry>, texture_bytes: usize| LevelStats {
            triangles: counts.triangles,
            draw_calls: counts.draw_calls,
            error: entry.and_then(ChainEntry::error).unwrap_or(0.0),
            request: entry.and_then(|entry| entry.request),
            texture_bytes,
            is_picture: entry.is_some_and(|entry| entry.level.origin().is_picture()),
        };
        let coarser = baked.chain.entries.iter().zip(&baked.footprints);
        let coarser = coarser.map(|(entry, footprint)| stats(entry.level.counts, Some(entry), footprint.texture_bytes));
        let lods = [stats(source.counts, None, 0)].into_iter().chain(coarser);
        Some(Self {
            manifest_path,
            selection: tuning.selection.clone(),
            units: tuning.units.clone(),
            bounds: document.source.bounds,
            levels: lods.zip(baked.drawn.clone()).collect(),
        })
    }

    fn in_place_of(&self, prop: &Prop) -> Prop {
        let (lods, level_meshes) = self
            .levels
            .iter()
            .map(|(lod, drawn)| {
                (*lod, LevelMesh { draw_mesh: drawn.draw_mesh.clone(), materials: drawn.materials.clone() })
            })
            .unzip();
        let chain = PropChain::new(self.selection.clone(), self.units.clone(), self.bounds, lods, level_meshes);
        prop.with_chain(chain, vec!["it is shown as it is in Tune, where it is not saved".to_owned()])
    }
}

/// The inputs of a review.
type ReviewKey = (Scene, Shared<World>, Option<UnsavedChain>);
/// The inputs that decide which objects there are, and how many times their files have been rescanned.
type WorldKey = (PathBuf, Objects, Vec<Scatter>, Vec<String>, Grouping, Option<Platform>, u64);

pub struct SceneDocument {
    pub path: PathBuf,
    pub history: History<Scene>,
    /// The scene as last read or written, with the file's hash. None for a new scene.
    saved: Option<(Scene, String)>,
    rescan_count: u64,
    project: Project,
    /// The name of the platform to preview. It is ignored if the project has no such platform.
    pub(super) viewed_platform: Option<String>,
    world: Derived<WorldKey, Result<Arc<World>, String>>,
    reviews: Derived<ReviewKey, Result<Arc<Review>, String>>,
    /// The last review that succeeded.
    review: Option<Arc<Review>>,
    /// Why the present scene could not be reviewed.
    fault: Option<String>,
    is_current: bool,
    /// The game level that the scene was just made from, until the bake of its props starts.
    pub(super) unbaked: Option<level_file::Unpacked>,
}

/// A scene as it was written.
pub(crate) struct SavedScene(PathBuf, Scene, String);

impl SceneDocument {
    fn new(path: PathBuf, scene: Scene, hash: Option<String>) -> Self {
        let saved = hash.map(|hash| (scene.clone(), hash));
        let history = History::new(scene);
        Self {
            path,
            history,
            saved,
            rescan_count: 0,
            project: Project::default(),
            viewed_platform: None,
            world: Derived::default(),
            reviews: Derived::default(),
            review: None,
            fault: None,
            is_current: false,
            unbaked: None,
        }
    }

    /// Reads a scene, and returns it with its warnings. This is slow, so do it on a worker thread.
    pub(super) fn read(path: &Path) -> Result<(Self, Vec<String>), FileError> {
        let bytes = files::read(path)?;
        let (scene, warnings) = Scene::parse(&bytes).in_file(path)?;
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", files::name(path))).collect();
        let project = Project::of_folder(files::folder_of(path))?;
        Ok((Self { project, ..Self::new(files::named(path), scene, Some(files::hash(&bytes))) }, warnings))
    }

    /// A new scene, with a scatter of the asset that is open in Tune if that asset is on disk.
    pub(super) fn begin(path: &Path, tuned: Option<&Document>) -> Self {
        let mut new = Self::new(files::named(path), Scene::default(), None);
        let scatters = tuned.and_then(|document| new.scatter_of(document)).into_iter().collect();
        new.project = tuned.map(|document| document.project.clone()).unwrap_or_default();
        new.history = History::new(Scene { scatters, ..Scene::default() });
        new
    }

    /// A scatter of the document's asset, wide enough for every level to show.
    pub(crate) fn scatter_of(&self, document: &Document) -> Option<Scatter> {
        let last_switch =
            document.selector(document.baking.measured()).and_then(|selector| selector.switches().last().copied());
        let side =
            last_switch.map_or(0.0, |switch| switch.coarsen_distance * 3.0).max(document.source.bounds.radius * 80.0);
        let asset = self.reference_to(document.manifest_path()?);
        let size = [human::rounded(side * document.tuning().units.metres_per_unit); 2];
        Some(Scatter { asset, size, seed: self.scene().scatters.len() as u32 + 1, ..Scatter::default() })
    }

    /// A file's path relative to the scene's folder.
    pub fn reference_to(&self, path: &Path) -> String {
        files::relative(files::folder_of(&self.path), path)
    }

    pub fn scene(&self) -> &Scene {
        self.history.present()
    }

    /// The project's platforms. The scene's own profiles are only extra screens in its review.
    pub fn platforms(&self) -> impl Iterator<Item = &Platform> {
        self.project.platforms()
    }

    /// The platform that the scene is shown on.
    pub fn platform(&self) -> Option<&Platform> {
        self.platforms().find(|platform| self.viewed_platform.as_ref().is_some_and(|name| platform.is_named(name)))
    }

    fn platform_name(&self) -> Option<String> {
        self.platform().map(|platform| platform.name.clone())
    }

    pub fn name(&self) -> String {
        files::name(&self.path).into_owned()
    }

    pub(super) fn as_saved(&self) -> Option<&Scene> {
        self.saved.as_ref().map(|saved| &saved.0)
    }

    pub fn is_edited(&self) -> bool {
        self.as_saved() != Some(self.scene())
    }

    pub fn review(&self) -> Option<&Arc<Review>> {
        self.review.as_ref()
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// Whether the review or the fault is of the scene as it is now.
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    /// The next update reads whatever has changed on disk.
    pub(crate) fn rescan(&mut self) {
        self.rescan_count += 1;
    }

    /// Call once a frame while the review is on screen.
    pub(crate) fn update(&mut self, tuned: Option<&Document>, wake: &Wake) {
        let scene = self.history.present();
        let (path, platform) = (&self.path, self.platform_name());
        let key = (
            path.clone(),
            scene.objects.clone(),
            scene.scatters.clone(),
            scene.layouts.clone(),
            scene.hlod.clone(),
            self.platform().cloned(),
            self.rescan_count,
        );
        let read = || {
            let scene = scene.clone();
            let path = path.clone();
            let platform = platform.clone();
            let known = self
                .review
                .as_ref()
                .filter(|_| platform.is_none())
                .map(|review| review.setup.world.props.clone())
                .unwrap_or_default();
            move |task: &Task| {
                let world = scene
                    .validate()
                    .in_file(&path)
                    .and_then(|()| Chains::on_platform(platform.as_deref(), (&scene, &path), None, Quality::Final))
                    .and_then(|chains| World::read(&scene, &path, &chains, &known, task))
                    .map_err(|error| error.to_string())?;
                for chain in world.props.iter().flat_map(|prop| &prop.chain) {
                    _ = chain.level_meshes();
                }
                Ok(Arc::new(world))
            }
        };
        self.is_current = false;
        let Some((_, world)) = self.world.get(key.clone(), wake, read).filter(|ready| ready.0 == key) else { return };
        let world = match world {
            Ok(world) => world.clone(),
            Err(fault) => {
                // Drop another platform's review, which would be mistaken for this one's.
                self.review.take_if(|review| {
                    review.setup.world.platform.as_ref().map(|shown| &shown.name) != platform.as_ref()
                });
                return (self.fault, self.is_current) = (Some(fault.clone()), true);
            }
        };
        let key = (scene.clone(), Shared(world), tuned.and_then(UnsavedChain::of));
        let (scene, Shared(world), tuned) = key.clone();
        let replay = move |task: &Task| {
            let tuned = tuned.map(|tuned| (files::named(&tuned.manifest_path), tuned));
            let shown = |prop: &Arc<Prop>| {
                tuned
                    .as_ref()
                    .filter(|tuned| tuned.0 == prop.manifest_path)
                    .map_or_else(|| prop.clone(), |tuned| tuned.1.in_place_of(prop).into())
            };
            let props = world.props.iter().map(shown).collect();
            scene
                .validate()
                .and_then(|()| Review::new(Setup::new(scene, world, props).into(), task))
                .map(Arc::new)
                .map_err(|cause| cause.0)
        };
        if let Some((of, review)) = self.reviews.get(key.clone(), wake, || replay) {
            self.review = review.clone().ok().or(self.review.take());
            self.fault = review.clone().err();
            self.is_current = *of == key;
        }
    }

    /// A job that saves the scene as it is now. Without `overwrite`, it replaces only the file that the scene was read
    /// from, and only if that file is unchanged.
    pub(super) fn save(
        &self,
        to: PathBuf,
        overwrite: bool,
    ) -> impl FnOnce(&Task) -> Result<SavedScene, SaveError> + Send + use<> {
        let scene = self.scene().clone();
        let from = self.path.clone();
        let known = self.saved.clone();
        move |task| {
            let to = files::named(&to);
            let scene = if to.parent() == from.parent() {
                scene
            } else {
                scene.moved(files::folder_of(&from), files::folder_of(&to))
            };
            scene.validate().in_file(&to)?;
            let found = to.exists().then(|| files::read(&to).map(|bytes| files::hash(&bytes))).transpose()?;
            let known = known.filter(|known| to == from && Some(&known.1) == found.as_ref());
            match known {
                // Leave the file alone if only its formatting would change.
                Some((saved, hash)) if saved == scene => return Ok(SavedScene(to, scene, hash)),
                None if found.is_some() && !overwrite => {
                    let reason =
                        if to == from { "it has been changed on disk" } else { "it holds another scene" }.to_owned();
                    return Err(SaveError::InTheWay(vec![Conflict { path: to, reason }]));
                }
                _ => {}
            }
            let bytes = json::with_comments_of(&files::text_of(&from), scene.to_json()).into_bytes();
            let hash = files::hash(&bytes);
            Ok(store::write_atomically(&to, bytes, task).map(|()| SavedScene(to, scene, hash))?)
        }
    }

    /// A job that imports changed game levels, then bakes the stale assets and the groups. With `only_known_groups`, a
    /// scene that has no groups gets none.
    pub(super) fn bake(
        &self,
        only_known_groups: bool,
    ) -> impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<> {
        let (scene, path, platform) = (self.scene().clone(), self.path.clone(), self.platform_name());
        move |task| {
            let (tuned, platform) = (&Chains::default(), platform.as_deref());
            let mut world = World::read(&scene, &path, tuned, &[], task)?;
            if world.levels.iter().any(|link| link.staleness().is_some()) {
                for link in &world.levels {
                    level_file::unpack(&link.level, Some(&link.out), false, task)?.bake(None, task, || {})?;
                }
                world = World::read(&scene, &path, tuned, &[], task)?;
            }
            let due =
                world.props.iter().filter(|prop| !prop.is_group && (platform.is_some() || !prop.faults.is_empty()));
            let due = Vec::from_iter(due.map(|prop| prop.tuned_by(files::folder_of(&path))));
            level_file::bake_chains(&due, (None, platform), task, || {})?;
            if only_known_groups && world.groups.is_empty() {
                return Ok(format!(
                    "The chains of {} are up to date.",
                    human::counted(world.asset_count(), "asset", "assets")
                ));
            }
            task.report(0.0, "Baking the groups");
            let chains = &Chains::on_platform(platform, (&scene, &path), None, Quality::Final)?;
            let request =
                hlod::Request { scene: &scene, path: &path, chains, shard: store::Shard::WHOLE, overwrite: false };
            let baked = hlod::bake(&request, task, |_, _| {})?;
            let count = baked.groups.iter().filter(|group| !group.was_up_to_date).count();
            Ok(format!(
                "Baked {count} of {}. {}",
                human::counted(baked.groups.len(), "group", "groups"),
                baked.warnings.join(" ")
            ))
        }
    }

    /// `out` is relative to the scene's folder.
    pub(super) fn export(
        &self,
        out: PathBuf,
        target: SceneTarget,
        options: store::export::Options,
    ) -> impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<> {
        let (scene, path, platform) = (self.scene().clone(), self.path.clone(), self.platform_name());
        move |task| {
            let chains = Chains::on_platform(platform.as_deref(), (&scene, &path), None, options.least_quality)?;
            let out = files::folder_of(&path).join(out);
            let done = lodscope_scene::export::export((scene, &path), &chains, target, &out, options, task)?;
            Ok(format!(
                "Exported to {}, with {}.",
                files::folder_of(&done.record).display(),
                human::counted(done.warnings.len(), "warning", "warnings")
            ) + &done.warnings.first().map(|warning| format!(" {warning}")).unwrap_or_default())
        }
    }

    /// A job that writes the review's report. None until the present scene has been reviewed.
    pub(super) fn save_report(
        &self,
        to: PathBuf,
    ) -> Option<impl FnOnce(&Task) -> Result<String, SaveError> + Send + use<>> {
        let review = self.review.clone().filter(|_| self.is_current && self.fault.is_none())?;
        let (name, path) = (self.name(), self.path.clone());
        Some(move |task: &Task| {
            let report = ReviewReport { review: &review, scene_name: &name, changes: None };
            report.write(&ReviewReport::file(&to, false)?, &[path], task)?;
            Ok(format!("Saved the report as {}.", to.display()))
        })
    }

    pub(super) fn was_saved(&mut self, SavedScene(path, scene, hash): SavedScene) {
        if path.parent() != self.path.parent() {
            // Clear the undo history, whose paths are relative to the old folder.
            self.history = History::new(self.scene().moved(files::folder_of(&self.path), files::folder_of(&path)));
        }
        self.path = path;
        self.saved = Some((scene, hash));
    }
}
