//! Work on a background thread, for a caller that must never wait.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use crate::cancel::{Progress, Task};

/// Called from the worker when a result is ready, so that an idle window need not poll.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("lodscope met a fault of its own, and stopped this step: {0}")]
pub struct Panicked(String);

/// Dropping a job cancels it.
pub struct Job<T> {
    task: Task,
    result: Receiver<Result<T, Panicked>>,
}

impl<T: Send + 'static> Job<T> {
    pub fn spawn(wake: &Wake, work: impl FnOnce(&Task) -> T + Send + 'static) -> Self {
        let (sender, result) = channel();
        let (task, wake) = (Task::default(), wake.clone());
        let handle = task.clone();
        std::thread::spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&handle))).map_err(|payload| {
                let text =
                    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
                Panicked(text.unwrap_or("no details").to_owned())
            });
            if sender.send(outcome).is_ok() {
                wake();
            }
        });
        Self { task, result }
    }

    /// The result, once, when it is ready.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_worker_is_an_error() {
        let (woken, wait) = channel();
        let wake: Wake = Arc::new(move || woken.send(()).unwrap());
        let job: Job<()> = Job::spawn(&wake, |_| panic!("out of {}", "luck"));
        wait.recv().unwrap();
        assert_eq!(job.poll(), Some(Err(Panicked("out of luck".into()))));
    }
}
