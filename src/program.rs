//! The program's entry point, which runs a command or else opens the window.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{self, Arguments, Exit};

/// Has the program's allocator give freed blocks of 8 MiB and more back at once. It would keep them for seconds, which
/// adds a sixth to the peak memory of a large bake.
pub fn tune_allocator() {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, 8 * 1024);
}

/// Runs the program on the arguments of this process.
pub fn run() -> ExitCode {
    tune_allocator();
    // Expand wildcards here, since Windows's shells leave `*.glb` to the program.
    let arguments = Arguments::parse_from(wild::args_os());
    arguments.command.map_or_else(|| window(arguments.files), |command| command.run()).into()
}

const HEADLESS: &str =
    "These need no display: lodscope bake, lodscope inspect, lodscope measure and the rest of lodscope --help.";

#[cfg(feature = "gui")]
fn window(files: Vec<PathBuf>) -> Exit {
    match lodscope_gui::run(files) {
        Ok(()) => Exit::Done,
        Err(error) => {
            // Keep only the cause: winit starts its message with a location in its own source.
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
