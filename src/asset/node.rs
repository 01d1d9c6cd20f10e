//! Nodes, with their transforms, instances and skins.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use lodscope_base::error::{Invalid, ensure};

use super::{Array, Mesh, Passthrough};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    pub name: Option<String>,
    pub children: Vec<usize>,
    pub rest: Transform,
    pub mesh: Option<usize>,
    pub skin: Option<usize>,
    pub camera: Option<usize>,
    /// The weights at rest. If there are none, the mesh's apply.
    pub morph_weights: Vec<f32>,
    /// If there are any instances, the mesh is drawn once for each, and not at the node itself.
    pub instances: Instances,
    /// Set if the source says whether the node and its descendants are shown.
    pub visible: Option<bool>,
    /// The nodes that replace this one and its descendants in each coarser level.
    pub coarser_levels: Vec<usize>,
    pub passthrough: Passthrough,
}

impl Node {
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::default() }
    }

    pub fn at(name: &str, translation: DVec3) -> Self {
        Self { rest: Transform::from_parts(translation, DQuat::IDENTITY, DVec3::ONE), ..Self::named(name) }
    }

    pub fn rest_morph_weights<'a>(&'a self, meshes: &'a [Mesh]) -> &'a [f32] {
        match self.mesh {
            Some(mesh) if self.morph_weights.is_empty() => &meshes[mesh].morph_weights,
            _ => &self.morph_weights,
        }
    }

    /// Moves the mesh, with its skin, morph weights and instances, to a new node.
    pub(crate) fn take_drawing(&mut self) -> Self {
        let mut passthrough = Passthrough::default();
        if let Some(serde_json::Value::Object(features)) = self.passthrough.take_extension(Instances::FEATURES) {
            *passthrough.add_extension(Instances::FEATURES) = features;
        }
        Self {
            passthrough,
            mesh: self.mesh.take(),
            skin: self.skin.take(),
            morph_weights: std::mem::take(&mut self.morph_weights),
            instances: std::mem::take(&mut self.instances),
            ..Self::default()
        }
    }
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
        Self::Parts { translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE }
    }
}

impl Transform {
    /// Normalises the rotation.
    pub fn from_parts(translation: DVec3, rotation: DQuat, scale: DVec3) -> Self {
        Self::Parts { translation, rotation: normalized(rotation), scale }
    }

    pub fn affine(&self) -> DAffine3 {
        match *self {
            Self::Matrix(matrix) => matrix,
            Self::Parts { translation, rotation, scale } => {
                DAffine3::from_scale_rotation_translation(scale, rotation, translation)
            }
        }
    }
}

/// Files round their quaternions, and one that is not of unit length would scale as well as rotate.
fn normalized(rotation: DQuat) -> DQuat {
    if rotation.length_squared().is_normal() { rotation.normalize() } else { DQuat::IDENTITY }
}

/// A node's GPU instances: named attributes, each with one row for each instance.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Instances {
    attributes: Vec<(String, Arc<Array>)>,
}

impl Instances {
    /// The extension that gives instances their feature ids.
    pub const FEATURES: &str = "EXT_instance_features";

    /// The attributes that place the instances, with their widths. Other attributes are passed through.
    const PLACING: [(&str, usize); 3] = [("TRANSLATION", 3), ("ROTATION", 4), ("SCALE", 3)];

    pub fn new(attributes: Vec<(String, Arc<Array>)>) -> Result<Self, Invalid> {
        let are_equally_long = attributes.windows(2).all(|pair| pair[0].1.rows() == pair[1].1.rows());
        ensure!(are_equally_long, "its instance attributes differ in length");
        if attributes.iter().all(|(_, array)| array.rows() == 0) {
            return Ok(Self::default());
        }
        let instances = Self { attributes };
        for (name, width) in Self::PLACING {
            let fits = instances.attribute(name).is_none_or(|array| array.width == width);
            ensure!(fits, "its instances' {name} needs data with {width} components");
        }
        Ok(instances)
    }

    pub fn attributes(&self) -> &[(String, Arc<Array>)] {
        &self.attributes
    }

    /// Whether the instances have data besides their transforms, such as a colour or an id, which merging would lose.
    pub fn have_data(&self) -> bool {
        self.attributes.iter().any(|(name, _)| Self::PLACING.iter().all(|placing| placing.0 != name))
    }

    /// An instance's colour, from the attribute that three.js reads and writes.
    pub(crate) fn color(&self, instance: usize) -> Option<Vec3> {
        self.attribute("_COLOR_0").filter(|colors| colors.width >= 3).map(|colors| colors.vec3(instance))
    }

    fn attribute(&self, name: &str) -> Option<&Array> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, array)| &**array)
    }

    pub fn len(&self) -> usize {
        self.attributes.first().map_or(0, |(_, array)| array.rows())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn node_from_instance(&self, instance: usize) -> DAffine3 {
        let vector = |name, default| self.attribute(name).map_or(default, |array| array.vec3(instance).as_dvec3());
        let rotation = self.attribute("ROTATION").map(|array| DQuat::from_vec4(array.vec4(instance).as_dvec4()));
        let rotation = rotation.unwrap_or(DQuat::IDENTITY);
        Transform::from_parts(vector("TRANSLATION", DVec3::ZERO), rotation, vector("SCALE", DVec3::ONE)).affine()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Skin {
    pub name: Option<String>,
    pub joints: Vec<Joint>,
    /// The node at the root of the joints, if the source names one.
    pub skeleton: Option<usize>,
    pub passthrough: Passthrough,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Joint {
    pub node: usize,
    /// The inverse bind matrix.
    pub joint_from_mesh: DAffine3,
}
