//! Where vertices are, after node transforms, skinning and morphing.

use std::sync::OnceLock;

use glam::{DAffine3, DMat3, DVec3, Vec3, Vec4};

use super::{Array, Placement, Primitive, Scene, Semantic, Transform};

#[derive(Debug, Clone, PartialEq)]
pub struct Pose {
    asset_from_node: Vec<DAffine3>,
    morph_weights: Vec<Vec<f32>>,
}

impl Pose {
    /// `order` lists every node with its parent, parents first.
    pub(super) fn new(order: &[(usize, Option<usize>)], locals: &[Transform], morph_weights: Vec<Vec<f32>>) -> Self {
        let mut asset_from_node = vec![DAffine3::IDENTITY; locals.len()];
        for &(node, parent) in order {
            let asset_from_parent = parent.map_or(DAffine3::IDENTITY, |parent| asset_from_node[parent]);
            asset_from_node[node] = asset_from_parent * locals[node].affine();
        }
        Self { asset_from_node, morph_weights }
    }

    pub fn asset_from_node(&self, node: usize) -> DAffine3 {
        self.asset_from_node[node]
    }

    /// For a skinned mesh, this is the transform of a vertex that is bound only to the first joint.
    pub fn asset_from_mesh(&self, scene: &Scene, placement: &Placement) -> DAffine3 {
        let node = &scene.nodes[placement.node];
        let first_joint = node.skin.and_then(|skin| scene.skins[skin].joints.first());
        match (first_joint, placement.instance) {
            (Some(joint), _) => self.asset_from_node[joint.node] * joint.joint_from_mesh,
            (None, Some(instance)) => {
                self.asset_from_node[placement.node] * node.instances.node_from_instance(instance)
            }
            (None, None) => self.asset_from_node[placement.node],
        }
    }
}

/// One primitive at one placement, in one pose.
pub struct Posed<'a> {
    pub primitive: &'a Primitive,
    pub placement: &'a Placement,
    asset_from_mesh: DAffine3,
    /// Each joint's transform to asset space. Empty unless the primitive is skinned.
    palette: Vec<DAffine3>,
    /// Blended when first needed, since positions do without.
    asset_from_vertex: OnceLock<Vec<DAffine3>>,
    morph_weights: &'a [f32],
}

impl<'a> Posed<'a> {
    pub fn new(scene: &Scene, placement: &'a Placement, primitive: &'a Primitive, pose: &'a Pose) -> Self {
        let asset_from_mesh = pose.asset_from_mesh(scene, placement);
        let skin = scene.nodes[placement.node].skin.filter(|_| !primitive.influences().is_empty());
        let joints = skin.into_iter().flat_map(|skin| &scene.skins[skin].joints);
        let palette = joints.map(|joint| pose.asset_from_node[joint.node] * joint.joint_from_mesh).collect();
        let morph_weights = &pose.morph_weights[placement.node];
        Self { primitive, placement, asset_from_mesh, palette, asset_from_vertex: OnceLock::new(), morph_weights }
    }

    /// The transforms of the joints that have weight at a vertex, with their weights.
    fn joints_of(&self, influences: &[(&Array, &Array)], vertex: usize) -> impl Iterator<Item = (&DAffine3, f32)> {
        let pairs =
            influences.iter().flat_map(move |(joints, weights)| joints.row(vertex).iter().zip(weights.row(vertex)));
        pairs.filter(|pair| *pair.1 != 0.0).map(|(&joint, &weight)| (&self.palette[joint as usize], weight))
    }

    /// A mirroring transform turns faces over, so their corners must be read in reverse.
    pub fn is_mirrored(&self) -> bool {
        self.asset_from_mesh.matrix3.determinant() < 0.0
    }

    /// The faces, wound counter-clockwise from outside in asset space.
    pub fn faces(&self) -> impl Iterator<Item = [u32; 3]> + use<'a> {
        let mirrored = self.is_mirrored();
        self.primitive.faces().iter().map(move |&[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] })
    }

    /// The transforms to asset space: one for each vertex of a skinned primitive, and otherwise one for all.
    pub fn transforms(&self) -> &[DAffine3] {
        if self.palette.is_empty() {
            return std::slice::from_ref(&self.asset_from_mesh);
        }
        self.asset_from_vertex.get_or_init(|| {
            let influences = self.primitive.influences();
            let of_vertex = |vertex| {
                let joints = self.joints_of(&influences, vertex).map(|(&transform, weight)| (transform, weight));
                blend(joints).unwrap_or(self.asset_from_mesh)
            };
            (0..self.primitive.vertex_count()).map(of_vertex).collect()
        })
    }

    pub fn transform(&self, vertex: usize) -> &DAffine3 {
        self.transforms().get(vertex).unwrap_or(&self.asset_from_mesh)
    }

    fn morphed(&self, semantic: Semantic) -> Option<Vec<Vec3>> {
        let base = self.primitive.stream(&semantic)?;
        let mut values: Vec<_> = (0..base.rows()).map(|vertex| base.vec3(vertex)).collect();
        for (target, deltas) in self.primitive.morphs(semantic) {
            if let Some(&weight) = self.morph_weights.get(target).filter(|&&weight| weight != 0.0) {
                for (vertex, value) in values.iter_mut().enumerate() {
                    *value += deltas.vec3(vertex) * weight;
                }
            }
        }
        Some(values)
    }

    pub fn positions(&self) -> Vec<DVec3> {
        let influences = if self.palette.is_empty() { Vec::new() } else { self.primitive.influences() };
        // Blending the moved points is quicker than blending the transforms.
        let position = |(vertex, point): (usize, &Vec3)| {
            let add = |(sum, total): (DVec3, f64), (transform, weight): (&DAffine3, f32)| {
                (sum + transform.transform_point3(point.as_dvec3()) * f64::from(weight), total + f64::from(weight))
            };
            let (sum, total) = self.joints_of(&influences, vertex).fold((DVec3::ZERO, 0.0), add);
            if total > 0.0 { sum * total.recip() } else { self.asset_from_mesh.transform_point3(point.as_dvec3()) }
        };
        self.morphed(Semantic::Position).unwrap_or_default().iter().enumerate().map(position).collect()
    }

    pub fn normals(&self) -> Option<Vec<Vec3>> {
        let transformed = |(vertex, normal): (usize, Vec3)| {
            (normal_matrix(&self.transform(vertex).matrix3) * normal.as_dvec3()).normalize_or_zero().as_vec3()
        };
        Some(self.morphed(Semantic::Normal)?.into_iter().enumerate().map(transformed).collect())
    }

    /// Tangents in asset space. A mirroring transform flips the bitangent's sign.
    pub fn tangents(&self) -> Option<Vec<Vec4>> {
        let local = self.primitive.stream(&Semantic::Tangent)?;
        let transformed = |vertex: usize| {
            let matrix = self.transform(vertex).matrix3;
            let direction = (matrix * local.vec3(vertex).as_dvec3()).normalize_or(DVec3::X).as_vec3();
            direction.extend(local.vec4(vertex).w * matrix.determinant().signum() as f32)
        };
        Some((0..local.rows()).map(transformed).collect())
    }
}

/// The weighted mean of some transforms. None if the weights sum to zero or less.
pub fn blend(weighted: impl Iterator<Item = (DAffine3, f32)>) -> Option<DAffine3> {
    let mut matrix3 = DMat3::ZERO;
    let mut translation = DVec3::ZERO;
    let mut total = 0.0;
    for (transform, weight) in weighted {
        let weight = f64::from(weight);
        matrix3 += transform.matrix3 * weight;
        translation += transform.translation * weight;
        total += weight;
    }
    (total > 0.0).then(|| DAffine3 { matrix3: matrix3 * total.recip(), translation: translation / total })
}

/// The inverse transpose up to scale, which unlike the inverse exists for a flattened node too.
fn normal_matrix(matrix: &DMat3) -> DMat3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = *matrix;
    DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * matrix.determinant().signum()
}
