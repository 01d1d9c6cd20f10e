//! Takes a whole game level apart, into props and their places.

use glam::DAffine3;
use indexmap::IndexSet;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;
use serde_json::Value;

use super::merge::{HELPER, ROLE_MARK};
use super::names::as_shape_only;
use super::subset::subset;
use super::{
    Asset, AssetBuilder, ChannelTarget, Mesh, Node, ObjectKind, Placement, Posed, Role, Transform, cuts, join, remap,
    without_level,
};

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
    /// The artist's coarser levels that are in it.
    pub artist_levels: usize,
    pub places: Vec<Place>,
}

/// One copy of a prop.
pub struct Place {
    pub label: String,
    pub level_from_prop: DAffine3,
    pub extras: Option<Value>,
}

/// For each node, whether it draws something that stands still, and that no clip hides or recolours.
fn still_nodes(level: &Asset) -> Vec<bool> {
    let targets = || level.scene().animations.iter().flat_map(|own| &own.channels).map(|own| &own.target);
    let is_animated = |material: usize| {
        targets().any(|own| matches!(own, ChannelTarget::Pointer { object: Some((ObjectKind::Material, own)), .. } if *own == material))
    };
    let animated_materials = Vec::from_iter((0..level.scene().materials.len()).map(is_animated));
    let is_driven = level.below(&Vec::from_iter(targets().filter_map(ChannelTarget::node)));
    let mut is_still = cuts::static_nodes(level);
    for (placement, primitive) in level.placed_primitives() {
        is_still[placement.node] &=
            !is_driven[placement.node] && !primitive.material().is_some_and(|own| animated_materials[own]);
    }
    is_still
}

/// For each node that is part of a thing which moves, the top of that.
fn moving_tops(level: &Asset, is_still: &[bool]) -> Vec<Option<usize>> {
    let tops = tops_of_motion(level);
    let mut moving = vec![None; tops.len()];
    for placement in level.placements().iter().filter(|own| !is_still[own.node] && draws(level, own)) {
        moving[placement.node] = Some(tops[placement.node]);
    }
    // Its lights, sockets and collision shapes move with it.
    let in_use: foldhash::HashSet<_> = moving.iter().flatten().copied().collect();
    for node in (0..tops.len()).filter(|&node| !is_still[node] && in_use.contains(&tops[node])) {
        moving[node] = Some(tops[node]);
    }
    moving
}

fn draws(level: &Asset, placement: &Placement) -> bool {
    level.meshes()[placement.mesh].primitives.iter().any(|own| !own.indices().is_empty())
}

/// The meshes that an artist's coarser levels have and level 0 lacks, each with its part's name and its place.
struct ArtistLevels<'a>(Vec<Vec<(String, DAffine3, usize, &'a Mesh)>>);

impl<'a> ArtistLevels<'a> {
    fn new(finest: &Asset, coarser: &'a [Asset]) -> Self {
        let in_finest: foldhash::HashSet<_> = finest.placements().iter().map(|own| own.mesh).collect();
        let of_level = |level: &'a Asset| {
            let part = |own: &Placement| {
                let place = level.rest_pose().asset_from_mesh(level.scene(), own);
                (without_level(level.node_name(own.node)), place, own.mesh, &level.meshes()[own.mesh])
            };
            level.placements().iter().filter(|own| !in_finest.contains(&own.mesh)).map(part).collect()
        };
        Self(coarser.iter().map(of_level).collect())
    }

    /// Those of one part, each with its place in that part's space: by name, or failing that by place.
    fn of(&self, level: &Asset, placement: &Placement, place: DAffine3) -> Vec<(usize, DAffine3, &'a Mesh)> {
        let name = without_level(level.node_name(placement.node));
        let nearest = |parts: &Vec<(String, DAffine3, usize, &'a Mesh)>| {
            let is_named = |own: &&(String, _, _, _)| own.0 == name;
            let is_nobodys =
                |name: &str| level.placements().iter().all(|own| without_level(level.node_name(own.node)) != name);
            let named =
                parts.iter().filter(is_named).min_by_key(|own| own.1.translation.distance(place.translation).to_bits());
            let part =
                named.or_else(|| parts.iter().find(|own| own.1.abs_diff_eq(place, 1e-6) && is_nobodys(&own.0)))?;
            Some((part.2, place.inverse() * part.1, part.3))
        };
        let mut found = Vec::from_iter(self.0.iter().filter_map(nearest));
        found.dedup_by_key(|own| own.0);
        found
    }
}

/// A prop for each distinct mesh that stands still, and one for each thing that moves. `coarser` are the artist's
/// levels of the same file. With the props comes the number of those levels' meshes that are in none.
pub fn props(level: &Asset, coarser: &[Asset]) -> Result<(Vec<LevelProp>, usize), Invalid> {
    let is_still = still_nodes(level);
    let artist = ArtistLevels::new(level, coarser);
    let mut unused: foldhash::HashSet<_> = artist.0.iter().flatten().map(|own| own.2).collect();
    let mut props = Vec::<LevelProp>::new();
    let mut prop_of_mesh = vec![None; level.meshes().len()];
    // Exporters often write a mesh again for each copy.
    let mut by_size = foldhash::HashMap::<_, Vec<(usize, usize)>>::default();
    let blank = join::without_nodes(level);
    for placement in level.placements().iter().filter(|own| is_still[own.node] && draws(level, own)) {
        let mesh = &level.meshes()[placement.mesh];
        let label = level.label(placement.node).to_owned();
        let name = || mesh.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| label.clone());
        let place = level.rest_pose().asset_from_mesh(level.scene(), placement);
        let extras = level.scene().nodes[placement.node].passthrough.0.get("extras").cloned();
        let at = |level_from_prop| Place { label: label.clone(), level_from_prop, extras: extras.clone() };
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
                asset: lone(&blank, &name(), own, &[])?,
                name: name(),
                artist_levels: 0,
                places: vec![at(DAffine3::from_translation(position))],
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
                    let coarser = artist.of(level, placement, place);
                    unused.retain(|mesh| coarser.iter().all(|own| own.0 != *mesh));
                    props.push(LevelProp {
                        asset: lone(&blank, &name(), mesh.clone(), &coarser)?,
                        name: name(),
                        artist_levels: coarser.len(),
                        places: Vec::new(),
                    });
                }
                *prop_of_mesh[placement.mesh].insert(same.unwrap_or(props.len() - 1))
            }
        };
        props[prop].places.push(at(place));
    }
    let tops = moving_tops(level, &is_still);
    for top in IndexSet::<_>::from_iter(tops.iter().flatten().copied()) {
        let asset = pruned(&subset(level, &Vec::from_iter(tops.iter().map(|&own| own == Some(top))), &[])?)?;
        let name = level.label(top).to_owned();
        let places = vec![Place { label: name.clone(), level_from_prop: DAffine3::IDENTITY, extras: None }];
        props.push(LevelProp { asset, places, name, artist_levels: 0 });
    }
    Ok((props, unused.len()))
}

fn pruned(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    builder.remove_empty_geometry();
    builder.remove_unused_materials();
    builder.declare_material_extensions();
    builder.finish()
}

/// What a level has that is in no prop: its lights, cameras, empty nodes and collision shapes. None if it has none.
pub fn other_nodes(level: &Asset) -> Result<Option<Asset>, Invalid> {
    let tops = moving_tops(level, &still_nodes(level));
    let is_shown = level.below(level.scene().roots());
    let mut builder = AssetBuilder::from(level);
    let mut keep = Vec::new();
    for (index, node) in builder.scene.nodes.iter_mut().enumerate() {
        let is_marker = node.mesh.is_none() && (node.children.is_empty() || node.passthrough.has_extras());
        // Godot makes a collider of a drawn mesh with such a name, which its prop does not have.
        let shape_name = as_shape_only(level.node_name(index)).filter(|_| level.role(index) == Role::Drawn);
        let is_shape = node.mesh.is_some() && (level.is_helper(index) || shape_name.is_some());
        if is_shape {
            node.name = shape_name.or_else(|| Some(level.node_name(index).to_owned()));
            node.passthrough.set_extra(ROLE_MARK, HELPER.into());
        } else {
            node.take_drawing();
        }
        let is_wanted = is_marker || is_shape || node.camera.is_some() || node.passthrough.extensions().is_some();
        keep.push(is_wanted && is_shown[index] && tops[index].is_none());
    }
    remap::remove_undrawn_bindings(&mut builder.scene);
    let has_any = keep.contains(&true) || level.scene().root_sets.iter().any(|own| own.passthrough.has_extras());
    has_any.then(|| pruned(&subset(&builder.finish()?, &keep, &[])?)).transpose()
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

fn lone(blank: &AssetBuilder, name: &str, mesh: Mesh, coarser: &[(usize, DAffine3, &Mesh)]) -> Result<Asset, Invalid> {
    let mut builder = blank.clone();
    let levels = [(DAffine3::IDENTITY, mesh)].into_iter().chain(coarser.iter().map(|own| (own.1, own.2.clone())));
    for (number, (place, mesh)) in levels.enumerate() {
        let name = if coarser.is_empty() { name.to_owned() } else { format!("{}_LOD{number}", without_level(name)) };
        let (scale, rotation, position) = place.to_scale_rotation_translation();
        let (mesh, rest) = (Some(builder.add_mesh(mesh)), Transform::from_parts(position, rotation, scale));
        builder.add_node(None, Node { mesh, rest, ..Node::named(&name) });
    }
    builder.remove_unused_materials();
    builder.declare_material_extensions();
    builder.finish()
}
