//! Bad input gives exit code 2 and an error that names the file and the cause.

use base64::Engine;
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n\
                   property list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";

fn gltf(positions: [f32; 9], indices: [u16; 4], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let data = base64::engine::general_purpose::STANDARD
        .encode([bytemuck::cast_slice::<_, u8>(&positions), bytemuck::cast_slice(&indices)].concat());
    let mut document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 },
            { "bufferView": 0, "byteOffset": 36, "componentType": 5123, "type": "SCALAR", "count": 3 },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 44 }],
        "buffers": [{ "byteLength": 44, "uri": format!("data:application/octet-stream;base64,{data}") }],
    });
    edit(&mut document);
    document.to_string().into_bytes()
}

#[test]
fn a_bad_mesh_is_refused_by_every_command() {
    let points = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let edited = |pointer: &str, key: &str, value: Value| {
        gltf(points, [0, 1, 2, 0], |document| document.pointer_mut(pointer).unwrap()[key] = value)
    };
    let obj = |tail: &str| format!("{TRIANGLE}{tail}").into_bytes();
    let whole = glb(&asset(lump().build()));
    let cases = [
        ("empty.obj", Vec::new(), "is empty"),
        ("cut.obj", obj("f 1 2"), "line 4: it has too few corners"),
        ("cut_early.obj", obj(""), "no faces"),
        ("range.obj", obj("f 1 2 4"), "line 4: vertex index 4 is out of range"),
        ("zero.obj", obj("f 0 1 2"), "out of range"),
        ("negative.obj", obj("f -1 -2 -4"), "out of range"),
        ("cut_corner.obj", obj("vn 0 0 1\nf 1//1 2//1 3"), "line 5: only some of its corners"),
        ("nan.obj", obj("v 0 nan 0\nf 1 2 4"), "line 4: \"nan\" is not a finite number"),
        ("comma.obj", obj("v 0,5 1 0\nf 1 2 4"), "decimal point"),
        ("huge.obj", obj("v 1e300 0 0\nf 1 2 4"), "not a finite number"),
        ("pointer.glb", b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS"),
        ("cut.glb", whole[..whole.len() / 2].to_vec(), "truncated"),
        ("text.gltf", b"{ \"asset\": ".to_vec(), "not valid JSON"),
        ("range.gltf", gltf(points, [0, 1, 3, 0], |_| ()), "index 3 is out of range"),
        ("nan.gltf", gltf([f32::NAN; 9], [0, 1, 2, 0], |_| ()), "NaN"),
        ("count.gltf", edited("/accessors/0", "count", json!(1u64 << 60)), "run past the end"),
        (
            "claim.gltf",
            edited("", "accessors", json!([{ "componentType": 5126, "type": "VEC3", "count": 1u64 << 40 }])),
            "claims",
        ),
        ("buffer.gltf", edited("/buffers/0", "uri", json!("gone.bin")), "\"gone.bin\" is missing"),
        ("cycle.gltf", edited("/nodes/0", "children", json!([0])), "cycle"),
        ("mesh.gltf", edited("/nodes/0", "mesh", json!(7)), "mesh 7 is out of range"),
        ("needs.gltf", edited("", "extensionsRequired", json!(["VENDOR_secret"])), "VENDOR_secret"),
        ("cut.fbx", b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\xff\xff".to_vec(), "FBX"),
        ("cut.stl", [[0; 80].as_slice(), &[9, 0, 0, 0], &[0; 60]].concat(), "truncated"),
        ("open.stl", b"solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n".to_vec(), "truncated"),
        ("range.ply", PLY.replace("3 0 1 2", "3 0 1 5").into_bytes(), "out of range"),
        ("cut.ply", PLY.replace("3 0 1 2\n", "").into_bytes(), "truncated"),
        ("type.ply", PLY.replace("float z", "flat z").into_bytes(), "Line 6"),
        ("scene.blend", b"BLENDER".to_vec(), "does not read this kind"),
    ];
    let folder = Folder::new();
    folder.write("good.gltf", gltf(points, [0, 1, 2, 0], |_| ()));
    folder.succeed("inspect good.gltf");
    for (name, bytes, _) in cases.iter() {
        folder.write(name, bytes);
    }
    for (name, cause) in cases.iter().map(|(name, _, cause)| (*name, *cause)).chain([("absent.obj", "no such file")]) {
        for command in ["inspect", "bake", "measure good.gltf"] {
            folder.refuse(&format!("{command} {name}"), &[name, cause]);
        }
    }
}

#[test]
fn a_mesh_with_no_surface_gets_no_levels_and_cannot_be_measured() {
    let folder = Folder::new();
    for (name, element, cause) in [("lines.obj", "l 1 2 3", "no triangles"), ("flat.obj", "f 1 2 2", "any area")] {
        folder.write(name, format!("{TRIANGLE}{element}"));
        assert_eq!(folder.succeed(&format!("bake {name}")).stdout.matches("no surface to simplify").count(), 1);
        folder.refuse(&format!("measure {name} {name}"), &[name, cause]);
    }
}

#[test]
fn a_broken_manifest_is_refused_and_left_as_it_is() {
    let cases = [
        ("", "is empty"),
        ("{ \"source\": \"hero.obj\",\n,}", "line 2"),
        ("[]", "JSON object"),
        ("{}", "source"),
        (r#"{ "version": 2, "source": 7 }"#, "update lodscope"),
        (r#"{ "source": "hero.obj", "bake": { "seam_penalty": "high" } }"#, "bake.seam_penalty"),
        (r#"{ "source": "hero.obj", "bake": { "levels": [{ "ratio": 50 }] } }"#, "bake.levels[0].ratio is 50"),
        (
            "{ \"source\": \"hero.obj\",\r\n\"selection\": {\r\n\"pixel_error\": 0 } }",
            "line 3: selection.pixel_error is 0",
        ),
    ];
    let folder = Folder::with_hero();
    for (text, cause) in cases {
        folder.write("hero.lod.json", text);
        for input in ["hero.lod.json", "hero.obj"] {
            folder.refuse(&format!("bake {input}"), &["hero.lod.json", cause]);
        }
    }
    folder.write("hero.lod.json", r#"{ "source": "gone.obj" }"#);
    folder.refuse("bake hero.lod.json", &["hero.lod.json", "\"gone.obj\" is missing"]);
}

#[test]
fn a_bad_flag_is_refused() {
    let folder = Folder::with_hero();
    for (flag, cause) in [
        ("--ratios 0.5,2", "ratio is 2"),
        ("--ratios nan", "NaN"),
        ("--fov 180", "fov"),
        ("--resolution 1080", "1920x1080"),
        ("--jobs 0", "jobs"),
    ] {
        folder.refuse(&format!("bake hero.obj {flag}"), &[cause]);
    }
}

#[test]
fn no_change_to_one_value_of_a_gltf_causes_a_panic() {
    let whole: Value =
        serde_json::from_slice(&gltf([0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [0, 1, 2, 0], |_| ())).unwrap();
    let mut refused = 0;
    for pointer in pointers(&whole, "") {
        for value in
            [json!(null), json!(0), json!(1), json!(-1), json!(u64::MAX), json!(""), json!([]), json!(["2"]), json!({})]
        {
            let mut document = whole.clone();
            *document.pointer_mut(&pointer).unwrap() = value;
            match formats::read_bytes("a.gltf".as_ref(), document.to_string().as_bytes()) {
                Ok(import) => _ = glb(&import.asset),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 200);
}
