//! The typed scene: meshes with all their vertex streams, the nodes that place them, materials and animations.
//!
//! Readers fill an [`AssetBuilder`], writers walk an [`Asset`], and every edit goes from one `Asset` to another. No
//! file format is known here. Each object keeps the JSON that has no typed field in its [`Passthrough`].

mod animation;
mod array;
pub mod assembly;
mod bends;
pub use bends::curls;
mod builder;
mod camera;
pub mod cuts;
pub mod draw_mesh;
mod gpu_textures;
mod hierarchy;
pub mod images;
pub mod impostor;
mod interactivity;
pub mod join;
mod kind;
mod largest;
pub mod level_file;
mod lightmap;
pub mod limits;
mod local_pose;
mod material;
pub mod merge;
mod mesh;
mod model;
pub mod names;
mod node;
mod passthrough;
pub mod plain;
mod pose;
mod primitive;
mod remap;
mod resolved;
mod roles;
mod sampled_poses;
mod scene;
pub mod shader_data;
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
pub use interactivity::INTERACTIVITY;
pub use kind::{LISTS, ObjectKind};
pub use lightmap::Lightmap;
pub use limits::{MAX_LEVELS, MAX_TRIANGLES};
pub use local_pose::LocalPose;
pub use material::{
    Alpha, Diffuse, EMISSIVE_STRENGTH, Material, MtlStatement, UNLIT, linear_from_srgb, srgb_from_linear,
};
pub use mesh::Mesh;
pub use model::{Asset, Counts};
pub(crate) use names::level_number;
pub use names::{is_collider, is_collision_of, split_lod_suffix, unreal_collision_prefix, without_level};
pub use node::{Instances, Joint, Node, Skin, Transform};
pub use passthrough::Passthrough;
pub use pose::{Pose, Posed, blend};
pub use primitive::{Primitive, Semantic, Stream, Topology};
pub use remap::{MESH_FEATURES, STRUCTURAL_METADATA};
pub use resolved::{ResolvedMaterial, SampledImage, TextureMap};
pub use roles::Role;
pub use sampled_poses::sampled_poses;
pub use scene::{RootSet, SINGLE_ROOT, Scene};
pub use texture::{Filter, Image, Sampler, Texture, TextureRef, UvTransform, Wrap};
