use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::table::table;
use super::{Exit, Outcome, Report, Style, warn};
use crate::cancel::Task;
use crate::error::{FileError, InFile};
use crate::human::{count, number};
use crate::report::{self, Baseline, Change};
use crate::scene::{Review, Scene, Setup, World};
use crate::{files, store};

#[derive(clap::Args)]
pub struct Arguments {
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
    #[command(flatten)]
    pub(super) style: Style,
}

/// A slip of the hand must not put a report in the place of a scene, a layout or a mesh.
fn check_output(path: &Path, extensions: &[&str], layouts: &[PathBuf]) -> Result<(), FileError> {
    match extensions.contains(&files::extension(path).as_str()) {
        false => Err(FileError::new(path, format!("this report's name must end in .{}", extensions[0]))),
        true if layouts.contains(&files::real(path)) => {
            Err(FileError::new(path, "the scene uses this file, so lodscope never writes to it"))
        }
        true => Ok(()),
    }
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let (path, task) = (&arguments.scene, Task::default());
    let (scene, mut warnings) = Scene::parse(&files::read(path)?).in_file(path)?;
    let layouts: Vec<_> =
        scene.layouts.iter().map(|layout| files::real(&files::resolve(files::folder_of(path), layout))).collect();
    for (output, extensions) in
        [(&arguments.report, &["html", "htm"][..]), (&arguments.csv, &["csv"]), (&arguments.junit, &["xml"])]
    {
        output.iter().try_for_each(|output| check_output(output, extensions, &layouts))?;
    }
    let baseline = arguments
        .baseline
        .as_ref()
        .map(|path| Baseline::parse(&files::read(path)?).in_file(path).map(|read| (path, read)))
        .transpose()?;
    let world = Arc::new(World::read(&scene, path, &[], &task)?);
    // With nothing to replay, a review could not fail.
    if let Some((_, lacking)) = [(world.objects.is_empty(), "objects"), (scene.paths.is_empty(), "camera paths")]
        .into_iter()
        .find(|check| check.0)
    {
        return Err(crate::error::Invalid(format!("it has no {lacking}")).with_hints(&warnings))
            .in_file(path)
            .map_err(Into::into);
    }
    let mut review = Review::new(Setup::new(scene, world.clone(), world.props.clone()).into(), &task).in_file(path)?;
    let (changes, unmatched) =
        baseline.map(|(path, baseline)| baseline.compare(&mut review).in_file(path)).transpose()?.unzip();
    warnings.extend(world.warnings.iter().cloned().chain(unmatched.into_iter().flatten()));
    warn(path, &warnings);

    let name = files::name(path);
    if let Some(output) = &arguments.report {
        store::write_whole(output, report::html(&review, &name, changes.as_deref()).into())?;
    }
    if let Some(output) = &arguments.csv {
        store::write_whole(output, report::csv(&review).in_file(output)?)?;
    }
    if let Some(output) = &arguments.junit {
        store::write_whole(output, report::junit(&review, &name).into())?;
    }
    let mut json = report::json(&review);
    json["warnings"] = warnings.into();
    changes.iter().for_each(|changes| json["baseline"] = serde_json::json!(changes));
    Ok(Report {
        text: summary(&review, changes.as_deref().unwrap_or_default()),
        json,
        exit: if review.passed() { Exit::Done } else { Exit::CheckFailed },
    })
}

fn summary(review: &Review, changes: &[Change]) -> String {
    let header =
        ["Run", "Frames", "Switches", "Reversals", "Peak triangles", "Worst error, px"].map(String::from).to_vec();
    let row = |(index, run): (usize, &crate::scene::Run)| {
        [review.names(index).join(" on "), count(run.frames.len())]
            .into_iter()
            .chain(report::headline(run).map(|figure| number(figure.1)))
            .collect()
    };
    let mut text = table(&[header].into_iter().chain(review.runs.iter().enumerate().map(row)).collect::<Vec<_>>());
    for Change { path, profile, figure, before, now } in changes {
        text += &format!("{path} on {profile}: {figure} {} -> {}\n", number(*before), number(*now));
    }
    for finding in &review.findings {
        text += &format!("{:?}: {} ({})\n", finding.verdict, finding.message, report::whereabouts(review, finding));
    }
    text + if review.passed() { "Passed.\n" } else { "Failed.\n" }
}
