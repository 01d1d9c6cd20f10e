//! The `scene` and `hlod` commands.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_base::human::{bytes, count, counted, length};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::hlod::{self, BakedGroup};
use lodscope_scene::{Chains, Scene, level_file};
use lodscope_store::{ReportFile, Shard};
use serde_json::json;

use super::depfile;
use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, progress_bar, task, warn};
use super::table::table;
use super::targets::shard;

/// For the props of a level in one file.
#[derive(clap::Args)]
struct PropFlags {
    /// Bake a level's props as static, as `bake --static` does [default: as the level's manifest says, or else as each prop's does]
    #[arg(long = "static", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    is_static: Option<bool>,
}

#[derive(clap::Args)]
pub(crate) struct SceneArguments {
    /// A mesh file that holds a whole level
    level: PathBuf,
    /// The folder for the scene and its props [default: beside the level]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    props: PropFlags,
    /// Replace props in the way that this command did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

#[derive(clap::Args)]
pub(crate) struct HlodArguments {
    /// A *.scene.json, or a mesh file that holds a whole level
    scene: PathBuf,
    /// Use the chains that `bake --out` wrote to this folder, and write the groups there
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make the proxies from this platform's chains, and fit them to the platform
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Only the Kth of N shares of the groups, with K from 1 to N
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Write the files that each group depends on, for Make or Ninja
    #[arg(long, value_name = "FILE.d")]
    depfile: Option<PathBuf>,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The lowest quality of chain that is accepted
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    #[command(flatten)]
    props: PropFlags,
    /// Replace files in the way that this command did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

/// Reads a scene, and prints a warning for each key that looks like a misspelling.
pub(super) fn read_scene(path: &Path) -> Result<Scene, FileError> {
    let (scene, warnings) = Scene::parse(&files::read(path)?).in_file(path)?;
    warn(path, &warnings);
    Ok(scene)
}

fn unpack(
    level: &Path,
    out: Option<&Path>,
    flags: &PropFlags,
    overwrite: bool,
) -> Result<level_file::Unpacked, lodscope_store::SaveError> {
    let unpacked = level_file::unpack(level, out, overwrite, &task())?;
    warn(level, &unpacked.warnings);
    let bar = progress_bar(unpacked.props.len());
    unpacked.bake(flags.is_static, &task(), || bar.inc(1))?;
    bar.finish_and_clear();
    Ok(unpacked)
}

pub(super) fn scene(SceneArguments { level, out, props, overwrite, .. }: &SceneArguments) -> CommandResult {
    let level_file::Unpacked { scene_path, props, objects, warnings, .. } =
        unpack(level, out.as_deref(), props, *overwrite)?;
    let text = format!(
        "{}\n  {} of {}\n",
        scene_path.display(),
        counted(objects, "object", "objects"),
        counted(props.len(), "prop", "props")
    );
    let props: Vec<_> = props.iter().map(|prop| prop.to_string_lossy()).collect();
    let json =
        json!({ "scene": scene_path.to_string_lossy(), "props": props, "objects": objects, "warnings": warnings });
    Ok(CommandOutput { text, json, exit: Exit::Done })
}

pub(super) fn hlod(arguments: &HlodArguments) -> CommandResult {
    let HlodArguments { scene: path, out, shard, jobs, quality, overwrite, .. } = arguments;
    let depfile =
        arguments.depfile.as_deref().map(|path| ReportFile { path, is_own: depfile::is_own, overwrite: *overwrite });
    if let Some(file) = &depfile {
        depfile::require_name(file.path)?;
        file.require_free(std::slice::from_ref(path))?;
    }
    if let Some(jobs) = jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs.get().min(256)).build_global()?;
    }
    let platform = arguments.platform.as_deref();
    let (path, out) = match lodscope_formats::is_mesh(path) {
        true => {
            let unpacked = unpack(path, out.as_deref(), &arguments.props, *overwrite)?;
            if platform.is_some() {
                level_file::bake_chains(&unpacked.props, (None, platform), &task(), || {})?;
            }
            (unpacked.scene_path, None)
        }
        false if arguments.props.is_static.is_some() => {
            let cause = "--static is for a level in one mesh file: give it to `lodscope bake` for a scene's assets";
            return Err(FileError::new(path, cause).into());
        }
        false => (path.clone(), out.as_deref()),
    };
    let scene = &read_scene(&path)?;
    let chains = &Chains::on_platform(platform, (scene, &path), out, *quality)?;
    let request =
        hlod::Request { scene, path: &path, chains, shard: shard.unwrap_or(Shard::WHOLE), overwrite: *overwrite };
    let bar = progress_bar(1);
    let baked = hlod::bake(&request, &task(), |done, all| {
        bar.update(|state| (state.set_len(all as u64), state.set_pos(done as u64)).1)
    });
    bar.finish_and_clear();
    let hlod::Baked { groups, removed, cell_size, warnings } = baked?;
    warn(&path, &warnings);
    if let Some(file) = &depfile {
        let rules: Vec<_> = groups.iter().map(|group| (group.path.clone(), group.reads.clone())).collect();
        file.write(
            depfile::text(&rules)?.into(),
            &Vec::from_iter(rules.iter().flat_map(|rule| rule.1.clone())),
            &task(),
        )?;
    }
    let row = |BakedGroup { record, .. }: &BakedGroup| {
        let costs =
            [count(record.triangles), count(record.draw_calls), bytes(record.texture_bytes), length(record.error)];
        [record.name.clone(), count(record.objects)].into_iter().chain(costs).collect()
    };
    let header = ["Group", "Objects", "Triangles", "Draws", "Textures", "Error"].map(String::from).to_vec();
    let mut text = table(&[header].into_iter().chain(groups.iter().map(row)).collect::<Vec<_>>());
    text.extend(groups.iter().filter_map(|group| {
        Some(format!("  {} has no proxy: {}.\n", group.record.name, group.record.skipped.as_ref()?))
    }));
    let fresh = groups.iter().filter(|group| group.was_up_to_date).count();
    text += &format!(
        "{} baked, {} up to date, in cells of {}.\n",
        count(groups.len() - fresh),
        count(fresh),
        length(cell_size)
    );
    let entry = |group: &BakedGroup| {
        let mut entry = json!(group.record);
        entry["record"] = group.path.to_string_lossy().into();
        entry["up_to_date"] = group.was_up_to_date.into();
        entry
    };
    let groups: Vec<_> = groups.iter().map(entry).collect();
    Ok(CommandOutput {
        text,
        json: json!({ "groups": groups, "cell_size": cell_size, "removed": removed, "warnings": warnings }),
        exit: Exit::Done,
    })
}
