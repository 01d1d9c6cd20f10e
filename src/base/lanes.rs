//! Runs many large jobs, a few at a time.
//!
//! Each lane has a thread pool to itself. In one pool, a thread that waits within one job would start on another, and
//! memory would have no bound.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Scope, ScopedJoinHandle};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::jobs::{Panicked, caught};

/// A thread pool. With 0 `threads`, it has one for each core.
pub fn pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(threads).build()
}

pub struct Lanes {
    free: Receiver<ThreadPool>,
    give_back: Sender<ThreadPool>,
    count: usize,
}

/// One thread pool, on loan for a job. Dropping the lane frees it.
pub struct Lane {
    pool: Option<ThreadPool>,
    give_back: Sender<ThreadPool>,
}

impl Lanes {
    /// Divides `threads` among up to `most` lanes.
    pub fn new(threads: usize, most: usize) -> Result<Self, ThreadPoolBuildError> {
        let (give_back, free) = channel();
        let count = most.min(threads);
        for lane in 0..count {
            drop(Lane { pool: Some(pool((threads + lane) / count)?), give_back: give_back.clone() });
        }
        Ok(Self { free, give_back, count })
    }

    /// Takes a lane, waiting until one is free.
    pub fn take(&self) -> Lane {
        Lane { pool: Some(self.free.recv().expect("a sender is kept beside it")), give_back: self.give_back.clone() }
    }

    /// Takes all other lanes, for a caller that has one and wants the whole machine.
    pub fn take_the_rest(&self) -> Vec<Lane> {
        (1..self.count).map(|_| self.take()).collect()
    }

    /// Waits for a lane, and starts a job in it.
    pub fn spawn<'scope, T: Send + 'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
        job: impl FnOnce() -> T + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, Result<T, Panicked>> {
        let lane = self.take();
        scope.spawn(move || caught(|| lane.pool().install(job)))
    }
}

impl Lane {
    pub fn pool(&self) -> &ThreadPool {
        self.pool.as_ref().expect("it is taken only when the lane is dropped")
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // The send fails harmlessly once the last job has started, as nobody is left to take the lane.
        _ = self.pool.take().map(|pool| self.give_back.send(pool));
    }
}
