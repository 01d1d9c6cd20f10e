use std::path::PathBuf;

use serde_json::json;

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use crate::reduce::simplify::Quality;
use crate::store::export::{Engine, Exported, Options, export};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A manifest that has been baked, or the mesh beside one
    manifest: PathBuf,
    /// The engine, or a format
    #[arg(long, ignore_case = true)]
    target: Engine,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write each level welded, with positions only
    #[arg(long)]
    shadow_meshes: bool,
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
    let &Arguments { target: engine, shadow_meshes, level_colors, quality: least_quality, overwrite, .. } = arguments;
    let Exported { record, written, warnings } = export(
        &arguments.manifest,
        &arguments.out,
        Options { engine, shadow_meshes, level_colors, least_quality, overwrite },
        &task(),
    )?;

    warn(&arguments.manifest, &warnings);
    let lines: String = written.iter().map(|file| format!("  {file}\n")).collect();
    let text = format!("{}{}\n{lines}", record.display(), if written.is_empty() { " (unchanged)" } else { "" });
    Ok(CommandOutput {
        text,
        json: json!({ "record": record.to_string_lossy(), "written": written, "warnings": warnings }),
        exit: Exit::Done,
    })
}
