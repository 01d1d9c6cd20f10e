//! ufbx's values as lodscope's.

use glam::{DVec3, dvec3};
use lodscope_asset::Passthrough;
use serde_json::json;

use crate::names;

pub(crate) fn vector(value: ufbx::Vec3) -> DVec3 {
    dvec3(value.x, value.y, value.z)
}

/// Whether ufbx has replaced bytes of an element's name that are not UTF-8.
pub(crate) fn has_garbled_name(element: &ufbx::Element) -> bool {
    element.name.contains(char::REPLACEMENT_CHARACTER)
}

/// An element's name. A garbled one is decoded again from the raw tree, if that was kept, so that distinct names stay
/// distinct.
pub(crate) fn name(element: &ufbx::Element) -> String {
    let values = element.dom_node.iter().filter(|_| has_garbled_name(element)).flat_map(|node| node.values.iter());
    let Some(bytes) = values.map(|value| &*value.value_blob).find(|bytes| str::from_utf8(bytes).is_err()) else {
        return element.name.to_string();
    };
    // In the file, the element's class follows its name.
    names::text(bytes).split("\0\u{1}").next().unwrap_or_default().to_owned()
}

/// The artist's user-defined properties, as `extras`.
pub(crate) fn user_properties(element: &ufbx::Element) -> Passthrough {
    use ufbx::PropType;
    let value = |property: &ufbx::Prop| match (property.type_, property.value_vec4) {
        (PropType::Boolean, _) => json!(property.value_int != 0),
        (PropType::Integer, _) => json!(property.value_int),
        (PropType::Number | PropType::Distance, value) => json!(value.x),
        (PropType::Vector | PropType::Color, value) => json!([value.x, value.y, value.z]),
        _ => json!(&*property.value_str),
    };
    let user_defined =
        element.props.props.iter().filter(|property| property.flags.has_any(ufbx::PropFlags::USER_DEFINED));
    Passthrough::with_extras(user_defined.map(|property| (property.name.to_string(), value(property))).collect())
}
