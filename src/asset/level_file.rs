//! Splits a whole game level into props and their placements.

use glam::DAffine3;
use indexmap::IndexSet;
use lodscope_base::error::Invalid;
use serde_json::Value;

use super::merge::{HELPER, ROLE_MARK};
use super::names::as_shape_only;
use super::subset::subset;
use super::{
    Asset, AssetBuilder, ChannelTarget, Mesh, Node, ObjectKind, Placement, Posed, Role, Transform, cuts, join, remap,
    without_level,
};

pub struct LevelProp {
    pub name: String,
    pub asset: Asset,
    /// How many of the artist's coarser levels `asset` includes.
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
    let targets = || level.scene().animations.iter().flat_map(|clip| &clip.channels).map(|channel| &channel.target);
    let is_animated = |material: usize| {
        targets().any(|target| {
            matches!(target, ChannelTarget::Pointer { object: Some((ObjectKind::Material, index)), .. }
                if *index == material)
        })
    };
    let animated_materials = Vec::from_iter((0..level.scene().materials.len()).map(is_animated));
    let is_driven = level.subtree_mask(&Vec::from_iter(targets().filter_map(ChannelTarget::node)));
    let mut is_still = cuts::static_nodes(level);
    for (placement, primitive) in level.placed_primitives() {
        is_still[placement.node] &=
            !is_driven[placement.node] && !primitive.material().is_some_and(|material| animated_materials[material]);
    }
    is_still
}

/// For each node that is part of a moving object, the top node of that object.
fn moving_tops(level: &Asset, is_still: &[bool]) -> Vec<Option<usize>> {
    let tops = tops_of_motion(level);
    let mut moving = vec![None; tops.len()];
    for placement in level.placements().iter().filter(|placement| !is_still[placement.node] && draws(level, placement))
    {
        moving[placement.node] = Some(tops[placement.node]);
    }
    // A moving object's lights, sockets and collision shapes move with it.
    let in_use: foldhash::HashSet<_> = moving.iter().flatten().copied().collect();
    for node in (0..tops.len()).filter(|&node| !is_still[node] && in_use.contains(&tops[node])) {
        moving[node] = Some(tops[node]);
    }
    moving
}

fn draws(level: &Asset, placement: &Placement) -> bool {
    level.meshes()[placement.mesh].primitives.iter().any(|primitive| !primitive.indices().is_empty())
}

/// For each of the artist's coarser levels, the meshes that level 0 lacks, as (part name, transform, mesh index, mesh).
struct ArtistLevels<'a>(Vec<Vec<(String, DAffine3, usize, &'a Mesh)>>);

impl<'a> ArtistLevels<'a> {
    fn new(finest: &Asset, coarser: &'a [Asset]) -> Self {
        let in_finest: foldhash::HashSet<_> = finest.placements().iter().map(|placement| placement.mesh).collect();
        let of_level = |level: &'a Asset| {
            let part = |placement: &Placement| {
                let place = level.rest_pose().asset_from_mesh(level.scene(), placement);
                (without_level(level.node_name(placement.node)), place, placement.mesh, &level.meshes()[placement.mesh])
            };
            level.placements().iter().filter(|placement| !in_finest.contains(&placement.mesh)).map(part).collect()
        };
        Self(coarser.iter().map(of_level).collect())
    }

    /// The coarser meshes of one part, as (mesh index, transform to the part's space, mesh). Matched by name, or else
    /// by place.
    fn of(&self, level: &Asset, placement: &Placement, place: DAffine3) -> Vec<(usize, DAffine3, &'a Mesh)> {
        let name = without_level(level.node_name(placement.node));
        let nearest = |parts: &Vec<(String, DAffine3, usize, &'a Mesh)>| {
            let is_named = |part: &&(String, _, _, _)| part.0 == name;
            let is_unclaimed =
                |name: &str| level.placements().iter().all(|other| without_level(level.node_name(other.node)) != name);
            let named = parts
                .iter()
                .filter(is_named)
                .min_by_key(|part| part.1.translation.distance(place.translation).to_bits());
            let part =
                named.or_else(|| parts.iter().find(|part| part.1.abs_diff_eq(place, 1e-6) && is_unclaimed(&part.0)))?;
            Some((part.2, place.inverse() * part.1, part.3))
        };
        let mut found = Vec::from_iter(self.0.iter().filter_map(nearest));
        found.dedup_by_key(|part| part.0);
        found
    }
}

/// A prop for each distinct static mesh, and one for each moving object. `coarser` are the artist's levels of the same
/// file. Also returns how many of those levels' meshes went into no prop.
pub fn props(level: &Asset, coarser: &[Asset]) -> Result<(Vec<LevelProp>, usize), Invalid> {
    let is_still = still_nodes(level);
    let artist = ArtistLevels::new(level, coarser);
    let mut unused: foldhash::HashSet<_> = artist.0.iter().flatten().map(|part| part.2).collect();
    let mut props = Vec::<LevelProp>::new();
    let mut prop_of_mesh = vec![None; level.meshes().len()];
    // Exporters often write a mesh again for each copy.
    let mut by_size = foldhash::HashMap::<_, Vec<(usize, usize)>>::default();
    let blank = join::without_nodes(level);
    for placement in level.placements().iter().filter(|placement| is_still[placement.node] && draws(level, placement)) {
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
        // A scene's transforms have no shear, so a sheared copy becomes a separate prop.
        if !DAffine3::from_scale_rotation_translation(scale, rotation, position)
            .abs_diff_eq(place, 1e-4 * scale.abs().max_element())
        {
            let sheared = |primitive| {
                join::joined(&[Posed::new(level.scene(), placement, primitive, level.rest_pose())], position)
            };
            let sheared_mesh = mesh.with_primitives(mesh.primitives.iter().map(sheared).collect::<Result<_, _>>()?);
            props.push(LevelProp {
                asset: prop_asset(&blank, &name(), sheared_mesh, &[])?,
                name: name(),
                artist_levels: 0,
                places: vec![at(DAffine3::from_translation(position))],
            });
            continue;
        }
        let prop = match prop_of_mesh[placement.mesh] {
            Some(known) => known,
            None => {
                let alike = by_size
                    .entry(Vec::from_iter(mesh.primitives.iter().map(|primitive| primitive.indices().len())))
                    .or_default();
                let same = alike
                    .iter()
                    .find(|known| level.meshes()[known.0].primitives == mesh.primitives)
                    .map(|known| known.1);
                if same.is_none() {
                    alike.push((placement.mesh, props.len()));
                    let coarser = artist.of(level, placement, place);
                    unused.retain(|mesh| coarser.iter().all(|part| part.0 != *mesh));
                    props.push(LevelProp {
                        asset: prop_asset(&blank, &name(), mesh.clone(), &coarser)?,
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
        let asset = pruned(&subset(level, &Vec::from_iter(tops.iter().map(|&node_top| node_top == Some(top))), &[])?)?;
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

/// The nodes of a game level that are in no prop: lights, cameras, empty nodes and collision shapes. None if there are
/// none.
pub fn other_nodes(level: &Asset) -> Result<Option<Asset>, Invalid> {
    let tops = moving_tops(level, &still_nodes(level));
    let is_shown = level.subtree_mask(level.scene().roots());
    let mut builder = AssetBuilder::from(level);
    let mut keep = Vec::new();
    for (index, node) in builder.scene.nodes.iter_mut().enumerate() {
        let is_marker = node.mesh.is_none() && (node.children.is_empty() || node.passthrough.has_extras());
        // Godot makes a collider of a drawn mesh named like `Wall-col`. The prop loses that name, so the shape is kept
        // here.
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
    let has_any =
        keep.contains(&true) || level.scene().root_sets.iter().any(|root_set| root_set.passthrough.has_extras());
    has_any.then(|| pruned(&subset(&builder.finish()?, &keep, &[])?)).transpose()
}

/// For each node, the topmost joint or animated node above it or above its skin's joints, or else the node itself.
fn tops_of_motion(level: &Asset) -> Vec<usize> {
    let scene = level.scene();
    let mut tops = vec![None; scene.nodes.len()];
    let animated = scene.animations.iter().flat_map(|clip| clip.motions()).map(|motion| motion.0);
    for node in animated.chain(scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node)) {
        tops[node] = Some(node);
    }
    for &(node, parent) in level.hierarchy() {
        tops[node] = parent.and_then(|parent| tops[parent]).or(tops[node]);
    }
    let of_skin = |node: usize| tops[scene.skins[scene.nodes[node].skin?].joints.first()?.node];
    (0..tops.len()).map(|node| of_skin(node).or(tops[node]).unwrap_or(node)).collect()
}

fn prop_asset(
    blank: &AssetBuilder,
    name: &str,
    mesh: Mesh,
    coarser: &[(usize, DAffine3, &Mesh)],
) -> Result<Asset, Invalid> {
    let mut builder = blank.clone();
    let levels = [(DAffine3::IDENTITY, mesh)].into_iter().chain(coarser.iter().map(|part| (part.1, part.2.clone())));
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
