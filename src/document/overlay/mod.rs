//! What is drawn on a level to explain it: its marked edges, its errors, and its protected and hidden places.

mod edges;
mod heat;
mod hidden;

pub use edges::{EdgeKind, MarkedEdges};
use glam::{DVec3, Vec4};
pub use heat::heat_map;
pub(crate) use hidden::HiddenFaces;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh};
use lodscope_asset::{Asset, Pose, Posed, Topology};
use lodscope_reduce::simplify::Mask;

/// Every placed primitive in a pose, with its mesh index and primitive index.
fn placed<'a>(asset: &'a Asset, pose: &'a Pose) -> impl Iterator<Item = ((usize, usize), Posed<'a>)> {
    asset.placements().iter().flat_map(move |placement| {
        let primitives = asset.meshes()[placement.mesh].primitives.iter().enumerate();
        primitives.map(move |(index, primitive)| {
            ((placement.mesh, index), Posed::new(asset.scene(), placement, primitive, pose))
        })
    })
}

/// The faces that a mask touches, with its strength as their vertices' alpha.
pub(crate) fn protected(asset: &Asset, pose: &Pose, origin: DVec3, mask: &Mask) -> DrawMesh {
    let values = mask.on(asset);
    let mut batch = DrawBatch::new(None, Topology::Triangles);
    for (posed, values) in placed(asset, pose).filter_map(|(key, posed)| Some((posed, values.get(&key)?))) {
        let first = batch.positions.len() as u32;
        let touched = posed.faces().filter(|face| face.iter().any(|&vertex| values[vertex as usize] > 0.0));
        batch.indices.extend(touched.flatten().map(|vertex| first + vertex));
        batch.positions.extend(posed.positions().iter().map(|point| (point - origin).as_vec3()));
        batch.colors.extend(values.iter().map(|&value| Vec4::ONE.with_w(value)));
    }
    DrawMesh::of(batch)
}

/// The triangles as a two-sided mesh.
pub(crate) fn both_sides(triangles: &[lodscope_base::geometry::Triangle], origin: DVec3) -> DrawMesh {
    let mut batch = DrawBatch::new(None, Topology::Triangles);
    batch.positions.extend(triangles.iter().flat_map(|triangle| triangle.0).map(|point| (point - origin).as_vec3()));
    let corners = 0..batch.positions.len() as u32;
    batch.indices.extend(corners.clone().chain(corners.rev()));
    DrawMesh::of(batch)
}

/// A see-through copy of a mesh, with the opacity in its vertex alpha.
pub(crate) fn ghost(draw_mesh: &DrawMesh) -> DrawMesh {
    let surface = draw_mesh.surface();
    let mut batch = DrawBatch::new(None, Topology::Triangles);
    batch.positions.extend(surface.points.iter().map(|point| point.as_vec3()));
    batch.colors = vec![Vec4::ONE.with_w(hidden::GHOST_OPACITY); surface.points.len()];
    batch.indices = surface.faces.into_flattened();
    DrawMesh::of(batch)
}

pub(crate) fn dots(points: &[DVec3], origin: DVec3) -> DrawMesh {
    let mut batch = DrawBatch::new(None, Topology::Points);
    batch.positions.extend(points.iter().map(|point| (point - origin).as_vec3()));
    batch.indices.extend(0..points.len() as u32);
    DrawMesh::of(batch)
}

/// An unobstructed direction from which to view a surface point, near both its normal and `preferred`.
pub fn clear_view(bvh: &lodscope_base::geometry::Bvh, point: DVec3, preferred: DVec3) -> DVec3 {
    use rayon::prelude::*;
    let nearest = bvh.nearest(point, 0);
    let reach = bvh.aabb().diagonal();
    let normal = bvh.triangle(nearest.face).normal();
    let margin = nearest.distance * 1.5 + reach * 0.002;
    let score = |direction: &DVec3| {
        let hidden_by = bvh
            .hit(point + direction * reach * 2.0, -direction)
            .map_or(0.0, |hit| ((hit - point).dot(*direction) - margin).max(0.0));
        let is_clear = if hidden_by == 0.0 { 3.0 } else { -4.0 * hidden_by / reach };
        is_clear + direction.dot(normal).min(0.8) + 0.5 * direction.dot(preferred)
    };
    let directions: Vec<_> = lodscope_measure::raster::directions(96).chain([preferred]).collect();
    directions
        .into_iter()
        .map(|direction| (score(&direction), direction))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(preferred, |best| best.1)
}
