//! A Godot 4 scene that inherits from the GLB with every level, and has the script that switches them.

use lodscope_base::geometry::Triangle;
use serde_json::Value;

use super::impostor::GODOT_SHADER;
use super::scripts::GODOT_SCRIPT;

/// A node's name, in quotes. Godot escapes a string as JSON does.
pub fn godot_name(name: &str) -> Value {
    name.replace(['.', ':', '@', '/', '"', '%'], "_").into()
}

pub fn godot_header() -> String {
    format!("[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"{GODOT_SCRIPT}\" id=\"script\"]\n")
}

/// The properties of a node that switches. Each of `switches` has the two distances.
pub fn godot_switching<'a>(center: &Value, switches: impl Iterator<Item = &'a Value>) -> String {
    let pair = |own: &Value| format!("{}, {}", own["refine_distance"], own["coarsen_distance"]);
    let pairs = Vec::from_iter(switches.map(pair)).join(", ");
    let [x, y, z] = [0, 1, 2].map(|axis| &center[axis]);
    format!(
        "script = ExtResource(\"script\")\ncenter = Vector3({x}, {y}, {z})\nswitches = PackedVector2Array({pairs})\n"
    )
}

/// Its resource, and its node below `parent`.
pub fn godot_occluder(id: &str, parent: &str, triangles: &[Triangle]) -> [String; 2] {
    let corners = triangles.iter().flat_map(|own| own.0).flat_map(|corner| corner.as_vec3().to_array());
    let vertices = Vec::from_iter(corners.map(|own| own.to_string())).join(", ");
    let indices = Vec::from_iter((0..triangles.len() * 3).map(|own| own.to_string())).join(", ");
    [
        format!(
            "\n[sub_resource type=\"ArrayOccluder3D\" id=\"{id}\"]\nvertices = PackedVector3Array({vertices})\nindices = PackedInt32Array({indices})\n"
        ),
        format!(
            "\n[node name=\"LodscopeOccluder\" type=\"OccluderInstance3D\" parent=\"{parent}\"]\noccluder = SubResource(\"{id}\")\n"
        ),
    ]
}

/// `record` is the export's.
pub(super) fn scene(name: &str, model: &str, record: &Value, occluder: Option<&[Triangle]>) -> String {
    let levels = record["levels"].as_array().map_or(&[][..], Vec::as_slice);
    let mut text =
        godot_header() + &format!("[ext_resource type=\"PackedScene\" path={} id=\"model\"]\n", Value::from(model));
    let switches = levels.iter().skip(1).chain([&record["cull"]]).filter(|own| !own.is_null());
    let mut root = format!("\n[node name={} instance=ExtResource(\"model\")]\n", godot_name(name));
    root += &godot_switching(&record["center"], switches);
    if let Some(uniforms) = levels.last().and_then(|last| last["impostor"].as_object()) {
        text += &format!("[ext_resource type=\"Shader\" path=\"{GODOT_SHADER}\" id=\"shader\"]\n");
        text += "\n[sub_resource type=\"ShaderMaterial\" id=\"impostor\"]\nshader = ExtResource(\"shader\")\n";
        text.extend(uniforms.iter().map(|(name, value)| format!("shader_parameter/{name} = {value}\n")));
        root += "impostor_material = SubResource(\"impostor\")\n";
    }
    let [resource, node] = occluder.map(|own| godot_occluder("occluder", ".", own)).unwrap_or_default();
    [text, resource, root, node].concat()
}
