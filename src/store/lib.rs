//! Chains on disk: finding them, telling whether they are up to date, and saving them.
//!
//! A save replaces or deletes only files that lodscope wrote, that still have their hash, and that nothing else uses.

pub mod batch;
mod defaults;
mod destination;
pub mod export;
pub mod exports;
mod fault;
mod freshness;
mod gather;
mod input;
mod located;
mod lock;
pub mod manifest;
mod names;
mod output;
mod ownership;
mod presets;
mod project;
pub mod provenance;
mod records;
mod retired;
mod save;
mod scan;
mod split;
mod stored;
pub mod texture_pool;
mod textures;
pub mod transaction;
mod walk;
mod whole_files;

pub use defaults::default_tuning;
pub use destination::{Conflict, Destination, SaveError};
pub use fault::{Fault, FaultKind};
pub(crate) use freshness::differences;
pub use freshness::{Hashes, staleness};
pub use gather::{Shard, Work, gather, gather_for, is_output, platform_chains, platform_folder};
pub use input::Input;
pub use located::Located;
pub use lock::Lock;
pub use names::{export_stem, is_manifest, manifest_in, manifest_of, require_storable, short_stem, stem};
pub use ownership::Neighbours;
pub(crate) use presets::{find_preset, preset_file};
pub use presets::{is_preset, preset_name, presets_near, read_preset};
pub use project::{PROJECT_FILE, Project, project_places, project_schema, start_project};
pub use records::saved_chain;
pub use retired::{Retired, retired_path};
pub use save::{Saved, bake_and_save, save};
pub use scan::{chains_in, holds_sources, outputs_in};
pub(crate) use split::Split;
pub use stored::Stored;
pub(crate) use transaction::is_interrupted;
pub use transaction::{finish_interrupted, finish_interrupted_below};
pub use walk::{manifests_below, walk};
pub use whole_files::{ReportFile, write_atomically};
