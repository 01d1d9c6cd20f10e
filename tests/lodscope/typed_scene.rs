//! The typed scene holds all that a glTF file says, and its references stay true when objects are removed or merged.

use base64::Engine;
use glam::{DVec3, Vec3};
use lodscope_asset::{
    Asset, AssetBuilder, ChannelTarget, Filter, Image, Interpolation, LocalPose, Material, ObjectKind, Projection,
    Wrap, cuts, merge, split, transforms,
};
use lodscope_formats as formats;
use lodscope_test_support::*;
use serde_json::{Value, json};

fn data_uri(kind: &str, bytes: &[u8]) -> String {
    format!("data:{kind};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

/// Each accessor's type and values.
const ACCESSORS: [(&str, &[f32]); 8] = [
    ("VEC3", &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
    ("VEC3", &[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0]),
    ("SCALAR", &[0.0, 1.0]),
    ("VEC3", &[0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 8.0, 0.0, 0.0, -8.0, 0.0, 2.0, 0.0, 0.0, 0.0, 3.0, 0.0]),
    ("SCALAR", &[0.25, 0.75]),
    ("VEC3", &[0.0, 0.0, 0.0, 4.0, 0.0, 0.0]),
    ("MAT4", &[1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, -2.0, 0.0, 1.0]),
    ("VEC2", &[0.0, 0.0, 1.0, 0.0, 0.0, 1.0]),
];

/// Gives an object extras, an unknown extension and an unknown key, all of which say which object it is.
fn marked(mark: &str, mut object: Value) -> Value {
    object["extras"]["mark"] = mark.into();
    object["extensions"]["VENDOR_mark"] = json!({ "mark": mark });
    object["unknown"] = mark.into();
    object
}

fn pointer_channel(pointer: &str) -> Value {
    let extensions = json!({ "KHR_animation_pointer": { "pointer": pointer } });
    json!({ "sampler": 1, "target": { "path": "pointer", "extensions": extensions } })
}

fn materials() -> Value {
    let transform = json!({ "offset": [0.5, 0.25], "rotation": 0.3, "scale": [2.0, 3.0], "texCoord": 0, "extras": 7 });
    let base = json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
    let pbr = json!({
        "baseColorFactor": [0.1, 0.2, 0.3, 0.4], "baseColorTexture": marked("reference", base),
        "metallicFactor": 0.7, "roughnessFactor": 0.9, "metallicRoughnessTexture": { "index": 1, "texCoord": 1 },
    });
    let coat = json!({ "clearcoatTexture": { "index": 2 }, "clearcoatNormalTexture": { "index": 0 } });
    let fallback =
        json!({ "baseColorFactor": [0.5, 0.5, 0.5, 1.0], "baseColorTexture": { "index": 2 }, "metallicFactor": 0.0 });
    let glossy =
        json!({ "diffuseFactor": [0.5, 0.5, 0.5, 0.75], "diffuseTexture": { "index": 2 }, "glossinessFactor": 0.2 });
    json!([
        marked("material", json!({
            "name": "Paint", "pbrMetallicRoughness": marked("pbr", pbr),
            "normalTexture": { "index": 1, "scale": 0.5 }, "occlusionTexture": { "index": 2, "strength": 0.6 },
            "emissiveFactor": [1.0, 0.5, 0.0], "emissiveTexture": { "index": 0 },
            "alphaMode": "MASK", "alphaCutoff": 0.3, "doubleSided": true,
            "extensions": { "KHR_materials_clearcoat": coat },
        })),
        { "pbrMetallicRoughness": fallback, "extensions": { "KHR_materials_pbrSpecularGlossiness": glossy } },
    ])
}

fn animations() -> Value {
    let target = marked("target", json!({ "node": 2, "path": "translation" }));
    json!([marked(
        "animation",
        json!({
            "name": "Hop",
            "channels": [
                marked("channel", json!({ "sampler": 0, "target": target })),
                { "sampler": 1, "target": { "node": 1, "path": "weights" } },
                pointer_channel("/materials/1/pbrMetallicRoughness/metallicFactor"),
                pointer_channel("/cameras/0/perspective/yfov"),
            ],
            "samplers": [
                marked("keys", json!({ "input": 2, "output": 3, "interpolation": "CUBICSPLINE" })),
                { "input": 2, "output": 4, "interpolation": "STEP" },
            ],
        })
    )])
}

/// A document with every kind of object. No value in it is a default, which a writer may leave out.
fn document() -> Value {
    let mut numbers: Vec<f32> = Vec::new();
    let mut accessors = Vec::new();
    for (kind, values) in ACCESSORS {
        let width =
            [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("MAT4", 16)].iter().find(|entry| entry.0 == kind).unwrap().1;
        accessors.push(json!({
            "bufferView": 0, "byteOffset": 4 * numbers.len(), "componentType": 5126, "type": kind,
            "count": values.len() / width,
        }));
        numbers.extend(values);
    }
    let bytes: &[u8] = bytemuck::cast_slice(&numbers);
    let attributes = json!({ "POSITION": 0, "TEXCOORD_0": 7, "TEXCOORD_1": 7 });
    let variants = json!({ "KHR_materials_variants": { "mappings": [{ "material": 1, "variants": [0] }] } });
    let face =
        json!({ "attributes": attributes, "targets": [{ "POSITION": 1 }], "material": 0, "extensions": variants });
    let image = |color| json!({ "name": format!("{color:?}"), "uri": data_uri("image/png", &png(color)) });
    let lens = json!({ "aspectRatio": 1.5, "yfov": 0.7, "znear": 0.1, "zfar": 90.0 });
    let document = json!({
        "asset": marked("asset", json!({ "version": "2.0", "generator": "lodscope", "copyright": "Someone" })),
        "extensionsUsed": [
            "VENDOR_mark", "KHR_texture_transform", "KHR_materials_clearcoat", "KHR_materials_pbrSpecularGlossiness",
            "KHR_materials_variants", "KHR_animation_pointer", "KHR_node_visibility", "EXT_mesh_gpu_instancing",
            "EXT_texture_webp",
        ],
        "extensionsRequired": ["KHR_texture_transform"],
        "extensions": { "KHR_materials_variants": { "variants": [{ "name": "Glossy" }] } },
        "scene": 1,
        "scenes": [{ "nodes": [3] }, marked("scene", json!({ "name": "Main", "nodes": [0, 1] }))],
        "nodes": [
            { "name": "Crowd", "mesh": 0, "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 5 } } } },
            marked("node", json!({ "name": "Face", "mesh": 1, "weights": [0.25], "children": [2], "scale": [2.0, 2.0, 2.0] })),
            { "camera": 0, "translation": [0.0, 2.0, 0.0], "extensions": { "KHR_node_visibility": { "visible": false } } },
            { "camera": 1, "matrix": glam::DMat4::from_translation(DVec3::X) },
        ],
        "meshes": [
            { "primitives": [{ "attributes": attributes, "material": 1 }] },
            marked("mesh", json!({
                "name": "Face", "primitives": [marked("primitive", face)], "weights": [0.5],
                "extras": { "targetNames": ["Smile"] },
            })),
        ],
        "skins": [marked("skin", json!({ "name": "Rig", "joints": [2], "skeleton": 1, "inverseBindMatrices": 6 }))],
        "cameras": [
            marked("camera", json!({ "name": "Eye", "type": "perspective", "perspective": marked("lens", lens) })),
            { "type": "orthographic", "orthographic": { "xmag": 2.0, "ymag": 1.0, "znear": 0.0, "zfar": 5.0 } },
        ],
        "animations": animations(),
        "materials": materials(),
        "textures": [
            marked("texture", json!({ "name": "Albedo", "source": 0, "sampler": 0 })),
            { "source": 1 },
            { "extensions": { "EXT_texture_webp": { "source": 2 } } },
        ],
        "samplers": [marked("sampler", json!({ "name": "Crisp", "magFilter": 9728, "minFilter": 9986, "wrapS": 33648, "wrapT": 33071 }))],
        "images": [marked("image", image([1, 0, 0])), image([0, 1, 0]), image([0, 0, 1])],
        "accessors": accessors,
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "byteLength": bytes.len(), "uri": data_uri("application/octet-stream", bytes) }],
    });
    marked("document", document)
}

fn read(bytes: &[u8]) -> Asset {
    formats::read_bytes("a.gltf".as_ref(), bytes).unwrap().asset
}

fn rich() -> Asset {
    read(document().to_string().as_bytes())
}

/// A document without the keys that say where its binary data is.
fn without_storage(mut value: Value) -> Value {
    const STORAGE: [&str; 12] = [
        "accessors",
        "bufferViews",
        "buffers",
        "attributes",
        "indices",
        "targets",
        "input",
        "output",
        "inverseBindMatrices",
        "uri",
        "bufferView",
        "mimeType",
    ];
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|key, _| !STORAGE.contains(&key.as_str()));
            for field in fields.values_mut() {
                *field = without_storage(field.take());
            }
        }
        Value::Array(items) => *items = items.drain(..).map(without_storage).collect(),
        _ => {}
    }
    value
}

fn pointers_of(written: &Value) -> Vec<&str> {
    let channels = written["animations"][0]["channels"].as_array().unwrap().iter();
    channels
        .filter_map(|channel| channel["target"]["extensions"]["KHR_animation_pointer"]["pointer"].as_str())
        .collect()
}

#[test]
fn all_of_the_core_is_read_into_typed_fields() {
    let asset = rich();
    let scene = asset.scene();
    assert_eq!((scene.root_sets.len(), scene.roots()), (2, &[0, 1][..]));
    assert_eq!((scene.nodes[1].visible, scene.nodes[2].visible), (None, Some(false)));
    assert_eq!(scene.nodes[0].instances.node_from_instance(1).translation, DVec3::X * 4.0);
    assert_eq!(asset.morph_target_name(0), "Smile");
    assert_eq!((scene.skins[0].skeleton, scene.skins[0].joints[0].joint_from_mesh.translation.y), (Some(1), -2.0));
    let lens = Projection::Perspective { fov_y_rad: 0.7, aspect_ratio: Some(1.5), near: 0.1, far: Some(90.0) };
    assert_eq!(scene.cameras[0].projection, lens);
    assert_eq!(scene.samplers[0].min_filter, Some(Filter::NearestMipmapLinear));

    let [paint, glossy] = asset.resolved_materials() else { panic!("there are two materials") };
    assert_eq!((paint.occlusion_map.unwrap().sampled.image, paint.occlusion_strength), (2, 0.6));
    assert_eq!(paint.base_color_map.unwrap().sampled.wrap, [Wrap::Mirror, Wrap::Clamp]);
    assert_eq!((glossy.base_color.x, glossy.metallic, glossy.base_color_map.unwrap().sampled.image), (0.5, 0.0, 2));

    let channels = &scene.animations[0].channels;
    let Interpolation::CubicSpline { in_tangents, out_tangents } = &channels[0].keys.interpolation else {
        panic!("the first channel is a spline")
    };
    let key = [in_tangents, &channels[0].keys.values, out_tangents].map(|array| array.vec3(1));
    assert_eq!(key, [Vec3::Y * -8.0, Vec3::X * 2.0, Vec3::Y * 3.0]);
    let lens = ChannelTarget::Pointer { object: Some((ObjectKind::Camera, 0)), path: "perspective/yfov".to_owned() };
    assert_eq!(channels[3].target, lens);
}

#[test]
fn a_pose_follows_a_splines_tangents() {
    let asset = rich();
    let at = |time_s| LocalPose::animated(&asset, &asset.scene().animations[0], time_s).local(2).affine().translation;
    // The spline leaves its first key upwards at 8 a second, and comes down on its second as fast.
    assert_eq!(
        [-1.0, 0.0, 0.5, 1.0, 2.0].map(at),
        [DVec3::ZERO, DVec3::ZERO, DVec3::new(1.0, 2.0, 0.0), DVec3::X * 2.0, DVec3::X * 2.0]
    );
    assert_eq!(at(0.25), DVec3::new(0.3125, 1.5, 0.0));
    let highest = |local_pose: &LocalPose| local_pose.local(2).affine().translation.y;
    assert_eq!(LocalPose::extremes(&asset, 4, 10.0).iter().map(highest).fold(0.0, f64::max), 2.0);
}

#[test]
fn a_written_file_says_all_that_its_source_said() {
    let asset = rich();
    let written = glb(&asset);
    let [found, wanted] = [gltf_json(&written), document()].map(without_storage);
    for (key, wanted) in wanted.as_object().unwrap() {
        assert_eq!(&found[key], wanted, "{key}");
    }
    assert_eq!(found, wanted);
    let again = read(&written);
    assert!(again.scene() == asset.scene() && again.meshes() == asset.meshes());
    assert!(glb(&again) == written);
}

#[test]
fn a_typed_field_that_is_edited_is_what_is_written() {
    let mut builder = AssetBuilder::from(&asset(lump().build()));
    builder.scene.nodes[0].visible = Some(false);
    builder.scene.materials[1].occlusion_map = Some(builder.add_texture(Image::embedded("dirt", png([5; 3])), None));
    let written = gltf_json(&glb(&builder.finish().unwrap()));
    assert_eq!(written["nodes"][0]["extensions"], json!({ "KHR_node_visibility": { "visible": false } }));
    assert_eq!(written["extensionsUsed"], json!(["KHR_node_visibility"]));
    assert_eq!(written["materials"][1]["occlusionTexture"], json!({ "index": 0 }));
}

#[test]
fn removing_objects_renumbers_the_references_in_extensions_too() {
    let mut builder = AssetBuilder::from(&rich());
    builder.retain(ObjectKind::Texture, &[false, true, true]);
    builder.retain(ObjectKind::Image, &[false, true, true]);
    let written = gltf_json(&glb(&builder.clone().finish().unwrap()));
    let paint = &written["materials"][0];
    assert!(paint["pbrMetallicRoughness"].get("baseColorTexture").is_none() && paint["normalTexture"]["index"] == 0);
    assert_eq!(paint["extensions"]["KHR_materials_clearcoat"], json!({ "clearcoatTexture": { "index": 1 } }));
    assert_eq!(
        written["materials"][1]["extensions"]["KHR_materials_pbrSpecularGlossiness"]["diffuseTexture"]["index"],
        1
    );
    assert_eq!(
        written["textures"],
        json!([{ "source": 0 }, { "extensions": { "EXT_texture_webp": { "source": 1 } } }])
    );

    builder.retain(ObjectKind::Material, &[false, true]);
    builder.retain(ObjectKind::Camera, &[false, true]);
    let written = gltf_json(&glb(&builder.finish().unwrap()));
    let face = &written["meshes"][1]["primitives"][0];
    assert!(
        face.get("material").is_none() && face["extensions"]["KHR_materials_variants"]["mappings"][0]["material"] == 0
    );
    assert_eq!(pointers_of(&written), ["/materials/0/pbrMetallicRoughness/metallicFactor"]);
    assert!(written["nodes"][2].get("camera").is_none() && written["nodes"][3]["camera"] == 0);
}

#[test]
fn a_prop_has_its_nodes_meshes_and_channels_renumbered() {
    let written = gltf_json(&glb(&split::prop(&rich(), "Face").unwrap()));
    let face = &written["nodes"][0];
    assert_eq!((&face["name"], &face["mesh"], &face["children"]), (&json!("Face"), &json!(0), &json!([1])));
    assert_eq!((&written["scenes"][0], &written["scenes"][1]["nodes"]), (&json!({}), &json!([0])));
    let channels = &written["animations"][0]["channels"];
    assert!(channels[0]["target"]["node"] == 1 && channels[1]["target"]["node"] == 0 && written.get("skins").is_none());
}

#[test]
fn a_dropped_part_takes_its_morph_channel_and_its_instances_with_it() {
    let no_face = gltf_json(&glb(&cuts::drop_parts(&rich(), &[false, true, false, false]).unwrap()));
    let channels = no_face["animations"][0]["channels"].as_array().unwrap();
    assert!(channels.len() == 3 && channels.iter().all(|channel| channel["target"]["path"] != "weights"));
    assert!(no_face["nodes"][1].get("weights").is_none());
    let no_crowd = gltf_json(&glb(&cuts::drop_parts(&rich(), &[true, false, false, false]).unwrap()));
    assert_eq!((&no_crowd["nodes"][0], &no_crowd["nodes"][1]["mesh"]), (&json!({ "name": "Crowd" }), &json!(0)));
}

#[test]
fn a_shadow_mesh_with_no_materials_has_no_reference_to_one() {
    let opaque = cuts::drop_parts(&rich(), &[false, true, false, false]).unwrap();
    let mut builder = AssetBuilder::from(&opaque);
    builder.remove_empty_geometry();
    let written = gltf_json(&glb(&transforms::shadow(&builder.finish().unwrap()).unwrap()));
    assert!(["materials", "textures", "samplers", "images"].iter().all(|list| written.get(list).is_none()));
    assert_eq!(pointers_of(&written), ["/cameras/0/perspective/yfov"]);
}

#[test]
fn merged_levels_share_equal_images_and_keep_their_own() {
    let level = |colors: [[u8; 3]; 2]| {
        let mut builder = AssetBuilder::default();
        let [base_color_map, emissive_map] =
            colors.map(|color| Some(builder.add_texture(Image::embedded(&format!("{colors:?}"), png(color)), None)));
        builder.add_material(Material { base_color_map, emissive_map, ..Material::default() });
        builder.add_object("Rock", DVec3::ZERO, vec![lump().with_grid_uvs().material(0).build()]);
        builder.finish().unwrap()
    };
    let levels = [level([[1; 3], [2; 3]]), level([[1; 3], [2; 3]]), level([[3; 3], [1; 3]])];
    let merged = merge::merge_levels("Rock", &levels, &[0.5, 0.2, 0.0], false).unwrap();
    assert_eq!((merged.scene().materials.len(), merged.scene().images.len()), (2, 3));

    let import = formats::read_bytes("a.glb".as_ref(), &glb(&merged)).unwrap();
    let keys = |asset: &Asset| {
        let material = &asset.resolved_materials()[asset.placed_primitives().next().unwrap().1.material().unwrap()];
        Vec::from_iter(material.maps().map(|map| asset.scene().images[map.sampled.image].key()))
    };
    assert_eq!(import.artist_levels.iter().map(keys).collect::<Vec<_>>(), [keys(&levels[1]), keys(&levels[2])]);
    assert_eq!(keys(&levels[2])[0], Some(blake3::hash(&png([3; 3]))));
}

#[test]
fn an_optional_reference_to_nothing_is_left_out() {
    let mut broken = document();
    broken["materials"][0]["normalTexture"]["index"] = 9.into();
    broken["textures"][0]["sampler"] = 9.into();
    broken["skins"][0]["skeleton"] = (-1).into();
    let written = gltf_json(&glb(&read(broken.to_string().as_bytes())));
    assert!(written["materials"][0].get("normalTexture").is_none() && written["textures"][0].get("sampler").is_none());
    assert!(written["skins"][0].get("skeleton").is_none());
}

#[test]
#[ignore = "slow"]
fn no_change_to_one_value_makes_an_edit_panic() {
    let whole = document();
    let mut opened = 0;
    for pointer in pointers(&whole, "") {
        for value in [json!(null), json!(1), json!(u64::MAX), json!(""), json!([]), json!({})] {
            let mut changed = whole.clone();
            *changed.pointer_mut(&pointer).unwrap() = value;
            let Ok(import) = formats::read_bytes("a.gltf".as_ref(), changed.to_string().as_bytes()) else { continue };
            let asset = import.asset;
            let edits = [
                cuts::drop_normal_maps(&asset),
                cuts::merge_static_parts(&asset, &Default::default()),
                transforms::shadow(&asset),
                split::prop(&asset, "Face"),
                merge::merge_levels("a", &[asset.clone(), asset.clone()], &[0.5, 0.0], false),
            ];
            for edited in edits.into_iter().flatten().chain([asset]) {
                let written = formats::read_bytes("b.glb".as_ref(), &glb(&edited));
                assert!(written.is_ok(), "{pointer}: {}", written.unwrap_err());
            }
            opened += 1;
        }
    }
    assert!(opened > 1000, "{opened}");
}
