//! Textures as scans and DCC tools write them: several pages in a PLY, and UDIM sets in OBJ and FBX.

use glam::DVec3;
use lodscope_asset::{Asset, Wrap};
use lodscope_formats::Import;
use lodscope_test_support::*;

const COLORS: [[u8; 3]; 3] = [[200, 0, 0], [0, 200, 0], [0, 0, 200]];

fn folder_with(pages: &[&str]) -> Folder {
    let folder = Folder::new();
    pages.iter().zip(COLORS).for_each(|(name, color)| folder.write(name, png(color)));
    folder
}

fn read(folder: &Folder, name: &str, text: impl AsRef<[u8]>) -> Import {
    folder.write(name, text);
    lodscope_formats::read(&folder.at(name)).unwrap()
}

/// For each face from left to right, which of [`COLORS`] its texture has.
fn pages(asset: &Asset) -> Vec<Option<usize>> {
    let mut faces = Vec::new();
    for posed in asset.posed(asset.rest_pose()) {
        let map = posed.primitive.material().and_then(|material| asset.resolved_materials()[material].base_color_map);
        let bytes = map.and_then(|map| asset.scene().images[map.sampled.image].bytes());
        let page = bytes.and_then(|bytes| COLORS.iter().position(|&color| png(color) == **bytes));
        faces.extend(posed.faces().map(|face| (posed.positions()[face[0] as usize].x as i32, page)));
    }
    faces.sort_unstable();
    faces.into_iter().map(|face| face.1).collect()
}

fn ply(numbers: [i32; 3]) -> String {
    let vertices: String = (0..3).map(|x| format!("{0} 0 0\n{0}.5 0 0\n{0} 1 0\n", 2 * x)).collect();
    let face = |(at, number)| format!("3 {} {} {} 6 0 0 1 0 0 1 {number}\n", 3 * at, 3 * at + 1, 3 * at + 2);
    let faces: String = numbers.into_iter().enumerate().map(face).collect();
    format!(
        "ply\nformat ascii 1.0\ncomment TextureFile a.png\ncomment TextureFile old b.png\nelement vertex 9\nproperty float x\n\
         property float y\nproperty float z\nelement face 3\nproperty list uchar int vertex_indices\n\
         property list uchar float texcoord\nproperty int texnumber\nend_header\n{vertices}{faces}"
    )
}

#[test]
fn each_face_of_a_ply_has_its_own_page() {
    let folder = folder_with(&["a.png", "old b.png"]);
    let import = read(&folder, "scan.ply", ply([1, -1, 0]));
    assert_eq!((pages(&import.asset), import.warnings), (vec![Some(1), None, Some(0)], vec![]));
    assert!(primitives(&import.asset).all(|primitive| primitive.streams().len() == 2), "the page is no attribute");
    folder.write("scan.ply", ply([0, 2, 0]));
    folder.refuse("inspect scan.ply", &["scan.ply", "face 1", "texture 2"]);
}

/// An OBJ with a triangle in each of some UV tiles. Each triangle's UVs are `size` wide.
fn obj_in(squares: &[[f64; 2]], size: f64) -> String {
    let face = |(at, [u, v]): (usize, &[f64; 2])| {
        let x = 2 * at;
        format!(
            "v {x} 0 0\nv {x}.5 0 0\nv {x} 1 0\nvt {u} {v}\nvt {} {v}\nvt {u} {}\nf -3/-3 -2/-2 -1/-1\n",
            u + size,
            v + size
        )
    };
    format!("mtllib a.mtl\nusemtl skin\n{}", squares.iter().enumerate().map(face).collect::<String>())
}

const SQUARES: [[f64; 2]; 3] = [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]];

#[test]
fn a_udim_set_in_an_obj_is_read_by_any_of_its_names() {
    let by_number = ["skin.1001.png", "skin.1002.png", "skin.1011.png"];
    let by_place = ["skin_u1_v1.png", "skin_u2_v1.png", "skin_u1_v2.png"];
    for (files, names) in [
        (by_number, &["skin.<UDIM>.png", "skin.<udim>.png", "skin.%(UDIM)d.png", "skin.1001.png", "skin.1011.png"][..]),
        (by_place, &["skin_<UVTILE>.png", "skin_u<U>_v<V>.png", "skin_u1_v1.png"]),
    ] {
        let folder = folder_with(&files);
        for name in names {
            folder.write("a.mtl", format!("newmtl skin\nmap_Kd {name} -clamp on\n"));
            let import = read(&folder, "a.obj", obj_in(&SQUARES, 1.0));
            assert_eq!((pages(&import.asset), import.warnings), (vec![Some(2), Some(0), Some(1)], vec![]), "{name}");
            let wraps =
                import.asset.resolved_materials().iter().map(|material| material.base_color_map.unwrap().sampled.wrap);
            assert_eq!(Vec::from_iter(wraps), [[Wrap::Repeat; 2]; 3]);
        }
    }
}

#[test]
fn a_numbered_texture_that_repeats_or_is_alone_is_no_set() {
    let folder = folder_with(&["wall_1001.png", "wall_1002.png"]);
    let pages_with = |name: &str, squares: &[[f64; 2]], size| {
        folder.write("a.mtl", format!("newmtl skin\nmap_Kd {name}\n"));
        pages(&read(&folder, "a.obj", obj_in(squares, size)).asset)
    };
    assert_eq!(pages_with("wall_1001.png", &SQUARES[1..], 1.7), [Some(0); 2]);
    assert_eq!(pages_with("wall_1002.png", &SQUARES[1..2], 1.0), [Some(1)]);
    assert_eq!(pages_with("wall_1001.png", &SQUARES[..2], 1.0), [Some(0); 2]);
}

#[test]
fn a_missing_tile_is_named_and_its_arrival_makes_the_chain_stale() {
    let folder = folder_with(&["skin.1001.png", "skin.1002.png"]);
    folder.write("a.mtl", "newmtl skin\nmap_Kd skin.<UDIM>.png\n");
    folder.write("a.obj", obj_in(&SQUARES, 1.0));
    assert!(folder.succeed("bake a.obj").stderr.contains("\"skin.1011.png\" is missing"));
    folder.write("skin.1011.png", png(COLORS[2]));
    assert_eq!(folder.fault_kinds("a.obj"), ["source_changed"]);
}

#[test]
fn a_udim_set_in_an_fbx_is_read() {
    let folder = folder_with(&["skin.1001.png", "skin.1002.png", "skin.1011.png"]);
    for name in ["skin.<UDIM>.png", "skin.1001.png"] {
        let mut objects = format!(
            "Material: 1, \"Material::skin\", \"\" {{ }}\nTexture: 2, \"Texture::map\", \"\" {{ RelativeFilename: \"{name}\" }}\n"
        );
        let mut links = vec![(2, 1, "DiffuseColor")];
        for ([u, v], at) in SQUARES.into_iter().zip(0..) {
            let uvs = format!(
                "LayerElementUV: 0 {{\nMappingInformationType: \"ByPolygonVertex\"\nReferenceInformationType: \"Direct\"\n\
                 UV: *6 {{ a: {u},{v},{},{v},{u},{} }}\n}}\n",
                u + 1.0,
                v + 1.0
            );
            objects += &(fbx_model(10 + at, "Part", &[]) + &fbx_triangle(20 + at, DVec3::X * f64::from(2 * at), &uvs));
            links.extend([(10 + at, 0, ""), (20 + at, 10 + at, ""), (1, 10 + at, "")]);
        }
        let import = read(&folder, "a.fbx", text_fbx(&objects, &links));
        assert_eq!((pages(&import.asset), import.warnings), (vec![Some(2), Some(0), Some(1)], vec![]), "{name}");
    }
}
