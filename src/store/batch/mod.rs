//! Many chains at once: baking those that need it, and checking them. Both go by one assessment.

mod check;
mod plan;
mod run;

pub(crate) use check::{CheckResult, check, check_saved};
pub(crate) use plan::{Batch, Plan};
pub(crate) use run::{BatchOutcome, Done, run};
