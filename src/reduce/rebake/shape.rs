//! A source with only its shape and its motion, so that no seam or material holds up its reduction.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::join::concatenated;
use lodscope_asset::{Asset, AssetBuilder, LocalPose, Placement, Primitive, Semantic, cuts, sampled_poses};
use lodscope_base::cancel::{Cancelled, Task, try_once};
use lodscope_base::error::{Invalid, ensure};
use lodscope_base::geometry::{Bvh, largest_scale};
use lodscope_measure::{Occluders, Visibility};

use super::class::Class;
use super::shell::shell;
use crate::health;
use crate::simplify::{Budget, Ladder, LadderSpan, Look, NodeOptions, Quality, Reduction, Simplifier, SimplifyOptions};
use crate::welded::{WeldedMesh, largest_placements};

/// Everything that a [`Shape`] depends on, besides its source.
#[derive(Debug, Clone, PartialEq)]
pub struct ShapeKey {
    /// Whether parts that never move are merged. Parts with their own settings are not.
    pub merges: bool,
    /// For a shell: the voxels across the bounding diameter.
    pub grid: Option<u32>,
    pub nodes: Vec<NodeOptions>,
    pub occluders: Occluders,
    /// Faces with these materials stay as the source has them, and nothing is baked onto them or from them.
    pub kept_materials: BTreeSet<usize>,
    /// UV sets 1 to `last_uv_set` are kept, so that the level can read the source's lightmap. 0 keeps none.
    pub last_uv_set: u32,
}

impl ShapeKey {
    /// A key that leaves every node as it is, and lets each hide what is behind it.
    pub fn plain() -> Self {
        Self {
            merges: false,
            grid: None,
            nodes: Vec::new(),
            occluders: Occluders::default(),
            kept_materials: BTreeSet::new(),
            last_uv_set: 0,
        }
    }

    pub(super) fn node(&self, node: usize) -> NodeOptions {
        self.nodes.get(node).copied().unwrap_or_default()
    }

    pub(super) fn is_removable(&self, node: usize) -> bool {
        matches!(&self.occluders, Occluders::Opaque { removable, .. } if removable.contains(&node))
    }

    pub(super) fn keeps(&self, material: Option<usize>) -> bool {
        material.is_some_and(|material| self.kept_materials.contains(&material))
    }
}

pub struct Shape {
    pub(super) key: ShapeKey,
    /// For each of the source's nodes, whether it was merged.
    pub(super) is_merged: Vec<bool>,
    /// The shape before any reduction.
    pub asset: Asset,
    pub(super) local_poses: Vec<LocalPose>,
    simplifier: Simplifier,
    /// The materials of the faces whose materials are kept.
    materials: MaterialSet,
    visibility: OnceLock<Visibility>,
    /// The latest ladder, with the options that it was made for.
    ladder: Mutex<Option<(SimplifyOptions, Arc<Ladder>)>>,
}

impl Shape {
    /// `materials` are the source's.
    pub fn new(source: &Asset, materials: &MaterialSet, radius: f64, key: ShapeKey) -> Result<Self, Invalid> {
        let may_merge = |node: usize| key.merges && key.node(node) == NodeOptions::default() && !key.is_removable(node);
        let mut is_merged = cuts::mergeable_nodes(source);
        for (node, is_merged) in is_merged.iter_mut().enumerate() {
            *is_merged &= may_merge(node);
        }
        if source.placements().iter().filter(|placement| is_merged[placement.node]).count() < 2 {
            is_merged.fill(false);
        }
        let mut asset = bare(source, &key)?;
        if is_merged.contains(&true) {
            asset = cuts::merge_nodes(&asset, &is_merged)?;
        }
        if let Some(grid) = key.grid {
            asset = shells(&with_skins_joined(&asset, may_merge)?, 2.0 * radius / f64::from(grid), &key)?;
        }
        let mut mesh = WeldedMesh::new(&asset);
        health::check_and_repair(&asset, Default::default(), &mut mesh);
        ensure!(mesh.faces.iter().any(|face| mesh.triangle(face).area() > 0.0), "it has no surface to bake onto");
        let local_poses = sampled_poses(&asset, radius);
        let simplifier = Simplifier::new(asset.clone(), mesh, [&local_poses[0], &local_poses[1]]).for_baking();
        let materials =
            if key.kept_materials.is_empty() { MaterialSet::default() } else { materials.shared_with(&asset) };
        Ok(Self {
            key,
            materials,
            is_merged,
            asset,
            local_poses: local_poses.concat(),
            simplifier,
            visibility: OnceLock::new(),
            ladder: Mutex::default(),
        })
    }

    fn look(&self, quality: Quality, task: &Task) -> Result<Look<'_>, Cancelled> {
        let find_visibility = || {
            let Self { asset, .. } = self;
            let poses = self.local_poses.iter().map(|local_pose| local_pose.pose(asset, asset));
            Visibility::new(asset, &Bvh::new(asset.rest_surface()), poses, &self.key.occluders, task)
        };
        let visibility = (quality == Quality::Final).then(|| try_once(&self.visibility, find_visibility));
        Ok(Look { materials: &self.materials, visibility: visibility.transpose()? })
    }

    pub fn reduce(
        &self,
        quality: Quality,
        budget: Budget,
        options: &SimplifyOptions,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        self.simplifier.reduce(quality, None, budget, options, self.look(quality, task)?, task)
    }

    /// The one descent that all the shape's Final levels share. `span` must be the same in every call.
    pub fn ladder(&self, span: LadderSpan, options: &SimplifyOptions, task: &Task) -> Result<Arc<Ladder>, Cancelled> {
        let look = self.look(Quality::Final, task)?;
        let latest = || self.ladder.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest().clone().filter(|known| known.0 == *options).map(|known| known.1);
        let ladder = known.map_or_else(|| self.simplifier.ladder(span, options, look, task).map(Arc::new), Ok)?;
        *latest() = Some((options.clone(), ladder.clone()));
        Ok(ladder)
    }

    /// Reduces at Final quality, starting from a rung of [`Self::ladder`].
    pub fn reduce_from(
        &self,
        ladder: &Ladder,
        budget: Budget,
        options: &SimplifyOptions,
        task: &Task,
    ) -> Result<Reduction, Cancelled> {
        let start = ladder.start_for(budget, 0.0).cloned();
        self.simplifier.reduce(Quality::Final, start, budget, options, self.look(Quality::Final, task)?, task)
    }
}

/// Moves all meshes on one skin, which share a space, into the first of them. Meshes with morph targets stay apart.
fn with_skins_joined(bare: &Asset, may_merge: impl Fn(usize) -> bool) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(bare);
    let mut firsts = foldhash::HashMap::default();
    for (Placement { node, mesh, .. }, copies) in largest_placements(bare) {
        let is_free = copies == 1 && may_merge(node) && bare.meshes()[mesh].morph_target_count() == 0;
        let scene_node = &bare.scene().nodes[node];
        if let Some(skin) = scene_node.skin.filter(|_| is_free && scene_node.visible.is_none()) {
            let primitives = std::mem::take(&mut builder.meshes[mesh].primitives);
            builder.meshes[*firsts.entry(skin).or_insert(mesh)].primitives.extend(primitives);
        }
    }
    builder.finish()
}

/// Gives each drawn mesh one primitive for each [`Class`], with only positions, skin weights, position morphs and
/// lightmap UVs.
fn bare(source: &Asset, key: &ShapeKey) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(source);
    let materials = Class::ALL.map(|class| builder.add_material(class.material()));
    let class_of = |primitive: &Primitive| {
        primitive.material().map_or(Class::ALL[0], |material| Class::of(&source.resolved_materials()[material]))
    };
    for (placement, _) in largest_placements(source) {
        let mesh = &source.meshes()[placement.mesh];
        let (surfaces, mut primitives): (Vec<_>, Vec<_>) = mesh
            .primitives
            .iter()
            .cloned()
            .partition(|primitive| !primitive.faces().is_empty() && !key.keeps(primitive.material()));
        for (class, material) in Class::ALL.into_iter().zip(materials) {
            let of_class = surfaces.iter().filter(|primitive| class_of(primitive) == class);
            let class_primitives = of_class
                .map(|primitive| stripped(primitive, mesh.morph_target_count(), key.last_uv_set))
                .collect::<Result<Vec<_>, _>>()?;
            if !class_primitives.is_empty() {
                primitives.push(concatenated(&class_primitives, Some(material))?.compacted());
            }
        }
        builder.meshes[placement.mesh].primitives = primitives;
    }
    builder.finish()
}

fn stripped(primitive: &Primitive, morph_targets: usize, last_uv_set: u32) -> Result<Primitive, Invalid> {
    let bare = primitive.clone().without(|semantic| match *semantic {
        Semantic::Joints(_) | Semantic::Weights(_) => false,
        Semantic::Uv(set) => !(1..=last_uv_set).contains(&set),
        _ => true,
    });
    // A morph target that moved only normals must stay, so that the number of targets does not change.
    bare.with_morph_targets(morph_targets)
}

/// Wraps each mesh by itself, in its own space, so that parts that move apart are not fused.
fn shells(bare: &Asset, voxel: f64, key: &ShapeKey) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(bare);
    let shell_material = bare.scene().materials.len() - Class::ALL.len();
    for (placement, _) in largest_placements(bare).filter(|(placement, _)| !key.node(placement.node).is_excluded) {
        let is_wrapped =
            |primitive: &Primitive| Class::in_shape(bare, primitive).is_some_and(|class| !class.is_refractive());
        let (wrapped, mut primitives): (Vec<_>, Vec<_>) =
            bare.meshes()[placement.mesh].primitives.iter().cloned().partition(is_wrapped);
        let axes = bare.largest_pose().asset_from_mesh(bare.scene(), &placement).matrix3;
        let scale = largest_scale(axes);
        if !wrapped.is_empty()
            && let Some(shell) = shell(&concatenated(&wrapped, Some(shell_material))?, (voxel / scale) as f32)?
        {
            primitives.push(shell);
            builder.meshes[placement.mesh].primitives = primitives;
        }
    }
    builder.finish()
}
