//! A command's exit code, result and messages.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, Invalid};
use lodscope_base::jobs::Panicked;
use lodscope_store::SaveError;
use serde_json::Value;

use super::events;

#[derive(clap::Args)]
pub(super) struct OutputFlags {
    /// Print one JSON document instead of text
    #[arg(long)]
    pub(super) json: bool,
    /// Write progress, messages and errors to stderr as JSON, one object a line
    #[arg(long)]
    pub(super) events: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    #[default]
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    InternalError = 3,
}

/// A command's result, as text and as JSON.
pub(super) struct CommandOutput {
    pub(super) text: String,
    pub(super) json: Value,
    pub(super) exit: Exit,
}

/// What stops a command, or one asset of a batch.
#[derive(Debug, thiserror::Error)]
pub(super) enum CommandError {
    /// A flag's value is wrong.
    #[error(transparent)]
    Usage(#[from] Invalid),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Save(#[from] SaveError),
    #[error("the threads cannot be started: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(transparent)]
    Internal(#[from] Panicked),
}

impl CommandError {
    /// Prints the error on stderr, with advice about files in the way, and returns its exit code.
    pub(super) fn report(&self) -> Exit {
        match self {
            _ if events::task().is_some() => self.send(),
            Self::Save(SaveError::InTheWay(_)) => {
                _ = fail(format!("{self}\nNothing was written. Move it, or pass --overwrite."))
            }
            _ => _ = fail(self),
        }
        match self {
            Self::Save(SaveError::Internal { .. }) | Self::Internal(_) => Exit::InternalError,
            _ => Exit::BadInput,
        }
    }

    fn send(&self) {
        match self {
            Self::File(error) | Self::Save(SaveError::File(error)) => {
                events::error(Some(&error.path), &error.cause.to_string())
            }
            Self::Save(SaveError::Internal { path, cause }) => events::error(Some(path), &cause.to_string()),
            Self::Save(SaveError::InTheWay(conflicts)) => conflicts.iter().for_each(|conflict| {
                events::error(Some(&conflict.path), &format!("it is in the way: {}", conflict.reason))
            }),
            _ => events::error(None, &self.to_string()),
        }
    }
}

pub(super) type CommandResult = Result<CommandOutput, CommandError>;

pub(super) fn tell(message: impl Display) {
    match events::task() {
        Some(_) => events::message(&message.to_string()),
        None => _ = writeln!(std::io::stderr(), "{message}"),
    }
}

pub(crate) fn fail(error: impl Display) -> Exit {
    tell(format_args!("error: {error}"));
    Exit::BadInput
}

pub(super) fn warn(path: &std::path::Path, warnings: &[String]) {
    for warning in warnings.iter() {
        tell(format_args!("warning: {}: {warning}", path.display()));
    }
}

/// A progress bar, which draws only on a terminal.
pub(super) fn progress_bar(steps: usize) -> indicatif::ProgressBar {
    let style =
        indicatif::ProgressStyle::with_template("{wide_bar} {pos}/{len} {elapsed}").expect("the template is fixed");
    let bar = indicatif::ProgressBar::new(steps as u64).with_style(style);
    bar.enable_steady_tick(std::time::Duration::from_millis(500));
    bar
}

/// A task whose announcements go to stderr.
pub(super) fn task() -> Task {
    events::task().cloned().unwrap_or_else(|| Task::with_listener(|message| tell(message)))
}

/// Checks a report's extension, so that a typo cannot overwrite a scene or a mesh, even with `--overwrite`.
pub(super) fn require_extension(path: &std::path::Path, extensions: &[&str]) -> Result<(), FileError> {
    if extensions.contains(&lodscope_base::files::extension(path).as_str()) {
        Ok(())
    } else {
        Err(FileError::new(path, format!("this report's name must end in .{}", extensions[0])))
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
