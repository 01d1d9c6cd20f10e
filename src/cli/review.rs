use std::path::PathBuf;
use std::sync::Arc;

use lodscope_base::error::InFile;
use lodscope_base::files;
use lodscope_base::human::{count, number};
use lodscope_reduce::simplify::Quality;
use lodscope_scene::report::{Baseline, BaselineChange, Report, ReviewReport};
use lodscope_scene::{Chains, Review, Scene, Setup, World, report};

use super::output::{CommandOutput, CommandResult, Exit, OutputFlags, task, warn};
use super::reports::ReportFlags;
use super::table::table;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A *.scene.json
    scene: PathBuf,
    #[command(flatten)]
    reports: ReportFlags,
    /// Replay on this platform's screen alone, with its chains
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Compare with what --json printed earlier
    #[arg(long, value_name = "FILE.json")]
    baseline: Option<PathBuf>,
    /// Use the chains that `bake --out` wrote to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The lowest quality that is accepted
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let path = &arguments.scene;
    let task = task();
    let (scene, mut warnings) = Scene::parse(&files::read(path)?).in_file(path)?;
    scene.require_known_gates().in_file(path)?;
    let inputs: Vec<_> = scene.layouts.iter().map(|layout| files::resolve(files::folder_of(path), layout)).collect();
    let reports = arguments.reports.files::<ReviewReport>(&inputs)?;
    let baseline = arguments
        .baseline
        .as_ref()
        .map(|path| Baseline::parse(&files::read(path)?).in_file(path).map(|read| (path, read)))
        .transpose()?;
    let chains = Chains::on_platform(
        arguments.platform.as_deref(),
        (&scene, path),
        arguments.out.as_deref(),
        arguments.quality,
    )?;
    let world = Arc::new(World::read(&scene, path, &chains, &[], &task)?);
    // Refuse a scene with nothing to replay, whose review could never fail.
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

    let report = ReviewReport { review: &review, scene_name: &files::name(path), changes: changes.as_deref() };
    reports.iter().try_for_each(|file| report.write(file, &inputs, &task))?;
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
        text += &format!("{:?}: {} ({})\n", finding.verdict, finding.message, report::location(review, finding));
    }
    text + if review.passed() { "Passed.\n" } else { "Failed.\n" }
}
