use std::path::PathBuf;

use lodscope_base::human::{count, counted};
use lodscope_scene::report::junit;
use lodscope_store::batch::CheckResult;
use lodscope_store::{Lock, ReportFile, Work, batch};
use serde_json::json;

use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use super::targets::{Targets, known_files};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write a test case for each chain, as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Replace a file in the way of --junit that lodscope did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
    #[command(flatten)]
    targets: Targets,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let task = task();
    let mut work = arguments.targets.gather(true)?;
    let inputs = known_files(&work);
    let junit_file = arguments.junit.as_deref().map(|path| ReportFile {
        path,
        is_own: junit::is_own,
        overwrite: arguments.overwrite,
    });
    if let Some(file) = &junit_file {
        super::output::require_extension(file.path, &["xml"])?;
        file.require_free(&inputs)?;
    }
    let manifests = work.iter().flatten().flat_map(Work::known).map(|input| &input.manifest_path);
    let busy: Vec<_> = manifests.filter(|path| Lock::is_chain_taken(path)).cloned().collect();
    if !busy.is_empty() {
        for path in busy.iter() {
            Lock::wait_for_chain(path, &task)?;
        }
        work = arguments.targets.gather(true)?;
    }
    let mut results = arguments.targets.with_batch(|batch| batch::check(&batch, &work, &task));
    results.extend(arguments.targets.check_others());
    if let Some(file) = &junit_file {
        file.write(junit::of_check(&results).into(), &inputs, &task)?;
    }

    let mut text = String::new();
    let mut assets = Vec::new();
    let mut errors = Vec::new();
    let mut failed = 0;
    for result in results {
        match result {
            Ok(CheckResult { path, faults, warnings, .. }) => {
                warn(&path, &warnings);
                for fault in &faults {
                    text += &format!("{}: {fault}\n", path.display());
                }
                failed += usize::from(!faults.is_empty());
                assets.push(json!({
                    "path": path.to_string_lossy(), "passed": faults.is_empty(), "faults": faults, "warnings": warnings,
                }));
            }
            Err(error) => {
                if !errors.contains(&error.to_string()) {
                    CommandError::from(error.clone()).report();
                }
                errors.push(error.to_string());
            }
        }
    }
    text += &format!(
        "{} checked, {} failed.\n",
        counted(assets.len() + errors.len(), "chain", "chains"),
        count(failed + errors.len())
    );
    let exit = match (errors.len(), failed) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::CheckFailed,
        _ => Exit::BadInput,
    };
    Ok(CommandOutput { text, json: json!({ "passed": exit == Exit::Done, "assets": assets, "errors": errors }), exit })
}
