//! What a source says of its materials, names, labels and place comes through its reader and the writers.

use glam::{DVec3, Vec2, dvec3};
use image::{DynamicImage, Rgba, RgbaImage};
use lodscope_asset::{
    Alpha, Animation, Array, Asset, AssetBuilder, Channel, Interpolation, LocalPose, Property, Semantic, Wrap, images,
};
use lodscope_formats::{self as formats, Grouping, LevelFormat};
use lodscope_test_support::*;

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

fn through_fbx(asset: &Asset) -> Asset {
    let folder = Folder::new();
    let mut beside = |image: &lodscope_asset::Image| {
        let name = format!("{}.png", image.key()?);
        folder.write(&name, image.bytes()?);
        Some(name)
    };
    let written = formats::write_fbx("a", std::slice::from_ref(asset), Grouping::Names, &mut beside).unwrap();
    folder.write("a.fbx", written.bytes);
    formats::read(&folder.at("a.fbx")).unwrap().asset
}

/// A folder with `red.png`, `grey.png`, and `holes.png`, whose left half is black.
fn textured_folder() -> Folder {
    let folder = Folder::new();
    folder.write("red.png", png([200, 0, 0]));
    folder.write("grey.png", png([100; 3]));
    let holes = RgbaImage::from_fn(4, 4, |x, _| Rgba(if x < 2 { [0, 0, 0, 255] } else { [255; 4] }));
    folder.write("holes.png", images::encode(&holes.into(), image::ImageFormat::Png).unwrap());
    folder
}

fn with_mtl(statements: &str) -> Asset {
    let folder = textured_folder();
    folder.write("a.mtl", format!("newmtl a\n{statements}\n"));
    folder.write("a.obj", format!("mtllib a.mtl\nusemtl a\n{TRIANGLE}vt 0 0\nf 1/1 2/1 3/1\n"));
    formats::read(&folder.at("a.obj")).unwrap().asset
}

/// The left and right pixels of the first material's colour map.
fn color_map_ends(asset: &Asset) -> [[u8; 4]; 2] {
    let image = &asset.scene().images[asset.resolved_materials()[0].base_color_map.unwrap().sampled.image];
    let pixels = images::decode(image.bytes().unwrap(), DynamicImage::into_rgba8).unwrap();
    [0, 3].map(|x| pixels[(x, 0)].0)
}

#[test]
fn mtl_transparency_is_read_in_each_spelling() {
    let cut_out = Alpha::Mask { cutoff: 0.5 };
    for (statements, alpha, ends) in [
        ("map_Kd red.png\nmap_d holes.png", cut_out, [[200, 0, 0, 0], [200, 0, 0, 255]]),
        ("map_Kd red.png\nd 0\nmap_d -o 0.5 holes.png", cut_out, [[200, 0, 0, 255], [200, 0, 0, 0]]),
        ("map_Tr holes.png", cut_out, [[255; 4], [255, 255, 255, 0]]),
        ("map_Kd red.png\nmap_d grey.png", Alpha::Blend, [[200, 0, 0, 100]; 2]),
        ("map_d -imfchan r red.png", Alpha::Blend, [[255, 255, 255, 200]; 2]),
    ] {
        let asset = with_mtl(statements);
        assert_eq!((asset.resolved_materials()[0].alpha, color_map_ends(&asset)), (alpha, ends), "{statements}");
        assert_eq!(LevelFormat::Glb.losses(&asset), None);
    }
    let values =
        [("d -halo 0.25", 0.25), ("Tr 0.25", 0.75), ("Tf 0.5 0.5 0.5", 0.5), ("d 1\nTf 0.5", 1.0), ("Tf 0 0 0", 1.0)];
    for (statements, opacity) in values {
        assert_eq!(with_mtl(statements).resolved_materials()[0].base_color.w, opacity, "{statements}");
    }
}

#[test]
fn mtl_map_options_are_read() {
    let asset = with_mtl("map_Kd -mm 0 0.5 -o 0 -7 0 -s 1 10 1 -clamp on red.png\nmap_Ke -clamp off grey.png");
    let material = &asset.resolved_materials()[0];
    let map = material.base_color_map.unwrap();
    assert_eq!((map.sampled.wrap, material.base_color.x), ([Wrap::Clamp; 2], 0.5));
    assert_eq!(map.transform.transform_point2(Vec2::new(0.0, 0.25)), Vec2::new(0.0, 0.5));
    assert_eq!(material.emissive_map.unwrap().sampled.wrap, [Wrap::Repeat; 2]);
}

type Properties<'a> = &'a [(&'a str, &'a str)];

/// Each texture is a slot, a file and its properties.
fn with_fbx_material(properties: Properties, textures: &[(&str, &str, Properties)]) -> Asset {
    let mut objects = fbx_triangle(1, DVec3::ZERO, "") + &fbx_model(2, "a", &[]);
    objects +=
        &format!("Material: 3, \"Material::a\", \"\" {{\nShadingModel: \"phong\"\n{} }}\n", fbx_properties(properties));
    let mut links = vec![(1, 2, ""), (2, 0, ""), (3, 2, "")];
    for (&(slot, file, settings), id) in textures.iter().zip(4..) {
        objects += &format!(
            "Texture: {id}, \"Texture::t\", \"\" {{\nRelativeFilename: \"{file}\"\n{} }}\n",
            fbx_properties(settings)
        );
        links.push((id, 3, slot));
    }
    let folder = textured_folder();
    folder.write("a.fbx", text_fbx(&objects, &links));
    let import = formats::read(&folder.at("a.fbx")).unwrap();
    assert_eq!(import.warnings, [""; 0]);
    import.asset
}

#[test]
fn fbx_transparency_is_read_as_each_tool_writes_it() {
    for (color, factor, opacity) in
        [("1,1,1", "0.75", 0.25), ("0.5,0.5,0.5", "1", 0.5), ("0,0,0", "1", 1.0), ("0,0,0", "0.25", 0.75)]
    {
        let asset = with_fbx_material(&[("TransparentColor", color), ("TransparencyFactor", factor)], &[]);
        let material = &asset.resolved_materials()[0];
        assert_eq!((material.base_color.w, material.alpha == Alpha::Blend), (opacity, opacity < 1.0));
    }
    let leaf = with_fbx_material(&[], &[("DiffuseColor", "red.png", &[]), ("TransparentColor", "holes.png", &[])]);
    for asset in [through_fbx(&leaf), leaf] {
        assert_eq!(color_map_ends(&asset), [[200, 0, 0, 0], [200, 0, 0, 255]]);
        assert_eq!(asset.resolved_materials()[0].alpha, Alpha::Mask { cutoff: 0.5 });
    }
}

#[test]
fn fbx_texture_transforms_are_read_and_wrap_modes_are_written_too() {
    let turned = [("Scaling", "2,3,1"), ("Rotation", "0,0,90"), ("Translation", "0.5,0,0"), ("WrapModeV", "1")];
    let swapped = [("UVSwap", "1"), ("Scaling", "2,3,1"), ("WrapModeV", "1")];
    // Where (1, 2) goes, with V up.
    for (properties, wanted) in [(&turned[..], Vec2::new(-5.5, 2.0)), (&swapped, Vec2::new(4.0, 3.0))] {
        let read = with_fbx_material(&[], &[("DiffuseColor", "red.png", properties)]);
        let [map, written] =
            [&read, &through_fbx(&read)].map(|version| version.resolved_materials()[0].base_color_map.unwrap());
        let found = map.transform.transform_point2(Vec2::new(1.0, 1.0 - 2.0));
        assert!(Vec2::new(found.x, 1.0 - found.y).abs_diff_eq(wanted, 1e-4), "{found}");
        assert_eq!([map.sampled.wrap, written.sampled.wrap], [[Wrap::Repeat, Wrap::Clamp]; 2]);
    }
}

#[test]
fn names_in_a_code_page_stay_different() {
    for (encoding, [a, b]) in [
        (encoding_rs::GBK, ["玻璃", "金属"]),
        (encoding_rs::SHIFT_JIS, ["表", "能"]),
        (encoding_rs::WINDOWS_1251, ["дуб", "лак"]),
    ] {
        let folder = Folder::new();
        folder.write("a.mtl", encoding.encode(&format!("newmtl {a}\nKd 1 0 0\nnewmtl {b}\nKd 0 0 1\n")).0);
        folder.write(
            "a.obj",
            encoding.encode(&format!("mtllib a.mtl\n{TRIANGLE}usemtl {a}\nf 1 2 3\nusemtl {b}\nf 3 2 1\n")).0,
        );
        let asset = formats::read(&folder.at("a.obj")).unwrap().asset;
        assert_eq!(Vec::from_iter(asset.resolved_materials().iter().map(|material| material.base_color.x)), [1.0, 0.0]);
        assert_eq!(asset.counts().triangles, 2);

        let objects = fbx_triangle(1, DVec3::ZERO, "") + &fbx_model(2, a, &[]) + &fbx_model(3, b, &[]);
        let asset =
            open("a.fbx", encoding.encode(&text_fbx(&objects, &[(1, 2, ""), (1, 3, ""), (2, 0, ""), (3, 0, "")])).0)
                .asset;
        assert!(asset.node_name(0) != asset.node_name(1) && !asset.node_name(0).contains("::"));
    }
    let mut builder = AssetBuilder::default();
    for name in ["wood1", "wood2"] {
        let material = builder.add_material(lodscope_asset::Material::named(name));
        builder.add_object(name, DVec3::ZERO, vec![square(0.0).material(material).build()]);
    }
    let mut binary = fbx(&[builder.finish().unwrap()], Grouping::Names);
    for at in 4..binary.len() {
        if &binary[at - 4..at] == b"wood" {
            binary[at] += 0xE0 - b'1';
        }
    }
    let asset = open("a.fbx", binary).asset;
    assert_eq!(Vec::from_iter(asset.resolved_materials().iter().map(|material| &material.name)), ["woodà", "woodá"]);
    assert_eq!(open("a.obj", [b"o caf\xE9\n", TRIANGLE.as_bytes(), b"f 1 2 3"].concat()).asset.node_name(0), "café");
}

#[test]
fn stl_facet_colours_are_read_in_both_conventions() {
    let colors = |header: &[u8], attributes: [u16; 2]| {
        let mut bytes = header.to_vec();
        bytes.resize(80, b' ');
        bytes.extend(2_u32.to_le_bytes());
        for attribute in attributes {
            bytes.extend([&[0; 12][..], &triangle_buffer(1.0), &attribute.to_le_bytes()].concat());
        }
        let asset = open("a.stl", bytes).asset;
        primitives(&asset).next().unwrap().stream(&Semantic::Color(0))?;
        Some(Vec::from_iter(corners(&asset, Semantic::Color(0)).iter().map(|face| face[0].round())))
    };
    assert_eq!(colors(b"x COLOR=\0\xFF\0\xFF", [31, 0x8000]), Some(vec![DVec3::X, DVec3::Y]));
    assert_eq!(colors(b"COLOR=\0\xFF\0\xFF", [0, 0]), Some(vec![DVec3::Y; 2]));
    assert_eq!(colors(b"VisCAM", [0x8000 | 31, 0x8000 | 31 << 10]), Some(vec![DVec3::Z, DVec3::X]));
    assert_eq!(colors(b"plain", [0, 0x2020]), None);
}

#[test]
fn ply_face_properties_go_to_their_corners() {
    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
               property uchar label\nproperty float t\nelement face 2\nproperty list uchar int vertex_indices\n\
               property int label\nproperty uint id\nend_header\n0 0 0 1 9\n1 0 0 2 9\n0 1 0 3 9\n1 1 0 4 9\n\
               3 0 1 2 70 16777217\n3 2 1 3 80 5\n";
    let asset = open("a.ply", ply).asset;
    let values =
        |name: &str| Vec::from_iter(corners(&asset, name.into()).as_flattened().iter().map(|value| value.x as u32));
    assert_eq!(values("_LABEL"), [1, 2, 3, 3, 2, 4]);
    assert_eq!(values("_T"), [9; 6]);
    assert_eq!(values("_FACE_LABEL"), [70, 70, 70, 80, 80, 80]);
    assert_eq!(values("_ID_HIGH")[0] << 16 | values("_ID_LOW")[0], 16_777_217);
}

#[test]
fn a_far_fbx_keeps_its_detail_alone_as_a_parent_and_skinned() {
    let far = dvec3(500_000.013, 100.0, 4_000_000.017);
    let mesh = fbx_triangle(1, far, "") + &fbx_model(2, "Rock", &[]);
    let identity = "*16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1 }";
    let skin = format!(
        "Deformer: 4, \"Deformer::\", \"Skin\" {{ }}\nDeformer: 5, \"SubDeformer::\", \"Cluster\" {{\n\
         Indexes: *2 {{ a: 0,1 }}\nWeights: *2 {{ a: 1,1 }}\nTransform: {identity}\nTransformLink: {identity}\n}}\n"
    );
    let child = fbx_model(3, "Child", &[]);
    for (others, links) in [
        (String::new(), vec![]),
        (child.clone(), vec![(3, 2, "")]),
        (child + &skin, vec![(3, 0, ""), (4, 1, ""), (5, 4, ""), (3, 5, "")]),
    ] {
        let source =
            open("a.fbx", text_fbx(&(mesh.clone() + &others), &[vec![(1, 2, ""), (2, 0, "")], links].concat())).asset;
        let level = open("a.glb", glb(&source)).asset;
        let bounds = level.bounds().0;
        assert!(bounds.min.distance(far) < 1e-6 && bounds.size().distance(dvec3(1.01, 1.03, 0.0)) < 1e-6, "{bounds:?}");
        let child = (0..level.scene().nodes.len()).find(|&node| level.node_name(node) == "Child");
        assert!(child.is_none_or(|node| level.rest_pose().asset_from_node(node).translation == DVec3::ZERO));
    }
}

/// The names of the nodes whose meshes are marked as hidden, by themselves or by an ancestor.
fn hidden_meshes(asset: &Asset) -> Vec<&str> {
    let nodes = &asset.scene().nodes;
    let is_hidden =
        asset.subtree_mask(&Vec::from_iter((0..nodes.len()).filter(|&node| nodes[node].visible == Some(false))));
    let mut names: Vec<_> = (0..nodes.len())
        .filter(|&node| is_hidden[node] && nodes[node].mesh.is_some())
        .map(|node| asset.node_name(node))
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn fbx_visibility_is_read_with_its_inheritance() {
    let off = [("Visibility", "0")];
    let models = [
        ("Off", 0, &off[..]),
        ("Inherits", 10, &[]),
        ("Unshown", 0, &[("Show", "0")]),
        ("BelowUnshown", 12, &[]),
        ("OffToo", 0, &off),
        ("Independent", 14, &[("Visibility Inheritance", "0")]),
        ("Rock_LOD0", 0, &[]),
        ("Rock_LOD1", 0, &off),
    ];
    let mut objects = fbx_triangle(1, DVec3::ZERO, "");
    let mut links = Vec::new();
    for ((name, parent, properties), id) in models.into_iter().zip(10..) {
        objects += &fbx_model(id, name, properties);
        links.extend([(1, id, ""), (id, parent, "")]);
    }
    let import = open("a.fbx", text_fbx(&objects, &links));
    for level in [&import.asset, &import.artist_levels[0]] {
        assert_eq!(hidden_meshes(level), ["Inherits", "Off", "OffToo mesh", "Unshown mesh"]);
    }
}

#[test]
fn an_fbx_node_that_a_take_shows_is_drawn_and_one_that_stays_hidden_is_written_so() {
    let off = [("Visibility", "0")];
    let take = "AnimationStack: 6, \"AnimStack::Fire\", \"\" { }\nAnimationLayer: 7, \"AnimLayer::\", \"\" { }\n\
                AnimationCurveNode: 8, \"AnimCurveNode::\", \"\" { }\nAnimationCurve: 9, \"AnimCurve::\", \"\" {\n\
                KeyTime: *2 { a: 0,46186158000 }\nKeyValueFloat: *2 { a: 0,1 }\nKeyAttrFlags: *1 { a: 2 }\n\
                KeyAttrDataFloat: *4 { a: 0,0,0,0 }\nKeyAttrRefCount: *1 { a: 2 }\n}\n";
    let models = [
        fbx_model(2, "Gun", &[]),
        fbx_model(3, "Flash", &off),
        fbx_model(4, "Smoke", &[]),
        fbx_model(5, "Spare", &off),
    ];
    let mut links = vec![(2, 0, ""), (3, 0, ""), (4, 3, ""), (5, 0, ""), (7, 6, ""), (8, 7, "")];
    links.extend([(8, 3, "Visibility"), (9, 8, "d|Visibility")].into_iter().chain((2..6).map(|id| (1, id, ""))));
    let source = open("a.fbx", text_fbx(&(fbx_triangle(1, DVec3::ZERO, "") + &models.concat() + take), &links)).asset;
    let level = open("a.glb", glb(&source)).asset;
    assert_eq!(
        Vec::from_iter(level.placements().iter().map(|placement| level.node_name(placement.node))),
        ["Gun", "Flash", "Smoke"]
    );
    let exported = through_fbx(&level);
    let hidden = exported.scene().nodes.iter().filter(|node| node.visible == Some(false));
    assert_eq!(Vec::from_iter(hidden.map(|node| node.name.as_deref())), [Some("Spare")]);
}

fn square(x: f64) -> Soup {
    grid(1, 1, move |u, v| dvec3(x + u, v, 0.0))
}

#[test]
fn blend_shapes_that_share_a_name_stay_apart_in_fbx() {
    let mut builder = AssetBuilder::default();
    for (name, x) in [("Left", -2.0), ("Right", 2.0)] {
        let node = builder.add_object(
            name,
            DVec3::ZERO,
            vec![square(x).with_morph(0, |_| DVec3::Z).with_morph(1, |_| DVec3::Y).build()],
        );
        builder.meshes[node].morph_target_names = vec!["Key 1".to_owned(), format!("{name} only")];
    }
    let levels = [builder.finish().unwrap()];
    // Unreal joins a level's meshes, and Unity does not.
    for (grouping, shared) in [(Grouping::Group(&[]), ["Left.Key 1", "Right.Key 1"]), (Grouping::Names, ["Key 1"; 2])] {
        let exported = open("a.fbx", fbx(&levels, grouping)).asset;
        let names: Vec<_> = exported.meshes().iter().map(|mesh| mesh.morph_target_names.clone()).collect();
        assert_eq!(names, [[shared[0], "Left only"], [shared[1], "Right only"]]);
    }
}

#[test]
fn a_spline_whose_keys_are_equal_moves_in_fbx() {
    let mut builder = AssetBuilder::default();
    builder.add_object("Ball", DVec3::ZERO, vec![square(0.0).build()]);
    let mut channel = Channel::linear(0, Property::Translation, vec![0.0, 1.0], Array::from_rows([[0.0; 3]; 2]));
    let [in_tangents, out_tangents] = [-8.0, 8.0].map(|speed| Array::from_rows([[0.0, speed, 0.0]; 2]));
    std::sync::Arc::make_mut(&mut channel.keys).interpolation =
        Interpolation::CubicSpline { in_tangents, out_tangents };
    builder.add_animation(Animation { channels: vec![channel], ..Animation::default() });
    let exported = through_fbx(&builder.finish().unwrap());
    let pose = LocalPose::animated(&exported, &exported.scene().animations[0], 0.5).pose(&exported, &exported);
    assert_near(exported.surface(&pose).aabb().min.y, 2.0, 1e-3);
}

#[test]
fn local_morph_targets_and_repeated_meshes_take_little_room() {
    let plain = glb(&asset(lump().build())).len();
    let local = |point: DVec3| DVec3::Y * (point.y - 0.95).max(0.0) * f64::from(point.x > 0.1);
    let morphed = (0..10).fold(lump(), |soup, target| soup.with_morph(target, |point| local(point) * target as f64));
    let source = asset(morphed.build());
    let bytes = glb(&source);
    assert!(bytes.len() < plain * 3 / 2, "{} against {plain}", bytes.len());
    assert!(primitives(&open("a.glb", bytes).asset).eq(primitives(&source)));

    let twice = draft(vec![(serde_json::json!({}), vec![lump().material(0).build(), lump().material(1).build()])]);
    assert!(glb(&twice.finish().unwrap()).len() < plain + 200);
}
