#![cfg_attr(feature = "no-console", windows_subsystem = "windows")]

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use lodscope::cli::{self, Arguments, Exit};

fn main() -> ExitCode {
    // Windows's shells leave `*.glb` to the program.
    let arguments = Arguments::parse_from(wild::args_os());
    arguments.command.map_or_else(|| window(arguments.files), |command| command.run()).into()
}

const HEADLESS: &str =
    "These need no display: lodscope bake, lodscope inspect, lodscope measure and the rest of lodscope --help.";

#[cfg(feature = "gui")]
fn window(files: Vec<PathBuf>) -> Exit {
    match lodscope::gui::run(files) {
        Ok(()) => Exit::Done,
        Err(error) => {
            // winit puts the place in its own source first.
            let error = error.to_string();
            let cause = error.rsplit(": ").next().unwrap_or_default().trim_end_matches('.');
            cli::fail(format!("the window cannot open, as it needs a display and OpenGL 3.3 ({cause}).\n{HEADLESS}"))
        }
    }
}

#[cfg(not(feature = "gui"))]
fn window(_: Vec<PathBuf>) -> Exit {
    cli::fail(format!("this build has no window.\n{HEADLESS}"))
}
