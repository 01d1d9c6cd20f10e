//! A whole scene as an engine takes it: its assets' exports, its objects and its groups.

mod godot;
mod proxies;
mod tiles;

use std::path::Path;
use std::sync::LazyLock;

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, json};
use lodscope_store::export::{self, Among, Engine, ExportFiles, Exported, Options};
use lodscope_store::{SaveError, exports};
use proxies::Proxies;
use serde_json::{Value, json};

use super::group_record::{folder_of_groups, fresh_record, record_path, scene_stem};
use super::hlod::require_fresh_chains;
use super::{Chains, Scene, Setup, World};

/// What a scene is exported for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SceneTarget {
    Engine(Engine),
    Tiles,
}

impl SceneTarget {
    pub fn key(self) -> &'static str {
        if let Self::Engine(engine) = self { engine.key() } else { "tiles" }
    }
}

impl clap::ValueEnum for SceneTarget {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<SceneTarget>> =
            LazyLock::new(|| Engine::ALL.map(SceneTarget::Engine).into_iter().chain([SceneTarget::Tiles]).collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.key().into())
    }
}

/// A scene with a stale chain or a stale group is refused.
pub fn export(
    scene: Scene,
    path: &Path,
    target: SceneTarget,
    out: &Path,
    options: Options,
    task: &Task,
) -> Result<Exported, SaveError> {
    let world = World::read(&scene, path, &Chains::new(None, options.least_quality)?, &[], task)?;
    require_fresh_chains(&world, path)?;
    if world.objects.is_empty() {
        return Err(FileError::new(path, "it has no objects").into());
    }
    let mut warnings = world.warnings.clone();
    let props = world.props.clone();
    let setup = Setup::new(scene, world.into(), props);
    let proxies = Proxies::new(&setup);
    let stem = scene_stem(path);
    let mut bundle = ExportFiles::new(stem.clone());
    let mut written = Vec::new();
    let record = match target {
        SceneTarget::Tiles => tiles::tileset(&setup, &proxies, &mut bundle, path)?,
        SceneTarget::Engine(engine) => {
            let mut assets = Vec::new();
            let mut taken = foldhash::HashSet::default();
            for (index, prop) in setup.props[..setup.world.asset_count()].iter().enumerate() {
                // Assets of one name, from two folders, cannot share one.
                let folders = ["assets".to_owned()].into_iter().chain((2..).map(|copy| format!("assets{copy}")));
                let name = lodscope_store::stem(&prop.manifest_path).to_lowercase();
                let folder =
                    folders.into_iter().find(|folder| taken.insert((folder.clone(), name.clone()))).unwrap_or_default();
                let done = export::export_among(
                    &prop.manifest_path,
                    &out.join(&folder),
                    Options { engine, ..options },
                    Some(Among { depth: 1, selection: Some(&setup.selection(index)) }),
                    task,
                )?;
                written.extend(done.written.iter().map(|file| format!("{folder}/{file}")));
                warnings.extend(done.warnings.iter().map(|warning| format!("{}: {warning}", prop.name())));
                let own = json::parse(&files::text(&files::read(&done.record)?)).in_file(&done.record)?;
                let file = own["file"].as_str().map(|file| format!("{folder}/{file}"));
                assets.push(json!({ "record": files::relative(out, &done.record), "file": file }));
            }
            let mut record = json!({ "target": engine.key(), "assets": assets });
            record["groups"] = groups(&setup, &proxies, &mut bundle, options, path)?.into();
            record["objects"] =
                (0..setup.world.object_count()).map(|object| self::object(&setup, &proxies, object)).collect();
            bundle.add_scripts(export::scripts(engine));
            if engine == Engine::Godot {
                let text = godot::scene(&stem, &record, &bundle).in_file(path)?;
                record["file"] = bundle.add(".tscn", text.into()).into();
            }
            record
        }
    };
    let at = out.join(format!("{stem}.scene.{}{}", target.key(), exports::SUFFIX));
    let inputs = [path.to_owned()]
        .into_iter()
        .chain(setup.props.iter().flat_map(|prop| prop.chain.as_ref()?.proxy_file.clone()));
    written.extend(exports::write(&at, bundle.with_record(record), &Vec::from_iter(inputs), options.overwrite, task)?);
    lodscope_store::texture_pool::sweep(out, task)?;
    Ok(Exported { record: at, written, warnings })
}

fn object(setup: &Setup, proxies: &Proxies, object: usize) -> Value {
    let placed = &setup.world.objects[object];
    let matrix = glam::DMat4::from(placed.world_from_object).to_cols_array();
    json!({ "name": setup.world.label(object), "asset": placed.prop, "matrix": matrix, "group": proxies.of_object(setup, object) })
}

fn groups(
    setup: &Setup,
    proxies: &Proxies,
    bundle: &mut ExportFiles,
    options: Options,
    scene_path: &Path,
) -> Result<Vec<Value>, FileError> {
    let folder = folder_of_groups(scene_path, None);
    let mut entries = Vec::new();
    for &(instance, parent) in &proxies.list {
        let group = &setup.world.groups[setup.instances[instance].object - setup.world.object_count()];
        let saved =
            fresh_record(group, &folder).map_err(|cause| FileError::new(&record_path(group, &folder), cause))?;
        let mut copy = |file: Option<String>| {
            file.map(|file| {
                Ok::<_, FileError>(bundle.add(&format!("_groups/{file}"), files::read(&folder.join(&file))?))
            })
            .transpose()
        };
        let screen = &setup.screens[0];
        let switch = setup.selector(setup.prop_of(instance), screen, screen.profile.fov_y_deg).switches()[1];
        entries.push(json!({
            "name": group.name, "parent": parent, "objects": group.objects,
            "file": copy(saved.file)?, "occluder": copy(saved.occluder.filter(|_| options.occluder))?,
            "center": group.bounds.center, "radius": group.bounds.radius, "error": saved.error, "triangles": saved.triangles,
            "refine_distance": switch.refine_distance, "coarsen_distance": switch.coarsen_distance, "limits": switch.limits,
            "fade_s": setup.selection(setup.prop_of(instance)).fade_s,
        }));
    }
    Ok(entries)
}
