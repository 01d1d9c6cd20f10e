use std::path::PathBuf;
use std::sync::Arc;

use lodscope_base::error::InFile;
use lodscope_base::files;
use lodscope_base::human::{count, number};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::report::{Baseline, BaselineChange, junit};
use lodscope_scene::{Chains, Review, Scene, Setup, World, report};
use lodscope_store::ReportFile;

use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, require_extension, task, warn};
use super::table::table;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A *.scene.json
    scene: PathBuf,
    /// Write one page with the findings, charts and pictures of the worst pops
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write a row for each frame
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<PathBuf>,
    /// Write the findings as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Compare with what --json printed earlier
    #[arg(long, value_name = "FILE.json")]
    baseline: Option<PathBuf>,
    /// Use the chains that `bake --out` wrote to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The lowest quality that is accepted
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    /// Replace files in the way of the reports that lodscope did not write
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let path = &arguments.scene;
    let task = task();
    let (scene, mut warnings) = Scene::parse(&files::read(path)?).in_file(path)?;
    scene.require_known_gates().in_file(path)?;
    let inputs: Vec<_> = scene.layouts.iter().map(|layout| files::resolve(files::folder_of(path), layout)).collect();
    let output = |path, extensions: &[&str], is_own| -> Result<_, CommandError> {
        let Some(path) = Option::as_deref(path) else { return Ok(None) };
        require_extension(path, extensions)?;
        let file = ReportFile { path, is_own, overwrite: arguments.overwrite };
        file.require_free(&inputs)?;
        Ok(Some(file))
    };
    let html_file = output(&arguments.report, &["html", "htm"], report::is_own_html)?;
    let csv_file = output(&arguments.csv, &["csv"], report::is_own_csv)?;
    let junit_file = output(&arguments.junit, &["xml"], junit::is_own)?;
    let baseline = arguments
        .baseline
        .as_ref()
        .map(|path| Baseline::parse(&files::read(path)?).in_file(path).map(|read| (path, read)))
        .transpose()?;
    let chains = Chains::new(arguments.out.as_deref(), arguments.quality)?;
    let world = Arc::new(World::read(&scene, path, &chains, &[], &task)?);
    // With nothing to replay, a review could not fail.
    if let Some((_, lacking)) = [(world.objects.is_empty(), "objects"), (scene.paths.is_empty(), "camera paths")]
        .into_iter()
        .find(|check| check.0)
    {
        return Err(lodscope_base::error::Invalid(format!("it has no {lacking}")).with_hints(&warnings))
            .in_file(path)
            .map_err(Into::into);
    }
    let mut review = Review::new(Setup::new(scene, world.clone(), world.props.clone()).into(), &task).in_file(path)?;
    let (changes, unmatched) =
        baseline.map(|(path, baseline)| baseline.compare(&mut review).in_file(path)).transpose()?.unzip();
    warnings.extend(world.warnings.iter().cloned().chain(unmatched.into_iter().flatten()));
    warn(path, &warnings);

    let name = files::name(path);
    if let Some(file) = html_file {
        file.write(report::html(&review, &name, changes.as_deref()).into(), &inputs, &task)?;
    }
    if let Some(file) = csv_file {
        file.write(report::csv(&review).map_err(std::io::Error::from).in_file(file.path)?, &inputs, &task)?;
    }
    if let Some(file) = junit_file {
        file.write(junit::of_review(&review, &name).into(), &inputs, &task)?;
    }
    let mut json = report::json(&review);
    json["warnings"] = warnings.into();
    if let Some(changes) = &changes {
        json["baseline"] = serde_json::json!(changes);
    }
    Ok(CommandOutput {
        text: summary(&review, changes.as_deref().unwrap_or_default()),
        json,
        exit: if review.passed() { Exit::Done } else { Exit::CheckFailed },
    })
}

fn summary(review: &Review, changes: &[BaselineChange]) -> String {
    let header =
        ["Run", "Frames", "Switches", "Reversals", "Peak triangles", "Worst error, px"].map(String::from).to_vec();
    let row = |(index, run): (usize, &lodscope_scene::Run)| {
        [review.names(index).join(" on "), count(run.frames.len())]
            .into_iter()
            .chain(report::headline(run).map(|figure| number(figure.1)))
            .collect()
    };
    let mut text = table(&[header].into_iter().chain(review.runs.iter().enumerate().map(row)).collect::<Vec<_>>());
    for BaselineChange { path, profile, figure, before, now } in changes {
        text += &format!("{path} on {profile}: {figure} {} -> {}\n", number(*before), number(*now));
    }
    for finding in &review.findings {
        text += &format!("{:?}: {} ({})\n", finding.verdict, finding.message, report::whereabouts(review, finding));
    }
    text + if review.passed() { "Passed.\n" } else { "Failed.\n" }
}
