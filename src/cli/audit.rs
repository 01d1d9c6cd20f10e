use std::path::PathBuf;

use lodscope_base::error::{InFile, invalid, require_range};
use lodscope_base::human::count;
use lodscope_reduce::simplify::Quality;
use lodscope_scene::audit::{Audit, AuditBaseline, AuditReport, AuditRequest, AuditRow, Figure, USUAL_TOLERANCE};
use lodscope_scene::report::Report;

use super::changes::fraction;
use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, task};
use super::reports::ReportFlags;
use super::table::table;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A folder of assets, or one that they were baked to
    folder: PathBuf,
    /// Audit the chains of these platforms [default: the chains as they are tuned]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    platform: Vec<String>,
    /// Use the chains that `bake --out` wrote to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Compare with what --json printed earlier, and exit 1 if anything has got worse
    #[arg(long, value_name = "FILE.json")]
    baseline: Option<PathBuf>,
    /// The fraction by which a figure may exceed the baseline's
    #[arg(long, value_name = "FRACTION", value_parser = fraction, default_value_t = USUAL_TOLERANCE)]
    tolerance: f64,
    /// The quality that the chains should have
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    pub(super) style: OutputFlags,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let Arguments { folder, platform, out, baseline, tolerance, quality, .. } = arguments;
    require_range("--tolerance", *tolerance, 0.0..=1000.0)?;
    if platform.len() > 1 && out.is_some() {
        return Err(invalid!("--out holds the chains of one platform: name only that one").into());
    }
    let task = task();
    let files = arguments.reports.files::<AuditReport>(&[])?;
    let baseline = baseline.as_ref().map(|path| AuditBaseline::read(path).map(|read| (path, read))).transpose()?;
    let mut platforms = Vec::from_iter(platform.iter().cloned().map(Some));
    platforms.resize(platforms.len().max(1), None);
    let request = AuditRequest { folder, platforms: &platforms, out: out.as_deref(), quality: *quality };
    let audit = Audit::new(&request, &task)?;
    let comparison = baseline.map(|(path, baseline)| baseline.compare(&audit, *tolerance).in_file(path)).transpose()?;
    let report = AuditReport { audit: &audit, comparison: comparison.as_ref() };
    files.iter().try_for_each(|file| report.write(file, &[], &task))?;
    let exit = if report.has_passed() { Exit::Done } else { Exit::CheckFailed };
    let exit = audit.errors.iter().map(|error| CommandError::from(error.clone()).report()).fold(exit, Exit::max);
    Ok(match arguments.style.json {
        true => CommandOutput { text: String::new(), json: report.json(), exit },
        false => CommandOutput { text: summary(&report), json: Default::default(), exit },
    })
}

fn summary(AuditReport { audit, comparison }: &AuditReport) -> String {
    let header = ["Asset", "State"].into_iter().chain(Figure::ALL.map(Figure::title)).chain(["Warnings"]);
    let cells = |row: &&AuditRow| {
        let figures =
            Figure::ALL.map(|figure| row.figures.map_or("-".to_owned(), |all| figure.text(all[figure as usize])));
        [row.label(), row.state.text().to_owned()]
            .into_iter()
            .chain(figures)
            .chain([count(row.warnings.len())])
            .collect()
    };
    let ranked = audit.ranked();
    let mut lines =
        vec![table(&Vec::from_iter([header.map(String::from).collect()].into_iter().chain(ranked.iter().map(cells))))];
    for row in ranked {
        let notes = row.faults.iter().map(ToString::to_string).chain(row.warnings.iter().cloned());
        lines.extend(notes.map(|note| format!("{}: {note}\n", row.label())));
    }
    if let Some(comparison) = comparison {
        for (word, changes) in [("Worse", &comparison.worse), ("Better", &comparison.better)] {
            lines.extend(changes.iter().map(|change| format!("{word}: {}\n", change.message)));
        }
        for (word, names) in [("New", &comparison.added), ("Gone", &comparison.removed)] {
            lines.extend(names.iter().map(|name| format!("{word}: {name}\n")));
        }
        lines.push(comparison.sentence() + "\n");
    }
    lines.extend(audit.totals.iter().map(|totals| totals.sentence() + "\n"));
    lines.concat()
}
