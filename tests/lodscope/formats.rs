//! Files as exporters and people write them, and what a level keeps of them.

use glam::{DVec3, Vec3, dvec3};
use lodscope_asset::{Alpha, Material, Semantic, Topology};
use lodscope_formats as formats;
use lodscope_formats::LevelFormat;
use lodscope_test_support::*;
use serde_json::json;

const QUAD: &str = "o Quad\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

#[test]
fn an_obj_reads_the_same_however_it_was_saved_or_typed() {
    let utf16: Vec<u8> = format!("\u{feff}{QUAD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{}", QUAD.replace("o Quad\n", "")).into_bytes(),
        utf16,
        [b"# caf\xe9 in C:\\art\\\n", QUAD.as_bytes()].concat(),
        QUAD.replace('\n', "\r\n").into_bytes(),
        QUAD.replace('\n', "\r").into_bytes(),
        QUAD.replace(' ', "\t ").replace('\n', " \n\n  ").into_bytes(),
        QUAD.replace("3/3 ", "3/3 \\\n  ").replace("4/4\n", "4/4 # a quad").into_bytes(),
        QUAD.replace("1/1 2/2 3/3 4/4", "-4/-4 -3/-3 -2/-2 -1/-1").into_bytes(),
        QUAD.replace("v 1 1 0", "v +1. 1e0 -.0 0.5").replace("vt 1 0", "vt 1").into_bytes(),
        format!("f 1/1 2/2 3/3 4/4\n{}", QUAD.replace("f 1", "# f 1")).into_bytes(),
    ];
    for bytes in variants {
        let found = formats::read_bytes("Quad.OBJ".as_ref(), &bytes).unwrap();
        assert!(primitives(&found.asset).eq(primitives(&read_obj(QUAD).asset)), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn faces_of_different_forms_keep_their_own_attributes() {
    let mixed = read_obj(&format!("{QUAD}vn 0 0.6 0.8\nf 1//1 2//1 3//1\nf 1 3 4\nf 2/2 3/3 4/4\n")).asset;
    let uvs = corners(&mixed, Semantic::Uv(0));
    let normals = corners(&mixed, Semantic::Normal);
    assert_eq!(uvs[4], [dvec3(1.0, 1.0, 0.0), dvec3(1.0, 0.0, 0.0), DVec3::ZERO]);
    assert!(normals[2][0].abs_diff_eq(dvec3(0.0, 0.6, 0.8), 1e-6) && normals[3] == [DVec3::Z; 3]);
}

#[test]
fn smoothing_groups_decide_where_normals_are_shared() {
    let roof = |first: &str, second: &str| {
        read_obj(&format!("v 0 1 0\nv 0 1 1\nv 1 0 0\nv -1 0 0\ns {first}\nf 1 2 3\ns {second}\nf 2 1 4\n")).asset
    };
    let ridge = |asset| corners(&asset, Semantic::Normal)[0][0];
    assert!(ridge(roof("1", "1")).y > 0.98);
    assert!(ridge(roof("1", "2")).abs_diff_eq(dvec3(1.0, 1.0, 0.0).normalize(), 1e-6));
    assert!(primitives(&roof("off", "0")).all(|primitive| primitive.stream(&Semantic::Normal).is_none()));
}

#[test]
fn vertex_colours_lines_and_points_come_through_obj() {
    let text = "v 0 0 0 1 0.5 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nl 1 2 3\np 2\n";
    let painted = "v 0 0 0\nv 1 0 0\nv 0 1 0\n#MRGB ffff8000ffffffffffffffff\nf 1 2 3\n";
    for asset in [read_obj(text).asset, read_obj(&obj(&read_obj(text).asset)).asset, read_obj(painted).asset] {
        let colors = corners(&asset, Semantic::Color(0))[0];
        assert!(
            colors[0].abs_diff_eq(dvec3(1.0, 0.214, 0.0), 0.003) && colors[1].abs_diff_eq(DVec3::ONE, 1e-4),
            "{colors:?}"
        );
    }
    let kinds: Vec<_> = primitives(&read_obj(&obj(&read_obj(text).asset)).asset)
        .map(|found| (found.topology(), found.indices().len()))
        .collect();
    assert_eq!(kinds, [(Topology::Triangles, 3), (Topology::Lines, 4), (Topology::Points, 1)]);
}

#[test]
fn a_material_library_is_read_as_exporters_write_it() {
    let folder = Folder::new();
    folder.write("a.obj", format!("mtllib .\\Mats\\my lib.mtl\nusemtl Material #25\n{QUAD}usemtl glass\nf 1 2 3\n"));
    let library = "\u{feff}newmtl Material #25\r\n\tKd 0 0 0\r\n\tmap_Kd -s 2 2 1 -bm 1 C:\\Users\\art\\Old Wall.PNG\r\n\tbump n.png\r\n\tmap_Ks n2.png\r\nnewmtl glass\nKd 0.5 # grey\nd 0.25";
    folder.write("mats/my lib.mtl", library);
    for (name, color) in [("old wall.png", [9, 9, 9]), ("mats/n.png", [128, 128, 255]), ("n2.png", [1, 2, 3])] {
        folder.write(name, png(color));
    }
    let import = formats::read(&folder.at("a.obj")).unwrap();
    assert_eq!(import.warnings, [""; 0]);
    let [wall, glass] = import.asset.resolved_materials() else { panic!("two materials are used") };
    assert_eq!(
        (wall.name.as_str(), wall.base_color.truncate(), wall.normal_map.is_some()),
        ("Material #25", Vec3::ONE, true)
    );
    assert_eq!(wall.base_color_map.unwrap().transform.matrix2.x_axis.x, 2.0);
    assert_eq!((glass.base_color.to_array(), glass.alpha), ([0.5, 0.5, 0.5, 0.25], Alpha::Blend));
    assert!(LevelFormat::Glb.losses(&import.asset).unwrap().contains("map_Ks \"n2.png\""));
    assert_eq!(LevelFormat::Obj.losses(&import.asset), None);
}

#[test]
fn a_missing_texture_or_library_is_a_warning() {
    let folder = Folder::with_hero();
    for missing in ["maps/skin.png", "hero.mtl"] {
        std::fs::remove_file(folder.at(missing)).unwrap();
        assert!(folder.succeed("bake hero.obj").stderr.contains(&format!("\"{missing}\" is missing")));
    }
}

#[test]
fn a_level_keeps_the_whole_document_and_every_stream() {
    let rich = lump().with_grid_uvs().with(Semantic::Uv(1), |corner| (corner.place * 2.0).into());
    let rich = rich
        .with(Semantic::Custom("_HEIGHT".into()), |corner| [corner.position.y])
        .with_morph(0, |point| point * 0.1)
        .material(1);
    let mut scene =
        draft(vec![(json!({ "name": "Body", "extras": { "hp": 3 }, "translation": [1, 2, 3] }), vec![rich.build()])]);
    scene.add_node(Some(0), node(json!({ "name": "Socket", "extensions": { "VENDOR_thing": { "on": true } } })));
    let mut spare = Material::named("Spare");
    spare.passthrough.add_extension("KHR_materials_ior").insert("ior".to_owned(), json!(1.3));
    scene.add_material(spare);
    let scene = scene.finish().unwrap();

    let level = formats::read_bytes("level.glb".as_ref(), &glb(&reduced_levels(&scene)[2])).unwrap().asset;
    for key in ["scenes", "nodes", "materials"] {
        assert_eq!(gltf_json(&glb(&level))[key], gltf_json(&glb(&scene))[key]);
    }
    let primitive = primitives(&level).next().unwrap();
    let stream = |semantic| primitive.stream(&semantic).unwrap();
    for (vertex, position) in primitive.positions().iter().enumerate() {
        assert!(stream(Semantic::Uv(1)).vec2(vertex).abs_diff_eq(stream(Semantic::Uv(0)).vec2(vertex) * 2.0, 1e-5));
        assert!((stream(Semantic::Custom("_HEIGHT".into())).row(vertex)[0] - position.y).abs() < 0.05);
        assert!(primitive.morphs(Semantic::Position).next().unwrap().1.vec3(vertex).abs_diff_eq(position * 0.1, 0.005));
    }
    let losses = LevelFormat::Obj.losses(&scene).unwrap();
    assert!(
        ["TEXCOORD_1", "_HEIGHT", "morph targets", "hierarchy", "extras"].iter().all(|lost| losses.contains(lost)),
        "{losses}"
    );
}

#[test]
fn a_part_that_vanishes_leaves_its_node_and_no_empty_mesh() {
    let speck = cube(1, |point| point * 0.001 + DVec3::Y).build();
    let scene = draft(vec![
        (json!({ "name": "Speck" }), vec![speck]),
        (json!({ "name": "Ball" }), vec![grid(64, 40, globe).build()]),
    ]);
    let level = gltf_json(&glb(&reduced_levels(&scene.finish().unwrap())[3]));
    assert_eq!(level["nodes"], json!([{ "name": "Speck" }, { "name": "Ball", "mesh": 0 }]));
    assert_eq!(level["meshes"].as_array().unwrap().len(), 1);
}
