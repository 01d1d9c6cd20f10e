//! A level as an engine gets it: in metres, as a shadow caster, or in its level's colour.

use serde_json::{Value, json};

use super::{as_index, list_mut, push, remove, retarget_animations, scene};
use crate::asset::{Alpha, Array, Asset, Mesh, Primitive, Semantic, Stream, linear_from_srgb};
use crate::error::Invalid;

/// With one new node above all that is shown.
pub fn under(asset: &Asset, mut top: Value) -> Result<Asset, Invalid> {
    let (old, mut carried) = (asset.scene(), asset.scene().carried.clone());
    let document = &mut carried.gltf;
    top["children"] = json!(old.roots);
    // Another scene would list as a root what now has a parent.
    let mut shown = document["scenes"][as_index(&document["scene"]).unwrap_or(0)].clone();
    shown["nodes"] = json!([push(&mut document["nodes"], top)]);
    (document["scenes"], document["scene"]) = (json!([shown]), json!(0));
    Asset::new(scene(carried, old.images.clone())?, asset.meshes().to_vec())
}

fn remade(asset: &Asset, remake: impl Fn(&Primitive) -> Result<Primitive, Invalid>) -> Result<Vec<Mesh>, Invalid> {
    asset
        .meshes()
        .iter()
        .map(|mesh| Ok(Mesh { primitives: mesh.primitives.iter().map(&remake).collect::<Result<_, _>>()? }))
        .collect()
}

/// `color` is sRGB, and takes the place of any first set of vertex colours.
pub fn colored(asset: &Asset, color: [u8; 3]) -> Result<Asset, Invalid> {
    let row = color.map(|channel| linear_from_srgb(f32::from(channel) / 255.0));
    let paint = |own: &Primitive| {
        let others = own.streams().iter().filter(|stream| stream.semantic != Semantic::Color(0)).cloned();
        let colors = Stream::new(Semantic::Color(0), Array::from_rows(vec![row; own.vertex_count()]));
        Primitive::new(own.topology(), own.indices().to_vec(), others.chain([colors]).collect(), own.material())
    };
    Ok(asset.with_meshes(remade(asset, paint)?))
}

/// Welded, with only what places a vertex. A part that is cut out by its texture stays whole, since its shadow is too.
pub fn shadow(asset: &Asset) -> Result<Asset, Invalid> {
    let old = asset.scene();
    let is_cut_out = |own: &Primitive| own.material().is_some_and(|index| old.materials[index].alpha != Alpha::Opaque);
    let meshes = remade(asset, |own| {
        if is_cut_out(own) {
            return Ok(own.clone());
        }
        let places = |stream: &&Stream| {
            matches!(stream.semantic, Semantic::Position | Semantic::Joints(_) | Semantic::Weights(_))
        };
        // A morph target that only turns normals must keep its place in the list.
        let still = |target| Stream {
            morph_target: Some(target),
            ..Stream::new(Semantic::Position, Array::from_rows(vec![[0.0; 3]; own.vertex_count()]))
        };
        let idle = (0..own.morph_target_count())
            .filter(|&target| own.morphs(Semantic::Position).all(|known| known.0 != target));
        let streams = own.streams().iter().filter(places).cloned().chain(idle.map(still)).collect();
        Ok(Primitive::new(own.topology(), own.indices().to_vec(), streams, None)?.optimized())
    })?;
    let (mut carried, mut images) = (old.carried.clone(), old.images.clone());
    for (entry, mesh) in list_mut(&mut carried.gltf, "meshes").iter_mut().zip(&meshes) {
        for (entry, _) in
            list_mut(entry, "primitives").iter_mut().zip(&mesh.primitives).filter(|(_, own)| !is_cut_out(own))
        {
            _ = ["material", "extensions"].map(|key| remove(entry, key));
        }
    }
    if !meshes.iter().flat_map(|mesh| &mesh.primitives).any(is_cut_out) {
        _ = ["materials", "textures", "samplers", "images"].map(|key| remove(&mut carried.gltf, key));
        retarget_animations(&mut carried.gltf, |kind, index, _| (kind != "materials").then_some(index));
        images.clear();
        carried.mtl.clear();
    }
    Asset::new(scene(carried, images)?, meshes)
}

/// With a key of the document's `extras` set, and with `hidden` as one more mesh, which is like its first and which no
/// node draws.
pub fn annotated(asset: &Asset, key: &str, note: Value, hidden: Option<Mesh>) -> Result<Asset, Invalid> {
    let (mut carried, mut meshes) = (asset.scene().carried.clone(), asset.meshes().to_vec());
    let document = &mut carried.gltf;
    if !document["extras"].is_object() {
        document["extras"] = json!({});
    }
    document["extras"][key] = note;
    if let Some(mesh) = hidden {
        let entry = document["meshes"][0].clone();
        push(&mut document["meshes"], entry);
        meshes.push(mesh);
    }
    Asset::new(scene(carried, asset.scene().images.clone())?, meshes)
}
