//! One small file of each kind that lodscope reads, with as many features as fit.

use glam::DVec3;
use lodscope_asset::{
    Alpha, Array, Asset, Component, Encoding, Image, Instances, Interpolation, Joint, Material, Primitive, Property,
    Sampler, Semantic, Skin, Stream,
};
use lodscope_formats::Grouping;
use lodscope_test_support::*;
use serde_json::json;

/// Skinned, morphed, animated, instanced and textured, with a collision shape and an artist's level.
fn rich() -> Asset {
    let sheet = || grid(4, 3, hills).with_grid_uvs().with(Semantic::Normal, |corner| corner.face.normal().into());
    let bent = sheet().with(Semantic::Weights(0), |corner| [corner.place.x, 1.0 - corner.place.x, 0.0, 0.0]);
    let bent = bent.with_morph(0, |point| DVec3::Z * point.x).material(0).build().compacted();
    let joints = Array::from_rows(vec![[0.0, 1.0, 0.0, 0.0]; bent.vertex_count()]);
    let joints = Stream::new(
        Semantic::Joints(0),
        Array { encoding: Encoding { component: Component::U8, normalized: false }, ..joints },
    );
    let bent = Primitive::new(bent.topology(), bent.indices().to_vec(), [bent.streams(), &[joints]].concat(), Some(0))
        .unwrap();
    let plain =
        || vec![sheet().with(Semantic::Color(0), |corner| corner.position.into()).material(2).build().compacted()];
    let mut draft = draft(vec![
        (json!({ "name": "Flag", "skin": 0, "weights": [0.5] }), vec![bent]),
        (json!({ "name": "Roof_LOD0", "scale": [-1, 1, 2] }), plain()),
        (json!({ "name": "Roof_LOD1", "matrix": glam::DMat4::IDENTITY }), plain()),
        (json!({ "name": "UCX_Roof", "rotation": [0, 1, 0, 0] }), plain()),
    ]);
    let places = Array::from_rows([[0.0; 3], [1.0, 0.0, 0.0]]);
    draft.scene.nodes[1].instances = Instances::new(vec![("TRANSLATION".to_owned(), places.clone().into())]).unwrap();
    let map = Some(draft.add_texture(Image::embedded("a", png([9; 3])), Some(Sampler::default())));
    let alpha = Alpha::Mask { cutoff: 0.5 };
    draft.add_material(Material { base_color_map: map.clone(), normal_map: map, alpha, ..Material::default() });
    let pole = draft.add_node(None, node(json!({ "name": "Pole" })));
    let tip = draft.add_node(Some(pole), node(json!({ "name": "Tip", "translation": [0, 1, 0] })));
    let joints = [pole, tip].map(|node| Joint { node, joint_from_mesh: glam::DAffine3::IDENTITY }).into();
    draft.add_skin(Skin { joints, ..Skin::default() });
    let mut clip =
        clip(vec![(tip, Property::Translation, places), (0, Property::MorphWeights, Array::from_rows([[0.0], [1.0]]))]);
    std::sync::Arc::make_mut(&mut clip.channels[1].keys).interpolation = Interpolation::Step;
    draft.add_animation(clip);
    draft.finish().unwrap()
}

const OBJ: &str = "mtllib a.mtl\no Box\nv 0 0 0 1 0 0\nv 2 0 0 1 0 0\nv 2 2 0 0 1 0\nv 1 1 0 0 0 1\nv 0 2 0 1 1 1\nv 0 0 1 1 1 1\n\
                   vt 0 0\nvt 1 1\nvn 0 0 1\nusemtl Red\ns 1\nf 1/1/1 2/2/1 3/1/1 \\\n4/2/1 5/1/1\ng Lid\ns off\nf -1 -5 -6 # last\n\
                   f 1//1 5//1 6//1\nl 1 2 3\np 4\n";
const MTL: &str = "newmtl Red\nKd 1 0 0\nNs 50\nd 0.5\nKe 0 0 1\nmap_Kd -s 2 2 1 -o 0.5 0 0 a.png\nbump -bm 2 a.png\n";
const PLY_HEAD: &str = "ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 4\nproperty float x\nproperty float y\n\
                        property float z\nproperty uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar own\n\
                        element face 1\nproperty list uchar uchar vertex_indices\nproperty list int float texcoord\nend_header\n";
const PLY_BODY: &str = "0 0 0 1 2 3 4\n1 0 0 1 2 3 4\n1 1 0 1 2 3 4\n0 1 1 1 2 3 4\n4 0 1 2 3 8 0 0 1 0 1 1 0 1\n";
const STL: &str = "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid a\n";
const CSV: &str = "asset,name,x,y,z,yaw,scale\nprop,\"A, b\",1,0,2.5,90,1\nprop.lod.json,C,-4,0,9,0,2\n";

/// A folder of the seed files, and the names of those to mutate.
pub(crate) fn folder() -> (Folder, Vec<&'static str>) {
    let folder = Folder::new();
    let rich = rich();
    let floats = |numbers: &[f32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>();
    let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 1.0]];
    let binary_ply = [
        PLY_HEAD.replace("ascii", "binary_little_endian").into_bytes(),
        corners.iter().flat_map(|corner| [floats(corner), vec![1; 4]].concat()).collect(),
        [vec![4, 0, 1, 2, 3, 8, 0, 0, 0], floats(&[0.5; 8])].concat(),
    ];
    let files = [
        ("a.glb", glb(&rich)),
        ("b.glb", glb(&asset(grid(8, 6, globe).with_grid_uvs().build().compacted()))),
        ("a.fbx", fbx(&[rich], Grouping::Names)),
        ("a.obj", OBJ.into()),
        ("a.mtl", MTL.into()),
        ("a.ply", [PLY_HEAD, PLY_BODY].concat().into()),
        ("b.ply", binary_ply.concat()),
        ("a.stl", STL.into()),
        ("b.stl", [vec![0; 80], vec![1, 0, 0, 0], floats(corners.as_flattened()), vec![0; 2]].concat()),
        ("layout.csv", CSV.into()),
        ("a.scene.json", fixture("1/all.scene.json")),
        ("a.preset.json", fixture("1/all.preset.json")),
    ];
    for (name, bytes) in files.iter() {
        folder.write(name, bytes);
    }
    folder.write("a.png", png([200, 9, 9]));
    folder.write("prop.lod.json", fixture("1/all.lod.json"));
    for name in ["prop.glb", "far.glb"] {
        folder.write(name, folder.read("b.glb"));
    }
    folder.write("baseline.json", folder.run("review a.scene.json --json").stdout);
    folder.succeed("bake b.glb --ratios 0.5 --min-triangles 4 --quality preview");
    folder.succeed("export b.lod.json --quality preview --target table --out .out");
    folder.write("a.lodt", folder.read(".out/b.lodt"));
    (folder, files.iter().map(|file| file.0).chain(["prop.lod.json", "baseline.json", "a.lodt"]).collect())
}
