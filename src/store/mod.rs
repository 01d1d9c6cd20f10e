//! Chains on disk: finding them, telling whether they are up to date, and saving them.
//!
//! A save replaces or deletes only files that lodscope wrote, that still have their hash, and that nothing else uses.

pub(crate) mod batch;
mod defaults;
mod destination;
pub mod export;
pub(crate) mod exports;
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
mod records;
mod save;
mod scan;
mod split;
mod stored;
mod textures;
mod transaction;
mod walk;
mod whole_files;

pub(crate) use defaults::default_tuning;
pub use destination::{Conflict, Destination, SaveError};
pub(crate) use freshness::{Fault, FaultKind, Hashes, differences, staleness};
pub(crate) use gather::{Shard, Work, gather};
pub(crate) use input::Input;
pub(crate) use located::Located;
pub(crate) use lock::Lock;
pub(crate) use names::{is_manifest, manifest_in, manifest_of, require_storable, stem};
pub(crate) use ownership::Neighbours;
pub(crate) use presets::{find_preset, is_preset, preset_file, preset_name, presets_near, read_preset};
pub(crate) use records::saved_chain;
pub(crate) use save::bake_and_save;
pub use save::{Saved, save};
pub(crate) use scan::outputs_in;
pub(crate) use split::{Retired, Split};
pub(crate) use stored::Stored;
pub(crate) use transaction::{finish_interrupted, is_interrupted};
pub(crate) use walk::{manifests_below, walk};
pub(crate) use whole_files::{ReportFile, write_whole};
