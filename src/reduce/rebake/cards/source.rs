//! A plant or a truss, made ready to go on cards.

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, AssetBuilder, Posed, Primitive, cuts};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::geometry::Sphere;

use super::sorting::{CloudSubject, Sorting};
use crate::rebake::shape::ShapeKey;
use crate::simplify::NodeOptions;

/// The data that all card clouds of one source share.
pub struct CloudSource {
    /// The source without its dropped parts, and with all that never moves in one node.
    pub(super) asset: Asset,
    /// The index of the merged node's mesh.
    pub(super) mesh: usize,
    /// The centre of the bounds, in the merged mesh's space.
    pub(super) center_in_mesh: DVec3,
    /// The merged mesh about the centre of the bounds, with a batch for each primitive.
    pub(super) draw_mesh: DrawMesh,
    pub(super) materials: MaterialSet,
    pub(super) bounds: Sphere,
    pub(super) sorting: Sorting,
    pub(super) key: ShapeKey,
    /// The radius of one crown, as a share of the bounding radius.
    pub(super) crown_share: f32,
}

impl CloudSource {
    pub fn new(
        source: &Asset,
        materials: &MaterialSet,
        bounds: Sphere,
        key: ShapeKey,
        subject: CloudSubject,
    ) -> Result<Self, Invalid> {
        let nodes = 0..source.scene().nodes.len();
        let shown = cuts::drop_parts(source, &Vec::from_iter(nodes.map(|node| key.node(node).is_dropped)))?;
        let mut is_merged = cuts::mergeable_nodes(&shown);
        for (node, is_merged) in is_merged.iter_mut().enumerate() {
            *is_merged &= NodeOptions { weight: 1.0, ..key.node(node) } == NodeOptions::default();
        }
        let has_faces = shown
            .placed_primitives()
            .any(|(placement, primitive)| is_merged[placement.node] && !primitive.faces().is_empty());
        ensure!(has_faces, "all of it moves or is kept apart, and cards stand still");
        let asset = cuts::merge_nodes(&shown, &is_merged)?;
        let placement = asset.placements().iter().find(|placement| placement.node == is_merged.len());
        let placement = placement.ok_or_else(|| invalid!("it has no surface to bake onto"))?;
        let pose = asset.rest_pose();
        let primitives = asset.meshes()[placement.mesh].primitives.iter();
        let draw_mesh = DrawMesh::of_posed(
            primitives.map(|primitive| Posed::new(asset.scene(), placement, primitive, pose)),
            bounds.center,
        );
        let materials = materials.without_clay();
        let mut sorting = Sorting::new(&draw_mesh, &materials, bounds.radius, subject);
        for (batch, thicknesses) in draw_mesh.batches.iter().zip(&mut sorting.thicknesses) {
            if key.keeps(batch.material) {
                thicknesses.fill(f32::INFINITY);
            }
        }
        Ok(Self {
            mesh: placement.mesh,
            center_in_mesh: pose.asset_from_mesh(asset.scene(), placement).inverse().transform_point3(bounds.center),
            sorting,
            crown_share: if let CloudSubject::Grove { crown_radius } = subject {
                (crown_radius / bounds.radius) as f32
            } else {
                1.0
            },
            key: ShapeKey { merges: false, ..key },
            asset,
            draw_mesh,
            materials,
            bounds,
        })
    }

    /// The asset with only some of the merged mesh's faces, and all its points and lines.
    pub(super) fn part(&self, is_kept: impl Fn(usize, usize) -> bool) -> Result<Asset, Invalid> {
        let mut builder = AssetBuilder::from(&self.asset);
        let primitives = &mut builder.meshes[self.mesh].primitives;
        for (batch, primitive) in primitives.iter_mut().enumerate() {
            *primitive = primitive.with_faces(|face| is_kept(batch, face));
        }
        primitives.retain(|primitive: &Primitive| !primitive.indices().is_empty());
        builder.finish()
    }
}
