//! A Godot 4 scene with every object and every group. The engine switches them, with no script.

use serde_json::Value;

use crate::bake::group::NODE;
use crate::store::export::godot_name;

/// `record` is the export's.
pub(super) fn scene(name: &str, record: &Value) -> String {
    let list = |key: &str| record[key].as_array().into_iter().flatten().enumerate();
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    let mut text = "[gd_scene format=3]\n\n".to_owned();
    for (kind, key) in [("asset", "assets"), ("group", "groups")] {
        for (index, own) in list(key) {
            text += &format!("[ext_resource type=\"PackedScene\" path={} id=\"{kind}{index}\"]\n", own["file"]);
        }
    }
    text += &format!("\n[node name={} type=\"Node3D\"]\n", godot_name(name));
    // What has a visibility parent shows just while that is too near to.
    let parent = |up: &str, group: &Value| {
        group
            .as_u64()
            .map(|group| format!("visibility_parent = NodePath(\"{up}Group{group}/{NODE}\")\n"))
            .unwrap_or_default()
    };
    for (index, group) in list("groups") {
        let [near, far, radius] = ["refine_distance", "coarsen_distance", "radius"].map(|key| number(&group[key]));
        text += &format!("\n[node name=\"Group{index}\" parent=\".\" instance=ExtResource(\"group{index}\")]\n");
        text += &format!("\n[node name=\"{NODE}\" parent=\"Group{index}\" index=\"0\"]\nlod_bias = 128.0\n");
        // The distance is to the middle of this box.
        text += &format!("custom_aabb = AABB({0}, {0}, {0}, {1}, {1}, {1})\n", -radius, 2.0 * radius);
        text += &format!(
            "visibility_range_begin = {}\nvisibility_range_begin_margin = {}\n",
            near.midpoint(far),
            (far - near) / 2.0
        );
        text += &parent("../../", &group["parent"]);
    }
    for (index, object) in list("objects") {
        let name = godot_name(&format!("{} {index}", object["name"].as_str().unwrap_or_default()));
        let rows = [0, 4, 8, 1, 5, 9, 2, 6, 10, 12, 13, 14].map(|at| number(&object["matrix"][at]).to_string());
        text += &format!("\n[node name={name} parent=\".\" instance=ExtResource(\"asset{}\")]\n", object["asset"]);
        text += &format!("transform = Transform3D({})\n{}", rows.join(", "), parent("../", &object["group"]));
    }
    text.extend(list("groups").map(|(index, _)| format!("\n[editable path=\"Group{index}\"]\n")));
    text
}
