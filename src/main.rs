use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use lodscope::cli::{self, Arguments, Exit};

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    arguments.command.map_or_else(|| window(arguments.files), |command| command.run()).into()
}

const HEADLESS: &str =
    "These need no display: lodscope bake, lodscope inspect, lodscope measure and the rest of lodscope --help.";

#[cfg(feature = "gui")]
fn window(files: Vec<PathBuf>) -> Exit {
    match lodscope::gui::run(files) {
        Ok(()) => Exit::Done,
        Err(error) => {
            cli::fail(format!("the window cannot open, as it needs a display and OpenGL 3.3 ({error}).\n{HEADLESS}"))
        }
    }
}

#[cfg(not(feature = "gui"))]
fn window(_: Vec<PathBuf>) -> Exit {
    cli::fail(format!("this build has no window.\n{HEADLESS}"))
}
