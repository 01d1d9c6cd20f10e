//! An asset as a scene uses it: its saved chain, and whether that can be trusted.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use glam::DAffine3;
use lodscope_asset::MAX_LEVELS;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_bake::settings::{Platform, Profile, SelectionSettings, Units};
use lodscope_base::cancel::once;
use lodscope_base::error::FileError;
use lodscope_base::files;
use lodscope_base::files::Stamp;
use lodscope_base::geometry::Sphere;
use lodscope_formats as formats;
use lodscope_formats::Import;
use lodscope_measure::Renderable;
use lodscope_measure::pop::{self, Difference, Frame, PopCamera};
use lodscope_measure::select::Selector;
use lodscope_reduce::simplify::Quality;
use lodscope_store as store;
use lodscope_store::manifest::{LevelRecord, Origin, SourceFacts};
use lodscope_store::{Hashes, Stored};

/// One level's figures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LevelStats {
    pub triangles: usize,
    pub draw_calls: usize,
    pub error: f64,
    /// The level's index in `bake.levels`, if it has one.
    pub request: Option<usize>,
    pub texture_bytes: usize,
    /// The level looks right only from the camera's direction, so it cannot be baked into a group.
    pub is_picture: bool,
}

/// One level, ready to draw about the centre of the bounds.
#[derive(Clone)]
pub struct LevelMesh {
    pub draw_mesh: Arc<DrawMesh>,
    pub materials: Arc<MaterialSet>,
}

pub struct PropChain {
    pub selection: SelectionSettings,
    pub units: Units,
    pub bounds: Sphere,
    /// The figures of each level, starting with the source.
    pub lods: Vec<LevelStats>,
    /// A hash of the levels and the units.
    pub(super) fingerprint: String,
    pub(super) stored: Option<Stored>,
    /// For a group, the file of its proxy.
    pub proxy_file: Option<PathBuf>,
    flips: Mutex<Vec<((usize, PopCamera), f64)>>,
    level_meshes: OnceLock<Vec<LevelMesh>>,
}

pub struct Prop {
    /// The asset's path, as the scene spells it.
    pub reference: String,
    pub manifest_path: PathBuf,
    /// Why the bake is stale or missing.
    pub faults: Vec<String>,
    /// None if there is no usable bake.
    pub chain: Option<PropChain>,
    /// The prop is a group of objects, and `manifest_path` is the group's record.
    pub is_group: bool,
    stamps: Vec<(PathBuf, Stamp)>,
}

impl PropChain {
    /// A chain that is held in memory, and is not on disk.
    pub fn new(
        selection: SelectionSettings,
        units: Units,
        bounds: Sphere,
        lods: Vec<LevelStats>,
        level_meshes: Vec<LevelMesh>,
    ) -> Self {
        Self {
            selection,
            units,
            bounds,
            lods,
            fingerprint: String::new(),
            stored: None,
            proxy_file: None,
            flips: Mutex::default(),
            level_meshes: level_meshes.into(),
        }
    }

    /// A group as a chain of two levels. The first is empty, since the objects draw themselves, and the second is the
    /// proxy.
    pub(super) fn of_group(
        selection: SelectionSettings,
        bounds: Sphere,
        proxy: LevelStats,
        file: PathBuf,
        key: String,
    ) -> Self {
        let nothing = LevelStats { triangles: 0, draw_calls: 0, error: 0.0, texture_bytes: 0, ..proxy };
        let chain = Self::new(selection, Units::default(), bounds, vec![nothing, proxy], Vec::new());
        Self { fingerprint: key, proxy_file: Some(file), level_meshes: OnceLock::new(), ..chain }
    }

    /// The slot that a level is counted in: its own number, or [`GROUP_SLOT`] for a group.
    pub fn slot(&self, lod: usize) -> usize {
        if self.is_group() { GROUP_SLOT } else { lod }
    }

    pub(crate) fn is_group(&self) -> bool {
        self.proxy_file.is_some()
    }

    /// The platform that the chain was baked for.
    pub(super) fn platform(&self) -> Option<&Platform> {
        self.stored.as_ref()?.manifest.platform()
    }

    fn source_facts(&self) -> Option<SourceFacts> {
        Some(self.stored.as_ref()?.manifest.built_from.as_ref()?.source)
    }

    /// Whether the asset has a skin or a clip.
    pub(super) fn can_move(&self) -> bool {
        self.source_facts().is_some_and(|facts| facts.can_move)
    }

    /// Whether the asset is under about half as tall as it is wide.
    pub(super) fn is_flat(&self) -> bool {
        self.source_facts().is_some_and(|facts| self.units.size(facts.aabb()).y < self.bounds.radius * 0.7)
    }

    /// The FLIP score of a switch, as Tune gives it. It is cached for each camera.
    pub(super) fn switch_flip(&self, selector: &Selector, level: usize) -> f64 {
        let cameras = self.switch_cameras(selector, level);
        let lock = || self.flips.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let known = lock().iter().find(|entry| entry.0 == (level, cameras[0])).map(|entry| entry.1);
        known.unwrap_or_else(|| {
            let flip = self.pair(level).map_or(0.0, |pair| pop::switch_flip(pair, &cameras));
            lock().push(((level, cameras[0]), flip));
            flip
        })
    }

    /// Renders of both levels of a switch and their difference, from the direction that scores worst.
    pub(crate) fn worst_view(&self, selector: &Selector, level: usize) -> Option<([Frame; 2], Difference)> {
        let pair = self.pair(level)?;
        let views = self.switch_cameras(selector, level).map(|camera| pair.map(|level| camera.draw(level)));
        let views = views.into_iter().filter_map(|frames| Some((pop::difference(&frames[0], &frames[1])?, frames)));
        views.max_by(|a, b| a.0.score.total_cmp(&b.0.score)).map(|(difference, frames)| (frames, difference))
    }

    fn switch_cameras(&self, selector: &Selector, level: usize) -> [PopCamera; 3] {
        PopCamera::around_switch(selector, level, self.units.upright().inverse())
    }

    /// The two levels of the switch to `level`, the finer first.
    fn pair(&self, level: usize) -> Option<[Renderable<'_>; 2]> {
        let pair = self.level_meshes().get(level - 1..=level)?;
        Some([0, 1].map(|side| Renderable { draw_mesh: &pair[side].draw_mesh, materials: &pair[side].materials }))
    }

    /// The coarsest level that is a mesh, and is within an error in the asset's units.
    pub(super) fn stand_in(&self, error: f64) -> usize {
        self.lods.iter().rposition(|lod| lod.error <= error && !lod.is_picture).unwrap_or(0)
    }

    /// The triangle count of the coarsest level that is within an error in the asset's units.
    pub(super) fn triangles_at(&self, error: f64) -> usize {
        self.lods.iter().rfind(|lod| lod.error <= error).unwrap_or(&self.lods[0]).triangles
    }

    pub(crate) fn saved(stored: Stored) -> Option<Self> {
        let manifest = &stored.manifest;
        let bounds = manifest
            .bounds
            .as_ref()
            .filter(|bounds| bounds.radius > 0.0 && (1..super::MAX_LODS).contains(&manifest.levels.len()))?;
        // Clamp the counts, since an impossible one in an edited manifest would overflow the sums.
        let lod = |level: &LevelRecord| {
            let [triangles, draw_calls] =
                [level.triangles, level.draw_calls].map(|count| count.min(lodscope_asset::MAX_TRIANGLES));
            LevelStats {
                triangles,
                draw_calls,
                error: level.error,
                request: level.request,
                texture_bytes: level.texture_bytes.unwrap_or(0).min(1 << 40),
                is_picture: level.origin.is_some_and(Origin::is_picture),
            }
        };
        let bounds = Sphere { center: bounds.center.into(), radius: bounds.radius };
        let mut lods: Vec<_> = manifest.levels.iter().map(lod).collect();
        let caps = manifest.platform().map(Platform::caps).filter(|caps| !caps.is_empty());
        if caps.is_some() && manifest.first_shipped() > 0 {
            lods[0].texture_bytes = 0;
        }
        let levels = Vec::from_iter(manifest.levels.iter().map(|level| (&level.hash, level.error)));
        let made_from = serde_json::json!((
            manifest.built_from.as_ref().map(|built| &built.source_hash),
            &manifest.node,
            levels,
            &manifest.units
        ));
        Some(Self {
            fingerprint: files::hash(
                format!("{made_from}{}", caps.map(|caps| format!("{caps:?}")).unwrap_or_default()).as_bytes(),
            ),
            proxy_file: None,
            flips: Mutex::default(),
            selection: manifest.selection.clone(),
            units: manifest.units.clone(),
            bounds,
            lods,
            stored: Some(stored),
            level_meshes: OnceLock::new(),
        })
    }

    /// The transform from the space of [`Self::level_meshes`], which is centred on the bounds, to metres with Y up.
    pub fn object_from_mesh(&self) -> DAffine3 {
        self.units.world_from_asset() * DAffine3::from_translation(self.bounds.center)
    }

    pub(crate) fn selector(&self, selection: &SelectionSettings, profile: Option<&Profile>) -> Selector {
        let levels: Vec<_> = self.lods[1..].iter().map(|lod| (lod.request, lod.error)).collect();
        selection.selector_on(profile, &levels, self.bounds.radius)
    }

    /// The mesh of each level, read on first use. A level that cannot be read is empty, and is among the prop's faults.
    pub fn level_meshes(&self) -> &[LevelMesh] {
        once::<Vec<LevelMesh>>(&self.level_meshes, || {
            let empty = || LevelMesh { draw_mesh: Arc::default(), materials: Arc::default() };
            if let Some(file) = &self.proxy_file {
                let proxy = formats::read(file).map_or_else(
                    |_| empty(),
                    |Import { asset, .. }| LevelMesh {
                        draw_mesh: DrawMesh::new(&asset, asset.rest_pose(), self.bounds.center).into(),
                        materials: MaterialSet::new(&asset).into(),
                    },
                );
                proxy.materials.decode_all();
                return vec![empty(), proxy];
            }
            let Some(stored @ Stored { manifest, .. }) = &self.stored else { return Vec::new() };
            let mut shared = None::<(usize, Arc<MaterialSet>)>;
            let mut is_source_clay = None;
            let read_mesh = |level: &LevelRecord| {
                let Ok(import) = stored.read_level(level) else {
                    return empty();
                };
                let asset = &import.asset;
                let images = import.asset.scene().images.len();
                // Baked GLB levels list the same images, which need decoding only once.
                let is_alike = level.origin == Some(Origin::Reduced) && files::extension(level.file.as_ref()) == "glb";
                let is_clay = *is_source_clay.get_or_insert_with(|| lodscope_bake::is_clay(asset));
                let materials = match shared.as_ref().filter(|shared| is_alike && shared.0 == images) {
                    _ if is_clay && level.origin.is_some_and(Origin::is_rebaked) => {
                        Arc::new(MaterialSet::new(asset).in_clay())
                    }
                    Some((_, known)) if known.has_materials_of(asset) => known.clone(),
                    Some((_, known)) => Arc::new(known.shared_with(asset)),
                    None => Arc::new(MaterialSet::new(asset)),
                };
                materials.decode_all();
                shared = is_alike.then(|| (images, materials.clone())).or(shared.take());
                LevelMesh {
                    draw_mesh: Arc::new(DrawMesh::new(asset, asset.rest_pose(), self.bounds.center)),
                    materials,
                }
            };
            manifest.levels.iter().map(read_mesh).collect()
        })
    }
}

/// The mesh that a bake would write this manifest for.
fn mesh_beside(manifest_path: &Path) -> Option<PathBuf> {
    let named = |extension| manifest_path.with_file_name(format!("{}.{extension}", store::stem(manifest_path)));
    formats::EXTENSIONS.iter().map(named).find(|path| path.is_file())
}

impl Prop {
    /// A copy of the prop with another chain than the one on disk.
    pub fn with_chain(&self, chain: PropChain, faults: Vec<String>) -> Self {
        Self {
            reference: self.reference.clone(),
            manifest_path: self.manifest_path.clone(),
            faults,
            chain: Some(chain),
            is_group: false,
            stamps: Vec::new(),
        }
    }

    pub fn name(&self) -> String {
        match store::stem(&self.manifest_path) {
            _ if self.is_group => self.reference.clone(),
            // Model libraries call every download `scene`, so use the folder's name.
            stem if stem == "scene" => files::name(files::folder_of(&self.manifest_path)).into_owned(),
            stem => stem,
        }
    }

    /// The file to open in order to tune the asset.
    pub fn tuned_by(&self, scene_folder: &Path) -> PathBuf {
        let named = || files::named(&files::resolve(scene_folder, &self.reference));
        let is_platforms = self.chain.as_ref().and_then(PropChain::platform).is_some();
        [self.manifest_path.clone(), named()]
            .into_iter()
            .skip(is_platforms.into())
            .find(|path| path.exists())
            .or_else(|| mesh_beside(&self.manifest_path).or(mesh_beside(&named())))
            .unwrap_or_else(named)
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.stamps.iter().all(|(path, stamp)| files::stamp(path) == *stamp)
    }

    pub(super) fn missing(reference: String, manifest_path: PathBuf, fault: String) -> Self {
        let stamps = vec![(manifest_path.clone(), files::stamp(&manifest_path))];
        Self { reference, manifest_path, faults: vec![fault], chain: None, is_group: false, stamps }
    }

    pub(super) fn read(reference: String, manifest_path: PathBuf, least_quality: Quality) -> Self {
        let stamped = |path: PathBuf| (path.clone(), files::stamp(&path));
        let mut stamps = vec![stamped(manifest_path.clone())];
        let stored = match Stored::read_if_present(&manifest_path) {
            Ok(Some(stored)) => stored,
            Ok(None) => {
                let fault = match mesh_beside(&manifest_path) {
                    Some(mesh) => format!("{} has no manifest yet", files::name(&mesh)),
                    None => format!("{} is missing", files::name(&manifest_path)),
                };
                return Self::missing(reference, manifest_path, fault);
            }
            Err(FileError { cause, .. }) => {
                return Self::missing(reference, manifest_path, format!("its manifest cannot be read: {cause}"));
            }
        };
        stamps.extend(stored.watched_files().into_iter().map(stamped));
        let stale = store::staleness(&stored, least_quality, &Hashes::default());
        let mut faults: Vec<_> = stale.into_iter().map(|fault| fault.message).collect();
        let chain = PropChain::saved(stored);
        if chain.is_none() && faults.is_empty() {
            faults.push("its manifest has no usable levels".to_owned());
        }
        Self { reference, manifest_path, faults, chain, is_group: false, stamps }
    }

    /// The prop of a group. A stale or skipped group has no chain, and its objects draw themselves.
    pub(super) fn of_group(name: &str, record_path: PathBuf, chain: Result<Option<PropChain>, String>) -> Self {
        let files =
            [record_path.clone()].into_iter().chain(chain.iter().flatten().flat_map(|chain| chain.proxy_file.clone()));
        let stamps = files.map(|path| (path.clone(), files::stamp(&path))).collect();
        let faults = chain.as_ref().err().into_iter().cloned().collect();
        Self {
            reference: name.to_owned(),
            manifest_path: record_path,
            faults,
            chain: chain.ok().flatten(),
            is_group: true,
            stamps,
        }
    }
}

/// The most steps that a chain can have: the source, the levels and the cull.
pub const MAX_LODS: usize = MAX_LEVELS + 2;
/// The slot in which groups' proxies are counted. It is free, since only a cull could have it and culls are not
/// counted.
pub const GROUP_SLOT: usize = MAX_LODS - 1;
