//! Takes a whole game level apart, into props and their places.

use glam::{DAffine3, DVec3};
use indexmap::IndexMap;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

use super::subset::subset;
use super::{Asset, AssetBuilder, Mesh, Node, Posed, cuts, join};

const FEWEST_PLACEMENTS: usize = 40;
/// Nine tenths of a level's parts span under this share of it, and it is no taller than the other share of its width.
const LARGEST_PART: f64 = 0.2;
const TALLEST: f64 = 0.3;

pub const SUGGESTION: &str =
    "It looks like a whole level, which one chain serves badly. Open it as a scene, or run `lodscope scene`.";

/// Many small parts, spread out flat.
pub fn looks_like_level(asset: &Asset) -> bool {
    if asset.placements().len() < FEWEST_PLACEMENTS {
        return false;
    }
    let corners =
        |mesh: &Mesh| Aabb::around(mesh.primitives.iter().flat_map(|own| own.positions()).map(|own| own.as_dvec3()));
    let boxes: Vec<_> = asset.meshes().iter().map(corners).collect();
    let placed = asset.placements().iter().map(|placement| {
        let (own, asset_from_mesh) =
            (boxes[placement.mesh], asset.rest_pose().asset_from_mesh(asset.scene(), placement));
        Aabb::around([own.min, own.max].map(|corner| asset_from_mesh.transform_point3(corner)))
    });
    let placed: Vec<_> = placed.filter(|own| own.diagonal().is_finite()).collect();
    let whole = Aabb::around(placed.iter().flat_map(|own| [own.min, own.max]));
    let mut sides = whole.size().to_array();
    sides.sort_by(f64::total_cmp);
    let small = placed.iter().filter(|own| own.diagonal() < LARGEST_PART * whole.diagonal()).count();
    small * 10 >= placed.len() * 9 && sides[0] < TALLEST * sides[1]
}

pub struct LevelProp {
    pub name: String,
    pub asset: Asset,
    /// The label of each copy's node, and the transform from the prop to the level.
    pub places: Vec<(String, DAffine3)>,
}

/// A prop for each distinct mesh that stands still, and one for each thing that moves.
pub fn props(level: &Asset) -> Result<Vec<LevelProp>, Invalid> {
    let is_static = cuts::static_nodes(level);
    let mut props = Vec::<LevelProp>::new();
    let mut prop_of_mesh = vec![None; level.meshes().len()];
    // Exporters often write a mesh again for each copy.
    let mut by_size = foldhash::HashMap::<_, Vec<(usize, usize)>>::default();
    let blank = join::without_nodes(level);
    let mut moving = IndexMap::<usize, Vec<usize>>::new();
    let tops = tops_of_motion(level);
    for placement in level
        .placements()
        .iter()
        .filter(|own| level.meshes()[own.mesh].primitives.iter().any(|own| !own.indices().is_empty()))
    {
        if !is_static[placement.node] {
            moving.entry(tops[placement.node]).or_default().push(placement.node);
            continue;
        }
        let mesh = &level.meshes()[placement.mesh];
        let label = level.label(placement.node).to_owned();
        let name = || mesh.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| label.clone());
        let place = level.rest_pose().asset_from_mesh(level.scene(), placement);
        let (scale, rotation, position) = place.to_scale_rotation_translation();
        if !scale.abs().min_element().is_normal() {
            continue;
        }
        // A scene has no shear, so such a copy is a prop of its own.
        if !DAffine3::from_scale_rotation_translation(scale, rotation, position)
            .abs_diff_eq(place, 1e-4 * scale.abs().max_element())
        {
            let sheared = |own| join::joined(&[Posed::new(level.scene(), placement, own, level.rest_pose())], position);
            let own = mesh.with_primitives(mesh.primitives.iter().map(sheared).collect::<Result<_, _>>()?);
            props.push(LevelProp {
                asset: lone(&blank, &name(), own)?,
                name: name(),
                places: vec![(label, DAffine3::from_translation(position))],
            });
            continue;
        }
        let prop = match prop_of_mesh[placement.mesh] {
            Some(known) => known,
            None => {
                let alike =
                    by_size.entry(Vec::from_iter(mesh.primitives.iter().map(|own| own.indices().len()))).or_default();
                let same = alike
                    .iter()
                    .find(|known| level.meshes()[known.0].primitives == mesh.primitives)
                    .map(|known| known.1);
                if same.is_none() {
                    alike.push((placement.mesh, props.len()));
                    props.push(LevelProp {
                        asset: lone(&blank, &name(), mesh.clone())?,
                        name: name(),
                        places: Vec::new(),
                    });
                }
                *prop_of_mesh[placement.mesh].insert(same.unwrap_or(props.len() - 1))
            }
        };
        props[prop].places.push((label, place));
    }
    for (top, nodes) in moving {
        let keep: Vec<_> = (0..is_static.len()).map(|node| nodes.contains(&node)).collect();
        let mut builder = AssetBuilder::from(&subset(level, &keep, &[])?);
        builder.remove_empty_geometry();
        builder.remove_unused_materials();
        let name = level.label(top).to_owned();
        props.push(LevelProp { asset: builder.finish()?, places: vec![(name.clone(), DAffine3::IDENTITY)], name });
    }
    Ok(props)
}

/// For each node, the topmost joint or animated node above it or above its skin's joints. Failing that, itself.
fn tops_of_motion(level: &Asset) -> Vec<usize> {
    let scene = level.scene();
    let mut tops = vec![None; scene.nodes.len()];
    let animated = scene.animations.iter().flat_map(|own| own.motions()).map(|own| own.0);
    for node in animated.chain(scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node)) {
        tops[node] = Some(node);
    }
    for &(node, parent) in level.hierarchy() {
        tops[node] = parent.and_then(|parent| tops[parent]).or(tops[node]);
    }
    let of_skin = |node: usize| tops[scene.skins[scene.nodes[node].skin?].joints.first()?.node];
    (0..tops.len()).map(|node| of_skin(node).or(tops[node]).unwrap_or(node)).collect()
}

fn lone(blank: &AssetBuilder, name: &str, mesh: Mesh) -> Result<Asset, Invalid> {
    let mut builder = blank.clone();
    let mesh = builder.add_mesh(mesh);
    builder.add_node(None, Node { mesh: Some(mesh), ..Node::at(name, DVec3::ZERO) });
    builder.remove_unused_materials();
    builder.declare_material_extensions();
    builder.finish()
}
