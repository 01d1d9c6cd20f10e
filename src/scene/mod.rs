//! Many assets in their places, cameras that move among them, and what QA would find.

pub mod budget;
mod catalog;
mod file;
mod finding_kind;
mod findings;
mod layout;
mod path;
mod placements;
mod prop;
mod replay;
pub mod report;
mod sample;
pub mod samples;
mod setup;
mod world;

pub use file::{
    Budget, Limits, MAX_OBJECTS, Object, Objects, Overrides, Passes, SUFFIX, Scatter, Scene, Waiver, is_scene,
};
pub use finding_kind::FindingKind;
pub use findings::{Finding, Review, Verdict};
pub use path::{CameraPath, FrameCamera, Key, Maneuver};
pub use prop::{LevelMesh, LevelStats, MAX_LODS, Prop, PropChain};
pub use replay::{AssetStats, BANDS_PER_DECADE, FrameStats, Run, replay};
pub use sample::{SampleScene, provide_mesh};
pub use setup::{Moment, ObjectView, SceneInstance, Screen, Setup};
pub use world::{Chains, Placed, World};
