//! From a mesh file and its settings to a measured chain: check, repair, make each level, measure it.
//!
//! A level depends only on its cache key, so a cached level is identical to a newly made one.

mod ahead;
mod cache;
mod chain;
mod curves;
mod cuts;
mod cuts_so_far;
mod decide;
mod distance;
mod draw_calls;
mod edit;
mod error;
pub mod explain;
mod finish;
mod fit;
mod flags;
pub mod group;
mod level;
mod obstacle;
mod pipeline;
pub mod plan;
mod pop_fix;
mod posed_look;
mod rebaker;
mod rebuild;
mod recent;
mod reducer;
mod rig;
mod saved;
mod series;
pub mod settings;
pub mod shadow;
mod shipping;
mod source;
mod static_saving;
mod step;
mod survey;
mod switches;
pub mod tile_textures;

pub use ahead::work_ahead;
pub use chain::{Chain, ChainEntry, Skipped};
pub use curves::{ErrorCurve, error_curve};
pub use edit::ShownChain;
pub use error::BakeError;
pub use flags::{Flag, flags};
pub use level::{HandMadeFile, Level, Making, Measurements, MissedTarget};
pub use pipeline::{bake, measure, preview};
pub use pop_fix::{FixKind, PopFix, PopSearch};
pub use reducer::prepare_for_drags;
pub use saved::saved_level;
pub use source::{Source, is_clay};
pub use static_saving::StaticSaving;
