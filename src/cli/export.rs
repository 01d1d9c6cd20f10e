use std::path::{Path, PathBuf};

use lodscope_base::error::{FileError, require_range};
use lodscope_base::files;
use lodscope_base::human::count;
use lodscope_reduce::simplify::Quality;
use lodscope_scene::export::SceneTarget;
use lodscope_scene::{self as scene};
use lodscope_store::export::{BatchPlace, Exported, LOD_BIAS, Options, export_in_batch, export_scripts, record_ending};
use lodscope_store::{
    Fault, Shard, Work, export_stem, exports, finish_interrupted_below, gather, is_manifest, manifest_of, provenance,
    texture_pool,
};
use serde_json::json;

use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use super::scenes::read_scene;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Manifests that have been baked, the meshes beside them, folders of them, or a *.scene.json
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The engine, or a format. 3D Tiles are for a scene
    #[arg(long, ignore_case = true)]
    target: SceneTarget,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Export the chains in this platform's own folder. A folder that was baked for a platform needs no flag
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// For a scene: the folder that `bake --out` wrote its chains to
    #[arg(long, value_name = "DIR")]
    chains: Option<PathBuf>,
    /// Also write a coarser mesh for each level, to cast its shadow
    #[arg(long)]
    shadow_meshes: bool,
    /// Also write a few triangles that lie inside the asset, for occlusion culling
    #[arg(long)]
    occluder: bool,
    /// Write each level's colour to its vertices, to see the switches in the engine
    #[arg(long, alias = "level-colours")]
    level_colors: bool,
    /// The LOD bias of the Unity project's quality settings
    #[arg(long, value_name = "BIAS", default_value_t = 1.0)]
    lod_bias: f64,
    /// The lowest quality that is accepted
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    /// Replace files in the way that this export did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

fn export_one(
    path: &Path,
    out: &Path,
    Arguments { target, platform, chains, .. }: &Arguments,
    options: Options,
    place: Option<BatchPlace>,
) -> Result<Exported, CommandError> {
    Ok(match target {
        _ if scene::is_scene(path) => {
            let read = read_scene(path)?;
            let chains = scene::Chains::on_platform(
                platform.as_deref(),
                (&read, path),
                chains.as_deref(),
                options.least_quality,
            )?;
            scene::export::export((read, path), &chains, *target, out, options, &task())?
        }
        _ if chains.is_some() => {
            Err(FileError::new(path, "--chains is for a scene: name the folder of chains itself"))?
        }
        SceneTarget::Engine(_) => export_in_batch(path, out, options, place, &task())?,
        SceneTarget::Tiles => {
            Err(FileError::new(path, "only a scene is exported as tiles: use `lodscope tiles` for a mesh"))?
        }
    })
}

/// An error for each mesh in a folder that has no chain. A level file needs none, since its props have the chains.
fn never_baked(folder: &Path) -> impl Iterator<Item = FileError> {
    let levels = provenance::records_below(folder).into_iter().filter(|path| scene::level_file::is_record(path));
    let levels =
        Vec::from_iter(levels.filter_map(|path| Some(provenance::Provenance::read(&path)?.subject_path(&path))));
    gather(&[folder.to_owned()], None, false, Shard::WHOLE).into_iter().filter_map(move |work| match work {
        Ok(Work::Chain(input))
            if !input.manifest_path.exists() && !levels.contains(&files::named(&input.located.mesh)) =>
        {
            Some(FileError::new(&input.located.mesh, format!("it cannot be exported: {}", Fault::never_baked())))
        }
        // An error in a manifest is reported when that manifest is exported.
        Err(error) if !is_manifest(&error.path) => Some(error),
        _ => None,
    })
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let &Arguments { ref inputs, ref out, target, shadow_meshes, occluder, level_colors, lod_bias, overwrite, .. } =
        arguments;
    let on_platform = |input: &PathBuf| match &arguments.platform {
        Some(name) if !scene::is_scene(input) => lodscope_store::platform_chains(input, name),
        _ => Ok(input.clone()),
    };
    let inputs = &inputs.iter().map(on_platform).collect::<Result<Vec<_>, _>>()?;
    require_range("--lod-bias", lod_bias, LOD_BIAS)?;
    let engine = if let SceneTarget::Engine(engine) = target { engine } else { Default::default() };
    let least_quality = arguments.quality;
    let options = Options { engine, shadow_meshes, occluder, level_colors, lod_bias, least_quality, overwrite };
    let describe = |path: &Path, Exported { record, written, warnings }: Exported| {
        warn(path, &warnings);
        let lines: String = written.iter().map(|file| format!("  {file}\n")).collect();
        let text = format!("{}{}\n{lines}", record.display(), if written.is_empty() { " (unchanged)" } else { "" });
        (text, json!({ "record": record.to_string_lossy(), "written": written, "warnings": warnings }))
    };
    finish_interrupted_below(out, usize::MAX, &task())?;
    if let [path] = &inputs[..]
        && !path.is_dir()
    {
        let (text, json) = describe(path, export_one(path, out, arguments, options, None)?);
        texture_pool::sweep(out, &task())?;
        return Ok(CommandOutput { text, json, exit: Exit::Done });
    }

    // Each chain, with the subfolder that its export mirrors and the input that it came from.
    let mut chains = indexmap::IndexMap::new();
    let (mut text, mut removed, mut failures) = (String::new(), Vec::new(), Vec::new());
    for input in inputs {
        let found = if input.is_dir() { lodscope_store::chains_in(input) } else { vec![input.clone()] };
        if found.is_empty() {
            return Err(FileError::new(input, "the folder holds no manifest: bake it first").into());
        }
        for path in found {
            let below = files::folder_of(&path).strip_prefix(input).unwrap_or(Path::new("")).to_owned();
            chains.entry(files::named(&path)).or_insert((path, below, input));
        }
    }
    for folder in inputs.iter().filter(|input| input.is_dir() && target != SceneTarget::Tiles) {
        failures.extend(never_baked(folder).map(CommandError::from));
        for outcome in exports::remove_deleted(folder, out, &record_ending(engine), &task()) {
            match outcome {
                Ok(record) => {
                    text += &format!("{} is removed, since its asset has gone.\n", record.display());
                    removed.push(record.to_string_lossy().into_owned());
                }
                Err(error) => failures.push(error.into()),
            }
        }
    }
    if let Some((.., folder)) = chains.values().find(|chain| chain.1 != Path::new("")) {
        export_scripts(folder, out, options, &task())?;
    }
    let mut writers = indexmap::IndexMap::new();
    let mut export_chain = |(path, below, _): &(PathBuf, PathBuf, _)| {
        // One export may never replace another from the same run, even with --overwrite.
        let name = if scene::is_scene(path) { files::name(path).into_owned() } else { export_stem(path) };
        let first = writers.entry(below.join(name).to_string_lossy().to_lowercase()).or_insert_with(|| path.clone());
        if files::named(&manifest_of(first)) != files::named(&manifest_of(path)) {
            let cause = format!("{} is exported under the same name: rename one of them", first.display());
            return Err(FileError::new(path, cause).into());
        }
        let place = BatchPlace { depth: below.components().count(), selection: None };
        export_one(path, &out.join(below), arguments, options, Some(place))
    };
    let (mut exports, mut errors, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    for outcome in failures
        .into_iter()
        .map(Err)
        .chain(chains.values().map(|chain| export_chain(chain).map(|done| (&chain.0, done))))
    {
        match outcome {
            Ok((path, exported)) => {
                let (lines, entry) = describe(path, exported);
                text += &lines;
                exports.push(entry);
            }
            Err(error) => {
                exit = exit.max(error.report());
                errors.push(error.to_string());
            }
        }
        let done = exports.len() + errors.len();
        task().report(
            done as f32 / chains.len().max(done) as f32,
            format!("Exported {done} of {}", chains.len().max(done)),
        );
    }
    texture_pool::sweep(out, &task())?;
    let fresh = exports.iter().filter(|entry| entry["written"] == json!([])).count();
    text += &format!(
        "{} exported, {} up to date, {} failed.\n",
        count(exports.len() - fresh),
        count(fresh),
        count(errors.len())
    );
    Ok(CommandOutput { text, json: json!({ "exports": exports, "removed": removed, "errors": errors }), exit })
}
