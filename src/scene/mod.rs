//! Many assets in their places, cameras that move among them, and what QA would find.

pub mod budget;
mod file;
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
pub use findings::{Finding, Kind, Review, Verdict};
pub use path::{CameraPath, Key, Maneuver, Sight};
pub use prop::{Chain, Look, Prop, Rung};
pub use replay::{AssetTally, BANDS_PER_DECADE, FrameTally, Moment, RUNGS, Run};
pub use sample::{SampleScene, provide_mesh};
pub use setup::{Body, Screen, Seen, Setup};
pub use world::{Chains, Placed, World};
