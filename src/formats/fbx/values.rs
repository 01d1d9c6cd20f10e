//! ufbx's values as lodscope's.

use glam::{DVec3, dvec3};
use serde_json::json;

use crate::asset::Passthrough;

pub(crate) fn vector(value: ufbx::Vec3) -> DVec3 {
    dvec3(value.x, value.y, value.z)
}

/// The artist's own attributes, as `extras`.
pub(crate) fn user_properties(element: &ufbx::Element) -> Passthrough {
    use ufbx::PropType;
    let value = |property: &ufbx::Prop| match (property.type_, property.value_vec4) {
        (PropType::Boolean, _) => json!(property.value_int != 0),
        (PropType::Integer, _) => json!(property.value_int),
        (PropType::Number | PropType::Distance, value) => json!(value.x),
        (PropType::Vector | PropType::Color, value) => json!([value.x, value.y, value.z]),
        _ => json!(&*property.value_str),
    };
    let own = element.props.props.iter().filter(|property| property.flags.has_any(ufbx::PropFlags::USER_DEFINED));
    Passthrough::with_extras(own.map(|property| (property.name.to_string(), value(property))).collect())
}
