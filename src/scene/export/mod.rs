//! A whole scene as an engine takes it: its assets' exports, its objects and its groups.

mod assets;
mod godot;
mod proxies;
mod tiles;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_store::export::{self, Engine, ExportFiles, Exported, Options};
use lodscope_store::{SaveError, Stored, exports};
use proxies::Proxies;
use serde_json::{Value, json};

use super::check::{require_fresh, require_within_limits};
use super::group_record::{folder_of_groups, fresh_record, record_path, scene_stem};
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

/// Exports a scene to `out`. A scene that fails `lodscope check` is refused.
pub fn export(
    (scene, path): (Scene, &Path),
    chains: &Chains,
    target: SceneTarget,
    out: &Path,
    options: Options,
    task: &Task,
) -> Result<Exported, SaveError> {
    let world = World::read(&scene, path, chains, &[], task)?;
    require_fresh(&world, path)?;
    require_within_limits(&world, path)?;
    if world.objects.is_empty() {
        return Err(FileError::new(path, "it has no objects").into());
    }
    let stem = lodscope_store::short_stem(&scene_stem(path));
    let at = out.join(format!("{stem}.scene.{}{}", target.key(), exports::SUFFIX));
    lodscope_store::finish_interrupted(&at, task)?;
    if !options.overwrite {
        exports::require_own(&at, path)?;
    }
    let earlier = assets::listed_by(&at);
    let mut done = Exported { record: at, written: Vec::new(), warnings: world.warnings.clone() };
    let props = world.props.clone();
    let setup = Setup::new(scene, world.into(), props);
    let proxies = Proxies::new(&setup);
    let mut bundle = ExportFiles::new(stem.clone());
    let mut inputs = inputs(&setup, path);
    let record = match target {
        SceneTarget::Tiles => {
            let has_nodes = setup.world.levels.iter().any(|link| link.nodes.is_some());
            done.warnings
                .extend(has_nodes.then(|| "Tiles have no lights, empty nodes or collision shapes.".to_owned()));
            tiles::tileset(&setup, &proxies, &mut bundle, path)?
        }
        SceneTarget::Engine(engine) => {
            let assets = assets::export_all(&setup, Options { engine, ..options }, &mut done, task)?;
            inputs.extend(assets.iter().filter_map(|asset| Some(out.join(asset["record"].as_str()?))));
            let mut record = json!({ "target": engine.key(), "assets": assets });
            record["groups"] = groups(
                &setup,
                &proxies,
                &mut bundle,
                (engine, options.occluder),
                &folder_of_groups(path, chains.out.as_deref()),
            )?
            .into();
            record["objects"] =
                (0..setup.world.object_count()).map(|object| self::object(&setup, &proxies, object)).collect();
            record["nodes"] = nodes(&setup, engine, &mut bundle)?.into();
            bundle.add_scripts(export::scripts(engine));
            if engine == Engine::Godot {
                let text = godot::scene(&stem, &record, &bundle).in_file(path)?;
                record["file"] = bundle.add(".tscn", text.into()).into();
            }
            record
        }
    };
    done.written.extend(exports::write(&done.record, bundle.with_record(record), &inputs, options.overwrite, task)?);
    assets::remove_unused(&earlier, &done.record, task)?;
    lodscope_store::texture_pool::sweep(out, task)?;
    Ok(done)
}

/// Every file that the export is made from, starting with the scene's own.
fn inputs(setup: &Setup, path: &Path) -> Vec<PathBuf> {
    let layouts = setup.scene.layouts.iter().map(|layout| files::resolve(files::folder_of(path), layout));
    let levels = setup.world.levels.iter().flat_map(|link| link.inputs.iter().chain(&link.nodes).cloned());
    let chains = setup.props.iter().flat_map(|prop| &prop.chain);
    let of_chains =
        chains.flat_map(|chain| chain.stored.iter().flat_map(Stored::input_files).chain(chain.proxy_file.clone()));
    let manifests = setup.props.iter().map(|prop| prop.manifest_path.clone());
    [path.to_owned()].into_iter().chain(layouts).chain(levels).chain(manifests).chain(of_chains).collect()
}

/// A GLB for each level file's lights, empty nodes and collision shapes.
fn nodes(setup: &Setup, engine: Engine, bundle: &mut ExportFiles) -> Result<Vec<String>, FileError> {
    let one = |(index, path): (usize, &PathBuf)| {
        let bytes = export::as_model(&formats::read(path)?.asset, engine, false).in_file(path)?;
        Ok(bundle
            .add(&format!("_nodes{}.glb", if index == 0 { String::new() } else { (index + 1).to_string() }), bytes))
    };
    setup.world.levels.iter().flat_map(|link| &link.nodes).enumerate().map(one).collect()
}

fn object(setup: &Setup, proxies: &Proxies, object: usize) -> Value {
    let placed = &setup.world.objects[object];
    let matrix = glam::DMat4::from(placed.world_from_object).to_cols_array();
    let mut entry = json!({ "name": setup.world.label(object), "asset": placed.prop, "matrix": matrix, "group": proxies.of_object(setup, object) });
    placed.extras.iter().for_each(|extras| entry["extras"] = json!(extras));
    entry
}

fn groups(
    setup: &Setup,
    proxies: &Proxies,
    bundle: &mut ExportFiles,
    (engine, has_occluders): (Engine, bool),
    folder: &Path,
) -> Result<Vec<Value>, FileError> {
    let mut platforms = setup.props.iter().filter_map(|prop| prop.chain.as_ref()?.platform());
    let is_compressed = platforms.any(|platform| platform.compress);
    let mut entries = Vec::new();
    for &(instance, parent) in &proxies.list {
        let group = &setup.world.groups[setup.instances[instance].object - setup.world.object_count()];
        let saved = fresh_record(group, folder).map_err(|cause| FileError::new(&record_path(group, folder), cause))?;
        let mut copy = |file: Option<String>| {
            file.map(|file| {
                let path = folder.join(&file);
                let asset = formats::read(&path)?.asset;
                // Glass keeps the source's own materials and maps, which may be ones that the engine does not read.
                let bytes =
                    match is_compressed || asset.resolved_materials().iter().any(|material| material.is_blended()) {
                        true => export::as_model(&asset, engine, is_compressed).in_file(&path)?,
                        false => files::read(&path)?,
                    };
                Ok::<_, FileError>(bundle.add(&format!("_groups/{file}"), bytes))
            })
            .transpose()
        };
        let screen = &setup.screens[0];
        let switch = setup.selector(setup.prop_of(instance), screen, screen.profile.fov_y_deg).switches()[1];
        entries.push(json!({
            "name": group.name, "parent": parent, "objects": group.objects,
            "file": copy(saved.file)?, "occluder": copy(saved.occluder.filter(|_| has_occluders))?,
            "center": group.bounds.center, "radius": group.bounds.radius, "error": saved.error, "triangles": saved.triangles,
            "refine_distance": switch.refine_distance, "coarsen_distance": switch.coarsen_distance, "limits": switch.limits,
            "fade_s": setup.selection(setup.prop_of(instance)).fade_s,
        }));
    }
    Ok(entries)
}
