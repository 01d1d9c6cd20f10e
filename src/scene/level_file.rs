//! A game level that is in one file, as a scene: a prop for each distinct mesh, and a layout that places them.

use std::path::{Path, PathBuf};

use glam::{DVec3, dvec3};
use lodscope_asset::{AssetBuilder, Node, Transform, level_file};
use lodscope_bake::settings::Tuning;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_formats as formats;
use lodscope_store as store;
use lodscope_store::export::{ExportFiles, in_metres};
use lodscope_store::{Located, SaveError, Shard, batch, exports};
use serde_json::json;

use super::{CameraPath, Key, SUFFIX, Scene};

const LAYOUT: &str = "layout.glb";
const LONGEST_NAME: usize = 48;

pub struct Unpacked {
    pub scene_path: PathBuf,
    pub props: Vec<PathBuf>,
    pub objects: usize,
    /// Set if the level's own manifest says that it is. Its props then are too.
    pub is_static: Option<bool>,
    pub warnings: Vec<String>,
}

/// From among the objects to far outside them.
pub(super) fn departure(center: DVec3, radius: f64) -> CameraPath {
    let stops = [
        (0.0, dvec3(0.0, 0.12, 0.6)),
        (5.0, dvec3(0.5, 0.4, 1.5)),
        (10.0, dvec3(1.0, 1.2, 3.2)),
        (15.0, dvec3(1.5, 3.0, 8.0)),
    ];
    let keys = stops.map(|(time, place)| Key::new(time, center + place * radius, center));
    CameraPath { name: "Departure".to_owned(), spline: true, keys: keys.into(), ..CameraPath::default() }
}

/// Writes the props and the layout again each time, and the scene only if there is none, since that is the user's.
pub fn unpack(mesh: &Path, out: Option<&Path>, overwrite: bool, task: &Task) -> Result<Unpacked, SaveError> {
    let located = Located::find(mesh)?;
    let import = formats::read(located.require_mesh()?)?;
    let units = located.stored.as_ref().map(|stored| stored.manifest.units.clone()).unwrap_or_default();
    let level = in_metres(import.asset.clone(), &units).in_file(mesh)?;
    let props = level_file::props(&level).in_file(mesh)?;
    if props.is_empty() {
        return Err(FileError::new(mesh, "it has nothing to draw").into());
    }
    let stem = store::stem(&located.mesh);
    let root = out.unwrap_or(files::folder_of(&located.mesh));
    let folder = root.join(format!("{stem}_props"));
    let mut bundle = ExportFiles::new("shared".to_owned());
    let mut layout = AssetBuilder::default();
    let mut taken = foldhash::HashSet::from_iter(["layout".to_owned()]);
    let mut prop_files = Vec::new();
    for prop in &props {
        let plain = lodscope_asset::without_level(&prop.name).replace(|own: char| !own.is_alphanumeric(), "_");
        // The prefix keeps it from being a name that Windows reserves.
        let plain: String = format!("prop_{plain}").chars().take(LONGEST_NAME).collect();
        let names = [plain.clone()].into_iter().chain((2..).map(|copy| format!("{plain}-{copy}")));
        let file = names.into_iter().find(|name| taken.insert(name.to_lowercase())).unwrap_or_default() + ".glb";
        bundle.add_glb_as(&file, &prop.asset).in_file(mesh)?;
        for (label, place) in &prop.places {
            let (scale, rotation, position) = place.to_scale_rotation_translation();
            let mut node = Node { rest: Transform::from_parts(position, rotation, scale), ..Node::default() };
            // As a node's name, it could be taken for a level's or a helper's.
            node.passthrough.set_extra("asset", file.clone().into());
            node.passthrough.set_extra("name", label.clone().into());
            layout.add_node(None, node);
        }
        prop_files.push(folder.join(file));
    }
    bundle.add_glb_as(LAYOUT, &layout.finish().in_file(mesh)?).in_file(mesh)?;
    let record = folder.join(format!("props{}", exports::SUFFIX));
    exports::write(&record, bundle.with_record(json!({ "file": LAYOUT })), &import.files(), overwrite, task)?;

    let scene_path = root.join(format!("{stem}{SUFFIX}"));
    let layout = files::relative(root, &folder.join(LAYOUT));
    let mut warnings = import.warnings;
    if scene_path.exists() {
        let (scene, _) = Scene::parse(&files::read(&scene_path)?).in_file(&scene_path)?;
        warnings.extend(
            (!scene.layouts.contains(&layout))
                .then(|| format!("{} is left as it is. Add \"{layout}\" to its layouts.", files::name(&scene_path))),
        );
    } else {
        let bounds = level.bounds().1;
        let scene =
            Scene { layouts: vec![layout], paths: vec![departure(bounds.center, bounds.radius)], ..Scene::default() };
        store::write_whole(&scene_path, scene.to_json().into(), task)?;
    }
    if !level.helper_placements().is_empty() || !level.hidden_placements().is_empty() {
        warnings.push("Its collision shapes and hidden meshes are in no prop.".to_owned());
    }
    let is_static = located.stored.is_some_and(|stored| stored.manifest.bake.is_static).then_some(true);
    Ok(Unpacked {
        scene_path,
        is_static,
        props: prop_files,
        objects: props.iter().map(|prop| prop.places.len()).sum(),
        warnings,
    })
}

/// Bakes those of some meshes or manifests that are stale, each with its saved settings but for `is_static`.
pub fn bake_chains(
    inputs: &[PathBuf],
    is_static: Option<bool>,
    task: &Task,
    mut done: impl FnMut(),
) -> Result<(), SaveError> {
    let mut outcomes = Vec::new();
    let report = |outcome: batch::BatchOutcome| {
        outcomes.push(outcome.map(drop));
        task.report(
            outcomes.len() as f32 / inputs.len() as f32,
            format!("Baked {} of {} assets", outcomes.len(), inputs.len()),
        );
        done();
    };
    let work = store::gather(inputs, None, false, Shard::WHOLE);
    let retune = |tuning: &mut Tuning, _, _| {
        tuning.bake.is_static = is_static.unwrap_or(tuning.bake.is_static);
        Vec::new()
    };
    batch::run(&batch::Batch { retune: &retune, ..batch::Batch::default() }, work, &task.quiet(), report)
        .map_err(|cause| FileError::new(&inputs[0], cause.to_string()))?;
    outcomes.into_iter().collect()
}
