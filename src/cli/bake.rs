use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use serde_json::{Value, json};

use super::table::table;
use super::{Exit, Outcome, Report, Style, fail, tell, warn};
use crate::bake::Source;
use crate::cancel::to_completion;
use crate::formats::{self, LevelFormat};
use crate::human::{count, number, percent};
use crate::manifest::{LevelRecord, Manifest};
use crate::settings::{BakeSettings, LevelRequest, SelectionSettings, Tuning};
use crate::store::{self, Destination, Input, SaveError, Saved};

#[derive(clap::Args)]
pub struct Arguments {
    /// Meshes, manifests or folders. A mesh starts from the settings in the manifest beside it
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Write here, and nothing beside the input
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace files in the way that lodscope did not write. The source is never replaced
    #[arg(long)]
    overwrite: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Accepted so that a build can pin it: preview is the one quality there is
    #[arg(long, value_parser = ["preview"], hide = true)]
    quality: Option<String>,
    #[command(flatten)]
    pub(super) style: Style,
    #[command(flatten)]
    changes: Changes,
}

/// Each changes that one setting, and leaves the rest as saved.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings (each changes only that one, and is saved)")]
struct Changes {
    /// Each level's share of the source's triangles [default: 0.5,0.25,0.1,0.03]
    #[arg(long, value_delimiter = ',', value_name = "LIST", value_parser = fraction)]
    ratios: Option<Vec<f64>>,
    /// Edges sharper than this are creases, and are dear to remove [default: 40]
    #[arg(long, value_name = "DEGREES")]
    feature_angle: Option<f64>,
    /// How much dearer it is to move a UV seam than open surface [default: 100]
    #[arg(long, value_name = "FACTOR")]
    seam_penalty: Option<f64>,
    /// Keep every vertex on an open edge; --lock-border=false frees them [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    lock_border: Option<bool>,
    /// Make each level from the one before; --chained=false makes each from the source [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    chained: Option<bool>,
    /// No level has fewer triangles [default: 64]
    #[arg(long, value_name = "COUNT")]
    min_triangles: Option<usize>,
    /// The format of the level files [default: glb]
    #[arg(long, ignore_case = true)]
    format: Option<LevelFormat>,
    /// The width of the band in which a level is kept [default: 0.15]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    hysteresis: Option<f64>,
    /// The largest error that may be seen [default: 2]
    #[arg(long, value_name = "PIXELS")]
    pixel_error: Option<f64>,
    /// The vertical field of view [default: 60]
    #[arg(long, value_name = "DEGREES")]
    fov: Option<f64>,
    /// The screen that errors are judged on [default: 1920x1080]
    #[arg(long, value_name = "WxH", value_parser = resolution)]
    resolution: Option<[u32; 2]>,
}

/// `0.25` or `25%`.
fn fraction(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.trim().strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    }
}

fn resolution(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some([width.trim().parse().ok()?, height.trim().parse().ok()?]));
    sides.ok_or("expected a width and a height, such as 1920x1080")
}

impl Changes {
    /// Returns a line for each setting that now differs.
    fn apply(&self, Tuning { bake, selection }: &mut Tuning) -> Vec<String> {
        fn change<T: PartialEq + Debug + Clone>(name: &str, setting: &mut T, to: &Option<T>) -> Option<String> {
            let to = to.as_ref().filter(|to| *to != setting)?;
            Some(format!("{name}: {:?} -> {to:?}", std::mem::replace(setting, to.clone())).to_lowercase())
        }
        let BakeSettings {
            levels, feature_angle_deg, seam_penalty, min_triangles, chained, lock_border, format, ..
        } = bake;
        let SelectionSettings { pixel_error, hysteresis, fov_y_deg, resolution, .. } = selection;
        let mut ratios: Vec<_> = levels.iter().map(|level| level.ratio).collect();
        let lines = [
            change("ratios", &mut ratios, &self.ratios),
            change("feature angle", feature_angle_deg, &self.feature_angle),
            change("seam penalty", seam_penalty, &self.seam_penalty),
            change("lock border", lock_border, &self.lock_border),
            change("chained", chained, &self.chained),
            change("min triangles", min_triangles, &self.min_triangles),
            change("format", format, &self.format),
            change("hysteresis", hysteresis, &self.hysteresis),
            change("pixel error", pixel_error, &self.pixel_error),
            change("fov", fov_y_deg, &self.fov),
            change("resolution", resolution, &self.resolution),
        ];
        levels.resize(ratios.len(), LevelRequest::ratio(1.0));
        levels.iter_mut().zip(ratios).for_each(|(level, ratio)| level.ratio = ratio);
        lines.into_iter().flatten().collect()
    }
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    // A bad flag is one error, before any work, and not one for each asset.
    let mut trial = Tuning::default();
    arguments.changes.apply(&mut trial);
    trial.validate()?;
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.map_or(0, |jobs| jobs.get().min(256))).build()?;

    let (mut text, mut assets, mut errors) = (String::new(), Vec::new(), Vec::new());
    for input in store::gather(&arguments.inputs, arguments.out.as_deref()) {
        match input.map_err(SaveError::from).and_then(|input| threads.install(|| bake(&input, arguments))) {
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
    let exit = if errors.is_empty() { Exit::Done } else { Exit::BadInput };
    Ok(Report { text, json: json!({ "assets": assets, "errors": errors }), exit })
}

fn bake(Input { located, destination }: &Input, arguments: &Arguments) -> Result<(Saved, Vec<String>), SaveError> {
    let source = Source::new(formats::read(&located.mesh)?)?;
    let mut tuning = located.tuning();
    for change in arguments.changes.apply(&mut tuning) {
        tell(format_args!("{}: {change}", located.mesh.display()));
    }
    let mut warnings = [located.warnings.as_slice(), &source.import.warnings].concat();
    warnings.extend(tuning.bake.format.losses(source.asset()));
    warn(&located.mesh, &warnings);

    let chain = to_completion(|task| source.bake(&tuning.bake, task));
    let destination = Destination {
        manifest_path: destination,
        basis: located.stored.as_ref(),
        guard_settings: arguments.out.is_none(),
        overwrite: arguments.overwrite,
    };
    Ok((store::save(&source, &tuning, &chain, &destination)?, warnings))
}

fn summary(manifest: &Manifest) -> String {
    let header = ["File", "Triangles", "Vertices", "Error", "Takes over at", "Screen"].map(String::from).to_vec();
    let row = |level: &LevelRecord| {
        let mut row =
            vec![crate::files::name(level.file.as_ref()).into_owned(), count(level.triangles), count(level.vertices)];
        if let Some(coverage) = level.screen_coverage {
            row.extend([number(level.error), number(level.refine_distance), percent(coverage)]);
        }
        row
    };
    let mut text = table(&[header].into_iter().chain(manifest.levels.iter().map(row)).collect::<Vec<_>>());
    for (level, missed) in manifest.levels.iter().filter_map(|level| Some((level, level.missed.as_ref()?))) {
        text += &format!("  {} is {}.\n", level.file, missed.reason);
    }
    for skipped in &manifest.skipped {
        text += &format!("  {}\n", skipped.describe(&manifest.bake));
    }
    text
}
