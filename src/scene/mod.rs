//! Many assets in their places, cameras that move among them, and what QA would find.

pub(crate) mod budget;
mod catalog;
pub(crate) mod export;
mod file;
mod finding_kind;
mod findings;
mod group_record;
mod grouping;
pub(crate) mod hlod;
mod layout;
pub(crate) mod level_file;
mod path;
mod placements;
mod plan;
mod prop;
mod replay;
pub(crate) mod report;
mod sample;
pub mod samples;
mod setup;
mod world;

pub use file::Scene;
pub(crate) use file::{
    Budget, Limits, MAX_OBJECTS, Object, Objects, Overrides, Passes, SUFFIX, Scatter, Waiver, is_scene,
};
pub(crate) use finding_kind::FindingKind;
pub(crate) use findings::{Finding, Review, Verdict};
#[cfg(test)]
pub(crate) use group_record::GroupRecord;
pub(crate) use grouping::{CELL_SIZE, Grouping};
pub(crate) use path::{CameraPath, FrameCamera, Key, Maneuver};
pub(crate) use plan::Placed;
pub(crate) use prop::{GROUP_SLOT, LevelMesh, LevelStats, MAX_LODS, Prop, PropChain};
pub(crate) use replay::{BANDS_PER_DECADE, FrameStats, Run, replay};
pub use sample::SampleScene;
pub(crate) use sample::provide_mesh;
#[cfg(feature = "benchmark")]
pub(crate) use sample::town;
pub(crate) use setup::{Moment, ObjectView, Screen, Setup};
pub(crate) use world::{Chains, World};
