//! A saved chain as an engine takes it: in metres with Y up, with that engine's own thresholds.
//!
//! The scripts are the same for every asset and read their numbers from its record, so no name is ever part of one.

mod clusters;
mod godot;
mod impostor;
mod rule;
pub mod table;
mod tileset;

use std::path::{Path, PathBuf};

pub(crate) use clusters::{CLUSTERS_SUFFIX, write_clusters, write_cut};
use glam::{DAffine3, DVec3};
pub(crate) use godot::godot_name;
use indexmap::IndexMap;
pub(crate) use rule::{Engine, EngineRule, Extent};
use serde_json::Value;
use table::{Row, Table};
pub(crate) use tileset::{TILESET, TILESET_FROM_WORLD, tile_box, write_tiles};

use crate::asset::{Asset, Image, Node, Transform, cuts, images, merge, split_lod_suffix, transforms};
use crate::bake::settings::{Origin, Units};
use crate::bake::shadow::shadow_mesh;
use crate::base::cancel::Task;
use crate::base::error::{Cause, FileError, InFile, Invalid, invalid};
use crate::base::palette;
use crate::formats::{Grouping, LevelFormat, Links};
use crate::measure::select::Selector;
use crate::reduce::occluder::{self, Occluder};
use crate::reduce::simplify::Quality;
use crate::store::manifest::Manifest;
use crate::store::{Fault, Located, Lock, SaveError, Stored, batch, exports};
use crate::{formats, store};

/// The tolerance of shadows, unless a scene has its own.
pub(crate) const SHADOW_PIXEL_ERROR: f64 = 8.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Options {
    pub engine: Engine,
    pub shadow_meshes: bool,
    pub occluder: bool,
    pub level_colors: bool,
    /// The lowest that a chain may have been baked at.
    pub least_quality: Quality,
    pub overwrite: bool,
}

impl Default for Options {
    fn default() -> Self {
        let engine = Engine::default();
        Self {
            engine,
            shadow_meshes: false,
            occluder: false,
            level_colors: false,
            least_quality: Quality::Final,
            overwrite: false,
        }
    }
}

pub(crate) struct Exported {
    pub record: PathBuf,
    /// The files that changed, relative to the record.
    pub written: Vec<String>,
    pub warnings: Vec<String>,
}

/// The files of one export, by their names.
pub(crate) struct ExportFiles {
    stem: String,
    pub files: IndexMap<String, Vec<u8>>,
    scripts: Vec<&'static str>,
}

impl ExportFiles {
    pub(crate) fn new(stem: String) -> Self {
        Self { stem, files: IndexMap::new(), scripts: Vec::new() }
    }

    pub(crate) fn with_record(self, record: Value) -> exports::Export {
        exports::Export { record, files: self.files.into_iter().collect(), scripts: self.scripts }
    }

    fn add_texture(&mut self, image: &Image) -> Option<String> {
        let bytes = image.bytes()?;
        let file = format!("{}_textures/{}.{}", self.stem, &image.key()?.to_hex()[..16], images::extension(bytes)?);
        self.files.entry(file.clone()).or_insert_with(|| bytes.to_vec());
        Some(file)
    }

    /// It is the same for every asset.
    pub(crate) fn add_script(&mut self, file: &'static str, text: String) {
        self.scripts.push(file);
        self.files.insert(file.to_owned(), text.into());
    }

    /// Its textures go beside it, once for all levels.
    pub(crate) fn add_glb(&mut self, ending: &str, asset: &Asset) -> Result<String, Invalid> {
        self.add_glb_as(&format!("{}{ending}", self.stem), asset)
    }

    pub(crate) fn add_glb_as(&mut self, file: &str, asset: &Asset) -> Result<String, Invalid> {
        let mut links = Links { images: vec![None; asset.scene().images.len()], ..Links::of_export() };
        for image in LevelFormat::Glb.images_used(asset) {
            links.images[image] = self.add_texture(&asset.scene().images[image]);
        }
        self.files.insert(file.to_owned(), LevelFormat::Glb.write(asset, &links)?);
        Ok(file.to_owned())
    }

    pub(crate) fn add(&mut self, ending: &str, bytes: Vec<u8>) -> String {
        let file = format!("{}{ending}", self.stem);
        self.files.insert(file.clone(), bytes);
        file
    }
}

/// `path` is a manifest, or the mesh beside one. A chain that fails `lodscope check` is refused.
pub(crate) fn export(path: &Path, out: &Path, options: Options, task: &Task) -> Result<Exported, SaveError> {
    Lock::wait_for_chain(&store::manifest_of(path), task)?;
    let refusal = |path: &Path, faults: &[Fault]| {
        FileError::new(path, format!("it cannot be exported: {}", Fault::joined(faults)))
    };
    if !path.is_file() {
        return Err(FileError::new(path, Cause::NotFound).into());
    }
    let stored = Located::find(path)?.stored.ok_or_else(|| refusal(path, &[Fault::never_baked()]))?;
    let Stored { path, manifest, .. } = &stored;
    let faults = batch::check_saved(&stored, options.least_quality);
    if !faults.is_empty() {
        return Err(refusal(path, &faults).into());
    }
    let mut inputs = vec![path.clone()];
    let mut levels = Vec::new();
    for level in &manifest.levels {
        let import = stored.read_level(level)?;
        inputs.extend(import.files());
        levels.push(import.asset);
    }
    // A save renames the manifest last, so this order misses none.
    if store::is_interrupted(path) || Stored::read(path)?.manifest != *manifest {
        return Err(FileError::new(path, "it was baked again while it was read: export it again").into());
    }
    let mut warnings = stored.warnings.clone();
    warnings.extend(manifest.built_from.iter().flat_map(|built| built.warnings.clone()));
    // A source that is `hero_LOD0` must not give `hero_LOD0_LOD1`.
    let mut bundle = ExportFiles::new(split_lod_suffix(&store::stem(path)).0.to_owned());
    let record = pack(&mut bundle, manifest, &levels, options, &mut warnings, task).in_file(path)?;
    let at = out.join(format!("{}.{}{}", bundle.stem, options.engine.key(), exports::SUFFIX));
    let written = exports::write(&at, bundle.with_record(record), &inputs, options.overwrite, task)?;
    Ok(Exported { record: at, written, warnings })
}

/// Upright too.
pub(crate) fn in_metres(asset: Asset, units: &Units) -> Result<Asset, Invalid> {
    if units.world_from_asset() == DAffine3::IDENTITY {
        return Ok(asset);
    }
    let rest = Transform::from_parts(DVec3::ZERO, units.upright(), DVec3::splat(units.metres_per_unit));
    transforms::under_root(&asset, Node { rest, ..Node::named("Units") })
}

/// Returns the record.
fn pack(
    bundle: &mut ExportFiles,
    manifest: &Manifest,
    all: &[Asset],
    options: Options,
    warnings: &mut Vec<String>,
    task: &Task,
) -> Result<Value, Invalid> {
    let units = &manifest.units;
    let bounds = manifest.bounds.as_ref().ok_or_else(|| invalid!("it has no bounds"))?;
    let mut errors: Vec<_> =
        manifest.levels[1..].iter().map(|level| (level.request.unwrap_or(0), level.error)).collect();
    let shader = impostor::shader(options.engine);
    if shader.is_none() && manifest.levels.last().is_some_and(|last| last.origin == Some(Origin::Impostor)) {
        errors.pop();
        let name = options.engine.name();
        warnings.push(format!(
            "The impostor is left out, since lodscope has no shader for {name}. Cards and billboards need none."
        ));
    }
    let tuned = manifest.selection.selector_on(None, &errors, bounds.radius).scaled(units.metres_per_unit);
    let extent = Extent::of(&all[0].rest_surface().points, bounds.center.into(), units);
    let rule = EngineRule::new(options.engine, &tuned, extent);
    crate::base::error::ensure!(!rule.levels.is_empty(), "it is culled at every distance");
    warnings.extend(rule.departures.iter().cloned());

    let can_hide = matches!(options.engine, Engine::Gltf | Engine::Godot);
    if !can_hide && !all[0].hidden_placements().is_empty() {
        warnings.push("Its hidden meshes are left out, since this engine might draw them.".to_owned());
    }

    let mut record = rule.overall();
    let mut levels = Vec::new();
    record["levels"] = (0..rule.levels.len()).map(|lod| rule.numbers(lod)).collect();
    for (lod, &level) in rule.levels.iter().enumerate() {
        let mut asset = in_metres(all[level].clone(), units)?;
        if !can_hide && !asset.hidden_placements().is_empty() {
            asset = cuts::drop_hidden(&asset)?;
        }
        let entry = &mut record["levels"][lod];
        entry["triangles"] = asset.counts().triangles.into();
        // Unity's script knows by a map's name whether it holds colours.
        let file = |name: &str, image: &Image| match options.engine {
            Engine::Unity => Some(bundle.add(&format!("_impostor_{name}.png"), image.bytes()?.to_vec())),
            _ => bundle.add_texture(image),
        };
        if let Some((uniforms, (file, text))) = impostor::uniforms(&asset, file).zip(shader.clone()) {
            entry["impostor"] = uniforms;
            bundle.add_script(file, text);
        }
        if options.shadow_meshes {
            // The source is shown at any distance, and is given the error of the first level.
            let error = tuned.errors().get(level.max(1)).copied().unwrap_or(0.0);
            let share = if level == 0 { 1.0 } else { SHADOW_PIXEL_ERROR / tuned.tolerance().error_px - 1.0 };
            let locks_border = manifest.bake.lock_border == Some(true) || crate::reduce::health::is_tile(&asset);
            let caster =
                shadow_mesh(&asset, error * share.max(0.0), locks_border, task).map_err(|cause| invalid!("{cause}"))?;
            entry["shadow_triangles"] = caster.counts().triangles.into();
            entry["shadow_file"] = bundle.add_glb(&format!("_LOD{lod}_shadow.glb"), &caster)?.into();
        }
        if options.level_colors {
            asset = transforms::colored(&asset, palette::level(level))?;
        }
        if !matches!(options.engine, Engine::Gltf | Engine::Unity | Engine::Unreal) {
            entry["file"] = bundle.add_glb(&format!("_LOD{lod}.glb"), &asset)?.into();
        }
        levels.push(asset);
    }
    if options.occluder {
        match Occluder::new(&in_metres(all[0].clone(), units)?, DVec3::Y, task).map_err(|cause| invalid!("{cause}"))? {
            Ok(Occluder { triangles, coverage }) => {
                let file = bundle.add_glb("_occluder.glb", &occluder::as_asset(&triangles)?)?;
                record["occluder"] =
                    serde_json::json!({ "file": file, "triangles": triangles.len(), "coverage": coverage });
            }
            Err(reason) => warnings.push(format!("It has no occluder: {reason}.")),
        }
    }
    let stem = bundle.stem.clone();
    let lods = 0..levels.len();
    let mut add_fbx = |grouping| {
        let (bytes, lost) = formats::write_fbx(&stem, &levels, grouping)?;
        if !lost.is_empty() {
            warnings.push(format!("The FBX leaves out its {}.", crate::base::human::listed(&lost)));
        }
        Ok::<_, Invalid>(bytes)
    };
    let (whole, script) = match options.engine {
        Engine::Gltf => {
            let merged = merge::merge_levels(
                &stem,
                &levels,
                &Vec::from_iter(lods.map(|lod| rule.last_coverage(lod, tuned.radius()))),
            )?;
            (Some((".glb", LevelFormat::Glb.write(&merged, &Links::of_export())?)), None)
        }
        Engine::Unity => (
            Some((".fbx", add_fbx(Grouping::Names)?)),
            Some(("Editor/LodscopeImporter.cs", include_str!("scripts/LodscopeImporter.cs"))),
        ),
        Engine::Unreal => {
            let distances: Vec<_> = lods.skip(1).map(|lod| rule.span(lod).0[0]).collect();
            record["skeletal"] = levels[0].can_move().into();
            (
                Some((".fbx", add_fbx(Grouping::Group(&distances))?)),
                Some(("lodscope_import.py", include_str!("scripts/lodscope_import.py"))),
            )
        }
        Engine::Godot => (
            Some((".tscn", godot::scene(&stem, &record).into())),
            Some((godot::SCRIPT, include_str!("scripts/lodscope_lod.gd"))),
        ),
        Engine::Table => (Some((".lodt", table_of(&rule, &tuned, extent, &levels).to_bytes())), None),
        Engine::Three | Engine::Bevy => (None, None),
    };
    if let Some((ending, bytes)) = whole {
        record["file"] = bundle.add(ending, bytes).into();
    }
    if let Some((file, text)) = script {
        bundle.add_script(file, text.to_owned());
    }
    Ok(record)
}

fn table_of(rule: &EngineRule, tuned: &Selector, extent: Extent, levels: &[Asset]) -> Table {
    let row = |(lod, asset): (usize, &Asset)| {
        let [refine_distance, coarsen_distance] = rule.span(lod).0.map(|distance| distance as f32);
        Row {
            refine_distance,
            coarsen_distance,
            error: tuned.errors()[rule.levels[lod]] as f32,
            triangles: asset.counts().triangles as u32,
        }
    };
    let cull = rule.span(levels.len() - 1).1.map_or([f32::INFINITY; 2], |cull| cull.map(|distance| distance as f32));
    Table {
        center: extent.center.as_vec3().into(),
        radius: tuned.radius() as f32,
        cull,
        levels: levels.iter().enumerate().map(row).collect(),
    }
}
