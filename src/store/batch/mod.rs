//! Bakes and checks many chains at once. Baking and checking share one test of whether a chain is up to date.

mod check;
mod plan;
mod run;

pub use check::{CheckResult, check, check_saved, limit_faults};
pub use plan::{Batch, Plan};
pub use run::{BatchOutcome, Done, run};
