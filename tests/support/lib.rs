//! Meshes made in code, and ways to bake them and look at the result.

mod files;
mod folder;
mod props;
mod shapes;

use std::collections::BTreeMap;

pub use files::*;
pub use folder::*;
use glam::{DAffine3, DVec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{
    Animation, Array, Asset, AssetBuilder, Channel, Material, Mesh, Node, Passthrough, Primitive, Property, Semantic,
    Transform,
};
use lodscope_bake::settings::{BakeSettings, Target};
use lodscope_bake::{Chain, Source};
use lodscope_base::cancel::Task;
use lodscope_formats as formats;
use lodscope_formats::{LevelFormat, Links};
use lodscope_measure::raster::{BoundMaterial, MaterialValues};
use lodscope_reduce::simplify::Quality;
pub use props::*;
use serde_json::{Value, json};
pub use shapes::*;

/// A node from glTF's spelling of its name, mesh, skin and transform. Its other keys are passed through.
pub fn node(json: Value) -> Node {
    let Value::Object(mut keys) = json else { panic!("a node is an object") };
    fn take<T: serde::de::DeserializeOwned>(keys: &mut serde_json::Map<String, Value>, key: &str) -> Option<T> {
        keys.shift_remove(key).map(|value| serde_json::from_value(value).unwrap())
    }
    let rest = match take(&mut keys, "matrix") {
        Some(matrix) => Transform::Matrix(DAffine3::from_mat4(matrix)),
        None => Transform::from_parts(
            take(&mut keys, "translation").unwrap_or_default(),
            take(&mut keys, "rotation").unwrap_or_default(),
            take(&mut keys, "scale").unwrap_or(DVec3::ONE),
        ),
    };
    Node {
        name: take(&mut keys, "name"),
        mesh: take(&mut keys, "mesh"),
        skin: take(&mut keys, "skin"),
        morph_weights: take(&mut keys, "weights").unwrap_or_default(),
        rest,
        passthrough: Passthrough(keys),
        ..Node::default()
    }
}

/// A mesh for each [`node`]. The primitives may use materials 0 and 1.
pub fn draft(nodes: Vec<(Value, Vec<Primitive>)>) -> AssetBuilder {
    let mut builder = AssetBuilder::default();
    for name in ["first", "second"] {
        builder.add_material(Material::named(name));
    }
    for (json, primitives) in nodes {
        let mesh = builder.add_mesh(Mesh::new("mesh", primitives));
        builder.add_node(None, Node { mesh: Some(mesh), ..node(json) });
    }
    builder
}

/// A clip with no name, of channels whose two keys are at 0 s and 1 s.
pub fn clip(channels: Vec<(usize, Property, Array)>) -> Animation {
    let channel = |(node, property, values)| Channel::linear(node, property, vec![0.0, 1.0], values);
    Animation { channels: channels.into_iter().map(channel).collect(), ..Animation::default() }
}

pub fn asset(primitive: Primitive) -> Asset {
    draft(vec![(json!({}), vec![primitive])]).finish().unwrap()
}

pub fn glb(asset: &Asset) -> Vec<u8> {
    LevelFormat::Glb.write(asset, &Links::default()).unwrap()
}

pub fn obj(asset: &Asset) -> String {
    let text = String::from_utf8(LevelFormat::Obj.write(asset, &Links::default()).unwrap()).unwrap();
    text.lines().filter(|line| !line.starts_with("mtllib")).flat_map(|line| [line, "\n"]).collect()
}

/// A source that is read from an asset's GLB bytes, as a user's would be.
pub fn source(asset: &Asset) -> Source {
    Source::new(formats::read_bytes("test.glb".as_ref(), &glb(asset)).unwrap()).unwrap()
}

pub fn read_obj(text: &str) -> formats::Import {
    formats::read_bytes("test.obj".as_ref(), text.as_bytes()).unwrap()
}

pub fn ratios(ratios: &[f64]) -> BakeSettings {
    BakeSettings {
        levels: ratios.iter().map(|&ratio| Target::Ratio(ratio).into()).collect(),
        ..BakeSettings::default()
    }
}

/// The default chain, for an asset that the game leaves alone.
pub fn static_chain() -> BakeSettings {
    BakeSettings { is_static: true, ..BakeSettings::default() }
}

/// Reduced levels that are the same for any asset.
pub fn four_ratios() -> BakeSettings {
    ratios(&[0.5, 0.25, 0.1, 0.03])
}

pub const QUALITIES: [Quality; 2] = [Quality::Preview, Quality::Final];

pub fn bake_at(quality: Quality, source: &Source, settings: &BakeSettings) -> Chain {
    lodscope_bake::bake(source, settings, quality, &Task::default()).unwrap()
}

/// Bakes at Final, the quality that is saved.
pub fn bake(source: &Source, settings: &BakeSettings) -> Chain {
    bake_at(Quality::Final, source, settings)
}

/// The levels of [`four_ratios`] at Preview quality, then the four at Final.
pub fn reduced_levels(asset: &Asset) -> Vec<Asset> {
    let source = source(asset);
    let chains = QUALITIES.map(|quality| bake_at(quality, &source, &four_ratios()));
    assert!(chains.iter().all(|chain| chain.entries.len() == 4), "{:?}", chains.map(|chain| chain.skipped));
    chains.iter().flat_map(Chain::levels).map(|level| level.asset.clone()).collect()
}

pub fn primitives(asset: &Asset) -> impl Iterator<Item = &Primitive> {
    asset.meshes().iter().flat_map(|mesh| &mesh.primitives)
}

/// For every face, one stream's values at its corners. Missing components are zero.
pub fn corners(asset: &Asset, semantic: Semantic) -> Vec<[DVec3; 3]> {
    let of_primitive = |primitive: &Primitive| {
        let array = primitive.stream(&semantic).unwrap();
        let value = |vertex: u32| {
            DVec3::from_array([0, 1, 2].map(|i| array.row(vertex as usize).get(i).map_or(0.0, |&v| v.into())))
        };
        primitive.faces().iter().map(|face| face.map(value)).collect::<Vec<_>>()
    };
    primitives(asset).flat_map(of_primitive).collect()
}

/// The edges that have a face on one side only, with points a hundred-thousandth apart taken as one.
pub fn open_edges(asset: &Asset) -> Vec<[DVec3; 2]> {
    let mut balance = BTreeMap::new();
    for triangle in asset.rest_surface().triangles() {
        let [a, b, c] = triangle.0.map(|point| (point * 1e5 + 0.123).round().as_i64vec3().to_array());
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry([from.min(to), from.max(to)]).or_insert(0) += from.cmp(&to) as i32;
        }
    }
    let point = |key: [i64; 3]| glam::I64Vec3::from(key).as_dvec3() / 1e5;
    balance.into_iter().filter(|(_, balance)| *balance != 0).map(|(ends, _)| ends.map(point)).collect()
}

#[track_caller]
pub fn assert_near(found: f64, wanted: f64, share: f64) {
    assert!((found - wanted).abs() <= share * wanted.abs(), "{found} is not within {share} of {wanted}");
}

/// A seeded random number generator.
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: usize) -> Self {
        Self((seed as u64) << 24)
    }

    pub fn within(&mut self, low: f64, high: f64) -> f64 {
        self.0 += 1;
        low + (high - low) * lodscope_base::random::random(self.0)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.within(0.0, end as f64) as usize
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    pub fn point(&mut self) -> DVec3 {
        DVec3::from_array([0; 3].map(|_| self.within(-1.0, 1.0)))
    }
}

/// The one level of a bake.
#[track_caller]
pub fn only_level(source: &Source, settings: &BakeSettings) -> std::sync::Arc<lodscope_bake::Level> {
    let mut chain = bake(source, settings);
    assert_eq!(chain.entries.len(), 1, "{:?}", chain.skipped);
    chain.entries.remove(0).level
}

/// The area of the faces whose middles are in a region.
pub fn area_where(asset: &Asset, is_inside: impl Fn(DVec3) -> bool) -> f64 {
    asset.rest_surface().triangles().filter(|face| is_inside(face.centroid())).map(|face| face.area()).sum()
}

/// A square PNG, from the colour at each UV.
pub fn painted(side_px: u32, paint: impl Fn(glam::DVec2) -> [f64; 4]) -> lodscope_asset::Image {
    let texel = |x: u32, y: u32| {
        let uv = (glam::UVec2::new(x, y).as_dvec2() + 0.5) / f64::from(side_px);
        image::Rgba(paint(uv).map(|channel| (channel * 255.0 + 0.5) as u8))
    };
    let image = image::RgbaImage::from_fn(side_px, side_px, texel).into();
    lodscope_asset::Image::embedded("painted", lodscope_asset::images::encode(&image, image::ImageFormat::Png).unwrap())
}

/// How unlike a source something looks with the source's diameter at `size_px`, as the mean FLIP score of six views.
pub fn flip(source: &Source, level: &Asset, materials: &MaterialSet, size_px: f64) -> f64 {
    use lodscope_measure::{Renderable, pop, raster};
    use rayon::prelude::*;
    let radius = source.bounds.radius;
    let draw_mesh = &DrawMesh::new(level, level.rest_pose(), source.bounds.center);
    let both = [
        Renderable { draw_mesh: &source.draw_mesh, materials: &source.materials },
        Renderable { draw_mesh, materials },
    ];
    let score = |toward_viewer| {
        let camera = pop::PopCamera {
            toward_viewer,
            up: DVec3::Y,
            distance: radius * 20.0,
            radius,
            px_per_unit: size_px * 10.0,
            room_px: [size_px as usize * 9 / 8; 2],
            shift_px: glam::Vec2::ZERO,
            ground: None,
        };
        pop::difference(&camera.draw(both[0]), &camera.draw(both[1])).unwrap().score
    };
    raster::directions(6).map(score).sum::<f64>() / 6.0
}

/// A material's values at a UV, blurred over `blur` UV units.
pub fn material_at(materials: &MaterialSet, material: Option<usize>, uv: glam::Vec2, blur: f32) -> MaterialValues {
    BoundMaterial::new(material, [&[uv]; 2], materials).blurred(
        ([0; 3], glam::Vec3::X),
        glam::Vec4::ONE,
        glam::Vec2::ZERO,
        blur,
    )
}
