//! A library of assets, ranked by look and cost. Its table comes from manifests: no mesh is read, and nothing is baked.

mod baseline;
mod figures;
mod html;
mod pictures;
mod report;
mod row;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use baseline::{AuditBaseline, Change, Comparison, USUAL_TOLERANCE};
pub use figures::{Figure, Figures};
use lodscope_bake::settings::LibraryBudget;
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::{files, human};
use lodscope_reduce::simplify::Quality;
use lodscope_store as store;
use lodscope_store::batch::{self, Batch, CheckResult};
use lodscope_store::{Fault, FaultKind, Project, Shard};
pub use pictures::thumbnail;
use rayon::prelude::*;
pub use report::AuditReport;
use row::AssetSizes;
pub use row::{AuditRow, State};
use serde::Serialize;

pub struct AuditRequest<'a> {
    pub folder: &'a Path,
    /// The platforms to audit. None stands for the chains as they are tuned.
    pub platforms: &'a [Option<String>],
    /// Where the chains are, if not in their usual place.
    pub out: Option<&'a Path>,
    pub quality: Quality,
}

#[derive(Debug, Clone, Default)]
pub struct Audit {
    pub folder: PathBuf,
    pub rows: Vec<AuditRow>,
    /// The totals of each platform that the rows have.
    pub totals: Vec<Totals>,
    /// The errors of the assets that cannot be read, without repeats. Those assets have rows too.
    pub errors: Vec<FileError>,
}

/// The totals of all assets on one platform. A texture or a file that they share counts once.
#[derive(Debug, Clone, Serialize)]
pub struct Totals {
    pub platform: Option<String>,
    pub assets: usize,
    pub up_to_date: usize,
    pub with_warnings: usize,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub budget: LibraryBudget,
}

impl Totals {
    /// The sizes in memory and on disk, each as a phrase and with whether it is over its budget.
    pub fn sizes(&self) -> [(String, bool); 2] {
        let sizes = [
            (self.memory_bytes, self.budget.memory_bytes, "in memory"),
            (self.disk_bytes, self.budget.disk_bytes, "on disk"),
        ];
        sizes.map(|(bytes, budget, place)| {
            let of = budget.map(|budget| format!(" of {}", human::bytes(budget as usize))).unwrap_or_default();
            (format!("{}{of} {place}", human::bytes(bytes as usize)), budget.is_some_and(|budget| bytes > budget))
        })
    }

    pub fn is_over_budget(&self) -> bool {
        self.sizes().iter().any(|(_, is_over)| *is_over)
    }

    pub fn states(&self) -> String {
        let [up_to_date, assets, warned] = [self.up_to_date, self.assets, self.with_warnings].map(human::count);
        format!("{up_to_date} of {assets} up to date, {warned} with warnings")
    }

    pub fn sentence(&self) -> String {
        let [memory, disk] =
            self.sizes().map(|(size, is_over)| if is_over { size + ", over the budget" } else { size });
        let platform = self.platform.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        format!("{platform}{}. {memory}; {disk}.", self.states())
    }
}

impl Audit {
    pub fn new(request: &AuditRequest, task: &Task) -> Result<Self, FileError> {
        let &AuditRequest { folder, platforms, out, quality } = request;
        let root = if folder.is_dir() { folder } else { files::folder_of(folder) };
        let mut audit = Self { folder: root.to_owned(), ..Self::default() };
        let project = Project::of_folder(root)?;
        for platform in platforms {
            // Use the project's spelling of the name, so that audits can be compared.
            let known = platform.as_ref().and_then(|name| project.platform(name, &[]).ok()).map(|known| known.name);
            let platform = known.as_deref().or(platform.as_deref());
            let work = store::gather_for(platform, &[folder.to_owned()], out, false, Shard::WHOLE);
            if let [Err(error)] = &work[..]
                && error.path == folder
            {
                return Err(error.clone());
            }
            let results = batch::check(&Batch { quality, platform, ..Batch::default() }, &work, task);
            task.check().in_file(folder)?;
            audit.errors.extend(results.iter().filter_map(|result| result.as_ref().err().cloned()));
            let unreadable = |error: FileError| {
                CheckResult::of(
                    error.path,
                    vec![Fault::new(FaultKind::Unreadable, error.cause.to_string())],
                    Vec::new(),
                )
            };
            let row = |result: Result<_, _>| AuditRow::new(result.unwrap_or_else(unreadable), root, platform);
            audit.rows.par_extend(results.into_par_iter().map(row));
        }
        let mut seen = BTreeSet::new();
        audit.errors.retain(|error| seen.insert(error.to_string()));
        let platforms = indexmap::IndexSet::<_>::from_iter(audit.rows.iter().map(|row| row.platform.clone()));
        audit.totals = platforms.into_iter().map(|platform| audit.totals_of(platform, &project)).collect();
        Ok(audit)
    }

    fn totals_of(&self, platform: Option<String>, project: &Project) -> Totals {
        let rows = || self.rows.iter().filter(|row| row.platform == platform);
        let [memory_bytes, disk_bytes] = AssetSizes::sum(rows().map(|row| &row.sizes));
        let budget = match &platform {
            None => project.budget,
            Some(name) => {
                // An output folder may lie outside the project that it was baked from.
                let of_source =
                    || Project::of_mesh(&store::Stored::read(&rows().next()?.path).ok()?.source_path()).ok();
                let known = project.platform(name, &[]).ok().or_else(|| of_source()?.platform(name, &[]).ok());
                known.unwrap_or_default().budget
            }
        };
        Totals {
            assets: rows().count(),
            up_to_date: rows().filter(|row| row.state == State::UpToDate).count(),
            with_warnings: rows().filter(|row| !row.warnings.is_empty()).count(),
            memory_bytes,
            disk_bytes,
            budget,
            platform,
        }
    }

    /// The rows, with the worst pop first.
    pub fn ranked(&self) -> Vec<&AuditRow> {
        let flip = |row: &AuditRow| row.figures.map_or(-1.0, |figures| figures[Figure::WorstFlip as usize]);
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by(|a, b| flip(b).total_cmp(&flip(a)));
        rows
    }

    pub fn name(&self) -> String {
        files::name(&files::absolute(&self.folder)).into_owned()
    }
}
