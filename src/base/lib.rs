//! Plumbing and geometry. Nothing here knows what an asset is.

pub mod cancel;
pub mod error;
pub mod files;
pub mod geometry;
pub mod human;
pub mod jobs;
pub mod json;
pub mod lanes;
#[cfg(target_os = "linux")]
mod maths;
pub mod palette;
pub mod quantity;
pub mod random;
pub mod repeats;
pub mod simd;
