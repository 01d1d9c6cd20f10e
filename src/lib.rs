//! Mesh level of detail with measured errors: the core that lodscope's window and command line share.
//!
//! A module uses only those in its own group or above it. `docs/architecture.md` has the tour.

pub mod cancel;
pub mod error;
pub mod files;
pub mod geometry;
pub mod human;
mod json;
pub mod palette;
pub mod quantity;

pub mod asset;

pub mod formats;
pub mod samples;

pub mod flat;
pub mod measure;
pub mod raster;
pub mod select;

pub mod billboard;
pub mod health;
pub mod simplify;
pub mod working;

pub mod bake;
pub mod hierarchy;
pub mod settings;

pub mod manifest;
pub mod store;

pub mod field;
pub mod overlay;
pub mod pop;

pub mod batch;
pub mod budget;
pub mod export;
pub mod report;
pub mod scene;

pub mod document;
pub mod jobs;

pub mod cli;
#[cfg(feature = "gui")]
pub mod render;

#[cfg(feature = "gui")]
pub mod gui;
