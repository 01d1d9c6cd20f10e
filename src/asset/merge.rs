//! Puts all of a chain's levels in one scene, as [`Node::coarser_levels`] or side by side. The levels share one
//! skeleton, and any equal materials, textures and images.

use foldhash::HashMap;
use glam::DAffine3;
use indexmap::IndexMap;
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::Aabb;

use super::builder::intern;
use super::names::with_level;
use super::primitive::VARIANTS;
use super::remap::{MESH_FEATURES, STRUCTURAL_METADATA};
use super::transforms::under_root;
use super::twins::{holder_from_node, holders, twins};
use super::{Asset, AssetBuilder, Instances, Joint, Node, ObjectKind, Role, Skin, Transform, remap, without_level};

/// The key in a node's `extras` that says where its levels switch.
pub(super) const SCREEN_COVERAGE: &str = "MSFT_screencoverage";
/// The keys in a node's `extras` that tell our loaders its level and its role.
pub const LEVEL_MARK: &str = "lodscope_level";
pub(crate) const ROLE_MARK: &str = "lodscope_role";
/// The role of a mesh that is not to be drawn.
pub(crate) const HELPER: &str = "helper";
const LIGHTS: &str = "KHR_lights_punctual";

/// A node of the finest level, and the node that replaces it in each coarser level.
type LodGroup = (usize, Vec<usize>);

/// Links the levels through [`Node::coarser_levels`]. `coverages` has, for each level, the share of the screen's height
/// below which it ends. `has_loose_parts` is whether game code may move some parts.
pub fn merge_levels(name: &str, levels: &[Asset], coverages: &[f64], has_loose_parts: bool) -> Result<Asset, Invalid> {
    let rooted = levels.iter().map(|level| under_root(level, Node::named(name))).collect::<Result<Vec<_>, _>>()?;
    let (source, coarser) = rooted.split_first().ok_or_else(|| invalid!("there are no levels"))?;
    let mut merger = Merger { source, builder: source.into() };
    merger.builder.remove_mtl();
    // Replacing a node replaces its children too, so an asset that moves switches part by part, and any other as a
    // whole.
    let is_by_part = source.can_move() || has_loose_parts;
    let groups = if is_by_part {
        merger.group_by_part(coarser)?
    } else {
        vec![(source.scene().roots()[0], coarser.iter().map(|level| merger.copy_tree(level)).collect())]
    };
    let scene = &mut merger.builder.scene;
    remap::remove_undrawn_bindings(scene);
    let mut diagonals = HashMap::default();
    for (holder, bounds) in part_bounds(source).into_iter().filter(|_| is_by_part) {
        diagonals.extend(scene.nodes[holder].children.iter().map(|&finest| (finest, bounds.diagonal())));
    }
    let diagonal = source.bounds().0.diagonal();
    for (node, replacements) in groups.into_iter().filter(|(_, replacements)| !replacements.is_empty()) {
        scene.nodes[node].coarser_levels = replacements;
        // Scale the coverages by the part's size, so that a small part switches together with the whole.
        let share = diagonals
            .get(&node)
            .map(|part_diagonal| part_diagonal / diagonal)
            .filter(|share| (1e-6..1.0).contains(share))
            .unwrap_or(1.0);
        scene.nodes[node]
            .passthrough
            .set_extra(SCREEN_COVERAGE, coverages.iter().map(|coverage| coverage * share).collect());
    }
    merger.finish(coarser)
}

/// The bounds of what each node draws at rest.
fn part_bounds(asset: &Asset) -> HashMap<usize, Aabb> {
    let mut bounds = HashMap::default();
    for posed in asset.posed(asset.rest_pose()) {
        let known = bounds.entry(posed.placement.node).or_insert(Aabb::EMPTY);
        *known = known.union(Aabb::around(posed.positions()));
    }
    bounds
}

/// Adds each level's parts as children of the nodes that they move with, marked with their level. Everything else
/// appears once. `casters` is empty, or has each level's shadow mesh where it has one.
pub fn side_by_side(name: &str, levels: &[Asset], casters: &[Option<Asset>]) -> Result<Asset, Invalid> {
    let rooted = |level: &Asset| under_root(level, Node::named(name));
    let source = &rooted(levels.first().ok_or_else(|| invalid!("there are no levels"))?)?;
    let mut merger = Merger { source, builder: source.into() };
    merger.builder.remove_mtl();
    let role = |level: usize| match casters.get(level) {
        _ if levels[level].resolved_materials().iter().any(|material| material.impostor.is_some()) => Some("impostor"),
        Some(Some(_)) => Some("shadowless"),
        _ => None,
    };
    let drawn = levels.iter().enumerate().skip(1).map(|(level, asset)| (level, role(level), asset));
    let casters =
        casters.iter().enumerate().filter_map(|(level, caster)| Some((level, Some("shadow"), caster.as_ref()?)));
    for (level, role, asset) in drawn.chain(casters) {
        for (holder, copy) in merger.copy_parts(&rooted(asset)?)? {
            merger.builder.scene.nodes[holder].children.push(copy);
            merger.mark(copy, level, role);
        }
    }
    for placement in source.placements().iter().filter(|placement| placement.is_first_instance()) {
        let (finest, _) = merger.group(placement.node, Vec::new());
        merger.mark(finest, 0, role(0));
        // An unnamed node was known by the name of the mesh that it just gave up.
        merger.builder.scene.nodes[placement.node].name = Some(without_level(source.node_name(placement.node)));
    }
    for placement in source.helper_placements() {
        merger.builder.scene.nodes[placement.node].passthrough.set_extra(ROLE_MARK, HELPER.into());
    }
    let scene = &mut merger.builder.scene;
    (scene.root_sets, scene.default_root_set) = (vec![scene.root_sets[scene.shown()].clone()], Some(0));
    remap::remove_undrawn_bindings(scene);
    merger.finish(levels)
}

struct Merger<'a> {
    source: &'a Asset,
    builder: AssetBuilder,
}

impl Merger<'_> {
    /// Finishes the asset, declaring every extension that any of the levels declares.
    fn finish(mut self, levels: &[Asset]) -> Result<Asset, Invalid> {
        for level in levels {
            for name in &level.scene().extensions_used {
                intern(&mut self.builder.scene.extensions_used, name.clone());
            }
            for name in &level.scene().extensions_required {
                intern(&mut self.builder.scene.extensions_required, name.clone());
            }
        }
        self.builder.finish()
    }

    fn mark(&mut self, node: usize, level: usize, role: Option<&str>) {
        let node = &mut self.builder.scene.nodes[node];
        let name = node.name.as_deref().unwrap_or_default();
        let is_caster = role == Some("shadow");
        node.name = Some(if is_caster {
            with_level(name, 1).replace("_LOD1", &format!("_shadow{level}"))
        } else {
            with_level(name, level)
        });
        node.passthrough.set_extra(LEVEL_MARK, level.into());
        role.into_iter().for_each(|role| node.passthrough.set_extra(ROLE_MARK, role.into()));
        // Godot takes hints from a mesh's name too.
        if let Some(mesh) = node.mesh.filter(|_| level > 0 || is_caster) {
            self.builder.meshes[mesh].name = node.name.clone();
        }
    }

    /// Copies each of a level's meshes that is drawn. Returns their new indices by their old ones.
    fn import_meshes(&mut self, level: &Asset) -> HashMap<usize, usize> {
        // A primitive indexes the document's variants and property tables, so drop those references where the level's
        // lists differ from the source's.
        let differs =
            |name| level.scene().passthrough.extension(name) != self.source.scene().passthrough.extension(name);
        let lists =
            [(VARIANTS, VARIANTS), (MESH_FEATURES, STRUCTURAL_METADATA), (STRUCTURAL_METADATA, STRUCTURAL_METADATA)];
        let foreign: Vec<_> = lists.into_iter().filter(|&(_, list)| differs(list)).map(|(name, _)| name).collect();
        let mut new_indices = HashMap::default();
        for placement in level.placements() {
            new_indices.entry(placement.mesh).or_insert_with(|| {
                let mut mesh = level.meshes()[placement.mesh].clone();
                for primitive in &mut mesh.primitives {
                    for name in &foreign {
                        primitive.passthrough_mut().take_extension(name);
                    }
                    remap::primitive(primitive, &mut |kind, index| self.builder.import(level, kind, index));
                }
                self.builder.add_mesh(mesh)
            });
        }
        new_indices
    }

    /// Copies a level's tree of nodes. Returns the copy of its root.
    fn copy_tree(&mut self, level: &Asset) -> usize {
        let scene = level.scene();
        let meshes = self.import_meshes(level);
        let draws = level.drawing_nodes();
        let twins = twins(level, self.source);
        let mut is_copied = level.subtree_mask(scene.roots());
        let mut copies = vec![0; scene.nodes.len()];
        let mut copy_of_twin = HashMap::default();
        for &(node, parent) in level.hierarchy() {
            is_copied[node] &=
                parent.is_none_or(|parent| is_copied[parent]) && (draws[node] || level.role(node) == Role::Drawn);
            if !is_copied[node] {
                continue;
            }
            let Node { rest, visible, passthrough, .. } = &scene.nodes[node];
            let copy = Node {
                rest: *rest,
                visible: *visible,
                passthrough: passthrough.only_extras(),
                ..drawing(level, node, &meshes)
            };
            copies[node] = match parent {
                Some(parent) => self.builder.add_node(Some(copies[parent]), copy),
                None => self.builder.add_detached_node(copy),
            };
            if let Some(twin) = twins[node] {
                copy_of_twin.insert(twin, copies[node]);
                self.copy_morph_channels(twin, copies[node]);
            }
        }
        let root = copies[scene.roots()[0]];
        self.copy_attachments(root, copy_of_twin);
        root
    }

    /// Gives a level's tree the source's cameras, lights and other node extensions, which would otherwise disappear
    /// with the finest level. A camera or a light whose node the level lacks gets one under `root`.
    fn copy_attachments(&mut self, root: usize, mut copy_of_twin: HashMap<usize, usize>) {
        let source = self.source;
        let is_shown = source.subtree_mask(source.scene().roots());
        let shown = || {
            source
                .scene()
                .nodes
                .iter()
                .enumerate()
                .filter(|&(node, _)| is_shown[node] && source.role(node) != Role::Hidden)
        };
        for (node, original) in
            shown().filter(|(_, node)| node.camera.is_some() || node.passthrough.extension(LIGHTS).is_some())
        {
            copy_of_twin.entry(node).or_insert_with(|| {
                let rest = Transform::Matrix(source.rest_pose().asset_from_node(node));
                self.builder.add_node(
                    Some(root),
                    Node { name: original.name.clone(), rest, visible: original.visible, ..Node::default() },
                )
            });
        }
        for (node, original) in shown() {
            let Some(&copy) = copy_of_twin.get(&node) else { continue };
            let mut attached = Node { passthrough: original.passthrough.clone(), ..Node::default() };
            remap::node(&mut attached, &mut |kind, index| {
                Some(copy_of_twin.get(&index).copied().filter(|_| kind == ObjectKind::Node).unwrap_or(index))
            });
            let copy = &mut self.builder.scene.nodes[copy];
            copy.camera = original.camera;
            for (name, body) in attached.passthrough.extensions().into_iter().flatten() {
                *copy.passthrough.add_extension(name) = body.as_object().cloned().unwrap_or_default();
            }
        }
    }

    /// One group for each of the source's nodes that holds a part of any level.
    fn group_by_part(&mut self, coarser: &[Asset]) -> Result<Vec<LodGroup>, Invalid> {
        let no_parts = || vec![Vec::new(); coarser.len()];
        let mut parts: IndexMap<_, _> =
            self.source.placements().iter().map(|placement| (placement.node, no_parts())).collect();
        for (slot, level) in coarser.iter().enumerate() {
            for (holder, copy) in self.copy_parts(level)? {
                parts.entry(holder).or_insert_with(no_parts)[slot].push(copy);
            }
        }
        Ok(parts.into_iter().map(|(holder, levels)| self.group(holder, levels)).collect())
    }

    /// Copies each of a level's drawn nodes into the space of its holder. Returns the holders and the copies.
    fn copy_parts(&mut self, level: &Asset) -> Result<Vec<(usize, usize)>, Invalid> {
        let meshes = self.import_meshes(level);
        let twins = twins(level, self.source);
        let holders = holders(level, self.source);
        let mut copies = Vec::new();
        let draws =
            |mesh: usize| level.meshes()[mesh].primitives.iter().any(|primitive| !primitive.indices().is_empty());
        for placement in
            level.placements().iter().filter(|placement| placement.is_first_instance() && draws(placement.mesh))
        {
            let holder = holders[placement.node];
            let mut copy = drawing(level, placement.node, &meshes);
            let offset = holder_from_node(level, placement.node, self.source, holder);
            if let Some(skin) = level.scene().nodes[placement.node].skin {
                copy.skin = Some(self.import_skin(level, skin, &twins)?);
            } else if offset != DAffine3::IDENTITY {
                let (scale, rotation, translation) = offset.to_scale_rotation_translation();
                copy.rest = Transform::from_parts(translation, rotation, scale);
            }
            let features = self.source.scene().nodes[holder].passthrough.extension(Instances::FEATURES);
            if let Some(features) = features.and_then(|body| body.as_object()) {
                *copy.passthrough.add_extension(Instances::FEATURES) = features.clone();
            }
            let copy = self.builder.add_detached_node(copy);
            self.copy_morph_channels(holder, copy);
            copies.push((holder, copy));
        }
        Ok(copies)
    }

    /// Moves the holder's mesh to a new child, so that switching levels leaves its other children alone.
    fn group(&mut self, holder: usize, levels: Vec<Vec<usize>>) -> LodGroup {
        let name = self.source.node_name(holder);
        let finest = Node { name: Some(name.to_owned()), ..self.builder.scene.nodes[holder].take_drawing() };
        let finest = self.builder.add_node(Some(holder), finest);
        remap::copy_drawing_bindings(&mut self.builder.scene, ObjectKind::Node, holder, finest);
        for channel in self.builder.scene.animations.iter_mut().flat_map(|animation| &mut animation.channels) {
            if channel.target.morphed_node() == Some(holder) {
                channel.target.set_node(finest);
            }
        }
        let replacement = |children: Vec<usize>| match children[..] {
            [only] => only,
            _ => self.builder.add_detached_node(Node { children, ..Node::named(name) }),
        };
        (finest, levels.into_iter().map(replacement).collect())
    }

    /// Copies the animations and expressions of one node's morph weights to another, if both have as many morph
    /// targets.
    fn copy_morph_channels(&mut self, from: usize, to: usize) {
        let AssetBuilder { scene, meshes } = &mut self.builder;
        let target_count = |node: usize| scene.nodes[node].mesh.map(|mesh| meshes[mesh].morph_target_count());
        if target_count(from) != target_count(to) {
            return;
        }
        remap::copy_drawing_bindings(scene, ObjectKind::Node, from, to);
        if let Some((from, to)) = scene.nodes[from].mesh.zip(scene.nodes[to].mesh) {
            remap::copy_drawing_bindings(scene, ObjectKind::Mesh, from, to);
        }
        for animation in &mut scene.animations {
            let driving = animation.channels.iter().filter(|channel| channel.target.morphed_node() == Some(from));
            for mut copy in driving.cloned().collect::<Vec<_>>() {
                copy.target.set_node(to);
                animation.channels.push(copy);
            }
        }
    }

    /// Rebinds a level's skin to the source's joints, and returns its index.
    fn import_skin(&mut self, level: &Asset, skin: usize, twins: &[Option<usize>]) -> Result<usize, Invalid> {
        let mut joints: Vec<Joint> = Vec::new();
        let mut seen = foldhash::HashSet::default();
        for joint in &level.scene().skins[skin].joints {
            let name = level.node_name(joint.node);
            let twin = twins[joint.node]
                .ok_or_else(|| invalid!("a level has the joint \"{name}\", which the source lacks"))?;
            ensure!(seen.insert(twin), "a level has two joints that are named \"{name}\"");
            let joint_from_mesh = holder_from_node(level, joint.node, self.source, twin) * joint.joint_from_mesh;
            joints.push(Joint { node: twin, joint_from_mesh });
        }
        let is_same_joint =
            |(a, b): (&Joint, &Joint)| a.node == b.node && a.joint_from_mesh.abs_diff_eq(b.joint_from_mesh, 1e-6);
        let is_same =
            |known: &Skin| known.joints.len() == joints.len() && known.joints.iter().zip(&joints).all(is_same_joint);
        let known = self.source.scene().skins.iter().position(is_same);
        Ok(known.unwrap_or_else(|| self.builder.add_skin(Skin { joints, ..Skin::default() })))
    }
}

/// A node that draws what a level's node does, with no transform and no skin. `meshes` gives the new mesh indices.
fn drawing(level: &Asset, node: usize, meshes: &HashMap<usize, usize>) -> Node {
    let original = &level.scene().nodes[node];
    let named = Node::named(level.node_name(node));
    match original.mesh.and_then(|mesh| meshes.get(&mesh)) {
        Some(&mesh) => Node {
            mesh: Some(mesh),
            morph_weights: original.morph_weights.clone(),
            instances: original.instances.clone(),
            ..named
        },
        None => named,
    }
}
