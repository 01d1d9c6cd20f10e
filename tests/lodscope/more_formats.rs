//! FBX, PLY, STL, and the less common ways in which glTF stores geometry.

use base64::Engine;
use glam::{DVec3, dvec3};
use lodscope_asset::{Asset, LocalPose, Semantic, Topology};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Asset {
    formats::read_bytes(name.as_ref(), bytes.as_ref()).unwrap().asset
}

/// A quad of 100 cm in a Z-up file, with a geometric offset, a blend shape, a bone and a take that slides the bone.
const FBX: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400 }
GlobalSettings: { Properties70: {
    P: "UpAxis", "int", "Integer", "", 2
    P: "UpAxisSign", "int", "Integer", "", 1
    P: "CoordAxis", "int", "Integer", "", 0
    P: "CoordAxisSign", "int", "Integer", "", 1
    P: "FrontAxis", "int", "Integer", "", 1
    P: "FrontAxisSign", "int", "Integer", "", -1
    P: "UnitScaleFactor", "double", "Number", "", 1
} }
Objects: {
    Geometry: 1, "Geometry::Quad", "Mesh" {
        Vertices: *12 { a: 0,0,0, 100,0,0, 100,0,100, 0,0,100 }
        PolygonVertexIndex: *4 { a: 0,1,2,-4 }
    }
    Model: 2, "Model::Wall", "Mesh" { Properties70: {
        P: "GeometricTranslation", "Vector3D", "Vector", "", 0,0,50
        P: "hit points", "int", "Integer", "U", 7
    } }
    Geometry: 3, "Geometry::Dent", "Shape" {
        Indexes: *1 { a: 2 }
        Vertices: *3 { a: 0,-20,0 }
    }
    Deformer: 4, "Deformer::Shapes", "BlendShape" { }
    Deformer: 5, "SubDeformer::Dent", "BlendShapeChannel" { FullWeights: *1 { a: 100 } }
    Model: 6, "Model::Bone", "LimbNode" { }
    Deformer: 7, "Deformer::Skin", "Skin" { }
    Deformer: 8, "SubDeformer::Cluster", "Cluster" {
        Indexes: *2 { a: 2,3 }
        Weights: *2 { a: 1,1 }
        Transform: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
        TransformLink: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }
    }
    AnimationStack: 9, "AnimStack::Slide", "" { }
    AnimationLayer: 10, "AnimLayer::Base", "" { }
    AnimationCurveNode: 11, "AnimCurveNode::T", "" { Properties70: { P: "d|X", "Number", "", "A", 0 } }
    AnimationCurve: 12, "AnimCurve::", "" {
        KeyTime: *2 { a: 0,46186158000 }
        KeyValueFloat: *2 { a: 0,300 }
        KeyAttrFlags: *1 { a: 4 }
        KeyAttrDataFloat: *4 { a: 0,0,0,0 }
        KeyAttrRefCount: *1 { a: 2 }
    }
}
Connections: {
    C: "OO",2,0
    C: "OO",1,2
    C: "OO",4,1
    C: "OO",5,4
    C: "OO",3,5
    C: "OO",6,0
    C: "OO",7,1
    C: "OO",8,7
    C: "OO",6,8
    C: "OO",10,9
    C: "OO",11,10
    C: "OP",11,6,"Lcl Translation"
    C: "OP",12,11,"d|X"
}
"#;

#[test]
fn an_fbx_comes_in_metres_with_y_up_and_keeps_its_motion() {
    // Go through GLB, to show that the levels keep all of it too.
    let wall = read("wall.glb", glb(&read("Wall.FBX", FBX)));
    let bounds = |local_pose: &LocalPose| wall.surface(&local_pose.pose(&wall, &wall)).aabb();
    let rest = bounds(&LocalPose::rest(&wall));
    assert!(
        rest.min.abs_diff_eq(dvec3(0.0, 0.5, 0.0), 1e-6) && rest.max.abs_diff_eq(dvec3(1.0, 1.5, 0.0), 1e-6),
        "{rest:?}"
    );
    assert_near(bounds(&LocalPose::morphs(&wall)[0]).max.z, 0.2, 1e-5);
    let slid = bounds(&LocalPose::animated(&wall, &wall.scene().animations[0], 1.0));
    assert!(slid.min.x.abs() < 1e-6 && (slid.max.x - 4.0).abs() < 1e-5, "the unweighted corners stay: {slid:?}");
    let document = gltf_json(&glb(&wall));
    assert_eq!(document["meshes"][0]["extras"]["targetNames"], json!(["Dent"]));
    assert!(
        document["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .any(|node| node["name"] == "Wall" && node["extras"]["hit points"] == 7)
    );
}

#[test]
fn stl_is_read_as_text_with_several_solids_and_as_binary_that_begins_with_solid() {
    let facet =
        "facet normal nan nan nan\n outer loop\n vertex 0 0 0\n vertex 2 0 0\n VERTEX 0 1 0\n endloop\nendfacet\n";
    let text = read(
        "a.stl",
        format!("\u{feff}SOLID one\n{facet}endsolid\nsolid\n{facet}{facet}endsolid two").replace('\n', "\r\n"),
    );
    assert_eq!((text.counts().triangles, text.rest_surface().area(), text.node_name(0)), (3, 3.0, "one"));
    let corners = [0f32, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let binary = [
        format!("{:80}", "solid by a CAD program").as_bytes(),
        &1u32.to_le_bytes(),
        bytemuck::cast_slice(&corners),
        &[0, 0],
    ]
    .concat();
    assert_eq!(read("b.STL", binary).rest_surface().area(), 1.0);
}

#[test]
fn ply_is_read_as_text_and_as_binary_with_every_property() {
    let header = |format: &str| {
        format!(
            "ply\nformat {format} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red\nproperty uchar green\n\
                 property uchar blue\nproperty float quality\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
        )
    };
    let points = [[0f32, 0.0, 0.0], [2.0, 0.0, 0.0], [2.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
    let text = header("ascii") + &points.map(|[x, y, z]| format!("{x} {y} {z} 255 0 0 0.5\n")).concat() + "4 0 1 2 3\n";
    let vertex =
        |point: [f32; 3]| [point.map(f32::to_be_bytes).as_flattened(), &[255, 0, 0], &0.5f32.to_be_bytes()].concat();
    let binary = [
        header("binary_big_endian").into_bytes(),
        points.map(vertex).concat(),
        vec![4],
        [0i32, 1, 2, 3].map(i32::to_be_bytes).concat(),
    ]
    .concat();
    for asset in [
        read("a.ply", &text),
        read("a.ply", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))),
        read("b.ply", binary),
    ] {
        assert_eq!((asset.rest_surface().area(), corners(&asset, Semantic::Color(0))[0][0]), (2.0, DVec3::X));
        assert_eq!(corners(&asset, Semantic::Custom("_QUALITY".into()))[1][2].x, 0.5);
    }
}

fn gltf(data: &[u8], rest: Value) -> Asset {
    let uri = format!("data:application/gltf-buffer;base64,{}", base64::engine::general_purpose::STANDARD.encode(data));
    let mut document = json!({ "asset": { "version": "2.0" }, "nodes": [{ "mesh": 0 }], "buffers": [{ "byteLength": data.len(), "uri": uri }] });
    document.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    read("a.gltf", document.to_string())
}

#[test]
fn strips_fans_and_sparse_quantized_interleaved_accessors_give_the_same_square() {
    // Each vertex is three shorts and a short of padding. The last corner is only put right by the sparse part.
    let shorts: [i16; 20] = [0, 0, 0, 9, 32767, 0, 0, 9, 0, 32767, 0, 9, -7, -7, -7, 9, 32767, 32767, 0, 3];
    let data = [bytemuck::cast_slice(&shorts), [0u8, 1, 3, 2].as_slice()].concat();
    let sparse = json!({ "count": 1, "indices": { "bufferView": 1, "byteOffset": 6, "componentType": 5123 }, "values": { "bufferView": 1 } });
    for primitive in [
        json!({ "mode": 5, "attributes": { "POSITION": 0 } }),
        json!({ "mode": 6, "attributes": { "POSITION": 0 }, "indices": 1 }),
    ] {
        let square = gltf(
            &data,
            json!({
                "meshes": [{ "primitives": [primitive, { "mode": 2, "attributes": { "POSITION": 0 } }] }],
                "bufferViews": [{ "buffer": 0, "byteLength": 32, "byteStride": 8 }, { "buffer": 0, "byteOffset": 32, "byteLength": 12 }],
                "accessors": [
                    { "bufferView": 0, "componentType": 5122, "normalized": true, "type": "VEC3", "count": 4, "sparse": sparse },
                    { "bufferView": 1, "byteOffset": 8, "componentType": 5121, "type": "SCALAR", "count": 4 },
                ],
            }),
        );
        let written = read("a.glb", glb(&square));
        assert_eq!(
            written.rest_surface().triangles().map(|face| face.area_normal()).collect::<Vec<_>>(),
            [DVec3::Z; 2]
        );
        assert_eq!(
            primitives(&written).last().map(|outline| (outline.topology(), outline.indices().len())),
            Some((Topology::Lines, 8))
        );
    }
}

#[test]
fn meshopt_compression_and_gpu_instancing_are_read() {
    let corners = [[0f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let packed = meshopt::encode_vertex_buffer(&corners).unwrap();
    let view = json!({ "buffer": 0, "byteLength": packed.len(), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES" });
    let copies = gltf(
        &packed,
        json!({
            "extensionsUsed": ["EXT_meshopt_compression", "EXT_mesh_gpu_instancing"],
            "extensionsRequired": ["EXT_meshopt_compression"],
            "nodes": [{ "mesh": 0, "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } } }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
            "bufferViews": [{ "buffer": 1, "byteLength": 36, "extensions": { "EXT_meshopt_compression": view } }],
            "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
        }),
    );
    let written = read("a.glb", glb(&copies));
    assert_eq!(
        (written.counts().triangles, written.counts().draw_calls, written.rest_surface().aabb().max),
        (3, 1, dvec3(2.0, 2.0, 0.0))
    );
    assert_eq!(gltf_json(&glb(&copies))["extensionsUsed"], json!(["EXT_mesh_gpu_instancing"]));
}
