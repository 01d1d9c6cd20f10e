//! glTF files with a valid shape but damaged skins, clips or attributes.

use glam::{DVec3, Mat4, Quat, Vec3};
use lodscope_asset::{Array, Semantic};
use lodscope_formats::{Import, Repairs};
use lodscope_reduce::health::HealthKind;
use lodscope_test_support::*;
use serde_json::{Value, json};

const NAN: f32 = f32::NAN;
/// A strip of two squares: its foot, its waist and its head have two vertices each.
const POINTS: [[f32; 3]; 6] =
    [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 2.0, 0.0], [1.0, 2.0, 0.0]];
const LOWER: [f32; 4] = [1.0, 0.0, 0.0, 0.0];
const UPPER: [f32; 4] = [0.0, 1.0, 0.0, 0.0];

struct Strip(Value);

impl Strip {
    /// The strip's foot is on one joint. The rest is on a second joint at its waist, which a clip turns.
    fn new() -> Self {
        let mut strip = Self(json!({
            "asset": { "version": "2.0" },
            "nodes": [{ "children": [1] }, { "translation": [0, 1, 0] }, { "mesh": 0, "skin": 0 }],
            "meshes": [{ "primitives": [{ "attributes": {} }] }],
            "skins": [{ "joints": [0, 1] }],
            "animations": [{ "samplers": [{}], "channels": [{ "sampler": 0, "target": { "node": 1, "path": "rotation" } }] }],
            "accessors": [], "bufferViews": [], "buffers": [],
        }));
        let indices = strip.accessor(5125, "SCALAR", 12, bytemuck::cast_slice(&[0, 1, 3, 0, 3, 2, 2, 3, 5, 2, 5, 4]));
        strip.primitive()["indices"] = indices;
        strip
            .attribute("POSITION", &POINTS)
            .joints([[0, 1, 0, 0]; 6])
            .attribute("WEIGHTS_0", &[LOWER, LOWER, UPPER, UPPER, UPPER, UPPER])
            .bind_matrices(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_Y)])
            .keys(&[[0.0], [1.0]], &[Quat::IDENTITY, Quat::from_rotation_x(1.0)].map(|turn| turn.to_array()))
    }

    fn accessor(&mut self, component: u32, kind: &str, count: usize, bytes: &[u8]) -> Value {
        let view = append_view(&mut self.0, bytes);
        let accessor = json!({ "bufferView": view, "componentType": component, "type": kind, "count": count });
        append(&mut self.0, "accessors", accessor).into()
    }

    fn floats<const WIDTH: usize>(&mut self, rows: &[[f32; WIDTH]]) -> Value {
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(WIDTH - 1).unwrap_or(&"MAT4");
        self.accessor(5126, kind, rows.len(), bytemuck::cast_slice(rows.as_flattened()))
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.0["meshes"][0]["primitives"][0]
    }

    fn attribute<const WIDTH: usize>(mut self, name: &str, rows: &[[f32; WIDTH]]) -> Self {
        self.primitive()["attributes"][name] = self.floats(rows);
        self
    }

    fn joints(mut self, rows: [[u8; 4]; 6]) -> Self {
        self.primitive()["attributes"]["JOINTS_0"] = self.accessor(5121, "VEC4", 6, rows.as_flattened());
        self
    }

    fn bind_matrices(mut self, matrices: &[Mat4]) -> Self {
        self.0["skins"][0]["inverseBindMatrices"] =
            self.floats(&Vec::from_iter(matrices.iter().map(Mat4::to_cols_array)));
        self
    }

    fn keys<const WIDTH: usize>(mut self, times_s: &[[f32; 1]], values: &[[f32; WIDTH]]) -> Self {
        self.0["animations"][0]["samplers"][0] =
            json!({ "input": self.floats(times_s), "output": self.floats(values) });
        self
    }

    fn edited(mut self, pointer: &str, key: &str, value: Value) -> Self {
        self.0.pointer_mut(pointer).unwrap()[key] = value;
        self
    }

    #[track_caller]
    fn open(&self) -> Import {
        open("strip.gltf", self.0.to_string())
    }
}

fn stream(import: &Import, semantic: Semantic) -> &Array {
    primitives(&import.asset).next().unwrap().stream(&semantic).unwrap()
}

#[test]
fn a_vertex_with_bad_weights_moves_as_its_neighbours_do() {
    let sound = Strip::new().open();
    assert_eq!(sound.repairs, Repairs::default());
    let with_head = |head: [f32; 4]| Strip::new().attribute("WEIGHTS_0", &[LOWER, LOWER, UPPER, UPPER, head, head]);
    let mut on_missing_joint = [[0, 1, 0, 0]; 6];
    on_missing_joint[4..].fill([0, 77, 0, 0]);
    let heads = [[NAN; 4], [0.5, NAN, 0.0, 0.0], [f32::INFINITY, 0.0, 0.0, 0.0], [0.0; 4], [2.0, -1.0, 0.0, 0.0]];
    for strip in heads.map(with_head).into_iter().chain([Strip::new().joints(on_missing_joint)]) {
        let import = strip.open();
        assert_eq!(import.repairs, Repairs { skin_weights: 2, ..Repairs::default() });
        assert!(primitives(&import.asset).eq(primitives(&sound.asset)));
    }
    let source = lodscope_bake::Source::new(with_head([NAN; 4]).open()).unwrap();
    assert!(source.findings.iter().any(|finding| (finding.kind, finding.count) == (HealthKind::InvalidSkinWeights, 2)));

    let all_bad = Strip::new().attribute("WEIGHTS_0", &[[NAN; 4]; 6]).open();
    assert_eq!(stream(&all_bad, Semantic::Weights(0)).values, [LOWER; 6].as_flattened());
}

#[test]
fn a_lost_bind_matrix_is_rebuilt_from_the_rest_pose() {
    let shifted = Mat4::from_translation(Vec3::X * 5.0);
    for matrices in [&[shifted, Mat4::NAN][..], &[shifted]] {
        let import = Strip::new().bind_matrices(matrices).open();
        assert_eq!(import.repairs, Repairs { bind_matrices: 1, ..Repairs::default() });
        assert_eq!(import.asset.scene().skins[0].joints[1].joint_from_mesh.translation, DVec3::new(5.0, -1.0, 0.0));
    }
}

#[test]
fn bad_keys_are_removed_and_the_clip_plays_on() {
    let sound = Strip::new().open();
    let [first, last] = [Quat::IDENTITY, Quat::from_rotation_x(1.0)].map(|turn| turn.to_array());
    for (time_s, value) in [(0.5, [NAN; 4]), (NAN, first)] {
        let import = Strip::new().keys(&[[0.0], [time_s], [1.0]], &[first, value, last]).open();
        assert_eq!(import.repairs, Repairs { keys: 1, ..Repairs::default() });
        assert_eq!(import.asset.scene().animations, sound.asset.scene().animations);
    }
}

#[test]
fn what_cannot_be_mended_is_left_out_with_a_warning() {
    let mut instanced = Strip::new().edited("/nodes/2", "skin", Value::Null);
    let attributes = json!({ "TRANSLATION": instanced.floats(&[[0.0; 3], [NAN; 3]]) });
    instanced.0["nodes"][2]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    for (strip, cause) in [
        (Strip::new().keys(&[[0.0]], &[[NAN; 4]]), "all its keys"),
        (Strip::new().keys(&[[0.0]], &[[0.0; 3]]), "4 components"),
        (Strip::new().keys(&[[0.0], [1.0]], &[LOWER; 3]), "differ in number"),
        (Strip::new().edited("/animations/0/channels/0/target", "node", json!(9)), "node 9 does not exist"),
        (Strip::new().edited("/meshes/0/primitives/0", "material", json!(5)), "Material 5 does not exist"),
        (instanced, "instances"),
    ] {
        let import = strip.open();
        assert!(matches!(&import.warnings[..], [only] if only.contains(cause)), "{cause}: {:?}", import.warnings);
        assert_eq!(import.asset.area(), 2.0);
    }
}

#[test]
fn attributes_of_the_wrong_shape_keep_what_they_say() {
    let uvs = POINTS.map(|[x, y, _]| [x, y]);
    assert_eq!(
        stream(&Strip::new().attribute("TEXCOORD_0", &POINTS).open(), Semantic::Uv(0)).values,
        uvs.as_flattened()
    );
    let grey = Strip::new().attribute("COLOR_0", &[[0.25]; 6]).open();
    assert_eq!(stream(&grey, Semantic::Color(0)).values, [0.25; 18]);
    let narrow = Strip::new().attribute("WEIGHTS_0", &[[0.25, 0.75]; 6]).open();
    assert_eq!(stream(&narrow, Semantic::Weights(0)).row(5), [0.25, 0.75, 0.0, 0.0]);
    let short = Strip::new().attribute("TEXCOORD_0", &uvs[..5]).open();
    assert_eq!(
        (&stream(&short, Semantic::Uv(0)).values[..10], short.repairs.other_values),
        (uvs[..5].as_flattened(), 1)
    );
}

#[test]
fn what_an_engine_ignores_is_ignored() {
    for (pointer, key, value, area) in [
        ("/meshes/0/primitives/0", "material", json!(-1), 2.0),
        ("/skins/0", "joints", json!([]), 2.0),
        ("/accessors/0", "count", json!(11), 1.5),
    ] {
        assert_eq!(Strip::new().edited(pointer, key, value).open().asset.area(), area, "{key}");
    }
}
