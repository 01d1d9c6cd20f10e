//! One call of meshopt's simplifier.

use glam::Vec3;
use lodscope_base::geometry::Aabb;
use meshopt::{SimplifyOptions as MeshoptFlags, SimplifyVertex, VertexDataAdapter};
use rayon::prelude::*;

use super::indexed_lod::IndexedLod;
use crate::simplify::attributes::AttributeKind;
use crate::simplify::{PreparedMesh, SimplifyOptions};

/// Without `Sparse`, unused wedges would still count as sides of their positions. `PreserveFolds` keeps the borders of
/// two-sided sheets, which have no open edge to hold them.
const OPTIONS: MeshoptFlags = MeshoptFlags::Sparse
    .union(MeshoptFlags::ErrorAbsolute)
    .union(MeshoptFlags::Permissive)
    .union(MeshoptFlags::PreserveFolds);

pub(crate) struct PassResult {
    pub faces: Vec<[u32; 3]>,
    /// meshopt's error estimate. It orders collapses well, but is not a bound, and is never shown or saved.
    pub estimate: f32,
}

/// Collapses edges until `target` faces are left, or the next would cost more than `limit`.
pub(crate) fn simplify(
    prepared: &PreparedMesh,
    options: &SimplifyOptions,
    mesh: &IndexedLod,
    flags: &[SimplifyVertex],
    target: usize,
    limit: f32,
) -> PassResult {
    call(prepared, mesh, options.attribute_weights, flags, target, limit)
}

/// Runs [`simplify`] on four quarters in parallel. Points between quarters are locked, and each quarter stops at its
/// share of `target`.
pub(crate) fn simplify_in_quarters(
    prepared: &PreparedMesh,
    options: &SimplifyOptions,
    mesh: &IndexedLod,
    flags: &[SimplifyVertex],
    target: usize,
    limit: f32,
) -> Vec<[u32; 3]> {
    fn halves(faces: &mut [(Vec3, [u32; 3])]) -> [&mut [(Vec3, [u32; 3])]; 2] {
        let axis = Aabb::around(faces.iter().step_by(16).map(|face| face.0.as_dvec3())).size().max_position();
        faces.select_nth_unstable_by(faces.len() / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        faces.split_at_mut(faces.len() / 2).into()
    }
    let mut placed: Vec<_> =
        mesh.faces.iter().map(|&face| (mesh.position_of(&prepared.wedge_mesh, face[0]).position, face)).collect();
    let quarters: Vec<_> = halves(&mut placed).into_iter().flat_map(halves).collect();
    // A bit for each quarter that a position is in.
    let mut owners = vec![0u8; prepared.wedge_mesh.positions.len()];
    for (quarter, faces) in quarters.iter().enumerate() {
        for position_id in faces.iter().flat_map(|face| mesh.position_ids(face.1)) {
            owners[position_id as usize] |= 1 << quarter;
        }
    }
    let guarded = |(&flags, &position_id): (&SimplifyVertex, &u32)| {
        if owners[position_id as usize].count_ones() > 1 { flags | SimplifyVertex::Lock } else { flags }
    };
    let flags: Vec<_> = flags.iter().zip(&mesh.position_id_of).map(guarded).collect();
    let quarter = |faces: &&mut [(Vec3, [u32; 3])]| {
        let quarter = IndexedLod {
            faces: faces.iter().map(|face| face.1).collect(),
            position_id_of: mesh.position_id_of.clone(),
        };
        simplify(prepared, options, &quarter, &flags, target.div_ceil(4), limit).faces
    };
    quarters.par_iter().flat_map_iter(quarter).collect()
}

/// Simplifies by shape and motion alone, with no other attributes, seams or locks.
pub(crate) fn simplify_bare(prepared: &PreparedMesh, mesh: &IndexedLod, target: usize) -> PassResult {
    let mut first_wedge = vec![None; prepared.wedge_mesh.positions.len()];
    let mut merge = |wedge: u32| *first_wedge[mesh.position_id_of[wedge as usize] as usize].get_or_insert(wedge);
    let merged = IndexedLod {
        faces: mesh.faces.iter().map(|face| face.map(&mut merge)).collect(),
        position_id_of: mesh.position_id_of.clone(),
    };
    call(
        prepared,
        &merged,
        [0.0, 0.0, 0.0, 1.0],
        &vec![SimplifyVertex::None; mesh.position_id_of.len()],
        target,
        f32::MAX,
    )
}

fn call(
    prepared: &PreparedMesh,
    mesh: &IndexedLod,
    emphasis: [f32; 4],
    flags: &[SimplifyVertex],
    target: usize,
    limit: f32,
) -> PassResult {
    let PreparedMesh { wedge_mesh, attributes, .. } = prepared;
    if mesh.faces.len() <= target {
        return PassResult { faces: mesh.faces.clone(), estimate: 0.0 };
    }
    let weight = |kind: &AttributeKind| match kind {
        // meshopt multiplies an attribute's error by the area round it. Motion is a distance already.
        AttributeKind::Motion => 0.2 / prepared.edge_length(target),

        // A higher weight adds distance error, which sets the switch distances, and the shading looks no better.
        AttributeKind::Normal => 0.1,
        AttributeKind::Uv | AttributeKind::Color => 1.0,
    };
    let weights: Vec<_> = attributes.kinds.iter().map(|kind| weight(kind) * emphasis[*kind as usize]).collect();
    let positions: Vec<_> =
        mesh.position_id_of.iter().map(|&position_id| wedge_mesh.positions[position_id as usize].position).collect();
    // meshopt does not check these lengths, and reads past a list that is too short.
    assert!(flags.len() == positions.len() && attributes.values.len() == positions.len() * weights.len());
    let positions = vertex_data(&positions);
    let indices = mesh.faces.as_flattened();
    let stride = size_of_val(weights.as_slice());
    let mut estimate = 0.0;
    let indices = meshopt::simplify_with_attributes_and_locks(
        indices,
        &positions,
        &attributes.values,
        &weights,
        stride,
        flags,
        target * 3,
        limit,
        OPTIONS,
        Some(&mut estimate),
    );
    PassResult { faces: indices.as_chunks().0.to_vec(), estimate }
}

/// Positions as meshopt takes them.
pub fn vertex_data(positions: &[Vec3]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(positions), size_of::<Vec3>(), 0)
        .expect("the stride is that of the slice")
}
