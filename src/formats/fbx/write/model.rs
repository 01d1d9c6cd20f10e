//! FBX's nodes, which it calls models, and their transforms.

use glam::{DVec3, EulerRot, dvec3};
use lodscope_asset::Transform;

use super::tree::{FbxDocument, FbxNode, Id, leaf, properties, property, vector};

pub(crate) const CM_PER_M: f64 = 100.0;
pub(crate) const PROPERTIES: [&str; 3] = ["Lcl Translation", "Lcl Rotation", "Lcl Scaling"];

/// A value for each of [`PROPERTIES`]: a translation in centimetres, Euler angles in degrees and a scale.
pub(crate) type LocalTransform = [DVec3; 3];

/// Of all the Euler angles for the rotation, picks those nearest to `near_deg`.
pub(crate) fn local_transform(transform: Transform, near_deg: DVec3) -> LocalTransform {
    let (scale, rotation, translation) = match transform {
        Transform::Matrix(matrix) => matrix.to_scale_rotation_translation(),
        Transform::Parts { translation, rotation, scale } => (scale, rotation, translation),
    };
    let (z, y, x) =
        if rotation.is_finite() { rotation.normalize().to_euler(EulerRot::ZYX) } else { Default::default() };
    let angles_deg = dvec3(x, y, z).map(f64::to_degrees);
    let [first, second] = [angles_deg, dvec3(angles_deg.x, -angles_deg.y, angles_deg.z) + 180.0]
        .map(|angles| angles - ((angles - near_deg) / 360.0).round() * 360.0);
    [translation * CM_PER_M, if first.distance(near_deg) <= second.distance(near_deg) { first } else { second }, scale]
}

pub(crate) fn add_model(
    document: &mut FbxDocument,
    kind: &'static str,
    name: &str,
    local: LocalTransform,
    parent: Id,
    is_visible: bool,
) -> Id {
    let transform = PROPERTIES.into_iter().zip(local).map(|(name, value)| vector(name, name, value));
    let inherits = property("InheritType", ["enum", "", ""], [1.into()]);
    let attribute = property("DefaultAttributeIndex", ["int", "Integer", ""], [0.into()]);
    let hidden = (!is_visible).then(|| property("Visibility", ["Visibility", "", "A"], [0.0.into()]));
    let contents = [
        leaf("Version", 232),
        properties(transform.chain([inherits, attribute]).chain(hidden)),
        leaf("Shading", true),
        leaf("Culling", "CullingOff"),
    ];
    let id = document.add(["Model", "Model", kind], name, contents);
    document.connect(id, parent, None);
    id
}

pub(crate) fn add_attribute(document: &mut FbxDocument, kind: &'static str, model: Id, contents: FbxNode) {
    let id = document.add(["NodeAttribute", "NodeAttribute", kind], "", [contents]);
    document.connect(id, model, None);
}
