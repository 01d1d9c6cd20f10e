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

mod cli;
mod program;

pub use lodscope_asset::Asset;
pub use lodscope_bake::settings::{BakeSettings, SelectionSettings, Target, Tuning};
pub use lodscope_bake::{BakeError, Chain, Source, bake};
pub use lodscope_base::cancel::{Cancelled, Task};
pub use lodscope_base::error::{Cause, FileError, Invalid};
pub use lodscope_base::jobs::Panicked;
pub use lodscope_reduce::simplify::Quality;
pub use lodscope_store::{Conflict, Destination, SaveError, Saved, save};
pub use program::{run, tune_allocator};
pub use scene::samples;

// The inner crates make more public than users may rely on, so each name is re-exported explicitly.

/// Mesh files in and out.
pub mod formats {
    pub use lodscope_formats::{Import, LevelFormat, Links, read};
}

/// The rule that selects a level for a distance.
pub mod select {
    pub use lodscope_measure::select::{Lens, Limits, Selector, Switch, Threshold, Tolerance, View};
}

/// The `*.lod.json` file.
pub mod manifest {
    pub use lodscope_store::manifest::Manifest;
}

/// What a game reads of an export.
pub mod export {
    /// The `.lodt` table of switch distances.
    pub mod table {
        pub use lodscope_store::export::table::{Row, Table};
    }
}

/// The `*.scene.json` file, and the samples.
pub mod scene {
    pub use lodscope_scene::{SampleScene, Scene};

    /// Meshes that are generated in code.
    pub mod samples {
        pub use lodscope_scene::samples::{boulder, hydrant, tile};
    }
}
