//! An asset: a checked scene with its meshes, and what is derived from them once.

use std::collections::BTreeSet;
use std::sync::Arc;

use lodscope_base::error::{Invalid, ensure};
use lodscope_base::geometry::{Aabb, Sphere, Surface};

use super::hierarchy::{labels, material_names, node_names, parents_first, placements, subtree_mask};
use super::largest::largest_locals;
use super::limits::MAX_COORDINATE;
use super::roles::roles;
use super::{Mesh, Placement, Pose, Posed, Primitive, ResolvedMaterial, Role, Scene, Transform, limits};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub triangles: usize,
    pub vertices: usize,
    pub draw_calls: usize,
}

/// A source or one of its levels. It is valid by construction, and cheap to clone.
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
    /// Collision shapes and the like, which are not drawn, measured or simplified.
    helper_placements: Vec<Placement>,
    hidden_placements: Vec<Placement>,
    roles: Vec<Role>,
    names: Vec<String>,
    labels: Vec<String>,
    material_labels: Vec<String>,
    materials: Vec<ResolvedMaterial>,
    rest: Pose,
    /// None if no clip makes a part notably larger than it is at rest.
    largest: Option<(Vec<Transform>, Pose)>,
}

impl Asset {
    /// Every reference must be in range, as [`AssetBuilder::finish`](super::AssetBuilder::finish) ensures.
    pub(super) fn new(scene: Scene, meshes: Vec<Mesh>) -> Result<Self, Invalid> {
        let order = parents_first(&scene.nodes)?;
        limits::check(&scene, &meshes, &order)?;
        let all = placements(&scene, &order);
        let names = node_names(&scene.nodes, &meshes);
        let roles = roles(&scene, &order, &names, &all);
        let [placements, helper_placements, hidden_placements] = [Role::Drawn, Role::Helper, Role::Hidden]
            .map(|role| all.iter().copied().filter(|placement| roles[placement.node] == role).collect());
        let locals: Vec<_> = scene.nodes.iter().map(|node| node.rest).collect();
        let pose = |locals: &[Transform]| {
            let morph_weights = scene.nodes.iter().map(|node| node.rest_morph_weights(&meshes).to_vec()).collect();
            Pose::new(&order, locals, morph_weights)
        };
        let layout = Layout {
            rest: pose(&locals),
            largest: largest_locals(&scene, &order).map(|locals| (locals.clone(), pose(&locals))),
            materials: (0..scene.materials.len()).map(|index| ResolvedMaterial::new(&scene, index)).collect(),
            labels: labels(&names),
            material_labels: labels(&material_names(&scene)),
            names,
            scene,
            order,
            placements,
            helper_placements,
            hidden_placements,
            roles,
        };
        let asset = Self { meshes: meshes.into(), layout: Arc::new(layout) };

        for posed in asset.posed(asset.rest_pose()) {
            let in_range =
                posed.positions().iter().all(|point| point.is_finite() && point.abs().max_element() < MAX_COORDINATE);
            let name = asset.node_name(posed.placement.node);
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

    /// The rest pose, but with each part that a clip enlarges at its largest.
    pub fn largest_pose(&self) -> &Pose {
        self.layout.largest.as_ref().map_or(self.rest_pose(), |(_, pose)| pose)
    }

    /// The nodes' local transforms in [`Self::largest_pose`]. None if that is the rest pose.
    pub fn largest_locals(&self) -> Option<&[Transform]> {
        self.layout.largest.as_ref().map(|(locals, _)| locals.as_slice())
    }

    pub fn helper_placements(&self) -> &[Placement] {
        &self.layout.helper_placements
    }

    pub fn hidden_placements(&self) -> &[Placement] {
        &self.layout.hidden_placements
    }

    pub fn role(&self, node: usize) -> Role {
        self.layout.roles[node]
    }

    pub fn is_helper(&self, node: usize) -> bool {
        self.role(node) == Role::Helper
    }

    /// For each node, whether it or a descendant draws a mesh.
    pub fn drawing_nodes(&self) -> Vec<bool> {
        let mut draws = vec![false; self.scene().nodes.len()];
        for placement in self.placements() {
            draws[placement.node] = true;
        }
        for &(node, parent) in self.hierarchy().iter().rev() {
            if let Some(parent) = parent {
                draws[parent] |= draws[node];
            }
        }
        draws
    }

    /// One for each of the scene's materials.
    pub fn resolved_materials(&self) -> &[ResolvedMaterial] {
        &self.layout.materials
    }

    /// A node's own name, or else its mesh's, or else its index.
    pub fn node_name(&self, node: usize) -> &str {
        &self.layout.names[node]
    }

    /// Whether the asset has a skin or an animation.
    pub fn can_move(&self) -> bool {
        !self.scene().animations.is_empty() || self.scene().nodes.iter().any(|node| node.skin.is_some())
    }

    /// The nodes of the joints that have weight in what is drawn.
    pub fn bones(&self) -> BTreeSet<usize> {
        let mut has_weight = vec![false; self.scene().nodes.len()];
        for (placement, primitive) in self.placed_primitives() {
            let Some(skin) = self.scene().nodes[placement.node].skin else { continue };
            for (joints, weights) in primitive.influences() {
                for (&joint, _) in joints.values.iter().zip(&weights.values).filter(|(_, weight)| **weight > 0.0) {
                    has_weight[self.scene().skins[skin].joints[joint as usize].node] = true;
                }
            }
        }
        (0..has_weight.len()).filter(|&node| has_weight[node]).collect()
    }

    pub fn morph_target_count(&self) -> usize {
        self.placements().iter().map(|placement| self.meshes[placement.mesh].morph_target_count()).max().unwrap_or(0)
    }

    /// A morph target's name in the file, or else one made from its number.
    pub fn morph_target_name(&self, target: usize) -> String {
        let name = self.meshes.iter().find_map(|mesh| mesh.morph_target_names.get(target));
        name.cloned().unwrap_or_else(|| format!("Morph target {}", target + 1))
    }

    /// A node's name, numbered if an earlier node has the same. Settings refer to nodes by it.
    pub fn label(&self, node: usize) -> &str {
        &self.layout.labels[node]
    }

    /// A material's name, numbered if an earlier material has the same.
    pub fn material_label(&self, material: usize) -> &str {
        &self.layout.material_labels[material]
    }

    /// For each node, whether it is one of `tops` or lies below one.
    pub fn subtree_mask(&self, tops: &[usize]) -> Vec<bool> {
        subtree_mask(self.hierarchy(), tops)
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
        self.placed_primitives().map(|(placement, primitive)| Posed::new(self.scene(), placement, primitive, pose))
    }

    pub fn posed_with_helpers<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = Posed<'a>> {
        let helpers = self.primitives_at(self.helper_placements());
        self.posed(pose)
            .chain(helpers.map(|(placement, primitive)| Posed::new(self.scene(), placement, primitive, pose)))
    }

    /// The bounds of the triangles in the rest and largest poses, or of the points and lines if there are no triangles.
    pub fn bounds(&self) -> (Aabb, Sphere) {
        let has_triangles = self.counts().triangles > 0;
        let used = |posed: Posed| {
            // A vertex that nothing uses does not count.
            let mut unseen: Vec<_> = posed.positions().into_iter().map(Some).collect();
            Vec::from_iter(posed.primitive.indices().iter().filter_map(|&vertex| unseen[vertex as usize].take()))
        };
        // The points are iterated twice and never collected, since instances can make them very many.
        let points = || {
            let grown = self.layout.largest.iter().flat_map(|(_, pose)| self.posed(pose));
            self.posed(self.rest_pose())
                .chain(grown)
                .filter(|posed| !has_triangles || !posed.primitive.faces().is_empty())
                .flat_map(used)
        };
        let aabb = Aabb::around(points());
        (aabb, Sphere::around(aabb, points()))
    }

    /// Instances count in full for triangles and vertices, but those of one node share its draw calls.
    pub fn counts(&self) -> Counts {
        self.placed_primitives().fold(Counts::default(), |sum, (placement, primitive)| Counts {
            triangles: sum.triangles + primitive.faces().len(),
            vertices: sum.vertices + primitive.vertex_count(),
            draw_calls: sum.draw_calls + usize::from(placement.is_first_instance()),
        })
    }

    /// The size of the vertices and indices that are drawn. An instanced mesh counts once.
    pub fn geometry_bytes(&self) -> usize {
        let placed: foldhash::HashSet<_> = self.placements().iter().map(|placement| placement.mesh).collect();
        placed.into_iter().flat_map(|mesh| &self.meshes[mesh].primitives).map(Primitive::bytes).sum()
    }

    /// The encoded bytes of each image that `other` does not have too.
    pub fn images_not_in(&self, other: Option<&Self>) -> impl Iterator<Item = &[u8]> {
        let shared = other.map_or(&[][..], |other| &other.scene().images);
        let unshared = self.scene().images.iter().filter(|image| shared.iter().all(|known| known.key() != image.key()));
        unshared.filter_map(|image| Some(&**image.bytes()?))
    }

    /// The GPU memory of the images that `other` does not have too.
    pub fn texture_bytes(&self, other: Option<&Self>) -> usize {
        self.images_not_in(other).map(super::images::gpu_bytes).sum()
    }

    /// The longest side of any of its images.
    pub fn largest_texture_px(&self) -> u32 {
        self.images_not_in(None).filter_map(super::images::size_px).flatten().max().unwrap_or(0)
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

    /// The surface area at rest. Summed one primitive at a time, since instances can make the whole surface very large.
    pub fn area(&self) -> f64 {
        let area = |posed: Posed| Surface { points: posed.positions(), faces: posed.faces().collect() }.area();
        self.posed(self.rest_pose()).map(area).sum()
    }
}
