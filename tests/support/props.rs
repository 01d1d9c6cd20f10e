//! Assets and folders that the tests of several features start from.

use std::f64::consts::TAU;

use glam::{DVec3, dvec3};
use lodscope_asset::{
    Array, Asset, AssetBuilder, Component, Encoding, Joint, Material, Mesh, Node, Property, Semantic, Skin, Stream,
};
use serde_json::json;

use crate::*;

pub fn matt(name: &str, color: [f32; 4]) -> Material {
    Material { base_color: color.into(), metallic: 0.0, ..Material::named(name) }
}

/// A red ball, and five smaller ones of other colours sunk into it, each on a node with a material of its own.
pub fn cluster() -> AssetBuilder {
    let mut scene = AssetBuilder::default();
    for index in 0..6u8 {
        let color = [[0.8, 0.1, 0.1, 1.0], [0.1, 0.7, 0.1, 1.0], [0.1, 0.2, 0.8, 1.0]][usize::from(index % 3)];
        let material = scene.add_material(matt(&format!("Paint {index}"), color));
        let (radius, at) = if index == 0 { (1.0, DVec3::ZERO) } else { (0.4, globe(f64::from(index) / 5.0, 0.5)) };
        let ball = grid(24, 16, globe)
            .moved(|point| point * radius)
            .with(Semantic::Normal, |corner| corner.position.normalize().into());
        scene.add_object(&format!("Ball {index}"), at, vec![ball.material(material).build()]);
    }
    scene
}

/// Gives each material a faint texture, so that no palette can replace them. A mesh with no UVs gets some.
pub fn textured(asset: &Asset) -> Asset {
    let mut scene = AssetBuilder::from(asset);
    let map = scene.add_texture(painted(16, |uv| [1.0, 1.0 - 0.05 * uv.x, 1.0, 1.0]), None);
    scene.scene.materials.iter_mut().for_each(|material| material.base_color_map = Some(map.clone()));
    let primitives = scene.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives);
    for primitive in primitives.filter(|primitive| primitive.stream(&Semantic::Uv(0)).is_none()) {
        let uvs = Array::from_rows(primitive.positions().iter().map(|at| [0.5 + 0.1 * at.x, 0.5 + 0.1 * at.y]));
        let streams = [primitive.streams(), &[Stream::new(Semantic::Uv(0), uvs)]].concat();
        *primitive = primitive.with_geometry(primitive.indices().to_vec(), streams).unwrap();
    }
    scene.finish().unwrap()
}

/// A straight tube from y = 0 to 4 on two bones, whose upper one turns by a right angle about y = 2. The raw vertices
/// are `offset` away from where the skin puts them.
pub fn arm(offset: DVec3) -> Asset {
    let upper = |corner: &Corner| ((corner.position.y - offset.y - 1.5) / 1.0).clamp(0.0, 1.0);
    let tube = grid(24, 64, |u, v| dvec3(0.3 * (u * TAU).sin(), 4.0 * v, 0.3 * (u * TAU).cos()) + offset);
    let tube = tube.with(Semantic::Weights(0), |corner| [1.0 - upper(&corner), upper(&corner), 0.0, 0.0]).build();
    let joints = Array::from_rows((0..tube.vertex_count()).map(|_| [0.0, 1.0, 0.0, 0.0]));
    let joints = Stream::new(
        Semantic::Joints(0),
        Array { encoding: Encoding { component: Component::U8, normalized: false }, ..joints },
    );
    let tube =
        Primitive::new(tube.topology(), tube.indices().to_vec(), [tube.streams(), &[joints]].concat(), None).unwrap();

    let mut scene = draft(vec![(json!({ "skin": 0 }), vec![tube])]);
    let shoulder = scene.add_node(None, node(json!({ "name": "Shoulder" })));
    let elbow = scene.add_node(Some(shoulder), node(json!({ "name": "Elbow", "translation": [0, 2, 0] })));
    let joint = |(node, at): (usize, DVec3)| Joint { node, joint_from_mesh: DAffine3::from_translation(-at - offset) };
    let joints = [(shoulder, DVec3::ZERO), (elbow, DVec3::Y * 2.0)].map(joint).into();
    scene.add_skin(Skin { joints, ..Skin::default() });
    let half = std::f32::consts::FRAC_1_SQRT_2;
    let rotations = Array::from_rows([[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, half, half]]);
    scene.add_animation(clip(vec![(elbow, Property::Rotation, rotations)]));
    scene.finish().unwrap()
}

/// An [`arm`] with named things on its elbow, each so far along it.
pub fn armed(things: &[(&str, f64)]) -> Asset {
    let arm = arm(DVec3::ZERO);
    let elbow = (0..arm.hierarchy().len()).find(|&node| arm.label(node) == "Elbow");
    let mut scene = AssetBuilder::from(&arm);
    for &(name, along) in things {
        let mesh = scene.add_mesh(Mesh::new(name, vec![grid(16, 12, globe).moved(|point| point * 0.5).build()]));
        scene.add_node(elbow, Node { mesh: Some(mesh), ..Node::at(name, DVec3::Y * along) });
    }
    scene.finish().unwrap()
}

/// Three still rocks of one material, one of them mirrored, and one that is animated.
pub fn rocks() -> Asset {
    let rock = |name: &str, x: f64, scale: f64| {
        let soup = lump().with(Semantic::Normal, |corner| corner.position.normalize().into());
        (json!({ "name": name, "translation": [x, 0, 0], "scale": [scale, 1, 1] }), vec![soup.material(0).build()])
    };
    let mut scene = draft(vec![
        rock("Flint", 0.0, 1.0),
        rock("Chalk", 3.0, -1.0),
        rock("Slate", 6.0, 0.5),
        rock("Rolling", 9.0, 1.0),
    ]);
    scene.add_animation(clip(vec![(3, Property::Translation, Array::from_rows([[9.0, 0.0, 0.0], [9.0, 2.0, 0.0]]))]));
    scene.finish().unwrap()
}

/// Three assets, whose textures differ but share a name.
pub fn props() -> Folder {
    let folder = Folder::with_hero();
    for (name, red) in [("a", 10), ("b", 120), ("c", 250)] {
        folder.write(&format!("props/{name}/{name}.obj"), folder.read("hero.obj"));
        folder.write(&format!("props/{name}/hero.mtl"), folder.read("hero.mtl"));
        folder.write(&format!("props/{name}/maps/skin.png"), png([red, 0, 0]));
    }
    folder
}

/// A folder with `hero.obj` baked, and `town.scene.json`, in which the camera backs away from it.
pub fn town() -> Folder {
    let folder = Folder::with_hero();
    folder.succeed("bake hero.obj --ratios 0.3,0.05");
    let keys = json!([{ "time": 0, "position": [0, 0, 3], "look_at": [0, 0, 0] }, { "time": 4, "position": [0, 0, 200], "look_at": [0, 0, 0] }]);
    let objects = json!([{ "asset": "hero.lod.json", "position": [0, 0, 0] }, { "asset": "./hero.obj", "name": "Twin", "position": [1, 0, -20], "scale": [-1, 1, 1] }]);
    folder.write(
        "town.scene.json",
        json!({ "version": 1, "objects": objects, "paths": [{ "name": "walk", "fps": 60, "keys": keys }] }).to_string(),
    );
    folder
}

/// A painted hull on four wheels, with a turret whose gun points along X, and a steel hatch that lies flush on its
/// deck.
pub fn vehicle() -> Asset {
    let mut scene = AssetBuilder::default();
    let colors =
        [("Paint", [0.1, 0.4, 0.1, 1.0]), ("Steel", [0.3, 0.3, 0.35, 1.0]), ("Rubber", [0.03, 0.03, 0.04, 1.0])];
    let [paint, steel, rubber] = colors.map(|(name, color)| scene.add_material(matt(name, color)));
    let blob = |size: [f64; 3], at: [f64; 3], material: usize| {
        let [size, at] = [size, at].map(DVec3::from);
        let normal = move |corner: Corner| ((corner.position - at) / size / size).normalize().into();
        grid(24, 16, globe).moved(|point| point * size + at).with(Semantic::Normal, normal).material(material).build()
    };
    let slab = |size: [f64; 3], material: usize| {
        let faces = cube(4, |at| at * DVec3::from(size));
        faces.with(Semantic::Normal, |corner| corner.face.normal().into()).material(material).build()
    };
    let hull = scene.add_object(
        "Hull",
        DVec3::ZERO,
        vec![slab([2.0, 0.4, 1.0], paint), blob([0.3; 3], [2.0, 0.0, 0.0], steel)],
    );
    let mut add = |name: &str, at: [f64; 3], primitives| {
        let mesh = scene.add_mesh(Mesh::new(name, primitives));
        scene.add_node(Some(hull), Node { mesh: Some(mesh), ..Node::at(name, at.into()) });
    };
    add(
        "Turret",
        [0.3, 0.6, 0.0],
        vec![blob([0.8, 0.45, 0.6], [0.0; 3], paint), blob([1.0, 0.16, 0.16], [1.3, 0.15, 0.0], steel)],
    );
    add("Hatch", [-1.4, 0.4, 0.0], vec![slab([0.4, 0.01, 0.6], steel)]);
    for (wheel, [x, z]) in [[1.3, 1.1], [-1.3, 1.1], [1.3, -1.1], [-1.3, -1.1]].into_iter().enumerate() {
        add(&format!("Wheel{wheel}"), [x, -0.4, z], vec![blob([0.55, 0.55, 0.25], [0.0; 3], rubber)]);
    }
    scene.finish().unwrap()
}

/// The flags that leave [`vehicle`]'s turret, wheels and paint to the game.
pub const VEHICLE_EXCEPTIONS: &str = "--keep-apart Turret,Wheel0,Wheel1,Wheel2,Wheel3 --keep-materials Paint";
