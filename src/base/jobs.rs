//! Work on a background thread, for a caller that must never wait.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use crate::cancel::{Progress, Task};

/// Called from the worker when a result is ready, so that an idle window need not poll.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Internal error: {0}")]
pub struct Panicked(String);

/// The result of a job that can fail, with its error or its panic turned into a message for the user.
pub fn or_message<T, E: ToString>(outcome: Result<Result<T, E>, Panicked>) -> Result<T, String> {
    outcome.map_err(|fault| fault.to_string())?.map_err(|error| error.to_string())
}

pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T, Panicked> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Panicked(text.unwrap_or("no details").to_owned())
    })
}

/// Work that runs on a background thread. Dropping the job cancels it.
pub struct Job<T> {
    task: Task,
    result: Receiver<Result<T, Panicked>>,
}

impl<T: Send + 'static> Job<T> {
    pub fn spawn(wake: &Wake, work: impl FnOnce(&Task) -> T + Send + 'static) -> Self {
        let (sender, result) = channel();
        let task = Task::default();
        let wake = wake.clone();
        let handle = task.clone();
        std::thread::spawn(move || {
            let outcome = caught(|| work(&handle));
            if sender.send(outcome).is_ok() {
                wake();
            }
        });
        Self { task, result }
    }

    /// Takes the result if it is ready. It is returned only once.
    pub fn poll(&self) -> Option<Result<T, Panicked>> {
        self.result.try_recv().ok()
    }

    pub fn progress(&self) -> Progress {
        self.task.progress()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.task.cancel();
    }
}

/// Large immutable data that is compared by pointer.
#[derive(Debug)]
pub struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

thread_local! {
    /// Panics from computing [`Derived`] values. They are collected here since the values are requested deep inside
    /// panels, which cannot report them.
    static FAULTS: RefCell<Vec<Panicked>> = const { RefCell::new(Vec::new()) };
}

/// Takes the panics of the [`Derived`] values that this thread has requested. Each is returned once.
pub fn take_faults() -> Vec<Panicked> {
    FAULTS.take()
}

/// A value that is worked out in the background whenever its key changes.
pub struct Derived<K, T> {
    ready: Option<(K, T)>,
    running: Option<(K, Job<T>)>,
    /// The key whose work panicked. It is not tried again, or the same panic would recur in every frame.
    failed: Option<K>,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Self { ready: None, running: None, failed: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Derived<K, T> {
    /// The newest value, with the key that it is for. Work that has begun is finished first, so that a key that
    /// changes in every frame still gives values. `start` is called only when there is work to do.
    pub fn get<W: FnOnce(&Task) -> T + Send + 'static>(
        &mut self,
        key: K,
        wake: &Wake,
        start: impl FnOnce() -> W,
    ) -> Option<&(K, T)> {
        let outcome = self.running.as_ref().and_then(|running| running.1.poll());
        match outcome.and_then(|outcome| Some((self.running.take()?.0, outcome))) {
            Some((key, Ok(value))) => self.ready = Some((key, value)),
            Some((key, Err(fault))) => {
                FAULTS.with_borrow_mut(|faults| faults.push(fault));
                self.failed = Some(key);
                wake();
            }
            None => {}
        }
        if self.running.is_none() && !self.is_current(&key) && self.failed.as_ref() != Some(&key) {
            self.running = Some((key, Job::spawn(wake, start())));
        }
        self.ready.as_ref()
    }

    /// Whether the newest value is for this key.
    pub fn is_current(&self, key: &K) -> bool {
        self.ready.as_ref().is_some_and(|ready| ready.0 == *key)
    }

    /// The newest value, without asking for another.
    pub fn peek(&self) -> Option<&(K, T)> {
        self.ready.as_ref()
    }
}
