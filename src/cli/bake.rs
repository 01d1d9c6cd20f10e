use std::num::NonZeroUsize;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::changes::Changes;
use super::table::table;
use super::{Exit, Outcome, Report, Style, advised, depfile, fail, tell, warn};
use crate::batch::{self, Batch};
use crate::cancel::Task;
use crate::geometry::Aabb;
use crate::human::{bytes, count, number, percent};
use crate::manifest::{LevelRecord, Manifest};
use crate::settings::{Tuning, suggests_auto_chain};
use crate::simplify::Quality;
use crate::store::{self, Saved, Shard};

#[derive(clap::Args)]
pub struct Arguments {
    /// Meshes, manifests or folders. A mesh starts from the settings in the manifest beside it
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Write here, and nothing beside the input
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// For this run only
    #[arg(long, default_value = "final", ignore_case = true)]
    quality: Quality,
    /// Give each top-level node a chain of its own
    #[arg(long)]
    split: bool,
    /// Replace files in the way that lodscope did not write. The source is never replaced
    #[arg(long)]
    overwrite: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Bake only the Kth of N shares of the inputs, with K from 1 to N
    #[arg(long, value_name = "K/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Write the files that each manifest depends on, for Make or Ninja
    #[arg(long, value_name = "FILE.d")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    pub(super) style: Style,
    /// Start from a preset: prop, hard-surface, dense-texture, character, foliage, modular-piece, terrain-tile, a .json file, or the name of a *.preset.json in or above the mesh's folder
    #[arg(long, value_name = "NAME|FILE")]
    preset: Option<String>,
    #[command(flatten)]
    changes: Changes,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let parts = text
        .split_once('/')
        .and_then(|(own, count)| Some((own.trim().parse::<usize>().ok()?, count.trim().parse().ok()?)));
    let parts = parts.filter(|(own, count)| (1..=*count).contains(own));
    parts.map(|(own, count)| Shard { index: own - 1, count }).ok_or("expected K/N with K from 1 to N, such as 2/8")
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    // A bad flag is one error, before any work, and not one for each asset.
    let mut trial = Tuning::default();
    arguments.changes.apply(&mut trial, Aabb::around([glam::DVec3::ZERO, glam::DVec3::ONE]), 1.0);
    trial.validate()?;
    arguments.depfile.as_deref().map(depfile::check_name).transpose()?;
    let batch = Batch {
        out: arguments.out.as_deref(),
        quality: arguments.quality,
        split: arguments.split,
        overwrite: arguments.overwrite,
        threads: arguments.jobs.map_or(0, |jobs| jobs.get().min(256)),
        preset: arguments.preset.as_deref(),
        retune: &|tuning, aabb, radius| arguments.changes.apply(tuning, aabb, radius),
    };
    let inputs = store::gather(&arguments.inputs, batch.out, arguments.shard.unwrap_or(Shard::WHOLE));
    // It draws only on a terminal.
    let bar = ProgressBar::new(inputs.len() as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} {elapsed}")?);
    bar.enable_steady_tick(std::time::Duration::from_millis(500));
    let mut tally = Tally::default();
    batch.run(inputs, &Task::default(), |outcome, all| {
        bar.suspend(|| tally.add(outcome));
        bar.set_length(all as u64);
        bar.inc(1);
    })?;
    bar.finish_and_clear();

    let Tally { mut text, assets, errors, unchanged, rules } = tally;
    arguments.depfile.iter().try_for_each(|path| depfile::write(path, &rules))?;
    if assets.len() + errors.len() != 1 {
        text += &format!(
            "{} baked, {} up to date, {} failed.\n",
            count(assets.len() - unchanged),
            count(unchanged),
            count(errors.len())
        );
    }
    let exit = if errors.is_empty() { Exit::Done } else { Exit::BadInput };
    Ok(Report { text, json: json!({ "assets": assets, "errors": errors }), exit })
}

#[derive(Default)]
struct Tally {
    text: String,
    assets: Vec<Value>,
    errors: Vec<String>,
    unchanged: usize,
    rules: Vec<(PathBuf, Vec<PathBuf>)>,
}

impl Tally {
    fn add(&mut self, batch::Outcome { plan, saved }: batch::Outcome) {
        if let Some(plan) = &plan {
            let mesh = &plan.input.located.mesh;
            plan.changes.iter().for_each(|change| tell(format_args!("{}: {change}", mesh.display())));
            warn(mesh, &plan.warnings);
            self.rules.push((plan.input.destination.clone(), plan.reads.clone()));
        }
        match saved {
            Ok(Saved { stored, written, removed }) => {
                let (is_unchanged, broken) =
                    (written.is_empty() && removed.is_empty(), stored.manifest.broken_limits());
                warn(&stored.path, &broken);
                self.unchanged += usize::from(is_unchanged);
                self.text += &format!(
                    "{}{}\n{}",
                    stored.path.display(),
                    if is_unchanged { " (unchanged)" } else { "" },
                    summary(&stored.manifest)
                );
                let (was_skipped, warnings) =
                    plan.map(|plan| (plan.fresh.is_some(), plan.warnings)).unwrap_or_default();
                let (Manifest { levels, skipped, .. }, warnings) = (stored.manifest, [warnings, broken].concat());
                self.assets.push(json!({
                    "manifest": stored.path.to_string_lossy(), "up_to_date": was_skipped, "written": written,
                    "removed": removed, "levels": levels, "skipped": skipped, "warnings": warnings,
                }));
            }
            Err(error) => {
                fail(advised(&error));

                self.errors.push(error.to_string());
            }
        }
    }
}

fn summary(manifest: &Manifest) -> String {
    let header = [
        "File",
        "Triangles",
        "Vertices",
        "Draws",
        "Bytes",
        "Surface",
        "Appearance",
        "From",
        "Screen",
        "Coverage",
        "Overdraw",
    ]
    .map(String::from)
    .to_vec();
    let length = |in_units: f64| crate::human::length(in_units * manifest.units.metres_per_unit);
    let row = |level: &LevelRecord| {
        let [surface, appearance, from, screen] = match level.screen_coverage {
            Some(share) => [
                length(level.posed_error.unwrap_or(level.surface_error)),
                length(level.appearance_error),
                length(level.refine_distance),
                percent(share),
            ],
            None => ["-"; 4].map(String::from),
        };
        let name = crate::files::name(level.file.as_ref()).into_owned();
        vec![
            name,
            count(level.triangles),
            count(level.vertices),
            count(level.draw_calls),
            bytes(level.bytes),
            surface,
            appearance,
            from,
            screen,
            percent(level.coverage),
            number(level.overdraw),
        ]
    };
    let mut text = table(&[header].into_iter().chain(manifest.levels.iter().map(row)).collect::<Vec<_>>());
    for level in &manifest.levels {
        if let Some((missed, request)) = level.missed.as_ref().zip(level.request) {
            let remedy = manifest.bake.remedy(request, missed.held_by, missed.target);
            text += &format!(
                "  {} is {}.{}\n",
                level.file,
                missed.reason,
                remedy.map(|remedy| format!(" {}.", remedy.0)).unwrap_or_default()
            );
        }
        level.flags.iter().for_each(|flag| text += &format!("  {} {}.\n", level.file, flag.text()));
        level
            .error_px
            .inspect(|&cost| text += &format!("  {} takes over with an error of {} px.\n", level.file, number(cost)));
    }
    for skipped in &manifest.skipped {
        text += &format!("  {}\n", skipped.describe(&manifest.bake));
    }
    if manifest
        .levels
        .get(1)
        .and_then(|level| level.screen_coverage)
        .is_some_and(|share| suggests_auto_chain(&manifest.bake, share))
    {
        text +=
            "  The first level only starts below 10% of the screen. --auto chooses levels by their size on screen.\n";
    }
    text
}
