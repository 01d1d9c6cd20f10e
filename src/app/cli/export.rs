use std::path::PathBuf;

use serde_json::json;

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use super::scenes::read_scene;
use crate::base::error::FileError;
use crate::reduce::simplify::Quality;
use crate::scene::{self, export::SceneTarget};
use crate::store::export::{Exported, Options, export};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A manifest that has been baked, the mesh beside one, or a *.scene.json
    manifest: PathBuf,
    /// The engine, or a format. 3D Tiles are for a scene
    #[arg(long, ignore_case = true)]
    target: SceneTarget,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write a coarser mesh for each level, to cast its shadow
    #[arg(long)]
    shadow_meshes: bool,
    /// Also write a few triangles that lie inside it, for occlusion culling
    #[arg(long)]
    occluder: bool,
    /// Write each level's colour to its vertices, to see the switches in the engine
    #[arg(long, alias = "level-colours")]
    level_colors: bool,
    /// The lowest quality that is accepted
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    /// Replace files in the way that this export did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let &Arguments {
        manifest: ref path,
        ref out,
        target,
        shadow_meshes,
        occluder,
        level_colors,
        quality: least_quality,
        overwrite,
        ..
    } = arguments;
    let options = Options { shadow_meshes, occluder, level_colors, least_quality, overwrite, ..Options::default() };
    let Exported { record, written, warnings } = match target {
        _ if scene::is_scene(path) => scene::export::export(read_scene(path)?, path, target, out, options, &task())?,
        SceneTarget::Engine(engine) => export(path, out, Options { engine, ..options }, &task())?,
        SceneTarget::Tiles => {
            return Err(
                FileError::new(path, "only a scene is exported as tiles: use `lodscope tiles` for a mesh").into()
            );
        }
    };
    warn(&arguments.manifest, &warnings);
    let lines: String = written.iter().map(|file| format!("  {file}\n")).collect();
    let text = format!("{}{}\n{lines}", record.display(), if written.is_empty() { " (unchanged)" } else { "" });
    Ok(CommandOutput {
        text,
        json: json!({ "record": record.to_string_lossy(), "written": written, "warnings": warnings }),
        exit: Exit::Done,
    })
}
