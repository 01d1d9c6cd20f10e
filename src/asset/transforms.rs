//! Edits of a level for export: a new root, a shadow caster, a debug colour, or a note in its `extras`.

use indexmap::IndexSet;
use lodscope_base::error::Invalid;
use serde_json::Value;

use super::{Alpha, Array, Asset, AssetBuilder, Mesh, Node, ObjectKind, Primitive, Semantic, Stream, linear_from_srgb};

/// Makes `root` the parent of all that is shown. Each further scene gets a copy of `root`.
pub fn under_root(asset: &Asset, root: Node) -> Result<Asset, Invalid> {
    let scene = asset.scene();
    let mut builder = AssetBuilder::from(asset);
    let mut has_parent = vec![false; scene.nodes.len()];
    for (node, parent) in asset.hierarchy() {
        has_parent[*node] = parent.is_some();
    }
    let others = (0..scene.root_sets.len()).filter(|&index| index != scene.shown());
    for index in [scene.shown()].into_iter().chain(others) {
        let mut children: Vec<_> =
            IndexSet::<usize>::from_iter(scene.root_sets[index].nodes.clone()).into_iter().collect();
        // Scenes may share roots, but a node has one parent.
        if children.iter().any(|&node| has_parent[node]) {
            children = builder.copy_trees(&children, &asset.subtree_mask(&children));
        } else {
            for &node in &children {
                has_parent[node] = true;
            }
        }
        let top = builder.add_detached_node(Node { children, ..root.clone() });
        builder.scene.root_sets[index].nodes = vec![top];
    }
    if scene.has_single_root() {
        builder.swap_nodes(0, builder.scene.roots()[0]);
    }
    builder.finish()
}

pub(super) fn map_primitives(
    asset: &Asset,
    map: impl Fn(&Primitive) -> Result<Primitive, Invalid>,
) -> Result<Vec<Mesh>, Invalid> {
    let map_mesh = |mesh: &Mesh| Ok(mesh.with_primitives(mesh.primitives.iter().map(&map).collect::<Result<_, _>>()?));
    asset.meshes().iter().map(map_mesh).collect()
}

/// Paints every vertex with an sRGB colour, which replaces the first colour set.
pub fn colored(asset: &Asset, color: [u8; 3]) -> Result<Asset, Invalid> {
    let row = color.map(|channel| linear_from_srgb(f32::from(channel) / 255.0));
    let paint = |primitive: &Primitive| {
        let others = primitive.streams().iter().filter(|stream| stream.semantic != Semantic::Color(0)).cloned();
        let colors = Stream::new(Semantic::Color(0), Array::from_rows(vec![row; primitive.vertex_count()]));
        primitive.with_geometry(primitive.indices().to_vec(), others.chain([colors]).collect())
    };
    Ok(asset.with_meshes(map_primitives(asset, paint)?))
}

/// A shadow caster: welded, with only the streams that position a vertex. A part with alpha stays whole, since its
/// shadow needs its texture.
pub fn shadow(asset: &Asset) -> Result<Asset, Invalid> {
    let materials = &asset.scene().materials;
    let has_alpha =
        |primitive: &Primitive| primitive.material().is_some_and(|index| materials[index].alpha != Alpha::Opaque);
    let meshes =
        map_primitives(
            asset,
            |primitive| if has_alpha(primitive) { Ok(primitive.clone()) } else { positions_only(primitive) },
        )?;
    let needs_materials = meshes.iter().flat_map(|mesh| &mesh.primitives).any(has_alpha);
    let mut builder = AssetBuilder { scene: asset.scene().clone(), meshes };
    if !needs_materials {
        for kind in [ObjectKind::Material, ObjectKind::Texture, ObjectKind::Sampler, ObjectKind::Image] {
            builder.clear(kind);
        }
    }
    builder.finish()
}

fn positions_only(primitive: &Primitive) -> Result<Primitive, Invalid> {
    let is_needed =
        |stream: &&Stream| matches!(stream.semantic, Semantic::Position | Semantic::Joints(_) | Semantic::Weights(_));
    let streams = primitive.streams().iter().filter(is_needed).cloned().collect();
    // A morph target that only changes normals must keep its index.
    let bare = primitive.with_geometry(primitive.indices().to_vec(), streams)?;
    let mut bare = bare.with_morph_targets(primitive.morph_target_count())?.optimized();
    bare.set_material(None);
    bare.passthrough_mut().clear_extensions();
    Ok(bare)
}

/// Sets one key of the scene's `extras`, and adds `undrawn` as a mesh that no node uses.
pub fn annotated(asset: &Asset, key: &str, note: Value, undrawn: Option<Mesh>) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    builder.scene.passthrough.set_extra(key, note);
    builder.meshes.extend(undrawn);
    builder.finish()
}
