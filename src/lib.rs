//! Mesh level of detail with measured errors: the core that lodscope's window and command line share.

pub mod app;
pub mod asset;
pub mod bake;
pub mod base;
pub mod formats;
pub mod measure;
pub mod reduce;
pub mod scene;
pub mod store;
#[cfg(test)]
#[path = "../tests/lodscope/mod.rs"]
mod tests;

#[cfg(feature = "benchmark")]
pub use app::benchmark::run as run_benchmark;
pub use app::run;
pub use measure::select;
pub use scene::samples;
pub use store::{export, manifest};
