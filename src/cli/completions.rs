use clap_complete::Shell;
use serde_json::json;

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments, mut program: clap::Command) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut program, env!("CARGO_PKG_NAME"), &mut script);
    let text = String::from_utf8_lossy(&script).into_owned();
    Ok(CommandOutput { json: json!({ "script": text }), text, exit: Exit::Done })
}
