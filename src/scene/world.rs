//! All of a scene's objects, from its list, its scatters and its layouts, with their assets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use glam::DAffine3;
use indexmap::IndexMap;
use lodscope_bake::settings::{Platform, SelectionSettings};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, human};
use lodscope_reduce::simplify::Quality;
use lodscope_store as store;
use lodscope_store::Project;

use super::group_record::{folder_of_groups, fresh_record, has_groups, record_path};
use super::level_link::LevelLink;
use super::plan::{Group, Placed, Plan};
use super::{LevelStats, MAX_OBJECTS, Object, Prop, PropChain, Scene, layout};

#[derive(Default)]
pub struct World {
    pub objects: Vec<Placed>,
    /// The assets, in the order in which the scene first names them.
    pub props: Vec<Arc<Prop>>,
    /// The HLOD groups, if any. Each also has an object and a prop, at the end of those lists.
    pub groups: Vec<Group>,
    /// The side of the smallest cells.
    pub cell_size: f64,
    /// The level files that the layouts were made from.
    pub levels: Vec<LevelLink>,
    pub warnings: Vec<String>,
    /// The platform whose screen replaces the scene's own.
    pub platform: Option<Platform>,
}

/// Which saved chains a scene's assets stand for.
pub struct Chains {
    /// The chains of an output folder, as [`store::outputs_in`] gives them. None means the chains that the scene names.
    pub outputs: Option<HashMap<PathBuf, PathBuf>>,
    /// The output folder, which holds the groups too.
    pub out: Option<PathBuf>,
    /// The lowest bake quality that does not count as stale.
    pub least_quality: Quality,
    /// The platform that the scene is for. With `out`, a chain that was not baked for it is stale.
    pub platform: Option<Platform>,
}

impl Default for Chains {
    fn default() -> Self {
        Self { outputs: None, out: None, least_quality: Quality::Final, platform: None }
    }
}

impl Chains {
    pub fn new(out: Option<&Path>, least_quality: Quality) -> Result<Self, FileError> {
        Ok(Self {
            outputs: out.map(store::outputs_in).transpose()?,
            out: out.map(Path::to_owned),
            least_quality,
            platform: None,
        })
    }

    /// Like [`Self::new`], for a platform of the scene or its project. With no `out`, uses the platform's build folder.
    pub fn on_platform(
        name: Option<&str>,
        (scene, scene_path): (&Scene, &Path),
        out: Option<&Path>,
        least_quality: Quality,
    ) -> Result<Self, FileError> {
        let Some(name) = name else { return Self::new(out, least_quality) };
        let project = Project::of_folder(files::folder_of(scene_path))?;
        let platform = project.platform(name, &scene.profiles).in_file(scene_path)?;
        let out = out.or(project.builds_of(name).ok().filter(|folder| folder.is_dir()));
        // A platform with no caps is only a screen, and can use the tuned chains.
        if out.is_none() && !platform.caps().is_empty() {
            let cause = format!(
                "its assets have not been baked for {name}: run `lodscope bake --platform {name}` on their folder"
            );
            return Err(FileError::new(scene_path, cause));
        }
        Ok(Self { platform: Some(platform), ..Self::new(out, least_quality)? })
    }

    fn read(&self, reference: String, manifest_path: PathBuf) -> Prop {
        let Some(outputs) = &self.outputs else { return Prop::read(reference, manifest_path, self.least_quality) };
        let is_an_output = || outputs.values().find(|output| files::named(output) == manifest_path);
        match outputs.get(&manifest_path).or_else(is_an_output) {
            Some(output) => {
                let mut prop = Prop::read(reference, output.clone(), self.least_quality);
                let baked_for = prop.chain.as_ref().and_then(PropChain::platform);
                let lacking =
                    self.platform.as_ref().filter(|wanted| baked_for.is_none_or(|found| !found.is_named(&wanted.name)));
                prop.faults.extend(lacking.map(|wanted| format!("it was not baked for {}", wanted.name)));
                prop
            }
            None => Prop::missing(reference, manifest_path, "the output folder has no chain for it".to_owned()),
        }
    }
}

/// Numbers the assets, so that two spellings of one manifest's path are one asset.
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
            extras: object.unknown.get("extras").cloned().map(Box::new),
            world_from_object: object.world_from_object(),
            group: None,
        }
    }
}

impl World {
    /// Reads a scene's objects, assets and groups. A missing asset is a fault of its prop, and not an error. A prop in
    /// `known` whose files are unchanged is not read again.
    pub fn read(
        scene: &Scene,
        scene_path: &Path,
        chains: &Chains,
        known: &[Arc<Prop>],
        task: &Task,
    ) -> Result<Self, FileError> {
        let mut world = Self::ungrouped(scene, scene_path, chains, known, task)?;
        let folder = folder_of_groups(scene_path, chains.out.as_deref());
        if has_groups(scene, &folder) {
            world.add_groups(scene, &folder, known);
        }
        Ok(world)
    }

    pub(super) fn add_groups(&mut self, scene: &Scene, folder: &Path, known: &[Arc<Prop>]) {
        let Plan { groups, cell_size, warnings } = Plan::new(&self.objects, &self.props, &scene.hlod);
        for (index, group) in groups.iter().enumerate() {
            // A group takes the selection settings of its object with the lowest pixel error.
            let selections = group
                .objects
                .iter()
                .filter_map(|&object| Some(&self.props[self.objects[object].prop].chain.as_ref()?.selection));
            let strictest =
                selections.min_by(|a, b| a.pixel_error.total_cmp(&b.pixel_error)).cloned().unwrap_or_default();
            let SelectionSettings { pixel_error, hysteresis, fade_s, fov_y_deg, resolution, lod_bias, .. } = strictest;
            let selection = SelectionSettings {
                pixel_error,
                hysteresis,
                fade_s,
                fov_y_deg,
                resolution,
                lod_bias,
                ..SelectionSettings::default()
            };
            let path = record_path(group, folder);
            let is_same = |chain: &PropChain| chain.fingerprint == group.key && chain.selection == selection;
            let known = known.iter().find(|prop| {
                prop.manifest_path == path && prop.chain.as_ref().is_some_and(is_same) && prop.is_unchanged()
            });
            let read = || {
                let chain = fresh_record(group, folder).map(|record| {
                    let (triangles, draw_calls, texture_bytes) =
                        (record.triangles, record.draw_calls, record.texture_bytes.min(1 << 40));
                    let proxy = LevelStats {
                        triangles,
                        draw_calls,
                        texture_bytes,
                        error: record.error,
                        request: Some(0),
                        is_picture: false,
                    };
                    Some(PropChain::of_group(
                        selection.clone(),
                        group.bounds,
                        proxy,
                        folder.join(record.file?),
                        group.key.clone(),
                    ))
                });
                Arc::new(Prop::of_group(&group.name, path.clone(), chain))
            };
            self.props.push(known.cloned().unwrap_or_else(read));
            for &object in &group.objects {
                self.objects[object].group = Some(index);
            }
            let name = Some(format!("Group {}", group.name));
            self.objects.push(Placed {
                prop: self.props.len() - 1,
                name,
                extras: None,
                world_from_object: DAffine3::IDENTITY,
                group: group.parent,
            });
        }
        self.warnings.extend(warnings);
        (self.groups, self.cell_size) = (groups, cell_size);
    }

    /// The number of objects, without the groups.
    pub fn object_count(&self) -> usize {
        self.objects.len() - self.groups.len()
    }

    pub fn asset_count(&self) -> usize {
        self.props.len() - self.groups.len()
    }

    pub(super) fn ungrouped(
        scene: &Scene,
        scene_path: &Path,
        chains: &Chains,
        known: &[Arc<Prop>],
        task: &Task,
    ) -> Result<Self, FileError> {
        let folder = files::folder_of(scene_path);
        // Chains that were baked for the platform already include its LOD bias.
        let platform = chains
            .platform
            .clone()
            .map(|platform| Platform { lod_bias: platform.lod_bias.filter(|_| chains.out.is_none()), ..platform });
        let mut world = Self { platform, ..Self::default() };
        let mut index = Index { folder, by_reference: HashMap::default(), by_manifest: IndexMap::new() };
        world.objects.extend(scene.objects.0.iter().map(|object| index.place(object)));
        for scatter in &scene.scatters {
            let prop = index.of(&scatter.asset);
            world.objects.extend(scatter.transforms().map(|world_from_object| Placed {
                prop,
                name: None,
                extras: None,
                world_from_object,
                group: None,
            }));
        }
        for path in scene.layouts.iter().map(|layout| files::named(&files::resolve(folder, layout))) {
            world.levels.extend(LevelLink::of_layout(&path));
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

    /// The object's name, or its asset's name and its number, such as `rock #7`.
    pub fn label(&self, object: usize) -> String {
        self.objects[object].label(&self.props, object)
    }
}
