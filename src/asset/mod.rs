//! The typed scene: meshes with all their vertex streams, the nodes that place them, materials and animations.
//!
//! Readers fill an [`AssetBuilder`], writers walk an [`Asset`], and every edit goes from one `Asset` to another. No
//! file format is known here. Each object keeps the JSON that has no typed field in its [`Passthrough`].

mod animation;
mod array;
mod builder;
mod camera;
pub mod cuts;
pub mod draw_mesh;
mod hierarchy;
pub mod images;
pub mod join;
mod kind;
pub mod limits;
mod local_pose;
mod material;
pub mod merge;
mod mesh;
mod model;
mod names;
mod node;
mod passthrough;
mod pose;
mod primitive;
mod remap;
mod resolved;
mod scene;
pub mod split;
mod subset;
mod texture;
pub mod transforms;
pub mod twins;
mod validate;

pub use animation::{Animation, Channel, ChannelTarget, Interpolation, Keys, Property};
pub use array::{Array, Component, Encoding};
pub use builder::{AssetBuilder, origin_for};
pub use camera::{Camera, Projection};
pub use hierarchy::Placement;
pub use kind::ObjectKind;
pub use limits::{MAX_LEVELS, MAX_TRIANGLES};
pub use local_pose::LocalPose;
pub use material::{Alpha, Diffuse, Material, MtlStatement, linear_from_srgb, srgb_from_linear};
pub use mesh::Mesh;
pub use model::{Asset, Counts};
pub use names::split_lod_suffix;
pub use node::{Instances, Joint, Node, Skin, Transform};
pub use passthrough::Passthrough;
pub use pose::{Pose, Posed};
pub use primitive::{Primitive, Semantic, Stream, Topology};
pub use resolved::{ResolvedMaterial, SampledImage, TextureMap};
pub use scene::{RootSet, Scene};
pub use texture::{Filter, Image, ImageData, ImageKey, ImageSource, Sampler, Texture, TextureRef, UvTransform, Wrap};
