//! Mesh level of detail with measured errors: the core of lodscope's window and command line.
//!
//! Read a mesh, bake a chain of levels, select one for a distance, and save the chain with its manifest:
//!
//! ```
//! use lodscope::{Destination, Quality, Source, Target, Task, Tuning};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! # std::fs::copy("assets/tile.obj", folder.join("tile.obj"))?;
//! let source = Source::new(lodscope::formats::read(&folder.join("tile.obj"))?)?;
//!
//! let mut tuning = Tuning::default();
//! tuning.bake.set_targets(vec![Target::Ratio(0.5), Target::Triangles(200)]);
//! let task = Task::default();
//! let chain = lodscope::bake(&source, &tuning.bake, Quality::Final, &task)?;
//!
//! // Level 0 is the source. The selector goes by the errors that the bake measured.
//! let selector = chain.selector_for(&source, &tuning.selection);
//! let far = selector.switches()[2].coarsen_distance * 2.0;
//! assert_eq!(selector.level(far, [1.0; 3].into(), None), 2);
//!
//! let manifest = folder.join("tile.lod.json");
//! let saved = lodscope::save(&source, &tuning, &chain, &Destination::at(&manifest), &task)?;
//! assert!(saved.written.contains(&"tile_LOD2.glb".to_owned()));
//! # Ok(())
//! # }
//! ```
//!
//! A game needs only [`select::Selector`], or [`export::table::Table`] for an exported table.
//! `docs/architecture.md` has a tour of the code.

// Without the window, much that only it calls is left over. The default build finds what is really dead.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

mod app;
mod asset;
mod bake;
mod base;
pub mod formats;
mod measure;
mod reduce;
pub mod scene;
mod store;
#[cfg(test)]
#[path = "../tests/lodscope/mod.rs"]
mod tests;

#[cfg(feature = "benchmark")]
pub use app::benchmark::run as run_benchmark;
pub use app::run;
pub use asset::Asset;
pub use bake::settings::{BakeSettings, SelectionSettings, Target, Tuning};
pub use bake::{BakeError, Chain, Source, bake};
pub use base::cancel::{Cancelled, Task};
pub use base::error::{Cause, FileError, Invalid};
pub use base::jobs::Panicked;
pub use measure::select;
pub use reduce::simplify::Quality;
pub use scene::samples;
pub use store::{Conflict, Destination, SaveError, Saved, export, manifest, save};
