use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::json;

use super::{Exit, Outcome, Report, Style, fail, warn};
use crate::batch::{Standing, check};
use crate::human::{count, counted};
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Manifests, meshes or folders
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) style: Style,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let below = |input: &PathBuf| {
        store::chains_in(input, None)
            .map_or_else(|error| vec![Err(error)], |paths| paths.par_iter().map(|path| check(path)).collect())
    };
    let (mut text, mut assets, mut errors, mut failed) = (String::new(), Vec::new(), Vec::new(), 0);
    for standing in arguments.inputs.iter().flat_map(below) {
        match standing {
            Ok(Standing { path, faults, warnings, .. }) => {
                warn(&path, &warnings);
                faults.iter().for_each(|fault| text += &format!("{}: {fault}\n", path.display()));
                failed += usize::from(!faults.is_empty());
                assets.push(json!({ "path": path.to_string_lossy(), "passed": faults.is_empty(), "faults": faults, "warnings": warnings }));
            }
            Err(error) => {
                fail(&error);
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
    Ok(Report { text, json: json!({ "passed": exit == Exit::Done, "assets": assets, "errors": errors }), exit })
}
