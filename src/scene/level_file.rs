//! A game level that is in one file, as a scene: a prop for each distinct mesh, and a layout that places them.

use std::path::{Path, PathBuf};

use glam::{DVec3, dvec3};
use lodscope_asset::level_file::{self, LevelProp};
use lodscope_asset::{Asset, AssetBuilder, Node, Transform};
use lodscope_bake::settings::{BakeSettings, Tuning};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile, Invalid};
use lodscope_base::{files, human};
use lodscope_formats as formats;
use lodscope_store as store;
use lodscope_store::export::{ExportFiles, in_metres};
use lodscope_store::manifest::WrittenFile;
use lodscope_store::provenance::Provenance;
use lodscope_store::{Located, Lock, Retired, SaveError, Shard, Stored, batch, exports, texture_pool};
use serde_json::json;

use super::level_link::{LAYOUT, NODES, RECORD, units_of};
use super::{CameraPath, Key, SUFFIX, Scene, prop_names};

/// Whether `path` is the record of a level's props.
pub fn is_record(path: &Path) -> bool {
    files::name(path) == RECORD
}

pub struct Unpacked {
    pub scene_path: PathBuf,
    pub props: Vec<PathBuf>,
    pub objects: usize,
    /// Set if the level's manifest marks it static, which then applies to its props.
    is_static: Option<bool>,
    pub warnings: Vec<String>,
}

/// A camera path that starts among the objects and ends far outside them.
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

/// The centre and radius of the bulk of the objects. Quantiles keep a ground plane or a far mountain from counting.
fn bulk_sphere(props: &[LevelProp]) -> (DVec3, f64) {
    let quantile = |mut values: Vec<f64>, share: f64| {
        values.sort_by(f64::total_cmp);
        values[((values.len() - 1) as f64 * share) as usize]
    };
    let spheres = props.iter().flat_map(|prop| {
        let sphere = prop.asset.bounds().1;
        prop.places.iter().map(move |place| {
            let scale = place.level_from_prop.to_scale_rotation_translation().0.abs().max_element();
            (place.level_from_prop.transform_point3(sphere.center), sphere.radius * scale)
        })
    });
    let (centers, radii): (Vec<_>, Vec<_>) = spheres.unzip();
    let center = DVec3::from([0, 1, 2].map(|axis| quantile(centers.iter().map(|center| center[axis]).collect(), 0.5)));
    (center, quantile(centers.iter().map(|point| point.distance(center)).collect(), 0.8) + 2.0 * quantile(radii, 0.5))
}

fn layout(props: &[LevelProp], prop_files: &[String]) -> Result<Asset, Invalid> {
    let mut layout = AssetBuilder::default();
    for (file, place) in
        props.iter().zip(prop_files).flat_map(|(prop, file)| prop.places.iter().map(move |place| (file, place)))
    {
        let (scale, rotation, position) = place.level_from_prop.to_scale_rotation_translation();
        let mut node = Node { rest: Transform::from_parts(position, rotation, scale), ..Node::default() };
        // The name goes in the extras, since as a node's name it could be taken for a LOD's or a helper's.
        node.passthrough.set_extra("asset", file.clone().into());
        node.passthrough.set_extra("name", place.label.clone().into());
        place.extras.iter().for_each(|extras| node.passthrough.set_extra("extras", extras.clone()));
        layout.add_node(None, node);
    }
    layout.finish()
}

/// Removes the chain of each prop that has gone, and of each untuned prop whose number of hand-made levels has changed.
/// Returns a sentence for each chain whose settings are kept.
fn retire(
    earlier: &[WrittenFile],
    now: &[(&String, &LevelProp)],
    folder: &Path,
    task: &Task,
) -> Result<Vec<String>, FileError> {
    let neighbours = store::Neighbours::default();
    let now: foldhash::HashMap<_, _> = now.iter().copied().collect();
    let mut notices = Vec::new();
    for old in earlier {
        let (mesh, prop) = (folder.join(&old.file), now.get(&old.file));
        let path = store::manifest_of(&mesh);
        let Some(stored) = Stored::read(&path).ok().filter(|stored| stored.is_for(&mesh)) else { continue };
        let before = stored.manifest.built_from.as_ref().map_or(0, |built| built.source.levels);
        let untuned = store::default_tuning(&mesh, true, before)?;
        let chosen = stored.manifest.own_tuning();
        let is_untuned = Tuning { bake: BakeSettings { is_static: false, ..chosen.bake.clone() }, ..chosen.clone() }
            == untuned
            && stored.manifest.limits.is_empty();
        // A prop file that the user has edited is the user's, and keeps its chain.
        let is_intact = || files::read(&mesh).ok().is_none_or(|bytes| files::hash(&bytes) == old.hash);
        if prop.map_or_else(is_intact, |prop| is_untuned && !chosen.bake.is_static && prop.artist_levels != before) {
            let _lock = Lock::chain(&path, task)?;
            let retired = if is_untuned { Retired { stored, keeps_settings: false } } else { Retired::new(stored) };
            retired.remove(&neighbours, task)?;
            notices.extend(store::retired_path(&mesh).exists().then(|| retired.describe()));
        }
    }
    Ok(notices)
}

/// Splits a level into props and a layout, rewriting both each time. The scene file is the user's, and is written only
/// if there is none.
pub fn unpack(mesh: &Path, out: Option<&Path>, overwrite: bool, task: &Task) -> Result<Unpacked, SaveError> {
    let located = Located::find(mesh)?;
    let import = formats::read(located.require_mesh()?)?;
    let units = units_of(&located);
    let levels = [&import.asset].into_iter().chain(&import.artist_levels).map(|level| in_metres(level.clone(), &units));
    let levels = levels.collect::<Result<Vec<_>, _>>().in_file(mesh)?;
    let (props, unused) = level_file::props(&levels[0], &levels[1..]).in_file(mesh)?;
    if props.is_empty() {
        return Err(FileError::new(mesh, "it has nothing to draw").into());
    }
    let stem = store::stem(&located.mesh);
    let root = out.unwrap_or(files::folder_of(&located.mesh));
    let (folder, scene_path) = (root.join(format!("{stem}_props")), root.join(format!("{stem}{SUFFIX}")));
    let record = folder.join(RECORD);
    store::finish_interrupted(&scene_path, task)?;
    store::finish_interrupted_below(&folder, usize::MAX, task)?;
    if !overwrite {
        exports::require_own(&record, &located.mesh)?;
    }

    let mut bundle = ExportFiles::pooled(String::new(), 0);
    let contents = props.iter().map(|prop| bundle.glb(&prop.asset)).collect::<Result<Vec<_>, _>>().in_file(mesh)?;
    let earlier = Provenance::read(&record).into_iter().flat_map(|found| found.files);
    let earlier = Vec::from_iter(earlier.filter(|entry| prop_names::is_prop_file(&entry.file)));
    let hashes = Vec::from_iter(contents.iter().map(|bytes| files::hash(bytes)));
    let prop_files = prop_names::files(&props, &hashes, &earlier, &folder);
    bundle.files.extend(prop_files.iter().cloned().zip(contents));
    bundle.add_glb(LAYOUT, &layout(&props, &prop_files).in_file(mesh)?).in_file(mesh)?;
    if let Some(nodes) = level_file::other_nodes(&levels[0]).in_file(mesh)? {
        bundle.add_glb(NODES, &nodes).in_file(mesh)?;
    }
    let mut warnings = import.warnings.clone();
    warnings.extend(retire(&earlier, &Vec::from_iter(prop_files.iter().zip(&props)), &folder, task)?);
    exports::write(
        &record,
        bundle.with_record(json!({ "file": LAYOUT, "units": units })),
        &import.files(),
        overwrite,
        task,
    )?;

    let layout = files::relative(root, &folder.join(LAYOUT));
    if scene_path.exists() {
        let (scene, _) = Scene::parse(&files::read(&scene_path)?).in_file(&scene_path)?;
        warnings.extend(
            (!scene.layouts.contains(&layout))
                .then(|| format!("{} is left as it is. Add \"{layout}\" to its layouts.", files::name(&scene_path))),
        );
    } else {
        let (center, radius) = bulk_sphere(&props);
        let scene = Scene { layouts: vec![layout], paths: vec![departure(center, radius)], ..Scene::default() };
        store::write_atomically(&scene_path, scene.to_json().into(), task)?;
    }
    warnings.extend((!levels[0].hidden_placements().is_empty()).then(|| "Its hidden meshes are left out.".to_owned()));
    warnings.extend((unused > 0).then(|| {
        let meshes = human::counted(unused, "mesh", "meshes");
        format!("The artist's coarser levels have {meshes} that no prop takes, since it moves or has no level 0.")
    }));
    let is_static = located.stored.is_some_and(|stored| stored.manifest.own_tuning().bake.is_static).then_some(true);
    Ok(Unpacked {
        scene_path,
        is_static,
        props: prop_files.iter().map(|file| folder.join(file)).collect(),
        objects: props.iter().map(|prop| prop.places.len()).sum(),
        warnings,
    })
}

impl Unpacked {
    /// Bakes the props that are stale. `done` is called after each.
    pub fn bake(&self, is_static: Option<bool>, task: &Task, done: impl FnMut()) -> Result<(), SaveError> {
        bake_chains(&self.props, (is_static.or(self.is_static), None), task, done)?;
        // Sweep only now, since the old chains still referred to the old textures until they were baked again.
        Ok(texture_pool::sweep(files::folder_of(&self.props[0]), task)?)
    }
}

/// Bakes the stale chains among `inputs`, which are meshes or manifests, for a platform if one is named. Each uses its
/// saved settings, except that `is_static` overrides.
pub fn bake_chains(
    inputs: &[PathBuf],
    (is_static, platform): (Option<bool>, Option<&str>),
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
    let work = store::gather_for(platform, inputs, None, false, Shard::WHOLE);
    let retune = |tuning: &mut Tuning, _, _| {
        tuning.bake.is_static = is_static.unwrap_or(tuning.bake.is_static);
        Vec::new()
    };
    let retuned_keys: &[_] = if is_static.is_some() { &["bake.static"] } else { &[] };
    batch::run(
        &batch::Batch { retune: &retune, retuned_keys, platform, ..batch::Batch::default() },
        work,
        &task.quiet(),
        report,
    )
    .map_err(|cause| FileError::new(&inputs[0], cause.to_string()))?;
    outcomes.into_iter().collect()
}
