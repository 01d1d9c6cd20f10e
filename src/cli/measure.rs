use std::path::{Path, PathBuf};

use lodscope_base::cancel::to_completion;
use lodscope_base::error::FileError;
use lodscope_base::geometry::Bvh;
use lodscope_base::human::{number, percent};
use lodscope_formats as formats;
use lodscope_measure::{Hausdorff, Statistics, hausdorff, statistics};
use serde_json::json;

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(value_name = "MESH")]
    first: PathBuf,
    #[arg(value_name = "MESH")]
    second: PathBuf,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

fn bvh(path: &Path) -> Result<Bvh, FileError> {
    let import = formats::read(path)?;
    import.require_surface()?;
    Ok(Bvh::new(import.asset.rest_surface()))
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let (first, second) = rayon::join(|| bvh(&arguments.first), || bvh(&arguments.second));
    let first = first?;
    let second = second?;
    let Hausdorff { lower, upper, .. } = to_completion(|task| hausdorff(&first, &second, task));
    let Statistics { mean, rms, p99 } = statistics(&first, &second);
    let diagonal = first.aabb().diagonal();
    let text = format!(
        "Worst distance   {} to {} ({} of the diagonal)\nMean             {}\nRMS              {}\n99th percentile  {}\n",
        number(lower),
        number(upper),
        percent(upper / diagonal),
        number(mean),
        number(rms),
        number(p99)
    );
    let json = json!({ "lower": lower, "upper": upper, "mean": mean, "rms": rms, "p99": p99, "diagonal": diagonal });
    Ok(CommandOutput { text, json, exit: Exit::Done })
}
