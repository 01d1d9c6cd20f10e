//! Everything about an asset that all of its levels share.

use glam::{DAffine3, DQuat, DVec3};
use serde_json::Value;

use super::{Array, Image, Material};

#[derive(Debug, Clone, Default)]
pub struct Scene {
    pub nodes: Vec<Node>,
    /// The top-level nodes of what is shown.
    pub roots: Vec<usize>,
    pub skins: Vec<Skin>,
    pub animations: Vec<Animation>,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub carried: Carried,
}

/// The source in its own terms, so that writers can hand on what lodscope has no model of.
#[derive(Debug, Clone, Default)]
pub struct Carried {
    /// The glTF document without its buffers, views and accessors. Other formats are translated into one.
    pub gltf: Value,
    /// The data that the document still refers to by accessor index: animations, bind matrices, instances.
    pub arrays: Vec<Array>,
    /// For a source with MTL files, the statements of each material.
    pub mtl: Vec<Vec<MtlStatement>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MtlStatement {
    /// The whole line, less the file name if `image` is set.
    pub text: String,
    pub image: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Node {
    pub name: String,
    pub children: Vec<usize>,
    pub rest: Transform,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub morph_weights: Vec<f32>,
    /// If there are any, the mesh is drawn once for each and not otherwise.
    pub instances: Vec<DAffine3>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Transform {
    Matrix(DAffine3),
    /// The only form that can be animated.
    Parts {
        translation: DVec3,
        rotation: DQuat,
        scale: DVec3,
    },
}

impl Default for Transform {
    fn default() -> Self {
        Self::Matrix(DAffine3::IDENTITY)
    }
}

impl Transform {
    pub fn affine(&self) -> DAffine3 {
        match *self {
            Self::Matrix(matrix) => matrix,
            Self::Parts { translation, rotation, scale } => {
                DAffine3::from_scale_rotation_translation(scale, rotation, translation)
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Skin {
    pub joints: Vec<Joint>,
}

#[derive(Debug, Clone, Copy)]
pub struct Joint {
    pub node: usize,
    pub joint_from_mesh: DAffine3,
}

#[derive(Debug, Clone)]
pub struct Animation {
    pub name: String,
    pub channels: Vec<Channel>,
}

/// Keys for one property of one node.
#[derive(Debug, Clone)]
pub struct Channel {
    pub node: usize,
    pub property: Property,
    pub times_s: Vec<f32>,
    /// A row for each time. A spline's tangents are left out.
    pub values: Array,
    /// Holds each key's value until the next, where others blend.
    pub stepped: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    MorphWeights,
}
