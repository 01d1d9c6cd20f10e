//! Files with flaws that other programs put up with, JSON as people edit it, and textures in a GPU's formats.

use glam::{DVec3, Vec3, Vec4};
use image::RgbaImage;
use image_dds::{ImageFormat, Surface};
use lodscope_asset::{Semantic, images};
use lodscope_bake::Source;
use lodscope_formats::{Import, Repairs};
use lodscope_reduce::health::HealthKind;
use lodscope_scene::Scene;
use lodscope_store::manifest::{Manifest, Preset};
use lodscope_test_support::*;
use serde_json::{Value, json};

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

#[track_caller]
fn assert_faces_z(import: &Import, rebuilt: usize) {
    assert!(
        corners(&import.asset, Semantic::Normal).as_flattened().iter().all(|normal| normal.distance(DVec3::Z) < 1e-5)
    );
    assert_eq!(import.repairs, Repairs { normals: rebuilt, ..Repairs::default() });
}

#[test]
fn bad_normals_are_rebuilt_in_every_format() {
    for bad in ["nan nan nan", "-1.#IND00 0 1", "0 0 1.#QNAN0", "-nan(ind) 0 0", "0 0 0", "0 inf 0", "1"] {
        assert_faces_z(&read_obj(&format!("{TRIANGLE}vn 0 0 1\nvn {bad}\nf 1//1 2//2 3//1\n")), 1);
    }
    for corner in ["2//0", "2//9", "2//-9", "2", "2//"] {
        assert_faces_z(&read_obj(&format!("{TRIANGLE}vn 0 0 1\nf 1//1 {corner} 3//1\n")), 1);
    }
    assert_faces_z(&read_obj(&format!("{TRIANGLE}f 1//1 2//2 3//3\n")), 3);

    let properties = ["x", "y", "z", "nx", "ny", "nz"].map(|name| format!("property float {name}\n")).concat();
    let ply = format!(
        "ply\nformat ascii 1.0\nelement vertex 3\n{properties}element face 1\nproperty list uchar int vertex_indices\n\
         end_header\n0 0 0 nan nan nan\n1. 0 .0 0 -1.#IND 0\n0 1 0 0 0 1\n3 0 1 2\n"
    );
    assert_faces_z(&open("a.ply", ply), 2);

    let layer = "LayerElementNormal: 0 {\nMappingInformationType: \"ByPolygonVertex\"\n\
                 ReferenceInformationType: \"IndexToDirect\"\nNormals: *3 { a: 0,0,1 }\nNormalsIndex: *3 { a: 0,7,0 }\n}\n";
    let fbx = text_fbx(&(fbx_triangle(1, DVec3::ZERO, layer) + &fbx_model(2, "a", &[])), &[(1, 2, ""), (2, 0, "")]);
    assert_faces_z(&open("a.fbx", &fbx), 1);
    let refusal =
        lodscope_formats::read_bytes("a.fbx".as_ref(), fbx.replace("0,1,-3", "0,9,-3").as_bytes()).unwrap_err();
    assert!(refusal.to_string().contains("not valid FBX"), "{refusal}");
}

fn triangle_with(attribute: &str, kind: &str, count: usize, values: &[f32]) -> Value {
    let mut document = gltf_document(&read_obj(&format!("{TRIANGLE}vt 0 0\nvt 1 0\nvt 0 1\ns 1\nf 1/1 2/2 3/3")).asset);
    let view = append_view(&mut document, bytemuck::cast_slice(values));
    let accessor = json!({ "bufferView": view, "componentType": 5126, "type": kind, "count": count });
    document["meshes"][0]["primitives"][0]["attributes"][attribute] =
        append(&mut document, "accessors", accessor).into();
    document
}

#[test]
fn bad_gltf_normals_and_tangents_are_rebuilt_and_reported() {
    let up = Vec3::Z.to_array();
    for (count, values, rebuilt) in [(3, [up, [f32::NAN; 3], up], 1), (2, [up; 3], 3), (9, [up; 3], 3)] {
        assert_faces_z(
            &open("a.gltf", triangle_with("NORMAL", "VEC3", count, values.as_flattened()).to_string()),
            rebuilt,
        );
    }
    let tangents = [[f32::NAN; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 0.0]];
    let import = open("a.gltf", triangle_with("TANGENT", "VEC4", 3, tangents.as_flattened()).to_string());
    let rebuilt = primitives(&import.asset).next().unwrap().stream(&Semantic::Tangent).unwrap();
    assert!((0..3).all(|row| rebuilt.vec4(row).abs_diff_eq(Vec4::new(1.0, 0.0, 0.0, 1.0), 1e-5)), "{rebuilt:?}");
    let source = Source::new(import).unwrap();
    let finding = source.findings.iter().find(|finding| finding.kind == HealthKind::InvalidTangents).unwrap();
    assert_eq!((finding.count, finding.repaired), (3, 3));
}

#[test]
fn a_bad_uv_becomes_the_mean_of_its_neighbours() {
    for corner in ["3/3", "3/0", "3/9", "3"] {
        let import = read_obj(&format!("{TRIANGLE}vt 0 1\nvt 1 1\nvt nan nan\nf 1/1 2/2 {corner}\n"));
        assert_eq!((corners(&import.asset, Semantic::Uv(0))[0][2], import.repairs.other_values), (DVec3::X / 2.0, 1));
    }
    let import = read_obj(&format!("{TRIANGLE}f 1/1 2/1 3/1"));
    assert!(primitives(&import.asset).all(|primitive| primitive.stream(&Semantic::Uv(0)).is_none()));
}

#[test]
fn a_meshopt_fallback_buffer_needs_no_tag() {
    let points = [Vec3::ZERO, Vec3::X, Vec3::Y];
    let packed = meshopt::encode_vertex_buffer(&points).unwrap();
    for fallback in [json!({ "byteLength": 36 }), json!({ "byteLength": 36, "uri": "absent.bin" })] {
        let mut document: Value = serde_json::from_str(&triangle_gltf("")).unwrap();
        document["buffers"] = json!([fallback, data_buffer(&packed)]);
        document["bufferViews"][0]["extensions"]["EXT_meshopt_compression"] =
            json!({ "buffer": 1, "byteLength": packed.len(), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES" });
        document["extensionsUsed"] = json!(["EXT_meshopt_compression"]);
        let import = open("a.gltf", document.to_string());
        assert!(import.size_warning(10_000).is_some() && import.size_warning(100).is_none());
        assert_eq!((import.asset.area(), import.warnings), (0.5, Vec::new()));
    }
}

#[test]
fn a_text_fbx_reads_the_same_however_it_was_saved() {
    let text = text_fbx(&(fbx_triangle(1, DVec3::ZERO, "") + &fbx_model(2, "Mâché", &[])), &[(1, 2, ""), (2, 0, "")]);
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, marked.into_bytes(), text.replace('\n', "\r").into_bytes()] {
        let asset = open("a.fbx", bytes).asset;
        assert_eq!((asset.counts().triangles, asset.node_name(0)), (1, "Mâché"));
    }
}

/// JSON as a person might save it: with comments, trailing commas, whole numbers as floats and Windows line ends, in
/// UTF-16.
fn as_edited(value: &Value) -> Vec<u8> {
    fn spelt(value: &Value) -> String {
        match value {
            Value::Number(number) if !number.is_f64() => format!("{number}.0"),
            Value::Array(items) => format!("[{}]", items.iter().map(|item| spelt(item) + ",").collect::<String>()),
            Value::Object(fields) => {
                let lines = fields.iter().map(|(key, field)| format!("{key:?}: {}, // note\r\n", spelt(field)));
                format!("{{ /* note */ {}}}", lines.collect::<String>())
            }
            other => other.to_string(),
        }
    }
    format!("\u{feff}{}", spelt(value)).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn edited_json_means_the_same() {
    let plain = |value: &Value| value.to_string().into_bytes();
    let bake = json!({ "levels": [{ "triangles": 200 }] });
    let manifest = json!({ "version": 1, "source": "http://a.obj", "bake": bake });
    assert_eq!(Manifest::parse(&as_edited(&manifest)).unwrap(), Manifest::parse(&plain(&manifest)).unwrap());
    assert_eq!(Preset::parse("a", &as_edited(&manifest)).unwrap(), Preset::parse("a", &plain(&manifest)).unwrap());
    let scene: Value = serde_json::from_slice(&fixture("1/all.scene.json")).unwrap();
    assert_eq!(Scene::parse(&as_edited(&scene)).unwrap(), Scene::parse(&plain(&scene)).unwrap());
    let document = gltf_document(&asset(lump().build()));
    assert_eq!(glb(&open("a.gltf", as_edited(&document)).asset), glb(&open("a.gltf", plain(&document)).asset));

    for (text, cause) in [
        ("// a\n{ \"source\": \"a\",\n\"bake\": { \"levels\": [{ \"triangles\": 2.5 }] }, }", "line 3: bake"),
        ("{ \"source\": \"a\",\n\"source\": \"b\" }", "line 2: duplicate"),
        ("{ \"source\": \"a\"\n\"bake\": {} }", "not valid JSON"),
    ] {
        let refusal = Manifest::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// A KTX2 of 4 by 4 pixels. `model` is the descriptor's colour model, and `scheme` the supercompression.
fn ktx2(format: u32, model: u32, scheme: u32, stored: &[u8], unpacked_bytes: usize) -> Vec<u8> {
    let header = [format, 1, 4, 4, 0, 0, 1, 1, scheme, 104, 44, 0, 0, 0, 0, 0, 0];
    let level = [160, 0, stored.len() as u32, 0, unpacked_bytes as u32, 0];
    let descriptor = [44, 0, 40 << 16 | 2, 2 << 16 | 1 << 8 | model, 0x303, 16, 0, 127 << 16, 0, 0, u32::MAX, 0, 0, 0];
    let words = header.into_iter().chain(level).chain(descriptor).flat_map(u32::to_le_bytes);
    b"\xABKTX 20\xBB\r\n\x1A\n".iter().copied().chain(words).chain(stored.iter().copied()).collect()
}

fn dds(image_format: ImageFormat, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let surface = Surface { width: 4, height: 4, depth: 1, layers: 1, mipmaps: 1, image_format, data };
    surface.to_dds().unwrap().write(&mut bytes).unwrap();
    bytes
}

#[test]
fn ktx2_and_dds_are_decoded_and_damaged_ones_are_errors() {
    const RED: [u8; 4] = [255, 0, 0, 255];
    let pixels = RED.repeat(16);
    let bc1 = [0, 0xF8, 0, 0, 0, 0, 0, 0];
    // A zstd frame of one uncompressed block.
    let zstd = [&[0x28, 0xB5, 0x2F, 0xFD, 0x20, 64, 1, 2, 0], &pixels[..]].concat();
    // UASTC's mode for a solid colour has a code of five bits.
    let uastc = (0x17 | u128::from(u32::from_le_bytes(RED)) << 5).to_le_bytes();
    let textures = [
        (ktx2(43, 1, 0, &pixels, 64), RED),
        (ktx2(43, 1, 2, &zstd, 64), RED),
        (ktx2(23, 1, 0, &RED[..3].repeat(16), 48), RED),
        (ktx2(133, 128, 0, &bc1, 8), RED),
        (ktx2(0, 166, 0, &uastc, 16), RED),
        (dds(ImageFormat::BC1RgbaUnorm, &bc1), RED),
        (dds(ImageFormat::Bgra8Unorm, &pixels), [0, 0, 255, 255]),
        (dds(ImageFormat::BC5RgUnorm, &[128, 128, 0, 0, 0, 0, 0, 0].repeat(2)), [128, 128, 255, 255]),
    ];
    for (index, (bytes, color)) in textures.into_iter().enumerate() {
        let decoded = images::decode(&bytes, image::DynamicImage::into_rgba8).unwrap();
        assert_eq!(decoded, RgbaImage::from_pixel(4, 4, color.into()), "{index}");
        for at in 0..bytes.len() {
            assert!(images::decode(&bytes[..at], drop).is_err(), "{index} cut at {at}");
            for value in [0, 0x7F, 0xFF] {
                let mut changed = bytes.clone();
                changed[at] = value;
                _ = images::decode(&changed, drop);
            }
        }
    }
}
