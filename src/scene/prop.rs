//! An asset as a scene uses it: its saved chain, and whether that can be trusted.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use glam::DAffine3;

use crate::asset::MAX_LEVELS;
use crate::asset::draw_mesh::{DrawMesh, MaterialSet};
use crate::bake::settings::{Profile, SelectionSettings, Units};
use crate::base::cancel::once;
use crate::base::error::FileError;
use crate::base::files;
use crate::base::files::Stamp;
use crate::base::geometry::Sphere;
use crate::measure::select::Selector;
use crate::reduce::simplify::Quality;
use crate::store::manifest::{LevelRecord, Origin};
use crate::store::{Hashes, Stored};
use crate::{formats, store};

/// One level's figures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct LevelStats {
    pub triangles: usize,
    pub draw_calls: usize,
    pub error: f64,
    /// Its entry of `bake.levels`.
    pub request: usize,
}

/// One level, ready to draw about the centre of the bounds.
#[derive(Clone)]
pub(crate) struct LevelMesh {
    pub draw_mesh: Arc<DrawMesh>,
    pub materials: Arc<MaterialSet>,
}

pub(crate) struct PropChain {
    pub selection: SelectionSettings,
    pub units: Units,
    pub bounds: Sphere,
    /// The source first.
    pub lods: Vec<LevelStats>,
    stored: Option<Stored>,
    looks: OnceLock<Vec<LevelMesh>>,
}

pub(crate) struct Prop {
    /// As the scene names it.
    pub reference: String,
    pub manifest_path: PathBuf,
    /// Why its bake is stale or missing.
    pub faults: Vec<String>,
    /// None if there is no bake to go by.
    pub chain: Option<PropChain>,
    stamps: Vec<(PathBuf, Stamp)>,
}

impl PropChain {
    /// One that is not on disk.
    pub(crate) fn new(
        selection: SelectionSettings,
        units: Units,
        bounds: Sphere,
        lods: Vec<LevelStats>,
        looks: Vec<LevelMesh>,
    ) -> Self {
        Self { selection, units, bounds, lods, stored: None, looks: looks.into() }
    }

    fn saved(stored: Stored) -> Option<Self> {
        let manifest = &stored.manifest;
        let bounds = manifest
            .bounds
            .as_ref()
            .filter(|bounds| bounds.radius > 0.0 && (1..super::MAX_LODS).contains(&manifest.levels.len()))?;
        // A count that no asset can have would overflow the sums.
        let lod = |level: &LevelRecord| {
            let [triangles, draw_calls] =
                [level.triangles, level.draw_calls].map(|count| count.min(crate::asset::MAX_TRIANGLES));
            LevelStats { triangles, draw_calls, error: level.error, request: level.request.unwrap_or(0) }
        };
        let bounds = Sphere { center: bounds.center.into(), radius: bounds.radius };
        let lods = manifest.levels.iter().map(lod).collect();
        Some(Self {
            selection: manifest.selection.clone(),
            units: manifest.units.clone(),
            bounds,
            lods,
            stored: Some(stored),
            looks: OnceLock::new(),
        })
    }

    /// To metres, upright, from the space of its looks.
    pub(crate) fn object_from_look(&self) -> DAffine3 {
        self.units.world_from_asset() * DAffine3::from_translation(self.bounds.center)
    }

    pub(crate) fn selector(&self, selection: &SelectionSettings, profile: Option<&Profile>) -> Selector {
        let levels: Vec<_> = self.lods[1..].iter().map(|lod| (lod.request, lod.error)).collect();
        selection.selector_on(profile, &levels, self.bounds.radius)
    }

    /// One for each step, read when first asked for. A level that cannot be read is empty, and is among the faults.
    pub(crate) fn looks(&self) -> &[LevelMesh] {
        once::<Vec<LevelMesh>>(&self.looks, || {
            let Some(stored @ Stored { manifest, .. }) = &self.stored else { return Vec::new() };
            let mut shared = None::<(usize, Arc<MaterialSet>)>;
            let look = |level: &LevelRecord| {
                let Ok(import) = stored.read_level(level) else {
                    return LevelMesh { draw_mesh: Arc::default(), materials: Arc::default() };
                };
                let asset = &import.asset;
                let images = import.asset.scene().images.len();
                // Baked GLB levels list the same images, which need decoding only once.
                let is_alike = level.origin == Some(Origin::Baked) && files::extension(level.file.as_ref()) == "glb";
                let materials = match shared.as_ref().filter(|shared| is_alike && shared.0 == images) {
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
            manifest.levels.iter().map(look).collect()
        })
    }
}

/// The mesh that a bake would write this manifest for.
fn mesh_beside(manifest_path: &Path) -> Option<PathBuf> {
    let named = |extension| manifest_path.with_file_name(format!("{}.{extension}", store::stem(manifest_path)));
    formats::EXTENSIONS.iter().map(named).find(|path| path.is_file())
}

impl Prop {
    /// With a chain that is not the one on disk.
    pub(crate) fn with_chain(&self, chain: PropChain, faults: Vec<String>) -> Self {
        Self {
            reference: self.reference.clone(),
            manifest_path: self.manifest_path.clone(),
            faults,
            chain: Some(chain),
            stamps: Vec::new(),
        }
    }

    pub(crate) fn name(&self) -> String {
        match store::stem(&self.manifest_path) {
            // Model libraries give every download this name, in a folder that says what it is.
            stem if stem == "scene" => files::name(files::folder_of(&self.manifest_path)).into_owned(),
            stem => stem,
        }
    }

    /// What to open to tune it.
    pub(crate) fn tuned_by(&self, scene_folder: &Path) -> PathBuf {
        let named = || files::named(&files::resolve(scene_folder, &self.reference));
        [self.manifest_path.clone(), named()]
            .into_iter()
            .find(|path| path.exists())
            .or_else(|| mesh_beside(&self.manifest_path))
            .unwrap_or_else(named)
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.stamps.iter().all(|(path, stamp)| files::stamp(path) == *stamp)
    }

    pub(super) fn missing(reference: String, manifest_path: PathBuf, fault: String) -> Self {
        let stamps = vec![(manifest_path.clone(), files::stamp(&manifest_path))];
        Self { reference, manifest_path, faults: vec![fault], chain: None, stamps }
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
        Self { reference, manifest_path, faults, chain, stamps }
    }
}

/// The source, the levels and the cull.
pub(crate) const MAX_LODS: usize = MAX_LEVELS + 2;
