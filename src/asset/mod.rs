//! An asset: meshes with all their vertex streams, placed by nodes. Valid by construction.

mod animation;
mod array;
mod hierarchy;
pub mod limits;
mod material;
mod names;
mod pose;
mod primitive;
mod scene;

use std::sync::Arc;

pub use animation::Stance;
pub use array::{Array, Component, Encoding};
use hierarchy::{below, check_references, labels, parents_first, placements};
use limits::MAX_COORDINATE;
pub use limits::{MAX_LEVELS, MAX_TRIANGLES};
pub use material::{Alpha, Image, Material, SampledImage, TextureMap, Wrap, linear_from_srgb, srgb_from_linear};
pub use names::split_lod_suffix;
pub use pose::{Pose, Posed};
pub use primitive::{Primitive, Semantic, Stream, Topology};
pub use scene::{Animation, Carried, Channel, Joint, MtlStatement, Node, Property, Scene, Skin, Transform};

use crate::error::{Invalid, ensure};
use crate::geometry::{Aabb, Sphere, Surface};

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
    meshes: Arc<[Mesh]>,
    layout: Arc<Layout>,
}

#[derive(Debug)]
struct Layout {
    scene: Scene,
    /// Every node with its parent, parents first.
    order: Vec<(usize, Option<usize>)>,
    placements: Vec<Placement>,
    /// Of collision shapes and their like, which are neither drawn, measured nor simplified.
    helper_placements: Vec<Placement>,
    is_helper: Vec<bool>,
    labels: Vec<String>,
    rest: Pose,
}

impl Asset {
    pub fn new(scene: Scene, meshes: Vec<Mesh>) -> Result<Self, Invalid> {
        check_references(&scene, &meshes)?;
        let order = parents_first(&scene.nodes)?;
        limits::check(&scene, &meshes, &order)?;
        let all = placements(&scene, &order);
        let named: Vec<_> =
            (0..scene.nodes.len()).filter(|&node| names::is_helper_name(&scene.nodes[node].name)).collect();
        let mut is_helper = below(&order, &named);
        // A file of nothing but collision shapes is there for their sake.
        if all.iter().all(|placement| is_helper[placement.node]) {
            is_helper.fill(false);
        }
        let (helper_placements, placements) = all.into_iter().partition(|placement| is_helper[placement.node]);
        let (rest, labels) = (Stance::of_nodes(&scene.nodes).pose_in(&order), labels(&scene.nodes));
        let layout = Layout { scene, order, placements, helper_placements, is_helper, labels, rest };
        let asset = Self { meshes: meshes.into(), layout: Arc::new(layout) };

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
        Self { meshes: meshes.into(), layout: self.layout.clone() }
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

    pub fn helper_placements(&self) -> &[Placement] {
        &self.layout.helper_placements
    }

    pub fn is_helper(&self, node: usize) -> bool {
        self.layout.is_helper[node]
    }

    /// A node's name, numbered if an earlier node has the same. Settings refer to nodes by it.
    pub fn label(&self, node: usize) -> &str {
        &self.layout.labels[node]
    }

    /// For each node, whether it is one of `tops` or lies below one.
    pub fn below(&self, tops: &[usize]) -> Vec<bool> {
        below(self.hierarchy(), tops)
    }

    fn primitives_at<'a>(
        &'a self,
        placements: &'a [Placement],
    ) -> impl Iterator<Item = (&'a Placement, &'a Primitive)> {
        let primitives = |placement: &Placement| self.meshes[placement.mesh].primitives.iter();
        let all =
            placements.iter().flat_map(move |placement| primitives(placement).map(move |found| (placement, found)));
        all.filter(|(_, primitive)| !primitive.indices().is_empty())
    }

    /// Every primitive that is drawn, at each of its placements.
    pub fn placed_primitives(&self) -> impl Iterator<Item = (&Placement, &Primitive)> {
        self.primitives_at(self.placements())
    }

    pub fn posed<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = Posed<'a>> {
        self.placed_primitives().map(|(placement, primitive)| Posed::new(self, placement, primitive, pose))
    }

    pub fn posed_with_helpers<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = Posed<'a>> {
        let helpers = self.primitives_at(self.helper_placements());
        self.posed(pose).chain(helpers.map(|(placement, primitive)| Posed::new(self, placement, primitive, pose)))
    }

    /// Of the triangles in the rest pose, or of the points and lines if there are none.
    pub fn bounds(&self) -> (Aabb, Sphere) {
        let has_triangles = self.counts().triangles > 0;
        let used = |posed: Posed| {
            // A stray vertex that nothing uses has no say.
            let mut unseen: Vec<_> = posed.positions().into_iter().map(Some).collect();
            Vec::from_iter(posed.primitive.indices().iter().filter_map(|&vertex| unseen[vertex as usize].take()))
        };
        // Twice over, and not gathered, since instances can make them very many.
        let points = || {
            self.posed(self.rest_pose())
                .filter(|posed| !has_triangles || !posed.primitive.faces().is_empty())
                .flat_map(used)
        };
        let aabb = Aabb::around(points());
        (aabb, Sphere::around(aabb, points()))
    }

    /// Instances are expanded, except that those of one node share its draw calls.
    pub fn counts(&self) -> Counts {
        self.placed_primitives().fold(Counts::default(), |sum, (placement, primitive)| Counts {
            triangles: sum.triangles + primitive.faces().len(),
            vertices: sum.vertices + primitive.vertex_count(),
            draw_calls: sum.draw_calls + usize::from(placement.instance.unwrap_or(0) == 0),
        })
    }

    /// Of the vertices and indices that are drawn. Instances share theirs.
    pub fn geometry_bytes(&self) -> usize {
        let placed: foldhash::HashSet<_> = self.placements().iter().map(|placement| placement.mesh).collect();
        placed.into_iter().flat_map(|mesh| &self.meshes[mesh].primitives).map(Primitive::bytes).sum()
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

    /// Of the rest pose. One primitive at a time, since instances can make the whole surface very large.
    pub fn area(&self) -> f64 {
        let own = |posed: Posed| Surface { points: posed.positions(), faces: posed.faces().collect() }.area();
        self.posed(self.rest_pose()).map(own).sum()
    }
}
