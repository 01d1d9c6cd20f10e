//! The typed scene: meshes with all their vertex streams, the nodes that place them, materials and animations.
//!
//! Readers fill an [`AssetBuilder`], writers walk an [`Asset`], and every edit goes from one `Asset` to another. No
//! file format is known here. Each object keeps the JSON that has no typed field in its [`Passthrough`].

mod animation;
mod array;
pub(crate) mod assembly;
mod bends;
mod builder;
mod camera;
pub(crate) mod cuts;
pub(crate) mod draw_mesh;
mod gpu_textures;
mod hierarchy;
pub(crate) mod images;
pub(crate) mod impostor;
mod interactivity;
pub(crate) mod join;
mod kind;
mod largest;
pub(crate) mod level_file;
pub(crate) mod limits;
mod local_pose;
mod material;
pub(crate) mod merge;
mod mesh;
mod model;
mod names;
mod node;
mod passthrough;
pub(crate) mod plain;
mod pose;
mod primitive;
mod remap;
mod resolved;
mod roles;
mod sampled_poses;
mod scene;
pub(crate) mod shader_data;
pub(crate) mod split;
mod subset;
mod texture;
pub(crate) mod transforms;
pub(crate) mod twins;
mod validate;

pub(crate) use animation::{Animation, Channel, ChannelTarget, Interpolation, Keys, Property};
pub(crate) use array::{Array, Component, Encoding};
#[cfg(test)]
pub(crate) use bends::bends;
pub(crate) use bends::bends_of_all_still_joints;
pub(crate) use builder::{AssetBuilder, origin_for};
pub(crate) use camera::{Camera, Projection};
pub(crate) use hierarchy::Placement;
pub(crate) use interactivity::INTERACTIVITY;
pub(crate) use kind::{LISTS, ObjectKind};
pub(crate) use limits::{MAX_LEVELS, MAX_TRIANGLES};
pub(crate) use local_pose::LocalPose;
pub(crate) use material::{
    Alpha, Diffuse, EMISSIVE_STRENGTH, Material, MtlStatement, UNLIT, linear_from_srgb, srgb_from_linear,
};
pub(crate) use mesh::Mesh;
pub use model::Asset;
pub(crate) use model::Counts;
pub(crate) use names::{
    is_collider, is_collision_of, level_number, split_lod_suffix, unreal_collision_prefix, without_level,
};
pub(crate) use node::{Instances, Joint, Node, Skin, Transform};
pub(crate) use passthrough::Passthrough;
pub(crate) use pose::{Pose, Posed, blend};
pub(crate) use primitive::{Primitive, Semantic, Stream, Topology};
pub(crate) use remap::{MESH_FEATURES, STRUCTURAL_METADATA};
pub(crate) use resolved::{ResolvedMaterial, SampledImage, TextureMap};
pub(crate) use roles::Role;
pub(crate) use sampled_poses::sampled_poses;
pub(crate) use scene::{RootSet, SINGLE_ROOT, Scene};
pub(crate) use texture::{Filter, Image, Sampler, Texture, TextureRef, UvTransform, Wrap};
