//! The distance between two surfaces.

mod hausdorff;
mod statistics;

pub use hausdorff::{Hausdorff, hausdorff};
pub use statistics::{Statistics, statistics};

/// Work is cut into chunks of a fixed size, so that no result depends on the number of threads.
const CHUNK: usize = 1024;
