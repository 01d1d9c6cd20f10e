use std::path::PathBuf;

use lodscope_scene::samples::Sample;
use lodscope_scene::{SampleScene, provide_mesh};
use serde_json::json;

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, tell};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to write to. Existing files are left as they are
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(Arguments { folder, .. }: &Arguments) -> CommandResult {
    let meshes = Sample::ALL.into_iter().map(|sample| provide_mesh(sample, folder));
    let paths: Vec<_> = meshes.chain(SampleScene::ALL.map(|scene| scene.provide(folder))).collect::<Result<_, _>>()?;
    tell(format_args!("The scenes need their assets baked: lodscope bake \"{}\"", folder.display()));
    let files: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    Ok(CommandOutput { text: files.join("\n") + "\n", json: json!({ "files": files }), exit: Exit::Done })
}
