use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::output::{Exit, Outcome, Report, Style};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
    #[command(flatten)]
    pub(super) style: Style,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    let text = String::from_utf8(script)?;
    Ok(Report { json: json!({ "script": text }), text, exit: Exit::Done })
}
