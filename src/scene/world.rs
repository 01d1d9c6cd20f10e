//! All of a scene's objects, from its list, its scatters and its layouts, with the assets that they are of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use glam::DAffine3;
use indexmap::IndexMap;

use super::{MAX_OBJECTS, Object, Prop, Scene, layout};
use crate::base::cancel::Task;
use crate::base::error::{FileError, InFile};
use crate::base::{files, human};
use crate::reduce::simplify::Quality;
use crate::store;

pub(crate) struct Placed {
    /// An index into the props.
    pub prop: usize,
    pub name: Option<String>,
    pub world_from_object: DAffine3,
}

#[derive(Default)]
pub(crate) struct World {
    pub objects: Vec<Placed>,
    /// In the order in which the scene first names them.
    pub props: Vec<Arc<Prop>>,
    pub warnings: Vec<String>,
}

/// Which saved chains a scene's assets stand for.
pub(crate) struct Chains {
    /// Those of an output folder, as [`store::outputs_in`] gives them. None for the ones that the scene names.
    pub outputs: Option<HashMap<PathBuf, PathBuf>>,
    /// The lowest that does not count as stale.
    pub least_quality: Quality,
}

impl Default for Chains {
    fn default() -> Self {
        Self { outputs: None, least_quality: Quality::Final }
    }
}

impl Chains {
    fn read(&self, reference: String, manifest_path: PathBuf) -> Prop {
        let Some(outputs) = &self.outputs else { return Prop::read(reference, manifest_path, self.least_quality) };
        let is_an_output = || outputs.values().find(|output| files::named(output) == manifest_path);
        match outputs.get(&manifest_path).or_else(is_an_output) {
            Some(output) => Prop::read(reference, output.clone(), self.least_quality),
            None => Prop::missing(reference, manifest_path, "the output folder has no chain for it".to_owned()),
        }
    }
}

/// Two spellings of one manifest are one asset.
struct Index<'a> {
    folder: &'a Path,
    by_reference: HashMap<String, usize>,
    by_manifest: IndexMap<PathBuf, String>,
}

impl Index<'_> {
    fn of(&mut self, reference: &str) -> usize {
        if let Some(&known) = self.by_reference.get(reference) {
            return known;
        }
        let entry =
            self.by_manifest.entry(files::named(&store::manifest_of(&files::resolve(self.folder, reference.trim()))));
        let index = entry.index();
        entry.or_insert_with(|| reference.to_owned());
        self.by_reference.insert(reference.to_owned(), index);
        index
    }

    fn place(&mut self, object: &Object) -> Placed {
        Placed {
            prop: self.of(&object.asset),
            name: object.name.clone(),
            world_from_object: object.world_from_object(),
        }
    }
}

impl World {
    /// An asset that is missing is a fault of its prop, and no error here. Any of `known` whose files are as they were
    /// is not read again.
    pub(crate) fn read(
        scene: &Scene,
        scene_path: &Path,
        chains: &Chains,
        known: &[Arc<Prop>],
        task: &Task,
    ) -> Result<Self, FileError> {
        let folder = files::folder_of(scene_path);
        let mut world = Self::default();
        let mut index = Index { folder, by_reference: HashMap::default(), by_manifest: IndexMap::new() };
        world.objects.extend(scene.objects.0.iter().map(|object| index.place(object)));
        for scatter in &scene.scatters {
            let prop = index.of(&scatter.asset);
            world.objects.extend(scatter.transforms().map(|world_from_object| Placed {
                prop,
                name: None,
                world_from_object,
            }));
        }
        for path in scene.layouts.iter().map(|layout| files::named(&files::resolve(folder, layout))) {
            let (objects, warnings) =
                layout::read(&path, folder, chains.outputs.as_ref().map(|outputs| outputs.keys().cloned().collect()))?;
            world.objects.extend(objects.iter().map(|object| index.place(object)));
            world.warnings.extend(warnings.iter().map(|warning| format!("{}: {warning}", files::name(&path))));
            if world.objects.len() > MAX_OBJECTS {
                return Err(FileError::new(
                    &path,
                    format!("with it the scene is over the limit of {} objects", human::count(MAX_OBJECTS)),
                ));
            }
        }
        for (path, reference) in index.by_manifest {
            task.check().in_file(scene_path)?;
            let is_known =
                |prop: &&Arc<Prop>| prop.manifest_path == path && prop.reference == reference && prop.is_unchanged();
            world
                .props
                .push(known.iter().find(is_known).cloned().unwrap_or_else(|| Arc::new(chains.read(reference, path))));
        }
        Ok(world)
    }

    /// As a person would look for it.
    pub(crate) fn label(&self, object: usize) -> String {
        let Placed { prop, name, .. } = &self.objects[object];
        name.clone().unwrap_or_else(|| format!("{} #{object}", self.props[*prop].name()))
    }
}
