use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::changes::{Changes, differences};
use super::table::table;
use super::{Exit, Outcome, Report, Style, fail, tell, warn};
use crate::bake::Source;
use crate::cancel::Task;
use crate::error::InFile;
use crate::formats::{self, Import};
use crate::geometry::Aabb;
use crate::human::{bytes, count, number, percent};
use crate::manifest::{LevelRecord, Manifest};
use crate::settings::{Tuning, suggests_auto_chain};
use crate::simplify::Quality;
use crate::store::{self, Destination, Input, SaveError, Saved};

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
    #[command(flatten)]
    pub(super) style: Style,
    /// Start from a preset: prop, hard-surface, dense-texture, character, foliage, modular-piece, terrain-tile, a .json file, or the name of a *.preset.json in or above the mesh's folder
    #[arg(long, value_name = "NAME|FILE")]
    preset: Option<String>,
    #[command(flatten)]
    changes: Changes,
}

/// What was saved, and the warnings on the way.
type Baked = Result<(Saved, Vec<String>), SaveError>;

pub(super) fn run(arguments: &Arguments) -> Outcome {
    // A bad flag is one error, before any work, and not one for each asset.
    let mut trial = Tuning::default();
    arguments.changes.apply(&mut trial, Aabb::around([glam::DVec3::ZERO, glam::DVec3::ONE]), 1.0);
    trial.validate()?;
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.map_or(0, |jobs| jobs.get().min(256))).build()?;

    let (mut text, mut assets, mut errors) = (String::new(), Vec::new(), Vec::new());
    for input in store::gather(&arguments.inputs, arguments.out.as_deref()) {
        let chains = input.map_err(SaveError::from).and_then(|input| threads.install(|| bake_file(&input, arguments)));
        for baked in chains.unwrap_or_else(|error| vec![Err(error)]) {
            match baked {
                Ok((Saved { stored, written, removed }, warnings)) => {
                    let state = if written.is_empty() && removed.is_empty() { " (unchanged)" } else { "" };
                    text += &format!("{}{state}\n{}", stored.path.display(), summary(&stored.manifest));
                    let Manifest { levels, skipped, .. } = stored.manifest;
                    assets.push(json!({
                        "manifest": stored.path.to_string_lossy(), "written": written, "removed": removed,
                        "levels": levels, "skipped": skipped, "warnings": warnings,
                    }));
                }
                Err(error) => {
                    let advice = if matches!(error, SaveError::InTheWay(_)) {
                        "\nNothing was written. Move it, or pass --overwrite."
                    } else {
                        ""
                    };
                    fail(format_args!("{error}{advice}"));
                    errors.push(Value::from(error.to_string()));
                }
            }
        }
    }
    let exit = if errors.is_empty() { Exit::Done } else { Exit::BadInput };
    Ok(Report { text, json: json!({ "assets": assets, "errors": errors }), exit })
}

fn bake_file(input: &Input, arguments: &Arguments) -> Result<Vec<Baked>, SaveError> {
    let import = formats::read(&input.located.mesh)?;
    if !arguments.split || input.located.node.is_some() {
        return Ok(vec![bake(input, &import, arguments)]);
    }
    let props = input.props(&import.props(), arguments.out.as_deref());
    Ok(props.into_iter().map(|prop| bake(&prop?, &import, arguments)).collect())
}

fn bake(Input { located, destination }: &Input, import: &Import, arguments: &Arguments) -> Baked {
    let source = Source::new(import.only(located.node.as_deref())?)?;
    let mut tuning = located.tuning(&source.import);
    let (mut changes, mut about_preset) = (Vec::new(), Vec::new());
    if let Some(wanted) = &arguments.preset {
        let preset;
        (preset, about_preset) = store::find_preset(wanted, &located.mesh)?;
        let changed = preset.applied_to(&tuning, source.bounds.radius).in_file(wanted.as_ref())?;
        (changes, tuning) = (differences(&tuning, &changed), changed);
    }
    for change in changes.into_iter().chain(arguments.changes.apply(&mut tuning, source.aabb, source.bounds.radius)) {
        tell(format_args!("{}: {change}", located.mesh.display()));
    }
    let mut warnings =
        [located.warnings.as_slice(), &about_preset, &source.import.warnings, &tuning.bake.warnings(&source.import)]
            .concat();
    warnings.extend(tuning.units.size_warning(source.aabb).map(|warning| warning + " with --height."));
    warn(&located.mesh, &warnings);

    let destination = Destination {
        manifest_path: destination,
        basis: located.stored.as_ref(),
        guard_settings: arguments.out.is_none(),
        overwrite: arguments.overwrite,
    };
    Ok((store::bake_and_save(&source, &tuning, arguments.quality, &destination, &Task::default())?, warnings))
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
    let row = |level: &LevelRecord| {
        let [surface, appearance, from, screen] = match level.screen_coverage {
            Some(share) => [
                number(level.posed_error.unwrap_or(level.surface_error)),
                number(level.appearance_error),
                number(level.refine_distance),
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
