//! Cancellation and progress, shared between a piece of work and whoever waits for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The work was told to stop before it had a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Progress {
    /// From 0 to 1.
    pub fraction: f32,
    pub stage: String,
}

/// A handle on running work. Clones refer to the same work.
#[derive(Clone, Default)]
pub struct Task {
    cancelled: Arc<AtomicBool>,
    progress: Arc<Mutex<Progress>>,
    listener: Option<Listener>,
}

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

impl Task {
    /// A task whose announcements also go to `listener`.
    pub fn with_listener(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..Self::default() }
    }

    /// Tells the user something at once, such as that the work is waiting.
    pub fn announce(&self, message: String) {
        if let Some(listener) = &self.listener {
            listener(&message);
        }
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).stage = message;
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// A handle for background work: it is cancelled with this task, but its progress is not shown.
    pub fn quiet(&self) -> Self {
        Self { progress: Arc::default(), ..self.clone() }
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn report(&self, fraction: f32, stage: impl Into<String>) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Progress { fraction, stage: stage.into() };
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Runs cancellable work that nobody is in a position to cancel.
pub fn to_completion<T>(work: impl FnOnce(&Task) -> Result<T, Cancelled>) -> T {
    work(&Task::default()).expect("no other handle on this task exists")
}

/// `OnceLock::get_or_init` for work that uses rayon. It holds no lock while making the value: a waiting rayon thread
/// steals other work, which would deadlock if it needed the same cell.
#[inline]
pub fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

/// [`once`], for work that can be cancelled.
pub fn try_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Cancelled>) -> Result<&T, Cancelled> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}
