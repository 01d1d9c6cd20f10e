use std::num::NonZeroUsize;
use std::path::PathBuf;

use lodscope_bake::settings::suggests_auto_chain;
use lodscope_base::cancel::Task;
use lodscope_base::human::{bytes, count, number, percent};
use lodscope_measure::pop::verdict_on_switches;
use lodscope_store::batch::{Batch, Done};
use lodscope_store::manifest::{LevelRecord, Manifest, Origin};
use lodscope_store::{ReportFile, Saved, batch};
use serde_json::{Value, json};

use super::depfile;
use super::output::{CommandError, CommandOutput, CommandResult, Exit, OutputFlags, progress_bar, tell, warn};
use super::table::table;
use super::targets::{Targets, known_files};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Replace files in the way that lodscope did not write. The source is never replaced
    #[arg(long)]
    overwrite: bool,
    /// Say why each level is what it is, what was passed over, and where the time went
    #[arg(long)]
    explain: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write the files that each manifest depends on, for Make or Ninja
    #[arg(long, value_name = "FILE.d")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    pub(super) style: OutputFlags,
    #[command(flatten)]
    targets: Targets,
}

pub(super) fn run(arguments: &Arguments) -> CommandResult {
    let overwrite = arguments.overwrite;
    arguments.targets.finish_interrupted(&super::output::task())?;
    let work = arguments.targets.gather(false)?;
    let depfile = arguments.depfile.as_deref().map(|path| ReportFile { path, is_own: depfile::is_own, overwrite });
    if let Some(file) = &depfile {
        depfile::require_name(file.path)?;
        file.require_free(&known_files(&work))?;
    }
    let chains: usize = work.iter().map(|work| work.as_ref().map_or(1, |work| work.known().len().max(1))).sum();
    let bar = progress_bar(chains);
    let task = super::events::task().cloned().unwrap_or_else(|| {
        let bar = bar.clone();
        Task::with_listener(move |message| bar.suspend(|| tell(message)))
    });
    let mut tally = BakeSummary { explains: arguments.explain, ..BakeSummary::default() };
    let threads = arguments.jobs.map_or(0, |jobs| jobs.get().min(256));
    arguments.targets.with_batch(|batch| {
        batch::run(&Batch { overwrite, threads, ..batch }, work, &task, |outcome| {
            bar.suspend(|| tally.add(outcome));
            bar.inc(1);
            let (done, all) = (bar.position(), bar.position().max(chains as u64));
            bar.set_length(all);
            task.report(done as f32 / all as f32, format!("Baked {done} of {all}"));
        })
    })?;
    bar.finish_and_clear();

    let BakeSummary { mut text, assets, retired, errors, unchanged, rules, exit, .. } = tally;
    if let Some(file) = &depfile {
        let inputs: Vec<_> = rules.iter().flat_map(|(_, reads)| reads).cloned().collect();
        file.write(depfile::text(&rules)?.into(), &inputs, &task)?;
    }
    if assets.len() + errors.len() != 1 {
        text += &format!(
            "{} baked, {} up to date, {} failed.\n",
            count(assets.len() - unchanged),
            count(unchanged),
            count(errors.len())
        );
    }
    Ok(CommandOutput { text, json: json!({ "assets": assets, "retired": retired, "errors": errors }), exit })
}

#[derive(Default)]
struct BakeSummary {
    explains: bool,
    text: String,
    assets: Vec<Value>,
    retired: Vec<Value>,
    errors: Vec<String>,
    unchanged: usize,
    rules: Vec<depfile::MakeRule>,
    exit: Exit,
}

impl BakeSummary {
    fn add(&mut self, outcome: batch::BatchOutcome) {
        match outcome {
            Ok(Done::Chain { saved, plan, times }) => self.add_chain(*saved, *plan, times),
            Ok(Done::Retired { retired, removed }) => {
                warn(&retired.stored.path, &[retired.describe()]);
                self.retired.push(json!({ "manifest": retired.stored.path.to_string_lossy(), "removed": removed }));
            }
            Err(error) => {
                // Report each error once: a fault in a project file repeats for every asset below it.
                let is_new = !self.errors.contains(&error.to_string());
                self.errors.push(error.to_string());
                if is_new {
                    self.exit = self.exit.max(CommandError::from(error).report());
                }
            }
        }
    }

    fn add_chain(
        &mut self,
        Saved { stored, written, removed, was_baked }: Saved,
        plan: batch::Plan,

        times: Vec<String>,
    ) {
        let manifest = &stored.manifest;
        for change in &plan.changes {
            tell(format_args!("{}: {change}", plan.mesh.display()));
        }
        let mut warnings = plan.warnings;
        warnings.extend(manifest.built_from.iter().flat_map(|built| built.warnings.clone()));
        warnings.extend(lodscope_store::manifest::require_known_limits(manifest).err().map(|cause| cause.0));
        warnings.extend(stored.broken_limits());
        warn(&plan.mesh, &warnings);
        let side_files = manifest.built_from.iter().flat_map(|built| &built.side_files);
        // Make tells files apart by their spelling, so name the side files relative to the mesh's path as it was given.
        let mut reads = vec![plan.mesh.clone()];
        reads.extend(side_files.filter_map(|lookup| lookup.found_path(&plan.mesh)));
        reads.extend(stored.hand_made_files().iter().map(|path| lodscope_base::files::absolute(path)));
        reads.extend(plan.settings_files);
        self.rules.push((stored.path.clone(), reads));

        let is_unchanged = written.is_empty() && removed.is_empty();
        self.unchanged += usize::from(is_unchanged);
        let mark = if is_unchanged { " (unchanged)" } else { "" };
        self.text += &format!("{}{mark}\n{}", stored.path.display(), summary(manifest));
        let reasons = manifest.levels.iter().skip(1).map(|level| level.reason.as_deref().unwrap_or_default());
        let explanation = [lodscope_bake::explain::lines(reasons, &manifest.passed_over), times].concat();
        let mut asset = json!({
            "manifest": stored.path.to_string_lossy(), "up_to_date": !was_baked, "written": written,
            "removed": removed, "levels": manifest.levels, "skipped": manifest.skipped,
            "kept_materials": manifest.kept_materials, "static_saving": manifest.static_saving, "warnings": warnings,
            "added_bytes": manifest.added_bytes(),
        });
        if self.explains {
            self.text.extend(explanation.iter().map(|line| format!("  {line}\n")));
            asset["explanation"] = json!(explanation);
        }
        self.assets.push(asset);
    }
}

fn summary(manifest: &Manifest) -> String {
    let header = [
        "File",
        "Made",
        "Triangles",
        "Vertices",
        "Draws",
        "Bones",
        "Bytes",
        "Textures",
        "Surface",
        "Visible",
        "Appearance",
        "From",
        "Screen",
        "FLIP",
        "Coverage",
        "Overdraw",
    ]
    .map(String::from)
    .to_vec();
    let length = |in_units: f64| lodscope_base::human::length(in_units * manifest.units.metres_per_unit);
    let row = |level: &LevelRecord| {
        let [surface, visible, appearance, from, screen] = match level.screen_coverage {
            Some(share) => [
                length(level.surface_error),
                length(level.posed_error.or(level.visible_error).unwrap_or(level.surface_error)),
                length(level.appearance_error),
                length(level.refine_distance),
                if level.refine_distance > 0.0 { percent(share) } else { "any".to_owned() },
            ],
            None => ["-"; 5].map(String::from),
        };
        let name = lodscope_base::files::name(level.file.as_ref()).into_owned();
        vec![
            name,
            level.origin.map_or("Source", Origin::name).to_owned(),
            count(level.triangles),
            count(level.vertices),
            count(level.draw_calls),
            level.bones.map(count).unwrap_or_default(),
            bytes(level.bytes),
            level.texture_bytes.filter(|&size| size > 0).map_or("-".to_owned(), bytes),
            surface,
            visible,
            appearance,
            from,
            screen,
            level.flip.map_or("-".to_owned(), |flip| format!("{flip:.3}")),
            percent(level.coverage),
            number(level.overdraw),
        ]
    };
    let unused = header.iter().position(|title| title == "Bones" && manifest.levels[0].bones.is_none());
    let mut rows: Vec<_> = [header].into_iter().chain(manifest.levels.iter().map(row)).collect();
    for row in &mut rows {
        unused.map(|column| row.remove(column));
    }
    let mut text = table(&rows);
    if manifest.levels.len() > 1 {
        let (first, whose) = match manifest.platform().filter(|_| manifest.first_shipped() > 0) {
            Some(_) => (1, "first level's"),
            None => (0, "source's"),
        };
        let source_bytes = manifest.levels[first].memory_bytes();
        let (added, verdict) = (bytes(manifest.added_bytes()), verdict_on_switches(manifest.switch_scores()));
        text += &format!("  The levels add {added} to the {whose} {} in memory. {verdict}\n", bytes(source_bytes));
    }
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
        for flag in level.flags.iter() {
            text += &format!("  {} {}.\n", level.file, flag.text());
        }
        if let Some(cost) = level.error_px {
            text += &format!("  {} takes over with an error of {} px.\n", level.file, number(cost));
        }
    }
    text.extend(manifest.kept_materials.iter().map(|reason| format!("  {reason}\n")));
    text.extend(manifest.static_saving.map(|saving| {
        format!("  Static: {saving}. If the game never moves, hides or recolours its parts, bake it with --static.\n")
    }));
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
            "  The first level only starts below 10% of the screen. --plan chooses levels by their size on screen.\n";
    }
    text
}
