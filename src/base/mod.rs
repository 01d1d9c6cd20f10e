//! Plumbing and geometry. Nothing here knows what an asset is.

pub(crate) mod cancel;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod geometry;
pub(crate) mod human;
pub(crate) mod jobs;
pub(crate) mod json;
pub(crate) mod palette;
pub(crate) mod quantity;
pub(crate) mod random;
