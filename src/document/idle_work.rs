//! Gets ready for the next drag while nothing else is being baked.

use std::sync::Arc;
use std::time::Duration;

use lodscope_bake::Source;
use lodscope_bake::settings::BakeSettings;
use lodscope_base::jobs::{Job, Panicked, Wake};
use lodscope_base::lanes;

/// The verdicts and the curves that follow a bake are wanted sooner.
const DELAY: Duration = Duration::from_secs(1);

/// Dropping it cancels the work. The levels that it has made stay in the source's cache.
pub(crate) struct IdleWork {
    pub settings: BakeSettings,
    job: Option<Job<()>>,
}

impl IdleWork {
    pub(crate) fn start(source: &Arc<Source>, settings: &BakeSettings, wake: &Wake) -> Self {
        let (source, wanted) = (Arc::downgrade(source), settings.clone());
        let job = Job::spawn(wake, move |task| {
            std::thread::sleep(DELAY);
            let Some(source) = source.upgrade().filter(|_| task.check().is_ok()) else { return };
            // A pool of its own, so that no work that the user waits for is queued behind this.
            let Ok(pool) = lanes::pool(rayon::current_num_threads().div_ceil(2)) else { return };
            // An error is reported by the bake that meets it again.
            _ = pool.install(|| lodscope_bake::work_ahead(&source, &wanted, task));
        });
        Self { settings: settings.clone(), job: Some(job) }
    }

    /// Fails once, if the work panicked.
    pub(crate) fn update(&mut self) -> Result<(), Panicked> {
        let Some(outcome) = self.job.as_ref().and_then(Job::poll) else { return Ok(()) };
        self.job = None;
        outcome
    }

    pub(crate) fn is_running(&self) -> bool {
        self.job.is_some()
    }
}
