//! Many chains at once: baking those that need it, and checking them. Both go by one assessment.

mod check;
mod plan;
mod run;

pub use check::{CheckResult, check, check_saved, limit_faults};
pub use plan::{Batch, Plan};
pub use run::{BatchOutcome, Done, run};
