//! An asset: meshes with all their vertex streams, placed by nodes. Valid by construction.

mod array;
mod material;
mod pose;
mod primitive;
mod scene;

use std::sync::Arc;

pub use array::{Array, Component, Encoding};
pub use material::{Alpha, Image, Material, SampledImage, TextureMap, Wrap, linear_from_srgb, srgb_from_linear};
pub use pose::{Pose, Posed};
pub use primitive::{Primitive, Semantic, Stream, Topology};
pub use scene::{Animation, Carried, Channel, Joint, MtlStatement, Node, Property, Scene, Skin, Transform};

use crate::error::{Invalid, ensure};
use crate::geometry::Surface;
use crate::human;

/// Counted with instances expanded, which is how they are measured and drawn.
pub const MAX_TRIANGLES: usize = 50_000_000;
/// Squares of squares of lengths must fit a 64-bit float, and lengths a 32-bit one.
const MAX_COORDINATE: f64 = 1e18;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mesh {
    /// A level keeps a primitive that has lost all its triangles, so that places in this list never shift.
    pub primitives: Vec<Primitive>,
}

/// One drawn copy of a mesh.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub node: usize,
    pub mesh: usize,
    /// An index into the node's `instances`.
    pub instance: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub triangles: usize,
    pub vertices: usize,
    pub draw_calls: usize,
}

/// A source or one of its levels. Levels differ from their source in their meshes only.
#[derive(Debug, Clone)]
pub struct Asset {
    meshes: Vec<Mesh>,
    layout: Arc<Layout>,
}

#[derive(Debug)]
struct Layout {
    scene: Scene,
    /// Every node with its parent, parents first.
    order: Vec<(usize, Option<usize>)>,
    placements: Vec<Placement>,
    rest: Pose,
}

impl Asset {
    pub fn new(scene: Scene, meshes: Vec<Mesh>) -> Result<Self, Invalid> {
        check_references(&scene, &meshes)?;
        let order = parents_first(&scene.nodes)?;
        let placements = placements(&scene, &order);
        let locals: Vec<_> = scene.nodes.iter().map(|node| node.rest).collect();
        let rest = Pose::new(&order, &locals, scene.nodes.iter().map(|node| node.morph_weights.clone()).collect());
        let asset = Self { meshes, layout: Arc::new(Layout { scene, order, placements, rest }) };

        let Counts { triangles, vertices, .. } = asset.counts();
        ensure!(
            triangles <= MAX_TRIANGLES && vertices <= 3 * MAX_TRIANGLES,
            "it draws {} triangles and {} vertices, and the limit is {} triangles with three vertices each",
            human::count(triangles),
            human::count(vertices),
            human::count(MAX_TRIANGLES)
        );
        for posed in asset.posed(asset.rest_pose()) {
            let in_range =
                posed.positions().iter().all(|point| point.is_finite() && point.abs().max_element() < MAX_COORDINATE);
            let name = &asset.scene().nodes[posed.placement.node].name;
            ensure!(in_range, "node \"{name}\" has coordinates beyond {MAX_COORDINATE:e}");
        }
        Ok(asset)
    }

    /// The same scene with other geometry, each primitive made from the one it replaces.
    pub fn with_meshes(&self, meshes: Vec<Mesh>) -> Self {
        let shape = |meshes: &[Mesh]| meshes.iter().map(|mesh| mesh.primitives.len()).collect::<Vec<_>>();
        assert_eq!(shape(&meshes), shape(&self.meshes));
        Self { meshes, layout: self.layout.clone() }
    }

    pub fn meshes(&self) -> &[Mesh] {
        &self.meshes
    }

    pub fn scene(&self) -> &Scene {
        &self.layout.scene
    }

    /// Every node with its parent, parents first.
    pub fn hierarchy(&self) -> &[(usize, Option<usize>)] {
        &self.layout.order
    }

    pub fn placements(&self) -> &[Placement] {
        &self.layout.placements
    }

    pub fn rest_pose(&self) -> &Pose {
        &self.layout.rest
    }

    fn placed_primitives(&self) -> impl Iterator<Item = (&Placement, &Primitive)> {
        let primitives = |placement: &Placement| self.meshes[placement.mesh].primitives.iter();
        let all = self
            .placements()
            .iter()
            .flat_map(move |placement| primitives(placement).map(move |found| (placement, found)));
        all.filter(|(_, primitive)| !primitive.indices().is_empty())
    }

    /// Everything that is drawn.
    pub fn posed<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = Posed<'a>> {
        self.placed_primitives().map(|(placement, primitive)| Posed::new(self, placement, primitive, pose))
    }

    /// Instances are expanded, except that those of one node share its draw calls.
    pub fn counts(&self) -> Counts {
        self.placed_primitives().fold(Counts::default(), |sum, (placement, primitive)| Counts {
            triangles: sum.triangles + primitive.faces().len(),
            vertices: sum.vertices + primitive.vertex_count(),
            draw_calls: sum.draw_calls + usize::from(placement.instance.unwrap_or(0) == 0),
        })
    }

    /// The drawn triangles in asset space.
    pub fn surface(&self, pose: &Pose) -> Surface {
        let mut surface = Surface::default();
        for posed in self.posed(pose).filter(|posed| !posed.primitive.faces().is_empty()) {
            let first = surface.points.len() as u32;
            surface.faces.extend(posed.faces().map(|face| face.map(|vertex| first + vertex)));
            surface.points.extend(posed.positions());
        }
        surface
    }

    pub fn rest_surface(&self) -> Surface {
        self.surface(self.rest_pose())
    }
}

fn check_references(scene: &Scene, meshes: &[Mesh]) -> Result<(), Invalid> {
    fn check(kind: &str, indices: impl IntoIterator<Item = usize>, count: usize) -> Result<(), Invalid> {
        match indices.into_iter().find(|&index| index >= count) {
            Some(index) => Err(Invalid(format!("{kind} {index} is out of range: there are {count}"))),
            None => Ok(()),
        }
    }
    let nodes = &scene.nodes;
    let children = nodes.iter().flat_map(|node| &node.children);
    let joints = scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node);
    let animated = scene.animations.iter().flat_map(|animation| &animation.channels).map(|channel| channel.node);
    check("node", children.chain(&scene.roots).copied().chain(joints).chain(animated), nodes.len())?;
    check("mesh", nodes.iter().filter_map(|node| node.mesh), meshes.len())?;
    check("skin", nodes.iter().filter_map(|node| node.skin), scene.skins.len())?;
    let primitives = meshes.iter().flat_map(|mesh| &mesh.primitives);
    check("material", primitives.filter_map(Primitive::material), scene.materials.len())?;
    check("image", scene.materials.iter().flat_map(Material::maps).map(|map| map.sampled.image), scene.images.len())?;
    for (mesh, skin) in nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        for (joints, weights) in meshes[mesh].primitives.iter().flat_map(Primitive::influences) {
            let used = joints.values.iter().zip(&weights.values).filter(|(_, weight)| **weight != 0.0);
            check("joint", used.map(|(&joint, _)| joint as usize), scene.skins[skin].joints.len())?;
        }
    }
    Ok(())
}

/// Depth first, with a stack of its own: a hierarchy can be deeper than the call stack.
fn parents_first(nodes: &[Node]) -> Result<Vec<(usize, Option<usize>)>, Invalid> {
    let mut has_parent = vec![false; nodes.len()];
    for &child in nodes.iter().flat_map(|node| &node.children) {
        ensure!(!has_parent[child], "node {child} has more than one parent");
        has_parent[child] = true;
    }
    let mut stack: Vec<_> = (0..nodes.len()).rev().filter(|&node| !has_parent[node]).map(|node| (node, None)).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some((node, parent)) = stack.pop() {
        order.push((node, parent));
        stack.extend(nodes[node].children.iter().rev().map(|&child| (child, Some(node))));
    }
    ensure!(order.len() == nodes.len(), "its nodes form a cycle: one is its own ancestor");
    Ok(order)
}

fn placements(scene: &Scene, order: &[(usize, Option<usize>)]) -> Vec<Placement> {
    let mut shown = vec![false; scene.nodes.len()];
    scene.roots.iter().for_each(|&root| shown[root] = true);
    let mut placements = Vec::new();
    for &(node, parent) in order {
        shown[node] |= parent.is_some_and(|parent| shown[parent]);
        if let Some(mesh) = scene.nodes[node].mesh.filter(|_| shown[node]) {
            match scene.nodes[node].instances.len() {
                0 => placements.push(Placement { node, mesh, instance: None }),
                count => placements.extend((0..count).map(|index| Placement { node, mesh, instance: Some(index) })),
            }
        }
    }
    placements
}
