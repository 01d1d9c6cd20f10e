//! A saved chain as an engine takes it: in metres with Y up, with that engine's own thresholds.

mod bundle;
mod chain;
mod clusters;
mod fbx;
mod godot;
mod impostor;
mod options;
mod pack;
mod rule;
mod scripts;
pub mod table;
mod tileset;

pub use bundle::ExportFiles;
pub use chain::{Exported, export, export_in_batch, export_scripts, record_ending, record_path};
pub use clusters::{CLUSTERS_SUFFIX, write_clusters, write_cut};
pub use godot::{godot_header, godot_name, godot_occluder, godot_switching};
pub use options::{BatchPlace, Options};
pub use pack::{SHADOW_PIXEL_ERROR, as_model, in_metres};
pub use rule::{Engine, EngineRule, Extent, LOD_BIAS, RuleInputs};
pub use scripts::scripts;
pub use tileset::{TILESET, TILESET_FROM_WORLD, tile_box, write_tiles};
